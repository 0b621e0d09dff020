"""Tell a probability from a logit, however the network's last function is written.

The scores on real strings cannot tell that, since a logit may well stay between 0 and 1. So the
network is run with wide random numbers in place of the results of its linear layers. A score that
stays between 0 and 1 even then is kept there by what follows those layers, and is a probability.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dmmkit import LearnerError
from dmmkit.models.by_length import PROBABILITY_SLACK, are_probabilities
from dmmkit_torch.trace.calls import operator_name
from dmmkit_torch.trace.recorder import EagerMode
from dmmkit_torch.trace.shadows import tensors

_LINEAR = {"mm", "addmm", "mv", "addmv", "bmm", "baddbmm", "dot", "convolution", "linear", "matmul"}
_RUNS = 24
"""The runs with random numbers. A logit keeps one sign in all of them about once in 10 million."""
_WIDTH = 10
"""The size of those numbers. A sigmoid saturates within it, and exp does not yet overflow."""
_NEAR_ZERO = 0.01
"""A score of one sign that comes this close to 0 is taken to approach it, as exp does."""


class _Randomized(EagerMode):
    """Sees each PyTorch operator, and replaces the result of a linear layer with random numbers.

    Until it has seen such a layer, it does so for whatever makes reals from integers.
    """

    def __init__(self) -> None:
        super().__init__()
        self.rng, self.has_linear_layer = np.random.default_rng(0), False

    def __torch_dispatch__(
        self, func: Any, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        name = operator_name(func)
        if name == "native_batch_norm" and args[5]:  # That argument is `training`.
            raise LearnerError("A batch norm is in training mode. Call .eval() on your network.")
        result = func(*args, **kwargs or {})
        self.has_linear_layer |= name in _LINEAR
        reads_integers = any(not each.is_floating_point() for each in tensors(args))
        is_replaced = name in _LINEAR if self.has_linear_layer else reads_integers
        if not (is_replaced and isinstance(result, Tensor) and result.is_floating_point()):
            return result
        # All units share an offset, so that even their maximum is often negative.
        spread = self.rng.random() ** 2 * self.rng.standard_normal(result.shape)
        return torch.tensor(_WIDTH * (self.rng.standard_normal() + spread)).to(result)


def possible_scores(scores_of: Callable[[np.random.Generator], Tensor]) -> np.ndarray:
    """The finite scores that a function gives on random inputs, with its linear layers random."""
    mode, found = _Randomized(), []
    with torch.no_grad(), mode.running():
        scores_of(mode.rng)  # This shows whether it has a linear layer.
        for _ in range(_RUNS):
            with suppress(LearnerError):  # The module may refuse such numbers.
                found += scores_of(mode.rng).flatten().tolist()
    return np.array([each for each in found if math.isfinite(each)])


def threshold_of(possible: np.ndarray) -> float:
    """The score above which a network accepts, given its `possible_scores`."""
    if not possible.size:
        return 0.0
    if are_probabilities(possible):
        return 0.5
    least, most = possible.min(), possible.max()
    if least < math.log(_NEAR_ZERO) and -_NEAR_ZERO < most <= PROBABILITY_SLACK:
        return math.log(0.5)  # The scores rise to 0 from far below, so they are log probabilities.
    if 0 < least < _NEAR_ZERO:
        raise LearnerError(
            "The network's score is always positive, but is no probability. Pass threshold= to "
            "say above which score it accepts, as in dmmkit_torch.wrap(…, threshold=1)."
        )
    return 0.0  # The scores are logits.
