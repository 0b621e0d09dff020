"""A state diagram as styled DOT, for Graphviz to lay out and for `load` to read back."""

from dmmkit.drawing import palette
from dmmkit.drawing.pictures.diagram import Diagram, State
from dmmkit.drawing.pictures.states import PENS, group_letter, state_fill
from dmmkit.formats.states.dot_text import edge_label, escape, machine_attributes


def dot_text(diagram: Diagram) -> str:
    walker = diagram.walker
    ids = {state: f"s{position}" for position, state in enumerate(diagram.states)}
    lines = [
        machine_attributes(walker.kind, walker.alphabet),
        "rankdir=LR;",
        f'node [style=filled, color="{palette.INK}"];',
        f'edge [arrowhead=vee, arrowsize=0.7, color="{palette.INK}"];',
    ]
    lines += [f"{ids[number]} [{_attributes(state)}];" for number, state in diagram.states.items()]
    for (source, target), transition in diagram.transitions.items():
        label = edge_label((move.symbol, move.output) for move in transition.moves)
        lines.append(f'{ids[source]} -> {ids[target]} [label="{label}"{_tone(transition.tone)}];')
    if walker.start in ids:
        lines.append('__start0 [label="", shape=none, style="", width=0, height=0];')
        lines.append(f"__start0 -> {ids[walker.start]};")
    return "digraph machine {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _attributes(state: State) -> str:
    label = escape(state.name, "/|")
    if state.output is not None:
        label += f" / {escape(state.output)}"
    shape = "doublecircle" if state.accepting else "circle"
    attributes = f'label="{label}", shape={shape}, fillcolor="{state_fill(state)}"'
    if state.group is not None:
        attributes += f', xlabel="{group_letter(state.group)}"'
    return attributes + ', style="filled,dashed"' * state.cut + _tone(state.tone)


def _tone(tone: str) -> str:
    return "" if tone == "plain" else f', color="{PENS[tone].stroke}", penwidth={PENS[tone].width}'
