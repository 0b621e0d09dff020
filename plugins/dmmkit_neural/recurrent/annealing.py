"""The default training of one network: fit the sample, simplify, then harden.

Noise on the hidden state and weight decay make it costly to keep two states apart, so the network
keeps only those that the labels need. Each state is also drawn to the crowd of states nearest it,
so that a rare transition ends in a known state. A penalty on saturated units keeps the network
pliable meanwhile. In the end that penalty is reversed, which drives each state into a corner where
tanh is flat. There small errors die out from step to step, and the box proof succeeds.

Training goes in rounds of updates. After each, the strings in doubt get extra turns, so that
a transition which few strings show is not given up to the decay.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from dmmkit import History, progress
from dmmkit_neural.recurrent.layout import Matrix
from dmmkit_neural.recurrent.settings import Settings
from dmmkit_neural.recurrent.trainer import RecurrentTrainer
from dmmkit_neural.recurrent.workspace import Rule

_RATE, _GENTLE_RATE = 0.01, 0.003
_BATCH_SYMBOLS, _FEWEST_PATHS, _MOST_PATHS = 320, 4, 32
_ROUND = 128
"""Updates in a round, unless that is under a quarter of an epoch."""
_FIT_ROUNDS, _SET_ROUNDS, _MEND_ROUNDS = 104, 8, 24
_SIMPLIFY_UPDATES, _HARDEN_UPDATES = 6144, 1536
_MOST_SETS = 8
_NOISE, _HARDNESS = 0.25, 0.015
_PLIABILITY, _GENTLE_PLIABILITY = 0.003, 0.02
_ATTRACTION, _BANDWIDTH, _CROWD = 0.03, 0.25, 128
_ATTRACTED_NUMBERS = 2**22
"""A tree with more nodes times units shows each transition often enough to do without."""
_ROUNDS_AN_ANCHOR = 2
_FIT_DECAY, _SIMPLIFY_DECAY = 0.1, 0.3
_SURE_MARGIN = 1.0
_EXTRA_TURNS = 32
"""The most turns in a round that a doubtful string gets, within an eighth of the round."""


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class Annealing:
    def __init__(
        self, trainer: RecurrentTrainer, settings: Settings, gentle: bool, rng: np.random.Generator
    ) -> None:
        """`gentle` takes small steps, far from saturation, for the faint signal of long strings."""
        self.trainer, self.settings, self.rng = trainer, settings, rng
        self._use(np.ones(len(trainer.labels), bool))
        self._epoch_paths = len(self._leaves)
        self._allowed = math.inf if settings.epochs is None else settings.epochs * len(self._leaves)
        self._paths_done = 0
        self.products = 0.0
        """About how many multiplications training has taken: a clock that every run agrees on."""
        length = max(1.0, trainer.tree.depth[self._leaves].mean())
        paths = int(np.clip(_BATCH_SYMBOLS // length, _FEWEST_PATHS, _MOST_PATHS))
        paths = min(paths, len(self._leaves))
        self._products_a_path = length * trainer.layout.shape[1] ** 2 + trainer.weights.size / paths
        self._round = max(_ROUND, len(self._leaves) // (4 * paths))
        self._pliability = _GENTLE_PLIABILITY if gentle else _PLIABILITY
        rate = (_GENTLE_RATE if gentle else _RATE) if settings.rate is None else settings.rate
        self._rule = Rule(False, paths, float(rate), float(settings.momentum))
        self._measure()

    def train(self, working_sets: bool, forget: bool) -> History:
        """Without `forget`, the weights hold knowledge that the sample may not repeat."""
        trainer = self.trainer
        if not forget and not self._wrong.any():
            return trainer.history(True)
        # BLAS rounds differently on several threads, and training would magnify that.
        with progress.task("Training") as self._task, _thread_pools().limit(limits=1):
            for members in trainer.working_sets(_MOST_SETS if working_sets else 1):
                self._use(members)
                self._until_right(
                    self._fitting(_FIT_ROUNDS if members.all() else _SET_ROUNDS, forget)
                )
            if self.settings.harden and not self._wrong.any():
                fitted, records = trainer.weights.copy(), dict(trainer.records)
                for done, rule in enumerate(self._settling(forget)):
                    if rule.attraction and not done % _ROUNDS_AN_ANCHOR:
                        trainer.memory = trainer.memory._replace(anchors=self._anchors())
                    self._train_round(rule, self._round)
                    if not self._wrong.any():
                        fitted, records = trainer.weights.copy(), dict(trainer.records)
                self._until_right(self._mending())
                if self._wrong.any():
                    trainer.weights[:], trainer.records = fitted, records
                return trainer.history(True)
        return trainer.history(not self._wrong.any())

    def _fitting(self, rounds: int, forget: bool) -> Iterator[Rule]:
        """The pressure to be simple fades if the sample is slow to fit."""
        for done in range(rounds):
            pressure = min(1.0, 2 ** (2.5 - done / 16))
            yield self._rule._replace(
                noise=pressure * _NOISE * 0.4,
                saturation=-pressure * self._pliability * forget,
                decay=pressure * _FIT_DECAY * forget,
            )

    def _settling(self, forget: bool) -> Iterator[Rule]:
        tree, width = self.trainer.tree, self.trainer.weights.shape[1]
        discrete = not len(tree.signals)
        rule = self._rule._replace(
            rate=self._rule.rate if self.settings.rate else min(self._rule.rate, _RATE / 2),
            noise=_NOISE,
            decay=_SIMPLIFY_DECAY * forget,
            attraction=_ATTRACTION * (discrete and len(tree.parent) * width <= _ATTRACTED_NUMBERS),
        )
        for _ in range(math.ceil(_SIMPLIFY_UPDATES / self._round) * forget):
            yield rule._replace(saturation=-_PLIABILITY)
        rounds = math.ceil(_HARDEN_UPDATES / self._round) * discrete
        for done in range(1, rounds + 1):
            yield rule._replace(
                saturation=_HARDNESS * min(1, 2 * done / rounds),
                decay=rule.decay * (1 - done / rounds),
            )

    def _anchors(self) -> Matrix:
        """Each node's state after one step of mean shift, with a Gaussian kernel."""
        states = self.trainer.states()
        crowd = states[self.rng.integers(len(states), size=_CROWD)]
        scaled = crowd / np.float32(_BANDWIDTH**2 * crowd.var(axis=0).sum() + 1e-6)
        nearness = scaled @ states.T
        nearness -= (scaled * crowd).sum(axis=1, keepdims=True) / 2
        nearness -= nearness.max(axis=0)
        nearness = np.exp(np.maximum(nearness, -30, out=nearness), out=nearness)
        return np.ascontiguousarray(nearness.T @ crowd / nearness.sum(axis=0)[:, None], np.float32)

    def _mending(self) -> Iterator[Rule]:
        for done in range(_MEND_ROUNDS):
            pressure = 2 ** (-done / 4)
            yield self._rule._replace(
                rate=self._rule.rate / 2, noise=pressure * _NOISE, saturation=pressure * _HARDNESS
            )

    def _use(self, members: np.ndarray) -> None:
        self._members = members
        self._tree = self.trainer.tree.labelled(self.trainer.labels, members)
        self._leaves = self._tree.leaves()
        self._queue = self._leaves[:0]

    def _until_right(self, rules: Iterator[Rule]) -> None:
        for rule in rules:
            if not self._wrong[self._members].any():
                return
            # The first rounds are short and their batches small, as an easy sample soon fits.
            if self.trainer.updates < 2 * _ROUND:
                rule = rule._replace(paths=min(rule.paths, _MOST_PATHS // 2))
            self._train_round(rule, min(self._round, max(_ROUND, self.trainer.updates) // 4))

    def _train_round(self, rule: Rule, updates: int) -> None:
        count = int(min(updates * rule.paths, self._allowed - self._paths_done))
        if not count:
            return
        if (laps := math.ceil((count - len(self._queue)) / len(self._leaves))) > 0:
            shuffled = self.rng.permuted(np.tile(self._leaves, (laps, 1)), axis=1)
            self._queue = np.append(self._queue, shuffled)
        ends, self._queue = self._queue[:count].copy(), self._queue[count:]
        if (doubtful := self.trainer.tree.ends[self._doubtful & self._members]).size:
            extra = min(count // 8, _EXTRA_TURNS * len(doubtful))
            ends[self.rng.integers(count, size=extra)] = self.rng.choice(doubtful, extra)
        self.trainer.run(self._tree, ends, rule)
        self._paths_done += count
        self.products += count * self._products_a_path
        self._measure()
        self._task.note = f"({self._wrong.sum():,} of {len(self._wrong):,} strings wrong)"

    def _measure(self) -> None:
        scores, labels = self.trainer.scores(), self.trainer.labels
        self._wrong = (scores > 0) != labels
        margins = np.where(labels, scores, -scores)
        self._doubtful, losses = margins < _SURE_MARGIN, np.logaddexp(0, -margins)
        self.trainer.record(-(-self._paths_done // self._epoch_paths), scores, losses)
