"""A Karnaugh map of a function's windows, or of those on which two functions differ."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.strings import Strings
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text
from dmmkit.limits import count_text
from dmmkit.logic import bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.support.phrases import counted

_MOST_TAPS = 12
_BAR = 13
_ONE = "#a9cbe6"
_FILLS = (palette.PAPER, palette.ORANGE, "#7a1f00", _ONE)
"""By the first function's value plus twice the second's. They differ in lightness too."""


def window_map(
    function: MappingFunction,
    other: MappingFunction | None = None,
    titles: tuple[str, str] = ("", ""),
) -> Group:
    first, second = (f.with_window(start="0" * f.depth) for f in (function, other or function))
    differing = first ^ second
    # With too many taps, the map is a slice through a window that is worth seeing.
    focus = differing if differing.root.satisfiable() else first
    needed = list(dict.fromkeys(focus.taps + first.taps + second.taps))
    taps = sorted(needed[:_MOST_TAPS], reverse=True)
    base = "0" * differing.depth
    if focus.root.satisfiable():
        base = bdd.least_window(focus.root, differing.depth)
    rows, columns = taps[: len(taps) // 2], taps[len(taps) // 2 :]
    windows = Strings.from_rows(_windows(base, rows, columns), first.alphabet)
    values = (first.predict(windows) + 2 * second.predict(windows)).reshape(1 << len(rows), -1)
    cell = min(30, max(7.5, 480 / values.shape[1]))
    drawn = _cells(values, cell) + _bars(columns, cell, 1) + _bars(rows, cell, 1j)

    meanings = {0: "0", 3: "1"}
    total = counted(differing.n_states, "window")
    notes = [f"The function is 1 on {count_text(first.count_windows())} of {total}."]
    if other is not None:
        meanings = {
            0: "both 0",
            3: "both 1",
            1: f"1 only for {titles[0]}",
            2: f"1 only for {titles[1]}",
        }
        notes = [f"They differ on {count_text(differing.count_windows())} of {total}."]
        if not first.shares_start(second):
            notes.append("Their start windows differ, which the map does not show.")
    notes.append("A bar marks where its tap is 1.")
    if fixed := sorted(needed[_MOST_TAPS:]):
        ones = tuple(f"u{delay}" for delay in fixed if base[-1 - delay] == "1")
        notes.append(
            f"This is a slice: {counted(len(fixed), 'more tap')} stay at 0"
            + (f", but for {text.shortened(', '.join(ones), 80)} at 1." if ones else ".")
        )
    swatches = [
        ([Box(0j, 11 + 11j, Pen(palette.MUTED, _FILLS[v], 0.5))], m) for v, m in meanings.items()
    ]
    entries = shapes.key(swatches)
    key = shapes.stacked([shapes.beside(entries[:2], 14), *entries[2:]], 3, align=0)
    return shapes.captioned(shapes.stacked([Group(drawn), key], 12), notes)


def _gray(n_taps: int) -> NDArray[np.int64]:
    """A row of bits for each position, such that neighbours differ in one."""
    positions = np.arange(1 << n_taps)
    return (positions ^ positions >> 1)[:, None] >> np.arange(n_taps)[::-1] & 1


def _windows(base: str, rows: list[int], columns: list[int]) -> NDArray[np.uint8]:
    digits = np.frombuffer(base.encode(), np.uint8) - ord("0")
    windows = np.tile(digits, (1 << len(rows), 1 << len(columns), 1))
    windows[..., [-1 - delay for delay in rows]] = _gray(len(rows))[:, None]
    windows[..., [-1 - delay for delay in columns]] = _gray(len(columns))
    return windows.reshape(1 << len(rows) + len(columns), len(base))


def _runs(values: list[int]) -> list[tuple[int, int, int]]:
    """Each run's value, beginning and length."""
    runs, begin = [], 0
    for value, run in groupby(values):
        runs.append((value, begin, length := len(list(run))))
        begin += length
    return runs


def _cells(values: NDArray[np.int64], cell: float) -> list[Shape]:
    height, width = values.shape
    drawn: list[Shape] = [
        Box(cell * complex(begin + n / 2, y + 0.5), cell * (n + 1j), shapes.filled(_FILLS[value]))
        for y, row in enumerate(values.tolist())
        for value, begin, n in _runs(row)
        if value
    ]
    grid = Pen(palette.FAINT, width=0.4)
    drawn += [Line([cell * x, cell * complex(x, height)], grid) for x in range(1, width)]
    drawn += [Line([cell * y * 1j, cell * complex(width, y)], grid) for y in range(1, height)]
    if cell >= 20:
        for (y, x), value in np.ndenumerate(values):
            colour = palette.PAPER if value == 2 else palette.INK
            drawn.append(Text(cell * complex(x + 0.5, y + 0.5), str(value & 1), colour=colour))
    size = cell * complex(width, height)
    return [*drawn, Box(size / 2, size)]


def _bars(taps: list[int], cell: float, along: complex) -> list[Shape]:
    """Veitch's marks along one side, the newest tap nearest to the map."""
    drawn: list[Shape] = []
    across = 1j if along == 1 else 1
    spacing = _BAR if along == 1 else 1.6 * _BAR
    for position, (tap, bits) in enumerate(zip(taps, _gray(len(taps)).T.tolist(), strict=True)):
        line = -across * (spacing * (len(taps) - position) - 5 - 4 * (along != 1))
        for bit, begin, n in _runs(bits):
            if bit:
                ends = [
                    line + along * (cell * begin + 0.5),
                    line + along * (cell * (begin + n) - 0.5),
                ]
                drawn.append(Line(ends, Pen(palette.MUTED, width=2.5)))
        beyond = line + along * (cell * len(bits) + (5 if along == 1 else 9)) - 1.5j
        drawn.append(Text(beyond, text.indexed("u", tap), 13, "start" if along == 1 else "middle"))
    return drawn
