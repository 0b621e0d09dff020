"""`dmmkit compare`."""

from typing import Annotated, Any

import typer

import dmmkit
from dmmkit.cli.common import Column, Depth, Format, Json, Start, Taps, show, working


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A MACHINE.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Another MACHINE.")],
    max_length: Annotated[
        int | None, typer.Option(help="Count the differing strings of each length up to this.")
    ] = None,
    depth: Depth = None,
    start: Start = None,
    start_b: Annotated[
        str | None, typer.Option(metavar="WINDOW", help="B's start window, if it is not A's.")
    ] = None,
    taps: Taps = None,
    format: Format = None,
    output: Column = None,
    as_json: Json = False,
) -> None:
    """Say whether two machines behave the same, and if not, where they differ.

    Exits with 1 if they differ.
    """
    options: dict[str, Any] = {"depth": depth, "taps": taps, "format": format, "output": output}
    options |= {"start": (start, start_b or start), "max_length": max_length}
    comparison = working("Comparing", lambda: dmmkit.compare(first, second, **options))
    show(comparison, as_json)
    raise typer.Exit(int(not comparison.equivalent))
