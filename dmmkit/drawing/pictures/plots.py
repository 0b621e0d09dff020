"""Small line and scatter charts, drawn as shapes: a report has no time to load a plotting library.

A point is a complex number x + yj, in typographic points, with y pointing down. The origin is the
chart's bottom left corner.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import ABOVE, BELOW, GAP, LEFT, SMALL, Group, Line, Pen, Shape, Text

_SIZE = 320 + 190j  # Two charts of this width and height, with their axes, fit across a page.
_TICK = 4  # The length of a tick on an axis.
_LINE_WIDTH = 1.6  # The data's lines are heavier than all others.
_MARKER, _CORNER = 2.6, 3.5  # The radius of a disc, and that of a polygon of about its area.
_MARGIN = 0.04  # An axis runs on by this share of its data's range, so that no marker lies on it.
_MOST_STEPS = 6.5  # Along an axis. The labels of more ticks would touch.
_MOST_MARKERS = 40  # On a line of more points, the markers would hide the line.
_POLYGONS = (None, (4, 0.125), (3, 0.75), (4, 0), (3, 0.25))
"""The markers: a disc, then polygons as (corners, the first one's angle in whole turns)."""


class Series(NamedTuple):
    name: str
    x: ArrayLike
    y: ArrayLike  # A point that is not finite, or not positive on a logarithmic axis, is left out.
    low: ArrayLike | None = None  # This and the next are the ends of error bars.
    high: ArrayLike | None = None
    style: Literal["line", "dashed", "points"] = "line"
    colour: int | None = None  # Its place in the palette, which also picks the marker.


class Axis(NamedTuple):
    label: str = ""
    log: bool = False
    percent: bool = False  # Whether values are shares, to be shown as percentages.
    include: tuple[float, ...] = ()  # Values that the axis must reach, whatever the data.
    names: Sequence[str] = ()  # For categories: the names of the values 0, 1, 2, …


def chart(series: Sequence[Series], x: Axis, y: Axis, size: complex = _SIZE) -> Group:
    """A chart whose plotting area has the given width and height."""
    across = _Scale(x, [each.x for each in series], size.real)
    up = _Scale(y, [v for s in series for v in (s.y, s.low, s.high) if v is not None], size.imag)
    drawn: list[Shape] = []
    for place, label in up.ticks:
        drawn.append(Line([-1j * place, size.real - 1j * place], Pen(palette.RULE)))
        drawn.append(Text(-1j * place, label, side=LEFT, size=SMALL, colour=palette.MUTED))
    for place, label in across.ticks:
        drawn.append(Line([place, place + 1j * _TICK], shapes.FINE))
        drawn.append(Text(place + 1j * _TICK, label, side=BELOW, size=SMALL, colour=palette.MUTED))
    top_left, bottom_right = Group(drawn).bounds
    drawn += [
        Line([0j, size.real], shapes.FINE),
        Text(complex(size.real / 2, bottom_right.imag), x.label, side=BELOW),
        Text(complex(top_left.real, -size.imag / 2), y.label, side=ABOVE, angle=-90),
    ]
    entries = []
    for position, each in enumerate(series):
        index = position if each.colour is None else each.colour
        drawn.append(Group(_plotted(each, index, across, up), title=each.name))
        if each.name:
            sample = list(_line([-GAP / 2, GAP / 2], each, index, marked=[0j]))
            entries.append(shapes.key_entry(sample, each.name))
    key = shapes.in_rows(entries, width=size.real, gap=GAP, align="middle")
    return shapes.stacked([*key, Group(drawn)], gap=_TICK, align="right")


def _plotted(series: Series, index: int, across: "_Scale", up: "_Scale") -> list[Shape]:
    def points(values: ArrayLike) -> list[complex]:
        return list(across.place(series.x) - 1j * up.place(values))

    drawn: list[Shape] = []
    if series.low is not None and series.high is not None:
        for low, high in zip(points(series.low), points(series.high), strict=True):
            if cmath.isfinite(low + high):
                bar = [low - _MARKER, low + _MARKER, low, high, high - _MARKER, high + _MARKER]
                drawn.append(Line(bar, Pen(palette.series(index))))
    centres = [point for point in points(series.y) if cmath.isfinite(point)]
    return [*drawn, *_line(centres, series, index, centres)]


def _line(
    points: Sequence[complex], series: Series, index: int, marked: Sequence[complex]
) -> Iterator[Shape]:
    """A line through some points and markers on others, as far as the series' style has those."""
    if series.style != "points" and len(points) > 1:
        is_dashed = series.style == "dashed"
        yield Line(points, Pen(palette.series(index), width=_LINE_WIDTH, dashed=is_dashed))
    if series.style == "points" or np.size(series.x) <= _MOST_MARKERS:
        yield from (_marker(centre, index) for centre in marked)


def _marker(centre: complex, index: int) -> Shape:
    """Five shapes against eight colours, so that forty series differ."""
    pen = shapes.filled(palette.series(index))
    if (polygon := _POLYGONS[index % len(_POLYGONS)]) is None:
        return shapes.disc(centre, _MARKER, pen)
    corners, first = polygon
    angles = (math.tau * (first + corner / corners) for corner in range(corners))
    return Line([centre + cmath.rect(_CORNER, angle) for angle in angles], pen, closed=True)


class _Scale:
    """An axis: where values stand along it, and its ticks, each a place and a label."""

    def __init__(self, axis: Axis, columns: list[ArrayLike], length: float) -> None:
        self.axis, self.length = axis, length
        values = np.concatenate([self._linear(v) for v in (*columns, axis.include)])
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        if high - low < 1e-9:  # All values are the same, but for rounding.
            low, high = low - 0.5, high + 0.5
        pad = 0.5 if axis.names else (high - low) * _MARGIN
        self.low, self.high = low - pad, high + pad
        marks = self._tick_values(whole=bool((values % 1 == 0).all()) and not axis.percent)
        self.ticks = [(float(self.place(mark)[0]), self._label(mark)) for mark in marks]

    def _linear(self, values: ArrayLike) -> NDArray[np.float64]:
        """Values, or on a logarithmic axis their logarithms. NaN stands for one with no place."""
        numbers = np.atleast_1d(np.asarray(values, float))
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        return np.log10(np.where(numbers > 0, numbers, np.nan)) if self.axis.log else numbers

    def place(self, values: ArrayLike) -> NDArray[np.float64]:
        return (self._linear(values) - self.low) / (self.high - self.low) * self.length

    def _tick_values(self, whole: bool) -> list[float]:
        if self.axis.names:
            return list(range(len(self.axis.names)))
        if not self.axis.log:
            return _round_numbers(self.low, self.high, whole)
        if self.high - self.low < 0.7:  # Under a factor of 5, the 1s, 2s and 5s are too few.
            return _round_numbers(10**self.low, 10**self.high, whole=False)
        if self.high - self.low > 2.5:  # Over a factor of 300, they are too many.
            return [10.0**power for power in _round_numbers(self.low, self.high, whole=True)]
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
    unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_STEPS))
    step = next(digit * unit for digit in (1, 2, 5, 10) if high - low <= _MOST_STEPS * digit * unit)
    step = max(step, 1) if whole else step
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
