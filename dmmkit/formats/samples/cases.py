"""Tables in which a *case*, such as a test or a session, names each string.

Either a row has a case and all its events, which makes a log. Or a row has one step, which is an
input and its output, and the steps of each case make a *trace*. One trace alone needs no case.
`roles` gives what a heading may mean, such as "case", "time" or "input".
"""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.formats.samples import event_rows
from dmmkit.formats.samples.packing import labelled, split_symbols
from dmmkit.formats.samples.sessions import SessionLines
from dmmkit.formats.source import shown
from dmmkit.formats.stating import described, stated, unused
from dmmkit.formats.text.grid import filled_down
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import is_label, roles

_STEP_ROLES = ("case", "time", "input", "output")
_JOINT = "\0"  # No text has a zero byte, so that can part the symbols of a string.


def is_named(table: Table) -> bool:
    return not event_rows.is_named(table) and bool(_session_columns(table) or _has_steps(table))


def _session_columns(table: Table) -> list[Column]:
    """Return the column of cases and that of their events, if any others only hold remarks."""
    columns = [column for column in table.columns if "note" not in roles(column.title)]
    strings = [column for column in columns if "string" in roles(column.title)]
    cases = [c for c in columns if "case" in roles(c.title) and c not in strings]
    return cases + strings if len(columns) == 2 and len(cases) == len(strings) == 1 else []


def _columns(table: Table, role: str) -> list[Column]:
    if role == "output" and len(table.columns) == 3 and "label" in roles(table.titles[-1]):
        return table.columns[-1:]  # As in `t,x,y`.
    return [column for column in table.columns if role in roles(column.title)]


def _has_steps(table: Table) -> bool:
    cases, times, inputs, outputs = (_columns(table, role) for role in _STEP_ROLES)
    if not (inputs and outputs) or roles(*table.titles) & {"state", "next"}:
        return False
    if cases:  # Where no case has two rows, each row holds a whole string.
        return all(column.has_repeats for column in cases)
    has_times = any(not c.has_repeats and all(map(_place_in_time, c.first_cells)) for c in times)
    return len(table.columns) == 3 and has_times


def read(table: Table) -> Sample:
    if _has_steps(table):
        columns = dict[str, Column]()
        for role in _STEP_ROLES:
            if len(found := _columns(table, role)) > 1:
                titles = " and ".join(shown(column.title) for column in found[:2])
                raise table.question(f"the columns {titles} both look like the {role}. Keep one.")
            if found:
                columns[role] = found[0]
        sample = _traces(table, columns)
        others = unused([each.title for each in table.columns if each not in columns.values()])
        return stated(sample, f"a step on each row: {'; '.join([described(sample), *others])}")
    table.require(found := _session_columns(table), "head the columns 'case' and 'events'.")
    cases, sessions = (column.cells for column in found)
    if len(set(cases)) < len(cases):
        raise table.error("a case has several rows. If each row is one event, head it 'event'.")
    if "" in sessions:
        raise table.error("this case has no events.", sessions.index(""))
    text = "\n".join(session.replace("\n", " ") for session in sessions)
    lines = replace(SessionLines.of(text, may_be_named=False), title="")
    strings = lines.read(table.grid.source.holding(text.encode())).strings
    table.require(len(strings) == len(cases), "some case has only separators, and no events.")
    log = Log(strings, cases)
    parts = [described(log), *unused([each.title for each in table.columns if each not in found])]
    return stated(log, f"a log with a case and its events on each row: {'; '.join(parts)}")


def _place_in_time(cell: str) -> list[float]:
    """Return the numbers in a time such as 0.5, 9:59 or 2024-03-31 14:05, by which it is sorted."""
    return list(map(float, re.findall(r"(?:^-)?[0-9]+(?:\.[0-9]+)?", cell)))


def _traces(table: Table, columns: dict[str, Column]) -> Sample:
    names = columns["case"].cells if "case" in columns else [""] * len(table.lines)
    rows_of = defaultdict(list)
    for row, case in enumerate(filled_down(names)):
        rows_of[case].append(row)
    for role in ("input", "output"):
        if "" in (cells := columns[role].cells):
            raise table.error(f"this step has no {role}.", cells.index(""))
    if "time" in columns:
        times = list(map(_place_in_time, columns["time"].cells))
        for earlier, later in (pair for rows in rows_of.values() for pair in pairwise(rows)):
            if times[later] < times[earlier]:
                raise table.error("this step is earlier than one above it. Sort the rows.", later)
    else:
        pairs = list(zip(columns["input"].cells, columns["output"].cells, strict=True))
        may_be_whole = all(is_label(answer) or len(answer) == len(word) for word, answer in pairs)
        if may_be_whole and any(len(word) > 1 for word, _ in pairs):
            raise table.question(
                "is each row one step, or a whole string? Add a column 'step' that numbers the "
                "steps, or delete the column of cases."
            )
    inputs, outputs = (
        split_symbols(
            [_JOINT.join(cells[row] for row in rows) for rows in rows_of.values()], _JOINT
        )
        for cells in (columns["input"].cells, columns["output"].cells)
    )
    return labelled(inputs, outputs.symbols, outputs.alphabet, as_named=True, per_step=True)
