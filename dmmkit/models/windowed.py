"""The protocol of models whose answer depends only on the last few symbols, called a *window*.

Such a model also bounds its score on windows in which some symbols are unknown. That lets
extraction settle all windows without listing them.
"""

from numbers import Integral
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.errors import LearnerError
from dmmkit.models.protocols import Model

UNKNOWN = -1
"""In a partly known window, this marks a position that may hold any symbol."""


class WindowBounds(NamedTuple):
    """For each of several windows, a range that contains the model's score.

    Parameters
    ----------
    low, high : ndarray of shape (windows,) or (windows, classes)
        The ends of each range. A score above 0 accepts. A model with other outputs than accept
        and reject gives a column for each class.
    loosest : ndarray of shape (windows,), optional
        For each window, the unknown position that widens its range most. The search fixes that
        position next, so only its speed depends on this advice.

    Examples
    --------
    The first of these windows is surely accepted, and the second is still open:

    >>> dmmkit.WindowBounds(np.array([0.5, -1.0]), np.array([2.0, 1.0])).low > 0
    array([ True, False])
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    loosest: NDArray[np.int64] | None = None


@runtime_checkable
class WindowedModel(Model, Protocol):
    """A model that reads only the last `depth` symbols of a string, and can bound its score.

    Examples
    --------
    >>> class EndsInOne:
    ...     alphabet, depth, start_window = ("0", "1"), 1, (0,)
    ...
    ...     def predict(self, strings):
    ...         return np.array([word[-1:] == "1" for word in strings])
    ...
    ...     def window_bounds(self, windows):
    ...         surely, perhaps = (windows == 1).any(axis=1), (windows != 0).any(axis=1)
    ...         return dmmkit.WindowBounds(surely - 0.5, perhaps - 0.5)
    >>> found = dmmkit.extract(EndsInOne())
    >>> found.formula, found.evidence
    ('u0', 'proved')
    """

    @property
    def depth(self) -> int:
        """How many of the last symbols classify a string that has at least so many."""

    @property
    def start_window(self) -> tuple[int, ...] | None:
        """The `depth` symbols that are taken to precede a shorter string, or None if none fit.

        They are positions in the alphabet, oldest first.
        """

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound the score of every string that matches a partly known window.

        Parameters
        ----------
        windows : ndarray of shape (windows, length)
            Each row is a whole string of at most `depth` symbols, oldest first. Each entry is a
            position in the alphabet, or `UNKNOWN`.

        Returns
        -------
        WindowBounds
            Ranges that contain both the exact score and the rounded one that `predict` uses.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> model = dmmkit.make_learner("idnn", depth=1).fit(sample, 0)
        >>> model.window_bounds(np.array([[1], [dmmkit.UNKNOWN]])).low > 0
        array([ True, False])
        """


def checked_start(model: WindowedModel) -> tuple[int, ...] | None:
    """Return the model's start window, after validating it and the model's depth."""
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
    """Return the model's validated `low`, `high` and `loosest`, with the bounds as 2-D arrays."""
    *ends, loosest = WindowBounds(*model.window_bounds(windows.copy()))
    low, high = (np.asarray(end, float) for end in ends)
    loosest = np.asarray(np.zeros(len(windows)) if loosest is None else loosest, np.int64)
    fits = low.shape == high.shape and low.shape[:1] == loosest.shape == (len(windows),)
    if not (fits and (low <= high).all()):
        raise LearnerError(
            "The model's window_bounds must give one range, from low to high, for each window."
        )
    return low.reshape(len(low), -1), high.reshape(len(low), -1), loosest
