"""Simulated annealing on lists of rules about patterns, towards the shortest description.

Each string is one bit of some words, so a pattern is matched on all of them at once, by the
shift-and method laid on its side: about a microsecond for a thousand short strings.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from dmmkit import Sample, kernel
from dmmkit_neural.markov.description import (
    Counts,
    Logs,
    below,
    helper,
    label_length,
    looseness,
    neighbours,
    tolerated,
)
from dmmkit_neural.markov.passes import Codes
from dmmkit_neural.markov.rules import (
    FIELDS,
    GAPS,
    JOINED,
    KEPT,
    LENGTH,
    MOST_PATTERNS,
    MOST_TIMES,
    NEGATED,
    SYMBOLS,
    TIMES,
    RuleMachine,
    Rules,
    change,
    machine_of,
    size_of,
)

Words = NDArray[np.uint64]
_ALL = ~uint64(0)
_RESTARTS, _RESTART_STRINGS = 8, 1500
_LAST_SHARE = 0.4
"""Of the work, for going on from the best restart, on all the strings."""
_USUAL_LENGTHS = 0.98
"""Every string takes as long as the longest, so those past this quantile are left out."""
_MOST_WORDS = 2**23


class _Bits(NamedTuple):
    has: Words
    """For each symbol and position, the strings that have it there."""
    present: Words
    columns: Counts
    """For each word, the column of `Counts` to which all its strings belong."""
    text: Codes

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> "_Bits":
        strings = sample.strings + neighbours(sample, rng)
        columns = np.concatenate([sample.codes, sample.codes + len(sample.classes)])
        words = -(-np.bincount(columns) // 64)
        places = np.empty(len(columns), np.int64)
        for column, end in enumerate(words.cumsum()):
            members = np.flatnonzero(columns == column)
            places[members] = 64 * (end - words[column]) + np.arange(len(members))
        word, bit, lengths = places // 64, 1 << (places % 64).astype(uint64), strings.lengths
        has = np.zeros((len(sample.alphabet), lengths.max(), words.sum()), uint64)
        positions = np.arange(lengths.sum()) - np.repeat(strings.offsets[:-1], lengths)
        np.add.at(has, (strings.symbols, positions, word.repeat(lengths)), bit.repeat(lengths))
        present = np.zeros(words.sum(), uint64)
        np.add.at(present, word, bit)
        return cls(has, present, np.arange(len(words)).repeat(words), sample.strings.symbols)


class _Annealed(NamedTuple):
    rules: Rules
    counts: Counts
    size: float
    length: float


def proposed(
    sample: Sample, work: float, rng: np.random.Generator
) -> tuple[RuleMachine, float] | None:
    """The machine of the best rules that about `work` nanoseconds find, and their size in nats."""
    n_symbols, n_classes = len(sample.alphabet), len(sample.classes)
    longest = np.quantile(sample.strings.lengths, _USUAL_LENGTHS, method="higher")
    room = 32 * (_MOST_WORDS // max(1, n_symbols * longest) - 2 * n_classes)
    sample = sample.take(np.flatnonzero(sample.strings.lengths <= longest)[: max(room, 0)])
    few = sample.take(slice(_RESTART_STRINGS))
    if not few.strings.symbols.size:
        return None
    bits, logs = _Bits.of(few, rng), Logs.up_to(len(sample) + n_symbols, n_classes)
    nothing, each = np.zeros((0, FIELDS), np.int32), work * (1 - _LAST_SHARE) / _RESTARTS
    starts = [Rules(nothing, np.full(n_symbols, bool(n % 2))) for n in range(_RESTARTS)]
    restarts = [_annealed(start, bits, logs, n_classes, each, rng) for start in starts]
    if len(sample) > len(few):
        bits = _Bits.of(sample, rng)
    best = min(restarts, key=lambda found: found.length)
    best = _annealed(best.rules, bits, logs, n_classes, work * _LAST_SHARE, rng)
    return machine_of(best.rules, best.counts.argmax(axis=1)), best.size


def _annealed(
    rules: Rules, bits: _Bits, logs: Logs, n_classes: int, work: float, rng: np.random.Generator
) -> _Annealed:
    patterns, visible = np.zeros((MOST_PATTERNS, FIELDS), np.int32), rules.visible.copy()
    patterns[: len(rules.patterns)] = rules.patterns
    counts, seed = np.zeros((MOST_PATTERNS + 1, 2 * n_classes), np.int64), rng.integers(2**31)
    length, size, count, cells = _anneal(
        patterns, len(rules.patterns), visible, bits, logs, counts, int(work), seed
    )
    return _Annealed(Rules(patterns[:count], visible), counts[:cells, :n_classes], size, length)


@kernel
def _anneal(
    best: Codes, count: int, best_visible: NDArray[np.bool_], bits: _Bits, logs: Logs,
    best_counts: Counts, work: int, seed: int,
) -> tuple[float, float, int, int]:  # fmt: skip
    """Improve the arrays in place. Returns length, size, and the patterns and cells used."""
    np.random.seed(seed)
    n_symbols, longest, n_words = bits.has.shape
    current, trial, counts = best.copy(), best.copy(), best_counts.copy()
    current[:, KEPT] = -1
    passing, visible = np.full((2, longest, n_words), _ALL), np.full(n_symbols, False)
    for symbol in range(n_symbols):
        if best_visible[symbol]:
            _toggle(symbol, visible, bits, passing)
    matches, fresh = (
        np.empty((MOST_PATTERNS, n_words), uint64),
        np.empty((MOST_PATTERNS, n_words), uint64),
    )
    layers, spare = (
        np.empty((2, longest + 1, n_words), uint64),
        np.empty((MOST_TIMES + 1, n_words), uint64),
    )
    used, sums = np.empty(n_symbols, np.int32), np.empty((2, counts.shape[1]), np.int64)
    length, result, done = np.inf, (np.inf, 0.0, 0, 0), 0
    while not done or done < work:
        _copy(current, trial)
        tried, toggled, again = count, -1, done > 0
        if again and count and not below(12):
            toggled, again, trial[:, KEPT] = below(n_symbols), False, -1
            _toggle(toggled, visible, bits, passing)
        while again:
            tried, again = change(trial, tried, bits.text), not below(3)
        for row in range(tried):
            pattern = trial[row]
            if pattern[KEPT] < 0:
                _match(pattern, bits.has, passing, layers, spare, fresh[row])
                done += (pattern[LENGTH] + pattern[TIMES]) * longest * (8 + n_words) // 4
            else:
                for word in range(n_words):
                    fresh[row, word] = matches[pattern[KEPT], word]
            pattern[KEPT] = row
        cells = _tally(trial[:tried], fresh, bits, spare, counts)
        done += 400 + n_symbols + cells * (n_words + 2 * counts.shape[1])
        size = size_of(trial[:tried], visible, logs, used)
        found = size + label_length(counts[:cells], logs) + looseness(counts[:cells], sums)
        if found < length + tolerated(done / max(work, done)):
            length, count, current, trial, matches, fresh = (
                found,
                tried,
                trial,
                current,
                fresh,
                matches,
            )
            if found < result[0]:
                result = found, size, count, cells
                _copy(current, best)
                _copy(counts, best_counts)
                _copy(visible, best_visible)
        elif toggled >= 0:
            _toggle(toggled, visible, bits, passing)
    return result


@helper
def _toggle(symbol: int, visible: NDArray[np.bool_], bits: _Bits, passing: Words) -> None:
    """`passing[gap, position]` holds the strings whose match under way survives that position."""
    visible[symbol] = not visible[symbol]
    for position in range(passing.shape[1]):
        for word in range(passing.shape[2]):
            passing[0, position, word] ^= bits.has[symbol, position, word]


@helper
def _match(
    pattern: Codes, has: Words, passing: Words, layers: Words, times: Words, matched: Words
) -> None:
    """A layer holds, before each position, the strings that have matched so many symbols."""
    longest, n_words = has.shape[1:]
    length, layer, stays = pattern[LENGTH], layers[0], passing[pattern[GAPS]]
    layer[0] = _ALL
    for position in range(longest):
        for word in range(n_words):
            layer[position + 1, word] = layer[position, word] & stays[position, word]
    before, wanted = layer, has[0]
    for place in range(length):
        before, layer = layer, layers[~place & 1]
        wanted, stays = has[pattern[SYMBOLS + place]], passing[pattern[GAPS + place + 1]]
        layer[0] = 0
        for position in range(longest):
            for word in range(n_words):
                advanced = before[position, word] & wanted[position, word]
                layer[position + 1, word] = advanced | layer[position, word] & stays[position, word]
    needed = pattern[TIMES] if pattern[TIMES] > 1 else 0
    times[0], times[1 : needed + 1] = _ALL, 0  # Row n: the strings with n whole matches so far.
    for position in range(longest if needed else 0):
        for n in range(needed, 0, -1):
            for word in range(n_words):
                times[n, word] |= (
                    times[n - 1, word] & before[position, word] & wanted[position, word]
                )
    for word in range(n_words):
        matched[word] = layer[longest, word] & times[needed, word]


@helper
def _tally(patterns: Codes, matches: Words, bits: _Bits, spare: Words, counts: Counts) -> int:
    """Count the strings of each rule, and last of none. Returns the number of those cells."""
    left, holding, cell = spare[0], spare[1], 0
    for word in range(len(left)):
        left[word] = holding[word] = bits.present[word]
    for row in range(len(patterns) + 1):
        if row < len(patterns):
            negation = _ALL if patterns[row, NEGATED] else uint64(0)
            for word in range(len(left)):
                holding[word] &= matches[row, word] ^ negation
            if patterns[row, JOINED]:
                continue
        counts[cell] = 0
        for word in range(len(left)):
            counts[cell, bits.columns[word]] += _ones(holding[word])
            left[word] = holding[word] = left[word] & ~holding[word]
        cell += 1
    return cell


@helper
def _ones(word: np.uint64) -> int:
    """The compiler knows this loop, and makes it one instruction."""
    count = 0
    while word:
        word, count = word & (word - uint64(1)), count + 1
    return count


@helper
def _copy(source: NDArray[np.generic], target: NDArray[np.generic]) -> None:
    for place in range(source.size):
        target.flat[place] = source.flat[place]
