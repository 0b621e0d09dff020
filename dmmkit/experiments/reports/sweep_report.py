"""A sweep's plots, and the page that holds them with its claims, tables and statistics.

A sweep runs several trials in each cell, which is one target, learner and training size. A cell's
`Summary` is a dictionary of those three and the means of its trials. Every plot is of test error.
"""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing import text
from dmmkit.drawing.pictures.plots import Axis, Series, chart
from dmmkit.drawing.shapes import Group
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.sweeps.results import Summary, Sweep, summary_rows, without_absolute_paths
from dmmkit.support.phrases import counted

_MOST_PLOTS = 60
"""Nobody would scroll through more plots than this. The summary file has all the numbers."""
_MOST_ROWS = 1000
"""For the same reason, the table of cells ends here."""
_CURVES = 8
"""One plot has at most as many curves as the palette has colours."""
_BARS = 48
"""One ranking has at most this many rows, which about fill a printed page."""
_LOG_RANGE = 20
"""Training sizes that span more than this factor would crowd one end of a linear axis."""
_LONGEST_NAME = 48
"""A name is shortened to this many characters, so that it leaves room for the plot."""
_TRIALS_LINE = re.compile(r'^(\s{0,2}"?trials"?\s*[=:]\s*)[0-9_]+', re.MULTILINE)
"""Matches a line such as `trials = 20`, with all but the number as its group. `--trials` overrides
that line of a sweep file, so the page puts in the number that was run."""

Errors = NDArray[np.float64]


class Plot(NamedTuple):
    picture: Group
    caption: str


def sweep_plots(sweep: Sweep) -> list[Plot]:
    """Draw learning curves if the sizes vary, and otherwise rank each target's learners."""
    sweep = without_absolute_paths(sweep)
    design, cells = sweep.design, sweep.cells
    targets, learners = design.levels("target"), design.levels("learner")
    bars = "Bars span one standard deviation each way" if design.trials > 1 else "One trial a point"
    sizes_vary = len(cells) > len(targets) * len(learners)
    draw, most = (_curves, _CURVES) if sizes_vary else (_ranking, _BARS)
    # Each target gets a plot that compares the learners. With one learner, the targets share one.
    subject, legend = ("learner", "target") if len(learners) == 1 else ("target", "learner")
    parts = []
    for title, own in _grouped(cells, subject).items():
        ranked = _ranked(_grouped(own, legend))
        for first in range(0, len(ranked), most):
            part, caption = dict(ranked[first : first + most]), title
            if len(part) < len(ranked):
                last = first + len(part)
                caption += f": {legend}s {first + 1} to {last} of {len(ranked)}, best first"
            parts.append((part, f"{caption}. {bars}."))
    plots = [Plot(draw(part), caption) for part, caption in parts[:_MOST_PLOTS]]
    if rest := len(parts) - len(plots):
        left_out = f" {counted(rest, 'more plot')} would follow; summary.json has their numbers."
        plots[-1] = Plot(plots[-1].picture, plots[-1].caption + left_out)
    return plots


def _grouped(cells: Sequence[Summary], key: str) -> dict[str, list[Summary]]:
    groups: dict[str, list[Summary]] = {}
    for cell in cells:
        if cell["test_error"] is not None:
            groups.setdefault(cell[key], []).append(cell)
    return groups


def _ranked(groups: dict[str, list[Summary]]) -> list[tuple[str, list[Summary]]]:
    """Put the least error first. Up to `_CURVES` groups keep their order, and so their colours."""
    if len(groups) <= _CURVES:
        return [*groups.items()]
    return sorted(groups.items(), key=lambda item: fmean(cell["test_error"] for cell in item[1]))


def _errors(cells: list[Summary]) -> tuple[Errors, Errors, Errors]:
    """Return the cells' mean test errors, and the lower and upper ends of their bars."""
    mean, spread = (np.array([c[k] for c in cells], float) for k in ("test_error", "test_error_sd"))
    return mean, np.clip(mean - spread, 0, 1), np.clip(mean + spread, 0, 1)


def _curves(groups: dict[str, list[Summary]]) -> Group:
    """Draw a curve of test error against training size for each name."""
    cells = [cell for own in groups.values() for cell in own]
    by_share = cells[0]["train_fraction"] is not None
    key = "train_fraction" if by_share else "train_size"
    series = []
    for name, unordered in groups.items():
        own = sorted(unordered, key=lambda cell: cell[key])
        mean, low, high = _errors(own)
        x = [cell[key] for cell in own]
        series.append(Series(text.shortened(name, _LONGEST_NAME), x, mean, low=low, high=high))
    sizes = [cell[key] for cell in cells]
    label = "Share of the strings trained on" if by_share else "Training strings"
    across = Axis(label, log=max(sizes) > _LOG_RANGE * min(sizes), percent=by_share)
    return chart(series, across, Axis("Test error", include=(0,)), size=380 + 220j)


def _ranking(groups: dict[str, list[Summary]]) -> Group:
    """Draw a row for each name, with its mean error as a point on a horizontal error bar."""
    cells = [own[0] for own in reversed(groups.values())]
    mean, low, high = _errors(cells)
    # A chart's own error bars are vertical, so these are lines, of too many points to get markers.
    spans = [
        Series("", np.linspace(low[row], high[row], 50), np.full(50, row), colour=0)
        for row in range(len(cells))
    ]
    points = Series("", mean, range(len(cells)), style="points", colour=0)
    names = Axis(names=[text.shortened(name, _LONGEST_NAME) for name in reversed(groups)])
    size = complex(280, 18 * len(cells) + 10)  # The width and height in points, at 18 to a row.
    return chart([*spans, points], Axis("Test error", include=(0, 0.5)), names, size)


def sweep_report(sweep: Sweep, plots: list[Plot]) -> str:
    """Return the HTML page of a sweep, given what `sweep_plots` drew."""
    sweep = without_absolute_paths(sweep)
    warnings = sweep.warnings
    if sweep.failed:
        warnings.append(f"{counted(sweep.failed, 'trial')} failed, which no mean or test counts.")
    several = 1 < len(sweep.learners) < len(sweep.cells)  # Else their table would add nothing.
    return page(
        "sweep.html.j2",
        sweep=sweep,
        warnings=warnings,
        source=_TRIALS_LINE.sub(rf"\g<1>{sweep.design.trials}", sweep.design.source, count=1),
        plots=plots,
        learners=summary_rows(sweep.learners) if several else None,
        cells=summary_rows(sweep.cells[:_MOST_ROWS]),
        cut=len(sweep.cells) > _MOST_ROWS,
    )
