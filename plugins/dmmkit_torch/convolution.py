"""`TorchConvModel`: a stack of causal convolutions, as a model that reads a window of symbols.

A causal convolution sees only the present and the past, so the answer depends on the last `depth`
symbols alone. We record the functions that the stack calls to find that depth and its stages, and
test the result against the stack itself, run on whole strings.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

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
from dmmkit_torch.agreement import LENGTHS, first_differing_length
from dmmkit_torch.classifier import AS_A_FUNCTION, MISFITS, Classifier, Floats, Function
from dmmkit_torch.describe import Stage, convolution
from dmmkit_torch.evaluation import evaluating
from dmmkit_torch.tracing import Call

_BLOCK_VALUES = 2**18
"""Values that one layer computes in one call. More would fall out of the CPU's cache."""
_STEPS = 5
"""The stack is recorded on strings of this length and of one more. Any two lengths would do."""
_STACK = "the stack"


class TorchConvModel(Classifier):
    """A convolutional classifier: `head` applied to what `stack` gives at the last symbol.

    Parameters
    ----------
    stack : nn.Module, or a module's method
        A chain of `nn.Conv1d` and activations, made causal by zeros on the left. It takes and gives
        (strings, channels, time), with as many steps out as in. The empty string is one step of
        zeros.
    head, alphabet, embedding, tokens, threshold, classes, per_step, next_tokens
        As for `TorchModel`.

    Attributes
    ----------
    depth : int
        How many of the last symbols the answer depends on.

    Raises
    ------
    LearnerError
        If the parts do not fit together, or the stack is anything but such a chain.

    Examples
    --------
    >>> from torch import nn
    >>> stack = nn.Sequential(nn.ConstantPad1d((2, 0), 0), nn.Conv1d(2, 4, 3), nn.ReLU())
    >>> TorchConvModel(stack, nn.Linear(4, 1), alphabet="01").depth
    3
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
        self.stack, self.mealy = evaluating(stack), per_step
        super().__init__(layers[0].weight, head, alphabet, embedding, tokens, layers[0].in_channels)
        self._widest = max(max(each.in_channels, each.out_channels) for each in layers)
        try:
            taps = [each.arrays[0] for each in self._stages() if each.operator == "delay"]
            self.depth = 1 + sum(int(each[-1]) for each in taps)
            limits.DEPTH.check(self.depth, "The network has depth {}")
            with torch.no_grad():
                self._check_against_forward()
                self._read_head(self._trace().result.shape[1], threshold, classes, next_tokens)
        except MISFITS as error:
            raise LearnerError(f"The network's parts do not fit together: {error}") from error

    start_window = None
    """No symbols stand before a short string, since the padding is zeros."""

    def _trace(self, steps: int = _STEPS) -> tracing.Recording:
        return tracing.Recording(self.stack, self._like.new_zeros(1, self._reads, steps))

    def _stages(self) -> list[Stage]:
        trace, longer = self._trace(), self._trace(_STEPS + 1)
        try:
            stages = _chain(trace)
            if _cuts(trace, _STEPS) != _cuts(longer, _STEPS + 1):
                raise LearnerError("it cuts its input at a fixed length.")
        except LearnerError as error:
            message = f"This is no plain chain of causal convolutions: {error} {AS_A_FUNCTION}"
            raise LearnerError(message) from None
        return stages

    def _check_against_forward(self) -> None:
        """Refuse a stack whose last output depends on more than its last `depth` inputs."""
        inputs = self._inputs()
        length = first_differing_length(
            self._last_output,
            lambda symbols: self._last_output(inputs[symbols[:, -self.depth :]]),
            inputs,
            (*LENGTHS, self.depth + 1),
        )
        if length is not None:
            raise LearnerError(
                f"On strings of length {length}, the stack's last output does not follow from the "
                f"last {self.depth} symbols, as its convolutions would have it. {AS_A_FUNCTION}"
            )

    def _last_output(self, fed: Tensor) -> Tensor:
        """What the stack gives at the last step, for inputs by string, time and channel."""
        return self.stack(fed.transpose(1, 2))[:, :, -1]

    @torch.no_grad()
    def computation(self) -> Computation:
        """Return the network as plain data, or raise as `TorchModel.computation` does."""
        program = Program()
        codes = program.add("lookup", arrays=[tracing.weights_of(self._inputs())])
        return Computation(
            self.alphabet, self._with_head(program, codes, self._stages()), None, None,
            self.classes, self.signs, self.mealy, double=self._like.dtype == torch.float64,
            title=f"causal convolutions of depth {self.depth}",
        )  # fmt: skip

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound the scores on partly known windows. See `WindowedModel`."""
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
                fed = inputs[torch.tensor(symbols, device=inputs.device).long()]
                fed = fed if length else inputs.new_zeros(len(which), 1, self._reads)
                scores[which] = self._scored(self._last_output(fed))
        return scores


def _cuts(trace: tracing.Recording, steps: int) -> list[int]:
    """Where each `x[..., :n]` cuts, counted from an end that moves with the string's length."""
    stops = [call.args[1][-1].stop for call in trace.calls if _cuts_the_end(call)]
    return [stop if stop < 0 else stop - steps for stop in stops if stop is not None]


def _chain(trace: tracing.Recording) -> list[Stage]:
    """The stages that a stack's calls amount to.

    `lead` counts the steps before time 0. Padding adds them, and convolutions use them up. `zeros`
    says whether they still hold the padding's zeros.
    """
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
    """How many steps of zeros a call puts before the string."""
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
