"""`TorchConvModel`: a stack of causal convolutions, as a model that reads a window of symbols.

A causal convolution sees only the present and the past, so the answer depends on the last `depth`
symbols alone. The base class traces the stack and its head into a `Computation`, which is the
network as plain data, and that gives the depth.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

import dmmkit
from dmmkit import Computation, LearnerError, Strings, WindowBounds, limits
from dmmkit_torch.classifier import WRAP_IT, Classifier, Function, Joined
from dmmkit_torch.evaluation import evaluating


class _Convolutional(Joined):
    def vectors(self, tokens: Tensor) -> Tensor:
        """What the stack gives, by string, time and channel."""
        inputs = self.inputs(tokens)
        if not tokens.shape[1]:  # The empty string is one step of zeros.
            inputs = inputs.new_zeros(len(inputs), 1, self.n_inputs)
        return self.body(inputs.mT).mT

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
        self.at_each_position = self._scores_at_each_position  # One trace then serves all lengths.
        # The base class gives the network only the last `_symbols_read` symbols of a string.
        self.depth = self._symbols_read = self.computation().depth
        limits.DEPTH.check(self.depth, "The network has depth {}")

    def _scores_at_each_position(self, tokens: Tensor) -> Tensor:
        with evaluating(self.module):
            vectors = self.module.vectors(tokens)
            return self.module.scores(vectors.flatten(0, 1)).unflatten(0, vectors.shape[:2])

    def computation(self) -> Computation:
        network = super().computation()
        if network.step is not None:  # Only a recurrent network has a step.
            raise LearnerError(f"This is no plain chain of causal convolutions. {WRAP_IT}")
        return network

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """See `dmmkit.WindowedModel.window_bounds`."""
        model = dmmkit.computed_model(self.computation())
        assert isinstance(model, dmmkit.WindowedModel)
        return model.window_bounds(windows)
