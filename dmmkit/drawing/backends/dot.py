"""A state diagram as styled DOT, for Graphviz to lay out and for `dmmkit.load` to read back.

The statements are written here, and not by the `graphviz` package, which would take a label such as
`<up>` for HTML. Only the default style goes where that package lets users change it.

A transition of the diagram is one edge, and holds all the moves between two states. If the graph
`has_conditions`, an edge has one move, whose symbol is a finished text such as `go & ~ack`.
"""

from collections.abc import Callable, Iterator

from graphviz import Digraph

from dmmkit.drawing import palette
from dmmkit.drawing.pictures.diagram import PLAIN, State, StateDiagram
from dmmkit.drawing.shapes import Pen
from dmmkit.drawing.text import DONT_CARE
from dmmkit.formats.states.dot_text import edge_label, escape, machine_attributes

Paint = Callable[[str], str]  # What becomes of a colour: it stays, or turns black or white.


def reads_back(diagram: StateDiagram) -> bool:
    """Whether DOT can hold all that the machine leaves open, which it can only for output bits."""
    graph, machine = diagram.graph, diagram.graph.machine
    if not machine.has_dont_cares:
        return True
    moves = [move for state in diagram.states for move in machine.moves(graph.key(state))]
    if machine.outputs_on_transitions:
        outputs = [move.output for move in moves]
    else:
        outputs = [graph.answer(state) for state in diagram.states]
    are_bits = machine.has_outputs and set("".join(filter(None, outputs))) <= set("01-")
    return (are_bits or None not in outputs) and all(move.target is not None for move in moves)


def digraph(diagram: StateDiagram, plain: bool) -> Digraph:
    paint: Paint = palette.black_or_white if plain else lambda colour: colour
    ink = paint(palette.INK)
    return Digraph(
        "machine",
        graph_attr={"rankdir": "LR"},
        node_attr={"style": "filled", "color": ink, "fillcolor": paint(palette.STATE)},
        edge_attr={"arrowhead": "vee", "arrowsize": "0.7", "color": ink},
        body=[f"\t{line}\n" for line in _statements(diagram, paint)],
    )


def _statements(diagram: StateDiagram, paint: Paint) -> Iterator[str]:
    graph = diagram.graph
    ids = {state: f"s{position}" for position, state in enumerate(diagram.states)}
    no_output = "-" if graph.machine.outputs_on_transitions else None
    if not graph.has_conditions:
        yield machine_attributes(graph.kind, graph.alphabet)
    if not graph.starts:
        yield "has_start=false;"
    for number, state in diagram.states.items():
        yield f"{ids[number]} [{', '.join(_attributes(state, paint))}];"
    for (source, target), transition in diagram.transitions.items():
        moves = [(m.symbol, no_output if m.output is None else m.output) for m in transition.moves]
        if graph.has_conditions:
            [(condition, output)] = moves
            label = escape(" / ".join(filter(None, [condition, output])))
        else:
            label = edge_label(moves)
        attributes = [f'label="{label}"', *_pen(transition.pen, paint)]
        if transition.chances:  # An outer label leaves the symbols for `load` to read back.
            attributes.append(f'xlabel="{", ".join(transition.chances)}"')
        yield f"{ids[source]} -> {ids[target]} [{', '.join(attributes)}];"
    for position, start in enumerate(diagram.starts):
        yield f'__start{position} [label="", shape=none, style="", width=0, height=0];'
        yield f"__start{position} -> {ids[start]};"


def _attributes(state: State, paint: Paint) -> Iterator[str]:
    label = escape(state.name, also="/|")  # Reading would take these for the start of an output.
    if state.output is not None:
        label += f" / {'-' if state.output == DONT_CARE else escape(state.output)}"
    yield f'label="{label}", shape={"doublecircle" if state.accepting else "circle"}'
    if paint(state.fill) != paint(palette.STATE):
        yield f'fillcolor="{paint(state.fill)}"'
    if state.badge:
        yield f'xlabel="{state.badge}"'
    if state.is_cut:  # Some of its transitions are left out.
        yield 'style="filled,dashed"'
    yield from _pen(state.pen, paint)


def _pen(pen: Pen, paint: Paint) -> Iterator[str]:
    if pen.stroke and pen.stroke != PLAIN.stroke:
        yield f'color="{paint(pen.stroke)}"'
    if pen.width != PLAIN.width:
        yield f"penwidth={pen.width:.2f}"
