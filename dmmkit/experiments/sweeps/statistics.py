"""Tests of significance on a sweep's results: analysis of variance, and Student's paired t-test.

A cell is one target, learner and training size, and those three are the possible factors of an
analysis of variance. Its sums of squares are of type II, so cells may differ in size, as they do
when trials fail. Each is what a weighted fit to the cell means loses without that factor. The fit
has a row for each cell and not for each trial, so its cost does not grow with the trials.

In a paired sweep all learners get the same strings in each trial. Two cells that differ only in
their learner are then compared trial by trial, which takes the luck of the draw out of the test.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmmkit.experiments.sweeps.design import Cell
from dmmkit.experiments.sweeps.table import TrialTable


class Effect(NamedTuple):
    """One row of an ANOVA table: a factor, or the interaction of two."""

    factor: str
    df: int
    mean_square: float
    f: float | None
    """The F ratio. It is None, as is `p`, when the trials of every cell agree exactly."""
    p: float | None


class Anova(NamedTuple):
    measure: str
    target: str | None
    """The one target whose trials these are, or None if the target is a factor."""
    effects: tuple[Effect, ...]
    error_df: int
    error_mean_square: float

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"effects": [effect._asdict() for effect in self.effects]}


class Pair(NamedTuple):
    """The paired test of `learner` against another, named by the first cell of each side."""

    target: str
    train_size: int
    learner: str
    against: str
    trials: int
    """The number of trials in which both sides have the measure."""
    difference: float
    """The mean of the first side less the second."""
    t: float | None
    """None, as is `p`, when every trial has the same difference."""
    p: float | None


def varying_factors(cells: Sequence[Cell]) -> list[str]:
    """Name the factors that have more than one level among some cells."""
    factors = [name for name in ("learner", "target") if len({getattr(c, name) for c in cells}) > 1]
    # With no sizes in the file each target has its own, which does not make size a factor.
    has_sizes = len(cells) > len({(cell.target, cell.learner) for cell in cells})
    return [*factors, "size"] if has_sizes else factors


def anovas(table: TrialTable) -> list[Anova]:
    """Analyse the test error of the whole sweep or, if all three factors vary, of each target."""
    groups = [list(range(len(table.design.cells)))]
    if len(varying_factors(table.design.cells)) > 2:
        groups = list(table.design.levels("target").values())
    return [found for group in groups if (found := anova(table, "test_error", group))]


def anova(table: TrialTable, measure: str, positions: Sequence[int]) -> Anova | None:
    """Analyse some cells. Return None if no factor varies, or no cell has two values."""
    from scipy.special import fdtrc as f_upper_tail

    samples = {each: table.values(measure, [each]) for each in positions}
    samples = {each: values for each, values in samples.items() if values.size}
    cells = [table.design.cells[each] for each in samples]
    factors, counts = varying_factors(cells), np.array([*map(len, samples.values())])
    error_df = int(counts.sum()) - len(counts)
    if not error_df or len(factors) not in (1, 2):
        return None
    means = np.array([values.mean() for values in samples.values()])
    # The mean square within cells. One of equal values is skipped, lest rounding give it a spread.
    error = float(sum(v.size * v.var() for v in samples.values() if np.ptp(v))) / error_df

    def fit(names: Sequence[str]) -> tuple[float, int]:
        """Fit an additive model of these factors. Return its residual and its rank."""
        levels = [np.array([getattr(cell, name) for cell in cells]) for name in names]
        indicators = (each[:, None] == np.unique(each) for each in levels)
        matrix, weights = np.column_stack([np.ones(len(cells)), *indicators]), np.sqrt(counts)
        solution, _, rank, _ = np.linalg.lstsq(matrix * weights[:, None], means * weights)
        return float(counts @ (means - matrix @ solution) ** 2), int(rank)

    residual, rank = fit(factors)
    explained = {}  # For each effect, its sum of squares and its degrees of freedom.
    for name in factors:
        without, lower_rank = fit([other for other in factors if other != name])
        explained[name] = max(without - residual, 0), rank - lower_rank
    explained["interaction"] = residual, len(cells) - rank
    effects = []
    for name, (squares, df) in explained.items():
        if df > 0:
            f = squares / df / error if error else None
            p = None if f is None else float(f_upper_tail(df, error_df, f))
            effects.append(Effect(name, df, squares / df, f, p))
    target = None if "target" in factors else cells[0].target
    return Anova(measure, target, tuple(effects), error_df, error)


def pairs(table: TrialTable) -> list[Pair]:
    """Test each learner's test error against the first learner's, for each target and size."""
    firsts: dict[tuple[str, float], int] = {}  # The first learner's cell, by target and size.
    found = []
    for position, cell in enumerate(table.design.cells):
        first = firsts.setdefault((cell.target, cell.size), position)
        if first != position and (pair := paired(table, "test_error", [position], [first])):
            found.append(pair)
    return found


def paired(table: TrialTable, measure: str, positions: list[int], others: list[int]) -> Pair | None:
    """Test some cells against their partners in `others`. Return None if no trial has both."""
    from scipy.special import stdtr as t_lower_tail

    gaps = table.by_trial(measure, positions) - table.by_trial(measure, others)
    gaps = gaps[~np.isnan(gaps)]
    if not gaps.size:
        return None
    t = p = None
    # Differences that are equal but for rounding have no spread, and so no t.
    if not np.allclose(gaps, gaps[0], rtol=1e-9, atol=0):
        t = float(gaps.mean() / gaps.std(ddof=1) * np.sqrt(gaps.size))
        p = float(2 * t_lower_tail(gaps.size - 1, -abs(t)))
    cell, other = table.design.cells[positions[0]], table.design.cells[others[0]]
    names = cell.target, cell.train_size, cell.learner, other.learner
    return Pair(*names, gaps.size, float(gaps.mean()), t, p)
