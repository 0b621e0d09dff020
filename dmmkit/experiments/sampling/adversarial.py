"""Draws pairs of strings that are one edit apart and have different labels.

An edit inserts or replaces one symbol, or deletes any but the last. The first string of a pair
comes from a balanced draw, which takes equally many of each label. One pass back from its end gives
the label of each of its suffixes from every state of the target, and so the label after every edit.
The second string is a random edit whose label differs. Each string costs its length times the
number of states and symbols.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.strings import Strings, offsets_of
from dmmkit.experiments.sampling.balanced import Balanced, Counts
from dmmkit.experiments.sampling.population import is_new
from dmmkit.support.kernels import kernel

Codes = NDArray[np.int32]

_FEWEST_TRIED = 64
"""Each round tries at least this many strings. If none gives a new pair, the draw ends, since the
pairs have run out or are too rare to find."""


def adversarial(pool: Balanced, count: int, rng: np.random.Generator, avoid: Strings) -> Strings:
    """Draw up to `count` different strings, none of them in `avoid`, with each pair adjacent.

    `pool` makes the balanced draws. It has the target machine and the range of lengths.
    """
    tables = pool.machine.transitions, pool.final_labels
    bounds = pool.population.min_length, pool.population.max_length
    found = pool.population.no_strings
    while (missing := count - len(found)) > 0:
        firsts = pool.draw(max(missing, _FEWEST_TRIED), rng, avoid=avoid + found)
        firsts = firsts.take(rng.permutation(len(firsts)))
        labels = pool.machine.final_outputs(firsts)
        symbols, lengths = _pairs(tables, (firsts.symbols, firsts.offsets), labels, bounds, rng)
        pairs = Strings(symbols, offsets_of(lengths), firsts.alphabet)
        both_new = is_new(pairs, avoid + found).reshape(-1, 2).all(axis=1)
        if not both_new.any():
            break
        found += pairs.take(both_new.repeat(2))[:missing]
    return found


@kernel
def _pairs(
    tables: tuple[Codes, Codes],
    strings: tuple[Codes, Counts],
    labels: Codes,
    bounds: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[Codes, Counts]:
    """Follow each string by an edit of it whose label differs and whose length is within bounds.

    Return the symbols and the lengths of the pairs. A string with no such edit is left out. The
    tables give the next state, and the label of a string that ends with that transition. An edit
    puts a symbol, or nothing if that is -1, in the place of `word[begin:end]`. That stretch is
    empty for an insertion, and otherwise one symbol. A label of -1 means that there is none.
    """
    table, final_labels = tables
    symbols, offsets = strings
    shortest, longest = bounds
    pairs = np.empty(2 * len(symbols) + len(labels), np.int32)
    lengths, n_strings, n_symbols = np.empty(2 * len(labels), np.int64), 0, 0
    path = np.zeros(longest + 1, np.int32)  # The state after each prefix. The start is 0.
    rest = np.empty(len(table), np.int32)  # The label that `word[end:]` gives from each state.
    for string in range(len(labels)):
        word = symbols[offsets[string] : offsets[string + 1]]
        n_edits, edit = 0, (0, 0, 0)
        for place in range(len(word)):
            path[place + 1] = table[path[place], word[place]]
        for end in range(len(word), -1, -1):
            is_last = end == len(word)
            for begin in range(max(end - 1, 0), end + 1):
                state = path[begin]
                may_delete = begin < end and not is_last  # An empty suffix has no label in `rest`.
                for symbol in range(-1 if may_delete else 0, table.shape[1]):
                    if symbol < 0:
                        label = rest[state]
                    elif is_last:
                        label = final_labels[state, symbol]
                    else:
                        label = rest[table[state, symbol]]
                    length = len(word) - (end - begin) + (0 if symbol < 0 else 1)
                    if label >= 0 and label != labels[string] and shortest <= length <= longest:
                        n_edits += 1
                        if rng.random() * n_edits < 1:  # Reservoir sampling: the choice is uniform.
                            edit = begin, end, symbol
            if end:
                previous = word[end - 1]
                rest = final_labels[:, previous].copy() if is_last else rest[table[:, previous]]
        if n_edits:
            begin, end, symbol = edit
            put = np.full(0 if symbol < 0 else 1, symbol, np.int32)
            pair = np.concatenate((word, word[:begin], put, word[end:]))
            pairs[n_symbols : n_symbols + len(pair)] = pair
            lengths[n_strings], lengths[n_strings + 1] = len(word), len(pair) - len(word)
            n_strings, n_symbols = n_strings + 2, n_symbols + len(pair)
    return pairs[:n_symbols], lengths[:n_strings]
