"""The HMM-RNN hybrid on sequences of real vectors, where there is no alphabet and no automaton.

The hybrid, from Rallabandi and Patidar's paper, multiplies its feedback by an emission term. Here
that is the input's density under a mixture of Gaussians. The mixture is fitted before the network
is trained: it starts from k-means, and is improved by expectation maximization (EM).
"""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import History, LearnerError, SampleError, Strings
from dmmkit_neural.checks import LARGEST_WEIGHT, Arrays, Data, checked_array
from dmmkit_neural.recurrent import fitting
from dmmkit_neural.recurrent.design import Design, file_form, from_file_form
from dmmkit_neural.recurrent.kernels import Tree
from dmmkit_neural.recurrent.learners import HMMRNN
from dmmkit_neural.recurrent.network import tree_scores
from dmmkit_neural.recurrent.trainer import Task
from dmmkit_neural.simd import Matrix

Vectors = NDArray[np.float64]

_LARGEST = 1e6  # No larger input or density reaches the network, so that no sum overflows.
_MIXTURE_VECTORS = 20_000  # These are plenty for a few Gaussians, and bound the time.
_EM_ROUNDS = 20  # The density only scales the feedback, so EM need not converge fully.
_LEAST_VARIANCE = 1e-6  # This keeps a Gaussian proper when its vectors are all alike.


class Mixture(NamedTuple):
    """How a vector `x` is read. Model files store these fields by name.

    The network's input is `(x - centre) / scale`. The emission term is that input's density under
    the Gaussians, raised to `power`.
    """

    centre: Vectors
    scale: Vectors
    means: Vectors
    whitenings: Vectors  # For each Gaussian, a matrix M such that M @ M.T inverts its covariance.
    log_peaks: Vectors  # For each Gaussian, the log of its weight times its density at its mean.
    power: Vectors

    def log_terms(self, inputs: Vectors) -> Vectors:
        """For each Gaussian and input, compute the log of its weight times its density."""
        gaussians = zip(self.means, self.whitenings, strict=True)
        whitened = ((inputs - mean) @ whitening for mean, whitening in gaussians)
        return self.log_peaks[:, None] - np.array([(z**2).sum(axis=1) for z in whitened]) / 2

    def log_densities(self, inputs: Vectors) -> Vectors:
        return np.logaddexp.reduce(self.log_terms(inputs))

    def tree(self, vectors: Vectors, offsets: NDArray[np.int64]) -> Tree:
        """Lay out the sequences as chains from one root, with each step's emission and input."""
        inputs = ((vectors - self.centre) / self.scale).clip(-_LARGEST, _LARGEST)
        densities = np.exp(np.minimum(self.log_densities(inputs) * self.power, math.log(_LARGEST)))
        signals = np.pad(np.column_stack([densities, inputs]), ((1, 0), (0, 0)))  # Row 0: the root.
        lengths, nodes = np.diff(offsets), np.arange(len(signals))
        depth = nodes - np.append(0, offsets[:-1].repeat(lengths))
        parent, ends = np.where(depth > 1, nodes - 1, 0), np.where(lengths, offsets[1:], 0)
        parent, depth, ends = (each.astype(np.int32) for each in (parent, depth, ends))
        symbol = np.zeros_like(parent)  # Such a network has only one.
        return Tree(parent, symbol, depth, ends, signals.astype(np.float32, order="C"))


@dataclass(frozen=True, eq=False, repr=False)
class VectorNetwork:
    """A trained hybrid for sequences of real vectors, as `HMMRNN.fit_vectors` returns it.

    Attributes
    ----------
    design, matrix, mixture
        The architecture and its sizes, the weights, and the Gaussians of the emission term.
    history : History or None
        The course of training. A network that was loaded from a file has none.

    Examples
    --------
    >>> network = HMMRNN(epochs=0).fit_vectors([[0.5, 1.5], [2.0, 3.0]], [True, False])
    >>> network.predict([[0.5], [1.0, 2.0]]).shape
    (2,)
    """

    design: Design
    matrix: Matrix
    mixture: Mixture
    history: History | None = None
    alphabet, learner = (), "hmm-rnn"

    def predict(self, sequences: Iterable[ArrayLike]) -> NDArray[np.bool_]:
        """Say whether the network accepts each sequence, which has a row of numbers a step."""
        if isinstance(sequences, Strings):
            raise LearnerError("This network reads real vectors, so it has no automaton.")
        tree = self.mixture.tree(*_packed(sequences, self.design.dimensions))
        return tree_scores(self.design, self.matrix, tree)[:, 0] > 0

    def to_arrays(self) -> tuple[Data, Arrays]:
        data, arrays = file_form(self.design, self.matrix)
        return data, arrays | self.mixture._asdict()

    def __repr__(self) -> str:
        design = self.design
        return f"<HMM-RNN: {design.hidden} hidden units, on vectors of size {design.dimensions}>"


def restored(data: Data, arrays: Arrays) -> VectorNetwork:
    """Rebuild a network from what its `to_arrays` gave. Anything malformed is a LearnerError."""
    design, matrix = from_file_form(data, arrays)
    size, count = design.dimensions, len(checked_array(arrays, "log_peaks", [None]))
    shapes = [size], [size], [count, size], [count, size, size], [count], [1]
    mixture = Mixture(*map(partial(checked_array, arrays), Mixture._fields, shapes))
    if not (size and count and mixture.scale.all()):
        raise LearnerError("The model's mixture is malformed.")
    return VectorNetwork(design, matrix, mixture)


def fit(
    settings: HMMRNN, sequences: Iterable[ArrayLike], labels: ArrayLike, rng: np.random.Generator
) -> VectorNetwork:
    if (emission := settings.emission) not in (None, "mixture", "gaussian"):
        raise LearnerError(f"For vectors, emission is mixture or gaussian, not {emission}.")
    components = 1 if emission == "gaussian" else settings.components
    vectors, offsets = _packed(sequences, size=None)
    marks, count = np.asarray(labels), len(offsets) - 1
    if marks.shape != (count,) or not np.isin(marks, (0, 1)).all():
        raise SampleError(f"Give one label, True or False, for each of {count:,} sequences.")
    if len(vectors) < max(2, components):
        raise SampleError(f"The mixture needs at least {max(2, components)} vectors to fit.")
    mixture = _fitted_mixture(vectors, components, settings.is_paper, rng)
    design = replace(fitting.designed(settings, symbols=1), dimensions=vectors.shape[1])
    task = Task(settings, design, mixture.tree(vectors, offsets), marks[:, None] == 1, rng)
    trainer = fitting.trained(task, partial(fitting.initial_weights, task))
    return VectorNetwork(design, trainer.weights.copy(), mixture, trainer.history())


def _fitted_mixture(
    vectors: Vectors, components: int, paper: bool, rng: np.random.Generator
) -> Mixture:
    """Fit the Gaussians. Unlike the paper's recipe, the default one standardizes the inputs."""
    from scipy.cluster.vq import kmeans2  # Loading a model should not wait for scipy.

    size = vectors.shape[1]
    centre, scale = np.zeros(size), np.ones(size)
    if not paper:
        centre, deviation = vectors.mean(axis=0), vectors.std(axis=0)
        scale = np.where(deviation > 0, deviation, 1)
    inputs = (vectors[rng.permutation(len(vectors))[:_MIXTURE_VECTORS]] - centre) / scale
    with warnings.catch_warnings(action="ignore"):  # An empty cluster does no harm.
        _, clusters = kmeans2(inputs, inputs[:components], minit="matrix")
    shares = np.eye(components)[:, clusters]  # How much of each input belongs to each Gaussian.
    for _ in range(_EM_ROUNDS):
        mixture = Mixture(centre, scale, *_gaussians(inputs, shares), power=np.ones(1))
        shares = np.exp(mixture.log_terms(inputs) - mixture.log_densities(inputs))
    if paper:
        return mixture
    # A Gaussian's peak is about exp(size / 2) times its median density. This root keeps it near 1.
    median = np.median(mixture.log_densities(inputs))
    return mixture._replace(log_peaks=mixture.log_peaks - median, power=mixture.power / (size + 2))


def _gaussians(inputs: Vectors, shares: Vectors) -> tuple[Vectors, Vectors, Vectors]:
    """Estimate each Gaussian's mean, whitening and log peak from its shares of the inputs."""
    shares = shares + 1e-15  # A Gaussian without inputs then gets the mean of them all.
    masses = shares.sum(axis=1)
    means = shares @ inputs / masses[:, None]
    covariances = np.array([np.atleast_2d(np.cov(inputs.T, aweights=s, ddof=0)) for s in shares])
    variances, axes = np.linalg.eigh(covariances)
    variances = variances.clip(0) + _LEAST_VARIANCE
    log_peaks = np.log(masses / len(inputs)) - np.log(math.tau * variances).sum(axis=1) / 2
    return means, axes / np.sqrt(variances)[:, None], log_peaks


def _packed(sequences: Iterable[ArrayLike], size: int | None) -> tuple[Vectors, NDArray[np.int64]]:
    """Join all the vectors in one array, and give the offset of each sequence and of the end.

    A plain number counts as a vector of one. With a `size`, every vector must have that size.
    """
    try:
        arrays = [np.asarray(sequence, float) for sequence in sequences]
        offsets = np.cumsum([0, *map(len, arrays)])
    except (TypeError, ValueError):
        raise SampleError("Each sequence must have a row of numbers for each step.") from None
    rows = [array[:, None] if array.ndim == 1 else array for array in arrays if len(array)]
    size = size or (rows[0].shape[1] if rows else 1)
    if not size or any(array.shape[1:] != (size,) for array in rows):
        raise SampleError(f"Every step of every sequence must have {size or 'some'} numbers.")
    vectors = np.concatenate([np.empty((0, size)), *rows])
    if not (np.abs(vectors) < LARGEST_WEIGHT).all():
        raise SampleError(f"The sequences must hold only finite numbers below {LARGEST_WEIGHT:g}.")
    return vectors, offsets
