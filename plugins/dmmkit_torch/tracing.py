"""Find what a module does to its input, by recording the PyTorch functions that it calls.

Its class, its `forward`, its hooks and its parametrizations all come down to those calls, so a
proof is about what runs. A call that is not known here means that there is no proof. The
calls become `Stage`s (the steps of a head or convolution) or `Gates` (a recurrent layer's weights).
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from dmmkit import LearnerError
from dmmkit_torch.describe import Cell, Gates, Stage, Weights, batch_norm, leaky_relu, linear

_ABOUT_SHAPE = {"size", "dim", "numel", "__len__", "is_contiguous", "is_floating_point", "__get__"}
"""These tell a module nothing about the values. `__get__` is `.shape`, `.dtype` and so on."""
_COPIES = {"contiguous", "clone", "detach"}
RESHAPES = _COPIES | {"squeeze", "unsqueeze", "view", "reshape", "flatten", "float", "to"}
_CURVES = {"tanh", "sigmoid", "relu", "log_sigmoid"}
_CELLS: dict[str, Cell] = {
    "gru": "GRU",
    "lstm": "LSTM",
    "rnn_tanh": "RNN_TANH",
    "rnn_relu": "RNN_RELU",
}


class Call(NamedTuple):
    """One recorded call of a PyTorch function."""

    name: str
    function: Callable[..., Tensor]
    args: tuple
    options: Mapping[str, object]
    result: Tensor
    sources: list["Call | None"]
    """The calls that made those of its arguments that depend on the input. None is the input."""

    def given(self, place: int, name: str, usual: object = None) -> Any:
        """An argument, whether it was passed by its place or by its name."""
        return self.args[place] if place < len(self.args) else self.options.get(name, usual)

    def on(self, other: Tensor) -> Tensor:
        """The same call on another input, in its precision."""
        args = [each.to(other) if _is_real(each) else each for each in self.args[1:]]
        return self.function(other, *args, **self.options)


class Recording(TorchFunctionMode):
    """The calls that touch anything that depends on the inputs, while this runs a module."""

    def __init__(self, module: Callable[..., Tensor], *inputs: Tensor | tuple[Tensor, ...]) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self._autocast = False
        self._makers: dict[int, Call | None] = {id(each): None for each in tensors(inputs)}
        before = torch.get_rng_state()
        compiling = "torch._dynamo" in sys.modules  # Else nothing is compiled, and it loads slowly.
        eager = torch.compiler.set_stance("force_eager") if compiling else nullcontext()
        with eager, torch.no_grad(), self:
            self.result = module(*inputs)
        self._drew = not torch.equal(before, torch.get_rng_state())

    def refuse_hidden_effects(self, what: str) -> None:
        """Refuse what changes the results, but need not show in the calls or their types."""
        if self._autocast:
            raise LearnerError(
                f"{what} runs under autocast, and the bounds allow for float32 only."
            )
        if self._drew:  # A rare draw, such as a dropped weight, may show in no number of tests.
            raise LearnerError(f"{what} draws random numbers, and so may change from call to call.")

    def __torch_function__(
        self, func: Callable, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        name = getattr(func, "__name__", "?")
        if name == "batch_norm" and (kwargs or {}).get("training"):
            raise LearnerError("A batch norm is in training mode. Call .eval() on your network.")
        result = func(*args, **kwargs or {})
        known = [id(each) for each in tensors([args, kwargs]) if id(each) in self._makers]
        if known and (name not in _ABOUT_SHAPE or any(True for _ in tensors(result))):
            sources = [self._makers[each] for each in known]
            devices = {each.device.type for each in tensors([args, kwargs])} & {
                "cpu",
                "cuda",
                "mps",
            }
            self._autocast |= any(map(torch.is_autocast_enabled, devices))
            # It keeps the tensors alive, so no other can take their identity.
            self.calls.append(Call(name.strip("_"), func, args, kwargs or {}, result, sources))
            self._makers |= {id(each): self.calls[-1] for each in tensors(result)}
        return result

    def path(self) -> list[Call]:
        """The calls that led to the result, going by each one's first source."""
        found, call = [], self._makers.get(id(self.result))
        while call is not None:
            found.append(call)
            call = call.sources[0]
        return found[::-1]

    def chain(self, what: str) -> list[Call]:
        """The path, if it is all that the module did."""
        self.refuse_hidden_effects(what)
        path = self.path()
        on_path = set(map(id, path))
        for call in self.calls:
            if id(call) in on_path:
                plain = (
                    len(call.sources) == 1
                    and id(call.args[0] if call.args else None) in self._makers
                )
            else:
                plain = call.name in _COPIES | {"cpu"}  # Such as a hook that keeps a record.
            if not plain:
                raise unknown_call(what, call)
        if id(self.result) not in self._makers:
            raise LearnerError(f"{what} does not give one tensor that comes from its input.")
        return path


def tensors(value: object) -> Iterator[Tensor]:
    """Every tensor in a value, which may be nested tuples, lists and dicts."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from tensors(each)


def _is_real(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def unknown_call(what: str, call: Call) -> LearnerError:
    return LearnerError(f"{what} calls {call.name} in a way for which there are no bounds.")


def weights_of(tensor: Tensor) -> Weights:
    """A copy of a tensor as an array. Half precision is refused."""
    if tensor.dtype not in (torch.float32, torch.float64):
        raise LearnerError(f"the bounds allow for float32, but not for {tensor.dtype}.")
    return tensor.detach().to("cpu", torch.float64).numpy().copy()


def _optional(tensor: Tensor | None) -> Weights | None:
    return None if tensor is None else weights_of(tensor)


def unitwise(call: Call, what: str) -> list[Stage]:
    """A call that treats each unit on its own, wherever the units' axis is the second."""
    if call.name in _CURVES:
        return [Stage(call.name)]
    if call.name == "leaky_relu":
        width = call.result.shape[1] if call.result.ndim > 1 else 1
        return leaky_relu(call.given(1, "negative_slope", 0.01), width)
    idle = call.name.startswith("dropout") and not call.given(2, "training", True)
    if idle or call.name in _COPIES:
        return []
    if call.name == "batch_norm" and not call.given(5, "training"):
        names = enumerate(("running_mean", "running_var", "weight", "bias"), 1)
        mean, variance, weight, bias = (_optional(call.given(*each)) for each in names)
        assert mean is not None and variance is not None
        return [batch_norm(call.given(7, "eps", 1e-5), mean, variance, weight, bias)]
    raise unknown_call(what, call)


def head_stages(trace: Recording) -> list[Stage]:
    """The stages of a head, which turns a batch of hidden vectors into scores."""
    stages = []
    for call in trace.chain("the head"):
        before, after = call.args[0], call.result
        weights_of(after)
        rows = len(before)
        # Each string keeps its own row, whatever axes of size 1 come and go.
        if not after.ndim or len(after) != rows or after[0].numel() != max([1, *after.shape[1:]]):
            raise unknown_call("the head", call)
        width = before[0].numel()
        if call.name in RESHAPES and after.dtype == before.dtype:
            continue
        if call.name == "linear":
            stages.append(
                linear(weights_of(call.given(1, "weight")), _optional(call.given(2, "bias")))
            )
        elif call.name in ("softmax", "log_softmax") and before.ndim == 2:
            if call.given(1, "dim") not in (None, 1, -1):
                raise unknown_call("the head", call)
            stages.append(Stage(call.name))
        elif before.ndim <= 2 and _is_affine(call):
            # Its matrix is read off from what it does to each unit vector, and to zero.
            basis = torch.eye(width + 1, width, dtype=torch.float64, device=before.device)
            images = call.on(basis.reshape(width + 1, *before.shape[1:]))
            *columns, offset = weights_of(images).reshape(width + 1, -1)
            stages.append(linear((np.array(columns) - offset).T, offset))
        else:
            stages += unitwise(call, "the head")
    return stages


def _is_affine(call: Call) -> bool:
    """Picking columns, or arithmetic with constants that are the same for every row."""
    operand = call.args[1] if len(call.args) == 2 else None
    if call.name == "getitem":
        rows = operand[0] if isinstance(operand, tuple) and len(operand) == 2 else None
        return rows is Ellipsis or (isinstance(rows, slice) and rows == slice(None))
    if call.options or not isinstance(operand, Tensor | int | float):
        return call.name == "neg"
    axes = operand.ndim if isinstance(operand, Tensor) else 0
    if call.name == "matmul":
        return axes <= 2 and call.args[0].ndim == 2
    return call.name in ("add", "sub", "rsub", "mul", "div") and axes <= 1


def recurrent_layers(
    rnn: nn.Module, inputs: Tensor, hidden: Tensor | tuple[Tensor, ...]
) -> tuple[Cell, list[Gates]]:
    """The module must hand its input and its state to PyTorch's own recurrence, and return that."""
    trace, what = Recording(rnn, inputs, hidden), "the recurrent module"
    trace.refuse_hidden_effects(what)
    calls = [call for call in trace.calls if call.name not in _COPIES | {"cpu"}]
    for call in calls:
        if call.name.removesuffix("_cell") not in _CELLS or len(calls) > 1:
            raise unknown_call(what, next((c for c in calls if c.name not in _CELLS), call))
    if (
        not calls
        or not _same([inputs, hidden], calls[0].args[:2])
        or not _same(calls[0].result, trace.result)
    ):
        raise LearnerError(f"{what} does more than PyTorch's own.")
    call, cell = calls[0], _CELLS[calls[0].name.removesuffix("_cell")]
    if call.name.endswith("_cell"):
        return cell, [Gates(*(weights_of(each) for each in call.args[2:6] if each is not None))]
    flat, biased, count, dropout, training, both_ways = call.args[2:8]
    if both_ways or (training and dropout):
        raise unknown_call(what, call)
    size, layers = len(flat) // count, []
    for first in range(0, len(flat), size):
        names = [name for name in Gates._fields if biased or not name.startswith("bias")]
        layers.append(Gates(**dict(zip(names, map(weights_of, flat[first:][:size]), strict=False))))
    return cell, layers


def _same(one: object, other: Sequence[object] | Tensor) -> bool:
    """Whether both hold the very same tensor objects."""
    return list(map(id, tensors(one))) == list(map(id, tensors(other)))
