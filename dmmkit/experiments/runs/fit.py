"""`Fit`: one learner, trained once, and its scores, each found when it is first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dmmkit.analysis.scores import Score
from dmmkit.automata.machine import Machine
from dmmkit.data.sample import Sample
from dmmkit.experiments.runs import measures
from dmmkit.experiments.runs.measures import LengthAccuracy
from dmmkit.models.protocols import History, Model


@dataclass(frozen=True, repr=False, kw_only=True)
class Fit:
    learner: str
    settings: Mapping[str, object]
    """All of the learner's settings, with the values that were chosen, as plain JSON data."""
    seed: int
    target_name: str
    """What the user gave: a formula, a built-in name or a file's path."""
    target: Machine | None
    """None when the run began from a sample."""
    training: Sample
    """With the counterexamples that refining added, if any, at its end."""
    testing: Sample
    """Strings that were not trained on. It may be empty."""
    covered: bool
    """Whether the training strings were drawn to fix the target, so that state merging must find
    it. The scores then say little of how a learner generalizes."""
    given_tests: tuple[tuple[str, Sample], ...]
    """The user's own test sets, each with its name."""
    model: Model
    train_seconds: float
    notes: tuple[str, ...]
    """Sentences on what was chosen for the user: the learner, the depth, the strings."""
    doubts: tuple[str, ...]
    """Why this learner cannot learn this target, if that was known before training."""

    @property
    def history(self) -> History | None:
        return getattr(self.model, "history", None)

    @property
    def epochs(self) -> int | None:
        return None if self.history is None else self.history.epochs

    @property
    def converged(self) -> bool | None:
        return None if self.history is None else bool(self.history.converged)

    @property
    def longest_trained(self) -> int:
        return int(self.training.strings.lengths.max())

    @cached_property
    def train_score(self) -> Score:
        return measures.model_score(self.model, self.training, "training")

    @cached_property
    def test_score(self) -> Score:
        return measures.model_score(self.model, self.testing, "testing")

    @cached_property
    def tests(self) -> tuple[Score, ...]:
        """The model on each of `given_tests`."""
        return tuple(measures.model_score(self.model, s, name) for name, s in self.given_tests)

    @property
    def train_strings(self) -> int:
        return self.train_score.strings

    @property
    def test_strings(self) -> int:
        return self.test_score.strings

    @property
    def train_accuracy(self) -> float:
        return self.train_score.accuracy or 0.0

    @property
    def test_accuracy(self) -> float | None:
        return self.test_score.accuracy

    @property
    def balanced_rate(self) -> float | None:
        """On the test strings: the harmonic mean of the labels' recalls."""
        return self.test_score.balanced_rate

    @cached_property
    def unavoidable_errors(self) -> int:
        """The training labels that any model gets wrong, since others contradict them."""
        if self.training.conflict() is None:
            return 0
        outvoted = self.training.majority().codes != self.training.codes
        return int(self.training.weights[outvoted].sum())

    @property
    def fitted(self) -> bool:
        """Whether the model gets right every training label that it could."""
        return not self.train_score.errors or self.train_score.errors <= self.unavoidable_errors

    @cached_property
    def unseen_window_accuracy(self) -> float | None:
        """On test strings whose last window was not trained on, if the target is a function."""
        unseen = measures.unseen_windows(self.target, self.training.strings, self.testing.strings)
        return float(self.test_score.right[unseen].mean()) if unseen.any() else None

    @cached_property
    def accuracy_by_length(self) -> tuple[LengthAccuracy, ...]:
        """Model against target, far past `longest_trained`. Empty with no target."""
        if self.target is None:
            return ()
        rng = np.random.default_rng([self.seed, 1])
        return measures.accuracy_by_length(self.model, self.target, self.longest_trained, rng)

    @property
    def far(self) -> LengthAccuracy | None:
        """The longest row that is past the training lengths, and not lopsided."""
        rows = (row for row in reversed(self.accuracy_by_length) if not row.lopsided)
        return next((row for row in rows if row.length > self.longest_trained), None)
