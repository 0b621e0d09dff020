"""Quoting an expression from a design's Verilog, at the place that Yosys gives for its operator.

Yosys lists each operator as a *cell*, with an attribute such as `src = "top.v:12.9-12.31"`: a file,
and the line and column of the expression's two ends. A quotation is given only where it cannot
mislead. It must be a whole expression with the cell's operator, and the place must be no other
cell's, as it would be in a loop or in a module that is used twice.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from dmmkit.automata.design import outside_brackets
from dmmkit.formats.hdl import source_text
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


def quotations(cells: Sequence[Json], file_texts: Mapping[str, str]) -> list[str]:
    """Return the source's text for each cell, or "" where it has none that is safe to show."""
    # Yosys counts columns in bytes.
    lines = {name: text.encode().split(b"\n") for name, text in file_texts.items()}
    found = [_quotation(cell, lines) for cell in cells]
    times = Counter(place for place, _ in found)
    return [text if times[place] == 1 else "" for place, text in found]


def _quotation(cell: Json, lines: Mapping[str, list[bytes]]) -> tuple[str, str]:
    """A cell's place and its text, or two empty strings."""
    shape = _SHAPES.get(cell["type"])
    # A cell also has the place of each instance that holds it, which has no expression's shape.
    for place in _PLACE.finditer(cell["attributes"].get("src", "")) if shape else ():
        file, *numbers = place.groups()
        text = _between(lines.get(file, []), *map(int, numbers))
        is_whole = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
        fits = shape and re.fullmatch(shape, outside_brackets(text))
        if fits and is_whole and ";" not in text and len(text) <= _LONGEST:
            return place[0], text
    return "", ""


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
