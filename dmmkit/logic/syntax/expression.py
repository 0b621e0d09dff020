"""`Expression`: one Boolean formula as a tree, and its text and LaTeX.

A leaf is a constant or a *tap*, which is a signal with a delay: `u3` or `y[k-3]`. A *literal* is a
tap or its complement. The methods walk the tree in loops, and none recurses, so a formula may nest
deeper than Python's stack. Gates that several formulas share belong in a `Circuit`'s wires, since
here they would be visited once for each use.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.signals import Signal

Operator = Literal["iff", "implies", "or", "xor", "and", "not", "tap", "constant"]
_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Expression:
    """A node of a formula. `and`, `or` and `xor` take any number of operands, and `iff` two."""

    operator: Operator
    operands: tuple["Expression", ...] = ()
    value: int = 0
    """A tap's delay, or a constant's 0 or 1."""
    name: str = ""
    """The signal that a tap reads. In a function of one input it is empty, and is written `u`."""

    @property
    def signal(self) -> Signal:
        return Signal(self.name, self.value)

    def nodes(self) -> list["Expression"]:
        """List every node, from left to right, and each after its operands."""
        order, stack = [], [self]
        while stack:
            order.append(stack.pop())
            stack.extend(order[-1].operands)
        return order[::-1]

    def fold(self, visit: Callable[["Expression", list[_Result]], _Result]) -> _Result:
        """Call `visit(node, results of its operands)` from the leaves up."""
        results: list[_Result] = []
        for node in self.nodes():
            first = len(results) - len(node.operands)  # The operands' results are on top.
            results[first:] = [visit(node, results[first:])]
        return results[0]

    @property
    def signals(self) -> tuple[Signal, ...]:
        """The signals that it reads, each once, from left to right."""
        return tuple(dict.fromkeys(node.signal for node in self.nodes() if node.operator == "tap"))

    def renamed(self, new: Callable[[Signal], Signal]) -> "Expression":
        return self.substituted(lambda signal: leaf(new(signal)))

    def substituted(self, new: Callable[[Signal], "Expression"]) -> "Expression":
        """Return a copy in which each tap is replaced by `new(its signal)`."""

        def rebuild(node: Expression, operands: list[Expression]) -> Expression:
            if node.operator == "tap":
                return new(node.signal)
            return Expression(node.operator, tuple(operands), node.value)

        return self.fold(rebuild)

    @property
    def depth(self) -> int:
        """The length of the window that it needs, which is its longest delay plus one."""
        return max((node.value + 1 for node in self.nodes() if node.operator == "tap"), default=0)

    @property
    def literals(self) -> int:
        """Its length in leaves. A constant counts too, so `u0 + 0` has 2, where `n_taps` is 1."""
        return sum(not node.operands for node in self.nodes())

    @property
    def n_taps(self) -> int:
        """The number of its leaves that are not constants."""
        return sum(node.operator == "tap" for node in self.nodes())

    @property
    def is_literal(self) -> bool:
        return (self.operands[0] if self.operator == "not" else self).operator == "tap"

    def __str__(self) -> str:
        return self.text()

    def text(self, timed: bool = False) -> str:
        """Write the formula. With `timed`, a signal's present value is `a[k]` in place of `a`."""
        return _written(self, _TEXT, _tap_text, timed)

    def to_latex(self, timed: bool = False) -> str:
        return _written(self, _LATEX, _tap_latex, timed)

    def rows(self) -> list[tuple[Operator, int, int, str]]:
        """List the nodes as plain data, from which `from_rows` makes the tree again."""
        return [(node.operator, len(node.operands), node.value, node.name) for node in self.nodes()]

    def __reduce__(self) -> tuple[object, ...]:
        return from_rows, (self.rows(),)  # Pickle would recurse into a tree.

    @bdd.limited()
    def to_bdd(self) -> Bdd:
        """Build the binary decision diagram of a formula in the taps of one input."""
        work = bdd.Work()
        return self.fold(lambda node, operands: node.applied(operands, work))

    def applied(self, operands: list[Bdd], work: bdd.Work) -> Bdd:
        """Build this node's decision diagram from those of its operands."""
        match self.operator:
            case "constant":
                return bdd.constant(bool(self.value))
            case "tap":
                return bdd.tap(self.value)
            case "not":
                return ~operands[0]
            case "implies":
                return bdd.combine("or", [~operands[0], operands[1]], work)
            case "iff":
                return ~bdd.combine("xor", operands, work)
            case operator:
                return bdd.combine(operator, operands, work)


def from_rows(rows: list[tuple[Operator, int, int, str]]) -> Expression:
    stack: list[Expression] = []
    for operator, n_operands, value, name in rows:
        first = len(stack) - n_operands
        stack[first:] = [Expression(operator, tuple(stack[first:]), value, name)]
    return stack[0]


def constant(value: bool) -> Expression:
    return Expression("constant", value=int(value))


def leaf(signal: Signal, positive: bool = True) -> Expression:
    """Make the tap that reads a signal, or its complement."""
    tap = Expression("tap", value=signal.delay, name=signal.name)
    return tap if positive else Expression("not", (tap,))


def literal(delay: int, positive: bool = True) -> Expression:
    """Make a tap of a mapping function's one input, or its complement."""
    return leaf(Signal("", delay), positive)


def negated(operand: Expression) -> Expression:
    return operand.operands[0] if operand.operator == "not" else Expression("not", (operand,))


def joined(operator: Literal["and", "or", "xor"], operands: Iterable[Expression]) -> Expression:
    """Join any number of operands, and splice in those that have the same operator."""
    flat: list[Expression] = []
    for each in operands:
        flat += each.operands if each.operator == operator else [each]
    if len(flat) > 1:
        return Expression(operator, tuple(flat))
    return flat[0] if flat else constant(operator == "and")


def _tap_text(signal: Signal, positive: bool, timed: bool) -> str:
    text = str(signal) if signal.name else f"u{signal.delay}"
    if timed and signal.name and not signal.delay:
        text += "[k]"
    return text if positive else f"~{text}"


def _tap_latex(signal: Signal, positive: bool, timed: bool) -> str:
    name, delay = signal.name or "u", signal.delay
    if len(name) > 1 or not name.isalpha():
        name = r"\mathit{" + "".join(_LATEX_ESCAPES.get(sign, sign) for sign in name) + "}"
    present = "_k" if timed or not signal.name else ""
    time = f"_{{k-{delay}}}" if delay else present
    bar = r"\bar" if len(name) == 1 else r"\overline"
    return (name if positive else f"{bar}{{{name}}}") + time


_LATEX_ESCAPES = {sign: "\\" + sign for sign in "_#$%&{}"} | {
    "\\": r"\backslash ",
    "^": r"\wedge ",
    "~": r"\sim ",
}

# How each notation spells the operators, from the loosest to the tightest.
_TEXT = {"iff": " <-> ", "implies": " -> ", "or": " + ", "xor": " ^ ", "and": " ", "not": "~"}
_LATEX = _TEXT | {
    "iff": r" \leftrightarrow ",
    "implies": r" \rightarrow ",
    "xor": r" \oplus ",
    "not": r"\neg ",
}
_TIGHTNESS = {operator: rank for rank, operator in enumerate(_TEXT)}


def _written(expression: Expression, signs: dict[str, str], tap: Callable, timed: bool) -> str:
    """Write a formula with these operators' `signs`. `tap` is `_tap_text` or `_tap_latex`."""

    def write(node: Expression, texts: list[str]) -> str:
        if node.operator == "constant":
            return str(node.value)
        if node.operator == "tap":
            return tap(node.signal, positive=True, timed=timed)
        if node.operator == "not" and node.operands[0].operator == "tap":
            return tap(node.operands[0].signal, positive=False, timed=timed)
        parts = [
            f"({text})" if _needs_brackets(operand, node) else text
            for operand, text in zip(node.operands, texts, strict=True)
        ]
        if node.operator == "not":
            return signs["not"] + parts[0]
        return signs[node.operator].join(parts)

    return expression.fold(write)


def _needs_brackets(inner: Expression, outer: Expression) -> bool:
    if (inner.operator, outer.operator) == ("xor", "or"):
        return True  # The grammar needs none, but few readers know which binds tighter.
    return bool(inner.operands) and _TIGHTNESS[inner.operator] <= _TIGHTNESS[outer.operator]
