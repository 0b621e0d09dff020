"""`dmmkit compare`."""

from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, show, with_reading, working


@with_reading
def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A MACHINE.")],
    second: Annotated[
        str, typer.Argument(metavar="B", help="Another MACHINE, or labelled strings.")
    ],
    *,
    max_length: Annotated[
        int | None, typer.Option(help="Count the differing strings of each length up to this.")
    ] = None,
    reading: Reading,
    start_b: Annotated[
        str | None, typer.Option(metavar="STATE", help="B's start, if it is not A's.")
    ] = None,
    top_b: Annotated[
        str | None, typer.Option(metavar="MODULE", help="B's top module, if it is not A's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say whether two machines behave the same, and if not, where they differ.

    Exits with 1 if they differ.
    """
    if start_b is not None:
        reading["start"] = reading.get("start"), start_b  # type: ignore[typeddict-item]
    if top_b is not None:
        reading["top"] = reading.get("top"), top_b  # type: ignore[typeddict-item]
    comparison = working(
        "Comparing", lambda: dmmkit.compare(first, second, max_length=max_length, **reading)
    )
    show(comparison, as_json)
    raise typer.Exit(int(not comparison.equivalent))
