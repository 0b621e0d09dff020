"""A log with an event in each row. A case column says to which session the event belongs.

The sessions are in the order in which their cases first appear. A session's events are in the order
of the time column, or else of the rows. Rows are taken in blocks and kept only as numbers, so a
large file needs some 30 bytes for each event.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from dmmkit.data import alphabets
from dmmkit.data.log import Log
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.errors import UsageError, unknown
from dmmkit.formats.samples.sessions import described
from dmmkit.formats.source import Source, shown
from dmmkit.formats.stating import stated, unused
from dmmkit.formats.text.codes import coded
from dmmkit.formats.text.grid import Cells, Grid
from dmmkit.formats.text.header import Table
from dmmkit.formats.text.labels import heading, roles

# The usual headings of each column, the surest first. `concept:name` is that of XES logs.
_HEADINGS = {
    "case": (r"case( ?(id|name|number|concept name))?", r"(session|trace|block)( ?(id|name))?"),
    "event": (r"activity( ?name)?|concept name", r"event( ?(name|type))?|action|task", "event ?id"),
    "time": (r"(time )?time ?stamp|date ?time|(start|event) ?time(stamp)?", "time|ts|.*timestamp",
             "date|end ?time"),
}  # fmt: skip
_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%b %d %Y", "")
_CLOCKS = ("%H %M %S", "%H %M %S %f", "%H %M %S %z", "%H %M", "%I %M %S %p", "%I %M %p", "")
_EPOCH = datetime(1970, 1, 1)
Block = tuple[Sequence[Cells], Sequence[int]]
"""Some rows, as their columns and their line numbers."""


class Columns(NamedTuple):
    """The position of the column that has each role."""

    case: int
    event: int
    time: int | None
    titles: Cells
    has_header: bool

    @classmethod
    def of(cls, grid: Grid) -> "Columns | None":
        """Find the columns that the user names, or else those with the usual headings."""
        titles, given = grid.row(0), grid.source.log_columns  # By role: a heading or a position.
        headings, found, has_header = list(map(heading, titles)), {}, not given
        for role, patterns in _HEADINGS.items():
            if (name := given.get(role)) is None:
                fits = (text for each in patterns for text in headings if re.fullmatch(each, text))
                found[role] = next(map(headings.index, fits), None)
            elif name.isdecimal() and int(name) < len(titles):
                found[role] = int(name)
            elif heading(name) in headings:
                found[role], has_header = headings.index(heading(name)), True
            elif (role, name) == ("time", "none"):
                found[role] = None
            else:
                raise UsageError(unknown("column", name, titles))
        case, event, time = found.values()
        if case is None or event is None or case == event:
            return None
        return cls(case, event, time, titles, has_header or _is_header(grid, case, event))


def _is_header(grid: Grid, case: int, event: int) -> bool:
    """Say whether the first row is a header, when the user gave the columns only by position."""
    first = grid.row(0)
    if any(first[at] in grid.columns[at][1:] for at in (case, event)):
        return False
    usual = "|".join(_HEADINGS["case"] + _HEADINGS["event"])
    if any(re.fullmatch(usual, heading(first[at])) for at in (case, event)):
        return True
    question = (
        f"is line {grid.lines[0]} a header or an event? If it is a header, give --case and --event "
        "its headings. If it is an event, put the header 'case,event' above it."
    )
    raise grid.source.question(question)


def is_named(table: Table) -> bool:
    """Say whether the user's options or the table's headings show it to be such a log."""
    grid = table.grid
    is_machine = {"state", "next"} <= roles(*grid.row(0))
    return bool(grid.source.log_columns or (not is_machine and Columns.of(grid)))


def columns_of(grid: Grid) -> Columns:
    if (columns := Columns.of(grid)) is None:
        raise grid.source.error("name the log's two columns with --case and --event.")
    return columns


def read(table: Table) -> Log:
    grid, columns = table.grid, columns_of(table.grid)
    body = slice(1 if columns.has_header else 0, None)
    block = [column[body] for column in grid.columns], grid.lines[body]
    return log_of(grid.source, columns, [block])


def log_of(source: Source, columns: Columns, blocks: Iterable[Block]) -> Log:
    # Each distinct case and event gets a number, and `codes` holds those of each block's rows.
    numbers: dict[str, dict[str, int]] = {"case": {}, "event": {}}
    codes, clock = {role: [np.zeros(0, np.int32)] for role in numbers}, _Clock(source)
    for cells, lines in blocks:
        for role, column in (("case", cells[columns.case]), ("event", cells[columns.event])):
            places, texts = coded(column)
            if blanks := [text for text in texts if not text.strip()]:
                raise source.error(f"this row has no {role}.", lines[column.index(blanks[0])])
            names = (unicodedata.normalize("NFC", text.strip()) for text in texts)
            known = [numbers[role].setdefault(name, len(numbers[role])) for name in names]
            codes[role].append(np.array(known, np.int32)[places])
        if columns.time is not None:
            clock.add(cells[columns.time], lines)
    cases, events = np.concatenate(codes["case"]), np.concatenate(codes["event"])
    if not len(events):
        raise source.error("the log has no events.")
    order = np.argsort(cases, kind="stable") if columns.time is None else clock.order(cases, events)
    strings = Strings(events[order], offsets_of(np.bincount(cases)), numbers["event"])
    log = Log(strings.over(alphabets.sorted_alphabet(numbers["event"])), list(numbers["case"]))
    titles = columns.titles if columns.has_header else list(map(str, range(len(columns.titles))))
    by = "the rows" if columns.time is None else shown(titles[columns.time])
    event, case = shown(titles[columns.event]), shown(titles[columns.case])
    what = f"a log with events from the column {event} and sessions from {case}"
    others = unused([name for at, name in enumerate(titles) if at not in columns[:3]])
    return stated(log, f"{what}, in the order of {by}: {'; '.join([described(log), *others])}")


class _Clock:
    """Reads a time column in every notation that fits all its cells, so that none is guessed."""

    def __init__(self, source: Source) -> None:
        notations = (f"{date} {clock}".strip() for date, clock in product(_DATES, _CLOCKS))
        readers: list[Callable[..., float]] = [float, _seconds]
        readers += [partial(_seconds, notation=each) for each in notations]
        self.source = source
        # For each way of reading that still fits, these are the times of each block.
        self.readings: dict[Callable[..., float], list[np.ndarray]] = {r: [] for r in readers}

    def add(self, cells: Cells, lines: Sequence[int]) -> None:
        (places, texts), furthest = coded(cells), 0
        for reader in list(self.readings):
            times: list[float] = []
            with suppress(ValueError):
                times.extend(map(reader, map(str.strip, texts)))  # It keeps those before a failure.
            n_read = int(np.isfinite([*times, np.nan]).argmin())  # The first that is no number.
            if n_read == len(texts):
                self.readings[reader].append(np.array(times)[places])
                if reader in (float, _seconds):  # These have only one meaning.
                    self.readings = {reader: self.readings[reader]}
                    break
            else:
                furthest = max(furthest, n_read)
                del self.readings[reader]
        if not self.readings:
            raise self.source.error(
                f"{shown(texts[furthest])} is not a time like the others, such as 2024-03-31 "
                "14:05:00 or a number. To keep the order of the rows, add --time none.",
                lines[cells.index(texts[furthest])],
            )

    def order(self, cases: np.ndarray, events: np.ndarray) -> np.ndarray:
        """Sort the rows by case and then by time. Rows with equal times keep their order."""
        first, *others = (np.lexsort((np.concatenate(t), cases)) for t in self.readings.values())
        if any((events[first] != events[other]).any() for other in others):
            raise self.source.error(
                "the order of the events depends on whether the dates give the day or the month "
                "first. Write them as 2024-03-31, or add --time none to keep the order of the rows."
            )
        return first


def _seconds(text: str, notation: str | None = None) -> float:
    """Return a time in seconds. It is in ISO 8601, or in a `notation` with blanks for its signs."""
    if notation is None:
        time = datetime.fromisoformat(text)
    else:
        time = datetime.strptime(re.sub(r"(?<=\S)[-/.:,] *", " ", text), notation)
    return (time - (_EPOCH.replace(tzinfo=UTC) if time.tzinfo else _EPOCH)).total_seconds()
