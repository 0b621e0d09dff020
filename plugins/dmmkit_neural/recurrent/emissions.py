"""The emission term of the HMM-RNN hybrid, where it is fitted to the inputs before training.

The hybrid multiplies each unit's feedback by a number `b` that depends on the symbol, as a hidden
Markov model (HMM) multiplies by an emission probability. Rallabandi and Patidar take for `b` the
symbol's frequency, a Gaussian density of its position in the alphabet, or an HMM's own emissions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dmmkit import Strings
from dmmkit_neural.markov.baum_welch import fit_emitting

_LEAST_DEVIATION = 0.1  # A sample of one symbol would otherwise have an infinite density.
_HMM_SYMBOLS = 20_000  # These are plenty for an HMM of a few states, and bound the time.
_HMM_ROUNDS = 20  # The emissions only scale the feedback, so Baum–Welch need not converge fully.
_PSEUDOCOUNT = 0.01  # An emission of exactly zero would cut a unit's feedback for good.


def emission_table(
    kind: str, strings: Strings, units: int, components: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Return `b[symbol, unit]`, or one column for all the units. An HMM has `components` states."""
    count = len(strings.alphabet)
    codes = strings.symbols if strings.symbols.size else np.arange(count)
    if kind == "frequency":
        return np.bincount(codes, minlength=count)[:, None] / codes.size
    if kind == "gaussian":
        deviation = max(float(codes.std()), _LEAST_DEVIATION)
        distances = (np.arange(count)[:, None] - codes.mean()) / deviation
        return np.exp(-(distances**2) / 2) / (deviation * math.sqrt(2 * math.pi))
    return _baum_welch(strings, components, rng).T[:, np.arange(units) % components]


def _baum_welch(strings: Strings, states: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Fit an HMM to some of the strings, and return its `emissions[state, symbol]`."""
    count = len(strings.alphabet)
    order = rng.permutation(np.flatnonzero(strings.lengths))
    lengths = strings.lengths[order]
    chosen = strings.take(order[np.cumsum(lengths) - lengths < _HMM_SYMBOLS])
    if not chosen:
        return np.full((states, count), 1 / count)
    transitions = rng.dirichlet(np.ones(states), states + 1)  # The first row is the start's.
    emissions = rng.dirichlet(np.ones(count), states)
    return fit_emitting(chosen, transitions, emissions, _HMM_ROUNDS, _PSEUDOCOUNT)[1]
