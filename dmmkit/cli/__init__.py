"""The `dmmkit` command: its list of subcommands, and how it ends.

Each subcommand is one call of the library, whose modules are imported only when it runs.
"""

import atexit
import gc
import io
import os
import sys
import traceback
import warnings
from contextlib import suppress
from typing import NoReturn

import click

from dmmkit import __version__
from dmmkit.cli import learning, networks, showing, verifying
from dmmkit.errors import DmmkitError

# The exit codes 0 and 1 are verdicts, so no failure may end with either, as Python's own would.
_REFUSED = 2
_CRASHED = 70  # EX_SOFTWARE in sysexits.h.
_INTERRUPTED = 130  # What a shell reports for a process that Ctrl-C ended.
_PIPE_CLOSED = 141  # What a shell reports for a process that SIGPIPE ended.

_JOBS = {
    "Verify a machine": verifying.COMMANDS,
    "Show it, and hand it on": showing.COMMANDS,
    "Learn it from strings": learning.COMMANDS,
    "Find what a network computes": networks.COMMANDS,
}


class _ByJob(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, commands in _JOBS.items():
            rows = [(f"{each.name:10}", str(each.help).split("\n")[0]) for each in commands]
            with formatter.section(job):
                formatter.write_dl(rows)


@click.group(
    cls=_ByJob,
    commands=[command for commands in _JOBS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="dmmkit %(version)s")
def app() -> None:
    """Finite automata and the neural networks that learn them.

    MACHINE is a formula, a file, regex:PATTERN, textbook:PATTERN, or a built-in name such as
    clouse-3 or tomita-4.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and end with its exit code. An error becomes a message."""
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
        # Click's own `main` would turn a closed pipe and Ctrl-C into the exit code 1.
        with app.make_context("dmmkit", sys.argv[1:] if arguments is None else arguments) as parsed:
            sys.exit(app.invoke(parsed))
    except click.exceptions.Exit as ended:  # It follows --help and --version.
        sys.exit(ended.exit_code)
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        _fail(_REFUSED)
    except BrokenPipeError:
        _fail(_PIPE_CLOSED)
    except KeyboardInterrupt:
        _fail(_INTERRUPTED)
    except (DmmkitError, OSError) as error:
        _fail(_REFUSED, str(error))
    except MemoryError:
        _fail(_REFUSED, "This needs more memory than the system gives.")
    except Exception:
        _fail(_CRASHED, f"This is a fault in dmmkit or in a plugin.\n{traceback.format_exc()}")


def _fail(code: int, message: str = "") -> NoReturn:
    with suppress(OSError):
        if message:
            print(f"dmmkit: {message}", file=sys.stderr)
    for descriptor, stream in enumerate((sys.stdout, sys.stderr), start=1):
        try:
            print(end="", file=stream, flush=True)
        except OSError:  # Python would try again as it exits, and then end with another code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    sys.exit(code)
