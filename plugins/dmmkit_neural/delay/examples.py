"""A sample as a delay network sees it, and what that alone says about which inputs matter.

A network of depth d sees only a string's window: its last d symbols. The symbol at delay 0 is the
newest. A set of delays is "consistent" if strings that agree at those delays always have the same
label. Each such question hashes the strings' symbols and sorts the hashes, with no training.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit import Sample, Strings, limits
from dmmkit_neural.delay.network import symbols_at
from dmmkit_neural.limits import TRAINING_INPUTS

Delays = NDArray[np.int64]
_CHANCE_BITS = 12  # A wrong set of delays is then confirmed by chance about once in 4,000 times.
_CHUNK_SYMBOLS = 2**18  # Windows are cut in chunks of this size, to bound the temporary arrays.


@dataclass(frozen=True, eq=False)
class Examples:
    """The window, the length and the label of each string."""

    windows: NDArray[np.unsignedinteger]
    """For each string, its symbol at each delay, newest first, and 0 before its start."""
    lengths: NDArray[np.int64]
    labels: NDArray[np.bool_]
    padded: bool
    """Whether the network cannot tell a short string from the same string after some 0s."""

    @classmethod
    def of(cls, sample: Sample, depth: int, padded: bool = True) -> "Examples":
        TRAINING_INPUTS.check(len(sample) * depth, "Training needs {} inputs")
        windows = np.empty((len(sample), depth), np.min_scalar_type(len(sample.alphabet)))
        step = max(1, _CHUNK_SYMBOLS // depth)
        for begin in range(0, len(sample), step):
            rows = slice(begin, begin + step)
            windows[rows] = symbols_at(sample.strings, np.arange(depth), rows)
        return cls(windows, np.minimum(sample.strings.lengths, depth), sample.labels, padded)

    @property
    def delays(self) -> Delays:
        return np.arange(self.windows.shape[1])

    def consistent(self, delays: Delays) -> bool:
        """Say whether strings that agree at these delays always have the same label."""
        keys = self._keys(delays)
        return _distinct(keys + self.labels) == _distinct(keys)

    def consistent_prefix(self, ranked: Delays) -> Delays:
        """Return the shortest consistent prefix of a list of delays, or else the whole list."""
        count = bisect_left(range(len(ranked)), True, key=lambda n: self.consistent(ranked[:n]))
        return ranked[:count]

    def confirms(self, delays: Delays) -> bool:
        """Say whether the labels follow from these delays too often for that to be chance.

        If a window agrees at the delays with an earlier, different one, its label could have been
        predicted. Those labels must hold clearly more bits than it takes to name the delays.
        """
        share = self.labels.mean()
        if share in (0, 1):
            return not len(delays)
        entropy = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
        predicted = self._n_windows - _distinct(self._keys(delays))
        naming = sum(np.log2((len(self.delays) - n) / (n + 1)) for n in range(len(delays)))
        return predicted * entropy >= naming + _CHANCE_BITS and self.consistent(delays)

    def without_repeats(self, delays: Delays) -> "Examples":
        """Keep one string for each way to fill these delays, provided that they are consistent."""
        if not self.consistent(delays):
            return self
        rows = np.sort(np.unique(self._keys(delays), return_index=True)[1])
        return replace(
            self, windows=self.windows[rows], lengths=self.lengths[rows], labels=self.labels[rows]
        )

    def _keys(self, delays: Delays) -> NDArray[np.uint64]:
        """Hash each string's symbols at the delays. A collision can only misguide training."""
        keys = np.einsum("sd,d->s", self.windows[:, delays], self._multipliers[delays])
        if not self.padded:
            reached = np.minimum(self.lengths, delays.max(initial=-1) + 1)
            keys += reached.astype(np.uint64) * self._multipliers[-1]
        return keys

    @cached_property
    def _multipliers(self) -> NDArray[np.uint64]:
        return np.random.default_rng(0).integers(2**64, size=len(self.delays) + 1, dtype=np.uint64)

    @cached_property
    def _n_windows(self) -> int:
        return _distinct(self._keys(self.delays))


def _distinct(keys: NDArray[np.uint64]) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def after_window(sample: Sample, window: Sequence[int]) -> Sample:
    """Put the same symbols before each string of a sample."""
    if not any(window):
        return sample
    strings, count = sample.strings, len(sample)
    limits.SYMBOLS.check(count * len(window), "The start windows would hold {} symbols")
    places = strings.offsets[:-1].repeat(len(window))
    symbols = np.insert(strings.symbols, places, np.tile(window, count))
    offsets = strings.offsets + len(window) * np.arange(count + 1)
    return Sample(Strings(symbols, offsets, sample.alphabet), sample.labels)


def least_depth(sample: Sample, padded: bool) -> int | None:
    """Find the least depth at which no window has both labels, if there is one."""
    longest = greatest_depth(sample)
    depth = min(16, longest)  # Deep windows are costly to cut, so shallow ones are tried first.
    while not (examples := Examples.of(sample, depth, padded)).consistent(examples.delays):
        if depth == longest:
            return None
        depth = min(4 * depth, longest)
    return max(1, len(examples.consistent_prefix(examples.delays)))


def likely_depths(sample: Sample, padded: bool) -> list[int]:
    """List the depths at which to train in turn, until a network explains the labels.

    Long random strings all have different windows at any depth past about twice the logarithm of
    their number. So the least consistent depth is trusted only if deeper windows confirm it.
    Otherwise the depths grow fourfold, up to that of the longest string.
    """
    depth, longest = least_depth(sample, padded), greatest_depth(sample)
    if depth is None:
        return [longest]
    deeper = Examples.of(sample, min(2 * depth + 16, longest), padded)
    if deeper.confirms(np.arange(depth)):
        return [depth]
    depths, depth = [], 2 * depth
    while depth < 2 / 3 * longest:  # A depth near the longest would save too little to try.
        depths.append(depth)
        depth *= 4
    return [*depths, longest]


def greatest_depth(sample: Sample) -> int:
    """Return the depth that spans the longest string, within the limit."""
    return min(max(1, int(sample.strings.lengths.max())), limits.DEPTH.value)
