"""Tables in which a *case*, such as a test or a session, names each string.

Either a row has a case and all its events, which makes a log. Or a row has one step, which is an
input and its output, and the steps of each case make a *trace*. One trace alone needs no case.
`roles` gives what a heading may mean, such as "case", "time" or "input".
"""

import re
from collections import defaultdict
from itertools import accumulate, pairwise

from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.formats.samples.packing import labelled, split_symbols
from dmmkit.formats.samples.sessions import SessionLines
from dmmkit.formats.stating import described, stated, unused
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import roles

_JOINT = "\0"  # No text has a zero byte, so that can part the symbols of a string.


def is_named(table: Table) -> bool:
    return _has_sessions(table) or _step_columns(table) is not None


def _has_sessions(table: Table) -> bool:
    cases, *others = table.columns
    if len(others) != 1 or cases.has_repeats or roles(others[0].title) & {"label", "count"}:
        return False
    return "case" in roles(cases.title) and any(re.search(r"\w\W+\w", c) for c in others[0].cells)


def _step_columns(table: Table) -> dict[str, Column] | None:
    """Return the columns under `input` and `output`, and those under `case` and `time` if any."""
    found = {
        role: column
        for role in ("case", "time", "input", "output")
        for column in reversed(table.columns)
        if role in roles(column.title)
    }
    if "case" in found:  # Where no case has two rows, each row holds a whole string.
        has_steps = found["case"].has_repeats
    else:
        has_steps = "time" in found and not found["time"].has_repeats and len(table.columns) == 3
    is_machine = roles(*table.titles) & {"state", "next"}
    return found if has_steps and {"input", "output"} <= found.keys() and not is_machine else None


def read(table: Table) -> Sample:
    if (columns := _step_columns(table)) is not None:
        sample = _traces(table, columns)
        others = unused([each.title for each in table.columns if each not in columns.values()])
        return stated(sample, f"a step on each row: {'; '.join([described(sample), *others])}")
    table.require(_has_sessions(table), "head the columns 'case', 'input' and 'output'.")
    cases, sessions = (column.cells for column in table.columns)
    if "" in sessions:
        raise table.error("this case has no events.", sessions.index(""))
    text = "\n".join(sessions)
    found = SessionLines.of(text, may_be_named=False).read(table.grid.source.holding(text.encode()))
    log = Log(found.strings, cases)
    return stated(log, f"a log with a case and its events on each row: {described(log)}")


def _traces(table: Table, columns: dict[str, Column]) -> Sample:
    names = columns["case"].cells if "case" in columns else [""] * len(table.lines)
    rows_of = defaultdict(list)
    # A merged cell leaves empty cells below it.
    for row, case in enumerate(accumulate(names, lambda above, cell: cell or above)):
        rows_of[case].append(row)
    for role in ("input", "output"):
        if "" in (cells := columns[role].cells):
            raise table.error(f"this step has no {role}.", cells.index(""))
    times = columns["time"].cells if "time" in columns else []
    if times and all(map(str.isdecimal, times)):
        for earlier, later in (pair for rows in rows_of.values() for pair in pairwise(rows)):
            if int(times[later]) < int(times[earlier]):
                raise table.error("this step is earlier than one above it. Sort the rows.", later)
    inputs, outputs = (
        split_symbols(
            [_JOINT.join(cells[row] for row in rows) for rows in rows_of.values()], _JOINT
        )
        for cells in (columns["input"].cells, columns["output"].cells)
    )
    return labelled(inputs, outputs.symbols, outputs.alphabet, as_named=True, per_step=True)
