"""Automata in Graphviz's DOT, as AALpy, LearnLib and people draw them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import cast

import numpy as np

from dmmkit.automata.automaton import Places
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind
from dmmkit.automata.patterns import python_syntax, tree
from dmmkit.data import symbol_sets
from dmmkit.formats.source import Source, Target, shown
from dmmkit.formats.states import dot_labels
from dmmkit.formats.states.diagram import (
    OPEN_MARKS,
    Builder,
    Listed,
    diagram_of,
    input_cubes,
    open_outputs,
    plain_diagram,
)
from dmmkit.formats.states.dot_graph import DotEdge, DotGraph, DotNode, graph_of
from dmmkit.formats.states.dot_text import edge_label, entity, escape, machine_attributes, unescape
from dmmkit.formats.text.codes import spelled
from dmmkit.formats.text.labels import condition_among

_BARE_SHAPES = ("none", "plain", "plaintext", "point")
_START_WORDS = ("", "start", "init", "initial", "start0")


def read(source: Source) -> Listed:
    source.text = unicodedata.normalize("NFC", source.text)
    graph = graph_of(source)
    nodes, edges, marks = _visible(graph)
    if not nodes or not (marks or source.start is not None or graph.has_start == "false"):
        raise source.error(
            "the drawing does not say where the start is. Name it with --start, or point at it "
            "from an invisible node, as in: start [shape=point]; start -> q0;"
        )
    accepting = [n.shape.lower().startswith("double") or n.peripheries in ("2", "3") for n in nodes]
    texts = [node.name if node.label in ("", r"\N") else node.label for node in nodes]
    labels = {edge.label: edge.label for edge in edges}
    if graph.kind.lower() in KIND_TITLES:
        kind = cast(Kind, graph.kind.lower())
    else:
        for edge in (edge for edge in edges if edge.dir in ("back", "both")):
            cause = f"dir={edge.dir} draws {_named(edge)} against its direction. Write from -> to."
            raise source.error(cause)
        stacked = {label: dot_labels.with_slash(label) or "" for label in labels}
        labels = stacked if all(stacked.values()) and not any(accepting) else labels
        kind = _kind(source, nodes, texts, list(labels.values()), any(accepting))

    built = Builder(kind, source.error)
    built.symbols = [unescape(symbol.strip()) for symbol in graph.alphabet.split(",") if symbol]
    names, outputs = [unescape(text.strip()) for text in texts], list[object](accepting)
    for at, text in enumerate(texts if kind == "moore" else ()):
        if not (halves := dot_labels.name_and_output(text)):
            cause = f"the label of {shown(nodes[at].name)} gives no output, as 'name|output' would."
            raise source.error(cause)
        names[at], outputs[at] = halves
    if len(set(names)) < len(names):
        names = [unescape(node.name) for node in nodes]
    starts = {mark.target for mark in marks}
    for node, name, output in zip(nodes, names, outputs, strict=True):
        built.state(node.name, name, output, node.name in starts)
    _add_edges(built, edges, labels, any(mark.source.startswith("__start") for mark in marks))
    # An output that is written with an escape is never a don't-care.
    diagram = built.diagram("-" if graph.kind else OPEN_MARKS)
    diagram.output_texts = [text and unescape(text) for text in diagram.output_texts]
    if graph.classes:
        diagram.edges = diagram.edges._replace(symbols=list(map(_class, diagram.edges.symbols)))
    diagram.positions = _positions(nodes)
    return built.machine(diagram)


def _class(label: str) -> str:
    """The class of characters that a label such as `\\w` or `[^a]` is, or else the label."""
    with suppress(tree.BadPattern):
        if re.fullmatch(r"\\[dDsSwW]|\[.+\]", label):
            leaves = list(tree.leaves(python_syntax.parse(label)))
            return symbol_sets.characters(leaves[0].members) if len(leaves) == 1 else label
    return label


def _named(edge: DotEdge) -> str:
    return f"the edge from {shown(edge.source)} to {shown(edge.target)}"


def _visible(graph: DotGraph) -> tuple[list[DotNode], list[DotEdge], list[DotEdge]]:
    """The states, the transitions, and the arrows that mark a start."""
    edges = [edge for edge in graph.edges if "invis" not in edge.style]
    unentered = {node.name: node for node in graph.nodes}
    for edge in edges:
        unentered.pop(edge.target, None)
    reading = {e.source for e in edges if e.source in unentered and not _is_start_word(e.label)}

    def is_hidden(node: DotNode) -> bool:
        """A state may be drawn as bare text, and then its edges have symbols."""
        bare = node.shape.lower() in _BARE_SHAPES and node.name not in reading
        nameless = node.name.startswith(("%", "__start"))  # Graphviz gives "" a name with a %.
        return bare or nameless or node.shape == "point" or "invis" in node.style

    hidden = {name for name, node in unentered.items() if is_hidden(node)}
    if not any(edge.source in hidden for edge in edges):  # A visible node may be a caption.
        captions = (node for node in unentered.values() if _is_start_word(node.label or node.name))
        hidden |= {node.name for node in captions} - reading
    nodes = [node for node in graph.nodes if node.name not in hidden]
    marks = [edge for edge in edges if edge.source in hidden]
    return nodes, [edge for edge in edges if edge.source not in hidden], marks


def _is_start_word(text: str) -> bool:
    return text.strip("_ ").lower() in _START_WORDS


def _kind(
    source: Source, nodes: list[DotNode], texts: list[str], labels: list[str], some_accept: bool
) -> Kind:
    if cause := dot_labels.other_model(labels):
        raise source.error(cause)
    slashed = sum("/" in label for label in labels)
    mealy = slashed == len(labels) > 0
    records = any("record" in node.shape.lower() for node in nodes)
    plain = records or " / " in texts[0] or not (mealy or some_accept)
    if plain and all(dot_labels.name_and_output(text, "|/") for text in texts):
        return "moore"
    if mealy or (slashed and not some_accept):
        return "mealy"
    if some_accept or "doublecircle" in source.text:
        return "dfa"
    if all(re.fullmatch(r".+(?:\\n|\n)(?:\w+ ?= ?)?[01]+", text) for text in texts):
        return "moore"
    raise source.error(
        "the drawing does not say which states accept, and it has no outputs. Give accepting "
        "states shape=doublecircle or, if there are none, add the line: kind=dfa;"
    )


def _add_edges(
    built: Builder, edges: list[DotEdge], labels: dict[str, str], generated: bool
) -> None:
    found = dot_labels.moves(list(labels.values()), built.kind, set(built.symbols), generated)
    moves = dict(zip(labels, found, strict=True))
    symbols = {} if built.symbols else {symbol: 0 for each in found for symbol, _ in each}
    if condition := condition_among(symbols) or (not generated and _word_among(symbols)):
        raise built.fail(
            f"the label {shown(condition)} looks like a condition or a pattern. List the symbols "
            'that it stands for or, if it is a symbol, declare them all in a line: alphabet="a,b";',
            None,
        )
    cubes = input_cubes(symbols) if built.kind in ("moore", "mealy") else {}
    if set(symbols) in ({"0", "1", "X"}, {"0", "1", "x"}):  # A state's only input is either bit.
        reads = Counter(edge.source for edge in edges for _ in moves[edge.label])
        xs = {(e.source, e.label) for e in edges for s, _ in moves[e.label] if s not in "01"}
        if all(reads[state] == 1 for state, _ in xs):
            moves |= {label: [(bit, moves[label][0][1]) for bit in "01"] for _, label in xs}
    for edge in edges:
        if not moves[edge.label]:
            wanted = "input/output" if built.kind == "mealy" else "a symbol (ε for the empty word)"
            cause = f"expected {wanted} on {_named(edge)}, but found {shown(edge.label)}."
            raise built.fail(cause, None)
        source, target = built.positions[edge.source], built.positions[edge.target]
        for symbol, output in moves[edge.label]:
            built.edge(source, cubes.get(symbol, symbol), target, output)


def _word_among(symbols: Collection[str]) -> str | None:
    """`ab` beside `a` and `b` may be one symbol, or two in a row."""
    words = [text for text in symbols if len(text) > 1]
    spelled_out = all(word.isalpha() and set(word) <= set(symbols) for word in words)
    return words[0] if words and spelled_out and len(symbols) - len(words) <= 3 else None


def _positions(nodes: list[DotNode]) -> Places | None:
    with suppress(ValueError):
        places = np.array([node.pos.rstrip("!").split(",") for node in nodes], float)
        if places.shape[1] == 2 and np.isfinite(places).all():
            return places * (1, -1)
    return None


def write(machine: Listed, target: Target) -> str:
    """One statement a line, with plain node names, which is what AALpy's loader needs."""
    has_classes = symbol_sets.has_sets(machine.edges.symbols, symbol_sets.CharacterClass)
    diagram = diagram_of(machine) if has_classes else plain_diagram(machine, cubes=True)
    diagram.require_targets()
    kind, symbols, texts = diagram.kind, diagram.edges.symbols, list(map(str, diagram.output_texts))
    dashes = ""
    if MISSING in diagram.outputs or symbol_sets.has_sets(machine.output_alphabet):
        texts = diagram.spelled_outputs("-")
    elif open_outputs(texts, "-") != texts:
        dashes = "-"
    names = [_node_text(name, "|{" if kind == "moore" else "") for name in diagram.names]
    if kind == "moore":
        # A record would take these signs for its own.
        shape = "box" if re.search("[|{}<>]", "".join([*texts, *names])) else "record"
        tails = [f'|{_node_text(text, dashes)}", shape={shape}, style=rounded' for text in texts]
        ends = spelled(diagram.outputs, tails)
    elif kind == "mealy":
        ends = ['"'] * len(names)
    else:
        ends = spelled(diagram.outputs, ['"', '", shape=doublecircle'])
    lines = ["digraph machine {", machine_attributes(kind, symbols), "rankdir=LR;"]
    lines.append("node [shape=circle];")
    lines += [f's{state} [label="{name}{ends[state]}];' for state, name in enumerate(names)]
    if kind == "nfa":
        labels = [edge_label([(symbol, None)]) for symbol in symbols]
    else:
        labels = [escape(symbol, "/" if kind == "mealy" else "") for symbol in symbols]
    tails = [""] * diagram.edges.size
    if kind == "mealy":
        tails = spelled(diagram.outputs, ["/" + escape(text, dashes) for text in texts])
    moves = zip(diagram.moves(labels, "ε"), tails, strict=True)
    lines += [f's{s} -> s{t} [label="{symbol}{tail}"];' for (s, symbol, t), tail in moves]
    lines.append('__start0 [label="", shape=none];' if diagram.starts else "has_start=false;")
    lines += [f"__start0 -> s{start};" for start in diagram.starts]
    return "\n".join([*lines, "}\n"])


def _node_text(text: str, also: str = "") -> str:
    if text.isascii() and text.isalnum() and "doublecircle" not in text:
        return text
    # AALpy looks for these anywhere on a line.
    return re.sub("->|doublecircle|__start0", lambda found: entity(found[0]), escape(text, also))
