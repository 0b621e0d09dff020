"""Runs in plain words, and rows of text as a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmmkit.data.alphabets import Word
from dmmkit.limits import count_text
from dmmkit.logic.function import MappingFunction
from dmmkit.support.phrases import counted, percent_text, word_text

if TYPE_CHECKING:
    from dmmkit.experiments.runs.run import Run

_LONGEST_SHOWN = 300


def verdict(run: "Run") -> str:
    """Only a proved and equal machine earns "learned the target"."""
    model = f"The {run.learner} model"
    if run.target is None:
        return {
            "proved": f"{model} computes this machine; there is no target to compare it with.",
            "tested": f"{model} may compute this machine, but that is tested, not proved.",
            "refuted": f"{model} does not compute this machine, which only comes close to it.",
        }[run.evidence]
    if run.learned_target:
        return f"{model} learned the target: it is right on every string."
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
    lines = [*run.notes, *training_remarks(run), f"Extracted {_machine(run)}."]
    lines.append(f"Model against machine: {_evidence(run)}")
    if run.target is not None:
        lines.append(f"Machine against target: {_difference(run)}")
    lines.append(f"Model against {'sample' if run.target is None else 'target'}: {_accuracy(run)}")
    lines.append(verdict(run))
    fitted_in_vain = run.equivalent is False and run.train_accuracy == 1
    if fitted_in_vain and run.extra_labels is None and run.settings.get("depth", 0) is not None:
        lines[-1] += " More strings, or --refine, may mend that."
    return "\n".join(lines)


def training_remarks(run: "Run") -> list[str]:
    remarks = []
    if len(set(labels := run.training.labels.tolist())) == 1 and not run.equivalent:
        label = "accepted" if labels[0] else "rejected"
        remarks.append(f"Every training string is {label}, so they show nothing of the language.")
    if run.extra_labels is not None:
        outcome = "" if run.equivalent else ", and stopped at its limit"
        remarks.append(
            f"Refining added {counted(run.extra_labels, 'extra label')} in "
            f"{counted(run.refinements, 'round')}{outcome}."
        )
    if wrong := round((1 - run.train_accuracy) * run.train_strings):
        epochs = f" after {counted(run.epochs, 'epoch')}" if run.epochs else ""
        remarks.append(
            f"Training did not fit: {wrong:,} of the {run.train_strings:,} training strings are "
            f"still wrong{epochs}."
        )
    elif run.history is not None and not run.history.converged:
        remarks.append(
            "Training fits every string, but ended at its cap, not by its stopping rule."
        )
    return remarks


def _machine(run: "Run") -> str:
    size = run.learned_states
    text = (
        "a machine too large to count" if size is None else f"a machine of {counted(size, 'state')}"
    )
    formula = run.learned.brief() if isinstance(run.learned, MappingFunction) else None
    return f"{text}, {formula}" if formula else text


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
        return "equal."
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
    parts = [f"right on {percent_text(run.train_accuracy)} of the training strings"]
    if run.test_accuracy is not None:
        parts.append(f"{percent_text(run.test_accuracy)} of the test strings")
    if run.unseen_window_accuracy is not None:
        parts.append(f"{percent_text(run.unseen_window_accuracy)} on unseen windows")
    if run.accuracy_by_length:
        farthest = run.accuracy_by_length[-1]
        parts.append(f"{percent_text(farthest.accuracy)} at length {farthest.length:,}")
    return ", ".join(parts) + "."


def _shown(word: Word | None) -> str:
    assert word is not None
    return word_text(word, _LONGEST_SHOWN)


def runs_text(runs: Sequence["Run"]) -> str:
    def share(value: float | None) -> str:
        return "-" if value is None else percent_text(value)

    def against_target(run: "Run") -> str:
        if run.counterexample is None:
            return "-" if run.target is None else "equal"
        return f"differs on {word_text(run.counterexample, 20)}"

    rows = [
        ["Learner", "Train", "Test", "Far", "States", "Evidence", "Machine against target", "Time"]
    ]
    for run in runs:
        far = run.accuracy_by_length[-1].accuracy if run.accuracy_by_length else None
        states = "?" if run.learned_states is None else count_text(run.learned_states)
        seconds = f"{run.train_seconds + run.extract_seconds:.2f} s"
        accuracies = map(share, (run.train_accuracy, run.test_accuracy, far))
        rows.append([run.learner, *accuracies, states, run.evidence, against_target(run), seconds])
    common = [note for note in runs[0].notes if all(note in run.notes for run in runs)]
    own = [
        f"{run.learner}: {note}"
        for run in runs
        for note in (*run.notes, *training_remarks(run))
        if note not in common
    ]
    key = "Train, Test: the model's accuracy."
    if lengths := runs[0].accuracy_by_length:
        key += f" Far: the same at length {lengths[-1].length:,}."
    key += " Evidence: that the model computes the machine."
    learned = [run.learner for run in runs if run.learned_target]
    closing = [f"Proved and equal, so learned the target: {', '.join(learned)}."] * bool(learned)
    return "\n".join([*common, *own, "", table_text(rows), "", key, *closing])


def table_text(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
