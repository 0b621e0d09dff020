"""A picture as plain shapes, which each backend writes in its own format, and ways to arrange them.

A point or a size is a complex number, in typographic points, with the imaginary axis pointing down.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from dmmkit.drawing import palette, text
from dmmkit.drawing.text import Words

MARGIN = 8 + 8j  # The blank border round a picture.
FONT_SLACK = 0.25  # The share by which a viewer that lacks Times may set a text wider.
CAPTION = "caption"  # The role of the sentences that a picture can do without.
BASELINE = 0.33  # From the middle of a line of Times down to its baseline, in ems.
ANCHORS = {
    "start": 0.0,
    "middle": 0.5,
    "end": 1.0,
}  # The share of a text that is left of its point.
_HALVINGS = 12  # They find where an arrow's line ends to within a point, even on the longest.
Anchor = Literal["start", "middle", "end"]


class Pen(NamedTuple):
    stroke: str | None = palette.INK
    fill: str | None = None
    width: float = 1.0
    dashed: bool = False
    opacity: float = 1.0


def filled(colour: str, opacity: float = 1.0) -> Pen:
    return Pen(None, colour, opacity=opacity)


class Line(NamedTuple):
    points: Sequence[complex]
    pen: Pen = Pen()
    curved: bool = False
    """Whether the points are those of cubic Bézier pieces, and not corners."""
    closed: bool = False


class Box(NamedTuple):
    centre: complex
    size: complex
    pen: Pen = Pen()
    rounding: float = 0
    """The radius of its corners."""

    @property
    def is_circle(self) -> bool:
        return self.size == 2 * self.rounding * (1 + 1j)


class Text(NamedTuple):
    at: complex
    words: Words
    size: float = 13
    anchor: Anchor = "middle"
    colour: str = palette.INK
    bold: bool = False
    angle: float = 0
    """Clockwise, in degrees."""


@dataclass(frozen=True)
class Group:
    shapes: Sequence["Shape"]
    offset: complex = 0j
    role: str = ""
    """The SVG class, by which a page's script finds it."""
    title: str = ""
    """What it stands for, shown on hovering."""
    meaning: object = field(default=None, repr=False)
    """The state or transition that the shapes draw, for a format that has words for those."""

    @cached_property
    def bounds(self) -> tuple[complex, complex]:
        """The top left and the bottom right."""
        points = [point for shape in self.shapes for point in _extremes(shape)] or [0j]
        xs, ys = [p.real for p in points], [p.imag for p in points]
        return complex(min(xs), min(ys)) + self.offset, complex(max(xs), max(ys)) + self.offset

    @property
    def size(self) -> complex:
        return self.bounds[1] - self.bounds[0]

    def at(self, corner: complex) -> "Group":
        """The group, moved so that its top left is at `corner`."""
        return replace(self, offset=self.offset + corner - self.bounds[0])


Shape = Line | Box | Text | Group


def _extremes(shape: Shape) -> Sequence[complex]:
    """Points whose bounding box is the shape's own, or for a curve nearly so."""
    match shape:
        case Group():
            return shape.bounds
        case Box(centre, size):
            return centre - size / 2, centre + size / 2
        case Line(points, curved=True):
            return [
                (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d
                for a, b, c, d in zip(*(points[i::3] for i in range(4)), strict=False)
                for t in (0, 0.25, 0.5, 0.75, 1)
            ]
        case Line(points):
            return points
        case Text(at, words, size, anchor):
            turn = cmath.rect(1, math.radians(shape.angle))
            width = text.width(words, size, shape.bold)
            ends = (-ANCHORS[anchor] * width, (1 - ANCHORS[anchor]) * width)
            return [at + complex(x, y * size) * turn for x in ends for y in (-0.6, 0.6)]


def disc(centre: complex, radius: float, pen: Pen) -> Box:
    return Box(centre, 2 * radius * (1 + 1j), pen, radius)


def _head_length(pen: Pen, scale: float) -> float:
    return (5.5 + 2.2 * pen.width) * scale


def _arrowhead(tip: complex, direction: complex, pen: Pen, scale: float) -> Line:
    """A dart, whose third point is the notch at its back."""
    back = -direction / (abs(direction) or 1) * _head_length(pen, scale)
    outline = [tip + back * corner for corner in (0, 1 + 0.36j, 0.76, 1 - 0.36j)]
    return Line(outline, filled(pen.stroke or palette.INK), closed=True)


def arrow(points: Sequence[complex], pen: Pen, scale: float = 1) -> list[Shape]:
    """Straight pieces that end in an arrowhead."""
    head = _arrowhead(points[-1], points[-1] - points[-2], pen, scale)
    return [Line([*points[:-1], head.points[2]], pen), head]


def curved_arrow(points: Sequence[complex], pen: Pen, scale: float = 1) -> list[Shape]:
    """Bézier pieces that end in an arrowhead. The line stops inside it, to keep the tip sharp."""
    kept, tip, length = list(points), points[-1], 0.8 * _head_length(pen, scale)
    while len(kept) > 4 and abs(kept[-4] - tip) < length:
        del kept[-3:]
    a, b, c, d = kept[-4:]
    near, far = 1.0, 0.0
    for _ in range(_HALVINGS):  # Bisect for the time at which the curve is `length` from its tip.
        t = (near + far) / 2
        ab, bc, cd = a + t * (b - a), b + t * (c - b), c + t * (d - c)
        abc, bcd = ab + t * (bc - ab), bc + t * (cd - bc)
        kept[-3:] = ab, abc, abc + t * (bcd - abc)  # De Casteljau's first part of the curve.
        if abs(kept[-1] - tip) >= length:
            far = t
        else:
            near = t
    head = _arrowhead(tip, tip - kept[-1], pen, scale)
    kept[-1] = head.points[2]
    return [Line(kept, pen, curved=True), head]


def beside(parts: Iterable[Group], gap: float, align: float = 0.5) -> Group:
    """Parts in a row. `align` runs from 0, level tops, to 1, level bottoms."""
    placed, x = [], 0.0
    for part in parts:
        placed.append(part.at(complex(x, -align * part.size.imag)))
        x += part.size.real + gap
    return Group(placed)


def stacked(parts: Iterable[Group], gap: float, align: float = 0.5) -> Group:
    """Parts in a column. `align` runs from 0, flush left, to 1, flush right."""
    placed, y = [], 0.0
    for part in parts:
        placed.append(part.at(complex(-align * part.size.real, y)))
        y += part.size.imag + gap
    return Group(placed)


def flowed(parts: Iterable[Group], gap: float, width: float, align: float = 0.5) -> list[Group]:
    """Parts in as many rows as the width makes necessary."""
    rows: list[list[Group]] = []
    for part in parts:
        if not rows or sum(each.size.real + gap for each in rows[-1]) + part.size.real > width:
            rows.append([])
        rows[-1].append(part)
    return [beside(row, gap, align) for row in rows]


def heading(words: Words, size: float = 15) -> Group:
    return Group([Text(0j, words, size, bold=True)])


def captioned(picture: Group, sentences: Iterable[str], size: float = 12) -> Group:
    """A picture above some sentences, which are broken to its width."""
    ems = picture.size.real / size / (1 + FONT_SLACK)
    ems = min(max(ems, 30), 70)  # Shorter or longer lines are hard to read.
    lines = [line for each in sentences for line in text.wrapped(each.split(" "), " ", ems)]
    if not lines:
        return picture
    rows = [Text(1.3j * size * i, line, size, colour=palette.MUTED) for i, line in enumerate(lines)]
    caption = Group(rows, role=CAPTION)
    slack = FONT_SLACK * caption.size.real / 2
    return stacked([picture, with_slack(caption, slack, slack)], size)


def with_slack(words: Group, left: float, right: float) -> Group:
    """Text with blank room beside it, for a viewer that sets it in a wider font than Times."""
    low, high = (corner - words.offset for corner in words.bounds)
    return replace(words, shapes=[*words.shapes, Line([low - left, high + right], Pen(None))])


def without_captions(picture: Group) -> Group:
    kept = [
        without_captions(shape) if isinstance(shape, Group) else shape
        for shape in picture.shapes
        if not (isinstance(shape, Group) and shape.role == CAPTION)
    ]
    return replace(picture, shapes=kept)


def uncoloured(picture: Group) -> Group:
    """In black and white. Only an area with no outline keeps its lightness, as a grey."""

    def plain(shape: Shape) -> Shape:
        if isinstance(shape, Group):
            return uncoloured(shape)
        if isinstance(shape, Text):
            return shape._replace(colour=palette.black_or_white(shape.colour))
        stroke, fill = shape.pen.stroke, shape.pen.fill
        if fill:
            fill = palette.black_or_white(fill) if stroke else palette.grey(fill)
        return shape._replace(pen=shape.pen._replace(stroke=stroke and palette.BLACK, fill=fill))

    return replace(picture, shapes=[*map(plain, picture.shapes)])


def key(entries: Iterable[tuple[Sequence[Shape], Words]], size: float = 12) -> list[Group]:
    """A legend's entries, each a sample that is drawn about the origin and what it means."""
    samples = [(Group(sample), words) for sample, words in entries]
    return [
        Group([sample, Text(sample.bounds[1].real + 5, words, size, "start")])
        for sample, words in samples
    ]
