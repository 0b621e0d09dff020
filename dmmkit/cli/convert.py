"""`dmmkit convert`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import dmmkit
from dmmkit.cli.common import Column, Depth, Format, Json, Machine, Start, Taps, To, working


def convert(
    machine: Machine,
    path: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="Where to write it.")],
    kind: Annotated[
        str | None,
        typer.Option("--as", metavar="mealy|moore", help="Make it a machine with outputs."),
    ] = None,
    to: To = None,
    depth: Depth = None,
    start: Start = None,
    taps: Taps = None,
    format: Format = None,
    output: Column = None,
    as_json: Json = False,
) -> None:
    """Write a machine, or labelled strings, in another format.

    The extension picks it: .json .dot .jff .att .kiss2 .pla .v .txt .csv .tsv
    """
    options: dict[str, Any] = {
        "depth": depth,
        "start": start,
        "taps": taps,
        "format": format,
        "output": output,
    }
    working("Converting", lambda: dmmkit.convert(machine, path, kind=kind, to=to, **options))
    print(json.dumps({"path": str(path)}) if as_json else f"Wrote {path}.")
