"""The `dmmkit grade` command, which passes its options to the library's `grade`."""

from typing import Annotated

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Overwrite, show, with_reading, working


@with_reading
def grade(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The right answer: a MACHINE.")],
    answers: Annotated[list[str], typer.Argument(metavar="FILE_OR_FOLDER...")],
    *,
    out: Annotated[
        str | None,  # A `Path` would lose the slash that marks a folder.
        typer.Option(
            "-o",
            "--out",
            metavar="FILE",
            help="A .csv file, .html with pictures, or FOLDER/ for a page for each file.",
        ),
    ] = None,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Compare many files with a model answer, and give a row for each."""
    grades = working(
        "Grading", lambda: dmmkit.grade(model, answers, out=out, force=force, **reading)
    )
    if out is None or as_json:
        show(grades, as_json)
    else:
        print(*grades.model_lines, grades.summary, f"Wrote {out}.", sep="\n")
