"""The pairs of states that two machines reach together, found along their edges.

The search is breadth first, and goes only as far as a question needs. It serves machines that are
sparse or have don't-cares, and counting strings in any.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import cubes
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Edges, Table, spread
from dmmkit.automata.recode import aligned
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Word
from dmmkit.support.budget import Budget, OutOfBudget
from dmmkit.support.hashing import Items, Keys, empty_table, number_of
from dmmkit.support.kernels import kernel

_FIRST_ROOM, _GROWTH = 1024, 8
_HALF = np.uint64(32)
# In a budget's units:
_EDGE_WORK, _LARGE_COUNT_WORK, _LENGTH_WORK = 60, 200, 100_000


class PairSearch:
    """Of two `aligned` machines. Pair `i` is `lefts[i]` and `rights[i]`, and pair 0 their starts.

    `edges` holds those of the first `done` pairs, but none on which both machines lack one.
    """

    def __init__(self, left: Automaton, right: Automaton, budget: Budget | None = None) -> None:
        self.left, self.right = (m.changed() if m.input_bits else m for m in (left, right))
        self._budget, self._conflict = budget or Budget(), cubes.conflicts(left.output_alphabet)
        self._sides = _side(self.left), _side(self.right)
        self._room = _FIRST_ROOM + len(left.alphabet)
        self._search()

    def _search(self) -> None:
        self._budget.spend(self._room * _EDGE_WORK)
        keys, (sources, labels, targets) = np.empty(self._room, np.uint64), _arrays(self._room)
        found, self.done, n_edges = _search(
            *self._sides[0], *self._sides[1], self.left.start, self.right.start,
            len(self.left.alphabet), keys, *empty_table(self._room), sources, labels, targets,
        )  # fmt: skip
        self.lefts, self.rights = (
            (keys[:found] >> _HALF).astype(int),
            keys[:found].astype(np.uint32),
        )
        self.edges = Edges(
            self.left.alphabet, sources[:n_edges], labels[:n_edges], targets[:n_edges]
        )

    def _go_further(self) -> None:
        most = limits.PAIRS.value // 2  # An edge here costs twice the bytes of a pair in a table.
        if self._room >= most:
            raise limits.PAIRS.error("The two machines reach too many pairs of states")
        self._room = min(most, self._room * _GROWTH)
        self._search()

    def complete(self) -> None:
        while self.done < len(self.lefts):
            self._go_further()

    def _differing(self) -> NDArray[np.bool_]:
        """A mask of the edges of Mealy machines, and otherwise of the pairs."""
        left, right, edges = self.left, self.right, self.edges
        if left.kind != "mealy":
            return self._conflict(left.state_outputs[self.lefts], right.state_outputs[self.rights])
        return self._conflict(
            left.outputs_at(self.lefts[edges.sources], edges.labels),
            right.outputs_at(self.rights[edges.sources], edges.labels),
        )

    def counterexample(self) -> Word | None:
        while not (differing := self._differing()).any():
            if self.done == len(self.lefts):
                return None
            self._go_further()
        edges, pair, backwards = self.edges, int(differing.argmax()), []
        if self.left.kind == "mealy":
            pair, backwards = edges.sources.item(pair), [edges.labels.item(pair)]
        # Pairs are numbered as they are found, so each was found by the first edge to pass them.
        found_by = np.searchsorted(np.maximum.accumulate(edges.targets), np.arange(pair + 1))
        while pair:
            backwards.append(edges.labels.item(found_by[pair]))
            pair = edges.sources.item(found_by[pair])
        return alphabets.decode(reversed(backwards), self.left.alphabet)

    def differing_counts(self) -> Iterator[int]:
        """For the lengths 0, 1, 2, …, the number of strings whose last outputs conflict."""
        sizes = np.array(list(map(symbol_sets.size_of, self.left.alphabet)), np.int64)
        mealy, n_symbols = self.left.kind == "mealy", int(sizes.sum())
        pairs, strings = np.zeros(1, np.int32), np.ones(1, np.int64)  # How many reach each pair.
        differing, bounds = self._differing(), self.edges.bounds(self.done)
        yield int(not mealy and differing[0])
        while True:
            while pairs.max(initial=0) >= self.done:
                self._go_further()
                differing, bounds = self._differing(), self.edges.bounds(self.done)
            if strings.dtype != object and int(strings.sum()) * n_symbols >= 2**63:
                strings = strings.astype(object)
            owners, offsets = spread(bounds[pairs + 1] - bounds[pairs])
            each = _EDGE_WORK + _LARGE_COUNT_WORK * (strings.dtype == object)
            self._budget.spend(_LENGTH_WORK + len(owners) * each)
            taken = bounds[pairs][owners] + offsets
            arriving, targets = (
                strings[owners] * sizes[self.edges.labels[taken]],
                self.edges.targets[taken],
            )
            yield int(arriving[differing[taken if mealy else targets]].sum())
            pairs, merged = np.unique(targets, return_inverse=True)
            strings = np.zeros(len(pairs), strings.dtype)
            np.add.at(strings, merged, arriving)


def differing_counts(first: Automaton, second: Automaton, share: float) -> Iterator[int]:
    """`PairSearch.differing_counts` of any two machines, within a share of the limit on work."""
    budget = Budget(share * limits.COUNTING_STEPS.value * _EDGE_WORK)
    try:
        for machine in (first, second):
            budget.spend(
                _EDGE_WORK * (machine.n_states << machine.input_bits) * bool(machine.input_bits)
            )
        budget.spend()
        yield from PairSearch(*aligned(first, second), budget).differing_counts()
    except OutOfBudget:
        raise limits.COUNTING_STEPS.error("Counting the strings takes too many steps") from None


def _side(machine: Automaton) -> tuple[Table, Table, Table]:
    """The bounds, labels and targets of its edges. Only an added state is left without any."""
    edges, n_states = machine.edges, machine.n_states
    return edges.bounds(n_states), edges.labels, edges.targets % np.int32(n_states)


def _arrays(room: int) -> list[Table]:
    return [np.empty(room, np.int32) for _ in range(3)]


@kernel(interpret_small=True)
def _search(
    left_bounds: Table, left_labels: Table, left_targets: Table,
    right_bounds: Table, right_labels: Table, right_targets: Table,
    left_start: int, right_start: int, n_symbols: int,
    keys: Keys, first: Items, following: Items, sources: Table, labels: Table, targets: Table,
) -> tuple[int, int, int]:  # fmt: skip
    """Fill the arrays while they have room. Counts the pairs found, those done, and the edges."""
    left_dead, right_dead = len(left_bounds) - 2, len(right_bounds) - 2
    number_of(first, following, keys, 0, np.uint64(left_start) << _HALF | np.uint64(right_start))
    found, done, n_edges = 1, 0, 0
    while done < found:
        left, right = np.int64(keys[done] >> _HALF), np.int64(keys[done] << _HALF >> _HALF)
        ours, our_end = left_bounds[left], left_bounds[left + 1]
        theirs, their_end = right_bounds[right], right_bounds[right + 1]
        if n_edges + min(n_symbols, our_end - ours + their_end - theirs) >= len(keys):
            break
        while ours < our_end or theirs < their_end:
            our_label = left_labels[ours] if ours < our_end else n_symbols
            their_label = right_labels[theirs] if theirs < their_end else n_symbols
            label, one, other = min(our_label, their_label), left_dead, right_dead
            if our_label == label:
                one, ours = left_targets[ours], ours + 1
            if their_label == label:
                other, theirs = right_targets[theirs], theirs + 1
            key = np.uint64(one) << _HALF | np.uint64(other)
            target = number_of(first, following, keys, found, key)
            sources[n_edges], labels[n_edges], targets[n_edges] = done, label, target
            found, n_edges = found + int(target == found), n_edges + 1
        done += 1
    return found, done, n_edges
