"""Train the `gru` and `lstm` learners' networks: Adam on the cross-entropy, short strings first.

Batches come from a working set. It begins as the shortest strings, from which a count or a parity
can be picked up, and doubles once it is learned. When all strings are right, noise on the hidden
state is turned up for some epochs more. That teaches the network to return to a few states, as a
DFA does. An epoch costs a fixed number of batches, and one pass over the sample to score it.
"""

from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dmmkit import History, Sample, SampleError, Strings, progress
from dmmkit_torch.evaluation import using_threads
from dmmkit_torch.gated import GatedModel, with_weights
from dmmkit_torch.learners import Gated

_UPDATES = 20
"""The batches in an epoch. Fewer would spend more of the time on scoring the sample."""
_FIRST_STRINGS = 16
"""The size of the first working set. Over two symbols that is about the strings up to length 3."""
_PATIENCE = 4
"""Epochs after which the working set doubles, learned or not, so that no hard set stalls it."""
_WRONG_SHARE = 1 / 4
"""Each string is drawn with a weight of 1. The wrong ones split this share of the total on top."""
_FEWEST_WRONG = 8
"""That is split as though at least so many were wrong, so that no one string fills a batch."""
_FITTED_EPOCHS = 30
"""Training ends after so many epochs with no error, in all. The noise rises over the first half."""
_LONGEST_GRADIENT = 1.0
"""A longer gradient is scaled down to this, as a recurrent network's can suddenly be huge."""
_NOISY_STEPS = 12
"""A batch gets noise at no more steps than this, as each one splits a call of the network."""
_SCORED_VALUES = 2**21
"""How many hidden values are held at once while every step is scored. This bounds the memory."""


class _WorkingSet:
    """The first `size` strings of a sample that is sorted by length, from which batches come."""

    def __init__(self, n_strings: int) -> None:
        self.size, self._epochs_at_size = min(_FIRST_STRINGS, n_strings), 0
        self._wrong = np.zeros(n_strings, bool)

    def batches(self, batch_size: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Draw a row of strings for each batch of an epoch. The wrong ones come up more often."""
        wrong = self._wrong[: self.size]
        extra = self.size * _WRONG_SHARE / max(_FEWEST_WRONG, wrong.sum())
        weights = np.where(wrong, 1 + extra, 1)
        return rng.choice(self.size, (_UPDATES, batch_size), p=weights / weights.sum())

    def end_epoch(self, wrong: NDArray[np.bool_]) -> None:
        """Note which strings of the whole sample are wrong, and double the set if that is due."""
        self._wrong = wrong
        self._epochs_at_size += 1
        if not wrong[: self.size].any() or self._epochs_at_size == _PATIENCE:
            self.size, self._epochs_at_size = min(2 * self.size, len(wrong)), 0


def train(start: GatedModel, settings: Gated, sample: Sample, seed: int) -> GatedModel:
    """Train a copy of a model, and return it as it was after the last epoch with fewest errors."""
    if not len(sample):
        raise SampleError("There are no strings to learn from.")
    if (sample.classes, sample.per_step) != (start.classes, start.mealy):
        raise SampleError("The sample has other labels than those that the network gives.")
    sample = sample.over(start.alphabet).take(np.argsort(sample.strings.lengths, kind="stable"))
    network = deepcopy(start.network).train()
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    rng = np.random.default_rng([seed, 1])  # A stream apart from that of the first weights.
    working = _WorkingSet(len(sample))
    best, fewest_errors, fitted_epochs = start, len(sample), 0
    losses: list[float] = []
    errors: list[float] = []  # The share of the strings that are wrong after each epoch.
    counter = progress.task(f"Training the {start.learner}", settings.max_epochs)
    with using_threads(1), torch.enable_grad(), counter as task:  # One thread sums in one order.
        while fitted_epochs < _FITTED_EPOCHS and len(losses) < settings.max_epochs:
            noise = settings.noise * min(1, 2 * fitted_epochs / _FITTED_EPOCHS)
            mean_loss = 0.0
            for batch in working.batches(settings.batch_size, rng):
                loss = _loss(network, sample.take(batch), noise, rng)
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
                optimizer.step()
                mean_loss += loss.item() / _UPDATES
            if not np.isfinite(mean_loss):  # Training has diverged.
                break
            model = with_weights(start, network)  # This copies them.
            wrong = _wrong(model, sample, rng)
            working.end_epoch(wrong)
            losses.append(mean_loss)
            errors.append(wrong.mean())
            if wrong.sum() <= fewest_errors:
                best, fewest_errors = model, wrong.sum()
            if not wrong.any():
                fitted_epochs += 1
            task.done, task.note = len(losses), f"({wrong.mean():.1%} wrong)"
    history = _continued(start.history, losses, errors, converged=fitted_epochs > 0)
    return with_weights(start, best.network, history)


def _continued(
    past: History | None, losses: list[float], errors: list[float], converged: bool
) -> History:
    """The history of these epochs, after that of any earlier training of the same model."""
    epochs = np.arange(1, len(losses) + 1)
    if past is None:
        return History(epochs, np.array(losses), np.array(errors), converged)
    epochs = np.append(past.epoch, past.epochs + epochs)  # `past.epochs` is how many there were.
    return History(epochs, np.append(past.loss, losses), np.append(past.error, errors), converged)


def _loss(network: nn.ModuleDict, batch: Sample, noise: float, rng: np.random.Generator) -> Tensor:
    logits = _logits(network, batch.strings, batch.per_step, noise, rng)
    targets = torch.tensor(batch.codes)
    if not len(targets):  # Its strings are all empty, and have a label at each step.
        return logits.sum()
    if logits.shape[1] > 1:  # A network of two classes may have just one logit.
        return nn.functional.cross_entropy(logits, targets.long())
    return nn.functional.binary_cross_entropy_with_logits(logits[:, 0], targets.float())


@torch.no_grad()
def _wrong(model: GatedModel, sample: Sample, rng: np.random.Generator) -> NDArray[np.bool_]:
    """For each string of a sample that is sorted by length, whether any of its labels is missed."""
    if not sample.per_step:
        return model.scores(sample.strings).argmax(axis=1) != sample.codes
    lengths, given = sample.strings.lengths, []
    size = 1 + _SCORED_VALUES // (model.rnn.hidden_size * (1 + lengths[-1]))
    for at in range(0, len(sample), size):
        part = sample.strings[at : at + size]
        logits = _logits(model.network, part, per_step=True, noise=0, rng=rng)
        given.append(logits.argmax(1) if logits.shape[1] > 1 else logits[:, 0] > 0)
    missed = torch.cat(given).numpy() != sample.codes
    string_of_step = np.arange(len(sample)).repeat(lengths)
    return np.bincount(string_of_step[missed], minlength=len(sample)) > 0


def _logits(
    network: nn.ModuleDict, strings: Strings, per_step: bool, noise: float, rng: np.random.Generator
) -> Tensor:
    """The head's scores after each string, or after each symbol, with noise on the hidden state."""
    rnn, lengths = network.rnn, strings.lengths
    padded = np.zeros((len(strings), lengths.max()), np.int64)
    inside = np.arange(padded.shape[1]) < lengths[:, None]
    padded[inside] = strings.symbols
    inputs = nn.functional.one_hot(torch.from_numpy(padded.T), rnn.input_size).float()
    shape = (2 if isinstance(rnn, nn.LSTM) else 1), rnn.num_layers, len(strings), rnn.hidden_size
    hidden = inputs.new_zeros(shape)  # The first axis holds h, and for an LSTM also c.
    outputs = [hidden[0, -1:]]  # The empty string ends where the network starts.
    n_pieces = _NOISY_STEPS if noise else 1  # Noise is added before each piece of the strings.
    stride = 1 + len(inputs) // n_pieces
    for piece in inputs.split(stride) if len(inputs) else ():
        hidden = hidden + noise * torch.from_numpy(rng.standard_normal(shape, np.float32))
        output, final = rnn(piece, tuple(hidden) if len(hidden) == 2 else hidden[0])
        hidden = torch.stack(final) if len(hidden) == 2 else final[None]
        outputs.append(output)
    rows, times = np.nonzero(inside) if per_step else (np.arange(len(strings)), lengths - 1)
    return network.head(torch.cat(outputs)[times + 1, rows])
