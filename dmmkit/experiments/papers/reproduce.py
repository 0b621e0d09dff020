"""`reproduce`: run one of the published experiments that ship with dmmkit.

Each is a TOML file beside this module, which describes a sweep: several learners, trained on
several targets at several sizes. It lists the paper's claims, which are tested on the results.
"""

from pathlib import Path

from dmmkit.errors import UsageError, unknown
from dmmkit.experiments.sweeps.results import Sweep
from dmmkit.experiments.sweeps.sweep import sweep
from dmmkit.support.files import PathLike

_BUNDLED = Path(__file__).parent


def experiments() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.toml"))


def experiment_file(name: str) -> Path:
    if str(name).lower() not in experiments():
        raise UsageError(unknown("experiment", name, experiments()))
    return _BUNDLED / f"{name.lower()}.toml"


def reproduce(
    name: str,
    out: PathLike | None = None,
    *,
    trials: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Sweep:
    """Run one of the papers' experiments, and set its claims beside the results.

    Parameters
    ----------
    name : str
        "clouse-2048", "clouse-systematic", "clouse-nonsystematic", "clouse-wide", "rallabandi-rnn",
        "rallabandi-hybrid", or "leaderboard", which compares the installed learners.
    out : path, optional
        A folder for the results. If it holds this same experiment, only missing trials are run.
    trials, workers : int, optional
        The number of trials of each setting, and the number of processes that run them.
    scheduler : str, optional
        The address of a Dask scheduler, whose cluster then runs the trials.
    force : bool, default False
        Discard the results in `out`, and start afresh.

    Returns
    -------
    Sweep
        Its `claims` say which of the paper's results hold.

    Raises
    ------
    UsageError
        If there is no such experiment.

    Examples
    --------
    An experiment takes from seconds to minutes, so this example is not run as a test.

    >>> result = dmmkit.reproduce("clouse-2048", "results")  # doctest: +SKIP
    """
    file = experiment_file(name)
    return sweep(file, out, trials=trials, workers=workers, scheduler=scheduler, force=force)
