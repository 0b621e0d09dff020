"""`TorchModel`: a PyTorch recurrent classifier, with its hidden states on show."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from dmmkit import Computation, LearnerError, Program, Strings
from dmmkit_torch import describe, tracing
from dmmkit_torch.classifier import MISFITS, Classifier, Floats, Function, as_array

Places = NDArray[np.integer]

_BLOCK_VALUES = 2**18
"""Hidden values that one call of the network computes. More would fall out of the CPU's cache."""


class TorchModel(Classifier):
    """The classifier that applies `head` to the last layer's hidden state after the last symbol.

    `rnn` is a one-way `nn.RNN`, `nn.GRU` or `nn.LSTM`, or one of their cells. Symbol `i` of the
    alphabet enters as token `tokens[i]`, by default `i`: through `embedding`, or else one-hot.
    `initial` is the hidden state that `rnn` starts from, if not zeros.

    `head` gives a score for each of the `classes`, by default 0, 1, …, or one score, which accepts
    above `threshold`. Its last layer tells the usual threshold. With `per_step` the network is a
    tagger, which has no output before the first symbol. With `next_tokens`, the names of the head's
    scores, it is a language model, whose output is the set of tokens likelier than `threshold`.

    Modules are copied and put in evaluation mode. Yours stay as they are.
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
        self.rnn, self.mealy = tracing.evaluating(rnn), per_step
        self._layers = getattr(rnn, "num_layers", 1)
        self._widths = [getattr(rnn, "proj_size", 0) or rnn.hidden_size]
        if isinstance(rnn, nn.LSTM | nn.LSTMCell):
            self._widths.append(rnn.hidden_size)
        self._rows = max(1, _BLOCK_VALUES // rnn.hidden_size)
        super().__init__(next(rnn.parameters()), head, alphabet, embedding, tokens, rnn.input_size)
        try:
            with torch.no_grad():
                self._start = self._flat_start(initial)
                self._read_head(self._widths[0], threshold, classes, next_tokens)
            self.output(self.step(self.start()[None], np.zeros(1, int)))
        except MISFITS as error:
            raise LearnerError(f"The network's parts do not fit together: {error}") from error

    def _flat_start(self, initial: Tensor | Sequence[Tensor] | None) -> Tensor:
        sizes = [self._layers * width for width in self._widths]
        if initial is None:
            return self._like.new_zeros(sum(sizes))
        parts = tracing.tensors(initial)
        flat = [part.reshape(size) for part, size in zip(parts, sizes, strict=True)]
        return torch.cat(flat).to(self._like)

    def start(self) -> Floats:
        return as_array(self._start).copy()

    @torch.no_grad()
    def step(self, states: Floats, symbols: Places) -> Floats:
        flat, inputs = self._tensor(states), self._inputs()
        for at in range(0, len(flat), self._rows):
            block = flat[at : at + self._rows]
            block[:] = self._run(
                block, inputs, symbols[at : at + self._rows], np.array([len(block)])
            )
        return as_array(flat)

    @torch.no_grad()
    def output(self, states: Floats) -> Floats:
        return self.as_output(self._scored(self._top(self._tensor(states))))

    @torch.no_grad()
    def raw_scores(self, strings: Strings) -> Floats:
        inputs = self._inputs()
        depth, table = self._short_states(inputs, min(self._rows, len(strings)) // 2)
        skipped, heads = np.minimum(strings.lengths, depth), np.zeros(len(strings), np.int64)
        for time in range(depth):
            reading = np.flatnonzero(skipped > time)
            symbols = strings.symbols[strings.offsets[reading] + time]
            heads[reading] = heads[reading] * len(self.alphabet) + 1 + symbols
        starts, lengths = strings.offsets[:-1] + skipped, strings.lengths - skipped
        order = np.argsort(-lengths, kind="stable")
        scores = np.empty((len(strings), self._count))
        for begin in range(0, len(order), self._rows):
            which = order[begin : begin + self._rows]
            states = table[heads[which]]
            self._advance(states, inputs, strings.symbols, starts[which], lengths[which])
            scores[which] = self._scored(self._top(states))
        return scores

    @torch.no_grad()
    def computation(self) -> Computation:
        states = self._start.repeat(2, 1)  # Two strings of two steps suit either `batch_first`.
        shape = (2, 2) if isinstance(self.rnn, nn.RNNBase) else (2,)
        inputs = self._like.new_zeros(*shape, self.rnn.input_size)
        cell, layers = tracing.recurrent_layers(self.rnn, inputs, self._hidden(states))
        sizes = np.repeat(self._widths, self._layers)
        initial = np.split(tracing.weights_of(self._start), np.cumsum(sizes)[:-1])
        start, step = describe.recurrence(cell, layers, tracing.weights_of(self._inputs()), initial)
        output = self._with_head(Program(len(initial)), self._layers - 1)
        return Computation(
            self.alphabet, output, start, step, self.classes, self.signs, self.mealy,
            title=describe.title(cell, layers),
        )  # fmt: skip

    def _short_states(self, inputs: Tensor, most: int) -> tuple[int, Tensor]:
        """The states after all strings up to some length, in order. A batch shares these heads."""
        levels, symbols = [self._start[None]], np.arange(len(self.alphabet))
        while len(symbols) > 1 and len(levels[-1]) * len(symbols) <= most:
            states = levels[-1].repeat_interleave(len(symbols), 0)
            fed = np.tile(symbols, len(levels[-1]))
            levels.append(self._run(states, inputs, fed, np.array([len(states)])))
        return len(levels) - 1, torch.cat(levels)

    def _advance(
        self, states: Tensor, inputs: Tensor, symbols: Places, starts: Places, lengths: Places
    ) -> None:
        """Run strings, longest first, in blocks of time."""
        running = np.searchsorted(-lengths, -np.arange(lengths[0]))
        time = 0
        while time < len(running):
            width = int(running[time])
            steps = self._rows // width if isinstance(self.rnn, nn.RNNBase) else 1
            sizes = running[time : time + steps]
            times, strings = np.nonzero(np.arange(width) < sizes[:, None])
            block = symbols[starts[strings] + time + times]
            states[:width] = self._run(states[:width], inputs, block, sizes)
            time += len(sizes)

    def _run(self, states: Tensor, inputs: Tensor, symbols: Places, sizes: Places) -> Tensor:
        """Feed symbols packed by time, a form on which `batch_first` has no bearing."""
        fed = inputs.index_select(0, torch.tensor(symbols, device=states.device).long())
        if not isinstance(self.rnn, nn.RNNBase):
            return torch.cat(list(tracing.tensors(self.rnn(fed, self._hidden(states)))), 1)
        _, final = self.rnn(PackedSequence(fed, torch.tensor(sizes)), self._hidden(states))
        return torch.cat([part.transpose(0, 1).flatten(1) for part in tracing.tensors(final)], 1)

    def _hidden(self, states: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Flat states as the module takes them."""
        parts = states.split([self._layers * width for width in self._widths], dim=1)
        if isinstance(self.rnn, nn.RNNBase):
            parts = [part.reshape(len(states), self._layers, -1).transpose(0, 1) for part in parts]
        hidden = tuple(part.contiguous() for part in parts)
        return hidden if len(hidden) == 2 else hidden[0]

    def _top(self, states: Tensor) -> Tensor:
        end = self._layers * self._widths[0]
        return states[:, end - self._widths[0] : end].clone()  # A head may work in place.

    def _tensor(self, states: Floats) -> Tensor:
        return torch.tensor(np.ascontiguousarray(states)).to(self._like)


def _check_recurrent(rnn: object) -> None:
    if not isinstance(rnn, nn.RNNBase | nn.RNNCellBase):
        parts = rnn.modules() if isinstance(rnn, nn.Module) else ()
        hint = " For convolutions use TorchConvModel." * any(
            isinstance(p, nn.Conv1d) for p in parts
        )
        raise LearnerError(
            f"Give an nn.RNN, nn.GRU or nn.LSTM and its head, not a {type(rnn).__name__}.{hint}"
        )
    if getattr(rnn, "bidirectional", False):
        raise LearnerError(
            "A bidirectional network has no state after a prefix. Give dmmkit.extract a function "
            "that calls it, with batched=True."
        )
