"""A table's grid of cells, apart from the title and the notes that stand above or below it.

The grid is the run of rows that have the commonest number of cells. A row at either end is a note
only if it lacks the grid's shape, or is prose that a blank line sets apart. Nothing between the
first and the last row of the grid is passed over. Plain CSV is cut by `str.split` in one pass.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress, islice

from dmmkit.formats.source import Source
from dmmkit.formats.text import cells
from dmmkit.formats.text.cells import Row
from dmmkit.formats.text.labels import bit_of, is_label, roles

Cells = list[str]
# Short rows are padded. With more cells than this for each character, that would exhaust memory.
_MOST_CELLS_PER_CHARACTER = 20
_WORD = re.compile(r"[^\W\d_]{3,}")
_STATEMENT = re.compile(
    r"(?i)[-*#\s]*(?:the )?(?:(?:start(?:ing)?|initial|reset|final|accept(?:ing)?)(?: states?)?"
    r"(?: ?\(\w+\))? ?(?::|=|is |are )"
    r"|(?:states|alphabet) ?[:=]|(?-i:[QFΣ]) ?= ?\{|q_?0 ?= ?[^\W\d])"
)


@dataclass
class Grid:
    """The columns of a table, header and all, with the line on which each row stands."""

    source: Source
    columns: list[Cells]
    lines: Sequence[int]
    short_rows: list[Cells] = field(default_factory=list)
    """Rows of the header with too few cells, as merged cells leave them in pasted text."""
    notes: list[Row] = field(default_factory=list)
    sections: list[int] = field(default_factory=list)
    """For each column, the number of bars or empty columns to its left."""
    separator: str = ","

    def row(self, index: int) -> Cells:
        return [column[index] for column in self.columns]


def grid_of(source: Source, separator: str | None = None) -> Grid:
    """Cut a file into its grid and its notes, at the given separator or at the one that it has."""
    text, header = cells.with_separators(unicodedata.normalize("NFC", source.text), source.head)
    separator = separator or cells.separator_of(text)
    grid = Grid(source, [], [], [header] if header else [], separator=separator)
    head = list(islice(cells.rows(text, grid.separator), cells.HEAD_ROWS))
    if not head:
        raise source.error("the table is empty.")
    counts = Counter(len(row.cells) for row in reversed(head) if len(row.cells) > 1)
    width = max(counts, key=counts.__getitem__, default=1)
    first = 0
    while first < len(head) - 1:
        row = head[first]
        if _is_note(row, head[first + 1], head[first + 1 :], width, grid.separator):
            grid.notes.append(row)
        elif 1 < len(row.cells) < width:
            grid.short_rows.append(row.cells)
        else:
            break
        first += 1
    columns = _split_plainly(grid, text, head[first]) or _split_by_rows(grid, text, head[first])
    if "'" in text or '="' in text:
        columns = [list(map(cells.unescaped, column)) for column in columns]
    is_filled = list(map(any, columns))
    if sum(is_filled) == 1 and len(columns) > 1 and not is_filled[0]:
        is_filled[0] = True  # The first column holds empty strings.
    sections = list(compress(accumulate(int(not filled) for filled in is_filled), is_filled))
    if grid.separator == cells.BARS and len(set(sections)) == 1:
        sections = list(range(len(sections)))
    for section, column in zip(sections, compress(columns, is_filled), strict=True):
        parts = _subcolumns(column) if grid.separator in cells.TYPED else [column]
        grid.columns += parts
        grid.sections += [section] * len(parts)
    return grid


def _is_note(row: Row, lower: Row, others: list[Row], width: int, separator: str) -> bool:
    """Say whether the top or the bottom row is no part of the grid that the `others` form.

    `lower` is the lower of this row and its neighbour, and so counts the blank lines between them.
    """
    filled = [cell for cell in row.cells if cell]
    text, is_last = " ".join(filled), lower is row
    has_shape = len(row.cells) == width and len(filled) > 1
    if text.startswith(("#", "//", "sep=")) and (not has_shape or "start window:" in text):
        return len(row.cells) != width - 1 or filled[0] != "#"  # A lone `#` may head an index.
    most_filled = max(sum(map(bool, other.cells)) for other in others)
    # In two columns, a string with its label is no note, even if the string is empty.
    second = row.cells[1] if len(row.cells) > 1 and most_filled <= 2 else ""
    if width == 1 or is_label(second) or (second and others[0].cells[0] and not row.cells[0]):
        return False
    # A spreadsheet has a statement's words in one cell, and its states in the next.
    is_in_cells = re.fullmatch(r"(?i)\w+ states?", filled[0]) and len(filled) < most_filled
    if _STATEMENT.match(f"{filled[0]}:" if is_in_cells and not roles(*filled[1:]) else text):
        return True
    if separator == cells.BARS and len(row.cells) == 1:
        return True
    # A word that the other rows could spell may be a state, or a string that lacks its label.
    body = " ".join(cell for other in others for cell in other.cells)
    if set(_WORD.findall(text)) <= set(_WORD.findall(body)) or set(text) <= set(body):
        return False
    is_apart = lower.blank_lines_above > min((r.blank_lines_above for r in others[1:]), default=0)
    if len(filled) == 1 and is_last:
        return is_apart or bool(re.search("[.:=] | .* " if row.cells[1:] else " ", text))
    if len(filled) == 1:
        return bool(row.cells[0]) or not roles(text) & {"input", "next", "output"}
    if separator == cells.BLANKS:  # A sentence falls into any number of cells at its blanks.
        is_above_header = not is_last and "state" in roles(lower.cells[0]) and not roles(*filled)
        if is_above_header or (len(row.cells) > width and not is_label(filled[-1])):
            return True
    if roles(*filled) or re.search(r"(?i)=|\bnext\b", text):
        return False
    if has_shape:
        return is_apart and (" " in filled[0] or separator == cells.BLANKS)
    if is_last:
        return is_apart or (separator == cells.BLANKS and len(row.cells) < width - 1)
    # Only a typed or pasted header can lack its corner cell.
    return is_apart or len(row.cells) != width - 1 or (separator in ",;" and " " in filled[0])


def _split_plainly(grid: Grid, text: str, first: Row) -> list[Cells] | None:
    """Return the columns if every line has the same number of separators, and nothing is quoted."""
    body = text.split("\n", first.line - 1)[-1].rstrip("\n")
    separator, width, n_rows = grid.separator, len(first.cells), body.count("\n") + 1
    if separator in cells.TYPED or width < 2 or '"' in body or "---" in body:
        return None
    # Each line end is left at the start of a cell, and all of those must be in the first column.
    flat = body.replace("\n", separator + "\n").split(separator)
    if len(flat) != width * n_rows or "".join(flat[::width]).count("\n") != n_rows - 1:
        return None
    if not flat[-1].strip() or _STATEMENT.match(flat[-width]):
        return None  # The last row may be a note.
    columns = [list(map(str.strip, flat[column::width])) for column in range(width)]
    grid.lines = range(first.line, first.line + n_rows)
    if any(map(all, columns)):
        return columns
    is_filled = list(map(any, zip(*columns, strict=True)))
    grid.lines = list(compress(grid.lines, is_filled))
    return [list(compress(column, is_filled)) for column in columns]


def _split_by_rows(grid: Grid, text: str, first: Row) -> list[Cells]:
    """Return the columns without the notes at the foot. Empty cells fill up a short row."""
    error, separator, width = grid.source.error, grid.separator, len(first.cells)
    rows = [row for row in cells.rows(text, separator) if row.line >= first.line]
    if text.count('"') % 2 and separator not in cells.TYPED and text.count("\n") > rows[-1].line:
        raise error("a quotation mark here is never closed.", rows[-1].line)
    while len(rows) > 1:
        if not _is_note(rows[-1], rows[-1], rows[-cells.HEAD_ROWS : -1], width, separator):
            break
        grid.notes.append(rows.pop())
    if width * len(rows) > _MOST_CELLS_PER_CHARACTER * len(text):
        raise error("most of this table's cells are missing.")
    if separator in ("\t", cells.BARS) and width > 2:
        _restore_merged_cells([row.cells for row in rows], width)
    for line, found, _ in rows:
        missing = width - len(found)
        if found[0] in ("...", "…", "⋮") or (separator == cells.BARS and len(found) == 1 < width):
            raise error("the table breaks off here. Give one table, whole.", line)
        if any(found[width:]) or (missing and separator in (cells.ALIGNED, cells.BLANKS)):
            advice = " Put - in an empty cell." if missing > 0 else ""
            raise error(
                f"this row has {len(found)} cells, but the first has {width}.{advice}", line
            )
        found[:] = found[:width] + [""] * (width - len(found))
    grid.lines = [row.line for row in rows]
    return [list(column) for column in zip(*(row.cells for row in rows), strict=True)]


def _restore_merged_cells(rows: list[Cells], width: int) -> None:
    """Indent the rows that lack their first cell, as those beside a merged cell do when pasted.

    Such a row begins with an input: a text that recurs, and that only the second column has.
    """
    short = [row for row in rows if len(row) == width - 1]
    full = [row for row in rows if len(row) == width] if short else []
    inputs = Counter([row[0] for row in short] + [row[1] for row in full])
    others = {cell for row in full for cell in (row[0], *row[2:])}
    for row in short:
        if inputs[row[0]] > 1 and row[0] not in others:
            row.insert(0, "")


def _subcolumns(column: Cells) -> list[Cells]:
    """Cut a typed column such as `A B C` over `0 1 1` into several. A heading above spans them."""
    count = len(cells.words(column[-1]))
    if count < 2 or len(column) < 2 or column[-1].endswith(")"):
        return [column]
    parts = list(map(cells.words, column))
    top = max((at + 1 for at, part in enumerate(parts) if len(part) != count), default=0)
    if top >= len(column) - 1 or not all(map(roles, column[:top])):
        return [column]
    below = {word for part in parts[top + 1 :] for word in part}
    if top and not below.isdisjoint(parts[top]):
        return [column]  # That row is the first of the body, so the parts have no headings.
    is_phrase = any(_WORD.fullmatch(w) or (w.isalpha() and w in below) for w in parts[top])
    if is_phrase and not all(map(bit_of, below)):
        return [column]  # The cells are names of several words.
    parts[:top] = [[cell] * count for cell in column[:top]]
    return [list(each) for each in zip(*parts, strict=True)]
