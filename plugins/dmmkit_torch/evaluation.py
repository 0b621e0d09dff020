"""Run the user's modules in evaluation mode, and leave their own objects as they were.

In training mode, dropout is random, and a batch norm changes its statistics at every call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from types import MethodType
from typing import TypeVar, cast

from torch import nn
from torch.nn.modules.module import register_module_forward_pre_hook

from dmmkit_torch.trace.shadows import tensors

Part = TypeVar("Part")


def evaluating(part: Part) -> Part:
    """A module's copy in evaluation mode, that copy's method, or a function that acts as one."""
    if isinstance(part, nn.Module):
        # Pruning and weight norm leave results of arithmetic on a module, which deepcopy refuses.
        held = (each for module in part.modules() for each in tensors(vars(module)))
        copies = {id(each): each.detach().clone() for each in held if not each.is_leaf}
        return deepcopy(part, copies).eval()
    if isinstance(part, MethodType) and isinstance(part.__self__, nn.Module):
        return cast(Part, MethodType(part.__func__, evaluating(part.__self__)))
    return cast(Part, in_evaluation_mode()(part)) if callable(part) else part


@contextmanager
def in_evaluation_mode(*modules: nn.Module) -> Iterator[None]:
    """Hold these modules in evaluation mode, and any other that is called meanwhile."""
    modes: dict[nn.Module, bool] = {}

    def evaluate(module: nn.Module, _: object = None) -> None:
        if module not in modes:
            for each in module.modules():
                modes.setdefault(each, each.training)
                each.training = False

    try:
        for module in modules:
            evaluate(module)
        with register_module_forward_pre_hook(evaluate):
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode
