"""Tell a probability from a logit, by the last operator that computes a network's score.

The score's values could not tell that, since a logit may well stay between 0 and 1.
"""

import math
from collections.abc import Callable
from typing import Any

from torch import Tensor

from dmmkit import LearnerError
from dmmkit_torch.trace.calls import MOVES, operator_name
from dmmkit_torch.trace.recorder import EagerMode
from dmmkit_torch.trace.shadows import memory, tensors

THRESHOLDS = {
    "sigmoid": 0.5,
    "softmax": 0.5,
    "log_sigmoid": math.log(0.5),
    "log_softmax": math.log(0.5),
    **dict.fromkeys(("linear", "tanh", "sub"), 0.0),
}
"""For each last operator that tells it, the single score above which a network accepts."""
_LINEAR = ("mm", "addmm", "mv", "addmv", "bmm")
_KEEP_A_PROBABILITY = {"max", "amax", "min", "amin", "mean", "clamp", "clamp_min", "clamp_max"}
"""What these make of probabilities is never below 0, and so would be of no use as a logit."""


class _Endings(EagerMode):
    def __init__(self) -> None:
        super().__init__()
        self.makers: dict[int, tuple[str, Tensor]] = {}
        """For each block of memory, the operator that filled it, and a tensor that keeps it."""

    def maker(self, tensor: Tensor) -> str:
        return self.makers.get(memory(tensor), [""])[0]

    def __torch_dispatch__(
        self, func: Any, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        name = operator_name(func).strip("_").removesuffix("_forward")
        if name == "native_batch_norm" and args[5]:
            raise LearnerError("A batch norm is in training mode. Call .eval() on your network.")
        before = next(filter(None, map(self.maker, tensors(args))), "")
        is_move = func.is_view or operator_name(func) in MOVES | {"_unsafe_view"}
        if name in _LINEAR or (name, before) == ("add", "linear"):
            name = "linear"
        elif is_move or (name in _KEEP_A_PROBABILITY and THRESHOLDS.get(before)):
            name = before
        elif name == "exp" and before in ("log_sigmoid", "log_softmax"):
            name = before.removeprefix("log_")
        result = func(*args, **kwargs or {})
        self.makers |= {memory(each): (name, each) for each in tensors(result)}
        return result


def last_operator(function: Callable[[Tensor], Tensor], given: Tensor) -> str:
    """The name of the last operator that does more than move or pool the result, or ""."""
    endings = _Endings()
    with endings.running():
        result = function(given)
    return endings.maker(result)
