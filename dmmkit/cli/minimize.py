"""`dmmkit minimize`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, Overwrite, To, show, with_reading, working


@with_reading
def minimize(
    machine: Machine,
    *,
    path: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Where to write it.")
    ] = None,
    to: To = None,
    classes: Annotated[
        bool, typer.Option("--classes", help="Show which old states each new one holds.")
    ] = False,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Write the minimal machine, or print a small one's table."""
    from dmmkit.analysis.minimization import minimization

    show(
        working("Minimizing", lambda: minimization(machine, path, to, classes, force, **reading)),
        as_json,
    )
