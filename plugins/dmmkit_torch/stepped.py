"""`wrap_steps`: a module that is written a step at a time, with its start, step and output named.

The three make a loop, which is wrapped and traced like any other `forward`. If the trace gives no
proof, they still show the hidden state, which the steered search needs.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from dmmkit import LearnerError
from dmmkit_torch.evaluation import in_evaluation_mode
from dmmkit_torch.wrapped import Examined, Floats, WrappedModule, as_array

Start = Callable[[nn.Module, int], Any]
Step = Callable[[nn.Module, Any, Tensor], Any]
Output = Callable[[nn.Module, Any], Tensor]


class _SteppedModule(WrappedModule):
    def __init__(
        self, module: nn.Module, alphabet: Iterable[object], start: Start, step: Step,
        output: Output, classes: Iterable[object] | None,
    ) -> None:  # fmt: skip
        def call(module: nn.Module, tokens: Tensor) -> Tensor:
            state = start(module, len(tokens))
            for column in tokens.unbind(1):
                state = step(module, state, column)
            return output(module, state)

        super().__init__(module, alphabet, call, classes)
        self._step, self._output = step, output
        self._first = lambda count: self._called(start, count)
        self._parts, self._layout = tree_flatten(self._first(1))
        # The axis for strings is the one that grows with their number. An LSTM's is its second.
        pairs = zip(self._parts, tree_leaves(self._first(2)), strict=True)
        grows = [np.flatnonzero(np.not_equal(np.shape(a), np.shape(b))) for a, b in pairs]
        if any(len(each) != 1 for each in grows):
            raise LearnerError("Each part of the start must be a tensor with one axis for strings.")
        self._axes = [int(axis) for [axis] in grows]

    def _called(self, function: Callable[..., Any], *arguments: object) -> Any:
        with torch.no_grad(), in_evaluation_mode(self.module):
            return function(self.module, *arguments)

    def _flat(self, state: object) -> Floats:
        parts = map(torch.movedim, tree_leaves(state), self._axes, [0] * len(self._axes))
        return np.hstack([as_array(each.reshape(len(each), -1)) for each in parts])

    def _nested(self, states: Floats) -> object:
        pieces = torch.tensor(states).split([each.numel() for each in self._parts], 1)
        parts = [
            piece.reshape(-1, *like.select(axis, 0).shape).movedim(0, axis).to(like).contiguous()
            for piece, like, axis in zip(pieces, self._parts, self._axes, strict=True)
        ]
        return tree_unflatten(parts, self._layout)

    def start(self) -> Floats:
        return self._flat(self._first(1))[0]

    def step(self, states: Floats, symbols: NDArray[np.integer]) -> Floats:
        return self._flat(self._called(self._step, self._nested(states), self.tokens(symbols)))

    def output(self, states: Floats) -> Floats:
        scores = as_array(self._called(self._output, self._nested(states)))
        return self.as_output(scores.reshape(len(states), -1) - (self.threshold or 0))

    def examined(self) -> Examined:
        return Examined(self, fallback=self)


def wrap_steps(
    module: nn.Module,
    alphabet: Iterable[object],
    start: Start,
    step: Step,
    output: Output,
    *,
    classes: Iterable[object] | None = None,
) -> WrappedModule:
    """Make a module that is written a step at a time into a model, as `wrap` does for any other.

    Parameters
    ----------
    module, alphabet, classes
        As for `wrap`.
    start : callable
        `start(module, count)` returns the state of `count` empty strings: a tensor, or a tuple,
        list or dict of tensors.
    step : callable
        `step(module, state, tokens)` returns the next state, given a token for each string.
    output : callable
        `output(module, state)` returns a logit for each string, or a score for each class.

    Returns
    -------
    WrappedModule
        The model. It is also a `dmmkit.StatefulModel`.

    Raises
    ------
    LearnerError
        If the three do not fit together.

    Examples
    --------
    >>> import torch
    >>> model = wrap_steps(
    ...     torch.nn.RNNCell(2, 4),
    ...     "ab",
    ...     start=lambda cell, count: torch.zeros(count, 4),
    ...     step=lambda cell, hidden, tokens: cell(torch.eye(2)[tokens], hidden),
    ...     output=lambda cell, hidden: hidden[:, 0],
    ... )
    >>> model.start().shape
    (4,)
    """
    return _SteppedModule(module, alphabet, start, step, output, classes)
