"""The symbols of a circuit: gates and delays.

Points are complex numbers, in typographic points, with the imaginary axis pointing down.
"""

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text

GATE_LENGTH = 32  # From a gate's back to its tip.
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
