"""`dmmkit check`."""

from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, show, with_reading, working


@with_reading
def check(
    machine: Machine,
    *,
    finite_memory: Annotated[
        bool, typer.Option("--finite-memory", help="Also find Kohavi's finite-memory order.")
    ] = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Say whether a machine is minimal, and if not, why.

    Exits with 1 if it is not.
    """
    verdict = working(
        "Checking", lambda: dmmkit.check(machine, finite_memory=finite_memory, **reading)
    )
    show(verdict, as_json)
    raise typer.Exit(int(verdict.minimal is False))
