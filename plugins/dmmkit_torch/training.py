"""The networks that `gru` and `lstm` train: one-hot symbols, gated layers and one logit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dmmkit import (
    Architecture,
    History,
    Layer,
    LearnerError,
    Sample,
    SampleError,
    Strings,
    WeightMap,
    limits,
)
from dmmkit.support import progress
from dmmkit_torch.learners import Gated
from dmmkit_torch.model import TorchModel

_CELLS = {"gru": nn.GRU, "lstm": nn.LSTM}
_UPDATES = 20
_FIRST_STRINGS = 16
_PATIENCE = 4
"""Epochs after which the working set doubles, learned or not."""
_FITTED_EPOCHS = 30
_NOISY_STEPS = 12
"""A batch gets noise at no more steps than this, as each one splits a call of the network."""


class GatedModel(TorchModel):
    def __init__(
        self, learner: str, network: Any, alphabet: Any, history: History | None = None
    ) -> None:
        super().__init__(network.rnn, network.head, alphabet, threshold=0.0)
        self.learner, self.history = learner, history

    @classmethod
    def untrained(
        cls, learner: str, alphabet: tuple[str, ...], hidden: int, layers: int, seed: int
    ) -> "GatedModel":
        network = _blank(learner, len(alphabet), hidden, layers).to_empty(device="cpu")
        rng = np.random.default_rng([seed, 0])
        for weights in network.state_dict().values():
            weights.copy_(torch.from_numpy(rng.uniform(-1, 1, weights.shape) / hidden**0.5))
        return cls(learner, network, alphabet)

    @classmethod
    def from_arrays(
        cls, learner: str, data: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "GatedModel":
        network = _blank(learner, len(data["alphabet"]), data["hidden"], data["layers"])
        shapes = {name: tuple(weights.shape) for name, weights in network.state_dict().items()}
        if shapes != {name: array.shape for name, array in arrays.items()}:
            raise LearnerError("The weights do not have the shapes of the network described.")
        if not all(a.dtype == np.float32 and np.isfinite(a).all() for a in arrays.values()):
            raise LearnerError("The weights are not all finite float32 numbers.")
        network.load_state_dict({k: torch.tensor(a) for k, a in arrays.items()}, assign=True)
        return cls(learner, network, data["alphabet"])

    @property
    def network(self) -> nn.ModuleDict:
        return nn.ModuleDict({"rnn": self.rnn, "head": self.head})

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        sizes = {"hidden": self.rnn.hidden_size, "layers": self.rnn.num_layers}
        arrays = {name: w.numpy().copy() for name, w in self.network.state_dict().items()}
        return {"alphabet": list(self.alphabet), **sizes}, arrays

    def architecture(self) -> Architecture:
        title, arrays = self.learner.upper(), self.to_arrays()[1]
        hidden = [Layer(self.rnn.hidden_size, title, feedback=True)] * self.rnn.num_layers
        return Architecture(
            title,
            (Layer(len(self.alphabet)), *hidden, Layer(1, "sigmoid")),
            (
                WeightMap("Feedback to the first layer's gates", arrays["rnn.weight_hh_l0"]),
                WeightMap("Output", arrays["head.weight"]),
            ),
        )


def _blank(learner: str, n_symbols: int, hidden: int, layers: int) -> nn.ModuleDict:
    """A network with no memory behind it, which draws nothing from PyTorch's random numbers."""
    if not n_symbols:
        raise LearnerError("A network needs an alphabet of at least one symbol.")
    limits.GATED_LAYERS.check(layers, "The network has {} layers")
    limits.GATED_WEIGHTS.check(
        4 * hidden * (n_symbols + 2 * layers * hidden), "That is about {} weights"
    )
    rnn = _CELLS[learner](n_symbols, hidden, layers, device="meta")
    return nn.ModuleDict({"rnn": rnn, "head": nn.Linear(hidden, 1, device="meta")})


def train(start: GatedModel, settings: Gated, sample: Sample, seed: int) -> GatedModel:
    """Adam on the cross-entropy, from a copy of a model. The last best epoch's weights are kept.

    An epoch is `_UPDATES` batches from a working set. That begins as the shortest strings, from
    which a count or a parity can be picked up, and doubles once it is learned. Once all strings
    are right, noise on the hidden state is turned up for some epochs more.
    """
    if not len(sample):
        raise SampleError("There are no strings to learn from.")
    sample = sample.take(np.argsort(sample.strings.lengths, kind="stable"))
    strings, labels = sample.strings.over(start.alphabet), sample.labels
    network = deepcopy(start.network).train()
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    rng = np.random.default_rng([seed, 1])
    best, least = start, len(labels)
    rows: list[tuple[float, float]] = []
    working, waited, fitted = min(_FIRST_STRINGS, len(labels)), 0, 0
    wrong = np.zeros(len(labels), bool)
    with _one_thread(), progress.task(f"Training the {start.learner}", settings.max_epochs) as task:
        while fitted < _FITTED_EPOCHS and len(rows) < settings.max_epochs:
            mean_loss, noise = 0.0, settings.noise * min(1, 2 * fitted / _FITTED_EPOCHS)
            chances = 1 + wrong[:working] * (working / 4 / max(8, wrong[:working].sum()))
            shape = _UPDATES, settings.batch_size
            for batch in rng.choice(working, shape, p=chances / chances.sum()):
                logits = _logits(network, strings.take(batch), noise, rng)
                targets = torch.from_numpy(labels[batch]).float()
                loss = nn.functional.binary_cross_entropy_with_logits(logits, targets)
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                mean_loss += loss.item() / _UPDATES
            if not np.isfinite(mean_loss):
                break
            model = GatedModel(start.learner, network, start.alphabet)
            wrong = model.predict(strings) != labels
            rows.append((wrong.mean(), mean_loss))
            if wrong.sum() <= least:
                best, least = model, wrong.sum()
            fitted += not wrong.any()
            waited += 1
            if not wrong[:working].any() or waited == _PATIENCE:
                working, waited = min(2 * working, len(labels)), 0
            task.done, task.note = len(rows), f"({wrong.mean():.1%} wrong)"
    errors, losses = np.array(rows).reshape(-1, 2).T
    epochs = np.arange(1, len(rows) + 1)
    if (past := start.history) is not None:
        epochs = np.append(past.epoch, past.epochs + epochs)
        losses, errors = np.append(past.loss, losses), np.append(past.error, errors)
    history = History(epochs, losses, errors, fitted > 0)
    return GatedModel(start.learner, best.network, start.alphabet, history)


def _logits(network: Any, strings: Strings, noise: float, rng: np.random.Generator) -> Tensor:
    """Noise on the hidden state teaches the network to return to a few states, as a DFA has."""
    rnn, lengths = network.rnn, strings.lengths
    padded = np.zeros((len(strings), lengths.max()), np.int64)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = strings.symbols
    inputs = nn.functional.one_hot(torch.from_numpy(padded.T), rnn.input_size).float()
    shape = 1 + isinstance(rnn, nn.LSTM), rnn.num_layers, len(strings), rnn.hidden_size
    hidden = torch.zeros(shape)
    outputs = [hidden[0, -1:]]  # The empty string ends where the network starts.
    stride = 1 + len(inputs) // (_NOISY_STEPS if noise else 1)
    for piece in inputs.split(stride) if len(inputs) else ():
        hidden = hidden + noise * torch.from_numpy(rng.standard_normal(shape, np.float32))
        output, final = rnn(piece, tuple(hidden) if len(hidden) == 2 else hidden[0])
        hidden = torch.stack(final) if len(hidden) == 2 else final[None]
        outputs.append(output)
    return network.head(torch.cat(outputs)[lengths, np.arange(len(strings))])[:, 0]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Small matrices gain nothing from more, and sums then have one order on any machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
