"""The ways in which a grid can be parted into notes, a header and a body.

    table  = notes, header, body      # The notes or the header may be missing.
    header = up to two rows of groups, then a row with a heading for each column

A *group* is a heading such as "Next state" that stands over several columns. A column's `title` is
all its headings joined, as in "Next state x=0". The *corner* is the first cell of a header's row.
Nothing here decides where the notes end or how deep the header is. Each choice gives a `Table`, and
the reader of a layout (such as a truth table) keeps the first in which every cell has a role.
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
_OUTPUT_SIGNAL = re.compile(r"(?i)[yzgωλ]\d?(?: ?\(.+\))?")  # As in Z, Z1, g and z(t).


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
        return Ambiguous(str(self.error(text)))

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
        if _is_header(grid, rows[first:end])
    ]
    if grid.most_notes >= n_above:
        headers.append((n_above, n_above))
    for first, end in headers:
        titles, depth = [""] * len(grid.columns), end - n_above
        top_cells = rows[first].cells if first < end else []
        for row in reversed(rows[first:end]):
            titles = _joined(_spread(row.cells, titles, top_cells), titles)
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
    return all(_stands_over(grid, upper.cells, lower) for upper, lower in pairwise(rows))


def _stands_over(grid: Grid, upper: Cells, lower: Row) -> bool:
    """Say whether one row has groups, and the next has their headings and is not of the body.

    Without the second test, a mistake in the body's first row would move that row into the header.
    """
    merged = [left for left, right in pairwise(upper) if left and right in ("", left)]
    has_groups = any(map(_is_group, upper)) or bool(merged and not upper[0])
    if lower.line < grid.lines[0]:
        return has_groups  # The lower row has too few cells for the body.
    (corner, *others), spans = lower.cells, bool(merged) or len(upper) < len(lower.cells)
    below = _cells_under(grid, lower)
    is_state = bool(corner) and corner in others + below  # A loop or another row leads to it.
    # Names above bits are those of signals, which may repeat, as in `A B x A B`.
    are_bits = all(cell[:1] in "01" or bit_of(cell) for cell in below)
    are_names = all(cell[:1].isalpha() and cell not in below for cell in lower.cells)
    are_signals = are_names and (are_bits or "Q+" in others)
    if (
        not has_groups
    ):  # Unknown words, as in `Binary,,Gray,`, are groups only if there are several.
        is_header = are_signals or ("state" in roles(corner) and not is_state)
        is_header |= not corner and set(upper).isdisjoint(filter(None, below + others))
        return spans and len(set(upper) - {""}) > 1 and is_header
    # The first column has one heading, which may stand in either row or in both.
    is_repeated = corner == upper[0] and any(map(_is_group, merged))
    is_heading = is_repeated or "" in (corner, upper[0]) or "state" in roles(corner)
    is_heading |= corner in ("Q", "q") and "state" in roles(upper[0])
    has_values = "=" in lower.text  # As in "x=0".
    if are_signals or (has_values and (is_repeated or not corner)):
        return True
    return spans and not is_state and (is_heading or has_values or _has_only_new_words(grid, lower))


def _is_group(cell: str) -> bool:
    """Say whether a heading can stand over others, as "Next state" and "x=0" do."""
    has_role = cell not in ("x", "X") and roles(cell) & {"state", "next", "input", "output"}
    return "=" in cell or bool(has_role)


def _has_only_new_words(grid: Grid, row: Row) -> bool:
    below = re.findall(r"\w+", " ".join(_cells_under(grid, row)))
    return set(re.findall(r"\w+", row.text)).isdisjoint(below)


def _cells_under(grid: Grid, row: Row) -> Cells:
    below = grid.lines.index(row.line) + 1
    return [cell for column in grid.columns for cell in column[below : below + HEAD_ROWS]]


def _joined(upper: Cells, lower: Cells) -> Cells:
    """Put each upper heading before the one under it.

    A word that is no group, as in "Lamps" over `R` and `G`, adds nothing to distinct headings.
    """
    titles = []
    for top, title in _in_usual_words(upper, lower):
        is_plain_word = not _is_group(top) and re.search("[a-z]{3}", top)
        if f"{title} ".startswith(f"{top} ") or (
            title and is_plain_word and upper.count(top) > lower.count(title) == 1
        ):
            top = ""
        titles.append(f"{top} {title}".strip())
    return titles


def _in_usual_words(upper: Cells, lower: Cells) -> Iterator[tuple[str, str]]:
    """Pair each group with its heading, reworded so that a symbol can be told from its group.

    A symbol may be any word, such as `y` or `next`. So `NS` over the symbols becomes "Next state",
    and `Z` over the same symbols becomes "Output". Where the symbol stands over `Next` and `Out`,
    the two change places.
    """
    lower = _with_signals_named(upper, lower)
    under = {top: [title for at, title in enumerate(lower) if upper[at] == top] for top in upper}
    symbols = next((under[top] for top in under if "next" in roles(top)), [])
    are_bare = len(set(symbols)) > 1 and not any("=" in symbol for symbol in symbols)
    over_pairs = [
        top
        for top, titles in under.items()
        if [roles(title) & {"next", "output"} for title in titles] == [{"next"}, {"output"}]
    ]
    for top, title in zip(upper, lower, strict=True):
        is_over_symbols = are_bare and under[top] == symbols
        if is_over_symbols and "next" in roles(top):
            yield "Next state", title
        elif is_over_symbols and ("output" in roles(top) or _OUTPUT_SIGNAL.fullmatch(top)):
            yield "Output", title
        elif not symbols and top in over_pairs and len(over_pairs) > 1:
            yield "Next state" if "next" in roles(title) else "Output", top
        else:
            yield top, title


def _with_signals_named(upper: Cells, lower: Cells) -> Cells:
    """Complete the headings that a book shortens: within a group, `X=0` and `1` give `X=1`."""
    named = list(lower)
    for at in range(1, len(lower)):
        signals, equals, bits = named[at - 1].rpartition("=")
        is_like_bits = lower[at].isdigit() and len(lower[at]) == len(bits.strip())
        if equals and is_like_bits and upper[at] == upper[at - 1]:
            named[at] = f"{signals}={lower[at]}"
    return named


def _spread(upper: Cells, lower: Cells, top: Cells) -> Cells:
    """Return a row of the header with each cell repeated over all the columns that it spans.

    `lower` has each column's title from the rows under this one, and is all empty for the lowest.
    No cell spans past the start of a new group in `top`, which is the header's first row.
    """
    width = len(lower)
    if len(upper) == width:  # A merged cell leaves empty cells to its right.
        spread = list(upper)
        for at in range(1, width):
            is_new_group = len(top) == width and top[at] not in ("", top[at - 1])
            if not (upper[at] or is_new_group) and lower[at] and lower[at - 1]:
                spread[at] = spread[at - 1]
        return spread
    upper = [cell for cell in upper if cell]
    has_corner = "state" in roles(upper[0]) and upper.count(upper[0]) == 1
    if not any(lower):  # The lowest row has a cell for each column, but perhaps no corner.
        corner = [] if has_corner else [""]
        return [*corner, *upper, *[""] * width][:width]
    # At each side, some columns may have nothing in the lower rows, and each takes one cell of this
    # row if it has any for them. The remaining cells share the columns in between evenly.
    under = [at for at, cell in enumerate(lower) if cell and (at or "state" not in roles(cell))]
    n_left, n_right = (under[0], width - under[-1] - 1) if under else (0, 0)
    if len(upper) <= n_left + n_right or not (has_corner or n_right):
        upper = [""] * n_left + upper + [""] * n_right
    groups, right = upper[n_left : len(upper) - n_right], upper[len(upper) - n_right :]
    share, remainder = divmod(width - n_left - n_right, len(groups))
    middle = [cell for cell in groups for _ in range(share)]
    return [""] * width if remainder else upper[:n_left] + middle + right
