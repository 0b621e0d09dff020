"""`report.html`: what one run learned, and the evidence for it, on one self-contained page."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dmmkit.analysis import resolve
from dmmkit.data import alphabets
from dmmkit.drawing.pictures import network
from dmmkit.drawing.pictures.circuit import circuit
from dmmkit.drawing.pictures.comparison import compared, is_small
from dmmkit.drawing.pictures.glance import compact, glance
from dmmkit.drawing.pictures.karnaugh import karnaugh
from dmmkit.drawing.shapes import Group
from dmmkit.drawing.walkers import Walker, walker
from dmmkit.experiments.reports import run_charts
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.reports.stepper import stepper_data
from dmmkit.experiments.runs.run import Run
from dmmkit.models.architecture import DrawableModel
from dmmkit.models.stateful import StatefulModel
from dmmkit.support import phrases

_TITLES = ("Learned", "Target")
_IN_SENTENCES = ("the learned machine", "the target")
_FORMULA_LITERALS = 200


class Figure(NamedTuple):
    title: str
    picture: Group | None
    caption: str = ""
    machine: int | None = None
    """For a state diagram, which machine the stepper should follow on it."""


def run_report(run: Run) -> str:
    machines: list[Any] = [run.learned] if run.target is None else [run.learned, run.target]
    walkers = [walker(machine) for machine in compact(machines)]
    word = run.counterexample
    pair, notes = _pair(run, walkers)
    title = "Learned, and the same as the target" if run.equivalent else "Learned"
    whole = bool(pair) and all(map(is_small, walkers))
    return page(
        "report.html.j2",
        run=run,
        tone=_tone(run),
        quoted=lambda word: phrases.word_text(word, 80),
        settings={name: json.dumps(value) for name, value in run.settings.items()},
        pair=pair,
        overview=[] if whole else [Figure(title, glance(walkers[0]), machine=0)],
        notes=notes,
        remarks=[*run.notes, *run.warnings],
        formulas=[
            (title, machine.brief(_FORMULA_LITERALS), machine.depth)
            for title, machine in zip(_TITLES, machines, strict=False)
            if resolve.is_function(machine)
        ],
        logic=list(_logic(machines)),
        charts=list(_charts(run, walkers[0])),
        network=list(_network(run.model)),
        stepper=stepper_data(walkers, _TITLES, _typical(run) if word is None else word),
    )


def _tone(run: Run) -> str:
    if run.equivalent is False or run.evidence == "refuted":
        return "bad"
    return "good" if run.evidence == "proved" else "unsure"


def _typical(run: Run) -> alphabets.Word:
    """A training string, or its beginning: long enough to interest, short enough to follow."""
    return run.training.strings[int(abs(run.training.strings.lengths - 8).argmin())][:16]


def _pair(run: Run, walkers: list[Walker]) -> tuple[list[Figure], list[str]]:
    small = all(map(is_small, walkers))
    if run.target is None or (run.equivalent and not small):
        return [], []
    machines = walkers[0].machine, walkers[1].machine
    panels, _, notes = compared(machines, _IN_SENTENCES, run.counterexample)
    suffix = "" if small else ", along the counterexample"
    return [Figure(_TITLES[i] + suffix, panel, machine=i) for i, panel in enumerate(panels)], notes


def _logic(machines: list[Any]) -> Iterator[Figure]:
    learned, *others = machines
    if resolve.is_function(learned):
        yield Figure("The learned sequential machine", circuit(learned, captioned=False))
        if others and resolve.is_function(others[0]) and others[0].root != learned.root:
            yield Figure(
                "The windows on which they differ", karnaugh(learned, others[0], _IN_SENTENCES)
            )
        else:
            yield Figure("Its windows", karnaugh(learned))


def _charts(run: Run, learned: Walker) -> Iterator[Figure]:
    if (history := run.history) is not None and len(history.epoch) > 1:
        ending = "met its stopping rule" if history.converged else "reached its cap on epochs"
        caption = f"Training {ending} after {phrases.counted(history.epochs, 'epoch')}."
        loss, error = run_charts.training_charts(history)
        yield Figure("Training loss", loss, caption)
        yield Figure("Training error", error)
    if run.accuracy_by_length:
        caption = "The model against the target, on all strings of a length or a random draw."
        yield Figure("Accuracy by length", run_charts.accuracy_chart(run), caption)
    if run.equivalent is False and (shares := run.differing_share) is not None:
        caption = "The learned machine against the target, counted exactly over all strings."
        yield Figure("Disagreement by length", run_charts.difference_chart(shares), caption)
    if isinstance(model := run.model, StatefulModel):
        yield _from_plugin(
            "Hidden states",
            lambda: run_charts.hidden_state_chart(model, learned),
            "On their two principal axes, after each prefix of some random strings, and marked by "
            "the learned machine's state.",
        )


def _network(model: Any) -> Iterator[Figure]:
    if isinstance(model, DrawableModel):
        yield _from_plugin("Layers and weights", lambda: network.network(model.architecture()))


def _from_plugin(title: str, draw: Callable[[], Group], caption: str = "") -> Figure:
    """A picture that calls a model's optional methods. A fault in them must not cost the run."""
    try:
        return Figure(title, draw(), caption)
    except Exception as error:
        return Figure(title, None, f"This could not be drawn: {type(error).__name__}: {error}")
