"""Is there a closed cover of so many sets? Abel and Reineke's question to a SAT solver (2015).

One variable says that a state is in a set, and another that a set's successors on an input are all
in some other. States that are mutually apart each seed a set of their own, which rules out most
members and all but a few symmetries.
"""

from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from dmmkit.automata.compatibility import Matrix, distinct_columns
from dmmkit.automata.edges import Table
from dmmkit.automata.machine import MISSING
from dmmkit.support.budget import Budget

Clauses = list[list[int]]

_SOLVER = "glucose4"
# In a budget's units:
_CLAUSE_WORK, _PROPAGATION_WORK = 1500, 300
_CLAUSES_AT_ONCE = 2**16
_PROPAGATIONS_AT_ONCE = 2**21  # Ctrl-C and the budget are heeded between calls.


def closed_cover(
    table: Table, apart: Matrix, seeds: list[int], size: int, budget: Budget
) -> list[list[int]] | None:
    """A cover of at most `size` sets, or None if there is none. May raise `OutOfBudget`."""
    from pysat.solvers import Solver

    budget.spend(_CLAUSE_WORK * size * len(table))
    budget.spend()
    allowed = np.ones((size, len(table)), bool)
    allowed[: len(seeds)] = ~apart[seeds]
    member = np.cumsum(allowed).reshape(allowed.shape) * allowed  # A variable, or 0 for false.
    with Solver(name=_SOLVER) as solver:
        for clauses in _clauses(table, apart, seeds, member):
            budget.spend(_CLAUSE_WORK * len(clauses))
            solver.append_formula(clauses)
        answer = None
        while answer is None:
            budget.spend()
            before = solver.accum_stats()["propagations"]
            solver.prop_budget(_PROPAGATIONS_AT_ONCE)
            answer = solver.solve_limited()
            if answer is None or budget.left:
                budget.spend(_PROPAGATION_WORK * (solver.accum_stats()["propagations"] - before))
        if not answer:
            return None
        true = np.array([0, *solver.get_model()]) > 0
    return [members for row in true[member] if (members := np.flatnonzero(row).tolist())]


def _clauses(table: Table, apart: Matrix, seeds: list[int], member: Table) -> Iterator[Clauses]:
    fresh = count(int(member.max()) + 1)
    holding = member.T.tolist()
    yield [[holding[seed][own]] for own, seed in enumerate(seeds)]
    yield [[each for each in variables if each] for variables in holding]
    for own, variables in enumerate(member):
        states = np.flatnonzero(variables)
        absent = -variables[states]
        pairs = absent[np.argwhere(np.triu(apart[np.ix_(states, states)]))]
        for begin in range(0, len(pairs), _CLAUSES_AT_ONCE):
            yield pairs[begin : begin + _CLAUSES_AT_ONCE].tolist()
        at_seed = np.searchsorted(states, seeds[own]) if own < len(seeds) else None
        for successors in distinct_columns(table[states]):
            given = successors != MISSING
            if len(np.unique(successors[given])) < 2:  # Every state is in some set.
                continue
            certain = MISSING if at_seed is None else successors[at_seed]
            choices = (
                np.flatnonzero(member[:, certain]) if certain != MISSING else np.arange(len(member))
            )
            goes = np.array([next(fresh) for _ in choices])
            yield [goes.tolist()]
            then = member[np.ix_(choices, successors[given])]
            rows = np.stack(np.broadcast_arrays(-goes[:, None], absent[given], then), axis=-1)
            yield rows[then != 0].tolist() + rows[then == 0][:, :2].tolist()
    # The sets with no seed are in the order of their least members.
    for earlier, later in pairwise(member[len(seeds) :].tolist()):
        begun = [next(fresh) for _ in earlier]
        yield [[-begun[0], earlier[0]]]
        yield [[-now, then, s] for (then, now), s in zip(pairwise(begun), earlier[1:], strict=True)]
        yield [[-state, now] for state, now in zip(later, begun, strict=True)]
