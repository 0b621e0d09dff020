"""`dmmkit sample`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import (
    Json,
    Machine,
    MaxLength,
    MinLength,
    Overwrite,
    Seed,
    Spread,
    To,
    show,
    with_reading,
    working,
)


@with_reading
def sample(
    machine: Machine,
    out: Annotated[
        Path,
        typer.Option("-o", "--out", metavar="FILE", help="Such as strings.csv or strings.txt."),
    ],
    *,
    max_length: MaxLength = None,
    min_length: MinLength = None,
    distribution: Spread = None,
    size: Annotated[
        int | None, typer.Option("--size", "--train-size", metavar="N", help="Draw this many.")
    ] = None,
    fraction: Annotated[
        float | None,
        typer.Option("--fraction", "--train-fraction", metavar="X", help="Draw this share."),
    ] = None,
    seed: Seed = 0,
    to: To = None,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Write strings with the machine's labels."""
    from dmmkit.experiments.sampling.sample import Selection, write_sample

    selection = Selection(max_length, fraction, size, None, min_length, distribution)  # type: ignore[arg-type]
    written = working(
        "Sampling", lambda: write_sample(machine, reading, selection, seed, out, to, force)
    )
    show(written, as_json)
