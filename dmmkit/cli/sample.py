"""`dmmkit sample`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit.cli.common import (
    Column,
    Depth,
    Format,
    Json,
    Machine,
    MaxLength,
    Seed,
    Start,
    Taps,
    To,
    show,
    working,
)


def sample(
    machine: Machine,
    out: Annotated[
        Path,
        typer.Option("-o", "--out", metavar="FILE", help="Such as strings.csv or strings.txt."),
    ],
    max_length: MaxLength = None,
    size: Annotated[
        int | None, typer.Option("--size", "--train-size", metavar="N", help="Draw this many.")
    ] = None,
    fraction: Annotated[
        float | None,
        typer.Option("--fraction", "--train-fraction", metavar="X", help="Draw this share."),
    ] = None,
    seed: Seed = 0,
    to: To = None,
    depth: Depth = None,
    start: Start = None,
    taps: Taps = None,
    format: Format = None,
    output: Column = None,
    as_json: Json = False,
) -> None:
    """Write strings with the machine's labels."""
    from dmmkit.experiments.sampling.sample import write_sample

    drawing = {"max_length": max_length, "size": size, "fraction": fraction, "seed": seed}
    reading = {"depth": depth, "start": start, "taps": taps, "format": format, "output": output}
    show(working("Sampling", lambda: write_sample(machine, out, to, **drawing, **reading)), as_json)
