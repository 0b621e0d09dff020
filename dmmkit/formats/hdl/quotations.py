"""Quoting an expression from a design's Verilog, at the place that Yosys gives for its operator.

Yosys lists each operator as a *cell*, with an attribute such as `src = "top.v:12.9-12.31"`: a file,
and the line and column of the expression's two ends. A quotation is given only where it cannot
mislead. It must be a whole expression with the cell's operator, and the place must be no other
cell's, as it would be in a loop or in a module that is used twice.

A name in a function or a submodule is not the top module's signal of that name, and a variable that
is assigned with `=` changes from one statement to the next. A quotation with such names is marked
with its line, as in `(count == 9)@14` or `(^data)@parity.v:3`.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dmmkit.automata.design import outside_brackets
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.sources import Sources
from dmmkit.formats.hdl.wires import Json

_PLACE = re.compile(r"([^|]+):([0-9]+)\.([0-9]+)-([0-9]+)\.([0-9]+)")
_INDEXING = r"[\w.]+(?:\[_+\])+"
# The shape of each kind of cell's text, once all that is inside brackets has become underscores.
_SHAPES = {
    "$eq": r".+==.+",
    "$ne": r".+!=.+",
    "$lt": r".+<.+",
    "$le": r".+<=.+",
    "$gt": r".+>.+",
    "$ge": r".+>=.+",
    "$logic_and": r".+&&.+",
    "$logic_or": r".+\|\|.+",
    "$logic_not": r"!.+",
    "$reduce_and": r"&.+",
    "$reduce_or": r"\|.+",
    "$reduce_xor": r"\^.+",
    "$shiftx": _INDEXING,
    "$bmux": _INDEXING,
}
_LONGEST = 100  # In characters. A longer quotation would not fit on a line under a diagram.


class _Quotation(NamedTuple):
    place: str
    file: str
    line: int
    text: str


def quotations(cells: Sequence[Json], sources: Sources, top: str) -> list[str]:
    """Return the source's text for each cell, or "" where it has none that is safe to show."""
    # Yosys counts columns in bytes.
    lines = {file: text.encode().split(b"\n") for file, text in sources.copies.items()}
    found = [_quotation(cell, lines) for cell in cells]
    times = Counter(each.place for each in found if each)
    changing = source_text.blocking_targets(sources.text)

    def marked(quotation: _Quotation) -> str:
        _, file, line, text = quotation
        in_module = sources.lines_in_modules(file).get(line)
        is_in_top = in_module is not None and in_module.module == top
        is_plain = changing.isdisjoint(re.findall(r"\w+", text))
        if in_module and is_in_top and is_plain and not in_module.is_in_function:
            return text
        return f"({text})@{line}" if is_in_top else f"({text})@{sources.short_name(file)}:{line}"

    return [marked(each) if each and times[each.place] == 1 else "" for each in found]


def _quotation(cell: Json, lines: Mapping[str, list[bytes]]) -> _Quotation | None:
    if (shape := _SHAPES.get(cell["type"])) is None:
        return None
    # A cell may also have the place of each instance that holds it, which has no such shape.
    for place in _PLACE.finditer(cell["attributes"].get("src", "")):
        file, *numbers = place.groups()
        text = _between(lines.get(file, []), *map(int, numbers))
        is_whole = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
        is_short = ";" not in text and len(text) <= _LONGEST
        if is_whole and is_short and re.fullmatch(shape, outside_brackets(text)):
            return _Quotation(place[0], file, int(numbers[0]), text)
    return None


def _between(lines: list[bytes], first_line: int, start: int, last_line: int, end: int) -> str:
    """The text from one line and column up to another, on one line. All four count from 1."""
    chosen = lines[first_line - 1 : last_line]
    if not chosen:
        return ""
    chosen[-1] = chosen[-1][: end - 1]
    if any(b"`" in line for line in chosen):  # Yosys counts columns after it has expanded macros.
        return ""
    joined = b"\n".join(chosen)
    before, text = (
        part.decode(errors="replace") for part in (joined[: start - 1], joined[start - 1 :])
    )
    if text.startswith("["):  # For `ready[i]`, Yosys's own reader gives the place of the index.
        text = "".join(re.findall(r"(?<![\w.\]])\w+$", before)) + text
    return "" if '"' in text else " ".join(source_text.without_comments(text).split())
