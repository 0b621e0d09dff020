"""`convert`: read a machine or a sample, and write it in another format."""

from typing import Unpack, cast

import dmmkit
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import as_kind
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError
from dmmkit.formats.registry import ZEROS, encoded, file_path, names_one_format, output_format
from dmmkit.formats.source import Hardware
from dmmkit.formats.values import Value
from dmmkit.support import files
from dmmkit.support.files import PathLike


class Converted(str):
    """The text of a converted value. `read_as` says how the input file was read."""

    read_as: str | None = None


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
    """Write a machine or a sample in another format.

    Parameters
    ----------
    machine : Machine, Sample, str or path
        A sample or its file, or anything that `dmmkit.machine` takes.
    path : path, optional
        The file to write. Its extension picks the format.
    kind : {"mealy", "moore"}, optional
        Make it a machine of this kind first.
    to : str, optional
        The format to write, whatever the extension. It is needed if there is no `path`.
    encoding, equations, testbench
        The options of `dmmkit.save` for Verilog.
    force : bool, default False
        Whether `path` may be the input file.
    **reading
        The options of `dmmkit.machine`. Where only the output needs a format, `format` names it.

    Returns
    -------
    Machine, Sample or str
        What was written or, if there is no `path`, its text.

    Raises
    ------
    DmmkitError
        If the input cannot be read, or the format cannot hold it.

    Examples
    --------
    >>> dmmkit.convert("tomita-2", to="regex")
    '(10)*'
    """
    if path is None and to is None:
        raise UsageError("Name a file with -o FILE, or a format to print with --to NAME.")
    hardware = Hardware(encoding, equations, testbench)
    target = file_path("-" if path is None else path)
    source = cast(PathLike, machine) if resolve.is_file(machine) else None
    if to is None and _format_is_the_targets(source, target, reading.get("format")):
        to = reading.pop("format", None)
    output_format(target, to)  # An unknown format is refused before a large file is read.
    for each in (target, hardware.testbench_path(target)):
        files.refuse_overwriting(machine, each, force)
    value = machine
    if source:  # Loading uses up most of the options, and the rest apply below.
        value, reading = resolve.load(source, reading), resolve.after_loading(reading)
    # Text and machines are ruled out first, since naming `Sample` loads numpy.
    if isinstance(value, str | Machine) or not isinstance(value, dmmkit.Sample):
        found = resolve.machine(value, **reading)
        value = resolve.keeping_read_as(found, as_kind(found, kind))
    elif kind or any(option is not None for option in reading.values()):
        raise UsageError("These options are for a machine, and these are labelled strings.")
    data = encoded(value, target, to, hardware)
    if path is not None:
        files.write(path, data)
        return value
    text = Converted(data.decode().removesuffix("\n"))
    text.read_as = value.read_as
    return text


def _format_is_the_targets(source: PathLike | None, target: PathLike, format: str | None) -> bool:
    """Whether `format` can only be meant for the output, because the input has no use for it."""
    if source is None:
        return True
    # `ZEROS` names the dialects of AT&T text, which the extension .att does not tell apart.
    return names_one_format(source) and not names_one_format(target) and format not in ZEROS
