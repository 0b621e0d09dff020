"""The Baum–Welch method: fitting a hidden Markov model (HMM) to strings that have no labels.

It is expectation maximization (EM). The forward and backward passes give the expected number of
times that each transition is taken, which is its probability times the log likelihood's derivative
by it. Those counts, scaled to sum to 1, are the next model. One pass over n symbols with s states
costs up to n·s² multiplications.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit import Strings
from dmmkit_neural.markov.forward_backward import HiddenMarkovModel, Matrix
from dmmkit_neural.simd import padded

Floats = NDArray[np.float64]

# The share of the running counts that each batch replaces. A large share learns fast and a small
# one averages out the batches' noise, so it falls tenfold over the later steps.
_FIRST_SHARE = 0.5
_FALLING_STEPS = 3 / 7  # The part of all the steps over which the share falls.
_LEAST_COUNT = 1e-9  # EM can never revive a probability that has become exactly zero.


def fit_stepwise(
    model: HiddenMarkovModel, moves: Matrix, stops: Matrix | None, weights: Matrix,
    batches: NDArray[np.int64],
) -> None:  # fmt: skip
    """Fit, in place, a model in which a step gives a symbol and a next state together, or stops.

    It starts from the counts `moves[symbol, state, next]` and `stops[state]`, and renews them in
    part after each batch (Liang and Klein's stepwise EM). With no `stops`, the end of a string
    says nothing. `weights` has a weight for each string, and `batches` a row of string numbers for
    each step.
    """
    readout_rows = np.zeros(len(weights), np.int32)
    for step, batch in enumerate(batches):
        _set_from_counts(model, moves, stops)
        model.differentiate(batch, readout_rows, weights)
        share = _FIRST_SHARE * min(1, 0.1 + 0.9 * (1 - step / len(batches)) / _FALLING_STEPS)
        model.matrices_gradient *= model.matrices
        moves *= 1 - share
        moves += share * model.matrices_gradient
        if stops is not None:
            stops += share * (model.readout_gradient[0] * model.readout[0] - stops)
    _set_from_counts(model, moves, stops)


def _set_from_counts(model: HiddenMarkovModel, moves: Matrix, stops: Matrix | None) -> None:
    """Scale each state's counts to probabilities. The readout is the probability of stopping."""
    np.add(moves, _LEAST_COUNT, out=model.matrices)
    totals = model.matrices.sum(axis=0).sum(axis=1) + (0 if stops is None else stops)
    model.matrices *= (1 / totals)[:, None]
    model.readout[0] = 1 if stops is None else stops / totals + _LEAST_COUNT


def fit_emitting(
    strings: Strings, transitions: Floats, emissions: Floats, rounds: int, pseudocount: float
) -> tuple[Floats, Floats]:
    """Fit the textbook HMM, whose states emit symbols, and return its transitions and emissions.

    Row 0 of `transitions` says where a string starts, and the others belong to the states. Every
    count but the start's gets the `pseudocount`, so that a state which is never left has a row.
    """
    size = len(emissions)
    model = HiddenMarkovModel(strings, padded(size + 1))
    inner = np.s_[:, : size + 1, 1 : size + 1]  # State 0 is the start, which nothing enters.
    model.readout[:] = 1
    every, rows = np.arange(len(strings)), np.zeros(len(strings), np.int32)
    for _ in range(rounds):
        model.matrices[inner] = transitions * emissions.T[:, None]
        model.differentiate(every, rows, np.ones(len(strings), np.float32))
        counts = (model.matrices_gradient * model.matrices)[inner].astype(float)
        transitions, emissions = counts.sum(axis=0), counts.sum(axis=1).T + pseudocount
        transitions[1:] += pseudocount
        transitions, emissions = (
            t / t.sum(axis=1, keepdims=True) for t in (transitions, emissions)
        )
    return transitions, emissions
