"""`TrialTable`: the numbers of a sweep's trials, in one array that is sized in advance.

A cell is one target, learner and training size, and trial `t` of cell `c` has the number
`t * cells + c`. The array has an entry for each measure, cell and trial. A yes or no is stored as
1 or 0, so that its mean is a share, and NaN stands where a trial is missing or has no such value.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.experiments.sweeps.design import Design
from dmmkit.experiments.sweeps.trials import Outcome

_STORED = (
    *("train_error", "test_error", "unseen_window_error", "exact", "proved"),
    *("epochs", "converged", "seconds", "balanced_rate", "lopsided", "one_label"),
)
MEASURES = (*_STORED, "train_accuracy", "test_accuracy", "exact_and_proved")
"""What can be asked of the table. The last three are computed from the stored ones. `exact` says
that the extracted machine is the target, and `proved` that the model is proved to compute it.
`lopsided` says that most test strings have one label, and `one_label` that all training strings do.
`balanced_rate` is the harmonic mean of the labels' recalls. `unseen_window_error` is for a target
that reads a window of its last inputs, and is the error on windows that were not trained on."""


class TrialTable:
    def __init__(self, design: Design) -> None:
        self.design = design
        self._values = np.full((len(_STORED), len(design.cells), design.trials), np.nan)
        self.finished = np.zeros(len(design.cells), np.int64)
        self.failed = np.zeros(len(design.cells), np.int64)
        """`finished` and `failed` count the trials of each cell. A failed one is in both."""
        self.failures: dict[int, tuple[int, str]] = {}
        """For each cell in which trials failed, the first of them and its message."""

    def add(self, number: int, outcome: Outcome) -> None:
        trial, cell = divmod(number, len(self.finished))
        self.finished[cell] += 1
        if outcome.failure is not None:
            self.failed[cell] += 1
            failure = trial, " ".join(outcome.failure.split())
            self.failures[cell] = min(self.failures.get(cell, failure), failure)
            return
        proved = None if outcome.evidence is None else outcome.evidence == "proved"
        row = outcome._asdict() | {"proved": proved}
        self._values[:, cell, trial] = np.array([row[name] for name in _STORED], float)

    def values(self, measure: str, cells: Sequence[int]) -> NDArray[np.float64]:
        """Return one of `MEASURES`, for those of the cells' trials that have it."""
        values = self.by_trial(measure, cells)
        return values[~np.isnan(values)]

    def by_trial(self, measure: str, cells: Sequence[int]) -> NDArray[np.float64]:
        """Return a measure with a row for each cell and a column for each trial."""
        if measure == "exact_and_proved":
            return self.by_trial("exact", cells) * self.by_trial("proved", cells)
        if measure.endswith("accuracy"):
            return 1 - self.by_trial(measure.replace("accuracy", "error"), cells)
        return self._values[_STORED.index(measure), list(cells)]

    def statistic(self, name: str, measure: str, cells: Sequence[int]) -> float | None:
        """Return a `mean`, `median`, `min`, `max` or `sd`, or None if the values are too few."""
        values = self.values(measure, cells)
        if name == "sd":
            return float(values.std(ddof=1)) if values.size > 1 else None
        return float(getattr(np, name)(values)) if values.size else None
