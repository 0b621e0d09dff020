"""`TorchConvModel`: a stack of causal convolutions, as a model that reads a window of symbols.

A causal convolution sees only the present and the past, so the answer depends on the last `depth`
symbols alone. The trace of the stack and its head gives that depth.
"""

from collections.abc import Iterable, Sequence

import numpy as np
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
from dmmkit_torch.classifier import WRAP_IT, Classifier, Function, Joined
from dmmkit_torch.evaluation import evaluating


class _Convolutional(Joined):
    def vectors(self, tokens: Tensor) -> Tensor:
        """What the stack gives, by string, time and channel."""
        fed = self.inputs(tokens)
        fed = fed if tokens.shape[1] else fed.new_zeros(len(fed), 1, self.reads)
        return self.body(fed.mT).mT

    def last_vector(self, tokens: Tensor) -> Tensor:
        return self.vectors(tokens)[:, -1]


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
    module: _Convolutional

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
        symbols, first = Strings.of([], alphabet).alphabet, layers[0]
        joined = _Convolutional(
            stack, head, embedding, tokens, len(symbols), first.weight, first.in_channels
        )
        super().__init__(joined, symbols, threshold, classes, per_step, next_tokens)
        self.at_each_position = self._scores_at_each_position
        self.depth = self._symbols_read = self.computation().depth
        limits.DEPTH.check(self.depth, "The network has depth {}")

    def _scores_at_each_position(self, tokens: Tensor) -> Tensor:
        with evaluating(self.module):
            vectors = self.module.vectors(tokens)
            return self.module.scores(vectors.flatten(0, 1)).unflatten(0, vectors.shape[:2])

    def computation(self) -> Computation:
        network = super().computation()
        if network.step is not None:
            raise LearnerError(f"This is no plain chain of causal convolutions. {WRAP_IT}")
        return network

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound the scores on partly known windows.

        Parameters
        ----------
        windows : ndarray of shape (windows, length)
            As for `WindowedModel.window_bounds`.

        Returns
        -------
        WindowBounds

        Examples
        --------
        >>> model = TorchConvModel(nn.Conv1d(2, 4, 1), nn.Linear(4, 1), alphabet="01")
        >>> model.window_bounds(np.array([[0], [1]])).low.shape
        (2,)
        """
        model = computed_model(self.computation())
        assert isinstance(model, WindowedModel)
        return model.window_bounds(windows)
