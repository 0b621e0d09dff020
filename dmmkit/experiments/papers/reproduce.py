"""`reproduce`: `sweep`, on a file that ships with dmmkit."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from dmmkit.errors import UsageError, unknown
from dmmkit.support.files import PathLike

if TYPE_CHECKING:
    from dmmkit.experiments.sweeps.results import Sweep

_BUNDLED = Path(__file__).parent


def experiments() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.toml"))


def experiment_file(name: str) -> Path:
    if str(name).lower() not in experiments():
        raise UsageError(unknown("experiment", name, experiments()))
    return _BUNDLED / f"{name.lower()}.toml"


def reproduce(name: str, out: PathLike | None = None, **options: Any) -> "Sweep":
    """Run one of the papers' experiments, or the leaderboard. Options are those of `sweep`."""
    from dmmkit.experiments.sweeps.sweep import sweep

    return sweep(experiment_file(name), out, **options)
