"""The Karnaugh map of a function, or of the windows on which two functions differ."""

from collections.abc import Sequence
from itertools import groupby, product

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import MISSING
from dmmkit.data.strings import Strings
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures.diagram import DONT_CARE
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.drawing.text import Span, Words
from dmmkit.errors import UsageError
from dmmkit.limits import count_text
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal, Signature
from dmmkit.logic.two_level import shortest_cover
from dmmkit.support.phrases import counted

Values = NDArray[np.int64]

_MOST_TAPS = 12
_LOOPED_TAPS = 6
"""Past this, a term falls into so many pieces that loops would not help the eye."""
_MOST_OUTPUTS = 12
_PAGE_WIDTH = 720
_CELL, _BAR = 34, 13
_ZERO, _FIRST, _SECOND, _ONE, _OPEN = range(5)
"""A cell: the first function's value plus twice the second's, or a don't-care of either."""
_FILLS = (palette.PAPER, palette.ORANGE, "#7a1f00", "#a9cbe6", palette.RULE)
"""They differ in lightness too."""


def karnaugh(
    first: MappingFunction | Circuit,
    second: MappingFunction | Circuit | None = None,
    titles: tuple[str, str] = ("", ""),
) -> Group:
    """A map for each output and each register's next value, in the signals' own names."""
    if isinstance(first, MappingFunction) and not isinstance(second, Circuit):
        return _map(first, second, titles, first.columns)
    return _maps(_combinational(first), None if second is None else _combinational(second), titles)


def _combinational(machine: MappingFunction | Circuit) -> Combinational:
    """A circuit's gates, as functions of its stored bits and its inputs."""
    if isinstance(machine, MappingFunction):
        return Combinational.of(machine)
    if isinstance(machine, Combinational):
        return machine
    columns = [*map(str, machine.stored), *machine.inputs]
    signature, constants = Signature.of_columns(columns), map(bdd.constant, (False, True))
    with bdd.limited():
        outputs, registers = machine.evaluate(
            lambda signal: signature.variable(Signal(str(signal))), *constants
        )
    following = {f"{name}[k+1]": root for name, root in registers.items()}
    return Combinational.from_columns(columns, following | outputs)


def _maps(first: Combinational, second: Combinational | None, titles: tuple[str, str]) -> Group:
    others: Sequence[MappingFunction | None] = [None] * len(first.functions)
    if second is not None:
        if (first.inputs, len(first.functions)) != (second.inputs, len(second.functions)):
            raise UsageError(
                "One map shows two functions only if they have the same inputs and stored bits. "
                "--view states sets any two machines side by side."
            )
        others = [*second.functions.values()]
    maps = [
        _map(function, other, titles, (*first.inputs, name), several=len(others) > 1)
        for (name, function), other in zip(
            first.functions.items(), others[:_MOST_OUTPUTS], strict=False
        )
    ]
    rest = [f"The first {len(maps)} of {len(others):,} outputs."] * (len(maps) < len(others))
    return shapes.captioned(shapes.stacked(shapes.flowed(maps, 36, _PAGE_WIDTH, 0), 24), rest)


def _map(
    function: MappingFunction,
    other: MappingFunction | None,
    titles: tuple[str, str],
    given: Sequence[str] | None,
    several: bool = False,
) -> Group:
    """`given` may name the inputs, oldest first, and then the output, perhaps one of `several`."""
    first, second = (f.with_window(start="0" * f.depth) for f in (function, other or function))
    depth = max(first.depth, second.depth)
    *names, output = given if given and len(given) == depth + 1 else [*_tap_names(depth), "y"]
    differing = first.root ^ second.root
    open_roots = [f.dont_care for f in (first, second) if f.dont_care is not None]
    for root in open_roots:
        differing &= ~root
    # With too many taps, the map is a slice through a window that is worth seeing.
    focus = differing if differing.satisfiable() else first.root
    roots = (focus, first.root, second.root, *open_roots)
    needed = [*dict.fromkeys(t for root in roots for t in MappingFunction.from_bdd(root).taps)]
    if given and depth <= _LOOPED_TAPS:
        needed = [*range(depth)]
    taps = sorted(needed[:_MOST_TAPS], reverse=True)
    base = bdd.least_window(focus, depth) if focus.satisfiable() else "0" * depth
    values = _values(first, second, base, taps)
    shown = [text.formula(names[-1 - tap]) for tap in taps]

    noun = "row" if given else "window"
    total, count = counted(1 << depth, noun), count_text(bdd.count(focus, depth))
    notes = [f"{output} is 1 on {count} of {total}."]
    meanings = {_ZERO: "0", _ONE: "1"}
    if other is not None:
        meanings = {_ZERO: "both 0", _ONE: "both 1"}
        meanings |= {_FIRST: f"1 only for {titles[0]}", _SECOND: f"1 only for {titles[1]}"}
        they = f"In {output}, they" if several else "They"
        notes = [f"{they} differ on {count_text(bdd.count(differing, depth))} of {total}."]
        if not function.shares_start(other):
            notes.append("Their start windows differ, which the map does not show.")
    if open_roots:
        meanings[_OPEN] = "don't-care"
        notes += ["A dash is a don't-care."] * (len(taps) <= _LOOPED_TAPS)
    if fixed := sorted(needed[_MOST_TAPS:]):
        ones = ", ".join(names[-1 - tap] for tap in fixed if base[-1 - tap] == "1")
        notes.append(
            f"This is a slice: {counted(len(fixed), 'more input')} stay at 0"
            + (f", but for {text.shortened(ones, 80)} at 1." if ones else ".")
        )
    if len(taps) <= _LOOPED_TAPS and other is None:
        return shapes.captioned(_looped(values, shown, output), notes)
    if len(taps) <= _LOOPED_TAPS:
        drawn = _cells(values, _CELL) + _headings(shown)
    else:
        cell, half = max(7.5, min(30, 480 / values.shape[1])), len(taps) // 2
        drawn = _cells(values, cell) + _bars(shown[half:], cell, 1) + _bars(shown[:half], cell, 1j)
        notes.append("A bar marks where its input is 1.")
    outline = Box(0j, 11 + 11j, Pen(palette.MUTED, width=0.5))
    entries = shapes.key(
        ([Box(0j, 11 + 11j, shapes.filled(_FILLS[value])), outline], meaning)
        for value, meaning in meanings.items()
    )
    key = shapes.stacked([shapes.beside(entries[:2], 14), *entries[2:]], 3, align=0)
    return shapes.captioned(shapes.stacked([Group(drawn), key], 12), notes)


def _tap_names(depth: int) -> list[str]:
    return [f"u{delay}" for delay in reversed(range(depth))]


def _gray(n_taps: int) -> Values:
    """A row of bits for each position, such that neighbours differ in one."""
    positions = np.arange(1 << n_taps)
    return (positions ^ positions >> 1)[:, None] >> np.arange(n_taps)[::-1] & 1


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


def _looped(values: Values, names: Sequence[tuple[Span, ...]], output: str) -> Group:
    """The map with a loop round each term of a shortest sum of products, and that sum."""
    half = len(names) // 2
    rows, columns = _codes(half), _codes(len(names) - half)
    table = np.zeros(values.size, np.int64)
    table[[int(f"0{row}{column}", 2) for row, column in product(rows, columns)]] = values.ravel()
    ones, free = (MappingFunction.from_truth_table(table == v).root for v in (_ONE, _OPEN))
    drawn, terms = _cells(values, _CELL, shaded=False) + _headings(names), []
    for number, cube in enumerate(shortest_cover(ones, free, len(names)).cubes):
        pen = Pen(palette.series(number), width=1.6, dashed=number // len(palette.SERIES) % 2 == 1)
        pieces = product(_spans(cube[half:], columns), _spans(cube[:half], rows))
        loops = [part for piece in pieces for part in _loop(*piece, 2.5 + number % 3 * 2.2, pen)]
        literals = [
            name if bit == "1" else text.negated(name)
            for name, bit in zip(names, cube, strict=True)
            if bit != "-"
        ]
        term = text.joined(literals, " ") or (Span("1"),)
        drawn.append(Group(loops, role="loop", title="".join(run.text for run in term)))
        terms.append((term, pen))
    parts = [Group([Text(0j, (*text.formula(output), Span(" =" if terms else " = 0")), 15)])]
    for position, (term, pen) in enumerate(terms):
        ring = Box(0j, text.width(term, 15) + 14 + 24j, pen, 9)
        parts += [Group([Text(0j, "+", 15)])] * (position > 0) + [Group([ring, Text(0j, term, 15)])]
    sum_rows = shapes.flowed(parts, 6, max(Group(drawn).size.real, 320))
    return shapes.stacked([Group(drawn), *sum_rows], 9)


Stretch = tuple[int, int, bool, bool]
"""Cells from one to before another, and whether the loop goes on over the border at either end."""


def _spans(cube: str, codes: list[str]) -> list[Stretch]:
    inside = [all(sign in ("-", bit) for sign, bit in zip(cube, c, strict=True)) for c in codes]
    wraps = inside[0] and inside[-1] and not all(inside)
    return [
        (begin, begin + n, wraps and begin == 0, wraps and begin + n == len(codes))
        for held, begin, n in _runs(inside)
        if held
    ]


def _loop(across: Stretch, down: Stretch, inset: float, pen: Pen) -> list[Shape]:
    """A rounded box, without the sides at which it runs over the border."""
    (left, right, open_left, open_right), (top, bottom, open_top, open_bottom) = across, down
    opens = [open_top, open_right, open_bottom, open_left]
    t, r, b, le = (-5 if is_open else inset for is_open in opens)
    low, high = (
        _CELL * complex(left, top) + complex(le, t),
        _CELL * complex(right, bottom) - r - b * 1j,
    )
    corners = [low, complex(high.real, low.imag), high, complex(low.real, high.imag)]
    drawn: list[Shape] = []
    for side, way in enumerate((1, 1j, -1, -1j)):
        before, after = (0 if opens[(side + turn) % 4] else 9 for turn in (-1, 1))
        begin, end = corners[side], corners[(side + 1) % 4]
        turned = end + after * way * 1j
        if not opens[side]:
            bend = [end - after * way, end - 0.45 * after * way, end + 0.45 * after * way * 1j]
            straight = [begin + before * way] * 2 + [bend[0]]
            drawn.append(Line([*straight, *bend, turned], pen, curved=True))
    return drawn


def _bars(names: Sequence[Words], cell: float, along: complex) -> list[Shape]:
    """Veitch's marks along one side, the newest input nearest to the map."""
    drawn: list[Shape] = []
    across = 1j if along == 1 else 1
    for position, (name, bits) in enumerate(zip(names, _gray(len(names)).T.tolist(), strict=True)):
        line = -across * (_BAR * (len(names) - position) - 5)
        for bit, begin, n in _runs(bits):
            if bit:
                ends = [
                    line + along * (cell * begin + 0.5),
                    line + along * (cell * (begin + n) - 0.5),
                ]
                drawn.append(Line(ends, Pen(palette.MUTED, width=2.5)))
        beyond = line + along * (cell * len(bits) + 5) - 1.5j * (along == 1)
        drawn.append(Text(beyond, name, 13, "start", angle=0 if along == 1 else 90))
    return drawn
