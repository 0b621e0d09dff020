"""A state diagram as shapes, in the manner of a textbook.

The labels are worded and measured, the states are laid out with room for them, and then all is
drawn. Two diagrams can share one layout, so that matching states stand in matching places. A place
is a state's number in the layout. A point or a size is a complex number x + yj, in typographic
points, with y pointing down.
"""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.layout.choose import laid_out
from dmmkit.drawing.layout.graph import START_ARROW, Edge, Layout, Route, SizedGraph, to_outline
from dmmkit.drawing.machine_graph import MachineGraph
from dmmkit.drawing.pictures import diagram as diagrams, legend
from dmmkit.drawing.pictures.diagram import ON_PATH, PLAIN, State, StateDiagram, Transition
from dmmkit.drawing.pictures.edge_labels import LINE_HEIGHT, Labels, alphabet_note, edge_labels
from dmmkit.drawing.pictures.ring import Ring
from dmmkit.drawing.shapes import ABOVE, Box, Group, Line, Pen, Shape, Text
from dmmkit.errors import UsageError

_MOST_STATES, _MOST_EDGES = 256, 1024  # With more, a labelled diagram is a tangle.
_FOLLOWED_EDGES = 72  # The eye can follow each of so many edges through a diagram.
_FOLLOWED_DEGREE = 2.5  # It can follow more, if there are no more than this for each state.
# The limits of an overview trade detail for the time that a page takes to write and to open.
_LABELLED_STATES, _LABELLED_MOVES = 60, 4096
_RING_STATES, _RING_MOVES = 2048, 8192
_LEGEND_WIDTH = 520  # A legend may take an upright page's width, even under a narrow diagram.
_NAME_SIZE, _STEP_SIZE = 14, 9  # Names are a little larger than labels, and steps' numbers smaller.
_PADDING = 7.5  # Between a state's text and its outline, with room for an accepting state's ring.
_RING_GAP = 3  # From the outline in to that ring.
_SMALLEST_CIRCLE = 36  # Its diameter, which leaves room round it for several arrowheads.
_LARGEST_CIRCLE = 54  # A larger one would be mostly empty, so longer names get a box.
_BOX_HEIGHT = 31  # It holds one line of text, with that padding.
_NAME_HEIGHT = 22  # Above the rule of a state with an output. The output gets as much below.
_LEADING = 3  # So much of a label's height is blank, above and below its letters.
_BADGE_ROOM = 14  # A badge this far from the end of every edge hides none of them.
_DIAGONALS = [way / abs(way) for way in (1 - 1j, -1 - 1j, 1 + 1j, -1 + 1j)]  # The upper two first.

Part = tuple[StateDiagram, dict[int, int]]  # A diagram, and the place of each of its states.


class PlacedState(NamedTuple):
    """What a state's shapes stand for. The TikZ backend writes it as an `automata` node."""

    state: State
    place: int
    start_arrow: complex | None  # The direction from which the arrow into a start state comes.


class PlacedTransition(NamedTuple):
    transition: Transition
    places: Edge
    lines: list[str]
    route: Route


def overview(graph: MachineGraph) -> Group:
    """A quick picture for a report or a notebook. The larger the machine, the less is shown."""
    if graph.size <= _LABELLED_STATES and graph.n_moves <= _LABELLED_MOVES:
        return state_picture(diagrams.whole(graph))
    if graph.size <= _RING_STATES and graph.n_moves <= _RING_MOVES:
        return Ring(diagrams.whole(graph)).picture()
    radius = 2 if len(graph.alphabet) <= 3 else 1  # Either way, about a dozen states are in reach.
    return state_picture(diagrams.around(graph, graph.start, radius))


def state_picture(diagram: StateDiagram) -> Group:
    """A diagram with its notes.

    If there is no room for every edge, an acceptor's dead states are left out. Next, a spanning
    tree is drawn and the other edges are listed. At last the states stand on an unlabelled ring.
    """
    parts = [(diagram, {state: place for place, state in enumerate(diagram.states)})]
    n_edges = sum(source != target for source, target in diagram.transitions)
    found = None
    # `diagram.layout` names the layout that the user asked for, which is tried at any density.
    if diagram.layout or n_edges <= max(_FOLLOWED_EDGES, _FOLLOWED_DEGREE * len(diagram.states)):
        found = on_one_layout(parts)
    if found is None and diagram.leave_out_dead_states():
        return state_picture(diagram)
    if found is None and len(diagram.transitions) <= _MOST_EDGES and not diagram.is_de_bruijn:
        found = on_one_layout(parts, only=_spanning_tree(diagram))
    if found is None:
        return Ring(diagram).picture()
    [picture], tables = found
    if tables:
        picture = shapes.stacked([picture, shapes.stacked(tables, align="left")])
    if any(state.is_cut for state in diagram.states.values()):
        diagram.notes.append("A dashed state has transitions that are not shown.")
    return shapes.captioned(picture, dict.fromkeys(diagram.notes))


def _spanning_tree(diagram: StateDiagram) -> set[Edge]:
    """The transitions that first reach each state from the start, and the highlighted ones."""
    queue = [*diagram.starts] or [*diagram.states][:1]
    kept = {edge for edge, transition in diagram.transitions.items() if transition.is_marked}
    for state in queue:
        for source, target in diagram.transitions:
            if source == state and target not in queue:
                kept.add((source, target))
                queue.append(target)
    return kept


def on_one_layout(
    parts: Sequence[Part], only: Container[Edge] | None = None
) -> tuple[list[Group], list[Group]] | None:
    """Diagrams drawn on shared places, and the tables under them. None if there is no room.

    If `only` some transitions of the first diagram are to be drawn, a table lists the others.
    """
    shown = [diagram for diagram, _ in parts]
    first, n_places = shown[0], 1 + max(max(places.values()) for _, places in parts)
    layout = None
    if n_places <= _MOST_STATES and sum(len(each.transitions) for each in shown) <= _MOST_EDGES:
        labels, short_names = edge_labels(shown)  # For each diagram, the lines on each edge.
        left_out = [] if only is None else [edge for edge in labels[0] if edge not in only]
        listed = {edge: labels[0].pop(edge) for edge in left_out}
        graph = _sized_graph(parts, labels, n_places)
        layout = laid_out(graph, asked=first.layout)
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
        pictures.append(_drawn(diagram, places, own_labels, layout, graph.state_size))
    width = max(Group(pictures).size.real, _LEGEND_WIDTH)
    tables = [legend.transitions_table(first, listed, width)] if listed else []
    return pictures, tables + legend.short_name_tables(short_names, width)


def _sized_graph(parts: Sequence[Part], labels: list[Labels], n_places: int) -> SizedGraph:
    """The diagrams as one graph on their places. Each edge has room for its largest label."""
    sizes, starts, path = dict[Edge, complex](), list[int](), list[int]()
    in_file, windows = dict[int, complex](), list[str]()
    for (diagram, places), own_labels in zip(parts, labels, strict=True):
        for (source, target), lines in own_labels.items():
            edge = places[source], places[target]
            own = _label(diagram.transitions[source, target], lines).size - 1j * _LEADING
            other = sizes.get(edge, 0j)
            sizes[edge] = complex(max(own.real, other.real), max(own.imag, other.imag))
        starts += [places[state] for state in diagram.starts if places[state] not in starts]
        path += [places[state] for state in diagram.path if places[state] not in path]
        in_file |= {places[s]: at for s, at in diagram.graph.positions().items() if s in places}
        if diagram.is_de_bruijn and len(places) == n_places:  # A window is the last few input bits.
            windows = [diagram.windows[state] for state in sorted(places, key=places.__getitem__)]
    # The points in a machine's file are of use only if each state has one of its own.
    are_distinct = len(set(in_file.values())) == n_places
    file_places = [in_file[place] for place in sorted(in_file)] if are_distinct else []
    size = _state_size([state.lines for diagram, _ in parts for state in diagram.states.values()])
    return SizedGraph(n_places, size, sizes, starts, file_places, windows, path)


def _state_size(texts: list[list[text.Words]]) -> complex:
    """One size for all states: a circle if their text is narrow, and else a box with round ends."""
    n_lines = max(map(len, texts))
    width = max(text.width(line, _NAME_SIZE) for lines in texts for line in lines) + 2 * _PADDING
    height = _BOX_HEIGHT if n_lines == 1 else 2 * _NAME_HEIGHT + LINE_HEIGHT * (n_lines - 2)
    width += _PADDING * (n_lines - 1)  # Lines off the middle lose room to the round ends.
    if n_lines <= 2 and width <= _LARGEST_CIRCLE:
        return max(width, height, _SMALLEST_CIRCLE) * (1 + 1j)
    return complex(max(width + _PADDING, height), height)


def _drawn(
    diagram: StateDiagram, places: dict[int, int], labels: Labels, layout: Layout, size: complex
) -> Group:
    """One diagram's shapes. A report's script finds each state and each edge by its role."""
    drawn: list[Shape] = []
    # What is marked goes last, and so on top.
    for source, target in sorted(labels, key=lambda edge: diagram.transitions[edge].is_marked):
        transition, ends = diagram.transitions[source, target], (places[source], places[target])
        edge = PlacedTransition(transition, ends, labels[source, target], layout.routes[ends])
        title = f"{diagram.states[source].name}->{diagram.states[target].name}"
        role = f"edge move-{source}-{target}"
        drawn.append(Group(_edge(edge), role=role, title=title, meaning=edge))
    for number, state in diagram.states.items():
        arrow = layout.start_arrows[places[number]] if number in diagram.graph.starts else None
        node = PlacedState(state, places[number], arrow)
        parts = _state(node, layout, size)
        drawn.append(Group(parts, role=f"node state-{number}", title=state.name, meaning=node))
    return Group(drawn)


def _state(placed: PlacedState, layout: Layout, size: complex) -> list[Shape]:
    state, centre, radius = placed.state, layout.centres[placed.place], size.imag / 2
    width = min(state.pen.width, ON_PATH.width)
    outline = Pen(stroke=state.pen.stroke, fill=state.fill, width=width, dashed=state.is_cut)
    parts: list[Shape] = [Box(centre, size, outline, rounding=radius)]
    if state.accepting:
        inner = size - 2 * _RING_GAP * (1 + 1j)
        parts.append(Box(centre, inner, Pen(state.pen.stroke), rounding=radius - _RING_GAP))
    name, *output = state.lines
    if output:
        # The rule is above the middle if the box is tall enough for several rows of outputs.
        rise = 0 if size.real == size.imag and len(output) == 1 else radius - _NAME_HEIGHT
        rule = centre - 1j * rise
        half = size.real / 2 - radius + math.sqrt(radius**2 - rise**2)  # It reaches the outline.
        parts.append(Line([rule - half, rule + half], Pen(width=shapes.FINE.width)))
        parts.append(Text(rule, name, side=ABOVE, size=_NAME_SIZE))
        first_row = rule + 1j * (_NAME_HEIGHT - _LEADING) / 2
        parts += [Text(first_row + 1j * LINE_HEIGHT * i, row) for i, row in enumerate(output)]
    else:
        parts.append(Text(centre, name, size=_NAME_SIZE))
    if placed.start_arrow is not None:
        tip = centre + to_outline(size, placed.start_arrow)
        parts += shapes.arrow([tip + START_ARROW * placed.start_arrow, tip], PLAIN)
    if state.badge:  # This small tag takes the first corner that has room, or else the roomiest.
        ends = [route.points[end] for route in layout.routes.values() for end in (0, -1)]
        corners = [centre + to_outline(size, diagonal) for diagonal in _DIAGONALS]
        corner = max(corners, key=lambda at: min([_BADGE_ROOM, *(abs(at - end) for end in ends)]))
        # A wide badge grows away from the state, and so leaves its name clear.
        stretch = max(0, text.width(state.badge, shapes.SMALL, bold=True) - shapes.SMALL / 2)
        corner += math.copysign(stretch / 2, (corner - centre).real)
        parts += _tag(corner, state.badge, palette.INK, shapes.SMALL)
    return parts


def _tag(centre: complex, words: str, colour: str, size: float) -> list[Shape]:
    """White letters on a small coloured disc, which is stretched if they need it."""
    height = size + _LEADING
    width = max(height, text.width(words, size, bold=True) + 2 * _LEADING)
    letters = Text(centre, words, size=size, colour=palette.PAPER, bold=True)
    disc = Box(centre, complex(width, height), shapes.filled(colour), rounding=height / 2)
    return [disc, letters]


def _label(transition: Transition, lines: list[str]) -> Group:
    label = Group([Text(1j * LINE_HEIGHT * row, line) for row, line in enumerate(lines)])
    if not transition.steps:
        return label
    tag = _tag(0j, transition.step_numbers, transition.pen.stroke or palette.INK, _STEP_SIZE)
    return shapes.beside([label, Group(tag)], gap=_LEADING)


def _edge(placed: PlacedTransition) -> list[Shape]:
    route, label = placed.route, _label(placed.transition, placed.lines)
    parts = shapes.arrow(route.points, placed.transition.pen, curved=True)
    if route.side == 0:  # A label on its edge hides the line behind it.
        paper = shapes.filled(palette.PAPER)
        parts.append(Box(route.label_centre, label.size + _LEADING, paper, rounding=_LEADING))
    return [*parts, label.at(route.label_centre - label.size / 2)]
