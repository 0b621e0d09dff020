"""`convert`: a machine or a sample, written in another format."""

from typing import Unpack, cast

import dmmkit
from dmmkit.analysis import resolve
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError, unknown
from dmmkit.formats.registry import ZEROS, load, names_one_format, output_format, save
from dmmkit.formats.values import Value
from dmmkit.support import files
from dmmkit.support.files import PathLike

_LOADING = ("format", "output", "depth", "start", "taps")


@takes_reading
def convert(
    machine: "MachineLike | dmmkit.Sample",
    path: PathLike,
    *,
    kind: str | None = None,
    to: str | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Value:
    """Write a machine or a sample to `path`, and return what was written.

    It is unchanged unless `kind` is `mealy` or `moore`. `format` is the input file's format and
    `to` the output's; where only the output needs one, `format` serves for it. Only with `force`
    may `path` be the input.
    """
    file = cast(PathLike, machine) if resolve.is_file(machine) else None
    needless = not file or (names_one_format(file) and not names_one_format(path))
    if to is None and needless and not (file and reading.get("format") in ZEROS):
        to = reading.pop("format", None)
    output_format(path, to)
    files.refuse_overwriting(machine, path, force)
    kind = kind and str(kind).lower()
    if kind not in (None, "mealy", "moore"):
        raise UsageError(unknown("kind of machine", kind, ("mealy", "moore")))
    value = machine
    if file:
        value = load(file, **{key: reading.pop(key, None) for key in _LOADING})  # type: ignore[misc]
    if isinstance(value, str | Machine) or not isinstance(value, dmmkit.Sample):
        value = resolve.machine(value, **reading)
        if kind:
            value = dmmkit.as_mealy(value) if kind == "mealy" else dmmkit.as_moore(value)
    elif kind or any(option is not None for option in reading.values()):
        raise UsageError("These options are for a machine, and these are labelled strings.")
    save(value, path, format=to)
    return value
