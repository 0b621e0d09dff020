"""A sweep's plots, and the page that holds them with its claims, tables and statistics."""

from typing import Any, NamedTuple

import numpy as np

from dmmkit.drawing.pictures.plots import Axis, Series, chart
from dmmkit.drawing.shapes import Group
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.sweeps.results import Sweep, anova_rows, anova_title, summary_rows

_MOST_PLOTS, _MOST_CURVES, _MOST_ROWS = 24, 12, 1000


class Plot(NamedTuple):
    picture: Group
    caption: str


def sweep_plots(sweep: Sweep) -> list[Plot]:
    """Learning curves where sizes vary; otherwise each target's learners, one above another."""
    design, cells = sweep.design, sweep.cells
    targets, learners = design.levels("target"), design.levels("learner")
    bars = "Bars span one standard deviation each way" if design.trials > 1 else "One trial a point"
    curves = len(cells) > len(targets) * len(learners)
    if len(learners) == 1 and len(targets) <= _MOST_CURVES:
        groups, legend = {learners[0]: cells}, "target"
    else:
        groups = {name: [c for c in cells if c["target"] == name] for name in targets[:_MOST_PLOTS]}
        legend = "learner"
    return [
        Plot(_curves(own, legend) if curves else _ranking(own, legend), f"{name}. {bars}.")
        for name, own in groups.items()
        if any(cell["test_error"] is not None for cell in own)
    ]


def _errors(cells: list[dict[str, Any]]) -> tuple[Any, Any, Any]:
    mean, spread = (np.array([c[k] for c in cells], float) for k in ("test_error", "test_error_sd"))
    return mean, np.clip(mean - spread, 0, 1), np.clip(mean + spread, 0, 1)


def _curves(cells: list[dict[str, Any]], legend: str) -> Group:
    by_share = cells[0]["train_fraction"] is not None
    key = "train_fraction" if by_share else "train_size"
    series = []
    for name in list(dict.fromkeys(cell[legend] for cell in cells))[:_MOST_CURVES]:
        own = sorted((cell for cell in cells if cell[legend] == name), key=lambda cell: cell[key])
        series.append(Series(_short(name), [cell[key] for cell in own], *_errors(own)))
    sizes = [cell[key] for cell in cells]
    label = "Share of the strings trained on" if by_share else "Training strings"
    across = Axis(label, log=max(sizes) > 20 * min(sizes), percent=by_share)
    return chart(series, across, Axis("Test error", include=(0,)), 380 + 220j)


def _ranking(cells: list[dict[str, Any]], legend: str) -> Group:
    """Names read best down the side, so here the error runs across and each bar is a series."""
    cells = cells[: 4 * _MOST_CURVES][::-1]
    mean, low, high = _errors(cells)
    spans = [
        Series("", np.linspace(low[row], high[row], 50), np.full(50, row), colour=0)
        for row in range(len(cells))
    ]
    points = Series("", mean, range(len(cells)), style="points", colour=0)
    names = Axis(names=[_short(cell[legend]) for cell in cells])
    size = complex(280, 18 * len(cells) + 10)
    return chart([*spans, points], Axis("Test error", include=(0, 0.5)), names, size)


def _short(name: str) -> str:
    return name if len(name) <= 48 else f"{name[:47]}…"


def sweep_report(sweep: Sweep, plots: list[Plot]) -> str:
    several = 1 < len(sweep.learners) < len(sweep.cells)
    return page(
        "sweep.html.j2",
        sweep=sweep,
        plots=plots,
        learners=summary_rows(sweep.learners) if several else None,
        cells=summary_rows(sweep.cells[:_MOST_ROWS]),
        cut=len(sweep.cells) > _MOST_ROWS,
        anovas=[(anova_title(anova), anova_rows(anova)) for anova in sweep.anovas],
    )
