"""`dmmkit convert`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, Overwrite, To, with_reading, working


@with_reading
def convert(
    machine: Machine,
    *,
    path: Annotated[
        Path, typer.Option("-o", "--out", metavar="FILE", help="Where to write it; - prints it.")
    ],
    kind: Annotated[
        str | None,
        typer.Option("--as", metavar="mealy|moore", help="Make it a machine with outputs."),
    ] = None,
    to: To = None,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Write a machine, or labelled strings, in another format.

    The extension picks it: .json .dot .jff .att .kiss2 .pla .v .txt .csv .tsv
    """
    working(
        "Converting",
        lambda: dmmkit.convert(machine, path, kind=kind, to=to, force=force, **reading),
    )
    print(json.dumps({"path": str(path)}) if as_json else f"Wrote {path}.")
