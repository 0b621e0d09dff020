"""Student's paired t-test, for sweeps whose learners all get the same strings in each trial.

A cell is one target, learner and training size. Two cells that differ only in their learner are
compared trial by trial, which takes the luck of the draw out of the difference.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmmkit.experiments.sweeps.table import TrialTable


class Paired(NamedTuple):
    trials: int
    """The number of trials in which both sides have the measure."""
    difference: float
    """The mean of the first side less the second."""
    t: float | None
    """None, as is `p`, when every trial has the same difference."""
    p: float | None


class LearnerPair(NamedTuple):
    target: str
    train_size: int
    learner: str
    against: str
    test: Paired

    def to_json(self) -> dict[str, object]:
        names = {name: value for name, value in self._asdict().items() if name != "test"}
        return names | self.test._asdict()


def pairs(table: TrialTable) -> list[LearnerPair]:
    """Test each learner's test error against the first learner's, for each target and size."""
    cells, found = table.design.cells, []
    firsts: dict[tuple[str, float], int] = {}
    for position, cell in enumerate(cells):
        first = firsts.setdefault((cell.target, cell.size), position)
        if first != position and (test := paired(table, "test_error", [position], [first])):
            found.append(
                LearnerPair(cell.target, cell.train_size, cell.learner, cells[first].learner, test)
            )
    return found


def paired(
    table: TrialTable, measure: str, cells: Sequence[int], others: Sequence[int]
) -> Paired | None:
    """Test each of `cells` against its partner in `others`. Return None if no trial has both."""
    from scipy.special import stdtr

    gaps = table.by_trial(measure, cells) - table.by_trial(measure, others)
    if not (gaps := gaps[~np.isnan(gaps)]).size:
        return None
    # Differences that are equal but for rounding have no spread, and so no t.
    if np.allclose(gaps, gaps[0], rtol=1e-9, atol=0):
        return Paired(gaps.size, float(gaps.mean()), None, None)
    t = float(gaps.mean() / gaps.std(ddof=1) * np.sqrt(gaps.size))
    return Paired(gaps.size, float(gaps.mean()), t, float(2 * stdtr(gaps.size - 1, -abs(t))))
