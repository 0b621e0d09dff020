"""Functions given by their rows: `Σm(0,2,5) + d(1)` and `ΠM(3,4)`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, joined, leaf
from dmmkit.logic.syntax.statements import Statement, error_at

_LIST = re.compile(
    r"\s*(?P<joint>[+·⋅*.,&]?)\s*(?P<sign>[Σ∑Π∏]|\\?(?i:sum|sigma|prod|pi))?\s*_?"
    r"(?:\{(?=[mMd]\}))?(?P<letter>dc|DC|[mMdDxXφ])?\}?"
    r"(?:\s*[({]|(?P<single>(?<=[mMd])_?))(?P<rows>(?(single)[0-9]+|[0-9\s,–-]*))(?(single)|[)}])"
)
_PRODUCT_SIGNS = ("π", "∏", "prod", "pi")


class Rows(NamedTuple):
    listed: list[int]
    free: list[int]
    are_zeros: bool
    """Whether the listed rows are maxterms."""
    inputs: tuple[str, ...]
    """Those whose bits number the rows, if the equation lists them."""

    @property
    def width(self) -> int:
        """The fewest inputs that have these rows."""
        return max([1, *self.listed, *self.free]).bit_length()

    def expressions(self, inputs: Sequence[str]) -> tuple[Expression, Expression]:
        """A term for each listed row, and one for each don't-care."""
        inputs = self.inputs or inputs
        if self.width > len(inputs):
            row = max(self.listed + self.free)
            raise FormulaError(f"There is no row {row} with the inputs {', '.join(inputs)}.")
        return _canonical(self.listed, inputs, self.are_zeros), _canonical(self.free, inputs)


def _canonical(rows: Sequence[int], inputs: Sequence[str], are_zeros: bool = False) -> Expression:
    width = len(inputs)
    limits.FORMULA_LITERALS.check(len(rows) * width, "The listed rows make {} literals")
    literals = [[leaf(Signal(n), bool(bit) != are_zeros) for bit in (0, 1)] for n in inputs[::-1]]
    terms = (
        joined(
            "or" if are_zeros else "and", (literals[d][row >> d & 1] for d in range(width)[::-1])
        )
        for row in rows
    )
    return joined("and" if are_zeros else "or", terms)


def rows_of(text: str, statement: Statement) -> Rows | None:
    """The rows that a statement lists, or None if it is a formula, as `m(3) + d(1)` alone is."""
    lists, position = [], statement.begin
    end = statement.end + len(re.match(r"\s*\([0-9]+\)|", text[statement.end :])[0])  # type: ignore[index]
    while (found := _LIST.match(text, position, end)) and (found["sign"] or found["letter"]):
        lists.append(found)
        position = found.end()
    if not lists or text[position:end].strip() or lists[0]["joint"]:
        return None
    if not (statement.declared or any(each["sign"] or "," in each["rows"] for each in lists)):
        return None
    singles = {each[0].strip("+·⋅*.,& ") for each in lists if each["single"] is not None}
    if singles and (len(statement.declared) < 2 or singles.intersection(statement.declared)):
        return None
    listed, free, kinds = set[int](), set[int](), set[bool]()
    for each in lists:
        if each["letter"] in ("m", "M", None):
            sign = (each["sign"] or "").lstrip("\\").lower()
            kinds.add(sign in _PRODUCT_SIGNS if sign else each["letter"] == "M")
            listed.update(_numbers(text, each, statement))
        else:
            free.update(_numbers(text, each, statement))
    # A sum of maxterms, as in `M1 + M2`, is no list of rows.
    joints = {each["joint"] == "+" for each in lists[1:] if each["letter"] in ("m", "M")}
    if len(kinds) == 1 and joints & kinds:
        raise error_at(text, statement.begin, "minterms are added, and maxterms multiplied.")
    if len(kinds) > 1:
        raise error_at(text, statement.begin, "list the minterms or the maxterms, not both.")
    if listed & free:
        message = f"row {min(listed & free)} is listed both with a value and as a don't-care."
        raise error_at(text, statement.begin, message)
    return Rows(sorted(listed), sorted(free), True in kinds, statement.declared)


def _numbers(text: str, found: re.Match[str], statement: Statement) -> list[int]:
    numbers: list[int] = []
    for item in re.finditer(r"([0-9]+)(?:\s*[-–]\s*([0-9]+))?|[-–]", found["rows"]):
        position = found.start("rows") + item.start()
        if not item[1] or len(item[0]) > 40 or int(item[1]) > int(item[2] or item[1]):
            raise error_at(text, position, "expected a row's number, or a range such as 4-7.")
        first, last = int(item[1]), int(item[2] or item[1])
        if statement.declared and last >> len(statement.declared):
            rows = f"0 to {2 ** len(statement.declared) - 1}"
            raise error_at(text, position, f"there is no row {last}: the inputs make rows {rows}.")
        limits.FORMULA_LITERALS.check(len(numbers) + last - first, "The list has too many rows")
        numbers.extend(range(first, last + 1))
    return numbers
