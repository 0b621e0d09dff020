"""`RecurrentTrainer`: one network in training, with the optimizer's state and a record of errors.

The training strings are a prefix tree, and a "path" runs from its root to the end of a string. The
recipe decides which paths to train on and by what rule, and this class runs the kernel on them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import History
from dmmkit_neural.limits import RTRL_SENSITIVITIES
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.layout import Design, Matrix
from dmmkit_neural.recurrent.network import pieces, tree_scores
from dmmkit_neural.recurrent.workspace import EMPTY, Batch, Nodes, TrainingState, Tree, UpdateRule
from dmmkit_neural.simd import aligned_zeros

_NOISE_ROWS = 512  # Noise is picked from rows that are drawn once, since drawing it anew is slow.


class Untrained(NamedTuple):
    """A network before training."""

    design: Design
    weights: Matrix
    trainable: Matrix
    """1 for each weight that is trained, and otherwise 0."""
    tree: Tree
    """The training strings, as this design reads them."""


class RecurrentTrainer:
    """Trains a copy of the weights, by real-time recurrent learning if `rtrl`, or else BPTT."""

    def __init__(
        self, start: Untrained, labels: NDArray[np.bool_], rtrl: bool, rng: np.random.Generator
    ) -> None:
        self.design, self.tree, self.labels = start.design, start.tree, labels
        self.layout = layout = start.design.layout
        self.weights, trainable, *zeros = aligned_zeros(6, *layout.shape)
        self.weights[:], trainable[:] = start.weights, start.trainable
        draws = rng.standard_normal((_NOISE_ROWS, layout.shape[1]), np.float32)
        self.memory = TrainingState._make([trainable, *zeros, draws, EMPTY])
        self.lengths = self.tree.depth[self.tree.ends]
        self.updates = 0
        self.records: dict[int, tuple[float, float]] = {}  # The loss and the error, by epoch.
        self._batches: dict[int, Batch] = {}
        self._sensitivities = None
        # This estimate of the multiplications serves only to keep each kernel call short.
        products_a_node = 3 * layout.shape[1] ** 2
        if rtrl:
            RTRL_SENSITIVITIES.check(
                layout.units * self.weights.size, "RTRL needs {} sensitivities"
            )
            self._sensitivities = aligned_zeros(2, layout.units, *layout.shape)
            products_a_node = 2 * layout.units**2 * self.weights.size
        self._products_a_path = products_a_node * (int(self.lengths.max()) + 1)

    def run(self, tree: Tree, ends: Nodes, rule: UpdateRule) -> None:
        """Train on the paths to `ends`, in their order. `tree` holds the labels."""
        if rule.paths not in self._batches:
            self._batches[rule.paths] = Batch.sized(self.layout, tree, rule.paths)
        batch = self._batches[rule.paths]
        products = self._products_a_path + 16 * self.weights.size // rule.paths
        for piece in pieces(ends, rule.paths, products):
            self.updates = kernels.train(
                self.weights, self.layout, tree, piece, batch, self.memory, rule, self.updates,
                self._sensitivities,
            )  # fmt: skip

    def scores(self) -> NDArray[np.float64]:
        """Score each training string. The network accepts above 0."""
        return tree_scores(self.weights, self.layout, self.tree).astype(float)

    def states(self) -> Matrix:
        """Compute the hidden state at each node of the tree."""
        states = aligned_zeros(len(self.tree.parent), self.weights.shape[1])
        tree_scores(self.weights, self.layout, self.tree, states)
        return states

    def record(self, epoch: int, scores: NDArray[np.float64], losses: NDArray[np.float64]) -> None:
        self.records[epoch] = losses.mean(), ((scores > 0) != self.labels).mean()

    def history(self, converged: bool) -> History:
        loss, error = np.array(list(self.records.values())).T.copy()
        return History(np.array(list(self.records), np.int64), loss, error, bool(converged))

    def working_sets(self, most: int) -> list[NDArray[np.bool_]]:
        """List at most `most` masks of the strings up to growing lengths. The last has them all."""
        lengths = np.unique(self.lengths)
        places = np.linspace(len(lengths) - 1, 0, min(most, len(lengths))).round().astype(int)
        return [self.lengths <= length for length in lengths[places[::-1]]]
