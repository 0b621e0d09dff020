"""The command `dmmkit formula`, which prints what the function `dmmkit.formula` finds."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, show, with_reading, working
from dmmkit.errors import UsageError

if TYPE_CHECKING:
    from dmmkit.logic.two_level import Form

TwoLevelForm = Annotated[
    str | None,
    typer.Option(
        metavar="sop|pos|nand|nor",
        help="A shortest sum of products or product of sums, or those in NAND or NOR gates.",
    ),
]
FlipFlops = Annotated[
    str | None, typer.Option(metavar="d|t|jk|sr", help="Build the machine of these flip-flops.")
]
Codes = Annotated[
    str | None,
    typer.Option(metavar="CODES", help="The states' codes: binary, gray, one-hot, or A=00,B=01."),
]


@with_reading
def formula(
    machine: Machine,
    *,
    form: TwoLevelForm = None,
    flip_flops: FlipFlops = None,
    encoding: Codes = None,
    steps: Annotated[
        bool, typer.Option("--steps", help="Show the work: the prime implicants and their chart.")
    ] = False,
    latex: Annotated[
        bool, typer.Option("--latex", help="Print the formula alone, as LaTeX.")
    ] = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Find a short formula or equations for a machine, or a shortest two-level form."""
    if latex and steps and not as_json:
        raise UsageError("--latex prints the formula alone, so it does not go with --steps.")
    found = working(
        "Finding a formula",
        lambda: dmmkit.formula(
            machine, form=cast("Form", form), flip_flops=flip_flops, encoding=encoding,
            steps=steps, **reading,
        ),
    )  # fmt: skip
    if latex and not as_json:
        print(found.latex)
    else:
        show(found, as_json)
