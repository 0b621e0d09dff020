"""`load` and `save`: which format a file has, and which module reads or writes it.

A format's module has `read(source)` and `write(value, path)`, and is imported when it is used.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dmmkit.errors import DmmkitError, FileError, UsageError, unknown
from dmmkit.formats.source import Source
from dmmkit.formats.values import Content, Unfit, as_content, content_of, native
from dmmkit.support import files
from dmmkit.support.files import PathLike

if TYPE_CHECKING:
    from dmmkit.logic.syntax.parser import Taps


class Format(NamedTuple):
    module: str
    title: str
    holds: tuple[Content, ...]
    extensions: str = ""


FORMATS = {
    "json": Format("json_file", "dmmkit's JSON", ("states", "function"), ".json"),
    "dot": Format("states.dot", "DOT", ("states",), ".dot .gv"),
    "jflap": Format("states.jflap", "JFLAP", ("states",), ".jff .jflap"),
    "att": Format("states.att", "AT&T text", ("states",), ".att"),
    "kiss2": Format("states.kiss", "KISS2", ("states",), ".kiss2 .kiss"),
    "table": Format("states.table", "A transition table", ("states",)),
    "pla": Format("functions.pla", "PLA", ("function",), ".pla"),
    "formula": Format("functions.formula", "A formula file", ("function",), ".formula"),
    "truth-table": Format("functions.truth_table", "A truth table", ("function",)),
    "verilog": Format("functions.verilog", "Verilog", ("function",), ".v .sv"),
    "abbadingo": Format("samples.abbadingo", "Abbadingo", ("sample",), ".abbadingo .abd"),
    "strings": Format("samples.labelled", "A table of labelled strings", ("sample",)),
}
_TABLES: dict[Content, str] = {"states": "table", "function": "truth-table", "sample": "strings"}
# These extensions say little: the content picks the format, in reading and in writing.
_SHARED: dict[str, dict[Content, str]] = {
    "csv": _TABLES,
    "tsv": _TABLES,
    "txt": {"states": "formula", "function": "formula", "sample": "abbadingo"},
}
_ALIASES = {"espresso": "pla", "graphviz": "dot", "mlregtest": "tsv", "openfst": "att"}
_BY_EXTENSION = (
    {extension: name for name, format in FORMATS.items() for extension in format.extensions.split()}
    | {f".{name}": name for name in _SHARED}
    | {".dat": "txt"}
)
EXTENSIONS = tuple(_BY_EXTENSION)


def load(
    path: PathLike,
    *,
    format: str | None = None,
    output: int | None = None,
    depth: int | None = None,
    start: str | None = None,
    taps: "Taps | None" = None,
) -> Any:
    """Read an `Automaton`, a `MappingFunction`, an `NFA` or a `Sample`.

    `output` picks a column of a PLA or a truth table. `depth`, `start` and `taps` are those of
    `dmmkit.parse`, for a file that holds a function.
    """
    from dmmkit.formats import recognize

    source = Source(_path(path), output, taps)
    name = _named(format) if format else _BY_EXTENSION.get(source.path.suffix.lower(), "")
    if name in ("csv", "tsv"):
        name = recognize.table_format(source)
    elif name not in FORMATS:
        name = recognize.text_format(source) if name else recognize.signed_format(source)
    if not name:
        raise _unknown_extension(source.path, "--format")
    if output not in (None, 0) and name not in ("pla", "truth-table"):
        raise UsageError(f"--output picks a column of a PLA or a truth table; {path} is neither.")
    try:
        value = _module(name).read(source)
    except (FileError, UsageError):
        raise
    except DmmkitError as error:
        error.args = (f"{path}: {error}",)
        raise
    if content_of(value) == "function":
        return value if depth is None and start is None else value.with_window(depth, start)
    if any(option is not None for option in (depth, taps)):
        raise UsageError(f"--depth and --taps are for functions, and {path} holds none.")
    if start is not None and content_of(value) == "sample":
        raise UsageError(f"--start is for machines, and {path} holds labelled strings.")
    return value if start is None else value.starting_at(start)


def save(value: Any, path: PathLike, *, format: str | None = None) -> None:
    """Write a machine or a sample, in the format that `format` or else the extension names."""
    path, value = _path(path), native(value)
    asked = output_format(path, format)
    name = _SHARED[asked][content_of(value)] if asked in _SHARED else asked
    options = {}
    if name in _TABLES.values():
        tabs = asked == "tsv" or (asked != "csv" and path.suffix.lower() in (".tsv", ".txt"))
        options["separator"] = "\t" if tabs else ","
    try:
        content = _module(name).write(as_content(value, FORMATS[name].holds), path, **options)
    except Unfit as error:
        raise FileError(f"Cannot write {path}. {FORMATS[name].title} {error}") from None
    except UnicodeEncodeError:
        raise FileError(f"Cannot write {path}: a name or a symbol is not valid Unicode.") from None
    files.write(path, content)


def output_format(path: PathLike, format: str | None = None) -> str:
    """The format that `save` would use. Call it to refuse a bad path before long work."""
    name = _named(format) if format else _BY_EXTENSION.get(_path(path).suffix.lower())
    if name is None:
        raise _unknown_extension(Path(path), "--to (format= in Python)")
    return name


def names_one_format(path: PathLike) -> bool:
    return _BY_EXTENSION.get(_path(path).suffix.lower()) in FORMATS


def _named(format: str) -> str:
    word = str(format).lower().lstrip(".")
    name = _ALIASES.get(word) or _BY_EXTENSION.get(f".{word}", word)
    if name not in FORMATS and name not in _SHARED:
        raise UsageError(unknown("format", format, [*FORMATS, *_SHARED]))
    return name


def _path(path: PathLike) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise UsageError(f"Expected a file's path, not {type(path).__name__}.") from None


def _module(name: str) -> Any:
    return import_module(f"dmmkit.formats.{FORMATS[name].module}")


def _unknown_extension(path: Path, option: str) -> FileError:
    return FileError(
        f"The extension of {path} names no format that dmmkit knows. Use one of "
        f"{' '.join(EXTENSIONS)}, or name the format with {option}."
    )
