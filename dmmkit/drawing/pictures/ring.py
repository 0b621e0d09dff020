"""The whole of a large machine: its states as dots on a ring, and its transitions as chords.

If the last few input bits (the window) fix the state, states stand in the binary order of their
windows. A step then doubles the angle, so the chords outline a cardioid. Other machines go round in
breadth-first order. A state's position in that order is its slot. When one circle cannot hold all
the slots, several that follow one another share a spoke, on concentric circles. Time is linear.
A point is a complex number x + yj, in typographic points, with y pointing down.
"""

import cmath
import math
from collections.abc import Iterator

from dmmkit.automata.names import Names
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.layout.graph import START_ARROW, distances
from dmmkit.drawing.pictures.diagram import PLAIN, State, StateDiagram, Transition
from dmmkit.drawing.shapes import GAP, LEFT, NORMAL, RIGHT, Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import DONT_CARE
from dmmkit.support.phrases import counted

_ONE_CIRCLE = 256  # The most states on one circle, where each has its name, and edges have heads.
_MOST_CIRCLES = 8  # With more, a state could not be traced to its spoke. The ring grows instead.
_PITCHES = {64: 26, 160: 15, math.inf: 8}
"""For up to so many spokes, the distance between dots. It shrinks to keep the ring on a page."""
_FULL_SIZE = 18  # At a smaller pitch, dots, names and arrowheads shrink in proportion.
_DOT_RADIUS = 6.5  # At full size. Dots then stand most of a radius apart.
_LEAST_RADIUS = 150  # Inside a smaller ring, the chords could not be told apart.
_RADIUS_EMS = 24  # A large ring is seen scaled down, so its caption grows to keep this proportion.
_BOWED = 9  # A chord shorter than so many pitches would hug the ring, so it bows inward.
_VISIBLE_CHORDS = 200  # More chords than this are fainter, or they would merge into one blot.
_SECTOR_BITS = 4  # Sixteen sectors leave room for names that can be read without zooming.
_SET_COLOURS = 6  # The palette's later colours are too dark to stand behind a dot.
_LONGEST_TEXT = 20  # In characters. Longer names would take more room than the ring.
_SYMBOL_PENS = [  # These differ in black and white too. More could not be told apart.
    Pen(palette.series(position), width=width, dashed=position % 2 == 1)
    for position, width in enumerate((0.7, 0.7, 1.2, 1.2))
]
_MIXED, _MARKED = Pen(palette.MUTED, width=0.7), Pen(width=1.8)  # For several symbols; for a path.


class Ring:
    def __init__(self, diagram: StateDiagram) -> None:
        self.diagram, self.graph = diagram, diagram.graph
        if windows := diagram.windows:
            n_slots = 1 << len(windows[0])
            self.slots = {state: int(f"0{window}", 2) for state, window in enumerate(windows)}
        else:
            shown, successors = diagram.states, self.graph.successors
            reached = distances(diagram.starts, lambda s: (t for t in successors(s) if t in shown))
            n_slots = len(shown)  # The states that are not reached go last.
            self.slots = {state: slot for slot, state in enumerate(reached | shown)}
        self.circles = 1
        while self.circles < _MOST_CIRCLES and n_slots > self.circles * _ONE_CIRCLE:
            self.circles *= 2
        self.spokes = math.ceil(n_slots / self.circles)
        self.pitch = next(pitch for most, pitch in _PITCHES.items() if self.spokes <= most)
        self.scale = min(1, self.pitch / _FULL_SIZE)
        self.radius = max(_LEAST_RADIUS, self.spokes * self.pitch / math.tau)
        self.shows_symbols = self.circles == 1 and len(self.graph.alphabet) <= len(_SYMBOL_PENS)
        self.outputs = self._outputs() if self.circles == 1 else {}

    def picture(self) -> Group:
        # What is marked goes last, and so on top.
        edges = sorted(self.diagram.transitions.items(), key=lambda edge: edge[1].is_marked)
        drawn = [self._chord(*edge, transition) for edge, transition in edges]
        for number, state in self.diagram.states.items():
            spoke, circle = divmod(self.slots[number], self.circles)
            centre = self._direction(spoke) * (self.radius + circle * self.pitch)
            dot = _dot(centre, _DOT_RADIUS * self.scale, state)
            drawn.append(Group(dot, role=f"node dot state-{number}", title=state.name))
        names, size = self._spoke_names(), NORMAL * self.scale
        rim = self.radius + (self.circles - 0.5) * self.pitch
        for spoke, name in names.items():
            outward = self._direction(spoke)
            # On the left, a name reads inward and ends at the ring, or it would be upside down.
            side = LEFT if outward.real < 0 else RIGHT  # These are -1 and 1.
            angle = math.degrees(cmath.phase(side * outward))
            drawn.append(Text(outward * rim, name, side=side, size=size, angle=angle))
        reach = rim + GAP / 2 + max(text.width(name, size) for name in names.values())
        type_size = max(NORMAL, self.radius / _RADIUS_EMS)
        if self.diagram.windows and self.circles > 1:
            drawn += self._sectors(reach, type_size)
        for start in self.diagram.starts:
            outward = self._direction(self.slots[start] // self.circles)
            drawn += shapes.arrow([outward * (reach + START_ARROW), outward * reach], _MARKED)
        picture = shapes.stacked([Group(drawn), shapes.beside(self._key(type_size))], gap=type_size)
        return shapes.captioned(picture, self._notes(), size=type_size)

    def _direction(self, spoke: float) -> complex:
        """Spokes go clockwise from the left, where the start of a diagram usually is."""
        return -cmath.rect(1, math.tau * (spoke + 0.5) / self.spokes)

    def _pen(self, transition: Transition) -> Pen:
        if transition.is_marked:
            return _MARKED
        if not self.shows_symbols:  # Hairlines, which are never so faint that they vanish.
            opacity = math.sqrt(_VISIBLE_CHORDS / len(self.diagram.transitions))
            return Pen(palette.BLUE, width=0.4, opacity=min(0.8, max(0.05, opacity)))
        symbol = transition.moves[0].symbol if len(transition.moves) == 1 else ""
        return _SYMBOL_PENS[self.graph.alphabet.index(symbol)] if symbol else _MIXED

    def _chord(self, source: int, target: int, transition: Transition) -> Shape:
        # Chords end just inside the innermost circle, so that none runs under a dot.
        # The states of one spoke get ends of their own, spread across the spoke's width.
        spokes = ((self.slots[state] + 0.5) / self.circles - 0.5 for state in (source, target))
        outwards, pen = [*map(self._direction, spokes)], self._pen(transition)
        begin, end = (each * (self.radius - _DOT_RADIUS * self.scale) for each in outwards)
        if source == target:  # A loop is about as long as the dots are apart.
            controls = [begin - outwards[0] * self.pitch * (1.6 + side) for side in (1j, -1j)]
        elif self.circles > 1 and not transition.is_marked:
            return Line([begin, end], pen)
        else:
            bow, third = 2 * max(0, self.pitch - abs(end - begin) / _BOWED), (end - begin) / 3
            controls = [begin + third - bow * outwards[0], end - third - bow * outwards[1]]
        scale = 1 if transition.is_marked else self.scale
        arrow = shapes.arrow([begin, *controls, end], pen, scale=scale, curved=True)
        return Group(arrow, role=f"edge move-{source}-{target}")

    def _outputs(self) -> dict[int, str]:
        """Each state's output, or its outputs on the symbols in turn, if all are short enough."""
        texts = {}
        for number, state in self.diagram.states.items():
            if self.graph.machine.outputs_on_transitions and self.shows_symbols:
                given = {move.symbol: move.output for move in self.graph.moves(number)}
                texts[number] = ", ".join(given.get(s) or DONT_CARE for s in self.graph.alphabet)
            elif state.output is not None:
                texts[number] = state.output
        return texts if all(len(each) <= _LONGEST_TEXT for each in texts.values()) else {}

    def _spoke_names(self) -> dict[int, str]:
        if self.diagram.windows and self.circles > 1:  # Spoke n is named by n in binary.
            return dict(enumerate(Names(self.spokes, depth=self.spokes.bit_length() - 1)))
        names = {}
        for number, slot in self.slots.items():
            spoke, circle = divmod(slot, self.circles)
            if circle == 0:
                name = text.shortened(self.diagram.states[number].name, _LONGEST_TEXT)
                names[spoke] = f"{name} / {self.outputs[number]}" if self.outputs else name
        return names

    def _sectors(self, reach: float, type_size: float) -> Iterator[Shape]:
        """Lines that part the ring into sectors, and the oldest bits of each one's windows."""
        count = 1 << _SECTOR_BITS
        for sector, bits in enumerate(Names(count, depth=_SECTOR_BITS)):
            border = self._direction(sector * self.spokes / count - 0.5)
            middle = self._direction((sector + 0.5) * self.spokes / count - 0.5)
            yield Line([border * self.radius, border * (reach + 2 * type_size)], Pen(palette.FAINT))
            angle = math.degrees(cmath.phase(middle * (1j if middle.imag < 0 else -1j)))
            yield Text(middle * (reach + type_size), f"{bits}…", size=type_size, angle=angle)

    def _key(self, type_size: float) -> Iterator[Group]:
        if self.graph.machine.is_acceptor:
            for state in (State("accepting", accepting=True), State("rejecting")):
                yield shapes.key_entry(_dot(0j, type_size / 3, state), state.name, type_size)
        if self.shows_symbols:
            pens = [*zip(self.graph.alphabet, _SYMBOL_PENS, strict=False)]
            if _MIXED in map(self._pen, self.diagram.transitions.values()):
                is_nfa = not self.graph.machine.is_deterministic
                pens.append(("several, or ε" if is_nfa else "several", _MIXED))
            for meaning, pen in pens:
                sample = shapes.arrow([-type_size, type_size], pen)
                yield shapes.key_entry(sample, text.shortened(meaning, _LONGEST_TEXT), type_size)

    def _notes(self) -> Iterator[str]:
        diagram, graph = self.diagram, self.graph
        order, on_a_spoke = "breadth first from the start", "follow the one that it names"
        if diagram.windows:
            order, on_a_spoke = "in the binary order of their windows", "share their oldest digits"
        states = counted(len(diagram.states), "state")
        moves = counted(sum(len(each.moves) for each in diagram.transitions.values()), "transition")
        yield f"The ring has {states}, {order}, and {moves} as chords."
        if self.circles > 1:
            yield f"The {self.circles} states on a spoke, counted outward, {on_a_spoke}."
        if self.circles > 1 and graph.starts:
            yield f"The start is {text.shortened(graph.name(graph.start), 2 * _LONGEST_TEXT)}."
        if self.outputs and graph.machine.outputs_on_transitions:
            yield f"After each name stand its outputs on {', '.join(graph.alphabet)}."
        missing = [] if self.shows_symbols else ["symbols"]
        if graph.machine.has_outputs and not self.outputs:
            missing.append("outputs")
        if missing:
            yield f"The {' and '.join(missing)} are left out; --around STATE shows them."
        yield from diagram.notes
        if any((state.group or 0) >= _SET_COLOURS for state in diagram.states.values()):
            yield f"There are more sets than the {_SET_COLOURS} colours, which repeat."


def _dot(centre: complex, radius: float, state: State) -> list[Shape]:
    """A state, which is dark if it accepts. A mark is a larger diamond or square behind it."""
    dot: list[Shape] = []
    if state.pen != PLAIN:  # It is marked. A circle round it would look like acceptance.
        corners = [centre + 2 * radius * way for way in (1, 1j, -1, -1j)]
        dot.append(Line(corners, shapes.filled(palette.RED), closed=True))
    if state.group is not None:  # It is in one of the marked sets of states.
        colour = palette.series(state.group % _SET_COLOURS)
        dot.append(Box(centre, radius * (2.5 + 2.5j), shapes.filled(colour)))
    fill = palette.INK if state.accepting else palette.PAPER
    dot.append(shapes.disc(centre, radius, Pen(palette.MUTED, fill=fill, width=radius / 6)))
    if state.accepting is None:
        dot.append(Text(centre, "?", size=2 * radius, bold=True))
    return dot
