"""A table's grid of cells, apart from the notes, such as a title, that stand above or below it.

Only rows at either end can be notes, and nothing inside the grid is passed over. A row above the
grid may be a note or a part of the header, and `header.py` tries it as both. The time is linear.
A *typed* table has bars or blanks between its cells, and `roles` are what a heading may mean.
A row `stands_apart` if it has more blank lines above it than some of the other rows have.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress, islice

from dmmkit.formats.source import Ambiguous, Source
from dmmkit.formats.text import cells
from dmmkit.formats.text.cells import BARS, HEAD_ROWS, Row
from dmmkit.formats.text.labels import WORD, bit_of, roles
from dmmkit.formats.text.notations import with_separators
from dmmkit.formats.text.notes import Shape, is_statement, stands_apart

Cells = list[str]
# Short rows are padded. With more cells than this for each character, that would exhaust memory.
_MOST_CELLS_PER_CHARACTER = 20
_ELLIPSES = {"...", "…", "⋮"}


@dataclass
class Grid:
    """The columns of a table, header and all, with the line on which each row stands."""

    source: Source
    separator: str
    columns: list[Cells] = field(default_factory=list)
    lines: Sequence[int] = ()
    sections: list[int] = field(default_factory=list)
    """For each column, the number of bars or empty columns to its left."""
    notes: list[Row] = field(default_factory=list)
    """The notes below the grid, and prose that stands apart above it."""
    above: list[Row] = field(default_factory=list)
    """The other notes above it, and rows with too few cells, as merged headings leave them."""
    most_notes: int = 0
    """How many rows, from the first of `above` on, may be passed over as notes."""

    def row(self, index: int) -> Cells:
        return [column[index] for column in self.columns]


def grid_of(source: Source) -> Grid:
    """Cut a file into its grid, and the rows above and below that."""
    # A notation such as `δ(p, a) = q` is rewritten as cells, and implies a header for them.
    text, implied = with_separators(unicodedata.normalize("NFC", source.text), source.head)
    grid = Grid(source, cells.separator_of(text))
    head = list(islice(cells.rows(text, grid.separator), HEAD_ROWS))
    if not head:
        raise source.error("the table is empty.")
    widths = Counter(len(row.cells) for row in reversed(head) if len(row.cells) > 1)
    width = max(widths, key=widths.__getitem__, default=1)
    _take_rows_above(grid, head, Shape(width, grid.separator))
    grid.above += [Row(line=0, cells=implied)] if implied else []
    columns = _split_plainly(grid, text, head[0]) or _split_by_rows(grid, text, head[0])
    if "'" in text or '="' in text:
        columns = [list(map(cells.unescaped, column)) for column in columns]
    _set_columns(grid, columns)
    # A spreadsheet's row of totals would fit every grammar, as one more state or string.
    name, *sums = grid.row(-1)
    is_total = name in ("Total", "Sum") and "".join(sums).strip("0").isdigit()
    if is_total and sum(column.count(name) for column in columns) == 1:
        raise source.error("this row is a total of the rows above it. Delete it.", grid.lines[-1])
    return grid


def _take_rows_above(grid: Grid, head: list[Row], shape: Shape) -> None:
    """Take the notes and the short rows off the start of `head`, which is the first rows."""
    headed = next((at for at, row in enumerate(head) if roles(*row.cells)), 0)
    header = head[headed]  # This is the first row with a heading that dmmkit knows.
    if "state" in roles(header.cells[0]) and stands_apart(header, head[headed + 1 :]):
        # No row of the body comes before a header of states, so all above that are notes.
        grid.notes, head[:] = head[:headed], head[headed:]
    while len(head) > 1:
        row, *others = head
        is_apart = stands_apart(others[0], others[1:])
        is_note, is_prose = shape.is_note(row, others, is_apart), shape.is_prose(row, others)
        if not (is_note or 1 < len(row.cells) < shape.width):
            # A note may have the grid's shape by chance, so such a row is tried both ways.
            is_over_sample = others[0] is header and roles(*header.cells) >= {"string", "label"}
            if grid.most_notes == len(grid.above) and (is_over_sample or is_prose):
                grid.most_notes += 1
            return
        grid.above.append(head.pop(0))
        if is_note and is_apart and is_prose:  # Any other note may yet be a short header.
            grid.notes, grid.above, grid.most_notes = grid.notes + grid.above, [], 0
        elif is_note:
            grid.most_notes = len(grid.above)


def _split_plainly(grid: Grid, text: str, first: Row) -> list[Cells] | None:
    """Return the columns of CSV that has no quotation marks, blank rows or notes at its foot.

    One call of `str.split` does this several times as fast as the `csv` module.
    """
    body = text.split("\n", first.line - 1)[-1].rstrip("\n")
    separator, width, n_rows = grid.separator, len(first.cells), body.count("\n") + 1
    if separator in cells.TYPED or width < 2 or '"' in body or "---" in body:
        return None
    # Each line end is left at the start of a cell, and all of those must be in the first column.
    flat = body.replace("\n", separator + "\n").split(separator)
    if len(flat) != width * n_rows or "".join(flat[::width]).count("\n") != n_rows - 1:
        return None
    columns = [list(map(str.strip, flat[column::width])) for column in range(width)]
    last = Row(line=0, cells=[column[-1] for column in columns])
    grid.lines = range(first.line, first.line + n_rows)
    may_be_note = not any(last.cells[1:]) or is_statement(last, width=sum(map(any, columns)))
    may_be_note |= not all(last.cells) and "accepting" in roles(last.cells[0])
    has_a_full_column = any(map(all, columns))  # Without one, some row may be blank.
    return columns if has_a_full_column and not may_be_note else None


def _split_by_rows(grid: Grid, text: str, first: Row) -> list[Cells]:
    """Return the columns without the notes at the foot. Empty cells fill up a short row."""
    error, separator, width = grid.source.error, grid.separator, len(first.cells)
    rows = [row for row in cells.rows(text, separator) if row.line >= first.line]
    if text.count('"') % 2 and separator not in cells.TYPED and text.count("\n") > rows[-1].line:
        raise error("a quotation mark here is never closed.", rows[-1].line)
    grid.notes += _take_statements_in_cells(grid.source, rows)
    while others := rows[-HEAD_ROWS:-1]:
        is_apart = stands_apart(rows[-1], others[1:])
        if not Shape(width, separator).is_note(rows[-1], others, is_apart):
            break
        grid.notes.append(rows.pop())
    if width * len(rows) > _MOST_CELLS_PER_CHARACTER * len(text):
        raise error("most of this table's cells are missing.")
    if separator in ("\t", BARS) and width > 2:
        _restore_merged_cells([row.cells for row in rows], width)
    for line, found, _ in rows:
        is_ellipsis = found[0] in _ELLIPSES and (not any(found[1:]) or _ELLIPSES & {*found[1:]})
        if is_ellipsis or (separator == BARS and len(found) == 1 < width):
            raise error("the table breaks off here. Give one table, whole.", line)
        if any(found[width:]) or (len(found) < width and " " in separator):
            advice = " Put - in an empty cell." if len(found) < width else ""
            cause = f"this row has {len(found)} cells, but the first has {width}.{advice}"
            raise error(cause, line)
        found[:] = found[:width] + [""] * (width - len(found))
    grid.lines = [row.line for row in rows]
    return [list(column) for column in zip(*(row.cells for row in rows), strict=True)]


def _take_statements_in_cells(source: Source, rows: list[Row]) -> list[Row]:
    """Take off the last rows as notes, if they stand apart and are all like `Start,q`.

    A state may be called Start, but then a row above would lead to it, or its row would be full.
    """
    first, doubtful = len(rows), []
    while first > 2 and (found := roles(rows[first - 1].cells[0]) & {"start", "accepting"}):
        row, above = rows[first - 1], rows[1 : first - 1]
        is_named_above = row.cells[0] in re.findall(r"\w+", " ".join(each.text for each in above))
        n_names, is_full = sum(map(bool, row.cells[1:])), all(row.cells[1 : len(rows[0].cells)])
        if is_named_above or not n_names or ("start" in found and n_names > 1):
            break
        first -= 1
        if stands_apart(row, above):
            below, rows[first:] = rows[first:], []
            return [each._replace(cells=[f"{each.cells[0]}:", *each.cells[1:]]) for each in below]
        if not is_full and "accepting" in found:
            doubtful.append(row)
    if doubtful:
        cause = (
            "is this row a state, or a note? Put a blank row above the notes, or a - in each gap."
        )
        raise Ambiguous(str(source.error(cause, doubtful[0].line)))
    return []


def _restore_merged_cells(rows: list[Cells], width: int) -> None:
    """Indent the rows that lack their first cell, as those beside a merged cell do when pasted.

    Such a row begins with an input: a text that recurs, and that only the second column has.
    """
    inputs = Counter(row[-(width - 1)] for row in rows if len(row) >= width - 1)
    others = {cell for row in rows if len(row) == width for cell in (row[0], *row[2:])}
    for row in rows:
        if len(row) == width - 1 and inputs[row[0]] > 1 and row[0] not in others:
            row.insert(0, "")


def _set_columns(grid: Grid, columns: list[Cells]) -> None:
    """Give the grid the columns that are not empty, and the section of each."""
    is_filled = list(map(any, columns))
    is_filled[0] |= sum(is_filled) == 1  # The first column may hold only empty strings.
    sections = list(compress(accumulate(int(not filled) for filled in is_filled), is_filled))
    if grid.separator == BARS and len(set(sections)) == 1:
        sections = list(range(len(sections)))
    for section, column in zip(sections, compress(columns, is_filled), strict=True):
        parts = _subcolumns(column) if grid.separator in cells.TYPED else [column]
        grid.columns += parts
        grid.sections += [section] * len(parts)


def _subcolumns(column: Cells) -> list[Cells]:
    """Cut a typed column such as `A B C` over `0 1 1` into several. A heading above spans them."""
    count = len(cells.words(column[-1]))
    if count < 2 or len(column) < 2 or column[-1].endswith(")"):
        return [column]
    parts = list(map(cells.words, column))
    # The rows above `top` have other numbers of words, and must be headings over the whole column.
    top = max((at + 1 for at, part in enumerate(parts) if len(part) != count), default=0)
    are_groups = all(roles(cell) - {"string", "label"} for cell in column[:top])
    if top >= len(column) - 1 or not are_groups:
        return [column]
    below = {word for part in parts[top + 1 :] for word in part}
    has_no_headings = top > 0 and not below.isdisjoint(parts[top])
    is_phrase = any(WORD.match(w) or (w.isalpha() and w in below) for w in parts[top])
    if has_no_headings or (is_phrase and not all(map(bit_of, below))):
        return [column]  # The cells are names or strings of several words.
    parts[:top] = [[cell] * count for cell in column[:top]]
    return [list(each) for each in zip(*parts, strict=True)]
