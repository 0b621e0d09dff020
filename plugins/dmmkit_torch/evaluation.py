"""Run the user's modules in evaluation mode, and leave their own objects as they were.

In training mode, dropout is random, and a batch norm changes its statistics at every call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from types import MethodType
from typing import TypeVar, cast

import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_pre_hook

from dmmkit_torch.trace.shadows import tensors

Part = TypeVar("Part")
# A module with fewer weights runs on one thread. More threads gain little on its small matrices,
# and they wait for each other at every step, which on a busy machine makes it many times slower.
_MANY_WEIGHTS = 2**18


def copied(part: Part) -> Part:
    """A module's copy in evaluation mode, or that copy's method. Anything else stays as it is."""
    if isinstance(part, nn.Module):
        # Pruning and weight norm leave results of arithmetic on a module, which deepcopy refuses.
        held = (each for module in part.modules() for each in tensors(vars(module)))
        copies = {id(each): each.detach().clone() for each in held if not each.is_leaf}
        return deepcopy(part, copies).eval()
    if isinstance(part, MethodType) and isinstance(part.__self__, nn.Module):
        return cast(Part, MethodType(part.__func__, copied(part.__self__)))
    return part


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def evaluating(first: nn.Module) -> Iterator[None]:
    """Turn gradients off, and hold in evaluation mode this module and any other that is called."""
    modes: dict[nn.Module, bool] = {}

    def evaluate(module: nn.Module, _: object = None) -> None:
        if module not in modes:
            for each in module.modules():
                if modes.setdefault(each, each.training):
                    each.training = False

    is_small = sum(each.numel() for each in first.parameters()) < _MANY_WEIGHTS
    threads = 1 if is_small else torch.get_num_threads()
    try:
        evaluate(first)
        with torch.no_grad(), using_threads(threads), register_module_forward_pre_hook(evaluate):
            yield
    finally:
        for module, was_training in modes.items():
            if was_training:
                module.training = True
