"""`dmmkit check`."""

from typing import Annotated

import typer

import dmmkit
from dmmkit import teaching
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, ShowSteps, show, with_reading, working


@with_reading
def check(
    machine: Machine,
    *,
    steps: ShowSteps = False,
    finite_memory: Annotated[
        bool,
        typer.Option("--finite-memory", help="Also say if it is definite, or of finite memory."),
    ] = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Say whether a machine is minimal, and if not, why.

    Exits with 1 if it is not, and with 3 if a limit leaves that open. For an event machine, it
    lists the states that cannot be reached or left, and exits with 0.
    """
    found = working("Reading", lambda: dmmkit.machine(machine, **reading))
    work = working("Charting", lambda: dmmkit.steps(found)) if steps else None
    verdict = working("Checking", lambda: dmmkit.check(found, finite_memory=finite_memory))
    show(verdict if work is None else teaching.steps.Worked(verdict, work), as_json)
    if verdict.minimal is False:
        raise typer.Exit(1)
    # An NFA and an event machine have no verdict to give.
    if verdict.minimal is None and found.is_deterministic and not found.is_event_machine:
        raise typer.Exit(3)
