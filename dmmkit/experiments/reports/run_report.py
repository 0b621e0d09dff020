"""`report.html`: what one run learned and the evidence for it, or how several learners compare.

A run has a trained model, the machine extracted from it, and a target unless it began from a
sample. This file gathers what the templates `run.html.j2` and `runs.html.j2` show. Their banner has
a tone, which is its colour: `good` is green, `unsure` is amber and `bad` is red.

Every accuracy stands beside a baseline, the accuracy of always giving the commonest label. A set is
lopsided if most of it has one label. It then also gets its balanced rate, the harmonic mean of the
labels' recalls, which is 0 for a model that never gives some label. The stepper is a control on
the page that follows a typed string through the machines.

A run's `evidence` says whether the model is proved to compute its machine, and `equivalent` whether
that machine is the target. A run is `fitted` if the model gets right every training label it could.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dmmkit.analysis.scores import Score, class_names
from dmmkit.data.alphabets import Word
from dmmkit.drawing.formulas import simplified
from dmmkit.drawing.machine_graph import machine_graph
from dmmkit.drawing.pictures.states import overview
from dmmkit.errors import LimitError
from dmmkit.experiments.reports import run_charts, sections
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.reports.sections import Figure, Role
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.scores import LengthAccuracy
from dmmkit.support.phrases import counted, percent_text

_TYPICAL_LENGTH = 8
"""The stepper opens with a training string about this long, which is short enough to follow."""
_MOST_CLASSES = 16
"""A confusion table with more columns would not fit the page."""
_MOST_MISTAKES = 8
"""A list of the commonest mistakes stands in for such a table, about as tall as a small one."""


class AccuracyRow(NamedTuple):
    name: str
    """The set's name, which is the same for every learner on a target."""
    detail: str
    """What was counted, as in "200 strings"."""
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
        wrong = Counter({pair: n for pair, n in self.score.pairs.items() if pair[0] != pair[1]})
        rows = [[*pair, f"{times:,}"] for pair, times in wrong.most_common(_MOST_MISTAKES)]
        return [["Label", "Answer", "Times"], *rows]


def run_report(run: Run, up: str | None = None) -> str:
    """Return a run's page. `up` is the address of the page that compares it with other runs."""
    roles = [Role(run.learned, title="Learned", in_sentence="the learned machine")]
    if run.target is not None:
        roles.append(Role(run.target, title="Target", in_sentence="the target"))
    return page(
        "run.html.j2",
        **sections.model_sections(run.model, roles, run.counterexample, _stepper_string(run)),
        result=run,
        up=up,
        verdict=run.verdict,
        tone=_tone(run),
        rows=accuracy_rows(run),
        confusions=[*confusions(run)],
        charts=[*_charts(run)],
        settings={name: json.dumps(v) for name, v in run.settings.items() if v is not None},
    )


def runs_report(runs: Sequence[Run], pages: Sequence[str] = ()) -> str:
    """Return the page of several learners. `pages` are the addresses of their own pages."""
    winners = [run.learner for run in runs if run.learned_target]
    if runs[0].target is None:
        verdict, tone = "There is no target to compare the machines with.", "unsure"
    elif winners:
        verdict, tone = f"Proved to have learned the target: {', '.join(winners)}.", "good"
    else:
        verdict = "No learner is proved to have learned the target."
        tone = "unsure" if any(_tone(run) == "unsure" for run in runs) else "bad"
    rows = [{row.name: row for row in accuracy_rows(run)} for run in runs]
    by_length = {run.learner: run.accuracy_by_length for run in runs if run.accuracy_by_length}
    return page(
        "runs.html.j2",
        runs=runs,
        pages=pages or [None] * len(runs),
        headlines=[*dict.fromkeys(run.headline for run in runs)],
        verdict=verdict,
        tone=tone,
        tones=[*map(_tone, runs)],
        warnings=[f"{run.learner}: {remark}" for run in runs for remark in run.warnings],
        rows=rows,
        columns=[*dict.fromkeys(name for own in rows for name in own)],
        chart=run_charts.by_length_chart(by_length) if by_length else None,
        chart_caption=run_charts.by_length_caption(runs[0].training.per_step),
        machines=[*map(_machine_figure, runs)],
    )


def _tone(run: Run) -> str:
    """Green needs a proof, and either the target or a faultless score on held-out strings."""
    if run.equivalent is False or run.evidence == "refuted" or not run.fitted:
        return "bad"
    if run.learned_target:  # The model is proved to compute the target.
        return "good"
    if run.held_out is None:
        return "unsure"
    if not run.held_out.beats_baseline:
        return "bad" if run.held_out.score.errors else "unsure"
    faultless = all(row.accuracy == 1 for row in accuracy_rows(run)) and not run.warnings
    return "good" if run.evidence == "proved" and faultless else "unsure"


def _stepper_string(run: Run) -> Word:
    strings = run.training.strings
    distance = abs(strings.lengths - _TYPICAL_LENGTH)
    chosen = np.random.default_rng(0).choice(np.flatnonzero(distance == distance.min()))
    return strings[int(chosen)][: 2 * _TYPICAL_LENGTH]


def _machine_figure(run: Run) -> Figure:
    try:
        [machine] = simplified([run.learned])
        picture = overview(machine_graph(machine))
    except LimitError:
        return Figure(run.learner, None, f"{run.verdict} Its machine is too large to draw.")
    return Figure(run.learner, picture, run.verdict)


def _charts(run: Run) -> Iterator[Figure]:
    if (history := run.history) is not None and len(history.epoch) > 1:
        ending = "met its stopping rule" if history.converged else "reached its cap on epochs"
        caption = f"Training {ending} after {counted(history.epochs, 'epoch')}."
        loss, error = run_charts.training_charts(history, run.training.per_step)
        yield Figure("Training loss", loss, caption)
        yield Figure("Training error", error)
    if run.accuracy_by_length:
        picture = run_charts.accuracy_chart(run.accuracy_by_length, run.longest_trained)
        caption = run_charts.by_length_caption(run.training.per_step)
        yield Figure("Accuracy by length", picture, caption)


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
    if score.lopsided and score.balanced_rate != accuracy:
        remark = f"balanced rate {percent_text(score.balanced_rate or 0)}"
    return AccuracyRow(name, detail, accuracy, score.baseline, remark)


def _scored_text(score: Score) -> str:
    if not score.sample.per_step:
        return counted(score.strings, "string")
    # If the steps that the model was trained on are left out, `scored` marks the others.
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
