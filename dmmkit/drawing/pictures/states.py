"""A state diagram as shapes, in the manner of a textbook."""

from collections.abc import Sequence
from itertools import groupby
from string import ascii_uppercase
from typing import NamedTuple

from dmmkit.automata.names import Names
from dmmkit.data.alphabets import Alphabet
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.layout.arcs import ENTRY_LENGTH
from dmmkit.drawing.layout.choose import MOST_STATES, laid_out
from dmmkit.drawing.layout.graph import Graph, Layout, Route, rim
from dmmkit.drawing.pictures.diagram import Diagram, State, Transition
from dmmkit.drawing.pictures.ring import ring
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text

FONT = 14
LABEL_FONT = 13
PENS = {
    "plain": Pen(width=1.0),
    "path": Pen(palette.BLUE, width=2.0),
    "wrong": Pen(palette.RED, width=2.8),
}
_LONGEST_NAME = 24
_LONGEST_LABEL = 48
_MOST_LINES = 10
_MOST_STEPS = 3


class DrawnState(NamedTuple):
    number: int
    state: State
    centre: complex
    size: complex
    entry: complex | None


class DrawnTransition(NamedTuple):
    edge: tuple[int, int]
    transition: Transition
    lines: list[str]
    route: Route


def state_picture(diagram: Diagram) -> Group:
    """A diagram with its notes: every label if there is room, and else an overview."""
    places = {state: place for place, state in enumerate(diagram.states)}
    pictures = on_one_layout([(diagram, places)])
    if pictures is None:
        return ring(diagram)
    cut = any(state.cut for state in diagram.states.values())
    dashes = ["A dashed state has transitions that are not shown."] * cut
    return shapes.captioned(pictures[0], diagram.notes + dashes)


def on_one_layout(parts: Sequence[tuple[Diagram, dict[int, int]]]) -> list[Group] | None:
    """Draw diagrams on shared places, which are numbered from 0. None if there is no room."""
    n_places = 1 + max(place for _, places in parts for place in places.values())
    if n_places > MOST_STATES:
        return None
    size = _state_size([state for diagram, _ in parts for state in diagram.states.values()])
    labels: dict[tuple[int, int], complex] = {}
    starts, path, windows = [], [], {}
    for diagram, places in parts:
        for (source, target), transition in diagram.transitions.items():
            label = _label(transition, label_lines(transition, diagram.walker.alphabet)).size
            other = labels.get(edge := (places[source], places[target]), 0j)
            labels[edge] = complex(max(label.real, other.real), max(label.imag - 4, other.imag))
        starts += [places[diagram.walker.start]] if diagram.walker.start in places else []
        path += [places[state] for state in diagram.trail]
        if (found := diagram.windows()) and 1 << found[0] == len(diagram.states) == n_places:
            names = Names(n_places, found[0])
            windows = {places[state]: names[window] for state, window in enumerate(found[1])}
    layout = laid_out(
        Graph([size] * n_places, labels, list(dict.fromkeys(starts))),
        [windows[place] for place in sorted(windows)],
        list(dict.fromkeys(path)),
    )
    return layout and [_drawn(diagram, places, layout, size) for diagram, places in parts]


def _drawn(diagram: Diagram, places: dict[int, int], layout: Layout, size: complex) -> Group:
    drawn: list[Shape] = []
    # What is marked goes last, and so on top.
    for edge, transition in sorted(diagram.transitions.items(), key=lambda e: e[1].tone != "plain"):
        lines = label_lines(transition, diagram.walker.alphabet)
        route = layout.routes[places[edge[0]], places[edge[1]]]
        title = "->".join(diagram.states[state].name for state in edge)
        drawn.append(_transition(DrawnTransition(edge, transition, lines, route), title))
    ends = [route.points[end] for route in layout.routes.values() for end in (0, -1)]
    for number, state in diagram.states.items():
        entry = layout.entries[places[number]] if number == diagram.walker.start else None
        centre = layout.centres[places[number]]
        drawn.append(_state(DrawnState(number, state, centre, size, entry), ends))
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
    """A state, with its letter kept clear of the `ends` of edges."""
    number, state, centre, size, entry = drawn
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
        parts += shapes.arrow([tip + ENTRY_LENGTH * entry, tip], PENS["plain"])
    if state.group is not None:
        corners = [centre + rim(size, way * 0.7071) for way in (1 - 1j, -1 - 1j, 1 + 1j, -1 + 1j)]
        tag = max(corners, key=lambda corner: min([14, *(abs(corner - end) for end in ends)]))
        parts += _tag(tag, group_letter(state.group), palette.INK)
    return Group(parts, role=f"node state-{number}", title=state.name, meaning=drawn)


def group_letter(group: int) -> str:
    rounds, letter = divmod(group, len(ascii_uppercase))
    return ascii_uppercase[letter] + (str(rounds) if rounds else "")


def _tag(centre: complex, words: str, colour: str) -> list[Shape]:
    size = complex(max(12, text.width(words, 9) + 6.5), 12)
    lettering = Text(centre, words, 9, colour=palette.PAPER, bold=True)
    return [Box(centre, size, shapes.filled(colour), 6), lettering]


def label_lines(transition: Transition, alphabet: Alphabet) -> list[str]:
    """The symbols of parallel edges, merged. A run of letters or digits is given by its ends."""
    if transition.moves[0].output is not None:
        inputs: dict[str, list[str]] = {}
        for move in transition.moves:
            inputs.setdefault(_symbol(move.output or ""), []).append(_symbol(move.symbol))
        room = 0 if len(transition.moves) < 4 else 7  # Many inputs share their outputs' lines.
        lines = [
            f"{line.removesuffix(',')} / {output}"
            for output, symbols in inputs.items()
            for line in text.wrapped(symbols, ", ", room)
        ]
    elif len(transition.moves) == len(alphabet) > 5 and transition.moves[0].symbol:
        lines = ["Σ"]
    else:
        items: list[str] = []
        numbered = enumerate(move.symbol for move in transition.moves)
        for _, run in groupby(numbered, lambda pair: _run_key(*pair)):
            members = [_symbol(symbol) for _, symbol in run]
            items += [f"{members[0]}–{members[-1]}"] if len(members) > 4 else members
        lines = text.wrapped(items, ", ", 6 if len(items) < 20 else 12)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"… ({len(transition.moves):,} in all)"]
    return lines


def _run_key(position: int, symbol: str) -> object:
    """The same along a run of consecutive letters, or of consecutive numbers."""
    if symbol.isdecimal() and len(symbol) < 10 and str(int(symbol)) == symbol:
        return "number", int(symbol) - position
    return ord(symbol) - position if len(symbol) == 1 and symbol.isalpha() else (position,)


def _symbol(symbol: str) -> str:
    if not symbol:
        return "ε"
    unclear = (
        symbol != symbol.strip() or symbol in ("ε", "Σ", ".") or "," in (symbol[0], symbol[-1])
    )
    shown = text.shortened(symbol, _LONGEST_LABEL)
    return f"‘{shown}’" if unclear or ", " in symbol else shown


def step_numbers(transition: Transition) -> str:
    shown = ",".join(map(str, transition.steps[:_MOST_STEPS]))
    return shown + "…" * (len(transition.steps) > _MOST_STEPS)


def _label(transition: Transition, lines: list[str]) -> Group:
    colour = PENS[transition.tone].stroke or palette.INK
    label = Group([Text(14.5j * i, line, LABEL_FONT) for i, line in enumerate(lines)])
    if not transition.steps:
        return label
    return shapes.beside([label, Group(_tag(0j, step_numbers(transition), colour))], 2.5)


def _transition(drawn: DrawnTransition, title: str) -> Group:
    pen, label = PENS[drawn.transition.tone], _label(drawn.transition, drawn.lines)
    parts = [
        *shapes.curved_arrow(drawn.route.points, pen),
        label.at(drawn.route.label - label.size / 2),
    ]
    return Group(parts, role="edge move-{}-{}".format(*drawn.edge), title=title, meaning=drawn)
