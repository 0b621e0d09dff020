"""Families of strings on which a model is likely to part from a machine. All are codes."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.separate import separating_word
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.strings import offsets_of
from dmmkit.extraction.queries import unpack
from dmmkit.logic.function import MappingFunction
from dmmkit.support.kernels import kernel

Lengths = NDArray[np.int64]

# Access strings are found for this much of a machine, nearest the start. Walks reach the rest.
_MAPPED_STATES = 2**13
_MAPPED_TRANSITIONS = 2**18
_SUFFIX_PAIRS = 48
_MOTIFS, _FEW = 256, 4
_SETTLING_LAPS = 8
"""After so many repeats of a word, most states have reached the cycle that it leads them to."""


def scaled(count: int, scale: float) -> int:
    return max(2, int(count * scale))


def all_short(n_symbols: int, count: int) -> list[str]:
    """All strings up to the greatest length that `count` allows, and at least up to length 1."""
    symbols = [chr(symbol) for symbol in range(n_symbols)]
    found, level = ["", *symbols], symbols
    while level and len(found) + len(level) * n_symbols <= count and len(level[0]) < count**0.5:
        level = [word + symbol for word in level for symbol in symbols]
        found += level
    return found


def spread_lengths(rng: Generator, count: int, least: int, most: int) -> Lengths:
    """Lengths that are even on a logarithmic scale, so that each doubling gets its share."""
    return np.exp(rng.uniform(np.log(least), np.log(most + 1), count)).astype(np.int64)


def long_lengths(rng: Generator, count: int, longest: int) -> Lengths:
    return np.append(spread_lengths(rng, count - 1, 64, longest), longest)


def random_symbols(rng: Generator, n_symbols: int, lengths: Lengths) -> NDArray[np.int32]:
    """Half of the strings are uniform. Each other one leans, by its own amount, to one symbol."""
    leaning = np.maximum(0, rng.uniform(-1, 1, len(lengths))).astype(np.float32).repeat(lengths)
    favourite = rng.integers(n_symbols, size=len(lengths), dtype=np.int32).repeat(lengths)
    uniform = rng.integers(n_symbols, size=len(leaning), dtype=np.int32)
    return np.where(rng.random(len(leaning), np.float32) < leaning, favourite, uniform)


def random_strings(rng: Generator, n_symbols: int, lengths: Lengths) -> list[str]:
    return unpack(random_symbols(rng, n_symbols, lengths), offsets_of(lengths))


def picks(rng: Generator, items: Sequence[str], count: int) -> list[str]:
    return [items[index] for index in rng.integers(len(items), size=count).tolist()]


def pumped(rng: Generator, seeds: Sequence[str], lengths: Lengths) -> list[str]:
    """Words with some pieces repeated equally often, to about the given lengths.

    One piece runs round a loop. Two keep a count or a nesting in balance, as in aⁿbⁿ, and so does
    repeating every symbol, as in aⁿbⁿcⁿ.
    """
    found = []
    draws = zip(lengths.tolist(), rng.random((len(lengths), 5)).tolist(), strict=True)
    for seed, (length, draw) in zip(picks(rng, seeds, len(lengths)), draws, strict=True):
        if draw[0] < 0.2:
            found.append("".join(symbol * (1 + length // len(seed)) for symbol in seed))
            continue
        starts = sorted({int(share * len(seed)) for share in draw[1 : 2 + (draw[0] < 0.65)]})
        parts = [seed[a:b] for a, b in pairwise([*starts, len(seed)])]
        pieces = [part[: 1 + int(draw[3 + i] ** 2 * len(part))] for i, part in enumerate(parts)]
        repeats = max(1, length // sum(map(len, pieces)))
        tails = (piece * repeats + part for piece, part in zip(pieces, parts, strict=True))
        found.append(seed[: starts[0]] + "".join(tails))
    return found


def trap_states(machine: Automaton) -> NDArray[np.bool_]:
    """For each state, whether no symbol leads out of it."""
    return (machine.transitions == np.arange(machine.n_states)[:, None]).all(axis=1)


class AutomatonProbes:
    def __init__(self, machine: Automaton, rng: Generator) -> None:
        self.n_symbols = len(machine.alphabet)
        self.machine = machine.changed(alphabet=tuple(map(chr, range(self.n_symbols))))
        self.rng = rng
        self.traps = trap_states(machine)

    @cached_property
    def access(self) -> dict[int, str]:
        """A shortest string to each state."""
        room = min(_MAPPED_STATES, max(8, _MAPPED_TRANSITIONS // self.n_symbols))
        found, queue = {self.machine.start: ""}, [self.machine.start]
        for state in queue:
            for symbol, target in enumerate(self.machine.transitions[state].tolist()):
                if target not in found and len(found) < room:
                    found[target] = found[state] + chr(symbol)
                    queue.append(target)
        return found

    @property
    def depth(self) -> int:
        return len(next(reversed(self.access.values())))

    @cached_property
    def suffixes(self) -> list[str]:
        """Strings that tell states from one another, from their successors and from traps."""
        states, traps = list(self.access), np.flatnonzero(self.traps)
        firsts, others = self.rng.choice(states, (2, _SUFFIX_PAIRS))
        symbols = self.rng.integers(self.n_symbols, size=_SUFFIX_PAIRS)
        others[::3] = self.machine.transitions[firsts, symbols][::3]
        if traps.size:
            others[1::3] = self.rng.choice(traps, len(others[1::3]))
        pairs = sorted(set(zip(firsts.tolist(), others.tolist(), strict=True)))
        separators = (separating_word(self.machine, *pair) for pair in pairs if pair[0] != pair[1])
        return sorted({"", *(str(word) for word in separators if word)})

    def loops(self, count: int, period: int) -> list[tuple[str, str]]:
        """Short words to repeat, shortest first, each after a way to a state that it returns to."""
        found: list[tuple[str, str]] = []
        for word in all_short(self.n_symbols, 4 * count)[1 : 4 * count]:
            if len(word) > period or any(word >= word[n:] + word[:n] for n in range(1, len(word))):
                continue  # Of a word's rotations and powers, one will do.
            states = np.array(list(self.access))
            for symbol in word * _SETTLING_LAPS:
                states = self.machine.transitions[states, ord(symbol)]
            ends = [state for state in np.unique(states).tolist() if state in self.access]
            found += [(self.access[end], word) for end in self.rng.permutation(ends)[: count // 8]]
            if len(found) >= count:
                break
        return found[:count]

    def transition_tests(self, scale: float) -> list[str]:
        """The W-method: to a state, a few symbols on, then a suffix. In full as far as is cheap."""
        access, found = list(self.access.values()), list[str]()
        affordable = 2**21 // (sum(map(len, access)) // len(access) + 8)
        count = scaled(min(max(1536, 24 * len(access) * self.n_symbols), affordable), scale)
        for steps in range(1, 5):
            if len(found) + len(access) * self.n_symbols**steps * len(self.suffixes) > count // 2:
                break
            found += map("".join, product(access, *[self.machine.alphabet] * steps, self.suffixes))
        rest = count - len(found)
        middles = random_strings(self.rng, self.n_symbols, self.rng.geometric(0.25, rest))
        parts = picks(self.rng, access, rest), middles, picks(self.rng, self.suffixes, rest)
        return found + list(map("".join, zip(*parts, strict=True)))

    def motifs(self, scale: float) -> list[str]:
        """Runs and alternations of a few symbols, after a state's string or from the start.

        Over a large alphabet, a rule such as "aaaaaa, and then abab" is in no random string.
        """
        rng, count = self.rng, scaled(_MOTIFS * min(self.n_symbols, 24), scale)
        few = self._few_symbols(count)
        # A string is some blocks, and a block repeats a word of up to four of its few symbols.
        n_blocks = spread_lengths(rng, count, 1, 12)
        owner = np.arange(count).repeat(n_blocks)
        slots = rng.integers(rng.integers(2, _FEW + 1, count)[owner, None], size=(len(owner), 4))
        periods = rng.choice([1, 1, 2, 2, 2, 3, 4], len(owner))
        sizes = rng.integers(1, 6 * periods + 3)
        block, ends = np.arange(len(owner)).repeat(sizes), offsets_of(sizes)
        places = (np.arange(len(block)) - ends[block]) % periods[block]
        bodies = unpack(few[owner[block], slots[block, places]], ends[offsets_of(n_blocks)])
        heads = picks(rng, [*self.access.values(), *[""] * len(self.access)], count)
        tails = picks(rng, [*self.suffixes, *[""] * len(self.suffixes)], count)
        in_order = "".join(self.machine.alphabet)
        starts = rng.permutation(self.n_symbols)[: count // 64].tolist()
        recited = [in_order[start : start + size] for start in starts for size in range(3, 12)]
        return [*map("".join, zip(heads, bodies, tails, strict=True)), *recited]

    def _few_symbols(self, count: int) -> NDArray[np.int64]:
        """Rows of neighbours in the alphabet, or of symbols that the machine tells apart."""
        rng, machine = self.rng, self.machine
        table = machine.transitions[:_MAPPED_STATES]
        outputs = np.broadcast_to(machine.outputs[:_MAPPED_STATES], table.shape)
        _, kinds, sizes = np.unique(
            [*table, *outputs], return_inverse=True, return_counts=True, axis=1
        )
        shares = 1 / (len(sizes) * sizes[kinds.ravel()])
        telling = rng.choice(self.n_symbols, (count, _FEW), p=shares)
        firsts = np.where(
            rng.random(count) < 0.5, telling[:, 0], rng.integers(self.n_symbols, size=count)
        )
        neighbours = (firsts[:, None] + np.arange(_FEW)) % self.n_symbols
        return np.where(
            rng.random(telling.shape) < rng.choice([0, 0.5, 1], (count, 1)), telling, neighbours
        )

    def walks(self, scale: float, longest: int) -> list[str]:
        """Random strings that stay out of traps, where nothing is left to see, then a suffix."""
        short = spread_lengths(self.rng, scaled(768, scale), 8, 64)
        lengths = np.append(short, long_lengths(self.rng, scaled(96, scale), longest))
        symbols, offsets = random_symbols(self.rng, self.n_symbols, lengths), offsets_of(lengths)
        _avoid_traps(self.machine.transitions, self.traps, self.machine.start, symbols, offsets)
        ends = picks(self.rng, self.suffixes, len(lengths))
        return [walk + end for walk, end in zip(unpack(symbols, offsets), ends, strict=True)]


@kernel
def _avoid_traps(
    transitions: NDArray[np.int32],
    traps: NDArray[np.bool_],
    start: int,
    symbols: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> None:
    n_symbols = transitions.shape[1]
    for string in range(len(offsets) - 1):
        state = start
        for position in range(offsets[string], offsets[string + 1]):
            if traps[state]:
                break
            for _ in range(n_symbols):
                if not traps[transitions[state, symbols[position]]]:
                    break
                symbols[position] = (symbols[position] + 1) % n_symbols
            state = transitions[state, symbols[position]]


def window_tests(
    function: MappingFunction, alphabet: Alphabet, rng: Generator, scale: float, longest: int
) -> list[str]:
    """Telling windows: cut short, after a few symbols, or after many."""
    count = scaled(min(4096, 2**20 // (function.depth + 1)), scale)
    codes = np.array([alphabet.index(bit) for bit in function.alphabet])
    symbols = codes[_decision_windows(function, rng, count)].ravel()
    windows = unpack(symbols, np.arange(count + 1) * function.depth)
    cuts = rng.integers(function.depth + 1, size=count).tolist()
    lengths = np.append(long_lengths(rng, scaled(96, scale), longest), rng.integers(8, size=count))
    before = random_strings(rng, len(alphabet), lengths)
    cut_short = [window[cut:] for window, cut in zip(windows[::3], cuts, strict=False)]
    return cut_short + [other + window for other, window in zip(before, windows, strict=False)]


def _decision_windows(function: MappingFunction, rng: Generator, count: int) -> NDArray[np.int32]:
    """Windows along the longest paths of a function's BDD, every other with one input flipped.

    These reach what random windows never do, such as forty ones in a row.
    """
    delay, *children = np.array(function.node_table.rows).T
    windows = rng.integers(2, size=(count, function.depth), dtype=np.int32)
    rows = np.arange(count)
    nodes = np.full(count, function.node_table.root)
    while (open_paths := delay[nodes] >= 0).any():
        rows, nodes = rows[open_paths], nodes[open_paths]
        columns = function.depth - 1 - delay[nodes]
        low, high = children[0][nodes], children[1][nodes]
        one_ends = (delay[low] < 0) != (delay[high] < 0)
        bits = np.where(one_ends, delay[low] < 0, windows[rows, columns])
        windows[rows, columns] = bits
        nodes = np.where(bits, high, low)
    if function.depth:
        flipped = np.arange(0, count, 2)
        windows[flipped, rng.integers(function.depth, size=len(flipped))] ^= 1
    return windows
