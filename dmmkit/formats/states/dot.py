"""Automata in Graphviz's DOT, as AALpy, LearnLib and people draw them."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dmmkit.formats.source import Source, shown
from dmmkit.formats.states import dot_labels
from dmmkit.formats.states.diagram import (
    Codes,
    Diagram,
    LaterNames,
    coded,
    diagram_of,
    distinct,
    spelled,
)
from dmmkit.formats.states.dot_scanner import (
    ALPHABET,
    KIND,
    LABEL,
    NAME,
    PERIPHERIES,
    POSITION,
    SHAPE,
    SOURCE,
    STYLE,
    TARGET,
    Graph,
)
from dmmkit.formats.states.dot_text import edge_label, entity, escape, machine_attributes, unescape

_BARE_SHAPES = ("none", "plain", "plaintext", "point")
_START_WORDS = ("", "start", "init", "initial", "start0")


def read(source: Source) -> Any:
    graph = Graph(source)
    nodes, edges, starts, marker = _states_and_edges(graph)

    def line_of(edge: int) -> int:
        return graph.line(edges[edge, POSITION])

    words = _distinct_words(graph, edges[:, LABEL])
    positions = np.empty(len(graph.spans), np.intp)
    positions[words] = np.arange(len(words))
    labels, label_of = graph.texts(words), positions.take(edges[:, LABEL])
    accepting = _where(graph, nodes[:, SHAPE], lambda shape: shape.lower().startswith("double"))
    if graph.attributes[PERIPHERIES]:
        accepting |= _where(graph, nodes[:, PERIPHERIES], lambda rings: rings in ("2", "3"))
    kind = graph.text(graph.attributes[KIND]).lower()
    if kind not in ("dfa", "nfa", "moore", "mealy"):
        if turned := re.search(r'dir(?<=[\s,;[]dir)\s*=\s*"?(back|both)\b', source.text):
            cause = (
                f"dir={turned[1]} draws an edge against its direction. Write each as from -> to."
            )
            raise source.error(cause, source.text.count("\n", 0, turned.start()) + 1)
        kind = _kind(graph, nodes, labels, accepting.any())
    declared = graph.attributes[ALPHABET] and graph.text(graph.attributes[ALPHABET]).split(",")
    alphabet = [unescape(symbol.strip()) for symbol in declared or () if symbol]
    moves = dot_labels.moves(labels, kind, set(alphabet), marker.startswith("__start"))
    for label, found in enumerate(moves):
        if not found:
            wanted = "input/output" if kind == "mealy" else "a symbol (ε for the empty word)"
            cause = f"expected {wanted} as this edge's label, but found {shown(labels[label])}."
            raise source.error(cause, line_of(int((label_of == label).argmax())))

    move_of = label_of
    if any(len(found) > 1 for found in moves):
        counts = np.array([len(found) for found in moves])
        repeats = counts[label_of]
        firsts = (np.cumsum(counts) - counts)[label_of] - (np.cumsum(repeats) - repeats)
        edges, move_of = edges.repeat(repeats, 0), firsts.repeat(repeats) + np.arange(repeats.sum())
    symbol_of, symbols = coded([symbol for found in moves for symbol, _ in found], alphabet)
    names = LaterNames(len(nodes), partial(_names, graph, nodes, kind))
    ends = edges[:, SOURCE], symbol_of.take(move_of), edges[:, TARGET]
    diagram = Diagram(kind, names, starts, symbols, *ends, accepting)
    if kind == "mealy":
        output_of, diagram.output_texts = coded([output for found in moves for _, output in found])
        diagram.outputs = output_of.take(move_of)
    elif kind == "moore":
        parts = [dot_labels.name_and_output(text) for text in _node_labels(graph, nodes)]
        if None in parts:
            name = shown(graph.text(nodes[parts.index(None), NAME]))
            raise source.error(
                f"the label of state {name} gives no output, as 'name|output' would."
            )
        diagram.outputs, diagram.output_texts = coded([part[1] for part in parts if part])
    return diagram.machine(source.error, line_of)


def _distinct_words(graph: Graph, words: Codes) -> Codes:
    present = np.zeros(len(graph.spans), bool)
    present[words] = True
    return present.nonzero()[0]


def _where(graph: Graph, words: Codes, test: Callable[[str], bool]) -> Codes:
    """Which of the words pass a test. Word 0, an attribute that is not set, has no text."""
    passes = np.zeros(len(graph.spans), bool)
    found = _distinct_words(graph, words)
    passes[found] = [test(text) for text in graph.texts(found)]
    return passes.take(words)


def _states_and_edges(graph: Graph) -> tuple[Codes, Codes, list[int], str]:
    """The graph less its invisible parts; the states at which these point, and from which node."""
    nodes, edges = graph.nodes, graph.edges
    hidden = _where(graph, nodes[:, SHAPE], lambda shape: shape.lower() in _BARE_SHAPES)
    if graph.attributes[STYLE]:
        edges = edges[~_where(graph, edges[:, STYLE], lambda style: "invis" in style)]
        hidden |= _where(graph, nodes[:, STYLE], lambda style: "invis" in style)
    sources, targets = edges[:, SOURCE], edges[:, TARGET]
    hidden[targets[hidden.take(targets)]] = False
    marks = hidden.take(sources).nonzero()[0]
    for edge in marks:  # A state may be drawn as bare text, and then its edges have symbols.
        if not _is_start_word(graph, edges[edge, LABEL]) and _shows_text(
            graph, nodes[sources[edge]]
        ):
            hidden[sources[edge]] = False
    marks = marks[hidden[sources[marks]]]
    if not len(marks):  # A visible node may be the start's caption.
        unlabelled = _where(graph, edges[:, LABEL], lambda label: not label)
        for node in np.setdiff1d(sources[unlabelled], targets):
            hidden[node] = _is_start_word(graph, nodes[node, LABEL] or nodes[node, NAME])
        marks = hidden.take(sources).nonzero()[0]
    if not len(marks):
        raise graph.source.error(
            "the drawing does not say where the start is. Point at it from an invisible node, "
            "as in: start [shape=point]; start -> q0;"
        )
    starts, marker = targets[marks], graph.text(nodes[sources[marks[0]], NAME])
    edges, nodes = _without(edges, marks), _without(nodes, hidden.nonzero()[0])
    if hidden.argmax() < len(nodes):
        position = (~hidden).cumsum() - 1
        starts = position[starts]
        for end in (SOURCE, TARGET):
            edges[:, end] = position.take(edges[:, end])
    return nodes, edges, sorted(set(starts.tolist())), marker


def _is_start_word(graph: Graph, word: int) -> bool:
    return graph.text(word).strip("_ ").lower() in _START_WORDS


def _shows_text(graph: Graph, node: Codes) -> bool:
    name, label, shape, style = graph.texts(node[[NAME, LABEL, SHAPE, STYLE]])
    return bool(label if node[LABEL] else name) and shape != "point" and "invis" not in style


def _without(table: Codes, rows: Codes) -> Codes:
    return table[: rows[0]] if rows[0] + len(rows) == len(table) else np.delete(table, rows, 0)


def _kind(graph: Graph, nodes: Codes, labels: list[str], some_accept: np.bool_) -> str:
    if cause := dot_labels.other_model(labels):
        raise graph.source.error(cause)
    slashed = sum("/" in label for label in labels)
    mealy = slashed == len(labels) > 0
    first = graph.text(nodes[0, LABEL] or nodes[0, NAME])
    if dot_labels.name_and_output(first, "|/"):
        texts = _node_labels(graph, nodes)
        records = _where(graph, nodes[:, SHAPE], lambda shape: "record" in shape.lower()).any()
        plain = records or " / " in first or not (mealy or some_accept)
        if plain and all(dot_labels.name_and_output(text, "|/") for text in texts):
            return "moore"
    if mealy or (slashed and not some_accept):
        return "mealy"
    if some_accept or "doublecircle" in graph.source.text:
        return "dfa"
    raise graph.source.error(
        "the drawing does not say which states accept, and it has no outputs. Give accepting "
        "states shape=doublecircle or, if there are none, add the line: kind=dfa;"
    )


def _node_labels(graph: Graph, nodes: Codes) -> list[str]:
    labels = graph.texts(np.where(nodes[:, LABEL], nodes[:, LABEL], nodes[:, NAME]))
    if b"\\N" not in graph.data:
        return labels
    ids = graph.texts(nodes[:, NAME])
    return [name if label == r"\N" else label for label, name in zip(labels, ids, strict=True)]


def _names(graph: Graph, nodes: Codes, kind: str) -> Any:
    """The labels, if they tell the states apart, or else the nodes' own names."""
    labels = _node_labels(graph, nodes)
    if kind == "moore":
        names = [part[0] for part in map(dot_labels.name_and_output, labels) if part]
    else:
        names = [unescape(label.strip()) for label in labels]
    if len(set(names)) == len(names):
        return names
    return distinct([unescape(name) for name in graph.texts(nodes[:, NAME])])


def write(machine: Any, path: Path) -> str:
    """One statement a line, with plain node names, which is what AALpy's loader needs."""
    diagram = diagram_of(machine)
    kind, outputs = diagram.kind, [escape(text) for text in diagram.output_texts]
    names = [_node_text(name, "|{" if kind == "moore" else "") for name in diagram.names]
    if kind == "moore":
        # A record would take these signs for its own.
        shape = "box" if re.search("[|{}<>]", "".join([*outputs, *names])) else "record"
        tails = [f'|{_node_text(t)}", shape={shape}, style=rounded' for t in diagram.output_texts]
        ends = spelled(diagram.outputs, tails)
    elif kind == "mealy":
        ends = ['"'] * len(names)
    else:
        ends = spelled(diagram.outputs, ['"', '", shape=doublecircle'])
    lines = ["digraph machine {", machine_attributes(kind, diagram.alphabet), "rankdir=LR;"]
    lines.append("node [shape=circle];")
    lines += [f's{state} [label="{name}{ends[state]}];' for state, name in enumerate(names)]
    if kind == "nfa":
        symbols = [edge_label([(symbol, None)]) for symbol in diagram.symbols]
    else:
        symbols = [escape(symbol, "/" if kind == "mealy" else "") for symbol in diagram.symbols]
    if kind == "mealy":
        moves = zip(diagram.edges(symbols), spelled(diagram.outputs, outputs), strict=True)
        lines += [f's{s} -> s{t} [label="{symbol}/{out}"];' for (s, symbol, t), out in moves]
    else:
        lines += [f's{s} -> s{t} [label="{symbol}"];' for s, symbol, t in diagram.edges(symbols)]
    lines += ['__start0 [label="", shape=none];', f"__start0 -> s{diagram.starts[0]};", "}\n"]
    return "\n".join(lines)


def _node_text(text: str, also: str = "") -> str:
    if text.isalnum() and "doublecircle" not in text:
        return text
    # AALpy looks for these anywhere on a line.
    return re.sub("->|doublecircle|__start0", lambda found: entity(found[0]), escape(text, also))
