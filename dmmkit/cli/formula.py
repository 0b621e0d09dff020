"""`dmmkit formula`."""

from typing import Annotated

import typer

import dmmkit
from dmmkit.cli.common import Column, Depth, Format, Json, Machine, Start, Taps, show, working


def formula(
    machine: Machine,
    latex: Annotated[
        bool, typer.Option("--latex", help="Print the formula alone, as LaTeX.")
    ] = False,
    depth: Depth = None,
    start: Start = None,
    taps: Taps = None,
    format: Format = None,
    output: Column = None,
    as_json: Json = False,
) -> None:
    """Find a short mapping function for a definite binary machine."""
    options = {"depth": depth, "start": start, "taps": taps, "format": format, "output": output}
    found = working("Finding a formula", lambda: dmmkit.formula(machine, **options))
    if latex and not as_json:
        print(found.latex)
    else:
        show(found, as_json)
