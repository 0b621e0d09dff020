"""`learn --refine`: training again with counterexamples, until the machine is the target.

A run has a trained model, a machine extracted from it, and the target that both should equal. Each
round takes the run's counterexamples and searches for more strings that the model gets wrong. It
adds some to the training set with the target's labels, and trains and extracts again. A round may
add twice as many strings as the one before, so a model that is nearly right costs few labels, and
one that is far off costs few rounds. `run.counterexample` tells the machine from the target, and
`run.model_counterexample` tells it from the model.
"""

from dataclasses import replace

import numpy as np

from dmmkit import limits
from dmmkit.data.strings import Strings
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.scores import model_score
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.sampling.balanced import Balanced
from dmmkit.experiments.sampling.draw import Draw, Split
from dmmkit.experiments.sampling.population import Population, is_new
from dmmkit.experiments.sampling.target import Target
from dmmkit.support import progress
from dmmkit.support.phrases import counted

_SEARCHED_STRINGS = 4000
"""How many strings a round searches for the model's errors. More find rarer errors, more slowly."""
_EXTRA_LENGTH = 2
"""The search goes this far past the training lengths, in case all shorter strings are used up."""
_MOST_RESTARTS = 4
"""Refining gives up after this many rounds in a row that find no new string to add."""


def refined(spec: RunSpec, first: Run) -> Run:
    """Refine the `first` run. A string that joins the training set leaves the test set."""
    assert isinstance(spec.strings, Draw)  # It is the plan for drawing strings from a machine.
    target, longest = spec.strings.target, first.longest_trained + _EXTRA_LENGTH
    population = replace(spec.strings.population, max_length=longest)
    rng = np.random.default_rng([spec.seed, 2])  # A stream apart from the one that drew strings.
    train_seconds, extract_seconds = first.train_seconds, first.extract_seconds
    run, rounds, restarts, trained_symbols = first, 0, 0, 0
    with progress.task("Refining") as task:
        while not _is_done(run) and restarts < _MOST_RESTARTS:
            if rounds >= limits.REFINEMENTS.value or trained_symbols >= limits.REFINE_SYMBOLS.value:
                break
            task.note = f"(round {rounds + 1})"
            words = [w for w in (run.counterexample, run.model_counterexample) if w is not None]
            found = target.labelled(Strings.of(words, run.training.alphabet))
            searched = target.labelled(_searched(target, population, rng))
            wrong = np.flatnonzero(~model_score(run.model, searched).right)
            found += searched.take(rng.permutation(wrong))
            new = found.take(is_new(found.strings, run.training.strings))
            added = new.take(slice(2**rounds))
            testing = run.testing.take(is_new(run.testing.strings, added.strings))
            # With no new string, the fault lies in the model, so another is trained from scratch.
            earlier = run.model if len(added) else None  # Training goes on from this model.
            restarts = 0 if len(added) else restarts + 1
            rounds += 1
            split = Split(run.training + added, testing)
            run = spec.extracted(spec.fit(first.trainer, split, spec.seed + rounds, earlier))
            train_seconds += run.train_seconds
            extract_seconds += run.extract_seconds
            trained_symbols += len(run.training.strings.symbols)
    extra = len(run.training) - len(first.training)
    ending = "" if _is_done(run) else ", and stopped at its limit"
    note = f"Refining added {counted(extra, 'extra label')} in {counted(rounds, 'round')}{ending}."
    return replace(
        run,
        seed=first.seed,
        notes=(*first.notes, note),
        train_seconds=train_seconds,
        extract_seconds=extract_seconds,
        extra_labels=extra,
        refinements=rounds,
    )


def _searched(target: Target, population: Population, rng: np.random.Generator) -> Strings:
    """Draw strings to try the model on, from the `population` of all in a range of lengths."""
    count = min(_SEARCHED_STRINGS, population.size)
    # A target that only remembers its recent signals, or is slow to list, gets a uniform draw.
    if not target.machine.has_only_delay_lines and target.is_small:
        pool = Balanced(target.minimal, population)
        if pool.is_quick:  # First come strings that take every transition, then some of each label.
            taken = target.cover.draw(population, rng)
            return taken + pool.draw(count, rng, avoid=taken)
    return population.draw(count, rng)


def _is_done(run: Run) -> bool:
    """Whether the machine is the target, and the model is not known to differ from the machine."""
    return bool(run.equivalent) and run.evidence != "refuted"
