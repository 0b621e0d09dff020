"""A run's scores, as its page lists them. Accuracy on a lopsided set is never the figure shown."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dmmkit.analysis.scores import Score
from dmmkit.experiments.runs.measures import LengthAccuracy
from dmmkit.experiments.runs.run import Run
from dmmkit.support.phrases import counted, percent_text

_MOST_CLASSES = 16
"""A confusion table with more columns would not fit the page."""
_MOST_MISTAKES = 8


class Rate(NamedTuple):
    name: str
    """The same for every run on a target."""
    detail: str
    value: float
    remark: str = ""
    """If the value is not the plain accuracy, or says little, why."""


class Confusion(NamedTuple):
    title: str
    score: Score
    machine: Score
    """The learned machine's on the same strings."""
    names: list[str]
    """Of the table's rows and columns. There are none if they would be too many."""

    @property
    def mistakes(self) -> list[list[str]]:
        """The commonest, as a table that stands in for one with too many classes."""
        wrong = Counter({pair: n for pair, n in self.score.pairs.items() if pair[0] != pair[1]})
        rows = [[*pair, f"{times:,}"] for pair, times in wrong.most_common(_MOST_MISTAKES)]
        return [["Label", "Answer", "Times"], *rows]


def rates(run: Run) -> list[Rate]:
    scores = [("Training", run.train_score), ("Test", run.test_score)]
    scores += [(score.name, score) for score in run.tests]
    found = [_rate(name, score) for name, score in scores if score.pairs]
    if (unseen := run.unseen_window_accuracy) is not None and not run.test_score.lopsided:
        found.insert(2, Rate("Unseen windows", "among the test strings", unseen))
    longer = [row for row in telling(run.accuracy_by_length) if row.length > run.longest_trained]
    if longer:
        worst = min(reversed(longer), key=rate_at)
        remark = f"balanced; right on {percent_text(worst.accuracy)}" * worst.lopsided
        detail = f"{'to' if rate_at(worst) == 1 else 'the worst:'} length {worst.length:,}"
        found.append(Rate("Longer strings", detail, rate_at(worst), remark))
    return found


def telling(rows: Iterable[LengthAccuracy]) -> list[LengthAccuracy]:
    """No error among strings that nearly all have one label is no news, and would flatter."""
    return [row for row in rows if not row.lopsided or row.accuracy < 1]


def rate_at(row: LengthAccuracy) -> float:
    return row.balanced_rate if row.lopsided else row.accuracy


def _rate(name: str, score: Score) -> Rate:
    detail, accuracy = counted(score.strings, "string"), score.accuracy or 0.0
    if len(score.totals) == 1:
        return Rate(name, detail, accuracy, f"all are {score.label_text(*score.totals)}")
    if score.lopsided and score.errors:
        remark = f"balanced; right on {percent_text(accuracy)}"
        return Rate(name, detail, score.balanced_rate or 0.0, remark)
    return Rate(name, detail, accuracy)


def confusions(run: Run) -> Iterator[Confusion]:
    """For each of the user's own test sets, and for ours if it shows an error."""
    pairs = [(run.test_score, run.machine_test_score)] if run.test_score.errors else []
    for score, machine in (*pairs, *zip(run.tests, run.machine_tests, strict=True)):
        names = [score.label_text(each).removeprefix("labelled ") for each in score.classes]
        title = "The test strings" if score is run.test_score else score.name
        if score.pairs:
            yield Confusion(title, score, machine, names if len(names) <= _MOST_CLASSES else [])
