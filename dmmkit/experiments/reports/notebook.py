"""The pictures that Jupyter shows for a run and for a sweep."""

from dmmkit.drawing import display, shapes
from dmmkit.drawing.shapes import Group
from dmmkit.experiments.reports.sweep_report import sweep_plots
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.sweeps.results import Sweep


def run_pictures(run: Run) -> list[Group]:
    if run.target is None:
        return [display.machine_picture(run.learned)]
    return [
        display.pair_picture([run.learned, run.target], ("learned", "target"), run.counterexample)
    ]


def sweep_pictures(sweep: Sweep) -> list[Group]:
    return [shapes.captioned(plot.picture, [plot.caption]) for plot in sweep_plots(sweep)]
