"""Run the user's modules in evaluation mode, and leave their own objects as they were.

In training mode, dropout is random, and a batch norm changes its statistics at every call.
"""

from collections.abc import Callable
from copy import deepcopy
from types import MethodType
from typing import TypeVar, cast

from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook

from dmmkit_torch.tracing import tensors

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
    return cast(Part, _EvaluatingFunction(part)) if callable(part) else part


class _EvaluatingFunction:
    """A plain function, such as a lambda, which may call modules that we cannot copy.

    The first call finds those modules. They are in evaluation mode during each call, and no longer.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
        self._modules: set[nn.Module] | None = None

    def __call__(self, inputs: Tensor) -> Tensor:
        modes: dict[nn.Module, bool] = {}

        def evaluate(module: nn.Module, _: object = None) -> None:
            modes.setdefault(module, module.training)
            module.training = False

        try:
            if self._modules is not None:
                for module in self._modules:
                    evaluate(module)
                return self._function(inputs)
            with register_module_forward_pre_hook(evaluate):
                result = self._function(inputs)
            self._modules = set(modes)
            return result
        finally:
            for module, mode in modes.items():
                module.training = mode
