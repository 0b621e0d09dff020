"""`report.html`: what one run learned and the evidence for it, or how several learners compare.

A run has a trained model, the machine extracted from it, and a target unless it began from a
sample. This file gathers what the templates `run.html.j2` and `runs.html.j2` show. Their banner has
a tone, which is its colour: `good` is green, `unsure` is amber and `bad` is red.
"""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from dmmkit.data.alphabets import Word
from dmmkit.drawing.formulas import simplified
from dmmkit.drawing.machine_graph import machine_graph
from dmmkit.drawing.pictures.overview import overview
from dmmkit.errors import LimitError
from dmmkit.experiments.reports import run_charts, sections
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.reports.score_tables import accuracy_rows, confusions
from dmmkit.experiments.reports.sections import Figure, Role
from dmmkit.experiments.runs.run import Run
from dmmkit.support import phrases

_LEARNED = "the learned machine"
_TYPICAL_LENGTH = 8
"""The stepper opens with a training string about this long, which is short enough to follow."""


def run_report(run: Run, up: str | None = None) -> str:
    """Return a run's page. `up` is the address of the page that compares it with other runs."""
    roles = [Role(run.learned, "Learned", _LEARNED)]
    if run.target is not None:
        roles.append(Role(run.target, "Target", "the target"))
    stepping = sections.stepping(roles, run.counterexample, _typical(run))
    hidden = sections.hidden_states(run.model, stepping.first, _LEARNED) if stepping else ()
    return page(
        "run.html.j2",
        run=run,
        up=up,
        headlines=[run.headline],
        verdict=run.verdict,
        has_target=run.target is not None,
        refuted=run.evidence == "refuted",
        tone=_tone(run),
        warnings=run.warnings,
        rows=accuracy_rows(run),
        confusions=[*confusions(run)],
        stepping=stepping,
        formulas=sections.formulas(roles),
        logic=[*sections.logic(roles)],
        charts=[*_charts(run), *hidden],
        layers=[*sections.layers(run.model)],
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
        chart=run_charts.learners_chart(by_length) if by_length else None,
        chart_caption=run_charts.by_length_caption(runs[0].training.per_step),
        machines=[*map(_learned, runs)],
        command=runs[0].command,
    )


def _tone(run: Run) -> str:
    """Green needs a proof, and either the target or a faultless score on held-out strings."""
    if run.equivalent is False or run.evidence == "refuted" or not run.fitted:
        return "bad"
    if run.learned_target:
        return "good"
    if run.held_out is None:
        return "unsure"
    if not run.held_out.beats_baseline:
        return "bad" if run.held_out.score.errors else "unsure"
    faultless = all(row.accuracy == 1 for row in accuracy_rows(run)) and not run.warnings
    return "good" if run.evidence == "proved" and faultless else "unsure"


def _typical(run: Run) -> Word:
    """Pick a training string for the stepper to open with."""
    strings = run.training.strings
    miss = abs(strings.lengths - _TYPICAL_LENGTH)
    chosen = np.random.default_rng(0).choice(np.flatnonzero(miss == miss.min()))
    return strings[int(chosen)][: 2 * _TYPICAL_LENGTH]


def _learned(run: Run) -> Figure:
    """Draw a run's machine for the page that compares several learners."""
    try:
        return Figure(
            run.learner, overview(machine_graph(simplified([run.learned])[0])), run.verdict
        )
    except LimitError:
        return Figure(run.learner, None, f"{run.verdict} Its machine is too large to draw.")


def _charts(run: Run) -> Iterator[Figure]:
    if (history := run.history) is not None and len(history.epoch) > 1:
        ending = "met its stopping rule" if history.converged else "reached its cap on epochs"
        caption = f"Training {ending} after {phrases.counted(history.epochs, 'epoch')}."
        loss, error = run_charts.training_charts(history, run.training.per_step)
        yield Figure("Training loss", loss, caption)
        yield Figure("Training error", error)
    if run.accuracy_by_length:
        picture = run_charts.accuracy_chart(run.accuracy_by_length, run.longest_trained)
        caption = run_charts.by_length_caption(run.training.per_step)
        yield Figure("Accuracy by length", picture, caption)
    if run.equivalent is False and (shares := run.differing_share) is not None:
        caption = "The learned machine against the target, counted exactly over all strings."
        yield Figure("Disagreement by length", run_charts.difference_chart(shares), caption)
