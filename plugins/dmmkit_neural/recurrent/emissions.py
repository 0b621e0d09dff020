"""The hybrid's emission term `b`, when it is fitted to the inputs before training."""

import logging
import math

import numpy as np
from numpy.typing import NDArray

from dmmkit import Strings

_LEAST_DEVIATION = 0.1
_HMM_SYMBOLS = 20_000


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
    from hmmlearn.hmm import CategoricalHMM

    count = len(strings.alphabet)
    order = rng.permutation(np.flatnonzero(strings.lengths))
    lengths = strings.lengths[order]
    chosen = strings.take(order[np.cumsum(lengths) - lengths < _HMM_SYMBOLS])
    if not chosen:
        return np.full((states, count), 1 / count)
    # The priors add a little to every count, so that a state which is never left still has a row.
    hmm = CategoricalHMM(
        states, transmat_prior=1.01, emissionprob_prior=1.01, n_features=count, n_iter=20,
        random_state=int(rng.integers(2**31)), implementation="scaling",
    )  # fmt: skip
    log = logging.getLogger("hmmlearn")  # It warns of small samples, which do no harm here.
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        return hmm.fit(chosen.symbols[:, None], chosen.lengths).emissionprob_
    finally:
        log.setLevel(level)
