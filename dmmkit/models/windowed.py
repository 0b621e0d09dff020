"""Models whose answer depends only on the last few symbols, and which can bound that answer."""

from numbers import Integral
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.errors import LearnerError
from dmmkit.models.protocols import Model

UNKNOWN = -1
"""In a partly known window, a place that may hold any symbol."""


class WindowBounds(NamedTuple):
    """For each window, a range that holds the model's score. A score above 0 accepts.

    A model with other outputs gives a column for each class.
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    loosest: NDArray[np.int64] | None = None
    """For each window, the unknown place that widens its range most. Only speed depends on it."""


@runtime_checkable
class WindowedModel(Model, Protocol):
    @property
    def depth(self) -> int:
        """A string of at least this length is classified by its last `depth` symbols alone."""

    @property
    def start_window(self) -> tuple[int, ...] | None:
        """`depth` symbols, oldest first, if each shorter string acts as though they preceded it."""

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound the score of every string that a row stands for.

        A row is a whole string of at most `depth` symbols, each a position in the alphabet or
        `UNKNOWN`. The range must hold both the exact score and the rounded one that `predict` uses.
        """


def checked_start(model: WindowedModel) -> tuple[int, ...] | None:
    depth, start = model.depth, model.start_window
    if not isinstance(depth, Integral) or depth < 0 or not len(model.alphabet):
        raise LearnerError("A windowed model needs an alphabet, and a depth of 0 or more.")
    limits.DEPTH.check(depth, "The model has depth {}")
    if start is None:
        return None
    if len(start) != depth or any(symbol not in range(len(model.alphabet)) for symbol in start):
        raise LearnerError(f"The model's start_window must be {depth} positions in its alphabet.")
    return tuple(map(int, start))


def checked_bounds(
    model: WindowedModel, windows: NDArray[np.int32]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]:
    """The model's `WindowBounds`, with a column for each score and advice for every window."""
    *ends, loosest = WindowBounds(*model.window_bounds(windows.copy()))
    low, high = (np.asarray(end, float) for end in ends)
    advice = np.zeros(len(windows), np.int64) if loosest is None else np.asarray(loosest, np.int64)
    fits = low.shape == high.shape and low.shape[:1] == advice.shape == (len(windows),)
    if not (fits and (low <= high).all()):
        raise LearnerError("The model's window_bounds must give one range, low to high, a window.")
    return low.reshape(len(low), -1), high.reshape(len(low), -1), advice
