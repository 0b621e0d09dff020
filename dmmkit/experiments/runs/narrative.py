"""Runs in plain words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmmkit.analysis.scores import Score
from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Word
from dmmkit.limits import count_text
from dmmkit.support.phrases import counted, percent_text, table, word_text

if TYPE_CHECKING:
    from dmmkit.experiments.runs.run import Run

_LONGEST_SHOWN = 300


def verdict(run: "Run") -> str:
    """Only a proved and equal machine earns "learned the target"."""
    model = f"The {run.learner} model"
    if run.target is None and not run.fitted and run.evidence != "refuted":
        computes = "computes" if run.evidence == "proved" else "may compute"
        return f"{model} {computes} this machine, but does not fit its own training strings."
    if run.target is None:
        return {
            "proved": f"{model} computes this machine; there is no target to compare it with.",
            "tested": f"{model} may compute this machine, but that is tested, not proved.",
            "refuted": f"{model} does not compute this machine, which only comes close to it.",
        }[run.evidence]
    if run.learned_target:
        return f"{model} learned the target: it is right on every string{_where(run)}."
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


def run_text(run: "Run") -> str:
    lines = [*run.notes, *run.warnings, f"Extracted {_machine(run)}."]
    lines.append(f"Model against machine: {_evidence(run)} {run.reach}".rstrip())
    if run.target is not None:
        lines.append(f"Machine against target: {_difference(run)}")
    lines.append(f"Model against {'sample' if run.target is None else 'target'}: {_accuracy(run)}")
    if not run.tests and run.target is None:
        lines += _details(run.test_score, run.machine_test_score)
    for own, machine in zip(run.tests, run.machine_tests, strict=True):
        lines.append(f"Model against {own.name}: {own.summary(counted(own.strings, 'string'))}.")
        lines += _details(own, machine)
    lines.append(verdict(run))
    if run.equivalent is False and run.fitted and run.extra_labels is None and not run.doubts:
        lines[-1] += " More strings, or --refine, may mend that."
        if isinstance(run.target, Automaton) and not run.target.specified.all():
            lines[-1] += " So may --fill 0, since don't-cares keep strings from covering it."
    return "\n".join(lines)


def warnings(run: "Run") -> list[str]:
    found, score = list(run.doubts), run.train_score
    if len(score.totals) == 1 and not run.equivalent:
        label = score.label_text(*score.totals)
        found.append(f"Every training string is {label}, so {_lacking(run)}.")
    unit = "steps of the training strings" if run.training.per_step else "training strings"
    if score.errors and run.unavoidable_errors:
        found.append(
            f"The sample contradicts itself: any model is wrong on {run.unavoidable_errors:,} of "
            f"the {unit}."
        )
    if not run.fitted:
        epochs = f" after {counted(run.epochs, 'epoch')}" if run.epochs and run.epochs > 1 else ""
        found.append(
            f"Training did not fit: {score.errors:,} of the {score.totals.total():,} {unit} are "
            f"still wrong{epochs}."
            + " If their labels are at fault, --test with clean ones will show it."
            * (run.target is None and not run.tests)
        )
    elif run.converged is False:
        found.append("Training fits every string, but ended at its cap, not by its stopping rule.")
    for test in (each for each in run.tests if each.foreign):
        found.append(
            f"{counted(test.foreign, 'string')} of {test.name} hold symbols that no training "
            f"string has, and count as {'rejected' if test.sample.kind == 'dfa' else 'wrong'}."
        )
    return found


def _where(run: "Run") -> str:
    is_open = run.target is not None and run.target.has_dont_cares
    return ", wherever the target is specified" * is_open


def _lacking(run: "Run") -> str:
    if run.target is None:
        return "nothing shows where the language ends"
    return "they show nothing of the language. A balanced draw of longer strings may show more"


def _details(model: Score, machine: Score) -> list[str]:
    """Where a test set shows errors, the balanced rate and what was taken for what."""
    lines = []
    if model.errors:
        lines += [f"Balanced rate {percent_text(model.balanced_rate or 0)}."] * (not model.lopsided)
        lines += model.confusion_text().splitlines()
    if machine.pairs != model.pairs:
        lines.append(f"The machine: {machine.summary('them')}.")
    return [f"  {line}" for line in lines]


def _machine(run: "Run") -> str:
    size = run.learned_states
    text = (
        "a machine too large to count" if size is None else f"a machine of {counted(size, 'state')}"
    )
    return f"{text}, {run.formula}" if run.formula else text


def _evidence(run: "Run") -> str:
    if run.evidence == "proved":
        return "proved equal on every string."
    if run.evidence == "tested":
        return f"tested; they agree on all of {run.tested_strings:,} strings, with no proof."
    return (
        f"refuted; they differ on {_shown(run.model_counterexample)}, and agree on "
        f"{percent_text(run.fidelity)} of {run.tested_strings:,} strings."
    )


def _difference(run: "Run") -> str:
    if run.equivalent:
        return f"equal{_where(run)}."
    if run.equivalent_nonempty:
        return "they differ on the empty string, and are equal on all non-empty strings."
    text = f"they differ; a shortest counterexample is {_shown(run.counterexample)}"
    if run.equivalent_nonempty is not None and not run.counterexample:
        text += "; they differ on non-empty strings too"
    if (shares := run.differing_share) and any(shares[1:]):
        # The longest length at which they differ: a few short strings can make a large share.
        longest = max(length for length, share in enumerate(shares) if share)
        text += f"; at length {longest}, {percent_text(shares[longest])} of the strings differ"
    return text + "."


def _accuracy(run: "Run") -> str:
    parts = [run.train_score.summary("the training strings")]
    if run.test_accuracy is not None:
        tested = run.test_score.summary("the test strings")
        parts.append(tested.removeprefix("right on ") if parts[0].startswith("right") else tested)
    if run.unseen_window_accuracy is not None:
        parts.append(f"{percent_text(run.unseen_window_accuracy)} on unseen windows")
    if run.far is not None:
        parts.append(f"{percent_text(run.far.accuracy)} at length {run.far.length:,}")
    return ("; " if any("," in part for part in parts[:2]) else ", ").join(parts) + "."


def _shown(word: Word | None) -> str:
    assert word is not None
    return word_text(word, _LONGEST_SHOWN)


def runs_text(runs: Sequence["Run"]) -> str:
    first = runs[0]
    sets = [first.train_score, first.test_score, *first.tests]
    balanced = any(score.lopsided for score in sets)
    headings = ["Train", "Test", *(score.name for score in first.tests), "Far"]
    rows = [["Learner", *headings, "States", "Evidence", "Machine against target", "Time"]]
    for run in runs:
        scores = run.train_score, run.test_score, *run.tests, run.far
        rates = [
            getattr(each, "balanced_rate" if balanced else "accuracy", None) for each in scores
        ]
        shares = ["-" if rate is None else percent_text(rate) for rate in rates]
        states = "?" if run.learned_states is None else count_text(run.learned_states)
        seconds = f"{run.train_seconds + run.extract_seconds:.2f} s"
        rows.append([run.learner, *shares, states, run.evidence, _against_target(run), seconds])
    remarks = {run.learner: [*run.notes, *run.warnings] for run in runs}
    common = [note for note in remarks[first.learner] if all(note in r for r in remarks.values())]
    own = [f"{name}: {n}" for name, notes in remarks.items() for n in notes if n not in common]
    measure = "balanced rate, since most strings have one label" if balanced else "accuracy"
    key = f"Train, Test: the model's {measure}."
    if first.far is not None:
        key += f" Far: the same at length {first.far.length:,}."
    key += " Evidence: that the model computes the machine."
    learned = [run.learner for run in runs if run.learned_target]
    closing = [f"Proved and equal, so learned the target: {', '.join(learned)}."] * bool(learned)
    return "\n".join([*common, *own, "", table(rows), "", key, *closing])


def _against_target(run: "Run") -> str:
    if run.counterexample is None:
        return "-" if run.target is None else "equal"
    return f"differs on {word_text(run.counterexample, 20)}"
