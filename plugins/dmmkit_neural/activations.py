"""Squashing functions for training kernels.

They use only arithmetic, `min` and `max`, so loops that call them compile to vector instructions,
and they keep float32 as float32. They are within 2e-6 of the true functions: good for training, but
`predict` and proofs should use the true ones.
"""

from numpy import float32

from dmmkit import kernel
from dmmkit_neural.lanes import Lanes


@kernel(fastmath={"contract"}, forceinline=True)
def logistic(x: Lanes) -> Lanes:
    # exp(x / 16) is close to (even + odd) / (even - odd), its [3/3] Padé approximant.
    x = min(max(x, float32(-16)), float32(16))
    square = x * x
    even = square * float32(12 / 2**15) + float32(120 / 2**7)
    odd = x * (square * float32(1 / 2**19) + float32(60 / 2**11))
    above, below = _sixteenth_power(even + odd), _sixteenth_power(even - odd)
    return above / (above + below)


@kernel(fastmath={"contract"}, forceinline=True)
def tanh(x: Lanes) -> Lanes:
    return logistic(x + x) * float32(2) - float32(1)


@kernel(forceinline=True)
def _sixteenth_power(x: Lanes) -> Lanes:
    x = x * x
    x = x * x
    x = x * x
    return x * x
