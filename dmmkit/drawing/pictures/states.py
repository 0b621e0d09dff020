"""A state diagram as shapes, in the manner of a textbook.

The labels are worded and measured, the states are laid out with room for them, and then all is
drawn. Two diagrams can share one layout, so that matching states stand in matching places. Points
and sizes are complex numbers, in typographic points, with the imaginary axis pointing down.
"""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from dmmkit.automata.names import Names
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.layout.choose import MOST_EDGES, MOST_STATES, Hints, laid_out
from dmmkit.drawing.layout.graph import START_ARROW, Layout, Route, SizedGraph, rim, unit
from dmmkit.drawing.pictures import legend
from dmmkit.drawing.pictures.diagram import Link, State, StateDiagram, Transition
from dmmkit.drawing.pictures.edge_labels import (
    LABEL_FONT,
    LINE_HEIGHT,
    Labels,
    alphabet_note,
    edge_labels,
)
from dmmkit.drawing.pictures.ring import ring
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.errors import UsageError

PENS = {
    "plain": Pen(width=1.0),
    "path": Pen(palette.BLUE, width=2.0),
    "wrong": Pen(palette.RED, width=2.8),
}
_NAME_FONT = 14
_LONGEST_NAME = 24  # In characters. All states have one size, so one long name would swell all.
_OUTPUT_EMS = 10  # A list of outputs in a state has rows of about this width.
_MOST_STEPS = 3  # The numbers of more steps would outgrow the label that they stand beside.
_LEADING = 3  # So much of a label's height is blank, above and below its letters.
_LEGEND_WIDTH = 520  # A legend may take a page's width, even under a narrow diagram.
_FOLLOWED_EDGES = 72  # The eye can follow each of so many edges through a diagram.
_FOLLOWED_DEGREE = 2.5  # It can follow more, if there are no more than this for each state.

Part = tuple[StateDiagram, dict[int, int]]
"""A diagram, and for each of its states the number of its place in a shared layout."""


class DrawnState(NamedTuple):
    """All that is needed to draw a state, which TikZ output writes in its own way."""

    number: int
    state: State
    centre: complex
    size: complex
    start_arrow: complex | None
    """The direction from which the arrow into a start state comes."""
    badge: str


class DrawnTransition(NamedTuple):
    link: Link
    transition: Transition
    lines: list[str]
    route: Route


def state_picture(diagram: StateDiagram) -> Group:
    """A diagram with its notes.

    If there is no room for every edge, an acceptor's dead states are left out. Next, a spanning
    tree is drawn and the other edges are listed. At last the states stand on an unlabelled ring.
    """
    parts = [(diagram, {state: place for place, state in enumerate(diagram.states)})]
    n_edges = sum(source != target for source, target in diagram.transitions)
    found = None
    if diagram.layout or n_edges <= max(_FOLLOWED_EDGES, _FOLLOWED_DEGREE * len(diagram.states)):
        found = on_one_layout(parts)
    if found is None and diagram.leave_out_dead_states():
        return state_picture(diagram)
    if found is None and len(diagram.transitions) <= MOST_EDGES and not diagram.is_de_bruijn:
        found = on_one_layout(parts, _spanning_tree(diagram))
    if found is None:
        return ring(diagram)
    [picture], tables = found
    if tables:
        picture = shapes.stacked([picture, shapes.stacked(tables, 16, align=0)], 16)
    if any(state.is_cut for state in diagram.states.values()):
        diagram.notes.append("A dashed state has transitions that are not shown.")
    return shapes.captioned(picture, dict.fromkeys(diagram.notes))


def _spanning_tree(diagram: StateDiagram) -> set[Link]:
    """The transitions that first reach each state from the start, and those that are marked."""
    queue = [s for s in diagram.graph.starts if s in diagram.states] or [*diagram.states][:1]
    kept = {link for link, each in diagram.transitions.items() if each.tone != "plain"}
    for state in queue:
        for source, target in diagram.transitions:
            if source == state and target not in queue:
                kept.add((source, target))
                queue.append(target)
    return kept


def on_one_layout(
    parts: Sequence[Part], only: Container[Link] | None = None
) -> tuple[list[Group], list[Group]] | None:
    """Diagrams drawn on shared places, and the tables under them. None if there is no room.

    If `only` some transitions of the first diagram are to be drawn, a table lists the others.
    """
    diagrams = [diagram for diagram, _ in parts]
    first, n_places = diagrams[0], 1 + max(max(places.values()) for _, places in parts)
    layout = None
    if n_places <= MOST_STATES and all(len(each.transitions) <= MOST_EDGES for each in diagrams):
        size = _state_size([state for diagram in diagrams for state in diagram.states.values()])
        labels, short_names = edge_labels(diagrams)
        left_out = [] if only is None else [link for link in labels[0] if link not in only]
        listed = {link: labels[0].pop(link) for link in left_out}
        layout = laid_out(_sized_graph(parts, labels, n_places, size), _hints(parts, n_places))
    if layout is None and first.layout:
        raise UsageError(
            f"With --layout {first.layout}, this machine's labels could not all be read. "
            "Leave that out, or draw a part with --around or --path."
        )
    if layout is None:
        return None
    pictures = []
    for (diagram, places), own_labels in zip(parts, labels, strict=True):
        diagram.notes += alphabet_note(diagram.graph, own_labels | listed, short_names)
        pictures.append(_drawn(diagram, places, own_labels, layout, size))
    width = max(Group(pictures).size.real, _LEGEND_WIDTH)
    tables = [legend.transitions_table(first, listed, width)] if listed else []
    return pictures, tables + legend.short_name_tables(short_names, width)


def _sized_graph(
    parts: Sequence[Part], labels: list[Labels], n_places: int, state_size: complex
) -> SizedGraph:
    """The edges of all the diagrams, each with room for its largest label."""
    sizes, starts = dict[Link, complex](), list[int]()
    for (diagram, places), own_labels in zip(parts, labels, strict=True):
        starts += [places[start] for start in diagram.graph.starts if start in places]
        for (source, target), lines in own_labels.items():
            edge = places[source], places[target]
            own = _label(diagram.transitions[source, target], lines).size - 1j * _LEADING
            other = sizes.get(edge, 0j)
            sizes[edge] = complex(max(own.real, other.real), max(own.imag, other.imag))
    return SizedGraph(n_places, state_size, sizes, list(dict.fromkeys(starts)))


def _hints(parts: Sequence[Part], n_places: int) -> Hints:
    path, windows, kept = [], {}, dict[int, complex]()
    for diagram, places in parts:
        path += [places[state] for state in diagram.path]
        if diagram.windows and diagram.is_de_bruijn and len(diagram.states) == n_places:
            length, numbers = diagram.windows
            bits = Names(n_places, length)
            windows = {places[state]: bits[number] for state, number in enumerate(numbers)}
        kept |= {places[s]: at for s, at in diagram.graph.positions().items() if s in places}
    if len(set(kept.values())) < n_places:
        kept = {}
    asked = parts[0][0].layout
    if asked == "kept" and not kept:
        raise UsageError(
            "--layout kept needs a file that gives each state a place of its own, as JFLAP's do."
        )
    return Hints(
        asked,
        [kept[place] for place in sorted(kept)],
        [windows[place] for place in sorted(windows)],
        list(dict.fromkeys(path)),
    )


def _drawn(
    diagram: StateDiagram, places: dict[int, int], labels: Labels, layout: Layout, size: complex
) -> Group:
    drawn: list[Shape] = []
    # What is marked goes last, and so on top.
    for link in sorted(labels, key=lambda link: diagram.transitions[link].tone != "plain"):
        route = layout.routes[places[link[0]], places[link[1]]]
        edge = DrawnTransition(link, diagram.transitions[link], labels[link], route)
        drawn.append(_edge(edge, "->".join(diagram.states[state].name for state in link)))
    ends = [route.points[end] for route in layout.routes.values() for end in (0, -1)]
    for number, state in diagram.states.items():
        place = places[number]
        arrow = layout.start_arrows[place] if number in diagram.graph.starts else None
        node = DrawnState(number, state, layout.centres[place], size, arrow, diagram.badge(state))
        drawn.append(_state(node, ends))
    return Group(drawn)


def state_lines(state: State) -> list[text.Words]:
    """A state's name and, in a Moore machine, its output."""
    longest = _LONGEST_NAME * (3 if "=" in state.name else 1)  # It gives the values of registers.
    name = text.state_name(text.shortened(state.name or "ε", longest))
    if state.output is None:
        return [name]
    rows = text.wrapped(state.output.split(", "), ", ", _OUTPUT_EMS)
    return [name, *(text.shortened(row, 2 * _LONGEST_NAME) for row in rows)]


def _state_size(states: list[State]) -> complex:
    """One size for all states: a circle if their text is narrow, and else a box with round ends."""
    widest = max(text.width(line, _NAME_FONT) for state in states for line in state_lines(state))
    if states[0].output is None:
        return max(36, widest + 15) * (1 + 1j) if widest <= 38 else complex(widest + 22, 31)
    more_rows = max(len(state_lines(state)) for state in states) - 2
    if widest <= 30 and not more_rows:
        return max(46, widest + 24) * (1 + 1j)
    return complex(widest + 30 + 8 * more_rows, 44 + LINE_HEIGHT * more_rows)


def state_fill(state: State) -> str:
    if state.group is not None:
        return palette.tint(state.group)
    if state.tone == "wrong":
        return palette.PALE_RED
    return palette.ACCEPTING if state.accepting else palette.STATE


def _state(drawn: DrawnState, ends: list[complex]) -> Group:
    """A state, with its badge at the corner that is clearest of the `ends` of edges."""
    number, state, centre, size, start_arrow, badge = drawn
    pen = PENS[state.tone]
    outline = Pen(pen.stroke, state_fill(state), min(pen.width, 2), state.is_cut)
    parts: list[Shape] = [Box(centre, size, outline, size.imag / 2)]
    if state.accepting:
        parts.append(Box(centre, size - 6 - 6j, Pen(pen.stroke), size.imag / 2 - 3))
    name, *output = state_lines(state)
    if output:
        # The rule is above the middle if the box is tall enough for several rows of outputs.
        rise = 0 if size.real == size.imag else size.imag / 2 - 22
        half = (size.real - size.imag) / 2 + math.sqrt((size.imag / 2) ** 2 - rise**2)
        rule = centre - 1j * rise
        parts.append(Line([rule - half, rule + half], Pen(width=0.6)))
        parts.append(Text(rule - 11.5j, name, _NAME_FONT))
        for row, line in enumerate(output):
            parts.append(Text(rule + 10j + 1j * LINE_HEIGHT * row, line, _NAME_FONT - 1))
    else:
        parts.append(Text(centre - 0.5j, name, _NAME_FONT))
    if start_arrow is not None:
        tip = centre + rim(size, start_arrow)
        parts += shapes.arrow([tip + START_ARROW * start_arrow, tip], PENS["plain"])
    if badge:
        corners = [centre + rim(size, unit(way)) for way in (1 - 1j, -1 - 1j, 1 + 1j, -1 + 1j)]
        # Any corner with 14 points of room will do, so the first such is taken.
        corner = max(corners, key=lambda at: min([14, *(abs(at - end) for end in ends)]))
        parts += _tag(corner, badge, palette.INK, 11)
    return Group(parts, role=f"node state-{number}", title=state.name, meaning=drawn)


def _tag(centre: complex, words: str, colour: str, font: float) -> list[Shape]:
    """White letters on a small coloured disc."""
    size = complex(max(font + 3, text.width(words, font) + 6.5), font + 3)
    letters = Text(centre - 0.4j * (font - 9), words, font, colour=palette.PAPER, bold=True)
    return [Box(centre, size, shapes.filled(colour), size.imag / 2), letters]


def step_numbers(transition: Transition) -> str:
    shown = ", ".join(map(str, transition.steps[:_MOST_STEPS]))
    return f"{shown}…" if len(transition.steps) > _MOST_STEPS else shown


def _label(transition: Transition, lines: list[str]) -> Group:
    label = Group([Text(1j * LINE_HEIGHT * i, line, LABEL_FONT) for i, line in enumerate(lines)])
    if not transition.steps:
        return label
    tag = _tag(0j, step_numbers(transition), PENS[transition.tone].stroke or palette.INK, 9)
    return shapes.beside([label, Group(tag)], 2.5)


def _edge(drawn: DrawnTransition, title: str) -> Group:
    route, label = drawn.route, _label(drawn.transition, drawn.lines)
    pen = PENS[drawn.transition.tone]
    pen = Pen(pen.stroke, width=drawn.transition.width or pen.width)
    parts = shapes.curved_arrow(route.points, pen)
    if route.side == 0:  # A label on its edge hides the line behind it.
        parts.append(Box(route.label, label.size + 3 - 1j, shapes.filled(palette.PAPER), 3))
    parts.append(label.at(route.label - label.size / 2))
    return Group(parts, role="edge move-{}-{}".format(*drawn.link), title=title, meaning=drawn)
