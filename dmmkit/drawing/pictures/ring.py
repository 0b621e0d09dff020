"""The whole of a large machine: its states on a ring, and its transitions as chords.

With windows in binary order, a step doubles the angle, so a de Bruijn graph's chords outline a
cardioid. Other machines go round in the order in which a search from the start meets their states.
"""

import cmath
import math

from dmmkit.automata.names import Names
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures.diagram import DONT_CARE, State, StateDiagram
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.support.phrases import counted

_ONE_LAP = 256
"""The most states on a single lap, where each has its name and each transition its arrowhead."""
_SECTOR_DIGITS = 4
_MOST_SYMBOLS = 4
_COLOURS = 6
_LONGEST_TEXT = 20
_MIXED = Pen(palette.MUTED, width=0.7)
"""For a chord that has no one symbol's colour."""


class _Ring:
    def __init__(self, n_slots: int) -> None:
        self.laps = 1 << max(0, math.ceil(math.log2(n_slots / _ONE_LAP)))
        self.laps = min(self.laps, 8)
        self.spokes = math.ceil(n_slots / self.laps)
        self.pitch = 26 if self.spokes <= 64 else 15 if self.spokes <= 160 else 8
        self.radius = max(150, self.spokes * self.pitch / math.tau)
        self.dot = min(0.36 * self.pitch, 7)
        self.outer = self.radius + (self.laps - 0.5) * self.pitch

    def way(self, spoke: float) -> complex:
        """Clockwise from the left, where the start of a diagram usually is."""
        return -cmath.rect(1, math.tau * (spoke + 0.5) / self.spokes)

    def place(self, slot: int) -> complex:
        spoke, lap = divmod(slot, self.laps)
        return self.way(spoke) * (self.radius + lap * self.pitch)

    def foot(self, slot: int) -> complex:
        """Where a state's chords end: inside its spoke, so that none runs under other states."""
        return self.way((slot + 0.5) / self.laps - 0.5) * (self.radius - self.dot - 0.5)


def ring(diagram: StateDiagram) -> Group:
    found = diagram.windows()
    slots = dict(enumerate(found[1])) if found else _search_order(diagram)
    frame = _Ring(1 << found[0] if found else len(slots))
    by_symbol = frame.laps == 1 and len(diagram.graph.alphabet) <= _MOST_SYMBOLS
    drawn = _chords(diagram, slots, frame, by_symbol)
    for number, state in diagram.states.items():
        dot = _dot(frame.place(slots[number]), frame.dot, state)
        drawn.append(Group(dot, role=f"node dot state-{number}", title=state.name))
    outputs = _outputs(diagram) if frame.laps == 1 else {}
    names = _spoke_names(diagram, slots, frame, found and found[0], outputs)
    size = min(0.7 * frame.pitch, 13)
    drawn += [_radial(frame, spoke, name, size) for spoke, name in names.items()]
    reach = frame.outer + 8 + max(text.width(name, size) for name in names.values())
    if found and frame.laps > 1:
        drawn += _sectors(frame, reach)
    for start in slots.keys() & diagram.graph.starts:
        way = frame.way(slots[start] // frame.laps)
        drawn += shapes.arrow([way * (reach + 30), way * reach], Pen(width=1.4))
    font = max(12, frame.radius / 24)
    picture = shapes.stacked([Group(drawn), _key(diagram, by_symbol, font)], font)
    notes = [
        _note(diagram, frame, bool(found)),
        *_omissions(diagram, frame, by_symbol, bool(outputs)),
    ]
    notes += diagram.notes
    if any((state.group or 0) >= _COLOURS for state in diagram.states.values()):
        notes.append(f"There are more sets than the {_COLOURS} colours, which repeat.")
    return shapes.captioned(picture, notes, font)


def _search_order(diagram: StateDiagram) -> dict[int, int]:
    queue = [start for start in diagram.graph.starts if start in diagram.states]
    seen = set(queue)
    for state in queue:
        for move in diagram.graph.moves(state):
            if move.target in diagram.states and move.target not in seen:
                seen.add(move.target)
                queue.append(move.target)
    return {state: slot for slot, state in enumerate(dict.fromkeys([*queue, *diagram.states]))}


def _symbol_pen(position: int) -> Pen:
    return Pen(palette.series(position), width=0.7 + 0.5 * (position > 1), dashed=position % 2 == 1)


def _chords(
    diagram: StateDiagram, slots: dict[int, int], frame: _Ring, by_symbol: bool
) -> list[Shape]:
    alphabet, drawn = diagram.graph.alphabet, list[Shape]()
    faint = Pen(
        palette.BLUE, width=0.4, opacity=min(0.8, max(0.05, 14 / len(diagram.transitions) ** 0.5))
    )
    for edge, transition in sorted(diagram.transitions.items(), key=lambda e: e[1].tone != "plain"):
        symbol, marked = transition.moves[0].symbol, transition.tone != "plain"
        pen = Pen(width=1.8) if marked else faint
        if by_symbol and not marked:
            alone = symbol and len(transition.moves) == 1
            pen = _symbol_pen(alphabet.index(symbol)) if alone else _MIXED
        begin, end = (frame.foot(slots[state]) for state in edge)
        inward = -begin / abs(begin), -end / abs(end)
        if edge[0] == edge[1]:
            points = [begin, *(begin + inward[0] * frame.pitch * (1.6 + s) for s in (1j, -1j)), end]
        else:  # A short chord would hug the ring, so it bows inward.
            bow = max(0, 0.9 * frame.pitch - 0.1 * abs(end - begin)) * (frame.laps == 1) * 2.2
            third = (end - begin) / 3
            points = [begin, begin + third + bow * inward[0], end - third + bow * inward[1], end]
        if frame.laps == 1 or marked:
            parts = shapes.curved_arrow(points, pen, 1 if marked else min(1, frame.pitch / 18))
            drawn.append(Group(parts, role="edge move-{}-{}".format(*edge)))
        else:
            drawn.append(
                Line(points, pen, curved=True) if begin == end else Line([begin, end], pen)
            )
    return drawn


def _dot(centre: complex, radius: float, state: State) -> list[Shape]:
    fill = palette.INK if state.accepting else palette.PAPER
    dot: list[Shape] = [shapes.disc(centre, radius, Pen(palette.MUTED, fill, radius / 6))]
    if state.accepting is None:
        dot.append(Text(centre, "?", 2 * radius, bold=True))
    if state.group is not None:
        colour = palette.series(state.group % _COLOURS)
        dot = [Box(centre, radius * (2.5 + 2.5j), shapes.filled(colour)), *dot]
    if state.tone != "plain":
        # Not a ring, which would say that it accepts.
        corners = [centre + 2 * radius * way for way in (1, 1j, -1, -1j)]
        dot.insert(0, Line(corners, shapes.filled(palette.RED), closed=True))
    return dot


def _spoke_names(
    diagram: StateDiagram,
    slots: dict[int, int],
    frame: _Ring,
    depth: int | None,
    outputs: dict[int, str],
) -> dict[int, text.Words]:
    if depth is not None and frame.laps > 1:
        return dict(enumerate(Names(frame.spokes, frame.spokes.bit_length() - 1)))
    names: dict[int, text.Words] = {}
    for number, slot in slots.items():
        if slot % frame.laps == 0:
            name = text.shortened(diagram.states[number].name, _LONGEST_TEXT)
            names[slot // frame.laps] = f"{name} / {outputs[number]}" if outputs else name
    return names


def _outputs(diagram: StateDiagram) -> dict[int, str]:
    """Each state's output, or its outputs on the symbols in turn, if all are short enough."""
    graph, texts = diagram.graph, {}
    for number, state in diagram.states.items():
        if graph.kind == "mealy" and len(graph.alphabet) <= _MOST_SYMBOLS:
            given = {move.symbol: move.output for move in graph.moves(number)}
            texts[number] = ", ".join(given.get(s) or DONT_CARE for s in graph.alphabet)
        elif state.output is not None:
            texts[number] = state.output
    return texts if all(len(each) <= _LONGEST_TEXT for each in texts.values()) else {}


def _omissions(diagram: StateDiagram, frame: _Ring, by_symbol: bool, shown: bool) -> list[str]:
    """What the ring leaves out, or shows where a state diagram does not."""
    kind, notes = diagram.graph.kind, []
    if kind == "mealy" and shown:
        notes.append(f"After each name stand its outputs on {', '.join(diagram.graph.alphabet)}.")
    missing = ["symbols"] * (not by_symbol) + ["outputs"] * (
        kind in ("moore", "mealy") and not shown
    )
    if missing:
        notes.append(f"The {' and '.join(missing)} are left out; --around STATE shows them.")
    if frame.laps > 1 and diagram.graph.starts:
        notes.append(f"The start is {text.shortened(diagram.graph.name(diagram.graph.start), 40)}.")
    return notes


def _radial(frame: _Ring, spoke: int, name: text.Words, size: float) -> Text:
    way = frame.way(spoke)
    leftward = way.real < 0  # Turned over there, to stay the right way up.
    angle = math.degrees(cmath.phase(-way if leftward else way))
    return Text(way * (frame.outer + 3), name, size, "end" if leftward else "start", angle=angle)


def _sectors(frame: _Ring, reach: float) -> list[Shape]:
    """Name the parts of the ring by their oldest digits, in type that shows without zooming."""
    count, size = 1 << _SECTOR_DIGITS, frame.radius / 22
    drawn: list[Shape] = []
    for sector, digits in enumerate(Names(count, _SECTOR_DIGITS)):
        edge, middle = (frame.way((sector + s) * frame.spokes / count - 0.5) for s in (0, 0.5))
        drawn.append(Line([edge * frame.radius, edge * (reach + 1.6 * size)], Pen(palette.FAINT)))
        angle = math.degrees(cmath.phase(middle * (1j if middle.imag < 0 else -1j)))
        drawn.append(Text(middle * (reach + 0.8 * size), f"{digits}…", size, angle=angle))
    return drawn


def _key(diagram: StateDiagram, by_symbol: bool, font: float) -> Group:
    entries: list[tuple[list[Shape], text.Words]] = []
    if diagram.graph.kind in ("dfa", "nfa"):
        for accepting, meaning in ((True, "accepting"), (False, "rejecting")):
            entries.append((_dot(0j, font / 3, State("", accepting, None, False)), meaning))
    for position, symbol in enumerate(diagram.graph.alphabet if by_symbol else ()):
        entries.append((shapes.arrow([-12, 12], _symbol_pen(position)), text.shortened(symbol, 20)))
    moves = (each.moves for each in diagram.transitions.values())
    if by_symbol and any(len(each) > 1 or not each[0].symbol for each in moves):
        meaning = "several, or ε" if diagram.graph.kind == "nfa" else "several"
        entries.append((shapes.arrow([-12, 12], _MIXED), meaning))
    return shapes.beside(shapes.key(entries, font), 1.4 * font)


def _note(diagram: StateDiagram, frame: _Ring, windowed: bool) -> str:
    moves = sum(len(transition.moves) for transition in diagram.transitions.values())
    order = "in the binary order of their windows" if windowed else "breadth first from the start"
    states = counted(len(diagram.states), "state")
    note = f"{states}, {order}, and {counted(moves, 'transition')} as chords."
    if frame.laps == 1:
        return note
    spoke = "share their oldest digits" if windowed else "follow the one that it names"
    return f"{note} The {frame.laps} states on a spoke, counted outward, {spoke}."
