"""A state diagram as shapes, in the manner of a textbook."""

from collections.abc import Sequence
from typing import NamedTuple

from dmmkit.automata.names import Names
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.layout.choose import MOST_EDGES, MOST_STATES, Hints, laid_out
from dmmkit.drawing.layout.graph import START_ARROW, Layout, Route, SizedGraph, rim
from dmmkit.drawing.pictures import wording
from dmmkit.drawing.pictures.diagram import Link, State, StateDiagram, Transition
from dmmkit.drawing.pictures.ring import ring
from dmmkit.drawing.pictures.wording import LABEL_FONT, LINE, Lines
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.errors import UsageError

FONT = 14
PENS = {
    "plain": Pen(width=1.0),
    "path": Pen(palette.BLUE, width=2.0),
    "wrong": Pen(palette.RED, width=2.8),
}
_LONGEST_NAME = 24
_MOST_STEPS = 3
_LEADING = 3
"""Of a label's height, what is blank above and below its letters."""
_LEGEND_WIDTH = 520

Places = dict[int, int]
"""For each state of a diagram, which of a layout's places it takes."""


class DrawnState(NamedTuple):
    number: int
    state: State
    centre: complex
    size: complex
    entry: complex | None
    badge: str


class DrawnTransition(NamedTuple):
    edge: Link
    transition: Transition
    lines: list[str]
    route: Route


def state_picture(diagram: StateDiagram) -> Group:
    """A diagram with its notes. Failing room for every edge, some are listed, or at last a ring."""
    parts = [(diagram, {state: place for place, state in enumerate(diagram.states)})]
    found = None if wording.is_tangled(diagram) and not diagram.layout else on_one_layout(parts)
    if found is None and len(diagram.transitions) <= MOST_EDGES and not _is_de_bruijn(diagram):
        found = on_one_layout(parts, wording.backbone(diagram))
    if found is None:
        return ring(diagram)
    [picture], legend = found
    cut = any(state.cut for state in diagram.states.values())
    dashes = ["A dashed state has transitions that are not shown."] * cut
    whole = shapes.stacked([picture, shapes.stacked(legend, 16, 0)], 16) if legend else picture
    return shapes.captioned(whole, dict.fromkeys(diagram.notes + dashes))


def _is_de_bruijn(diagram: StateDiagram) -> bool:
    found = diagram.windows()
    return found is not None and 1 << found[0] == len(diagram.states)


def on_one_layout(
    parts: Sequence[tuple[StateDiagram, Places]], only: set[Link] | None = None
) -> tuple[list[Group], list[Group]] | None:
    """Diagrams drawn on shared places, and the rows of their legend. None if there is no room.

    If `only` some transitions of the first are to be drawn, the legend lists the others.
    """
    diagrams = [diagram for diagram, _ in parts]
    n_places = 1 + max(place for _, places in parts for place in places.values())
    layout = None
    if n_places <= MOST_STATES and all(len(d.transitions) <= MOST_EDGES for d in diagrams):
        size = _state_size([state for diagram in diagrams for state in diagram.states.values()])
        texts, short_names = wording.worded(diagrams)
        listed = {e: texts[0].pop(e) for e in [*texts[0]] if only is not None and e not in only}
        layout = laid_out(_graph(parts, texts, [size] * n_places), _clues(parts, n_places))
    if layout is None:
        if asked := diagrams[0].layout:
            raise UsageError(
                f"With --layout {asked}, this machine's labels could not all be read. "
                "Leave that out, or draw a part with --around or --path."
            )
        return None
    for diagram, lines in zip(diagrams, texts, strict=True):
        diagram.notes += wording.alphabet_note(diagram, lines | listed, short_names)
    pictures = [
        _drawn(*part, lines, layout, size) for part, lines in zip(parts, texts, strict=True)
    ]
    width = max(Group(pictures).size.real, _LEGEND_WIDTH)
    rest = [wording.listing(diagrams[0], listed, width)] if listed else []
    return pictures, [*rest, *wording.legend(short_names, width)]


def _graph(
    parts: Sequence[tuple[StateDiagram, Places]], texts: list[Lines], sizes: list[complex]
) -> SizedGraph:
    """All the diagrams' edges, each with room for its largest label."""
    labels: dict[Link, complex] = {}
    for (diagram, places), lines in zip(parts, texts, strict=True):
        for (source, target), label in lines.items():
            own = _label(diagram.transitions[source, target], label).size - 1j * _LEADING
            other = labels.get(edge := (places[source], places[target]), 0j)
            labels[edge] = complex(max(own.real, other.real), max(own.imag, other.imag))
    starts = [places[s] for diagram, places in parts for s in diagram.graph.starts if s in places]
    return SizedGraph(len(sizes), sizes[0], labels, list(dict.fromkeys(starts)))


def _clues(parts: Sequence[tuple[StateDiagram, Places]], n_places: int) -> Hints:
    path, windows, kept = [], {}, {}
    for diagram, places in parts:
        path += [places[state] for state in diagram.trail]
        if (found := diagram.windows()) and 1 << found[0] == len(diagram.states) == n_places:
            names = Names(n_places, found[0])
            windows = {places[state]: names[window] for state, window in enumerate(found[1])}
        for state in diagram.states:
            if (position := diagram.graph.position(state)) is not None:
                kept[places[state]] = position
    asked, complete = parts[0][0].layout, len(set(kept.values())) == n_places
    if asked == "kept" and not complete:
        raise UsageError(
            "--layout kept needs a file that gives each state a place of its own, as JFLAP's do."
        )
    return Hints(
        asked,
        [kept[place] for place in sorted(kept)] if complete else (),
        [windows[place] for place in sorted(windows)],
        list(dict.fromkeys(path)),
    )


def _drawn(
    diagram: StateDiagram, places: Places, lines: Lines, layout: Layout, size: complex
) -> Group:
    drawn: list[Shape] = []
    # What is marked goes last, and so on top.
    for edge in sorted(lines, key=lambda edge: diagram.transitions[edge].tone != "plain"):
        transition = diagram.transitions[edge]
        route = layout.routes[places[edge[0]], places[edge[1]]]
        title = "->".join(diagram.states[state].name for state in edge)
        drawn.append(_transition(DrawnTransition(edge, transition, lines[edge], route), title))
    ends = [route.points[end] for route in layout.routes.values() for end in (0, -1)]
    for number, state in diagram.states.items():
        entry = layout.start_arrows[places[number]] if number in diagram.graph.starts else None
        centre = layout.centres[places[number]]
        marks = entry, diagram.badge(state)
        drawn.append(_state(DrawnState(number, state, centre, size, *marks), ends))
    return Group(drawn)


def state_lines(state: State) -> list[text.Words]:
    """A state's name and, in a Moore machine, its output."""
    name = text.state_name(text.shortened(state.name or "ε", _LONGEST_NAME))
    return [name] if state.output is None else [name, text.shortened(state.output, _LONGEST_NAME)]


def _state_size(states: list[State]) -> complex:
    """One size for all: a circle if the names allow it."""
    widest = max(text.width(line, FONT) for state in states for line in state_lines(state))
    moore = states[0].output is not None
    if widest <= (30 if moore else 38):
        return max(46 if moore else 36, widest + (24 if moore else 15)) * (1 + 1j)
    return complex(widest + (30 if moore else 22), 44 if moore else 31)


def state_fill(state: State) -> str:
    if state.group is not None:
        return palette.tint(state.group)
    if state.tone == "wrong":
        return palette.mix(palette.RED, palette.PAPER, 0.58)
    return palette.ACCEPTING if state.accepting else palette.STATE


def _state(drawn: DrawnState, ends: list[complex]) -> Group:
    """A state, with its badge kept clear of the `ends` of edges."""
    number, state, centre, size, entry, badge = drawn
    pen = PENS[state.tone]._replace(fill=state_fill(state), dashed=state.cut)
    pen = pen._replace(width=min(pen.width, 2))
    parts: list[Shape] = [Box(centre, size, pen, size.imag / 2)]
    if state.accepting:
        parts.append(Box(centre, size - 6 - 6j, Pen(pen.stroke), size.imag / 2 - 3))
    lines = state_lines(state)
    if len(lines) == 1:
        parts.append(Text(centre - 0.5j, lines[0], FONT))
    else:
        parts.append(Line([centre - size.real / 2, centre + size.real / 2], Pen(width=0.6)))
        parts += [Text(centre - 11.5j, lines[0], FONT), Text(centre + 10j, lines[1], FONT - 1)]
    if entry is not None:
        tip = centre + rim(size, entry)
        parts += shapes.arrow([tip + START_ARROW * entry, tip], PENS["plain"])
    if badge:
        corners = [centre + rim(size, way * 0.7071) for way in (1 - 1j, -1 - 1j, 1 + 1j, -1 + 1j)]
        tag = max(corners, key=lambda corner: min([14, *(abs(corner - end) for end in ends)]))
        parts += _tag(tag, badge, palette.INK, 11)
    return Group(parts, role=f"node state-{number}", title=state.name, meaning=drawn)


def _tag(centre: complex, words: str, colour: str, font: float = 9) -> list[Shape]:
    size = complex(max(font + 3, text.width(words, font) + 6.5), font + 3)
    lettering = Text(centre - 0.4j * (font - 9), words, font, colour=palette.PAPER, bold=True)
    return [Box(centre, size, shapes.filled(colour), size.imag / 2), lettering]


def step_numbers(transition: Transition) -> str:
    shown = ", ".join(map(str, transition.steps[:_MOST_STEPS]))
    return shown + "…" * (len(transition.steps) > _MOST_STEPS)


def _label(transition: Transition, lines: list[str]) -> Group:
    colour = PENS[transition.tone].stroke or palette.INK
    label = Group([Text(1j * LINE * i, line, LABEL_FONT) for i, line in enumerate(lines)])
    if not transition.steps:
        return label
    return shapes.beside([label, Group(_tag(0j, step_numbers(transition), colour))], 2.5)


def _transition(drawn: DrawnTransition, title: str) -> Group:
    pen, label = PENS[drawn.transition.tone], _label(drawn.transition, drawn.lines)
    parts = shapes.curved_arrow(drawn.route.points, pen)
    if not drawn.route.side:
        parts.append(Box(drawn.route.label, label.size + 3 - 1j, shapes.filled(palette.PAPER), 3))
    parts.append(label.at(drawn.route.label - label.size / 2))
    return Group(parts, role="edge move-{}-{}".format(*drawn.edge), title=title, meaning=drawn)
