"""The cells of a Karnaugh map, with loops round its terms or with a colour for each value.

The first half of the inputs picks a cell's row and the rest its column. Both go in Gray code order,
in which neighbours differ in one bit. A term is written as a cube, such as `1-0`, where a dash is
either bit. A point is a complex number x + yj, in typographic points, with y pointing down.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import ABOVE, GAP, LARGE, LEFT, RIGHT, Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import DONT_CARE, Span
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.two_level import shortest_cover

Cells = NDArray[np.int64]  # A value for each [row, column], as they are drawn.
Names = Sequence[tuple[Span, ...]]  # Each input's name, as runs of styled text.
Stretch = tuple[int, int, bool, bool]
"""A run of rows or columns: its first, one past its last, and whether each end wraps round."""

ZERO, FIRST, SECOND, ONE, UNSPECIFIED = range(5)
"""A cell's value says which of two functions are 1 there: neither, the first, the second or both.
The last is for a don't-care. The map of one function compares it with itself."""
_FILLS = (palette.PAPER, palette.ORANGE, "#7a1f00", "#a9cbe6", palette.RULE)
"""The colour of each of those. They differ in lightness too, for print."""
SMALL_INPUTS = 6  # Past this, a term falls into so many pieces that loops would not help the eye.
_CELL = 34  # The side of a small map's cell: room for a digit inside three nested loops.
_INSETS = (2.5, 4.7, 6.9)  # Those loops stand so far inside the cell, and so stay apart.
_LOOP_WIDTH, _ROUNDING = 1.6, 9  # A loop is heavier than the grid, and round where that is square.
_JUT = 5  # A loop that goes on over the border juts out so far, which shows that it is open.
_QUARTER_TURN = (-1, -0.45, 0.45j, 1j)  # The Bézier points that round a corner with a radius of 1.
_SUM_WIDTH = 320  # The sum of the terms may take half a page's width, even under a narrow map.
_LARGE_SIDE = 480  # A large map fits an upright page, with its bars.
_BAR, _BAR_PITCH = Pen(palette.MUTED, width=2.5), 13  # Bars stand a name's height apart.
_GRID = Pen(palette.FAINT, width=0.4)


def gray(n_bits: int) -> NDArray[np.int64]:
    """A row of bits for each position, such that neighbours differ in one."""
    positions = np.arange(1 << n_bits)
    codes = positions ^ (positions >> 1)
    return (codes[:, None] >> np.arange(n_bits)[::-1]) & 1


def _codes(n_bits: int) -> list[str]:
    return ["".join(map(str, bits)) for bits in gray(n_bits).tolist()]


def shaded(cells: Cells, names: Names, meanings: dict[int, str]) -> Group:
    """The map in colours, above their key. A large one has bars in place of codes and digits."""
    is_small, half = len(names) <= SMALL_INPUTS, len(names) // 2
    side = min(_CELL, _LARGE_SIDE / cells.shape[1])
    drawn: list[Shape] = []
    for y, row in enumerate(cells.tolist()):
        for value, begin, end in shapes.runs(row):
            if value != ZERO:
                centre, size = complex((begin + end) / 2, y + 0.5), complex(end - begin, 1)
                drawn.append(Box(side * centre, side * size, shapes.filled(_FILLS[value])))
    drawn += _grid(cells, side)
    if is_small:
        drawn += _headings(names)
    else:
        drawn += _bars(names[half:], side, along=RIGHT)
        drawn += _bars(names[:half], side, along=shapes.BELOW)
    swatch = Box(0j, shapes.SMALL * (1 + 1j), shapes.FINE)
    entries = [
        shapes.key_entry([swatch._replace(pen=shapes.filled(_FILLS[value])), swatch], meaning)
        for value, meaning in meanings.items()
    ]
    key = shapes.stacked([shapes.beside(entries[:2]), *entries[2:]], gap=GAP / 4, align="left")
    return shapes.stacked([Group(drawn), key])


def _grid(cells: Cells, side: float) -> Iterator[Shape]:
    """The lines between the cells, and the first function's digit in each that is large enough."""
    height, width = cells.shape
    yield from (Line([side * x, side * complex(x, height)], _GRID) for x in range(1, width))
    yield from (Line([side * y * 1j, side * complex(width, y)], _GRID) for y in range(1, height))
    if side > LARGE:
        for (y, x), value in np.ndenumerate(cells):
            colour = palette.PAPER if value == SECOND else palette.INK
            digit = {UNSPECIFIED: DONT_CARE, FIRST: "1", ONE: "1"}.get(int(value), "0")
            yield Text(side * complex(x + 0.5, y + 0.5), digit, size=LARGE, colour=colour)
    yield Box(side * complex(width, height) / 2, side * complex(width, height))


def _headings(names: Names) -> Iterator[Shape]:
    """The Gray codes of the rows and the columns, and their inputs either side of a slant."""
    rows, columns, slant = names[: len(names) // 2], names[len(names) // 2 :], -_CELL * (1 + 1j)
    yield Line([0j, slant], shapes.FINE)
    for x, code in enumerate(_codes(len(columns))):
        yield Text(_CELL * (x + 0.5), code, side=ABOVE)
    for y, code in enumerate(_codes(len(rows))):
        yield Text(_CELL * 1j * (y + 0.5) - _JUT, code, side=LEFT)
    yield Text(slant + _CELL / 4, text.joined(columns, " "), side=RIGHT, size=LARGE)
    yield Text(slant / 4 - _CELL / 4, text.joined(rows, " "), side=LEFT, size=LARGE)


def _bars(names: Names, side: float, along: complex) -> Iterator[Shape]:
    """Bars beside the cells in which each input is 1. They run `along` the top or the left side."""
    outward, angle = (ABOVE, 0) if along == RIGHT else (LEFT, 90)
    for position, (name, bits) in enumerate(zip(names, gray(len(names)).T.tolist(), strict=True)):
        line = outward * _BAR_PITCH * (len(names) - position - 0.5)
        for bit, begin, end in shapes.runs(bits):
            if bit:
                yield Line([line + along * side * begin, line + along * side * end], _BAR)
        yield Text(line + along * side * len(bits), name, side=RIGHT, angle=angle)


def looped(cells: Cells, names: Names, output: str, round_zeros: bool) -> Group:
    """The map with a loop round each term of a shortest sum of products, above that sum.

    Loops round the zeros give a product of sums, in which each literal is complemented.
    """
    half = len(names) // 2
    rows, columns = _codes(half), _codes(len(names) - half)
    table = np.zeros(cells.size, np.int64)  # The cells in binary order, as a truth table has them.
    table[[int(f"0{row}{column}", 2) for row, column in product(rows, columns)]] = cells.ravel()
    wanted = ZERO if round_zeros else ONE
    covered = MappingFunction.from_truth_table(table == wanted).root
    free = MappingFunction.from_truth_table(table == UNSPECIFIED).root
    cubes = shortest_cover(covered, free, len(names)).cubes
    constant = "1" if round_zeros else "0"  # What the function is if there is nothing to loop.
    equals = " =" if cubes else f" = {constant}"
    formula = [Group([Text(0j, (*text.formula(output), Span(equals)), size=LARGE)])]
    drawn = [*_grid(cells, _CELL), *_headings(names)]
    for number, cube in enumerate(cubes):
        is_dashed = (number // len(palette.SERIES)) % 2 == 1  # The colours have come round again.
        pen = Pen(palette.series(number), width=_LOOP_WIDTH, dashed=is_dashed)
        term, inset = _term(cube, names, round_zeros), _INSETS[number % len(_INSETS)]
        pieces = product(_stretches(cube[half:], columns), _stretches(cube[:half], rows))
        loops = [line for across, down in pieces for line in _loop(across, down, inset, pen)]
        drawn.append(Group(loops, role="loop", title="".join(run.text for run in term)))
        if number > 0:
            formula.append(Group([Text(0j, "·" if round_zeros else "+", size=LARGE)]))
        ring = Box(0j, complex(text.width(term, LARGE) + GAP, LARGE + _ROUNDING), pen, _ROUNDING)
        formula.append(Group([ring, Text(0j, term, size=LARGE)]))
    width = max(Group(drawn).size.real, _SUM_WIDTH)
    lines = shapes.in_rows(formula, width=width, gap=GAP / 3, align="middle")
    return shapes.stacked([Group(drawn), *lines], gap=GAP / 2)


def _term(cube: str, names: Names, is_sum: bool) -> tuple[Span, ...]:
    """The product that is 1 on a cube, or the sum that is 0 there."""
    plain_bit = "0" if is_sum else "1"
    bits = ((name, bit) for name, bit in zip(names, cube, strict=True) if bit != "-")
    literals = [name if bit == plain_bit else text.negated(name) for name, bit in bits]
    term = text.joined(literals, " + " if is_sum else " ") or (Span(plain_bit),)
    return (Span("("), *term, Span(")")) if is_sum and len(literals) > 1 else term


def _stretches(cube: str, codes: list[str]) -> list[Stretch]:
    """The runs of rows, or of columns, whose codes match a cube."""
    inside = [all(sign in ("-", bit) for sign, bit in zip(cube, c, strict=True)) for c in codes]
    wraps = inside[0] and inside[-1] and not all(inside)
    return [
        (begin, end, wraps and begin == 0, wraps and end == len(codes))
        for held, begin, end in shapes.runs(inside)
        if held
    ]


def _loop(across: Stretch, down: Stretch, inset: float, pen: Pen) -> Iterator[Shape]:
    """A rounded box, without the sides at which it runs over the map's border."""
    (left, right, open_left, open_right), (top, bottom, open_top, open_bottom) = across, down
    is_open = [open_top, open_right, open_bottom, open_left]
    insets = [-_JUT if each else inset for each in is_open]
    y0, y1 = _CELL * top + insets[0], _CELL * bottom - insets[2]
    x0, x1 = _CELL * left + insets[3], _CELL * right - insets[1]
    corners = [complex(x0, y0), complex(x1, y0), complex(x1, y1), complex(x0, y1)]
    for side, way in enumerate((RIGHT, shapes.BELOW, LEFT, ABOVE)):
        if not is_open[side]:  # Each side is drawn clockwise, with the corner after it.
            before, after = (0 if is_open[(side + turn) % 4] else _ROUNDING for turn in (-1, 1))
            begin = corners[side] + before * way
            bend = [corners[(side + 1) % 4] + after * way * point for point in _QUARTER_TURN]
            yield Line([begin, begin, bend[0], *bend], pen, curved=True)
