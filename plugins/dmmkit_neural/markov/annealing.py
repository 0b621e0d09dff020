"""What the kernels that search for machines and for rules by simulated annealing have in common.

The searches minimize a description length: the size of a machine plus the cost of its errors, in
nats (1 nat is 1.44 bits). Annealing makes a random change, and keeps it unless the length grows by
more than a random allowance. That shrinks with the temperature, so the search roams first and
settles later. The random numbers are numba's own, which each search seeds on entry.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dmmkit_neural.simd import subroutine

_FIRST_TEMPERATURE = 3.3  # In nats. One transition costs about this, so useless ones come and go.
_LAST_TEMPERATURE = 0.3  # Here a useless transition is almost never kept.


@subroutine
def random_below(bound: int) -> int:
    """Draw a whole number from 0 to `bound - 1`. A bound of 0 gives 0."""
    return int(np.random.random() * bound)


@subroutine
def one_in(n: int) -> bool:
    return random_below(n) == 0


@subroutine
def allowance(progress: float) -> float:
    """Draw the nats by which a change may lengthen the description. `progress` goes from 0 to 1."""
    temperature = _FIRST_TEMPERATURE + (_LAST_TEMPERATURE - _FIRST_TEMPERATURE) * progress
    return -temperature * math.log(1 - np.random.random())


@subroutine
def copy_array(source: NDArray[np.generic], target: NDArray[np.generic]) -> None:
    """Copy an array to the front of another. Numba compiles this much sooner than a slice."""
    for place in range(source.size):
        target.flat[place] = source.flat[place]
