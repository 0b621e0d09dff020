"""`sweep`: run the trials that a folder lacks, then write its summary, plots and report.

The sweep file is read into a plan, whose design has a fingerprint: a hash of all that the trials
depend on. A folder with the same fingerprint is resumed, and one with another is refused unless it
is forced. The journal records each trial as it ends, and a lock keeps a second sweep out meanwhile.
"""

import json
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from dmmkit.drawing.backends.svg import svg_text
from dmmkit.errors import FileError, UsageError
from dmmkit.experiments import reports
from dmmkit.experiments.sweeps import scheduling
from dmmkit.experiments.sweeps.design import Design
from dmmkit.experiments.sweeps.journal import (
    DESIGN_FILE,
    FORMAT,
    TRIALS_FILE,
    VERSION,
    Journal,
    read_design,
    write_design,
)
from dmmkit.experiments.sweeps.plan import Plan, read_plan
from dmmkit.experiments.sweeps.results import Sweep
from dmmkit.experiments.sweeps.sharing import without_absolute_paths
from dmmkit.support import files, folders, numbers, progress
from dmmkit.support.files import PathLike
from dmmkit.support.shared_paths import shared_path

_SUMMARY, _REPORT, _LOCK = "summary.json", "report.html", ".sweep.lock"
_PLOT = re.compile(r"test-error-\d+\.svg")


def sweep(
    file: PathLike | Mapping[str, object],
    out: PathLike | None = None,
    *,
    trials: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Sweep:
    """Run every learner on every target at every training size, several times each.

    Parameters
    ----------
    file : path or mapping
        A TOML file, or a dictionary of the same keys, such as `targets`, `learners`, `train_sizes`,
        `trials` and `claims`.
    out : path, optional
        A folder for the trials, the summary, the plots and the report. If it holds this same sweep,
        only the trials that are missing or failed are run. By default nothing is kept.
    trials : int, optional
        The number of trials for each target, learner and size, in place of the file's.
    workers : int, optional
        The number of processes. By default there is one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose cluster then runs the trials.
    force : bool, default False
        Discard the results in `out`, and start afresh.

    Returns
    -------
    Sweep
        The means and statistics. A trial that fails is recorded in it, and raises nothing.

    Raises
    ------
    UsageError
        If a key or a value of the file is wrong, or the scheduler cannot be reached.
    FileError
        If a file cannot be read, or `out` holds another sweep and `force` is false.

    Examples
    --------
    >>> plan = {"targets": ["tomita-4"], "learners": ["rpni"], "train_sizes": [10, 200]}
    >>> dmmkit.sweep(plan, trials=2, workers=1).headline
    '4 trials in 2 cells.'
    """
    return run_sweep(file, None, out, trials, workers, scheduler, force)


def run_sweep(
    file: PathLike | Mapping[str, object],
    experiment: str | None,
    out: PathLike | None,
    trials: int | None,
    workers: int | None,
    scheduler: str | None,
    force: bool,
) -> Sweep:
    """Do the work of `sweep`. If `reproduce` calls, `experiment` is the name that it was given."""
    if workers is not None and scheduler is not None:
        raise UsageError("A cluster brings its own workers: give workers or a scheduler, not both.")
    if workers is not None:
        numbers.whole(workers, "The number of workers", 1)
    plan = read_plan(file, trials)
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            return replace(_run(plan, Path(scratch), workers, scheduler, False), folder=None)
    folder = folders.usable(out)
    if force:
        folders.refuse_replacing([file, *plan.inputs], [folder / n for n in _own_files(folder)])
    else:
        plan = plan._replace(design=_continued(folder, plan.design))
    if not isinstance(file, Mapping):
        words = ["sweep", shared_path(file)] if experiment is None else ["reproduce", experiment]
        words += ["-o", shared_path(folder), "--trials", str(plan.design.trials)]
        command = shlex.join(["dmmkit", *words])
        plan = plan._replace(design=replace(plan.design, command=command))
    return _run(plan, folder, workers, scheduler, force)


def _run(plan: Plan, folder: Path, workers: int | None, address: str | None, force: bool) -> Sweep:
    with ExitStack() as stack:
        client = None if address is None else stack.enter_context(scheduling.connect(address))
        stack.enter_context(_locked(folder))
        if force:
            for name in _own_files(folder):
                (folder / name).unlink()
        design = _continued(folder, plan.design)  # Another sweep may have ended meanwhile.
        write_design(folder, design)
        journal = Journal(folder, design, retrying=True)
        resumed = int(journal.table.finished.sum())
        left = design.total - resumed
        backlog = scheduling.Backlog(plan.jobs, journal.missing())
        with progress.task("Trials", left) as task:
            for finished in scheduling.results(backlog, left, workers, client):
                journal.append(finished)
                task.done += len(finished)
                task.note = f"({resumed + task.done:,.0f} of {design.total:,})"
        result = Sweep(journal.table, folder, resumed)
        with progress.task("Writing the report"):
            journal.sort()
            _write_results(result, folder)
        return result


def _own_files(folder: Path) -> list[str]:
    """List a sweep's files in the order of deletion, so that no row outlives its design."""
    plots = [path.name for path in folder.glob("*.svg") if _PLOT.fullmatch(path.name)]
    return folders.present(folder, [TRIALS_FILE, _SUMMARY, _REPORT, *plots, DESIGN_FILE])


def _continued(folder: Path, design: Design) -> Design:
    """Refuse a folder that holds something else, and keep any extra trials that it has."""
    taken = _own_files(folder)
    if DESIGN_FILE in taken and (earlier := read_design(folder)).fingerprint == design.fingerprint:
        begun = Journal(folder, earlier).trials_begun if earlier.trials > design.trials else 0
        if begun <= design.trials:
            return design
        note = f"The folder has {begun:,} trials in each cell, and all are kept."
        return replace(design, trials=begun, notes=(*design.notes, note))
    if taken:
        held = f"a {taken[0]} that is not this sweep's"
        if DESIGN_FILE in taken:
            held = "a different sweep: its file, a target, a learner or dmmkit has changed"
        raise FileError(
            f"{folder} holds {held}. Name another folder, or start afresh in this one with --force "
            "(force=True in Python)."
        )
    return design


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other sweeps out. The system releases the lock however the process ends."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, blocking=False):
            yield
    except Timeout:
        raise FileError(f"Another sweep is running in {folder}.") from None
    except OSError as error:
        raise FileError(f"The sweep in {folder} cannot go on: {error}.") from error


def _write_results(result: Sweep, folder: Path) -> None:
    plots = reports.sweep_report.sweep_plots(result)
    for number, plot in enumerate(plots, 1):
        files.write(folder / f"test-error-{number}.svg", svg_text(plot.picture))
    files.write(folder / _REPORT, reports.sweep_report.sweep_report(result, plots))
    summary: dict[str, object] = {"format": f"{FORMAT}-summary", "version": VERSION}
    summary |= without_absolute_paths(result).to_json()
    files.write(folder / _SUMMARY, json.dumps(summary, indent=1) + "\n")
