"""The hybrid's emission term `b`, when it is fitted to the inputs before training."""

import math

import numpy as np
from numpy.typing import NDArray

from dmmkit import Strings
from dmmkit_neural.markov.baum_welch import fit_emitting

_LEAST_DEVIATION = 0.1
_HMM_SYMBOLS, _ROUNDS, _EXTRA_COUNT = 20_000, 20, 0.01


def emission_table(
    kind: str, strings: Strings, units: int, components: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """`b` for each symbol and unit, or one column that serves all the units."""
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
    """The emission probabilities of an HMM that is fitted to some of the strings."""
    count = len(strings.alphabet)
    order = rng.permutation(np.flatnonzero(strings.lengths))
    lengths = strings.lengths[order]
    chosen = strings.take(order[np.cumsum(lengths) - lengths < _HMM_SYMBOLS])
    if not chosen:
        return np.full((states, count), 1 / count)
    transitions, emissions = (
        rng.dirichlet(np.ones(states), states + 1),
        rng.dirichlet(np.ones(count), states),
    )
    return fit_emitting(chosen, transitions, emissions, _ROUNDS, _EXTRA_COUNT)[1]
