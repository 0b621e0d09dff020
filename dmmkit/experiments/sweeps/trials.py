"""One trial: what a worker is given, and the row that it sends back."""

import hashlib
import pickle
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from dmmkit.analysis.compare import compare
from dmmkit.data.sample import Sample
from dmmkit.errors import DmmkitError
from dmmkit.experiments.runs import measures
from dmmkit.experiments.runs.measures import Target
from dmmkit.experiments.runs.training import Trainer
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.extraction.extract import extract


class Outcome(NamedTuple):
    """The columns of a trial's row, after those that name it. None is an empty field."""

    seed: int
    train_error: float | None = None
    test_error: float | None = None
    unseen_window_error: float | None = None
    exact: bool | None = None
    evidence: str | None = None
    learned_states: int | None = None
    epochs: int | None = None
    converged: bool | None = None
    train_seconds: float | None = None
    seconds: float | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Job:
    """All that the trials of one cell need."""

    identity: str
    source: Target | Sample
    trainer: Trainer
    selection: Selection
    extract: bool
    extract_seconds: float | None

    def seed(self, trial: int) -> int:
        """It depends on what the trial is, and not on its place in the sweep or its worker."""
        return int.from_bytes(hashlib.sha256(f"{self.identity} {trial}".encode()).digest()[:4])

    def run(self, trial: int) -> Outcome:
        began, seed = time.perf_counter(), self.seed(trial)
        found: dict[str, Any] = {}
        try:
            self._measure(seed, found)
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, DmmkitError) else f"{type(error).__name__}: "
            found = {"failure": f"{kind}{error}"[:500] or "Failed."}
        return Outcome(seed, seconds=round(time.perf_counter() - began, 6), **found)

    def _measure(self, seed: int, found: dict[str, Any]) -> None:
        training, testing, _ = self.selection.split(self.source, seed, self.trainer.is_paper)
        began = time.perf_counter()
        model = self.trainer.fit(training, seed)
        found["train_seconds"] = round(time.perf_counter() - began, 6)
        wrong = ~measures.correct(model, testing)
        unseen = measures.unseen_windows(self.source, training.strings, testing.strings)
        found["train_error"] = measures.share(~measures.correct(model, training))
        found["test_error"] = measures.share(wrong)
        found["unseen_window_error"] = measures.share(wrong[unseen])
        if (history := getattr(model, "history", None)) is not None:
            found.update(epochs=history.epochs, converged=bool(history.converged))
        if self.extract:
            result = extract(model, training=training, seed=seed, seconds=self.extract_seconds)
            found.update(evidence=result.evidence, learned_states=result.learned_states)
            if not isinstance(self.source, Sample):
                found["exact"] = compare(result.learned, self.source).equivalent


Finished = list[tuple[int, Outcome]]


def run_trials(jobs: tuple[Job, ...], numbers: list[int]) -> Finished:
    return [(number, jobs[number % len(jobs)].run(number // len(jobs))) for number in numbers]


def run_packed(packed: bytes, numbers: list[int]) -> Finished:
    """A worker's task. The jobs come pickled by the sweep's own process, and are unpacked once."""
    return run_trials(_unpacked(packed), numbers)


_unpacked = lru_cache(maxsize=1)(pickle.loads)
