"""The fewest states that give every specified output of a machine with don't-cares.

A *don't-care* is an output that the machine leaves open. Two states are *compatible* if no word
makes their outputs conflict, and otherwise *apart*. The *chart* marks the pairs that are apart. The
answer is a *closed cover*: sets of compatible states, one for each new state, such that on each
input a set's successors lie together in some set. An old state may have to be in several sets, so
merging is not enough, and the problem is NP-complete.

First, `merge_alike` puts states that are specified exactly alike into *classes*. Then some states
that are all apart (the *seeds*) give a lower bound, and greedy merging an upper one. A SAT solver
closes the gap between them, as far as the limit on its work allows.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import compatibility, cover_search, covers, input_vectors, minimize_edges
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.machine import MISSING
from dmmkit.automata.minimize import UNREACHABLE, first_members, merge_alike, reachable_part
from dmmkit.automata.recode import canonical_symbols
from dmmkit.errors import LimitError
from dmmkit.support.budget import Budget, OutOfBudget

# Where the chart of all pairs is too costly, the outputs of so many states on so many symbols give
# the lower bound. That takes a bounded time, whatever the machine's size.
_BOUND_WITHOUT_CHART = 256
# Each stage may use only a share of the work that is left, so that the later ones get their turn.
_CHART_SHARE = 1 / 2  # Finding the pairs that are apart.
_GREEDY_SHARE = 1 / 4  # Merging greedily.
_RISING_SHARE = 1 / 2  # Raising the lower bound by SAT. The rest lowers the upper one.


class Reduction(NamedTuple):
    """The smallest machine that was found, and how its states stand for the old ones."""

    machine: Automaton
    """It gives every specified output. It may keep don't-cares if it was too large to search."""
    at_least: int
    """No machine with fewer states does."""
    classes: Table
    """The class of each old state, or `UNREACHABLE`."""
    sets: list[list[int]] | None = None
    """For each new state, the classes that it stands for. None if it is just one class."""

    @property
    def exact(self) -> bool:
        return self.at_least == self.machine.n_states

    def unreachable(self, n_states: int) -> NDArray[np.intp]:
        """Those of the first `n_states` old states that no word reaches."""
        return np.flatnonzero(self.classes[:n_states] == UNREACHABLE)

    def merging_pair(self, n_states: int) -> tuple[int, int] | None:
        """Two of the first `n_states` old states that share a new one, if merging saves a state."""
        classes = self.classes[:n_states]
        if self.machine.n_states >= np.count_nonzero(classes != UNREACHABLE):
            return None
        if self.sets is not None:
            held = ([state for state in each if state < n_states] for each in self.cover())
            return next(((each[0], each[1]) for each in held if len(each) > 1), None)
        # Find the earliest state that is not the first member of its class.
        first = first_members(classes, self.machine.n_states)[classes]
        second = int(np.argmax((first != np.arange(n_states)) & (classes != UNREACHABLE)))
        return int(first[second]), second

    def cover(self) -> list[list[int]]:
        """For each new state, the old ones that it stands for. One may be in several."""
        n_classes = max(self.machine.n_states, self.classes.max() + 1)
        members: list[list[int]] = [[] for _ in range(n_classes)]
        for state, each in enumerate(self.classes.tolist()):
            if each != UNREACHABLE:
                members[each].append(state)
        if self.sets is None:
            return members
        # A state that is specified nowhere is in no set, and any new state will do for it.
        in_no_set = set(range(len(members))).difference(*self.sets)
        sets = [[*self.sets[0], *in_no_set], *self.sets[1:]]
        return [sorted(state for each in held for state in members[each]) for held in sets]


def fewest_states(machine: Automaton) -> Reduction:
    """Reduce any machine. Without don't-cares this is plain minimization, and always exact."""
    if not machine.has_dont_cares:
        minimal, classes = merge_alike(machine)
        return Reduction(minimal, at_least=minimal.n_states, classes=classes)
    machine = machine if machine.input_bits else canonical_symbols(machine)
    most_cells = limits.COVER_CELLS.value
    if machine.is_sparse and machine.has_outputs and _cells(machine) > most_cells:
        # Its table is too large to search, but may not be once its classes are merged.
        small, classes = minimize_edges.merged(machine)
        if _cells(small) > most_cells:
            return Reduction(small, at_least=1, classes=classes)
        found = fewest_states(small)
        # `UNREACHABLE` is -1, so as an index it takes the appended entry, and stays as it is.
        return found._replace(classes=np.append(found.classes, np.int32(UNREACHABLE))[classes])
    # If the inputs are wide bit vectors (`input_bits`), a few of them stand for all in this table.
    (table,) = input_vectors.tables(machine)
    small, classes = merge_alike(table)
    if _cells(small) > most_cells:
        if machine.input_bits:  # `small` reads only a few of the vectors, so it is no answer.
            small, classes = machine, np.arange(machine.n_states, dtype=np.int32)
        return _smaller_if_filled(machine, Reduction(small, at_least=1, classes=classes))
    greedy_only = small.n_states**2 > limits.PAIRS.value  # The chart would be too large.
    if greedy_only and _cells(table) <= most_cells:
        # States that are specified alike, as a tree's leaves are, may belong in different sets.
        small, classes = reachable_part(table)
    search = _Search(machine, small, classes)
    search.close_the_gap()
    return search.best if search.best.exact else _smaller_if_filled(machine, search.best)


def _cells(machine: Automaton) -> int:
    return machine.n_states * len(machine.alphabet)


def _smaller_if_filled(machine: Automaton, found: Reduction) -> Reduction:
    """A search that was cut short may have done worse than making all don't-cares 0, or all 1."""
    for bit in (0, 1):
        with suppress(LimitError):
            minimal, classes = merge_alike(machine.filled(bit))
            if minimal.n_states < found.machine.n_states:
                found = Reduction(minimal, found.at_least, classes)
    return found


class _Search:
    """The search for a small closed cover. `best` holds the best machine and bound so far.

    `small` is the machine of the old states' `classes`. The search renumbers the states of `small`
    to leave out one from which nothing is ever specified: any new state can stand for that one.
    """

    def __init__(self, machine: Automaton, small: Automaton, classes: Table) -> None:
        self._machine, self._classes = machine, classes
        self._budget = budget = compatibility.search_budget()
        # A state is open if it only loops and gives no output. A machine's only state is kept.
        is_open = small.trapped & ~small.specified.any(axis=1) & (small.n_states > 1)
        self._kept = kept = np.flatnonzero(~is_open)
        # For each state of `small`, its number in the search.
        self._number = np.where(is_open, MISSING, np.cumsum(~is_open) - 1).astype(np.int32)
        # For each state of the search, one old state that it stands for.
        self._members = first_members(classes, small.n_states)[kept]
        self._table, texts = self._number[small.transitions[kept]], small.output_alphabet
        self._apart: compatibility.Matrix | None = None
        try:
            chart = compatibility.incompatible(small, budget.part(_CHART_SHARE))
            self._apart = known_apart = chart[np.ix_(kept, kept)]
        except OutOfBudget:
            first_rows = small.outputs[kept[:_BOUND_WITHOUT_CHART], :_BOUND_WITHOUT_CHART]
            known_apart = compatibility.conflicting(first_rows, texts, Budget())
        self._seeds = compatibility.mutually_apart(known_apart)
        outputs = [  # For each state, its specified outputs by column. Equal columns count once.
            {column: texts[code] for column, code in enumerate(row) if code != MISSING}
            for row in compatibility.distinct_columns(small.outputs[kept]).T.tolist()
        ]
        share = budget if self._apart is None else budget.part(_GREEDY_SHARE)
        cover = compatibility.merged_greedily(self._table, outputs, self._apart, budget=share)
        self.best = self._reduction(cover, at_least=len(self._seeds))

    def close_the_gap(self) -> None:
        """Try the smallest sizes first, as they are easiest. If one is too hard, try from above."""
        if (apart := self._apart) is None:
            return
        with suppress(OutOfBudget):
            rising = self._budget.part(_RISING_SHARE)
            while not self.best.exact:
                self._try(self.best.at_least, apart, rising)
        with suppress(OutOfBudget):
            while not self.best.exact:
                self._try(self.best.machine.n_states - 1, apart, self._budget)

    def _try(self, size: int, apart: compatibility.Matrix, budget: Budget) -> None:
        """Ask for a cover of one size, and move a bound by the answer."""
        cover = cover_search.closed_cover(self._table, apart, self._seeds, size, budget)
        if cover is None:
            self.best = self.best._replace(at_least=size + 1)
            return
        try:
            self.best = self._reduction(cover, self.best.at_least)
        except covers.UnclosedError as unclosed:
            # The few input vectors show where any two edges overlap, but may miss where three do.
            # Add the vector on which this cover failed, so that the next try heeds it.
            column = input_vectors.over_vectors(self._machine, (unclosed.vector,)).transitions
            successors = self._number[self._classes[column[self._members]]]
            self._table = np.hstack([self._table, successors])

    def _reduction(self, cover: list[list[int]], at_least: int) -> Reduction:
        """Build the machine of a cover. `order` has the set behind each of its states."""
        in_old_states = [self._members[each].tolist() for each in cover]
        machine, order = covers.machine_of(self._machine, self._classes, cover=in_old_states)
        sets = [self._kept[cover[each]].tolist() for each in order]
        return Reduction(machine, at_least, self._classes, sets)
