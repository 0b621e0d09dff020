"""Which states of an incompletely specified machine can share a state, and what that bounds.

Two states are compatible when no word leads them to outputs that conflict. In a `table` of
successors here, `MISSING` stands for a state from which every output is open.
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

_CLIQUE_STARTS = 32
_STEPS_PER_MERGE = 20
# In a budget's units:
_CELL_WORK, _CALL_WORK, _PYTHON_STEP, _LIMIT_STEP = 2, 10_000, 200, 1000


def search_budget() -> Budget:
    return Budget(limits.COVER_STEPS.value * _LIMIT_STEP)


def incompatible(machine: Automaton, budget: Budget) -> Matrix:
    """The implication chart of a machine with a table. Raises `OutOfBudget` if it is too large."""
    if machine.n_states**2 > limits.PAIRS.value:
        raise OutOfBudget
    work = _CALL_WORK + _CELL_WORK * machine.n_states**2
    apart = conflicting(machine.outputs, machine.output_alphabet, budget)
    columns, count = distinct_columns(machine.transitions), -1
    while count < (count := int(np.count_nonzero(apart))):
        for column in columns:
            budget.spend(work)
            apart |= apart[column].take(column, axis=1)
    return apart


def conflicting(outputs: Table, texts: Alphabet, budget: Budget) -> Matrix:
    """The pairs of states whose own rows of outputs conflict."""
    conflict, apart = cubes.conflicts(texts), np.zeros((len(outputs), len(outputs)), bool)
    for column in distinct_columns(outputs):
        budget.spend(2 * (_CALL_WORK + _CELL_WORK * apart.size))
        apart |= conflict(column[:, None], column)
    return apart


def distinct_columns(table: Table) -> Table:
    """As the rows of the result."""
    distinct = {column.tobytes(): column for column in table.T}
    return np.array(list(distinct.values()), np.int32).reshape(len(distinct), len(table))


def mutually_apart(apart: Matrix) -> list[int]:
    """Many states of which no two are compatible. Each needs a state of its own."""
    by_degree = np.argsort(-apart.sum(axis=1), kind="stable").tolist()
    masks = [int.from_bytes(row, "little") for row in np.packbits(apart, 1, bitorder="little")]
    best = by_degree[:1]
    for first in by_degree[:: len(by_degree) // _CLIQUE_STARTS + 1]:
        chosen, left = [first], masks[first]
        for state in by_degree:
            if left >> state & 1:
                chosen.append(state)
                left &= masks[state]
        best = max(best, chosen, key=len)
    return best


def merged_greedily(
    table: Table, outputs: list[dict[int, str]], apart: Matrix | None, budget: Budget
) -> list[list[int]]:
    """A closed partition: each state in turn joins the first that it can, with all that implies.

    `outputs` has each state's given ones, by column. A chart, if there is one, spares vain tries.
    """
    partition = _Partition(table, outputs, budget)
    kept: list[int] = []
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
    successors: dict[int, int]
    outputs: dict[int, str]


class _Partition:
    """A union-find forest whose roots are the least members, and whose last merge can be undone."""

    def __init__(self, table: Table, outputs: list[dict[int, str]], budget: Budget) -> None:
        rows = ({c: t for c, t in enumerate(row) if t != MISSING} for row in table.tolist())
        self._blocks, self._parent = list(map(_Block, rows, outputs)), list(range(len(table)))
        self._trail: list[tuple[int, int, _Block]] = []
        self._budget = budget

    def root(self, state: int) -> int:
        while self._parent[state] != state:
            state = self._parent[state]
        return state

    def merge(self, first: int, second: int) -> bool:
        implied = [(first, second)]
        for pair in implied:  # Breadth first, which meets a conflict soonest.
            low, high = sorted(map(self.root, pair))
            if low == high:
                continue
            ours, theirs = self._blocks[low], self._blocks[high]
            self._budget.spend(_PYTHON_STEP * (_STEPS_PER_MERGE + 2 * len(theirs.successors)))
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
