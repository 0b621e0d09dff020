"""Functions that are given by the numbers of their truth table's rows.

`Σm(0,2,5)` lists minterms, the rows on which the function is 1. `ΠM(3,4)` lists maxterms, the rows
on which it is 0, and `d(1)` lists don't-cares. The first input is a row number's highest bit.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, joined, leaf
from dmmkit.logic.syntax.statements import Statement, error_at

# One list of rows, such as `+ Σm(0,2,5)`, `\sum_{m}(1)` or, as in `m1 + m3`, a single row.
_LIST = re.compile(
    r"\s*(?P<joint>[+·⋅*.,&]?)"  # The operator that joins it to the list before.
    r"\s*(?P<sign>[Σ∑Π∏]|\\?(?i:sum|sigma|prod|pi))?\s*_?"
    r"(?:\{(?=[mMd]\}))?(?P<letter>dc|DC|[mMdDxXφ])?\}?"  # All but m and M mean don't-cares.
    r"(?:\s*[({]|(?P<single>(?<=[mMd])_?))"  # An opening bracket, unless the row is single.
    r"(?P<rows>(?(single)[0-9]+|[0-9\s,–-]*))"
    r"(?(single)|[)}])"  # The closing bracket, likewise.
)
# A row or a range. A stray dash matches too, so that it can be refused.
_ROW_OR_RANGE = re.compile(r"(?P<first>[0-9]+)(?:\s*[-–]\s*(?P<last>[0-9]+))?|[-–]")
_LONGEST_ITEM = 40  # A longer number is refused unread, since converting it could be slow.
_PRODUCT_SIGNS = ("π", "∏", "prod", "pi")


class Rows(NamedTuple):
    """The rows that one equation lists."""

    listed: list[int]
    free: list[int]
    """The don't-cares."""
    are_zeros: bool
    """Whether the listed rows are maxterms."""
    inputs: tuple[str, ...]
    """The inputs whose bits number the rows, if the equation names them, as `F(a,b) = …` does."""

    @property
    def width(self) -> int:
        """The fewest inputs that have these rows."""
        return max([1, *self.listed, *self.free]).bit_length()

    def expressions(self, inputs: Sequence[str]) -> tuple[Expression, Expression]:
        """Return an expression for the function, and one that is 1 on its don't-cares."""
        inputs = self.inputs or inputs
        if self.width > len(inputs):
            row = max(self.listed + self.free)
            raise FormulaError(f"There is no row {row} with the inputs {', '.join(inputs)}.")
        return _canonical(self.listed, inputs, self.are_zeros), _canonical(self.free, inputs)


def _canonical(rows: Sequence[int], inputs: Sequence[str], are_zeros: bool = False) -> Expression:
    """Write a sum with a product for each row or, for zeros, a product with a sum for each."""
    limits.FORMULA_LITERALS.check(len(rows) * len(inputs), "The listed rows make {} literals")
    plain = "0" if are_zeros else "1"  # A term negates each input whose bit in the row is not this.
    literals = [{bit: leaf(Signal(name), positive=bit == plain) for bit in "01"} for name in inputs]

    def term(row: int) -> Expression:
        bits = f"{row:0{len(inputs)}b}"
        factors = (literal[bit] for literal, bit in zip(literals, bits, strict=True))
        return joined("or" if are_zeros else "and", factors)

    return joined("and" if are_zeros else "or", map(term, rows))


def rows_of(text: str, statement: Statement) -> Rows | None:
    """Read the rows that `text[statement.begin:statement.end]` lists, or None for a formula."""
    lists, position = [], statement.begin
    # The (3) of `Σ (3)` was taken for an equation's number, and lies just past the formula's end.
    skipped = re.match(r"\s*\([0-9]+\)", text[statement.end :])
    end = statement.end + (skipped.end() if skipped else 0)
    while (found := _LIST.match(text, position, end)) and (found["sign"] or found["letter"]):
        lists.append(found)
        position = found.end()
    if not lists or text[position:end].strip() or lists[0]["joint"]:
        return None
    # With no inputs named, no sign and no comma, `m(3) + d(1)` is a sum of two delayed signals.
    if not (statement.inputs or any(each["sign"] or "," in each["rows"] for each in lists)):
        return None
    # `m1 + m2` lists rows only if several inputs are named, and these are not among them.
    singles = {each[0].strip("+·⋅*.,& ") for each in lists if each["single"] is not None}
    if singles and (len(statement.inputs) < 2 or singles.intersection(statement.inputs)):
        return None
    listed, free = set[int](), set[int]()
    are_maxterms = set[bool]()  # The answer for each list. They must all agree.
    for each in lists:
        if each["letter"] in ("m", "M", None):
            sign = (each["sign"] or "").lstrip("\\").lower()
            are_maxterms.add(sign in _PRODUCT_SIGNS if sign else each["letter"] == "M")
            listed.update(_numbers(text, each, statement))
        else:
            free.update(_numbers(text, each, statement))
    if len(are_maxterms) > 1:
        raise error_at(text, statement.begin, "list the minterms or the maxterms, not both.")
    are_zeros = True in are_maxterms
    are_added = [each["joint"] == "+" for each in lists[1:] if each["letter"] in ("m", "M")]
    if any(is_added == are_zeros for is_added in are_added):  # As in `M1 + M2` and `m1 · m2`.
        raise error_at(text, statement.begin, "minterms are added, and maxterms multiplied.")
    if listed & free:
        message = f"row {min(listed & free)} is listed both with a value and as a don't-care."
        raise error_at(text, statement.begin, message)
    return Rows(sorted(listed), sorted(free), are_zeros, statement.inputs)


def _numbers(text: str, found: re.Match[str], statement: Statement) -> list[int]:
    """Read the rows of one list, which may hold ranges such as 4-7."""
    numbers: list[int] = []
    for item in _ROW_OR_RANGE.finditer(found["rows"]):
        position = found.start("rows") + item.start()
        low, high = item["first"], item["last"] or item["first"]
        if not low or len(item[0]) > _LONGEST_ITEM or int(low) > int(high):
            raise error_at(text, position, "expected a row's number, or a range such as 4-7.")
        first, last = int(low), int(high)
        if statement.inputs and last >= 2 ** len(statement.inputs):
            rows = f"0 to {2 ** len(statement.inputs) - 1}"
            raise error_at(text, position, f"there is no row {last}: the inputs make rows {rows}.")
        limits.FORMULA_LITERALS.check(len(numbers) + last - first, "The list has too many rows")
        numbers.extend(range(first, last + 1))
    return numbers
