"""The Baum–Welch method: fitting a hidden Markov model (HMM) to strings that have no labels.

It is expectation maximization (EM). The forward and backward passes give the expected number of
times that each transition is taken, which is its probability times the log likelihood's derivative
by it. Those counts, scaled to sum to 1, are the next model. One pass over n symbols with s states
costs up to n·s² multiplications.

The model has `matrices[symbol, state, next]`, and one `readout` row, which is each state's chance
of stopping. Every string starts in state 0. `differentiate` runs both passes, given each string's
readout row, and sets the gradients of the matrices and of the readout.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit import Strings
from dmmkit_neural.markov.forward_backward import HiddenMarkovModel
from dmmkit_neural.simd import Matrix, padded

Floats = NDArray[np.float64]

# The share of the running counts that each batch replaces. A large share learns fast and a small
# one averages out the batches' noise, so it falls tenfold over the later steps.
_FIRST_SHARE = 0.5
_FALLING_STEPS = 3 / 7  # The part of all the steps over which the share falls.
_LEAST_COUNT = 1e-9  # EM can never revive a probability that has become exactly zero.
_PSEUDOCOUNT = 0.01  # This is far below one observation, so it only fills in what was never seen.

# These are for `fit_log`, which models a log: unlabelled strings of events.
_STATES = 64  # More states fit larger sources, at a cost that grows with their square.
_STAGES = ((500, 1500), (60, 12_000), (8, 150_000))  # Updates, and the symbols in each batch.
_MOST_WEIGHTS = 2**20  # With a large alphabet the states are fewer, so that an update stays cheap.
_MOST_PASSES = 100  # A stage reads the log no more often, since that would only cost time.


def fit_stepwise(
    model: HiddenMarkovModel, moves: Matrix, stops: Matrix | None, weights: Matrix,
    batches: NDArray[np.int64],
) -> None:  # fmt: skip
    """Fit, in place, a model in which a step gives a symbol and a next state together, or stops.

    It starts from the counts `moves[symbol, state, next]` and `stops[state]`, and blends in each
    batch's counts (Liang and Klein's stepwise EM). With no `stops`, the end of a string says
    nothing. `weights` has a weight for each string, and `batches` a row of string numbers for each
    update.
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
    """Scale each state's counts to probabilities."""
    np.add(moves, _LEAST_COUNT, out=model.matrices)
    totals = model.matrices.sum(axis=0).sum(axis=1) + (0 if stops is None else stops)
    model.matrices *= (1 / totals)[:, None]
    model.readout[0] = 1 if stops is None else stops / totals + _LEAST_COUNT


def fit_log(
    strings: Strings, states: int | None, effort: float, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """Model a log, and return the probabilities `moves[symbol, state, next]` and `stops[state]`.

    Many small batches first move the states into place quickly. Ever larger ones then remove the
    noise that the small ones left in the probabilities.
    """
    n_symbols, n_events = len(strings.alphabet), len(strings.symbols) + len(strings)
    affordable = (_MOST_WEIGHTS / n_symbols) ** 0.5
    size = padded(states or int(min(_STATES, affordable, n_events**0.5)))  # Whole SIMD vectors.
    model, weights = HiddenMarkovModel(strings, size), np.ones(len(strings), np.float32)
    moves = rng.standard_exponential((n_symbols, size, size), np.float32)
    stops = np.full(size, n_symbols * size * len(strings) / n_events, np.float32)
    total, last_batch = moves[:, 0].sum(), 1
    moves, stops = moves / total, stops / total  # Each state begins with about one count of noise.
    for updates, symbols in _STAGES:
        batch = min(len(strings), 1 + symbols * len(strings) // n_events)
        passes = effort * min(updates * symbols / n_events, _MOST_PASSES)
        # Strings that are longer than a batch was meant to be take fewer updates.
        n_batches = max(1, int(min(effort * updates, passes * len(strings) / batch)))
        order = np.resize(rng.permutation(len(strings)), (n_batches, batch))
        # The counts so far are scaled to the size of the new batches, which are mixed into them.
        moves, stops = moves * (batch / last_batch), stops * (batch / last_batch)
        fit_stepwise(model, moves, stops, weights, order)
        last_batch = batch
    return model.matrices, model.readout[0]


def fit_emitting(
    strings: Strings, transitions: Floats, emissions: Floats, rounds: int
) -> tuple[Floats, Floats]:
    """Fit the textbook HMM, whose states emit symbols, and return its transitions and emissions.

    Both have a row for each state, and `transitions` has a first row for where a string starts.
    Every count but the start's gets a pseudocount, so that a state which is never left has a row.
    """
    size = len(emissions)
    model = HiddenMarkovModel(strings, padded(size + 1))
    inner = np.s_[:, : size + 1, 1 : size + 1]  # State 0 is the start, which nothing enters.
    model.readout[:] = 1
    every, readout_rows = np.arange(len(strings)), np.zeros(len(strings), np.int32)
    for _ in range(rounds):
        model.matrices[inner] = transitions * emissions.T[:, None]
        model.differentiate(every, readout_rows, weights=np.ones(len(strings), np.float32))
        counts = (model.matrices_gradient * model.matrices)[inner].astype(float)
        transitions, emissions = counts.sum(axis=0), counts.sum(axis=1).T + _PSEUDOCOUNT
        transitions[1:] += _PSEUDOCOUNT
        transitions /= transitions.sum(axis=1, keepdims=True)
        emissions /= emissions.sum(axis=1, keepdims=True)
    return transitions, emissions
