"""Which states of a machine with don't-cares can be merged, and the bounds that follow.

Two states are *compatible* when no word leads them to outputs that conflict, and otherwise *apart*.
The *implication chart* is the matrix of the pairs that are apart; each pass over it takes O(kn²)
for k symbols and n states. States that are all apart bound the minimal size from below, and greedy
merging bounds it from above.

A *don't-care* is an output that is left open, and two outputs *conflict* if they differ where both
are given. An output of several bits may be partly open, as the *cube* `1-0` is. A state has a row
of outputs, which in a Mealy machine has one for each symbol. A `table` has a row of successors for
each state. In it, `MISSING` stands for a state from which every output is open. A machine's own
`transitions` have a real last state in its place.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import cubes
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.machine import MISSING
from dmmkit.data.alphabets import Alphabet
from dmmkit.support.budget import Budget, OutOfBudget

Matrix = NDArray[np.bool_]

# The search for a *clique*, a set of states that are all apart, starts from so many states. More
# starts may raise the bound, and each costs a pass over the states.
_CLIQUE_STARTS = 32
# Estimates of work in a budget's unit, which is about a nanosecond.
_CELL_WORK = 2  # Updating one cell of the chart.
_CALL_WORK = 10_000  # The calls of numpy in one update of the chart.
_PYTHON_STEP = 200  # One step of a loop in Python.
_MERGE_WORK = 20 * _PYTHON_STEP  # Merging two blocks, apart from their transitions.
_LIMIT_STEP = 1000  # One step of the user's limit, which is about a microsecond.


def search_budget() -> Budget:
    """The work that one search for the fewest states may do."""
    return Budget(limits.COVER_STEPS.value * _LIMIT_STEP)


def incompatible(machine: Automaton, budget: Budget) -> Matrix:
    """The implication chart of a machine with a table. Raises `OutOfBudget` if it is too large."""
    if machine.n_states**2 > limits.PAIRS.value:
        raise OutOfBudget
    work = _CALL_WORK + _CELL_WORK * machine.n_states**2
    apart = conflicting(machine.outputs, machine.output_alphabet, budget)
    columns = distinct_columns(machine.transitions)
    while True:  # Two states are apart if a symbol leads them to two that are.
        before = np.count_nonzero(apart)
        for column in columns:
            budget.spend(work)
            apart |= apart[column].take(column, axis=1)  # `apart` of the two states' successors.
        if np.count_nonzero(apart) == before:
            return apart


def conflicting(outputs: Table, texts: Alphabet, budget: Budget) -> Matrix:
    """The pairs of states whose own outputs conflict. `outputs` holds positions in `texts`."""
    conflict, apart = cubes.conflicts(texts), np.zeros((len(outputs), len(outputs)), bool)
    for column in distinct_columns(outputs):
        budget.spend(2 * (_CALL_WORK + _CELL_WORK * apart.size))
        apart |= conflict(column[:, None], column)
    return apart


def distinct_columns(table: Table) -> Table:
    """The different columns of a table, as the rows of the result."""
    distinct = {column.tobytes(): column for column in table.T}
    return np.array(list(distinct.values()), np.int32).reshape(len(distinct), len(table))


def mutually_apart(apart: Matrix) -> list[int]:
    """Greedily find many states of which no two are compatible. Each needs a new state."""
    by_degree = np.argsort(-apart.sum(axis=1), kind="stable").tolist()
    # Each row of the chart as the bits of an integer, so that intersecting two is one operation.
    masks = [int.from_bytes(row, "little") for row in np.packbits(apart, 1, bitorder="little")]
    best = by_degree[:1]
    stride = len(by_degree) // _CLIQUE_STARTS + 1
    for first in by_degree[::stride]:
        chosen, apart_from_all = [first], masks[first]
        for state in by_degree:
            if apart_from_all >> state & 1:
                chosen.append(state)
                apart_from_all &= masks[state]
        best = max(best, chosen, key=len)
    return best


def merged_greedily(
    table: Table, outputs: list[dict[int, str]], apart: Matrix | None, budget: Budget
) -> list[list[int]]:
    """Partition the states: each joins the first block that it can, and their successors merge too.

    `outputs` has each state's specified outputs, by column. The chart `apart`, if there is one,
    rules out hopeless tries. If the budget ends, the states that are left stay alone.
    """
    partition = _Partition(table, outputs, budget)
    kept: list[int] = []  # The first member of each block so far.
    try:
        for state in range(len(table)):
            if partition.root(state) != state:
                continue
            budget.spend(_PYTHON_STEP * len(kept))
            hopeful = kept if apart is None else compress(kept, ~apart[state, kept])
            if not any(partition.merge(earlier, state) for earlier in hopeful):
                kept.append(state)
    except OutOfBudget:
        partition.undo()
    blocks: dict[int, list[int]] = {}
    for state in range(len(table)):
        blocks.setdefault(partition.root(state), []).append(state)
    return list(blocks.values())


class _Block(NamedTuple):
    """What the members of a block specify between them, by column."""

    successors: dict[int, int]
    outputs: dict[int, str]


class _Partition:
    """A union-find forest whose roots are the least members, and whose last merge can be undone."""

    def __init__(self, table: Table, outputs: list[dict[int, str]], budget: Budget) -> None:
        rows = ({on: to for on, to in enumerate(row) if to != MISSING} for row in table.tolist())
        self._blocks, self._parent = list(map(_Block, rows, outputs)), list(range(len(table)))
        # For each step of the merge under way: the two roots, and the lower one's old block.
        self._trail: list[tuple[int, int, _Block]] = []
        self._budget = budget

    def root(self, state: int) -> int:
        while self._parent[state] != state:
            state = self._parent[state]
        return state

    def merge(self, first: int, second: int) -> bool:
        """Merge two states and all that this implies. On a conflict, undo it and return False."""
        implied = [(first, second)]
        for pair in implied:  # Breadth first, which meets a conflict soonest.
            low, high = sorted(map(self.root, pair))
            if low == high:
                continue
            ours, theirs = self._blocks[low], self._blocks[high]
            self._budget.spend(_MERGE_WORK + 2 * _PYTHON_STEP * len(theirs.successors))
            outputs = dict(ours.outputs)
            for column, text in theirs.outputs.items():
                if (both := cubes.common_output(outputs.get(column, text), text)) is None:
                    self.undo()
                    return False
                outputs[column] = both
            shared = ours.successors.keys() & theirs.successors.keys()
            implied += {(ours.successors[column], theirs.successors[column]) for column in shared}
            self._trail.append((low, high, ours))
            self._parent[high] = low
            self._blocks[low] = _Block(theirs.successors | ours.successors, outputs)
        self._trail.clear()
        return True

    def undo(self) -> None:
        while self._trail:
            low, high, block = self._trail.pop()
            self._blocks[low], self._parent[high] = block, high
