"""A timing diagram: the clock, and each signal's value in each cycle while a word is read.

A cycle begins at a rising edge of the clock, where the state changes and the next input arrives.
A bit is a wave, and any other value is written in a band. A long word is folded into strips.
Points are complex numbers, in typographic points, with the imaginary axis pointing down.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from dmmkit.analysis.run import WordTrace
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text

_MOST_CYCLES = 200  # About two pages of strips.
_MOST_SIGNALS = 64  # Likewise, of rows.
_PAGE_WIDTH = 720  # Ten inches, which is a page on its side.
_NARROWEST_CYCLE = 34  # Half of it, one pulse of the clock, is then about as wide as it is high.
_HEIGHT = 18  # From a wave's 1 down to its 0.
_PITCH = 30  # From one signal down to the next.
_SLANT = 3  # The width of the point at each end of a band.
_WAVE = Pen(palette.BLUE, width=1.5)


def timing(trace: WordTrace) -> Group:
    every_row = list(trace.rows())
    rows = [
        [text.shortened(cell, 24) for cell in row[: 1 + _MOST_CYCLES]]
        for row in every_row[:_MOST_SIGNALS]
    ]
    notes = ["The state changes at each rising edge of the clock."]
    if any("-" in row[1:] for row in rows):
        notes.append("In a grey stretch, the machine gives no value.")
    if len(trace.word) > _MOST_CYCLES:
        notes.append(f"These are the first {_MOST_CYCLES} of {len(trace.word):,} cycles.")
    if len(rows) < len(every_row):
        notes.append(f"These are the first {len(rows)} of {len(every_row):,} signals.")
    widest = max((text.width(cell, 12) for row in rows for cell in row[1:]), default=0)
    cycle = max(_NARROWEST_CYCLE, widest + 4 * _SLANT)
    n_cycles, step = max(map(len, rows)) - 1, max(1, int(_PAGE_WIDTH // cycle))
    strips = (
        _strip(rows, range(n_cycles)[first : first + step], cycle)
        for first in range(0, n_cycles, step)
    )
    return shapes.captioned(shapes.stacked(strips, 24, align=0), notes)


def _strip(rows: Sequence[Sequence[str]], cycles: range, cycle: float) -> Group:
    """Draw some cycles, each `cycle` wide. A row is a signal's name, and then its values."""
    drawn: list[Shape] = [Text(-10 + 0.5j * _HEIGHT, "clock", 14, "end")]
    edge = Pen(palette.FAINT, width=0.5, dashed=True)
    for place, number in enumerate(cycles):
        x = cycle * place
        drawn.append(Line([x, complex(x, _PITCH * len(rows) + _HEIGHT + 4)], edge))
        drawn.append(Text(x + cycle / 2 - 10j, str(number), 10, colour=palette.MUTED))
    ticks = [*_wave("10" * len(cycles), cycle / 2), Line([0j, 1j * _HEIGHT], _WAVE)]
    drawn.append(Group(ticks, role="clock"))
    for position, (name, *values) in enumerate(rows, start=1):
        is_bit = name != "state" and set(values) <= {"0", "1", "-"}
        shown = values[cycles.start : cycles.stop]
        parts = [*(_wave if is_bit else _band)(shown, cycle)]
        parts.append(Text(-10 + 0.5j * _HEIGHT, text.state_name(name), 14, "end"))
        drawn.append(Group(parts, 1j * _PITCH * position, role="signal", title=name))
    return Group(drawn)


def _stretches(values: Sequence[str], width: float) -> Iterator[tuple[str, float, float]]:
    """Yield each run of equal values, with where it begins and ends."""
    end = 0.0
    for value, run in groupby(values):
        begin, end = end, end + width * len(list(run))
        yield value, begin, end


def _open(begin: float, end: float) -> Box:
    size = complex(end - begin, _HEIGHT)
    return Box(begin + size / 2, size, shapes.filled(palette.RULE))


def _wave(bits: Sequence[str], width: float) -> Iterator[Shape]:
    for is_open, stretches in groupby(_stretches(bits, width), lambda each: each[0] == "-"):
        if is_open:
            yield from (_open(begin, end) for _, begin, end in stretches)
        else:
            corners = [
                complex(x, _HEIGHT * (1 - int(bit))) for bit, *ends in stretches for x in ends
            ]
            yield Line(corners, _WAVE)


def _band(values: Sequence[str], width: float) -> Iterator[Shape]:
    for value, begin, end in _stretches(values, width):
        if value == "-":
            yield _open(begin, end)
            continue
        middle, left, right = 0.5j * _HEIGHT, begin + _SLANT, end - _SLANT
        outline = [begin + middle, left, right, end + middle, right + 2 * middle, left + 2 * middle]
        yield Line(outline, Pen(fill=palette.STATE, width=0.9), closed=True)
        yield Text((begin + end) / 2 + middle, text.state_name(value), 12)
