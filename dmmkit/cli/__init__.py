"""The `dmmkit` command. Each subcommand is one library call, imported when it runs."""

import io
import sys
from typing import Annotated

import typer

from dmmkit import __version__
from dmmkit.cli import (
    check,
    compare,
    convert,
    draw,
    extract,
    formula,
    learn,
    learners,
    minimize,
    reproduce,
    sample,
    sweep,
)
from dmmkit.errors import DmmkitError

app = typer.Typer(
    help="Finite automata and the neural networks that learn them.\n\n"
    "MACHINE is a formula, a file, regex:PATTERN, or a built-in name such as clouse-3 or tomita-4.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help starts several times sooner.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    check.check,
    minimize.minimize,
    compare.compare,
    formula.formula,
    convert.convert,
    draw.draw,
    sample.sample,
    learn.learn,
    extract.extract,
    learners.learners,
    sweep.sweep,
    reproduce.reproduce,
):
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"dmmkit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    sys.set_int_max_str_digits(0)  # Counts are exact at any size.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="dmmkit")
    except DmmkitError as error:
        print(f"dmmkit: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("dmmkit: This needs more memory than the system gives.", file=sys.stderr)
        sys.exit(2)
