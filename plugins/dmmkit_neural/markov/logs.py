"""A hidden Markov model of a log, which `learn` mixes with the automaton that it finds.

The Baum–Welch method first takes many small batches, which move the states into place quickly. It
then takes ever larger ones, which remove the noise that the small ones left in the probabilities.
"""

import numpy as np

from dmmkit import Strings
from dmmkit_neural.markov.baum_welch import fit_stepwise
from dmmkit_neural.markov.forward_backward import HiddenMarkovModel, Matrix
from dmmkit_neural.simd import padded

_STATES = 64  # More states fit larger sources, at a cost that grows with their square.
_STAGES = ((500, 1500), (60, 12_000), (8, 150_000))  # Steps, and the symbols in each step's batch.
_MOST_WEIGHTS = 2**20  # With a large alphabet the states are fewer, so that renewing stays cheap.
_MOST_PASSES = 100  # In a stage. Reading a small log more often would only cost time.


def fit(
    strings: Strings, states: int | None, effort: float, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """Return the probabilities `moves[symbol, state, next]` and `stops[state]`."""
    n_symbols, n_steps = len(strings.alphabet), len(strings.symbols) + len(strings)
    affordable = (_MOST_WEIGHTS / n_symbols) ** 0.5
    size = padded(states or int(min(_STATES, affordable, n_steps**0.5)))
    model, weights = HiddenMarkovModel(strings, size), np.ones(len(strings), np.float32)
    moves = rng.standard_exponential((n_symbols, size, size), np.float32)
    stops = np.full(size, n_symbols * size * len(strings) / n_steps, np.float32)
    total, last_batch = moves[:, 0].sum(), 1
    moves, stops = moves / total, stops / total  # Each state begins with about one count of noise.
    for steps, symbols in _STAGES:
        batch = min(len(strings), 1 + symbols * len(strings) // n_steps)
        passes = effort * min(steps * symbols / n_steps, _MOST_PASSES)
        # Strings that are longer than a batch was meant to be take fewer rounds.
        rounds = max(1, int(min(effort * steps, passes * len(strings) / batch)))
        order = np.resize(rng.permutation(len(strings)), (rounds, batch))
        # The counts so far are scaled to the size of the new batches, which are mixed into them.
        moves, stops = moves * (batch / last_batch), stops * (batch / last_batch)
        fit_stepwise(model, moves, stops, weights, order)
        last_batch = batch
    return model.matrices, model.readout[0]
