"""`TorchConvModel`: a stack of causal convolutions, which is an NNFIR and is proved as one."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from dmmkit import (
    Computation,
    LearnerError,
    Program,
    Strings,
    WindowBounds,
    WindowedModel,
    computed_model,
    limits,
)
from dmmkit_torch import tracing
from dmmkit_torch.classifier import MISFITS, Classifier, Floats, Function
from dmmkit_torch.describe import Stage, convolution
from dmmkit_torch.tracing import Call

_BLOCK_VALUES = 2**18
_STEPS = 5
"""The length of the string on which the stack is watched."""
_STACK = "the stack"


class TorchConvModel(Classifier):
    """The classifier that applies `head` to what `stack` gives at the last symbol.

    `stack`, a module or a module's method, takes and gives (strings, channels, time), with as many
    steps out as in. It is a chain of `nn.Conv1d` and activations that is made causal by zeros on
    the left. The empty string is one step of zeros. The other arguments are those of `TorchModel`.
    """

    def __init__(
        self,
        stack: Function,
        head: Function,
        alphabet: Iterable[object],
        *,
        embedding: Function | None = None,
        tokens: Sequence[int] | None = None,
        threshold: float | None = None,
        classes: Iterable[object] | None = None,
        per_step: bool = False,
        next_tokens: Iterable[object] | None = None,
    ) -> None:
        owner = getattr(stack, "__self__", stack)
        parts = owner.modules() if isinstance(owner, nn.Module) else ()
        if not (layers := [part for part in parts if isinstance(part, nn.Conv1d)]):
            raise LearnerError(f"Give a module that holds nn.Conv1d, not a {type(stack).__name__}.")
        self.stack, self.mealy = tracing.evaluating(stack), per_step
        super().__init__(layers[0].weight, head, alphabet, embedding, tokens, layers[0].in_channels)
        self._widest = max(max(each.in_channels, each.out_channels) for each in layers)
        try:
            trace = self._trace()
            self.depth = 1 + sum(
                int(s.arrays[0][-1]) for s in _stages(trace) if s.operator == "delay"
            )
            with torch.no_grad():
                self._read_head(trace.result.shape[1], threshold, classes, next_tokens)
        except MISFITS as error:
            raise LearnerError(f"The network's parts do not fit together: {error}") from error
        limits.DEPTH.check(self.depth, "The network has depth {}")

    start_window = None

    def _trace(self) -> tracing.Recording:
        return tracing.Recording(self.stack, self._like.new_zeros(1, self._reads, _STEPS))

    @torch.no_grad()
    def computation(self) -> Computation:
        program = Program()
        codes = program.add("lookup", arrays=[tracing.weights_of(self._inputs())])
        return Computation(
            self.alphabet, self._with_head(program, codes, _stages(self._trace())), None, None,
            self.classes, self.signs, self.mealy,
            title=f"causal convolutions of depth {self.depth}",
        )  # fmt: skip

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        model = computed_model(self.computation())
        assert isinstance(model, WindowedModel)
        return model.window_bounds(windows)

    @torch.no_grad()
    def raw_scores(self, strings: Strings) -> Floats:
        inputs, lengths = self._inputs(), np.minimum(strings.lengths, self.depth)
        scores = np.empty((len(strings), self._count))
        size = 1 + _BLOCK_VALUES // (self._widest * self.depth)
        for length in np.unique(lengths).tolist():
            alike = np.flatnonzero(lengths == length)
            for which in np.split(alike, range(size, len(alike), size)):
                symbols = strings.symbols[strings.offsets[1:][which, None] + np.arange(-length, 0)]
                fed = inputs[torch.tensor(symbols, device=inputs.device).long()].transpose(1, 2)
                fed = fed if length else inputs.new_zeros(len(which), self._reads, 1)
                scores[which] = self._scored(self.stack(fed)[:, :, -1])
        return scores


def _stages(trace: tracing.Recording) -> list[Stage]:
    try:
        return _chain(trace)
    except LearnerError as error:
        raise LearnerError(
            f"This is no plain chain of causal convolutions: {error} Give dmmkit.extract a "
            "function that calls it, with batched=True."
        ) from None


def _chain(trace: tracing.Recording) -> list[Stage]:
    """`lead` counts the steps before time 0. Padding adds them, and convolutions use them up."""
    stages: list[Stage] = []
    lead, zeros = 0, True
    for call in trace.chain(_STACK):
        tracing.weights_of(call.result)
        if added := _left_padding(call):
            if lead and not zeros:
                raise tracing.unknown_call(_STACK, call)
            lead, zeros = lead + added, True
        if call.name == "conv1d":
            weight, bias = tracing.weights_of(call.args[1]), call.given(2, "bias")
            if _first(call.given(3, "stride", 1)) != 1 or call.given(6, "groups", 1) != 1:
                raise tracing.unknown_call(_STACK, call)
            dilation = _first(call.given(5, "dilation", 1))
            if (lead := lead - (weight.shape[2] - 1) * dilation) < 0:
                raise LearnerError("a convolution reads past the present step.")
            biases = None if bias is None else tracing.weights_of(bias)
            stages += convolution(dilation, zeros, weight, biases)
            zeros = False
        elif call.name != "pad" and not _cuts_the_end(call):
            if (own := tracing.unitwise(call, _STACK)) and zeros:
                raise LearnerError(f"{call.name} comes between the padding and its convolution.")
            stages += own
        if call.result.shape[2] < lead + _STEPS:
            raise LearnerError("it cuts off the present step.")
    if lead or trace.result.shape[2] != _STEPS:
        raise LearnerError("its steps out are not its steps in. Pad on the left alone.")
    return stages


def _first(setting: int | Sequence[int]) -> int:
    return setting if isinstance(setting, int) else setting[0]


def _left_padding(call: Call) -> int:
    if call.name == "conv1d":
        padding = call.given(4, "padding", 0)
        if padding == "same" and call.args[1].shape[2] > 1:
            raise LearnerError("a convolution reads past the present step.")
        return 0 if isinstance(padding, str) else _first(padding)
    if call.name != "pad":
        return 0
    left, *rest = call.given(1, "pad")
    if call.given(2, "mode", "constant") != "constant" or call.given(3, "value") or any(rest[1:]):
        raise LearnerError("it pads with something other than zeros in time.")
    if left < 0:
        raise tracing.unknown_call(_STACK, call)
    return left


def _cuts_the_end(call: Call) -> bool:
    """Whether it is `x[..., :n]`, which drops the steps that padding on both sides adds."""
    if call.name != "getitem" or not isinstance(call.args[1], tuple):
        return False
    *whole, time = call.args[1]
    keeps = whole in ([Ellipsis], [slice(None)] * 2)
    return keeps and isinstance(time, slice) and not time.start and time.step in (None, 1)
