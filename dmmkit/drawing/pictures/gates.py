"""The symbols of a circuit: gates, delays and flip-flops.

A point or a size is a complex number x + yj, in typographic points, with y pointing down.
"""

from collections.abc import Sequence

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import LEFT, RIGHT, SMALL, Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import Span

GATE_LENGTH = 32  # From a gate's back to its tip.
BUBBLE = 2.8  # The radius of the small circle that inverts a signal.
DELAY_SIZE = 26 + 22j  # It holds z⁻¹.
FLIP_FLOP_WIDTH = 44  # It holds a pin's letter at either side.
PIN_PITCH = 16  # The least distance between a flip-flop's clock and its other inputs.
PIN_MARGIN = 11  # From its outermost inputs to its edges: room for half of a letter.
WIRE, BODY = Pen(width=0.9), Pen(fill=palette.STATE, width=1.1)  # Symbols stand out from wires.
_MEMORY = BODY._replace(fill=palette.ACCEPTING)  # What stores a bit is tinted.
_WEDGE = (-4.5j, 8, 4.5j)  # The sign of a clock's input, inside the left edge.
_HOLLOW, _SECOND_BACK = 7, 5  # The depth of an OR gate's back, and the gap to an XOR's second one.
_AND_TOP = (-1j, -1j, 16 - 1j, 16 - 1j, 25 - 1j, GATE_LENGTH - 0.55j)
_OR_TOP = (-1j, -1j, 5 - 1j, 5 - 1j, 19 - 1j, 28 - 0.55j)
"""The control points of two Bézier pieces, a straight one and a curve to the tip, in the shapes of
ANSI/IEEE 91. Here x is the distance from the back, and y is a share of half the gate's height."""


def delay_box(centre: complex, steps: int = 1) -> list[Shape]:
    """A box that says z⁻ⁿ, for a delay of n steps. It grows wider with each digit."""
    words = Span("z", italic=True), Span(f"−{steps}", level=1)
    size = DELAY_SIZE + text.width(str(steps)[1:], SMALL)
    return [Box(centre, size, _MEMORY), Text(centre, words)]


def bubble(left: complex) -> Box:
    return shapes.disc(left + BUBBLE, BUBBLE, Pen(fill=palette.PAPER))


def flip_flop_box(kind: str, left: float, pins: Sequence[float]) -> Group:
    """A flip-flop with a clock, Q, and an input at each height for a letter of `kind`, as in JK."""
    clock = complex(left, (pins[0] + pins[1]) / 2 if len(pins) > 1 else pins[0] + PIN_PITCH)
    top, bottom = pins[0] - PIN_MARGIN, max(pins[-1], clock.imag) + PIN_MARGIN
    size, stub = complex(FLIP_FLOP_WIDTH, bottom - top), clock - PIN_PITCH / 2
    parts: list[Shape] = [
        Box(complex(left, top) + size / 2, size, _MEMORY),
        Line([clock + corner for corner in _WEDGE], WIRE),
        Line([stub, clock], WIRE),
        Text(stub, "clk", side=LEFT, size=SMALL, colour=palette.MUTED),
        Text(complex(left + FLIP_FLOP_WIDTH, pins[0]), "Q", side=LEFT),
        *(Text(complex(left, y), pin, side=RIGHT) for pin, y in zip(kind, pins, strict=True)),
    ]
    return Group(parts, role="flip-flop", title=kind)


def gate(kind: str, back: complex, half_height: float) -> list[Shape]:
    """The gate `and`, `or`, `xor`, `iff` or `not`, drawn from the middle of its `back`."""
    up, tip = -1j * half_height, back + GATE_LENGTH
    if kind == "not":  # Its triangle is as long as it is high.
        point = back + 2 * half_height
        triangle = Line([back + up, point, back - up], BODY, closed=True)
        return [triangle, Line([point, tip], WIRE), bubble(point)]
    top = [complex(p.real, p.imag * half_height) for p in (_AND_TOP if kind == "and" else _OR_TOP)]
    # The bottom is the top's mirror image, which is its complex conjugate.
    outline = [back + point for point in (*top, GATE_LENGTH, *(p.conjugate() for p in top[::-1]))]
    controls = back + _HOLLOW * 4 / 3  # A Bézier curve goes three quarters of the way to these.
    hollow_back = [back - up, controls - up / 3, controls + up / 3, back + up]
    if kind != "and":
        outline += hollow_back[1:]
    parts: list[Shape] = [Line(outline, BODY, curved=True, closed=True)]
    if kind in ("xor", "iff"):
        second_back = [point - _SECOND_BACK for point in hollow_back]
        parts.append(Line(second_back, BODY._replace(fill=None), curved=True))
    if kind == "iff":
        parts.append(bubble(tip))
    return [Group(parts, role="gate", title="xnor" if kind == "iff" else kind)]


def pin_inset(kind: str, height: float) -> float:
    """How far past a gate's back a wire ends, at a `height` from -1, its top, to 1, its bottom."""
    if kind in ("and", "not"):
        return 0
    return _HOLLOW * (1 - height**2) - (0 if kind == "or" else _SECOND_BACK)
