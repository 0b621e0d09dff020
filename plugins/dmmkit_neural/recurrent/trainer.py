"""One network in training: its weights, the optimizer's memory, and a record of its errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import History
from dmmkit_neural.lanes import aligned_zeros
from dmmkit_neural.limits import RTRL_SENSITIVITIES
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.layout import Blueprint, Matrix
from dmmkit_neural.recurrent.network import pieces, tree_scores
from dmmkit_neural.recurrent.workspace import EMPTY, Batch, Memory, Nodes, Rule, Tree

_NOISE_ROWS = 512


class Start(NamedTuple):
    """A network before training."""

    design: Blueprint
    weights: Matrix
    trainable: Matrix
    tree: Tree
    """The training strings, as this design reads them."""


class RecurrentTrainer:
    def __init__(
        self, start: Start, labels: NDArray[np.bool_], rtrl: bool, rng: np.random.Generator
    ) -> None:
        self.design, self.tree, self.labels = start.design, start.tree, labels
        self.layout = layout = start.design.layout
        self.weights, trainable, *zeros = aligned_zeros(6, *layout.shape)
        self.weights[:], trainable[:] = start.weights, start.trainable
        draws = rng.standard_normal((_NOISE_ROWS, layout.shape[1]), np.float32)
        self.memory = Memory._make([trainable, *zeros, draws, EMPTY])
        self.lengths = self.tree.depth[self.tree.ends]
        self.updates = 0
        self.records: dict[int, tuple[float, float]] = {}
        self._batches: dict[int, Batch] = {}
        self._sensitivities = None
        products_a_node = 3 * layout.shape[1] ** 2
        if rtrl:
            RTRL_SENSITIVITIES.check(
                layout.units * self.weights.size, "RTRL needs {} sensitivities"
            )
            self._sensitivities = aligned_zeros(2, layout.units, *layout.shape)
            products_a_node = 2 * layout.units**2 * self.weights.size
        self._products_a_path = products_a_node * (int(self.lengths.max()) + 1)

    def run(self, tree: Tree, ends: Nodes, rule: Rule) -> None:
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
        return tree_scores(self.weights, self.layout, self.tree).astype(float)

    def states(self) -> Matrix:
        """The hidden state at each node of the tree."""
        states = aligned_zeros(len(self.tree.parent), self.weights.shape[1])
        tree_scores(self.weights, self.layout, self.tree, states)
        return states

    def record(self, epoch: int, scores: NDArray[np.float64], losses: NDArray[np.float64]) -> None:
        self.records[epoch] = losses.mean(), ((scores > 0) != self.labels).mean()

    def history(self, converged: bool) -> History:
        loss, error = np.array(list(self.records.values())).T.copy()
        return History(np.array(list(self.records), np.int64), loss, error, bool(converged))

    def working_sets(self, most: int) -> list[NDArray[np.bool_]]:
        """Masks of the strings up to growing lengths, the last of them all the strings."""
        lengths = np.unique(self.lengths)
        places = np.linspace(len(lengths) - 1, 0, min(most, len(lengths))).round().astype(int)
        return [self.lengths <= length for length in lengths[places[::-1]]]
