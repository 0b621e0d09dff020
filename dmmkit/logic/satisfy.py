"""Questions about gates that are answered by a SAT solver, where a decision diagram is too large.

A `SatWire` is a solver's literal whose operators `&`, `|` and `^` write the clauses of a gate
(Tseitin's encoding), so evaluating a netlist on them states the whole netlist to the solver. The
clauses are linear in the gates. Solving may be exponential, and stops at the limit `CONFLICTS`.

A formula's *taps* are its input's past values, and a *window* gives them all, oldest first. A
`Netlist` is the formula as gates, and its `evaluate` takes the taps and then the constants 0 and 1.
"""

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

_TAPS_THAT_FIT = 20  # The diagram of a function of this many taps has at most 2^17 nodes.
# A trial gives up at this many nodes, after a fifth of a second. Running into the real limit on
# nodes takes five seconds.
_TRIAL_NODES = 2**20
TRUE = 1
"""The solver's variable that is always true. A negative literal is a variable's complement."""


def has_small_bdd(expression: Expression) -> bool:
    """Try to build the diagram in a small manager, as nothing else stops an operation midway."""
    if len(expression.signals) <= _TAPS_THAT_FIT:
        return True
    depth = expression.depth
    trial = bdd.scratch_manager(min(_TRIAL_NODES, limits.BDD_NODES.value), depth)
    try:
        taps = map(trial.var, range(depth))  # The oldest tap is on top, as in the real diagram.
        Netlist.of_window(expression, depth).evaluate(taps, trial.false(), trial.true())
    except DDMemoryError:
        return False
    return True


def value_on(expression: Expression, window: str) -> int:
    (value,) = Netlist.of_window(expression, len(window)).evaluate(map(int, window), zero=0, one=1)
    return value


class SatWire(NamedTuple):
    """A literal of the solver. Its operators add a gate, and return the gate's literal."""

    clauses: "Clauses"
    literal: int

    def __and__(self, other: "SatWire") -> "SatWire":
        return SatWire(self.clauses, self.clauses.gate("and", self.literal, other.literal))

    def __or__(self, other: "SatWire") -> "SatWire":
        return SatWire(self.clauses, -self.clauses.gate("and", -self.literal, -other.literal))

    def __xor__(self, other: "SatWire") -> "SatWire":
        return SatWire(self.clauses, self.clauses.gate("xor", self.literal, other.literal))


class Clauses:
    """A solver and its gates. Equal gates share a variable, and constants are folded away."""

    def __init__(self, solver: "Solver", conflicts: int) -> None:
        self.solver, self.conflicts, self.n_variables = solver, conflicts, TRUE
        self.zero, self.one = SatWire(self, -TRUE), SatWire(self, TRUE)
        self._gates: dict[tuple[Gate, int, int], int] = {}
        solver.add_clause([TRUE])

    def variable(self) -> SatWire:
        self.n_variables += 1
        return SatWire(self, self.n_variables)

    def gate(self, gate: Gate, left: int, right: int) -> int:
        """Return the literal of an `and` or an `xor` of two literals."""
        if gate == "xor" and min(left, right) < 0:  # Complements move to the xor's output.
            plain = self.gate(gate, abs(left), abs(right))
            return plain if max(left, right) < 0 else -plain
        left, right = sorted((left, right), key=abs)  # A constant is now on the left.
        if gate == "xor" and left in (TRUE, right):  # x ^ x is 0, and 1 ^ x is ~x.
            return -TRUE if left == right else -right
        if gate == "and" and abs(left) in (TRUE, abs(right)):  # 1 & x is x, x & ~x is 0, and so on.
            return right if left in (TRUE, right) else -TRUE
        if (gate, left, right) not in self._gates:
            new = self._gates[gate, left, right] = self.variable().literal
            if gate == "and":
                added = [[-new, left], [-new, right], [new, -left, -right]]
            else:
                added = [[new, -left, right], [-new, -left, -right]]
                added += [[-new, left, right], [new, left, -right]]
            self.solver.append_formula(added)
        return self._gates[gate, left, right]

    def solution(self, wanted: SatWire) -> Callable[[SatWire], bool] | None:
        """Find a way to make a wire true, and return each wire's value in it; or None."""
        self.solver.conf_budget(max(1, self.conflicts - self.solver.accum_stats()["conflicts"]))
        solved = self.solver.solve_limited(assumptions=[wanted.literal])
        if solved is None:
            raise limits.CONFLICTS.error("The SAT solver meets too many conflicts")
        true = set(self.solver.get_model() or ())
        return (lambda wire: wire.literal in true) if solved else None


@contextmanager
def clauses(share: float = 1) -> Iterator[Clauses]:
    """Open a solver that may meet this `share` of the limit on conflicts."""
    from pysat.solvers import Solver

    with Solver(name="glucose4") as solver:
        yield Clauses(solver, int(share * limits.CONFLICTS.value))


def window_of(expression: Expression, depth: int) -> str | None:
    """Find some window on which a formula is 1, or return None if there is none."""
    with clauses() as formula:
        taps = [formula.variable() for _ in range(depth)][::-1]
        (value,) = Netlist.of_window(expression, depth).evaluate(taps, formula.zero, formula.one)
        value_of = formula.solution(value)
        return None if value_of is None else "".join(str(int(value_of(tap))) for tap in taps)


def order(expression: Expression) -> int:
    """Find the depth that a formula needs: the least at which all older taps may be set to 0."""
    depths = [0, *sorted(tap.delay + 1 for tap in expression.signals)]
    written = depths[-1]
    netlist = Netlist.of_window(expression, written)
    with clauses() as formula:
        newest_first = [formula.variable() for _ in range(written)]

        def value(depth: int) -> SatWire:
            taps = newest_first[:depth] + [formula.zero] * (written - depth)
            return netlist.evaluate(reversed(taps), formula.zero, formula.one)[0]

        def suffices(depth: int) -> bool:
            return formula.solution(value(depth) ^ value(written)) is None

        # The oldest tap that is written nearly always matters, so that is tried before bisecting.
        if len(depths) > 1 and not suffices(depths[-2]):
            return written
        return depths[bisect_left(depths, True, key=suffices)]
