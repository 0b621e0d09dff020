"""Where a table's header and body lie, among the titles, rules and remarks round them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress, islice, pairwise
from typing import NamedTuple

from dmmkit.errors import FileError
from dmmkit.formats.source import Source
from dmmkit.formats.text import cells
from dmmkit.formats.text.cells import Row
from dmmkit.formats.text.labels import has_values, is_label, roles

Column = list[str]
_MOST_HEADER_ROWS = 3
_LEAST_FILLED = 1 / 20
"""Characters for each cell. Below this, padding short rows would take far more than the file."""
_PROSE = re.compile(r"[^\W\d]{3}")
_HEADING = re.compile(r"(?i)=|\b(?:next|input|output)|^\S+$")
_DEFINITION = re.compile(r"[QΣ] ?= ?\{")
_STATED_STATES = re.compile(r"(?i)(?:start|initial|final|accept(?:ing)?) states?")
_STATEMENT = re.compile(
    r"(?i)[-*#\s]*(?:the )?(?:(?:start|initial|reset|final|accept(?:ing)?)(?: states?)?|(?-i:F))"
    r"(?: ?\(\w+\))?(?:: | ?= | is | are |(?<=state):|(?<=states):|=\{)"
)


class Titled(NamedTuple):
    title: str
    cells: Column


class Sheet:
    """A table as columns. The body is the run of rows that have the same number of cells.

    Narrower rows above it are `notes` if they are prose, and otherwise the top of the header. Only
    a reader can tell the rest of the header from the body, so `take_header` asks it.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        text = unicodedata.normalize("NFC", cells.with_bars(source.text))
        self.separator = cells.separator_of(text)
        head = list(islice(cells.rows(text, self.separator), cells.HEAD_ROWS))
        if not head:
            raise source.error("the table is empty.")
        self.notes: list[str] = []
        self.above: list[list[str]] = []
        self.lines: Sequence[int]
        first = self._first_full_row(head)
        columns = self._regular_columns(text, first) or self._columns(text, first)
        if "'" in text or '="' in text:
            columns = [list(map(cells.unguarded, column)) for column in columns]
        self.columns = [column for column in columns if any(column)]
        if len(self.columns) == 1 and len(columns) > 1 and not any(columns[0]):
            self.columns.insert(0, columns[0])  # Nothing but empty strings.
        if self.separator in cells.TYPED:
            self.columns = [part for column in self.columns for part in _parted(column)]

    def _first_full_row(self, head: list[Row]) -> Row:
        counts = Counter(len(row.cells) for row in reversed(head))
        if len(counts) > 1 and self.separator != cells.WHOLE:
            del counts[1]
        width = counts.most_common(1)[0][0]
        for row, following in pairwise(head):
            text = " ".join(row.cells).strip()
            is_remark = _DEFINITION.match(text) or self._is_outside(row)
            is_remark = is_remark or _is_comment(row) or _is_statement(row.cells)
            if is_remark or (_PROSE.search(text) and self._is_title(row, following, head, width)):
                self.notes.append(text)
            elif 1 < len(row.cells) < width or (self.above and len(row.cells) < width):
                self.above.append(row.cells)
            else:
                return row
        return head[-1]

    def _is_title(self, row: Row, following: Row, head: list[Row], width: int) -> bool:
        """Whether a row with words in it is neither of the header nor of the body."""
        text, blanks = " ".join(row.cells).strip(), self.separator == cells.BLANKS
        margin = min(next(at for at, cell in enumerate(each.cells) if cell) for each in head)
        if _extent(row) == margin + 1 < width:
            # A lone cell may also be a string that lacks its label, which must not be dropped.
            return " " in text or len(set(text) - set("".join(head[-1].cells))) > 2
        # A sentence falls into cells at its commas or blanks.
        if len(row.cells) > width and blanks:
            return not _labelled(row)
        if roles(*filter(None, row.cells)) or "=" in row.cells[-1]:
            return False
        if len(row.cells) < width and not _HEADING.search(text):
            return True
        wordy = width == 2 and (blanks or len(text.split()) > 3)
        above_header = len(roles(*filter(None, following.cells))) > (not wordy)
        return not _labelled(row) and (above_header or (wordy and not _has_data(following)))

    def _is_outside(self, row: Row) -> bool:
        return self.separator == cells.BARS and len(row.cells) == 1

    def _regular_columns(self, text: str, first: Row) -> list[Column] | None:
        """The columns by plain splitting, which is much faster, if that is all it takes."""
        body = text.split("\n", first.line - 1)[-1].rstrip("\n")
        width, n_rows = len(first.cells), body.count("\n") + 1
        if self.separator in cells.TYPED or width < 2 or '"' in body or "---" in body:
            return None
        flat = body.replace("\n", self.separator + "\n").split(self.separator)
        if len(flat) != width * n_rows or "".join(flat[::width]).count("\n") != n_rows - 1:
            return None
        if _is_footer(flat[-width:]):
            return None
        columns = [list(map(str.strip, flat[column::width])) for column in range(width)]
        self.lines = range(first.line, first.line + n_rows)
        if not any(map(all, columns)):
            filled = list(map(any, zip(*columns, strict=True)))
            self.lines = list(compress(self.lines, filled))
            return [list(compress(column, filled)) for column in columns]
        return columns

    def _columns(self, text: str, first: Row) -> list[Column]:
        rows = [row for row in cells.rows(text, self.separator) if row.line >= first.line]
        if self.separator not in cells.TYPED and text.count('"') % 2:
            for row in (row for row in rows[-1:] if text.count("\n") > row.line):
                if "\n" in row.cells[-1]:
                    raise self.source.error("a quotation mark here is never closed.", row.line)
        width, blanks = len(first.cells), self.separator in (cells.ALIGNED, cells.BLANKS)
        while rows[1:] and width > 1:
            if not (self._is_outside(rows[-1]) or _is_footer(rows[-1].cells, width * blanks)):
                break
            self.notes.append(" ".join(rows.pop().cells))
        if width * len(rows) * _LEAST_FILLED > len(text):
            raise self.source.error("most of this table's cells are missing.")
        short = [row.cells for row in rows if len(row.cells) < width]
        full = [row.cells[:width] for row in rows if len(row.cells) >= width]
        indented = (
            self.separator in ("\t", cells.BARS) and bool(short) and _lack_first_cells(short, full)
        )
        for line, found in rows:
            gap = width - len(found)
            if self._is_outside(Row(line, found)) or found[0] in ("...", "…", "⋮"):
                raise self.source.error("the table breaks off here. Give one, whole.", line)
            if any(found[width:]) or (gap and blanks):
                advice = " Put - in an empty cell." * (gap > 0)
                cause = f"this row has {len(found)} cells, but the first has {width}.{advice}"
                raise self.source.error(cause, line)
            found[:] = [""] * gap + found if indented else found[:width] + [""] * gap
        self.lines = [row.line for row in rows]
        return [list(column) for column in zip(*(row.cells for row in rows), strict=True)]

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns]

    def take_header(self, is_body: Callable[[list[str]], bool]) -> list[Titled]:
        """Take off the rows before the body, and put each column under its headings, joined."""
        rows = list(self.above)
        while self.lines and len(rows) < _MOST_HEADER_ROWS and not is_body(self.row(0)):
            self.lines = self.lines[1:]
            rows.append([column.pop(0) for column in self.columns])
        titles = [""] * len(self.columns)
        for upper in reversed(rows):
            lower, counts = titles, Counter(titles)
            titles = [
                # A word above a heading that is clear by itself may be part of a title.
                f"{top} {cell}".strip()
                if top != cell and (counts[cell] > 1 or not cell or "=" in top or roles(top))
                else cell
                for top, cell in zip(_spread(upper, lower, upper is rows[0]), lower, strict=True)
            ]
        return list(map(Titled, titles, self.columns))

    def transpose(self) -> None:
        """Make the rows columns. A message then has no line to give."""
        rows = [_spread(row, [""] * len(self.columns)) for row in self.above]
        self.lines, self.above = [0] * len(self.columns), []
        self.columns = rows + [list(row) for row in zip(*self.columns, strict=True)]

    def error(self, cause: str, row: int | None = None) -> FileError:
        return self.source.error(cause, None if row is None else self.lines[row])


def is_index(title: str, column: Column) -> bool:
    """Whether a column only numbers the rows. Two bits could pass for that, but for the heading."""
    head = [cell.removeprefix("m") for cell in column[:50]]  # Minterms too.
    counts = any(head == [str(n) for n in range(base, base + len(head))] for base in (0, 1))
    return counts and (len(head) > 2 or "index" in roles(title))


def _extent(row: Row) -> int:
    return max(position for position, cell in enumerate(row.cells, 1) if cell)


def _labelled(row: Row) -> bool:
    return any(map(is_label, row.cells))


def _has_data(row: Row) -> bool:
    return _labelled(row) or has_values(row.cells)


def _is_comment(row: Row) -> bool:
    """A comment, or Excel's line that names the separator. A lone `#` may head a column."""
    first, last = row.cells[0], row.cells[_extent(row) - 1]
    if first == "#":
        return len(row.cells) == 1 or row.cells[1:3] == ["start", "window:"]
    return first.lower().startswith(("#", "//", "sep=")) and not is_label(last)


def _is_statement(found: list[str]) -> bool:
    """A line such as `Accepting: q1, q2`, unless it is a string with its label."""
    is_pair = len(found) == 2 and is_label(found[1].strip()) and " " in found[0].strip()
    # A spreadsheet has the words in one cell and the states in the next.
    rest = [cell for cell in map(str.strip, found[1:]) if cell]
    if _STATED_STATES.fullmatch(found[0].strip()) and (len(found) == 2 or not found[-1].strip()):
        return bool(rest) and not roles(*rest) and not any(map(is_label, rest))
    return not is_pair and bool(_STATEMENT.match(" ".join(found)))


def _is_footer(found: list[str], width: int = 0) -> bool:
    """Prose in the first cell alone or, where blanks part `width` cells, in some other number."""
    text = " ".join(found).strip()
    apart = len(found) not in (width, width - 1) if width else not any(map(str.strip, found[1:]))
    prose = " " in text and _PROSE.search(text) and not is_label(found[-1])
    return _is_statement(found) or bool(apart and prose)


def _lack_first_cells(short: list[list[str]], full: list[list[str]]) -> bool:
    """Whether short rows fit better at the right, as those under a merged cell do when pasted."""
    known = [set(column) for column in zip(*full, strict=True)]

    def fit(end: int) -> int:
        pairs = (zip(row[::end], known[::end], strict=False) for row in short)
        return sum(cell in column for pair in pairs for cell, column in pair)

    return len(known) > 2 and {len(row) for row in short} == {len(known) - 1} and fit(-1) > fit(1)


def _parted(column: Column) -> list[Column]:
    """A typed column such as `A B C` over `0 1 1` as several. Headings above those span them."""
    count = len(cells.words(column[-1]))
    if count < 2 or len(column) < 2 or column[-1].endswith(")"):
        return [column]
    parts = list(map(cells.words, column))
    top = max((at + 1 for at, part in enumerate(parts) if len(part) != count), default=0)
    if top >= min(_MOST_HEADER_ROWS, len(column) - 1) or (top and not roles(column[top - 1])):
        return [column]
    if top and set(parts[top]) <= {word for part in parts[top + 1 :] for word in part}:
        return [column]  # That row is the body's first, so the parts have no headings.
    parts[:top] = [[cell] * count for cell in column[:top]]
    return [list(each) for each in zip(*parts, strict=True)]


def _heads_states(row: list[str]) -> bool:
    return "state" in roles(row[0]) and row.count(row[0]) == 1


def _spread(upper: list[str], lower: list[str], is_top: bool = True) -> list[str]:
    """A row of the header, with each of its cells over all the columns that it spans."""
    width = len(lower)
    if len(upper) == width:  # A merged cell leaves blanks after it.
        spread = list(upper)
        for at in range(1, width):
            spread[at] = upper[at] or (spread[at - 1] if lower[at] and lower[at - 1] else "")
        return spread
    upper = [cell for cell in upper if cell]
    if not any(lower):  # The lowest row has a cell for each column, from the first or the second.
        return [*[""] * (not _heads_states(upper)), *upper, *[""] * width][:width]
    # In the top row, cells that span rows stand at the sides. The rest share the columns evenly.
    under = [at for at, cell in enumerate(lower) if cell and (at or not _heads_states(lower))]
    left, right = (under[0], width - under[-1] - 1) if under else (width, 0)
    for sides in ((left, right), (0, 0))[not is_top :]:
        inner = upper[sides[0] : len(upper) - sides[1]]
        if inner and (width - left - right) % len(inner) == 0:
            middle = [cell for cell in inner for _ in range((width - left - right) // len(inner))]
            ends = upper[: sides[0]] or [""] * left, upper[len(upper) - sides[1] :] or [""] * right
            return ends[0] + middle + ends[1]
    return [""] * width
