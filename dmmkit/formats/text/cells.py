"""Cutting a text into rows of cells, and joining cells into CSV.

A table's separator is the one that cuts the most of its first rows into the same number of cells.
Commas, semicolons and tabs follow the rules of CSV. Bars and blanks part the cells of typed tables,
which have no quotation marks. LaTeX and drawn boxes are first rewritten with bars.
"""

import csv
import html
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dmmkit.formats.source import Unfit, shown

# This many rows show how a table is laid out, even below a page of notes.
HEAD_ROWS = 60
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
# A line such as `δ(p, a) = q`, whose three parts are its cells.
_TRANSITION = re.compile(
    r"(?m)^ *(?:δ|delta|d) ?\(([^,()\n]+),([^()\n]+)\) *(?:=|->|→)(.*[^,;. \n])?.*$"
)
# A string with its label, as in `ab -> 1` or `('ab', True),`.
_PAIRS = (
    re.compile(r"(?m)^(\w*) {0,40}(?:: |[-=]>|→) {0,40}([\w+-]+) *$"),
    re.compile(r"""(?m)^ *\(['"](\w*)['"], ?(\w+)\),? *$"""),
)
_BOX_DRAWING = range(0x2500, 0x2580)  # Unicode's block of lines and corners.
_BOXES = str.maketrans(dict.fromkeys(_BOX_DRAWING, "-") | dict.fromkeys("│┃║", "|"))
_TEX_SIGNS = {"to": "→", "rightarrow": "→", "Rightarrow": "→", "emptyset": "∅", "varnothing": "∅"}
_TEX_SIGNS |= {"ast": "*", "star": "*", "epsilon": "ε", "varepsilon": "ε", "lambda": "λ"}
_TEX_SIGNS |= {"delta": "δ", "phi": "φ", "times": "x", "checkmark": "✓", "pm": "±"}
# Markdown, HTML and LaTeX in a cell, each with the text that a reader of the page would see.
_MARKUP = [
    (re.compile(pattern), text)
    for pattern, text in (
        (r"<br ?/?>|\\[ ,;]", " "),  # Line breaks and spaces.
        (r"</?(?:su[bp]|b|i|em|strong|code)>|\\[()]|\\(?:bf|it|tt|rm)\b", ""),  # Fonts.
        (r'([$`"])([^$`"]+)\1', r"\2"),  # Mathematics, code and quotations.
        (r"^\s*(\*\*?)([^\s*](?:.*[^\s\\])?)\1\s*$|\*\*(.+?)\*\*", r"\2\3"),  # Emphasis.
        (r"\\(?:text|math)[a-z]*\{([^{}]*)\}|\^\{?([+*])\}?", r"\1\2"),  # Text, and raised marks.
        (r"_\{(\w+)\}", r"_\1"),  # Subscripts.
        (r"\\([{}*_#&\[\]>])", r"\1"),  # Escaped signs.
    )
]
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


def with_separators(text: str, head: str) -> tuple[str, list[str]]:
    """Rewrite, line for line, a table whose first lines (its `head`) have no plain separator.

    The second result is the header that the notation implies, as `δ(p, a) = q` does, if any.
    """
    for pair in _PAIRS:
        if all(map(pair.fullmatch, head.strip().split("\n"))):
            return pair.sub(r"\1\t\2", text), []
    if _TRANSITION.search(head):
        return _TRANSITION.sub(r"|\1|\2|\3|", text), ["from", "symbol", "to"]
    if re.search(r"\\begin\{(?:tabular|array)|\\hline", head):
        return _latex_with_bars(text), []
    return (text.translate(_BOXES) if re.search("[│┃║]|[─━═]{2}", head) else text), []


def _latex_with_bars(text: str) -> str:
    """Rewrite a LaTeX table with bars. A cell that spans columns is repeated in each of them."""
    rules = r"(?m)^.*\\(?:begin|end)\{.*|\\(?:[hc]line|[a-z]+rule)(?:\{.{0,30}?\})?"
    content = r"\{.{0,30}?\}\{(.{0,200}?)\}(?= *&| *\\\\)"  # A span's last two arguments.
    text = re.sub(r"\\multirow\{.{0,30}?\}" + content, r"\1", re.sub(rules, "", text))
    spans = re.compile(r"\\multicolumn\{([1-9])\}" + content)
    text = spans.sub(lambda span: "&".join([span[2]] * int(span[1])), text)
    return re.sub(r"(?m)^(.*&.*?)(?:\\\\.*)?$", r"|\1|", text).replace("&", "|")


def separator_of(text: str) -> str:
    """Return the separator that cuts the most rows into equally many cells."""
    head = "\n".join(text.lstrip("\n").split("\n", HEAD_ROWS)[:HEAD_ROWS])
    head = re.sub(r'"[^"]*"', "quoted", head)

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
        is_rare = 2 * scores[blanks] < (n_rows + 1 if blanks == BLANKS else max(n_rows, 3))
        if is_rare or has_rival:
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
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if separator == BARS:
            framed = re.fullmatch(r"(?:> ?)*\|(.*?)\|?", line)
            yield number, list(map(_without_markup, (framed[1] if framed else line).split("|")))
        elif line.strip("-=_+ ") or not re.search("[-=_]{3}", line):  # Otherwise it is a rule.
            yield number, words(line, separator)


def words(text: str, separator: str = BLANKS) -> list[str]:
    """Cut a line at single blanks or, with the separator `ALIGNED`, at runs of them."""
    return _CELL[separator].findall(text.replace("\t", ALIGNED))


def _without_markup(cell: str) -> str:
    if cell.strip().isalnum():
        return cell.strip()
    cell = re.sub(r"\\([A-Za-z]+) ?", lambda name: _TEX_SIGNS.get(name[1], name[0]), cell)
    for pattern, text in _MARKUP * 2:  # The second pass is for mathematics in bold.
        cell = pattern.sub(text, cell)
    return html.unescape(cell).strip()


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
    if not unicodedata.is_normalized("NFC", text):
        raise Unfit("would join a letter and an accent that are apart here. Use .json.")
    return text
