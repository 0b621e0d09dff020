"""Run a window network, and bound its scores on windows in which some symbols are `UNKNOWN` (-1).

A window network reads only the last few symbols. A value's *delay* is how many steps before the
present it is computed, and each operation is computed only at the delays that reach the scores. A
`delay` operation sets its source's values at several delays, its *taps*, side by side. The bounds
are the checker's, with wider margins, so that it confirms what a search finds with them. A bound
costs about three runs. *Work* is an estimate of time, in multiply-adds.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dmmkit.checker.claims import Bounds, Refusal
from dmmkit.checker.operations import DOUBLE, SINGLE
from dmmkit.checker.windows import delayed, layer_bounds, needed_delays
from dmmkit.errors import SampleError
from dmmkit.models.computation import Computation
from dmmkit.models.operations import Numbers, Symbols
from dmmkit.models.windowed import UNKNOWN, WindowBounds

SEARCH_MARGIN = 2
"""A search allows this many times the checker's rounding, so that the checker confirms it."""
_BATCH_NUMBERS = 2**17
"""About how many numbers one layer holds for a batch of windows, to stay in the CPU's cache."""
_UNIT_WORK = 40
"""The work of bounding one unit, in multiply-adds, beside 1 for each of its weights."""


def verdicts(low: Numbers, high: Numbers, signs: NDArray[np.bool_] | None) -> NDArray[np.intp]:
    """For each row, the class that all scores within its bounds give, or `UNKNOWN`.

    A class needs just the scores in its row of `signs` to be positive. With None, the largest wins.
    """
    if signs is not None:  # For each class, count the scores that surely have that class's sign.
        right_signs = ((low > 0) @ signs.T.astype(int)) + ((high <= 0) @ (~signs).T.astype(int))
        is_sure = right_signs.max(axis=1) == low.shape[1]
        return np.where(is_sure, right_signs.argmax(axis=1), UNKNOWN)
    if low.shape[1] == 1:
        return np.where(low[:, 0] > 0, 1, np.where(high[:, 0] <= 0, 0, UNKNOWN))
    possible_winners = (~(high < low.max(axis=1, keepdims=True))).sum(axis=1)  # NaN may win too.
    return np.where(possible_winners == 1, low.argmax(axis=1), UNKNOWN)


class Unrolled:
    """A window network laid out in time. Its arrays have axes for the window, delay and unit.

    Windows are rows of positions in the alphabet, oldest first, all of one length.
    """

    def __init__(self, network: Computation) -> None:
        self.network, self.operations = network, network.output.operations
        self.delays = needed_delays(network)
        layers = zip(self.operations, self.delays, strict=True)
        # For each operation that has an array: how many delays it is computed at, and that array.
        sizes = [(len(delays), each.arrays[0]) for each, delays in layers if each.arrays]
        self.work = sum(n * (array.size + _UNIT_WORK * array.shape[-1]) for n, array in sizes)
        """The work of bounding one window."""
        self._batch = max(1, _BATCH_NUMBERS // max(n * max(array.shape) for n, array in sizes))

    def scores(self, windows: NDArray[np.int32]) -> Numbers:
        """A row of scores for each window, in the precision of the network's arrays."""
        found, (lookup, *rest) = [], self.operations  # Each operation reads the one before it.
        for symbols in self._batches(windows):
            values, length = lookup.value([], symbols), windows.shape[1]
            for operation, (before, after) in zip(rest, pairwise(self.delays), strict=True):
                if operation.operator == "delay":
                    values = delayed(operation, values, before, after, length=length)
                    length = max(length, 1)  # From here on, the empty string has a present value.
                else:
                    values = operation.value([values], symbols)
            found.append(values[:, 0])
        return np.concatenate(found)

    def bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound each window's scores, and name its `loosest` position, which widens them most."""
        windows, count = np.asarray(windows), len(self.network.alphabet)
        is_matrix = windows.ndim == 2 and windows.dtype.kind in "iu"
        if not is_matrix or not ((windows >= UNKNOWN) & (windows < count)).all():
            raise SampleError("Windows must be a matrix of positions in the alphabet, or UNKNOWN.")
        loosest: NDArray[np.int64] | None
        try:
            found = [self._bounds(symbols, windows.shape[1]) for symbols in self._batches(windows)]
            low, high, loosest = map(np.concatenate, zip(*found, strict=True))
        except Refusal:  # Something might overflow. The oldest unknown symbol is then fixed next.
            high = np.full_like(self.scores(windows.clip(0)), np.inf)
            low, loosest = -high, windows.argmin(axis=1) if windows.size else None
        if low.shape[1] == 1:
            return WindowBounds(low[:, 0], high[:, 0], loosest)
        return WindowBounds(low, high, loosest)

    def _batches(self, windows: NDArray[np.int32]) -> Iterator[Symbols]:
        """The symbol at each delay that the network reads, with its padding before the string."""
        length, delays = windows.shape[1], self.delays[0]
        padding = np.array([*self.network.padding, 0], np.int32).take(delays - length, mode="clip")
        for batch in np.split(windows, range(self._batch, len(windows), self._batch)):
            symbols = np.tile(padding, (len(batch), 1))
            symbols[:, delays < length] = batch[:, length - 1 - delays[delays < length]]
            yield symbols

    def _bounds(self, symbols: Symbols, length: int) -> WindowBounds:
        rounding = SEARCH_MARGIN * (DOUBLE if self.network.double else SINGLE)
        layers = layer_bounds(self.network, self.delays, symbols.astype(np.int64), length, rounding)
        loosest = np.zeros(len(symbols), np.int64)
        if (symbols == UNKNOWN).any():
            loosest = self._shares(layers).argmax(axis=1)
        low, high = layers[-1]
        return WindowBounds(low[:, 0], high[:, 0], loosest=length - 1 - self.delays[0][loosest])

    def _shares(self, layers: list[Bounds]) -> Numbers:
        """How much of the scores' uncertainty is due to each symbol, indexed [window, delay].

        `layers` has the bounds on each operation's result, and a *width* is a high bound less its
        low one. Each score starts with a share of 1, which is handed down to the symbols. A
        weighted sum divides its share by what each input adds to its width: in 3x - y, with x and
        y equally wide, x gets 3/4. Most operations just hand a unit's share to the unit below it.
        """
        shares = np.ones_like(layers[-1][0])
        for at in range(len(self.operations) - 1, 0, -1):
            operation = self.operations[at]
            if operation.operator == "affine":
                input_widths, widths = (high - low for low, high in (layers[at - 1], layers[at]))
                per_width = shares / np.maximum(widths, 1e-200)  # A width may be 0.
                shares = input_widths * (per_width @ abs(operation.arrays[0]).T)
            elif operation.operator == "delay":
                shares = self._shares_before_delay(shares, at)
        return shares.sum(axis=2)

    def _shares_before_delay(self, shares: Numbers, at: int) -> Numbers:
        """Hand shares back through the `delay` operation `at`, to the values that it copied.

        At delay d, its tap t is a copy of the input at delay d + t. Each copy returns its share.
        """
        taps, input_delays = self.operations[at].arrays[0], self.delays[at - 1]
        # For each of the operation's delays and taps, the original's place among `input_delays`.
        originals = np.searchsorted(input_delays, self.delays[at][:, None] + taps)
        by_tap = shares.reshape(len(shares), *originals.shape, -1)  # [window, delay, tap, unit]
        summed = np.zeros((len(shares), len(input_delays), by_tap.shape[-1]), shares.dtype)
        for copies, places in zip(by_tap.swapaxes(0, 1), originals, strict=True):
            summed[:, places] += copies
        return summed
