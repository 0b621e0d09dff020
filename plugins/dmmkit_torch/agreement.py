"""Test what dmmkit derives from a module against the module itself, called as its user calls it.

dmmkit runs a network in its own way: a step at a time, or on only the last few symbols. A subclass
or a hook can make that differ from the module's `forward`, and a verdict would then be about a
network that the user does not have. So both are run on random strings, long ones among them.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

LENGTHS = (1, 2, 3, 9, 70, 1100)
"""The lengths that are tested. The last is past the usual limits of 256, 512 and 1,024 symbols."""
_STRINGS = 4
"""The strings of each length. Differences of structure show on almost any string."""
_ROUNDINGS = 8
"""To see how much rounding matters, inputs are disturbed by about so many roundings."""
_SLACK = 100
"""Results may differ by this many times what that disturbance does, and a rounding besides."""


@torch.no_grad()
def first_differing_length(
    forward: Callable[[Tensor], Tensor],
    derived: Callable[[np.ndarray], Tensor],
    inputs: Tensor,
    lengths: tuple[int, ...] = LENGTHS,
) -> int | None:
    """The first of the lengths at which the two differ by more than rounding explains, or None.

    `inputs` has a row for each symbol. `derived` gets a row of symbols for each string, and
    `forward` their inputs, by string, time and channel. Each returns a vector for each string.
    """
    rng, rounding = np.random.default_rng(0), torch.finfo(inputs.dtype).eps
    for length in lengths:
        symbols = rng.integers(len(inputs), size=(_STRINGS, length))
        fed = inputs[torch.as_tensor(symbols, device=inputs.device)]
        noise = torch.as_tensor(rng.standard_normal(fed.shape)).to(fed)
        disturbed = forward(fed * (1 + _ROUNDINGS * rounding * noise))
        wanted, given = forward(fed), derived(symbols)
        if wanted.shape != given.shape:
            return length
        # A chaotic network magnifies rounding, and then no difference proves anything.
        allowed = (disturbed - wanted).abs().max() + rounding * (1 + wanted.abs().max())
        if ((given - wanted).abs() > _SLACK * allowed).any():
            return length
    return None
