"""`dmmkit learn`: its options, which are passed on to the function `dmmkit.learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import (
    Json,
    MaxLength,
    MinLength,
    Result,
    Seed,
    Spread,
    show,
    with_reading,
    working,
)
from dmmkit.cli.likelihood import Case, Event, Time
from dmmkit.errors import UsageError
from dmmkit.formats.design_options import DesignReading

if TYPE_CHECKING:
    from dmmkit.experiments.sampling.draw import Distribution


@with_reading
def learn(
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A MACHINE, labelled strings, or a log.")
    ],
    *,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="DIR", help="Save the machine, model and report here."),
    ] = None,
    learner: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="One of `dmmkit learners`. Repeat it to compare several."
        ),
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="paper", help="Train as the learner's paper does.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A learner's setting. Repeat it for more."
        ),
    ] = None,
    prior: Annotated[
        str | None, typer.Option(metavar="MACHINE", help="Start from this machine, and train on.")
    ] = None,
    seed: Seed = 0,
    max_length: MaxLength = None,
    min_length: MinLength = None,
    distribution: Spread = None,
    train_fraction: Annotated[
        float | None, typer.Option(metavar="X", help="The share of the strings to train on.")
    ] = None,
    train_size: Annotated[
        int | None, typer.Option(metavar="N", help="The number of strings to train on.")
    ] = None,
    test_length: Annotated[
        int | None, typer.Option(metavar="N", help="Test on strings up to this length.")
    ] = None,
    test: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="Also score on these labelled strings. Repeat it for more."
        ),
    ] = None,
    refine: Annotated[
        bool, typer.Option("--refine", help="Add counterexamples until the machine is the target.")
    ] = False,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="How to extract, as in `dmmkit extract`.")
    ] = "auto",
    force: Annotated[bool, typer.Option("--force", help="Replace another run in DIR.")] = False,
    depth: Annotated[
        int | None, typer.Option(help="A function's depth; for other targets, the learner's.")
    ] = None,
    case: Case = None,
    event: Event = None,
    time: Time = None,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Train a learner, extract its machine, and compare that with the target.

    A log, whose strings have no labels, gives a machine with probabilities.
    """

    names = [name.strip() for each in learner or () for name in each.split(",")]

    # One learner, or none, gives one result. Only a list gives a table.
    learners = names if len(names) > 1 else next(iter(names), None)

    design = {key: value for key, value in reading.items() if key in DesignReading.__annotations__}

    def call() -> Result:
        return dmmkit.learn(
            target,
            learners,
            seed=seed,
            max_length=max_length,
            min_length=min_length,
            distribution=cast("Distribution | None", distribution),
            test=test,
            train_fraction=train_fraction,
            train_size=train_size,
            test_length=test_length,
            refine=refine,
            method=method,
            out=out,
            force=force,
            case=case,
            event=event,
            time=time,
            taps=reading.get("taps"),
            format=reading.get("format"),
            output=reading.get("output"),
            alphabet=reading.get("alphabet"),
            fill=reading.get("fill"),
            start=reading.get("start"),
            design=cast("DesignReading", design),
            window={"depth": depth},
            settings={"recipe": recipe, "prior": prior} | dict(map(_assignment, settings or ())),
        )

    show(working("Learning", call), as_json)


def _assignment(text: str) -> tuple[str, str]:
    """Split the argument of `--set` into a name and a value."""
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise UsageError(f"--set takes NAME=VALUE, such as hidden=10, not {text!r}.")
    return name.strip(), value.strip()
