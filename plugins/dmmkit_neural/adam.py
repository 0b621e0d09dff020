"""The Adam optimizer (Kingma and Ba, 2015), as a kernel that works in place.

Adam moves each weight by the running mean of its gradient, divided by the root of the running mean
of the gradient's square.
"""

import numpy as np
from numpy import float32

from dmmkit import kernel
from dmmkit_neural.simd import Matrix

USUAL_BETAS = 0.9, 0.999  # The decay rates of Adam's two averages, as most libraries set them.


@kernel(fastmath={"contract"})
def adam_moves(gradient: Matrix, moments: Matrix, step: int, beta1: float, beta2: float) -> None:
    """Replace the gradient by Adam's move at a learning rate of 1. To descend, subtract it.

    `step` counts the updates from 1. `moments` is the two running means, each in the gradient's
    shape. They start at zero, and keep the shares `beta1` and `beta2` of their old values.
    """
    bias_correction = float32(np.sqrt(1.0 - beta2**step) / (1.0 - beta1**step))
    slopes, means, squares = gradient.flat, moments[0].flat, moments[1].flat
    for i in range(gradient.size):
        # The tiny terms keep idle moments out of the subnormal range, where arithmetic is slow.
        means[i] += float32(1 - beta1) * (slopes[i] + float32(1e-30) - means[i])
        squares[i] += float32(1 - beta2) * (slopes[i] * slopes[i] + float32(1e-30) - squares[i])
        slopes[i] = bias_correction * means[i] / (np.sqrt(squares[i]) + float32(1e-8))
