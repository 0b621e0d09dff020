"""A grid's columns under their headings.

The header is the first row. It goes on into the next rows only where its own form demands it: a
heading spans several columns, or headings such as "Input" stand over the names of signals. The
headings above a column are joined into one title, such as "Next state x=0".
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dmmkit.errors import FileError
from dmmkit.formats.text.cells import BLANKS, HEAD_ROWS
from dmmkit.formats.text.grid import Cells, Grid
from dmmkit.formats.text.labels import bit_of, roles

# The deepest headers in textbooks have a group, then an input's value, then a signal.
_MOST_HEADER_ROWS = 3


class Column(NamedTuple):
    title: str
    cells: Cells
    section: int = 0
    """The number of bars or empty columns to the left of this one."""


@dataclass
class Table:
    """The body of a grid, as columns with titles."""

    grid: Grid
    columns: list[Column]
    lines: Sequence[int]

    @property
    def titles(self) -> list[str]:
        return [column.title for column in self.columns]

    def error(self, cause: str, row: int | None = None) -> FileError:
        """Make the error for a row of the body, or for the table as a whole."""
        return self.grid.source.error(cause, None if row is None else self.lines[row])

    def refuse_total(self, names: Cells) -> None:
        """Refuse a last row in which a spreadsheet has summed the numbers above it."""
        has_sum = any(cell.isdigit() for column in self.columns for cell in column.cells[-1:])
        if names[-1:] in (["Total"], ["Sum"]) and has_sum:
            raise self.error("this row is a total of the rows above it. Delete it.", -1)


def table_of(grid: Grid, n_header_rows: int | None = None) -> Table:
    """Take the header off a grid. Unless `n_header_rows` says how deep it is, its form does."""
    rows = list(grid.short_rows)
    if n_header_rows is None:
        n_header_rows = 0 if rows else 1
        rows = rows or [grid.row(0)]
        while len(rows) < _MOST_HEADER_ROWS and _continues(grid, rows[-1], n_header_rows):
            rows.append(grid.row(n_header_rows))
            n_header_rows += 1
    else:
        rows += map(grid.row, range(n_header_rows))
    titles = [""] * len(grid.columns)
    for upper in reversed(rows):
        counts, spread = Counter(titles), _spread(upper, titles, is_top=upper is rows[0])
        for at, (top, title) in enumerate(zip(spread, titles, strict=True)):
            # A word above a heading that is clear by itself belongs to the table's caption.
            if top != title and (counts[title] > 1 or not title or "=" in top or roles(top)):
                titles[at] = f"{top} {title}".strip()
    bodies = [cells[n_header_rows:] for cells in grid.columns]
    columns = list(map(Column, titles, bodies, grid.sections or [0] * len(titles)))
    return Table(grid, columns, grid.lines[n_header_rows:])


def transposed(grid: Grid) -> Grid:
    """Return the grid with its rows as columns. An error in it has no line to name."""
    columns = [_spread(row, [""] * len(grid.columns)) for row in grid.short_rows]
    columns += map(list, zip(*grid.columns, strict=True))
    return Grid(grid.source, columns, [0] * len(grid.columns), notes=grid.notes)


def is_index(column: Column) -> bool:
    """Say whether a column only numbers the rows. Two rows could be bits, so they need a title."""
    numbers = [cell.removeprefix("m") for cell in column.cells]  # Minterms are m0, m1 and so on.
    first = 1 if numbers[:1] == ["1"] else 0
    counts_up = all(cell == str(number) for number, cell in enumerate(numbers, first))
    return counts_up and (len(numbers) > 2 or not column.title or "index" in roles(column.title))


def _continues(grid: Grid, upper: Cells, index: int) -> bool:
    """Say whether the row at `index` is part of the header whose last row so far is `upper`."""
    if index >= len(grid.lines) - 1:
        return False
    lower, is_short = grid.row(index), len(upper) < len(grid.columns)
    groups = [cell for cell in upper if "=" in cell or roles(cell)]
    spans = any(left and right in ("", left) for left, right in pairwise(upper))
    if lower[0].lower() == "state" and upper[0].lower() in ("present", "current"):
        return True
    if spans or (is_short and groups):
        # A state may be called `state`, and then transitions lead to it.
        is_name = any(lower[0] in column[index + 1 : HEAD_ROWS] for column in grid.columns)
        heads_states = "state" in roles(lower[0]) - roles(upper[0]) and not is_name
        # In a workbook, a heading that spans no columns is merged downwards, and so is repeated.
        pairs = zip(upper, lower, strict=False)
        is_merged = lower[0] in groups and all(a == b or upper.count(a) > 1 for a, b in pairs)
        if not lower[0] or heads_states or is_merged or "=" in lower[-1]:
            return True
        if not upper[0] and "input" in roles(*upper[1:2]) and {*upper[2:3]} <= {"", upper[1]}:
            return True
    if not (spans or is_short or len(groups) == len(upper) > 2 or grid.separator == BLANKS):
        return False
    # The row names signals if it has no value in it, and all below it are bits.
    below = {cell for column in grid.columns for cell in column[index + 1 : HEAD_ROWS]}
    has_names = all(cell[:1].isalpha() for cell in lower if cell) and not all(map(bit_of, lower))
    return has_names and all(bit_of(cell) or cell[:1] in "01" for cell in below)


def _spread(upper: Cells, lower: Cells, is_top: bool = True) -> Cells:
    """Return a row of the header with each cell repeated over all the columns that it spans."""
    width = len(lower)
    if len(upper) == width:  # A merged cell leaves empty cells to its right.
        spread = list(upper)
        for at in range(1, width):
            if not upper[at] and lower[at] and lower[at - 1]:
                spread[at] = spread[at - 1]
        return spread
    upper = [cell for cell in upper if cell]
    if not any(
        lower
    ):  # The lowest row has a cell for each column, but perhaps none for the states.
        corner = [] if _heads_states(upper) and not (is_top and len(upper) == width - 1) else [""]
        return [*corner, *upper, *[""] * width][:width]
    # Cells at the sides of the top row reach down to the body. The rest share the columns evenly.
    under = [at for at, cell in enumerate(lower) if cell and (at or not _heads_states(lower))]
    left, right = (under[0], width - under[-1] - 1) if under else (width, 0)
    if len(upper) <= left + right or not is_top:
        upper = [""] * left + upper + [""] * right
    inner = upper[left : len(upper) - right]
    share, remainder = divmod(width - left - right, len(inner))
    if remainder:
        return [""] * width
    middle = [cell for cell in inner for _ in range(share)]
    return upper[:left] + middle + upper[len(upper) - right :]


def _heads_states(row: Cells) -> bool:
    return "state" in roles(row[0]) and row.count(row[0]) == 1
