"""The ways in which a grid can be parted into a title, a header and a body.

    table  = title, header, body      # The title or the header may be missing.
    header = up to two rows of groups, then a row with a heading for each column

A *group* is a heading such as "Next state" that stands over several columns. Nothing here decides
where the title ends or how deep the header is. Each choice gives a `Table`, and the reader of a
layout (such as a truth table) keeps the first in which it can account for every cell. A column's
`title` is all its headings joined, as in "Next state x=0". The *corner* heads the first column.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dmmkit.errors import FileError
from dmmkit.formats.source import Ambiguous
from dmmkit.formats.text.cells import HEAD_ROWS, Row
from dmmkit.formats.text.grid import Cells, Grid
from dmmkit.formats.text.labels import bit_of, roles
from dmmkit.formats.text.notes import is_statement

# The deepest headers in textbooks have a group, then an input's value, then a signal.
_MOST_HEADER_ROWS = 3


class Column(NamedTuple):
    title: str
    cells: Cells
    section: int = 0
    """The number of bars or empty columns to the left of this one."""

    @property
    def head(self) -> Cells:
        """The first cells, which show what the column holds at little cost in a large file."""
        return self.cells[:HEAD_ROWS]

    @property
    def has_repeats(self) -> bool:
        """Whether one of the first cells comes twice, or is empty as under a merged cell."""
        return len(set(self.head) - {""}) < len(self.head)

    @property
    def is_index(self) -> bool:
        """Whether the column numbers the rows. Two rows could be bits, so they need a title."""
        numbers = (cell.removeprefix("m") for cell in self.cells)  # Minterms are m0, m1 and so on.
        first = 1 if self.cells[:1] == ["1"] else 0
        counts_up = all(cell == str(number) for number, cell in enumerate(numbers, first))
        return counts_up and (len(self.cells) > 2 or not self.title or "index" in roles(self.title))


@dataclass
class Table:
    """The body of a grid, as columns with titles, and the notes that were passed over."""

    grid: Grid
    columns: list[Column]
    lines: Sequence[int]
    notes: list[Row]

    @property
    def titles(self) -> list[str]:
        return [column.title for column in self.columns]

    def error(self, cause: str, row: int | None = None) -> FileError:
        """Make the error for a row of the body, or for the table as a whole."""
        return self.grid.source.error(cause, None if row is None else self.lines[row])

    def question(self, text: str) -> Ambiguous:
        """Make the error that asks the user which of two readings is meant."""
        return Ambiguous(str(self.error(text)))

    def require(self, condition: object, cause: str) -> None:
        """Refuse a table that lacks a layout's outline. Line 0 says that no row could be read."""
        if not condition:
            raise self.grid.source.error(cause, 0)

    @property
    def head(self) -> "Table":
        """The table with only its first rows."""
        columns = [column._replace(cells=column.head) for column in self.columns]
        return Table(self.grid, columns, self.lines[:HEAD_ROWS], self.notes)


def tables_of(grid: Grid) -> Iterator[Table]:
    """Yield a table for each possible header, the shallowest first, and last one with no header."""
    n_above, width = len(grid.above), len(grid.columns)
    top = enumerate(grid.lines[: _MOST_HEADER_ROWS + 1])
    rows = grid.above + [Row(line, grid.row(at), 0) for at, line in top]
    for first, end in _header_spans(grid, rows):
        titles, depth = [""] * width, end - n_above
        for row in reversed(rows[first:end]):
            titles = _joined(_spread(row.cells, titles), titles)
        bodies = (cells[depth:] for cells in grid.columns)
        columns = list(map(Column, titles, bodies, grid.sections))
        yield Table(grid, columns, grid.lines[depth:], rows[:first] + grid.notes)


def _header_spans(grid: Grid, rows: list[Row]) -> Iterator[tuple[int, int]]:
    """Yield each `first` and `end` for which `rows[first:end]` may be the header, under a title."""
    n_above = len(grid.above)  # These rows are too short for the body, so it begins after them.
    last_end = max(n_above + 1, len(rows) - 1)  # A header of several rows leaves one for the body.
    for end in range(max(1, n_above), last_end + 1):
        for first in range(max(0, end - _MOST_HEADER_ROWS), min(grid.most_titles + 1, end)):
            lower_rows = range(max(min(first, n_above) + 1, n_above), end)
            are_headings = all(_is_no_body(grid, rows, at, at == first) for at in lower_rows)
            if are_headings and _is_header(rows[first:end], len(grid.columns)):
                yield first, end
    if grid.most_titles >= n_above:
        yield n_above, n_above


def _is_group(cell: str) -> bool:
    """Say whether a heading can stand over others, as "Next state" and "x=0" do."""
    has_role = cell not in ("x", "X") and roles(cell) & {"state", "next", "input", "output"}
    return "=" in cell or bool(has_role)


def _spans(cells: Cells) -> bool:
    return any(left and right in ("", left) for left, right in pairwise(cells))


def _is_header(rows: list[Row], width: int) -> bool:
    """Say whether rows have a header's form: upper ones group the columns that the last names."""
    if any(is_statement(row, width) or any(row.cells[width:]) for row in rows if row.text):
        return False
    *uppers, lowest = (row.cells for row in rows)
    if not uppers:
        return len(lowest) >= width - 1 and (any(lowest[1:]) or width <= 2)
    return all(any(map(_is_group, upper)) or (not upper[0] and _spans(upper)) for upper in uppers)


def _is_no_body(grid: Grid, rows: list[Row], at: int, is_under_title: bool) -> bool:
    """Say whether a row of the grid is so unlike the body that it may be in the header.

    Otherwise a mistake in the body's first row would make that row a part of the header.
    """
    upper, lower, corner = rows[at - 1].cells, rows[at].cells, rows[at].cells[0]
    is_grouped = is_under_title or _spans(upper) or len(upper) < len(lower)
    if not corner:  # A row of the body has its first cell.
        return is_grouped or "=" in rows[at].text
    if not upper[0] and _spans(upper):
        return True  # These groups leave the first column for a lower row to head.
    below = at + 1 - len(grid.above)
    body = [cell for column in grid.columns for cell in column[below : below + HEAD_ROWS]]
    known = set(re.findall(r"\w+", " ".join(body)))
    are_bits = all(cell[:1] in "01" or bit_of(cell) for cell in body)
    if is_grouped and ("state" in roles(corner) or corner == upper[0] or "=" in rows[at].text):
        # The corner is a heading, unless it is a state: one that is reached, or that leads on.
        states = " ".join(grid.columns[0][below : below + HEAD_ROWS])
        leads_on = not set(re.findall(r"\w+", states)).isdisjoint(lower[1:])
        return not leads_on and known.isdisjoint(re.findall(r"\w+", corner))
    if not known.isdisjoint(words := re.findall(r"\w+", rows[at].text)):
        return False
    # Signals repeat over columns of bits, as in `A B x A B`. Elsewhere, that is a state's loop.
    names_signals = are_bits and all(cell[:1].isalpha() for cell in lower)
    return names_signals or (is_grouped and set(words[:1]).isdisjoint(words[1:]))


def _joined(upper: Cells, lower: Cells) -> Cells:
    """Put each heading before the one under it, unless it is a caption over distinct ones."""
    titles = []
    for top, title in zip(upper, lower, strict=True):
        is_caption = title and not _is_group(top) and re.search("[a-z]{3}", top)
        if top == title or (is_caption and upper.count(top) > lower.count(title) == 1):
            top = ""
        titles.append(f"{top} {title}".strip())
    return titles


def _spread(upper: Cells, lower: Cells) -> Cells:
    """Return a row of the header with each cell repeated over all the columns that it spans."""
    width = len(lower)
    if len(upper) == width:  # A merged cell leaves empty cells to its right.
        spread = list(upper)
        for at in range(1, width):
            if not upper[at] and lower[at] and lower[at - 1]:
                spread[at] = spread[at - 1]
        return spread
    upper = [cell for cell in upper if cell]
    has_corner = "state" in roles(upper[0]) and upper.count(upper[0]) == 1
    if not any(lower):  # The lowest row has a cell for each column, but perhaps no corner.
        corner = [] if has_corner else [""]
        return [*corner, *upper, *[""] * width][:width]
    # Headings at the sides reach down to the body. The others share the columns evenly.
    under = [at for at, cell in enumerate(lower) if cell and (at or "state" not in roles(cell))]
    left, right = (under[0], width - under[-1] - 1) if under else (0, 0)
    if len(upper) <= left + right or not (has_corner or right):
        upper = [""] * left + upper + [""] * right
    inner = upper[left : len(upper) - right]
    share, remainder = divmod(width - left - right, len(inner))
    middle = [cell for cell in inner for _ in range(share)]
    return [""] * width if remainder else upper[:left] + middle + upper[len(upper) - right :]
