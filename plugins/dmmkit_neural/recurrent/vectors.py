"""The hybrid on sequences of real vectors, with `b` the density of a Gaussian mixture.

There is no alphabet, and so no automaton to extract.
"""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import History, LearnerError, SampleError, Strings
from dmmkit_neural import checks
from dmmkit_neural.recurrent import fitting
from dmmkit_neural.recurrent.layout import Blueprint, Matrix, stored, unstored
from dmmkit_neural.recurrent.network import tree_scores
from dmmkit_neural.recurrent.settings import Settings
from dmmkit_neural.recurrent.trainer import Start
from dmmkit_neural.recurrent.workspace import Tree, chains

Vectors = NDArray[np.float64]

_LARGEST = 1e6
"""The most that reaches the network as an input or a density, so that no sum overflows."""
_MIXTURE_VECTORS = 20_000


class Reader(NamedTuple):
    """Turns a vector `x` into the input `(x - centre) / scale`, and its density to a power."""

    centre: Vectors
    scale: Vectors
    means: Vectors
    whitenings: Vectors
    """For each Gaussian, a matrix whose product with its transpose is the inverse covariance."""
    log_peaks: Vectors
    """For each Gaussian, the log of its weight times its density at its mean."""
    power: Vectors

    def log_densities(self, inputs: Vectors) -> Vectors:
        parts = zip(self.means, self.whitenings, self.log_peaks, strict=True)
        terms = [peak - (((inputs - mean) @ w) ** 2).sum(axis=1) / 2 for mean, w, peak in parts]
        return np.logaddexp.reduce(terms)

    def tree(self, vectors: Vectors, offsets: NDArray[np.int64]) -> Tree:
        inputs = ((vectors - self.centre) / self.scale).clip(-_LARGEST, _LARGEST)
        densities = np.exp(np.minimum(self.log_densities(inputs) * self.power, math.log(_LARGEST)))
        return chains(np.column_stack([densities, inputs]), offsets)


@dataclass(frozen=True, eq=False, repr=False)
class VectorNetwork:
    design: Blueprint
    matrix: Matrix
    reader: Reader
    history: History | None = None
    alphabet = ()
    learner = "hmm-rnn"

    def predict(self, sequences: Iterable[ArrayLike]) -> NDArray[np.bool_]:
        """One bool for each sequence, which is an array with a row for each step."""
        if isinstance(sequences, Strings):
            raise LearnerError(
                "This network reads real vectors, so it has no strings or automaton."
            )
        tree = self.reader.tree(*_packed(sequences, self.design.dimensions))
        return tree_scores(self.matrix, self.design.layout, tree) > 0

    def to_arrays(self) -> tuple[checks.Data, checks.Arrays]:
        data, arrays = stored(self.design, self.matrix)
        return data, arrays | self.reader._asdict()

    @classmethod
    def restored(cls, data: checks.Data, arrays: checks.Arrays) -> "VectorNetwork":
        design, matrix = unstored(data, arrays)
        size, count = design.dimensions, len(checks.checked_array(arrays, "log_peaks", [None]))
        shapes = [size], [size], [count, size], [count, size, size], [count], [1]
        reader = Reader(*map(checks.checked_array, repeat(arrays), Reader._fields, shapes))
        if not (size and count and reader.scale.all()):
            raise LearnerError("The model's mixture is malformed.")
        return cls(design, matrix, reader)

    def __repr__(self) -> str:
        design = self.design
        return f"<HMM-RNN: {design.hidden} hidden units, on vectors of size {design.dimensions}>"


def fit_vectors(
    settings: Settings,
    components: int,
    sequences: Iterable[ArrayLike],
    labels: ArrayLike,
    seed: int,
) -> VectorNetwork:
    rng = fitting.generator(seed)
    vectors, offsets = _packed(sequences, None)
    marks = np.asarray(labels)
    if marks.shape != (len(offsets) - 1,) or not np.isin(marks, (0, 1)).all():
        raise SampleError(
            f"Give one label, True or False, for each of {len(offsets) - 1:,} sequences."
        )
    if len(vectors) < max(2, components):
        raise SampleError(f"The mixture needs at least {max(2, components)} vectors to fit.")
    reader = _fitted_reader(vectors, components, settings.paper, rng)
    tree = reader.tree(vectors, offsets)
    design = fitting.designed(settings, "elman", 1)._replace(dimensions=vectors.shape[1]).checked()

    def fresh(wide: bool) -> Start:
        chosen = fitting.widened(design, settings, wide)
        weights = fitting.initial_weights(chosen, settings, rng)
        return Start(chosen, weights, fitting.trainable(chosen, settings, False), tree)

    design, weights, history = fitting.by_recipe(fresh, marks.astype(bool), settings, rng)
    return VectorNetwork(design, weights.copy(), reader, history)


def _fitted_reader(
    vectors: Vectors, components: int, paper: bool, rng: np.random.Generator
) -> Reader:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    size = vectors.shape[1]
    centre, scale = np.zeros(size), np.ones(size)
    if not paper:
        centre, deviation = vectors.mean(axis=0), vectors.std(axis=0)
        scale = np.where(deviation > 0, deviation, 1)
    inputs = (vectors[rng.permutation(len(vectors))[:_MIXTURE_VECTORS]] - centre) / scale
    mixture = GaussianMixture(components, random_state=rng.integers(2**31))
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(inputs)
    except ValueError as error:
        raise SampleError(f"No Gaussian mixture fits these vectors: {error}") from error
    whitenings = mixture.precisions_cholesky_
    log_peaks = np.log(mixture.weights_) + np.linalg.slogdet(whitenings / math.sqrt(math.tau))[1]
    reader = Reader(centre, scale, mixture.means_, whitenings, log_peaks, np.ones(1))
    if paper:
        return reader
    # A density shrinks with each dimension. This root of it, over the usual one, stays near 1.
    usual = np.median(reader.log_densities(inputs))
    return reader._replace(log_peaks=log_peaks - usual, power=reader.power / (size + 2))


def _packed(sequences: Iterable[ArrayLike], size: int | None) -> tuple[Vectors, NDArray[np.int64]]:
    """All the vectors in one array, and where each sequence begins. A number is a vector of one."""
    try:
        arrays = [np.asarray(sequence, float) for sequence in sequences]
        offsets = np.cumsum([0, *map(len, arrays)])
    except (TypeError, ValueError):
        raise SampleError(
            "Each sequence must be an array of numbers, a row for each step."
        ) from None
    rows = [array[:, None] if array.ndim == 1 else array for array in arrays if len(array)]
    size = size or (rows[0].shape[1] if rows else 1)
    if not size or any(array.shape[1:] != (size,) for array in rows):
        raise SampleError(f"Every step of every sequence must have {size or 'some'} numbers.")
    vectors = np.concatenate([np.empty((0, size)), *rows])
    if not (np.abs(vectors) < 1e15).all():
        raise SampleError("The sequences must hold only finite numbers below 1e15.")
    return vectors, offsets
