"""Ask a SAT solver for a closed cover of a given size (Abel and Reineke, 2015).

A *closed cover* puts every state in at least one set, so that no set has two states that are
*apart* (some word makes their outputs conflict), and so that on each input a set's successors lie
together in some set. Its sets are the states of a smaller machine.

One variable says that a state is in a set, and another that a set's successors on an input are all
in a certain other. The *seeds* are states that are all apart. Each is put in a set of its own,
which rules out most members and all but a few symmetries.
"""

from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from dmmkit.automata.compatibility import Matrix, distinct_columns
from dmmkit.automata.edges import Table
from dmmkit.automata.machine import MISSING
from dmmkit.support.budget import Budget

Clauses = list[list[int]]

_SOLVER = "glucose4"  # It can stop after a counted amount of work, and go on from there.
# Estimates of work in a budget's unit, which is about a nanosecond.
_CLAUSE_WORK = 1500  # Handing one clause to the solver.
_PROPAGATION_WORK = 300  # One unit propagation in the solver.
# The work comes in portions, because Ctrl-C and the budget are heeded only between them.
_CLAUSES_AT_ONCE = 2**16
_PROPAGATIONS_AT_ONCE = 2**21


def closed_cover(
    table: Table, apart: Matrix, seeds: list[int], size: int, budget: Budget
) -> list[list[int]] | None:
    """Find a cover of at most `size` sets, or None if there is none. May raise `OutOfBudget`.

    `table[state, input]` is the successor, or `MISSING` if any will do. `apart` marks the pairs of
    states that are apart.
    """
    from pysat.solvers import Solver

    budget.spend(_CLAUSE_WORK * size * len(table))
    budget.spend()  # A budget raises only when it is already empty, so this tests the line above.
    allowed = np.ones((size, len(table)), bool)
    allowed[: len(seeds)] = ~apart[seeds]
    # `member[set, state]` is the variable that puts the state in the set, or 0 if it cannot be.
    member = np.where(allowed, np.cumsum(allowed).reshape(allowed.shape), 0)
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
            if answer is None or budget.left:  # An empty budget must not cost a found answer.
                budget.spend(_PROPAGATION_WORK * (solver.accum_stats()["propagations"] - before))
        if not answer:
            return None
        is_true = np.array([0, *solver.get_model()]) > 0  # The variables are numbered from 1.
    return [np.flatnonzero(row).tolist() for row in is_true[member] if row.any()]


def _clauses(table: Table, apart: Matrix, seeds: list[int], member: Table) -> Iterator[Clauses]:
    """The clauses, in portions. A clause is a list of variables, and a minus sign negates one."""
    fresh = count(int(member.max()) + 1)  # It gives variables that are not yet in use.
    by_state = member.T.tolist()
    # Seed number `own` is in set number `own`, and each state is in some set.
    yield [[by_state[seed][own]] for own, seed in enumerate(seeds)]
    yield [[each for each in variables if each] for variables in by_state]
    for own, variables in enumerate(member):
        states = np.flatnonzero(variables)
        absent = -variables[states]  # For each state that may be in this set: it is not.
        # No two states of this set are apart.
        pairs = absent[np.argwhere(np.triu(apart[np.ix_(states, states)]))]
        for begin in range(0, len(pairs), _CLAUSES_AT_ONCE):
            yield pairs[begin : begin + _CLAUSES_AT_ONCE].tolist()
        # On each input the set `goes` to one of the `choices`, which then holds every successor.
        at_seed = np.searchsorted(states, seeds[own]) if own < len(seeds) else None
        for successors in distinct_columns(table[states]):
            given = successors != MISSING
            if len(np.unique(successors[given])) < 2:  # A lone successor is in some set anyway.
                continue
            choices = np.arange(len(member))
            if at_seed is not None and given[at_seed]:  # It must hold the seed's successor.
                choices = np.flatnonzero(member[:, successors[at_seed]])
            goes = np.array([next(fresh) for _ in choices])
            yield [goes.tolist()]
            # For each choice and state: the set goes elsewhere, or the state is absent, or the
            # choice `holds` its successor. Where it cannot, the clause has only the first two.
            holds = member[np.ix_(choices, successors[given])]
            rows = np.stack(np.broadcast_arrays(-goes[:, None], absent[given], holds), axis=-1)
            yield rows[holds != 0].tolist() + rows[holds == 0][:, :2].tolist()
    # To break symmetry, the sets with no seed are in the order of their least members. `begun[i]`
    # says that the earlier of two neighbouring sets has a member among the states up to `i`.
    for earlier, later in pairwise(member[len(seeds) :].tolist()):
        begun = [next(fresh) for _ in earlier]
        yield [[-begun[0], earlier[0]]]
        yield [[-begun[i], begun[i - 1], earlier[i]] for i in range(1, len(begun))]
        yield [[-later[i], begun[i]] for i in range(len(begun))]
