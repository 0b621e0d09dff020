"""To and from sympy's Boolean expressions."""

from functools import cache
from itertools import pairwise
from typing import Any

import sympy
from sympy.logic import boolalg

from dmmkit.errors import FormulaError, LimitError
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.expression import Expression, constant, joined
from dmmkit.logic.syntax.parser import Taps, parse_expression

_CLASSES = {
    "and": sympy.And,
    "or": sympy.Or,
    "xor": sympy.Xor,
    "not": sympy.Not,
    "implies": sympy.Implies,
    "iff": sympy.Equivalent,
}
_OPERATORS: dict[type, Any] = {kind: operator for operator, kind in _CLASSES.items()}


def to_sympy(expression: Expression) -> Any:
    def convert(node: Expression, operands: list[Any]) -> Any:
        if node.operator == "tap":
            return sympy.Symbol(f"u{node.value}")
        if node.operator == "constant":
            return sympy.true if node.value else sympy.false
        return _CLASSES[node.operator](*operands)

    try:
        return expression.fold(convert)
    except RecursionError:
        raise LimitError("The formula is nested too deeply for sympy.") from None


def from_sympy(
    expression: Any, depth: int | None = None, start: str | None = None, taps: Taps | None = None
) -> MappingFunction:
    @cache
    def convert(node: Any) -> Expression:
        if isinstance(node, bool | boolalg.BooleanAtom):
            return constant(bool(node))
        if isinstance(node, sympy.Symbol):
            return parse_expression(node.name, taps)
        if not isinstance(node, boolalg.BooleanFunction):
            raise FormulaError(f"Expected a sympy Boolean expression, but found {node!r}.")
        operator = _OPERATORS.get(type(node))
        if operator is None:
            return convert(node.to_nnf(simplify=False))
        operands = tuple(map(convert, node.args))
        if operator == "iff":  # In sympy, all its operands are equal.
            return joined("and", (Expression("iff", pair) for pair in pairwise(operands)))
        return Expression(operator, operands)

    if isinstance(expression, sympy.Basic):
        # One name for the input across all symbols, as in a formula.
        parse_expression(" ".join(["1", *sorted(map(str, expression.free_symbols))]), taps)
    return MappingFunction.from_expression(convert(expression), depth, start)
