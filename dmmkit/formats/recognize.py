"""Which format a file has, where its extension does not say."""

import re

from dmmkit.formats.source import Source
from dmmkit.formats.text.labels import (
    LABEL_HEADINGS,
    STATE_HEADINGS,
    STRING_HEADINGS,
    TARGET_HEADINGS,
    bit_of,
    heading,
    is_label,
    is_window,
)
from dmmkit.formats.text.sheet import Sheet

_TAP = re.compile(r"(?i)[a-z]_?(?:[0-9₀-₉]+|[\[({]?[ktn](?: ?[-−] ?[0-9]+)?[\])}]|_[ktn])")
_HEAD_CHARACTERS = 20_000


def signed_format(source: Source) -> str:
    """The format of a file that opens in a way that only one format does, or else ""."""
    head = source.text[:_HEAD_CHARACTERS]
    if re.match(r"\s*<[?!s]", head) and "<structure" in head:
        return "jflap"
    if re.match(r'\s*\{\s*"', head):
        return "json"
    if re.search(r"(?im)^[ \t]*(?:strict\s+)?digraph\b(?:[^\n{]*\{|[^\n,;\t]*\n\s*\{)", head):
        return "dot"
    if re.search(r"(?im)^[ \t]*\.i[ \t]+[0-9]", head):
        row = re.search(r"(?m)^[ \t]*[01-]+[ \t]+\S+[ \t]+\S+[ \t]+[01-]+[ \t]*$", head)
        named = row and re.search(r"[^\s01|~-]", row[0])
        return "kiss2" if named or re.search(r"(?im)^[ \t]*\.[sr][ \t]", head) else "pla"
    return ""


def text_format(source: Source) -> str:
    """The format of a `.txt` file, which could be any."""
    if signed := signed_format(source):
        return signed
    text = source.text[:_HEAD_CHARACTERS]
    lines = text.split("\n")[: -1 if len(text) < len(source.text) else None] or [text]
    lines = [
        line for line in lines if line.strip() and not re.match(r"\s*(?:#(?![\t,;])|//|%)", line)
    ]
    rows = [line.split() for line in lines]
    # Labelled strings and tables are also well-formed formulas now and then, so they come first.
    if numeric := _numeric_format(rows, lines, len(text) == len(source.text)):
        return numeric
    if not lines or not _looks_like_table(lines):
        return "formula"
    from dmmkit.formats.samples.labelled import is_signed

    return "strings" if is_signed(text) else table_format(source)


def _numeric_format(rows: list[list[str]], lines: list[str], whole: bool) -> str:
    """Abbadingo or AT&T text, whose lines all begin with numbers."""
    first = next((at for at, row in enumerate(rows[:5]) if row[0].isdigit()), None)
    if first is None:
        return ""
    header, body = rows[first], rows[first + 1 :]
    if len(header) == 2 and header[1].isdigit():
        counted = [len(row) > 1 and row[1] == str(len(row) - 2) for row in body]
        if any(len(row) > 2 for row in body) and 2 * sum(counted) >= len(body):
            return "abbadingo"
        if all(counted) and header[0] == str(len(body)) and "\t" not in lines[first]:
            return "abbadingo"
    arcs = [row for row in rows if len(row) > 2]
    if first or not arcs or not all(row[0].isdigit() for row in rows):
        return ""
    bits = all(len(row) == len(header) and all(map(bit_of, row)) for row in rows)
    # Spaces before a line's one tab part the symbols of a labelled string.
    spaced = any(re.fullmatch(r"[^\t]* [^\t]*\t[^\t]*", line) for line in lines)
    numbered = all(row[1].isdigit() for row in arcs) and not spaced
    return "att" if numbered and not bits and (len(rows) > 1 or not whole) else ""


def _looks_like_table(lines: list[str]) -> bool:
    """Most lines hold separators, or end or begin with a label; or the first names a column."""

    def is_row(line: str) -> bool:
        cells = line.lower().split()
        tabbed = re.search(r"[^\s+|&^*~!(=>-]\t", line)
        if tabbed or (
            "\\" not in line and re.search(r"[,;]\s*\S", re.sub(r"\([^()]*\)", "", line))
        ):
            return True
        if len(cells) == 1:
            return is_label(cells[0]) and (line[0] == "\t" or len(lines) > 1)
        if len(lines) == 1 or re.search(r"[&^~!()=<>∧∨¬⊕↔→]|\S [+*|]|\b[a-z][0-9]", line):
            return False
        return is_label(cells[-1]) or is_label(cells[0]) or bool(bit_of(cells[-1]))

    headed = any(line.split()[0].lower() in ("state", "states", "string") for line in lines[:3])
    return (headed and len(lines) > 1) or 2 * sum(map(is_row, lines)) > len(lines)


def table_format(source: Source) -> str:
    """What a delimited table holds: transitions, a truth table or labelled strings."""

    sheet = source.sheet
    columns = [column[:50] for column in sheet.columns[has_index(sheet) :]]
    titles, names = sheet.row(0), {heading(title) for title in sheet.row(0)}
    bits = [2 * sum(map(bool, map(bit_of, column[1:]))) >= len(column) - 1 for column in columns]
    # A column of nothing but labels, its first cell included, shows that there is no header.
    bare = any(
        all(map(is_label, column)) and (column[0].isdigit() or not column[-1][0].isdigit())
        for column in columns
    )
    tapped = source.taps or _TAP.fullmatch(columns[0][0])
    if tapped and bits[0] and (all(bits) or len(bits) > 2) and not titles[-1].isdigit():
        return "truth-table"
    if bare and len(titles) == 2:
        return "strings"
    labelled = names & STRING_HEADINGS and names & LABEL_HEADINGS
    # In `x,y,z` over columns of bits, x and y are a truth table's variables.
    variables = all(bits) and len(columns) > 2 and names.isdisjoint(("string", "word"))
    moves = names & STATE_HEADINGS and names & TARGET_HEADINGS
    if labelled and not moves and "state" not in names and not variables:
        return "strings"
    if names & STATE_HEADINGS:
        return "table"
    if is_window(titles[0]) or names == {"y"}:
        return "truth-table"
    if len(titles) > 2 and all(bits) and columns[0][0] and _is_uniform(titles):
        return "truth-table"
    # What marks a transition table with no known headings is that its cells name its rows.
    states = {cell.strip("-=>→⇒⟶*∗ ") for cell in sheet.columns[0][1:]}
    cells = {re.split("[/,]", cell)[0].strip(" {}") for cell in columns[-1][1:]}
    if len(titles) <= 2:
        return "table" if cells and cells <= states and not any(map(is_label, cells)) else "strings"
    indexed = len(columns) == 2 and any(bits) and heading(titles[-1]) in LABEL_HEADINGS
    return "strings" if (bare and not bits[0] and not cells & states) or indexed else "table"


def _is_uniform(titles: list[str]) -> bool:
    """All names or all bits, unlike a transition table's `Q,0,1`."""
    return not titles[1].isdigit() or bool(bit_of(titles[0]))


def has_index(sheet: Sheet) -> bool:
    """Whether the first column, under a header, only numbers the rows."""
    title, *numbers = sheet.columns[0][:50]
    if len(sheet.columns) < 3 or len(numbers) < 3 or title.isdigit():
        return False
    return any(numbers == [str(n) for n in range(b, b + len(numbers))] for b in (0, 1))
