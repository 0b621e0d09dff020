"""`sweep`: run the trials that a folder lacks, then write its summary, plots and report."""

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
from dmmkit.support import files, folders, numbers, progress
from dmmkit.support.files import PathLike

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
    """Run every learner on every target at every size, as a TOML file or a dictionary says.

    In a folder that holds this same sweep, only the trials that are missing or failed are run. One
    that holds anything else in its way is refused, unless `force` starts it afresh. Trials run on
    all cores, on `workers`, or on the Dask cluster whose `scheduler` has that address. `trials`
    replaces the file's count.
    """
    return swept(file, ("sweep", file), out, trials, workers, scheduler, force)


def swept(
    file: PathLike | Mapping[str, object],
    invocation: tuple[str, object],
    out: PathLike | None,
    trials: int | None,
    workers: int | None,
    scheduler: str | None,
    force: bool,
) -> Sweep:
    """`invocation` is the command and its argument, for the page to repeat."""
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
        verb, argument = invocation
        named = Path(file).absolute() if argument is file else argument
        words = verb, named, "-o", folder.absolute(), "--trials", plan.design.trials
        command = shlex.join(map(str, ("dmmkit", *words)))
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
    """The rows come first, so that none outlives the design that says whose they are."""
    plots = [path.name for path in folder.glob("*.svg") if _PLOT.fullmatch(path.name)]
    return folders.present(folder, [TRIALS_FILE, _SUMMARY, _REPORT, *plots, DESIGN_FILE])


def _continued(folder: Path, design: Design) -> Design:
    """The design, with room for any further trials that the folder has of it."""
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
    """The system releases the lock when its process ends, however it ends."""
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
    summary = {"format": f"{FORMAT}-summary", "version": VERSION} | result.to_json()
    files.write(folder / _SUMMARY, json.dumps(summary, indent=1) + "\n")
