"""The gates of a function or a circuit, fed by a delay line for each of its signals.

The delay lines, which are shift registers, run along the top. A tap is a signal at some delay that
an equation reads, and a wire hangs down from each. Every use of a tap gets a row of its own, and
each equation's gates form a tree that grows to the right. An equation's value goes back over the
top to its own delay line, either directly or through a flip-flop. A pin is an input of a gate or a
flip-flop, and each pin of a flip-flop has an equation. A function's one input has no name. A point
is a complex number x + yj, in typographic points, with y pointing down.
"""

from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from dmmkit.automata.machine import Machine
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures import gates
from dmmkit.drawing.pictures.gates import BUBBLE, GATE_LENGTH, WIRE
from dmmkit.drawing.pictures.schematic import MOST_LITERALS, DelayLine, schematic
from dmmkit.drawing.shapes import ABOVE, GAP, LARGE, LEFT, RIGHT, Box, Group, Line, Shape, Text
from dmmkit.logic.flip_flops import FlipFlop
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression

# Past any of these, the gates would take more than about two pages, and become one block.
_MOST_TAPS, _MOST_LEVELS, _MOST_EQUATIONS = 40, 24, 40
_EVERY_DELAY = 12  # A longer line would be wider than a page, so delays with no tap share a box.
_LONGEST_NAME = 24  # In characters. A longer one would push the delay lines far apart.
_LONGEST_FORMULAS = 600  # In characters. More text would outweigh the picture above it.
_FORMULA_WIDTH = 360  # Formulas may take half a page's width, even under a narrow picture.
_AS_TYPED = 1.35  # Formulas are wrapped as typed text, which is so many times wider than set type.
_ROW = 13  # Between two rows, which leaves room for an inverting bubble on each.
_TOP = 38  # From the delay lines down to the first row, and up to the first wire back.
_APPROACH = 36  # Before a gate or a flip-flop: room in which wires turn towards their pins.
_SPACE = 9  # Between two wires that run side by side.
_AFTER_PIN = gates.PIN_PITCH + 2 * gates.PIN_MARGIN + _ROW / 2  # Down to the next flip-flop's pin.
_GATHERED = 60  # Wires from far apart enter a gate within about this height, which keeps it small.
_JUNCTION = 2.2  # The radius of the dot where wires join.
_SMALL_HEAD = 0.7  # The scale of an arrowhead in a delay line, where wires are short.


class _Wire(NamedTuple):
    """Where the value of a part of a formula is ready."""

    at: complex
    level: int = 0  # The number of gates between it and the delay lines.
    inverted: bool = False  # Whether whatever reads it must invert it.


def circuit(machine: Machine, captioned: bool = True) -> Group:
    """A machine's gates and, if `captioned`, its equations under them."""
    parts = schematic(machine)  # An equation too long to find is None, but its taps are in `read`.
    equations = {name: each for name, each in parts.equations.items() if each is not None}
    has_gates = len(equations) == len(parts.equations) and _fits([*equations.values()])
    read = {s for each in equations.values() for s in each.signals} if has_gates else parts.read
    taps = [signal for line in parts.lines for signal in sorted(read) if signal.name == line.name]
    notes = [] if has_gates else ["The logic has too many gates to draw."]
    if len(taps) > _MOST_TAPS:
        notes.append(f"Of its {len(taps):,} taps, the first and the last are shown.")
        taps = taps[: _MOST_TAPS // 2] + taps[-_MOST_TAPS // 2 :]
    names = [*parts.equations][:_MOST_EQUATIONS]
    if len(names) < len(parts.equations):
        notes.append(f"Of its {len(parts.equations):,} equations, the first are shown.")
    if parts.start_at_one:
        notes.append(f"At the start {', '.join(parts.start_at_one)} = 1.")
    if machine.has_dont_cares:
        notes.append("These gates give each don't-care whichever value keeps them few.")
    shown = {signal.name for signal in taps}
    if len(parts.lines) <= _MOST_TAPS:  # There is room for the inputs that nothing reads.
        shown |= {line.name for line in parts.lines} - parts.equations.keys()
    pins = {pin for each in parts.flip_flops for pin in each.pins}
    fed = [*names, *(each.name for each in parts.flip_flops)]
    board = _Board([line for line in parts.lines if line.name in shown], taps, fed)
    ends = board.add_gates(equations, pins) if has_gates else board.add_block(names, bool(pins))
    board.add_outputs(board.add_flip_flops(parts.flip_flops, ends), parts.outputs)
    picture = Group(board.wires + board.parts)
    if captioned and has_gates:
        picture = _with_formulas(picture, [*parts.written])
    return shapes.captioned(picture, notes)


def _fits(expressions: Sequence[Expression]) -> bool:
    def height(_: Expression, below: list[int]) -> int:
        return 1 + max(below, default=0)

    return (
        len(expressions) <= _MOST_EQUATIONS
        and sum(each.literals for each in expressions) <= MOST_LITERALS
        and all(each.fold(height) <= _MOST_LEVELS for each in expressions)
        and len({signal for each in expressions for signal in each.signals}) <= _MOST_TAPS
    )


def _with_formulas(picture: Group, equations: Sequence[str]) -> Group:
    if sum(map(len, equations)) > _LONGEST_FORMULAS:
        return picture
    ems = _AS_TYPED * max(picture.size.real, _FORMULA_WIDTH) / LARGE
    lines = [line for each in equations for line in text.wrapped(each.split(" + "), " + ", ems)]
    return shapes.stacked([picture, shapes.caption([*map(text.formula, lines)], LARGE)])


class _Board:
    """The picture as it grows. Its `parts` are drawn over its `wires`."""

    def __init__(self, lines: Sequence[DelayLine], taps: Sequence[Signal], fed: list[str]) -> None:
        self.wires: list[Shape] = []
        self.parts: list[Shape] = []
        self.has_delays = any(line.last for line in lines)
        self.next_row = float(_TOP)
        self.rows: dict[Signal, list[float]] = {tap: [] for tap in taps}  # Where each is used.
        self.columns: dict[Signal, float] = {}  # Where each signal's wire hangs down.
        self.feeds: dict[str, float] = {}  # Where each line that an equation feeds begins.
        self.lines_end = 0.0
        for line in lines:
            self._add_line(line, line.name in fed)
        self.last_tap = max((self.columns[tap] for tap in taps), default=0.0)

    def _label(self, signal: Signal) -> text.Words:
        if not signal.name:
            return text.signal(f"u{signal.delay}")
        now = "k" if self.has_delays else ""
        time = f"k{-signal.delay:+}" if signal.delay else now
        return text.signal(text.shortened(signal.name, _LONGEST_NAME), time)

    def _add_junction(self, at: complex, colour: str = palette.INK) -> None:
        self.parts.append(shapes.disc(at, _JUNCTION, shapes.filled(colour)))

    def _add_line(self, line: DelayLine, is_fed: bool) -> None:
        """Draw a delay line to the right of the others. Its stops are the delays that get a dot."""
        tapped = [tap.delay for tap in self.rows if tap.name == line.name]
        stops: Sequence[int] = range(line.first, line.last + 1)
        if line.last >= _EVERY_DELAY:
            stops = sorted({line.first, *tapped, line.last})
        label_room = text.width(self._label(Signal(line.name, line.last)), LARGE) + GAP
        begin = self.lines_end
        # A register's line begins at delay -1, with its next value, which gets no label.
        x = begin + label_room / 2 if line.first == 0 else begin
        if is_fed:
            self.feeds[line.name] = begin
            self.wires.append(Line([begin, x], WIRE))
        if not line.name:
            self.parts.append(Text(begin - GAP, "input", side=LEFT))
            self.wires.append(Line([begin - GAP, x], WIRE))
        columns = {stops[0]: x}
        for before, delay in pairwise(stops):
            box = Group(gates.delay_box(0j, steps=delay - before))
            after = x + max(box.size.real + 1.5 * GAP, label_room)  # A gap before, and half after.
            left = after - GAP / 2 - box.size.real
            self.wires += shapes.arrow([x, left], WIRE, scale=_SMALL_HEAD)
            self.wires.append(Line([left, after], WIRE))
            self.parts.append(box.at(complex(left, -box.size.imag / 2)))
            columns[delay] = x = after
        for delay, at in columns.items():
            if delay >= 0:
                self.columns[signal := Signal(line.name, delay)] = at
                colour = palette.INK if delay in tapped else palette.MUTED
                above, name = at - 1j * _SPACE, self._label(signal)
                self.parts.append(Text(above, name, side=ABOVE, size=LARGE, colour=colour))
                self._add_junction(at, colour)
        self.lines_end = x + label_room / 2

    def add_block(self, names: list[str], has_pins: bool) -> dict[str, complex]:
        """Draw one box in place of all gates. Return where each equation's value leaves it."""
        for tap in self.rows:
            self.wires += shapes.arrow([self.columns[tap], self.columns[tap] + _TOP * 1j], WIRE)
        pitch = _AFTER_PIN if has_pins else 2 * _SPACE
        right = self.last_tap + GAP
        size = complex(right + GAP, 2 * GAP + pitch * len(names))
        centre = complex(self.last_tap / 2, _TOP + size.imag / 2)
        self.parts += [Box(centre, size, gates.BODY), Text(centre, "logic", size=LARGE)]
        first = complex(right, _TOP + GAP + pitch / 2)
        return {name: first + 1j * pitch * row for row, name in enumerate(names)}

    def add_gates(self, equations: Mapping[str, Expression], pins: set[str]) -> dict[str, complex]:
        """Draw each equation's gates, with room below `pins`. Return where each value is ready."""
        ends = {}
        for name, expression in equations.items():
            wire = expression.fold(self._add_node)
            if wire.inverted:
                wire = self._add_gate("not", [wire._replace(inverted=False)])
            ends[name] = wire.at
            self.next_row += _ROW / 2
            if name in pins:
                self.next_row = max(self.next_row, wire.at.imag + _AFTER_PIN)
        for tap, rows in self.rows.items():
            x = self.columns[tap]
            self.wires.append(Line([x, complex(x, rows[-1])], WIRE))
            for y in rows[:-1]:
                self._add_junction(complex(x, y))
        return ends

    def add_flip_flops(
        self, flip_flops: Sequence[FlipFlop], ends: dict[str, complex]
    ) -> dict[str, complex]:
        """Draw a column of flip-flops. Return the ends, with their outputs in place of pins."""
        left, held = max(end.real for end in ends.values()) + _APPROACH, {}
        for each in flip_flops:
            feeds = [ends.pop(pin) for pin in each.pins]
            self.wires += [Line([end, complex(left, end.imag)], WIRE) for end in feeds]
            self.parts.append(gates.flip_flop_box(each.kind, left, [end.imag for end in feeds]))
            held[each.name] = at = complex(left + gates.FLIP_FLOP_WIDTH, feeds[0].imag)
            label = Group([Text(at - 1j * _SPACE, self._label(Signal(each.name)), side=RIGHT)])
            self.lines_end = max(self.lines_end, label.bounds[1].real)  # Wires turn past it.
            self.parts.append(label)
        return held | ends

    def add_outputs(self, ends: dict[str, complex], outputs: Container[str]) -> None:
        """Lead the outputs off to the right, and feed each line over the top from its equation."""
        fed = [name for name in ends if name in self.feeds]
        x = max(*(end.real for end in ends.values()), self.lines_end if fed else 0) + _SPACE
        for i, name in enumerate(fed):  # Each wire back runs outside the one before.
            turn, top = complex(x + _SPACE * i, ends[name].imag), -1j * (_TOP + _SPACE * i)
            back = [ends[name], turn, turn.real + top, self.feeds[name] + top, self.feeds[name]]
            self.wires.append(Line(back, WIRE))
            if name in outputs:
                self._add_junction(turn)
        for name in (name for name in ends if name in outputs):
            tip = complex(x + _SPACE * len(fed) + GAP, ends[name].imag)
            self.wires += shapes.arrow([ends[name], tip], WIRE)
            label = text.signal(text.shortened(name, _LONGEST_NAME))
            self.parts.append(Text(tip, label, side=RIGHT, size=LARGE))

    def _add_node(self, node: Expression, inputs: list[_Wire]) -> _Wire:
        """Draw one node of a formula, whose operands are drawn. A `not` becomes a bubble."""
        if node.operator == "not" and node.operands[0].operator in ("and", "or", "xor"):
            self.parts.append(gates.bubble(inputs[0].at))
            return inputs[0]._replace(at=inputs[0].at + 2 * BUBBLE)
        if node.operator in ("not", "implies"):
            negated = inputs[0]._replace(inverted=not inputs[0].inverted)
            # `a -> b` is drawn as `~a + b`.
            return negated if node.operator == "not" else self._add_gate("or", [negated, inputs[1]])
        if inputs:
            return self._add_gate(node.operator, inputs)
        y, self.next_row = self.next_row, self.next_row + _ROW
        if node.operator == "tap":
            self.rows[node.signal].append(y)
            return _Wire(complex(self.columns[node.signal], y))
        constant = _Wire(complex(self.last_tap + GAP + _SPACE / 2, y))
        self.parts.append(Text(constant.at, str(node.value), side=LEFT))
        return constant

    def _add_gate(self, kind: str, inputs: list[_Wire]) -> _Wire:
        level, rows = 1 + max(wire.level for wire in inputs), [wire.at.imag for wire in inputs]
        left = self.last_tap + level * (_APPROACH + GATE_LENGTH) - GATE_LENGTH
        pins, middle = _pins(rows), (rows[0] + rows[-1]) / 2
        half_height = max(pins[-1] - middle + _ROW / 2, _SPACE)
        self.parts += gates.gate(kind, complex(left, middle), half_height)
        spacing = min(_SPACE / 2, GATE_LENGTH / len(inputs))  # All the turns fit before the gate.
        for position, (wire, pin) in enumerate(zip(inputs, pins, strict=True)):
            # The outermost wires turn last, so that none cross.
            turn = left - _ROW - spacing * min(position, len(inputs) - 1 - position)
            end = complex(left + gates.pin_inset(kind, (pin - middle) / half_height), pin)
            corners = [wire.at, complex(turn, wire.at.imag), complex(turn, pin), end]
            self.wires.append(Line(corners, WIRE))
            if wire.inverted:
                self.parts.append(gates.bubble(end - 2 * BUBBLE))
        self.next_row = max(self.next_row, rows[-1] + _ROW + _SPACE)
        bubble = 2 * BUBBLE if kind == "iff" else 0
        return _Wire(complex(left + GATE_LENGTH + bubble, middle), level)


def _pins(heights: list[float]) -> list[float]:
    """Where wires enter a gate: straight on if they are close together, and else gathered."""
    count, middle = len(heights), (heights[0] + heights[-1]) / 2
    if heights[-1] - heights[0] <= _ROW * count + BUBBLE:
        return heights
    pitch = min(_ROW, _GATHERED / count + BUBBLE)
    even = [middle + pitch * (position - (count - 1) / 2) for position in range(count)]
    return [y if abs(y - pin) < pitch / 2 else pin for y, pin in zip(heights, even, strict=True)]
