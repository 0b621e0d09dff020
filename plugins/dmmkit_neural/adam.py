"""The Adam optimizer (Kingma and Ba, 2015), as kernels that work in place.

Adam moves each weight by the running mean of its gradient, divided by the root of the running mean
of the gradient's square. All the arrays have the shape of the weights.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from dmmkit import kernel

Floats = NDArray[np.float32]


@kernel(fastmath={"contract"})
def adam_moves(
    gradient: Floats, mean: Floats, square: Floats, step: int, beta1: float, beta2: float
) -> None:
    """Replace the gradient by the move that Adam makes at a learning rate of 1.

    `step` counts the updates from 1. `mean` and `square` are the running means, which start at zero
    and keep the shares `beta1` and `beta2` of their old values.
    """
    bias_correction = float32(np.sqrt(1.0 - beta2**step) / (1.0 - beta1**step))
    slopes, means, squares = gradient.flat, mean.flat, square.flat
    for i in range(gradient.size):
        # The tiny terms keep idle moments out of the subnormal range, where arithmetic is slow.
        means[i] += float32(1 - beta1) * (slopes[i] + float32(1e-30) - means[i])
        squares[i] += float32(1 - beta2) * (slopes[i] * slopes[i] + float32(1e-30) - squares[i])
        slopes[i] = bias_correction * means[i] / (np.sqrt(squares[i]) + float32(1e-8))


@kernel(fastmath={"contract"})
def adam_step(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, step: int, rate: float
) -> None:
    """Update the weights with Kingma and Ba's default betas, and clear the gradient."""
    adam_moves(gradient, mean, square, step, 0.9, 0.999)
    values, moves = weights.flat, gradient.flat
    for i in range(weights.size):
        values[i] -= float32(rate) * moves[i]
        moves[i] = 0
