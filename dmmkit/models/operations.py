"""The operations of which a `Computation` is made. To add one, add it to `OPERATORS`.

Each is defined here once, for running a network and for searching for a proof about it: its value,
an interval around its value given intervals around its inputs, and a linear function that stays
close to it there. Nothing that is found with these bounds counts until the checker has confirmed it
with its own rule for the operation, in `checker/operations.py`. The margins for
rounding here are wider than the checker's, so that it nearly always does.

Arrays have a row for each string that is followed, and a vector's units along the last axis.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Floats = NDArray[np.floating]
Symbols = NDArray[np.integer]
Range = tuple[Numbers, Numbers]
"""A lower and an upper bound on each number."""
Interval = tuple[Numbers, Numbers, Numbers | float]
"""A lower and an upper bound on a result, and the margin for rounding that they include."""
Linear = tuple[Sequence[Numbers], Numbers, Numbers | float]
"""A slope for each input, an offset, and the most by which they miss the exact result."""

SINGLE_MARGIN, DOUBLE_MARGIN = 2.0**-22, 2.0**-48
"""The relative error allowed for one rounding in float32 and in float64: twice the checker's."""
_LIBRARY_MARGINS = 4
"""A library's tanh or exp is allowed at least so many of those, as it is in the checker."""
_UNDERFLOW = 2.0**-69
"""What underflow is allowed to lose: twice the checker's allowance."""
_SMOOTH_MARGIN = 2.0**-31
"""Twice what the checker allows for its own error in a function such as GELU."""
_ERROR_FACTOR = 1.25
"""An operation's own error is taken to be this much larger, to stay clear of the checker's."""


class Operation(NamedTuple):
    """One line of a `Program`, which computes a vector from the earlier vectors in `sources`."""

    operator: str
    sources: tuple[int, ...]
    arrays: tuple[Numbers, ...]
    error: float
    """How far the model's own result may be off, beyond the rounding of sums and products."""

    def value(self, inputs: Sequence[Numbers], symbols: Symbols) -> Numbers:
        return OPERATORS[self.operator].value(inputs, self.arrays, symbols)

    def interval(
        self, inputs: Sequence[Range], symbols: Symbols, rounding: float = SINGLE_MARGIN
    ) -> Interval:
        operator = OPERATORS[self.operator]
        least_error = _LIBRARY_MARGINS * rounding if operator.from_library else 0
        error = _ERROR_FACTOR * max(self.error, least_error)
        return operator.interval(Given(inputs, self.arrays, symbols, error, rounding))

    def linear(self, inputs: Sequence[Range], symbols: Symbols) -> Linear | None:
        return OPERATORS[self.operator].linear(Given(inputs, self.arrays, symbols))


class Given(NamedTuple):
    """What bounds are computed from: a range for each input, and the operation's own arrays."""

    inputs: Sequence[Range]
    arrays: Sequence[Numbers]
    symbols: Symbols
    """The symbol that each row is reading."""
    error: float = 0
    rounding: float = 0


class Operator:
    """A kind of operation."""

    from_library = False
    """Whether it calls a function such as tanh, which no library computes exactly."""

    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        """The result, in the precision of the arguments. `at` holds each row's symbol."""
        raise NotImplementedError("this operation cannot stand in such a network")

    def interval(self, given: Given) -> Interval:
        raise NotImplementedError("this operation cannot stand in such a network")

    def linear(self, given: Given) -> Linear | None:
        """A linear approximation. Without one, only the interval is known of the result."""
        return None

    def apply(self, slope: Floats, rows: Floats, at: Symbols) -> Numbers:
        """Multiply by one of the slopes of `linear`. Each row is a vector, or a stack of them."""
        return rows * (slope if rows.ndim == 2 else slope[:, None])


class _Lookup(Operator):
    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        [table] = arrays
        return table[at]

    def interval(self, given: Given) -> Interval:
        values = self.value([], given.arrays, given.symbols)
        return values - given.error, values + given.error, given.error


class _Pick(Operator):
    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        [units] = arrays
        return _side_by_side(inputs)[..., units.astype(int)]

    def interval(self, given: Given) -> Interval:
        ends = zip(*given.inputs, strict=True)
        low, high = (self.value(each, given.arrays, given.symbols) for each in ends)
        return low - given.error, high + given.error, given.error

    def linear(self, given: Given) -> Linear:
        slopes, units = [], given.arrays[0]
        for low, _ in given.inputs:
            slopes.append(np.where((units >= 0) & (units < low.shape[1]), units + 1, 0))
            units = units - low.shape[1]
        return slopes, np.zeros(()), 0

    def apply(self, slope: Floats, rows: Floats, at: Symbols) -> Numbers:
        """Here a slope numbers the units to take from 1, and has 0 for those of another input."""
        return np.where(slope > 0, rows[..., slope.astype(int) - 1], 0)


class _Affine(Operator):
    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        weights, biases = arrays
        return self.apply(weights, _side_by_side(inputs), at) + self._bias(biases, at)

    def interval(self, given: Given) -> Interval:
        low, high = map(_side_by_side, zip(*given.inputs, strict=True))
        (weights, biases), at = given.arrays, given.symbols
        magnitudes = np.abs(weights)
        sizes = self.value([np.maximum(-low, high)], (magnitudes, np.abs(biases)), at)
        # As in the checker: a rounding for each term of the sum, and eight to spare.
        count = low.shape[-1] + biases.shape[-2] + 8
        margin = count * given.rounding * sizes + given.error + _UNDERFLOW * (sizes > 0)
        centre = self.apply(weights, low + high, at) / 2 + self._bias(biases, at)
        radius = self.apply(magnitudes, high - low, at) / 2 + margin
        return centre - radius, centre + radius, margin

    def linear(self, given: Given) -> Linear:
        (weights, biases), blocks, first = given.arrays, [], 0
        for low, _ in given.inputs:
            blocks.append(weights[..., first : first + low.shape[1], :])
            first += low.shape[1]
        return blocks, self._bias(biases, given.symbols), 0

    def apply(self, slope: Floats, rows: Floats, at: Symbols) -> Numbers:
        """Here a slope is a matrix, or a matrix for each symbol."""
        if slope.ndim == 2:
            flat = rows.reshape(-1, rows.shape[-1]) @ slope
            return flat.reshape(*rows.shape[:-1], slope.shape[1])
        return rows @ slope[at] if rows.ndim == 3 else (rows[:, None] @ slope[at])[:, 0]

    def _bias(self, biases: Numbers, at: Symbols) -> Numbers:
        return biases.sum(axis=0) if biases.ndim == 2 else biases.sum(axis=1)[at]


def _side_by_side(vectors: Sequence[Numbers]) -> Numbers:
    return vectors[0] if len(vectors) == 1 else np.concatenate(vectors, axis=-1)


class _Curve(Operator):
    """A rising function of slope at most 1, whose values lie between `least` and `most`.

    It is convex below 0 and concave above, or else straight on each side of 0. `bend` gives the
    x ≥ 0 at which it has a given slope. It has that slope at -x too.
    """

    def __init__(
        self, function: Callable[[Numbers], Numbers], least: float, most: float,
        bend: Callable[[Numbers], Numbers], from_library: bool = True,
    ) -> None:  # fmt: skip
        self.function, self.least, self.most, self.bend = function, least, most, bend
        self.from_library = from_library

    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        [values] = inputs
        return self.function(values)

    def interval(self, given: Given) -> Interval:
        [(low, high)] = given.inputs
        error = given.error + (DOUBLE_MARGIN if self.from_library else 0)  # Our own tanh errs too.
        low, high = self.function(low) - error, self.function(high) + error
        return np.maximum(low, self.least), np.minimum(high, self.most), error

    def linear(self, given: Given) -> Linear:
        """The line that is parallel to the chord, halfway between the curve's extremes from it."""
        [(low, high)] = given.inputs
        first = self.function(low)
        # The slope stays above 0, since `bend` divides by it.
        slope = np.fmin(np.fmax((self.function(high) - first) / (high - low), 1e-20), 1)
        bend, at_ends = self.bend(slope), first - slope * low
        under, over = (np.minimum(np.maximum(x, low), high) for x in (-bend, bend))
        least = np.minimum(self.function(under) - slope * under, at_ends)
        most = np.maximum(self.function(over) - slope * over, at_ends)
        return [slope], (most + least) / 2, (most - least) / 2


def _tanh_bend(slope: Numbers) -> Numbers:
    return np.arccosh(np.maximum(1 / np.sqrt(slope), 1))


class _Smooth(Operator):
    """A smooth function that falls up to `lowest_at` and then rises, or else does only one of them.

    `bends` bounds its second derivative on an interval. A library's result may be off by a share of
    its size or, if `cancels`, of 1 plus the size of the input.
    """

    from_library = True

    def __init__(
        self, function: Callable[[Numbers], Numbers],
        bends: Callable[[Numbers, Numbers], tuple[Numbers | float, Numbers | float]],
        lowest_at: float = -np.inf, least: float = 0, cancels: bool = False,
    ) -> None:  # fmt: skip
        self.function, self.bends, self.lowest_at = function, bends, lowest_at
        self.least, self.cancels = least, cancels

    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        [values] = inputs
        return self.function(values)

    def _range(self, low: Numbers, high: Numbers) -> Range:
        values = [self.function(x) for x in (low, high, np.clip(self.lowest_at, low, high))]
        return np.min(values, axis=0), np.max(values, axis=0)

    def interval(self, given: Given) -> Interval:
        [(first, last)] = given.inputs
        low, high = self._range(first, last)
        scales = [1 + np.maximum(-first, last) if self.cancels else abs(end) for end in (low, high)]
        below, above = ((given.error + _SMOOTH_MARGIN) * each + _UNDERFLOW for each in scales)
        return np.maximum(low - below, self.least), high + above, np.maximum(below, above)

    def linear(self, given: Given) -> Linear:
        """The chord, from which it strays by at most its second derivative times width² / 8."""
        [(low, high)] = given.inputs
        first, width, (least, most) = self.function(low), high - low, self._range(low, high)
        concave, convex = self.bends(low, high)
        over, under = (np.maximum(bend, 0) * width**2 / 8 for bend in (-concave, convex))
        is_close = over + under < most - least  # Elsewhere a level line misses by less.
        slope = np.where(is_close, (self.function(high) - first) / width, 0)
        offset = np.where(is_close, first - slope * low + (over - under) / 2, (least + most) / 2)
        return [slope], offset, np.where(is_close, over + under, most - least) / 2


def _gelu(x: Numbers) -> Numbers:
    from scipy.special import ndtr

    return x * ndtr(x)


class _Reciprocal(_Smooth):
    def _range(self, low: Numbers, high: Numbers) -> Range:
        has_no_zero = (low > 0) | (high < 0)
        return np.where(has_no_zero, 1 / high, np.nan), np.where(has_no_zero, 1 / low, np.nan)


class _Softmax(Operator):
    from_library = True

    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        [values] = inputs
        powers = np.exp(values - values.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)

    def interval(self, given: Given) -> Interval:
        [(low, high)] = given.inputs
        top, error = high.max(axis=-1, keepdims=True), given.error + low.shape[-1] * given.rounding
        least, most = np.exp(low - top), np.exp(high - top)
        low = least / (most.sum(axis=-1, keepdims=True) - most + least)
        high = most / (least.sum(axis=-1, keepdims=True) - least + most)
        return low - error, high + error, error


class _Blend(Operator):
    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        gate, first, second = inputs
        return second + gate * (first - second)

    def interval(self, given: Given) -> Interval:
        (shut, wide), (first_low, first_high), (low, high) = given.inputs
        size = np.maximum(np.maximum(-first_low, first_high), np.maximum(-low, high))
        margin = np.where(wide > 0, 3 * given.rounding * size + _UNDERFLOW, 0) + given.error
        low_gap, high_gap = first_low - low, first_high - high
        least = low + low_gap * np.where(low_gap > 0, shut, wide) - margin
        most = high + high_gap * np.where(high_gap > 0, wide, shut) + margin
        limit = np.where(size > 1, np.inf, 1 + given.error)  # Rounding takes no blend past ±1.
        return np.maximum(least, -limit), np.minimum(most, limit), margin

    def linear(self, given: Given) -> Linear:
        gates, first, second = given.inputs
        gate, gate_radius = _middle_and_radius(*gates)
        gap, gap_radius = _middle_and_radius(first[0] - second[1], first[1] - second[0])
        return [gap, gate, 1 - gate], -gate * gap, gate_radius * gap_radius


class _Sum(Operator):
    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        first, second = inputs
        return first + second

    def interval(self, given: Given) -> Interval:
        first, second = given.inputs
        return _rounded(first[0] + second[0], first[1] + second[1], given)

    def linear(self, given: Given) -> Linear:
        return [np.ones_like(given.inputs[0][0])] * 2, np.zeros(()), 0


class _Product(Operator):
    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        first, second = inputs
        return first * second

    def interval(self, given: Given) -> Interval:
        first, second = given.inputs
        a, b, c, d = (one * other for one in first for other in second)
        # fmin and fmax pass over the corners where 0 meets an infinite bound.
        low, high = np.fmin(np.fmin(a, b), np.fmin(c, d)), np.fmax(np.fmax(a, b), np.fmax(c, d))
        return _rounded(low, high, given)

    def linear(self, given: Given) -> Linear:
        first, first_radius = _middle_and_radius(*given.inputs[0])
        second, second_radius = _middle_and_radius(*given.inputs[1])
        return [second, first], -first * second, first_radius * second_radius


class _Maximum(Operator):
    def value(self, inputs: Sequence[Numbers], arrays: Sequence[Numbers], at: Symbols) -> Numbers:
        first, second = inputs
        return np.maximum(first, second)

    def interval(self, given: Given) -> Interval:
        low, high = map(np.maximum, *given.inputs)
        return low - given.error, high + given.error, given.error

    def linear(self, given: Given) -> Linear:
        """It is the second input, plus the ReLU of the difference."""
        first, second = given.inputs
        gap = given._replace(inputs=[(first[0] - second[1], first[1] - second[0])])
        [slope], offset, miss = _RELU.linear(gap)
        return [slope, 1 - slope], offset, miss


def _middle_and_radius(low: Numbers, high: Numbers) -> Range:
    return (low + high) / 2, (high - low) / 2


def _rounded(low: Numbers, high: Numbers, given: Given) -> Interval:
    """Widen exact bounds by one rounding."""
    below, above = (given.rounding * abs(end) + (_UNDERFLOW + given.error) for end in (low, high))
    return low - below, high + above, np.maximum(below, above)


_RELU = _Curve(lambda x: np.maximum(x, 0), 0, np.inf, np.zeros_like, from_library=False)
OPERATORS: dict[str, Operator] = {
    "lookup": _Lookup(),
    "delay": Operator(),  # It only moves values in time, which `bounds.Unrolled` does itself.
    "pick": _Pick(),
    "affine": _Affine(),
    "sum": _Sum(),
    "product": _Product(),
    "maximum": _Maximum(),
    "blend": _Blend(),
    "softmax": _Softmax(),
    "tanh": _Curve(np.tanh, -1, 1, _tanh_bend),
    "sigmoid": _Curve(
        lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), 0, 1, lambda s: 2 * _tanh_bend(4 * s)
    ),
    "relu": _RELU,
    "exp": _Smooth(np.exp, lambda low, high: (0, np.exp(high))),
    "square": _Smooth(np.square, lambda low, high: (0, 2), lowest_at=0),
    "sqrt": _Smooth(np.sqrt, lambda low, high: (-(low**-1.5) / 4, 0)),
    "reciprocal": _Reciprocal(
        np.reciprocal, lambda low, high: (2 / high**3, 2 / low**3), least=-np.inf
    ),
    "softplus": _Smooth(lambda x: np.logaddexp(x, 0), lambda low, high: (0, 0.25), cancels=True),
    "silu": _Smooth(
        lambda x: x * (0.5 + 0.5 * np.tanh(0.5 * x)), lambda low, high: (-0.04, 0.5),
        lowest_at=-1.278464542761074, least=-np.inf, cancels=True,
    ),
    "gelu": _Smooth(
        _gelu, lambda low, high: (-0.11, 0.8),
        lowest_at=-0.7517915246935645, least=-np.inf, cancels=True,
    ),
}  # fmt: skip
