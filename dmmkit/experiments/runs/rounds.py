"""Train, extract and compare; and on request go round again with counterexamples."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from dmmkit import limits
from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.data.strings import Strings
from dmmkit.experiments.runs import measures
from dmmkit.experiments.runs.measures import Target
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.training import Trainer
from dmmkit.experiments.sampling.population import Population
from dmmkit.experiments.sampling.selection import Split, labelled
from dmmkit.extraction.extract import extract
from dmmkit.models.protocols import Model
from dmmkit.support import progress

_SEARCHED = 4000


def train(
    trainer: Trainer, split: Split, target: Target | None, seed: int, method: str, **about: Any
) -> Run:
    """`about` holds the fields of `Run` that only describe it."""
    return Run(
        learner=trainer.name,
        settings=trainer.settings,
        seed=seed,
        target=target,
        training=split.training,
        testing=split.testing,
        **_fitted(trainer, split.training, seed, method),
        **about,
    )


def _fitted(
    trainer: Trainer, sample: Sample, seed: int, method: str, earlier: Model | None = None
) -> dict[str, Any]:
    began = time.perf_counter()
    with progress.task(f"Training {trainer.name}"):
        model = trainer.fit(sample, seed, earlier)
    trained = time.perf_counter()
    with progress.task("Extracting its machine"):
        extraction = extract(model, training=sample, seed=seed, method=method)
    return {
        "model": model,
        "extraction": extraction,
        "train_seconds": trained - began,
        "extract_seconds": time.perf_counter() - trained,
    }


def refine(run: Run, trainer: Trainer, method: str) -> Run:
    """Add counterexamples and train on, until the machine is the target or the rounds run out.

    Each round may add twice the strings of the one before, so a near miss costs few labels and a
    far one few rounds. A string that joins the training set leaves the test set.
    """
    assert run.target is not None
    target, rng = run.target, np.random.default_rng([run.seed, 2])
    pool = Population(target.alphabet, 1, run.longest_trained + 2)
    first_size, end = len(run.training), time.monotonic() + limits.REFINE_SECONDS.value
    with progress.task("Refining") as task:
        for done in range(limits.REFINEMENTS.value):
            if (run.equivalent and run.evidence != "refuted") or time.monotonic() > end:
                break
            task.note = f"(round {done + 1})"
            added = _not_among(_counterexamples(run, target, pool, rng), run.training.strings)
            training = run.training + labelled(target, added[: 2**done])
            unseen = _first_seen(training.strings, run.testing.strings)
            # With nothing new to say, the fault lies in the model: train another from scratch.
            earlier = run.model if len(added) else None
            fitted = _fitted(trainer, training, run.seed + done + 1, method, earlier)
            fitted["train_seconds"] += run.train_seconds
            fitted["extract_seconds"] += run.extract_seconds
            testing = run.testing.take(unseen)
            run = replace(run, training=training, testing=testing, refinements=done + 1, **fitted)
    return replace(run, extra_labels=len(run.training) - first_size)


def _counterexamples(
    run: Run, target: Target, pool: Population, rng: np.random.Generator
) -> Strings:
    """The shortest one for the machine, then strings that the model itself gets wrong."""
    known = [word for word in (run.counterexample, run.model_counterexample) if word is not None]
    drawn = pool.draw(min(_SEARCHED, pool.size), rng)
    wrong = drawn.take(~measures.correct(run.model, labelled(target, drawn)))
    return Strings.of(known, target.alphabet) + wrong.take(rng.permutation(len(wrong)))


def _first_seen(earlier: Strings, later: Strings) -> Any:
    """Which of the later strings are new."""
    return (first_occurrences(earlier + later) == np.arange(len(earlier + later)))[len(earlier) :]


def _not_among(strings: Strings, known: Strings) -> Strings:
    return strings.take(_first_seen(known, strings))
