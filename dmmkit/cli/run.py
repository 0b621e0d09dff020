"""`dmmkit run`."""

from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, show, with_reading, working


@with_reading
def run(
    machine: Machine,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]...", help='Such as 0110, "coin coin push" or "" for none.'),
    ] = None,
    *,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="With no WORD: how many to list; 10 by default.")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(metavar="N", help="With no WORD: the longest to list and count.")
    ] = None,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Trace words through a machine, or list the words that it accepts."""
    result = working(
        "Running",
        lambda: dmmkit.run(machine, *words or (), count=count, max_length=max_length, **reading),
    )
    show(result, as_json)
