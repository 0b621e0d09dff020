"""Baum and Welch's method: fitting a hidden Markov model to strings without labels."""

import numpy as np
from numpy.typing import NDArray

from dmmkit import Strings
from dmmkit_neural.lanes import padded
from dmmkit_neural.markov.passes import Matrix, Passes

Floats = NDArray[np.float64]

_STEP_SIZE = 0.5
"""The share of the counts that a batch replaces. It falls to a tenth of this over the last half."""
_LEAST_COUNT = 1e-9


def fit_stepwise(
    passes: Passes, moves: Matrix, stops: Matrix | None, weights: Matrix, batches: NDArray[np.int64]
) -> None:
    """Fit a model in which each step gives a symbol and a next state together, or else stops.

    It starts from counts of `moves[symbol, state, next]` and of `stops[state]`, and renews them in
    part after each batch (Liang and Klein's stepwise EM). With no `stops`, a string's end says
    nothing.
    """
    rows = np.zeros(len(weights), np.int32)
    for step in range(len(batches) + 1):
        np.add(moves, _LEAST_COUNT, out=passes.matrices)
        totals = passes.matrices.sum(axis=0).sum(axis=1) + (0 if stops is None else stops)
        passes.matrices *= (1 / totals)[:, None]
        passes.readout[0] = 1 if stops is None else stops / totals + _LEAST_COUNT
        if step < len(batches):
            passes.run(batches[step], rows, weights)
            share = _STEP_SIZE * min(1, 2.1 * (1 - step / len(batches)) + 0.1)
            passes.by_matrices *= passes.matrices
            moves *= 1 - share
            moves += share * passes.by_matrices
            if stops is not None:
                stops += share * (passes.by_readout[0] * passes.readout[0] - stops)


def fit_emitting(
    strings: Strings, transitions: Floats, emissions: Floats, rounds: int, extra: float
) -> tuple[Floats, Floats]:
    """Fit the textbook model, whose states emit symbols, and return its two tables.

    Row 0 of `transitions` is where a string starts, and the others are the states'. `extra` is
    added to each count but the start's, so that a state which is never left still has a row.
    """
    size = len(emissions)
    passes, inner = Passes(strings, padded(size + 1)), np.s_[:, : size + 1, 1 : size + 1]
    passes.readout[:] = 1
    every, rows = np.arange(len(strings)), np.zeros(len(strings), np.int32)
    for _ in range(rounds):
        passes.matrices[inner] = transitions * emissions.T[:, None]
        passes.run(every, rows, np.ones(len(strings), np.float32))
        counts = (passes.by_matrices * passes.matrices)[inner].astype(float)
        transitions, emissions = counts.sum(axis=0), counts.sum(axis=1).T + extra
        transitions[1:] += extra
        transitions, emissions = (
            t / t.sum(axis=1, keepdims=True) for t in (transitions, emissions)
        )
    return transitions, emissions
