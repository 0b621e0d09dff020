"""`dmmkit extract`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit.cli.common import Json, To, show, working


def extract(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file, or the folder of a run.")
    ],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write the machine here.")
    ] = None,
    to: To = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto or lstar; enumerate or bound for a delay network; "
            "quantize or kmeans for a recurrent one.",
        ),
    ] = "auto",
    seed: Annotated[int, typer.Option(help="The seed of the test strings.")] = 0,
    seconds: Annotated[float | None, typer.Option(help="A cap on the search's time.")] = None,
    max_states: Annotated[
        int | None, typer.Option(help="A cap on the states that a search may try.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the machine that a saved model computes, with the evidence."""
    from dmmkit.extraction.extract import extract

    result = working(
        "Extracting",
        lambda: extract(
            model,
            method=method,
            seed=seed,
            seconds=seconds,
            max_states=max_states,
            out=out,
            format=to,
        ),
    )
    show(result, as_json)
