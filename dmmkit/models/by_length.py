"""The base of networks that another library runs, such as PyTorch modules and ONNX files.

Such a network takes a matrix of tokens, with a row for each string. Strings of one length go to it
together, so none is ever padded. It may fail on the empty string or past some length, which is
found by trying. The base class `NetworkBase` makes `scores` and `predict` from `raw_scores`.
"""

import math
import sys
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.models.computed import NetworkBase

Floats = NDArray[np.floating]

PROBABILITY_SLACK = 1e-6
"""A fast sigmoid may round so far past 0 or 1."""
_LONGEST_TRIED = 2100
"""A network that reads so many symbols is taken to have no longest input. It is past the usual
tests, which reach 2,048 symbols, and still cheap for a transformer."""
_BATCH_SYMBOLS, _BATCH_PAIRS = 2**16, 2**22
"""Caps on a batch's strings × length, and on its strings × length², which attention stores."""


def are_probabilities(scores: Floats) -> bool:
    return not (np.abs(scores - 0.5) > 0.5 + PROBABILITY_SLACK).any()


class NetworkByLength(NetworkBase):
    """A subclass gives `forward` and `n_scores`, and then calls `find_lengths`."""

    n_scores: int
    threshold: float | None = None
    """A single score accepts above it."""
    max_length: int | None = None
    skips_empty_string = False
    remarks: tuple[str, ...] = ()
    """Sentences that tell the user how the network was read."""
    _reads_probability = False
    """Whether dmmkit itself took the score for a probability, or for its logarithm."""
    _symbols_read = sys.maxsize
    """The network is given only so many of a string's last symbols."""

    def forward(self, symbols: NDArray[np.integer]) -> Floats:
        """Internal: the network's own scores for rows of tokens. A failure is a `LearnerError`."""
        raise NotImplementedError

    def find_lengths(self, may_try_empty: bool = True) -> None:
        """Internal: find whether the network reads the empty string, and any longest input."""
        # Without the empty string it has no output before the first symbol, like a Mealy machine.
        self.mealy = self.skips_empty_string = not (may_try_empty and self._reads(0))
        if not self._reads(_LONGEST_TRIED):
            lengths = range(_LONGEST_TRIED)
            too_long = bisect_left(lengths, True, lo=1, key=lambda length: not self._reads(length))
            self.max_length = too_long - 1

    def _reads(self, length: int) -> bool:
        try:
            scores = self.forward(np.zeros((1, length), int))
        except LearnerError:
            return False
        return length > 0 or (scores.shape[1] == self.n_scores and bool(np.isfinite(scores).all()))

    def raw_scores(self, strings: Strings) -> Floats:
        scores = np.zeros((len(strings), self.n_scores))
        lengths = np.minimum(strings.lengths, self._symbols_read, dtype=int)
        shortest = 1 if self.skips_empty_string else 0
        for length in np.unique(lengths[lengths >= shortest]).tolist():
            alike = np.flatnonzero(lengths == length)
            size = 1 + min(_BATCH_SYMBOLS // (length + 1), _BATCH_PAIRS // (length + 1) ** 2)
            for which in np.split(alike, range(size, len(alike), size)):
                places = strings.offsets[1:][which, None] + np.arange(-length, 0)  # From each end.
                scores[which] = self.less_threshold(self.forward(strings.symbols[places]))
        return scores

    def less_threshold(self, scores: Floats) -> Floats:
        """Internal: the network's own scores as raw scores. A single one then accepts above 0."""
        if self._reads_probability:
            is_logarithm = self.threshold == math.log(0.5)
            if not are_probabilities(np.exp(np.minimum(scores, 1)) if is_logarithm else scores):
                raise LearnerError(
                    "The network's score seemed to be a probability, but is not always between 0 "
                    "and 1. End it with a sigmoid, or give dmmkit_torch.wrap its threshold=."
                )
        return scores - (self.threshold or 0)
