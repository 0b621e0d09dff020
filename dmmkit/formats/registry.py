"""`load` and `save`: which format a file has, and which module reads or writes it."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast, runtime_checkable

import dmmkit
from dmmkit import formats
from dmmkit.automata.machine import Machine
from dmmkit.errors import DmmkitError, FileError, UsageError, unknown
from dmmkit.formats.source import Hardware, Source, Target, Unfit
from dmmkit.formats.values import Content, Value, as_content, content_of, native
from dmmkit.support import files
from dmmkit.support.files import PathLike


class Codec(Protocol):
    """A format's module. `write` is given only the kinds of value that its format holds."""

    def read(self, source: Source) -> Value: ...
    def write(self, value: Value, target: Target) -> str: ...


@runtime_checkable
class OwnFormat(Protocol):
    """A value, such as a certificate, that has one format and writes it itself."""

    def file_bytes(self) -> bytes: ...


class Format(NamedTuple):
    module: str
    title: str
    holds: tuple[Content, ...]
    extensions: str = ""

    @property
    def codec(self) -> Codec:
        return cast(Codec, import_module(f"dmmkit.formats.{self.module}"))


_COLUMNS: tuple[Content, ...] = ("function", "combinational")
_EQUATIONS: tuple[Content, ...] = (*_COLUMNS, "circuit")
_MACHINES: tuple[Content, ...] = ("states", *_EQUATIONS)
FORMATS = {
    "json": Format("json_file", "dmmkit's JSON", _MACHINES, ".json"),
    "dot": Format("states.dot", "DOT", ("states",), ".dot .gv"),
    "jflap": Format("states.jflap", "JFLAP", ("states",), ".jff .jflap"),
    "att": Format("states.att", "AT&T text", ("states",), ".att"),
    "kiss2": Format("states.kiss", "KISS2", ("states",), ".kiss2 .kiss"),
    "table": Format("states.table", "A transition table", ("states",)),
    "pla": Format("functions.pla", "PLA", _COLUMNS, ".pla"),
    "formula": Format("functions.formula", "A formula file", _EQUATIONS, ".formula"),
    "truth-table": Format("functions.truth_table", "A truth table", _COLUMNS),
    "verilog": Format("verilog.write", "Verilog", _MACHINES, ".v .sv"),
    "regex": Format("pattern", "A pattern", _MACHINES),
    "textbook": Format("pattern", "A pattern", _MACHINES),
    "abbadingo": Format("samples.abbadingo", "Abbadingo", ("sample",), ".abbadingo .abd"),
    "flare": Format("samples.flare", "FLaRe's format", ("sample",), ".tok"),
    "strings": Format("samples.labelled", "A table of labelled strings", ("sample",)),
}
# These extensions say little. In reading the content picks the format, and in writing the value.
_TABLES = ("table", "truth-table", "strings")
_SHARED = {"csv": _TABLES, "tsv": _TABLES, "txt": ("formula", "abbadingo")}
_ALIASES = {"espresso": "pla", "graphviz": "dot", "mlregtest": "tsv", "flexfringe": "abbadingo"}
ZEROS = {"openfst": "", "foma": "0", "hfst": "0"}
"""The writers of AT&T text, and what each means by the label 0."""
_BY_EXTENSION = (
    {extension: name for name, format in FORMATS.items() for extension in format.extensions.split()}
    | {f".{name}": name for name in _SHARED}
    | dict.fromkeys((".dat", ".train", ".test"), "txt")
)
_ONLY_READ = dict.fromkeys((".xlsx", ".xlsm", ".md", ".tex"), "csv")
EXTENSIONS = tuple(_BY_EXTENSION)


def load(
    path: PathLike,
    *,
    format: str | None = None,
    output: int | None = None,
    depth: int | None = None,
    start: str | None = None,
    taps: str | Mapping[str, int] | None = None,
) -> Value:
    """Read a machine or a `Sample`.

    `output` picks a column of a PLA or a truth table. `start` names the start state. `depth` and
    `taps` are those of `dmmkit.parse`, for a file that holds a function.
    """
    source = Source(file_path(path), output, taps, start, ZEROS.get(str(format).lower()))
    name = _input_format(source, format)
    if output not in (None, 0) and name not in ("pla", "truth-table"):
        raise UsageError(f"--output picks a column of a PLA or a truth table; {path} is neither.")
    try:
        value = FORMATS[name].codec.read(source)
        if isinstance(value, dmmkit.MappingFunction):
            return value.with_window(depth, start)
        if depth is not None or taps is not None:
            raise UsageError(f"--depth and --taps are for a function of one output, unlike {path}.")
        if start is None:
            return value
        if not isinstance(value, Machine):
            raise UsageError(f"--start is for a machine, and {path} holds labelled strings.")
        return value.starting_at(start)
    except DmmkitError as error:
        if source.path.name not in str(error):
            error.args = (f"{path}: {error}",)
        raise


def _input_format(source: Source, format: str | None) -> str:
    suffix = source.path.suffix.lower()
    name = _named(format) if format else (_BY_EXTENSION | _ONLY_READ).get(suffix, "")
    if not source.text.strip() and name != "flare":
        raise source.error("the file is empty.")
    if name in FORMATS:
        return name
    if name:
        by_content = (
            formats.recognize.text_format if name == "txt" else formats.recognize.table_format
        )
        return by_content(source)
    if signed := formats.recognize.signed_format(source):
        return signed
    raise _unknown_extension(source.path, "--format", *_ONLY_READ)


def save(
    value: object,
    path: PathLike,
    *,
    format: str | None = None,
    encoding: str | None = None,
    equations: bool = False,
    testbench: bool | PathLike = False,
) -> None:
    """Write a machine, sample or certificate, in the format that `format` or the path names.

    The path `-` is standard output, which by default gets JSON, or CSV for a sample. For Verilog:
    the states' `encoding` is `binary`, `gray` or `one-hot`; the logic may be next-state
    `equations`; and a `testbench` goes beside the module, or to the path that is given.
    """
    hardware = Hardware(encoding, equations, testbench)
    files.write(path, encoded(value, file_path(path), format, hardware))


def check_own_format(kind: type[OwnFormat], path: PathLike, format: str | None = None) -> None:
    if format is not None or names_one_format(path):
        raise UsageError(f"A {kind.__name__.lower()} is written only as .safetensors.")


def encoded(value: object, path: Path, format: str | None, hardware: Hardware) -> bytes:
    if isinstance(value, OwnFormat):
        check_own_format(type(value), path, format)
        return value.file_bytes()
    own = cast(Value, native(value))
    content = content_of(own)
    asked = output_format(path, format) or ("csv" if content == "sample" else "json")
    if any(hardware) and asked != "verilog":
        raise UsageError("--encoding, --equations and --testbench are for Verilog: a .v file.")
    names = _SHARED.get(asked, (asked,))
    chosen = next((FORMATS[n] for n in names if content in FORMATS[n].holds), FORMATS[names[0]])
    tabs = asked == "tsv" or (asked != "csv" and path.suffix.lower() in (".tsv", ".txt"))
    target = Target(path, "\t" if tabs else ",", asked, hardware)
    refusal = "" if files.is_standard_output(path) else f"Cannot write {path}. "
    try:
        return chosen.codec.write(as_content(own, chosen.holds), target).encode()
    except Unfit as error:
        raise FileError(f"{refusal}{chosen.title} {error}") from None
    except UnicodeEncodeError:
        raise FileError(f"{refusal}A name or a symbol is not valid Unicode.") from None


def output_format(path: PathLike, format: str | None = None) -> str:
    """The format that `save` would use, or "" for its default. It refuses a bad path early."""
    name = _named(format) if format else _BY_EXTENSION.get(file_path(path).suffix.lower(), "")
    if not name and not files.is_standard_output(path):
        raise _unknown_extension(Path(path), "--to (format= in Python)")
    return name


def names_one_format(path: PathLike) -> bool:
    return _BY_EXTENSION.get(file_path(path).suffix.lower()) in FORMATS


def _named(format: str) -> str:
    word = str(format).lower().lstrip(".")
    name = "att" if word in ZEROS else _ALIASES.get(word) or _BY_EXTENSION.get(f".{word}", word)
    if name not in FORMATS and name not in _SHARED:
        raise UsageError(unknown("format", format, [*FORMATS, *_SHARED, *ZEROS]))
    return name


def file_path(path: PathLike) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise UsageError(f"Expected a file's path, not {type(path).__name__}.") from None


def _unknown_extension(path: Path, option: str, *more: str) -> FileError:
    return FileError(
        f"The extension of {path} names no format that dmmkit knows. Use one of "
        f"{' '.join(EXTENSIONS + more)}, or name the format with {option}."
    )
