"""Training one recurrent network, by Rallabandi and Patidar's recipe or by the default one.

The training strings are a prefix tree, and a "path" runs from its root to the end of a string. A
recipe decides which paths to train on and by what rule, and `run` gives them to the kernel. It may
begin with the shortest strings, and add longer ones in steps called "working sets". The default
recipe, in `ScheduledTrainer`, has three phases of Adam updates:

1. Fit: train until no string is wrong, with light noise on the hidden state and weight decay.
2. Simplify: more noise and decay make it costly to keep two states apart, so the network keeps only
   those that the labels need. Each state is also drawn toward the cluster of states nearest it, so
   that a rare transition ends in a known state.
3. Harden: until now saturated units were penalized, to keep their gradients alive. Now they are
   rewarded, which drives each state into a corner where tanh is flat. There small errors die out
   from step to step, which lets a proof by interval bounds succeed.

A network into which a DFA (a "prior") was programmed gets no decay and skips the second phase,
since its weights know what the sample may not show. Training goes in rounds, and the errors are
measured after each.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from dmmkit import History, progress
from dmmkit_neural.limits import RTRL_SENSITIVITIES
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.design import Design
from dmmkit_neural.recurrent.kernels import Batch, Nodes, TrainingMemory, Tree, UpdateRule
from dmmkit_neural.recurrent.learners import RecurrentLearner
from dmmkit_neural.recurrent.network import Floats, pieces, tree_scores
from dmmkit_neural.simd import Matrix, aligned_zeros

_NOISE_ROWS = 512  # Noise is picked from rows that are drawn once, since drawing it anew is slow.
_PAPER_EPOCHS, _PAPER_RATE = 500, 0.3  # One of the paper's counts of epochs, and its learning rate.
_PAPER_TOLERANCE = 0.2  # A working set is learned when every output is this close to its target.
_PAPER_SETS = 16  # More working sets would leave each too small a share of the epochs.

_RATE = 0.01  # Adam's step while fitting. Later phases take at most half, to keep the fit.
_SATURATION_PENALTY = 0.003  # This is light, so that it yields wherever the labels need saturation.
# If a smaller share of the prefixes has a label, the strings are long and their gradient is faint.
# Fitting then takes smaller steps, and keeps further from saturation.
_SPARSE_SHARE, _SPARSE_RATE, _SPARSE_SATURATION_PENALTY = 0.2, 0.003, 0.02

_BATCH_SYMBOLS = 320  # A batch holds about this many, so that updates cost alike on any sample.
_FEWEST_PATHS = 4  # With fewer in a batch, the gradient is mostly noise.
_MOST_PATHS = 32  # More in a batch would cost time that is better spent on further updates.
_ROUND = 128  # A round's updates, or a quarter of an epoch if more, so that measuring is cheap.

_FIT_ROUNDS = 104  # An attempt that needs more does better to start again from other weights.
_MOST_SETS = 8  # Working sets, of strings up to growing lengths, only prepare for the whole sample,
_SET_ROUNDS = 8  # so they are few and short.
_FIT_NOISE = 0.1  # Units range from -1 to 1, so this only discourages fine distinctions.
_FIT_DECAY = 0.1  # An update shrinks each weight by this times the rate, as in AdamW.
_PATIENT_ROUNDS = 40  # If fitting takes longer, the noise and the penalties may be the obstacle,
_HALVING_ROUNDS = 16  # so they then halve every so many rounds.

_SIMPLIFY_UPDATES = 6144  # The decay alone would shrink a needless weight 10,000-fold in these.
_SIMPLIFY_DECAY = 0.3  # That weight decay, which removes the weights that the labels do not need.
_NOISE = 0.25  # Only states that are far apart survive this, and a proof needs such margins.
# The pull toward a cluster. Without it, a quarter fewer held-out networks were exact and proved.
_ATTRACTION = 0.03
_BANDWIDTH = 0.25  # The radius of a cluster, as a share of the spread of all the states.
_CLUSTER_SAMPLE = 128  # So many states stand for them all, since each is compared with every node.
_CLUSTERING_PERIOD = 2  # The clusters move slowly, so they are found anew every so many rounds.
# Past so many nodes times units there is no pull, as the tree shows each transition often enough.
_MOST_ATTRACTED = 2**22

_HARDEN_UPDATES = 1536  # The units only have to move outwards, which is quicker than simplifying.
_SATURATION_REWARD = 0.015  # It is reached halfway, since a sudden reward would break the fit.

# A string whose logit is right by less than this is in doubt. It gets extra turns, so that the
# decay does not erase a transition that few strings show. Without them, fewer networks were exact.
_SURE_MARGIN = 1.0
_EXTRA_TURNS = 32  # For each such string in a round, but never more than an eighth of the round.


class Task(NamedTuple):
    """All that training needs but the first weights."""

    settings: RecurrentLearner
    design: Design  # The architecture and the sizes, and where each weight lies in one matrix.
    tree: Tree  # It has each node's `parent` and `depth`, and in `ends` each string's last node.
    targets: NDArray[np.bool_]  # For each string and output unit, whether it should be on.
    rng: np.random.Generator
    has_prior: bool = False  # Whether a DFA is programmed into the first weights.
    learns_emission: bool = False  # Whether the factors that scale the feedback are trained.


class RecurrentTrainer:
    """Trains a copy of some weights, and keeps a record of their errors."""

    def __init__(self, task: Task, weights: Matrix) -> None:
        self.task = task
        settings, design, tree = task.settings, task.design, task.tree
        matrices = aligned_zeros(6, *design.shape)
        (self.weights, trainable, gradient, scratch), moments = matrices[:4], matrices[4:]
        self.weights[:], trainable[:] = weights, design.connections()
        design.blocks(trainable)["emission"][:] = task.learns_emission
        design.blocks(trainable)["start"][:] = not settings.is_paper
        targets = np.full((len(tree.parent), design.outputs), -1, np.int8)  # -1 is for no label.
        targets[tree.ends] = task.targets
        noise = task.rng.standard_normal((_NOISE_ROWS, design.shape[1]), np.float32)
        self.memory = TrainingMemory(trainable, gradient, scratch, moments, targets, noise)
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
        batch, path_nodes = Batch.sized(design, tree, rule.paths), int(tree.depth[ends].max()) + 1
        work_per_path = self._work_per_node * path_nodes + 16 * self.weights.size // rule.paths
        for piece in pieces(ends, rule.paths, work_per_path):  # Short calls let Ctrl-C work.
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
        errors = 0.5 - margins  # A margin is now how far an output is from 0.5, toward its target.
        self.records[epoch] = (errors**2 / 2).mean(), (margins <= 0).any(axis=1).mean()
        return (np.abs(errors) < _PAPER_TOLERANCE).all(axis=1)


class ScheduledTrainer(RecurrentTrainer):
    def __init__(self, task: Task, weights: Matrix) -> None:
        super().__init__(task, weights)
        settings, tree = task.settings, task.tree
        self._leaves, self._paths_done = tree.leaves(), 0
        length = max(1.0, tree.depth[self._leaves].mean())
        paths = int(np.clip(_BATCH_SYMBOLS // length, _FEWEST_PATHS, _MOST_PATHS))
        paths = min(paths, len(self._leaves))
        self._work_per_path = length * weights.shape[1] ** 2 + weights.size / paths
        self._round_updates = max(_ROUND, len(self._leaves) // (4 * paths))
        rate, self._saturation_penalty = _RATE, _SATURATION_PENALTY
        if len(tree.ends) < _SPARSE_SHARE * len(tree.parent):
            rate, self._saturation_penalty = _SPARSE_RATE, _SPARSE_SATURATION_PENALTY
        rate = float(rate if settings.rate is None else settings.rate)
        momentum = float(settings.momentum)
        self._rule = UpdateRule(paper=False, paths=paths, rate=rate, momentum=momentum)
        self._measure()

    @property
    def multiplications(self) -> float:
        """About how many multiplications training has taken: a clock that every run agrees on."""
        return self._paths_done * self._work_per_path

    def by_default_recipe(self, working_sets: bool) -> None:
        """Run the phases. With `working_sets`, fitting begins on the short strings."""
        prior_fits = self.task.has_prior and not self._wrong.any()
        with progress.task("Training") as self._shown:
            for members in self.working_sets(_MOST_SETS if working_sets else 1):
                self._fit(members)
            self.converged = not self._wrong.any()
            if self.converged and self.task.settings.harden and not prior_fits:
                # BLAS rounds differently on several threads, and training would magnify that.
                with threadpool_limits(1, "blas"):
                    self._simplify_and_harden()

    def _fit(self, members: NDArray[np.bool_]) -> None:
        """Train until the strings in a mask are all right, or the rounds run out."""
        for done in range(_FIT_ROUNDS if members.all() else _SET_ROUNDS):
            if not self._wrong[members].any():
                return
            strength = min(1.0, 0.5 ** ((done - _PATIENT_ROUNDS) / _HALVING_ROUNDS))
            rule = self._rule._replace(noise=strength * _FIT_NOISE)
            if not self.task.has_prior:
                saturation = -strength * self._saturation_penalty
                rule = rule._replace(saturation=saturation, decay=strength * _FIT_DECAY)
            # The first rounds are short and their batches small, as an easy sample soon fits.
            if self.updates < 2 * _ROUND:
                rule = rule._replace(paths=min(rule.paths, _MOST_PATHS // 2))
            self._train_round(
                rule, min(self._round_updates, max(_ROUND, self.updates) // 4), members
            )

    def _simplify_and_harden(self) -> None:
        """Run the later phases, and end with the last weights that fitted the whole sample."""
        fitted, records = self.weights.copy(), dict(self.records)
        for done, rule in enumerate(self._later_rules()):
            if rule.attraction and done % _CLUSTERING_PERIOD == 0:
                self.memory = self.memory._replace(anchors=self._anchors())
            self._train_round(rule, self._round_updates, np.ones_like(self._wrong))
            if not self._wrong.any():
                fitted, records = self.weights.copy(), dict(self.records)
        self.weights[:], self.records = fitted, records

    def _later_rules(self) -> Iterator[UpdateRule]:
        """Yield a rule for each round of simplifying, and then of hardening."""
        tree, rule = self.task.tree, self._rule._replace(noise=_NOISE)
        reads_symbols = not len(tree.signals)  # On real vectors, there are no states to separate.
        if not self.task.settings.rate:
            rule = rule._replace(rate=min(rule.rate, _RATE / 2))
        if reads_symbols and len(tree.parent) * self.weights.shape[1] <= _MOST_ATTRACTED:
            rule = rule._replace(attraction=_ATTRACTION)
        if not self.task.has_prior:
            rule = rule._replace(decay=_SIMPLIFY_DECAY)
            for _ in range(math.ceil(_SIMPLIFY_UPDATES / self._round_updates)):
                yield rule._replace(saturation=-_SATURATION_PENALTY)
        rounds = math.ceil(_HARDEN_UPDATES / self._round_updates) if reads_symbols else 0
        for done in range(1, rounds + 1):
            saturation = _SATURATION_REWARD * min(1, 2 * done / rounds)
            yield rule._replace(saturation=saturation, decay=rule.decay * (1 - done / rounds))

    def _anchors(self) -> Matrix:
        """Find where each node's state is drawn to, by one step of Gaussian mean shift."""
        states = aligned_zeros(len(self.task.tree.parent), self.weights.shape[1])
        tree_scores(self.task.design, self.weights, self.task.tree, states)  # This fills them in.
        others = states[self.task.rng.integers(len(states), size=_CLUSTER_SAMPLE)]
        scaled = others / np.float32(_BANDWIDTH**2 * others.var(axis=0).sum() + 1e-6)
        # This is minus half the scaled squared distance, but for a term that cancels in the mean.
        nearness = scaled @ states.T - (scaled * others).sum(axis=1, keepdims=True) / 2
        nearness -= nearness.max(axis=0)
        np.exp(nearness.clip(-30, out=nearness), out=nearness)  # Subnormal numbers would be slow.
        return np.ascontiguousarray(nearness.T @ others / nearness.sum(axis=0)[:, None], np.float32)

    def _train_round(self, rule: UpdateRule, updates: int, members: NDArray[np.bool_]) -> None:
        """Train on shuffled paths of the strings in a mask, within the cap on epochs."""
        ends, rng, count = self.task.tree.ends, self.task.rng, updates * rule.paths
        if (epochs := self.task.settings.epochs) is not None:
            count = min(count, epochs * len(self._leaves) - self._paths_done)
        if not count:
            return
        paths = np.resize(rng.permutation(self._leaves if members.all() else ends[members]), count)
        if (doubtful := ends[self._doubtful & members]).size:
            extra = min(count // 8, _EXTRA_TURNS * len(doubtful))
            paths[rng.integers(count, size=extra)] = rng.choice(doubtful, extra)
        self.run(paths, rule)
        self._paths_done += count
        self._measure()
        self._shown.note = f"({self._wrong.sum():,} of {len(ends):,} strings wrong)"

    def _measure(self) -> None:
        margins = self.margins().min(axis=1)
        self._wrong, self._doubtful = margins <= 0, margins < _SURE_MARGIN
        epoch = math.ceil(self._paths_done / len(self._leaves))
        self.records[epoch] = np.logaddexp(0, -margins).mean(), self._wrong.mean()
