"""Which states of an incompletely specified machine can share a state, and what that bounds.

Two states are compatible when no word leads them to outputs that conflict. Sets of states are bit
masks here, and in a `table` of successors `MISSING` stands for any state from which all is open.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata import cubes
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.machine import MISSING
from dmmkit.support.budget import Budget, OutOfBudget

Matrix = NDArray[np.bool_]

_CLIQUE_STARTS = 32
# In a budget's units:
_CELL_WORK, _CALL_WORK, _PYTHON_STEP = 2, 10_000, 200


def incompatible(machine: Automaton, budget: Budget) -> Matrix:
    """The implication chart of a machine with a table. Raises `OutOfBudget` if it is too large."""
    n_states, conflict = machine.n_states, cubes.conflicts(machine.output_alphabet)
    work = _CALL_WORK + _CELL_WORK * n_states**2
    apart = np.zeros((n_states, n_states), bool)
    for column in distinct_columns(machine.outputs):
        budget.spend(2 * work)
        apart |= conflict(column[:, None], column)
    columns, count = distinct_columns(machine.transitions), -1
    while count < (count := int(np.count_nonzero(apart))):
        for column in columns:
            budget.spend(work)
            apart |= apart[column].take(column, axis=1)
    return apart


def distinct_columns(table: Table) -> Table:
    """As the rows of the result."""
    distinct = {column.tobytes(): column for column in table.T}
    return np.array(list(distinct.values()), np.int32).reshape(len(distinct), len(table))


def masks_of(matrix: Matrix) -> list[int]:
    return [int.from_bytes(row, "little") for row in np.packbits(matrix, 1, bitorder="little")]


def mutually_apart(apart: Matrix) -> list[int]:
    """Many states of which no two are compatible. Each needs a state of its own."""
    by_degree = np.argsort(-apart.sum(axis=1), kind="stable").tolist()
    masks, best = masks_of(apart), by_degree[:1]
    for first in by_degree[:: len(by_degree) // _CLIQUE_STARTS + 1]:
        chosen, left = [first], masks[first]
        for state in by_degree:
            if left >> state & 1:
                chosen.append(state)
                left &= masks[state]
        best = max(best, chosen, key=len)
    return best


def merged_greedily(table: Table, apart: Matrix, budget: Budget) -> list[list[int]]:
    """A closed partition: each state in turn joins the first that it can, with all that implies."""
    partition = _Partition(table, apart)
    kept: list[int] = []
    try:
        for state in range(len(table)):
            budget.spend(_PYTHON_STEP * len(kept))
            if partition.root(state) == state and not any(
                partition.merge(earlier, state, budget) for earlier in kept
            ):
                kept.append(state)
    except OutOfBudget:
        partition.undo()
    blocks: dict[int, list[int]] = {}
    for state in range(len(table)):
        blocks.setdefault(partition.root(state), []).append(state)
    return list(blocks.values())


class _Partition:
    """A union-find forest whose roots are the least members, and whose last merge can be undone."""

    def __init__(self, table: Table, apart: Matrix) -> None:
        self._parent = list(range(len(table)))
        rows = [{c: t for c, t in enumerate(row) if t != MISSING} for row in table.tolist()]
        self._blocks = list(zip((1 << s for s in self._parent), masks_of(apart), rows, strict=True))
        """At each root: its members, the states that are apart from one, and their successors."""
        self._trail: list[tuple[int, int, tuple[int, int, dict[int, int]]]] = []

    def root(self, state: int) -> int:
        while self._parent[state] != state:
            state = self._parent[state]
        return state

    def merge(self, first: int, second: int, budget: Budget) -> bool:
        implied = [(first, second)]
        while implied:
            low, high = sorted(map(self.root, implied.pop()))
            if low == high:
                continue
            (ours, our_foes, our_row), (theirs, their_foes, row) = (
                self._blocks[low],
                self._blocks[high],
            )
            if our_foes & theirs:
                self.undo()
                return False
            budget.spend(_PYTHON_STEP * (10 + len(row)))
            implied += {(our_row[c], target) for c, target in row.items() if c in our_row}
            self._trail.append((low, high, self._blocks[low]))
            self._parent[high] = low
            self._blocks[low] = ours | theirs, our_foes | their_foes, row | our_row
        self._trail.clear()
        return True

    def undo(self) -> None:
        while self._trail:
            low, high, self._blocks[low] = self._trail.pop()
            self._parent[high] = high
