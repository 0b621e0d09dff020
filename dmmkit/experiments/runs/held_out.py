"""The held-out score: how a model does on labels that it was not trained on.

A sample labels whole strings, or it holds traces, which have a label at each step. The label of a
step belongs to the prefix that ends there. A test trace usually begins as some training trace does,
and those first steps were trained on, so only the steps at unseen prefixes are held out.

The score is set beside a baseline, the accuracy of always giving the commonest label. Finding the
unseen labels takes time in proportion to the symbols of the two samples.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmmkit.analysis.scores import Score
from dmmkit.data.prefix_tree import PrefixTree
from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.experiments.runs.measures import model_score
from dmmkit.models.protocols import Model

_STANDARD_ERRORS = 2
"""A model must lead the baseline by this much, which luck does about one time in forty."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A model's score on the labels of one sample that it was not trained on."""

    score: Score
    distinct: int
    """How many different strings or prefixes were scored. A repeat adds no evidence."""

    @classmethod
    def of(cls, model: Model, training: Sample, score: Score) -> "HeldOut":
        """Narrow a model's score to the labels that are not in `training`."""
        trained, numbers = _string_numbers(training, score.sample)
        unseen = ~np.isin(numbers, trained)
        if score.scored is None and not unseen.all():
            score = model_score(model, score.sample, score.name, unseen)
        return cls(score, len(np.unique(numbers[unseen])))

    @property
    def beats_baseline(self) -> bool:
        """Whether the model leads the commonest label by more than chance would explain."""
        accuracy, baseline = self.score.accuracy, self.score.baseline
        if accuracy is None or baseline is None:
            return False
        standard_error = math.sqrt(baseline * (1 - baseline) / self.distinct)
        return accuracy - baseline > _STANDARD_ERRORS * standard_error

    def to_json(self) -> dict[str, object]:
        """Return the `held_out` entry of a run's JSON."""
        return {
            "set": self.score.name,
            "labels": self.score.totals.total(),
            "accuracy": self.score.accuracy,
            "baseline": self.score.baseline,
            "beats_baseline": self.beats_baseline,
        }


def score_on_tests(model: Model, training: Sample, tests: Sample, name: str) -> Score:
    """Score a model on every string of a test set or, if it holds traces, at unseen prefixes."""
    if not tests.per_step:
        return model_score(model, tests, name)
    trained, numbers = _string_numbers(training, tests)
    return model_score(model, tests, name, ~np.isin(numbers, trained))


def _string_numbers(first: Sample, second: Sample) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Give each label of two samples a number, which is the same for labels of the same string."""
    alphabet = tuple(dict.fromkeys(first.alphabet + second.alphabet))
    both = first.strings.over(alphabet) + second.strings
    if not (first.per_step or second.per_step):
        numbers = first_occurrences(both)
        return numbers[: len(first)], numbers[len(first) :]
    tree = PrefixTree.of(both)
    steps, first_steps = tree.steps(), len(first.strings.symbols)
    return (
        steps[:first_steps] if first.per_step else tree.ends[: len(first)],
        steps[first_steps:] if second.per_step else tree.ends[len(first) :],
    )
