"""The checker's own rule for each operation of a network. To add one, add it to `RULES`.

A rule bounds the operation's result by an interval, given intervals for its inputs, and may also
give a linear function that stays close to it. A bound may be infinite, but the number that it
holds never is. Arrays have a row for each case that is followed, and units along the last axis.

Every bound holds the exact real result, and also any result in the network's floating point, with
sums taken in any order. The checker's own float64 errs far less than the margins that it adds.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .claims import Bounds, Integers, Reals, require

if TYPE_CHECKING:
    from dmmkit.models.operations import Operation

SINGLE = 2.0**-23
"""The relative error that is allowed for one rounding in float32: twice the most there can be."""
DOUBLE = 2.0**-49
"""The same in float64. It is 16 times the most, since here the checker's own roundings count."""
OWN_ROUNDING = 2.0**-32
"""More than float64 loses in a sum of 2^20 terms, as a share of the sum of their sizes."""
TINY = 2.0**-70
"""More than underflow can lose, even after it is multiplied by a weight below `_HUGE`."""
_HUGE = 2.0**50
"""Two numbers below this can be multiplied in float32 with no overflow."""
_LIBRARY_ROUNDINGS = 8
"""A library's tanh or exp is allowed so many roundings (2^-20 in float32), or more if it asks."""


class Given(NamedTuple):
    """What a rule is given: bounds on each input, and the operation's own arrays."""

    inputs: Sequence[Bounds]
    arrays: Sequence[Reals]
    symbols: Integers
    """The symbol that each row is reading."""
    error: float
    """How far the network's result may be off, beyond the rounding of sums and products. It is an
    absolute amount, except in the `_Smooth` rules, where it is a share."""
    rounding: float
    """`SINGLE` or `DOUBLE`."""


Interval = tuple[Reals, Reals, Reals | float]
"""Bounds on a result, and on how far the network's result can be from the exact one."""
Linear = tuple[Sequence[Reals], Reals, Reals | float]
"""A slope for each input, an offset, and the most by which they miss the exact result."""


def magnitude(bounds: Bounds) -> Reals:
    return np.maximum(-bounds[0], bounds[1])


class Rule:
    """The defaults suit an operation that has no arrays and works on each unit separately."""

    n_inputs = 1
    from_library = False
    """Whether it calls a function such as tanh, which no library computes exactly."""

    def width(self, widths: list[int], arrays: Sequence[Reals], n_symbols: int) -> int:
        """The number of units in the result, or 0 if the inputs and the arrays do not fit."""
        # The inputs have one width, except that an input of one unit stands for a whole vector.
        fits = len(widths) == self.n_inputs and not arrays and len({*widths} - {1}) <= 1
        return max(widths) if fits else 0

    def interval(self, given: Given) -> Interval:
        raise NotImplementedError

    def linear(self, given: Given) -> Linear | None:
        """A linear approximation. Without one, only the interval is known of the result."""
        return None

    def apply(self, slope: Reals, rows: Reals) -> Reals:
        """Multiply by one of the slopes of `linear`. Each row is a vector, or a stack of them."""
        return rows * (slope if rows.ndim == 2 else slope[:, None])


class _Lookup(Rule):
    """The row of its one array that belongs to the symbol being read."""

    def width(self, widths: list[int], arrays: Sequence[Reals], n_symbols: int) -> int:
        fits = not widths and [each.ndim for each in arrays] == [2] and len(arrays[0]) >= n_symbols
        return arrays[0].shape[1] if fits else 0

    def interval(self, given: Given) -> Interval:
        values = given.arrays[0][given.symbols]
        return values - given.error, values + given.error, given.error


class _Delay(Rule):
    """Its input as it was some steps ago, for each number of steps (*tap*) in its first array.

    A second array may hold the input's values from before the string. Nothing is computed, so there
    is no `interval`: the check of a window network moves the values itself.
    """

    def width(self, widths: list[int], arrays: Sequence[Reals], n_symbols: int) -> int:
        if len(widths) != 1 or [each.ndim for each in arrays] not in ([1], [1, 2]):
            return 0
        taps, *past = arrays
        whole = ((taps >= 0) & (taps % 1 == 0)).all()
        fits = all(len(each) and each.shape[1] in (1, widths[0]) for each in past)
        return len(taps) * widths[0] if whole and fits else 0


class _Pick(Rule):
    """Some units of its inputs, which are numbered side by side. Nothing is rounded."""

    def width(self, widths: list[int], arrays: Sequence[Reals], n_symbols: int) -> int:
        is_list = [each.ndim for each in arrays] == [1]
        return len(arrays[0]) if is_list and np.isin(arrays[0], range(sum(widths))).all() else 0

    def interval(self, given: Given) -> Interval:
        units = given.arrays[0].astype(int)
        low, high = (end[..., units] for end in _side_by_side(given.inputs))
        return low - given.error, high + given.error, given.error

    def linear(self, given: Given) -> Linear:
        slopes, units = [], given.arrays[0]
        for low, _ in given.inputs:
            slopes.append(np.where((units >= 0) & (units < low.shape[1]), units + 1, 0))
            units = units - low.shape[1]
        return slopes, np.zeros(()), 0

    def apply(self, slope: Reals, rows: Reals) -> Reals:
        """Here a slope numbers the units to take from 1, and has 0 for those of another input."""
        return np.where(slope > 0, rows[..., slope.astype(int) - 1], 0)


class _Affine(Rule):
    """`x @ weights`, plus every row of `biases`, where `x` is all the inputs side by side.

    Its arrays are `weights` and `biases`. Each is a matrix, or a stack with one for each symbol.
    """

    def width(self, widths: list[int], arrays: Sequence[Reals], n_symbols: int) -> int:
        shaped = [each.ndim == 2 or (each.ndim == 3 and len(each) >= n_symbols) for each in arrays]
        if not widths or shaped != [True, True]:
            return 0
        weights, biases = arrays
        units_in, units_out = weights.shape[-2:]
        return units_out if units_in == sum(widths) and biases.shape[-1] in (1, units_out) else 0

    def interval(self, given: Given) -> Interval:
        # If x is within r of m, then x @ weights is within r @ |weights| of m @ weights.
        low, high = _side_by_side(given.inputs)
        weights, biases = self._for_symbols(given)
        magnitudes = np.abs(weights)
        # For each unit of the result, this bounds the sum of the absolute values of its terms.
        sizes = self.apply(magnitudes, magnitude((low, high))) + np.abs(biases).sum(axis=-2)
        require(sizes < _HUGE, "a weighted sum might overflow")
        require(magnitudes < _HUGE, "a weight is too large")
        # A sum of n terms is off by less than n roundings of the sum of their sizes. Eight more
        # allow for weights that were rounded, or that stand for a few steps, as a batch norm's do.
        n_roundings = weights.shape[-2] + biases.shape[-2] + 8
        underflow = np.where(sizes > 0, TINY, 0)  # A sum of zeros is exact.
        margin = n_roundings * given.rounding * sizes + underflow + given.error
        middle = self.apply(weights, (low + high) / 2) + biases.sum(axis=-2)
        radius = self.apply(magnitudes, (high - low) / 2) + margin
        return middle - radius, middle + radius, margin

    def linear(self, given: Given) -> Linear:
        weights, biases = self._for_symbols(given)
        cuts = accumulate((low.shape[1] for low, _ in given.inputs), initial=0)
        slopes = [weights[..., begin:end, :] for begin, end in pairwise(cuts)]
        return slopes, biases.sum(axis=-2), 0  # It is linear already, so it misses by 0.

    def apply(self, slope: Reals, rows: Reals) -> Reals:
        """Here a slope is one matrix for all rows or, with three axes, a matrix for each row."""
        if slope.ndim == 2:  # One large product is quicker than one for each stack of vectors.
            products = rows.reshape(-1, len(slope)) @ slope
            return products.reshape(*rows.shape[:-1], slope.shape[1])
        if rows.ndim == 3:
            return rows @ slope
        return (rows[:, None] @ slope)[:, 0]  # Each row is one vector, so make it a stack of one.

    def _for_symbols(self, given: Given) -> list[Reals]:
        """The weights and the biases. From a stack, each row gets the matrix of its own symbol."""
        return [array[given.symbols] if array.ndim == 3 else array for array in given.arrays]


def _side_by_side(inputs: Sequence[Bounds]) -> Sequence[Reals]:
    if len(inputs) == 1:
        return inputs[0]
    return [np.concatenate(ends, axis=-1) for ends in zip(*inputs, strict=True)]


@dataclass
class _Curve(Rule):
    """A rising function of slope at most 1, whose values lie between `least` and `most`.

    `at_slope` gives the x ≥ 0 at which the function has a given slope. It has that slope at -x too.
    """

    function: Callable[[Reals], Reals]
    least: float
    most: float
    at_slope: Callable[[Reals], Reals]
    from_library: bool = True

    def interval(self, given: Given) -> Interval:
        [(low, high)] = given.inputs
        error = given.error + (DOUBLE if self.from_library else 0)  # Our own tanh errs too.
        low, high = self.function(low) - error, self.function(high) + error
        return np.maximum(low, self.least), np.minimum(high, self.most), error

    def linear(self, given: Given) -> Linear:
        # A curve less its chord is extreme at an end, or where it runs parallel to the chord.
        [(low, high)] = given.inputs
        rise = self.function(high) - self.function(low)
        slope = np.fmin(np.fmax(rise / (high - low), TINY), 1)  # `fmax` also replaces 0 / 0.
        point = self.at_slope(slope)
        extremes = [low, high, *(np.minimum(np.maximum(x, low), high) for x in (point, -point))]
        gaps = [self.function(x) - slope * x for x in extremes]
        least, most = reduce(np.minimum, gaps), reduce(np.maximum, gaps)
        miss = (most - least) / 2 + OWN_ROUNDING * magnitude((low, high))
        return [slope], (least + most) / 2, miss


def _tanh_at_slope(slope: Reals) -> Reals:
    return np.arccosh(np.maximum(1, slope**-0.5))  # The slope of tanh is 1 / cosh².


@dataclass
class _Smooth(Rule):
    """A smooth function that falls up to `lowest_at` and then rises, or does only one of those."""

    function: Callable[[Reals], Reals]
    curvature: Callable[[Reals, Reals], tuple[Reals | float, Reals | float]]
    """Given an interval's ends, it bounds the second derivative there, from below and above."""
    lowest_at: float = -np.inf
    least: float = 0
    """No result is below this, even after rounding."""
    cancels: bool = False
    """Whether it is made from larger terms that cancel. A library's error is then a share of
    1 + |x|, and otherwise it is a share of the result."""
    from_library = True

    def _range(self, low: Reals, high: Reals) -> Bounds:
        """The least and greatest values. Each is at an end of the interval, or at `lowest_at`."""
        values = [self.function(x) for x in (low, high, np.clip(self.lowest_at, low, high))]
        return np.min(values, axis=0), np.max(values, axis=0)

    def interval(self, given: Given) -> Interval:
        [argument] = given.inputs
        bottom, top = self._range(*argument)
        sizes = np.maximum(magnitude(argument), magnitude((bottom, top)))
        require(sizes < _HUGE, "a function might overflow, or be undefined")

        def error_at(result: Reals) -> Reals:
            scale = 1 + magnitude(argument) if self.cancels else np.abs(result)
            return (given.error + OWN_ROUNDING) * scale + TINY

        below, above = error_at(bottom), error_at(top)
        return np.maximum(bottom - below, self.least), top + above, np.maximum(below, above)

    def linear(self, given: Given) -> Linear:
        """Enclose the function in a band along its chord, or in a level band if that is thinner.

        The result is the band's middle line, which misses by half of the band's height. For x² from
        0 to 2, the chord is 2x, and the function sags up to 1 under it. That gives 2x - 0.5 ± 0.5.
        """
        [(low, high)] = given.inputs
        at_low, width = self.function(low), high - low
        bottom, top = self._range(low, high)
        with np.errstate(invalid="ignore"):  # A width of 0 gives the slope 0.
            chord_slope = np.nan_to_num((self.function(high) - at_low) / width)
        # A function strays from its chord by at most its second derivative times width² / 8: over
        # the chord if that derivative is negative, and under it if it is positive.
        least_curvature, most_curvature = self.curvature(low, high)
        over = np.maximum(-least_curvature, 0) * width**2 / 8
        under = np.maximum(most_curvature, 0) * width**2 / 8
        use_chord = over + under < top - bottom
        slope = np.where(use_chord, chord_slope, 0)
        offset = np.where(use_chord, at_low - slope * low + (over - under) / 2, (bottom + top) / 2)
        miss = np.where(use_chord, over + under, top - bottom) / 2
        sizes = magnitude((bottom, top)) + np.abs(slope) * magnitude((low, high))
        return [slope], offset, miss + OWN_ROUNDING * sizes


def _gelu(x: Reals) -> Reals:
    """x times the normal distribution function, which numpy lacks and Python has as erfc."""
    return x * np.asarray(np.frompyfunc(math.erfc, 1, 1)(-x / math.sqrt(2)), float) / 2


class _Reciprocal(_Smooth):
    def _range(self, low: Reals, high: Reals) -> Bounds:
        # If 0 lies within, the upper bound is infinite, and `interval` refuses that.
        return 1 / high, np.where((low > 0) | (high < 0), 1 / low, np.inf)


class _Softmax(Rule):
    from_library = True

    def interval(self, given: Given) -> Interval:
        [(low, high)] = given.inputs
        others = 1 - np.eye(low.shape[-1])

        def share(own: Reals, rivals: Reals) -> Reals:
            """Each unit's result, if its input is as in `own` and the others' as in `rivals`."""
            ratios = np.exp(rivals[..., None, :] - own[..., None])
            return 1 / (1 + np.nansum(ratios * others, axis=-1))

        error = given.error + len(others) * given.rounding
        return share(low, high) - error, share(high, low) + error, error


class _Blend(Rule):
    """`gate * first + (1 - gate) * second`, as in a GRU, or `second + gate * (first - second)`."""

    n_inputs = 3

    def interval(self, given: Given) -> Interval:
        (gate_low, gate_high), first, second = given.inputs
        require((gate_low >= 0) & (gate_high <= 1), "a gate may lie outside 0 to 1")
        sizes = np.maximum(magnitude(first), magnitude(second))
        require(sizes < _HUGE, "a blend might overflow")
        # The result rises with both inputs, and is extreme at one end of the gate's interval.
        low_gap, high_gap = first[0] - second[0], first[1] - second[1]
        low = second[0] + np.minimum(gate_low * low_gap, gate_high * low_gap)
        high = second[1] + np.maximum(gate_low * high_gap, gate_high * high_gap)
        # With a gate of exactly 0, both formulas give `second` with no rounding.
        margin = np.where(gate_high > 0, 4 * given.rounding * sizes + TINY, 0) + given.error
        # Within ±1, both formulas overshoot by so little that they round back.
        limit = np.where(sizes <= 1, 1 + given.error, np.inf)
        return np.maximum(low - margin, -limit), np.minimum(high + margin, limit), margin

    def linear(self, given: Given) -> Linear:
        (gate, first, second), radii = _middles_and_radii(given)
        gap = first - second
        return [gap, gate, 1 - gate], -gate * gap, radii[0] * (radii[1] + radii[2])


class _Sum(Rule):
    n_inputs = 2

    def interval(self, given: Given) -> Interval:
        first, second = given.inputs
        # Something unbounded may only grow by bounded steps, which rounding stops in time.
        require(np.minimum(magnitude(first), magnitude(second)) < _HUGE, "a sum might overflow")
        return _rounded(first[0] + second[0], first[1] + second[1], given)

    def linear(self, given: Given) -> Linear:
        return [np.ones_like(given.inputs[0][0])] * 2, np.zeros(()), 0


class _Product(Rule):
    n_inputs = 2

    def interval(self, given: Given) -> Interval:
        first, second = given.inputs
        shrinks = np.minimum(magnitude(first), magnitude(second)) <= 1
        small = magnitude(first) * magnitude(second) < _HUGE
        require(shrinks | small, "a product might overflow")
        corners = np.array([one * other for one in first for other in second])
        corners[np.isnan(corners)] = 0  # 0 times an infinite bound, which holds a finite number.
        return _rounded(corners.min(axis=0), corners.max(axis=0), given)

    def linear(self, given: Given) -> Linear:
        (first, second), radii = _middles_and_radii(given)
        return [second, first], -first * second, radii[0] * radii[1]  # The tangent at the middles.


class _Maximum(Rule):
    n_inputs = 2

    def interval(self, given: Given) -> Interval:
        low, high = map(np.maximum, *given.inputs)
        return low - given.error, high + given.error, given.error

    def linear(self, given: Given) -> Linear:
        # It is the second input, plus the ReLU of the difference.
        first, second = given.inputs
        gap = given._replace(inputs=[(first[0] - second[1], first[1] - second[0])])
        [slope], offset, miss = _RELU.linear(gap)
        return [slope, 1 - slope], offset, miss + OWN_ROUNDING * sum(map(magnitude, given.inputs))


def _middles_and_radii(given: Given) -> tuple[list[Reals], list[Reals]]:
    middles = [(low + high) / 2 for low, high in given.inputs]
    return middles, [(high - low) / 2 for low, high in given.inputs]


def _rounded(low: Reals, high: Reals, given: Given) -> Interval:
    """Widen exact bounds by one rounding."""
    below, above = (given.rounding * np.abs(end) + TINY + given.error for end in (low, high))
    return low - below, high + above, np.maximum(below, above)


_RELU = _Curve(lambda x: np.maximum(x, 0), 0, np.inf, np.zeros_like, from_library=False)
RULES: dict[str, Rule] = {
    "lookup": _Lookup(),
    "delay": _Delay(),
    "pick": _Pick(),
    "affine": _Affine(),
    "sum": _Sum(),
    "product": _Product(),
    "maximum": _Maximum(),
    "blend": _Blend(),
    "softmax": _Softmax(),
    "tanh": _Curve(np.tanh, least=-1, most=1, at_slope=_tanh_at_slope),
    "sigmoid": _Curve(
        lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), 0, 1, lambda s: 2 * _tanh_at_slope(4 * s)
    ),
    "relu": _RELU,
    "exp": _Smooth(np.exp, lambda low, high: (0, np.exp(high))),
    "square": _Smooth(np.square, lambda low, high: (0, 2), lowest_at=0),
    "sqrt": _Smooth(np.sqrt, lambda low, high: (-(low**-1.5) / 4, 0)),
    "reciprocal": _Reciprocal(
        np.reciprocal, lambda low, high: (2 / high**3, 2 / low**3), least=-np.inf
    ),
    "softplus": _Smooth(lambda x: np.logaddexp(x, 0), lambda low, high: (0, 0.25), cancels=True),
    # The second derivative of SiLU runs from -0.037 to 0.5, and that of GELU from -0.108 to 0.798.
    "silu": _Smooth(
        lambda x: x / (1 + np.exp(-x)), lambda low, high: (-0.04, 0.5),
        lowest_at=-1.278464542761074, least=-np.inf, cancels=True,
    ),
    "gelu": _Smooth(
        _gelu, lambda low, high: (-0.11, 0.8),
        lowest_at=-0.7517915246935645, least=-np.inf, cancels=True,
    ),
}  # fmt: skip


def prepared(
    operation: "Operation", inputs: Sequence[Bounds], symbols: Integers, rounding: float
) -> tuple[Rule, Given]:
    """An operation's rule and its arguments. The error that it declares can only widen bounds."""
    rule = RULES[operation.operator]
    least = _LIBRARY_ROUNDINGS * rounding if rule.from_library else 0.0
    return rule, Given(inputs, operation.arrays, symbols, max(operation.error, least), rounding)
