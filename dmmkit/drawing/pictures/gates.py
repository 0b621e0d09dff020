"""The symbols of a circuit: gates and delays."""

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text

GATE = 32
"""From a gate's back to its tip."""
BUBBLE = 2.8
WIRE = Pen(width=0.9)
BODY = Pen(fill=palette.STATE, width=1.1)


def delay_box(centre: complex, steps: int = 1, size: complex = 26 + 22j) -> list[Shape]:
    words = text.indexed("z", f"−{steps}", level=1)
    size = complex(max(size.real, text.width(words, 12) + 7), size.imag)
    return [
        Box(centre, size, BODY._replace(fill=palette.ACCEPTING), 2),
        Text(centre + 1j, words, 12),
    ]


def gate_outline(kind: str, back: complex, half: float) -> list[Shape]:
    """The distinctive shapes of ANSI/IEEE 91, from the middle of the gate's back."""
    up, tip = -1j * half, back + GATE
    if kind == "buffer":
        return [
            Line([back + up, back + 18, back - up], BODY, closed=True),
            Line([back + 18, tip], WIRE),
        ]
    if kind == "and":
        upper = [0, 0, 16, 16, 25, GATE], [1, 1, 1, 1, 1, 0.55]
    else:
        upper = [0, 0, 5, 5, 19, 28], [1, 1, 1, 1, 1, 0.55]
    top = [back + x + share * up for x, share in zip(*upper, strict=True)]
    outline = [*top, tip, *(complex(p.real, 2 * back.imag - p.imag) for p in reversed(top))]
    hollow = [back - up, back + 9.3 - up / 3, back + 9.3 + up / 3, back + up]
    body = Line(outline + (hollow[1:] if kind != "and" else []), BODY, curved=True, closed=True)
    extras: list[Shape] = []
    if kind in ("xor", "iff"):
        extras.append(Line([point - 5 for point in hollow], Pen(width=1.1), curved=True))
    if kind == "iff":
        extras.append(shapes.disc(tip + BUBBLE, BUBBLE, Pen(fill=palette.PAPER)))
    return [Group([body, *extras], role="gate", title="xnor" if kind == "iff" else kind)]
