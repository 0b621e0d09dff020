"""A formula as a tree, and its text and LaTeX. Nothing here recurses, so depth costs nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd

Operator = Literal["iff", "implies", "or", "xor", "and", "not", "tap", "constant"]
_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Expression:
    operator: Operator
    operands: tuple["Expression", ...] = ()
    value: int = 0
    """A tap's delay, or a constant's 0 or 1."""

    def fold(self, visit: Callable[["Expression", list[_Result]], _Result]) -> _Result:
        """Call `visit(node, results of its operands)` from the leaves up."""
        order, stack = [], [self]
        while stack:
            order.append(stack.pop())
            stack.extend(order[-1].operands)
        results: list[_Result] = []
        for node in reversed(order):
            first = len(results) - len(node.operands)
            results[first:] = [visit(node, results[first:])]
        return results[0]

    @property
    def depth(self) -> int:
        def deepest(node: Expression, depths: list[int]) -> int:
            return node.value + 1 if node.operator == "tap" else max(depths, default=0)

        return self.fold(deepest)

    @property
    def literals(self) -> int:
        return self.fold(lambda node, counts: sum(counts) if counts else 1)

    def __str__(self) -> str:
        return _written(self, _TEXT)

    def to_latex(self) -> str:
        return _written(self, _LATEX)

    @bdd.limited()
    def to_bdd(self) -> Bdd:
        deadline = bdd.building_deadline()

        def build(node: Expression, operands: list[Bdd]) -> Bdd:
            match node.operator:
                case "constant":
                    return bdd.constant(bool(node.value))
                case "tap":
                    return bdd.tap(node.value)
                case "not":
                    return ~operands[0]
                case "implies":
                    return bdd.combine("or", [~operands[0], operands[1]], deadline)
                case "iff":
                    return ~bdd.combine("xor", operands, deadline)
                case operator:
                    return bdd.combine(operator, operands, deadline)

        return self.fold(build)


def constant(value: bool) -> Expression:
    return Expression("constant", value=int(value))


def literal(delay: int, positive: bool = True) -> Expression:
    tap = Expression("tap", value=delay)
    return tap if positive else Expression("not", (tap,))


def joined(operator: Literal["and", "or", "xor"], operands: Iterable[Expression]) -> Expression:
    """An associative operator on any number of operands, with those of its own kind spliced in."""
    flat = [
        e for each in operands for e in (each.operands if each.operator == operator else [each])
    ]
    if len(flat) > 1:
        return Expression(operator, tuple(flat))
    return flat[0] if flat else constant(operator == "and")


class _Notation(NamedTuple):
    infix: dict[str, str]
    tap: Callable[[int, bool], str]
    negation: str


_TEXT = _Notation(
    {"iff": " <-> ", "implies": " -> ", "or": " + ", "xor": " ^ ", "and": " "},
    lambda delay, positive: f"{'' if positive else '~'}u{delay}",
    "~",
)
_LATEX = _Notation(
    {
        "iff": r" \leftrightarrow ",
        "implies": r" \rightarrow ",
        "or": " + ",
        "xor": r" \oplus ",
        "and": " ",
    },
    lambda delay, positive: (
        ("u" if positive else r"\bar{u}") + (f"_{{k-{delay}}}" if delay else "_k")
    ),
    r"\neg ",
)
_TIGHTNESS = {"iff": 0, "implies": 1, "or": 2, "xor": 3, "and": 4, "not": 5}


def _written(expression: Expression, notation: _Notation) -> str:
    def write(node: Expression, texts: list[str]) -> str:
        if node.operator == "constant":
            return str(node.value)
        if node.operator == "tap":
            return notation.tap(node.value, True)
        if node.operator == "not" and node.operands[0].operator == "tap":
            return notation.tap(node.operands[0].value, False)
        parts = [
            f"({text})" if _needs_brackets(operand, node) else text
            for operand, text in zip(node.operands, texts, strict=True)
        ]
        if node.operator == "not":
            return notation.negation + parts[0]
        return notation.infix[node.operator].join(parts)

    return expression.fold(write)


def _needs_brackets(inner: Expression, outer: Expression) -> bool:
    if (inner.operator, outer.operator) == ("xor", "or"):
        return True  # The grammar needs none, but few readers know which binds tighter.
    return bool(inner.operands) and _TIGHTNESS[inner.operator] <= _TIGHTNESS[outer.operator]
