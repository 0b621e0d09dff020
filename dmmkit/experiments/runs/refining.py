"""Training again with counterexamples, until the machine is the target."""

from dataclasses import replace

import numpy as np

from dmmkit import limits
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.experiments.runs import measures
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.runs.training import Trainer
from dmmkit.experiments.sampling.draw import Draw, Split
from dmmkit.experiments.sampling.population import is_fresh
from dmmkit.support import phrases, progress

_SEARCHED, _LONGER = 4000, 2
_MOST_RESTARTS = 4
"""Rounds in a row with no string to add. More of them seldom end otherwise."""


def refined(spec: RunSpec, trainer: Trainer, first: Run) -> Run:
    """Each round may add twice the strings of the one before, so a near miss costs few labels and
    a far one few rounds. A string that joins the training set leaves the test set.
    """
    assert isinstance(spec.strings, Draw)
    run, rng, rounds, restarts, symbols = first, np.random.default_rng([spec.seed, 2]), 0, 0, 0
    seconds = np.array([first.train_seconds, first.extract_seconds])
    with progress.task("Refining") as task:
        while not (done := bool(run.equivalent) and run.evidence != "refuted"):
            spent = rounds >= limits.REFINEMENTS.value or symbols >= limits.REFINE_SYMBOLS.value
            if spent or restarts == _MOST_RESTARTS:
                break
            task.note = f"(round {rounds + 1})"
            found = _counterexamples(run, spec.strings, first.longest_trained + _LONGER, rng)
            added = found.take(is_fresh(found.strings, run.training.strings)).take(slice(2**rounds))
            testing = run.testing.take(is_fresh(run.testing.strings, added.strings))
            # With nothing new to say, the fault lies in the model: train another from scratch.
            earlier, restarts = (run.model, 0) if len(added) else (None, restarts + 1)
            rounds, again = rounds + 1, replace(spec, seed=spec.seed + rounds + 1)
            split = Split(run.training + added, testing, "")
            run = again.extracted(again.fit(trainer, split, earlier))
            seconds += run.train_seconds, run.extract_seconds
            symbols += len(run.training.strings.symbols)
    extra = len(run.training) - len(first.training)
    note = f"Refining added {phrases.counted(extra, 'extra label')} in "
    note += f"{phrases.counted(rounds, 'round')}{'' if done else ', and stopped at its limit'}."
    return replace(
        run,
        seed=first.seed,
        command=first.command,
        notes=(*first.notes, note),
        train_seconds=float(seconds[0]),
        extract_seconds=float(seconds[1]),
        extra_labels=extra,
        refinements=rounds,
    )


def _counterexamples(run: Run, draw: Draw, longest: int, rng: np.random.Generator) -> Sample:
    """The shortest one for the machine, then strings that the model itself gets wrong."""
    words = [word for word in (run.counterexample, run.model_counterexample) if word is not None]
    known = draw.oracle.labelled(Strings.of(words, run.training.alphabet))
    probes = draw.probes(_SEARCHED, rng, longest)
    wrong = np.flatnonzero(~measures.model_score(run.model, probes).right)
    return known + probes.take(rng.permutation(wrong))
