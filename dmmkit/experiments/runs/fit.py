"""`Fit`: one learner, trained once, with its model's scores.

The model is the trained classifier, and the target is the machine that labelled the strings, if
there was one. Each score runs the model over its strings, so it is computed when first asked for.
A trace is a string with a label at each step. A test label is unseen if its string, or in a trace
the prefix that ends at its step, has no label in the training set.
"""

from dataclasses import dataclass
from functools import cached_property, partial

from dmmkit.analysis.scores import Score
from dmmkit.automata.machine import Machine
from dmmkit.data.sample import Sample
from dmmkit.experiments.runs import scores
from dmmkit.experiments.runs.scores import HeldOut, LengthAccuracy, Unseen, model_score
from dmmkit.experiments.runs.sources import shared_name
from dmmkit.experiments.runs.training import Trainer
from dmmkit.models.protocols import History, Model


@dataclass(frozen=True, repr=False, kw_only=True)
class Fit:
    """A trained model with its strings and scores."""

    trainer: Trainer
    """The learner, with its name and settings."""
    seed: int
    target_name: str
    target: Machine | None
    training: Sample
    testing: Sample
    """Strings that were kept out of `training`. A trace may still begin as a training one does."""
    given_tests: list[tuple[str, Sample]]
    """The user's own test sets, each with its name."""
    covered: bool
    """Whether the training strings were chosen so as to determine the target."""
    model: Model
    train_seconds: float
    notes: tuple[str, ...]
    """Sentences on what was chosen for the user."""
    doubts: tuple[str, ...]
    """Sentences on why the target may be out of the learner's reach."""

    @property
    def learner(self) -> str:
        return self.trainer.name

    @property
    def settings(self) -> dict[str, object]:
        """All of the learner's settings as plain data, with the values that the model chose."""
        return {key: shared_name(value) for key, value in self.trainer.settings(self.model).items()}

    @property
    def history(self) -> History | None:
        """The loss and error during training, if the model kept them."""
        return getattr(self.model, "history", None)

    @property
    def epochs(self) -> int | None:
        return None if self.history is None else self.history.epochs

    @property
    def converged(self) -> bool | None:
        """Whether training met its stopping rule, if the model kept its history."""
        return None if self.history is None else bool(self.history.converged)

    @property
    def longest_trained(self) -> int:
        return int(self.training.strings.lengths.max())

    @cached_property
    def train_score(self) -> Score:
        return model_score(self.model, self.training, "training")

    @cached_property
    def test_score(self) -> Score:
        """The model's score on `testing`. Traces are scored only at unseen prefixes."""
        return self._score_on("testing", self.testing)

    @cached_property
    def tests(self) -> tuple[Score, ...]:
        return tuple(self._score_on(name, sample) for name, sample in self.given_tests)

    def _score_on(self, name: str, tests: Sample) -> Score:
        unseen = self._unseen[tests].mask if tests.per_step else None
        return model_score(self.model, tests, name, scored=unseen)

    @cached_property
    def _unseen(self) -> dict[Sample, Unseen]:
        samples = self.testing, *(sample for _, sample in self.given_tests)
        return {sample: scores.unseen_labels(self.training, sample) for sample in samples}

    @cached_property
    def held_out(self) -> HeldOut | None:
        """The score on the first test set that has unseen labels.

        If none has, it is the score on the strings that were held out to choose the learner.
        """
        for score in (*self.tests, self.test_score):
            if not score.pairs:  # No label was scored.
                continue
            unseen, distinct = self._unseen[score.sample]  # A mask, and how many strings it covers.
            if score.scored is not None or unseen.all():  # Only unseen labels were scored.
                return HeldOut(score, distinct)
            if distinct:
                return HeldOut(model_score(self.model, score.sample, score.name, unseen), distinct)
        return self.trainer.validation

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
        """For a function of a window of last inputs, the accuracy on windows not trained on."""
        unseen = scores.unseen_windows(self.target, self.training.strings, self.testing.strings)
        return float(self.test_score.right[unseen].mean()) if unseen.any() else None

    @cached_property
    def accuracy_by_length(self) -> tuple[LengthAccuracy, ...]:
        """The model against the target, if there is one, far past the training lengths."""
        if self.target is None:
            return ()
        score_on = partial(model_score, self.model)
        lengths = scores.lengths_to_test(self.longest_trained)
        return scores.accuracy_by_length(score_on, self.target, lengths, self.seed)

    @property
    def far(self) -> LengthAccuracy | None:
        """The accuracy at the greatest untrained length at which no one label dominates."""
        rows = (row for row in reversed(self.accuracy_by_length) if not row.lopsided)
        return next((row for row in rows if row.length > self.longest_trained), None)
