"""`TorchModel`: a PyTorch recurrent classifier, as a model that shows its hidden states.

dmmkit sees a hidden state as one flat vector: each layer's h, and then for an LSTM each layer's c.
It calls the recurrent module with an explicit state, on packed batches of strings, and gives the
head the last layer's final h. That is not how users call it, so wrapping first tests that the two
ways agree. For a proof, the modules are traced on whole strings, as any wrapped module is.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from dmmkit import LearnerError, Strings
from dmmkit_torch.agreement import first_differing_length
from dmmkit_torch.classifier import MISFITS, WRAP_IT, Classifier, Function
from dmmkit_torch.evaluation import evaluating
from dmmkit_torch.trace.shadows import tensors
from dmmkit_torch.wrapped import Floats, as_array

Places = NDArray[np.integer]

_BLOCK_VALUES = 2**18
"""Hidden values that one call of the network computes. More would fall out of the CPU's cache."""


class TorchModel(Classifier):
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
        A single score accepts above it. The head's last layer usually tells it.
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
        self.rnn, self.mealy = evaluating(rnn), per_step
        self._layers = getattr(rnn, "num_layers", 1)
        self._widths = [getattr(rnn, "proj_size", 0) or rnn.hidden_size]
        if isinstance(rnn, nn.LSTM | nn.LSTMCell):
            self._widths.append(rnn.hidden_size)
        self._passes_state = initial is not None or not _takes_one_argument(self.rnn.forward)
        self._rows = max(1, _BLOCK_VALUES // rnn.hidden_size)
        super().__init__(next(rnn.parameters()), head, alphabet, embedding, tokens, rnn.input_size)
        try:
            with torch.no_grad():
                self._start = self._flat_start(initial)
                self._check_against_forward()
                self._read_head(self._widths[0], threshold, classes, next_tokens)
            self.output(self.step(self.start()[None], np.zeros(1, int)))
        except MISFITS as error:
            raise LearnerError(f"The network's parts do not fit together: {error}") from error

    def _flat_start(self, initial: Tensor | Sequence[Tensor] | None) -> Tensor:
        sizes = [self._layers * width for width in self._widths]
        if initial is None:
            return self._like.new_zeros(sum(sizes))
        parts = tensors(initial)
        flat = [part.reshape(size) for part, size in zip(parts, sizes, strict=True)]
        return torch.cat(flat).to(self._like)

    def start(self) -> Floats:
        """Return the hidden state before any symbol, as one flat vector."""
        return as_array(self._start).copy()

    @torch.no_grad()
    def step(self, states: Floats, symbols: Places) -> Floats:
        """Return each row's state after that row's symbol, as `StatefulModel.step` does."""
        flat, inputs = self._tensor(states), self._inputs()
        for at in range(0, len(flat), self._rows):
            block, fed = flat[at : at + self._rows], symbols[at : at + self._rows]
            block[:] = self._run(block, inputs, fed, np.array([len(block)]))
        return as_array(flat)

    @torch.no_grad()
    def output(self, states: Floats) -> Floats:
        """Return the scores of hidden states, as `StatefulModel.output` does."""
        return self.as_output(self._scored(self._top(self._tensor(states))))

    @torch.no_grad()
    def raw_scores(self, strings: Strings) -> Floats:
        inputs = self._inputs()
        order = np.argsort(-strings.lengths, kind="stable")
        scores = np.empty((len(strings), self._count))
        for begin in range(0, len(order), self._rows):
            which = order[begin : begin + self._rows]
            scores[which] = self._scored(self._top(self._final_states(strings, which, inputs)))
        return scores

    def _traced_scores(self, tokens: Tensor) -> Tensor:
        if not tokens.shape[1]:
            return self._head_scores(self._top(self._start[None]))
        return self._head_scores(self._forward(self._inputs()[tokens], self._passes_state))

    def _check_against_forward(self) -> None:
        """Refuse a module that answers its user otherwise than it answers us."""
        inputs, passes_state = self._inputs(), self._passes_state
        each_symbol = inputs[:, None]
        as_user, as_we = self._forward(each_symbol, passes_state), self._forward(each_symbol, True)
        if not torch.equal(as_user, as_we):
            raise LearnerError(
                "The recurrent module does not give one answer from its starting state. If it has "
                "an initial state of its own, pass that as initial=."
            )

        def stepped(symbols: Places) -> Tensor:
            states = self._start.repeat(len(symbols), 1)
            for column in symbols.T:
                states = self._run(states, inputs, column, np.array([len(states)]))
            return self._top(states)

        length = first_differing_length(lambda x: self._forward(x, passes_state), stepped, inputs)
        if length is not None:
            raise LearnerError(
                f"On strings of length {length}, the recurrent module's output is not the state "
                "that it reaches a step at a time. A hook or a subclass may be changing its input, "
                f"its state or its output. {WRAP_IT}"
            )

    def _forward(self, fed: Tensor, passes_state: bool) -> Tensor:
        """The module's last output, called as users call it, on inputs by string, time, channel."""
        start = self._hidden(self._start.repeat(len(fed), 1))
        state = [start] if passes_state else []
        if not isinstance(self.rnn, nn.RNNBase):
            for column in fed.unbind(1):
                state = [self.rnn(column, *state)]
            return tensors(state)[0]
        if self.rnn.batch_first:
            return self.rnn(fed, *state)[0][:, -1]
        return self.rnn(fed.transpose(0, 1), *state)[0][-1]

    def _final_states(self, strings: Strings, which: Places, inputs: Tensor) -> Tensor:
        """The states after these strings, which have falling lengths, run in blocks of time."""
        starts, lengths = strings.offsets[which], strings.lengths[which]
        states = self._start.repeat(len(which), 1)
        running = np.searchsorted(-lengths, -np.arange(lengths[0]))
        time = 0
        while time < len(running):
            width = int(running[time])
            steps = self._rows // width if isinstance(self.rnn, nn.RNNBase) else 1
            sizes = running[time : time + steps]
            times, rows = np.nonzero(np.arange(width) < sizes[:, None])
            block = strings.symbols[starts[rows] + time + times]
            states[:width] = self._run(states[:width], inputs, block, sizes)
            time += len(sizes)
        return states

    def _run(self, states: Tensor, inputs: Tensor, symbols: Places, sizes: Places) -> Tensor:
        """The states after symbols that are packed by time, with `sizes` strings at each step."""
        fed = inputs.index_select(0, torch.tensor(symbols, device=states.device).long())
        if not isinstance(self.rnn, nn.RNNBase):
            return torch.cat(tensors(self.rnn(fed, self._hidden(states))), 1)
        _, final = self.rnn(PackedSequence(fed, torch.tensor(sizes)), self._hidden(states))
        return torch.cat([part.transpose(0, 1).flatten(1) for part in tensors(final)], 1)

    def _hidden(self, states: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Flat states as the module takes them."""
        parts = states.split([self._layers * width for width in self._widths], dim=1)
        if isinstance(self.rnn, nn.RNNBase):
            parts = [part.reshape(len(states), self._layers, -1).transpose(0, 1) for part in parts]
        hidden = tuple(part.contiguous() for part in parts)
        return hidden if len(hidden) == 2 else hidden[0]

    def _top(self, states: Tensor) -> Tensor:
        """The last layer's h, which the head reads."""
        end = self._layers * self._widths[0]
        return states[:, end - self._widths[0] : end].clone()  # A head may work in place.

    def _tensor(self, states: Floats) -> Tensor:
        return torch.tensor(np.ascontiguousarray(states)).to(self._like)


def _takes_one_argument(function: Callable[..., object]) -> bool:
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
