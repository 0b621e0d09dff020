"""Transition tables with a row for each transition: a state, an input and a next state.

Headings give the columns their roles, in any order. Other columns of bits are inputs if they stand
before the next state, and outputs if they stand after it. Beside a column headed as the input, `z`
is an output anywhere. Without headings that dmmkit knows, the order is state, input, next state and
perhaps output. A *mark* is a sign on a state, such as `->`.
"""

import re
import unicodedata
from collections import Counter
from itertools import chain

from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Listed
from dmmkit.formats.states.table import Roles, are_bits, machine_of, side_by_side
from dmmkit.formats.states.table_states import States, are_marks, has_marks, unmarked
from dmmkit.formats.text.grid import Cells, filled_down
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import NOWHERE, heading, roles

ROW_PER_TRANSITION = "a table with a row for each transition"
_OUTLINE = "a row needs a state, an input and a next state. Head them so."
_SIGNAL_LETTERS = 2  # After the next state, a heading this short names an output, as z and LA do.
_MOORE = re.compile(r"moore (?:machine|fsm|model|automaton|state)|\(moore\)")
_ROLES = ("state output", "state", "next", "input", "output", "start", "accepting", "note")


def is_named(table: Table) -> bool:
    """Say whether the headings or the marks call for this layout."""
    found, first = roles(*table.titles), table.columns[0]  # Roles are what headings may mean.
    if "next" in found:
        return _is_headed(table) and ({"state", "input"} <= found or first.has_repeats)
    return _is_in_order(table) and ("state" in found or has_marks(first.first_cells))


def _is_headed(table: Table) -> bool:
    """Say whether the header has one next state, and is neither a transition nor cut short."""
    following = [column for column in table.columns if "next" in roles(column.title)]
    if not following or len(table.columns) < 3:
        return False
    n_present = sum("state" in roles(title) for title in table.titles)
    are_codes = n_present == len(following) or "input" in roles(*table.titles)
    if len(following) > 1 and not (are_codes and all(map(are_bits, following))):
        return False  # Several columns hold one next state only as the bits of its code.
    sources, targets = _names(table.columns[0]), _names(following[0])
    states, corner = {*sources, *targets}, table.titles[0]
    is_state = corner in states and not roles(corner)
    is_target = any(following[0].title in _names(column) for column in table.columns)
    if is_state or (is_target and corner in (*states, "")) or has_marks([corner]):
        return False
    # The header is cut short if the first row names signals, as `Q,x,Q+` does: its "states" occur
    # nowhere else, and it has a name above a column of numbers.
    is_apart = len(sources) > 2 and {sources[0], targets[0]}.isdisjoint(sources[1:] + targets[1:])
    initials = ("".join(cell[:1] for cell in column.first_cells) for column in table.columns)
    return not (is_apart and any(each[:1].isalpha() and each[1:].isdigit() for each in initials))


def _is_in_order(table: Table) -> bool:
    """Say whether the cells alone show the columns to be state, input, next state and output."""
    if len(table.columns) not in (3, 4) or "next" in roles(*table.titles):
        return False
    sources, inputs, targets = map(_names, table.columns[:3])
    states, has_repeats = {*sources, *targets}, len(set(sources)) < len(sources)
    if set(sources).isdisjoint(cell.partition("/")[0] for cell in targets):
        return False
    # In a table with a row for each state, the second column holds states too.
    has_inputs = not (states.issuperset(inputs) or ("/" in inputs[0] and "/" in targets[0]))
    if any(table.titles):  # The headings are unknown, as in another language.
        words = " ".join(table.titles).split()  # Two rows may have been joined into these titles.
        is_header = all(table.titles) and states.isdisjoint(map(unmarked, table.titles + words))
        return is_header and has_repeats and has_inputs
    first, *others = (column.cells[0] for column in table.columns)
    is_header = "state" in roles(first) or "next state" in map(heading, others)
    is_transition = has_marks([first]) or first in sources[1:] + targets
    return is_transition and not is_header and (has_repeats or has_inputs)


def _names(column: Column) -> Cells:
    return list(map(unmarked, column.first_cells))  # The layout is judged by the top few cells.


def read(table: Table, layout: str = ROW_PER_TRANSITION) -> Listed:
    table.require(_is_headed(table) or _is_in_order(table), _OUTLINE)
    by_role = _columns_by_role(table)
    for role in ("state", "input", "next"):
        table.require(by_role[role], _OUTLINE)
        if len(by_role[role]) > 1 and not all(map(are_bits, by_role[role])):
            titles = " and ".join(shown(column.title) for column in by_role[role][:2])
            raise table.error(f"the columns {titles} both look like the {role}. Keep one.")
    # `side_by_side` joins a role's columns into one.
    sources, inputs, targets = (side_by_side(by_role[role]) for role in ("state", "input", "next"))
    signals = [column.title for column in by_role["output"] if are_bits(column)]
    outputs = side_by_side(by_role.pop("output", []))
    if outputs:
        role = "state output" if _is_moore(table, sources, outputs) else "output"
        by_role[role].append(Column("", outputs))
    for guards in by_role["guard"]:  # A guard is a part of its event's name.
        rows = zip(inputs, guards.cells, strict=True)
        inputs = [on if guard in NOWHERE else f"{on} [{guard.strip('[]')}]" for on, guard in rows]
    if "" in sources:  # A cell that is merged over several rows is empty in all but the first.
        sources = filled_down(sources)
    states = States(table, sources, next_cells=set(targets), need_rows=False)
    _refuse_two_spellings(states, targets)
    for column in by_role["marks"]:
        states.read_marks(column.cells)
    machine = machine_of(layout, states, inputs, targets, by_role)
    # Where conditions name the input signals, several columns of one bit name the outputs.
    are_signals = all(name.isidentifier() and name not in machine.input_names for name in signals)
    if machine.input_names and are_signals and 1 < len(signals) == max(map(len, outputs)):
        return machine.listed().with_signals(machine.input_names, signals)
    return machine


def _is_moore(table: Table, sources: Cells, outputs: Cells) -> bool:
    """Say whether the outputs are the states': they are merged alike, or a note says Moore."""
    if "" in sources and list(map(bool, outputs)) == list(map(bool, sources)):
        return True
    notes = " ".join(note.text for note in table.notes).lower()
    first_three = list(map(roles, table.titles[:3]))
    is_beside_states = all(map(set.__contains__, first_three, ("state", "output", "input")))
    if "mealy" in notes or not (is_beside_states or _MOORE.search(notes)):
        return False
    has_one_each = len(set(zip(sources, outputs, strict=True))) == len(set(sources))
    if has_one_each and not _MOORE.search(notes):
        raise table.question(
            "does each output belong to its state, or to its transition? Head the column 'state "
            "output' for the first, or move it after the next state for the second."
        )
    return has_one_each


def _refuse_two_spellings(states: States, targets: list[str]) -> None:
    """A state needs no row here, so `IDLE` typed for `idle` would silently be one more state."""
    names = states.next_cells.union(states.positions)
    if len(set(map(_spelling, names))) == len(names):
        return
    first_of: dict[str, str] = {}
    for at, name in enumerate(states.of_rows + targets):
        if len(name) > 1 and (other := first_of.setdefault(_spelling(name), name)) != name:
            cause = f"are {shown(other)} and {shown(name)} one state? If not, rename one."
            raise states.table.error(cause, row=at % len(targets))


def _spelling(name: str) -> str:
    """Return a name without its case, the width of its letters, or a stop or a remark after it."""
    return re.sub(r"\.$| \([a-z ]+\)$", "", unicodedata.normalize("NFKC", name).casefold())


def _unheaded_states(table: Table) -> Column | None:
    """Return the column `Q` beside `Q+`, or else the first that can be nothing but the states."""
    named = (column for column in table.columns if f"{column.title}+" in table.titles)
    free = (c for c in table.columns if roles(c.title) <= {"start", "time"})
    return next(chain(named, free), None)


def _columns_by_role(table: Table) -> Roles:
    by_role, headed = Roles(list), roles(*table.titles)
    if repeated := [title for title, count in Counter(table.titles).items() if title and count > 1]:
        raise table.error(f"two columns are headed {shown(repeated[0])}.")
    if "next" not in headed and len(table.columns) <= 4:
        usual = zip(("state", "input", "next", "output"), table.columns, strict=False)
        by_role |= {role: [column] for role, column in usual}
        if "accepting" in roles(table.titles[-1]):
            by_role["accepting"] = by_role.pop("output", [])
        return by_role
    present = None if "state" in headed else _unheaded_states(table)
    for at, column in enumerate(table.columns):
        title, found = column.title, roles(column.title)
        if column is present:
            role = "state"
        elif heading(title) == "action" and "input" not in headed and not by_role["next"]:
            role = "input"  # In a workflow, an action causes the transition.
        elif known := [role for role in _ROLES if role in found]:
            role = known[0]
        elif at == 0 and "state" in headed and column.is_index:
            continue
        elif not title and are_marks(column.cells):
            role = "marks"
        elif heading(title) in ("guard", "guards"):
            role = "guard"
        elif by_role["next"]:
            role = "output" if are_bits(column) or 0 < len(title) <= _SIGNAL_LETTERS else "unknown"
        elif not title:
            raise table.error(f"column {at + 1} has no heading. Head it, or delete it.")
        elif "input" not in headed or are_bits(column):
            role = "output" if heading(title) == "z" and "input" in headed else "input"
        else:
            role = "unknown"
        by_role["note" if role == "unknown" and not any(column.cells) else role].append(column)
    return by_role
