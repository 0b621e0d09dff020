"""Finding the terms and literals that can be dropped from a formula without changing its value.

An operand of an `or` matters only where the other operands are 0, and one of an `and` only where
they are 1. Passing that *care set* down the tree, as a binary decision diagram (BDD), finds every
operand that never changes the result. Each pass takes a few BDD operations for each node.
A recursive call is written `yield f(x)`, and `recursion` runs it without using Python's stack.
"""

from typing import NamedTuple

from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.recursion import Steps, recursion
from dmmkit.logic.syntax.expression import Expression


class Redundant(NamedTuple):
    part: Expression
    within: Expression | None
    """The term that holds it, or None if it is itself a term of the whole formula."""
    is_literal: bool
    """Whether to call it a literal. A lone literal that is added to the whole is a term."""


@bdd.limited()
def redundant_parts(expression: Expression, dont_care: Bdd | None) -> list[Redundant]:
    """List parts that can all be dropped together. Whole terms are tried before their literals."""
    care = bdd.constant(True) if dont_care is None else ~dont_care
    pruner = _Pruner(expression)
    recursion(pruner.pruned(expression, care, descend=False))
    before = None
    while len(pruner.dropped) != before:
        before = len(pruner.dropped)
        recursion(pruner.pruned(expression, care, descend=True))
    found, stack = [], [expression]
    while stack:
        node = stack.pop()
        for place, operand in enumerate(node.operands):
            if (node, place) in pruner.dropped:
                within = None if node is expression else node
                is_literal = operand.is_literal and (within is not None or node.operator == "and")
                found.append(Redundant(operand, within, is_literal))
        stack.extend(reversed(pruner.kept(node).values()))
    return found


class _Pruner:
    def __init__(self, expression: Expression) -> None:
        self.work = bdd.Work("Looking for redundant terms")
        self.dropped: set[tuple[Expression, int]] = set()
        """Each dropped operand, as its parent and its position. No parent is a shared subtree."""
        self.value: dict[Expression, Bdd] = {}
        """Each node's function, without its dropped operands."""
        for node in expression.nodes():
            self._update(node)

    def kept(self, node: Expression) -> dict[int, Expression]:
        return {n: each for n, each in enumerate(node.operands) if (node, n) not in self.dropped}

    def _update(self, node: Expression) -> None:
        operands = [self.value[each] for each in self.kept(node).values()]
        self.value[node] = node.applied(operands, self.work)

    def pruned(self, node: Expression, care: Bdd, descend: bool) -> Steps[None]:
        """Drop the operands that never matter where `care` is 1, and with `descend` theirs too."""
        operands = self.kept(node)
        if node.operator in ("and", "or"):

            def neutral(operand: Expression) -> Bdd:
                """Return the rows on which an operand leaves the result to the others."""
                return self.value[operand] if node.operator == "and" else ~self.value[operand]

            # An operand matters where all those before it, and all kept after it, are neutral.
            earlier_neutral = [care]
            for operand in operands.values():
                earlier_neutral.append(self.work.made(earlier_neutral[-1] & neutral(operand)))
            later_neutral = bdd.constant(True)
            for place, operand in reversed(operands.items()):  # Of two alike, the first stays.
                earlier_neutral.pop()
                matters = earlier_neutral[-1] & later_neutral
                if matters.imp(neutral(operand)).valid():
                    self.dropped.add((node, place))
                    continue
                if descend:
                    yield self.pruned(operand, matters, descend)
                later_neutral = self.work.made(later_neutral & neutral(operand))
        elif descend:
            for operand in operands.values():
                yield self.pruned(operand, care, descend)
        self._update(node)
