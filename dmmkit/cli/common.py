"""The options and the output that commands share.

Each capitalized name here is an annotated type, from which typer makes an argument or an option
with its help. A command uses it as the type of a parameter.
"""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Protocol, TypeVar

import typer

from dmmkit.support import progress

Machine = Annotated[
    str,
    typer.Argument(
        metavar="MACHINE", help="A formula, file, regex: or textbook: pattern, or built-in name."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Depth = Annotated[int | None, typer.Option(help="A function's depth, if more than its taps need.")]
Start = Annotated[
    str | None,
    typer.Option(metavar="STATE", help="The start state; of a function, a window, oldest first."),
]
Taps = Annotated[str | None, typer.Option(metavar="a=0,b=1", help="The delay of each free name.")]
Format = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The input file's format, whatever its extension."),
]
To = Annotated[
    str | None, typer.Option(metavar="NAME", help="The format to write, whatever the extension.")
]
Column = Annotated[
    int | None,
    typer.Option("--output", help="The output column of a PLA or a truth table, from 0."),
]
Symbols = Annotated[
    str | None, typer.Option(metavar="a,b,c", help="The symbols that a pattern ranges over.")
]
Fill = Annotated[
    int | None, typer.Option(metavar="0|1", help="Fill the don't-cares, which are otherwise free.")
]


def _of_design(kind: object, metavar: str, help: str) -> object:
    panel = "Verilog and netlists"
    return Annotated[kind, typer.Option(metavar=metavar, help=help, rich_help_panel=panel)]


_ONE, _MANY = str | None, list[str] | None
_READING = {
    "depth": Depth,
    "start": Start,
    "taps": Taps,
    "format": Format,
    "output": Column,
    "alphabet": Symbols,
    "fill": Fill,
    "top": _of_design(_ONE, "MODULE", "The top module."),
    "source": _of_design(_MANY, "FILE", "Another Verilog file of the design."),
    "include": _of_design(_MANY, "DIR", "A folder of included files."),
    "param": _of_design(_MANY, "NAME=VALUE", "Set a parameter of the top module."),
    "clock": _of_design(_ONE, "PORT", "The clock."),
    "reset": _of_design(_MANY, "PORT", "The reset: ~PORT if it is active low, or none."),
    "tie": _of_design(_MANY, "PORT=VALUE", "Hold an input at a value."),
    "state": _of_design(_MANY, "SIGNAL", "Read this register alone, with the others as inputs."),
}
MaxLength = Annotated[
    int | None, typer.Option(metavar="N", help="The longest string; for a function, its depth.")
]
MinLength = Annotated[int | None, typer.Option(metavar="N", help="The shortest string.")]
Spread = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="How to draw: uniform, balanced, covering or adversarial."),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
RESULTS = typer.Option(
    "-o", "--out", metavar="DIR", help="The results' folder. A killed run resumes."
)
Trials = Annotated[
    int | None, typer.Option(metavar="N", help="Trials in each cell, in place of the file's count.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Processes; by default, all cores.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
]
Kind = Annotated[
    str | None, typer.Option("--as", metavar="mealy|moore", help="Make it a machine with outputs.")
]
ShowSteps = Annotated[
    bool, typer.Option("--steps", help="Show the work: subsets, partitions, implication chart.")
]
Overwrite = Annotated[bool, typer.Option("--force", help="Let -o replace an input.")]
Force = Annotated[bool, typer.Option("--force", help="Discard the results in DIR and start again.")]


T = TypeVar("T")


class Result(Protocol):
    def to_json(self) -> object: ...


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options that say how a MACHINE is read in place of the parameter `reading`.

    The command receives those that were given, as a dictionary.
    """
    own = inspect.signature(command).parameters
    shared = {name: option for name, option in _READING.items() if name not in own}
    parameters = []
    for each in own.values():
        if each.name != "reading":
            parameters.append(each.replace(kind=each.KEYWORD_ONLY))
            continue
        for name, option in shared.items():
            parameters.append(
                inspect.Parameter(name, each.KEYWORD_ONLY, default=None, annotation=option)
            )

    @wraps(command)
    def gathering(**values: object) -> None:
        given = {name: value for name in shared if (value := values.pop(name)) is not None}
        command(reading=given, **values)

    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering


def working(description: str, call: Callable[[], T]) -> T:
    """Make a library call, with progress on the terminal if it proves slow."""
    with progress.task(description):
        return call()


def show(result: Result, as_json: bool) -> None:
    """Print a result: its `to_json()` value or its text."""
    print(working("Reporting", lambda: json.dumps(result.to_json()) if as_json else str(result)))
