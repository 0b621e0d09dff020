"""Text → rows of cells, whichever way they are parted; and cells → text."""

import csv
import html
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dmmkit.formats.source import Unfit, shown

HEAD_ROWS = 60
"""Rows that suffice to see how a table is laid out."""
_HEAD_CHARACTERS = 20_000
BARS, ALIGNED, BLANKS, WHOLE = "|", "  ", " ", "\n"
TYPED = (BARS, ALIGNED, BLANKS)
"""The separators of tables that are laid out by hand, with no quotation marks round a cell."""

# What stays in one cell though it holds blanks: a state and its marks, a set, `q / 1`, `x = 0`.
_MARKS = r"(?:(?:-+>|[→⇒⟶>*∗])\s*)*"
_CELLS = {
    ALIGNED: re.compile(rf"{_MARKS}\S+(?: \S+)*"),
    BLANKS: re.compile(
        rf"(?i){_MARKS}(?:(?:present|current|next) (?:state|output)\b"
        r"|input \d|\{[^{}]*\}| ?[=/,] ?|\S)+"
    ),
}
_RULE = re.compile(r"[-=_+:|~\s]*")
_EQUATION = re.compile(
    r"(?m)^ *(?:δ|delta|d) ?\(([^,()\n]+),([^()\n]+)\) *(?:=|->|→)(.*[^,;. \n])?.*$"
)
_PAIRS = [
    re.compile(rf"(?m)^{form}$")
    for form in (r"(\w*+) *+(?:: |[-=]>|→) *+([\w+-]++) *", r""" *\(['"](\w*)['"], ?(\w+)\),? *""")
]
_BOXES = str.maketrans(dict.fromkeys(range(0x2500, 0x2580), "-") | dict.fromkeys("│┃║", "|"))
_SIGNS = {"to": "→", "rightarrow": "→", "Rightarrow": "→", "emptyset": "∅", "varnothing": "∅"}
_SIGNS |= {"ast": "*", "star": "*", "epsilon": "ε", "varepsilon": "ε", "lambda": "λ"}
_SIGNS |= {"delta": "δ", "phi": "φ", "times": "x"}
# Markdown, HTML and LaTeX in a cell, and what each shows.
_MARKUP = [
    (re.compile(pattern), text)
    for pattern, text in (
        (r"<br ?/?>|\\[ ,;]", " "),
        (r"</?(?:su[bp]|b|i|em|strong|code)>|\\[()]|\\(?:bf|it|tt|rm)\b", ""),
        (r'([$`"])([^$`"]+)\1', r"\2"),
        (r"^\s*(\*\*?)([^\s*](?:.*[^\s\\])?)\1\s*$|\*\*(.+?)\*\*", r"\2\3"),
        (r"\\(?:text|math)[a-z]*\{([^{}]*)\}|\^\{?([+*])\}?", r"\1\2"),
        (r"_\{(\w+)\}", r"_\1"),
        (r"\\([{}*_#&\[\]>])", r"\1"),
    )
]
# A spreadsheet would run a cell that begins with one of these signs, unless an apostrophe leads.
_GUARDED = re.compile(r"'*[=+@-].|'+[0-9]+\Z", re.DOTALL)
_TYPED_NUMBER = re.compile(r"""'([0-9]+)|="([^"]*)\"""")
csv.field_size_limit(max(csv.field_size_limit(), 2**30))  # A cell may be a very long string.


class Row(NamedTuple):
    line: int
    cells: list[str]


def with_bars(text: str) -> str:
    """The same lines, with a plain bar for each drawn one and for each `&` of a LaTeX table.

    Lists of equations such as `δ(p, a) = q`, and of pairs such as `ab -> 1`, become tables too.
    """
    head = text[:_HEAD_CHARACTERS]
    for pair in _PAIRS:
        if all(map(pair.fullmatch, head.strip().split("\n")[:-1] or [""])):
            return pair.sub(r"\1\t\2", text)
    if _EQUATION.search(head):
        return _EQUATION.sub(r"|\1|\2|\3|", text)
    if re.search(r"\\begin\{(?:tabular|array)|\\hline", head):
        text = re.sub(
            r"(?m)^.*\\(?:begin|end)\{.*|\\(?:[hc]line|[a-z]+rule)(?:\{.{0,30}?\})?", "", text
        )
        text = re.sub(
            r"\\multirow\{.{0,30}?\}\{.{0,30}?\}\{(.{0,200}?)\}(?= *&| *\\\\)", r"\1", text
        )
        spans = re.compile(r"\\multicolumn\{([1-9])\}\{.{0,30}?\}\{(.{0,200}?)\}(?= *&| *\\\\)")
        text = spans.sub(lambda span: "&".join([span[2]] * int(span[1])), text)
        return re.sub(r"(?m)^(.*&.*?)(?:\\\\.*)?$", r"|\1|", text).replace("&", "|")
    return text.translate(_BOXES) if re.search("[│┃║─━═]{2}|[│┃║]", head) else text


def rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are neither blank nor a rule."""
    for row in _typed_rows(text, separator) if separator in TYPED else _csv_rows(text, separator):
        filled = [cell for cell in row.cells if cell]
        drawn = separator == BARS or all(len(cell) > 2 for cell in filled)
        if filled and not (drawn and _RULE.fullmatch("".join(filled))):
            yield row


def _csv_rows(text: str, separator: str) -> Iterator[Row]:
    delimiter = "\0" if separator == WHOLE else separator
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    for cells in reader:
        yield Row(line, [cell.strip() for cell in cells])
        line = reader.line_num + 1


def _typed_rows(text: str, separator: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if separator == BARS:
            framed = re.fullmatch(r"(?:> ?)*\|(.*?)\|?", line := line.strip())
            yield Row(number, list(map(_shown, (framed[1] if framed else line).split("|"))))
        elif not re.fullmatch(r"[-=_+ ]*[-=_]{3}[-=_+ ]*", line):
            yield Row(number, words(line, separator))


def words(text: str, separator: str = BLANKS) -> list[str]:
    return _CELLS[separator].findall(text.replace("\t", ALIGNED))


def _shown(cell: str) -> str:
    if cell.strip().isalnum():
        return cell.strip()
    cell = re.sub(r"\\([A-Za-z]+) ?", lambda name: _SIGNS.get(name[1], name[0]), cell)
    for pattern, text in _MARKUP * 2:  # Twice, for mathematics in bold.
        cell = pattern.sub(text, cell)
    return html.unescape(cell).strip()


def separator_of(text: str) -> str:
    """The one that cuts the most rows into the same number of cells; in a tie, the first."""
    head = "\n".join(text.lstrip("\n").split("\n", HEAD_ROWS)[:HEAD_ROWS])

    def fit(separator: str) -> int:
        widths = Counter(
            len(row.cells)
            for row in rows(head, separator)
            # A run of blanks in a cell shows that the commas do not part the columns.
            if separator not in ",;" or not re.search(r"\S(?:  +|\t)\S", "\n".join(row.cells))
        )
        return max((count for width, count in widths.items() if width > 1), default=0)

    fits = {each: fit(each) for each in ("\t", BARS, ";", ",", ALIGNED, BLANKS) if each in head}
    best = max(fits, key=fits.__getitem__, default=WHOLE)
    if best in (ALIGNED, BLANKS):  # Prose falls into columns by chance.
        n_rows = sum(1 for _ in rows(head, WHOLE))
        drawn = fits.get(BARS, 0) > 2
        return BARS if drawn else best if 2 * fits[best] > n_rows else _plainest(fits)
    return best if fits.get(best) else WHOLE


def _plainest(fits: dict[str, int]) -> str:
    return next((each for each, fit in fits.items() if fit > 1 and each not in TYPED), WHOLE)


def unguarded(cell: str) -> str:
    if cell.startswith("'") and _GUARDED.match(cell, 1):
        return cell[1:]
    typed = cell[:1] in "'=" and _TYPED_NUMBER.fullmatch(cell)
    return typed[1] or typed[2] if typed else cell


def sheet_text(table: Iterable[Iterable[str]], separator: str) -> str:
    """The file for rows of cells, each of which is plain or has been through `cell_text`."""
    text = "".join([separator.join(row) + "\n" for row in table])
    if not unicodedata.is_normalized("NFC", text):
        raise Unfit("would join a letter and an accent that are apart here. Use .json.")
    return text


def cell_text(text: str) -> str:
    """A user's text as a cell that stays text in a spreadsheet, and that reads back the same."""
    if text.isalnum():
        return text
    if text[0:1].isspace() or text[-1:].isspace() or "\r" in text or "\0" in text:
        raise Unfit(f"cannot hold {shown(text)}: blanks at the ends of a cell are not kept.")
    text = "'" + text if _GUARDED.match(text) else text
    return '"' + text.replace('"', '""') + '"' if re.search('[\t\n,;|"]', text) else text
