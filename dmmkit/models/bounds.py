"""Intervals on a network's scores when some of its input is unknown, for the proof searches.

A window network reads only the last few symbols. `Unrolled` lays one out in time, and then runs it
on windows, or bounds its scores on windows in which some symbols are `UNKNOWN`. A bound costs about
three runs. These bounds only guide a search: the checker computes its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.errors import SampleError
from dmmkit.models.computation import Computation, Program, interpret
from dmmkit.models.operations import DOUBLE_MARGIN, SINGLE_MARGIN, Numbers, Range, Symbols
from dmmkit.models.windowed import UNKNOWN, WindowBounds

_BATCH_NUMBERS = 2**17
"""About how many numbers one layer holds for a batch of windows, to stay in the CPU's cache."""
_UNIT_WORK = 40
"""The work that is counted for the bounds of one unit, beside 1 for each of its weights."""


def program_bounds(program: Program, inputs: Sequence[Range], symbols: Symbols) -> Range:
    """Intervals on a program's results, side by side, from intervals on its inputs."""
    ranges = interpret(program, inputs, lambda each, given: each.interval(given, symbols)[:2])
    lows, highs = zip(*ranges, strict=True)
    return np.hstack(lows), np.hstack(highs)


def verdicts(low: Numbers, high: Numbers, signs: NDArray[np.bool_] | None) -> NDArray[np.intp]:
    """For each row, the class that all scores within its bounds give, or `UNKNOWN`.

    Scores are read as a `Computation` reads them: by their `signs`, or else the largest wins.
    """
    if signs is not None:
        right_signs = ((low > 0) @ signs.T.astype(int)) + ((high <= 0) @ (~signs).T.astype(int))
        is_sure = right_signs.max(axis=1) == low.shape[1]
        return np.where(is_sure, right_signs.argmax(axis=1), UNKNOWN)
    if low.shape[1] == 1:
        return np.where(low[:, 0] > 0, 1, np.where(high[:, 0] <= 0, 0, UNKNOWN))
    possible_winners = (~(high < low.max(axis=1, keepdims=True))).sum(axis=1)
    return np.where(possible_winners == 1, low.argmax(axis=1), UNKNOWN)


class Unrolled:
    """A window network laid out in time. Its arrays have axes for the window, delay and unit.

    Each operation is computed only at those delays (steps before the present) that reach the
    scores. Windows are rows of positions in the alphabet, oldest first, all of one length.
    """

    def __init__(self, network: Computation) -> None:
        self.network, self.operations = network, network.output.operations
        self.delays = [np.zeros(1, np.int64)]
        """For each operation, the delays at which it is needed."""
        self.reads: dict[int, NDArray[np.intp]] = {}
        """For each `delay` operation, its own delays and its taps: which input delay it reads."""
        for place in range(len(self.operations) - 1, 0, -1):
            wanted = self.delays[0]
            if self.operations[place].operator == "delay":
                wanted = wanted[:, None] + self.operations[place].arrays[0].astype(np.int64)
                self.reads[place] = np.searchsorted(np.unique(wanted), wanted)
            self.delays.insert(0, np.unique(wanted))
        layers = zip(self.operations, self.delays, strict=True)
        sizes = [(len(delays), array) for each, delays in layers for array in each.arrays[:1]]
        self.work = sum(n * (array.size + _UNIT_WORK * array.shape[-1]) for n, array in sizes)
        """The work of bounding one window."""
        self._batch = max(1, _BATCH_NUMBERS // max(n * max(array.shape) for n, array in sizes))

    def scores(self, windows: NDArray[np.int32]) -> Numbers:
        """A row of scores for each window, in the precision of the network's arrays."""
        found = []
        for symbols in self._batches(windows):
            values = self.operations[0].value([], symbols)
            for place, operation in enumerate(self.operations[1:], 1):
                if place in self.reads:
                    values = self._delayed(place, values, windows.shape[1])
                else:
                    values = operation.value([values], symbols)
            found.append(values[:, 0])
        return np.concatenate(found)

    def bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """As `WindowedModel.window_bounds`, with a column for each score if there are several."""
        windows, count = np.asarray(windows), len(self.network.alphabet)
        is_matrix = windows.ndim == 2 and windows.dtype.kind in "iu"
        if not is_matrix or not ((windows >= UNKNOWN) & (windows < count)).all():
            raise SampleError("Windows must be a matrix of positions in the alphabet, or UNKNOWN.")
        found = (self._bounds(symbols, windows.shape[1]) for symbols in self._batches(windows))
        low, high, loosest = map(np.concatenate, zip(*found, strict=True))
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

    def _delayed(self, place: int, values: Numbers, length: int) -> Numbers:
        """The result of the `delay` operation at this place, for strings of this length."""
        if place > min(self.reads):  # Above the first, even the empty string has a present value.
            length = max(length, 1)
        for past in self.operations[place].arrays[1:]:
            ages = self.delays[place - 1] - length
            values[:, ages >= 0] = past.take(ages[ages >= 0], axis=0, mode="clip")
        reads = self.reads[place]
        shape = len(values), len(reads), reads.shape[1] * values.shape[2]
        return values.take(reads, axis=1).reshape(shape)

    def _bounds(self, symbols: Symbols, length: int) -> tuple[Numbers, Numbers, NDArray[np.int64]]:
        rounding = DOUBLE_MARGIN if self.network.double else SINGLE_MARGIN
        least, most, _ = self.operations[0].interval([], np.arange(len(self.network.alphabet)))
        # UNKNOWN is -1, and so picks the added row, which holds all the others.
        low = np.vstack([least, least.min(0)])[symbols]
        high = np.vstack([most, most.max(0)])[symbols]
        widths, has_unknowns = [], (symbols == UNKNOWN).any()
        for place, operation in enumerate(self.operations[1:], 1):
            if place in self.reads:
                low, high = self._delayed(place, low, length), self._delayed(place, high, length)
                continue
            before = low, high
            low, high, _ = operation.interval([before], symbols, rounding)
            if has_unknowns and operation.operator == "affine":
                widths.append((before[1] - before[0], high - low))
        loosest = self._shares(widths).argmax(axis=1) if widths else np.zeros(len(low), np.int64)
        return low[:, 0], high[:, 0], length - 1 - self.delays[0][loosest]

    def _shares(self, widths: list[Range]) -> Numbers:
        """How much of the width of the scores' range is due to the symbol at each delay.

        `widths` holds those of the ranges before and after each affine operation. The width of a
        unit is shared among its inputs in proportion to what each adds, from the last layer down.
        """
        shares = np.ones_like(widths[-1][1])
        for place, operation in reversed(list(enumerate(self.operations))):
            if operation.operator == "affine":
                before, after = widths.pop()
                per_width = shares / np.maximum(after, 1e-200)  # A width may be 0.
                shares = before * (per_width @ abs(operation.arrays[0]).T)
            elif place in self.reads:
                reads = self.reads[place]
                by_tap = shares.reshape(len(shares), *reads.shape, -1)
                shares = np.zeros((len(shares), len(self.delays[place - 1]), by_tap.shape[3]))
                if len(reads) == 1:  # The same as below, without a loop over what may be many taps.
                    shares[:, reads[0]] = by_tap[:, 0]
                else:
                    for tap, places in enumerate(reads.T):
                        shares[:, places] += by_tap[:, :, tap]
        return shares.sum(axis=2)
