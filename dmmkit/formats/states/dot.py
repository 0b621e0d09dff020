"""Automata in Graphviz's DOT, as AALpy, LearnLib and people draw them.

A drawing is read as it would be seen. The start is the state at which an arrow from an invisible
node points, a state with two rings accepts, `input/output` on the edges makes a Mealy machine, and
`name|output` in the states a Moore machine. With none of the last three it is an event machine. The
graph attributes `kind`, `alphabet`, `classes` and `has_start` say what a picture cannot, and dmmkit
writes them so that its own files read back equal. `classes` says that labels such as `[a-z]` are
classes of characters. Labels keep DOT's escapes as long as possible, since an escaped sign, such as
a slash or a comma, has no meaning of its own. A label may also be a *condition* on named input
bits, such as `go & ~ack`. A `Builder`'s `positions` are the states' numbers, by their nodes' names.
"""

import re
import unicodedata
from contextlib import suppress
from typing import cast

from dmmkit.automata.events import CLOCK
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind
from dmmkit.automata.patterns import python_syntax, tree
from dmmkit.data import symbol_sets
from dmmkit.formats.source import Source, Target, shown
from dmmkit.formats.states import conditions, dot_labels
from dmmkit.formats.states.diagram import (
    Builder,
    Diagram,
    Listed,
    diagram_of,
    open_outputs,
    places_of,
    plain_diagram,
)
from dmmkit.formats.states.dot_graph import DotEdge, DotGraph, DotNode, graph_of
from dmmkit.formats.states.dot_text import edge_label, entity, escape, machine_attributes, unescape
from dmmkit.formats.states.edge_labels import EPSILON, OPEN_MARKS, is_empty_word
from dmmkit.formats.stating import stated_machine
from dmmkit.formats.text.codes import spelled

_BARE_SHAPES = ("none", "plain", "plaintext", "point")
_START_WORDS = ("", "start", "init", "initial", "start0")
_RINGED_SHAPES = {"doublecircle": 2, "doubleoctagon": 2, "tripleoctagon": 3}
_GENERATED_START = "__start"  # AALpy and LearnLib name the start's invisible node so.
_ENDS_IN_OUTPUT_BITS = re.compile(r"/ *[01-]+ *$")  # An edge's label, such as `a / 01`.
# A state's label with bits on a line below its name: `idle\n01` or `idle\nz = 1`.
_BITS_BELOW_NAME = re.compile(r".+(?:\\n|\n)(?:\w+ ?= ?)?[01]+")


def read(source: Source) -> Listed:
    source.text = unicodedata.normalize("NFC", source.text)
    graph = graph_of(source)
    nodes, edges, start_arrows = _visible(graph)
    machine = machine_of(source, graph._replace(nodes=nodes, edges=edges), start_arrows)
    if machine.is_event_machine or machine.input_names:
        return stated_machine(machine, "DOT")  # It gains `read_as`, a sentence on how it was read.
    return machine


def machine_of(
    source: Source, graph: DotGraph, start_arrows: list[DotEdge], needs_labels: bool = True
) -> Listed:
    """The machine of a graph whose nodes are all states, and whose edges are all transitions.

    With `needs_labels`, an acceptor's edge that has no label is a mistake, and not a silent move.
    """
    nodes, edges = graph.nodes, graph.edges
    if not nodes:
        raise source.error("the drawing has no states.")
    accepting = [_rings(node, source) >= 2 for node in nodes]
    if graph.kind.lower() in KIND_TITLES:
        kind = cast(Kind, graph.kind.lower())
    else:
        for edge in edges:
            if edge.dir in ("back", "both"):
                cause = f"dir={edge.dir} draws {_named(edge)} against its direction."
                raise source.error(f"{cause} Write from -> to.")
        if not any(accepting):
            edges = _with_slashes(edges)
        labels = list({edge.label for edge in edges})
        kind = _kind(source, nodes, labels, some_accept=any(accepting))
    may_lack_start = kind == "events" or source.start is not None or graph.has_start == "false"
    if not (start_arrows or may_lack_start):
        raise source.error(
            "the drawing does not say where the start is. Name it with --start, or point at it "
            "from an invisible node, as in: start [shape=point]; start -> q0;"
        )

    built = Builder(kind, source.error)
    built.symbols = [unescape(symbol.strip()) for symbol in graph.alphabet.split(",") if symbol]
    _add_states(built, nodes, accepting, {arrow.target for arrow in start_arrows})
    generated = any(arrow.source.startswith(_GENERATED_START) for arrow in start_arrows)
    if kind in ("moore", "mealy") or (needs_labels and kind != "events"):
        _add_edges(built, edges, generated)
    elif any(edge.label.strip() for edge in edges):
        _add_edges(built, [e._replace(label=e.label.strip() or "ε") for e in edges], generated)
    else:
        # With no labels and one next state each, this is a counter, and its event is the clock.
        # If any state has a choice, each edge's event is named after the state that it enters.
        links = [(built.positions[edge.source], built.positions[edge.target]) for edge in edges]
        is_counter = len({state for state, _ in links}) == len(set(links))
        for state, end in links:
            built.edge(state, CLOCK if is_counter else built.names[end], end)
    # Outputs are unescaped last, since one that is written with an escape is never a don't-care.
    diagram = built.diagram(marks="-" if graph.kind else OPEN_MARKS)  # Others write x for one too.
    diagram.output_texts = [text and unescape(text) for text in diagram.output_texts]
    if graph.classes:
        diagram.edges = diagram.edges._replace(symbols=list(map(_class, diagram.edges.symbols)))
    if (places := places_of([node.pos.rstrip("!").split(",") for node in nodes])) is not None:
        diagram.positions = places * (1, -1)  # Graphviz's y axis points up, and ours down.
    return built.machine(diagram)


def _visible(graph: DotGraph) -> tuple[list[DotNode], list[DotEdge], list[DotEdge]]:
    """The states, the transitions, and the arrows that mark a start."""
    edges = [edge for edge in graph.edges if "invis" not in edge.style]
    entered = {edge.target for edge in edges}
    unentered = {node.name: node for node in graph.nodes if node.name not in entered}
    # A state may be drawn as bare text, or be called `start`, but then its edges read symbols.
    reading = {e.source for e in edges if e.source in unentered and not _is_start_word(e.label)}

    def is_hidden(node: DotNode) -> bool:
        bare = node.shape.lower() in _BARE_SHAPES and node.name not in reading
        nameless = node.name.startswith(("%", _GENERATED_START))  # Graphviz renames "" to "%1".
        return bare or nameless or node.shape == "point" or "invis" in node.style

    hidden = {name for name, node in unentered.items() if is_hidden(node)}
    if not any(edge.source in hidden for edge in edges):
        captions = {name for name, node in unentered.items() if _is_start_word(node.text)}
        hidden |= captions - reading
    nodes = [node for node in graph.nodes if node.name not in hidden]
    start_arrows = [edge for edge in edges if edge.source in hidden]
    return nodes, [edge for edge in edges if edge.source not in hidden], start_arrows


def _is_start_word(text: str) -> bool:
    return text.strip("_ ").lower() in _START_WORDS


def _rings(node: DotNode, source: Source) -> int:
    """How many outlines Graphviz draws round a node. `peripheries` overrules the shape."""
    if node.shape in ("record", "Mrecord"):
        return 1
    if number := re.match(r"\s*[+-]?[0-9]{1,9}", node.peripheries):
        return int(number[0])
    if node.shape not in _RINGED_SHAPES and node.shape.lower().startswith("double"):
        raise source.error(
            f"Graphviz knows no shape {shown(node.shape)}, and draws {shown(node.name)} as a plain "
            "box. If that state accepts, write shape=doublecircle."
        )
    return _RINGED_SHAPES.get(node.shape, 1)


def _named(edge: DotEdge) -> str:
    return f"the edge from {shown(edge.source)} to {shown(edge.target)}"


def _with_slashes(edges: list[DotEdge]) -> list[DotEdge]:
    """The edges, labelled `input / output` if every label has its input above its output."""
    labels = {label: dot_labels.with_slash(label) or "" for label in {e.label for e in edges}}
    if not all(labels.values()):
        return edges
    return [edge._replace(label=labels[edge.label]) for edge in edges]


def _kind(source: Source, nodes: list[DotNode], labels: list[str], some_accept: bool) -> Kind:
    """The kind of machine that a drawing shows, from its states and its edges' labels.

    The signs are tried from the surest down. `some_accept` is whether any state has two rings.
    """
    if cause := dot_labels.other_model(labels):  # It has a stack, or probabilities.
        raise source.error(cause)
    all_edges_have_outputs = bool(labels) and all("/" in label for label in labels)
    if all(dot_labels.name_and_output(node.text, separators="|/") for node in nodes):
        # Each state's label has two halves. But where rings or edges give the outputs, `p/1` may be
        # just a name. The fields of a record, and the halves of `p / 1`, are never one name.
        has_records = any("record" in node.shape.lower() for node in nodes)
        if has_records or " / " in nodes[0].text or not (all_edges_have_outputs or some_accept):
            return "moore"
    if all_edges_have_outputs:
        return "mealy"
    if some_accept:
        return "dfa"
    # Programmers write `event / action` on only some edges of an event machine. If the action is
    # bits, this is a Mealy machine, and the edges with no output will be reported as mistakes.
    if any(map(_ENDS_IN_OUTPUT_BITS.search, labels)):
        return "mealy"
    if "doublecircle" in source.text:  # A template sets that shape, though no state accepts.
        return "dfa"
    if all(_BITS_BELOW_NAME.fullmatch(node.text) for node in nodes):
        return "moore"
    return "events"


def _add_states(
    built: Builder, nodes: list[DotNode], accepting: list[bool], starts: set[str]
) -> None:
    names, outputs = [unescape(node.text.strip()) for node in nodes], list[object](accepting)
    if built.kind == "moore":
        for state, node in enumerate(nodes):
            if not (halves := dot_labels.name_and_output(node.text)):
                cause = f"the label of {shown(node.name)} gives no output, as 'name|output' would."
                raise built.fail(cause, None)
            names[state], outputs[state] = halves
    if len(set(names)) < len(names):  # Labels that repeat cannot be the states' names.
        names = [unescape(node.name) for node in nodes]
    for node, name, output in zip(nodes, names, outputs, strict=True):
        built.state(node.name, name, output, is_start=node.name in starts)


def _add_edges(built: Builder, edges: list[DotEdge], generated: bool) -> None:
    """Add what the labels say. `generated` is whether a learning library wrote the file."""
    declared, labels = set(built.symbols), dict.fromkeys(edge.label for edge in edges)
    if built.kind == "mealy":
        entries = dot_labels.mealy_entries(labels, declared, generated)
    else:
        entries = {label: dot_labels.symbol_entries(label) for label in labels}
    inputs = dict.fromkeys(entry.inputs for found in entries.values() for entry in found)
    are_conditions = built.kind in ("moore", "mealy") and conditions.are_conditions(inputs)
    # Beside conditions, an edge of a Moore machine with no label is always taken.
    always = [dot_labels.Entry("1")] if are_conditions and built.kind == "moore" else []
    for edge in edges:
        if not (found := entries[edge.label] or always):
            wanted = "input/output" if built.kind == "mealy" else "a symbol (ε for the empty word)"
            cause = f"expected {wanted} on {_named(edge)}, but found {shown(edge.label)}."
            raise built.fail(cause, None)
        for text, output in found:
            built.edge(built.positions[edge.source], text, built.positions[edge.target], output)
    advice = 'If it is one symbol, declare all the symbols in a line such as: alphabet="a,b";'
    may_be_symbols = generated and not (declared or are_conditions)
    if may_be_symbols and (label := dot_labels.doubtful_list(inputs)):
        cause = f"the label {shown(label)} may be one symbol or a list. For a list, write `a, b`."
        raise built.fail(f"{cause} {advice}", None)
    plain = _unescape_in_nfa if built.kind in ("nfa", "events") else unescape
    built.read_labels(declared, unescape=plain, advice=advice)


def _unescape_in_nfa(text: str) -> str:
    """An NFA may declare the symbol ε. That is written with an escape, and the empty word bare."""
    return EPSILON if is_empty_word(text) else unescape(text)


def _class(label: str) -> str:
    """The class of characters that a label such as `\\w` or `[^a]` is, or else the label."""
    with suppress(tree.BadPattern):
        if re.fullmatch(r"\\[dDsSwW]|\[.+\]", label):
            leaves = list(tree.leaves(python_syntax.parse(label)))
            return symbol_sets.characters(leaves[0].members) if len(leaves) == 1 else label
    return label


def write(machine: Listed, target: Target) -> str:
    """One statement a line, with plain node names, which is what AALpy's loader needs."""
    has_classes = symbol_sets.has_sets(machine.edges.symbols, symbol_sets.CharacterClass)
    diagram = diagram_of(machine) if has_classes else plain_diagram(machine, cubes=True)
    diagram.require_targets()
    outputs, escaped_signs = list(map(str, diagram.output_texts)), ""
    if MISSING in diagram.outputs or symbol_sets.has_sets(machine.output_alphabet):
        outputs = diagram.spelled_outputs(marks="-")
    elif open_outputs(outputs, marks="-") != outputs:
        escaped_signs = "-"  # These dashes are no don't-cares, and must not be read as such.
    lines = [
        "digraph machine {",
        machine_attributes(diagram.kind, diagram.edges.symbols),
        "rankdir=LR;",
        "node [shape=circle];",
        *_node_lines(diagram, outputs, escaped_signs),
        *_edge_lines(diagram, outputs, escaped_signs),
        '__start0 [label="", shape=none];' if diagram.starts else "has_start=false;",
        *(f"__start0 -> s{start};" for start in diagram.starts),
    ]
    return "\n".join([*lines, "}\n"])


def _node_lines(diagram: Diagram, outputs: list[str], escaped_signs: str) -> list[str]:
    names = [_node_text(name, "|{" if diagram.kind == "moore" else "") for name in diagram.names]
    if diagram.kind == "moore":
        # A record would take these signs for its own.
        shape = "box" if re.search("[|{}<>]", "".join([*outputs, *names])) else "record"
        look = f"shape={shape}, style=rounded"
        texts = [f'|{_node_text(output, escaped_signs)}", {look}' for output in outputs]
        endings = spelled(diagram.outputs, texts)  # This gives `texts[output]` for each state.
    elif diagram.kind in ("mealy", "events"):
        endings = ['"'] * len(names)
    else:
        endings = spelled(diagram.outputs, ['"', '", shape=doublecircle'])
    return [f's{state} [label="{name}{endings[state]}];' for state, name in enumerate(names)]


def _edge_lines(diagram: Diagram, outputs: list[str], escaped_signs: str) -> list[str]:
    symbols, endings = diagram.edges.symbols, [""] * diagram.edges.size
    if diagram.kind in ("nfa", "events"):
        labels = [edge_label([(symbol, None)]) for symbol in symbols]  # It escapes a symbol `ε`.
    elif diagram.kind == "mealy":
        labels = [escape(symbol, "/") for symbol in symbols]
        endings = spelled(diagram.outputs, ["/" + escape(text, escaped_signs) for text in outputs])
    else:
        labels = [escape(symbol) for symbol in symbols]
    moves = zip(diagram.moves(labels, silent="ε"), endings, strict=True)
    return [f's{a} -> s{b} [label="{label}{ending}"];' for (a, label, b), ending in moves]


def _node_text(text: str, also: str = "") -> str:
    """A name or an output for a node's label, with the characters of `also` escaped too."""
    if text.isascii() and text.isalnum() and "doublecircle" not in text:
        return text
    # AALpy looks for these anywhere on a line.
    return re.sub("->|doublecircle|__start0", lambda found: entity(found[0]), escape(text, also))
