"""`dmmkit sweep`."""

from pathlib import Path
from typing import Annotated

import typer

import dmmkit
from dmmkit.cli.common import RESULTS, Force, Json, Scheduler, Trials, Workers, show


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="What to run.")],
    out: Annotated[Path, RESULTS],
    trials: Trials = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Run learners on targets at several sizes, with plots and statistics."""
    show(
        dmmkit.sweep(file, out, trials=trials, workers=workers, scheduler=scheduler, force=force),
        as_json,
    )
