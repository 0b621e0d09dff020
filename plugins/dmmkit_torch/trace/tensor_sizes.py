"""Tell a `Watch` what tensors do with numbers that may come from the length or the batch.

Runs on two lengths must show that no longer string would act otherwise. So a number is reported as
*compared* with a bound, and then its *gap* to that bound must not close from one run to the next;
or as *scrambled*, and then it must be the same in both. `x[:, :5000]` compares 5000 with the size
of an axis, and `torch.arange(length) // 5000` scrambles the positions. An int that the user's code
gets is *lent*: it counts as scrambled unless its use is `seen`. The watch pairs the reports of the
two runs by the place in the user's code at which they were made. ATen is PyTorch's lowest layer.

An `Operand` is a tensor as the trace knows it, and `shadows.read` gives that of any tensor. It
`varies` if it depends on the symbols. If it does not, `weights()` returns its values. A comparison
that `reads_table` is between an index into such constants and their number.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from dmmkit_torch.trace.arithmetic import Operand
from dmmkit_torch.trace.shadows import Shadows, tensors
from dmmkit_torch.trace.sizes import Shape, Watch, Watched

_COMPARING = {
    "lt", "le", "gt", "ge", "eq", "ne", "minimum", "maximum", "clamp", "clamp_min", "clamp_max",
}  # fmt: skip
_STEADY = {"add", "sub", "rsub", "mul", "neg", "where", "sum", "cumsum", "max", "min", "sort"}
"""Operators that hide no bound of their own, so that a later comparison still shows its gap."""
_NO_END = 2**62
"""PyTorch writes the open end of a slice as a number past this."""


@cache
def _size_arguments(operator: Any) -> list[str]:
    """The names of an ATen operator's arguments that count elements, such as a slice's end."""
    if "strided" in operator.__name__ or "alias" in operator.__name__:  # Those count memory.
        return []
    whole = (each.name for each in operator._schema.arguments if "int" in str(each.type))
    return [name for name in whole if "dim" not in name]


def watch_sizes(watch: Watch, operator: Any, args: tuple, options: dict, result: object) -> None:
    """Record each size in a call of an ATen operator that its tensors have not yet reached.

    A split, a stride or a window of 5000 does nothing to a traced string, but will to a longer one.
    """
    if not (names := _size_arguments(operator)):
        return
    defaults = {each.name: each.default_value for each in operator._schema.arguments}
    named = defaults | dict(zip(defaults, args, strict=False)) | options
    given = tree_leaves([named[name] for name in names])
    sizes = [abs(each) for each in given if isinstance(each, int) and abs(each) < _NO_END]
    axis, shapes = named.get("dim"), tuple(each.shape for each in tensors((args, result)))
    if isinstance(axis, int) and shapes[0]:
        for size in (each for each in sizes if each >= shapes[0][axis]):
            watch.compared(size, shapes[0][axis])
    elif max(sizes, default=0) > max((size for shape in shapes for size in shape), default=1):
        watch.scrambled(shapes)
    if operator.overloadpacket.__name__ in ("eye", "diagonal", "tril", "triu"):
        watch.compared(min(shapes[0][-2:]), max(shapes[0][-2:]))  # It ends at the shorter side.


def watch_operator(watch: Watch, name: str, args: tuple) -> None:
    """Record an ATen operator on tensors that do not depend on the symbols."""
    if name in ("embedding", "index_select") and args[0].tensor.ndim:
        axis, index = (0, args[1]) if name == "embedding" else args[1:]  # The table is `args[0]`.
        watch.compared(index.weights().max(initial=0), args[0].tensor.shape[axis], reads_table=True)
    elif name == "arange" and len(args) == 3:
        start, end, step = args
        watch.compared(abs(step), abs(end - start))
    elif name in _COMPARING:
        given = [each for each in args if isinstance(each, Operand | int | float)]
        values, *bounds = (np.ravel(x.weights() if isinstance(x, Operand) else x) for x in given)
        for bound in (each for each in bounds if each.size and values.size):
            watch.compared(values.min(), bound.max())
            watch.compared(values.max(), bound.min())


def watch_unknown(watch: Watch, name: str, operands: list[Operand], result: Tensor) -> None:
    """Record an operator on constants, of which the trace keeps only the result.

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
    if name.removesuffix("_") in ("tril", "triu"):
        diagonal = options.get("diagonal", args[1] if len(args) > 1 else 0)
        watch.compared(abs(diagonal), max(args[0].shape[-2:]))
    elif name == "pad":
        # An amount below 0 crops, so its gap to 0 is watched. The watch keeps the least gap for
        # each bound, so adding the side's number to both keeps one side from hiding another.
        for side, amount in enumerate(args[1] if args[1:] else options["pad"]):
            watch.compared(amount + side, side)
    if name not in ("__getitem__", "__setitem__"):
        return
    tensor, index, *_ = args
    watch.subscripts += 1  # By this count, `bytecode.py` tells a tensor's subscript from a list's.
    items = [each for each in (index if isinstance(index, tuple) else [index]) if each is not None]
    is_table, skipped_axes = name == "__getitem__" and not shadows.read(tensor).varies, 0
    for axis, item in enumerate(items):
        if item is Ellipsis:
            skipped_axes = tensor.ndim - len(items)
        for bound in (item.start, item.stop) if isinstance(item, slice) else [item]:
            is_fixed_tensor = isinstance(bound, Tensor) and not shadows.read(bound).varies
            if (is_fixed_tensor or isinstance(bound, np.ndarray | np.integer)) and all(bound.shape):
                bound = int(bound.max())
            if type(bound) in (int, Watched):
                watch.compared(abs(bound), tensor.shape[axis + skipped_axes], reads_table=is_table)


def watched(watch: Watch, name: str, args: tuple, result: Any, reads_values: bool) -> object:
    """Lend a result's integers. Any other result that `reads_values` of tensors scrambles them."""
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
