"""A formula as a tree, and its text and LaTeX. Nothing here recurses, so depth costs nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.signals import Signal

Operator = Literal["iff", "implies", "or", "xor", "and", "not", "tap", "constant"]
_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Expression:
    operator: Operator
    operands: tuple["Expression", ...] = ()
    value: int = 0
    """A tap's delay, or a constant's 0 or 1."""
    name: str = ""
    """The signal that a tap reads. A mapping function's one input has no name."""

    @property
    def signal(self) -> Signal:
        return Signal(self.name, self.value)

    def nodes(self) -> list["Expression"]:
        """Every node, from left to right, and each after its operands."""
        order, stack = [], [self]
        while stack:
            order.append(stack.pop())
            stack.extend(order[-1].operands)
        return order[::-1]

    def fold(self, visit: Callable[["Expression", list[_Result]], _Result]) -> _Result:
        """Call `visit(node, results of its operands)` from the leaves up."""
        results: list[_Result] = []
        for node in self.nodes():
            first = len(results) - len(node.operands)
            results[first:] = [visit(node, results[first:])]
        return results[0]

    @property
    def signals(self) -> tuple[Signal, ...]:
        """Those that it reads, each once, from left to right."""
        return tuple(dict.fromkeys(node.signal for node in self.nodes() if node.operator == "tap"))

    def renamed(self, new: Callable[[Signal], Signal]) -> "Expression":
        return self.substituted(lambda signal: leaf(new(signal)))

    def substituted(self, new: Callable[[Signal], "Expression"]) -> "Expression":
        def rebuild(node: Expression, operands: list[Expression]) -> Expression:
            if node.operator == "tap":
                return new(node.signal)
            return Expression(node.operator, tuple(operands), node.value)

        return self.fold(rebuild)

    def with_tap(self, delay: int, value: bool) -> "Expression":
        return self.substituted(lambda tap: constant(value) if tap.delay == delay else leaf(tap))

    @property
    def depth(self) -> int:
        return max((node.value + 1 for node in self.nodes() if node.operator == "tap"), default=0)

    @property
    def literals(self) -> int:
        """Its leaves, the constants among them."""
        return sum(not node.operands for node in self.nodes())

    @property
    def n_taps(self) -> int:
        return sum(node.operator == "tap" for node in self.nodes())

    @property
    def is_literal(self) -> bool:
        return (self.operands[0] if self.operator == "not" else self).operator == "tap"

    def __str__(self) -> str:
        return self.text()

    def text(self, timed: bool = False) -> str:
        """With `timed`, a named signal's present value is `a[k]`, and otherwise `a`."""
        return _written(self, _TEXT, timed)

    def to_latex(self, timed: bool = False) -> str:
        return _written(self, _LATEX, timed)

    def __reduce__(self) -> tuple[object, ...]:
        rows = [(node.operator, len(node.operands), node.value, node.name) for node in self.nodes()]
        return _unflattened, (rows,)

    @bdd.limited()
    def to_bdd(self) -> Bdd:
        work = bdd.Work()
        return self.fold(lambda node, operands: node.applied(operands, work))

    def applied(self, operands: list[Bdd], work: bdd.Work) -> Bdd:
        """This node's function, given those of its operands."""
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


def _unflattened(rows: list[tuple[Operator, int, int, str]]) -> Expression:
    stack: list[Expression] = []
    for operator, n_operands, value, name in rows:
        first = len(stack) - n_operands
        stack[first:] = [Expression(operator, tuple(stack[first:]), value, name)]
    return stack[0]


def constant(value: bool) -> Expression:
    return Expression("constant", value=int(value))


def leaf(signal: Signal, positive: bool = True) -> Expression:
    tap = Expression("tap", value=signal.delay, name=signal.name)
    return tap if positive else Expression("not", (tap,))


def literal(delay: int, positive: bool = True) -> Expression:
    return leaf(Signal("", delay), positive)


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
    tap: Callable[[Signal, bool, bool], str]
    negation: str


def _tap_text(signal: Signal, positive: bool, timed: bool) -> str:
    text = f"{signal}{'[k]' * (timed and not signal.delay)}" if signal.name else f"u{signal.delay}"
    return text if positive else f"~{text}"


def _tap_latex(signal: Signal, positive: bool, timed: bool) -> str:
    name, delay = signal.name or "u", signal.delay
    if len(name) > 1 or not name.isalpha():
        name = r"\mathit{" + "".join(_LATEX_ESCAPES.get(sign, sign) for sign in name) + "}"
    time = f"_{{k-{delay}}}" if delay else "_k" * (timed or not signal.name)
    bar = r"\bar" if len(name) == 1 else r"\overline"
    return (name if positive else f"{bar}{{{name}}}") + time


_LATEX_ESCAPES = {sign: "\\" + sign for sign in "_#$%&{}"} | {
    "\\": r"\backslash ",
    "^": r"\wedge ",
    "~": r"\sim ",
}

_TEXT = _Notation(
    {"iff": " <-> ", "implies": " -> ", "or": " + ", "xor": " ^ ", "and": " "},
    _tap_text,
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
    _tap_latex,
    r"\neg ",
)
_TIGHTNESS = {"iff": 0, "implies": 1, "or": 2, "xor": 3, "and": 4, "not": 5}


def _written(expression: Expression, notation: _Notation, timed: bool) -> str:
    def write(node: Expression, texts: list[str]) -> str:
        if node.operator == "constant":
            return str(node.value)
        if node.operator == "tap":
            return notation.tap(node.signal, True, timed)
        if node.operator == "not" and node.operands[0].operator == "tap":
            return notation.tap(node.operands[0].signal, False, timed)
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
