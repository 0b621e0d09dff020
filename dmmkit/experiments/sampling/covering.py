"""A cover: strings that take every transition of a machine, and tell every two states apart.

This is a characteristic sample, as in conformance testing. A transition string is a shortest string
that reaches a state, followed by one symbol. A separating string is a transition string followed by
a suffix that sets the state reached apart from others. Any two states share a suffix on which they
differ, so the target is the only machine of its size that fits these strings, and state merging
finds it. With n states and k symbols there are n·k transition strings, each with up to n suffixes.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.experiments.sampling.population import Population, only_new
from dmmkit.experiments.sampling.target_tables import TargetTables

Suffix = tuple[int, ...]

MOST_STRINGS = 2**18
"""A cover with more strings than this is too slow to train on, so its suffixes are left out."""
MOST_SYMBOLS = 2**24
"""So are those of a cover with more symbols in all. A chain of n states would need n³."""


@dataclass(frozen=True)
class CoveringSet:
    transitions: Strings
    """A shortest string that ends with each transition."""
    separating: Strings
    """Those strings, each followed by its separating suffixes."""
    separates: bool
    """Whether the suffixes tell every two states apart."""

    @classmethod
    def of(cls, tables: TargetTables) -> "CoveringSet":
        n_symbols = len(tables.alphabet)
        check_size(tables.table.size, transition_symbols(tables))
        letters = Strings.from_rows(np.arange(n_symbols)[:, None], tables.alphabet)
        sources, symbols = np.divmod(np.arange(tables.table.size), n_symbols)
        moves = joined(_access_strings(tables).take(sources), letters.take(symbols))
        # The empty string gets suffixes too, since it leads to the start state.
        ways = Strings([], [0, 0], tables.alphabet) + moves
        targets = np.append(tables.start, tables.table)
        rows, suffixes, spent = [], [], 0  # For each suffix, `rows` says which strings it follows.
        for suffix, split in _splits(tables):
            if suffix:
                rows.append(np.flatnonzero(split[targets]))
                suffixes.append(suffix)
                spent += int(ways.lengths[rows[-1]].sum()) + len(rows[-1]) * len(suffix)
            if spent > MOST_SYMBOLS or sum(map(len, rows)) > MOST_STRINGS:
                return cls(moves, moves[:0], False)
        flat = np.array([symbol for suffix in suffixes for symbol in suffix], np.int32)
        ends = Strings(flat, offsets_of(list(map(len, suffixes))), tables.alphabet)
        which = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        checks = joined(ways.take(np.concatenate([np.zeros(0, int), *rows])), ends.take(which))
        return cls(moves, only_new(checks, moves), True)

    @property
    def longest(self) -> int:
        """The length of the longest string."""
        return int((self.transitions + self.separating).lengths.max(initial=0))

    @property
    def separating_length(self) -> int:
        """A length up to which strings tell the states apart. Without suffixes, it is a guess."""
        # In a chain, the usual case without suffixes, they would be as long as the way there.
        return self.longest if self.separates else 2 * self.longest

    @property
    def size(self) -> int:
        """The number of strings, with the empty one."""
        return 1 + len(self.transitions) + len(self.separating)

    def within(self, population: Population) -> int:
        """Return a bound on how many strings `draw` gives."""
        moves = self.transitions.lengths <= population.max_length
        return 1 + int(moves.sum() + population.holds(self.separating).sum())

    def is_taken_within(self, population: Population, count: int) -> bool:
        """Whether the first `count` strings of `draw` take every transition."""
        return (
            len(self.transitions) < count
            and self.transitions.lengths.max() <= population.max_length
        )

    def fits(self, population: Population) -> bool:
        """Whether the cover has its suffixes, and lies within the population's lengths."""
        within = population.min_length <= 1 and self.longest <= population.max_length
        return self.separates and within

    def draw(self, population: Population, rng: np.random.Generator) -> Strings:
        """Return the strings that lie within the population's lengths, transition strings first.

        A transition string that is too short is lengthened with random symbols.
        """
        gaps = np.maximum(population.min_length - self.transitions.lengths, 0)
        check_size(len(gaps), int(gaps.sum()))
        onward = rng.integers(len(population.alphabet), size=gaps.sum())
        moves = joined(self.transitions, Strings(onward, offsets_of(gaps), population.alphabet))
        strings = Strings([], [0, 0], population.alphabet)
        for part in (moves, self.separating):
            strings += part.take(rng.permutation(len(part)))
        return only_new(strings.take(population.holds(strings)), strings[:0])


def transition_symbols(tables: TargetTables) -> int:
    """Return the total length of the transition strings, without making them."""
    return int((_depths(tables) + 1).sum()) * len(tables.alphabet)


def joined(heads: Strings, tails: Strings) -> Strings:
    """Return each head followed by its own tail."""
    both = (heads + tails).take(np.arange(2 * len(heads)).reshape(2, -1).T.ravel())
    return Strings(both.symbols, both.offsets[::2], both.alphabet)


def _entries(tables: TargetTables) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the state and symbol from which a breadth-first search first enters each state.

    The states are numbered in breadth-first order, so that is the first mention in the table.
    """
    states, firsts = np.unique(tables.table, return_index=True)
    entries = np.zeros(len(tables.table), np.intp)
    entries[states] = firsts
    return np.divmod(entries, len(tables.alphabet))


def _depths(tables: TargetTables) -> NDArray[np.int64]:
    """Return each state's distance from the start."""
    depths = [0]
    for parent in _entries(tables)[0][1:].tolist():
        depths.append(depths[parent] + 1)
    return np.array(depths)


def _access_strings(tables: TargetTables) -> Strings:
    """Return a shortest string to each state, written backwards from parent to parent."""
    (parents, entering), offsets = _entries(tables), offsets_of(_depths(tables))
    symbols, states, ends = np.empty(offsets[-1], np.int32), np.arange(len(parents)), offsets[1:]
    while (going := states != tables.start).any():
        states, ends = states[going], ends[going] - 1
        symbols[ends], states = entering[states], parents[states]
    return Strings(symbols, offsets, tables.alphabet)


def _splits(tables: TargetTables) -> Iterator[tuple[Suffix, NDArray[np.bool_]]]:
    """Yield suffixes, shortest first, each with the states of the groups that it divides.

    The states begin as one group, and a suffix divides a group whose states answer it differently.
    A suffix that divides no group is not extended: its answers follow from those of the others,
    and so would those of its extensions.
    """
    n_states, letters = len(tables.table), [(symbol,) for symbol in range(len(tables.alphabet))]
    leaders = np.zeros(n_states, np.intp)  # The first state of each state's group.
    firsts: list[Suffix] = [*letters] if tables.is_mealy else [()]
    waiting = deque([(firsts, tables.outputs)])
    while waiting:
        suffixes, answers = waiting.popleft()
        while (differing := answers != answers[leaders]).any():
            column = int(differing.sum(axis=0).argmax())
            yield suffixes[column], np.isin(leaders, leaders[differing[:, column]])
            # The answers run from -1, so this is a different key for each group and answer.
            keys = leaders * (int(answers.max()) + 2) + answers[:, column]
            _, members, groups = np.unique(keys, return_index=True, return_inverse=True)
            leaders = members[groups]
            longer = [letter + suffixes[column] for letter in letters]
            waiting.append((longer, answers[tables.table, column]))
