"""Bounds on a `Computation`, for the searches and for models that offer bounds.

Nothing that is found with them counts until the checker has confirmed it with its own. Their
margins are twice the checker's, so that it nearly always does.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.errors import SampleError
from dmmkit.models.computation import Computation, Numbers, Operation, Program
from dmmkit.models.stateful import States, Symbols
from dmmkit.models.windowed import UNKNOWN, WindowBounds

Range = tuple[Numbers, Numbers]

SINGLE_MARGIN, _DOUBLE_MARGIN = 2.0**-22, 2.0**-48
_UNDERFLOW = 2.0**-69
_CHUNK_VALUES = 2**17


def squashed(operator: str, values: Numbers) -> Numbers:
    if operator == "sigmoid":
        return 0.5 + 0.5 * np.tanh(0.5 * values)
    return np.tanh(values) if operator == "tanh" else np.maximum(values, 0)


def product(rows: States, matrix: States, symbols: Symbols) -> Numbers:
    """The last axis of `rows` times a matrix, which may be one for each row's symbol."""
    if matrix.ndim == 2:
        flat = rows.reshape(-1, len(matrix)) @ matrix
        return flat.reshape(*rows.shape[:-1], matrix.shape[1])
    if rows.ndim == 2:
        return product(rows[:, None], matrix, symbols)[:, 0]
    return rows @ matrix[symbols]


def bias_of(biases: Numbers, symbols: Symbols) -> Numbers:
    return biases.sum(axis=0) if biases.ndim == 2 else biases.sum(axis=1)[symbols]


def bounded(
    operation: Operation, inputs: Sequence[Range], symbols: Symbols, unit: float = SINGLE_MARGIN
) -> tuple[Numbers, Numbers, Numbers | float]:
    """The least and the most that the operation gives, and the margin for rounding within that."""
    operator, _, arrays, error = operation
    error *= 1.25
    if operator == "lookup":
        return arrays[0][symbols] - error, arrays[0][symbols] + error, error
    (low, high), *others = inputs
    if operator == "affine":
        if others:
            low, high = np.hstack([each[0] for each in inputs]), np.hstack([e[1] for e in inputs])
        weights, sizes = arrays[0], np.abs(arrays[0])
        total = product(np.maximum(-low, high), sizes, symbols) + bias_of(abs(arrays[1]), symbols)
        margin = (low.shape[-1] + arrays[1].shape[-2] + 8) * unit * total + error
        margin += _UNDERFLOW * (total > 0)
        centre = product(low + high, weights, symbols) / 2 + bias_of(arrays[1], symbols)
        radius = product(high - low, sizes, symbols) / 2 + margin
        return centre - radius, centre + radius, margin
    if operator == "softmax":
        top = high.max(axis=-1, keepdims=True)
        least, most = np.exp(low - top), np.exp(high - top)
        error += low.shape[-1] * unit
        low = least / (most.sum(axis=-1, keepdims=True) - most + least)
        return low - error, most / (least.sum(-1, keepdims=True) - least + most) + error, error
    if not others:
        low, high = squashed(operator, low), squashed(operator, high)
        if operator == "relu":
            return low, high, 0.0
        error += _DOUBLE_MARGIN
        return np.maximum(low - error, -(operator == "tanh")), np.minimum(high + error, 1), error
    if operator == "blend":
        (kept_low, kept_high), (new_low, new_high) = others
        fall, rise = kept_low - new_low, kept_high - new_high
        size = np.maximum(np.maximum(-kept_low, kept_high), np.maximum(-new_low, new_high))
        margin, limit = 3 * unit * size + _UNDERFLOW + error, np.where(size > 1, np.inf, 1 + error)
        least = new_low + fall * np.where(fall > 0, low, high) - margin
        most = new_high + rise * np.where(rise > 0, high, low) + margin
        return np.maximum(least, -limit), np.minimum(most, limit), margin
    [(other_low, other_high)] = others
    if operator == "sum":
        low, high = low + other_low, high + other_high
    else:  # fmin passes over the corners where 0 meets an infinite bound.
        a, b, c, d = low * other_low, low * other_high, high * other_low, high * other_high
        low, high = np.fmin(np.fmin(a, b), np.fmin(c, d)), np.fmax(np.fmax(a, b), np.fmax(c, d))
    down, up = unit * abs(low) + (_UNDERFLOW + error), unit * abs(high) + (_UNDERFLOW + error)
    return low - down, high + up, np.maximum(down, up)


def program_bounds(program: Program, inputs: Sequence[Range], symbols: Symbols) -> Range:
    """Plain intervals on a program's results, side by side."""
    ranges = list(inputs)
    for operation in program.operations:
        ranges.append(bounded(operation, [ranges[each] for each in operation.sources], symbols)[:2])
    lows, highs = zip(*(ranges[each] for each in program.results), strict=True)
    return np.hstack(lows), np.hstack(highs)


def verdicts(low: Numbers, high: Numbers, signs: NDArray[np.bool_] | None) -> NDArray[np.intp]:
    """The class that all scores within a row's bounds give, or `UNKNOWN`."""
    if signs is not None:
        fits = ((low > 0) @ signs.T.astype(int)) + ((high <= 0) @ (~signs).T.astype(int))
        return np.where(fits.max(axis=1) == low.shape[1], fits.argmax(axis=1), UNKNOWN)
    if low.shape[1] == 1:
        return np.where(low[:, 0] > 0, 1, np.where(high[:, 0] <= 0, 0, UNKNOWN))
    rivals = (~(high < low.max(axis=1, keepdims=True))).sum(axis=1)
    return np.where(rivals == 1, low.argmax(axis=1), UNKNOWN)


class Unrolled:
    """A window network laid out in time, at only those delays that reach its scores."""

    def __init__(self, network: Computation) -> None:
        self.network, self.operations = network, network.output.operations
        self.delays = [np.zeros(1, np.int64)]
        """For each operation, the delays at which it is needed."""
        self.reads: dict[int, NDArray[np.intp]] = {}
        for place in range(len(self.operations) - 1, 0, -1):
            wanted = self.delays[0]
            if self.operations[place].operator == "delay":
                wanted = wanted[:, None] + self.operations[place].arrays[0].astype(np.int64)
                self.reads[place] = np.searchsorted(np.unique(wanted), wanted)
            self.delays.insert(0, np.unique(wanted))
        layers = zip(self.operations, self.delays, strict=True)
        sizes = [(len(delays), array) for each, delays in layers for array in each.arrays[:1]]
        self.work = sum(count * (array.size + 40 * array.shape[-1]) for count, array in sizes)
        """What one window's bounds cost."""
        self._rows = max(1, _CHUNK_VALUES // max(count * max(a.shape) for count, a in sizes))

    def bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """As `WindowedModel.window_bounds`, with a column for each score if there are several."""
        windows, count = np.asarray(windows), len(self.network.alphabet)
        whole = windows.ndim == 2 and windows.dtype.kind in "iu"
        if not whole or not ((windows >= UNKNOWN) & (windows < count)).all():
            raise SampleError("Windows must be a matrix of positions in the alphabet, or UNKNOWN.")
        parts = np.split(windows, range(self._rows, len(windows), self._rows))
        low, high, loosest = map(np.concatenate, zip(*map(self._bounds, parts), strict=True))
        if low.shape[1] == 1:
            return WindowBounds(low[:, 0], high[:, 0], loosest)
        return WindowBounds(low, high, loosest)

    def _bounds(self, windows: NDArray[np.int32]) -> tuple[Numbers, Numbers, NDArray[np.int64]]:
        network, (count, length), delays = self.network, windows.shape, self.delays[0]
        padding = np.array([*network.padding, 0], np.int32)
        symbols = np.tile(padding.take(delays - length, mode="clip"), (count, 1))
        symbols[:, delays < length] = windows[:, length - 1 - delays[delays < length]]
        unit = _DOUBLE_MARGIN if network.double else SINGLE_MARGIN
        least, most, _ = bounded(self.operations[0], [], np.arange(len(network.alphabet)))
        # UNKNOWN is -1, and so picks the added row.
        low = np.vstack([least, least.min(0)])[symbols]
        high = np.vstack([most, most.max(0)])[symbols]
        widths, steps, open_ = [], length, (symbols == UNKNOWN).any()
        for place, operation in enumerate(self.operations[1:], 1):
            if place not in self.reads:
                before = low, high
                low, high, _ = bounded(operation, [before], symbols, unit)
                if open_ and operation.operator == "affine":
                    widths.append((before[1] - before[0], high - low))
                continue
            for line in operation.arrays[1:]:
                ages = self.delays[place - 1] - steps
                held = line.take(ages[ages >= 0], axis=0, mode="clip")
                low[:, ages >= 0], high[:, ages >= 0] = held, held
            reads, steps = self.reads[place], max(steps, 1)
            shape = count, len(reads), reads.shape[1] * low.shape[2]
            low, high = low.take(reads, axis=1).reshape(shape), high.take(reads, 1).reshape(shape)
        loosest = self._blame(widths).argmax(axis=1) if widths else np.zeros(count, np.int64)
        return low[:, 0], high[:, 0], length - 1 - delays[loosest]

    def _blame(self, widths: list[Range]) -> Numbers:
        """Share out the width of the scores' range, layer by layer, down to the taps."""
        blame = np.ones_like(widths[-1][1])
        for place, operation in reversed(list(enumerate(self.operations))):
            if operation.operator == "affine":
                before, after = widths.pop()
                blame = before * ((blame / np.maximum(after, 1e-200)) @ abs(operation.arrays[0]).T)
            elif place in self.reads:
                reads = self.reads[place]
                shares = blame.reshape(len(blame), *reads.shape, -1)
                blame = np.zeros((len(blame), len(self.delays[place - 1]), shares.shape[3]))
                if len(reads) == 1:
                    blame[:, reads[0]] = shares[:, 0]
                else:
                    for tap, places in enumerate(reads.T):
                        blame[:, places] += shares[:, :, tap]
        return blame.sum(axis=2)
