"""`dmmkit likelihood`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import dmmkit
from dmmkit.cli.common import Format, Json, Overwrite, show, working

Case = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="In a log, the column that names the session.")
]
Event = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="In a log, the column that names the event.")
]
Time = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="In a log, the column of times, or none.")
]


def likelihood(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="The folder of `learn LOG`, or a machine's file.")
    ],
    log: Annotated[str, typer.Argument(metavar="FILE", help="A log, or any file of strings.")],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write the CSV here.")
    ] = None,
    false_alarms: Annotated[
        float, typer.Option(metavar="X", help="The share of normal strings that may be marked.")
    ] = 0.003,
    case: Case = None,
    event: Event = None,
    time: Time = None,
    format: Format = None,
    force: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Say how likely each session of a log is, and mark the anomalous ones."""
    prints_rows = out is None and not as_json
    result = working(
        "Scoring",
        lambda: dmmkit.likelihood(
            model, log, false_alarms=false_alarms, out="-" if prints_rows else out,
            force=force, format=format, case=case, event=event, time=time,
        ),
    )  # fmt: skip
    if prints_rows:
        print(result, file=sys.stderr)
    else:
        show(result, as_json)
