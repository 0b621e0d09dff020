"""The Karnaugh map of a function, or of the rows on which two functions differ.

A function reads a window of input bits, oldest first. A tap is one of them, given by its delay, so
the newest is tap 0. The older taps pick a cell's row and the newer its column, in Gray code order.
A small map has a loop round each term of a shortest two-level form. A large one is a slice: only
some taps vary. Points are complex numbers, in typographic points, with the imaginary axis pointing
down.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import MISSING, Machine
from dmmkit.data.strings import Strings
from dmmkit.drawing import formulas, palette, shapes, text
from dmmkit.drawing.pictures.diagram import DONT_CARE
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import Span, Words
from dmmkit.limits import count_text
from dmmkit.logic import bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.two_level import shortest_cover
from dmmkit.support.phrases import counted

Values = NDArray[np.int64]

_MOST_TAPS = 12  # That makes 64 by 64 cells, which is as fine as a page can show.
_LOOPED_TAPS = 6  # Past this, a term falls into so many pieces that loops would not help the eye.
_MOST_MAPS = 12  # About two pages of them.
_PAGE_WIDTH = 720
_CELL = 34  # The side of a small map's cell: room for a digit inside three nested loops.
_BAR_PITCH = 13  # Between the bars beside a large map: room for an input's name.
_ZERO, _FIRST, _SECOND, _ONE, _OPEN = range(5)
"""A cell: the first function's value plus twice the second's, or a don't-care of either."""
_FILLS = (palette.PAPER, palette.ORANGE, "#7a1f00", "#a9cbe6", palette.RULE)
"""The colour of each of those. They differ in lightness too, for print."""


def karnaugh(
    first: Machine,
    second: Machine | None = None,
    titles: tuple[str, str] = ("", ""),
    round_zeros: bool = False,
) -> Group:
    """A map for each output and each register's next value, in the signals' own names."""
    parts = formulas.mapped(first, second)
    maps = [_map(part, titles, len(parts) == 1, round_zeros) for part in parts[:_MOST_MAPS]]
    picture = shapes.stacked(shapes.flowed(maps, 36, _PAGE_WIDTH, align=0), 24)
    if len(maps) == len(parts):
        return picture
    return shapes.captioned(
        picture, [f"These are the first {len(maps)} of {len(parts):,} outputs."]
    )


def _map(
    part: formulas.Mapped, titles: tuple[str, str], is_alone: bool, round_zeros: bool
) -> Group:
    function, other, given = part
    first, second = (f.with_window(start="0" * f.depth) for f in (function, other or function))
    depth = max(first.depth, second.depth)
    *names, output = [*(f"u{delay}" for delay in reversed(range(depth))), "y"]
    if given and len(given) == depth + 1:
        *names, output = given
    dont_cares = [f.dont_care for f in (first, second) if f.dont_care is not None]
    differing = first.root ^ second.root
    for dont_care in dont_cares:
        differing &= ~dont_care
    # A slice passes through a window that is worth seeing, and varies the taps that matter there.
    focus = differing if differing.satisfiable() else first.root
    base = bdd.least_window(focus, depth) if focus.satisfiable() else "0" * depth
    roots = (focus, first.root, second.root, *dont_cares)
    needed = [*dict.fromkeys(tap for root in roots for tap in MappingFunction.from_bdd(root).taps)]
    if given and depth <= _LOOPED_TAPS:  # A small table keeps even the inputs that it ignores.
        needed = [*range(depth)]
    taps, fixed = sorted(needed[:_MOST_TAPS], reverse=True), sorted(needed[_MOST_TAPS:])
    values, is_small = _values(first, second, base, taps), len(taps) <= _LOOPED_TAPS

    total = counted(1 << depth, "row" if given else "window")
    if other is None:
        meanings = {_ZERO: "0", _ONE: "1"}
        notes = [f"{output} is 1 on {count_text(bdd.count(first.root, depth))} of {total}."]
    else:
        meanings = {_ZERO: "both 0", _ONE: "both 1"}
        meanings |= {_FIRST: f"1 only for {titles[0]}", _SECOND: f"1 only for {titles[1]}"}
        they = "They" if is_alone else f"In {output}, they"
        notes = [f"{they} differ on {count_text(bdd.count(differing, depth))} of {total}."]
        if not function.shares_start(other):
            notes.append("Their start windows differ, which the map does not show.")
    if dont_cares:
        meanings[_OPEN] = "don't-care"
    if dont_cares and is_small:
        notes.append("A dash is a don't-care.")
    if fixed:
        ones = ", ".join(names[-1 - tap] for tap in fixed if base[-1 - tap] == "1")
        exceptions = f", but for {text.shortened(ones, 80)} at 1" if ones else ""
        notes.append(f"This is a slice: {counted(len(fixed), 'more input')} stay at 0{exceptions}.")

    shown = [text.formula(names[-1 - tap]) for tap in taps]
    if is_small and other is None:
        return shapes.captioned(_looped(values, shown, output, round_zeros), notes)
    if is_small:
        drawn = _cells(values, _CELL) + _headings(shown)
    else:
        cell, half = min(30, 480 / values.shape[1]), len(taps) // 2
        drawn = [
            *_cells(values, cell),
            *_bars(shown[half:], cell, 1),
            *_bars(shown[:half], cell, 1j),
        ]
        notes.append("A bar marks where its input is 1.")
    outline = Box(0j, 11 + 11j, Pen(palette.MUTED, width=0.5))
    entries = shapes.key(
        ([outline._replace(pen=shapes.filled(_FILLS[value])), outline], meaning)
        for value, meaning in meanings.items()
    )
    key = shapes.stacked([shapes.beside(entries[:2], 14), *entries[2:]], 3, align=0)
    return shapes.captioned(shapes.stacked([Group(drawn), key], 12), notes)


def _gray(n_taps: int) -> Values:
    """A row of bits for each position, such that neighbours differ in one."""
    positions = np.arange(1 << n_taps)
    codes = positions ^ (positions >> 1)
    return (codes[:, None] >> np.arange(n_taps)[::-1]) & 1


def _codes(n_taps: int) -> list[str]:
    return ["".join(map(str, bits)) for bits in _gray(n_taps).tolist()]


def _values(first: MappingFunction, second: MappingFunction, base: str, taps: list[int]) -> Values:
    """The cells. The older half of the taps picks the row, and the others keep `base`'s values."""
    rows, columns = taps[: len(taps) // 2], taps[len(taps) // 2 :]
    digits = np.frombuffer(base.encode(), np.uint8) - ord("0")
    windows = np.tile(digits, (1 << len(rows), 1 << len(columns), 1))
    windows[..., [-1 - delay for delay in rows]] = _gray(len(rows))[:, None]
    windows[..., [-1 - delay for delay in columns]] = _gray(len(columns))
    strings = Strings.from_rows(windows.reshape(1 << len(taps), len(base)), first.alphabet)
    one, other = first.final_outputs(strings), second.final_outputs(strings)
    is_open = (one == MISSING) | (other == MISSING)
    return np.where(is_open, _OPEN, one + 2 * other).reshape(1 << len(rows), -1)


def _runs(values: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each run's value, beginning and length."""
    runs, begin = [], 0
    for value, run in groupby(values):
        runs.append((value, begin, length := len(list(run))))
        begin += length
    return runs


def _cells(values: Values, cell: float, shaded: bool = True) -> list[Shape]:
    """The grid, with a digit in each cell if that is large enough. Equal neighbours share a box."""
    height, width = values.shape
    drawn: list[Shape] = [
        Box(cell * complex(begin + n / 2, y + 0.5), cell * (n + 1j), shapes.filled(_FILLS[value]))
        for y, row in enumerate(values.tolist())
        for value, begin, n in _runs(row)
        if value and shaded
    ]
    grid = Pen(palette.FAINT, width=0.4)
    drawn += [Line([cell * x, cell * complex(x, height)], grid) for x in range(1, width)]
    drawn += [Line([cell * y * 1j, cell * complex(width, y)], grid) for y in range(1, height)]
    if cell >= 20:
        for (y, x), value in np.ndenumerate(values):
            colour = palette.PAPER if value == _SECOND else palette.INK
            digit = DONT_CARE if value == _OPEN else str(value & 1)
            drawn.append(Text(cell * complex(x + 0.5, y + 0.5), digit, 14, colour=colour))
    size = cell * complex(width, height)
    return [*drawn, Box(size / 2, size)]


def _headings(names: Sequence[tuple[Span, ...]]) -> list[Shape]:
    """The Gray codes of the rows and the columns, and their inputs either side of a slant."""
    rows, columns = names[: len(names) // 2], names[len(names) // 2 :]
    drawn: list[Shape] = [Line([0j, -30 - 30j], Pen(width=0.7))]
    drawn += [Text(_CELL * (x + 0.5) - 13j, code) for x, code in enumerate(_codes(len(columns)))]
    drawn += [
        Text(-9 + _CELL * 1j * (y + 0.5), code, anchor="end")
        for y, code in enumerate(_codes(len(rows)))
    ]
    return [
        *drawn,
        Text(-18 - 32j, text.joined(columns, " "), 14, "start"),
        Text(-22 - 9j, text.joined(rows, " "), 14, "end"),
    ]


def _looped(
    values: Values, names: Sequence[tuple[Span, ...]], output: str, round_zeros: bool
) -> Group:
    """The map with a loop round each term of a shortest sum of products, and that sum.

    Loops round the zeros give a product of sums, in which each literal is complemented.
    """
    half = len(names) // 2
    rows, columns = _codes(half), _codes(len(names) - half)
    table = np.zeros(values.size, np.int64)
    table[[int(f"0{row}{column}", 2) for row, column in product(rows, columns)]] = values.ravel()
    wanted, plain_bit = (_ZERO, "0") if round_zeros else (_ONE, "1")
    looped, free = (MappingFunction.from_truth_table(table == v).root for v in (wanted, _OPEN))
    drawn, terms = _cells(values, _CELL, shaded=False) + _headings(names), []
    for number, cube in enumerate(shortest_cover(looped, free, len(names)).cubes):
        is_dashed = (number // len(palette.SERIES)) % 2 == 1  # The colours have come round again.
        pen = Pen(palette.series(number), width=1.6, dashed=is_dashed)
        inset = 2.5 + (number % 3) * 2.2  # Loops that share a cell's side stay apart.
        pieces = product(_stretches(cube[half:], columns), _stretches(cube[:half], rows))
        loops = [line for across, down in pieces for line in _loop(across, down, inset, pen)]
        literals = [
            name if bit == plain_bit else text.negated(name)
            for name, bit in zip(names, cube, strict=True)
            if bit != "-"
        ]
        term = text.joined(literals, " + " if round_zeros else " ") or (Span(plain_bit),)
        if round_zeros and len(literals) > 1:
            term = Span("("), *term, Span(")")
        drawn.append(Group(loops, role="loop", title="".join(run.text for run in term)))
        terms.append((term, pen))
    equals = " =" if terms else f" = {int(round_zeros)}"
    parts = [Group([Text(0j, (*text.formula(output), Span(equals)), 15)])]
    for position, (term, pen) in enumerate(terms):
        ring = Box(0j, text.width(term, 15) + 14 + 24j, pen, 9)
        if position > 0:
            parts.append(Group([Text(0j, "·" if round_zeros else "+", 15)]))
        parts.append(Group([ring, Text(0j, term, 15)]))
    sum_rows = shapes.flowed(parts, 6, max(Group(drawn).size.real, 320))
    return shapes.stacked([Group(drawn), *sum_rows], 9)


Stretch = tuple[int, int, bool, bool]
"""Cells from one to before another, and whether the loop goes on over the border at either end."""


def _stretches(cube: str, codes: list[str]) -> list[Stretch]:
    """The runs of rows, or of columns, whose codes match a pattern such as `1-`."""
    inside = [all(sign in ("-", bit) for sign, bit in zip(cube, c, strict=True)) for c in codes]
    wraps = inside[0] and inside[-1] and not all(inside)
    return [
        (begin, begin + n, wraps and begin == 0, wraps and begin + n == len(codes))
        for held, begin, n in _runs(inside)
        if held
    ]


def _loop(across: Stretch, down: Stretch, inset: float, pen: Pen) -> Iterator[Shape]:
    """A rounded box, without the sides at which it runs over the map's border."""
    (left, right, open_left, open_right), (top, bottom, open_top, open_bottom) = across, down
    is_open = [open_top, open_right, open_bottom, open_left]
    insets = [-5 if each else inset for each in is_open]  # An open side juts out of the map.
    y0, y1 = _CELL * top + insets[0], _CELL * bottom - insets[2]
    x0, x1 = _CELL * left + insets[3], _CELL * right - insets[1]
    corners = [complex(x0, y0), complex(x1, y0), complex(x1, y1), complex(x0, y1)]
    for side, way in enumerate((1, 1j, -1, -1j)):  # Each side is drawn with the corner after it.
        if not is_open[side]:
            radius_before, radius = (0 if is_open[(side + turn) % 4] else 9 for turn in (-1, 1))
            begin, corner = corners[side] + radius_before * way, corners[(side + 1) % 4]
            bend = [corner + radius * way * point for point in (-1, -0.45, 0.45j, 1j)]
            yield Line([begin, begin, bend[0], *bend], pen, curved=True)


def _bars(names: Sequence[Words], cell: float, along: complex) -> Iterator[Shape]:
    """Bars beside the cells in which each input is 1: `along` the top (1) or the left side (1j)."""
    outward, angle = (-1j, 0) if along == 1 else (-1, 90)
    for position, (name, bits) in enumerate(zip(names, _gray(len(names)).T.tolist(), strict=True)):
        line = outward * (_BAR_PITCH * (len(names) - position) - 5)
        for bit, begin, n in _runs(bits):
            if bit:
                ends = [line + along * x for x in (cell * begin + 0.5, cell * (begin + n) - 0.5)]
                yield Line(ends, Pen(palette.MUTED, width=2.5))
        yield Text(line + along * (cell * len(bits) + 5) - 1.5j, name, 13, "start", angle=angle)
