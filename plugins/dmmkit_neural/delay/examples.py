"""A sample as a delay network sees it, and what its windows alone say about the taps needed."""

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
_CHANCE_BITS = 12
"""Idle taps are confirmed by chance about once in 2 to this power."""


@dataclass(frozen=True, eq=False)
class Examples:
    windows: NDArray[np.unsignedinteger]
    """For each string, its symbol at each delay, newest first, and 0 before its start."""
    lengths: NDArray[np.int64]
    labels: NDArray[np.bool_]
    padded: bool
    """Whether a short string counts as the same as itself after padding."""

    @classmethod
    def of(cls, sample: Sample, depth: int, padded: bool = True) -> "Examples":
        TRAINING_INPUTS.check(len(sample) * depth, "Training needs {} inputs")
        windows = np.empty((len(sample), depth), np.min_scalar_type(len(sample.alphabet)))
        step = max(1, 2**18 // depth)
        for begin in range(0, len(sample), step):
            rows = slice(begin, begin + step)
            windows[rows] = symbols_at(sample.strings, np.arange(depth), rows)
        return cls(windows, np.minimum(sample.strings.lengths, depth), sample.labels, padded)

    @property
    def delays(self) -> Delays:
        return np.arange(self.windows.shape[1])

    def consistent(self, delays: Delays) -> bool:
        """Whether strings that agree at these delays always have the same label."""
        keys = self._keys(delays)
        return _distinct(keys + self.labels) == _distinct(keys)

    def fewest(self, ranked: Delays) -> Delays:
        """The shortest consistent head of a list of delays, or all of them."""
        count = bisect_left(range(len(ranked)), True, key=lambda n: self.consistent(ranked[:n]))
        return ranked[:count]

    def confirms(self, delays: Delays) -> bool:
        """Whether the labels follow from these delays, and too often for that to be chance.

        Each different window that agrees at the delays with an earlier one has a label that could
        have been foretold. Those labels must hold more bits than it takes to name the taps.
        """
        share = self.labels.mean()
        if share in (0, 1):
            return not len(delays)
        entropy = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
        foretold = self._n_windows - _distinct(self._keys(delays))
        naming = sum(np.log2((len(self.delays) - n) / (n + 1)) for n in range(len(delays)))
        return foretold * entropy >= naming + _CHANCE_BITS and self.consistent(delays)

    def without_repeats(self, delays: Delays) -> "Examples":
        """One string for each way to fill these delays, if they are enough for the labels."""
        if not self.consistent(delays):
            return self
        rows = np.sort(np.unique(self._keys(delays), return_index=True)[1])
        return replace(
            self, windows=self.windows[rows], lengths=self.lengths[rows], labels=self.labels[rows]
        )

    def _keys(self, delays: Delays) -> NDArray[np.uint64]:
        """A 64-bit hash of each string's symbols at the delays. It only ever guides training."""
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
    """The sample with some symbols put before each string."""
    if not any(window):
        return sample
    strings, count = sample.strings, len(sample)
    limits.SYMBOLS.check(count * len(window), "The start windows would hold {} symbols")
    places = strings.offsets[:-1].repeat(len(window))
    symbols = np.insert(strings.symbols, places, np.tile(window, count))
    offsets = strings.offsets + len(window) * np.arange(count + 1)
    return Sample(Strings(symbols, offsets, sample.alphabet), sample.labels)


def least_depth(sample: Sample, padded: bool) -> int | None:
    """The least depth at which no window has both labels, if there is one."""
    depth, longest = 4, _longest(sample)
    while depth < longest or depth == 4:
        depth *= 4
        examples = Examples.of(sample, min(depth, longest), padded)
        if examples.consistent(examples.delays):
            return max(1, len(examples.fewest(examples.delays)))
    return None


def likely_depths(sample: Sample, padded: bool) -> list[int]:
    """Depths to try in turn.

    A few long strings have different windows at any depth past about twice the logarithm of their
    number. So the least depth that fits is the answer only if windows repeat often enough at it.
    """
    depth, longest = least_depth(sample, padded), _longest(sample)
    if depth is None:
        return [longest]
    if Examples.of(sample, min(2 * depth + 16, longest), padded).confirms(np.arange(depth)):
        return [depth]
    ladder = [rung for step in range(6) if 3 * (rung := 2 * depth * 4**step) < 2 * longest]
    return [*ladder, longest]


def _longest(sample: Sample) -> int:
    return min(max(1, int(sample.strings.lengths.max())), limits.DEPTH.value)
