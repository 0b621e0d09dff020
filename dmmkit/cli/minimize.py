"""`dmmkit minimize`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit import teaching
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import (
    Json,
    Kind,
    Machine,
    Overwrite,
    ShowSteps,
    To,
    show,
    with_reading,
    working,
)


@with_reading
def minimize(
    machine: Machine,
    *,
    path: Annotated[
        Path | None,
        typer.Option(
            "-o", "--out", metavar="FILE", help="Where to write it. A .tex file gets the steps."
        ),
    ] = None,
    to: To = None,
    kind: Kind = None,
    steps: ShowSteps = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print the steps as LaTeX.")] = False,
    keep_names: Annotated[
        bool, typer.Option("--keep-names", help="Name each state after those merged into it.")
    ] = False,
    classes: Annotated[
        bool, typer.Option("--classes", help="Show which old states each new one holds.")
    ] = False,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Write the minimal machine, or print a small one's table."""
    result = working(
        "Minimizing",
        lambda: teaching.minimization.minimization(
            machine, path, reading, to=to, kind=kind, classes=classes, steps=steps or latex,
            latex=latex, keep_names=keep_names, force=force,
        ),
    )  # fmt: skip
    show(result, as_json)
