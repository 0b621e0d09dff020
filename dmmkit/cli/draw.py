"""The `dmmkit draw` command, which passes its options to the library's `draw`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import dmmkit
from dmmkit.analysis.reading import Reading
from dmmkit.cli.common import Json, Overwrite, To, show, with_reading, working
from dmmkit.cli.formula import Codes, FlipFlops, TwoLevelForm

if TYPE_CHECKING:
    from dmmkit.logic.two_level import Form


@with_reading
def draw(
    machine: Annotated[
        str,
        typer.Argument(
            metavar="MACHINE", help="A formula, a file, regex:PATTERN, a built-in name or a model."
        ),
    ],
    *,
    out: Annotated[
        Path,
        typer.Option("-o", "--out", metavar="FILE", help=".svg .png .pdf .dot .mmd .tex or .tikz"),
    ],
    view: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="states, circuit (gates), karnaugh (a truth map) or timing (of a --path).",
        ),
    ] = None,
    path: Annotated[
        str | None, typer.Option(metavar="STRING", help="Mark the path of this string.")
    ] = None,
    around: Annotated[
        str | None,
        typer.Option(
            metavar="STATE", help="Show only the neighbourhood of a state, or of `start`."
        ),
    ] = None,
    radius: Annotated[
        int | None, typer.Option(help="How far to go from --around (2) or from --path (1).")
    ] = None,
    mark: Annotated[
        str | None,
        typer.Option(
            metavar="WHAT", help="groups (failing 1-groups) or merges (states that merge)."
        ),
    ] = None,
    hide_dead: Annotated[
        bool, typer.Option("--hide-dead", help="Leave out the dead state.")
    ] = False,
    minimal: Annotated[bool, typer.Option("--minimal", help="Minimize the machine first.")] = False,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="MACHINE", help="Draw this one beside it, and mark where they differ."
        ),
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="row, layered, circle, or kept (the file's own places)."),
    ] = None,
    form: TwoLevelForm = None,
    flip_flops: FlipFlops = None,
    encoding: Codes = None,
    plain: Annotated[bool, typer.Option("--plain", help="Black and white.")] = False,
    no_caption: Annotated[
        bool, typer.Option("--no-caption", help="Leave out the sentences under the picture.")
    ] = False,
    to: To = None,
    force: Overwrite = False,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Draw a machine's states, its circuit or Karnaugh map, or a model's network."""
    drawing = working(
        "Drawing",
        lambda: dmmkit.draw(
            machine, out, view=view, word=path, around=around, radius=radius, mark=mark,
            hide_dead=hide_dead, minimal=minimal, against=against, layout=layout, plain=plain,
            form=cast("Form", form), flip_flops=flip_flops, encoding=encoding,
            caption=not no_caption, to=to, force=force, **reading,
        ),
    )  # fmt: skip
    show(drawing, as_json)
