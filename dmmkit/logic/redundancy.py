"""The terms and literals of a formula that can be dropped.

An operand of an or matters only where the others are 0, and one of an and where they are 1.
Passing those places down the tree finds every operand that is never felt, in one sweep.
"""

from typing import NamedTuple

from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.shorten import Steps, recursion
from dmmkit.logic.syntax.expression import Expression


class Redundant(NamedTuple):
    part: Expression
    within: Expression | None
    """The term that holds it, or None if it is itself a term of the whole formula."""
    is_literal: bool


@bdd.limited()
def redundant_parts(expression: Expression, dont_care: Bdd | None) -> list[Redundant]:
    """They can all go together. Whole terms are tried before their literals."""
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
        self.value: dict[Expression, Bdd] = {}
        for node in expression.nodes():
            self._update(node)

    def kept(self, node: Expression) -> dict[int, Expression]:
        return {n: each for n, each in enumerate(node.operands) if (node, n) not in self.dropped}

    def _update(self, node: Expression) -> None:
        self.value[node] = node.applied(
            [self.value[e] for e in self.kept(node).values()], self.work
        )

    def pruned(self, node: Expression, care: Bdd, descend: bool) -> Steps[None]:
        """Drop what is not felt on the `care` rows, from the last operand to the first."""
        operands = self.kept(node)
        if node.operator in ("and", "or"):

            def idle(operand: Expression) -> Bdd:
                return self.value[operand] if node.operator == "and" else ~self.value[operand]

            earlier_idle = [care]
            for operand in operands.values():
                earlier_idle.append(self.work.made(earlier_idle[-1] & idle(operand)))
            later_idle = bdd.constant(True)
            for place, operand in reversed(operands.items()):
                earlier_idle.pop()
                felt = earlier_idle[-1] & later_idle
                if felt.imp(idle(operand)).valid():
                    self.dropped.add((node, place))
                    continue
                if descend:
                    yield self.pruned(operand, felt, descend)
                later_idle = self.work.made(later_idle & idle(operand))
        elif descend:
            for operand in operands.values():
                yield self.pruned(operand, care, descend)
        self._update(node)
