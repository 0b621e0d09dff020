"""A picture as plain shapes, which each backend writes in its own format, and ways to arrange them.

A point or a size is a complex number x + yj, in typographic points, with y pointing down. A
direction is a complex number of length 1. An em is the size of the type in which a text is set.
"""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, TypeVar

from dmmkit.drawing import palette, text
from dmmkit.drawing.text import Words

Value = TypeVar("Value")
Align = Literal["left", "top", "middle", "right"]

LEFT, RIGHT, ABOVE, BELOW = -1, 1, -1j, 1j
SMALL, NORMAL, LARGE = 11, 13, 15  # Sizes of type: for axes and tags, labels, and titles.
MARGIN = 8 + 8j  # The blank border round a picture.
POINTS_AN_INCH = 72  # As in PostScript and Graphviz.
PAGE_WIDTH = 10 * POINTS_AN_INCH  # A page on its side.
GAP = 16  # Between parts of a picture that belong together. Separate pictures get twice as much.
FONT_SLACK = 0.25  # The share by which a viewer that lacks Times may set a text wider.
_TEXT_GAP = 0.35  # In ems, between a point and a text that stands beside it.
_BASELINE = 0.33  # In ems, from the middle of a line of Times down to its baseline.
_TEXT_HEIGHT = 1.2  # In ems, with room for accents, tails and subscripts.
_CAPTION_SIZE = 12  # A caption is a little smaller than the labels above it.
_FEWEST_EMS, _MOST_EMS = 30, 70  # A caption's lines are hard to read outside this range.
_ALIGNED = {"left": 0, "top": 0, "middle": 0.5, "right": 1}  # As shares of a width or a height.
_ARROWHEAD = (0, 1 + 0.36j, 0.76, 1 - 0.36j)
"""An arrowhead of length 1 that points left: its tip, a barb, its notch and the other barb."""


class Pen(NamedTuple):
    stroke: str | None = palette.INK
    fill: str | None = None
    width: float = 1.0
    dashed: bool = False
    opacity: float = 1.0


BLANK = Pen(None)  # What this pen draws only takes up room.
FINE = Pen(palette.MUTED, width=0.6)  # For axes and frames, which should not draw the eye.


def filled(colour: str) -> Pen:
    return Pen(None, colour)


class Line(NamedTuple):
    points: Sequence[complex]
    pen: Pen = Pen()
    curved: bool = False  # The points are then a start, and three more for each Bézier piece.
    closed: bool = False


class Box(NamedTuple):
    centre: complex
    size: complex
    pen: Pen = Pen()
    rounding: float = 0  # The radius of its corners.

    @property
    def is_circle(self) -> bool:
        return self.size == 2 * self.rounding * (1 + 1j)


class Text(NamedTuple):
    """One line of text. It is centred on its point, unless it is to stand on one `side` of it."""

    at: complex
    words: Words
    side: complex = 0
    size: float = NORMAL
    colour: str = palette.INK
    bold: bool = False
    angle: float = 0  # Clockwise, in degrees. The side turns with the text.

    def point(self, step: complex = 0) -> complex:
        """The point that is a `step` from where the line begins, ends or is centred."""
        shift = self.size * (self.side * _TEXT_GAP + 0.5j * self.side.imag)
        return self.at + (shift + step) * cmath.rect(1, math.radians(self.angle))

    @property
    def base(self) -> complex:
        """The point of the baseline at which the line begins, ends or is centred."""
        return self.point(1j * _BASELINE * self.size)


@dataclass(frozen=True)
class Group:
    shapes: Sequence["Shape"]
    offset: complex = 0j
    role: str = ""  # The SVG class, by which a page's script finds it.
    title: str = ""  # What it stands for, which SVG shows on hovering.
    meaning: object = field(default=None, repr=False)
    """The state or transition that the shapes draw, since TikZ has its own words for those."""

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
        return Group([self], corner - self.bounds[0])


Shape = Line | Box | Text | Group


def _extremes(shape: Shape) -> Sequence[complex]:
    """Points whose bounding box is the shape's own, or for a curve nearly so."""
    match shape:
        case Group():
            return shape.bounds
        case Box(centre, size):
            return centre - size / 2, centre + size / 2
        case Line(points, _, curved):
            return _along(points, steps=4) if curved else points
        case Text(_, words, side, size):
            width, height = text.width(words, size, shape.bold), _TEXT_HEIGHT * size
            ends = side.real - 1, side.real + 1  # From its point, in halves of its width.
            return [shape.point(complex(x * width, y * height) / 2) for x in ends for y in (-1, 1)]


def _along(curve: Sequence[complex], steps: int) -> list[complex]:
    """Points on a curve, `steps` + 1 on each Bézier piece, whose control points are a to d."""
    return [
        (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d
        for a, b, c, d in zip(*(curve[i::3] for i in range(4)), strict=False)
        for t in (step / steps for step in range(steps + 1))
    ]


def disc(centre: complex, radius: float, pen: Pen) -> Box:
    return Box(centre, 2 * radius * (1 + 1j), pen, radius)


def arrow(
    points: Sequence[complex], pen: Pen, *, scale: float = 1, curved: bool = False
) -> list[Shape]:
    """A line and its arrowhead. The line stops at the head's notch, to keep the tip sharp."""
    length = (5.5 + 2.2 * pen.width) * scale  # A heavier line needs a larger head.
    tip = points[-1]
    while curved and len(points) > 4 and abs(points[-4] - tip) < length:
        points = points[:-3]  # This piece of the curve lies within the head.
    trail = _along(points[-4:], steps=16) if curved else points
    behind = next((point for point in reversed(trail) if abs(point - tip) > length / 2), trail[0])
    head = [tip + cmath.rect(length, cmath.phase(behind - tip)) * corner for corner in _ARROWHEAD]
    shaft = Line([*points[:-1], head[2]], pen, curved)  # head[2] is the notch.
    return [shaft, Line(head, filled(pen.stroke or palette.INK), closed=True)]


def runs(values: Iterable[Value]) -> Iterator[tuple[Value, int, int]]:
    """Each run of equal values, to be drawn as one shape: its value, its beginning and its end."""
    end = 0
    for value, run in groupby(values):
        begin, end = end, end + len(list(run))
        yield value, begin, end


def beside(parts: Iterable[Group], *, gap: float = GAP, align: Align = "middle") -> Group:
    placed, x = [], 0.0
    for part in parts:
        placed.append(part.at(complex(x, -_ALIGNED[align] * part.size.imag)))
        x += part.size.real + gap
    return Group(placed)


def stacked(parts: Iterable[Group], *, gap: float = GAP, align: Align = "middle") -> Group:
    placed, y = [], 0.0
    for part in parts:
        placed.append(part.at(complex(-_ALIGNED[align] * part.size.real, y)))
        y += part.size.imag + gap
    return Group(placed)


def in_rows(
    parts: Iterable[Group], *, width: float, gap: float = 2 * GAP, align: Align = "top"
) -> list[Group]:
    """Parts in as many rows as the width makes necessary."""
    rows: list[list[Group]] = []
    for part in parts:
        if not rows or sum(each.size.real + gap for each in rows[-1]) + part.size.real > width:
            rows.append([])
        rows[-1].append(part)
    return [beside(row, gap=gap, align=align) for row in rows]


def titled(picture: Group, title: str) -> Group:
    return stacked([Group([Text(0j, title, size=LARGE, bold=True)]), picture], gap=GAP / 2)


def caption(lines: Sequence[Words], size: float, colour: str = palette.INK) -> Group:
    """Centred lines that a picture can do without, with room for a font wider than Times."""
    pitch = 1.3j * size  # The usual distance between the lines of a paragraph.
    rows = [Text(pitch * row, line, size=size, colour=colour) for row, line in enumerate(lines)]
    half_width = (1 + FONT_SLACK) * Group(rows).size.real / 2
    return Group([*rows, Line([-half_width, half_width], BLANK)], role="caption")


def captioned(picture: Group, sentences: Iterable[str], size: float = _CAPTION_SIZE) -> Group:
    """A picture above some sentences, which are broken to its width."""
    ems = picture.size.real / size / (1 + FONT_SLACK)
    ems = min(max(ems, _FEWEST_EMS), _MOST_EMS)
    lines = [line for each in sentences for line in text.wrapped(each.split(" "), " ", ems)]
    return stacked([picture, caption(lines, size, palette.MUTED)], gap=size) if lines else picture


def key_entry(sample: Sequence[Shape], meaning: Words, size: float = _CAPTION_SIZE) -> Group:
    """One entry of a key: a sample that is drawn about the origin, and what it means."""
    return Group([*sample, Text(Group(sample).bounds[1].real, meaning, side=RIGHT, size=size)])


def without_captions(picture: Group) -> Group:
    kept = [
        without_captions(shape) if isinstance(shape, Group) else shape
        for shape in picture.shapes
        if not (isinstance(shape, Group) and shape.role == "caption")
    ]
    return replace(picture, shapes=kept)


def uncoloured(picture: Group) -> Group:
    """The picture in black and white. Only an area with no outline becomes a grey as light."""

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
