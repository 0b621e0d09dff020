"""The ways in which a grid can be parted into notes, a header and a body.

    table  = notes, header, body      # The notes or the header may be missing.
    header = up to two rows of groups, then a row with a heading for each column

A *group* is a heading such as "Next state" that stands over several columns. A column's `title` is
all its headings joined, as in "Next state x=0". The *corner* is the first cell of a header's row.
Nothing here decides where the notes end or how deep the header is. Each choice gives a `Table`, and
the reader of a layout (such as a truth table) keeps the first in which every cell has a role.
A `Grid` has `columns` of cells and each row's number in `lines`. The rows `above` it did not fit.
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
from dmmkit.formats.text.titles import is_group, titles_of

# The deepest headers in textbooks have a group, then an input's value, then a signal.
_MOST_HEADER_ROWS = 3
_START_STATE = re.compile(r"(?:->|→) ?\*?\w+")


class Column(NamedTuple):
    title: str
    cells: Cells
    section: int = 0
    """The number of bars or empty columns to the left of this one."""

    @property
    def first_cells(self) -> Cells:
        """Enough cells to show what the column holds, at little cost in a large file."""
        return self.cells[:HEAD_ROWS]

    @property
    def has_repeats(self) -> bool:
        """Whether one of the first cells comes twice, or is empty as under a merged cell."""
        return len(set(self.first_cells) - {""}) < len(self.first_cells)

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
    """The line of the file on which each row of the body stands."""
    notes: list[Row]

    @property
    def titles(self) -> list[str]:
        return [column.title for column in self.columns]

    @property
    def first_row(self) -> Cells:
        """The cells of the first row after the notes, whether that is a header or not."""
        is_short = self.grid.above and self.grid.above[-1] not in self.notes
        return self.grid.above[-1].cells if is_short else self.grid.row(0)

    def error(self, cause: str, row: int | None = None) -> FileError:
        """Make the error for a row of the body, or for the table as a whole."""
        return self.grid.source.error(cause, None if row is None else self.lines[row])

    def question(self, text: str) -> Ambiguous:
        """Make the error that asks the user which of two readings is meant."""
        return self.grid.source.question(text)

    def require(self, condition: object, cause: str) -> None:
        """Refuse a table that lacks a layout's outline. Line 0 says that no row could be read."""
        if not condition:
            raise self.grid.source.error(cause, line=0)

    @property
    def first_rows(self) -> "Table":
        columns = [column._replace(cells=column.first_cells) for column in self.columns]
        return Table(self.grid, columns, self.lines[:HEAD_ROWS], self.notes)


def tables_of(grid: Grid) -> Iterator[Table]:
    """Yield a table for each possible header, the shallowest first, and last one with no header.

    Of the rows from the first of `grid.above` on, at most `grid.most_notes` may be taken for notes.
    """
    n_above = len(grid.above)  # These rows lack the grid's shape, so the body begins after them.
    top = enumerate(grid.lines[: _MOST_HEADER_ROWS + 1])
    rows = grid.above + [Row(line, grid.row(at)) for at, line in top]
    last_end = max(n_above + 1, len(rows) - 1)  # A header of several rows leaves one for the body.
    headers = [
        (first, end)
        for end in range(max(1, n_above), last_end + 1)
        for first in range(max(0, end - _MOST_HEADER_ROWS), min(grid.most_notes + 1, end))
        if _is_header(grid, rows[first:end]) and not _is_cut_short(grid, rows[first : end + 1])
    ]
    if grid.most_notes >= n_above:
        headers.append((n_above, n_above))
    for first, end in headers:
        titles = titles_of([row.cells for row in rows[first:end]], len(grid.columns))
        depth = end - n_above  # So many of the grid's own rows are in the header.
        bodies = (cells[depth:] for cells in grid.columns)
        columns = list(map(Column, titles, bodies, grid.sections))
        yield Table(grid, columns, grid.lines[depth:], notes=rows[:first] + grid.notes)


def _is_header(grid: Grid, rows: list[Row]) -> bool:
    width, top = len(grid.columns), rows[0]
    if any(is_statement(row, width) or any(row.cells[width:]) for row in rows if row.text):
        return False
    # If the grid's first row is taken for a note, the next must show that it is not of the body.
    if top.line > grid.lines[0] and not (roles(*top.cells) or _has_only_new_words(grid, top)):
        return False
    if len(rows) == 1:  # It may lack its corner, and no other cell.
        return len(top.cells) >= width - 1 and (any(top.cells[1:]) or width <= 2)
    return all(_goes_on(grid, rows[:depth], rows[depth]) for depth in range(1, len(rows)))


def _is_cut_short(grid: Grid, rows: list[Row]) -> bool:
    """Say whether a header of two rows needs the third, which names bits as `AB AB y y` does."""
    if len(rows) != _MOST_HEADER_ROWS or rows[-1].line < grid.lines[0]:
        return False
    below = _cells_under(grid, rows[-1])
    return "".join(below).isdigit() and _names_signals(rows[-1], below)


def _goes_on(grid: Grid, header: list[Row], lower: Row) -> bool:
    """Say whether the next row can be one more row of a header.

    The row above it must have groups, and something must show that it is not of the body. Otherwise
    a mistake in the body's first row would move that row into the header.
    """
    upper = header[-1].cells
    if any(map(_START_STATE.fullmatch, upper)):
        return False  # The row above names states, and so has no groups.
    merged = [left for left, right in pairwise(upper) if left and right in ("", left)]
    has_groups = any(map(is_group, upper)) or bool(merged and not upper[0])
    if lower.line < grid.lines[0]:
        return has_groups  # The lower row has too few cells for the body.
    (corner, *others), below = lower.cells, _cells_under(grid, lower)
    has_spans = bool(merged) or len(upper) < len(lower.cells)
    # A loop or another row leads to a state. A merged heading may be repeated just below, too.
    elsewhere = below[1:] if corner == upper[0] == "".join(below[:1]) else below
    is_state = bool(corner) and corner in others + elsewhere
    heads_states = "state" in roles(corner) and not is_state
    if not has_groups:
        # Unknown words, as in `Binary,,Gray,`, need more proof, and one alone is a title.
        is_gap = not corner and set(upper).isdisjoint(filter(None, others + below))
        is_header = heads_states or is_gap or _names_signals(lower, below)
        is_adjacent = lower.line == header[-1].line + 1
        return is_header and is_adjacent and has_spans and len(set(upper) - {""}) > 1
    # The first column has one heading, which may stand in any row of the header or in each.
    is_repeated = corner == upper[0] and any(map(is_group, merged))
    has_values = "=" in lower.text  # As in "x=0".
    if _names_signals(lower, below) or (has_values and (is_repeated or not corner)):
        return True
    is_only_heading = not corner or not any(row.cells[0] for row in header)
    is_letter = corner in ("Q", "q") and "state" in roles(upper[0])
    is_heading = heads_states or is_repeated or is_only_heading or is_letter
    is_header = is_heading or has_values or _has_only_new_words(grid, lower)
    return is_header and has_spans and not is_state


def _names_signals(row: Row, below: Cells) -> bool:
    """Say whether a row has only names, and has bits under it or has `Q+` among the names."""
    values = set(below)  # A signal X may stand over don't-cares, so one name may be among them.
    n_recurring = sum(cell in values for cell in row.cells)
    are_names = all(cell[:1].isalpha() for cell in row.cells) and n_recurring < 2
    are_bits = all(cell[:1] in "01" or bit_of(cell) for cell in values)
    return are_names and (are_bits or "Q+" in row.cells)


def _has_only_new_words(grid: Grid, row: Row) -> bool:
    below = re.findall(r"\w+", " ".join(_cells_under(grid, row)))
    return set(re.findall(r"\w+", row.text)).isdisjoint(below)


def _cells_under(grid: Grid, row: Row) -> Cells:
    below = grid.lines.index(row.line) + 1
    return [cell for column in grid.columns for cell in column[below : below + HEAD_ROWS]]
