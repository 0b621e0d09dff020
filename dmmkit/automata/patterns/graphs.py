"""Several graphs for one language, from which to make a short regular expression.

A DFA's back edges make long patterns, and an NFA may do without them. So there are up to three: the
minimal DFA; the DFA of the reversed language, with its edges turned round; and an NFA on the DFA's
states that has been *thinned* to few edges. The last two are skipped if they take too much work.

The DFA is a complete `table`, with a row for each state and a column for each set of symbols.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.edges import Table
from dmmkit.support.budget import Budget, OutOfBudget

Mask = NDArray[np.bool_]

# Thinning tests the language once for each edge that it might drop, so it needs few states.
_MOST_THINNED = 40
# A budget's unit is about a nanosecond, so each optional graph may take about a third of a second.
_WORK = 3e8
_STEP = 300  # The work of one step in Python.
_SET_PASSES = 10  # Reversing one set of states is charged as so many passes over the table.


class SymbolGraph(NamedTuple):
    """An NFA in which every state lies on a way from a start to a final state."""

    edges: dict[tuple[int, int], list[int]]
    """The columns that lead from one state to another."""
    starts: list[int]
    finals: list[int]


def graphs_of(table: Table, accepting: Mask) -> list[SymbolGraph]:
    """The graphs for a minimal DFA that accepts something, numbered breadth first from state 0."""
    graphs = [_live_part(table, accepting)]
    with suppress(OutOfBudget):
        graphs += _of_reversed_language(table, accepting, Budget(_WORK))
    if len(table) <= _MOST_THINNED:
        with suppress(OutOfBudget):
            graphs.append(_Thinning(table, accepting, Budget(_WORK)).graph())
    return graphs


def _live(table: Table, accepting: Mask) -> Mask:
    """The states that can lead to acceptance. In a minimal DFA only a rejecting trap cannot."""
    return accepting | (table != np.arange(len(table))[:, None]).any(axis=1)


def _live_part(table: Table, accepting: Mask) -> SymbolGraph:
    edges: dict[tuple[int, int], list[int]] = {}
    for state, column in np.argwhere(_live(table, accepting)[table]).tolist():
        edges.setdefault((state, table.item(state, column)), []).append(column)
    return SymbolGraph(edges, [0], np.flatnonzero(accepting).tolist())


def _of_reversed_language(table: Table, accepting: Mask, budget: Budget) -> list[SymbolGraph]:
    """Make the DFA of the reversed language by the subset construction, and turn its edges round.

    Each set is a mask of the DFA's states from which one word is accepted. The list is empty if
    there are over twice as many sets as states, since so large a graph is unlikely to help.
    """
    sets, numbers = [accepting], {accepting.tobytes(): 0}
    edges: dict[tuple[int, int], list[int]] = {}
    for target, members in enumerate(sets):
        budget.spend(_SET_PASSES * (table.size + _STEP * table.shape[1]))
        for column, sources in enumerate(members[table.T]):
            if sources.any():
                source = numbers.setdefault(sources.tobytes(), len(sets))
                if source == len(sets):
                    sets.append(sources)
                edges.setdefault((source, target), []).append(column)
        if len(sets) > 2 * len(table):
            return []
    starts = [number for number, members in enumerate(sets) if members[0]]
    return [SymbolGraph(edges, starts, finals=[0])]


class _Thinning:
    """Add every edge that keeps the language, then drop states and edges while it stays.

    An edge into a state may as well lead to any state that accepts a subset of its words. No such
    edge lets a wrong word in, so only lost words are sought. A set of states is an integer's bits.
    `moves[state][column]` is a set of targets, and `kept` is the states that have not been dropped.
    """

    def __init__(self, table: Table, accepting: Mask, budget: Budget) -> None:
        self.table, self.accepting, self.budget = table.tolist(), accepting.tolist(), budget
        self.live = _live(table, accepting).tolist()
        within = _inclusions(table, accepting)
        self.states = [state for state, live in enumerate(self.live) if live]
        # For each state, the set of those that accept a subset of its words.
        below = [sum(1 << low for low in self.states if is_below[low]) for is_below in within.T]
        self.moves = [[below[target] for target in row] for row in self.table]
        self.starts, self.kept = below[0], sum(1 << state for state in self.states)
        self.finals = sum(1 << state for state in self.states if accepting[state])

    def graph(self) -> SymbolGraph:
        """Drop each state and then each edge in turn, and put it back if a word is lost."""
        for state in reversed(self.states):
            self.kept ^= 1 << state
            if not self._loses_no_word():
                self.kept ^= 1 << state
        states = self._members(self.kept)
        pairs = [(source, target) for source in reversed(states) for target in states]
        edges: dict[tuple[int, int], list[int]] = {}
        # Edges to earlier states are dropped first, then loops, so that what stays leads forward.
        for source, target in sorted(pairs, key=lambda pair: np.sign(pair[1] - pair[0])):
            for column, targets in enumerate(self.moves[source]):
                if targets >> target & 1:
                    self.moves[source][column] ^= 1 << target
                    if not self._loses_no_word():
                        self.moves[source][column] = targets
                        edges.setdefault((source, target), []).append(column)
        return SymbolGraph(edges, self._members(self.starts), self._members(self.finals))

    def _members(self, states: int) -> list[int]:
        return [state for state in self.states if (states & self.kept) >> state & 1]

    def _loses_no_word(self) -> bool:
        """Whether the NFA still accepts every word of the DFA. The two are run side by side."""
        pairs = [(0, self.starts & self.kept)]
        seen = set(pairs)
        for state, reached in pairs:
            if not reached or (self.accepting[state] and not reached & self.finals):
                return False
            members = self._members(reached)
            self.budget.spend(_STEP * (len(members) + 2) * len(self.table[state]))
            for column, target in enumerate(self.table[state]):
                following = 0
                for member in members:
                    following |= self.moves[member][column]
                pair = target, following & self.kept
                if self.live[target] and pair not in seen:
                    seen.add(pair)
                    pairs.append(pair)
        return True


def _inclusions(table: Table, accepting: Mask) -> Mask:
    """Whether every word that one state accepts, the row, is accepted by another, the column."""
    within = ~accepting[:, None] | accepting
    while True:  # A pair stays only while each column takes it to a pair that has stayed.
        before = within.sum()
        for targets in table.T:
            within &= within[np.ix_(targets, targets)]
        if within.sum() == before:
            return within
