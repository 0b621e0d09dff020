"""An acceptor's words: the shortest, their number by length, and whether there are finitely many.

Counting goes backwards from the accepting states: the words of length n + 1 from a state are the
sum of those of length n from its successors. Each length costs one pass over the edges that matter.
"""

from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Word

_BITS_PER_STEP = 1024  # Adding so many bits of a large count takes as long as a step in Python.


class WordCounter:
    """Counts the words of a minimal acceptor, and spells those of a length that it has counted."""

    def __init__(self, minimal: Automaton) -> None:
        edges = minimal.edges
        self.edges = edges = edges.take(~np.isin(edges.targets, minimal.dead_states))
        self.start, self.bounds = minimal.start, edges.bounds(minimal.n_states).tolist()
        self.finals = np.flatnonzero(minimal.accepting).tolist()
        self.examples = alphabets.examples(tuple(edges.symbols))
        sizes = np.array([*map(symbol_sets.size_of, edges.symbols)], object)[edges.labels]
        # Edges between the same two states are merged, and their width is their number of symbols.
        keys = edges.targets.astype(np.int64) * minimal.n_states + edges.sources
        pairs, merged = np.unique(keys, return_inverse=True)
        widths = np.zeros(len(pairs), object)
        np.add.at(widths, merged, sizes)
        self.entering: list[list[tuple[int, int]]] = [[] for _ in range(minimal.n_states)]
        """For each state, those that lead to it, and on how many symbols."""
        for key, width in zip(pairs.tolist(), widths.tolist(), strict=True):
            target, source = divmod(key, minimal.n_states)
            self.entering[target].append((source, width))
        self._able: list[Container[int]] = []
        """For each length that was counted, the states that accept a word of that length."""

    @cached_property
    def total(self) -> int | None:
        """The number of words, or None if a loop makes them endless."""
        # A state is ready once all its successors are counted. States on a loop never are.
        waiting = Counter(source for each in self.entering for source, _ in each)
        totals = Counter(self.finals)
        ready = [state for state in self.finals if not waiting[state]]
        for state in ready:
            # A count is dropped once it is used: in a long chain they would fill the memory.
            words = totals[state] if state == self.start else totals.pop(state)
            for source, width in self.entering[state]:
                totals[source] += width * words
                waiting[source] -= 1
                if not waiting[source]:
                    ready.append(source)
        return None if waiting.total() else totals[self.start]

    def counts(self) -> Iterator[int]:
        """The number of words of each length, up to the longest."""
        ways, steps = dict.fromkeys(self.finals, 1), 0
        self._able = []
        while ways:
            self._able.append(frozenset(ways))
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
        if self.start not in self._able[length]:
            return
        # A depth-first search that enters only states which accept a word of the length left. It
        # begins with a dummy move into the start, whose label is left out of the word.
        labels: list[int] = []
        stack = [iter([(0, self.start)])]
        while stack:
            move, left = next(stack[-1], None), length + 1 - len(stack)
            del labels[len(stack) - 1 :]
            if move is None:
                stack.pop()
                continue
            labels.append(move[0])
            if left:
                stack.append(self._moves(move[1], self._able[left - 1]))
            else:
                yield alphabets.decode(labels[1:], self.examples)

    def _moves(self, state: int, able: Container[int]) -> Iterator[tuple[int, int]]:
        """The label and the target of each edge from a state into one of the `able` states."""
        own = slice(self.bounds[state], self.bounds[state + 1])
        moves = zip(self.edges.labels[own].tolist(), self.edges.targets[own].tolist(), strict=True)
        return (move for move in moves if move[1] in able)
