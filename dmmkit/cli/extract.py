"""The command `dmmkit extract`, and the options and helpers that `dmmkit prove` shares with it."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import dmmkit
from dmmkit.cli.common import Json, Overwrite, Seed, To, show, working
from dmmkit.cli.models import Command, Layers, NamedModel, Timeout, Weights, model_file, named_model
from dmmkit.data import alphabets
from dmmkit.support import files
from dmmkit.support.shared_paths import shared_path

Training = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own strings, which are always tested.")
]
Seconds = Annotated[
    float | None, typer.Option(help="Search for this long, and not for a fixed amount of work.")
]
Longest = Annotated[
    int | None,
    typer.Option("--max-length", metavar="N", help="The longest string that the model can read."),
]
MaxSteps = Annotated[
    int | None, typer.Option(metavar="N", help="A cap on a live system's steps and resets.")
]
BatchSize = Annotated[
    int | None, typer.Option(metavar="N", help="The most strings that the model can take at once.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report here.")]


def extract(
    model: NamedModel = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write the machine here.")
    ] = None,
    to: To = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a proof's certificate here.")
    ] = None,
    report: Report = None,
    alphabet: Annotated[
        str | None, typer.Option(metavar="a,b,c", help="The symbols; a network's, in token order.")
    ] = None,
    layers: Layers = None,
    weights: Weights = None,
    command: Command = None,
    timeout: Timeout = 10,
    training: Training = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto or lstar; enumerate or bound for a delay network; "
            "quantize or kmeans for a recurrent one.",
        ),
    ] = "auto",
    seed: Seed = 0,
    seconds: Seconds = None,
    max_states: Annotated[
        int | None, typer.Option(help="A cap on the states that a search may try.")
    ] = None,
    max_steps: MaxSteps = None,
    max_length: Longest = None,
    batch_size: BatchSize = None,
    force: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find the machine that a model or a program computes, with the evidence."""
    symbols = None if alphabet is None else alphabets.listed(alphabet)
    check_outputs(model, command, [weights, training], force, report, out, certificate)
    named = named_model(model, layers, weights, command, timeout)
    result = working(
        "Extracting",
        lambda: dmmkit.extract(
            named, symbols, method=method, training=training, seed=seed, max_steps=max_steps,
            seconds=seconds, max_states=max_states, max_length=max_length, batch_size=batch_size,
            out=out, format=to, certificate=certificate, force=force,
        ),
    )  # fmt: skip
    if report is not None:
        title = model_title(model, command)
        working("Reporting", lambda: dmmkit.report(result, report, title=title))
    show(result, as_json)
    say_if_certified(result, certificate)


def model_title(model: Path | None, command: str | None) -> str:
    """Name a model in a report. Of a command, which may hold a password, only files are named."""
    if model is not None:
        return shared_path(model)
    program, *arguments = dmmkit.Command(command or "").arguments
    return " ".join(Path(each).name for each in [program, *filter(os.path.isfile, arguments)])


def check_outputs(
    model: Path | None,
    command: str | None,
    inputs: list[object],
    force: bool,
    report: Path | None,
    *others: Path | None,
) -> None:
    """Refuse an output that would replace an input, and a report that would replace an output."""
    own = [] if command is None else dmmkit.Command(command).arguments
    for path in (report, *others):
        files.refuse_overwriting([model and model_file(model), *own, *inputs], path, force)
    if report is not None:
        files.refuse_overwriting(list(model.rglob("*.safetensors")) if model else [], report, force)
        files.refuse_sharing(report, *others)


def say_if_certified(result: Any, path: Path | None) -> None:
    """Tell the user if a certificate was asked for and could not be written."""
    if path is not None and result.certificate is None:
        print(f"dmmkit: There is no proof, so {path} was not written.", file=sys.stderr)
