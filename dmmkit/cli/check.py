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

    Exits with 1 if it is not, and with 3 if a limit leaves that open.
    """
    verdict = working(
        "Checking", lambda: dmmkit.check(machine, finite_memory=finite_memory, **reading)
    )
    show(verdict, as_json)
    undecided = verdict.minimal is None and verdict.kind != "nfa"
    raise typer.Exit(3 if undecided else int(verdict.minimal is False))
