"""Test strings that are guided by the hypothesis, to reach what random strings would miss.

For an automaton, most tests have the shape of the W-method's: an *access string* that leads to a
state, some symbols to try there, and a *suffix* that tells the state reached from others. For a
Boolean function of a window, the tests follow the long paths of its BDD.

Every string is a *code*: a `str` whose characters are positions in the alphabet. A *scale*
multiplies the number of strings. The counts below are for scale 1, and trade the time of a test
against the rarity of the errors that it finds.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.recode import over
from dmmkit.automata.separate import separating_word
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.strings import offsets_of
from dmmkit.extraction.queries import all_short, unpack
from dmmkit.extraction.refute.families import (
    LONG,
    long_lengths,
    picks,
    random_strings,
    random_symbols,
    scaled,
    spread_lengths,
)
from dmmkit.logic.function import MappingFunction
from dmmkit.support.kernels import kernel

_MAPPED_STATES = 2**13
"""Access strings are found, in Python, for at most this many states. Walks reach the rest."""
_MAPPED_TRANSITIONS = 2**18
"""The same cap for a large alphabet, as a number of transitions."""
_SUFFIX_PAIRS = 48
"""Suffixes separate this many random pairs of states. All pairs would take quadratic time."""
_RECENT_COUNTEREXAMPLES, _LONGEST_END = 4, 24
"""The ends of this many counterexamples, up to this length, are suffixes too. That gives about as
many as the pairs do."""
_TESTS_PER_TRANSITION = 24
_LEAST_TRANSITION_TESTS = 1536
"""A small machine gets this many transition tests anyway, since the model may be much larger."""
_TRANSITION_TEST_SYMBOLS = 2**21
"""A cap on the symbols in all transition tests, for machines whose access strings are long."""
_REPETITIVE_PER_SYMBOL = 256
"""Repetitive strings for each symbol of the alphabet, up to `_COUNTED_SYMBOLS` symbols."""
_COUNTED_SYMBOLS = 24
"""This keeps a large alphabet to about 6,000 such strings."""
_FEW_SYMBOLS = 4
"""The most different symbols in a repetitive string, and the longest word that it repeats."""
_NEIGHBOUR_SHARE = 1 / 3
"""The share of those strings whose symbols are neighbours in the alphabet, which finds a rule's
first symbols."""
_SHORT_WALKS = 768
_LONG_STRINGS = 96
"""Walks past the length `LONG`, and windows after such a string, are costly and so are few."""
_WINDOWS = 4096
_WINDOW_SYMBOLS = 2**20
"""A cap on the symbols in all the windows along a BDD's paths, for very deep functions."""
_SETTLING_REPEATS = 8
"""After this many repeats of a word, most states have reached the cycle that it leads them to."""


def guided_tests(
    hypothesis: Machine, alphabet: Alphabet, earlier: Sequence[str], rng: Generator, scale: float,
    longest: int,
) -> Iterator[tuple[str, list[str]]]:  # fmt: skip
    """Yield each family of strings that suits the hypothesis, after its name for the report.

    `earlier` are the counterexamples to earlier hypotheses, oldest first. `longest` is the length
    of the longest random part, to which a suffix or a window is still added.
    """
    if (function := hypothesis.as_function()) is not None:
        yield "window-covering", _window_tests(function, alphabet, rng, scale, longest)
    elif not hypothesis.is_symbolic:
        guide = AutomatonTests(over(hypothesis.listed(), alphabet), rng, earlier)
        yield "transition-covering", guide.transition_tests(scale)
        yield "repetitive", guide.repetitive_strings(scale)
        yield "random", guide.walks(scale, longest)


def access_words(transitions: NDArray[np.int32], start: int, most: int) -> dict[int, str]:
    """Return a shortest string to each state, for the `most` states nearest the start."""
    found, queue = {start: ""}, [start]
    for state in queue:
        for symbol, target in enumerate(transitions[state].tolist()):
            if target not in found and len(found) < most:
                found[target] = found[state] + chr(symbol)
                queue.append(target)
    return found


class AutomatonTests:
    """The tests for one automaton, whose alphabet must be the model's in the same order."""

    def __init__(self, machine: Automaton, rng: Generator, earlier: Sequence[str] = ()) -> None:
        self.n_symbols = len(machine.alphabet)
        # With these symbols, the machine's words are codes.
        self.machine = machine.changed(alphabet=tuple(map(chr, range(self.n_symbols))))
        self.rng, self.earlier = rng, earlier
        self.sinks = (machine.transitions == np.arange(machine.n_states)[:, None]).all(axis=1)
        """For each state, whether no symbol leads out of it."""
        most = min(_MAPPED_STATES, max(8, _MAPPED_TRANSITIONS // self.n_symbols))
        self.access = access_words(machine.transitions, machine.start, most)

    @cached_property
    def suffixes(self) -> list[str]:
        """Strings that tell some random pairs of states apart, and the ends of counterexamples.

        A rule that the last hypotheses missed in one state is often missing in others too.
        """
        drawn = self.rng.choice(list(self.access), (_SUFFIX_PAIRS, 2))
        pairs = sorted(set(map(tuple, drawn.tolist())))
        separators = (separating_word(self.machine, *pair) for pair in pairs if pair[0] != pair[1])
        recent = self.earlier[-_RECENT_COUNTEREXAMPLES:]
        ends = (code[-length:] for code in recent for length in range(1, _LONGEST_END + 1))
        return sorted({"", *ends, *(str(word) for word in separators if word)})

    def transition_tests(self, scale: float) -> list[str]:
        """Return the random W-method's tests: an access string, about four symbols and a suffix."""
        access = list(self.access.values())
        wanted = max(_LEAST_TRANSITION_TESTS, _TESTS_PER_TRANSITION * len(access) * self.n_symbols)
        mean_length = sum(map(len, access)) // len(access) + 8  # With the middle and the suffix.
        count = scaled(min(wanted, _TRANSITION_TEST_SYMBOLS // mean_length), scale)
        heads, tails = picks(self.rng, access, count), picks(self.rng, self.suffixes, count)
        middles = random_strings(self.rng, self.n_symbols, self.rng.geometric(1 / 4, count))
        return list(map("".join, zip(heads, middles, tails, strict=True)))

    def repetitive_strings(self, scale: float) -> list[str]:
        """Return runs and alternations of a few symbols, half of them after an access string.

        Over a large alphabet, a rule such as "aaaaaa, and later abab" is in no random string. Each
        string here has up to 12 blocks, and each block repeats a short word up to about 6 times.
        """
        rng = self.rng
        count = scaled(_REPETITIVE_PER_SYMBOL * min(self.n_symbols, _COUNTED_SYMBOLS), scale)
        symbols_of_string = self._few_symbols(count)
        n_blocks = spread_lengths(rng, count, least=1, most=12)
        string_of_block = np.arange(count).repeat(n_blocks)
        # A string uses only the first two or more of its symbols. A word is a row of their columns.
        n_used = rng.integers(2, _FEW_SYMBOLS + 1, count)[string_of_block, None]
        words = rng.integers(n_used, size=(len(string_of_block), _FEW_SYMBOLS))
        periods = rng.choice([1, 1, 2, 2, 2, 3, 4], len(words))
        block_lengths = rng.integers(1, 6 * periods + 3)
        # From here on, arrays have an entry for each symbol of all the strings.
        block, block_starts = np.arange(len(words)).repeat(block_lengths), offsets_of(block_lengths)
        place_in_word = (np.arange(len(block)) - block_starts[block]) % periods[block]
        symbols = symbols_of_string[string_of_block[block], words[block, place_in_word]]
        bodies = unpack(symbols, block_starts[offsets_of(n_blocks)])
        heads = picks(rng, list(self.access.values()) + [""] * len(self.access), count)
        tails = picks(rng, self.suffixes + [""] * len(self.suffixes), count)
        return list(map("".join, zip(heads, bodies, tails, strict=True)))

    def _few_symbols(self, count: int) -> NDArray[np.int64]:
        """Choose a row of symbols for each string, favouring those that may belong to one rule.

        Those are neighbours in the alphabet, and *special* symbols: ones that the machine already
        treats differently from most others.
        """
        rng, table = self.rng, self.machine.transitions[:_MAPPED_STATES]
        # The outputs have a row for each state. Only a Mealy machine's have more than one column.
        outputs = np.broadcast_to(self.machine.outputs[:_MAPPED_STATES], table.shape)
        # Symbols that act alike in every state form a group, and every group is equally likely.
        _, groups, sizes = np.unique(
            [*table, *outputs], return_inverse=True, return_counts=True, axis=1
        )
        chances = 1 / (len(sizes) * sizes[groups.ravel()])
        special = rng.choice(self.n_symbols, (count, _FEW_SYMBOLS), p=chances)
        neighbours = (special[:, :1] + np.arange(_FEW_SYMBOLS)) % self.n_symbols
        return np.where(rng.random((count, 1)) < _NEIGHBOUR_SHARE, neighbours, special)

    def walks(self, scale: float, longest: int) -> list[str]:
        """Return random strings that avoid sinks, where nothing is left to test, plus a suffix."""
        short = spread_lengths(self.rng, scaled(_SHORT_WALKS, scale), least=8, most=LONG)
        lengths = np.append(short, long_lengths(self.rng, scaled(_LONG_STRINGS, scale), longest))
        symbols, offsets = random_symbols(self.rng, self.n_symbols, lengths), offsets_of(lengths)
        _avoid_sinks(self.machine.transitions, self.sinks, self.machine.start, symbols, offsets)
        ends = picks(self.rng, self.suffixes, len(lengths))
        return [walk + end for walk, end in zip(unpack(symbols, offsets), ends, strict=True)]

    def loops(self, count: int, longest: int) -> list[tuple[str, str]]:
        """Return up to `count` pairs of an access string and a word that goes round a cycle there.

        Short words come first, and no word takes more than an eighth of the pairs.
        """
        found: list[tuple[str, str]] = []
        for word in all_short(self.n_symbols, 4 * count)[1 : 4 * count]:
            rotations = (word[cut:] + word[:cut] for cut in range(1, len(word)))
            if len(word) > longest or any(word >= rotation for rotation in rotations):
                continue  # One word stands for all of its rotations and powers.
            states = np.array(list(self.access))
            for symbol in word * _SETTLING_REPEATS:
                states = self.machine.transitions[states, ord(symbol)]
            ends = [state for state in np.unique(states).tolist() if state in self.access]
            found += [(self.access[end], word) for end in self.rng.permutation(ends)[: count // 8]]
            if len(found) >= count:
                break
        return found[:count]


@kernel
def _avoid_sinks(
    transitions: NDArray[np.int32],
    sinks: NDArray[np.bool_],
    start: int,
    symbols: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> None:
    """Replace, in place, each symbol that would enter a sink by the next one that would not."""
    n_symbols = transitions.shape[1]
    for string in range(len(offsets) - 1):
        state = start
        for position in range(offsets[string], offsets[string + 1]):
            if sinks[state]:
                break
            for _ in range(n_symbols):
                if not sinks[transitions[state, symbols[position]]]:
                    break
                symbols[position] = (symbols[position] + 1) % n_symbols
            state = transitions[state, symbols[position]]


def _window_tests(
    function: MappingFunction, alphabet: Alphabet, rng: Generator, scale: float, longest: int
) -> list[str]:
    """Return windows from the function's BDD: after a few symbols, after many, or cut short."""
    count = scaled(min(_WINDOWS, _WINDOW_SYMBOLS // (function.depth + 1)), scale)
    positions = np.array([alphabet.index(bit) for bit in function.alphabet])
    symbols = positions[_long_paths(function, rng, count)].ravel()
    windows = unpack(symbols, np.arange(count + 1) * function.depth)
    cuts = rng.integers(function.depth + 1, size=count).tolist()
    long = long_lengths(rng, scaled(_LONG_STRINGS, scale), longest)
    heads = random_strings(rng, len(alphabet), np.append(long, rng.integers(8, size=count)))
    cut_short = [window[cut:] for window, cut in zip(windows[::3], cuts, strict=False)]
    return cut_short + [head + window for head, window in zip(heads, windows, strict=False)]


def _long_paths(function: MappingFunction, rng: Generator, count: int) -> NDArray[np.int32]:
    """Draw windows that put off reaching a leaf of the BDD, and flip one bit in half of them.

    These reach cases that random windows never do, such as forty ones in a row.
    """
    # Each node tests the input of `delay` steps ago. A leaf has a negative delay.
    delay, low_child, high_child = np.array(function.node_table.rows).T
    windows = rng.integers(2, size=(count, function.depth), dtype=np.int32)
    rows, nodes = np.arange(count), np.full(count, function.node_table.root)
    while (unfinished := delay[nodes] >= 0).any():
        rows, nodes = rows[unfinished], nodes[unfinished]
        columns = function.depth - 1 - delay[nodes]
        low, high = low_child[nodes], high_child[nodes]
        low_ends, high_ends = delay[low] < 0, delay[high] < 0
        # If just one child is a leaf, take the other. Otherwise keep the random bit.
        bits = np.where(low_ends != high_ends, low_ends, windows[rows, columns])
        windows[rows, columns] = bits
        nodes = np.where(bits, high, low)
    if function.depth:
        flipped = np.arange(0, count, 2)
        windows[flipped, rng.integers(function.depth, size=len(flipped))] ^= 1
    return windows
