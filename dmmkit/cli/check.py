"""`dmmkit check`."""

from typing import Annotated

import typer

import dmmkit
from dmmkit.cli.common import Column, Depth, Format, Json, Machine, Start, Taps, show, working


def check(
    machine: Machine,
    finite_memory: Annotated[
        bool, typer.Option("--finite-memory", help="Also find Kohavi's finite-memory order.")
    ] = False,
    depth: Depth = None,
    start: Start = None,
    taps: Taps = None,
    format: Format = None,
    output: Column = None,
    as_json: Json = False,
) -> None:
    """Say whether a machine is minimal, and if not, why.

    Exits with 1 if it is not.
    """
    options = {"depth": depth, "start": start, "taps": taps, "format": format, "output": output}
    verdict = working(
        "Checking", lambda: dmmkit.check(machine, finite_memory=finite_memory, **options)
    )
    show(verdict, as_json)
    raise typer.Exit(int(verdict.minimal is False))
