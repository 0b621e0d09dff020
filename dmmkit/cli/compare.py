"""`dmmkit compare`."""

from pathlib import Path
from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, show, with_reading, working
from dmmkit.errors import FileError, UsageError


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
    trace: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write two circuits' difference as a .vcd or a .v bench."
        ),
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
    # A slip such as `--trace design.v` must not cost the user a design.
    if trace and trace.suffix.lower() != ".vcd" and trace.exists():
        raise FileError(f"{trace} exists, and may be a design. Delete it, or name another file.")
    comparison = working(
        "Comparing", lambda: dmmkit.compare(first, second, max_length=max_length, **reading)
    )
    show(comparison, as_json)
    if trace and not comparison.equivalent:
        if not isinstance(comparison, dmmkit.Comparison):
            raise UsageError("A trace needs two circuits, and not labelled strings.")
        comparison.save_trace(trace)
    raise typer.Exit(int(not comparison.equivalent))
