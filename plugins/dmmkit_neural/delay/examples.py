"""A sample as a delay network sees it, and what that alone says about which inputs matter.

A network of depth d sees only a string's window: its last d symbols. The symbol at delay 0 is the
newest. A set of delays is "consistent" if strings that agree at those delays always have the same
label. Each such question hashes the strings' symbols and sorts the hashes, with no training.
"""

from bisect import bisect_left
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit import Sample, limits
from dmmkit_neural.delay.network import Delays, symbols_at
from dmmkit_neural.limits import TRAINING_INPUTS

_CHANCE_BITS = 12  # With this margin, `confirms` passes wrong delays about once in 4,000 times.
# Two windows are near copies if they differ at no more than this share of the delays that are not
# being tested. Unrelated windows differ at about half of them or more.
_NEAR_COPY = 1 / 8
# Any dozen informative delays tell nearly all of a noisy sample's strings apart, and the few that
# still agree mostly share their label. So at least this share of the windows must be predicted.
_LEAST_PREDICTED = 1 / 5
_CHUNK_SYMBOLS = 2**18  # Windows are cut in chunks of this size, to bound the temporary arrays.


class Examples:
    """A sample, with `windows[string, delay]`, which is symbol 0 before a string's start.

    If `padded`, the network cannot tell a short string from the same string after some 0s. A
    string's "key" is the hash of its symbols at some delays.
    """

    def __init__(self, sample: Sample, depth: int, padded: bool = True) -> None:
        TRAINING_INPUTS.check(len(sample) * depth, "Training needs {} inputs")
        self.sample, self.delays, self.padded = sample, np.arange(depth), padded
        self.windows = np.empty((len(sample), depth), np.min_scalar_type(len(sample.alphabet)))
        step = max(1, _CHUNK_SYMBOLS // depth)
        for begin in range(0, len(sample), step):
            rows = slice(begin, begin + step)
            self.windows[rows] = symbols_at(sample.strings, self.delays, rows)

    def consistent(self, delays: Delays | None = None) -> bool:
        """Say whether these delays, or by default all of them, are consistent."""
        keys = self._keys(self.delays if delays is None else delays)
        # Adding the labels makes more distinct keys only if some key has two labels.
        return _count_distinct(keys + self.sample.codes.astype(np.uint64)) == _count_distinct(keys)

    def consistent_prefix(self, ranked: Delays) -> Delays:
        """Return the shortest consistent prefix of a list of delays, or else the whole list."""
        count = bisect_left(range(len(ranked)), True, key=lambda n: self.consistent(ranked[:n]))
        return ranked[:count]

    def confirms(self, delays: Delays) -> bool:
        """Say whether the labels follow from these delays too often for that to be chance.

        If a window agrees at the delays with an earlier one, its label could have been predicted.
        Those labels must hold clearly more bits than it takes to name the delays. A near copy does
        not count: real data has many, and they share their label whichever delays matter.
        """
        shares = np.unique(self.sample.codes, return_counts=True)[1] / len(self.sample)
        if len(shares) == 1:
            return not len(delays)
        keys, depth = self._keys(delays), len(self.delays)
        order = np.lexsort((self._window_keys, keys))  # Equal windows are then side by side.
        pairs = np.flatnonzero(np.diff(keys[order]) == 0)
        differences = (self.windows[order[pairs]] != self.windows[order[pairs + 1]]).sum(axis=1)
        predicted = np.count_nonzero(differences > _NEAR_COPY * (depth - len(delays)))
        if predicted < _LEAST_PREDICTED * _count_distinct(self._window_keys):
            return False
        entropy = -shares @ np.log2(shares)
        # Naming k of the delays takes log2(depth choose k) bits.
        naming = sum(np.log2((depth - n) / (n + 1)) for n in range(len(delays)))
        return bool(predicted * entropy >= naming + _CHANCE_BITS) and self.consistent(delays)

    def without_repeats(self, delays: Delays) -> "Examples":
        """Keep one string for each way to fill these delays, provided that they are consistent."""
        if not self.consistent(delays):
            return self
        rows = np.sort(np.unique(self._keys(delays), return_index=True)[1])
        return Examples(self.sample.take(rows), len(self.delays), self.padded)

    def _keys(self, delays: Delays) -> NDArray[np.uint64]:
        """Hash each string's symbols at the delays. A collision can only misguide training."""
        keys = np.einsum("sd,d->s", self.windows[:, delays], self._multipliers[delays])
        if not self.padded:  # The key then has the length too, capped at the depth of the delays.
            reached = np.minimum(self.sample.strings.lengths, delays.max(initial=-1) + 1)
            keys += reached.astype(np.uint64) * self._multipliers[-1]
        return keys

    @cached_property
    def _multipliers(self) -> NDArray[np.uint64]:
        """A key is a weighted sum, with a random weight for each delay and one for the length."""
        return np.random.default_rng(0).integers(2**64, size=len(self.delays) + 1, dtype=np.uint64)

    @cached_property
    def _window_keys(self) -> NDArray[np.uint64]:
        return self._keys(self.delays)


def _count_distinct(keys: NDArray[np.uint64]) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def likely_depths(sample: Sample, padded: bool) -> list[int]:
    """List the depths at which to train in turn. If none is consistent, list the greatest.

    Long random strings all have different windows at any depth past about twice the logarithm of
    their number. So the least consistent depth is trusted only if deeper windows confirm it.
    Otherwise the depths start at twice that, and grow fourfold up to the longest string's length.
    """
    longest = min(max(1, int(sample.strings.lengths.max())), limits.DEPTH.value)
    depth = min(16, longest)  # Deep windows are costly to cut, so shallow ones are tried first.
    while not (examples := Examples(sample, depth, padded)).consistent() and depth < longest:
        depth = min(4 * depth, longest)
    depth = max(1, len(examples.consistent_prefix(examples.delays)))
    deeper = Examples(sample, min(2 * depth + 16, longest), padded)
    if deeper.confirms(np.arange(depth)):
        return [depth]
    depths, depth = [], 2 * depth
    while depth < 2 / 3 * longest:  # A depth near the longest would save too little to try.
        depths.append(depth)
        depth *= 4
    return [*depths, longest]
