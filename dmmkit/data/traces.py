"""The prefixes of packed strings, for samples that have a label at each step.

The symbols of all strings lie in one array, `Strings.symbols`, and a step is a position in it.
Each step ends one prefix: its own string up to and including that symbol.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.data.strings import Strings, check_size, offsets_of

_BATCH_SYMBOLS = 2**22  # The prefixes are written out in batches, of some tens of megabytes each.


def prefix_lengths(strings: Strings) -> NDArray[np.int64]:
    """For each step, the length of the prefix that it ends."""
    return np.arange(1, len(strings.symbols) + 1) - np.repeat(strings.offsets[:-1], strings.lengths)


def prefixes(strings: Strings, steps: NDArray[np.int64], lengths: NDArray[np.int64]) -> Strings:
    """The prefixes that end at these steps, and have these lengths."""
    check_size(len(steps), int(lengths.sum()))
    offsets = offsets_of(lengths)
    # A prefix ends before `offset` in the result and before `step + 1` in `strings`, so all its
    # symbols are shifted by the difference.
    positions = np.repeat(steps + 1 - offsets[1:], lengths) + np.arange(offsets[-1])
    return Strings(strings.symbols[positions], offsets, strings.alphabet)


def at_each_step(
    answer: Callable[[Strings], NDArray[np.int32]], strings: Strings
) -> NDArray[np.int32]:
    """The answers for all prefixes, from a function of whole strings. The cost is quadratic."""
    lengths = prefix_lengths(strings)
    limits.SYMBOLS.check(int(lengths.sum()), "The prefixes of the traces hold {} symbols")
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // _BATCH_SYMBOLS)) + 1
    batches = np.split(np.arange(len(lengths)), cuts)
    return np.concatenate([answer(prefixes(strings, each, lengths[each])) for each in batches])
