"""A table's grid of cells, apart from the notes, such as a title, that stand above or below it.

Only rows at either end can be notes, and nothing inside the grid is passed over. A row above the
grid may be a note or a part of the header, and `header.py` tries it as both. The time is linear.
A *typed* table has bars (|) or blanks between its cells, and `roles` are what headings may mean.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress, islice, pairwise

from dmmkit.formats.source import Source
from dmmkit.formats.text import cells
from dmmkit.formats.text.cells import BARS, HEAD_ROWS, Row
from dmmkit.formats.text.labels import bit_of, roles
from dmmkit.formats.text.notations import with_separators
from dmmkit.formats.text.notes import Shape, gaps, is_statement

Cells = list[str]
# Short rows are padded. With more cells than this for each character, that would exhaust memory.
_MOST_CELLS_PER_CHARACTER = 20
_LEGEND = re.compile(r"[=:]|\b(?:means|marks|denotes|indicates)\b")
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
    """How many rows of `above`, and then of the grid itself, may be passed over as notes."""

    def row(self, index: int) -> Cells:
        return [column[index] for column in self.columns]


def grid_of(source: Source) -> Grid:
    """Cut a file into its grid, and the rows above and below that."""
    # A notation such as `δ(p, a) = q` is rewritten as cells, and implies a header for them.
    text, implied = with_separators(unicodedata.normalize("NFC", source.text), source.head)
    grid = Grid(source, cells.separator_of(text))
    text = _without_margin(text, grid.separator)
    head = list(islice(cells.rows(text, grid.separator), HEAD_ROWS))
    if not head:
        raise source.error("the table is empty.")
    widths = Counter(len(row.cells) for row in reversed(head) if len(row.cells) > 1)
    width = max(widths, key=widths.__getitem__, default=1)  # The commonest. Lower rows win a tie.
    _take_rows_above(grid, head, Shape(width, grid.separator))
    grid.above += [Row(line=0, cells=implied)] if implied else []
    columns = _split_plainly(grid, text, head[0]) or _split_by_rows(grid, text, head[0])
    if "'" in text or '="' in text:  # A spreadsheet keeps 007 as text by `'007` or `="007"`.
        columns = [list(map(cells.unescaped, column)) for column in columns]
    _take_side_notes(grid, columns)
    _set_columns(grid, columns)
    _refuse_doubtful_foot(grid)
    return grid


def _without_margin(text: str, separator: str) -> str:
    """Remove a spreadsheet's empty first column, beside which a title would look like a row."""
    is_indented = separator in ",;\t" and text.lstrip("\n").startswith(separator)
    if is_indented and separator * 2 in text and not re.search(f"(?m)^[^{separator}\n]", text):
        return re.sub(f"(?m)^{separator}", "", text)
    return text


def filled_down(column: Cells) -> Cells:
    """Give each empty cell the text above it, as under a merged cell."""
    return list(accumulate(column, lambda above, cell: cell or above, initial=""))[1:]


def _take_rows_above(grid: Grid, head: list[Row], shape: Shape) -> None:
    """Take the notes and the short rows off the start of `head`, which is the first rows."""
    for end in reversed(gaps(head)):  # A gap is the position of a row below extra blank lines.
        if shape.are_notes(head[:end], head[end:]):
            grid.above, grid.most_notes, head[:] = head[:end], end, head[end:]
            if shape.is_prose(grid.above[-1], head):  # Any other note may yet be a short header.
                grid.notes, grid.above, grid.most_notes = grid.above, [], 0
            break
    while len(head) > 1:
        row, *others = head
        is_note = shape.is_note(row, others)
        if not (is_note or 1 < len(row.cells) < shape.width):
            # A note may have the grid's shape by chance, so such a row is tried both ways.
            is_over_sample = roles(*others[0].cells) >= {"string", "label"}
            may_be_note = (is_over_sample and not roles(*row.cells)) or shape.is_prose(row, others)
            if may_be_note and grid.most_notes == len(grid.above):
                grid.most_notes += 1
            return
        grid.above.append(head.pop(0))
        if is_note:
            grid.most_notes = len(grid.above)


def _take_rows_below(grid: Grid, rows: list[Row], shape: Shape) -> None:
    """Take the notes off the end of `rows`: a block below blank lines, or else a row at a time."""
    while len(tail := rows[-HEAD_ROWS:]) > 1:
        apart = (at for at in gaps(tail) if shape.are_notes(tail[at:], tail[:at]))
        block_start = next(apart, None)
        if block_start is None and not shape.is_note(tail[-1], tail[:-1]):
            return
        n_notes = 1 if block_start is None else len(tail) - block_start
        grid.notes += rows[-n_notes:]
        del rows[-n_notes:]


def _refuse_doubtful_foot(grid: Grid) -> None:
    """Refuse a last row that would fit every grammar, as one more state, but may well be a note."""
    for at in range(1, len(grid.lines))[-2:]:  # `Accept,q` may have `Start,p` under it.
        name, *others = grid.row(at)
        if name in ("Total", "Sum") and "".join(others).strip("0").isdigit():
            cause = "this row is a total of the rows above it. Delete it."
        elif "accepting" in roles(name) and any(others) and not all(others):
            cause = (
                "is this row a state, or a note? Put a blank row above notes, or a - in each gap."
            )
        else:
            continue
        if sum(name in cell for column in grid.columns for cell in column) == 1:
            raise grid.source.question(cause, grid.lines[at])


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
    has_a_full_column = any(map(all, columns))  # Without one, some row may be blank.
    return columns if has_a_full_column and not may_be_note else None


def _split_by_rows(grid: Grid, text: str, first: Row) -> list[Cells]:
    """Return the columns without the notes at the foot. Empty cells fill up a short row."""
    error, separator, width = grid.source.error, grid.separator, len(first.cells)
    rows = [row for row in cells.rows(text, separator) if row.line >= first.line]
    if text.count('"') % 2 and separator not in cells.TYPED and text.count("\n") > rows[-1].line:
        raise error("a quotation mark here is never closed.", rows[-1].line)
    _take_rows_below(grid, rows, Shape(width, separator))
    if width * len(rows) > _MOST_CELLS_PER_CHARACTER * len(text):
        raise error("most of this table's cells are missing.")
    if separator in ("\t", BARS) and width > 2:
        _restore_merged_cells([row.cells for row in rows], width)
    after_gaps = {rows[at].line for at in gaps(rows)}
    for line, found, _ in rows:
        is_ellipsis = found[0] in _ELLIPSES and (not any(found[1:]) or _ELLIPSES & {*found[1:]})
        is_header = line in after_gaps and "state" in roles(found[0]) and roles(*found[1:])
        is_cut = separator == BARS and len(found) < width and (line in after_gaps or not found[1:])
        if is_ellipsis or is_header or is_cut:
            advice = "Give one table, whole. A column 'state output' can hold the states' outputs."
            raise error(f"the table breaks off here. {advice}", line)
        if any(found[width:]) or (len(found) < width and " " in separator):
            advice = " Put - in an empty cell." if len(found) < width else ""
            cause = f"this row has {len(found)} cells, but the first has {width}.{advice}"
            raise error(cause, line)
        found[:] = found[:width] + [""] * (width - len(found))
    grid.lines = [row.line for row in rows]
    return [list(column) for column in zip(*(row.cells for row in rows), strict=True)]


def _restore_merged_cells(rows: list[Cells], width: int) -> None:
    """Indent the rows that lack their first cell, as those beside a merged cell do when pasted.

    Such a row begins with an input: a text that recurs, and that only the second column has.
    """
    inputs = Counter(row[-(width - 1)] for row in rows if len(row) >= width - 1)
    others = {cell for row in rows if len(row) == width for cell in (row[0], *row[2:])}
    for row in rows:
        if len(row) == width - 1 and inputs[row[0]] > 1 and row[0] not in others:
            row.insert(0, "")


def _take_side_notes(grid: Grid, columns: list[Cells]) -> None:
    """Take off the columns after the last empty one, if they hold a legend or say `Start,p`."""
    filled = [at for at, column in enumerate(columns) if any(column)]
    first = max((right for left, right in pairwise(filled) if right > left + 1), default=0)
    if not first:
        return
    top = [column[0] for column in columns[first:]]
    if any(top) and not _is_stated(top):
        return  # These are the headings of more columns of the table.
    cells_of_rows = zip(grid.lines, *columns[first:], strict=True)
    notes = [Row(line, found) for line, *found in cells_of_rows if any(found)]
    is_legend = not any(top) and any(_LEGEND.search(row.text) for row in notes)
    are_stated = len(notes) < len(grid.lines) and all(_is_stated(row.cells) for row in notes)
    if is_legend or are_stated:
        grid.notes += notes
        del columns[first:]


def _is_stated(row: Cells) -> bool:
    return any(row[1:]) and bool(roles(row[0]) & {"start", "accepting"})


def _set_columns(grid: Grid, columns: list[Cells]) -> None:
    """Give the grid the columns that are neither empty nor all bars, and the section of each."""
    is_filled = [any(column) and (column[0] != BARS or set(column) != {BARS}) for column in columns]
    is_filled[0] |= sum(is_filled) <= 1  # The first column may hold only empty strings.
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
    is_phrase = roles(column[top]) or any(w.isalpha() and w in below for w in parts[top])
    if has_no_headings or (is_phrase and not all(map(bit_of, below))):
        return [column]  # The cells are names or strings of several words.
    parts[:top] = [[cell] * count for cell in column[:top]]
    return [list(each) for each in zip(*parts, strict=True)]
