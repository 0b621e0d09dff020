"""A network's layers, from the input up to the output, beside heat maps of its weights.

A layer is a row of units. If the next layer also reads their past values, each unit is followed by
a line of delays, and each value on that line is a tap. Points are complex numbers, in typographic
points, with the imaginary axis pointing down.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures.gates import delay_box
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import Span
from dmmkit.errors import LearnerError
from dmmkit.models.architecture import Architecture, Layer, WeightMap
from dmmkit.support.phrases import counted

_MOST_ITEMS = 12  # So many units and delays fit in a row. The middle of a longer one is left out.
_PITCH = 42  # Between two of them: a delay's box, and an arrow.
_RADIUS = 12  # Of a unit.
_RISE = 92  # Between two layers, which lets the lines between them fan out.
_MOST_MAPS = 4  # More heat maps would dwarf the network.
_MOST_UNITS = 48  # In a heat map with more rows or columns, cells would be too small to see.
_MOST_TAPS = 40  # Of a longer delay line, a heat map shows only the strongest taps.
_PAGE_WIDTH = 920  # That of a report's page.


def network(architecture: Architecture) -> Group:
    layers = shapes.stacked([shapes.heading(architecture.title), _layers(architecture.layers)], 10)
    if not architecture.weights:
        return layers
    weights = _weights(architecture.weights)
    if layers.size.real + weights.size.real < _PAGE_WIDTH:
        return shapes.beside([layers, weights], 36)
    return shapes.stacked([layers, weights], 24)


def _layers(layers: Sequence[Layer]) -> Group:
    rows, units, sources = zip(*map(_row, layers, range(len(layers))), strict=True)
    drawn: list[Shape] = [
        Line([source, unit + _RADIUS * 1j], Pen(palette.MUTED, width=0.5, opacity=0.6))
        for below, above in zip(sources, units[1:], strict=False)
        for source, unit in product(below, above)
    ]
    drawn += rows
    for level, layer in enumerate(layers):
        if layer.feedback:
            drawn += _feedback(rows[level], -level * _RISE)
    for unit in units[0]:
        drawn += shapes.arrow([unit + 36j, unit + _RADIUS * 1j], Pen())
    for unit in units[-1]:
        drawn += shapes.arrow([unit - _RADIUS * 1j, unit - 36j], Pen())
    drawn.append(Text(complex(0, units[-1][0].imag - 47), (Span("y", italic=True),), 15))
    roles = {len(layers) - 1: "Output", 0: "Input"}
    right = Group(drawn).bounds[1].real + 18
    for level, layer in enumerate(layers):
        lines = [roles.get(level, "Hidden"), *_facts(layer)]
        for row_number, line in enumerate(lines):
            at = complex(right, -level * _RISE + 14 * (row_number - (len(lines) - 1) / 2))
            colour = palette.MUTED if row_number else palette.INK
            drawn.append(Text(at, line, 12.5, "start", colour, bold=not row_number))
    return Group(drawn)


def _facts(layer: Layer) -> list[str]:
    facts = [counted(layer.units, f"{layer.activation} unit".strip())]
    if layer.taps > 1:
        delays = counted(layer.taps - 1, "delay")
        facts.append(f"{delays} each" if layer.units > 1 else delays)
    if layer.feedback:
        facts.append("feedback chosen by the input" if layer.second_order else "with feedback")
    return facts


def _elided(count: int, most: int) -> list[int | None]:
    """Positions from 0, with None in place of those that do not fit."""
    return [*range(count)] if count <= most else [*range(most - 2), None, count - 1]


def _row(layer: Layer, level: int) -> tuple[Group, list[complex], list[complex]]:
    """A layer's shapes, the centres of its units, and the points from which the next one reads."""
    shown = _elided(layer.units, 9 if layer.taps == 1 else 3)
    taps = _elided(layer.taps, _MOST_ITEMS // (len(shown) - shown.count(None)))
    drawn: list[Shape] = []
    units, sources, x = [], [], 0.0
    for unit in shown:
        for tap in taps if unit is not None else [None]:
            at = complex(x, -level * _RISE)
            if tap != 0 and unit is not None:
                drawn += shapes.arrow([at - _PITCH + 13, at - 13], Pen(width=0.9), 0.7)
            if tap is None:
                drawn.append(Text(at - 3j, "…", 16))
            elif tap:
                drawn += delay_box(at)
                sources.append(at - 11j)
            else:
                fill = palette.tint(0) if level else palette.STATE
                drawn.append(shapes.disc(at, _RADIUS, Pen(fill=fill, width=1.1)))
                units.append(at)
                sources.append(at - _RADIUS * 1j)
            if tap is not None and level == 0 and layer.taps > 1:
                below = at + 22j if tap else at + 22j - 12  # The first makes way for the arrow.
                drawn.append(Text(below, text.indexed("u", tap), 13))
            x += _PITCH
        if layer.taps > 1:
            x += 10
    shift = -(sources[0].real + sources[-1].real) / 2
    return Group(drawn, shift), [u + shift for u in units], [s + shift for s in sources]


def _feedback(row: Group, y: float) -> list[Shape]:
    """A frame round the layer, and a wire from it through a delay and back."""
    left, size = row.bounds[0].real - 8, complex(row.size.real + 16, 44)
    wire = [complex(left + x, y + dy) for x, dy in ((0, -17), (-42, -17), (-42, 17), (0, 17))]
    frame = Box(complex(left + size.real / 2, y), size, Pen(palette.BLUE, dashed=True), 8)
    delay = delay_box(complex(left - 42, y), size=26 + 20j)
    return [frame, *shapes.arrow(wire, Pen(palette.BLUE, width=1.3)), *delay]


def _weights(matrices: Sequence[WeightMap]) -> Group:
    maps = [_heat_map(weights) for weights in matrices[:_MOST_MAPS]]
    return shapes.stacked(shapes.flowed(maps, 28, 380 if matrices[0].by_tap else 640, 0), 16)


def _matrix(weights: WeightMap) -> NDArray[np.float64]:
    values = np.atleast_2d(np.asarray(weights.values, float))
    if values.ndim != 2 or not values.size:
        raise LearnerError(
            f"The weights {weights.title!r} are no matrix: their shape is {values.shape}."
        )
    return np.nan_to_num(values, posinf=0, neginf=0)


def _columns(values: NDArray[np.float64], by_tap: bool) -> NDArray[np.intp]:
    """The columns to show. Of a long delay line, those are the taps with most weight."""
    if not by_tap or values.shape[1] <= _MOST_TAPS:
        return np.arange(min(values.shape[1], _MOST_UNITS))
    strength = abs(values).max(axis=0)
    count = min(max(np.count_nonzero(strength), 1), _MOST_TAPS // 2)
    return np.sort((-strength).argsort(kind="stable")[:count])


def _heat_map(weights: WeightMap) -> Group:
    """A matrix as coloured cells, with a row for each unit and a column for each of its sources."""
    values = _matrix(weights)
    columns = _columns(values, weights.by_tap)
    part = values[:_MOST_UNITS, columns]
    (height, width), largest = part.shape, float(abs(part).max()) or 1.0
    across = min(24, (480 if weights.by_tap else 220) / width)  # The width of a cell.
    down = min(across, 260 / height)
    size = complex(across * width, down * height)
    drawn: list[Shape] = [Text(size.real / 2 - 13j, weights.title, 13, bold=True)]
    for (y, x), value in np.ndenumerate(part / largest):
        centre = complex(across * (x + 0.5), down * (y + 0.5))
        if abs(value) > 0.01:
            drawn.append(
                Box(centre, complex(across, down), shapes.filled(palette.diverging(value)))
            )
        if abs(value) > 0.2 and min(across, down) >= 12:  # The sign survives grey print.
            colour = palette.PAPER if abs(value) > 0.55 else palette.INK
            drawn.append(Text(centre, "+" if value > 0 else "−", 11, colour=colour))
    drawn.append(Box(size / 2, size, Pen(palette.MUTED, width=0.7)))
    for x in range(0, width, _stride(across, 20)):
        name = str(columns[x] if weights.by_tap else columns[x] + 1)  # Units count from 1.
        drawn.append(Text(complex(across * (x + 0.5), size.imag + 9), name, 11))
    source = "delay" if weights.by_tap else "from unit"
    drawn.append(Text(complex(size.real / 2, size.imag + 22), source, 11, colour=palette.MUTED))
    if height > 1:
        for y in range(0, height, _stride(down, 12)):
            drawn.append(Text(complex(-5, down * (y + 0.5)), str(y + 1), 11, "end"))
        drawn.append(Text(-26 + 0.5j * size.imag, "to unit", 11, colour=palette.MUTED, angle=-90))
    drawn += _colour_bar(
        complex(size.real + 12, size.imag / 2), max(40, min(size.imag, 110)), largest
    )
    notes = []
    if height < len(values):
        notes.append(f"These are the first {height} of {len(values):,} units.")
    if width < values.shape[1]:
        which = "strongest" if weights.by_tap else "first"
        rest = "" if np.delete(values, columns, axis=1).any() else "; the others are zero"
        notes.append(f"These are the {which} {width} of {values.shape[1]:,} columns{rest}.")
    return shapes.captioned(Group(drawn), notes)


def _stride(pitch: float, room: float) -> int:
    """Every how many cells a number can stand, if it needs so much `room`."""
    return next(step for step in (1, 2, 4, 8, 16, 32, 64) if step * pitch >= room)


def _colour_bar(middle: complex, length: float, largest: float) -> list[Shape]:
    values, drawn = np.linspace(1, -1, 21), list[Shape]()
    height = length / len(values)
    for value in values:  # The bands overlap a little, so that no seam shows.
        centre, pen = (
            middle - 0.5j * value * (length - height),
            shapes.filled(palette.diverging(value)),
        )
        drawn.append(Box(centre, complex(8, height + 0.3), pen))
    for value in (1, 0, -1):
        label = f"{value * largest:.2g}".replace("-", "−")
        drawn.append(Text(middle + 8 - 0.5j * value * (length - 8), label, 10, "start"))
    return drawn
