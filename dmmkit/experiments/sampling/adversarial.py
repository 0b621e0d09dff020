"""Draws pairs of strings that are one edit apart and have different labels.

An edit inserts, deletes or replaces one symbol. The first string of a pair comes from a balanced
draw, which takes equally many of each label. One pass back from its end gives the label of each of
its suffixes from every state of the target, and so the label of every string one edit away. The
second string is a random one of those whose label differs. Each string costs its length times the
number of states and symbols.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.strings import Strings, offsets_of
from dmmkit.experiments.sampling.balanced import Balanced
from dmmkit.experiments.sampling.population import is_new
from dmmkit.support.kernels import kernel

_FEWEST_TRIED = 64
"""Each round tries at least this many strings. If none gives a new pair, the draw ends, since the
pairs have run out or are too rare to find."""


def adversarial(pool: Balanced, count: int, rng: np.random.Generator, avoid: Strings) -> Strings:
    """Draw up to `count` different strings, none of them in `avoid`, with each pair adjacent."""
    tables, lengths = pool.tables, (pool.population.min_length, pool.population.max_length)
    found = avoid[:0]
    while (missing := count - len(found)) > 0:
        firsts = pool.draw(max(missing, _FEWEST_TRIED), rng, avoid + found)
        firsts = firsts.take(rng.permutation(len(firsts)))
        labels, packed = tables.labels(firsts), (firsts.symbols, firsts.offsets)
        edits = _edits(tables.table, tables.after, tables.start, *packed, labels, *lengths, rng)
        firsts, edits = firsts.take(edits[:, 0] >= 0), edits[edits[:, 0] >= 0]
        # This order puts each first string just before its edited copy.
        places = np.arange(2 * len(firsts)).reshape(2, -1).T
        both = firsts + _edited(firsts, edits)
        new = is_new(both.take(places.ravel()), avoid + found).reshape(-1, 2).all(axis=1)
        if not new.any():
            break
        found += both.take(places[new].ravel()[:missing])
    return found


def _edited(strings: Strings, edits: NDArray[np.int64]) -> Strings:
    """Apply to each string its own edit, a row (begin, end, symbol) as `_edits` gives it."""
    begins, ends = (strings.offsets[:-1] + edits[:, column] for column in (0, 1))
    adding, kept = edits[:, 2] >= 0, np.ones(len(strings.symbols), bool)
    kept[begins[ends > begins]] = False
    symbols = np.insert(strings.symbols, begins[adding], edits[adding, 2])
    lengths = strings.lengths + adding - (ends - begins)
    return Strings(
        symbols[np.insert(kept, begins[adding], True)], offsets_of(lengths), strings.alphabet
    )


@kernel
def _edits(
    table: NDArray[np.int32],
    after: NDArray[np.int32],
    start: int,
    symbols: NDArray[np.int32],
    offsets: NDArray[np.int64],
    labels: NDArray[np.int32],
    shortest: int,
    longest: int,
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """Choose for each string a random edit that changes its label and keeps its length in range.

    `after[state, symbol]` is the label of a string that ends with that transition. An edit is a row
    (begin, end, symbol): the symbol, or nothing if it is -1, replaces `string[begin:end]`. A row of
    -1 means that no edit will do.
    """
    edits = np.full((len(labels), 3), -1, np.int64)
    path = np.full(longest + 1, start, np.int32)
    rest, earlier = np.empty(len(table), np.int32), np.empty(len(table), np.int32)
    for string in range(len(labels)):
        word, seen = symbols[offsets[string] : offsets[string + 1]], 0
        for place in range(len(word)):
            path[place + 1] = table[path[place], word[place]]
        for end in range(len(word), -1, -1):  # `rest` is the label of `word[end:]` from each state.
            last = end == len(word)
            for begin in range(max(end - 1, 0), end + 1):
                state = path[begin]
                for symbol in range(-1 if begin < end and not last else 0, table.shape[1]):
                    if symbol < 0:
                        label = rest[state]
                    else:
                        label = after[state, symbol] if last else rest[table[state, symbol]]
                    length = len(word) - (end - begin) + (symbol >= 0)
                    if 0 <= label != labels[string] and shortest <= length <= longest:
                        seen += 1  # Keeping it with odds of 1 in `seen` makes the choice uniform.
                        if rng.random() * seen < 1:
                            edits[string, 0], edits[string, 1] = begin, end
                            edits[string, 2] = symbol
            for state in range(len(table) if end else 0):
                symbol = word[end - 1]
                earlier[state] = after[state, symbol] if last else rest[table[state, symbol]]
            rest, earlier = earlier, rest
    return edits
