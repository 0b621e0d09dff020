"""`Fit`: one learner, trained once, with its model's scores.

The model is the trained classifier, and the target is the machine that labelled the strings, if
there was one. Each score runs the model over its strings, so it is computed when first asked for.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dmmkit.analysis.scores import Score
from dmmkit.automata.machine import Machine
from dmmkit.data.sample import Sample
from dmmkit.experiments.runs import measures
from dmmkit.experiments.runs.held_out import HeldOut, score_on_tests
from dmmkit.experiments.runs.measures import LengthAccuracy
from dmmkit.models.protocols import History, Model


@dataclass(frozen=True, repr=False, kw_only=True)
class Fit:
    """A trained model with its strings and scores, before any machine is extracted from it."""

    learner: str
    settings: Mapping[str, object]
    """All of the learner's settings, with the values that were chosen, as plain JSON data."""
    seed: int
    target_name: str
    """What the user gave: a formula, a built-in name or a file's name."""
    target: Machine | None
    """None when the run began from a sample."""
    training: Sample
    """The training strings. Any counterexamples that refining added are at the end."""
    testing: Sample
    """Strings that were not trained on. There may be none."""
    covered: bool
    """Whether the training strings were drawn to determine the target, so that state merging must
    find it. The scores then say little of how a learner generalizes."""
    given_tests: tuple[tuple[str, Sample], ...]
    """The user's own test sets, each with its name."""
    validation: HeldOut | None = None
    """If the learner was chosen by trying several on part of the strings, its score on the rest."""
    model: Model
    train_seconds: float
    notes: tuple[str, ...]
    """Sentences on what was chosen for the user: the learner, the depth, the strings."""
    doubts: tuple[str, ...]
    """Sentences on why this learner cannot learn this target, if that was known before training."""

    @property
    def history(self) -> History | None:
        """The loss and error during training, if the model kept them."""
        return getattr(self.model, "history", None)

    @property
    def epochs(self) -> int | None:
        """How many epochs training took, if the model kept its history."""
        return None if self.history is None else self.history.epochs

    @property
    def converged(self) -> bool | None:
        """Whether training met its stopping rule, if the model kept its history."""
        return None if self.history is None else bool(self.history.converged)

    @property
    def longest_trained(self) -> int:
        """The length of the longest training string."""
        return int(self.training.strings.lengths.max())

    @cached_property
    def train_score(self) -> Score:
        """The model's score on the training strings."""
        return measures.model_score(self.model, self.training, "training")

    @cached_property
    def test_score(self) -> Score:
        """The model's score on `testing`. Traces are scored only at unseen prefixes."""
        return score_on_tests(self.model, self.training, self.testing, "testing")

    @cached_property
    def tests(self) -> tuple[Score, ...]:
        """The same for each of `given_tests`."""
        return tuple(
            score_on_tests(self.model, self.training, sample, name)
            for name, sample in self.given_tests
        )

    @cached_property
    def held_out(self) -> HeldOut | None:
        """The score that a result leads with, or None if every label was trained on.

        It is from the first that has unseen labels, of `given_tests`, `testing` and `validation`.
        """
        for score in (*self.tests, self.test_score):
            if score.pairs and (found := HeldOut.of(self.model, self.training, score)).distinct:
                return found
        return self.validation if self.validation and self.validation.distinct else None

    @property
    def train_strings(self) -> int:
        """The number of training strings, with repeats."""
        return self.train_score.strings

    @property
    def test_strings(self) -> int:
        """The number of strings in `testing`, with repeats."""
        return self.test_score.strings

    @property
    def train_accuracy(self) -> float:
        """The share of the training labels that the model gets right."""
        return self.train_score.accuracy or 0.0

    @property
    def test_accuracy(self) -> float | None:
        """The share of the unseen labels of `testing` that the model gets right."""
        return self.test_score.accuracy

    @property
    def balanced_rate(self) -> float | None:
        """The harmonic mean of the labels' recalls, on the unseen labels of `testing`."""
        return self.test_score.balanced_rate

    @cached_property
    def unavoidable_errors(self) -> int:
        """How many training labels any model gets wrong, since other labels contradict them."""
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
        """For a function of the last few inputs, the accuracy where that window is a new one."""
        unseen = measures.unseen_windows(self.target, self.training.strings, self.testing.strings)
        return float(self.test_score.right[unseen].mean()) if unseen.any() else None

    @cached_property
    def accuracy_by_length(self) -> tuple[LengthAccuracy, ...]:
        """The model against the target, if there is one, far past the training lengths."""
        if self.target is None:
            return ()
        rng = np.random.default_rng([self.seed, 1])  # Apart from the stream that drew strings.
        return measures.accuracy_by_length(
            lambda sample: measures.model_score(self.model, sample),
            self.target,
            measures.lengths_to_test(self.longest_trained),
            rng,
        )

    @property
    def far(self) -> LengthAccuracy | None:
        """The accuracy at the greatest untrained length at which no one label dominates."""
        rows = (row for row in reversed(self.accuracy_by_length) if not row.lopsided)
        return next((row for row in rows if row.length > self.longest_trained), None)
