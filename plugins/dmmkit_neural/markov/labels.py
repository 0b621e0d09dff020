"""A hidden Markov model that is trained on labels, by Adam, and rounded to a machine.

This is the hybrid network with a linear activation. Each row of each matrix is a softmax, of a
part that all symbols share and a part of the symbol's own. Where there are many symbols, each is a
learned mixture of a few kinds, since most behave alike and each alone is seen too seldom.
"""

import math
from typing import NamedTuple

import numpy as np

from dmmkit import Sample
from dmmkit_neural.adam import adam_step
from dmmkit_neural.lanes import aligned_zeros
from dmmkit_neural.markov.passes import Codes, Matrix, Passes

_RATE = 0.25
_BATCH_SYMBOLS, _FEWEST_STRINGS, _MOST_STRINGS = 4096, 4, 64
_FLOOR = 1e-3
"""The chance that any label keeps, so that the loss shrugs off wrong ones."""
_LEAST_LOGIT = -30
"""Below a row's greatest. It keeps products out of the subnormal range, where they are slow."""


class Restart(NamedTuple):
    states: int
    kinds: int
    """Of symbols. With as many as there are symbols, each is its own."""
    staying: float
    """The logit by which a state at first prefers to stay, which lets it remember for long."""
    steps: int


def proposed(sample: Sample, restart: Restart, rng: np.random.Generator) -> Codes:
    """A table of transitions: in each row of a trained model, the likeliest state."""
    size, n_symbols, n_classes = restart.states, len(sample.alphabet), len(sample.classes)
    mixed, kinds = restart.kinds < n_symbols, min(restart.kinds, n_symbols)
    readouts = n_symbols if sample.per_step else 1
    passes = Passes(sample.strings, size, readouts * n_classes)
    rows = sample.codes + (sample.strings.symbols * n_classes if sample.per_step else 0)
    shapes = (size, size), (kinds, size, size), (n_symbols, kinds), (readouts, n_classes, size)
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    weights, gradient, *moments = aligned_zeros(4, ends[-1])
    (shared, own, mixture, output), (by_shared, by_own, by_mixture, by_output) = (
        [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
        for flat in (weights, gradient)
    )
    weights[:] = rng.standard_normal(len(weights))
    shared[:] = restart.staying * np.eye(size)
    matrices, counted = passes.matrices.reshape(n_symbols, -1), np.ones(len(sample), np.float32)
    batch_size = _batch_size(sample)
    for step in range(restart.steps):
        moves, shares, readout = _softmax(shared + own), _softmax(mixture), _softmax(output, 1)
        flat = moves.reshape(kinds, -1)
        matrices[:] = shares @ flat if mixed else flat
        passes.readout[:] = readout.reshape(-1, size)
        batch = rng.integers(len(sample), size=batch_size)
        passes.run(batch, rows, counted, _FLOOR, sample.per_step)
        by_moves = passes.by_matrices.reshape(n_symbols, -1)
        if mixed:
            by_mixture[:] = _through(shares, by_moves @ flat.T)
            by_moves = shares.T @ by_moves
        by_own[:] = _through(moves, by_moves.reshape(moves.shape))
        by_shared[:] = by_own.sum(axis=0)
        by_output[:] = _through(readout, passes.by_readout.reshape(readout.shape), 1)
        adam_step(weights, gradient, *moments, step + 1, -_RATE)  # It climbs the likelihood.
    table = (shared + own).argmax(axis=2).T
    return (table[:, mixture.argmax(axis=1)] if mixed else table).astype(np.int32)


def step_work(sample: Sample, restart: Restart) -> float:
    """About the nanoseconds of one step of training."""
    symbols = _batch_size(sample) * (sample.strings.lengths.mean() + 1)
    dense = 2 * len(sample.alphabet) + 8 * min(restart.kinds, len(sample.alphabet))
    return 80_000 + restart.states * (5 * symbols + restart.states * dense / 2)


def _batch_size(sample: Sample) -> int:
    wanted = _BATCH_SYMBOLS / (sample.strings.lengths.mean() + 1)
    return int(np.clip(wanted, _FEWEST_STRINGS, _MOST_STRINGS))


def _softmax(logits: Matrix, axis: int = -1) -> Matrix:
    powers = np.exp(np.maximum(logits - logits.max(axis, keepdims=True), _LEAST_LOGIT))
    return powers / powers.sum(axis, keepdims=True)


def _through(chances: Matrix, slopes: Matrix, axis: int = -1) -> Matrix:
    """Derivatives by a softmax's logits, from those by its results."""
    products = chances * slopes
    return products - chances * products.sum(axis, keepdims=True)
