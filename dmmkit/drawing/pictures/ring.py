"""The whole of a large machine: its states as dots on a ring, and its transitions as chords.

If the last few input bits (the window) fix the state, states stand in the binary order of their
windows. A step then doubles the angle, so the chords outline a cardioid. Other machines go round in
breadth-first order. A state's position in that order is its slot. When one circle cannot hold all
the slots, several that follow one another share a spoke, on concentric circles. Time is linear.
"""

import cmath
import math
from collections.abc import Iterator

from dmmkit.automata.names import Names
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures.diagram import DONT_CARE, State, StateDiagram, Transition, nearest
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.support.phrases import counted

_ONE_CIRCLE = 256  # The most states on one circle, where each has its name, and edges have heads.
_MOST_CIRCLES = 8  # With more, a state could not be traced to its spoke. The ring grows instead.
_SECTOR_BITS = 4  # Sixteen sectors leave room for names that can be read without zooming.
_MOST_SYMBOLS = 4  # Chords of more colours than this cannot be told apart.
_SET_COLOURS = 6  # The palette's later colours are too dark to stand behind a dot.
_LONGEST_TEXT = 20  # In characters. Longer names would take more room than the ring.
_MIXED = Pen(palette.MUTED, width=0.7)  # For a chord of several symbols, or of none.


def ring(diagram: StateDiagram) -> Group:
    return _Ring(diagram).picture()


class _Ring:
    def __init__(self, diagram: StateDiagram) -> None:
        self.diagram, self.graph = diagram, diagram.graph
        if diagram.windows:
            n_slots, self.slots = 1 << diagram.windows[0], dict(enumerate(diagram.windows[1]))
        else:
            n_slots, self.slots = len(diagram.states), _breadth_first_slots(diagram)
        self.circles = 1
        while self.circles < _MOST_CIRCLES and n_slots > self.circles * _ONE_CIRCLE:
            self.circles *= 2
        self.spokes = math.ceil(n_slots / self.circles)
        # The pitch is the distance between dots, in points. It shrinks to keep the ring on a page.
        self.pitch = next(
            p for most, p in ((64, 26), (160, 15), (n_slots, 8)) if self.spokes <= most
        )
        self.radius = max(150, self.spokes * self.pitch / math.tau)
        self.dot_radius = min(0.36 * self.pitch, 7)
        self.shows_symbols = self.circles == 1 and len(self.graph.alphabet) <= _MOST_SYMBOLS
        self.outputs = self._outputs() if self.circles == 1 else {}

    def picture(self) -> Group:
        # What is marked goes last, and so on top.
        edges = sorted(self.diagram.transitions.items(), key=lambda edge: edge[1].tone != "plain")
        drawn = [self._chord(*link, transition) for link, transition in edges]
        for number, state in self.diagram.states.items():
            spoke, circle = divmod(self.slots[number], self.circles)
            centre = self._direction(spoke) * (self.radius + circle * self.pitch)
            dot = _dot(centre, self.dot_radius, state)
            drawn.append(Group(dot, role=f"node dot state-{number}", title=state.name))
        names, size = self._spoke_names(), min(0.7 * self.pitch, 13)
        rim = self.radius + (self.circles - 0.5) * self.pitch + 3
        for spoke, name in names.items():
            outward = self._direction(spoke)
            is_left = outward.real < 0  # Names are turned over there, to stay the right way up.
            angle = math.degrees(cmath.phase(-outward if is_left else outward))
            drawn.append(
                Text(outward * rim, name, size, "end" if is_left else "start", angle=angle)
            )
        reach = rim + 5 + max(text.width(name, size) for name in names.values())
        if self.diagram.windows and self.circles > 1:
            drawn += self._sectors(reach)
        for start in self.slots.keys() & self.graph.starts:
            outward = self._direction(self.slots[start] // self.circles)
            drawn += shapes.arrow([outward * (reach + 30), outward * reach], Pen(width=1.4))
        font = max(12, self.radius / 24)  # A large ring is seen scaled down.
        picture = shapes.stacked([Group(drawn), self._key(font)], font)
        return shapes.captioned(picture, self._notes(), font)

    def _direction(self, spoke: float) -> complex:
        """Spokes go clockwise from the left, where the start of a diagram usually is."""
        return -cmath.rect(1, math.tau * (spoke + 0.5) / self.spokes)

    def _chord(self, source: int, target: int, transition: Transition) -> Shape:
        is_marked, symbols = transition.tone != "plain", [m.symbol for m in transition.moves]
        if is_marked:
            pen = Pen(width=1.8)
        elif not self.shows_symbols:  # The more chords overlap, the fainter each must be.
            opacity = min(0.8, max(0.05, 14 / math.sqrt(len(self.diagram.transitions))))
            pen = Pen(palette.BLUE, width=0.4, opacity=opacity)
        elif len(symbols) == 1 and symbols[0]:
            pen = _symbol_pen(self.graph.alphabet.index(symbols[0]))
        else:
            pen = _MIXED
        # Chords end just inside the innermost circle, so that none runs under a dot.
        ways = [
            self._direction((self.slots[s] + 0.5) / self.circles - 0.5) for s in (source, target)
        ]
        begin, end = (way * (self.radius - self.dot_radius - 0.5) for way in ways)
        if source == target:
            controls = [begin - ways[0] * self.pitch * (1.6 + side) for side in (1j, -1j)]
        elif self.circles > 1 and not is_marked:
            return Line([begin, end], pen)
        else:  # A short chord would hug the ring, so it bows inward.
            bow, third = max(0, 2 * self.pitch - 0.22 * abs(end - begin)), (end - begin) / 3
            controls = [begin + third - bow * ways[0], end - third - bow * ways[1]]
        head_scale = 1 if is_marked else min(1, self.pitch / 18)
        arrow = shapes.curved_arrow([begin, *controls, end], pen, head_scale)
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
        if self.diagram.windows and self.circles > 1:  # A spoke is named by its oldest bits.
            return dict(enumerate(Names(self.spokes, self.spokes.bit_length() - 1)))
        names = {}
        for number, slot in self.slots.items():
            spoke, circle = divmod(slot, self.circles)
            if circle == 0:
                name = text.shortened(self.diagram.states[number].name, _LONGEST_TEXT)
                names[spoke] = f"{name} / {self.outputs[number]}" if self.outputs else name
        return names

    def _sectors(self, reach: float) -> Iterator[Shape]:
        """Lines that part the ring into sectors, and the oldest bits of each one's windows."""
        count, size = 1 << _SECTOR_BITS, self.radius / 22
        for sector, bits in enumerate(Names(count, _SECTOR_BITS)):
            border = self._direction(sector * self.spokes / count - 0.5)
            middle = self._direction((sector + 0.5) * self.spokes / count - 0.5)
            yield Line([border * self.radius, border * (reach + 1.6 * size)], Pen(palette.FAINT))
            angle = math.degrees(cmath.phase(middle * (1j if middle.imag < 0 else -1j)))
            yield Text(middle * (reach + 0.8 * size), f"{bits}…", size, angle=angle)

    def _key(self, font: float) -> Group:
        entries: list[tuple[list[Shape], text.Words]] = []
        if self.graph.machine.is_acceptor:
            for accepting, meaning in ((True, "accepting"), (False, "rejecting")):
                entries.append((_dot(0j, font / 3, State("", accepting, None, False)), meaning))
        if self.shows_symbols:
            for position, symbol in enumerate(self.graph.alphabet):
                arrow = shapes.arrow([-12, 12], _symbol_pen(position))
                entries.append((arrow, text.shortened(symbol, _LONGEST_TEXT)))
            edges = self.diagram.transitions.values()
            if any(len(edge.moves) > 1 or not edge.moves[0].symbol for edge in edges):
                meaning = "several" if self.graph.machine.is_deterministic else "several, or ε"
                entries.append((shapes.arrow([-12, 12], _MIXED), meaning))
        return shapes.beside(shapes.key(entries, font), 1.4 * font)

    def _notes(self) -> Iterator[str]:
        """How to read the ring, and what it leaves out."""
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
            yield f"The start is {text.shortened(graph.name(graph.start), 40)}."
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


def _breadth_first_slots(diagram: StateDiagram) -> dict[int, int]:
    graph, shown = diagram.graph, diagram.states

    def successors(state: int) -> Iterator[int]:
        return (target for target in graph.successors(state) if target in shown)

    starts = [start for start in graph.starts if start in shown]
    reached = nearest(starts, successors, len(shown), len(shown), hidden=set())
    return {state: slot for slot, state in enumerate(dict.fromkeys([*reached, *shown]))}


def _symbol_pen(position: int) -> Pen:
    """Four pens that differ in black and white too: thin or thick, and solid or dashed."""
    width = 0.7 if position < 2 else 1.2
    return Pen(palette.series(position), width=width, dashed=position % 2 == 1)


def _dot(centre: complex, radius: float, state: State) -> list[Shape]:
    """A state, which is dark if it accepts. A mark stands behind it, as a diamond or a square."""
    dot: list[Shape] = []
    if state.tone != "plain":  # A second ring would say that it accepts.
        corners = [centre + 2 * radius * way for way in (1, 1j, -1, -1j)]
        dot.append(Line(corners, shapes.filled(palette.RED), closed=True))
    if state.group is not None:
        colour = palette.series(state.group % _SET_COLOURS)
        dot.append(Box(centre, radius * (2.5 + 2.5j), shapes.filled(colour)))
    fill = palette.INK if state.accepting else palette.PAPER
    dot.append(shapes.disc(centre, radius, Pen(palette.MUTED, fill, radius / 6)))
    if state.accepting is None:
        dot.append(Text(centre, "?", 2 * radius, bold=True))
    return dot
