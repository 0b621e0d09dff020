"""One way in which `hmm` finds a machine: train a hidden Markov model on labels, and round it.

The model has a matrix of transition probabilities for each symbol, and each state has a
probability for each label. Adam climbs the likelihood of the labels. Taking the likeliest target
of each transition then gives a deterministic machine.

Each row of a matrix is a softmax of logits: a part that all symbols share, plus a part of the
symbol's own. In a large alphabet most symbols behave alike and each alone is seen too seldom, so
there each symbol's matrix is a learned mixture of the matrices of a few groups.
"""

from typing import NamedTuple

import numpy as np

from dmmkit import Sample
from dmmkit_neural.adam import USUAL_BETAS, adam_moves
from dmmkit_neural.markov.forward_backward import Codes, HiddenMarkovModel
from dmmkit_neural.simd import Matrix

_RATE = 0.25  # Logits must move by several units within a few hundred steps, so this is large.
_BATCH_SYMBOLS = 4096  # A batch holds about this many, so that steps cost alike on any sample.
_FEWEST_STRINGS = 4  # With fewer in a batch, the gradient is mostly noise.
_MOST_STRINGS = 64  # More in a batch would cost time that is better spent on further steps.
_LABEL_FLOOR = 1e-3  # It is added to a label's probability, to bound the loss from a wrong one.
_LEAST_LOGIT = -30  # Lower ones would lead to subnormal numbers, whose arithmetic is slow.


class Restart(NamedTuple):
    """The settings of one training from random weights."""

    states: int
    groups: int
    """The groups of symbols. If the alphabet is no larger, each symbol has its own matrix."""
    loop_logit: float
    """How strongly a state at first prefers to stay, which lets the model remember for long."""
    steps: int


def proposed(sample: Sample, restart: Restart, rng: np.random.Generator) -> Codes:
    """Train one model, and return its likeliest transitions as `table[state, symbol]`.

    The weights are four arrays of logits: the `shared` part of the matrices, each group's `own`
    part, each symbol's `mixture` of the groups, and each state's `output`. `d_x` is the log
    likelihood's derivative by `x`. The model, and so the machine, starts in state 0.
    """
    size, n_symbols, n_classes = restart.states, len(sample.alphabet), len(sample.classes)
    mixed, groups = restart.groups < n_symbols, min(restart.groups, n_symbols)
    # In a trace the label depends on the symbol too, so each symbol has its own readout rows.
    readouts = n_symbols if sample.per_step else 1
    label_rows = sample.codes + (sample.strings.symbols * n_classes if sample.per_step else 0)
    model = HiddenMarkovModel(sample.strings, size, readouts=readouts * n_classes)
    shapes = [(size, size), (groups, size, size), (n_symbols, groups), (readouts, n_classes, size)]
    weights = [rng.standard_normal(shape).astype(np.float32) for shape in shapes]
    gradients = [np.zeros(shape, np.float32) for shape in shapes]
    moments = [np.zeros((2, *shape), np.float32) for shape in shapes]
    (shared, own, mixture, output), (d_shared, d_own, d_mixture, d_output) = weights, gradients
    shared[:] = restart.loop_logit * np.eye(size)
    matrices = model.matrices.reshape(n_symbols, -1)
    batch_size, string_weights = _batch_size(sample), np.ones(len(sample), np.float32)
    for step in range(restart.steps):
        moves, shares, readout = _softmax(shared + own), _softmax(mixture), _softmax(output, axis=1)
        flat = moves.reshape(groups, -1)
        matrices[:] = shares @ flat if mixed else flat
        model.readout[:] = readout.reshape(-1, size)
        batch = rng.integers(len(sample), size=batch_size)
        model.differentiate(batch, label_rows, string_weights, _LABEL_FLOOR, sample.per_step)
        d_moves = model.matrices_gradient.reshape(n_symbols, -1)
        if mixed:
            d_mixture[:] = _logit_gradient(shares, d_moves @ flat.T)
            d_moves = shares.T @ d_moves
        d_own[:] = _logit_gradient(moves, d_moves.reshape(moves.shape))
        d_shared[:] = d_own.sum(axis=0)
        d_readout = model.readout_gradient.reshape(readout.shape)
        d_output[:] = _logit_gradient(readout, d_readout, axis=1)
        for logits, gradient, means in zip(weights, gradients, moments, strict=True):
            # This turns the gradient into Adam's move, in place.
            adam_moves(gradient.ravel(), means.reshape(2, -1), step + 1, *USUAL_BETAS)
            logits += _RATE * gradient
    table = (shared + own).argmax(axis=2).T
    return (table[:, mixture.argmax(axis=1)] if mixed else table).astype(np.int32)


def step_work(sample: Sample, restart: Restart) -> float:
    """Estimate the nanoseconds of a training step: Python's overhead, the passes, the softmaxes."""
    symbols = _batch_size(sample) * (sample.strings.lengths.mean() + 1)
    matrix_passes = len(sample.alphabet) + 4 * min(restart.groups, len(sample.alphabet))
    return 80_000 + 5 * symbols * restart.states + matrix_passes * restart.states**2


def _batch_size(sample: Sample) -> int:
    wanted = _BATCH_SYMBOLS / (sample.strings.lengths.mean() + 1)
    return int(np.clip(wanted, _FEWEST_STRINGS, _MOST_STRINGS))


def _softmax(logits: Matrix, axis: int = -1) -> Matrix:
    powers = np.exp(np.maximum(logits - logits.max(axis, keepdims=True), _LEAST_LOGIT))
    return powers / powers.sum(axis, keepdims=True)


def _logit_gradient(chances: Matrix, gradient: Matrix, axis: int = -1) -> Matrix:
    """Turn derivatives by a softmax's results into derivatives by its logits."""
    products = chances * gradient
    return products - chances * products.sum(axis, keepdims=True)
