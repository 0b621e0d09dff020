"""The options that say how a formula, a file or a name is read as a machine.

Every public function that takes a machine takes these options as `**reading`. `dmmkit.machine`
documents them for users. A *function* here is a Boolean function of a window of its last `depth`
inputs. A *tap* is one of those inputs, and its *delay* is how many steps ago it was read.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError, unknown
from dmmkit.formats.design_options import DesignReading

MachineLike: TypeAlias = Machine | str | os.PathLike[str] | Any
"""A machine, a formula, a file, a pattern, a built-in name, or another library's object."""


class Reading(DesignReading, total=False):
    """A `TypedDict` of the options, with those for hardware inherited. None leaves one out."""

    depth: int | None
    """A function's depth, if more than its taps need."""
    start: str | int | None
    """The state to start in, by name or by position. A function's states are named by windows."""
    taps: str | Mapping[str, int] | None
    """The delay of each free name in a formula."""
    format: str | None
    """A file's format, whatever its extension."""
    output: int | None
    """The output column of a PLA or a truth table, from 0."""
    alphabet: str | Iterable[str] | None
    """The symbols that a pattern's wildcards range over: a list, or a text with commas."""
    fill: int | None
    """The value, 0 or 1, of every don't-care. Without it they are free."""


class UnknownOptionError(UsageError, TypeError):
    """A keyword that a function does not take."""


P = ParamSpec("P")
T = TypeVar("T")


def takes_reading(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function with `**reading` refuse a mistyped keyword, which Python would let in."""
    parameters = inspect.signature(function).parameters.values()
    known = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]
    known += Reading.__annotations__

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        for key in keywords:
            if key not in known:
                raise UnknownOptionError(f"{function.__name__}(): {unknown('option', key, known)}")
        return function(*arguments, **keywords)

    return checked
