"""The text that `learn` prints about a run, and about the runs of several learners.

A run has up to three things to compare: the trained model, the machine that was extracted from it,
and the target machine that labelled the strings. A run on a sample has no target. The evidence
says how the model stands to its own machine: `proved` equal, only `tested`, or `refuted`.

A set of strings is lopsided if most of it has one label. Its accuracy then flatters, so the text
gives its balanced rate, the harmonic mean of the labels' recalls. A don't-care is an output that
the target leaves open. The `far` score is on strings much longer than those that were trained on.
A run's `reach` and `on_held_out` are finished sentences on how far model and machine agree.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmmkit.analysis.scores import Score, confusion_lines, label_text, summary
from dmmkit.data.alphabets import Word
from dmmkit.limits import count_text
from dmmkit.support.phrases import counted, percent_text, table, word_text

if TYPE_CHECKING:
    from dmmkit.experiments.runs.run import Run

_SYMBOLS_IN_A_SENTENCE = 300
"""A longer counterexample is abridged, since it would fill the screen. The JSON has all of it."""
_SYMBOLS_IN_A_TABLE = 20
"""In the table of several learners, a counterexample must share its line with other columns."""


def headline(run: "Run") -> str:
    """The held-out score beside that of the commonest label, as a sentence, bad news first."""
    if (held_out := run.held_out) is None:
        text = "Nothing was held out, so no score shows how a model does on new strings."
        if run.target is None:
            text += " Hold some out with --train-fraction, or give others with --test."
        return text
    score, model = held_out.score, f"The {run.learner} model"
    accuracy, baseline = score.accuracy or 0.0, score.baseline or 0.0
    unit = "held-out step" if score.sample.per_step else "held-out string"
    result = f"right on {percent_text(accuracy)} of {counted(score.totals.total(), unit)}"
    if held_out is run.trainer.validation:  # These strings were held out to choose the learner.
        result += " when trained on the others"
    elif score is not run.test_score:
        result += f" of {score.name}"
    guessing = "always giving the commonest label"
    if held_out.beats_baseline or run.learned_target:
        return f"{model} is {result}; {guessing} gets {percent_text(baseline)}."
    standing = "not clearly better" if accuracy > baseline else "no better"
    return (
        f"{model} is {standing} than {guessing}, which gets {percent_text(baseline)}: "
        f"it is {result}."
    )


def verdict(run: "Run") -> str:
    """The outcome in a sentence. A run has "learned the target" only if that is proved."""
    model = f"The {run.learner} model"
    if run.target is None:
        if run.evidence == "refuted":
            return f"{model} does not compute this machine."
        if not run.fitted:
            computes = "computes" if run.evidence == "proved" else "may compute"
            if _does_better_on_new_strings(run):
                return (
                    f"{model} {computes} this machine. It does better on held-out strings than on "
                    "its own training strings, so the labels that it does not fit may be noise."
                )
            return f"{model} {computes} this machine, but does not fit its own training strings."
        if run.evidence == "proved":
            return f"{model} computes this machine; there is no target to compare it with."
        return f"{model} may compute this machine, but that is tested, not proved."
    if run.learned_target:
        return f"{model} learned the target: the two agree on every string{_where_specified(run)}."
    if run.equivalent and run.evidence == "tested":
        return f"The machine is the target; that the {run.learner} model computes it is not proved."
    if run.equivalent:
        wrong = _shown(run.model_counterexample)
        return f"The machine is the target, but the {run.learner} model is not: it errs on {wrong}."
    if run.equivalent_nonempty:
        return "The machine is the target but for the empty string, which was not trained on."
    if run.evidence == "proved":
        return f"{model} is not the target: it errs on {_shown(run.counterexample)}."
    return f"The machine is not the target: it errs on {_shown(run.counterexample)}."


def _does_better_on_new_strings(run: "Run") -> bool:
    if run.held_out is None or not run.held_out.beats_baseline:
        return False
    return (run.held_out.score.accuracy or 0) > (run.train_score.accuracy or 0)


def run_text(run: "Run") -> str:
    """Describe one run: the held-out score, what was done, each comparison and the verdict."""
    size = "too large to count"
    if run.learned_states is not None:
        size = f"of {counted(run.learned_states, 'state')}"
    formula = f", {run.formula}" if run.formula else ""
    lines = [run.headline, *run.notes, *run.warnings, f"Extracted a machine {size}{formula}."]
    lines.append(f"Model against machine: {_model_against_machine(run)} {run.reach}".rstrip())
    if run.target is not None:
        lines.append(f"Machine against target: {_machine_against_target(run)}")
    labeller = "sample" if run.target is None else "target"
    lines.append(f"Model against {labeller}: {_model_against_labels(run)}")
    if not run.tests and run.target is None:
        lines += _details(run.test_score, run.machine_test_score)
    for own, machine in zip(run.tests, run.machine_tests, strict=True):
        lines.append(f"Model against {own.name}: {summary(own, counted(own.strings, 'string'))}.")
        lines += _details(own, machine)
    lines.append(run.verdict)
    is_refined = run.extra_labels is not None
    if run.equivalent is False and run.fitted and not is_refined and not run.doubts:
        lines[-1] += " More strings, or --refine, may mend that."
        if _where_specified(run):
            lines[-1] += " So may --fill 0, since strings that end in a don't-care teach nothing."
    return "\n".join(lines)


def warnings(run: "Run") -> list[str]:
    """The sentences that cast doubt on a run's scores or on its machine."""
    found, score = list(run.doubts), run.train_score  # Doubts say why the learner may not suit.
    if len(score.totals) == 1 and not run.equivalent:  # `totals` counts each label.
        unit = "step" if run.training.per_step else "string"
        label = label_text(score, *score.totals)
        found.append(f"Every training {unit} is {label}, so nothing shows where the language ends.")
        if run.target is not None:
            found[-1] += " A balanced draw of longer strings may show more."
    unit = "steps of the training strings" if run.training.per_step else "training strings"
    if score.errors and run.unavoidable_errors:
        found.append(
            f"The sample contradicts itself: any model is wrong on {run.unavoidable_errors:,} of "
            f"the {unit}."
        )
    if not run.fitted:  # It has more errors than the sample's contradictions force.
        epochs = f" after {run.epochs:,} epochs" if run.epochs and run.epochs > 1 else ""
        found.append(
            f"Training did not fit: {score.errors:,} of the {score.totals.total():,} {unit} are "
            f"still wrong{epochs}."
        )
        if run.target is None and not run.tests:
            found[-1] += " If their labels are at fault, --test with clean ones will show it."
    elif run.converged is False:
        found.append(
            "Training fits every string, but it ended at its cap on epochs before its stopping "
            "rule was met."
        )
    for test in run.tests:  # These are the scores on the user's own test sets.
        if test.foreign:
            found.append(
                f"{counted(test.foreign, 'string')} of {test.name} hold symbols that no training "
                f"string has, and count as {'rejected' if test.sample.kind == 'dfa' else 'wrong'}."
            )
    return found


def _where_specified(run: "Run") -> str:
    is_partial = run.target is not None and run.target.has_dont_cares
    return ", wherever the target is specified" if is_partial else ""


def _details(model: Score, machine: Score) -> list[str]:
    """Give the confusion table if there are errors, and the machine's score if it differs."""
    lines = []
    if model.errors:
        if not model.lopsided:  # The summary of a lopsided set has given this rate already.
            lines.append(f"The balanced rate is {percent_text(model.balanced_rate or 0)}.")
        lines += confusion_lines(model)
    if machine.pairs != model.pairs:  # `pairs` counts each pair of a label and an answer.
        lines.append(f"The machine: {summary(machine, 'them')}.")
    return [f"  {line}" for line in lines]


def _model_against_machine(run: "Run") -> str:
    tested = f"{run.tested_strings:,} strings"
    if run.evidence == "proved":
        return "proved equal on every string."
    if run.evidence == "tested":
        return f"tested; the model and the machine agree on all of {tested}, with no proof."
    return (
        f"refuted; the model and the machine differ on {_shown(run.model_counterexample)}, and "
        f"agree on {percent_text(run.fidelity)} of {tested} tested. {run.on_held_out}"
    ).rstrip()


def _machine_against_target(run: "Run") -> str:
    if run.equivalent:
        return f"equal{_where_specified(run)}."
    if run.equivalent_nonempty:
        return "they differ on the empty string, and are equal on all non-empty strings."
    text = f"they differ; a shortest counterexample is {_shown(run.counterexample)}"
    if run.equivalent_nonempty is not None and not run.counterexample:
        text += "; they differ on non-empty strings too"
    if (shares := run.differing_share) and any(shares[1:]):  # It has a share for each length.
        # At a short length a few strings make a large share, so the greatest length is quoted.
        longest = max(length for length, share in enumerate(shares) if share)
        text += f"; at length {longest}, {percent_text(shares[longest])} of the strings differ"
    return text + "."


def _model_against_labels(run: "Run") -> str:
    parts = [summary(run.train_score, "the training strings")]
    if run.test_accuracy is not None:
        parts.append(summary(run.test_score, "the test strings"))
    if run.unseen_window_accuracy is not None:
        parts.append(f"{percent_text(run.unseen_window_accuracy)} on unseen windows")
    if run.far is not None:
        parts.append(f"{percent_text(run.far.accuracy)} at length {run.far.length:,}")
    return "; ".join(parts) + "."


def _shown(word: Word | None) -> str:
    assert word is not None
    return word_text(word, _SYMBOLS_IN_A_SENTENCE)


def runs_text(runs: Sequence["Run"]) -> str:
    """Compare several learners on the same strings, with a row of a table for each."""
    first = runs[0]
    balanced = any(score.lopsided for score in (first.train_score, first.test_score, *first.tests))
    headings = ["Train", "Test", *(score.name for score in first.tests), "Far"]
    rows = [["Learner", *headings, "States", "Evidence", "Machine against target", "Time"]]
    rows += [_row(run, "balanced_rate" if balanced else "accuracy") for run in runs]

    remarks = {run.learner: [*run.notes, *run.warnings] for run in runs}
    # A remark that holds for every learner is printed once, without a learner's name.
    shared = [note for note in remarks[first.learner] if all(note in r for r in remarks.values())]
    lines = [*dict.fromkeys(run.headline for run in runs), *shared]
    for learner, notes in remarks.items():
        lines += [f"{learner}: {note}" for note in notes if note not in shared]

    measure = "balanced rate, since most strings have one label" if balanced else "accuracy"
    legend = f"Train and Test give the model's {measure}."
    if first.far is not None:
        legend += f" Far gives the same at length {first.far.length:,}."
    legend += " Evidence says whether the model computes the machine."
    lines += ["", table(rows), "", legend]
    if learned := [run.learner for run in runs if run.learned_target]:
        lines.append(f"These are proved to have learned the target: {', '.join(learned)}.")
    return "\n".join(lines)


def _row(run: "Run", measure: str) -> list[str]:
    row = [run.learner]
    for score in (run.train_score, run.test_score, *run.tests, run.far):
        rate = getattr(score, measure, None)
        row.append("-" if rate is None else percent_text(rate))
    row += ["?" if run.learned_states is None else count_text(run.learned_states), run.evidence]
    if run.counterexample is not None:
        row.append(f"differs on {word_text(run.counterexample, _SYMBOLS_IN_A_TABLE)}")
    else:
        row.append("-" if run.target is None else "equal")
    return [*row, f"{run.train_seconds + run.extract_seconds:.2f} s"]
