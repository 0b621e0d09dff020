"""BDD → a short formula.

A function is first taken apart into pieces on disjoint taps, joined by and, or or xor. Each piece
that remains becomes an irredundant sum of products (Minato and Morreale), of itself or of its
complement, whichever has fewer literals. The result is short, not provably shortest.

The recursion is as deep as the window, so it runs on generators and not on Python's stack.
"""

from collections.abc import Generator
from itertools import combinations
from typing import Any, Literal, NamedTuple, TypeVar

from dmmkit import limits
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd, NodeTable
from dmmkit.logic.syntax.expression import Expression, constant, joined, literal

_Result = TypeVar("_Result")
Steps = Generator[Any, Any, _Result]
_Product = tuple[tuple[int, bool], ...]  # Each factor's delay and sign, newest tap first.
_Parts = tuple[Literal["and", "or", "xor"], list[Bdd]]
_NODES_PER_LITERAL = 200  # A larger BDD is taken, without a search, to have no formula so short.
_COVER_STEP = 4 * bdd.STEP
_MOST_TAPS_TO_PAIR = 40  # The search for interleaved xor pieces tries every pair of taps.


@bdd.limited()
def short_expression(
    root: Bdd, max_literals: int | None = None, dont_care: Bdd | None = None
) -> Expression:
    most = limits.FORMULA_LITERALS.value if max_literals is None else max_literals
    found = []
    for filling in [root] if dont_care is None else _fillings(root & ~dont_care, root | dont_care):
        try:
            found.append(recursion(_Shortener(most).formula(filling, may_negate=False))[0])
            most = found[-1].literals
        except LimitError as error:
            refusal = error
    if not found:
        raise refusal
    return min(found, key=lambda expression: expression.literals)


def _fillings(lower: Bdd, upper: Bdd) -> list[Bdd]:
    """Promising functions between two: on as few taps as will do, and from covers of each sign."""
    taps = bdd.node_table(lower).delays | bdd.node_table(upper).delays
    for tap in map(bdd.tap, sorted(taps, reverse=True)):
        if (raised := lower.exists(tap)).imp(lowered := upper.forall(tap)).valid():
            lower, upper = raised, lowered
    most = limits.FORMULA_LITERALS.value
    ones, zeros = (
        recursion(_Shortener(most).cover(*pair, most))
        for pair in ((lower, upper), (~upper, ~lower))
    )
    covers = [ones and ones.function, zeros and ~zeros.function, lower, upper]
    return [each for each in dict.fromkeys(covers) if isinstance(each, Bdd)]


@bdd.limited()
def sum_of_products(
    root: Bdd, max_literals: int, upper: Bdd | None = None
) -> list[_Product] | None:
    """An irredundant two-level cover, or None if it has more than `max_literals`.

    It covers `root`, and may cover whatever `upper` does.
    """
    upper = root if upper is None else upper
    cover = recursion(_Shortener(max_literals).cover(root, upper, max_literals))
    return None if cover is None else _products(cover)


def recursion(steps: Steps[_Result]) -> _Result:
    """Run a generator that yields its recursive calls and is sent their results."""
    stack, result = [steps], None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    return result  # type: ignore[return-value]


class _Cover(NamedTuple):
    """A sum of products: those with `delay` negated, those with it plain, and those without it."""

    function: Bdd
    products: int
    literals: int
    delay: int = bdd.TERMINAL
    parts: tuple["_Cover", ...] = ()


class _Shortener:
    def __init__(self, max_literals: int) -> None:
        self.literals_left = max_literals
        self.work = bdd.Work("Finding a short formula")
        self.covers: dict[tuple[Bdd, Bdd], _Cover] = {}

    def formula(self, node: Bdd, may_negate: bool) -> Steps[tuple[Expression, bool]]:
        """An expression, and whether it is that of the complement."""
        self.work.spend(bdd.STEP * node.node_count())
        if bdd.top_delay(node) == bdd.TERMINAL:
            return constant(node.valid()), False
        # Under an xor either sign will do, and the one that is 0 on zeros has fewer bars.
        negated = may_negate and _on_zeros(node)
        node = ~node if negated else node
        if node.node_count() > _NODES_PER_LITERAL * (self.literals_left + 2):
            raise self._too_long()
        table = bdd.node_table(node)
        found = _contiguous_parts(node, table) or _interleaved_xor_parts(node, table)
        if found is None:
            expression, flipped = self._two_level(node, may_negate)
            return expression, flipped != negated
        operator, parts = found
        operands, odd = [], False
        for part in parts:
            expression, flipped = yield self.formula(part, may_negate=operator == "xor")
            operands.append(expression)
            odd ^= flipped
        whole = joined(operator, operands)
        if odd and not may_negate:
            first, *rest = whole.operands
            return Expression("iff", (first, joined("xor", rest))), False
        return whole, odd != negated

    def _two_level(self, node: Bdd, may_negate: bool) -> tuple[Expression, bool]:
        best, of_complement = None, False
        for complemented, target in ((False, node), (True, ~node)):
            most = self.literals_left if best is None else best.literals - 1
            cover = recursion(self.cover(target, target, most))
            if cover is not None:
                best, of_complement = cover, complemented
        if best is None:
            raise self._too_long()
        self.literals_left -= best.literals
        products = _products(best)
        if of_complement and not may_negate:
            sums = [joined("or", (literal(d, not sign) for d, sign in p)) for p in products]
            return joined("and", sums), False
        terms = [joined("and", (literal(*factor) for factor in p)) for p in products]
        return joined("or", terms), of_complement

    def cover(self, lower: Bdd, upper: Bdd, most: int) -> Steps[_Cover | None]:
        """An irredundant cover between two functions, or None past `most` literals."""
        if not lower.satisfiable():
            return _Cover(lower, 0, 0)
        if upper.valid():
            return _Cover(upper, 1, 0)
        cover = self.covers.get((lower, upper))
        if cover is None:
            self.work.spend(_COVER_STEP)
            delay = max(bdd.top_delay(lower), bdd.top_delay(upper))
            (lower_0, lower_1), (upper_0, upper_1) = (
                bdd.split(lower, delay),
                bdd.split(upper, delay),
            )
            # imp_strict(a, b) is b and not a.
            low = yield self.cover(upper_1.imp_strict(lower_0), upper_0, most)
            high = low and (yield self.cover(upper_0.imp_strict(lower_1), upper_1, most))
            if high is None:
                return None
            left = low.function.imp_strict(lower_0) | high.function.imp_strict(lower_1)
            either = yield self.cover(left, upper_0 & upper_1, most)
            if either is None:
                return None
            parts = (low, high, either)
            cover = self.covers[lower, upper] = _Cover(
                bdd.tap(delay).ite(high.function, low.function) | either.function,
                sum(part.products for part in parts),
                sum(part.literals for part in parts) + low.products + high.products,
                delay,
                parts,
            )
        return cover if cover.literals <= most else None

    def _too_long(self) -> LimitError:
        return limits.FORMULA_LITERALS.error("The shortest formula found has too many literals")


def _products(cover: _Cover) -> list[_Product]:
    products = []
    stack: list[tuple[_Cover, _Product]] = [(cover, ())]
    while stack:
        cover, factors = stack.pop()
        if cover.parts:
            low, high, either = cover.parts
            stack.append((high, ((cover.delay, True), *factors)))
            stack.append((low, ((cover.delay, False), *factors)))
            stack.append((either, factors))
        elif cover.products:
            products.append(factors)
    return products


def _on_zeros(node: Bdd) -> bool:
    return bdd.follow(node, "0" * (bdd.top_delay(node) + 1)).valid()


def _contiguous_parts(node: Bdd, table: NodeTable) -> _Parts | None:
    """Split into older and newer taps, where only two nodes lie across the cut between them."""
    rows = table.rows
    by_delay: dict[int, list[int]] = {}
    for row in range(2, len(rows)):
        by_delay.setdefault(rows[row][0], []).append(row)
    delays = sorted(by_delay, reverse=True)
    crossing, cuts = {table.root}, []
    for position, delay in enumerate(delays[:-1]):
        crossing.difference_update(by_delay[delay])
        crossing.update(child for row in by_delay[delay] for child in rows[row][1:])
        if len(crossing) == 2:
            cuts.append((abs(2 * position - len(delays)), delay, *sorted(crossing)))
    for _, delay, first, second in sorted(cuts):  # The most even split first.
        newer = bdd.from_node_table(NodeTable(rows[: second + 1], second))
        operator: Literal["and", "or", "xor"] = (
            "and" if first == 0 else "or" if first == 1 else "xor"
        )
        if operator == "xor" and bdd.from_node_table(NodeTable(rows[: first + 1], first)) != ~newer:
            continue
        # Above the cut, `second` becomes the operator's neutral value and `first` the other.
        older = {second: bdd.constant(operator == "and"), first: bdd.constant(operator != "and")}
        for row, (tap, low, high) in enumerate(rows):
            if tap >= delay:
                older[row] = bdd.tap(tap).ite(older[high], older[low])
        parts = [older[table.root], newer]
        return operator, parts[::-1] if operator == "and" else parts
    return None


def _interleaved_xor_parts(node: Bdd, table: NodeTable) -> _Parts | None:
    """Split off a group of taps whose effect on the function no other tap changes."""
    delays = sorted(table.delays)
    if not 2 < len(delays) <= _MOST_TAPS_TO_PAIR:
        return None
    group_of = {delay: {delay} for delay in delays}
    effect = {delay: node.unique(bdd.tap(delay)) for delay in delays}
    for one, other in combinations(delays, 2):
        if other not in group_of[one] and effect[one].unique(bdd.tap(other)).satisfiable():
            merged = group_of[one] | group_of[other]
            group_of.update(dict.fromkeys(merged, merged))
    group = group_of[delays[-1]]
    if len(group) == len(delays):
        return None
    part = bdd.from_node_table(table, lambda d: bdd.tap(d) if d in group else bdd.constant(False))
    return "xor", [part, node ^ part]
