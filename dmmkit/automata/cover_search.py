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
    states that are apart. `size` must be at least the number of seeds.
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
    # Each seed is in the set of its own number, and each state is in some set.
    yield [[by_state[seed][number]] for number, seed in enumerate(seeds)]
    yield [[each for each in variables if each] for variables in by_state]
    for number, variables in enumerate(member):
        seed = seeds[number] if number < len(seeds) else None
        yield from _none_apart(apart, variables)
        yield from _successors_together(table, member, variables, seed, fresh)
    # Sets with no seed could change places. Fixing their order spares the solver those symmetries.
    for earlier, later in pairwise(member[len(seeds) :].tolist()):
        yield from _in_order(earlier, later, fresh)


def _none_apart(apart: Matrix, variables: Table) -> Iterator[Clauses]:
    """Of two states that are apart, one is not in the set whose row of `member` is `variables`."""
    candidates = np.flatnonzero(variables)
    pairs = np.argwhere(np.triu(apart[np.ix_(candidates, candidates)]))
    clauses = -variables[candidates][pairs]
    for begin in range(0, len(clauses), _CLAUSES_AT_ONCE):
        yield clauses[begin : begin + _CLAUSES_AT_ONCE].tolist()


def _successors_together(
    table: Table, member: Table, variables: Table, seed: int | None, fresh: Iterator[int]
) -> Iterator[Clauses]:
    """On each input, one set goes to some *target* set, which holds the successors of its states.

    `variables` is the set's row of `member`, and `seed` is its seed if it has one.
    """
    candidates = np.flatnonzero(variables)  # The states that may be in the set.
    is_inside = variables[candidates]
    seed_place = None if seed is None else np.searchsorted(candidates, seed)
    for successors in distinct_columns(table[candidates]):  # Inputs that act alike count once.
        given = successors != MISSING
        if len(np.unique(successors[given])) < 2:  # A lone successor is in some set anyway.
            continue
        targets = np.arange(len(member))
        if seed_place is not None and given[seed_place]:  # A target must hold the seed's successor.
            targets = np.flatnonzero(member[:, successors[seed_place]])
        goes_to = np.array([next(fresh) for _ in targets])
        yield [goes_to.tolist()]
        # There is a clause for each target (down) and candidate (across): if the set goes to the
        # target and the candidate is inside the set, then the target holds its successor.
        holds = member[np.ix_(targets, successors[given])]
        terms = np.broadcast_arrays(-goes_to[:, None], -is_inside[given], holds)
        clauses = np.stack(terms, axis=-1)
        can_hold = holds != 0  # Where it cannot, the third term is false, and is left out.
        yield clauses[can_hold].tolist() + clauses[~can_hold][:, :2].tolist()


def _in_order(earlier: list[int], later: list[int], fresh: Iterator[int]) -> Iterator[Clauses]:
    """Of two sets, given by their rows of `member`, the later has no state below all the other's.

    `begun[state]` is true only if the earlier set has a member from 0 up to that state.
    """
    begun, states = [next(fresh) for _ in earlier], range(len(earlier))
    yield [[-begun[0], earlier[0]]]
    yield [[-begun[state], begun[state - 1], earlier[state]] for state in states[1:]]
    yield [[-later[state], begun[state]] for state in states]
