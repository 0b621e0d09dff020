"""`TorchModel`: a stock recurrent layer and its head, joined into a module and wrapped.

A hidden state is shown as one flat vector: each layer's h, and then for an LSTM each layer's c.
Since the state can be carried from call to call, strings of all lengths run together, which is far
faster than a call for each length. Users do not call the layer so, and therefore wrapping first
tests that the two ways agree. In the joined module, the recurrent layer is the `body`, `inputs`
embeds tokens, `scores` applies the head, and `prototype` has the network's dtype and device.
"""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dmmkit import LearnerError, Strings
from dmmkit.models.by_length import Floats
from dmmkit_torch.agreement import first_differing_length
from dmmkit_torch.classifier import WRAP_IT, Classifier, Function, Joined
from dmmkit_torch.evaluation import evaluating
from dmmkit_torch.stepped import SteppedModule
from dmmkit_torch.trace.shadows import tensors
from dmmkit_torch.wrapped import as_array

State = list[Tensor]
"""h, and for an LSTM also c. Each has axes for the layer, the string and the unit."""

_BLOCK_VALUES = 2**18
"""Hidden values that one call of the layer computes. More would fall out of the CPU's cache."""


class _Recurrent(Joined):
    initial: list[Tensor]
    """The parts of the starting state, or none if it is zeros."""

    def start(self, count: int) -> State:
        rnn = self.body
        widths = [getattr(rnn, "proj_size", 0) or rnn.hidden_size]
        if isinstance(rnn, nn.LSTM | nn.LSTMCell):
            widths.append(rnn.hidden_size)
        shapes = [(getattr(rnn, "num_layers", 1), 1, width) for width in widths]
        parts = self.initial or list(map(torch.zeros, shapes))
        pairs = zip(parts, shapes, strict=True)
        return [part.reshape(shape).to(self.prototype).repeat(1, count, 1) for part, shape in pairs]

    def advance(self, state: State | None, tokens: Tensor) -> tuple[Tensor, State]:
        """The layer's last output and its state, after at least one more symbol in each row."""
        rnn, fed, is_cell = self.body, self.inputs(tokens), isinstance(self.body, nn.RNNCellBase)
        # A cell's state has no axis for layers. The state's argument is (h, c), or h, or absent.
        parts = [part[0] if is_cell else part.contiguous() for part in state or ()]
        arguments: list[Any] = [tuple(parts)] if len(parts) == 2 else parts
        if is_cell:
            for column in fed.unbind(1):
                arguments = [rnn(column, *arguments)]
            return tensors(arguments)[0], [part[None] for part in tensors(arguments)]
        outputs, final = rnn(fed if rnn.batch_first else fed.transpose(0, 1), *arguments)
        return outputs[:, -1] if rnn.batch_first else outputs[-1], tensors(final)

    def step(self, state: State, column: Tensor) -> State:
        return self.advance(state, column[:, None])[1]

    def output(self, state: State) -> Tensor:
        return self.scores(state[0][-1].clone())  # A head may work in place.

    def last_vector(self, tokens: Tensor) -> Tensor:
        """The layer is called as its user would: with no state, unless one is given or needed."""
        if not tokens.shape[1]:
            return self.start(len(tokens))[0][-1]
        passes_state = self.initial or not _takes_one_argument(self.body.forward)
        return self.advance(self.start(len(tokens)) if passes_state else None, tokens)[0]


class TorchModel(Classifier, SteppedModule):
    """A recurrent classifier: `head` applied to what `rnn` outputs at the last symbol.

    Modules are copied and put in evaluation mode, so wrap them again after more training. Yours
    stay as they are, as do any that a plain function calls.

    Parameters
    ----------
    rnn : nn.Module
        A one-way `nn.RNN`, `nn.GRU` or `nn.LSTM`, or one of their cells.
    head : nn.Module or callable
        From a batch of hidden vectors to one score, or to a score for each class.
    alphabet : str or iterable
        The symbols.
    embedding : nn.Module or callable, optional
        From tokens to the inputs of `rnn`. By default, tokens enter one-hot.
    tokens : sequence of int, optional
        Each symbol's token. By default they are 0, 1, and so on.
    initial : Tensor, or a pair (h, c) for an LSTM, optional
        The hidden state that `rnn` starts from, if it is not zeros.
    threshold : float, optional
        A single score accepts above it. By default it is found as in `wrap`.
    classes : iterable, optional
        A name for each score. By default they are 0, 1, and so on.
    per_step : bool, default False
        Whether the network is a tagger, which has no output before the first symbol.
    next_tokens : iterable, optional
        For a language model, the token that each score stands for. Its output is then the set of
        tokens that are likelier than `threshold`.

    Raises
    ------
    LearnerError
        If the parts do not fit together, or `rnn` does something that a step at a time would miss,
        such as starting from a state of its own.

    Examples
    --------
    >>> from torch import nn
    >>> model = TorchModel(nn.GRU(2, 4), nn.Linear(4, 1), alphabet="01")
    >>> model.predict(["", "0110"]).shape
    (2,)
    """

    module: _Recurrent

    def __init__(
        self,
        rnn: nn.Module,
        head: Function,
        alphabet: Iterable[object],
        *,
        embedding: Function | None = None,
        tokens: Sequence[int] | None = None,
        initial: Tensor | tuple[Tensor, Tensor] | None = None,
        threshold: float | None = None,
        classes: Iterable[object] | None = None,
        per_step: bool = False,
        next_tokens: Iterable[object] | None = None,
    ) -> None:
        _check_recurrent(rnn)
        symbols, weight = Strings.of([], alphabet).alphabet, next(rnn.parameters())
        joined = _Recurrent(rnn, head, embedding, tokens, len(symbols), weight, rnn.input_size)
        joined.initial = [each.detach().clone() for each in tensors(initial)]
        super().__init__(joined, symbols, threshold, classes, per_step, next_tokens)
        self.name_steps(start=_Recurrent.start, step=_Recurrent.step, output=_Recurrent.output)
        self._check_against_forward()

    @property
    def rnn(self) -> Any:
        """The model's own copy of the recurrent module."""
        return self.module.body

    def raw_scores(self, strings: Strings) -> Floats:
        order = np.argsort(-strings.lengths, kind="stable")
        size = 1 + _BLOCK_VALUES // self.rnn.hidden_size
        scores = np.empty((len(strings), self.n_scores))
        with evaluating(self.module):
            for begin in range(0, len(order), size):
                which = order[begin : begin + size]
                scores[which] = as_array(self.module.output(self._final_state(strings, which)))
        return self.less_threshold(scores)

    def _final_state(self, strings: Strings, which: np.ndarray) -> State:
        """Run strings of falling length, so that those still being read are the first rows."""
        starts, lengths = strings.offsets[which], strings.lengths[which]
        state, time = self.module.start(len(which)), 0
        while count := int((lengths > time).sum()):
            steps = 1 + _BLOCK_VALUES // (count * self.rnn.hidden_size)
            times = np.arange(time, min(time + steps, lengths[count - 1]))
            tokens = self.tokens(strings.symbols[starts[:count, None] + times])
            _, after = self.module.advance([part[:, :count] for part in state], tokens)
            for part, new in zip(state, after, strict=True):
                part[:, :count] = new
            time += len(times)
        return state

    def _check_against_forward(self) -> None:
        """Refuse a module that answers its user otherwise than it answers us."""
        module, each_symbol = self.module, self.tokens(np.arange(len(self.alphabet))[:, None])
        with evaluating(module):
            from_start, _ = module.advance(module.start(len(each_symbol)), each_symbol)
            if not torch.equal(module.last_vector(each_symbol), from_start):
                raise LearnerError(
                    "The recurrent module does not give one answer from its starting state. If it "
                    "has an initial state of its own, pass that as initial=."
                )
        module.uses_head = False  # A head could hide a difference, or add one.
        rounding = torch.finfo(module.prototype.dtype).eps
        # This compares the model's `forward` with the same model run a step at a time.
        length = first_differing_length(self, derived=self, as_own=np.asarray, rounding=rounding)
        module.uses_head = True
        if length:
            raise LearnerError(
                f"On strings of length {length}, the recurrent module's output is not the state "
                "that it reaches a step at a time. A hook or a subclass may be changing its input, "
                f"its state or its output. {WRAP_IT}"
            )


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    return True


def _check_recurrent(rnn: object) -> None:
    if not isinstance(rnn, nn.RNNBase | nn.RNNCellBase):
        message = f"Give an nn.RNN, nn.GRU or nn.LSTM and its head, not a {type(rnn).__name__}."
        if isinstance(rnn, nn.Module) and any(isinstance(e, nn.Conv1d) for e in rnn.modules()):
            message += " For convolutions use TorchConvModel."
        raise LearnerError(f"{message} {WRAP_IT}")
    if getattr(rnn, "bidirectional", False):
        raise LearnerError(f"A bidirectional network has no state after a prefix. {WRAP_IT}")
