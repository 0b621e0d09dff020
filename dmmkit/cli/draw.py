"""`dmmkit draw`."""

from pathlib import Path
from typing import Annotated

import typer

from dmmkit.cli.common import Column, Depth, Format, Overwrite, Start, Taps, To, working


def draw(
    machine: Annotated[
        str,
        typer.Argument(
            metavar="MACHINE", help="A formula, a file, regex:PATTERN, a built-in name or a model."
        ),
    ],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="FILE", help=".svg .png .pdf .dot .tex or .tikz")
    ],
    view: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="states (the default), circuit (delay line and logic) or windows (a truth map).",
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
    plain: Annotated[bool, typer.Option("--plain", help="Black and white.")] = False,
    no_caption: Annotated[
        bool, typer.Option("--no-caption", help="Leave out the sentences under the picture.")
    ] = False,
    to: To = None,
    force: Overwrite = False,
    depth: Depth = None,
    start: Start = None,
    taps: Taps = None,
    format: Format = None,
    output: Column = None,
) -> None:
    """Draw a machine's states, a function's circuit or windows, or a model's network."""
    from dmmkit.drawing import draw

    working(
        "Drawing",
        lambda: draw.draw(
            machine, out, view=view, word=path, around=around, radius=radius, mark=mark,
            hide_dead=hide_dead, minimal=minimal, against=against, layout=layout,
            plain=plain, caption=not no_caption, to=to, force=force,
            depth=depth, start=start, taps=taps, format=format, output=output,
        ),
    )  # fmt: skip
    print(f"Wrote {out}.")
