"""`sweep`: run the trials that a folder lacks, then write its summary, plots and report.

A sweep trains every learner on every target at every training size. Each such combination is a
cell, and is run several times with different seeds, in trials.

The sweep file is read into a design, which has a fingerprint: a hash of all that the trials
depend on, but not of their number. A folder with the same one is resumed, and one with another is
refused unless it is forced. The `Journal` writes a row for each trial as it ends.
"""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dmmkit.drawing.backends.svg import svg_text
from dmmkit.errors import FileError, UsageError
from dmmkit.experiments import papers, reports
from dmmkit.experiments.sweeps import journal, scheduling
from dmmkit.experiments.sweeps.design import Design
from dmmkit.experiments.sweeps.journal import DESIGN_FILE, TRIALS_FILE, Journal
from dmmkit.experiments.sweeps.plan import read_plan
from dmmkit.experiments.sweeps.results import Sweep, without_absolute_paths
from dmmkit.experiments.sweeps.scheduling import Backlog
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
    if workers is not None and scheduler is not None:
        raise UsageError("A cluster brings its own workers: give workers or a scheduler, not both.")
    if workers is not None:
        numbers.whole(workers, "The number of workers", least=1)
    design, jobs, inputs = read_plan(file, trials)  # A job is a cell, and an input is a file.
    with ExitStack() as stack:
        folder = folders.usable(stack.enter_context(TemporaryDirectory()) if out is None else out)
        if force:
            folders.refuse_replacing([file, *inputs], [folder / n for n in _own_files(folder)])
        else:  # A folder that is refused is left untouched, without so much as a lock in it.
            _earlier_design(folder, design)
        client = None if scheduler is None else stack.enter_context(scheduling.connect(scheduler))
        stack.enter_context(_locked(folder))
        if force:
            for name in _own_files(folder):
                (folder / name).unlink()
        design = _with_earlier_trials(folder, design)
        if out is not None and not isinstance(file, Mapping):
            design = replace(design, command=_command(Path(file), folder, design.trials))
        journal.write_design(folder, design)
        record = Journal(folder, design, retrying=True)  # A trial that failed counts as missing.
        resumed = int(record.table.finished.sum())
        backlog, left = Backlog(jobs, record.missing()), design.total - resumed
        with progress.task("Trials", left) as task:
            for finished in scheduling.results(backlog, left, workers, client):
                record.append(finished)
                task.done += len(finished)
                task.note = f"({resumed + task.done:,.0f} of {design.total:,})"
        result = Sweep(record.table, None if out is None else folder, resumed)
        if out is not None:
            with progress.task("Writing the report"):
                record.sort()
                _write_results(without_absolute_paths(result), folder)
        return result


def _command(file: Path, folder: Path, trials: int) -> str:
    """Return the command that repeats a sweep. A file that ships with dmmkit goes by its name."""
    is_bundled = file.parent == Path(papers.__file__).parent
    words = ["reproduce", file.stem] if is_bundled else ["sweep", shared_path(file)]
    return shlex.join(["dmmkit", *words, "-o", shared_path(folder), "--trials", str(trials)])


def _own_files(folder: Path) -> list[str]:
    """List a sweep's files in the order of deletion, so that no row outlives its design."""
    plots = [path.name for path in folder.glob("*.svg") if _PLOT.fullmatch(path.name)]
    return folders.present(folder, [TRIALS_FILE, _SUMMARY, _REPORT, *plots, DESIGN_FILE])


def _earlier_design(folder: Path, design: Design) -> Design | None:
    """Return the design of the same sweep in a folder, if any. Refuse a folder with another."""
    if not (taken := _own_files(folder)):
        return None
    held = f"a {taken[0]} that is not this sweep's"
    if DESIGN_FILE in taken:
        if (earlier := journal.read_design(folder)).fingerprint == design.fingerprint:
            return earlier
        held = "a different sweep: its file, a target, a learner or dmmkit has changed"
    raise FileError(
        f"{folder} holds {held}. Name another folder, or start afresh in this one with --force "
        "(force=True in Python)."
    )


def _with_earlier_trials(folder: Path, design: Design) -> Design:
    """Raise the number of trials to what the folder has rows for, so that none is lost."""
    earlier = _earlier_design(folder, design)
    if earlier is None or earlier.trials <= design.trials:
        return design
    if (begun := Journal(folder, earlier).trials_begun) <= design.trials:
        return design
    note = f"The folder has {begun:,} trials in each cell, and all are kept."
    return replace(design, trials=begun, notes=(*design.notes, note))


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
    header: dict[str, object] = {"format": f"{journal.FORMAT}-summary", "version": journal.VERSION}
    files.write(folder / _SUMMARY, json.dumps(header | result.to_json(), indent=1) + "\n")
