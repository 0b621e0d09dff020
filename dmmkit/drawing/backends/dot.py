"""A state diagram as styled DOT, for Graphviz to lay out and for `load` to read back."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dmmkit.drawing import palette
from dmmkit.drawing.machine_graph import Arrow
from dmmkit.drawing.pictures.diagram import DONT_CARE, State, StateDiagram
from dmmkit.drawing.pictures.states import PENS, state_fill
from dmmkit.errors import FileError
from dmmkit.formats.states.dot_text import edge_label, escape, machine_attributes

if TYPE_CHECKING:
    from graphviz import Digraph

Paint = Callable[[str], str]


def dot_text(diagram: StateDiagram, plain: bool = False) -> str:
    if not _reads_back(diagram):
        raise FileError(
            "DOT cannot hold this machine's don't-cares. Draw it as .svg, .png, .pdf or .tex, "
            "or settle them with --fill."
        )
    defaults = [f"{kind} [{_listed(each)}];" for kind, each in _defaults(plain).items()]
    lines = [*defaults, *_statements(diagram, plain)]
    return "digraph machine {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _reads_back(diagram: StateDiagram) -> bool:
    """Whether nothing that is left open would be lost. DOT has only a dash, and only among bits."""
    graph, machine = diagram.graph, diagram.graph.machine
    if not machine.has_dont_cares:
        return True
    moves = [move for state in diagram.states for move in machine.moves(graph.key(state))]
    outputs = (
        [m.output for m in moves] if graph.kind == "mealy" else [*map(graph.answer, diagram.states)]
    )
    dashes = graph.kind != "dfa" and not "".join(filter(None, outputs)).strip("01-")
    return (dashes or None not in outputs) and all(move.target is not None for move in moves)


def digraph(diagram: StateDiagram, plain: bool = False) -> "Digraph":
    """The same graph, with its defaults where the `graphviz` package lets them be changed."""
    from graphviz import Digraph

    defaults = _defaults(plain)
    return Digraph(
        "machine",
        graph_attr=defaults["graph"],
        node_attr=defaults["node"],
        edge_attr=defaults["edge"],
        body=[f"\t{line}\n" for line in _statements(diagram, plain)],
    )


def _paint(plain: bool) -> Paint:
    return palette.black_or_white if plain else str


def _defaults(plain: bool) -> dict[str, dict[str, str]]:
    ink, fill = map(_paint(plain), (palette.INK, palette.STATE))
    return {
        "graph": {"rankdir": "LR"},
        "node": {"style": "filled", "color": ink, "fillcolor": fill},
        "edge": {"arrowhead": "vee", "arrowsize": "0.7", "color": ink},
    }


def _listed(attributes: dict[str, str]) -> str:
    return ", ".join(f'{name}="{value}"' for name, value in attributes.items())


def _statements(diagram: StateDiagram, plain: bool) -> list[str]:
    graph, paint = diagram.graph, _paint(plain)
    mealy = graph.kind == "mealy"
    ids = {state: f"s{position}" for position, state in enumerate(diagram.states)}
    lines = [machine_attributes(graph.kind, graph.alphabet)]
    lines += ["has_start=false;"] * (not graph.starts)
    for number, state in diagram.states.items():
        lines.append(f"{ids[number]} [{_attributes(state, diagram.badge(state), paint)}];")
    for (source, target), transition in diagram.transitions.items():
        label = edge_label((move.symbol, _output(move, mealy)) for move in transition.moves)
        tone = _tone(transition.tone, paint)
        lines.append(f'{ids[source]} -> {ids[target]} [label="{label}"{tone}];')
    for position, start in enumerate(start for start in graph.starts if start in ids):
        lines.append(f'__start{position} [label="", shape=none, style="", width=0, height=0];')
        lines.append(f"__start{position} -> {ids[start]};")
    return lines


def _output(move: Arrow, mealy: bool) -> str | None:
    return "-" if mealy and move.output is None else move.output


def _attributes(state: State, badge: str, paint: Paint) -> str:
    label = escape(state.name, "/|")
    if state.output is not None:
        label += f" / {'-' if state.output == DONT_CARE else escape(state.output)}"
    attributes = f'label="{label}", shape={"doublecircle" if state.accepting else "circle"}'
    if (fill := paint(state_fill(state))) != paint(palette.STATE):
        attributes += f', fillcolor="{fill}"'
    attributes += f', xlabel="{badge}"' * bool(badge) + ', style="filled,dashed"' * state.cut
    return attributes + _tone(state.tone, paint)


def _tone(tone: str, paint: Paint) -> str:
    pen = PENS[tone]
    return f', color="{paint(pen.stroke or palette.INK)}", penwidth={pen.width}' * (tone != "plain")
