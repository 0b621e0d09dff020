"""An acceptor's words: the shortest, their number by length, and whether there are finitely many.

Counting goes backwards from the accepting states: the words of length n + 1 from a state are the
sum of those of length n from its successors. Each length costs one pass over the edges that matter.
"""

from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property

import numpy as np

from dmmkit import limits
from dmmkit.automata import paths
from dmmkit.automata.automaton import Automaton
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Word

_BITS_PER_STEP = 1024  # Adding so many bits of a large count takes as long as a step in Python.


class WordCounter:
    """Counts the words of a minimal acceptor, and spells those of a length that it has counted."""

    def __init__(self, minimal: Automaton) -> None:
        into_dead = np.isin(minimal.edges.targets, minimal.dead_states)
        self.edges = edges = minimal.edges.take(~into_dead)
        # The edges of state `s` are from `bounds[s]` to `bounds[s + 1]`, sorted by their symbols.
        self.start, self.bounds = minimal.start, edges.bounds(minimal.n_states).tolist()
        self.finals = np.flatnonzero(minimal.accepting).tolist()
        sizes = np.array([*map(symbol_sets.size_of, edges.symbols)], object)[edges.labels]
        # Edges between the same two states are merged, and their width is their number of symbols.
        # One edge may read many, as a class such as [a-z] does.
        keys = edges.targets.astype(np.int64) * minimal.n_states + edges.sources
        pairs, merged = np.unique(keys, return_inverse=True)
        widths = np.zeros(len(pairs), object)
        np.add.at(widths, merged, sizes)
        self.entering: list[list[tuple[int, int]]] = [[] for _ in range(minimal.n_states)]
        """For each state, those that lead to it, and on how many symbols."""
        for key, width in zip(pairs.tolist(), widths.tolist(), strict=True):
            target, source = divmod(key, minimal.n_states)
            self.entering[target].append((source, width))
        self._accepting_at: list[Container[int]] = []
        """For each length that was counted, the states that accept a word of that length."""

    @cached_property
    def total(self) -> int | None:
        """The number of words, or None if a loop makes them endless."""
        # Each state comes after its successors, and one that leads to a loop is left out.
        order, _ = paths.bottom_up(self.edges, len(self.entering))
        if len(order) < len(self.entering):
            return None
        totals = Counter(self.finals)
        for state in order.tolist():
            # A count is dropped once it is used: in a long chain they would fill the memory.
            words = totals[state] if state == self.start else totals.pop(state, 0)
            for source, width in self.entering[state]:
                totals[source] += width * words
        return totals[self.start]

    def counts(self) -> Iterator[int]:
        """Yield the number of words of each length from 0. It ends only for a finite language."""
        # `ways` has the number of words of the present length that each state accepts.
        ways, steps = dict.fromkeys(self.finals, 1), 0
        self._accepting_at = []
        while ways:
            self._accepting_at.append(frozenset(ways))
            yield ways.get(self.start, 0)
            longer: dict[int, int] = {}
            for state, count in ways.items():
                steps += len(self.entering[state]) * (1 + count.bit_length() // _BITS_PER_STEP)
                for source, width in self.entering[state]:
                    longer[source] = longer.get(source, 0) + width * count
            limits.LISTED_ROWS.check(steps, "Counting the words follows too many edges")
            ways = longer

    def words(self, length: int) -> Iterator[Word]:
        """The words of a length that `counts` has reached, in order. A class gives one member."""
        # A depth-first search, which enters only states that accept a word of the length left. Each
        # entry is a depth, the label by which it came there, and a state. The start's is a dummy.
        stack = [(0, 0, self.start)] if self.start in self._accepting_at[length] else []
        labels = [0] * (length + 1)
        while stack:
            depth, label, state = stack.pop()
            labels[depth] = label
            if depth == length:
                yield alphabets.decode(labels[1:], tuple(self.edges.symbols))
                continue
            own = self.edges.take(slice(self.bounds[state], self.bounds[state + 1]))
            accepting = self._accepting_at[length - depth - 1]
            for _, label, target, _ in reversed(list(own.rows())):  # The first label ends on top.
                if target in accepting:
                    stack.append((depth + 1, label, target))
