"""`dmmkit convert`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import dmmkit
from dmmkit import formats
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Kind, Machine, Overwrite, To, with_reading, working
from dmmkit.errors import UsageError


@with_reading
def convert(
    machine: Machine,
    # An option cannot take a value or none, so the file of `--testbench [FILE]` is an argument.
    bench: Annotated[
        Path | None, typer.Argument(metavar="TESTBENCH", help="Only after --testbench.")
    ] = None,
    *,
    path: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="Where to write it, if not to print it."),
    ] = None,
    to: To = None,
    kind: Kind = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="CODES", help="Verilog: binary, gray, one-hot, or A=00,B=01."),
    ] = None,
    equations: Annotated[
        bool, typer.Option("--equations", help="Verilog: next-state equations, in place of case.")
    ] = False,
    testbench: Annotated[
        bool,
        typer.Option("--testbench", help="Verilog: also write NAME_tb.v, or the file named next."),
    ] = False,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Write a machine, or labelled strings, in another format.

    The extension picks it: .json .dot .mmd .jff .att .kiss2 .pla .v .txt .csv .tsv. For a pattern,
    use --to regex or --to textbook.
    """
    if bench is not None and not testbench:
        raise UsageError(f"To write {bench}, put -o before it.")
    result = working(
        "Converting",
        lambda: dmmkit.convert(
            machine, path, kind=kind, to=to, encoding=encoding, equations=equations,
            testbench=bench or testbench, force=force, **reading,
        ),
    )  # fmt: skip
    if path is None:
        text = str(result)
        values = {"pattern" if to in ("regex", "textbook") else "text": text}
    else:
        values = {"path": str(path)}
        second = formats.source.Hardware(testbench=bench or testbench).testbench_path(path)
        if second not in (None, path):
            values["testbench"] = str(second)
        text = f"Wrote {' and '.join(values.values())}."
    if read_as := getattr(result, "read_as", None):
        values["read_as"] = read_as
        if not as_json:  # It must not become a line of the converted text.
            print(read_as, file=sys.stderr if path is None else sys.stdout)
    print(json.dumps(values) if as_json else text)
