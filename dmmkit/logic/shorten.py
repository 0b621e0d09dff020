"""Finding a short formula for a function that is held as a binary decision diagram (BDD).

The function is first taken apart into pieces with no variable in common, joined by and, or or xor.
Each piece that cannot be split becomes a *cover*: a sum of products from which nothing can be
dropped (Minato and Morreale). That is a cover of the piece or of its complement, whichever has
fewer literals. The result is short, but not provably shortest. The search gives up as soon as it
passes the number of literals that is allowed. In `Expression.literals`, a constant counts as one.

Variables are called *taps*, and are numbered by their delay; the oldest is at the top of the BDD.
A BDD may be thousands deep, so a recursive call is written `yield f(x)`, and `recursion` runs it.
A row of a `NodeTable` is one node: its delay, and the earlier rows of its children for 0 and for 1.
"""

from itertools import combinations
from typing import Literal, NamedTuple

from dmmkit import limits
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd, NodeTable
from dmmkit.logic.recursion import Steps, recursion
from dmmkit.logic.syntax.expression import Expression, constant, joined, literal

_Product = tuple[tuple[int, bool], ...]  # Each factor's delay and sign, newest tap first.
_Operator = Literal["and", "or", "xor"]
_Parts = tuple[_Operator, list[Bdd]]
# In a BDD's table of nodes, rows 0 and 1 are the constants.
_OPERATOR_OF_CONSTANT: dict[int, _Operator] = {0: "and", 1: "or"}
# A BDD with more nodes than this for each allowed literal is taken to have no formula so short.
# That may miss one, but it saves a long search on the many functions that have none.
_NODES_PER_LITERAL = 200
_COVER_STEP = 4 * bdd.STEP  # The work of one step of `cover`, which takes several BDD operations.
# The search for interleaved xor pieces tries every pair of taps, so it is skipped past this many.
_MOST_TAPS_TO_PAIR = 40


@bdd.limited()
def short_expression(
    root: Bdd, max_literals: int | None = None, dont_care: Bdd | None = None
) -> Expression:
    """Find a formula of at most `max_literals`, or raise `LimitError`."""
    most = limits.FORMULA_LITERALS.value if max_literals is None else max_literals
    found = []
    fillings = [root] if dont_care is None else _fillings(root & ~dont_care, root | dont_care)
    for filling in fillings:
        try:
            expression, _ = recursion(_Shortener(most).formula(filling, may_negate=False))
            found.append(expression)
            most = expression.literals
        except LimitError as error:
            refusal = error
    if not found:
        raise refusal
    return min(found, key=lambda expression: expression.literals)


def _fillings(lower: Bdd, upper: Bdd) -> list[Bdd]:
    """List promising ways to fill the don't-cares: functions between `lower` and `upper`.

    Taps that the don't-cares make needless are removed. Then the candidates are a cover of the
    ones, the complement of a cover of the zeros, and the two bounds themselves.
    """
    taps = bdd.node_table(lower).delays | bdd.node_table(upper).delays
    for tap in map(bdd.tap, sorted(taps, reverse=True)):
        raised, lowered = lower.exists(tap), upper.forall(tap)
        if raised.imp(lowered).valid():  # Some function between the bounds ignores this tap.
            lower, upper = raised, lowered
    most = limits.FORMULA_LITERALS.value
    candidates = []
    if ones := recursion(_Shortener(most).cover(lower, upper, most)):
        candidates.append(ones.function)
    if zeros := recursion(_Shortener(most).cover(~upper, ~lower, most)):
        candidates.append(~zeros.function)
    return list(dict.fromkeys([*candidates, lower, upper]))


@bdd.limited()
def sum_of_products(
    root: Bdd, max_literals: int, upper: Bdd | None = None
) -> list[_Product] | None:
    """Find an irredundant sum of products, or return None if it has more than `max_literals`.

    It is 1 wherever `root` is, and may be 1 wherever `upper` is.
    """
    upper = root if upper is None else upper
    cover = recursion(_Shortener(max_literals).cover(root, upper, max_literals))
    return None if cover is None else _products(cover)


class _Cover(NamedTuple):
    """A sum of products. Its `parts` hold those with tap `delay` negated, plain and absent."""

    function: Bdd
    products: int
    literals: int
    delay: int = bdd.TERMINAL
    parts: tuple["_Cover", ...] = ()


class _Shortener:
    """One search for a formula, with the literals that it has left and the covers that it knows."""

    def __init__(self, max_literals: int) -> None:
        self.literals_left = max_literals
        self.work = bdd.Work("Finding a short formula")
        self.covers: dict[tuple[Bdd, Bdd], _Cover] = {}

    def formula(self, node: Bdd, may_negate: bool) -> Steps[tuple[Expression, bool]]:
        """Return an expression and whether it is of the complement, which `may_negate` allows."""
        self.work.spend(bdd.STEP * node.node_count())
        if bdd.top_delay(node) == bdd.TERMINAL:
            return constant(node.valid()), False
        # Under an xor either sign will do, and the one that is 0 on all zeros has fewer negations.
        negated = may_negate and bdd.follow(node, "0" * (bdd.top_delay(node) + 1)).valid()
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
        if odd and not may_negate:  # The complement of a ^ b is written a <-> b.
            first, *rest = whole.operands
            return Expression("iff", (first, joined("xor", rest))), False
        return whole, odd != negated

    def _two_level(self, node: Bdd, may_negate: bool) -> tuple[Expression, bool]:
        """As `formula`, by the shorter of the covers of the function and of its complement."""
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
        if of_complement and not may_negate:  # De Morgan's laws make it a product of sums.
            sums = [[literal(delay, not plain) for delay, plain in each] for each in products]
            return joined("and", (joined("or", each) for each in sums)), False
        terms = [[literal(delay, plain) for delay, plain in each] for each in products]
        return joined("or", (joined("and", each) for each in terms)), of_complement

    def cover(self, lower: Bdd, upper: Bdd, most: int) -> Steps[_Cover | None]:
        """Find an irredundant cover between two functions, or return None past `most` literals."""
        if not lower.satisfiable():
            return _Cover(lower, products=0, literals=0)
        if upper.valid():
            return _Cover(upper, products=1, literals=0)
        cover = self.covers.get((lower, upper))
        if cover is None:
            self.work.spend(_COVER_STEP)
            delay = max(bdd.top_delay(lower), bdd.top_delay(upper))
            lower_0, lower_1 = bdd.split(lower, delay)
            upper_0, upper_1 = bdd.split(upper, delay)
            # Cover what needs the tap to be 0, then what needs it to be 1, and then the rest.
            low = yield self.cover(bdd.without(lower_0, upper_1), upper_0, most)
            high = low and (yield self.cover(bdd.without(lower_1, upper_0), upper_1, most))
            if high is None:
                return None
            left = bdd.without(lower_0, low.function) | bdd.without(lower_1, high.function)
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


def _contiguous_parts(node: Bdd, table: NodeTable) -> _Parts | None:
    """Split the function into a part that reads the older taps and a part that reads the newer.

    That needs a level of the BDD below which only two nodes are entered. If one of them is the
    constant 0 the parts are joined by and; if it is 1, by or; and if they are complements, by xor.
    """
    rows = table.rows
    by_delay: dict[int, list[int]] = {}
    for row in range(2, len(rows)):
        by_delay.setdefault(rows[row][0], []).append(row)
    delays = sorted(by_delay, reverse=True)
    crossing, cuts = {table.root}, []  # `crossing` is the nodes entered from above a level.
    for position, delay in enumerate(delays[:-1]):
        crossing.difference_update(by_delay[delay])
        crossing.update(child for row in by_delay[delay] for child in rows[row][1:])
        if len(crossing) == 2:
            imbalance = abs(2 * position - len(delays))
            cuts.append((imbalance, delay, *sorted(crossing)))
    for _, delay, first, second in sorted(cuts):  # The most even split first.
        newer = bdd.from_node_table(NodeTable(rows[: second + 1], second))
        operator = _OPERATOR_OF_CONSTANT.get(first, "xor")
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
    """Split off, by xor, a group of taps whose effect on the function no other tap changes."""
    delays = sorted(table.delays)
    if not 2 < len(delays) <= _MOST_TAPS_TO_PAIR:
        return None
    group_of = {delay: {delay} for delay in delays}
    # `f.unique(x)` is the Boolean derivative: it is 1 where flipping x flips f.
    effect = {delay: node.unique(bdd.tap(delay)) for delay in delays}
    for one, other in combinations(delays, 2):
        if other not in group_of[one] and effect[one].unique(bdd.tap(other)).satisfiable():
            merged = group_of[one] | group_of[other]
            group_of.update(dict.fromkeys(merged, merged))
    group = group_of[delays[-1]]
    if len(group) == len(delays):
        return None
    # The group's part is the function with all the other taps set to 0.
    part = bdd.from_node_table(table, lambda d: bdd.tap(d) if d in group else bdd.constant(False))
    return "xor", [part, node ^ part]
