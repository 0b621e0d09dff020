"""Analysing the states that a circuit reaches, once they are listed (see `reached.py`).

A *vector* is a number with a bit for each input. A state has an edge for each setting of its *live*
inputs, which are those that it reads. Its edges lie between two of the `bounds`, each with a target
and a *code* for its outputs. A state's stored bits spell one binary number, which is kept as a row
of 64-bit `Words`, the lowest first. A machine is *definite* if its last few inputs fix its state.

A table over all vectors could be far larger than the edges, so the states are grouped into
equivalence *classes* by a table over a few. The classes are then tested on every edge. A vector
that tells two members apart joins the table, and they are grouped again, by one more minimization.
"""

from collections.abc import Container, Mapping
from functools import cached_property

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.definite import definite_order
from dmmkit.automata.edges import Table
from dmmkit.automata.minimize import equivalence_classes, first_members
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.listing import state_names
from dmmkit.logic.sequential.census import GROUPS_NAMED, Census, by_preference
from dmmkit.logic.sequential.reached import Reached, Words, bits_of, row_of, subsets
from dmmkit.logic.signals import Signal
from dmmkit.logic.simulation import Bits
from dmmkit.support import hashing
from dmmkit.support.kernels import kernel

# The first table has as many vectors as fit in this many cells. More cells take longer to minimize,
# and leave fewer rounds to follow.
_FIRST_CELLS = 2**19
_FEWEST_VECTORS = 4  # All zeros, all ones and two at random, however many states there are.
_SAMPLE_GROWTH = 16  # A bit is tested for need on samples of states that grow by this factor.


class Explicit:
    """The analysis of a circuit whose states have been `reached`."""

    def __init__(self, circuit: Circuit, reached: Reached) -> None:
        self.circuit, self.reached, self.size = circuit, reached, len(reached.states)

    def _tables(self, vectors: Words, states: Table | None = None) -> tuple[Table, Table]:
        """Tabulate targets and outputs' numbers on sorted vectors, for some states or for all."""
        _, live, bounds, targets, codes, _ = self.reached
        rows = slice(None) if states is None else states
        if len(targets) == self.size * len(vectors) == self.size << len(self.circuit.inputs):
            shape = self.size, len(vectors)  # The edges are the table already.
            return targets.reshape(shape)[rows], codes.reshape(shape)[rows]
        n_rows = self.size if states is None else len(states)
        n_cells = n_rows * len(vectors)
        limits.TRANSITIONS.check(n_cells, "The table of the circuit's states has {} transitions")
        edges = np.empty((n_rows, len(vectors)), np.int32)
        _find_edges(live[rows], bounds[rows], vectors, edges)
        return targets[edges], codes[edges]

    @cached_property
    def _grouping(self) -> tuple[Table, Table, Words]:
        """Each state's class, the first member of each class, and the vectors that found them."""
        reached, n_vectors = self.reached, 1 << len(self.circuit.inputs)
        n_chosen = min(n_vectors, max(_FEWEST_VECTORS, _FIRST_CELLS // self.size))
        vectors = np.arange(n_chosen)
        if n_chosen < n_vectors:
            drawn = np.random.default_rng(0).integers(n_vectors, size=n_chosen - 2)
            vectors = np.union1d(drawn, [0, n_vectors - 1])
        while True:
            targets, codes = self._tables(vectors)
            classes, n_classes = equivalence_classes(targets, codes)
            members = first_members(classes, n_classes)[:-1]  # The last entry is for no class.
            if len(vectors) == n_vectors:
                return classes, members, vectors
            edges = reached.live, reached.bounds, reached.targets, reached.codes
            telling = _telling_vectors(*edges, classes, members)
            found, counts = np.unique(telling[telling >= 0], return_counts=True)
            if not len(found):
                return classes, members, vectors
            # The vectors that tell the most states apart join the table, which at most doubles.
            best_first = found[np.argsort(-counts)]
            vectors = np.union1d(vectors, best_first[: len(vectors)])

    def _bits(self, state: int) -> str:
        return bits_of(self.reached.states[state], len(self.circuit.stored))

    def _mask(self, bits: Container[Signal]) -> Words:
        """The row that has ones at just these stored bits."""
        return row_of("".join("01"[bit in bits] for bit in self.circuit.stored))

    def minimal_size(self) -> int:
        return len(self._grouping[1])

    @cached_property
    def _class_of(self) -> dict[str, int]:
        return dict(zip(map(self._bits, range(self.size)), self._grouping[0].tolist(), strict=True))

    def classes(self, states: Bits) -> list[int]:
        """Return the class of each of some reachable states."""
        return [self._class_of[name] for name in state_names(states)]

    def minimal(self) -> Automaton:
        """Return the minimal machine as a table over all vectors."""
        (classes, members, _), alphabet = self._grouping, self.circuit.alphabet
        targets, codes = self._tables(np.arange(len(alphabet)), members)
        used = np.flatnonzero(np.bincount(codes.ravel()))
        code_of = {self.reached.output_bits(code): code for code in used.tolist()}
        outputs, position_of = tuple(sorted(code_of)), np.empty(used[-1] + 1, np.int32)
        position_of[[code_of[output] for output in outputs]] = np.arange(len(outputs))
        # The classes are numbered breadth first, so this is the canonical form.
        tables = classes[targets], position_of[codes]
        return Automaton.unchecked(*tables, 0, alphabet, "mealy", outputs)

    def reaches(self, values: Mapping[Signal, str]) -> bool:
        """Whether some reachable state gives these stored bits these values."""
        ones = self._mask([bit for bit, value in values.items() if value == "1"])
        return bool((self.reached.states & self._mask(values) == ones).all(axis=1).any())

    def census(self) -> Census:
        classes, members, _ = self._grouping
        merged = np.flatnonzero(np.bincount(classes) > 1)[:GROUPS_NAMED]
        groups = (np.flatnonzero(classes == each)[:GROUPS_NAMED] for each in merged)
        return Census(
            reachable=self.size,
            minimal=len(members),
            groups=tuple(tuple(map(self._bits, group)) for group in groups),
            unreached=self._unreached(),
            spare=self._spare(),
            definite_order=self._definite_order(),
        )

    def _unreached(self) -> str | None:
        """Find the least unreached state, as a binary number. With n states it is at most n."""
        if self.size == self.circuit.n_states:
            return None
        states, is_reached = self.reached.states, np.zeros(self.size + 1, bool)
        low = states[:, 0]
        is_reached[low[(low >= 0) & (low <= self.size) & ~states[:, 1:].any(axis=1)]] = True
        return f"{is_reached.argmin():0{len(self.circuit.stored)}b}"

    def _spare(self) -> frozenset[Signal]:
        """Drop bits greedily, as long as the others fix each state's class."""
        kept = set(self.circuit.stored)
        for bit in reversed(by_preference(self.circuit.stored)):
            if 1 << len(kept) < 2 * self.minimal_size():  # Fewer bits have too few values.
                break
            if self._determine_class(kept - {bit}):
                kept.remove(bit)
        return frozenset(self.circuit.stored) - kept

    def _determine_class(self, bits: set[Signal]) -> bool:
        """Whether states that agree on these bits share a class. The first few often say no."""
        mask, classes, size = self._mask(bits), self._grouping[0], _SAMPLE_GROWTH
        while True:
            size = min(size * _SAMPLE_GROWTH, self.size)
            rows = (self.reached.states[:size] & mask).view(np.int32)
            twins = hashing.first_equal_runs(rows.ravel(), np.arange(size + 1) * rows.shape[1])
            if (classes[twins] != classes[:size]).any():
                return False
            if size == self.size:
                return True

    def _definite_order(self) -> int | None:
        """A machine that is not definite on some vectors is not on all, so a few come first."""
        classes, members, vectors = self._grouping

        def order_on(vectors: Words) -> int | None:
            table = classes[self._tables(vectors, members)[0]]
            if not _may_be_definite(table):
                return None
            symbols = tuple(map(str, vectors))
            return definite_order(Automaton.unchecked(table, members[:, None], alphabet=symbols))

        order = order_on(vectors)
        if order is None or len(members) == 1 or len(vectors) == 1 << len(self.circuit.inputs):
            return order
        # Two states act alike on every vector if they do on the vectors of their own edges.
        masks = np.unique(self.reached.live[members]).tolist()
        return order_on(np.unique(np.concatenate(list(map(subsets, masks)))))


def _may_be_definite(table: Table) -> bool:
    """Rule out, cheaply, most machines whose state is not fixed by their last few inputs.

    In a definite machine, each word leaves exactly one state where it is. Four words are tried.
    """
    states, low, high = np.arange(len(table), dtype=np.int32), table[:, 0], table[:, -1]

    def fixes_one_state(targets: Table) -> bool:
        return np.count_nonzero(targets == states) == 1

    if not (fixes_one_state(low) and fixes_one_state(high)):
        return False
    return fixes_one_state(low[low]) and fixes_one_state(high[low])


@kernel(forceinline=True, _nrt=False)
def _edge(live: Words, bounds: Words, state: int, vector: int) -> int:
    """The edge that a state takes on a vector. The live inputs' values spell its position."""
    edge, weight, mask = bounds[state], 1, live[state]
    while mask:
        edge += weight * (vector & mask & -mask != 0)
        weight, mask = 2 * weight, mask & (mask - 1)
    return edge


@kernel(interpret_small=True)
def _find_edges(live: Words, bounds: Words, vectors: Words, edges: Table) -> None:
    for state in range(len(edges)):
        for column in range(len(vectors)):
            edges[state, column] = _edge(live, bounds, state, vectors[column])


@kernel(interpret_small=True)
def _telling_vectors(
    live: Words, bounds: Words, targets: Table, codes: Table, classes: Table, members: Table
) -> Words:
    """For each state, a vector on which it differs from its class's first member, or else -1.

    It tries each one's own edges. If those agree, both depend only on the live inputs they share.
    """
    telling = np.full(len(classes), -1, np.int64)
    for state in range(len(classes)):
        first = np.int64(members[classes[state]])
        for one, other in ((first, np.int64(state)), (np.int64(state), first)):
            if first == state or telling[state] >= 0:
                break
            vector, shift = 0, bounds[other] - bounds[one]
            for edge in range(bounds[one], bounds[one + 1]):
                is_aligned = live[one] == live[other]
                twin = edge + shift if is_aligned else _edge(live, bounds, other, vector)
                if codes[edge] != codes[twin] or classes[targets[edge]] != classes[targets[twin]]:
                    telling[state] = vector
                    break
                vector = (vector - live[one]) & live[one]  # The next setting of the live inputs.
    return telling
