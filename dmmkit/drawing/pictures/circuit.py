"""A function's or a circuit's gates, fed by a tapped delay line for each of its signals."""

from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures.gates import BODY, BUBBLE, GATE, WIRE, delay_box, gate_outline
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import Span
from dmmkit.errors import LimitError
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression

_MOST_LITERALS = 128
_MOST_TAPS = 40
_MOST_LEVELS = 24
_MOST_EQUATIONS = 40
_EVERY_DELAY = 12
"""A line this short shows each delay. In a longer one, a run without a tap is one box."""
_LONGEST_FORMULA = 600
_ROW = 13
_TOP = 38
_LEVEL = 66
_LANE = 9
"""Between two wires that run side by side."""


class _Line(NamedTuple):
    """A delay line."""

    name: str
    first: int
    """The delay at which it is fed: -1 for a register, whose next value that is."""
    last: int


class _Net(NamedTuple):
    """The output of a part of the circuit."""

    y: float
    level: int = 0
    """Gates between it and the delay lines."""
    x: float | None = None
    """None for a tap, which can be picked up at any height."""
    tap: Signal | None = None
    inverted: bool = False


Equations = Mapping[str, Expression | None]
"""None stands for one that is too long to find."""


def circuit(machine: MappingFunction | Circuit, captioned: bool = True) -> Group:
    equations, lines, read = _parts(machine)
    drawable = {name: each for name, each in equations.items() if each is not None}
    if len(drawable) < len(equations) or not _fits([*drawable.values()]):
        drawable = {}
    taps = {s for each in drawable.values() for s in each.signals} if drawable else read
    ordered = [s for line in lines for s in sorted(taps) if s.name == line.name]
    notes = ["The logic has too many gates to draw."] * (not drawable)
    if len(ordered) > _MOST_TAPS:
        notes.append(f"Of its {len(ordered):,} taps, the first and the last are shown.")
        ordered = ordered[: _MOST_TAPS // 2] + ordered[-_MOST_TAPS // 2 :]
    names = [*equations][:_MOST_EQUATIONS]
    if len(names) < len(equations):
        notes.append(f"Of its {len(equations):,} equations, the first are shown.")
    tapped = {signal.name for signal in ordered}
    idle = len(lines) <= _MOST_TAPS  # An input that nothing reads is shown if there is room.
    shown = [line for line in lines if line.name in tapped or (idle and line.name not in equations)]
    board = _Board(shown, ordered, names)
    ends = board.add_gates(drawable) if drawable else board.add_block(names)
    board.add_outputs(ends, machine.outputs if isinstance(machine, Circuit) else names)
    picture = Group(board.wires + board.parts)
    if isinstance(machine, Circuit) and machine.ones:
        notes.append(f"At the start {', '.join(map(str, sorted(machine.ones)))} = 1.")
    if machine.has_dont_cares:
        notes.append("These gates give each don't-care whichever value keeps them few.")
    if captioned and drawable:
        written = machine.equations() if isinstance(machine, Circuit) else [f"y = {drawable['y']}"]
        picture = _with_formulas(picture, [*written][: len(drawable)])
    return shapes.captioned(picture, notes)


def _parts(machine: MappingFunction | Circuit) -> tuple[Equations, list[_Line], set[Signal]]:
    """The equations, the delay lines from left to right, and every signal that is read."""
    if isinstance(machine, MappingFunction):
        line = _Line("", 0, max(machine.depth - 1, 0))
        return {"y": _short(machine)}, [line], {Signal("", delay) for delay in machine.taps}
    lines = [_Line(name, 0, machine.depths[name]) for name in machine.inputs]
    if isinstance(machine, Combinational):
        found = {name: _short(function) for name, function in machine.functions.items()}
        named = {name: each and machine.named(each) for name, each in found.items()}
        return named, lines, {*map(Signal, machine.inputs)}
    equations = machine.outputs | machine.registers
    # The first equation feeds the last line, so that the wires back do not cross.
    lines += [_Line(n, -(n in machine.registers), machine.depths[n]) for n in reversed(equations)]
    return equations, lines, {signal for each in equations.values() for signal in each.signals}


def _short(function: MappingFunction) -> Expression | None:
    """The formula as it was written if that fits on a page, or else a short one."""
    if function.written is not None and _fits([function.written]):
        return function.written
    try:
        return short_expression(function.root, _MOST_LITERALS, dont_care=function.dont_care)
    except LimitError:
        return None


def _fits(expressions: Sequence[Expression]) -> bool:
    def height(_: Expression, below: list[int]) -> int:
        return 1 + max(below, default=0)

    return (
        len(expressions) <= _MOST_EQUATIONS
        and sum(each.literals for each in expressions) <= _MOST_LITERALS
        and all(each.fold(height) <= _MOST_LEVELS for each in expressions)
        and len({signal for each in expressions for signal in each.signals}) <= _MOST_TAPS
    )


def _with_formulas(picture: Group, equations: list[str]) -> Group:
    if sum(map(len, equations)) > _LONGEST_FORMULA:
        return picture
    ems = max(picture.size.real / 15, 24) * 1.35
    lines = [line for each in equations for line in text.wrapped(each.split(" + "), " + ", ems)]
    rows = [Text(20j * row, text.formula(line), 15) for row, line in enumerate(lines)]
    return shapes.stacked([picture, Group(rows, role=shapes.CAPTION)], 16)


class _Board:
    """The delay lines run along the top. Each tap hangs down, and each literal has a row."""

    def __init__(self, lines: Sequence[_Line], taps: Sequence[Signal], defined: list[str]) -> None:
        self.wires: list[Shape] = []
        self.parts: list[Shape] = []
        self.bottom, self.timed = float(_TOP), any(line.last for line in lines)
        self.ends: dict[Signal, list[float]] = {tap: [] for tap in taps}
        self.rails: dict[Signal, float] = {}
        self.heads: dict[str, float] = {}
        """Where each line that an equation feeds begins."""
        x = 0.0
        for line in lines:
            x = self._add_line(line, x, line.name in defined)
        self.right = max((self.rails[tap] for tap in taps), default=0.0)
        self.edge = x

    def _label(self, signal: Signal) -> tuple[Span, ...]:
        if not signal.name:
            return text.indexed("u", signal.delay)
        time = f"k{-signal.delay:+}" if signal.delay else "k" * self.timed
        return text.signal(text.shortened(signal.name, 24), time)

    def _add_line(self, line: _Line, x: float, fed: bool) -> float:
        """Returns where the next one can begin."""
        tapped = [tap.delay for tap in self.ends if tap.name == line.name]
        every = range(line.first, line.last + 1)
        stops = every if line.last < _EVERY_DELAY else sorted({line.first, *tapped, line.last})
        widest = text.width(self._label(Signal(line.name, line.last)), 14)
        if fed:
            self.heads[line.name] = x
        rail = x + (widest / 2 + 6) * (line.first == 0)
        if not line.name:
            self.parts.append(Text(x - 25, "input", 13, "end"))
            x -= 20
        if fed or not line.name:
            self.wires.append(Line([x, rail], WIRE))
        rails = {stops[0]: rail}
        for before, delay in pairwise(stops):
            box = Group(delay_box(0j, delay - before))
            width = max(box.size.real + 24, widest + 10)
            left = rail + (width - box.size.real) / 2 + 2
            self.wires += [*shapes.arrow([rail, left], WIRE, 0.7), Line([left, rail + width], WIRE)]
            self.parts.append(box.at(left - 11j))
            rails[delay] = rail = rail + width
        for delay, at in rails.items():
            if delay >= 0:
                self.rails[signal := Signal(line.name, delay)] = at
                colour = palette.INK if delay in tapped else palette.MUTED
                self.parts.append(Text(at - 21j, self._label(signal), 14, colour=colour))
                self.parts.append(shapes.disc(at, 2.2, shapes.filled(colour)))
        return rail + widest / 2 + 10

    def add_block(self, names: list[str]) -> dict[str, complex]:
        for tap in self.ends:
            self.wires += shapes.arrow([self.rails[tap], self.rails[tap] + _TOP * 1j], WIRE, 0.8)
        size = complex(self.right + 40, 30 + 18 * len(names))
        centre = complex(self.right / 2, _TOP + size.imag / 2)
        self.parts += [Box(centre, size, BODY, 4), Text(centre, "logic", 15)]
        return {n: complex(self.right + 20, _TOP + 24 + 18 * i) for i, n in enumerate(names)}

    def add_gates(self, equations: Mapping[str, Expression]) -> dict[str, complex]:
        """Returns the point at which each equation's value is ready."""
        ends = {}
        for name, expression in equations.items():
            net = expression.fold(self._net)
            if net.inverted:
                net = self._gate("buffer", [net])
            if net.tap is not None:
                self.ends[net.tap].append(net.y)
            ends[name] = complex(self.rails[net.tap] if net.tap else net.x or 0, net.y)
            self.bottom += 6
        for tap, heights in self.ends.items():
            x, dot = self.rails[tap], shapes.filled(palette.INK)
            self.wires.append(Line([x, complex(x, max(heights))], WIRE))
            self.parts += [shapes.disc(complex(x, y), 2.2, dot) for y in sorted(heights)[:-1]]
        return ends

    def add_outputs(self, ends: dict[str, complex], outputs: Container[str]) -> None:
        """Lead the outputs off to the right, and feed each line over the top from its equation."""
        fed = [name for name in ends if name in self.heads]
        x = max([end.real for end in ends.values()] + [self.edge] * bool(fed)) + 14
        for lane, name in enumerate(fed):
            turn, top = complex(x + _LANE * lane, ends[name].imag), (-38 - _LANE * lane) * 1j
            back = [ends[name], turn, turn.real + top, self.heads[name] + top, self.heads[name]]
            self.wires.append(Line(back, WIRE))
            if name in outputs:
                self.parts.append(shapes.disc(turn, 2.2, shapes.filled(palette.INK)))
        for name in (name for name in ends if name in outputs):
            tip = complex(x + _LANE * len(fed) + 14, ends[name].imag)
            self.wires += shapes.arrow([ends[name], tip], WIRE)
            self.parts.append(Text(tip + 5, text.signal(text.shortened(name, 24)), 15, "start"))

    def _net(self, node: Expression, inputs: list[_Net]) -> _Net:
        if node.operator == "not":
            return inputs[0]._replace(inverted=not inputs[0].inverted)
        if node.operator == "implies":
            return self._gate(
                "or", [inputs[0]._replace(inverted=not inputs[0].inverted), inputs[1]]
            )
        if inputs:
            return self._gate(node.operator, inputs)
        y, self.bottom = self.bottom, self.bottom + _ROW
        if node.operator == "tap":
            return _Net(y, tap=node.signal)
        self.parts.append(Text(complex(self.right + 14, y), str(node.value)))
        return _Net(y, x=self.right + 20)

    def _gate(self, kind: str, inputs: list[_Net]) -> _Net:
        level = 1 + max(net.level for net in inputs)
        left, y = self.right + 38 + (level - 1) * _LEVEL, (inputs[0].y + inputs[-1].y) / 2
        pins = _pins([net.y for net in inputs])
        half = max(pins[-1] - y + 6, 9)
        self.parts += gate_outline(kind, complex(left, y), half)
        for position, (net, pin) in enumerate(zip(inputs, pins, strict=True)):
            # The outermost wires turn last, so that none cross.
            inner = min(position, len(inputs) - 1 - position)
            turn = left - 14 - inner * min(5, 32 / len(inputs))
            sag = 0 if kind in ("and", "buffer") else 7 * (1 - ((pin - y) / half) ** 2)
            end = complex(left + sag - 5 * (kind in ("xor", "iff")), pin)
            x = self.rails[net.tap] if net.tap is not None else net.x or 0
            if net.tap is not None:
                self.ends[net.tap].append(net.y)
            corners = [complex(x, net.y), complex(turn, net.y), complex(turn, pin), end]
            self.wires.append(Line(corners, WIRE))
            if net.inverted:
                self.parts.append(shapes.disc(end - BUBBLE, BUBBLE, Pen(fill=palette.PAPER)))
        self.bottom = max(self.bottom, inputs[-1].y + _ROW + 8)
        return _Net(y, level, left + GATE + 2 * BUBBLE * (kind == "iff"))


def _pins(heights: list[float]) -> list[float]:
    """Where wires enter a gate: straight on if they are close together, else gathered."""
    span, middle = heights[-1] - heights[0], (heights[0] + heights[-1]) / 2
    if span <= _ROW * len(heights) + 4:
        return heights
    pitch = min(_ROW, 60 / len(heights) + 3)
    even = [middle + pitch * (i - (len(heights) - 1) / 2) for i in range(len(heights))]
    return [y if abs(y - pin) < pitch / 2 else pin for y, pin in zip(heights, even, strict=True)]
