"""The gates of a function or a circuit, fed by a delay line for each of its signals.

The delay lines run along the top. A tap is a signal at some delay that an equation reads, and a
vertical wire hangs down from each. Every use of a tap gets a row of its own, and the gates of each
equation form a tree that grows to the right. An equation's value goes back over the top to its own
delay line, or into a flip-flop whose output does. Points are complex numbers, in typographic
points, and the imaginary axis points down.
"""

from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from dmmkit.automata.machine import Machine
from dmmkit.drawing import formulas, palette, shapes, text
from dmmkit.drawing.formulas import DelayLine
from dmmkit.drawing.pictures.gates import (
    BODY,
    BUBBLE,
    FLIP_FLOP_WIDTH,
    GATE_LENGTH,
    PIN_PITCH,
    WIRE,
    delay_box,
    flip_flop_box,
    gate_outline,
)
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import Span
from dmmkit.logic.flip_flops import FlipFlop
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression

# Past any of these four, the gates would take more than about two pages, and become one block.
_MOST_LITERALS = 128
_MOST_TAPS = 40
_MOST_LEVELS = 24
_MOST_EQUATIONS = 40
_EVERY_DELAY = 12  # A longer line would be wider than a page, so delays with no tap share a box.
_LONGEST_FORMULAS = 600  # In characters. More text would outweigh the picture above it.
_ROW = 13  # Between two rows, which leaves room for an inverting bubble on each.
_TOP = 38  # From the delay lines down to the first row, and up to the first wire back.
_LEVEL = 66  # Between two columns of gates: a gate's length, and as much again for the wires.
_LANE = 9  # Between two wires that run side by side.
_AFTER_PIN = PIN_PITCH + 28  # Below a flip-flop's input: room for the clock and the box's edges.
_JUNCTION = 2.2  # The radius of the dot where wires join.


class _Wire(NamedTuple):
    """Where the value of a part of a formula is ready."""

    at: complex
    level: int = 0
    """The number of gates between it and the delay lines."""
    inverted: bool = False


def circuit(machine: Machine, captioned: bool = True) -> Group:
    """A machine's gates and, if `captioned`, its equations under them."""
    parts = formulas.schematic(machine, _MOST_LITERALS)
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
    shown = {signal.name for signal in taps}
    if len(parts.lines) <= _MOST_TAPS:  # There is room for the inputs that nothing reads.
        shown |= {line.name for line in parts.lines} - parts.equations.keys()
    pins = {pin for each in parts.flip_flops for pin in each.pins}
    fed = [*names, *(each.name for each in parts.flip_flops)]
    board = _Board([line for line in parts.lines if line.name in shown], taps, fed)
    ends = board.add_gates(equations, pins) if has_gates else board.add_block(names, bool(pins))
    board.add_outputs(board.add_flip_flops(parts.flip_flops, ends), parts.outputs)
    picture = Group(board.wires + board.parts)
    if parts.start_at_one:
        notes.append(f"At the start {', '.join(parts.start_at_one)} = 1.")
    if machine.has_dont_cares:
        notes.append("These gates give each don't-care whichever value keeps them few.")
    if captioned and has_gates:
        picture = _with_formulas(picture, [*parts.written][: len(equations)])
    return shapes.captioned(picture, notes)


def _fits(expressions: Sequence[Expression]) -> bool:
    def height(_: Expression, below: list[int]) -> int:
        return 1 + max(below, default=0)

    return (
        len(expressions) <= _MOST_EQUATIONS
        and sum(each.literals for each in expressions) <= _MOST_LITERALS
        and all(each.fold(height) <= _MOST_LEVELS for each in expressions)
        and len({signal for each in expressions for signal in each.signals}) <= _MOST_TAPS
    )


def _with_formulas(picture: Group, equations: Sequence[str]) -> Group:
    if sum(map(len, equations)) > _LONGEST_FORMULAS:
        return picture
    # Lines are measured as plain text, which is about a third wider than it is once set.
    ems = max(picture.size.real / 15, 24) * 1.35
    lines = [line for each in equations for line in text.wrapped(each.split(" + "), " + ", ems)]
    rows = [Text(20j * row, text.formula(line), 15) for row, line in enumerate(lines)]
    caption = Group(rows, role=shapes.CAPTION)
    slack = shapes.FONT_SLACK * caption.size.real / 2
    return shapes.stacked([picture, shapes.with_slack(caption, slack, slack)], 16)


class _Board:
    """The picture as it grows. Its `parts` are drawn over its `wires`."""

    def __init__(
        self, lines: Sequence[DelayLine], taps: Sequence[Signal], defined: list[str]
    ) -> None:
        self.wires: list[Shape] = []
        self.parts: list[Shape] = []
        self.has_delays = any(line.last for line in lines)
        self.next_row = float(_TOP)
        self.rows: dict[Signal, list[float]] = {tap: [] for tap in taps}  # Where each is used.
        self.columns: dict[Signal, float] = {}  # Where each signal's wire hangs down.
        self.feeds: dict[str, float] = {}  # Where each line that an equation feeds begins.
        self.lines_end = 0.0
        for line in lines:
            self._add_line(line, line.name in defined)
        self.last_tap = max((self.columns[tap] for tap in taps), default=0.0)

    def _label(self, signal: Signal) -> tuple[Span, ...]:
        if not signal.name:
            return text.indexed("u", signal.delay)
        now = "k" if self.has_delays else ""
        time = f"k{-signal.delay:+}" if signal.delay else now
        return text.signal(text.shortened(signal.name, 24), time)

    def _add_line(self, line: DelayLine, is_fed: bool) -> None:
        tapped = [tap.delay for tap in self.rows if tap.name == line.name]
        stops: Sequence[int] = range(line.first, line.last + 1)
        if line.last >= _EVERY_DELAY:
            stops = sorted({line.first, *tapped, line.last})
        widest, begin = text.width(self._label(Signal(line.name, line.last)), 14), self.lines_end
        x = begin + widest / 2 + 6 if line.first == 0 else begin
        if is_fed:
            self.feeds[line.name] = begin
            self.wires.append(Line([begin, x], WIRE))
        if not line.name:
            self.parts.append(Text(begin - 25, "input", 13, "end"))
            self.wires.append(Line([begin - 20, x], WIRE))
        columns = {stops[0]: x}
        for before, delay in pairwise(stops):
            box = Group(delay_box(0j, delay - before))
            width = max(box.size.real + 24, widest + 10)
            left = x + (width - box.size.real) / 2 + 2
            self.wires += [*shapes.arrow([x, left], WIRE, 0.7), Line([left, x + width], WIRE)]
            self.parts.append(box.at(left - 11j))
            columns[delay] = x = x + width
        for delay, at in columns.items():
            if delay >= 0:
                self.columns[signal := Signal(line.name, delay)] = at
                colour = palette.INK if delay in tapped else palette.MUTED
                self.parts.append(Text(at - 21j, self._label(signal), 14, colour=colour))
                self.parts.append(shapes.disc(at, _JUNCTION, shapes.filled(colour)))
        self.lines_end = x + widest / 2 + 10

    def _add_junction(self, at: complex) -> None:
        self.parts.append(shapes.disc(at, _JUNCTION, shapes.filled(palette.INK)))

    def add_block(self, names: list[str], has_pins: bool) -> dict[str, complex]:
        """Draw one box in place of all gates. Return where each equation's value leaves it."""
        for tap in self.rows:
            self.wires += shapes.arrow(
                [self.columns[tap], self.columns[tap] + _TOP * 1j], WIRE, 0.8
            )
        pitch = _AFTER_PIN if has_pins else 18
        size = complex(self.last_tap + 40, 30 + pitch * len(names))
        centre = complex(self.last_tap / 2, _TOP + size.imag / 2)
        self.parts += [Box(centre, size, BODY, 4), Text(centre, "logic", 15)]
        return {n: complex(self.last_tap + 20, _TOP + 24 + pitch * i) for i, n in enumerate(names)}

    def add_gates(
        self, equations: Mapping[str, Expression], pins: Container[str]
    ) -> dict[str, complex]:
        """Draw each equation's gates, with room below those of flip-flops' `pins`.

        Return where each one's value is ready.
        """
        ends = {}
        for name, expression in equations.items():
            wire = expression.fold(self._add_node)
            ends[name] = (self._add_gate("buffer", [wire]) if wire.inverted else wire).at
            self.next_row = max(self.next_row + 6, ends[name].imag + _AFTER_PIN * (name in pins))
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
        left, held = max(end.real for end in ends.values()) + 36, {}
        for each in flip_flops:
            feeds = [ends.pop(pin) for pin in each.pins]
            self.wires += [Line([end, complex(left, end.imag)], WIRE) for end in feeds]
            self.parts.append(flip_flop_box(each.kind, left, [end.imag for end in feeds]))
            held[each.name] = at = complex(left + FLIP_FLOP_WIDTH, feeds[0].imag)
            label = Group([Text(at + 4 - 9j, self._label(Signal(each.name)), 13, "start")])
            self.lines_end = max(self.lines_end, label.bounds[1].real - 10)  # Wires turn past it.
            self.parts.append(label)
        return held | ends

    def add_outputs(self, ends: dict[str, complex], outputs: Container[str]) -> None:
        """Lead the outputs off to the right, and feed each line over the top from its equation."""
        fed = [name for name in ends if name in self.feeds]
        x = max(*(end.real for end in ends.values()), self.lines_end if fed else 0) + 14
        for lane, name in enumerate(fed):
            turn, top = complex(x + _LANE * lane, ends[name].imag), -1j * (_TOP + _LANE * lane)
            back = [ends[name], turn, turn.real + top, self.feeds[name] + top, self.feeds[name]]
            self.wires.append(Line(back, WIRE))
            if name in outputs:
                self._add_junction(turn)
        for name in (name for name in ends if name in outputs):
            tip = complex(x + _LANE * len(fed) + 14, ends[name].imag)
            self.wires += shapes.arrow([ends[name], tip], WIRE)
            self.parts.append(Text(tip + 5, text.signal(text.shortened(name, 24)), 15, "start"))

    def _add_node(self, node: Expression, inputs: list[_Wire]) -> _Wire:
        """Draw one node of a formula, whose operands are drawn. A `not` becomes a bubble."""
        if node.operator == "not" and node.operands[0].operator in ("and", "or", "xor"):
            self.parts.append(shapes.disc(inputs[0].at + BUBBLE, BUBBLE, Pen(fill=palette.PAPER)))
            return inputs[0]._replace(at=inputs[0].at + 2 * BUBBLE)
        if node.operator in ("not", "implies"):
            negated = inputs[0]._replace(inverted=not inputs[0].inverted)
            return negated if node.operator == "not" else self._add_gate("or", [negated, inputs[1]])
        if inputs:
            return self._add_gate(node.operator, inputs)
        y, self.next_row = self.next_row, self.next_row + _ROW
        if node.operator == "tap":
            self.rows[node.signal].append(y)
            return _Wire(complex(self.columns[node.signal], y))
        self.parts.append(Text(complex(self.last_tap + 14, y), str(node.value)))
        return _Wire(complex(self.last_tap + 20, y))

    def _add_gate(self, kind: str, inputs: list[_Wire]) -> _Wire:
        level, rows = 1 + max(wire.level for wire in inputs), [wire.at.imag for wire in inputs]
        left, y = self.last_tap + 38 + (level - 1) * _LEVEL, (rows[0] + rows[-1]) / 2
        pins = _pins(rows)
        half_height = max(pins[-1] - y + 6, 9)
        self.parts += gate_outline(kind, complex(left, y), half_height)
        for position, (wire, pin) in enumerate(zip(inputs, pins, strict=True)):
            # The outermost wires turn last, so that none cross.
            turn = left - 14 - min(position, len(inputs) - 1 - position) * min(5, 32 / len(inputs))
            end = complex(left, pin)
            if kind not in ("and", "buffer"):  # The gate's back is hollow.
                end += 7 * (1 - ((pin - y) / half_height) ** 2)
            if kind in ("xor", "iff"):  # A second curve stands behind it.
                end -= 5
            corners = [wire.at, complex(turn, wire.at.imag), complex(turn, pin), end]
            self.wires.append(Line(corners, WIRE))
            if wire.inverted:
                self.parts.append(shapes.disc(end - BUBBLE, BUBBLE, Pen(fill=palette.PAPER)))
        self.next_row = max(self.next_row, rows[-1] + _ROW + 8)
        bubble = 2 * BUBBLE if kind == "iff" else 0
        return _Wire(complex(left + GATE_LENGTH + bubble, y), level)


def _pins(heights: list[float]) -> list[float]:
    """Where wires enter a gate: straight on if they are close together, else gathered."""
    span, middle = heights[-1] - heights[0], (heights[0] + heights[-1]) / 2
    if span <= _ROW * len(heights) + 4:
        return heights
    pitch = min(_ROW, 60 / len(heights) + 3)
    even = [middle + pitch * (i - (len(heights) - 1) / 2) for i in range(len(heights))]
    return [y if abs(y - pin) < pitch / 2 else pin for y, pin in zip(heights, even, strict=True)]
