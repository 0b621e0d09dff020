"""The tables of scores on a run's page: the model's accuracy on each set, and its mistakes.

Every accuracy stands beside a baseline, the accuracy of always giving the commonest label. A set is
lopsided if most of it has one label. It then also gets its balanced rate, the harmonic mean of the
labels' recalls, which is 0 for a model that never gives some label.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from dmmkit.analysis.scores import Score, class_names
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.scores import LengthAccuracy
from dmmkit.support.phrases import counted, percent_text

_MOST_CLASSES = 16
"""A confusion table with more columns would not fit the page."""
_MOST_MISTAKES = 8
"""The list that stands in for such a table is kept about as tall as a small one."""


class AccuracyRow(NamedTuple):
    name: str
    """The set's name, which is the same for every learner on a target."""
    detail: str
    accuracy: float
    baseline: float | None = None
    remark: str = ""


class Confusion(NamedTuple):
    title: str
    score: Score
    machine: Score
    """The learned machine's score on the same labels."""
    names: list[str]
    """The headings of the rows and columns. There are none if they would be too many."""

    @property
    def mistakes(self) -> list[list[str]]:
        """The commonest mistakes, as a table that stands in for one with too many classes."""
        wrong = Counter({pair: n for pair, n in self.score.pairs.items() if pair[0] != pair[1]})
        rows = [[*pair, f"{times:,}"] for pair, times in wrong.most_common(_MOST_MISTAKES)]
        return [["Label", "Answer", "Times"], *rows]


def accuracy_rows(run: Run) -> list[AccuracyRow]:
    """List the model's accuracy on each set of strings, with the training set last."""
    scores = [(score.name, score) for score in run.tests] + [("Test", run.test_score)]
    if run.held_out is not None and run.held_out is run.trainer.validation:
        scores.append(("Held out, to choose the learner", run.held_out.score))
    rows = [_row(name, _scored_text(score), score) for name, score in scores if score.pairs]
    if run.unseen_window_accuracy is not None and not run.test_score.lopsided:
        rows.append(AccuracyRow("Unseen windows", "of the test set", run.unseen_window_accuracy))
    if longer := [row for row in run.accuracy_by_length if row.length > run.longest_trained]:
        worst = min(reversed(longer), key=lambda row: row.accuracy)
        which = "to length" if worst.accuracy == 1 else "at the worst length,"
        rows.append(_row("Longer strings", f"{which} {worst.length:,}", worst))
    return [*rows, _row("Training", _scored_text(run.train_score), run.train_score)]


def _row(name: str, detail: str, score: Score | LengthAccuracy) -> AccuracyRow:
    accuracy, remark = score.accuracy or 0.0, ""
    if score.lopsided and accuracy < 1:
        remark = f"balanced rate {percent_text(score.balanced_rate or 0)}"
    return AccuracyRow(name, detail, accuracy, score.baseline, remark)


def _scored_text(score: Score) -> str:
    """Say what a score counted: strings, or the steps of traces."""
    if not score.sample.per_step:
        return counted(score.strings, "string")
    steps = counted(score.totals.total(), "step" if score.scored is None else "unseen step")
    return f"{steps} of {counted(score.strings, 'trace')}"


def confusions(run: Run) -> Iterator[Confusion]:
    """Yield a table for each of the user's test sets, and for the run's own if it has errors."""
    pairs = [(run.test_score, run.machine_test_score)] if run.test_score.errors else []
    for score, machine in (*pairs, *zip(run.tests, run.machine_tests, strict=True)):
        name = "The test set" if score is run.test_score else score.name
        if score.pairs:
            names = class_names(score) if len(score.classes) <= _MOST_CLASSES else []
            yield Confusion(f"{name}: {_scored_text(score)}", score, machine, names)
