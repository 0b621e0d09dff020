"""`dmmkit run`."""

from pathlib import Path
from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, Overwrite, show, with_reading, working
from dmmkit.errors import UsageError
from dmmkit.support import files


@with_reading
def run(
    machine: Machine,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]...", help='Such as 0110, "coin coin push" or "" for none.'),
    ] = None,
    *,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="Draw one WORD's timing diagram."),
    ] = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="With no WORD: how many to list; 10 by default.")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(metavar="N", help="With no WORD: the longest to list and count.")
    ] = None,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Trace words through a machine, or list the words that it accepts."""
    if out is not None and len(words or ()) != 1:
        raise UsageError("-o draws a timing diagram, so give one WORD.")
    files.refuse_overwriting(machine, out, force)
    result = working(
        "Running",
        lambda: dmmkit.run(machine, *words or (), count=count, max_length=max_length, **reading),
    )
    if out is not None and isinstance(result, list):
        dmmkit.draw(result[0].machine, out, view="timing", word=result[0].word)
        if files.is_standard_output(out):
            return
    show(result, as_json)
    if out is not None and not as_json:
        print(f"Wrote {out}.")
