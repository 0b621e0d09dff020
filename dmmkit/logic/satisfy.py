"""Questions on a formula whose BDD is too large, answered by a SAT solver."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from oxidd.util import DDMemoryError

from dmmkit import limits
from dmmkit.logic import bdd
from dmmkit.logic.netlist import Gate, Netlist
from dmmkit.logic.syntax.expression import Expression

if TYPE_CHECKING:
    from pysat.solvers import Solver

_TAPS_THAT_FIT = 20  # No function of so few has more than 2^17 nodes.
_TRIAL_NODES = 2**20  # They are made in a fifth of a second, where filling the manager takes five.
TRUE = 1
"""The variable that always holds."""


def has_small_bdd(expression: Expression) -> bool:
    """Found by a trial in a small manager, since nothing else can stop an operation midway."""
    if len(expression.signals) <= _TAPS_THAT_FIT:
        return True
    depth = expression.depth
    trial = bdd.scratch_manager(min(_TRIAL_NODES, limits.BDD_NODES.value), depth)
    try:
        Netlist([(None, expression)]).evaluate(
            lambda tap: trial.var(depth - 1 - tap.delay), trial.false(), trial.true()
        )
    except DDMemoryError:
        return False
    return True


def value_on(expression: Expression, window: str) -> int:
    return Netlist([(None, expression)]).evaluate(lambda tap: int(window[-1 - tap.delay]), 0, 1)[0]


class SatWire(NamedTuple):
    """A literal. Its operators write their gates' clauses (Tseitin)."""

    clauses: "Clauses"
    literal: int

    def __and__(self, other: "SatWire") -> "SatWire":
        return SatWire(self.clauses, self.clauses.gate("and", self.literal, other.literal))

    def __or__(self, other: "SatWire") -> "SatWire":
        return SatWire(self.clauses, -self.clauses.gate("and", -self.literal, -other.literal))

    def __xor__(self, other: "SatWire") -> "SatWire":
        return SatWire(self.clauses, self.clauses.gate("xor", self.literal, other.literal))


class Clauses:
    """Equal gates share a variable, and constants are folded away."""

    def __init__(self, solver: "Solver", conflicts: int) -> None:
        self.solver, self.conflicts, self.n_variables = solver, conflicts, TRUE
        self.zero, self.one = SatWire(self, -TRUE), SatWire(self, TRUE)
        self._gates: dict[tuple[Gate, int, int], int] = {}
        solver.add_clause([TRUE])

    def variable(self) -> SatWire:
        self.n_variables += 1
        return SatWire(self, self.n_variables)

    def gate(self, gate: Gate, left: int, right: int) -> int:
        if gate == "xor" and min(left, right) < 0:
            return self.gate(gate, abs(left), abs(right)) * (1 if max(left, right) < 0 else -1)
        left, right = sorted((left, right), key=abs)
        if gate == "xor" and left in (TRUE, right):
            return -TRUE if left == right else -right
        if gate == "and" and abs(left) in (TRUE, abs(right)):
            return right if left in (TRUE, right) else -TRUE
        if (gate, left, right) not in self._gates:
            new = self._gates[gate, left, right] = self.variable().literal
            self.solver.append_formula(
                [[-new, left], [-new, right], [new, -left, -right]]
                if gate == "and"
                else [[new * a * b, -left * a, right * b] for a in (1, -1) for b in (1, -1)]
            )
        return self._gates[gate, left, right]

    def solution(self, wanted: SatWire) -> Callable[[SatWire], bool] | None:
        """The wires' values in some way of making this one true."""
        self.solver.conf_budget(max(1, self.conflicts - self.solver.accum_stats()["conflicts"]))
        solved = self.solver.solve_limited(assumptions=[wanted.literal])
        if solved is None:
            raise limits.CONFLICTS.error("The SAT solver meets too many conflicts")
        true = set(self.solver.get_model() or ())
        return (lambda wire: wire.literal in true) if solved else None


@contextmanager
def clauses(share: float = 1) -> Iterator[Clauses]:
    from pysat.solvers import Solver

    with Solver(name="glucose4") as solver:
        yield Clauses(solver, int(share * limits.CONFLICTS.value))


def window_of(expression: Expression, depth: int) -> str | None:
    """Some window on which a formula is 1."""
    with clauses() as formula:
        taps = [formula.variable() for _ in range(depth)]
        netlist = Netlist([(None, expression)])
        holds = formula.solution(
            *netlist.evaluate(lambda tap: taps[tap.delay], formula.zero, formula.one)
        )
        return None if holds is None else "".join("01"[holds(tap)] for tap in reversed(taps))


def order(expression: Expression) -> int:
    """The oldest tap that matters, plus one: the least depth at which older taps can be 0."""
    netlist, depths = (
        Netlist([(None, expression)]),
        [0, *sorted(t.delay + 1 for t in expression.signals)],
    )
    with clauses() as formula:
        taps = [formula.variable() for _ in range(depths[-1])]

        def value(depth: int) -> SatWire:
            wires = [*taps[:depth], formula.zero]
            return netlist.evaluate(
                lambda tap: wires[min(tap.delay, depth)], formula.zero, formula.one
            )[0]

        def suffices(depth: int) -> bool:
            return formula.solution(value(depth) ^ value(depths[-1])) is None

        # Nearly always the oldest tap that is written matters.
        if len(depths) > 1 and not suffices(depths[-2]):
            return depths[-1]
        return depths[bisect_left(depths, True, key=suffices)]
