"""Reading a file whose extension does not say what it holds, by trying every layout.

A *layout* is one way in which a text holds a machine or a sample. Its `read` is a strict grammar:
it returns a value that accounts for every cell, or raises the line and the reason at which the file
does not fit. A file *names* a layout if its header, or a state's mark such as `->`, calls for it.

If the file names some layouts, only those are tried, so a mistake in it cannot turn it into another
kind of table. Otherwise all are. If those that fit agree, that is the answer. If they differ, the
file is refused with each reading. If none fits, the error is that of the one that got furthest.
"""

import math
import re
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from importlib import import_module
from typing import NamedTuple

from dmmkit.errors import DmmkitError, FileError, FormulaError, ReadingWarning
from dmmkit.formats.functions import formula, karnaugh_map, truth_table
from dmmkit.formats.samples import abbadingo, event_rows, labelled, listed
from dmmkit.formats.source import Ambiguous, BareStrings, Misfit, Source
from dmmkit.formats.states import att, flip_flops, state_rows, table_saved, transition_rows
from dmmkit.formats.stating import described, named, stated
from dmmkit.formats.text.grid import grid_of
from dmmkit.formats.text.header import Table, tables_of
from dmmkit.formats.values import Value

# The formats that a plain text may hold: each one's module and its title.
_FORMATS = {
    "json": ("json_file", "JSON"),
    "jflap": ("states.jflap", "a JFLAP file"),
    "dot": ("states.dot", "DOT"),
    "mermaid": ("states.mermaid", "Mermaid"),
    "pla": ("functions.pla", "a PLA"),
    "kiss2": ("states.kiss", "KISS2"),
    "abbadingo": ("samples.abbadingo", "an Abbadingo file"),
    "lists": ("samples.listed", "lists of accepted and rejected strings"),
    "att": ("states.att", "AT&T text"),
    "formula": ("functions.formula", "a formula"),
    "log-lines": ("samples.sessions", "a log"),
}
# What names a format in a file's first lines.
_SIGNS: dict[str, Callable[[str], object]] = {
    "json": re.compile(r'\A\s*\{\s*"').search,
    "jflap": re.compile("<structure").search,
    "dot": re.compile(r"(?i)\bdigraph\b[^{,;]{0,200}\{").search,
    "mermaid": re.compile(r"(?m)^[ \t]*stateDiagram(?:-v2)?[ \t]*$").search,
    **dict.fromkeys(["pla", "kiss2"], re.compile(r"(?im)^[ \t]*\.i\b").search),
    "abbadingo": abbadingo.is_named,
    "lists": listed.is_named,
    "formula": formula.is_one_line,
}
_TABLES: dict[str, tuple[Callable[[Table], bool], Callable[[Table], Value]]] = {
    "table": (table_saved.is_named, table_saved.read),
    "flip-flops": (flip_flops.is_named, flip_flops.read),
    "karnaugh-map": (karnaugh_map.is_named, karnaugh_map.read),
    "log-rows": (event_rows.is_named, event_rows.read),
    "states-down": (state_rows.is_named_down, state_rows.read_down),
    "states-across": (state_rows.is_named_across, state_rows.read_across),
    "state-matrix": (state_rows.is_named_matrix, state_rows.read_matrix),
    "transitions": (transition_rows.is_named, transition_rows.read),
    "truth-table": (truth_table.is_named, truth_table.read),
    "strings": (labelled.is_named, labelled.read),
}
# These are special cases of other layouts: `A,x,A+` heads a truth table too. They are read only
# where they are named, and then they win.
_SPECIAL = ("table", "flip-flops", "karnaugh-map", "log-rows")
# These values of `--format` stand for several layouts. Markdown is read as CSV is.
_FAMILIES = {
    "table": ["table", "flip-flops", "states-down", "states-across", "state-matrix", "transitions"],
    "strings": ["strings", "lists", "log-lines"],
    "csv": [*_TABLES, "mermaid", "lists", "log-lines"],
    "tsv": [*_TABLES, "lists", "log-lines"],
    "txt": [*_FORMATS, *_TABLES],
}
_ADVICE = (
    "\nA state table can be written like this:\n  state,a,b\n  ->p,q,p\n  *q,q,p\nFor another "
    "layout, add --format truth-table or --format formula, or --format strings for a string on "
    "each line. For a log, add --format log-lines, or name its columns with --case and --event."
)


class NoLayout(FileError):
    """A file fits no layout, and nothing in it suggests one."""


class _Attempt(NamedTuple):
    layout: str
    is_named: bool
    table: Table | None = None
    """The grid under one of its possible headers. A format reads the text, and has none."""


def read(source: Source, format: str, bare_strings: bool = True) -> tuple[str, Value]:
    """Return the name of a file's layout, and its value. `format` is a layout or a family."""
    is_chosen = format not in ("csv", "tsv", "txt")
    failures: list[tuple[bool, DmmkitError]] = []
    for attempts in _rounds(source, _FAMILIES.get(format, [format]), failures):
        readings: dict[str, tuple[Value, list[str]]] = {}
        for layout, is_named, table in attempts:
            try:
                if layout not in readings:  # The first header under which it fits is the header.
                    with source.holding_warnings() as held:
                        readings[layout] = _value(source, layout, table), held
            except Ambiguous:
                raise
            except (FileError, FormulaError) as error:
                failures.append((is_named, error))
        if not readings:
            continue
        layout, (value, held) = next(iter(readings.items()))
        if any(other is not value and other != value for other, _ in readings.values()):
            ways = [f"\n  --format {name}: {each.read_as}" for name, (each, _) in readings.items()]
            cause = f"the file can be read in {len(ways)} ways. Choose one:{''.join(ways)}"
            raise source.error(cause)
        if layout == "log-lines" and not (bare_strings or is_chosen):
            raise BareStrings(str(_refusal(source, failures, is_chosen)))
        for warning in held:
            warnings.warn(warning, ReadingWarning, stacklevel=2)
        return layout, value
    raise _refusal(source, failures, is_chosen)


def has_a_header(source: Source) -> bool:
    """Say whether a file is in a format that can be told whatever its extension is."""
    signs = [att.has_shape, *(sign for name, sign in _SIGNS.items() if name != "formula")]
    return any(sign(source.head) for sign in signs)


def _rounds(
    source: Source, layouts: list[str], failures: list[tuple[bool, DmmkitError]]
) -> Iterator[list[_Attempt]]:
    """Yield groups of attempts. A group is asked for only if all before it have failed."""
    head = source.head
    # If a format's own reader takes a large file, that is never cut into cells.
    yield [_Attempt(name, True) for name in layouts if name in _SIGNS and _SIGNS[name](head)]
    try:
        tables = list(tables_of(grid_of(source))) if layouts != ["log-lines"] else []
    except FileError as error:
        tables = []
        failures.append((False, error))
    attempts = [
        _Attempt(name, _TABLES[name][0](table), table)
        for name in filter(_TABLES.__contains__, layouts)
        for table in tables
    ]
    called_for = [each for each in attempts if each.is_named]
    yield [each for each in called_for if each.layout in _SPECIAL] or called_for

    def unnamed(*names: str) -> list[_Attempt]:
        if any(is_named for is_named, _ in failures):
            return []
        formats = [_Attempt(name, False) for name in names if name in _FORMATS and name in layouts]
        return [each for each in attempts if each.layout in names] + formats

    general = [name for name in _TABLES if name not in (*_SPECIAL, "strings") or layouts == [name]]
    yield unnamed(*general, *(["att"] if att.has_shape(head) else []))
    if "formula" in layouts and formula.has_operators(head):
        yield [_Attempt("formula", True)]
    # Almost any two columns are strings with classes, and almost any text is a log.
    yield unnamed("strings")
    yield unnamed("log-lines")


def _value(source: Source, layout: str, table: Table | None) -> Value:
    if table is None:
        module, title = _FORMATS[layout]
        # A reader may rewrite the text, which other layouts must still see as it was.
        value: Value = import_module(f"dmmkit.formats.{module}").read(copy(source))
        return value if value.read_as else stated(value, f"{title}: {described(value)}")
    table.require(table.lines or layout == "strings", "the table has no states, or no rows at all.")
    value = _TABLES[layout][1](table)
    if table.notes:
        lines = named("line", list(map(str, sorted(note.line for note in table.notes))))
        vars(value)["read_as"] = f"{str(value.read_as).removesuffix('.')}; notes on {lines}."
    return value


def _refusal(
    source: Source, failures: list[tuple[bool, DmmkitError]], is_chosen: bool
) -> DmmkitError:
    """Return the failure that got furthest, with advice unless the file named its layout."""

    def progress(failure: tuple[bool, DmmkitError]) -> tuple[bool, float]:
        is_named, error = failure
        line = error.line if isinstance(error, Misfit) else 0
        return is_named, math.inf if line is None else line  # With no line, every row was read.

    nothing = source.error("what does this table hold? It fits no layout that dmmkit knows.", 0)
    is_named, error = max(failures, key=progress, default=(False, nothing))
    if is_named or is_chosen:
        return error
    _, line_reached = progress((is_named, error))
    return NoLayout(f"{error if line_reached else nothing}{_ADVICE}")
