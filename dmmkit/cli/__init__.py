"""The `dmmkit` command. Each subcommand is one library call, imported when it runs."""

import atexit
import gc
import io
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout, suppress
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dmmkit import __version__
from dmmkit.cli import (
    check,
    compare,
    convert,
    draw,
    extract,
    formula,
    grade,
    learn,
    learners,
    likelihood,
    minimize,
    prove,
    reproduce,
    run,
    sample,
    sweep,
    verify,
)
from dmmkit.errors import DmmkitError
from dmmkit.support import files

# 0 and 1 are verdicts, so no failure may end with either, as Python's and typer's own would.
_REFUSED = 2
_CRASHED = 70  # EX_SOFTWARE in sysexits.h.
_PIPE_CLOSED = 141  # What a shell reports for a process that SIGPIPE ended.

_JOBS: dict[str, tuple[Callable[..., None], ...]] = {
    "Verify a machine": (check.check, minimize.minimize, compare.compare, formula.formula),
    "Show it, and hand it on": (draw.draw, run.run, convert.convert, grade.grade),
    "Learn it from strings": (
        sample.sample, learn.learn, learners.learners, likelihood.likelihood, sweep.sweep,
        reproduce.reproduce,
    ),
    "Find what a network computes": (extract.extract, prove.prove, verify.verify),
}  # fmt: skip


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under their jobs. Typer's own panels would import rich."""
        for job, commands in _JOBS.items():
            rows = [(f"{each.__name__:10}", str(each.__doc__).split("\n")[0]) for each in commands]
            with formatter.section(job):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_ByJob,
    help="Finite automata and the neural networks that learn them.\n\n"
    "MACHINE is a formula, a file, regex:PATTERN, textbook:PATTERN, or a built-in name such as "
    "clouse-3 or tomita-4.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help starts several times sooner.
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _sharing_standard_output(command: Callable[..., None]) -> Callable[..., None]:
    """When a file goes to standard output, the command's own words go to standard error."""

    @wraps(command)
    def run(**options: object) -> None:
        paths = (value for value in options.values() if isinstance(value, os.PathLike))
        taken = any(map(files.is_standard_output, paths))
        with redirect_stdout(sys.stderr) if taken else nullcontext():
            command(**options)

    return run


for _commands in _JOBS.values():
    for _command in _commands:
        app.command()(_sharing_standard_output(_command))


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
    """Run one command, and end with its exit code. Errors become a message and never 0 or 1."""
    if arguments is None:
        # The process is ours. Imports make many objects and no garbage, so collect seldom, and
        # not at all as the process ends.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    sys.set_int_max_str_digits(0)  # Counts are exact at any size.
    warnings.formatwarning = lambda message, *_, **__: f"dmmkit: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(arguments, prog_name="dmmkit")
        except SystemExit as ended:  # Typer turns a closed pipe into the exit code 1.
            if isinstance(ended.__context__, BrokenPipeError):
                raise ended.__context__ from None
            if sys.stdout is not None:
                sys.stdout.flush()
            raise
    except BrokenPipeError:
        _fail(_PIPE_CLOSED)
    except (DmmkitError, OSError) as error:
        _fail(_REFUSED, str(error))
    except MemoryError:
        _fail(_REFUSED, "This needs more memory than the system gives.")
    except Exception:
        _fail(_CRASHED, f"This is a fault in dmmkit or in a plugin.\n{traceback.format_exc()}")


def _fail(code: int, message: str = "") -> None:
    with suppress(OSError):
        if message:
            print(f"dmmkit: {message}", file=sys.stderr)
    try:
        print(end="", flush=True)
    except OSError:  # Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(code)
