"""The symbols of a circuit: gates, delays and flip-flops.

Points are complex numbers, in typographic points, with the imaginary axis pointing down.
"""

from collections.abc import Sequence

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text

GATE_LENGTH = 32  # From a gate's back to its tip.
FLIP_FLOP_WIDTH = 44
PIN_PITCH = 16  # The least distance between a flip-flop's clock and its other inputs.
BUBBLE = 2.8  # The radius of the small circle that inverts a signal.
WIRE = Pen(width=0.9)
BODY = Pen(fill=palette.STATE, width=1.1)


def delay_box(centre: complex, steps: int = 1, size: complex = 26 + 22j) -> list[Shape]:
    """A box that says z⁻ⁿ, for a delay of n steps."""
    words = text.indexed("z", f"−{steps}", level=1)
    size = complex(max(size.real, text.width(words, 12) + 7), size.imag)
    return [
        Box(centre, size, BODY._replace(fill=palette.ACCEPTING), 2),
        Text(centre + 1j, words, 12),
    ]


def flip_flop_box(kind: str, left: float, pins: Sequence[float]) -> Group:
    """A flip-flop with an input at each of these heights, a clock, and Q beside the first input."""
    clock = (pins[0] + pins[1]) / 2 if len(pins) > 1 else pins[0] + PIN_PITCH
    top, bottom = pins[0] - 11, max(pins[-1], clock) + 11
    size, wedge = complex(FLIP_FLOP_WIDTH, bottom - top), complex(left, clock)
    parts: list[Shape] = [
        Box(complex(left, top) + size / 2, size, BODY._replace(fill=palette.ACCEPTING)),
        Line([wedge - 4.5j, wedge + 8, wedge + 4.5j], WIRE),
        Line([wedge - 7, wedge], WIRE),
        Text(wedge - 9, "clk", 10, "end", palette.MUTED),
        Text(complex(left + FLIP_FLOP_WIDTH - 4, pins[0]), "Q", 12, "end"),
    ]
    parts += [
        Text(complex(left + 4, y), pin, 12, "start") for pin, y in zip(kind, pins, strict=True)
    ]
    return Group(parts, role="flip-flop", title=kind)


def gate_outline(kind: str, back: complex, half_height: float) -> list[Shape]:
    """A gate in the distinctive shapes of ANSI/IEEE 91, drawn from the middle of its `back`."""
    up, tip = -1j * half_height, back + GATE_LENGTH
    if kind == "buffer":
        triangle = Line([back + up, back + 18, back - up], BODY, closed=True)
        return [triangle, Line([back + 18, tip], WIRE)]
    # The top is two Bézier pieces, a straight one and then a curve to the tip. These are their
    # control points, as distances from the back and as shares of the height. The bottom mirrors it.
    distances = (0, 0, 16, 16, 25, GATE_LENGTH) if kind == "and" else (0, 0, 5, 5, 19, 28)
    top = [x + share * up for x, share in zip(distances, (1, 1, 1, 1, 1, 0.55), strict=True)]
    outline = [back + point for point in (*top, GATE_LENGTH, *(p.conjugate() for p in top[::-1]))]
    hollow_back = [back - up, back + 9.3 - up / 3, back + 9.3 + up / 3, back + up]
    if kind != "and":
        outline += hollow_back[1:]
    parts: list[Shape] = [Line(outline, BODY, curved=True, closed=True)]
    if kind in ("xor", "iff"):
        parts.append(Line([point - 5 for point in hollow_back], Pen(width=1.1), curved=True))
    if kind == "iff":
        parts.append(shapes.disc(tip + BUBBLE, BUBBLE, Pen(fill=palette.PAPER)))
    return [Group(parts, role="gate", title="xnor" if kind == "iff" else kind)]
