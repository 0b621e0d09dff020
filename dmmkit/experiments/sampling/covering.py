"""A cover: strings that take every transition of a machine, and tell every two states apart.

This is a characteristic sample, as in conformance testing. A transition string is a shortest string
that reaches a state, followed by one symbol. A separating string is a transition string followed by
a suffix that sets the state reached apart from others. Any two states share a suffix on which they
differ, so the target is the only machine of its size that fits these strings, and state merging
finds it. With n states and k symbols there are n·k transition strings, each with up to n suffixes.
The machine must be minimal, with its states in breadth-first order from state 0.
"""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.experiments.sampling.population import Population, only_new

Codes = tuple[int, ...]

MOST_STRINGS = 2**18
"""A cover with more strings than this is too slow to train on, so its suffixes are left out."""
MOST_SYMBOLS = 2**24
"""The suffixes are also left out past this many symbols in all. A chain of n states needs n³."""


class Cover(NamedTuple):
    transitions: Strings
    separating: Strings
    separates: bool
    """False if the separating strings would be too many, and so there are none."""

    @property
    def longest(self) -> int:
        return int(max(self.transitions.lengths.max(), self.separating.lengths.max(initial=0)))

    def draw(self, population: Population, rng: np.random.Generator) -> Strings:
        """Return the empty, transition and separating strings, in that order and without repeats.

        Short transition strings are padded at random. Only the population's lengths are kept.
        """
        gaps = np.maximum(population.min_length - self.transitions.lengths, 0)
        check_size(len(gaps), int(gaps.sum()))
        symbols = rng.integers(len(population.alphabet), size=gaps.sum())
        padding = Strings(symbols, offsets_of(gaps), population.alphabet)
        lengthened = _joined(self.transitions, padding)
        strings = _packed([()], population.alphabet)
        for part in (lengthened, self.separating):
            strings += part.take(rng.permutation(len(part)))
        return only_new(strings.take(population.holds(strings)))


def cover(machine: Automaton) -> Cover:
    table, alphabet = machine.transitions, machine.alphabet
    check_size(table.size, transition_symbols(machine))
    shortest: list[Codes] = [()]  # A shortest string to each state.
    for parent, symbol in _parents(machine):
        shortest.append((*shortest[parent], symbol))
    sources, symbols = np.divmod(np.arange(table.size), len(alphabet))  # For each transition.
    last_symbols = Strings.from_rows(symbols[:, None], alphabet)
    transitions = _joined(_packed(shortest, alphabet).take(sources), last_symbols)
    # The heads are the strings that get suffixes. The empty one is among them, for the start state.
    heads = _packed([()], alphabet) + transitions
    reached = np.append(0, table)  # The state to which each head leads.
    rows, suffixes, n_symbols = [], [], 0  # For each suffix, `rows` says which heads it follows.
    for suffix, divided in _splits(machine):
        if suffix:
            rows.append(np.flatnonzero(divided[reached]))
            suffixes.append(suffix)
            n_symbols += int((heads.lengths[rows[-1]] + len(suffix)).sum())
        if n_symbols > MOST_SYMBOLS or sum(map(len, rows)) > MOST_STRINGS:
            return Cover(transitions, transitions[:0], separates=False)
    tails = _packed(suffixes, alphabet).take(np.repeat(np.arange(len(rows)), [*map(len, rows)]))
    separating = _joined(heads.take(np.concatenate([np.zeros(0, int), *rows])), tails)
    return Cover(transitions, only_new(separating, transitions), separates=True)


def transition_symbols(machine: Automaton) -> int:
    """Return the total length of the transition strings, without making them."""
    lengths = [1]
    for parent, _ in _parents(machine):
        lengths.append(lengths[parent] + 1)
    return sum(lengths) * len(machine.alphabet)


def _parents(machine: Automaton) -> list[tuple[int, int]]:
    """For each state after the start, give the state and symbol that first lead to it."""
    states, first_mentions = np.unique(machine.transitions, return_index=True)
    return [divmod(cell, len(machine.alphabet)) for cell in first_mentions[states > 0].tolist()]


def _packed(words: list[Codes], alphabet: Alphabet) -> Strings:
    return Strings(np.fromiter(chain(*words), np.int32), offsets_of([*map(len, words)]), alphabet)


def _joined(heads: Strings, tails: Strings) -> Strings:
    """Return each head followed by its own tail."""
    # Heads and tails are put in turn, and then every second boundary between strings is dropped.
    both = (heads + tails).take(np.arange(2 * len(heads)).reshape(2, -1).T.ravel())
    return Strings(both.symbols, both.offsets[::2], both.alphabet)


def _splits(machine: Automaton) -> Iterator[tuple[Codes, NDArray[np.bool_]]]:
    """Yield suffixes, shortest first, each with the states of the groups that it divides.

    The states begin as one group, and a suffix divides a group whose states answer it differently.
    A suffix that divides no group is not extended: its answers follow from those of the others,
    and so would those of its extensions.
    """
    letters: list[Codes] = [(symbol,) for symbol in range(len(machine.alphabet))]
    leaders = np.zeros(machine.n_states, np.intp)  # The first state of each state's group.
    # Each entry has some suffixes, and each state's answer to them, in a column for each suffix.
    waiting = deque([(letters if machine.outputs_on_transitions else [()], machine.outputs)])
    while waiting:
        suffixes, answers = waiting.popleft()
        while (differing := answers != answers[leaders]).any():
            # Take the suffix on which most states differ from the first state of their group.
            column = int(differing.sum(axis=0).argmax())
            yield suffixes[column], np.isin(leaders, leaders[differing[:, column]])
            # The answers run from -1, so this is a different key for each group and answer.
            keys = leaders * (int(answers.max()) + 2) + answers[:, column]
            _, members, groups = np.unique(keys, return_index=True, return_inverse=True)
            leaders = members[groups]
            longer = [letter + suffixes[column] for letter in letters]
            waiting.append((longer, answers[machine.transitions, column]))
