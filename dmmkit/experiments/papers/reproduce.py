"""`reproduce`: `sweep`, on a file that ships with dmmkit."""

from pathlib import Path

from dmmkit.errors import UsageError, unknown
from dmmkit.experiments.sweeps.results import Sweep
from dmmkit.experiments.sweeps.sweep import swept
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
    """Run one of the papers' experiments, or the leaderboard. The options are those of `sweep`."""
    return swept(experiment_file(name), ("reproduce", name), out, trials, workers, scheduler, force)
