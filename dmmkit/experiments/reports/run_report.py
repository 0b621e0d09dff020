"""`report.html`: what one run learned and the evidence for it, or how several learners compare."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from dmmkit.data.alphabets import Word
from dmmkit.drawing.machine_graph import machine_graph
from dmmkit.drawing.pictures.overview import overview, simplified
from dmmkit.errors import LimitError
from dmmkit.experiments.reports import run_charts, sections
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.reports.rates import confusions, rates, telling
from dmmkit.experiments.reports.sections import Figure, Role
from dmmkit.experiments.runs.run import Run
from dmmkit.support import phrases

_LEARNED = "the learned machine"
_TYPICAL_LENGTH = 8
"""Of the string that the stepper begins with: enough to interest, and few enough to follow."""


def run_report(run: Run, up: str | None = None) -> str:
    """`up` is the address of the page that compares this run with others."""
    roles = [Role(run.learned, "Learned", _LEARNED)]
    roles += [] if run.target is None else [Role(run.target, "Target", "the target")]
    stepping = sections.stepping(roles, run.counterexample, _typical(run))
    hidden = sections.hidden_states(run.model, stepping.first, _LEARNED) if stepping else ()
    return page(
        "run.html.j2",
        run=run,
        up=up,
        verdict=run.verdict,
        tone=_tone(run),
        warnings=run.warnings,
        rates=rates(run),
        confusions=[*confusions(run)],
        stepping=stepping,
        formulas=sections.formulas(roles),
        logic=[*sections.logic(roles)],
        charts=[*_charts(run), *hidden],
        layers=[*sections.layers(run.model)],
        settings={name: json.dumps(v) for name, v in run.settings.items() if v is not None},
    )


def runs_report(runs: Sequence[Run], pages: Sequence[str] = ()) -> str:
    """Several learners on one target. `pages` are the addresses of their own reports."""
    winners = [run.learner for run in runs if run.learned_target]
    if runs[0].target is None:
        verdict, tone = "There is no target, so the learners' scores must decide.", "unsure"
    elif winners:
        verdict, tone = f"Proved to have learned the target: {', '.join(winners)}.", "good"
    else:
        verdict = "No learner is proved to have learned the target."
        tone = "unsure" if any(_tone(run) == "unsure" for run in runs) else "bad"
    found = [{rate.name: rate for rate in rates(run)} for run in runs]
    by_length = {run.learner: rows for run in runs if (rows := telling(run.accuracy_by_length))}
    return page(
        "runs.html.j2",
        runs=runs,
        pages=pages or [None] * len(runs),
        verdict=verdict,
        tone=tone,
        tones=[*map(_tone, runs)],
        warnings=[f"{run.learner}: {remark}" for run in runs for remark in run.warnings],
        rates=found,
        columns=[*dict.fromkeys(name for own in found for name in own)],
        chart=run_charts.learners_chart(by_length) if by_length else None,
        chart_caption=run_charts.BY_LENGTH,
        machines=[*map(_learned, runs)],
        command=runs[0].command,
    )


def _tone(run: Run) -> str:
    """Green is for a proof about a model that is nowhere known to be wrong."""
    if run.equivalent is False or run.evidence == "refuted" or not run.fitted:
        return "bad"
    faultless = all(rate.value == 1 for rate in rates(run)) and not run.warnings
    return "good" if run.learned_target or (run.evidence == "proved" and faultless) else "unsure"


def _typical(run: Run) -> Word:
    strings = run.training.strings
    miss = abs(strings.lengths - _TYPICAL_LENGTH)
    chosen = np.random.default_rng(0).choice(np.flatnonzero(miss == miss.min()))
    return strings[int(chosen)][: 2 * _TYPICAL_LENGTH]


def _learned(run: Run) -> Figure:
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
        loss, error = run_charts.training_charts(history)
        yield Figure("Training loss", loss, caption)
        yield Figure("Training error", error)
    if rows := telling(run.accuracy_by_length):
        picture = run_charts.accuracy_chart(rows, run.longest_trained)
        yield Figure("Accuracy by length", picture, run_charts.BY_LENGTH)
    if run.equivalent is False and (shares := run.differing_share) is not None:
        caption = "The learned machine against the target, counted exactly over all strings."
        yield Figure("Disagreement by length", run_charts.difference_chart(shares), caption)
