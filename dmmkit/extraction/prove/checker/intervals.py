"""One operation on intervals. A bound may be infinite, but the number that it holds never is.

Every bound holds the exact real result, and also any result in the network's floating point, with
sums taken in any order. The checker's own float64 errs far less than the margins that it adds.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .claims import Bounds, Reals, Refusal, Whole, require

if TYPE_CHECKING:
    from dmmkit.models.computation import Operation

SINGLE, DOUBLE = 2.0**-23, 2.0**-49
"""Twice a rounding in float32; 16 in float64, since there the checker's own weigh as much."""
TINY, _HUGE = 2.0**-70, 2.0**50  # Past what underflow loses, and short of any overflow.
CURVES: dict[str, tuple[Callable[[Reals], Reals], float, float]] = {
    "tanh": (np.tanh, -1, 1),
    "sigmoid": (lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), 0, 1),
    "relu": (lambda x: np.maximum(x, 0), 0, np.inf),
}


def magnitude(bounds: Bounds) -> Reals:
    return np.maximum(-bounds[0], bounds[1])


def times(rows: Reals, matrix: Reals) -> Reals:
    """Rows of any shape times one matrix, or each times its own."""
    if matrix.ndim == 3:
        return rows @ matrix if rows.ndim == 3 else (rows[:, None] @ matrix)[:, 0]
    flat = rows.reshape(int(np.prod(rows.shape[:-1])), len(matrix)) @ matrix
    return flat.reshape(*rows.shape[:-1], matrix.shape[1])


def terms(operation: "Operation", symbols: Whole) -> list[Reals]:
    return [array[symbols] if array.ndim == 3 else array for array in operation.arrays]


def interval(
    operation: "Operation", inputs: list[Bounds], symbols: Whole, unit: float
) -> tuple[Reals, Reals, Reals | float]:
    """Bounds on the result, and on how far the network's result is from the exact one."""
    error = operation.error
    require(error >= 0, "an operation claims a negative error")
    match operation.operator, inputs:
        case "lookup", []:
            values = operation.arrays[0][symbols]
            return values - error, values + error, error
        case "affine", [_, *_]:
            low, high = (np.concatenate(ends, axis=-1) for ends in zip(*inputs, strict=True))
            weights, biases = terms(operation, symbols)
            sizes = times(magnitude((low, high)), np.abs(weights)) + np.abs(biases).sum(axis=-2)
            require((sizes < _HUGE).all() and np.abs(weights) < _HUGE, "a sum might overflow")
            # A sum of n terms is off by less than n roundings of the sum of their sizes.
            count = weights.shape[-2] + biases.shape[-2] + 8
            margin = count * unit * sizes + TINY * (sizes > 0) + error
            middle = times((low + high) / 2, weights) + biases.sum(axis=-2)
            reach = times((high - low) / 2, np.abs(weights)) + margin
            return middle - reach, middle + reach, margin
        case "tanh" | "sigmoid" | "relu", [(low, high)]:
            curve, least, most = CURVES[operation.operator]
            error += DOUBLE * (operation.operator != "relu")
            low, high = curve(low) - error, curve(high) + error
            return np.maximum(low, least), np.minimum(high, most), error
        case "softmax", [(low, high)]:
            others = 1 - np.eye(low.shape[-1])
            rivals = [np.exp(b[..., None, :] - a[..., None]) for a, b in ((low, high), (high, low))]
            low, high = (1 / (1 + np.nansum(each * others, axis=-1)) for each in rivals)
            error += len(others) * unit
            return low - error, high + error, error
        case "blend", [(shut, wide), one, other]:
            require((shut >= 0) & (wide <= 1), "a gate leaves 0 to 1")
            sizes = np.maximum(magnitude(one), magnitude(other))
            require(sizes < _HUGE, "a blend might overflow")
            low = other[0] + np.minimum(shut * (one[0] - other[0]), wide * (one[0] - other[0]))
            high = other[1] + np.maximum(shut * (one[1] - other[1]), wide * (one[1] - other[1]))
            margin = 4 * unit * sizes + TINY + error
            # Within ±1, both usual formulas overshoot by so little that they round back.
            limit = np.where(sizes <= 1, 1 + error, np.inf)
            return np.maximum(low - margin, -limit), np.minimum(high + margin, limit), margin
        case "sum", [one, other]:
            # Something unbounded may only grow by bounded steps, which rounding stops in time.
            require(np.minimum(magnitude(one), magnitude(other)) < _HUGE, "a sum might overflow")
            low, high = one[0] + other[0], one[1] + other[1]
        case "product", [one, other]:
            gated = np.minimum(magnitude(one), magnitude(other)) <= 1
            require(gated | (magnitude(one) * magnitude(other) < _HUGE), "a product might overflow")
            corners = np.array([a * b for a in one for b in other])
            corners[np.isnan(corners)] = 0
            low, high = corners.min(axis=0), corners.max(axis=0)
        case _:
            raise Refusal(f"the operation {operation.operator} is out of place")
    below, above = (unit * np.abs(end) + TINY + error for end in (low, high))
    return low - below, high + above, np.maximum(below, above)
