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
from dmmkit.models.by_length import Floats
from dmmkit_torch.evaluation import evaluating
from dmmkit_torch.wrapped import WrappedModule, as_array

Start = Callable[[nn.Module, int], Any]
Step = Callable[[nn.Module, Any, Tensor], Any]
Output = Callable[[nn.Module, Any], Tensor]


class SteppedModule(WrappedModule):
    """A wrapped module that shows each hidden state as a flat vector, after `name_steps`."""

    def name_steps(self, start: Start, step: Step, output: Output) -> None:
        """Internal: take the three functions that `wrap_steps` describes."""
        self._start, self._step, self._output = start, step, output
        self._example = self._called(start, 1)
        """A state of one string, which shows how states are nested and shaped."""
        # The axis for strings is the one that grows with their number. An LSTM's is its second.
        pairs = zip(tree_leaves(self._example), tree_leaves(self._called(start, 2)), strict=True)
        grows = [np.flatnonzero(np.not_equal(np.shape(one), np.shape(two))) for one, two in pairs]
        if any(len(each) != 1 for each in grows):
            raise LearnerError("Each part of the start must be a tensor with one axis for strings.")
        self._axes = [int(axis) for [axis] in grows]

    def _called(self, function: Callable[..., Any], *arguments: object) -> Any:
        with evaluating(self.module):
            return function(self.module, *arguments)

    def _flat(self, state: object) -> Floats:
        parts = map(torch.movedim, tree_leaves(state), self._axes, [0] * len(self._axes))
        return np.hstack([as_array(each[..., None].flatten(1)) for each in parts])

    def _nested(self, states: Floats) -> object:
        """Undo `_flat`, which gives each string a row with all the parts of its state."""
        examples, nesting = tree_flatten(self._example)
        flat = torch.tensor(np.ascontiguousarray(states))
        pieces = flat.split([each.numel() for each in examples], 1)
        parts = [
            piece.reshape(-1, *like.select(axis, 0).shape).movedim(0, axis).to(like).contiguous()
            for piece, like, axis in zip(pieces, examples, self._axes, strict=True)
        ]
        return tree_unflatten(parts, nesting)

    def start(self) -> Floats:
        """See `dmmkit.StatefulModel.start`."""
        return self._flat(self._called(self._start, 1))[0]

    def step(self, states: Floats, symbols: NDArray[np.integer]) -> Floats:
        """See `dmmkit.StatefulModel.step`."""
        return self._flat(self._called(self._step, self._nested(states), self.tokens(symbols)))

    def output(self, states: Floats) -> Floats:
        """See `dmmkit.StatefulModel.output`."""
        return self.as_output(self.state_scores(states) - (self.threshold or 0))

    def state_scores(self, states: Floats) -> Floats:
        """Internal: the module's own scores for hidden states."""
        if not len(states):
            return np.zeros((0, self.n_scores))
        return as_array(self._called(self._output, self._nested(states))).reshape(len(states), -1)


def wrap_steps(
    module: nn.Module,
    alphabet: Iterable[object],
    start: Start,
    step: Step,
    output: Output,
    *,
    classes: Iterable[object] | None = None,
    threshold: float | None = None,
) -> WrappedModule:
    """Make a module that is written a step at a time into a model, as `wrap` does for any other.

    Parameters
    ----------
    module, alphabet, classes, threshold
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

    def call(module: nn.Module, tokens: Tensor) -> Tensor:
        state = start(module, len(tokens))
        for column in tokens.unbind(1):
            state = step(module, state, column)
        return output(module, state)

    model = SteppedModule(module, alphabet, call, classes, threshold)
    model.name_steps(start, step, output)
    return model
