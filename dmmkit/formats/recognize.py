"""Which format a file has, where its extension does not say. If its content does not, we ask."""

import re

from dmmkit.formats.functions import formula, truth_table
from dmmkit.formats.samples import listed
from dmmkit.formats.source import Source
from dmmkit.formats.states import flip_flops, table_names
from dmmkit.formats.text.cells import TYPED
from dmmkit.formats.text.labels import bit_of, has_values, is_label, roles
from dmmkit.formats.text.sheet import Sheet

_COMMENTS = r"\A(?:\s*#(?!\t).*\n)*+\s*"
_ARC = r"\d+(?: +\d+(?: +\S+){1,3}|\t\d+(?:\t[^\t\n]+){1,3})"
_SIGNATURES = {
    "jflap": r"\A\s*(?=<[?!s])(?s:.*)<structure",
    "json": r'\A\s*\{\s*"',
    "dot": r"(?i)^[ \t]*(?:strict\s+)?digraph\b(?:[^\n{]*\{|[^\n,;\t]*\n\s*\{)",
    "kiss2": r"(?i)^[ \t]*\.[sr][ \t]|^[ \t]*\.i\b(?s:.*?)"
    r"^[01-]+[ \t]+[a-z*]\S*[ \t]+\S+[ \t]+[01-]+ *$",
    "pla": r"(?i)^[ \t]*\.i[ \t]+\d",
    # A line of two numbers, and after it a string with symbols, or only strings with none.
    "abbadingo": r"\A(?:\D.*\n|\n){0,5}\d+(?::\S+)?[ \t]+\d+(?::\S+)?[ \t]*\n"
    r"(?:\s*\S+(?:[ \t]+\S+)?[ \t]*\n)*+\s*\S+[ \t]+\S+[ \t]+\S|\A\d+ \d+\n(?:\S+ 0\n)*\Z",
    "strings": listed.SIGNATURE,
    # Arcs and final states, unless they are all bits.
    "att": rf"{_COMMENTS}(?!(?:[01]\s)++\Z)(?=(?s:.*?)^{_ARC})(?=.*\n.)"
    rf"(?:(?:{_ARC}|\d+(?:[ \t]+\S+)?)[ \t]*(?:\n\s*|\Z))++\Z",
}
_OPERATOR = re.compile(r"[&^~!=∧∨¬⊕↔\\]|\(\w|[\w'] ?\+|^\s*\+ |\S \* |^[^|]*\|\s*$|\bu\d|^inputs ")
_CELLS = re.compile(
    r"^(?!inputs )[^\\=]*(?:[,;]\s*\S|[\w()]\t)|\\\\\s*(?:\\hline)?$|^\s*\|.*\|\s*$"
    r"|= ?[01]+[,\t]\s*\w"
)
_NO_FORMULA = re.compile(r"\\begin\{tabular\}|δ|^\s*[QF] ?= ?\{", re.MULTILINE)
_SAMPLED_ROWS = 50


def signed_format(source: Source) -> str:
    """The format of a file that is written as only one format is, or else ""."""
    head = "".join(line + "\n" for line in source.head().text.split("\n") if line.strip())
    found = (name for name, mark in _SIGNATURES.items() if re.search(mark, head, re.MULTILINE))
    return next(found, "")


def text_format(source: Source) -> str:
    """The format of a `.txt` file, which could be any."""
    lines = [
        line for line in formula.COMMENT.sub("", source.head().text).split("\n") if line.strip()
    ]
    in_cells = sum(bool(_CELLS.search(re.sub(r"\([^()]*\)", "x", line[:500]))) for line in lines)
    with_operators = sum(bool(_OPERATOR.search(line)) for line in lines)
    one_line = len(lines) < 2 and not re.search(r"[\t,][\w+-]+\s*\Z", "".join(lines))
    is_formula = one_line or with_operators >= len(lines) / 2 > in_cells
    is_formula &= not _NO_FORMULA.search("\n".join(lines))
    return signed_format(source) or ("formula" if is_formula else table_format(source))


def table_format(source: Source) -> str:
    """What a table holds: transitions, a truth table or labelled strings."""
    sheet = Sheet(source.head())
    top = [*(cell for row in sheet.above for cell in row), *sheet.row(0)]
    named, naming = roles(*filter(None, top)), table_names.names_itself(sheet)
    headless = len(sheet.columns) == 2 and any(map(_holds_labels, sheet.columns))
    headless = headless and (
        sheet.row(0)[-1].lower() != "y" or "n" in map(str.lower, sheet.columns[-1])
    )
    columns = sheet.take_header(lambda row: has_values(row) or len(sheet.lines) == 1)
    columns = truth_table.bit_columns(columns)
    titles = [title for title, _ in columns]
    heads = [cells[:_SAMPLED_ROWS] for _, cells in columns]
    bits = [2 * sum(not c or bool(bit_of(c)) for c in cells) > len(cells) for cells in heads]
    tapped = source.taps or truth_table.TAP.fullmatch(titles[0]) or titles == ["y"]
    labelled = {"string", "label"} <= named and "next" not in roles(*set(top) - {"target"})
    paired = len(columns) == 2 and any(_holds_labels(cells) for _, cells in columns)
    # In this order, the first that holds.
    signs = (
        ("strings", headless and len(columns) == 2 and not source.taps),
        ("table", "state" in named and not (labelled and "state" not in map(str.lower, top))),
        ("table", flip_flops.flip_flop_table(sheet, columns)),
        ("truth-table", "window" in named or (all(bits) and tapped)),
        ("truth-table", all(bits) and len(bits) > 2 and not _names_its_rows(top)),
        ("strings", labelled or paired or top[-1].lower() in ("label", "class")),
        ("table", naming and not (all(bits[1:]) and top[-1].isdigit())),
        ("strings", len(columns) == 1 or (len(columns) == 2 and sheet.separator not in TYPED)),
    )
    if found := next((name for name, holds in signs if holds), ""):
        return found
    raise source.error(
        "what does this table hold? Its cells do not name its rows as transitions do, they are "
        "not all bits, and no columns are headed 'string' and 'label'. Head the column of states "
        "'state', or add --format table, truth-table or strings."
    )


def _holds_labels(column: list[str]) -> bool:
    return all(map(is_label, column[:_SAMPLED_ROWS]))


def _names_its_rows(top: list[str]) -> bool:
    """As `Q,0,1` does, which heads a transition table even if its states are 0 and 1."""
    return top[1].isdigit() and not bit_of(top[0])
