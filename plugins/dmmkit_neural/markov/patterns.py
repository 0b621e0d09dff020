"""The `patterns` source of `hmm`: simulated annealing on a list of rules about patterns.

A pattern is a row of symbols with optional gaps, such as "contains ab, and later c". A rule is some
patterns that must all hold, and all patterns skip the symbols that are not "visible". A string's
cell is the first rule that holds for it, and a cell predicts its commonest label. The search
minimizes the description length: the size of the rules, plus the length of the labels, less a
saving if the strings fit better than their neighbours (copies with a few symbols changed).

A set of strings is held as one bit for each string, in 64-bit words. A pattern is then matched on
all the strings at once with `&` and `|`, as in the shift-and method, which takes about a
microsecond for a thousand short strings. A pattern is a numpy record. It has flags for the `gaps`
around its `symbols`, must match so many `times`, and may be `joined` to the next one in a rule.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from dmmkit import Sample, kernel
from dmmkit_neural.markov.annealing import allowance, copy_array, one_in, random_below
from dmmkit_neural.markov.description import (
    Counts,
    LogTables,
    contrast_saving,
    label_length,
    neighbours,
)
from dmmkit_neural.markov.forward_backward import Codes
from dmmkit_neural.markov.rules import (
    MOST_PATTERNS,
    MOST_TIMES,
    PATTERN,
    Patterns,
    RuleMachine,
    Rules,
    machine_of,
    mutate,
    size_in_nats,
)
from dmmkit_neural.simd import inlined, subroutine

Words = NDArray[np.uint64]
_ALL = ~uint64(0)
_RESTARTS = 8  # Annealing often sticks on a wrong first rule, so several short runs beat one.
_RESTART_STRINGS = 1500  # The short runs use no more strings than this, to take more steps.
_LAST_SHARE = 0.4  # This share of the work goes on from the best short run, on all the strings.
_LENGTH_QUANTILE = 0.98  # Every string costs as much as the longest, so outliers are left out.
_MOST_WORDS = 2**23  # The sample is cut to fit in this many words, which take 64 MB.
_UNMATCHED = -1  # A pattern's field `cached` is its row among the last matches, or else this.
_NO_SYMBOL = -1  # Returned by a change that toggled no symbol's visibility.


class _BitSample(NamedTuple):
    """The strings and their neighbours as bits. Each word holds only one label of one of them."""

    has: Words
    """`has[symbol, position]` is the set of strings that have that symbol there."""
    present: Words
    """The bits that stand for a string. The last word of each label has some to spare."""
    columns: Counts
    """Each word's column of the counts: its label, plus the number of labels for neighbours."""
    text: Codes
    """All the sample's symbols, from which new ones for the patterns are drawn."""
    n_classes: int

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> "_BitSample":
        strings = sample.strings + neighbours(sample, rng)
        columns = np.concatenate([sample.codes, sample.codes + len(sample.classes)])
        words = (np.bincount(columns) + 63) // 64  # How many words each column takes.
        places = np.empty(len(columns), np.int64)  # The bit that stands for each string.
        for column, end in enumerate(words.cumsum()):
            members = np.flatnonzero(columns == column)
            places[members] = 64 * (end - words[column]) + np.arange(len(members))
        word, bit, lengths = places // 64, 1 << (places % 64).astype(uint64), strings.lengths
        has = np.zeros((len(sample.alphabet), lengths.max(), words.sum()), uint64)
        positions = np.arange(lengths.sum()) - np.repeat(strings.offsets[:-1], lengths)
        np.add.at(has, (strings.symbols, positions, word.repeat(lengths)), bit.repeat(lengths))
        present = np.zeros(words.sum(), uint64)
        np.add.at(present, word, bit)
        word_columns = np.arange(len(words)).repeat(words)
        return cls(has, present, word_columns, sample.strings.symbols, len(sample.classes))


class _Annealed(NamedTuple):
    rules: Rules
    counts: Counts
    """The number of strings in each cell, by label."""
    size: float  # The nats that describe the rules.
    length: float  # The whole description length, in nats.


def proposed(
    sample: Sample, work: float, rng: np.random.Generator
) -> tuple[RuleMachine, float] | None:
    """Search for about `work` nanoseconds. Return the best rules' machine, and their size in nats.

    The sample must be in random order. The result is None if it has no symbols to make patterns of.
    """
    n_symbols, n_classes = len(sample.alphabet), len(sample.classes)
    longest = np.quantile(sample.strings.lengths, _LENGTH_QUANTILE, method="higher")
    # A word holds 32 strings, when each one's neighbour is counted.
    room = 32 * (_MOST_WORDS // max(1, n_symbols * longest) - 2 * n_classes)
    sample = sample.take(np.flatnonzero(sample.strings.lengths <= longest)[: max(room, 0)])
    few = sample.take(slice(_RESTART_STRINGS))
    if not few.strings.symbols.size:
        return None
    bits, logs = _BitSample.of(few, rng), LogTables.up_to(len(sample) + n_symbols, n_classes)
    no_patterns, short_work = np.zeros(0, PATTERN), work * (1 - _LAST_SHARE) / _RESTARTS
    # Half of the runs start with every symbol visible, and half with none.
    starts = [Rules(no_patterns, visible=np.full(n_symbols, n % 2 == 1)) for n in range(_RESTARTS)]
    restarts = [_annealed(start, bits, logs, short_work, rng) for start in starts]
    if len(sample) > len(few):
        bits = _BitSample.of(sample, rng)
    best = min(restarts, key=lambda found: found.length)
    best = _annealed(best.rules, bits, logs, work * _LAST_SHARE, rng)
    return machine_of(best.rules, best.counts.argmax(axis=1)), best.size


def _annealed(
    rules: Rules, bits: _BitSample, logs: LogTables, work: float, rng: np.random.Generator
) -> _Annealed:
    patterns, visible = np.zeros(MOST_PATTERNS + 1, PATTERN), rules.visible.copy()  # One is spare.
    patterns[: len(rules.patterns)] = rules.patterns
    counts, seed = np.zeros((MOST_PATTERNS + 1, 2 * bits.n_classes), np.int64), rng.integers(2**31)
    length, size, n_patterns, n_cells = _anneal(
        patterns, len(rules.patterns), visible, bits, logs, counts, int(work), seed
    )
    found = Rules(patterns[:n_patterns], visible)
    return _Annealed(found, counts[:n_cells, : bits.n_classes], size, length)


@kernel
def _anneal(
    best: Patterns, n_patterns: int, best_visible: NDArray[np.bool_], bits: _BitSample,
    logs: LogTables, best_counts: Counts, work: int, seed: int,
) -> tuple[float, float, int, int]:  # fmt: skip
    """Improve the first `n_patterns` of `best` in place, for about `work` nanoseconds.

    Each step changes a copy of the `current` patterns, the `trial`, and keeps it unless it makes
    the description longer by more than a random allowance. The three `best` arrays get the shortest
    that was met. Returns its description length, its size, and its numbers of patterns and cells.
    `spent` adds up estimates of the time, so that the result does not depend on a clock.
    """
    np.random.seed(seed)
    n_symbols, longest, n_words = bits.has.shape
    current, trial, counts = best.copy(), best.copy(), best_counts.copy()
    current["cached"][:] = _UNMATCHED
    skippable, visible = np.full((2, longest, n_words), _ALL), np.full(n_symbols, False)
    for symbol in range(n_symbols):
        if best_visible[symbol]:
            _toggle(symbol, visible, bits, skippable)
    matches = np.empty((MOST_PATTERNS, n_words), uint64)  # The strings that each pattern matches.
    trial_matches = np.empty((MOST_PATTERNS, n_words), uint64)
    # Subroutines cannot allocate, so these four are their scratch space.
    layers = np.empty((2, longest + 1, n_words), uint64)
    spare = np.empty((MOST_TIMES + 1, n_words), uint64)
    used, sums = np.empty(n_symbols, np.int32), np.empty((3, bits.n_classes), np.int64)

    length = best_length = np.inf
    result, spent = (best_length, 0.0, 0, 0), 0
    while spent == 0 or spent < work:
        copy_array(current, trial)
        n_trial, toggled = n_patterns, _NO_SYMBOL
        if spent > 0:  # The first step measures the rules unchanged.
            n_trial, toggled = _change(trial, n_patterns, visible, bits, skippable)
        patterns = trial[:n_trial]
        spent += _match_all(patterns, bits.has, skippable, layers, spare, matches, trial_matches)
        n_cells = _count_labels(patterns, trial_matches, bits, spare, counts)
        spent += 400 + n_symbols + n_cells * (n_words + 2 * counts.shape[1])
        size = size_in_nats(patterns, visible, logs, used)
        trial_length = size + label_length(counts[:n_cells], logs)
        trial_length -= contrast_saving(counts[:n_cells], trial_length, logs, sums)
        if trial_length < length + allowance(spent / max(work, spent)):
            length, n_patterns = trial_length, n_trial
            current, trial = trial, current
            matches, trial_matches = trial_matches, matches
            if length < best_length:
                best_length, result = length, (length, size, n_patterns, n_cells)
                copy_array(current, best)
                copy_array(counts, best_counts)
                copy_array(visible, best_visible)
        elif toggled != _NO_SYMBOL:  # Visibility has no trial copy, so its change must be undone.
            _toggle(toggled, visible, bits, skippable)
    return result


@inlined
def _change(
    patterns: Patterns, count: int, visible: NDArray[np.bool_], bits: _BitSample, skippable: Words
) -> tuple[int, int]:
    """Change the first `count` patterns at random, or else toggle whether a symbol is visible.

    Returns the new number of patterns, and the symbol that was toggled or `_NO_SYMBOL`.
    """
    if count and one_in(12):  # This is rare because every pattern is matched anew.
        symbol = random_below(len(visible))
        _toggle(symbol, visible, bits, skippable)
        for pattern in patterns:
            pattern.cached = _UNMATCHED
        return count, symbol
    count = mutate(patterns, count, bits.text)
    while one_in(3):  # Some gains need several changes at once.
        count = mutate(patterns, count, bits.text)
    return count, _NO_SYMBOL


@inlined
def _match_all(
    patterns: Patterns, has: Words, skippable: Words, layers: Words, spare: Words,
    old_matches: Words, matches: Words,
) -> int:  # fmt: skip
    """Set each row of `matches` to the strings that match that pattern. Return the work done.

    A pattern that has not changed copies its row of `old_matches`, even if it has moved since.
    """
    (longest, n_words), work = has.shape[1:], 0
    for row in range(len(patterns)):
        pattern = patterns[row]
        if pattern.cached == _UNMATCHED:
            _match(pattern, has, skippable, layers, spare, matches[row])
            work += (pattern.length + pattern.times) * longest * (8 + n_words) // 4
        else:
            copy_array(old_matches[pattern.cached], matches[row])
        pattern.cached = row
    return work


@subroutine
def _toggle(symbol: int, visible: NDArray[np.bool_], bits: _BitSample, skippable: Words) -> None:
    """Make a symbol visible or invisible. A match passes over invisible symbols.

    `skippable[gap, position]` is the set of strings in which a match may pass over that position.
    In a gap that is all of them. Elsewhere it is those that have ended or have an invisible symbol.
    """
    visible[symbol] = not visible[symbol]
    for position in range(skippable.shape[1]):
        for word in range(skippable.shape[2]):
            skippable[0, position, word] ^= bits.has[symbol, position, word]


@subroutine
def _match(
    pattern: np.record, has: Words, skippable: Words, layers: Words, times: Words, matched: Words
) -> None:
    """Set `matched` to the strings that match a pattern, leaving any negation to the caller.

    For each symbol of the pattern in turn, `layer[position]` is the set of strings that have
    matched the pattern so far just before that position. A string enters it by having the `wanted`
    symbol where it was in the layer `before`, and `stays` in it over what may be skipped. `layers`
    and `times` are scratch space. `pattern.gaps[i]` is 1 if a gap precedes symbol i, or the end.
    """
    longest, n_words = has.shape[1:]
    layer, stays = layers[0], skippable[pattern.gaps[0]]
    layer[0] = _ALL
    for position in range(longest):
        for word in range(n_words):
            layer[position + 1, word] = layer[position, word] & stays[position, word]
    before, wanted = layer, has[0]
    for place in range(pattern.length):
        before, layer = layer, layers[(place + 1) % 2]
        wanted, stays = has[pattern.symbols[place]], skippable[pattern.gaps[place + 1]]
        layer[0] = 0
        for position in range(longest):
            for word in range(n_words):
                advanced = before[position, word] & wanted[position, word]
                layer[position + 1, word] = advanced | layer[position, word] & stays[position, word]
    needed = pattern.times if pattern.times > 1 else 0  # A single match needs no counting.
    times[0], times[1 : needed + 1] = _ALL, 0  # Row n: the strings with n whole matches so far.
    for position in range(longest if needed else 0):
        for n in range(needed, 0, -1):
            for word in range(n_words):
                completed = before[position, word] & wanted[position, word]
                times[n, word] |= times[n - 1, word] & completed
    for word in range(n_words):
        matched[word] = layer[longest, word] & times[needed, word]


@subroutine
def _count_labels(
    patterns: Patterns, matches: Words, bits: _BitSample, spare: Words, counts: Counts
) -> int:
    """Count the labels in each rule's cell, then in that of no rule. Return how many cells.

    `left` is the strings that no rule has taken, and `holding` those that this rule still may.
    """
    left, holding, cell = spare[0], spare[1], 0
    for word in range(len(left)):
        left[word] = holding[word] = bits.present[word]
    for row in range(len(patterns) + 1):
        if row < len(patterns):
            negation = _ALL if patterns[row].negated else uint64(0)
            for word in range(len(left)):
                holding[word] &= matches[row, word] ^ negation
            if patterns[row].joined:
                continue
        counts[cell] = 0
        for word in range(len(left)):
            counts[cell, bits.columns[word]] += _count_bits(holding[word])
            left[word] = holding[word] = left[word] & ~holding[word]
        cell += 1
    return cell


@subroutine
def _count_bits(word: np.uint64) -> int:
    """Count the ones in a word. The compiler knows this loop, and makes it one instruction."""
    count = 0
    while word:
        word, count = word & (word - uint64(1)), count + 1
    return count
