"""Transition tables with a row for each state, with a column for each state, or with both.

In the first, each symbol has a column of next states, which may be pairs such as `q/1` or have a
column of outputs beside them. The second is the first turned round. The third is a matrix, whose
cells hold the inputs that lead from the state of the row to the state of the column.
"""

import re
from collections import Counter
from itertools import groupby

from dmmkit.automata.events import CLOCK
from dmmkit.formats.reading import CLAIM_ROWS, Claim, Document
from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Listed
from dmmkit.formats.states.table_columns import columns_by_role, symbol_in
from dmmkit.formats.states.table_machine import (
    StateTable,
    Transitions,
    are_bits,
    side_by_side,
    split_pairs,
)
from dmmkit.formats.states.table_states import States, are_marks, split_marks
from dmmkit.formats.text.cells import HEAD_ROWS
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table, is_index, table_of, transposed
from dmmkit.formats.text.labels import NOWHERE, heading, roles

_INPUT_CORNER = re.compile("(?i)input|symbol|event")
_MATRIX_CORNER = re.compile(r"(?i)from ?(?:[\\/] ?to|→)")


def claim_down(document: Document) -> Claim | None:
    table = document.table
    if any(map(_MATRIX_CORNER.fullmatch, table.titles)):
        return None
    column = _state_column(table.columns)
    is_headed, refers = "state" in roles(column.title), _refers_to(column, table)
    are_distinct = len(set(column.cells) - {""}) == len(column.cells)
    is_named = is_headed or (column.title == "Q" and len(table.columns) > 2)
    if is_named and refers and are_distinct:
        return Claim.NAMED
    if is_headed or (refers and any(map(_has_marks, column.cells[:HEAD_ROWS]))):
        return Claim.HINTED
    return Claim.POSSIBLE if refers and are_distinct else None


def claim_across(document: Document) -> Claim | None:
    table = table_of(transposed(document.grid), 1)
    column = _state_column(table.columns)
    if _MATRIX_CORNER.fullmatch(column.title) or not _refers_to(column, table):
        return None
    is_second_row = column is not table.columns[0] and column.title.isdigit()
    if is_second_row or not 1 < len(set(column.cells)) == len(column.cells):
        return None
    if _INPUT_CORNER.match(column.title):
        return Claim.NAMED
    is_hinted = "state" in roles(column.title) or any(map(_has_marks, column.cells))
    return Claim.HINTED if is_hinted else Claim.POSSIBLE


def claim_matrix(document: Document) -> Claim | None:
    corner, *others = _corner_first(document.table)
    names = {split_marks(column.title)[0] for column in others}
    is_square = 0 < len(others) == len(corner.cells)
    if not is_square or names != {split_marks(c)[0] for c in corner.cells}:
        return None
    if _MATRIX_CORNER.fullmatch(corner.title):
        return Claim.NAMED
    return Claim.HINTED if all(names.isdisjoint(column.cells) for column in others) else None


def read_down(document: Document) -> Listed:
    return _machine(document.table, "a table with a row for each state")


def read_across(document: Document) -> Listed:
    return _machine(table_of(transposed(document.grid), 1), "a table with a column for each state")


def read_matrix(document: Document) -> Listed:
    """Read a table with next states across the top, whose cells hold the inputs."""
    table = document.table
    if not table.lines:
        raise table.error("the table has a header but no states.")
    corner, *others = _corner_first(table)
    states = States(table, corner.cells, {column.title for column in others})
    parts = StateTable("a matrix of inputs from each state to each", states)
    filled = [cell for column in others for cell in column.cells if cell not in NOWHERE]
    # `a,b` is a list of inputs, unless every cell could be an input with its output.
    is_mealy = any("/" in cell for cell in filled) or split_pairs(filled, bool)
    for title, cells, _ in others:
        inputs = ["" if cell in NOWHERE else cell for cell in cells]
        pairs = is_mealy and "accepting" not in states.marked and split_pairs(inputs, bool)
        inputs, outputs = pairs or (inputs, [])
        parts.transitions.append(Transitions(inputs, [c and title for c in inputs], outputs))
    return parts.machine()


def _corner_first(table: Table) -> list[Column]:
    """Return a matrix's columns, beginning with that of the present states."""
    return sorted(table.columns, key=lambda column: not _MATRIX_CORNER.fullmatch(column.title))


def _has_marks(cell: str) -> bool:
    return all(split_marks(cell))


def _state_column(columns: list[Column]) -> Column:
    """Return the first column, unless it has another role or another one is headed as states."""
    first = columns[0]
    headed = [column for column in columns if "state" in roles(column.title)]
    has_arrow = any(re.search("[>→]", c) for c in filter(_has_marks, first.cells[:CLAIM_ROWS]))
    is_corner = first.title == "Q" or "\\" in first.title or _INPUT_CORNER.match(first.title)
    if has_arrow or is_corner or not (first.title or are_marks(first.cells) or is_index(first)):
        return first
    if headed and (first.title or len(set(headed[0].cells)) == len(first.cells)):
        return headed[0]
    if heading(first.title) in ("y", "z") and columns[1:] and not columns[1].title:
        return columns[1]  # The outputs stand above states that run across the top.
    for column in columns:
        has_other_role = roles(column.title) & {"index", "start", "accepting", "output", "note"}
        if not (has_other_role or are_marks(column.cells)):
            return column
    return first


def _refers_to(states: Column, table: Table) -> bool:
    """Say whether a good part of the other cells begin or end with the name of a row's state."""
    names = {word for cell in states.cells for word in _words(cell)[:1]}
    others = [column.cells[:HEAD_ROWS] for column in table.columns if column is not states]
    found = [_words(cell) for cells in others for cell in cells if cell not in NOWHERE]
    naming = sum(not names.isdisjoint(words[:1] + words[-1:]) for words in found)
    # The next states of a large machine may all have their rows further down.
    is_large = len(table.lines) >= CLAIM_ROWS - 2 and len(others) > 1
    return is_large or (naming > 0 and naming >= min(len(found) / 4, len(others[0]) / 2))


def _words(cell: str) -> list[str]:
    return [cell] if cell.isalnum() else re.findall(r"[\w'′.]+", cell[:1000])


def _machine(table: Table, layout: str) -> Listed:
    columns = _with_bits_joined(table.columns)
    state_column = _state_column(columns)
    others = [column for column in columns if column is not state_column]
    if not (table.lines and others):
        raise table.error("the table has a header but no states, or no symbols.")
    if others[0] is columns[0] and roles(others[0].title) <= {"index"} and is_index(others[0]):
        if others[0].cells != state_column.cells and {*others[0].cells} == {*state_column.cells}:
            raise table.error("does the first column number the rows, or name the states? Head it.")
        del others[0]
    cells, outputs = state_column.cells, []
    mentions = set().union(*(column.cells for column in others))
    if _has_marks(state_column.title) and split_marks(state_column.title)[0] in mentions:
        raise table.error("the table has no header. Name the symbols above their columns.")
    if all("/" in cell and cell not in mentions for cell in cells):  # As in "A/0".
        cells, outputs = ([cell.split("/", 1)[at].strip() for cell in cells] for at in (0, 1))
    if cells[-1] not in mentions:
        table.refuse_total(cells)
    states = States(table, cells, mentions)
    states.refuse_repeats()
    by_role = columns_by_role(others, states, bool(outputs))
    parts = StateTable(layout, states, state_outputs=outputs)
    parts.read_other_columns(by_role)
    moves, symbols = by_role["symbol"], _symbols(by_role["symbol"], states)
    per_symbol = _outputs_per_symbol(by_role["output"], moves, symbols, table)
    if by_role["output"] and not per_symbol:
        parts.state_outputs = side_by_side(by_role["output"])
    targets, n_rows = [cell for column in moves for cell in column.cells], len(table.lines)
    outputs = [cell for column in per_symbol for cell in column.cells]
    if not (outputs or parts.state_outputs or "accepting" in states.marked):
        targets, outputs = _pairs(targets, states)
    for at, symbol in enumerate(symbols):
        rows = slice(at * n_rows, (at + 1) * n_rows)
        parts.transitions.append(Transitions([symbol] * n_rows, targets[rows], outputs[rows]))
    return parts.machine()


def _symbols(moves: list[Column], states: States) -> list[str]:
    """Return each column's symbol. Words round it are dropped if all the headings have some."""
    if len(moves) == 1 and heading(moves[0].title) in ("next", "next state", "to", "ns"):
        return [CLOCK]  # This is a counter, which has no input.
    symbols = [symbol_in(column.title) for column in moves]
    signals = {tuple(re.findall(r"(\w) ?=", column.title)) for column in moves}
    if not all(symbols) or len(set(symbols)) < len(symbols) or len(signals) > 1:
        symbols = [column.title for column in moves]
    if not (symbols and all(symbols)):
        raise states.table.error("each column of next states needs a symbol as its heading.")
    for symbol, count in Counter(symbols).items():
        if count > 1:
            raise states.table.error(f"two columns are headed {shown(symbol)}.")
        if _has_marks(symbol) and split_marks(symbol)[0] in states.names:
            raise states.table.error(f"the heading {shown(symbol)} is a state, not a symbol.")
    return symbols


def _outputs_per_symbol(
    outputs: list[Column], moves: list[Column], symbols: list[str], table: Table
) -> list[Column]:
    """Return each symbol's column of outputs, or none if the outputs belong to the states."""
    by_symbol = {symbol_in(column.title) or column.title: column for column in outputs}
    if len(outputs) == len(moves) > 1 and len(by_symbol) == 1:  # Each is headed just "Output".
        return outputs
    if by_symbol.keys() != set(symbols) or len(outputs) != len(moves):
        if any(re.search("=| on ", column.title) for column in outputs):
            raise table.error("each symbol needs one column of next states and one of outputs.")
        return []
    numbered = [re.fullmatch(r"(?i)[a-z]+_?[01]", column.title) for column in outputs + moves]
    if all(numbered[: len(outputs)]) and not all(numbered):
        if list(by_symbol) != symbols:
            return []  # z1 and z0 are the bits of one output, with the high one first.
        raise table.error(
            f"is {shown(outputs[0].title)} the output on one input, or a signal? Head it as in "
            "'output x=0' for the first, or as in 'output p' for the second."
        )
    return [by_symbol[symbol] for symbol in symbols]


def _pairs(cells: Cells, states: States) -> tuple[Cells, Cells]:
    """Return the next states and the outputs in the cells. Without pairs there are no outputs."""
    pairs = split_pairs(cells, states.is_target)
    if pairs and states.names.isdisjoint(cells) and not NOWHERE.issuperset(cells):
        return pairs
    if pairs or not any("/" in cell for cell in set(cells) - states.names):
        return cells, []
    misfit = next(cell for cell in cells if not split_pairs([cell], states.is_target))
    row = cells.index(misfit) % len(states.of_rows)
    raise states.table.error(f"expected next state/output, but found {shown(misfit)}.", row)


def _with_bits_joined(columns: list[Column]) -> list[Column]:
    """Where a state is several columns of bits, join those of each present and next state."""
    is_state = ["state" in roles(column.title) and are_bits(column) for column in columns]
    if is_state[:2] != [True, True] or not columns[1].title.startswith(columns[0].title[:5]):
        return columns

    def group(at: int) -> object:
        title = columns[at].title
        if "=" in title:  # As in "Next state x=0 A".
            return symbol_in(title), "out" in heading(title)
        return "state" if is_state[at] else at

    groups = [[columns[at] for at in each] for _, each in groupby(range(len(columns)), group)]
    return [Column(each[0].title, side_by_side(each)) for each in groups]
