"""`dmmkit reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit.cli.common import RESULTS, Force, Json, Scheduler, Trials, Workers, show


def reproduce(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="clouse-2048, clouse-systematic, clouse-nonsystematic, clouse-wide, "
            "rallabandi-rnn, rallabandi-hybrid or leaderboard.",
        ),
    ],
    out: Annotated[Path | None, RESULTS] = None,
    print_file: Annotated[
        bool, typer.Option("--show", help="Print its sweep file, to copy, and run nothing.")
    ] = False,
    trials: Trials = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Run one of the papers' experiments, and set its claims beside the results."""
    from dmmkit.experiments.papers.reproduce import experiment_file, reproduce

    if print_file:
        print(experiment_file(name).read_text("utf-8"), end="")
        return
    result = reproduce(name, out, trials=trials, workers=workers, scheduler=scheduler, force=force)
    show(result, as_json)
