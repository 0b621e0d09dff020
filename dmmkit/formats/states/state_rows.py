"""Transition tables with a row for each state, with a column for each state, or with both.

In the first, each symbol has a column of next states. The second is the first turned round. The
third is a matrix, whose cells hold the inputs that lead from the row's state to the column's.

A *mark* is a sign on a state, such as `->` for the start or `*` for accepting. The *corner* heads
the first column. Each `is_named_` function says whether the headings or the marks call for its
layout. Each `read_` function returns an `Automaton` or an `NFA`, for which the alias is `Listed`.
"""

import re
from dataclasses import replace
from itertools import chain, groupby, pairwise

from dmmkit.formats.states import state_columns
from dmmkit.formats.states.diagram import Listed
from dmmkit.formats.states.table import Roles, are_bits, machine_of, side_by_side
from dmmkit.formats.states.table_states import States, are_marks, has_marks, unmarked
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import NOWHERE, heading, roles

ROW_PER_STATE = "a table with a row for each state"
_WORD = re.compile(r"\w+")
_INPUT_CORNER = re.compile("(?i)input|symbol|event")
_MATRIX_CORNER = re.compile(r"(?i)from ?(?:[\\/] ?to|→)")


def is_named_down(table: Table) -> bool:
    states, others = _state_column(table.columns)
    if not any(table.titles) or any(map(_MATRIX_CORNER.fullmatch, table.titles)):
        return False
    # `roles` gives all that some headings may mean, such as "state", "next" or "output".
    if states.has_repeats and "next" in roles(*table.titles):
        return False  # It has a row for each transition.
    is_marked = has_marks(states.first_cells) or (states.title == "Q" and not states.has_repeats)
    return "state" in roles(states.title) or (is_marked and _names_any(states.first_cells, others))


def is_named_across(table: Table) -> bool:
    corner, *names = table.titles
    is_marked = has_marks(names) or bool(_INPUT_CORNER.match(corner) and len(names) > 1)
    return is_marked and _names_any(names, table.columns[1:])


def is_named_matrix(table: Table) -> bool:
    states, *others = _corner_first(table)
    holds_inputs = (
        len(others) > 1 and all(table.titles[1:]) and not _names_any(states.first_cells, others)
    )
    return bool(_MATRIX_CORNER.match(states.title)) or (holds_inputs and _is_square(states, others))


def _is_square(states: Column, others: list[Column]) -> bool:
    names = [unmarked(column.title) for column in others]
    return len(names) == len(states.cells) and set(names) == set(map(unmarked, states.cells))


def _names_any(names: Cells, columns: list[Column]) -> bool:
    """Say whether the first word of any of the names begins a cell in the columns."""
    cells = [cell for column in columns for cell in column.first_cells]  # The top few will do.
    words = {word[0] for word in map(_WORD.search, names) if word}
    return any(word[0] in words for word in map(_WORD.search, cells) if word)


def _corner_first(table: Table) -> list[Column]:
    return sorted(table.columns, key=lambda column: not _MATRIX_CORNER.fullmatch(column.title))


def _state_column(columns: list[Column]) -> tuple[Column, list[Column]]:
    """Return the column of states, and the others.

    It is the first column if that has an arrow or is headed as states. Failing that, it is another
    that is headed so, or else the first that has no other role.
    """
    first, other_roles = columns[0], {"index", "start", "accepting", "output", "note"}
    has_arrow = has_marks(cell for cell in first.first_cells if cell.startswith(("-", "→")))
    if has_arrow or first.title == "Q" or "state" in roles(first.title):
        return first, columns[1:]
    headed = (c for c in columns if "state" in roles(c.title) and not c.has_repeats)
    free = (c for c in columns if not (roles(c.title) & other_roles or are_marks(c.first_cells)))
    found = next(chain(headed, free), first)
    return found, [column for column in columns if column is not found]


def read_matrix(table: Table) -> Listed:
    names, *others = _corner_first(table)
    table.require(_is_square(names, others), "a matrix has a row and a column for each state.")
    states = States(table, names.cells, next_cells={column.title for column in others})
    cells = [(cell, column.title) for column in others for cell in column.cells]
    inputs = ["" if cell in NOWHERE else cell for cell, _ in cells]
    targets = ["" if cell in NOWHERE else target for cell, target in cells]
    layout = "a matrix of inputs from each state to each"
    return machine_of(layout, states, inputs, targets, by_role=Roles(list))


def read_across(table: Table) -> Listed:
    corner, *others = table.columns
    names, has_header = table.titles[1:], any(table.titles)
    if not has_header and corner.cells[1:2] == [""]:  # A row of outputs may stand above the states.
        has_output_row = state_columns.OUTPUT_TITLE.search(heading(corner.cells[0]))
        names = table.grid.row(1)[1:] if has_output_row else []
    are_states = len(names) > 1 and _names_any(names, others)
    table.require(are_states or is_named_across(table), "the first row must name the states.")
    rows = zip(*([column.title, *column.cells] for column in table.columns), strict=True)
    columns = [Column(title, cells) for title, *cells in rows if title or any(cells)]
    turned = replace(table, columns=columns, lines=[0] * len(others))  # No state has a line.
    return _machine("a table with a column for each state", turned, columns[0 if has_header else 1])


def read_down(table: Table) -> Listed:
    table = replace(table, columns=_with_bits_joined(table.columns))
    states, others = _state_column(table.columns)
    are_states = "state" in roles(states.title) or _names_any(states.first_cells, others)
    table.require(
        any(table.titles) and are_states, "a row needs a state, and then its next states."
    )
    return _machine(ROW_PER_STATE, table, states)


def _machine(layout: str, table: Table, state_column: Column) -> Listed:
    others = _without_index(table, state_column)
    corner, names, by_role = state_column.title, state_column.cells, Roles(list)
    next_cells = set().union(*(column.cells for column in others))
    is_state = has_marks([corner]) or (corner and corner in next_cells and not roles(corner))
    table.require(not is_state, "the table has no header. Name the symbols in one.")
    # A spreadsheet repeats merged cells: the corner in the next row, and a group over its columns.
    has_groups = any(left == right for left, right in pairwise(table.titles))
    table.require(not (has_groups and names[0] == corner), "the header has another row.")
    if all("/" in cell and cell not in next_cells for cell in names):  # As in "A/0".
        names, outputs = ([cell.split("/", 1)[half].strip() for cell in names] for half in (0, 1))
        by_role["state output"].append(Column("", outputs))
    states = States(table, names, next_cells)
    states.refuse_repeats()
    n_index_columns = len(table.columns) - 1 - len(others)
    n_left = table.columns.index(state_column) - n_index_columns  # Of `others`, before the states.
    found = state_columns.roles_of(others, n_left, states, bool(by_role["state output"]))
    for role, column in zip(found, others, strict=True):
        by_role[role].append(column)
    moves, output_columns = by_role["symbol"], by_role["output"]
    if code_bits := state_columns.code_bits(others, output_columns):
        by_role["note"] += code_bits
        output_columns = [column for column in output_columns if column not in code_bits]
    symbols = state_columns.symbols_of(moves, states)
    by_role["output"] = state_columns.outputs_per_symbol(output_columns, moves, symbols, table)
    if not by_role["output"]:
        by_role["state output"] += output_columns
    inputs, targets = transitions_of(symbols, moves)
    machine = machine_of(layout, states, inputs, targets, by_role)
    _keep_signal_names(machine, moves[0].title, [column.title for column in output_columns])
    return machine


def _without_index(table: Table, state_column: Column) -> list[Column]:
    """Return the columns other than the states and a first column that numbers the rows."""
    first, others = table.columns[0], [each for each in table.columns if each is not state_column]
    table.require(others, "the table needs symbols on which its states move.")
    if first is state_column or not (roles(first.title) <= {"index"} and first.is_index):
        return others
    # The numbers could be the states, and the column that is headed as states a symbol's.
    names = [cell.partition("/")[0] for cell in state_column.cells]
    are_the_same = names == first.cells and state_column is table.columns[1]
    if set(names) <= set(first.cells) and not are_the_same:
        raise table.question("does the first column number the rows, or name states? Head it.")
    return others[1:]


def _keep_signal_names(machine: Listed, move_title: str, output_titles: Cells) -> None:
    """Keep the names of bits in headings such as `w=0` and `Output z`, for the equations."""
    inputs = re.findall(r"\b([A-Za-z]\w*) ?= ?[01]\b", move_title)
    found = (re.fullmatch(r"(?i)(?:output )?([a-z]\d?)(?: \w+ ?=.*)?", t) for t in output_titles)
    outputs = list(dict.fromkeys(name[1] for name in found if name))
    for names, values in ((inputs, machine.alphabet), (outputs, machine.output_alphabet)):
        if not all(re.fullmatch("[01]" * len(names), value) for value in values):
            names.clear()  # The values do not have one bit for each name.
    # Equations call the flip-flops Q0, Q1 and so on, and any unnamed signals x and y.
    every = [*(inputs or ["x"]), *(outputs or ["y"])]
    if len(set(every)) == len(every) and not any(name.startswith("Q") for name in every):
        vars(machine)["headings"] = (), tuple(inputs), tuple(outputs)  # No flip-flop is named.


def transitions_of(symbols: Cells, moves: list[Column]) -> tuple[Cells, Cells]:
    """Return the inputs and the next states, given each symbol's column."""
    inputs = chain.from_iterable([symbol] * len(moves[0].cells) for symbol in symbols)
    return list(inputs), list(chain.from_iterable(column.cells for column in moves))


def _with_bits_joined(columns: list[Column]) -> list[Column]:
    """Where a state is several columns of bits, join those of each present and next state."""
    bits = [column for column in columns if " " in column.title and "state" in roles(column.title)]
    if len(bits) < 2 or not all(map(are_bits, bits)):
        return columns

    def group(column: Column) -> object:
        """Return what neighbours share if they are to be joined."""
        if "=" in column.title:  # As in "Next state x=0 A".
            return state_columns.symbol_in(column.title), "out" in heading(column.title)
        return "state" if column in bits else id(column)

    groups = [list(each) for _, each in groupby(columns, group)]
    return [Column(each[0].title, side_by_side(each)) for each in groups]
