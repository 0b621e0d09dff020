"""Transition tables with a row for each transition: a state, an input and a next state.

Headings give the columns their roles, in any order. Other columns of bits are inputs if they stand
before the next state, and outputs if they stand after it. Without headings that dmmkit knows, the
order is state, input, next state and perhaps output.
"""

from collections import Counter

from dmmkit.formats.reading import Claim, Document
from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Listed
from dmmkit.formats.states.table_machine import (
    StateTable,
    Transitions,
    are_bits,
    side_by_side,
    split_pairs,
)
from dmmkit.formats.states.table_states import States, are_marks, split_marks
from dmmkit.formats.text.header import Column, Table, is_index, table_of
from dmmkit.formats.text.labels import NOWHERE, bit_of, heading, roles

LAYOUT = "a table with a row for each transition"
# After the next state, a heading this short names an output signal, as z and LA do.
_SIGNAL_LETTERS = 2
_ROLES = ("state output", "state", "next", "input", "output", "start", "accepting", "note")


def claim(document: Document) -> Claim | None:
    table = document.table
    if len(table.columns) > 2 and _is_headed(table):
        found = roles(*table.titles)
        states = next((c for c in table.columns if "state" in roles(c.title)), table.columns[0])
        has_repeats = len(set(states.cells) - {""}) < len(states.cells)
        if {"state", "input"} <= found and (has_repeats or all(map(roles, table.titles))):
            return Claim.NAMED
        if has_repeats:
            return Claim.HINTED
        return Claim.POSSIBLE if "state" in found else None
    if (unheaded := _by_position(document)) is None:
        return None
    is_marked = any(all(split_marks(cell)) for cell in unheaded.columns[0].cells)
    return Claim.HINTED if is_marked or "state" in roles(table.titles[0]) else Claim.POSSIBLE


def read(document: Document) -> Listed:
    table = document.table if _is_headed(document.table) else _by_position(document)
    if table is None or not table.lines:
        raise document.source.error("a row needs a state, an input and a next state. Head them so.")
    return machine_of(table)


def _is_headed(table: Table) -> bool:
    """Say whether the columns that are headed as the next state are one state's."""
    following = [column for column in table.columns if "next" in roles(column.title)]
    if len(following) > 1:
        return "input" in roles(*table.titles) and all(map(are_bits, following))
    if not following or following[0] is table.columns[0]:
        return bool(following) and {"state", "input"} <= roles(*table.titles)
    # A first transition is no header, even if it leads to a state that is called `next`.
    names = {split_marks(cell)[0] for cell in {*table.columns[0].cells, *following[0].cells}}
    name, marks = split_marks(table.titles[0])
    return not marks and not (name in names and (following[0].title in names or not roles(name)))


def _by_position(document: Document) -> Table | None:
    """Return the table under the usual headings, if its first and third columns share states."""
    grid = document.grid
    if len(grid.columns) not in (3, 4) or grid.short_rows:
        return None
    sources, inputs, targets = ([split_marks(c)[0] for c in cells] for cells in grid.columns[:3])
    states, corner = {*sources[1:], *targets[1:]}, grid.columns[0][0]
    recurs = any(column[0] in column[1:] for column in grid.columns)
    is_header = not recurs and states.isdisjoint((sources[0], targets[0]))
    if is_header:
        # Under headings that dmmkit does not know, these are other layouts or have a mistake.
        are_symbols = len(set(sources)) == len(sources) or states.issuperset(inputs[1:])
        if are_symbols or all(map(bit_of, {*sources[1:], *inputs[1:]})):
            return None
    elif "state" in roles(corner) or (corner == sources[0] and corner not in {*states, targets[0]}):
        return None  # The first row could be a header as well as a transition.
    if set(sources).isdisjoint(target.partition("/")[0] for target in targets):
        return None
    table = table_of(grid, int(is_header))
    columns = zip(("state", "input", "next", "output"), table.columns, strict=False)
    table.columns = [Column(title, column.cells) for title, column in columns]
    return table


def machine_of(table: Table, layout: str = LAYOUT) -> Listed:
    """Build the machine of a table that has a column headed as the next state."""
    for title, count in Counter(filter(None, table.titles)).items():
        if count > 1:
            raise table.error(f"two columns are headed {shown(title)}.")
    by_role = _columns_by_role(table)
    if not (by_role["state"] and by_role["input"]):
        raise table.error("a row needs a state, an input and a next state. Head them so.")
    for role in ("state", "input", "next"):
        if len(by_role[role]) > 1 and not all(map(are_bits, by_role[role])):
            titles = " and ".join(shown(column.title) for column in by_role[role][:2])
            raise table.error(f"the columns {titles} both look like the {role}. Keep one.")
    given, inputs, targets, outputs, state_outputs = (
        side_by_side(by_role[role]) for role in ("state", "input", "next", "output", "state output")
    )
    if "" in given and list(map(bool, outputs)) == list(map(bool, given)):
        state_outputs, outputs = outputs, []  # The output's cell is merged as the state's is.
    if not (outputs or state_outputs or by_role["accepting"]):
        if all("/" in cell for cell in targets) and not set(targets) & set(given):
            targets, outputs = split_pairs(targets, bool) or (targets, [])
        elif all("/" in cell for cell in inputs) and not any("*" in c for c in given + targets):
            inputs, outputs = split_pairs(inputs, bool) or (inputs, [])
    for guards in by_role["guard"]:  # A guard is a part of its event's name.
        inputs = [
            on if guard in NOWHERE else f"{on} [{guard.strip('[]')}]"
            for on, guard in zip(inputs, guards.cells, strict=True)
        ]
    # A merged cell leaves empty cells below it.
    cells = given[:1]
    for cell in given[1:]:
        cells.append(cell or cells[-1])
    states = States(table, cells, set(targets), are_listed=False)
    _refuse_two_spellings(table, states.of_rows + targets)
    for column in by_role["marks"]:
        states.read_marks(column.cells)
    parts = StateTable(layout, states, [Transitions(inputs, targets, outputs)], state_outputs)
    parts.read_other_columns(by_role)
    machine, names = parts.machine(), [column.title for column in by_role["output"]]
    # Where conditions name the input signals, several columns of one bit name the outputs.
    if machine.input_names and names[1:] and set(names).isdisjoint(machine.input_names):
        are_signals = all(c.title.isidentifier() and are_bits(c) for c in by_role["output"])
        if are_signals and max(map(len, outputs or state_outputs)) == len(names):
            return machine.listed().with_signals(machine.input_names, names)
    return machine


def _refuse_two_spellings(table: Table, names: list[str]) -> None:
    """A state needs no row here, so `IDLE` typed for `idle` would silently be one more state."""
    spellings = {name: name.casefold() for name in set(names) if len(name) > 1}
    if len(set(spellings.values())) < len(spellings):
        folded = Counter(spellings.values()).most_common(1)[0][0]
        alike = sorted((name for name in spellings if spellings[name] == folded), key=names.index)
        cause = f"are {shown(alike[0])} and {shown(alike[1])} one state? If not, rename one."
        raise table.error(cause, names.index(alike[1]) % len(table.lines))


def _columns_by_role(table: Table) -> dict[str, list[Column]]:
    by_role: dict[str, list[Column]] = {role: [] for role in (*_ROLES, "marks", "guard", "unknown")}
    headed = roles(*table.titles)
    for at, column in enumerate(table.columns):
        found, is_past_next = roles(column.title), bool(by_role["next"])
        role = next((role for role in _ROLES if role in found), "unknown")
        if role == "unknown":
            if at == 0 and "state" in headed and is_index(column):
                continue
            if are_marks(column.cells) and not column.title:
                role = "marks"
            elif heading(column.title) in ("guard", "guards"):
                role = "guard"
            elif "state" not in headed and not by_role["state"]:
                role = "state"
            elif is_past_next and (are_bits(column) or 0 < len(column.title) <= _SIGNAL_LETTERS):
                role = "output"
            elif not is_past_next and column.title and (are_bits(column) or "input" not in headed):
                role = "output" if heading(column.title) == "z" and "input" in headed else "input"
            elif not any(column.cells):
                role = "note"
            elif at == 0 and not column.title:
                raise table.error("the first column has no heading. Head it, or delete it.")
        by_role[role].append(column)
    return by_role
