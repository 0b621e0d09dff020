"""Delimited tables, as spreadsheets save them and people type them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice, pairwise
from typing import NamedTuple

from dmmkit.errors import FileError
from dmmkit.formats.source import Source, shown
from dmmkit.formats.text.labels import HEADINGS, NOTE_HEADINGS, heading, is_label
from dmmkit.formats.values import Unfit

Column = list[str]
SEPARATORS = "\t,;|"
_HEAD_ROWS = 60
# A spreadsheet would run a cell that begins with one of these signs, unless an apostrophe leads.
_GUARDED = re.compile(r"'*[=+@-].|'+[0-9]+\Z", re.DOTALL)
_TYPED_NUMBER = re.compile(r"""'([0-9]+)|="([^"]*)\"""")
_WORD = re.compile(r"(?:(?:->|[→*])\s*)*\S+")  # A state's marks go with its name.
_RULE = re.compile(r"\|?(?::?-{3,}:?\|?)+")  # Under a Markdown table's header.
csv.field_size_limit(max(csv.field_size_limit(), 2**30))  # A cell may be a very long string.


class Row(NamedTuple):
    line: int
    cells: list[str]


class Sheet:
    """A table's columns, less blank rows, blank columns and the titles above it.

    Whether the first row is a header is for each format to say.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.separator = _separator(source.text)
        head = list(islice(_rows(source.text, self.separator, source), _HEAD_ROWS))
        if not head:
            raise source.error("the table is empty.")
        n_titles = _count_titles(head)
        self.titles = [row.cells for row in head[:n_titles]]
        self.lines: Sequence[int]
        columns = self._regular_columns(head[n_titles]) or self._columns(head[n_titles].line)
        self.columns = [column for column in columns if any(column)]
        if len(self.columns) == 1 and len(columns) > 1 and not any(columns[0]):
            self.columns.insert(0, columns[0])  # Nothing but empty strings.
        if "'" in source.text or '="' in source.text:
            self.columns = [[_unguarded(cell) for cell in column] for column in self.columns]
        if len(self.columns) > 2 and NOTE_HEADINGS.intersection(map(heading, self.row(0))):
            self._drop_notes()

    def _regular_columns(self, first: Row) -> list[Column] | None:
        """The columns by plain splitting, which is much faster, if that is all it takes."""
        body = self.source.text.split("\n", first.line - 1)[-1].rstrip("\n")
        width, n_rows = len(first.cells), body.count("\n") + 1
        if '"' in body or self.separator in " |" or width < 2:
            return None
        cells = body.replace("\n", self.separator + "\n").split(self.separator)
        leading = cells[::width]
        if len(cells) != width * n_rows or "".join(leading).count("\n") != n_rows - 1:
            return None
        columns = [list(map(str.strip, cells[column::width])) for column in range(width)]
        self.lines = range(first.line, first.line + n_rows)
        if not any(map(all, columns)):
            filled = list(map(any, zip(*columns, strict=True)))
            self.lines = list(compress(self.lines, filled))
            return [list(compress(column, filled)) for column in columns]
        return columns

    def _columns(self, first_line: int) -> list[Column]:
        columns: list[Column] = []
        lines: list[int] = []
        self.lines = lines
        for line, cells in _rows(self.source.text, self.separator, self.source):
            if line < first_line:
                continue
            if not columns:
                columns = [[] for _ in cells]
            if len(cells) != len(columns):
                if any(cells[len(columns) :]):
                    cause = f"this row has {len(cells)} cells, but the first has {len(columns)}."
                    raise self.source.error(cause, line)
                if len(columns) * len(lines) > 20 * len(self.source.text):
                    raise self.source.error("most of this table's cells are missing.", line)
                cells += [""] * (len(columns) - len(cells))
            for column, cell in zip(columns, cells, strict=False):
                column.append(cell)
            lines.append(line)
        return columns

    def _drop_notes(self) -> None:
        """Leave out columns of remarks. One for a symbol of that name holds states, and stays."""
        states = {cell.strip("->→* ") for cell in self.columns[0]} | {"", "-"}
        self.columns[1:] = [
            column
            for column in self.columns[1:]
            if heading(column[0]) not in NOTE_HEADINGS
            or (any(column[1:]) and states.issuperset(cell.split("/")[0] for cell in column[1:]))
        ]

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns]

    def drop_first_row(self) -> list[str]:
        self.lines = self.lines[1:]
        return [column.pop(0) for column in self.columns]

    def error(self, cause: str, row: int | None = None) -> FileError:
        return self.source.error(cause, None if row is None else self.lines[row])


def _rows(text: str, separator: str, source: Source | None = None) -> Iterator[Row]:
    if separator == " ":
        lines = enumerate(text.split("\n"), 1)
        yield from (Row(number, _WORD.findall(line)) for number, line in lines if line.strip())
        return
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if source and reader.line_num > line and text.count('"') % 2 and "\n" in cells[-1][-1:]:
            raise source.error("a quotation mark on this line is never closed.", line)
        cells = [cell.strip() for cell in cells]
        if any(cells) and not (separator == "|" and _RULE.fullmatch("|".join(cells))):
            yield Row(line, cells)
        line = reader.line_num + 1


def _separator(text: str) -> str:
    """The separator that cuts the most rows into the same number of cells; failing all, blanks."""
    head = "\n".join(text.lstrip("\n").split("\n", _HEAD_ROWS)[:_HEAD_ROWS])

    def fit(separator: str) -> float:
        widths = [len(row.cells) for row in _rows(head, separator) if not _is_note(row)]
        share = max(Counter(width for width in widths if width > 1).values(), default=0)
        return share / max(len(widths), 1)

    fits = {separator: fit(separator) for separator in SEPARATORS if separator in head}
    best = max(fits, key=fits.__getitem__, default=" ")
    return best if fits.get(best, 0) > 0.5 or fits.get(best, 0) >= fit(" ") / 2 else " "


def _is_note(row: Row) -> bool:
    """A comment, or Excel's line that names the separator. A lone `#` may head a column."""
    first, last = row.cells[0], next(filter(None, reversed(row.cells)))
    if first == "#":
        return len(row.cells) == 1 or row.cells[1:3] == ["start", "window:"]
    return first.lower().startswith(("#", "sep=")) and not is_label(last)


def _count_titles(head: list[Row]) -> int:
    """The leading rows of notes, and of text that is narrower than the table or above a header."""

    def filled(row: Row) -> int:
        return max(position for position, cell in enumerate(row.cells, 1) if cell)

    def roles(row: Row) -> int:
        return sum(heading(cell) in HEADINGS for cell in row.cells)

    def labelled(row: Row) -> bool:
        return any(map(is_label, row.cells))

    margin = min(next(p for p, cell in enumerate(row.cells) if cell) for row in head)
    width = Counter(map(filled, reversed(head))).most_common(1)[0][0]
    for count, (row, following) in enumerate(pairwise(head)):
        text = " ".join(row.cells).strip()
        foreign = " " in text or len(set(text) - set("".join(head[-1].cells))) > 2
        narrow = filled(row) < width and (filled(row) == margin + 1 or len(row.cells) < width)
        # A sentence with a comma in it is as wide as a table of two columns.
        sentence = width == 2 and len(text.split()) > 3
        above_header = roles(following) > 1 or (
            sentence and (roles(following) or not labelled(following))
        )
        titled = (narrow and foreign) or (above_header and not roles(row) and not labelled(row))
        if not (_is_note(row) or (titled and re.search(r"[^\W\d]{3}", text))):
            return count
    return len(head) - 1


def _unguarded(cell: str) -> str:
    if cell.startswith("'") and _GUARDED.match(cell, 1):
        return cell[1:]
    typed = cell[:1] in "'=" and _TYPED_NUMBER.fullmatch(cell)
    return typed[1] or typed[2] if typed else cell


def sheet_text(rows: Iterable[Iterable[str]], separator: str) -> str:
    """The file for rows of cells, each of which is plain or has been through `cell_text`."""
    return "".join([separator.join(row) + "\n" for row in rows])


def cell_text(text: str) -> str:
    """A user's text as a cell that stays text in a spreadsheet, and that reads back the same."""
    if text.isalnum():
        return text
    if text != text.strip() or "\r" in text or "\0" in text:
        raise Unfit(f"cannot hold {shown(text)}: blanks at the ends of a cell are not kept.")
    text = "'" + text if _GUARDED.match(text) else text
    return '"' + text.replace('"', '""') + '"' if re.search('[\t\n,;|"]', text) else text
