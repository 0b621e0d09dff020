"""One trial of a sweep: what a worker is given, and the row that it sends back.

A cell is one target, learner and training size, and has a `Job`. A trial trains and scores once, as
`learn` would with the trial's seed. Trial `t` of job `j` has the number `t * len(jobs) + j`.
"""

import hashlib
import pickle
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from dmmkit.errors import DmmkitError
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.runs.training import Trainer

_LONGEST_FAILURE = 500
"""A failure's message is cut at this many characters, since it is a field of a CSV row."""


class Outcome(NamedTuple):
    """The columns of a trial's row, after those that name it. None is an empty field."""

    seed: int
    train_error: float | None = None
    test_error: float | None = None
    unseen_window_error: float | None = None
    """For a function of a window of last inputs, the error on windows that were not trained on."""
    exact: bool | None = None
    """Whether the extracted machine is the target."""
    evidence: str | None = None
    """Whether it is "proved", "tested" or "refuted" that the model computes that machine."""
    learned_states: int | None = None
    epochs: int | None = None
    converged: bool | None = None
    train_seconds: float | None = None
    seconds: float | None = None
    failure: str | None = None
    balanced_rate: float | None = None
    """The harmonic mean of the labels' recalls on the test strings."""
    lopsided: bool | None = None
    """Whether most test strings have one label."""
    one_label: bool | None = None
    """Whether all training strings have one label."""


@dataclass(frozen=True)
class Job:
    """All that the trials of one cell need."""

    identity: str
    """What the seeds depend on. In a paired sweep, cells that differ in the learner share it."""
    spec: RunSpec
    """The target, and how strings are drawn from it."""
    trainer: Trainer
    extract: bool

    def seed(self, trial: int) -> int:
        """Derive a seed from what the trial is, and not from its place or its worker."""
        return int.from_bytes(hashlib.sha256(f"{self.identity} {trial}".encode()).digest()[:4])

    def run(self, trial: int) -> Outcome:
        """Run one trial. Whatever goes wrong becomes its `failure`, so that the sweep goes on."""
        began, seed = time.perf_counter(), self.seed(trial)
        try:
            outcome = self._outcome(seed)
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, DmmkitError) else f"{type(error).__name__}: "
            outcome = Outcome(seed, failure=f"{kind}{error}"[:_LONGEST_FAILURE] or "Failed.")
        return outcome._replace(seconds=round(time.perf_counter() - began, 6))

    def _outcome(self, seed: int) -> Outcome:
        fit = self.spec.fit(self.trainer, self.spec.strings.split(seed), seed)
        unseen = fit.unseen_window_accuracy
        outcome = Outcome(
            seed,
            train_error=fit.train_score.error,
            test_error=fit.test_score.error,
            unseen_window_error=None if unseen is None else 1 - unseen,
            epochs=fit.epochs,
            converged=fit.converged,
            train_seconds=round(fit.train_seconds, 6),
            balanced_rate=fit.balanced_rate,
            lopsided=fit.test_score.lopsided,
            one_label=len(fit.train_score.totals) == 1,
        )
        if not self.extract:
            return outcome
        run = self.spec.extracted(fit)
        return outcome._replace(
            exact=run.equivalent, evidence=run.evidence, learned_states=run.learned_states
        )


Finished = list[tuple[int, Outcome]]
"""Trials that have ended, each with its number."""


def run_trials(jobs: tuple[Job, ...], numbers: list[int]) -> Finished:
    return [(number, jobs[number % len(jobs)].run(trial=number // len(jobs))) for number in numbers]


def run_packed(packed: bytes, numbers: list[int]) -> Finished:
    """Run trials in a worker. The sweep's own process pickled the jobs, which are cached here."""
    return run_trials(_unpacked(packed), numbers)


_unpacked = lru_cache(maxsize=1)(pickle.loads)
