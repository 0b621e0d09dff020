"""Reading a file whose extension does not say what it holds, by trying every layout.

A *layout* is one way in which a text holds a machine or a sample. Its `read` is a strict grammar:
it returns a value that accounts for every cell, or raises the line and the reason at which the file
does not fit. A file *names* a layout if its header, or a state's mark such as `->`, calls for it.

If the file names some layouts, only those are tried, so a mistake in it cannot turn it into another
kind of table. Otherwise the others are tried in rounds, the surest first, until some fit. If those
agree, that is the answer. If they differ, the file is refused with each reading. If none fits, the
error is that of the one that got furthest.
"""

import math
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from copy import copy
from importlib import import_module

from dmmkit.errors import DmmkitError, FileError, FormulaError, ReadingWarning
from dmmkit.formats.functions import formula, karnaugh_map, truth_table
from dmmkit.formats.samples import abbadingo, cases, event_rows, labelled, listed
from dmmkit.formats.source import Ambiguous, BareStrings, Misfit, Source
from dmmkit.formats.states import att, flip_flops, state_rows, table_saved, transition_rows
from dmmkit.formats.stating import described, named, stated
from dmmkit.formats.text.grid import grid_of
from dmmkit.formats.text.header import Table, tables_of
from dmmkit.formats.values import Value

_DOT = re.compile(r"(?i)\bdigraph\b[^{,;]{0,200}\{")
_MERMAID = re.compile(r"(?m)^[ \t]*stateDiagram(?:-v2)?[ \t]*$")
_INPUT_COUNT = re.compile(r"(?im)^[ \t]*\.i\b")
# The formats that a plain text may hold. Each has its module, its title, and perhaps a test of
# whether a file's first lines name it.
_FORMATS: dict[str, tuple[str, str, Callable[[str], object] | None]] = {
    "json": ("json_file", "JSON", re.compile(r'\A\s*\{\s*"').search),
    "jflap": ("states.jflap", "a JFLAP file", re.compile("<structure").search),
    "dot": ("states.dot", "DOT", _DOT.search),
    "mermaid": ("states.mermaid", "Mermaid", _MERMAID.search),
    "pla": ("functions.pla", "a PLA", _INPUT_COUNT.search),
    "kiss2": ("states.kiss", "KISS2", _INPUT_COUNT.search),
    "abbadingo": ("samples.abbadingo", "an Abbadingo file", abbadingo.is_named),
    "lists": ("samples.listed", "lists of accepted and rejected strings", listed.is_named),
    "att": ("states.att", "AT&T text", None),
    "formula": ("functions.formula", "a formula", formula.is_one_line),
    "log-lines": ("samples.sessions", "a log", None),
}
# Each layout of a table has a test of whether the table names it, and a reader.
_TABLES: dict[str, tuple[Callable[[Table], bool], Callable[[Table], Value]]] = {
    "table": (table_saved.is_named, table_saved.read),
    "flip-flops": (flip_flops.is_named, flip_flops.read),
    "karnaugh-map": (karnaugh_map.is_named, karnaugh_map.read),
    "log-rows": (event_rows.is_named, event_rows.read),
    "cases": (cases.is_named, cases.read),
    "states-down": (state_rows.is_named_down, state_rows.read_down),
    "states-across": (state_rows.is_named_across, state_rows.read_across),
    "state-matrix": (state_rows.is_named_matrix, state_rows.read_matrix),
    "transitions": (transition_rows.is_named, transition_rows.read),
    "truth-table": (truth_table.is_named, truth_table.read),
    "strings": (labelled.is_named, labelled.read),
}
# These are special cases of other layouts: `A,x,A+` heads a truth table too. They are read only
# where they are named, and then they win.
_SPECIAL = ("table", "flip-flops", "karnaugh-map", "log-rows", "cases")
# These values of `--format` stand for several layouts. Markdown is read as CSV is.
_FAMILIES = {
    "table": ["table", "flip-flops", "states-down", "states-across", "state-matrix", "transitions"],
    "strings": ["strings", "cases", "lists", "log-lines"],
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


_Attempt = tuple[str, Table | None]
"""A layout, and the grid under one of its possible headers. A format reads the text instead."""


def read(source: Source, format: str, bare_strings: bool = True) -> tuple[str, Value]:
    """Return the name of a file's layout, and its value. `format` is a layout or a family.

    Without `bare_strings`, a text with a string on each line is read only if `format` asks for it.
    """
    is_chosen = format not in ("csv", "tsv", "txt")
    named_failures, failures = list[DmmkitError](), list[DmmkitError]()
    for are_named, attempts in _rounds(source, _FAMILIES.get(format, [format]), failures):
        if named_failures and not are_named:
            continue
        values, warnings_of = dict[str, Value](), dict[str, list[str]]()
        for layout, table in attempts:
            try:
                if layout not in values:  # The first header under which it fits is the header.
                    with source.holding_warnings() as warnings_of[layout]:
                        values[layout] = _value(source, layout, table)
            except Ambiguous:  # One layout fits in two ways, which no other layout can settle.
                raise
            except (FileError, FormulaError) as error:
                (named_failures if are_named else failures).append(error)
        if not values:
            continue
        (layout, value), *others = values.items()
        if any(other != value for _, other in others):
            ways = "".join(f"\n  --format {name}: {each.read_as}" for name, each in values.items())
            raise source.error(f"the file can be read in {len(values)} ways. Choose one:{ways}")
        if layout == "log-lines" and not (bare_strings or is_chosen):
            raise BareStrings(_advice(source, failures))
        for warning in warnings_of[layout]:
            warnings.warn(warning, ReadingWarning, stacklevel=2)
        return layout, value
    if named_failures or (is_chosen and failures):
        raise max(named_failures or failures, key=_line_reached)
    raise NoLayout(_advice(source, failures))


def has_a_header(source: Source) -> bool:
    """Say whether a file is in a format that can be told whatever its extension is."""
    formats = _named_formats(source.head, among=_FORMATS.keys() - {"formula"})
    return bool(formats or att.has_shape(source.head))


def _named_formats(head: str, among: Collection[str]) -> list[str]:
    return [name for name, (*_, test) in _FORMATS.items() if name in among and test and test(head)]


def _rounds(
    source: Source, layouts: list[str], failures: list[DmmkitError]
) -> Iterator[tuple[bool, list[_Attempt]]]:
    """Yield whether the file names a round, and its attempts. A broken grid joins `failures`."""
    head = source.head
    # If a format's own reader takes a large file, that is never cut into cells.
    yield True, [(name, None) for name in _named_formats(head, layouts)]
    try:
        tables = list(tables_of(grid_of(source))) if layouts != ["log-lines"] else []
    except Ambiguous:
        raise
    except FileError as error:
        tables = []
        failures.append(error)
    attempts = [(name, table) for name in _TABLES if name in layouts for table in tables]
    called_for: list[_Attempt] = [(n, table) for n, table in attempts if _TABLES[n][0](table)]
    yield True, [(name, table) for name, table in called_for if name in _SPECIAL] or called_for
    general = [name for name in _TABLES if name not in (*_SPECIAL, "strings") or layouts == [name]]
    as_att: list[_Attempt] = [("att", None)] if "att" in layouts and att.has_shape(head) else []
    yield False, [(name, table) for name, table in attempts if name in general] + as_att
    if "formula" in layouts and formula.has_operators(head):
        yield True, [("formula", None)]
    # Almost any two columns are strings with classes, and almost any text is a log.
    yield False, [(name, table) for name, table in attempts if name == "strings"]
    if "log-lines" in layouts:
        yield False, [("log-lines", None)]


def _value(source: Source, layout: str, table: Table | None) -> Value:
    if table is None:
        module, title, _ = _FORMATS[layout]
        # A reader may rewrite the text, which other layouts must still see as it was.
        value: Value = import_module(f"dmmkit.formats.{module}").read(copy(source))
        return value if value.read_as else stated(value, f"{title}: {described(value)}")
    table.require(table.lines or layout == "strings", "the table has no states, or no rows at all.")
    _, reader = _TABLES[layout]
    value = reader(table)
    if table.notes:
        lines = named("line", list(map(str, sorted(note.line for note in table.notes))))
        vars(value)["read_as"] = f"{str(value.read_as).removesuffix('.')}; notes on {lines}."
    return value


def _line_reached(error: DmmkitError) -> float:
    """Return the line of an error: 0 if no row could be read, and infinity if every row was."""
    line = error.line if isinstance(error, Misfit) else 0
    return math.inf if line is None else line


def _advice(source: Source, failures: list[DmmkitError]) -> str:
    """Return the failure that got furthest, if any got to a row, and a layout that works."""
    nothing = source.error("what does this table hold? It fits no layout that dmmkit knows.", 0)
    return f"{max([nothing, *failures], key=_line_reached)}{_ADVICE}"
