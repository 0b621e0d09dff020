"""Analysis of variance of a sweep's results, with one or two factors.

A cell is one target, learner and training size, and those three are the possible factors. The sums
of squares are of type II, so cells may differ in size, as they do when trials fail. Each is what a
weighted fit to the cell means loses without that factor. The fit has a row for each cell and not
for each trial, so its cost does not grow with the trials.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.experiments.sweeps.design import Design
from dmmkit.experiments.sweeps.table import TrialTable

_FACTORS = ("learner", "target", "size")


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


def anovas(table: TrialTable, measure: str = "test_error") -> list[Anova]:
    """Analyse the whole sweep or, when all three factors vary, each target by itself."""
    cells = table.design.cells
    groups = [list(range(len(cells)))]
    if len(varying_factors(table.design, groups[0])) == len(_FACTORS):
        targets = table.design.levels("target")
        groups = [[i for i in groups[0] if cells[i].target == target] for target in targets]
    return [found for group in groups if (found := anova(table, measure, group))]


def varying_factors(design: Design, cells: Sequence[int]) -> list[str]:
    """Name the factors that have more than one level among some cells."""
    chosen = [design.cells[cell] for cell in cells]
    pairs = {(cell.target, cell.learner) for cell in chosen}
    varies = {
        "learner": len({cell.learner for cell in chosen}) > 1,
        "target": len({cell.target for cell in chosen}) > 1,
        # With no sizes in the file each target has its own, which does not make size a factor.
        "size": len({(cell.target, cell.learner, cell.size) for cell in chosen}) > len(pairs),
    }
    return [name for name in _FACTORS if varies[name]]


def anova(table: TrialTable, measure: str, cells: Sequence[int]) -> Anova | None:
    """Analyse some cells. Return None if no factor varies, or no cell has two values."""
    from scipy.special import fdtrc

    samples = {cell: values for cell in cells if (values := table.values(measure, [cell])).size}
    factors = varying_factors(table.design, list(samples))
    counts = np.array([values.size for values in samples.values()])
    error_df = int(counts.sum()) - len(counts)
    if not error_df or len(factors) not in (1, 2):
        return None
    means = np.array([values.mean() for values in samples.values()])
    # A cell of equal values is skipped, so that rounding does not give it a spread.
    spreads = (((v - v.mean()) ** 2).sum() for v in samples.values() if v.min() < v.max())
    error = float(sum(spreads)) / error_df
    chosen = [table.design.cells[cell] for cell in samples]
    columns = {name: _indicators([getattr(cell, name) for cell in chosen]) for name in factors}

    def fit(names: Sequence[str]) -> tuple[float, int]:
        """Fit an additive model of these factors. Return its residual and its rank."""
        weights = np.sqrt(counts)
        matrix = np.column_stack([np.ones(len(means)), *(columns[name] for name in names)])
        solution, _, rank, _ = np.linalg.lstsq(matrix * weights[:, None], means * weights)
        return float(counts @ (means - matrix @ solution) ** 2), int(rank)

    def effect(name: str, squares: float, df: int) -> Effect:
        mean_square = max(squares, 0) / df
        f = mean_square / error if error else None
        return Effect(
            name, df, mean_square, f, None if f is None else float(fdtrc(df, error_df, f))
        )

    residual, rank = fit(factors)
    effects = []
    for name in factors:
        without, lower_rank = fit([other for other in factors if other != name])
        if rank > lower_rank:
            effects.append(effect(name, without - residual, rank - lower_rank))
    if len(means) > rank:
        effects.append(effect("interaction", residual, len(means) - rank))
    target = None if "target" in factors else chosen[0].target
    return Anova(measure, target, tuple(effects), error_df, error)


def _indicators(levels: list[str | float]) -> NDArray[np.bool_]:
    """Return a matrix with a column for each different level, which marks the cells at it."""
    distinct, codes = np.unique(levels, return_inverse=True)
    return codes[:, None] == np.arange(len(distinct))
