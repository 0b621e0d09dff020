"""Run a module on one batch, and record each number that it computes as a node of a graph.

Every class, hook and loop comes down to the operators of ATen, PyTorch's lowest layer, which a
dispatch mode sees. The `shadows` hold the node of each element of each tensor. The record must hold
for every string of that length. So there is none if a value that *varies*, or depends on the
symbols, reaches Python, as by `.item()`, or goes into an operator that has no rule. The `watch` and
the `follower` look for code that would act otherwise at another length, or in another call. A value
that is given to `watch.scrambled` must be the same at every length. Nodes are numbers, and 0 marks
a plain constant. A `lookup` node has a value for each symbol that may stand at one position.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from dmmkit import LearnerError
from dmmkit_torch.trace import tensor_sizes
from dmmkit_torch.trace.arithmetic import Nodes, Operand
from dmmkit_torch.trace.bytecode import Follower
from dmmkit_torch.trace.calls import UNKNOWN, Call, operator_name
from dmmkit_torch.trace.graph import Graph
from dmmkit_torch.trace.shadows import Shadows, memory, tensors
from dmmkit_torch.trace.sizes import Watch, is_users

_GIVE_NO_VALUES = {
    "size", "dim", "ndimension", "numel", "nelement", "stride", "__len__", "is_contiguous",
    "is_floating_point", "type", "__get__", "__set__", "__setitem__",
}  # fmt: skip
"""Methods that tell Python nothing of a tensor's values. `__get__` is `.shape` and the like."""
_NARROW_INTEGERS = (torch.uint8, torch.int8, torch.int16)
_READS_A_VALUE = "it reads the value of a tensor, and so may branch on it."
_OTHER_STRINGS = 2**20
"""In a batch, the strings beside the traced one get positions from here on, to tell them apart."""


class EagerMode(TorchDispatchMode):
    """A dispatch mode in which a recurrent layer runs as its gates, and nothing is compiled."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise PyTorch imports its compiler, which takes a second.

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            for backend in (torch.backends.mkldnn, torch.backends.cudnn):
                stack.callback(setattr, backend, "enabled", backend.enabled)
                backend.enabled = False
            if "torch._dynamo" in sys.modules:
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            with self:
                yield


class Recorder(EagerMode):
    """Records one run. `earlier` holds the tensors that earlier runs wrote, by their address."""

    def __init__(self, graph: Graph, n_symbols: int, earlier: Mapping[int, Tensor]) -> None:
        super().__init__()
        self.graph, self.n_symbols, self._n_strings = graph, n_symbols, 1
        self.shadows, self.watch = Shadows(graph, earlier), Watch()
        self.follower = Follower(self.watch, self.refuse)
        self.refusal: str | None = None
        """The first reason that the record is of no use. The module runs on, and sees no error."""
        self.double = True
        """Whether all the arithmetic on the string was in float64."""
        self.reach = 0
        """How many symbols into the past its convolutions could see, one after another."""
        self.in_library = False
        """Whether a function of PyTorch's Python interface is running."""

    def scores(self, function: Callable[[Tensor], Tensor], tokens: Tensor, row: int) -> Nodes:
        """The nodes of what the function gives for one row of the tokens, or a `LearnerError`."""
        symbols, (self._n_strings, length) = np.arange(float(self.n_symbols)), tokens.shape
        offsets = [0 if each == row else _OTHER_STRINGS for each in range(len(tokens))]
        lookups = [self.graph.lookup(at + n, symbols) for n in offsets for at in range(length)]
        self.shadows.write(tokens, np.array(lookups, np.int64))
        with self.running(), _PythonSide(self), self.follower.following():
            result = function(tokens)
        if torch.get_float32_matmul_precision() != "highest":
            self.refuse("PyTorch is set to multiply matrices in less than float32.")
        if self.shadows.reads_earlier:
            self.refuse("it keeps a tensor, which may change from call to call.")
        if self.refusal:
            raise LearnerError(self.refusal)
        return self.shadows.read(result).nodes[row]

    def refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason

    @contextmanager
    def inside_library(self) -> Iterator[None]:
        """Meanwhile, neither PyTorch's calls nor our own are taken for the user's."""
        before, follow, self.in_library = self.in_library, sys.gettrace(), True
        sys.settrace(None)
        try:
            yield
        finally:
            sys.settrace(follow)
            self.in_library = before

    def __torch_dispatch__(
        self, func: Any, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        # An operator that no function of PyTorch's Python interface called came from compiled code.
        kwargs, is_compiled = kwargs or {}, not self.in_library
        if torch.is_inference_mode_enabled():  # PyTorch then leaves operators such as gru whole.
            with self:
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        if self.refusal:
            return func(*args, **kwargs)
        with self.inside_library():
            if func.is_view or torch.Tag.inplace_view in func.tags:
                result = func(*args, **kwargs)
                tensor_sizes.watch_sizes(self.watch, func, args, kwargs, result)
                return result
            options = {name: each for name, each in kwargs.items() if name != "out"}
            given_args, given_options = tree_map_only(Tensor, self.shadows.read, (args, options))
            given, writes = tree_leaves((given_args, given_options)), func._schema.is_mutable
            operands = [each for each in given if isinstance(each, Operand)]
            for each in operands if writes else ():  # A rule needs the values before the write.
                each.tensor = each.tensor.clone()
            results = tensors(result := func(*args, **kwargs))
            tensor_sizes.watch_sizes(self.watch, func, args, kwargs, result)
            inputs = {memory(each.tensor) for each in operands if each.tensor.numel()}
            if not writes and not inputs.isdisjoint(map(memory, results)):
                return result  # It made a view, though its schema does not say so.
            varies = any(each.varies for each in operands)
            if varies and not results:
                self.refuse(_READS_A_VALUE)
            elif varies and is_compiled:
                self.refuse("it runs compiled code, such as TorchScript, which hides its branches.")
            elif results:
                try:
                    call = Call(func, given_args, given_options, operands, result=results[0])
                    self._record(call, further_results=results[1:])
                except LearnerError as error:
                    self.refuse(str(error))
            return result

    def _record(self, call: Call, further_results: list[Tensor]) -> None:
        name, result = operator_name(call.operator), call.result
        varies = any(each.varies for each in call.operands)
        if result.is_floating_point() and result.itemsize < 4:
            raise LearnerError(
                f"the bounds allow for float32, but not for {result.dtype} or autocast."
            )
        if result.dtype in _NARROW_INTEGERS and result.numel():  # A long string may overflow it.
            if varies and (name != "_to_copy" or call.operands[0].tensor.dtype != torch.bool):
                raise LearnerError(f"it computes in {result.dtype}, which may overflow.")
            if not varies:
                self.watch.scrambled((int(result.min()), int(result.max())))
        if torch.Tag.nondeterministic_seeded in call.operator.tags and not varies:
            raise LearnerError("it draws random numbers, and so may change from call to call.")
        if name in ("cumsum", "cumprod") and varies and not result.is_cpu:
            raise LearnerError(f"on this device {name} rounds otherwise than a step at a time.")
        if name == "convolution":
            _, weight, _, _, _, dilation, *_ = call.args
            self.reach += (weight.tensor.shape[2] - 1) * dilation[0]
        if not varies:
            tensor_sizes.watch_operator(self.watch, name, call.args)
        try:
            nodes = call.nodes(self.n_symbols, self._n_strings)
        except UNKNOWN:
            if varies:
                message = f"it calls {name.strip('_')} in a way for which there are no bounds."
                raise LearnerError(message) from None
            tensor_sizes.watch_unknown(self.watch, name, call.operands, result)
            nodes = 0
        self.shadows.write(result, nodes)
        is_conversion = name == "_to_copy" and not call.operands[0].tensor.is_floating_point()
        self.double &= not varies or is_conversion or result.dtype != torch.float32
        # A result such as the place of a maximum is unknown. Packing's second holds only lengths.
        unknown = self.graph.add(name) if varies and name != "_pack_padded_sequence" else 0
        for each in further_results:
            self.shadows.write(each, unknown)


class _PythonSide(TorchFunctionMode):
    """Sees what the dispatcher does not: sizes, slices and values on their way to Python."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(
        self, func: Any, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        recorder, kwargs, name = self.recorder, kwargs or {}, getattr(func, "__name__", "")
        if recorder.in_library or recorder.refusal:
            return func(*args, **kwargs)
        with recorder.inside_library():
            tensor_sizes.watch_function(recorder.watch, recorder.shadows, name, args, kwargs)
            count = kwargs.get("num_classes", args[-1]) if name == "one_hot" else None
            # PyTorch's own one_hot reads the values, to check them.
            if isinstance(count, int) and count > 0:
                return (args[0][..., None] == torch.arange(count, device=args[0].device)).long()
            result = func(*args, **kwargs)
            # These copy the elements of a list of tensors without calling an operator.
            lists = [each for each in args if isinstance(each, list | tuple)]
            copied = lists if name in ("tensor", "as_tensor", "new_tensor") else []
            gives_values = name not in _GIVE_NO_VALUES and not tensors(result)
            read = tensors(args if gives_values else copied)
            if any(recorder.shadows.read(each).varies for each in read):
                recorder.refuse(_READS_A_VALUE)
            if tensors(result) or not _is_called_by_user():
                return result
            return tensor_sizes.watched(recorder.watch, name, args, result, gives_values)


def _is_called_by_user() -> bool:
    """Whether the user's code itself called the function that `_PythonSide` is running."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") in ("torch.overrides", "torch._tensor"):
        frame = frame.f_back
    return is_users(frame)
