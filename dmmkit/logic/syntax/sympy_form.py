"""Converting expressions to and from sympy's Boolean expressions.

A sympy symbol is named as in a formula, so `u3` is the input of three steps ago. Such a delayed
input is a *tap*, and `taps` gives the delays of other names, as in `a=0,b=1`. This file is apart
from the others because importing sympy is slow.
"""

from functools import cache
from itertools import pairwise

import sympy
from sympy.logic import boolalg

from dmmkit.errors import FormulaError, LimitError
from dmmkit.logic.syntax.expression import Expression, Operator, constant, joined
from dmmkit.logic.syntax.formula import Taps, parse_expression

_CLASSES: dict[Operator, type] = {
    "and": sympy.And,
    "or": sympy.Or,
    "xor": sympy.Xor,
    "not": sympy.Not,
    "implies": sympy.Implies,
    "iff": sympy.Equivalent,
}
_OPERATORS = {kind: operator for operator, kind in _CLASSES.items()}


def to_sympy(expression: Expression) -> sympy.Basic:
    def convert(node: Expression, operands: list[sympy.Basic]) -> sympy.Basic:
        if node.operator == "tap":
            return sympy.Symbol(str(node))
        if node.operator == "constant":
            return sympy.true if node.value else sympy.false
        return _CLASSES[node.operator](*operands)

    try:
        return expression.fold(convert)
    except RecursionError:
        raise LimitError("The formula is nested too deeply for sympy.") from None


def from_sympy(expression: sympy.Basic, taps: Taps | None = None) -> Expression:
    @cache
    def convert(node: sympy.Basic) -> Expression:
        if isinstance(node, bool | boolalg.BooleanAtom):
            return constant(bool(node))
        if isinstance(node, sympy.Symbol):
            return parse_expression(node.name, taps)
        if not isinstance(node, boolalg.BooleanFunction):
            raise FormulaError(f"Expected a sympy Boolean expression, but found {node!r}.")
        operator = _OPERATORS.get(type(node))
        if operator is None:  # sympy rewrites its others, such as ITE, in and, or and not.
            return convert(node.to_nnf(simplify=False))
        operands = tuple(map(convert, node.args))
        if operator == "iff":  # In sympy, all its operands are equal.
            return joined("and", (Expression("iff", pair) for pair in pairwise(operands)))
        return Expression(operator, operands)

    try:
        if isinstance(expression, sympy.Basic):
            # Parsing the product of all the symbols checks that they are taps of the same input.
            parse_expression(" ".join(["1", *sorted(map(str, expression.free_symbols))]), taps)
        return convert(expression)
    except RecursionError:
        raise LimitError("The formula is nested too deeply for sympy.") from None
