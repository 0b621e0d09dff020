"""A state diagram as styled DOT, for Graphviz to lay out and for `dmmkit.load` to read back.

The statements are written here, and not by the `graphviz` package, which would take a label such as
`<up>` for HTML. Only the default style goes where that package lets users change it.
"""

from collections.abc import Callable, Iterator

from graphviz import Digraph

from dmmkit.drawing import palette
from dmmkit.drawing.pictures.diagram import DONT_CARE, State, StateDiagram, Tone
from dmmkit.drawing.pictures.states import PENS, state_fill
from dmmkit.errors import FileError
from dmmkit.formats.states.dot_text import edge_label, escape, machine_attributes

Paint = Callable[[str], str]
"""What becomes of a colour: it stays, or turns black or white."""


def dot_text(diagram: StateDiagram, plain: bool = False) -> str:
    if not _reads_back(diagram):
        raise FileError(
            "DOT cannot hold this machine's don't-cares. Draw it as .svg, .png, .pdf or .tex, "
            "or settle them with --fill."
        )
    return digraph(diagram, plain).source


def _reads_back(diagram: StateDiagram) -> bool:
    """Whether no don't-care would be lost. DOT has only a dash for one, among outputs of bits."""
    graph, machine = diagram.graph, diagram.graph.machine
    if not machine.has_dont_cares:
        return True
    moves = [move for state in diagram.states for move in machine.moves(graph.key(state))]
    if any(move.target is None for move in moves):
        return False
    if machine.outputs_on_transitions:
        outputs = [move.output for move in moves]
    else:
        outputs = [graph.answer(state) for state in diagram.states]
    are_bits = machine.has_outputs and set("".join(filter(None, outputs))) <= set("01-")
    return are_bits or None not in outputs


def digraph(diagram: StateDiagram, plain: bool = False) -> Digraph:
    paint: Paint = palette.black_or_white if plain else str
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
        yield f"{ids[number]} [{', '.join(_attributes(state, diagram.badge(state), paint))}];"
    for (source, target), transition in diagram.transitions.items():
        label = edge_label(
            (move.symbol, no_output if move.output is None else move.output)
            for move in transition.moves
        )
        if graph.has_conditions:
            [move] = transition.moves
            label = escape(" / ".join(filter(None, (move.symbol, move.output))))
        attributes = [f'label="{label}"', *_pen(transition.tone, paint)]
        if transition.width:  # An outer label leaves the symbols for `load` to read back.
            chances = ", ".join(transition.chances.values())
            attributes += [f'xlabel="{chances}"', f"penwidth={transition.width:.2f}"]
        yield f"{ids[source]} -> {ids[target]} [{', '.join(attributes)}];"
    for position, start in enumerate(start for start in graph.starts if start in ids):
        yield f'__start{position} [label="", shape=none, style="", width=0, height=0];'
        yield f"__start{position} -> {ids[start]};"


def _attributes(state: State, badge: str, paint: Paint) -> Iterator[str]:
    label = escape(state.name, "/|")
    if state.output is not None:
        label += f" / {'-' if state.output == DONT_CARE else escape(state.output)}"
    yield f'label="{label}"'
    yield "shape=doublecircle" if state.accepting else "shape=circle"
    if (fill := paint(state_fill(state))) != paint(palette.STATE):
        yield f'fillcolor="{fill}"'
    if badge:
        yield f'xlabel="{badge}"'
    if state.is_cut:
        yield 'style="filled,dashed"'
    yield from _pen(state.tone, paint)


def _pen(tone: Tone, paint: Paint) -> list[str]:
    if tone == "plain":
        return []
    return [f'color="{paint(PENS[tone].stroke or palette.INK)}"', f"penwidth={PENS[tone].width}"]
