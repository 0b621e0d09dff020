"""`dmmkit prove`: call `dmmkit.prove`, print its result, and turn that into an exit code."""

import os
from pathlib import Path
from typing import Annotated, get_args

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, Overwrite, Seed, show, with_reading, working
from dmmkit.cli.extract import (
    BatchSize,
    Longest,
    MaxSteps,
    Report,
    Seconds,
    Training,
    check_outputs,
    model_title,
    say_if_certified,
)
from dmmkit.cli.models import Command, Layers, NamedModel, Timeout, Weights, named_model
from dmmkit.errors import UsageError
from dmmkit.support.shared_paths import shared_path

_EXIT_CODES = {"proved": 0, "refuted": 1, "tested": 3}


@with_reading
def prove(
    reading: Reading,
    model: NamedModel = None,
    machine: Annotated[str | None, get_args(Machine)[1]] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="Write a proof's certificate here."),
    ] = None,
    report: Report = None,
    layers: Layers = None,
    weights: Weights = None,
    command: Command = None,
    timeout: Timeout = 10,
    training: Training = None,
    seed: Seed = 0,
    seconds: Seconds = None,
    max_steps: MaxSteps = None,
    max_length: Longest = None,
    batch_size: BatchSize = None,
    force: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Say whether a model or a program computes a machine on every string.

    Exits with 0 if that is proved, 1 if it is refuted, and 3 if it is undecided.
    """
    if machine is None:
        if command is None or model is None:
            raise UsageError("Give a MODEL and a MACHINE, or --command and a MACHINE.")
        model, machine = None, str(model)
    check_outputs(model, command, [machine, weights, training], force, report, out)
    network = named_model(model, layers, weights, command, timeout)
    result = working(
        "Proving",
        lambda: dmmkit.prove(
            network, machine, training=training, seed=seed, seconds=seconds, max_steps=max_steps,
            max_length=max_length, batch_size=batch_size, out=out, force=force, **reading,
        ),
    )  # fmt: skip
    if report is not None:
        named = shared_path(machine) if os.path.exists(machine) else machine  # noqa: PTH110
        title = f"{model_title(model, command)} against {named}"
        working("Reporting", lambda: dmmkit.report(result, report, title=title))
    show(result, as_json)
    say_if_certified(result, out)
    raise typer.Exit(_EXIT_CODES[result.evidence])
