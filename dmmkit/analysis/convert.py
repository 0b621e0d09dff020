"""`convert`: a machine or a sample, written in another format."""

from typing import Any

from dmmkit.analysis import resolve
from dmmkit.errors import UsageError, unknown
from dmmkit.formats.registry import load, names_one_format, output_format, save
from dmmkit.formats.values import content_of, is_a
from dmmkit.support.files import PathLike


def convert(
    machine: Any,
    path: PathLike,
    *,
    kind: str | None = None,
    format: str | None = None,
    to: str | None = None,
    **options: Any,
) -> Any:
    """Write a machine or a sample to `path`, and return what was written.

    It is unchanged unless `kind` is `mealy` or `moore`. `format` is the input file's format and
    `to` the output's; where only the output needs one, `format` serves for it. The other options
    are those of `dmmkit.machine`.
    """
    from_file = resolve.is_file(machine)
    if to is None and (not from_file or (names_one_format(machine) and not names_one_format(path))):
        format, to = None, format
    output_format(path, to)
    kind = kind and str(kind).lower()
    if kind not in (None, "mealy", "moore"):
        raise UsageError(unknown("kind of machine", kind, ("mealy", "moore")))
    if from_file:
        value = load(machine, format=format, **options)
    elif is_a(machine, "dmmkit.data.sample", "Sample"):
        value = machine
    else:
        value = resolve.machine(machine, **options)
    if kind:
        if content_of(value) == "sample":
            raise UsageError(f"Labelled strings are not a machine, so they have no {kind} form.")
        from dmmkit.analysis.operations import as_mealy, as_moore

        value = as_mealy(value) if kind == "mealy" else as_moore(value)
    save(value, path, format=to)
    return value
