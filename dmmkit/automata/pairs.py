"""The product of two machines: the pairs of states that some word reaches in both at once.

The search is breadth first along the machines' edges, and goes only as far as a question needs. It
finds a shortest word on which they differ, counts such words, and combines two acceptors. Its cost
is linear in the edges between the pairs that it visits, of which there are at most k·m·n for k
symbols and machines of m and n states.

An edge's *label* is the position of its symbol, which may be a set such as `[a-z]`. The edges of
state `s` are from `bounds[s]` to `bounds[s + 1]`. Outputs *conflict* if both are given and differ.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import cubes
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Edges, Table, spread
from dmmkit.automata.machine import MISSING
from dmmkit.automata.recode import aligned
from dmmkit.automata.sparse import EdgeList
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Word
from dmmkit.support.budget import Budget, OutOfBudget
from dmmkit.support.hashing import Items, Keys, empty_table, number_of
from dmmkit.support.kernels import kernel

# The search has arrays for so many edges at first. When they are full it starts again with larger
# ones. A small start keeps an early difference cheap, and fast growth keeps the repeated work low.
_FIRST_ROOM = 1024
_GROWTH = 8
_HALF = np.uint64(32)  # A pair's key has the left state in its high half, the right in its low.
# Estimates of work in a budget's unit, which is about a nanosecond.
_EDGE_WORK = 60  # Following one edge.
_LARGE_COUNT_WORK = 200  # Adding a count that no longer fits 64 bits.
_LENGTH_WORK = 100_000  # The calls of numpy that counting one length makes.


class PairSearch:
    """The pairs that two machines reach. `aligned` must have given them one alphabet.

    Pair `i` is the states `lefts[i]` and `rights[i]`, and pair 0 is the starts. `edges` holds the
    edges of the first `done` pairs, but none on a symbol for which both machines lack one.
    """

    def __init__(self, left: Automaton, right: Automaton, budget: Budget | None = None) -> None:
        # Patterns of bits such as `1-0` may overlap, so `changed` makes a table of every vector.
        self.left, self.right = (m.changed() if m.input_bits else m for m in (left, right))
        self._budget = budget or Budget()
        self._sides = _side(self.left), _side(self.right)
        self._room = _FIRST_ROOM + len(left.alphabet)
        self._search_from_start()

    def _search_from_start(self) -> None:
        self._budget.spend(self._room * _EDGE_WORK)
        keys, edges = np.empty(self._room, np.uint64), np.empty((3, self._room), np.int32)
        # A hash bucket for each pair is enough, and a pair has about as many edges as a state.
        degree = max(1, self.left.edges.size // self.left.n_states)
        hash_table = empty_table(self._room, self._room // degree + 1)
        found, self.done, n_edges = _search(
            *self._sides[0], *self._sides[1], self.left.start, self.right.start,
            len(self.left.alphabet), keys, *hash_table, *edges,
        )  # fmt: skip
        self.lefts = (keys[:found] >> _HALF).astype(int)
        self.rights = keys[:found].astype(np.uint32)
        self.edges = Edges(self.left.alphabet, *edges[:, :n_edges])

    def go_further(self) -> None:
        """Search again with room for more pairs."""
        if self._room >= limits.PAIRS.value:
            raise limits.PAIRS.error("The two machines reach too many pairs of states")
        self._room = min(limits.PAIRS.value, self._room * _GROWTH)
        self._search_from_start()

    def finished(self) -> "PairSearch":
        """This search, after it has found every pair."""
        while self.done < len(self.lefts):
            self.go_further()
        return self

    def _differing(self) -> NDArray[np.bool_]:
        """Where the outputs conflict: a mask of the edges of Mealy machines, or else of pairs."""
        left, right, edges = self.left, self.right, self.edges
        conflict = cubes.conflicts(left.output_alphabet)
        if not left.outputs_on_transitions:
            return conflict(left.state_outputs[self.lefts], right.state_outputs[self.rights])
        return conflict(
            _outputs_at(left.edges, self.lefts[edges.sources], edges.labels),
            _outputs_at(right.edges, self.rights[edges.sources], edges.labels),
        )

    def counterexample(self) -> Word | None:
        """A shortest word on which the outputs conflict, or None. It stops the search there."""
        while not (differing := self._differing()).any():
            if self.done == len(self.lefts):
                return None
            self.go_further()
        edges, pair, backwards = self.edges, int(differing.argmax()), []
        if self.left.outputs_on_transitions:  # Then that was an edge, which ends the word.
            pair, backwards = edges.sources.item(pair), [edges.labels.item(pair)]
        # Pairs are numbered as they are found. So the edge that found one is the first whose target
        # has at least that number.
        found_by = np.searchsorted(np.maximum.accumulate(edges.targets), np.arange(pair + 1))
        while pair:
            backwards.append(edges.labels.item(found_by[pair]))
            pair = edges.sources.item(found_by[pair])
        return alphabets.decode(reversed(backwards), self.left.alphabet)

    def differing_counts(self) -> Iterator[int]:
        """For the lengths 0, 1, 2, …, the number of strings whose last outputs conflict."""
        sizes = np.array(list(map(symbol_sets.size_of, self.left.alphabet)), np.int64)
        mealy, n_symbols = self.left.outputs_on_transitions, int(sizes.sum())
        # The pairs that strings of the present length reach, and how many strings reach each.
        pairs, strings = np.zeros(1, np.int32), np.ones(1, np.int64)
        differing, bounds = self._differing(), self.edges.bounds(self.done)
        yield int(not mealy and differing[0])  # A Mealy machine has no output for the empty string.
        while True:
            while pairs.max(initial=0) >= self.done:
                self.go_further()
                differing, bounds = self._differing(), self.edges.bounds(self.done)
            if strings.dtype != object and int(strings.sum()) * n_symbols >= 2**63:
                strings = strings.astype(object)  # Python's integers do not overflow.
            # The edges that are `taken` from these pairs, and which of the pairs owns each.
            owners, taken = spread(bounds[pairs], bounds[pairs + 1] - bounds[pairs])
            edge_work = _EDGE_WORK + (_LARGE_COUNT_WORK if strings.dtype == object else 0)
            self._budget.spend(_LENGTH_WORK + len(owners) * edge_work)
            arriving = strings[owners] * sizes[self.edges.labels[taken]]
            targets = self.edges.targets[taken]
            yield int(arriving[differing[taken if mealy else targets]].sum())
            pairs, position_of_target = np.unique(targets, return_inverse=True)
            strings = np.zeros(len(pairs), strings.dtype)
            np.add.at(strings, position_of_target, arriving)


def product(
    first: Automaton, second: Automaton, accept: Callable[[Table, Table], Table]
) -> Automaton:
    """Make the acceptor whose states are the pairs that two acceptors reach.

    `accept` combines an array of the first's outputs with one of the second's. It must give 0 for
    two 0s, since a symbol that both machines lack leads to a dead state.
    """
    first.require_specified()
    second.require_specified()
    pairs = PairSearch(*aligned(first, second)).finished()
    outputs = accept(pairs.left.state_outputs[pairs.lefts], pairs.right.state_outputs[pairs.rights])
    return EdgeList("dfa", len(outputs), pairs.edges, state_outputs=outputs).machine()


def differing_counts(first: Automaton, second: Automaton, share: float) -> Iterator[int]:
    """`PairSearch.differing_counts` of any two machines, within a share of the limit on work."""
    budget = Budget(share * limits.COUNTING_STEPS.value * _EDGE_WORK)
    try:
        for machine in (first, second):
            if machine.input_bits:  # Its table must be made, with a column for each vector.
                budget.spend(_EDGE_WORK * (machine.n_states << machine.input_bits))
        budget.spend()  # This raises if those tables alone are too much.
        yield from PairSearch(*aligned(first, second), budget).differing_counts()
    except OutOfBudget:
        raise limits.COUNTING_STEPS.error("Counting the strings takes too many steps") from None


def _outputs_at(edges: Edges, states: NDArray[np.integer], labels: Table) -> Table:
    """A Mealy machine's output from `states[i]` on `labels[i]`, found by a binary search."""
    assert edges.outputs is not None
    cells, wanted = edges.cells(), edges._replace(sources=states, labels=labels).cells()  # type: ignore[arg-type]
    found = np.searchsorted(cells, wanted)  # It may be one past the last edge.
    is_there = np.append(cells, -1)[found] == wanted
    return np.where(is_there, np.append(edges.outputs, MISSING)[found], MISSING)


def _side(machine: Automaton) -> tuple[Table, Table, Table]:
    """A machine's edges for the kernel: where each state's begin, their labels and their targets.

    A `MISSING` target becomes the last state, which in a partial machine is an added dead one.
    """
    edges, n_states = machine.edges, machine.n_states
    return edges.bounds(n_states), edges.labels, edges.targets % np.int32(n_states)


@kernel(interpret_small=True)
def _search(
    left_bounds: Table, left_labels: Table, left_targets: Table,
    right_bounds: Table, right_labels: Table, right_targets: Table,
    left_start: int, right_start: int, n_symbols: int,
    keys: Keys, first: Items, following: Items, sources: Table, labels: Table, targets: Table,
) -> tuple[int, int, int]:  # fmt: skip
    """Fill the last three arrays with edges while they have room.

    `keys`, `first` and `following` are a hash table that numbers the pairs. The results are the
    numbers of pairs found, of pairs whose edges are complete, and of edges.
    """
    left_dead, right_dead = len(left_bounds) - 2, len(right_bounds) - 2
    number_of(first, following, keys, 0, np.uint64(left_start) << _HALF | np.uint64(right_start))
    found, done, n_edges = 1, 0, 0
    while done < found:
        left, right = np.int64(keys[done] >> _HALF), np.int64(keys[done] << _HALF >> _HALF)
        ours, our_end = left_bounds[left], left_bounds[left + 1]
        theirs, their_end = right_bounds[right], right_bounds[right + 1]
        if n_edges + min(n_symbols, our_end - ours + their_end - theirs) >= len(keys):
            break
        # Merge the two sorted runs of edges. A machine that lacks a label goes to its dead state.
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
            found, n_edges = found + int(target == found), n_edges + 1  # A new pair got `found`.
        done += 1
    return found, done, n_edges
