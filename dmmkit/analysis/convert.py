"""`convert`: a machine or a sample, written in another format."""

from typing import Unpack, cast

import dmmkit
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import as_kind
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError
from dmmkit.formats.registry import ZEROS, encoded, file_path, load, names_one_format, output_format
from dmmkit.formats.source import Hardware
from dmmkit.formats.values import Value
from dmmkit.support import files
from dmmkit.support.files import PathLike


@takes_reading
def convert(
    machine: "MachineLike | dmmkit.Sample",
    path: PathLike | None = None,
    *,
    kind: str | None = None,
    to: str | None = None,
    encoding: str | None = None,
    equations: bool = False,
    testbench: bool | PathLike = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> "Value | str":
    """Write a machine or a sample to `path`, and return it. With no `path`, return the text.

    It is unchanged unless `kind` is `mealy` or `moore`. `format` is the input file's format and
    `to` the output's; where only the output needs one, `format` serves for it. Only with `force`
    may `path` be the input. The options for Verilog are those of `save`.
    """
    if path is None and to is None:
        raise UsageError("Name a file with -o FILE, or a format to print with --to NAME.")
    hardware, place = (
        Hardware(encoding, equations, testbench),
        file_path("-" if path is None else path),
    )
    file = cast(PathLike, machine) if resolve.is_file(machine) else None
    needless = not file or (names_one_format(file) and not names_one_format(place))
    if to is None and needless and not (file and reading.get("format") in ZEROS):
        to = reading.pop("format", None)
    output_format(place, to)
    for each in (place, hardware.testbench_path(place)):
        files.refuse_overwriting(machine, each, force)
    value = machine
    if file:
        value = load(
            file,
            format=reading.pop("format", None),
            output=reading.pop("output", None),
            depth=reading.pop("depth", None),
            start=reading.pop("start", None),
            taps=reading.pop("taps", None),
        )
    if isinstance(value, str | Machine) or not isinstance(value, dmmkit.Sample):
        value = as_kind(resolve.machine(value, **reading), kind)
    elif kind or any(option is not None for option in reading.values()):
        raise UsageError("These options are for a machine, and these are labelled strings.")
    data = encoded(value, place, to, hardware)
    if path is None:
        return data.decode().removesuffix("\n")
    files.write(path, data)
    return value
