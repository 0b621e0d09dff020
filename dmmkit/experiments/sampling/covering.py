"""Strings that take every transition of a machine, and tell every two of its states apart.

Each is a shortest way to a state, then a symbol, then a suffix that sets the state reached apart
from others. Any two states share a suffix on which they differ, so no machine of the same size or
less fits these strings but the target, and state merging finds it.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.experiments.sampling.graph import Graph
from dmmkit.experiments.sampling.population import Population, fresh

Suffix = tuple[int, ...]

MOST_STRINGS, MOST_SYMBOLS = 2**18, 2**24
"""Past these the suffixes are left out: a chain of n states would need n³ symbols."""


@dataclass(frozen=True)
class CoveringSet:
    moves: Strings
    """A shortest string that ends with each transition."""
    checks: Strings
    """The same strings, with the suffixes."""
    separates: bool
    """Whether the suffixes tell every two states apart."""

    @classmethod
    def of(cls, graph: Graph) -> "CoveringSet":
        n_symbols = len(graph.alphabet)
        check_size(graph.table.size, move_symbols(graph))
        letters = Strings.from_rows(np.arange(n_symbols)[:, None], graph.alphabet)
        sources, symbols = np.divmod(np.arange(graph.table.size), n_symbols)
        moves = joined(_ways(graph).take(sources), letters.take(symbols))
        # The empty string leads to the start, as a move leads to its target.
        ways = Strings([], [0, 0], graph.alphabet) + moves
        targets = np.append(graph.start, graph.table)
        rows, suffixes, spent = [], [], 0
        for suffix, split in _splits(graph):
            if suffix:
                rows.append(np.flatnonzero(split[targets]))
                suffixes.append(suffix)
                spent += int(ways.lengths[rows[-1]].sum()) + len(rows[-1]) * len(suffix)
            if spent > MOST_SYMBOLS or sum(map(len, rows)) > MOST_STRINGS:
                return cls(moves, moves[:0], False)
        flat = np.array([symbol for suffix in suffixes for symbol in suffix], np.int32)
        ends = Strings(flat, offsets_of(list(map(len, suffixes))), graph.alphabet)
        which = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        checks = joined(ways.take(np.concatenate([np.zeros(0, int), *rows])), ends.take(which))
        return cls(moves, fresh(checks, moves), True)

    @property
    def longest(self) -> int:
        return int((self.moves + self.checks).lengths.max(initial=0))

    @property
    def telling_length(self) -> int:
        """Strings up to this length tell the states apart. A chain's suffixes match its moves."""
        return self.longest * (1 if self.separates else 2)

    @property
    def size(self) -> int:
        return 1 + len(self.moves) + len(self.checks)

    def within(self, population: Population) -> int:
        """At most how many strings `draw` gives."""
        moves = self.moves.lengths <= population.max_length
        return 1 + int(moves.sum() + population.holds(self.checks).sum())

    def is_taken_within(self, population: Population, count: int) -> bool:
        """Whether the first `count` strings of `draw` take every transition."""
        return len(self.moves) < count and self.moves.lengths.max() <= population.max_length

    def fits(self, population: Population) -> bool:
        """Whether it is whole, and lies within the population's lengths."""
        within = population.min_length <= 1 and self.longest <= population.max_length
        return self.separates and within

    def draw(self, population: Population, rng: np.random.Generator) -> Strings:
        """Its strings of those lengths, the moves first. Short moves go on at random."""
        gaps = np.maximum(population.min_length - self.moves.lengths, 0)
        check_size(len(gaps), int(gaps.sum()))
        onward = rng.integers(len(population.alphabet), size=gaps.sum())
        moves = joined(self.moves, Strings(onward, offsets_of(gaps), population.alphabet))
        strings = Strings([], [0, 0], population.alphabet)
        for part in (moves, self.checks):
            strings += part.take(rng.permutation(len(part)))
        return fresh(strings.take(population.holds(strings)), strings[:0])


def move_symbols(graph: Graph) -> int:
    """The length of all the moves."""
    return int((_depths(graph) + 1).sum()) * len(graph.alphabet)


def joined(heads: Strings, tails: Strings) -> Strings:
    """Each head, followed by its tail."""
    both = (heads + tails).take(np.arange(2 * len(heads)).reshape(2, -1).T.ravel())
    return Strings(both.symbols, both.offsets[::2], both.alphabet)


def _entries(graph: Graph) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The state and the symbol by which a breadth-first search enters each state but the start."""
    states, firsts = np.unique(graph.table, return_index=True)
    entries = np.zeros(len(graph.table), np.intp)
    entries[states] = firsts
    return np.divmod(entries, len(graph.alphabet))


def _depths(graph: Graph) -> NDArray[np.int64]:
    depths = [0]
    for parent in _entries(graph)[0][1:].tolist():
        depths.append(depths[parent] + 1)
    return np.array(depths)


def _ways(graph: Graph) -> Strings:
    """For each state, the first string that reaches it."""
    (parents, entering), offsets = _entries(graph), offsets_of(_depths(graph))
    symbols, states, ends = np.empty(offsets[-1], np.int32), np.arange(len(parents)), offsets[1:]
    while (going := states != graph.start).any():
        states, ends = states[going], ends[going] - 1
        symbols[ends], states = entering[states], parents[states]
    return Strings(symbols, offsets, graph.alphabet)


def _splits(graph: Graph) -> Iterator[tuple[Suffix, NDArray[np.bool_]]]:
    """Suffixes, shortest first, each with the states of the groups that it divides.

    A suffix that divides no group is not extended: its answers follow from those of the others,
    and so would those of its extensions.
    """
    n_states, letters = len(graph.table), [(symbol,) for symbol in range(len(graph.alphabet))]
    leaders = np.zeros(n_states, np.intp)
    firsts: list[Suffix] = [*letters] if graph.is_mealy else [()]
    waiting = deque([(firsts, graph.outputs)])
    while waiting:
        suffixes, answers = waiting.popleft()
        while (differing := answers != answers[leaders]).any():
            column = int(differing.sum(axis=0).argmax())
            yield suffixes[column], np.isin(leaders, leaders[differing[:, column]])
            keys = leaders * (int(answers.max()) + 2) + answers[:, column]
            _, members, groups = np.unique(keys, return_index=True, return_inverse=True)
            leaders = members[groups]
            longer = [letter + suffixes[column] for letter in letters]
            waiting.append((longer, answers[graph.table, column]))
