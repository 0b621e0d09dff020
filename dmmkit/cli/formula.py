"""The command `dmmkit formula`, which prints what the function `dmmkit.formula` finds."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Machine, show, with_reading, working

if TYPE_CHECKING:
    from dmmkit.logic.two_level import Form


@with_reading
def formula(
    machine: Machine,
    *,
    form: Annotated[
        str | None,
        typer.Option(metavar="sop|pos", help="A shortest sum of products, or product of sums."),
    ] = None,
    latex: Annotated[
        bool, typer.Option("--latex", help="Print the formula alone, as LaTeX.")
    ] = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Find a short formula or equations for a machine, or a shortest two-level form."""
    found = working(
        "Finding a formula", lambda: dmmkit.formula(machine, form=cast("Form", form), **reading)
    )
    if latex and not as_json:
        print(found.latex)
    else:
        show(found, as_json)
