"""How a transition table's cells name states, which shows where its header and its states are."""

import re
from collections.abc import Sequence
from itertools import filterfalse

from dmmkit.formats.text.labels import bits_of, has_values, roles
from dmmkit.formats.text.sheet import Column, Sheet, Titled

NOWHERE = {"", "-", "--", "–", "—", "∅", "φ", "ϕ", "Φ", "Ø", "ø", "{}", "{ }", "[]", "-/-"}
TICKS = {"x", "X", "*", "✓", "✔", "→", "->", ">"}

_SIGN = r"(?:-+>|=>|[→⇒⟶➔>*∗✱⋆★←↔]|[-+±](?=\s*[^\W\d]))\s*"
_WORDS = r"(?:(?:start|initial|final|accept(?:ing)?)(?: state)?(?:[,/& ]|and )*)+"
_MARKED = re.compile(rf"(?is)((?:{_SIGN})*)(.*?)((?:\s*[*∗✱⋆★]|\s*\({_WORDS}\))*)")
MARKS = re.compile(rf"(?i)(?:{_SIGN})*|{_WORDS}|[-–—]|normal")
SAMPLED_ROWS = 200


def columns_of(sheet: Sheet) -> list[Titled]:
    """The columns under their headings, with states down the side however they were written."""
    if _runs_across(sheet):
        sheet.transpose()
    # A row of the header has a heading, or nothing, where the body has the names of states.
    last, first = sheet.row(-1), sheet.row(0)
    key = next((at for at, cell in enumerate(last) if tokens(cell)), 0)
    spans = not all(first[1:]) or len(set(first)) < len(first)
    header = iter([not sheet.above and not _is_edge(first, sheet)])

    def is_body(row: list[str]) -> bool:
        if next(header, False):
            return False
        named = roles(row[key]) & {"state"} or (spans and not row[key]) or "=" in row[-1]
        signals = all(bits_of(first_half(cell)) for cell in last) and not has_values(row)
        return len(sheet.lines) == 1 or not (signals or (named and (spans or bool(sheet.above))))

    columns = sheet.take_header(is_body)
    if not sheet.lines:
        raise sheet.error("the table has a header but no states.")
    return columns


def names_itself(sheet: Sheet) -> bool:
    """Whether about a whole column's worth of cells name the table's rows, or its columns."""
    named = max(*times_named(sheet.columns), _named_across(sheet))
    return named >= max(2, min(len(sheet.lines), SAMPLED_ROWS) - 2)


def _runs_across(sheet: Sheet) -> bool:
    top = [cell for row in (*sheet.above, sheet.row(0)) for cell in row[1:] if cell]
    if roles(*top) & {"next", "accepting", "start"} or "state" in roles(*sheet.row(0)[1:]):
        return False
    return _named_across(sheet) > times_named(sheet.columns[:SAMPLED_ROWS])[0]


def _named_across(sheet: Sheet) -> int:
    """The cells that name a column: by the first row or, under outputs, by the second."""
    rows = [sheet.row(at)[1:] for at in range(min(len(sheet.lines), SAMPLED_ROWS))]
    counts = (
        _count_naming(top, rows[at + 1 :])
        for at, top in enumerate(rows[:2])
        if all(top) and len(set(top)) == len(top) and not (at and tokens(sheet.columns[0][at]))
    )
    return max(counts, default=0)


def times_named(columns: list[Column]) -> list[int]:
    """For each of the first columns, the cells of the others that name one of its own."""
    heads = [column[:SAMPLED_ROWS] for column in columns[:SAMPLED_ROWS]]
    return [
        _count_naming(column, heads[:at] + heads[at + 1 :])
        if at == 0 or (len(set(column)) == len(column) and NOWHERE.isdisjoint(column[1:]))
        else 0
        for at, column in enumerate(columns[: 1 if len(columns[0]) > SAMPLED_ROWS else 3])
    ]


def _count_naming(states: Column, groups: Sequence[Column]) -> int:
    names = set(states).union(*(tokens(cell)[:1] for cell in filterfalse(str.isalnum, states)))
    names -= NOWHERE
    return sum(not names.isdisjoint(tokens(cell)[:1]) for group in groups for cell in group)


def _is_edge(row: list[str], sheet: Sheet) -> bool:
    """Whether the first row is a transition, in a list of them that has no header."""
    names = set(map(name_in, sheet.columns[0][1:SAMPLED_ROWS] + sheet.columns[-1][1:SAMPLED_ROWS]))
    return len(row) in (3, 4) and name_in(row[0]) in names and not roles(row[0])


def tokens(cell: str) -> list[str]:
    return [cell] if cell.isalnum() else re.findall(r"[\w'′.]+", cell[:100])


def first_half(cell: str) -> str:
    """What would be the next state in `q/1`, `q, 1`, `q (1)` or `{q, r}`."""
    half = re.split(r"[/,;]| \(", cell[:200])[0].strip("{}()[] ")
    return name_in(half) or half or cell


def name_in(cell: str) -> str:
    return unmarked(cell)[0]


def unmarked(cell: str) -> tuple[str, bool, bool]:
    """A state's name, and whether it is marked as the start and as accepting."""
    if cell.isalnum() or len(cell) > 1000 or not (parts := _MARKED.fullmatch(cell)):
        return cell, False, False
    return parts[2], *meaning(parts[1] + parts[3])


def meaning(marks: str) -> tuple[bool, bool]:
    starts, accepts = r"(?i)[>→⇒⟶➔↔±]|^-\s*$|start|init", r"(?i)[*∗✱⋆★←↔+±]|final|accept"
    return bool(marks and re.search(starts, marks)), bool(marks and re.search(accepts, marks))
