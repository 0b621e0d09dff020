"""A network's layers, from the input up to the output, beside heat maps of its weights.

A layer is a row of units. If the next layer also reads their past values, each unit is followed by
a line of delays, and each value on that line is a tap. A matrix is `by_tap` if its columns are
taps. A point or a size is a complex number x + yj, in typographic points, with y pointing down.
"""

from collections.abc import Iterator, Sequence
from itertools import count, product

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures.gates import BODY, DELAY_SIZE, WIRE, delay_box
from dmmkit.drawing.shapes import ABOVE, BELOW, GAP, LEFT, RIGHT, SMALL, Box, Group, Line, Pen, Text
from dmmkit.errors import LearnerError
from dmmkit.models.architecture import Architecture, Layer, WeightMap
from dmmkit.support.phrases import counted

_REPORT_WIDTH = 920  # That of a report's page.
_MOST_ITEMS = 12  # So many units and delays fit in a row. The middle of a longer one is left out.
_PLAIN_UNITS, _DELAYED_UNITS = 9, 3  # Of those, so many may be units: fewer if each has delays.
_PITCH = 42  # Between two of them: a delay's box, and an arrow.
_RADIUS = DELAY_SIZE.imag / 2  # A unit is as high as a delay's box.
_RISE = 92  # Between two layers, which lets the lines between them fan out.
_LINK = shapes.FINE._replace(opacity=0.6)  # Those lines are many, so they are faint.
_MOST_MAPS = 4  # More heat maps would dwarf the network.
_MOST_UNITS = 48  # In a heat map with more rows or columns, cells would be too small to see.
_MOST_TAPS = 40  # Of a longer delay line, a heat map shows up to half this many: the strongest.
_CELL = 24  # The side of a heat map's cell, unless the map would then exceed _MAP_SIZE.
_MAP_SIZE = 240  # Two maps of this side fit half a page. A map of taps may be twice as wide.
_COLOURED, _SIGNED, _DARK = 0.01, 0.2, 0.55
"""Above these shares of the largest weight, a cell gets a colour, a + or −, and white type."""
_BAR_SIZE, _BAR_STEPS = 8 + 60j, 21  # The scale of colours, in bands that are too thin to notice.


def network(architecture: Architecture) -> Group:
    layers = shapes.titled(_layers(architecture.layers), architecture.title)
    if not architecture.weights:
        return layers
    maps = map(_heat_map, architecture.weights[:_MOST_MAPS])
    width = _MAP_SIZE * 1.5 if architecture.weights[0].by_tap else shapes.PAGE_WIDTH
    weights = shapes.stacked(shapes.in_rows(maps, width=width))
    is_narrow = layers.size.real + weights.size.real < _REPORT_WIDTH
    return (shapes.beside if is_narrow else shapes.stacked)([layers, weights], gap=2 * GAP)


def _layers(layers: Sequence[Layer]) -> Group:
    rows, units, sources = zip(*map(_row, layers, range(len(layers))), strict=True)
    drawn: list[shapes.Shape] = [
        Line([source + _RADIUS * ABOVE, unit + _RADIUS * BELOW], _LINK)
        for below, above in zip(sources, units[1:], strict=False)
        for source, unit in product(below, above)
    ]
    drawn += rows
    for level, layer in enumerate(layers):
        if layer.feedback:
            drawn += _feedback(rows[level], -level * _RISE)
    for unit in units[0]:
        drawn += shapes.arrow([unit + _PITCH * BELOW, unit + _RADIUS * BELOW], Pen())
    for unit in units[-1]:
        drawn += shapes.arrow([unit + _RADIUS * ABOVE, unit + _PITCH * ABOVE], Pen())
    top = 1j * (units[-1][0].imag - _PITCH)
    drawn.append(Text(top, text.signal("y"), side=ABOVE, size=shapes.LARGE))
    roles, right = {len(layers) - 1: "Output", 0: "Input"}, Group(drawn).bounds[1].real + GAP
    for level, layer in enumerate(layers):
        lines = [Text(0j, roles.get(level, "Hidden"), side=RIGHT, bold=True)]
        lines += [Text(0j, fact, side=RIGHT, colour=palette.MUTED) for fact in _facts(layer)]
        facts = shapes.stacked((Group([line]) for line in lines), gap=0, align="left")
        drawn.append(facts.at(complex(right, -level * _RISE - facts.size.imag / 2)))
    return Group(drawn)


def _facts(layer: Layer) -> Iterator[str]:
    yield counted(layer.units, f"{layer.activation} unit".strip())
    if layer.taps > 1:
        delays = counted(layer.taps - 1, "delay")
        yield f"{delays} each" if layer.units > 1 else delays
    if layer.feedback:
        yield "feedback chosen by the input" if layer.second_order else "with feedback"


def _elided(length: int, most: int) -> list[int | None]:
    """Positions from 0, with None in place of those that do not fit."""
    return [*range(length)] if length <= most else [*range(most - 2), None, length - 1]


def _row(layer: Layer, level: int) -> tuple[Group, list[complex], list[complex]]:
    """A layer's shapes, the centres of its units, and those of all that the next layer reads."""
    shown = _elided(layer.units, _PLAIN_UNITS if layer.taps == 1 else _DELAYED_UNITS)
    taps = _elided(layer.taps, _MOST_ITEMS // (len(shown) - shown.count(None)))
    # Tap 0 is the unit itself, and any other a delay's box. None stands for an ellipsis.
    items = [(unit, tap) for unit in shown for tap in ([None] if unit is None else taps)]
    drawn: list[shapes.Shape] = []
    units, sources, half = [], [], DELAY_SIZE.real / 2
    for position, (unit, tap) in enumerate(items):
        at = complex(_PITCH * (position - (len(items) - 1) / 2), -level * _RISE)
        if tap != 0 and unit is not None:
            drawn += shapes.arrow([at - _PITCH + half, at - half], WIRE)
        if tap is None:
            drawn.append(Text(at, "…"))
            continue
        sources.append(at)
        if tap == 0:
            units.append(at)
            pen = BODY if level == 0 else BODY._replace(fill=palette.tint(0))
            drawn.append(shapes.disc(at, _RADIUS, pen))
        else:
            drawn += delay_box(at)
        if level == 0 and layer.taps > 1:  # The first tap's name makes way for the input's arrow.
            side = 0 if tap else LEFT
            drawn.append(Text(at + 2 * _RADIUS * BELOW, text.signal(f"u{tap}"), side=side))
    return Group(drawn), units, sources


def _feedback(row: Group, y: float) -> list[shapes.Shape]:
    """A frame round the layer, and a wire from it through a delay and back."""
    size, left = complex(row.size.real + GAP, 4 * _RADIUS), complex(row.bounds[0].real - GAP / 2, y)
    frame = Box(left + size.real / 2, size, Pen(palette.BLUE, dashed=True), rounding=GAP / 2)
    out, back = left + GAP * ABOVE, left + GAP * BELOW
    wire = shapes.arrow([out, out - _PITCH, back - _PITCH, back], Pen(palette.BLUE))
    return [frame, *wire, *delay_box(left - _PITCH)]


def _columns(values: NDArray[np.float64], by_tap: bool) -> NDArray[np.intp]:
    """The columns to show. Of a long delay line, those are the taps with most weight."""
    if not by_tap or values.shape[1] <= _MOST_TAPS:
        return np.arange(min(values.shape[1], _MOST_UNITS))
    strength = abs(values).max(axis=0)
    n_shown = min(max(np.count_nonzero(strength), 1), _MOST_TAPS // 2)
    return np.sort((-strength).argsort(kind="stable")[:n_shown])


def _heat_map(weights: WeightMap) -> Group:
    """A matrix as coloured cells, with a row for each unit and a column for each of its sources."""
    values = np.nan_to_num(np.atleast_2d(np.asarray(weights.values, float)), posinf=0, neginf=0)
    if values.ndim != 2 or not values.size:
        raise LearnerError(
            f"The weights {weights.title!r} are no matrix: their shape is {values.shape}."
        )
    columns = _columns(values, weights.by_tap)
    shown = values[:_MOST_UNITS, columns]
    (n_rows, n_columns), largest = shown.shape, float(abs(shown).max()) or 1.0
    cell_width = min(_CELL, (2 if weights.by_tap else 1) * _MAP_SIZE / n_columns)
    cell = complex(cell_width, min(cell_width, _MAP_SIZE / n_rows))
    size = complex(cell.real * n_columns, cell.imag * n_rows)  # The map's top left is at 0.
    drawn: list[shapes.Shape] = [
        Text(size.real / 2, weights.title, side=ABOVE, bold=True),
        *_cells(shown / largest, cell),
        Box(centre=size / 2, size=size, pen=shapes.FINE),
        *_column_axis(columns, weights.by_tap, cell.real, size),
        *_row_axis(n_rows, cell.imag),
        *_colour_bar(complex(size.real + GAP, size.imag / 2), largest),
    ]
    notes = []
    if n_rows < len(values):
        notes.append(f"These are the first {n_rows} of {len(values):,} units.")
    if n_columns < values.shape[1]:
        which = "strongest" if weights.by_tap else "first"
        rest = "" if np.delete(values, columns, axis=1).any() else "; the others are zero"
        notes.append(f"These are the {which} {n_columns} of {values.shape[1]:,} columns{rest}.")
    return shapes.captioned(Group(drawn), notes)


def _cells(shares: NDArray[np.float64], cell: complex) -> Iterator[shapes.Shape]:
    """A cell of this size for each weight, which is given as a share of the largest."""
    for (row, column), share in np.ndenumerate(shares):
        centre = complex(cell.real * (column + 0.5), cell.imag * (row + 0.5))
        if abs(share) > _COLOURED:
            yield Box(centre, cell, shapes.filled(palette.diverging(share)))
        if abs(share) > _SIGNED and cell.imag > SMALL:  # The sign survives grey print.
            colour = palette.PAPER if abs(share) > _DARK else palette.INK
            yield Text(centre, "+" if share > 0 else "−", size=SMALL, colour=colour)


def _column_axis(
    columns: NDArray[np.intp], by_tap: bool, pitch: float, size: complex
) -> Iterator[Text]:
    numbers = columns if by_tap else columns + 1  # Delays count from 0, and units from 1.
    for place in range(0, len(columns), _stride(pitch, room=2 * SMALL)):
        at = complex(pitch * (place + 0.5), size.imag)
        yield Text(at, str(numbers[place]), side=BELOW, size=SMALL)
    at, title = complex(size.real / 2, size.imag + GAP), "delay" if by_tap else "from unit"
    yield Text(at, title, side=BELOW, size=SMALL, colour=palette.MUTED)


def _row_axis(n_rows: int, pitch: float) -> Iterator[Text]:
    if n_rows > 1:
        for row in range(0, n_rows, _stride(pitch, room=SMALL)):
            yield Text(1j * pitch * (row + 0.5), str(row + 1), side=LEFT, size=SMALL)
        at = 0.5j * (pitch * n_rows) - GAP  # The title is turned, so that above it is the left.
        yield Text(at, "to unit", side=ABOVE, size=SMALL, colour=palette.MUTED, angle=-90)


def _stride(pitch: float, room: float) -> int:
    """The fewest cells, as a power of two, that give an axis label the `room` that it needs."""
    return next(2**power for power in count() if 2**power * pitch >= room)


def _colour_bar(middle: complex, largest: float) -> Iterator[shapes.Shape]:
    band = complex(_BAR_SIZE.real, 1.5 * _BAR_SIZE.imag / _BAR_STEPS)  # Overlaps hide the seams.
    top = ABOVE * _BAR_SIZE.imag / 2
    for value in np.linspace(1, -1, _BAR_STEPS):
        yield Box(middle + value * top, band, shapes.filled(palette.diverging(value)))
    for value in (1, 0, -1):
        label = f"{value * largest:.2g}".replace("-", "−")
        yield Text(middle + band.real / 2 + value * top, label, side=RIGHT, size=SMALL)
