"""Test a recurrent module's steps against the module itself, called as its user calls it.

`TorchModel` runs a module a step at a time. A subclass or a hook can make that differ from its
`forward`, and a verdict would then be about a network that the user does not have. So both are run
on random strings, long ones among them.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dmmkit_torch.trace.derive import ROUNDINGS, SLACK, TESTED_LENGTHS, TESTED_STRINGS


@torch.no_grad()
def first_differing_length(
    forward: Callable[[Tensor], Tensor],
    derived: Callable[[np.ndarray], Tensor],
    inputs: Tensor,
) -> int | None:
    """The first tested length at which the two differ by more than rounding explains, or None.

    `inputs` has a row for each symbol. `derived` gets a row of symbols for each string, and
    `forward` their inputs, by string, time and channel. Each returns a vector for each string.
    """
    rng, rounding = np.random.default_rng(0), torch.finfo(inputs.dtype).eps
    for length in TESTED_LENGTHS:
        symbols = rng.integers(len(inputs), size=(TESTED_STRINGS, length))
        fed = inputs[torch.as_tensor(symbols, device=inputs.device)]
        noise = torch.as_tensor(rng.standard_normal(fed.shape)).to(fed)
        disturbed = forward(fed * (1 + ROUNDINGS * rounding * noise))
        wanted, given = forward(fed), derived(symbols)
        if wanted.shape != given.shape:
            return length
        # A chaotic network magnifies rounding, and then no difference proves anything.
        allowed = (disturbed - wanted).abs().max() + rounding * (1 + wanted.abs().max())
        if ((given - wanted).abs() > SLACK * allowed).any():
            return length
    return None
