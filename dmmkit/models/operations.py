"""The operations of which a `Computation` is made, and how each is run.

A `Computation` is a network as plain data, and each of its `Program`s is a list of operations. To
add an operator, give its value here, in `VALUES`, and its bounds in `RULES`, which is in
`dmmkit/checker/operations.py`. Values have a row for each string, and units along the last axis.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Symbols = NDArray[np.integer]
"""Positions in the alphabet, one for each row."""


class Operation(NamedTuple):
    """One line of a `Program`, which computes a vector from the earlier vectors in `sources`."""

    operator: str
    sources: tuple[int, ...]
    arrays: tuple[Numbers, ...]
    error: float
    """How far the model's own result may be off, beyond the rounding of sums and products. It only
    widens the bounds. It is a share of the result for exp, square, sqrt and reciprocal, a share of
    1 + |x| for gelu, silu and softplus, and an absolute amount for the other operators."""

    def value(self, inputs: Sequence[Numbers], symbols: Symbols) -> Numbers:
        """The result, in the precision of the inputs and the arrays."""
        if not self.arrays:
            return VALUES[self.operator](*inputs)
        if self.operator == "lookup":
            return self.arrays[0][symbols]
        joined = inputs[0] if len(inputs) == 1 else np.concatenate(inputs, axis=-1)
        return VALUES[self.operator](joined, symbols, *self.arrays)


def _affine(x: Numbers, symbols: Symbols, weights: Numbers, biases: Numbers) -> Numbers:
    """All rows of `biases` are added. An array with three axes has a matrix for each symbol."""
    bias = biases.sum(axis=0) if biases.ndim == 2 else biases.sum(axis=1)[symbols]
    if weights.ndim == 3:
        return (x[:, None] @ weights[symbols])[:, 0] + bias
    return (x.reshape(-1, len(weights)) @ weights).reshape(*x.shape[:-1], weights.shape[1]) + bias


def _sigmoid(x: Numbers) -> Numbers:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # Unlike the usual formula, this cannot overflow.


def _softmax(x: Numbers) -> Numbers:
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def _gelu(x: Numbers) -> Numbers:
    from scipy.special import ndtr

    return x * ndtr(x)


VALUES: dict[str, Callable[..., Numbers]] = {
    "pick": lambda x, symbols, units: x[..., units.astype(int)],
    "affine": _affine,
    "sum": np.add,
    "product": np.multiply,
    "maximum": np.maximum,
    "blend": lambda gate, first, second: second + gate * (first - second),
    "softmax": _softmax,
    "tanh": np.tanh,
    "sigmoid": _sigmoid,
    "relu": lambda x: np.maximum(x, 0),
    "exp": np.exp,
    "square": np.square,
    "sqrt": np.sqrt,
    "reciprocal": np.reciprocal,
    "softplus": lambda x: np.logaddexp(x, 0),
    "silu": lambda x: x * _sigmoid(x),
    "gelu": _gelu,
}
"""All but `lookup`, which reads no vector, and `delay`, which only moves values in time."""
