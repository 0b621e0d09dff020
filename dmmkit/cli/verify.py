"""`dmmkit verify`: call `dmmkit.verify`, print its result, and turn that into an exit code."""

from pathlib import Path
from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, show, with_reading
from dmmkit.cli.models import Layers, Weights, named_model


@with_reading
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A certificate, or a run's folder.")],
    reading: Reading,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="Check that the proof is about this model."),
    ] = None,
    machine: Annotated[
        str | None,
        typer.Option("--machine", metavar="MACHINE", help="Check that it is about this machine."),
    ] = None,
    layers: Layers = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Check a certificate: a proof that a model computes a machine.

    Exits with 0 if it is valid, and 1 if not.
    """
    saved = None if model is None else named_model(model, layers, weights)
    result = dmmkit.verify(file, model=saved, machine=machine, **reading)
    show(result, as_json)
    raise typer.Exit(not result.valid)
