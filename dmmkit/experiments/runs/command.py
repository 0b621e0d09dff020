"""The `dmmkit learn` command that repeats a run, for its page and its summary.

The command works from the folder in which the run was started. It holds no absolute path, so a
file from outside that folder has to be copied there first. A `RunSpec` holds all that the user
asked of `learn`, and each part of it becomes an option. `shared_name` makes a path relative.
"""

import os
import shlex
from collections.abc import Iterator, Mapping
from numbers import Number
from typing import TYPE_CHECKING

from dmmkit.automata.machine import Machine
from dmmkit.experiments.runs.sources import shared_name
from dmmkit.formats.design_options import DesignReading, texts

if TYPE_CHECKING:
    from dmmkit.experiments.runs.spec import RunSpec

_OPTION_NAMES = {"fraction": "train_fraction", "size": "train_size"}
"""The fields of a `Selection` of strings whose options have other names."""


def repeat_command(spec: "RunSpec") -> str | None:
    """Return the command, or None if the run took a Python object that no command can name."""
    try:
        target = _text(shared_name(spec.source.given, spec.inputs))
        words = [word for option in _options(spec) for word in option]
    except TypeError:
        return None
    # After "--", a formula that begins with a dash is not taken for an option.
    words = [*words, "--", target] if target.startswith("-") else [target, *words]
    return shlex.join(["dmmkit", "learn", *words])


def _options(spec: "RunSpec") -> Iterator[tuple[str, ...]]:
    def path_or_text(value: object) -> str:
        return _text(shared_name(value, spec.inputs))

    for trainer in spec.trainers:
        yield "--learner", _text(trainer.given)
    method = None if spec.method == "auto" else spec.method
    options = {"seed": spec.seed, **vars(spec.selection), "method": method}
    for key, value in (options | spec.source.reading).items():
        if key in DesignReading.__annotations__:  # A hardware design's options may be repeated.
            yield from ((f"--{key}", path_or_text(each)) for each in texts(value))
        elif value is not None:
            yield "--" + _OPTION_NAMES.get(key, key).replace("_", "-"), _text(value)
    if spec.refine:
        yield ("--refine",)
    for key, value in spec.settings.items():
        if key in ("recipe", "prior"):  # These two settings have options of their own.
            yield f"--{key}", path_or_text(value)
        else:
            yield "--set", f"{key}={path_or_text(value)}"
    for test in spec.tests:
        yield "--test", path_or_text(test.given)
    if spec.out is not None:
        yield "-o", path_or_text(spec.out)


def _text(value: object) -> str:
    """Write a value as the command line takes it, or raise `TypeError`."""
    match value:
        case list() | tuple():
            return ",".join(map(_text, value))
        case Mapping():
            return ",".join(f"{key}={_text(item)}" for key, item in value.items())
        case Machine() if _is_its_formula(value):
            return str(value)
        case os.PathLike():
            return os.fspath(value)
        case str() | Number():
            return str(value)
    raise TypeError(value)


def _is_its_formula(machine: Machine) -> bool:
    """Whether a machine's text says all of it, with no depth, start or don't-cares besides."""
    if (function := machine.as_function()) is not None:
        return function.written is not None and function.start == "0" * function.written.depth
    return machine.is_symbolic and not machine.has_dont_cares
