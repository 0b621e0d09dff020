"""`dmmkit minimize`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit.cli.common import Column, Depth, Format, Json, Machine, Start, Taps, To, show, working


def minimize(
    machine: Machine,
    path: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Where to write it.")
    ] = None,
    to: To = None,
    classes: Annotated[
        bool, typer.Option("--classes", help="Show which old states each new one holds.")
    ] = False,
    depth: Depth = None,
    start: Start = None,
    taps: Taps = None,
    format: Format = None,
    output: Column = None,
    as_json: Json = False,
) -> None:
    """Write the minimal machine, or print a small one's table."""
    from dmmkit.analysis.minimize import minimization

    options = {"depth": depth, "start": start, "taps": taps, "format": format, "output": output}
    show(
        working("Minimizing", lambda: minimization(machine, path, to, classes, **options)), as_json
    )
