"""Tell a `Watch` what tensors do with numbers that may come from the length or the batch.

A slice such as `x[:, :5000]` compares its bound with the size of an axis. Tensors that do not
depend on the symbols, such as `torch.arange(length)`, may be compared, or be read by Python.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from dmmkit_torch.trace.shadows import Operand, Shadows, tensors
from dmmkit_torch.trace.sizes import Shape, Watch, Watched

_COMPARING = {
    "lt", "le", "gt", "ge", "eq", "ne", "minimum", "maximum", "clamp", "clamp_min", "clamp_max",
}  # fmt: skip
_STEADY = {"add", "sub", "rsub", "mul", "neg", "where", "sum", "cumsum", "max", "min", "sort"}
"""Operators that hide no bound of their own, so that a later comparison still shows its gap."""


def watch_operator(watch: Watch, name: str, args: tuple) -> None:
    """Record an ATen operator on tensors that do not depend on the symbols."""
    if name in ("embedding", "index_select") and args[0].tensor.ndim:
        axis, index = (0, args[1]) if name == "embedding" else args[1:]
        watch.compared(index.weights().max(initial=0), args[0].tensor.shape[axis], reads_table=True)
    elif name in _COMPARING:
        given = [each for each in args if isinstance(each, Operand | int | float)]
        values, *bounds = (np.ravel(x.weights() if isinstance(x, Operand) else x) for x in given)
        for bound in (each for each in bounds if each.size and values.size):
            watch.compared(values.min(), bound.max())
            watch.compared(values.max(), bound.min())


def watch_unknown(watch: Watch, name: str, operands: list[Operand], result: Tensor) -> None:
    """Record such an operator of which the graph keeps only the result.

    That may be the same at every traced position and then jump, as `positions // 5000` does.
    """
    is_exact_copy = name == "_to_copy" and (operands[0].tensor == result).all()
    if name not in _STEADY | _COMPARING and not is_exact_copy:
        for values in (each.weights() for each in operands if each.size):
            watch.scrambled((values.min(), values.max()))


def watch_function(watch: Watch, shadows: Shadows, name: str, args: tuple, options: dict) -> None:
    """Record a call that takes, writes, masks or crops part of a tensor."""
    for each in tree_leaves((args, options)):
        parts = (each.start, each.stop, each.step) if isinstance(each, slice) else [each]
        for number in tree_leaves(list(each) if isinstance(each, Shape) else parts):
            watch.seen(number)
    if name == "split" and isinstance(args[1], int):
        watch.compared(args[1], args[0].shape[options.get("dim", [*args, 0][2])])
    elif name.removesuffix("_") in ("tril", "triu"):
        watch.compared(abs(options.get("diagonal", [*args, 0][1])), max(args[0].shape[-2:]))
    elif name == "pad":
        # An amount below 0 crops. Adding its side's number keeps the gaps of the sides apart.
        for side, amount in enumerate(args[1] if args[1:] else options["pad"]):
            watch.compared(amount + side, side)
    if name not in ("__getitem__", "__setitem__"):
        return
    tensor, index, *_ = args
    watch.subscripts += 1
    items = [each for each in (index if isinstance(index, tuple) else [index]) if each is not None]
    is_table, skipped = name == "__getitem__" and not shadows.read(tensor).varies, 0
    for axis, item in enumerate(items):
        if item is Ellipsis:
            skipped = tensor.ndim - len(items)
        for bound in (item.start, item.stop) if isinstance(item, slice) else [item]:
            if isinstance(bound, Tensor) and bound.numel() and not shadows.read(bound).varies:
                bound = int(bound.max())
            if type(bound) in (int, Watched):
                watch.compared(abs(bound), tensor.shape[axis + skipped], is_table)


def watched(watch: Watch, name: str, args: tuple, result: Any, reads_values: bool) -> object:
    """A result for the user's code, with its integers lent. Any other value is scrambled."""
    if isinstance(result, torch.Size):
        return Shape(map(Watched, result))
    if name == "tolist" and isinstance(result, list) and all(type(each) is int for each in result):
        return list(map(watch.lent, result))
    # Python makes the results of these methods plain again.
    if type(result) is int and name not in ("__int__", "__index__", "__len__"):
        return watch.lent(result)
    if reads_values and name != "__index__":  # That goes on to a range or a subscript.
        for tensor in (each for each in tensors(args) if each.numel()):
            watch.scrambled((float(tensor.min()), float(tensor.max())))
    return result
