"""The sequential machine of a function: a tapped delay line that feeds its gates."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import Span
from dmmkit.errors import LimitError
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.syntax.expression import Expression

_MOST_LITERALS = 96
_MOST_TAPS = 32
_MOST_LEVELS = 24
_ROW = 13
_TOP = 38
_CELL = 50
_LEVEL = 66
_GATE = 32
_BUBBLE = 2.8
_WIRE = Pen(width=0.9)
_BODY = Pen(fill=palette.STATE, width=1.1)


def delay_box(centre: complex, steps: int = 1, size: complex = 26 + 22j) -> list[Shape]:
    words = text.indexed("z", f"−{steps}", level=1)
    size = complex(max(size.real, text.width(words, 12) + 7), size.imag)
    return [
        Box(centre, size, _BODY._replace(fill=palette.ACCEPTING), 2),
        Text(centre + 1j, words, 12),
    ]


class _Signal(NamedTuple):
    """The output of a part of the circuit."""

    y: float
    level: int = 0
    """Gates between it and the delay line."""
    x: float | None = None
    """None for a tap, which can be picked up at any height."""
    delay: int | None = None
    inverted: bool = False


def circuit(function: MappingFunction, captioned: bool = True) -> Group:
    expression = _drawable(function)
    taps = function.taps if expression is None else _taps(expression)
    notes = []
    if len(taps) > _MOST_TAPS:
        notes.append(f"Of its {len(taps):,} taps, the newest and the oldest are shown.")
        taps = (*taps[: _MOST_TAPS // 2], *taps[-_MOST_TAPS // 2 :])
    board = _Board(taps, function.depth)
    if expression is None:
        notes.append("The logic has too many gates to draw.")
        board.add_block()
    else:
        board.add_gates(expression)
    picture = Group(board.wires + board.parts)
    formula = str(expression)
    if captioned and expression is not None and len(formula) <= 400:
        ems = max(picture.size.real / 15, 24) * 1.35
        lines = [text.formula(line) for line in text.wrapped(formula.split(" + "), " + ", ems)]
        lines[0] = (Span("y", italic=True), Span(" = "), *lines[0])
        caption = Group([Text(20j * row, line, 15) for row, line in enumerate(lines)])
        picture = shapes.stacked([picture, caption], 16)
    return shapes.captioned(picture, notes)


def _drawable(function: MappingFunction) -> Expression | None:
    """The formula as it was written, or else a short one, if either fits on a page."""
    if function.written is not None and _fits(function.written):
        return function.written
    try:
        found = short_expression(function.root, _MOST_LITERALS)
    except LimitError:
        return None
    return found if _fits(found) else None


def _fits(expression: Expression) -> bool:
    literals: int = expression.fold(lambda _, counts: sum(counts) or 1)
    levels: int = expression.fold(lambda _, heights: 1 + max(heights, default=0))
    small = literals <= _MOST_LITERALS and levels <= _MOST_LEVELS
    return small and len(_taps(expression)) <= _MOST_TAPS


def _taps(expression: Expression) -> tuple[int, ...]:
    found: set[int] = expression.fold(
        lambda node, below: {node.value} if node.operator == "tap" else set().union(*below)
    )
    return tuple(sorted(found))


class _Board:
    """The delay line runs along the top. Each tap hangs down, and each literal has a row."""

    def __init__(self, taps: Sequence[int], depth: int) -> None:
        self.wires: list[Shape] = []
        self.parts: list[Shape] = []
        self.taps, self.bottom = taps, float(_TOP)
        self.ends: dict[int, list[float]] = {tap: [] for tap in taps}
        # A short line shows every delay. In a long one, a run without a tap is one box.
        stops = range(max(depth, 1)) if depth <= 12 else sorted({0, *taps, depth - 1})
        self.rails, x = {0: 0.0}, 0.0
        for before, delay in pairwise(stops):
            box = Group(delay_box(0j, delay - before))
            width = box.size.real + _CELL - 26
            self.wires += shapes.arrow([x, x + 14], _WIRE, 0.7)
            self.wires.append(Line([x + 14, x + width], _WIRE))
            self.parts.append(box.at(x + 14 - 11j))
            x += width
            self.rails[delay] = x
        for delay, x in self.rails.items():
            colour = palette.INK if delay in taps else palette.MUTED
            self.parts.append(Text(x - 22j, text.indexed("u", delay), 14, colour=colour))
            self.parts.append(shapes.disc(x, 2.2, shapes.filled(colour)))
        self.wires.append(Line([-26, 0], _WIRE))
        self.parts.append(Text(-31, "input", 13, "end"))
        self.right = max((self.rails[tap] for tap in taps), default=0.0)

    def add_block(self) -> None:
        for tap in self.taps:
            self.wires += shapes.arrow([self.rails[tap], self.rails[tap] + _TOP * 1j], _WIRE, 0.8)
        centre = complex(self.right / 2, _TOP + 24)
        self.parts += [Box(centre, self.right + 40 + 48j, _BODY, 4), Text(centre, "logic", 15)]
        self._output(_Signal(centre.imag, x=self.right + 20))

    def add_gates(self, expression: Expression) -> None:
        signal = expression.fold(self._signal)
        if signal.x is None or signal.inverted:
            signal = self._gate("buffer", [signal])
        self._output(signal)
        for tap, heights in self.ends.items():
            x = self.rails[tap]
            self.wires.append(Line([x, complex(x, max(heights))], _WIRE))
            self.parts += [
                shapes.disc(complex(x, y), 2.2, shapes.filled(palette.INK))
                for y in sorted(heights)[:-1]
            ]

    def _output(self, signal: _Signal) -> None:
        begin = complex(signal.x or 0, signal.y)
        self.wires += shapes.arrow([begin, begin + 28], _WIRE)
        self.parts.append(Text(begin + 33, (Span("y", italic=True),), 15, "start"))

    def _signal(self, node: Expression, inputs: list[_Signal]) -> _Signal:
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
            return _Signal(y, delay=node.value)
        self.parts.append(Text(complex(self.right + 14, y), str(node.value)))
        return _Signal(y, x=self.right + 20)

    def _gate(self, kind: str, inputs: list[_Signal]) -> _Signal:
        level = 1 + max(signal.level for signal in inputs)
        left, y = self.right + 38 + (level - 1) * _LEVEL, (inputs[0].y + inputs[-1].y) / 2
        pins = _pins([signal.y for signal in inputs])
        half = max(pins[-1] - y + 6, 9)
        self.parts += _gate_outline(kind, complex(left, y), half)
        for position, (signal, pin) in enumerate(zip(inputs, pins, strict=True)):
            # The outermost wires turn last, so that none cross.
            inner = min(position, len(inputs) - 1 - position)
            turn = left - 14 - inner * min(5, 32 / len(inputs))
            sag = 0 if kind in ("and", "buffer") else 7 * (1 - ((pin - y) / half) ** 2)
            end = complex(left + sag - 5 * (kind in ("xor", "iff")), pin)
            x = self.rails[signal.delay] if signal.delay is not None else signal.x or 0
            if signal.delay is not None:
                self.ends[signal.delay].append(signal.y)
            corners = [complex(x, signal.y), complex(turn, signal.y), complex(turn, pin), end]
            self.wires.append(Line(corners, _WIRE))
            if signal.inverted:
                self.parts.append(shapes.disc(end - _BUBBLE, _BUBBLE, Pen(fill=palette.PAPER)))
        self.bottom = max(self.bottom, inputs[-1].y + _ROW + 8)
        return _Signal(y, level, left + _GATE + 2 * _BUBBLE * (kind == "iff"))


def _pins(heights: list[float]) -> list[float]:
    """Where wires enter a gate: straight on if they are close together, else gathered."""
    span, middle = heights[-1] - heights[0], (heights[0] + heights[-1]) / 2
    if span <= _ROW * len(heights) + 4:
        return heights
    pitch = min(_ROW, 60 / len(heights) + 3)
    even = [middle + pitch * (i - (len(heights) - 1) / 2) for i in range(len(heights))]
    return [y if abs(y - pin) < pitch / 2 else pin for y, pin in zip(heights, even, strict=True)]


def _gate_outline(kind: str, back: complex, half: float) -> list[Shape]:
    """The distinctive shapes of ANSI/IEEE 91, from the middle of the gate's back."""
    up, tip = -1j * half, back + _GATE
    if kind == "buffer":
        return [
            Line([back + up, back + 18, back - up], _BODY, closed=True),
            Line([back + 18, tip], _WIRE),
        ]
    if kind == "and":
        upper = [0, 0, 16, 16, 25, _GATE], [1, 1, 1, 1, 1, 0.55]
    else:
        upper = [0, 0, 5, 5, 19, 28], [1, 1, 1, 1, 1, 0.55]
    top = [back + x + share * up for x, share in zip(*upper, strict=True)]
    outline = [*top, tip, *(complex(p.real, 2 * back.imag - p.imag) for p in reversed(top))]
    hollow = [back - up, back + 9.3 - up / 3, back + 9.3 + up / 3, back + up]
    body = Line(outline + (hollow[1:] if kind != "and" else []), _BODY, curved=True, closed=True)
    extras: list[Shape] = []
    if kind in ("xor", "iff"):
        extras.append(Line([point - 5 for point in hollow], Pen(width=1.1), curved=True))
    if kind == "iff":
        extras.append(shapes.disc(tip + _BUBBLE, _BUBBLE, Pen(fill=palette.PAPER)))
    return [Group([body, *extras], role="gate", title="xnor" if kind == "iff" else kind)]
