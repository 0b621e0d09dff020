"""The Adam update (Kingma and Ba), for kernels. All the arrays have the weights' shape."""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from dmmkit import kernel

Floats = NDArray[np.float32]


@kernel(fastmath={"contract"})
def adam_moves(
    gradient: Floats, mean: Floats, square: Floats, step: int, momentum: float, memory: float
) -> None:
    """Replace the gradient by the moves, at a rate of 1, of update number `step`, counted from 1.

    `mean` and `square` are the running moments, which start at zero.
    """
    size = float32(np.sqrt(1.0 - memory**step) / (1.0 - momentum**step))
    slopes, means, squares = gradient.flat, mean.flat, square.flat
    for i in range(gradient.size):
        # The tiny terms keep idle moments out of the subnormal range, where arithmetic is slow.
        means[i] += float32(1 - momentum) * (slopes[i] + float32(1e-30) - means[i])
        squares[i] += float32(1 - memory) * (slopes[i] * slopes[i] + float32(1e-30) - squares[i])
        slopes[i] = size * means[i] / (np.sqrt(squares[i]) + float32(1e-8))


@kernel(fastmath={"contract"})
def adam_step(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, step: int, rate: float
) -> None:
    """Make an update with the usual constants, and clear the gradient."""
    adam_moves(gradient, mean, square, step, 0.9, 0.999)
    values, moves = weights.flat, gradient.flat
    for i in range(weights.size):
        values[i] -= float32(rate) * moves[i]
        moves[i] = 0
