"""`TorchConvModel`: a stack of causal convolutions, as a model that reads a window of symbols.

A causal convolution sees only the present and the past, so the answer depends on the last `depth`
symbols alone. The trace of the stack and its head gives that depth.
"""

import sys
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dmmkit import (
    Computation,
    LearnerError,
    Strings,
    WindowBounds,
    WindowedModel,
    computed_model,
    limits,
)
from dmmkit_torch.classifier import MISFITS, WRAP_IT, Classifier, Function
from dmmkit_torch.evaluation import evaluating
from dmmkit_torch.wrapped import Floats, scores_by_length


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

    start_window = None
    """No symbols stand before a short string, since the padding is zeros."""
    _scores_each_prefix = True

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
        self.depth = sys.maxsize  # The trace is tested against the stack on whole strings.
        super().__init__(layers[0].weight, head, alphabet, embedding, tokens, layers[0].in_channels)
        try:
            with torch.no_grad():
                width = self.stack(self._like.new_zeros(1, self._reads, 1)).shape[1]
                self._read_head(width, threshold, classes, next_tokens)
            self.depth = self.computation().depth
        except MISFITS as error:
            raise LearnerError(f"The network's parts do not fit together: {error}") from error
        limits.DEPTH.check(self.depth, "The network has depth {}")

    def _features(self, tokens: Tensor) -> Tensor:
        """What the stack gives, by string, time and channel."""
        fed = self._inputs()[tokens]
        fed = fed if tokens.shape[1] else fed.new_zeros(len(fed), 1, self._reads)
        return self.stack(fed.mT).mT

    def _traced_scores(self, tokens: Tensor) -> Tensor:
        return self._head_scores(self._features(tokens)[0])[None]

    def computation(self) -> Computation:
        """Return the network as plain data, or raise as `TorchModel.computation` does."""
        network = super().computation()
        if network.step is not None:
            raise LearnerError(f"This is no plain chain of causal convolutions. {WRAP_IT}")
        return network

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound the scores on partly known windows. See `WindowedModel`."""
        model = computed_model(self.computation())
        assert isinstance(model, WindowedModel)
        return model.window_bounds(windows)

    @torch.no_grad()
    def raw_scores(self, strings: Strings) -> Floats:
        def score(symbols: NDArray[np.integer]) -> Floats:
            tokens = torch.tensor(symbols, dtype=torch.long, device=self._like.device)
            return self._scored(self._features(tokens)[:, -1])

        return scores_by_length(strings, score, self._count, self.depth)
