"""`RecurrentTrainer`: one network in training, and Rallabandi and Patidar's way to train it.

The training strings are a prefix tree, and a "path" runs from its root to the end of a string. A
recipe decides which paths to train on and by what rule, and the trainer runs the kernel on them.
A recipe may begin with the shortest strings, and add longer ones in steps called "working sets".
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import History, progress
from dmmkit_neural.limits import RTRL_SENSITIVITIES
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.design import Design
from dmmkit_neural.recurrent.learners import RecurrentLearner
from dmmkit_neural.recurrent.network import Floats, pieces, tree_scores
from dmmkit_neural.recurrent.workspace import EMPTY, Batch, Nodes, TrainingState, Tree, UpdateRule
from dmmkit_neural.simd import Matrix, aligned_zeros

_NOISE_ROWS = 512  # Noise is picked from rows that are drawn once, since drawing it anew is slow.
_PAPER_EPOCHS, _PAPER_RATE = 500, 0.3
_PAPER_TOLERANCE = 0.2  # A working set is learned when every output is this close to its target.
_PAPER_SETS = 16  # More working sets would leave each too small a share of the epochs.


class Task(NamedTuple):
    """All that training needs but the first weights."""

    settings: RecurrentLearner
    design: Design
    tree: Tree
    targets: NDArray[np.bool_]  # For each string and output unit, whether it should be on.
    rng: np.random.Generator
    has_prior: bool = False
    learns_emission: bool = False


class RecurrentTrainer:
    """Trains a copy of some weights, and keeps a record of their errors."""

    def __init__(self, task: Task, weights: Matrix) -> None:
        self.task = task
        settings, design, tree = task.settings, task.design, task.tree
        matrices = aligned_zeros(6, *design.shape)
        self.weights, trainable, gradient, scratch = matrices[:4]
        self.weights[:], trainable[:] = weights, design.connections()
        design.blocks(trainable)["emission"][:] = task.learns_emission
        design.blocks(trainable)["start"][:] = not settings.is_paper
        targets = np.full((len(tree.parent), design.outputs), -1, np.int8)
        targets[tree.ends] = task.targets
        noise = task.rng.standard_normal((_NOISE_ROWS, design.shape[1]), np.float32)
        self.memory = TrainingState(
            trainable, gradient, scratch, matrices[4:], targets, noise, EMPTY
        )
        self.updates, self.converged, self._sensitivities = 0, False, None
        self.records: dict[int, tuple[float, float]] = {}  # The loss and the error, by epoch.
        # This estimate of the multiplications serves only to keep each kernel call short.
        units, self._work_per_node = design.layout.units, 3 * design.shape[1] ** 2
        if settings.gradient == "rtrl":
            RTRL_SENSITIVITIES.check(units * weights.size, "RTRL needs {} sensitivities")
            self._sensitivities = aligned_zeros(2, units, *design.shape)
            self._work_per_node = 2 * units**2 * weights.size

    def run(self, ends: Nodes, rule: UpdateRule) -> None:
        """Train on the paths to `ends`, in their order."""
        design, tree = self.task.design, self.task.tree
        batch, nodes = Batch.sized(design, tree, rule.paths), int(tree.depth[ends].max()) + 1
        work_per_path = self._work_per_node * nodes + 16 * self.weights.size // rule.paths
        for piece in pieces(ends, rule.paths, work_per_path):
            self.updates = kernels.train(
                self.weights, design.layout, tree, piece, batch, self.memory, rule, self.updates,
                self._sensitivities,
            )  # fmt: skip

    def margins(self) -> Floats:
        """Score each string's outputs, with a positive sign where the answer is right."""
        scores = tree_scores(self.task.design, self.weights, self.task.tree).astype(float)
        return np.where(self.task.targets, scores, -scores)

    def history(self) -> History:
        loss, error = np.array(list(self.records.values())).T.copy()
        return History(np.array(list(self.records), np.int64), loss, error, self.converged)

    def working_sets(self, most: int) -> list[NDArray[np.bool_]]:
        """List at most `most` masks of the strings up to growing lengths. The last has them all."""
        lengths = self.task.tree.depth[self.task.tree.ends]
        bounds = np.unique(lengths)
        places = np.linspace(len(bounds) - 1, 0, min(most, len(bounds))).round().astype(int)
        return [lengths <= bound for bound in bounds[places[::-1]]]

    def by_papers_recipe(self) -> None:
        """Train online. Each working set gets an equal share of the epochs that are left."""
        settings, epoch = self.task.settings, 0
        epochs = _PAPER_EPOCHS if settings.epochs is None else settings.epochs
        rate = _PAPER_RATE if settings.rate is None else settings.rate
        rule = UpdateRule(paper=True, paths=1, rate=float(rate), momentum=float(settings.momentum))
        sets = self.working_sets(1 if settings.working_sets is False else _PAPER_SETS)
        learned = self._learned_strings(epoch)
        with progress.task("Training", epochs) as shown:
            for index, members in enumerate(sets):
                for _ in range((epochs - epoch) // (len(sets) - index)):
                    if learned[members].all():
                        break
                    self.run(self.task.rng.permutation(self.task.tree.ends[members]), rule)
                    shown.done = epoch = epoch + 1
                    learned = self._learned_strings(epoch)
        self.converged = bool(learned.all())

    def _learned_strings(self, epoch: int) -> NDArray[np.bool_]:
        """Record the errors after an epoch, and say which strings are within the tolerance."""
        margins, layout = self.margins(), self.task.design.layout
        if not layout.outputs_are_units:  # Then the score is a logistic unit's net input.
            margins = np.tanh(layout.slope * margins) / 2
        errors = 0.5 - margins
        self.records[epoch] = (errors**2 / 2).mean(), (margins <= 0).any(axis=1).mean()
        return (np.abs(errors) < _PAPER_TOLERANCE).all(axis=1)
