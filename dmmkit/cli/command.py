"""How a command and its options are declared, and how it is run.

An option has the name of the library's keyword. A command receives its flags, and only those other
options that were given. It passes them on, so each default is written once, in the library.
"""

import inspect
import json
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import click

from dmmkit.support import files, progress


class Reply(NamedTuple):
    """What a command prints, and how it ends."""

    result: Any
    """Its `to_json()` is printed for --json, and otherwise its text. A dict is its own JSON."""
    exit_code: int = 0
    text: str | None = None
    """What to print in place of the result's own text."""
    is_aside: bool = False
    """Whether to print to standard error, because the command has filled standard output."""

    def printed(self, as_json: bool) -> str:
        if as_json:
            is_plain = isinstance(self.result, dict)
            return json.dumps(self.result if is_plain else self.result.to_json())
        return str(self.result) if self.text is None else self.text


def command(
    doing: str, *parameters: click.Parameter
) -> Callable[[Callable[..., Reply]], click.Command]:
    """Make a command of a function. `doing` labels the progress bar, if the work proves slow."""

    def declare(function: Callable[..., Reply]) -> click.Command:
        def run(as_json: bool, **values: object) -> int:
            given = {
                name: list(value) if isinstance(value, tuple) else value
                for name, value in values.items()
                if value not in (None, ())
            }
            # When a file goes to standard output, the command's own words go to standard error.
            paths = (value for value in given.values() if isinstance(value, os.PathLike))
            fills_stdout = any(map(files.is_standard_output, paths))
            with redirect_stdout(sys.stderr) if fills_stdout else nullcontext():
                with progress.task(doing):
                    reply = function(**given)
                    text = reply.printed(as_json)
                print(text, file=sys.stderr if reply.is_aside else sys.stdout, flush=True)
            return reply.exit_code  # The program's entry point exits with it.

        description = inspect.getdoc(function) or ""
        if any(each.metavar == "MACHINE" and each.required for each in parameters):
            description += "\n\nMACHINE is a formula, a file, a pattern or a built-in name."
        as_json = flag("--json as_json", "Print one JSON value and nothing else.")
        every = [*parameters, as_json]
        return click.Command(function.__name__, params=every, callback=run, help=description)

    return declare


def wants_json() -> bool:
    """Whether the running command was given --json."""
    return bool(click.get_current_context().params["as_json"])


def option(names: str, metavar: str, help: str, type: type = str, **more: Any) -> click.Option:
    """An option that takes a value. A last name with no dash is the keyword for that value."""
    return click.Option(names.split(), metavar=metavar, help=help, type=type, **more)


def flag(names: str, help: str) -> click.Option:
    return click.Option(names.split(), is_flag=True, help=help)


def argument(name: str, metavar: str, type: type = str, **more: Any) -> click.Argument:
    return click.Argument([name], metavar=metavar, type=type, **more)


def out(help: str, keyword: str = "out", metavar: str = "FILE", **more: Any) -> click.Option:
    """The option -o, which names the file or the folder that a command writes."""
    return option(f"-o --out {keyword}", metavar, help, Path, **more)
