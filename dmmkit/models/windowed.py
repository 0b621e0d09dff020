"""Models whose answer depends only on the last few symbols, and which can bound that answer."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit.models.protocols import Model

UNKNOWN = -1
"""In a partly known window, a place that may hold any symbol."""


class WindowBounds(NamedTuple):
    """For each window, a range that holds the model's score. A score above 0 accepts."""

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
