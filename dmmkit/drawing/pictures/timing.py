"""A timing diagram: the clock, and each signal's value in each cycle while a word is read.

A cycle begins at a rising edge of the clock, where the state changes and the next input arrives.
A bit is a wave, and any other value is written in a band. A long word is folded into strips.
A point is a complex number x + yj, in typographic points, with y pointing down.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from dmmkit.analysis.run import WordTrace
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.shapes import ABOVE, LEFT, SMALL, Box, Group, Line, Pen, Shape, Text

_MOST_CYCLES, _MOST_SIGNALS = 200, 64  # About two pages of strips, or of rows.
_LONGEST_VALUE = 24  # In characters. All cycles have one width, so a long value would widen all.
_NARROWEST_CYCLE = 34  # Half of it, one pulse of the clock, is then about as wide as it is high.
_HEIGHT = 18  # From a wave's 1 down to its 0, which holds a line of text.
_PITCH = 30  # From one signal down to the next, which keeps a 0 well apart from the 1 below it.
_SLANT = 3  # The width of the point at each end of a band.
_NAME_AT = complex(-_SLANT, _HEIGHT / 2)
_WAVE, _BAND = Pen(palette.BLUE, width=1.5), Pen(fill=palette.STATE)
_RISING_EDGE = Pen(palette.FAINT, width=0.5, dashed=True)


def timing(trace: WordTrace) -> Group:
    every_row = list(trace.rows())  # Each is a name and its values, with "-" where there is none.
    rows = [
        [text.shortened(cell, _LONGEST_VALUE) for cell in row[: 1 + _MOST_CYCLES]]
        for row in every_row[:_MOST_SIGNALS]
    ]
    notes = ["The state changes at each rising edge of the clock."]
    if any("-" in row[1:] for row in rows):
        notes.append("In a grey stretch, the machine gives no value.")
    if len(trace.word) > _MOST_CYCLES:
        notes.append(f"These are the first {_MOST_CYCLES} of {len(trace.word):,} cycles.")
    if len(rows) < len(every_row):
        notes.append(f"These are the first {len(rows)} of {len(every_row):,} signals.")
    widest = max((text.width(cell, shapes.NORMAL) for row in rows for cell in row[1:]), default=0)
    cycle_width = max(_NARROWEST_CYCLE, widest + shapes.GAP)
    cycles, step = range(max(map(len, rows)) - 1), max(1, int(shapes.PAGE_WIDTH // cycle_width))
    strips = (_strip(rows, cycles[first : first + step], cycle_width) for first in cycles[::step])
    return shapes.captioned(shapes.stacked(strips, align="left"), notes)


def _strip(rows: Sequence[Sequence[str]], cycles: range, width: float) -> Group:
    """Draw some cycles, each of that `width`. A row is a signal's name, and then its values."""
    drawn: list[Shape] = [Text(_NAME_AT, "clock", side=LEFT)]
    for place, number in enumerate(cycles):
        x, bottom = width * place, _PITCH * len(rows) + _HEIGHT + _SLANT
        drawn.append(Line([x, complex(x, bottom)], _RISING_EDGE))
        middle = x + width / 2
        drawn.append(Text(middle, str(number + 1), side=ABOVE, size=SMALL, colour=palette.MUTED))
    clock = [*_wave("10" * len(cycles), width / 2), Line([0j, 1j * _HEIGHT], _WAVE)]
    drawn.append(Group(clock, role="clock"))
    for position, (name, *values) in enumerate(rows, start=1):
        is_bit = name != "state" and set(values) <= {"0", "1", "-"}
        signal = (_wave if is_bit else _band)(values[cycles.start : cycles.stop], width)
        label = Text(_NAME_AT, text.state_name(name), side=LEFT)
        offset = 1j * _PITCH * position
        drawn.append(Group([*signal, label], offset, role="signal", title=name))
    return Group(drawn)


def _no_value(left: float, right: float) -> Box:
    size = complex(right - left, _HEIGHT)
    return Box(left + size / 2, size, shapes.filled(palette.RULE))


def _wave(bits: Sequence[str], width: float) -> Iterator[Shape]:
    """A line for each stretch of given bits. `runs` gives each run's bit, beginning and end."""
    for is_unspecified, runs in groupby(shapes.runs(bits), lambda run: run[0] == "-"):
        if is_unspecified:
            yield from (_no_value(width * begin, width * end) for _, begin, end in runs)
        else:
            corners = ((x, 0 if bit == "1" else _HEIGHT) for bit, *ends in runs for x in ends)
            yield Line([complex(width * x, y) for x, y in corners], _WAVE)


def _band(values: Sequence[str], width: float) -> Iterator[Shape]:
    for value, begin, end in shapes.runs(values):
        left, right, middle = width * begin, width * end, 0.5j * _HEIGHT
        if value == "-":
            yield _no_value(left, right)
            continue
        top = [left + middle, left + _SLANT, right - _SLANT, right + middle]
        yield Line([*top, top[2] + 2 * middle, top[1] + 2 * middle], _BAND, closed=True)
        yield Text((left + right) / 2 + middle, text.state_name(value))
