"""`load` and `save`, and the list of file formats that they choose from.

An extension or the `format` option names a format, whose module is imported only then. Extensions
such as `.csv` and `.txt` name several: `layouts.py` chooses among them by a file's content when it
is read, and the kind of value chooses when it is written. A *layout* is one way in which such a
plain text holds a value, such as with a row for each state. A *design* is a file of hardware.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Protocol, Unpack, cast, runtime_checkable

from dmmkit import formats
from dmmkit.automata.machine import Machine
from dmmkit.errors import DmmkitError, FileError, UsageError, unknown
from dmmkit.formats.design_options import DesignOptions, DesignReading
from dmmkit.formats.source import BareStrings, Hardware, Source, Target, Unfit, log_columns
from dmmkit.formats.values import Content, Value, as_content, content_of, native
from dmmkit.support import files
from dmmkit.support.files import PathLike


@runtime_checkable
class OwnFormat(Protocol):
    """A value, such as a certificate, that has one format and writes it itself."""

    def file_bytes(self) -> bytes: ...


class Format(NamedTuple):
    """A file format, with its module under `dmmkit.formats` and the title that messages give it."""

    module: str
    title: str
    holds: tuple[Content, ...]
    extensions: str = ""

    @property
    def codec(self) -> ModuleType:
        """It has `read(source)`, and `write(value, target)` for the values that it `holds`."""
        return import_module(f"dmmkit.formats.{self.module}")


# A function reads the last few bits of one input, and a combinational one has named inputs.
_COLUMNS: tuple[Content, ...] = ("function", "combinational")
_EQUATIONS: tuple[Content, ...] = (*_COLUMNS, "circuit")
_DIAGRAMS: tuple[Content, ...] = ("states", "events")
_MACHINES: tuple[Content, ...] = ("states", *_EQUATIONS)
FORMATS = {
    "json": Format("json_file", "dmmkit's JSON", (*_MACHINES, "events"), ".json"),
    "dot": Format("states.dot", "DOT", _DIAGRAMS, ".dot .gv"),
    "mermaid": Format("states.mermaid", "Mermaid", _DIAGRAMS, ".mmd .mermaid"),
    "jflap": Format("states.jflap", "JFLAP", ("states",), ".jff .jflap"),
    "att": Format("states.att", "AT&T text", ("states",), ".att"),
    "kiss2": Format("states.kiss", "KISS2", ("states",), ".kiss2 .kiss"),
    "table": Format("states.table_saved", "A transition table", _DIAGRAMS),
    "pla": Format("functions.pla", "PLA", _COLUMNS, ".pla"),
    "formula": Format("functions.formula", "A formula file", _EQUATIONS, ".formula"),
    "truth-table": Format("functions.truth_table", "A truth table", _COLUMNS),
    "verilog": Format("verilog.write", "Verilog", _MACHINES, ".v .sv"),
    "blif": Format("hdl.blif", "BLIF", _MACHINES, ".blif"),
    "aiger": Format("hdl.aiger", "AIGER", _MACHINES, ".aig .aag"),
    "bench": Format("hdl.bench", "The bench format", _MACHINES, ".bench"),
    "regex": Format("pattern", "A pattern", _MACHINES),
    "textbook": Format("pattern", "A pattern", _MACHINES),
    "abbadingo": Format("samples.abbadingo", "Abbadingo", ("sample",), ".abbadingo .abd"),
    "flare": Format("samples.flare", "FLaRe's format", ("sample",), ".tok"),
    "strings": Format("samples.labelled", "A table of labelled strings", ("sample",)),
}
_DESIGNS = ("verilog", "blif", "aiger", "bench")
_WEIGHTED = (FORMATS["dot"], FORMATS["att"])  # Like JSON, these can hold probabilities.
_TABLES = ("table", "truth-table", "strings")
_LAYOUTS = ["states-down", "states-across", "state-matrix", "transitions", "flip-flops"]
_LAYOUTS += ["karnaugh-map", "cases", "log-lines", "log-rows"]
_MAY_BE_LOGS = ("txt", "csv", "tsv", "log-lines", "log-rows")
_LOG_EXTENSIONS = ("", ".log")  # Only a command that wants strings reads these as a plain text.
# These extensions are written in the first of their formats that holds the value.
_SHARED = {"csv": _TABLES, "tsv": _TABLES, "txt": ("formula", "abbadingo")}
_ALIASES = {"espresso": "pla", "graphviz": "dot", "mlregtest": "tsv", "flexfringe": "abbadingo"}
ZEROS = {"openfst": "", "foma": "0", "hfst": "0"}
"""The programs that write AT&T text, and what each means by the label 0: "" is the empty word."""
_BY_EXTENSION = (
    {extension: name for name, format in FORMATS.items() for extension in format.extensions.split()}
    | {f".{name}": name for name in _SHARED}
    | dict.fromkeys((".dat", ".train", ".test"), "txt")
)
# Tables with these extensions are read in the layouts of a `.csv` file, and never written.
_ONLY_READ = dict.fromkeys((".xlsx", ".xlsm", ".md", ".tex"), "csv")
EXTENSIONS = tuple(_BY_EXTENSION)


def load(
    path: PathLike,
    *,
    format: str | None = None,
    output: int | None = None,
    depth: int | None = None,
    start: str | int | None = None,
    taps: str | Mapping[str, int] | None = None,
    fill: int | None = None,
    case: str | int | None = None,
    event: str | int | None = None,
    time: str | int | None = None,
    bare_strings: bool = True,
    **design: Unpack[DesignReading],
) -> Value:
    """Read a machine or a sample from a file.

    Parameters
    ----------
    path : str or path
        The file. Its extension picks the format. A `.csv` or `.txt` file is tried in every layout.
    format : str, optional
        The format or the layout, such as `"dot"`, `"truth-table"` or `"states-across"`.
    output : int, optional
        The one output to read from a PLA or a truth table, counted from 0.
    depth : int, optional
        The depth of the window, for a file that holds a function of one output.
    start : str or int, optional
        The name or the position of the start state, or a function's first window.
    taps : str or mapping, optional
        The delay that each free name stands for, as in `parse`.
    fill : {0, 1}, optional
        The value on the rows that a truth table leaves out. Without it, such a table is refused.
    case, event, time : str or int, optional
        The columns of a log with an event in each row, by heading or by position from 0. The usual
        headings need no option. `time="none"` keeps the order of the rows.
    bare_strings : bool, default True
        Whether a text that fits no other layout is read as a log, with a string on each line.
    **design
        For Verilog, BLIF, AIGER and `.bench`. `top` is the top module, `source` lists more files,
        `include` lists folders of included files, and `param` maps parameters to values. `clock`
        names the clock, and `reset` the reset: `"~rst_n"` if it is active low, or `"none"`. `tie`
        maps inputs to the values that they are held at. `state` names a register to read alone.

    Returns
    -------
    Machine or Sample
        What the file holds. For a table or a text, its `read_as` says how the file was read.

    Raises
    ------
    FileError
        If the file is missing or malformed, or can be read in two ways that differ.
    UsageError
        If an option does not apply to what the file holds.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("ends_in_a.csv").write_text("state,a,b\\n->p,q,p\\n*q,q,p\\n")
    >>> dmmkit.load("ends_in_a.csv").accepts("ba")
    True
    """
    source = Source(file_path(path), output=output, taps=taps, start=start, fill=fill)
    source.layout = str(format or "").lower()
    source.zero, source.design = ZEROS.get(source.layout), DesignOptions.of(design)
    source.log_columns = log_columns(case, event, time)
    if not is_design(path, format):
        refuse_design_options(design)
    try:
        name, value = _read(source, format, bare_strings)
        if output not in (None, 0) and name not in ("pla", "truth-table"):
            raise UsageError(f"--output picks a column of a PLA or a truth table, unlike {path}.")
        adjusted = _with_options(value, source, depth)
    except DmmkitError as error:
        if source.path.name not in str(error):
            error.args = (f"{path}: {error}",)
        raise
    if value.read_as:  # Machines are frozen, so the attribute cannot be set plainly.
        vars(adjusted)["read_as"] = value.read_as
    return adjusted


def _read(source: Source, format: str | None, bare_strings: bool) -> tuple[str, Value]:
    """Return the name of a file's format or layout, and its value."""
    name = _asked_for(source, format, bare_strings)
    if name in _MAY_BE_LOGS and source.is_large:  # A large log is read a block at a time.
        log = formats.log_stream.large_log(source, name, bare_strings)
        if log is not None:
            return name, log
    # AIGER may be binary, and a FLaRe file of blank lines holds empty strings.
    if name not in ("flare", "aiger") and not source.text.strip():
        raise source.error("the file is empty.")
    if name in FORMATS and name not in _TABLES:  # Tables are read by their layouts, below.
        return name, FORMATS[name].codec.read(source)
    # A file with an unknown extension is read only if it names its format, as DOT's `digraph` does.
    if not name and not formats.layouts.has_a_header(source):
        error = _unknown_extension(source.path, "--format", *_ONLY_READ)
        if source.path.suffix.lower() in _LOG_EXTENSIONS:
            raise BareStrings(str(error))  # `bare_strings` would have let the file be read.
        raise error
    return formats.layouts.read(source, name or "txt", bare_strings)


def _asked_for(source: Source, format: str | None, bare_strings: bool) -> str:
    """What the options, or else the extension, ask for: a layout, a key of `FORMATS` or `_SHARED`.

    It is "" if they ask for nothing.
    """
    if source.log_columns:  # The user named the columns of a log, with options such as `case`.
        return "log-rows"
    if source.layout in _LAYOUTS:  # This is `format`, in lower case.
        return source.layout
    suffix = source.path.suffix.lower()
    if name := _format_of(source.path, format) or _ONLY_READ.get(suffix):
        return name
    return "txt" if bare_strings and suffix in _LOG_EXTENSIONS else ""


def is_design(path: PathLike, format: str | None = None) -> bool:
    """Say whether a file is read as hardware."""
    return _format_of(path, format) in _DESIGNS


def refuse_design_options(given: DesignReading) -> None:
    for option in DesignReading.__annotations__:
        if given.get(option):
            raise UsageError(f"--{option} is for a file of Verilog, BLIF, AIGER or bench gates.")


def _with_options(value: Value, source: Source, depth: int | None) -> Value:
    if isinstance(value, Machine) and (function := value.as_function()) is not None:
        return function.with_window(depth, None if source.start is None else str(source.start))
    if depth is not None or source.taps is not None:
        raise UsageError(f"--depth and --taps are for a function of one output, not {source.path}.")
    if source.start is None:
        return value
    if not isinstance(value, Machine):
        raise UsageError(f"--start is for a machine, and {source.path} holds labelled strings.")
    return value.starting_at(source.start)


def save(
    value: object,
    path: PathLike,
    *,
    format: str | None = None,
    encoding: str | None = None,
    equations: bool = False,
    testbench: bool | PathLike = False,
) -> None:
    """Write a machine, a sample or a certificate to a file, whole or not at all.

    Parameters
    ----------
    value : Machine, Sample or Certificate
        What to write. A machine of automata-lib or AALpy will do too.
    path : str or path
        The file, whose extension picks the format. `-` is standard output, which by default gets
        JSON, or CSV for a sample.
    format : str, optional
        The format, such as `"dot"` or `"kiss2"`, if the extension is not to pick it.
    encoding : str, optional
        For Verilog, the states' codes: `"binary"`, `"gray"`, `"one-hot"`, or as in `"A=00,B=01"`.
    equations : bool, default False
        For Verilog, whether to write next-state equations in place of a `case` statement.
    testbench : bool or path, default False
        For Verilog, whether to write a testbench beside the module, or the path to write it to.

    Raises
    ------
    FileError
        If the format cannot hold the value, or the file cannot be written.
    UsageError
        If the format is unknown, or an option does not apply to it.

    Examples
    --------
    >>> dmmkit.save(dmmkit.parse("u1 ~u0"), "edge.pla")
    >>> dmmkit.load("edge.pla").accepts("10")
    True
    """
    hardware = Hardware(encoding, equations, testbench)
    files.write(path, encoded(value, file_path(path), format, hardware))


def check_own_format(kind: type[OwnFormat], path: PathLike, format: str | None = None) -> None:
    """Refuse to write a value such as a certificate in any format but its own."""
    if format is not None or names_one_format(path):
        raise UsageError(f"A {kind.__name__.lower()} is written only as .safetensors.")


def encoded(value: object, path: Path, format: str | None, hardware: Hardware) -> bytes:
    """Return the bytes that `save` would write."""
    if isinstance(value, OwnFormat):
        check_own_format(type(value), path, format)
        return value.file_bytes()
    own = cast(Value, native(value))
    content = content_of(own)
    asked = output_format(path, format) or ("csv" if content == "sample" else "json")
    if any(hardware) and asked != "verilog":
        raise UsageError("--encoding, --equations and --testbench are for Verilog: a .v file.")
    choices = [FORMATS[name] for name in _SHARED.get(asked, [asked])]
    chosen = next((each for each in choices if content in each.holds), choices[0])
    if chosen in _WEIGHTED and isinstance(own, Machine) and own.has_probabilities:
        chosen = chosen._replace(module="states.weighted")
    tabs = asked == "tsv" or (asked != "csv" and path.suffix.lower() in (".tsv", ".txt"))
    target = Target(path, separator="\t" if tabs else ",", format=asked, hardware=hardware)
    refusal = "" if files.is_standard_output(path) else f"Cannot write {path}. "
    try:
        written = chosen.codec.write(as_content(own, chosen.holds), target)
        return written.encode() if isinstance(written, str) else written
    except Unfit as error:  # Its message is a sentence that lacks the format as its subject.
        raise FileError(f"{refusal}{chosen.title} {error}") from None
    except UnicodeEncodeError:
        raise FileError(f"{refusal}A name or a symbol is not valid Unicode.") from None


def output_format(path: PathLike, format: str | None = None) -> str:
    """Return the format that `save` would use, or "" for its default. Refuse an unknown one."""
    name = _format_of(path, format)
    if not name and not files.is_standard_output(path):
        raise _unknown_extension(Path(path), "--to (format= in Python)")
    return name


def names_one_format(path: PathLike) -> bool:
    """Say whether a path's extension belongs to one format, as `.dot` does and `.csv` does not."""
    return _format_of(path, None) in FORMATS


def _format_of(path: PathLike, format: str | None) -> str:
    """The key in `FORMATS` or `_SHARED` that `format` or else the extension names, if any."""
    if not format:
        return _BY_EXTENSION.get(file_path(path).suffix.lower(), "")
    word = str(format).lower().lstrip(".")
    if word in _LAYOUTS:
        return "table"
    name = "att" if word in ZEROS else _ALIASES.get(word) or _BY_EXTENSION.get(f".{word}", word)
    if name not in FORMATS and name not in _SHARED:
        raise UsageError(unknown("format", format, [*FORMATS, *_LAYOUTS, *_SHARED, *ZEROS]))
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
