"""Cutting a text into rows of cells, and joining cells into CSV.

A table's separator is the one that cuts the most of its first rows into the same number of cells.
Commas, semicolons and tabs follow the rules of CSV. Bars and blanks part the cells of typed tables,
which have no quotation marks. `notations.py` first rewrites a table that has no such separator.
"""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dmmkit.formats.source import Unfit, shown
from dmmkit.formats.text.notations import without_markup

# This many rows show how a table is laid out, even below a page of notes.
HEAD_ROWS = 60
_HEAD_CHARACTERS = 100 * HEAD_ROWS  # So long are those rows, in a table that is typed.
BARS, ALIGNED, BLANKS, WHOLE_LINES = "|", "  ", " ", "\n"  # `ALIGNED` is two or more blanks.
TYPED = (BARS, ALIGNED, BLANKS)  # The separators of tables that people type by hand.

# A cell may hold blanks: after the marks of a state, in a set, and in `q / 1` or `x = 0`.
_MARKS = r"(?:(?:-{1,3}>|[→⇒⟶>*∗])\s*){0,3}"
_CELL = {
    ALIGNED: re.compile(rf"{_MARKS}\S+(?: \S+)*"),
    BLANKS: re.compile(
        rf"(?i){_MARKS}(?:(?:present|current|next) (?:state|output)\b"
        r"|input \d|\{[^{}]*\}| ?[=/,] ?|\S)+"
    ),
}
# A spreadsheet would run or convert such a cell, unless an apostrophe is put before it.
_NEEDS_APOSTROPHE = re.compile(r"'*[=+@-].|'+[0-9]+\Z", re.DOTALL)
_NEEDS_QUOTES = re.compile('[\t\n,;|"]')
_NUMBER_AS_TEXT = re.compile(r"""'([0-9]+)|="([^"]*)\"""")
csv.field_size_limit(max(csv.field_size_limit(), 2**30))  # A cell may be a very long string.


class Row(NamedTuple):
    line: int
    cells: list[str]
    blank_lines_above: int = 0

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))


def separator_of(text: str) -> str:
    """Return the separator that cuts the most rows into equally many cells."""
    head = "\n".join(text.lstrip("\n").split("\n", HEAD_ROWS)[:HEAD_ROWS])
    head = re.sub(r'"[^"]*"|\{[\w ,]*\}', "quoted", head)  # No separator inside these counts.

    def score(separator: str) -> int:
        found = [row.cells for row in rows(head, separator) if len(row.cells) > 1]
        if separator in ",;":  # Aligned blanks inside a cell show that these part no columns.
            found = [row for row in found if not re.search(r"\S(?:  +|\t)\S", "\n".join(row))]
        return max(Counter(map(len, found)).values(), default=0)

    scores = {each: score(each) for each in ("\t", BARS, ";", ",", ALIGNED, BLANKS) if each in head}
    # Prose falls into columns by chance, so blanks must part most rows, and must have no rival:
    # bars in three rows, or a stronger separator that does as well but for one row.
    n_rows = sum(1 for _ in rows(head, WHOLE_LINES))
    for blanks in [each for each in (ALIGNED, BLANKS) if each in scores]:
        stronger = max(scores.get(each, 0) for each in ("\t", ";", ALIGNED) if each != blanks)
        has_rival = scores.get(BARS, 0) > 2 or stronger >= max(2, scores[blanks] - 1)
        if has_rival or 2 * scores[blanks] < max(n_rows, 3):
            del scores[blanks]
    useful = [separator for separator, count in scores.items() if count]
    return max(useful, key=scores.__getitem__, default=WHOLE_LINES)  # The first wins a tie.


def rows(text: str, separator: str) -> Iterator[Row]:
    """Yield the rows that are neither blank nor a horizontal rule."""
    blank_lines = 0
    for line, cells in (_typed_rows if separator in TYPED else _csv_rows)(text, separator):
        filled = [cell for cell in cells if cell]
        is_rule = re.fullmatch(r"[-=_+:|~\s]*", "".join(filled)) and (
            separator == BARS or all(len(cell) > 2 for cell in filled)
        )
        if not filled:
            blank_lines += 1
        elif not is_rule:
            yield Row(line, cells, blank_lines)
            blank_lines = 0


def _csv_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    delimiter = "\0" if separator == WHOLE_LINES else separator  # No text has a zero byte.
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    for cells in reader:
        yield line, [cell.strip() for cell in cells]
        line = reader.line_num + 1


def _typed_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Where some rows have no frame of bars, the blanks in `   | a | b` are an empty cell.
    indent = "" if re.search(r"(?m)^[^\w|\n]*\w[^|\n]* \|", text[:_HEAD_CHARACTERS]) else r"\s*"
    frame = re.compile(rf"{indent}(?:> ?)*\|(.*?)\|?")
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        if separator == BARS:
            framed = frame.fullmatch(line)
            cells = re.split(r"(?<!\\)\|", framed[1] if framed else line)  # `\|` is in a cell.
            yield number, list(map(without_markup, cells))
        elif line.strip("-=_+ ") or not re.search("[-=_]{3}", line):  # Otherwise it is a rule.
            yield number, words(line, separator)


def words(text: str, separator: str = BLANKS) -> list[str]:
    """Cut a line at single blanks or, with the separator `ALIGNED`, at runs of them."""
    return _CELL[separator].findall(text.replace("\t", ALIGNED))


def unescaped(cell: str) -> str:
    """Remove what keeps a spreadsheet from changing a cell, as in `'007` and `="007"`."""
    if cell.startswith("'") and _NEEDS_APOSTROPHE.match(cell, 1):
        return cell[1:]
    number = _NUMBER_AS_TEXT.fullmatch(cell) if cell[:1] in "'=" else None
    return (number[1] or number[2]) if number else cell


def cell_text(text: str) -> str:
    """Write a user's text as a cell that stays text in a spreadsheet and reads back the same."""
    if text.isalnum():
        return text
    if len(text) != len(text.strip()) or "\r" in text or "\0" in text:
        raise Unfit(f"cannot hold {shown(text)}: blanks at the ends of a cell are not kept.")
    if _NEEDS_APOSTROPHE.match(text):
        text = "'" + text
    needs_quotes = _NEEDS_QUOTES.search(text) or "  " in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def csv_text(table: Iterable[Iterable[str]], separator: str) -> str:
    """Join rows of cells, each of which is plain or has been through `cell_text`."""
    text = "".join([separator.join(row) + "\n" for row in table])
    if not unicodedata.is_normalized("NFC", text):  # A table's text is normalized on reading.
        raise Unfit("would join a letter and an accent that are apart here. Use .json.")
    return text
