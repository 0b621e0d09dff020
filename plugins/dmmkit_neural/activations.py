"""Fast approximations of the logistic function and tanh, for the training kernels.

They use only arithmetic, `min` and `max`, so they take a plain number or a SIMD vector alike, and
they keep float32 as float32. They are within 2e-6 of the true functions. A proof about a network
that runs with them must allow for that error.
"""

from numpy import float32

from dmmkit import kernel
from dmmkit_neural.simd import Vector


@kernel(fastmath={"contract"}, forceinline=True)
def logistic(x: Vector) -> Vector:
    """Compute exp(x) / (exp(x) + 1), taking exp(x) as the sixteenth power of exp(x / 16).

    With y = x / 16, exp(y) is close to its Padé approximant (even + odd) / (even - odd), where even
    is 120 + 12y² and odd is 60y + y³. Both are scaled by 2**-7, so that their sixteenth powers do
    not overflow. Past ±16 the curve is flat.
    """
    x = min(max(x, float32(-16)), float32(16))
    square = x * x
    even = square * float32(12 / 2**15) + float32(120 / 2**7)
    odd = x * (square * float32(1 / 2**19) + float32(60 / 2**11))
    above, below = even + odd, even - odd
    for _ in range(4):
        above, below = above * above, below * below
    return above / (above + below)


@kernel(fastmath={"contract"}, forceinline=True)
def tanh(x: Vector) -> Vector:
    return logistic(x + x) * float32(2) - float32(1)
