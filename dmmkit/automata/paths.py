"""Searches along a machine's edges that ignore their symbols. Each takes linear time.

The edges of state `s` are those from `bounds[s]` to `bounds[s + 1]` in `labels` and `targets`. A
label is the number of a symbol, and a `Table` is any array of 32-bit integers. Every target must
be a state: the kernels do not test for the -1 of a next state that is left open.
"""

import numpy as np
from numpy.typing import ArrayLike

from dmmkit.automata.edges import Edges, Table
from dmmkit.support.kernels import kernel


def reached(bounds: Table, targets: Table, seeds: ArrayLike) -> Table:
    """The states that paths from some seeds reach, in breadth-first order."""
    waiting = np.ones(len(bounds) - 1, np.int32)  # A state waits for one edge, and a seed for none.
    waiting[np.asarray(seeds, np.intp)] = 0
    order, _rounds = _in_turn(bounds, targets, waiting)
    return order


def unreached(edges: Edges, n_states: int, starts: ArrayLike) -> list[int]:
    """The states that no path from a start reaches."""
    found = reached(edges.bounds(n_states), edges.targets, starts)
    return np.setdiff1d(np.arange(n_states), found).tolist()


def bottom_up(edges: Edges, n_states: int) -> tuple[Table, int]:
    """List the states that lead to no cycle, each after its successors.

    The second result is the number of states on the longest path among them.
    """
    bounds = edges.bounds(n_states)
    entering_bounds, _, sources = reversed_edges(bounds, edges.labels, edges.targets)
    return _in_turn(entering_bounds, sources, np.diff(bounds))  # It waits for all of its own edges.


@kernel(interpret_small=True)
def _in_turn(bounds: Table, targets: Table, waiting: Table) -> tuple[Table, int]:
    """Visit each state once `waiting[state]` edges from visited states have entered it.

    The results are the states in the order of their visits, and the number of rounds. To avoid an
    unpredictable branch, a state is always written to the queue, and counted only if it is due.
    """
    queue = np.empty(len(waiting) + 1, np.int32)
    done, found, rounds = 0, 0, 0
    for state in range(len(waiting)):
        queue[found] = state
        found += int(waiting[state] == 0)
    while done < found:
        this_round, done, rounds = queue[done:found], found, rounds + 1
        for state in this_round:
            for edge in range(bounds[state], bounds[state + 1]):
                queue[found] = target = targets[edge]
                waiting[target] -= 1
                found += int(waiting[target] == 0)
    return queue[:found], rounds


def reversed_edges(bounds: Table, labels: Table, targets: Table) -> tuple[Table, Table, Table]:
    """The bounds, labels and sources of the same edges, sorted by target."""
    # Large arrays fill faster if numpy makes them than if the compiled kernel does.
    found = np.zeros_like(bounds), np.empty_like(labels), np.empty_like(targets)
    _reverse(bounds, labels, targets, *found)
    return found


@kernel(interpret_small=True)
def _reverse(
    bounds: Table, labels: Table, targets: Table,
    entering: Table, their_labels: Table, sources: Table,
) -> None:  # fmt: skip
    """A counting sort into the last three arrays. An unsigned index spares a test for negatives."""
    for target in targets:
        entering[np.uint32(target)] += 1
    for state in range(1, len(bounds)):
        entering[state] += entering[state - 1]  # Each state's end, which falls to its beginning.
    for state in range(len(bounds) - 1):
        for edge in range(np.uint32(bounds[state]), np.uint32(bounds[state + 1])):
            target = np.uint32(targets[edge])
            entering[target] -= 1
            place = np.uint32(entering[target])
            their_labels[place], sources[place] = labels[edge], state
