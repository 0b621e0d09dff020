"""Small line and scatter charts, drawn as shapes: a report has no time to load a plotting library.

Points are complex numbers, in typographic points. The origin is the chart's bottom left corner,
and the imaginary axis points down.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import Group, Line, Pen, Shape, Text

_FONT = 12
_MOST_MARKERS = 40  # On a line of more points, the markers would hide the line.
_POLYGONS = (None, (4, 0.125), (3, 0.75), (4, 0), (3, 0.25))
"""The markers: a disc, and then the number of corners and the turn at which the first one lies."""


class Series(NamedTuple):
    name: str
    x: ArrayLike
    y: ArrayLike
    """Points that are not finite, or not positive on a logarithmic axis, are left out."""
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    """The ends of error bars."""
    style: Literal["line", "dashed", "points"] = "line"
    colour: int | None = None
    """The place in the palette, which also picks the marker; by default the series' own."""


class Axis(NamedTuple):
    label: str = ""
    log: bool = False
    percent: bool = False
    """Whether values are shares, to be shown as percentages."""
    include: tuple[float, ...] = ()
    """Values that the axis must reach, whatever the data."""
    names: Sequence[str] = ()
    """For categories: the names of the values 0, 1, 2, …"""


def chart(series: Sequence[Series], x: Axis, y: Axis, size: complex = 320 + 190j) -> Group:
    """A chart whose plotting area has the given width and height."""
    across = _Scale(x, [each.x for each in series], size.real)
    up = _Scale(y, [v for s in series for v in (s.y, s.low, s.high) if v is not None], size.imag)
    drawn: list[Shape] = []
    for place, label in up.ticks:
        drawn.append(Line([-1j * place, size.real - 1j * place], Pen(palette.RULE, width=0.7)))
        drawn.append(Text(-6 - 1j * place, label, _FONT - 1, "end", palette.MUTED))
    for place, label in across.ticks:
        drawn.append(Line([place, place + 4j], Pen(palette.MUTED, width=0.7)))
        drawn.append(Text(place + 13j, label, _FONT - 1, colour=palette.MUTED))
    left = max((text.width(label, _FONT) for _, label in up.ticks), default=0) + 18
    drawn += [
        Line([0j, size.real], Pen(palette.MUTED, width=0.7)),
        Text(size.real / 2 + 30j, x.label, _FONT),
        Text(complex(-left, -size.imag / 2), y.label, _FONT, angle=-90),
    ]
    entries = []
    for position, each in enumerate(series):
        index = position if each.colour is None else each.colour
        drawn.append(Group(_plotted(each, index, across, up), title=each.name))
        if each.name:
            sample: list[Shape] = (
                [] if each.style == "points" else [Line([-9, 9], _pen(each, index))]
            )
            if each.style == "points" or np.size(each.x) <= _MOST_MARKERS:
                sample.append(_marker(0j, index, 3))
            entries.append((sample, each.name))
    legend = shapes.flowed(shapes.key(entries, _FONT), 14, size.real)
    return shapes.stacked([*legend, Group(drawn)], 5, align=1)


def _plotted(series: Series, index: int, across: "_Scale", up: "_Scale") -> list[Shape]:
    xs = across.place(series.x)

    def points(values: ArrayLike) -> NDArray[np.complex128]:
        return xs - 1j * up.place(values)

    drawn: list[Shape] = []
    if series.low is not None and series.high is not None:
        for low, high in zip(points(series.low), points(series.high), strict=True):
            if np.isfinite(low + high):
                bar = [low - 2.5, low + 2.5, low, high, high - 2.5, high + 2.5]
                drawn.append(Line(bar, Pen(palette.series(index), width=0.8)))
    centres = [point for point in points(series.y).tolist() if cmath.isfinite(point)]
    if series.style != "points" and len(centres) > 1:
        drawn.append(Line(centres, _pen(series, index)))
    if series.style == "points" or len(centres) <= _MOST_MARKERS:
        drawn += [_marker(centre, index, 2.6) for centre in centres]
    return drawn


def _pen(series: Series, index: int) -> Pen:
    return Pen(palette.series(index), width=1.6, dashed=series.style == "dashed")


def _marker(centre: complex, index: int, radius: float) -> Shape:
    """Five shapes against eight colours, so that forty series differ."""
    pen = shapes.filled(palette.series(index))
    if (polygon := _POLYGONS[index % len(_POLYGONS)]) is None:
        return shapes.disc(centre, radius, pen)
    corners, first = polygon
    angles = (math.tau * (first + corner / corners) for corner in range(corners))
    return Line([centre + cmath.rect(1.35 * radius, a) for a in angles], pen, closed=True)


class _Scale:
    """An axis: where values stand along it, and its ticks, each a place and a label."""

    def __init__(self, axis: Axis, columns: list[ArrayLike], length: float) -> None:
        self.axis, self.length = axis, length
        values = np.concatenate([self._linear(v) for v in (*columns, axis.include)])
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        if high - low < 1e-9:
            low, high = low - 0.5, high + 0.5
        pad = 0.5 if axis.names else (high - low) * 0.04
        self.low, self.high = low - pad, high + pad
        marks = self._marks(whole=bool((values % 1 == 0).all()) and not axis.percent)
        self.ticks = [(float(self.place(mark)[0]), self._label(mark)) for mark in marks]

    def _linear(self, values: ArrayLike) -> NDArray[np.float64]:
        """Values, or on a logarithmic axis their logarithms. NaN stands for one with no place."""
        numbers = np.atleast_1d(np.asarray(values, float))
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        return np.log10(np.where(numbers > 0, numbers, np.nan)) if self.axis.log else numbers

    def place(self, values: ArrayLike) -> NDArray[np.float64]:
        return (self._linear(values) - self.low) / (self.high - self.low) * self.length

    def _marks(self, whole: bool) -> list[float]:
        if self.axis.names:
            return list(range(len(self.axis.names)))
        if not self.axis.log:
            return _round_numbers(self.low, self.high, whole)
        if self.high - self.low < 0.7:  # Under a factor of 5, the 1s, 2s and 5s are too few.
            return _round_numbers(10**self.low, 10**self.high, False)
        if self.high - self.low > 2.5:  # Over a factor of 300, they are too many.
            return [10.0**power for power in _round_numbers(self.low, self.high, True)]
        powers = range(math.floor(self.low), math.ceil(self.high))
        marks = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
        return [mark for mark in marks if self.low <= math.log10(mark) <= self.high]

    def _label(self, mark: float) -> text.Words:
        if self.axis.names:
            return self.axis.names[int(mark)]
        if self.axis.percent:
            return f"{round(100 * mark, 9):g}%".replace("-", "−")
        if self.axis.log and not 1e-3 <= mark < 1e6 and math.log10(mark).is_integer():
            return text.Span("10"), text.Span(f"{math.log10(mark):g}".replace("-", "−"), level=1)
        return f"{mark:,.10g}".replace("-", "−")


def _round_numbers(low: float, high: float, whole: bool) -> list[float]:
    """At most seven multiples of 1, 2 or 5 times a power of ten."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(digit * unit for digit in (1, 2, 5, 10) if (high - low) / (digit * unit) <= 6.5)
    step = max(step, 1) if whole else step
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
