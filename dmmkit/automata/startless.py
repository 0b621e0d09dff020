"""Compare machines that mark no start state.

They agree when each state of either acts like some state of the other. Both are joined into one
machine, which is minimized: states that act alike fall into one class. With don't-cares, "acts
like" means that no word makes their outputs conflict, which takes a chart of all pairs of states.

The *written* states are the user's own. A dead state that dmmkit added comes after them.
"""

from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.automata import compatibility, input_vectors
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Positions
from dmmkit.automata.minimize import UNREACHABLE, merge_alike, reachable_part
from dmmkit.automata.recode import aligned
from dmmkit.support.budget import OutOfBudget


class Unmatched(NamedTuple):
    """A state of the first machine (`side` 0) or the second (1) that the other cannot match."""

    side: int
    state: int


def unmatched_state(first: Automaton, second: Automaton) -> Unmatched | None:
    """Find one, if there is one. In a machine that has a start, only reachable states count."""
    # `aligned` gives two machines the same columns and output codes. It needs a start: any will do.
    started = [each.starting_at(each.start) for each in (first, second)]
    if first.input_bits and first.input_bits == second.input_bits:
        started = input_vectors.tables(*started)  # A few vectors of input bits stand for all.
    left, right = aligned(*started)
    both = left.changed(
        transitions=np.concatenate([left.transitions, right.transitions + left.n_states]),
        outputs=np.concatenate([left.outputs, right.outputs]),
        start=None,
        names=None,
        is_partial=False,
    )
    merged, classes = merge_alike(both)
    # `counted` and `alone` have an entry for each machine. A state is alone if it has no match.
    counted = _counted(first, left), _counted(second, right)
    ours, theirs = classes[counted[0]], classes[counted[1] + left.n_states]
    if merged.has_dont_cares:
        limits.PAIRS.check(both.n_states**2, "With no start, the machines have {} pairs of states")
        apart = _chart(merged)[np.ix_(ours, theirs)]
        alone = [np.asarray(apart.all(axis=axis)) for axis in (1, 0)]
    else:
        alone = [~np.isin(ours, theirs), ~np.isin(theirs, ours)]
    for side, given in enumerate((first, second)):
        for state in counted[side][alone[side]]:
            if state < given.written_states:  # An added state has no name that a user knows.
                return Unmatched(side, int(state))
    return None


def _counted(given: Automaton, table: Automaton) -> Positions:
    """The states of `given` that must be matched. `table` is the same machine, aligned."""
    # Aligning may give an acceptor a dead state for the symbols that it lacks, and that counts.
    states = np.arange(table.n_states if given.is_acceptor else given.written_states)
    if not given.has_start:
        return states
    _, new_numbers = reachable_part(table)
    return states[new_numbers[states] != UNREACHABLE]


def _chart(machine: Automaton) -> compatibility.Matrix:
    """For each pair of states, whether some word makes their outputs conflict."""
    try:
        return compatibility.incompatible(machine, compatibility.search_budget())
    except OutOfBudget:
        raise limits.COVER_STEPS.error("With no start, pairing the states takes too long") from None
