"""Transition tables with a row for each state, with a column for each state, or with both.

In the first, each symbol has a column of next states. The second is the first turned round. The
third is a matrix, whose cells hold the inputs that lead from the row's state to the column's.

A *mark* is a sign on a state, such as `->` for the start or `*` for accepting. The *corner* heads
the first column. A table's *answers* are its outputs or its accepting states. Each `is_named_`
function says whether the headings or the marks call for its layout.

`roles` gives all that some headings may mean, such as "state", "next" or "output". A column's
`first_cells` are a sample from its top. `states.targets` gives the states that a cell names: an
empty list for a blank or a dash, and None if the cell is not a next state at all.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, groupby, pairwise, takewhile

from dmmkit.automata.events import CLOCK
from dmmkit.formats.source import Ambiguous, shown
from dmmkit.formats.states.diagram import Listed
from dmmkit.formats.states.table import Roles, are_bits, machine_of, side_by_side, split_pair
from dmmkit.formats.states.table_states import States, are_marks, flags_of, has_marks, unmarked
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import LONGEST_HEADING, NOWHERE, heading, roles

ROW_PER_STATE = "a table with a row for each state"
_WORD = re.compile(r"\w+")
_INPUT_CORNER = re.compile("(?i)input|symbol|event")
_MATRIX_CORNER = re.compile(r"(?i)from ?(?:[\\/] ?to|→)")
# The usual names of an output function. f and g are those of textbooks on discrete mathematics.
_OUTPUT = r"(?:out(?:puts?)?|[yzλ](?!\ ?=)|[gω](?=\ (?:input|\d)))(?![a-z])"
_OUTPUT_TITLE = re.compile(  # "Output, next state" heads pairs, and "on output" a symbol.
    rf"^(?:present |state |moore )?{_OUTPUT}(?![^=]*(?:next.?state|[/,] ?next))|(?<!^on) output$"
)
_OUTPUT_PHRASE = re.compile("output | output")  # No symbol is headed as "output x=0" is.
# A merged "Next state" fills the empty cells beside it, and so may reach over "Accepting" too.
_OVERREACH = re.compile(r"(?i)^(?:next state|input) (?=(?:output|accept\w*|final|start|initial)$)")
_AROUND_SYMBOL = re.compile(
    rf"""(?ix) ^(?: (?: (?:next[ _]?)?states? | next | ns | inputs? | symbols? | on | when | if
                      | for | of | with | delta | δ | [xfν](?=\ (?:input|\d)) | {_OUTPUT}
                    ) (?![a-z]) [ _,:/]*      # The words before a symbol, as in "next state on a".
               )+ (?:\((?:[qs]\ ?,\ ?)?)?     # The opening of "δ(q, a)".
    | \)$ | \ (?:next\ state|state|output)$   # What may follow the symbol."""
)
_VALUE = re.compile("(?i)[01x]|true|false|yes|no")  # These are not taken for states with no row.


def is_named_down(table: Table) -> bool:
    states, others = _state_column(table.columns)
    if not any(table.titles) or any(map(_MATRIX_CORNER.fullmatch, table.titles)):
        return False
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
    holds_inputs = len(others) > 1 and not _names_any(states.first_cells, others)
    return bool(_MATRIX_CORNER.match(states.title)) or (holds_inputs and _is_square(states, others))


def _is_square(states: Column, others: list[Column]) -> bool:
    names = [unmarked(column.title) for column in others]
    return len(names) == len(states.cells) and set(names) == set(map(unmarked, states.cells))


def _names_any(names: Cells, columns: list[Column]) -> bool:
    """Say whether the first word of any of the names begins a cell in the columns."""
    cells = [cell for column in columns for cell in column.first_cells]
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
        names = table.grid.row(1)[1:] if _OUTPUT_TITLE.search(heading(corner.cells[0])) else []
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
    found = _roles_of(others, states, has_outputs=bool(by_role["state output"]))
    for role, column in zip(found, others, strict=True):
        by_role[role].append(column)
    moves, output_columns = by_role["symbol"], by_role["output"]
    if code_bits := _code_bits(others, output_columns):
        by_role["note"] += code_bits
        output_columns = [column for column in output_columns if column not in code_bits]
    symbols = _symbols(moves, states)
    by_role["output"] = _outputs_per_symbol(output_columns, moves, symbols, table)
    if not by_role["output"]:
        by_role["state output"] += output_columns
    inputs, targets = transitions_of(symbols, moves)
    machine = machine_of(layout, states, inputs, targets, by_role)
    _keep_signal_names(machine, moves[0].title, [column.title for column in output_columns])
    return machine


def _code_bits(columns: list[Column], outputs: list[Column]) -> list[Column]:
    """Leading columns such as Q1 and Q0, if they give each state a code and are not all outputs."""
    bits = list(takewhile(lambda column: re.fullmatch(r"[Qy]\d", column.title), columns))
    codes = side_by_side(bits)
    are_codes = len(set(codes)) == len(codes) and all(column in outputs for column in bits)
    return bits if are_codes and len(bits) < len(outputs) else []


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


def _roles_of(columns: list[Column], states: States, has_outputs: bool) -> list[str]:
    """Return each column's role, and give `states` the marks of a column that holds only marks."""
    overreached = [at for at, column in enumerate(columns) if _OVERREACH.match(column.title)]
    columns = [column._replace(title=_OVERREACH.sub("", column.title)) for column in columns]
    hold_states = [_holds_states(column, states) for column in columns]
    found = list(map(_role_in_heading, columns, hold_states))
    for at, column in enumerate(columns):
        names_a_state = any(map(states.targets, column.first_cells))
        if not found[at] and not names_a_state and are_marks(column.cells):
            states.read_marks(column.cells)
            found[at] = "marks"
    moves = [column for at, column in enumerate(columns) if hold_states[at] and not found[at]]
    has_pairs = any("/" in c and c not in states.positions for m in moves for c in m.first_cells)
    is_answered = has_outputs or has_pairs or "accepting" in states.marked
    # Beside headings such as "x=0" and "x=1", a bare one cannot be one more symbol.
    if overreached or not (moves and all(_symbol_in(move.title) for move in moves)):
        starts = [at for at, role in enumerate(found) if role == "start"]
        answers = [at for at, role in enumerate(found) if role in ("accepting", "output")]
        for rivals, is_marked in ((starts, "start" in states.marked), (answers, is_answered)):
            titles = {at: heading(columns[at].title) for at in rivals}
            for at in _symbols_among(titles, hold_states, is_marked, states.table):
                found[at] = "symbol"
    for at in overreached:
        if hold_states[at] and found[at] not in ("", "symbol"):
            raise _symbol_or_role(states.table, columns[at].title)
    last_at: dict[str, int] = {}
    for at, column in enumerate(columns):
        # The symbols may head the next states, and then the outputs. Equal neighbours are merged.
        if last_at.get(column.title, at) < at - 1 and not (found[at] or is_answered):
            found[at] = "output"
        elif not (found[at] or hold_states[at]):
            found[at] = _role_of_unknown(column, states, moves, is_answered)
        last_at[column.title] = at
    return [role or "symbol" for role in found]


def _symbols_among(
    titles: dict[int, str], hold_states: list[bool], is_marked: bool, table: Table
) -> set[int]:
    """Of the columns whose `titles` all claim the start, or all the answers, return the symbols'.

    A column is in doubt if it holds next states too, as `start` does with the states 0 and 1. It is
    a symbol's if marks, or a column that is not in doubt, do its job. Otherwise it must be the only
    one to claim that job. An abbreviation such as "z" counts only where no whole word does.
    """
    in_doubt = {at for at in titles if hold_states[at] and not _OUTPUT_PHRASE.search(titles[at])}
    words = {at for at in titles if len(titles[at]) > len("out")}
    if is_marked or words - in_doubt:
        return in_doubt
    claims = words or set(titles)
    if len(claims) > 1 and in_doubt:
        raise _symbol_or_role(table, titles[min(claims & in_doubt)])
    return in_doubt - claims


def _symbol_or_role(table: Table, title: str) -> Ambiguous:
    return table.question(
        f"the column {shown(title)} could be a symbol's, or have the role that it names. Head each "
        "symbol's column as in 'on a', or use the marks -> and *."
    )


def _holds_states(column: Column, states: States) -> bool:
    are_states = all(states.targets(cell) is not None for cell in column.first_cells)
    return are_states or all(split_pair(cell, states) for cell in column.first_cells)


def _role_in_heading(column: Column, holds_states: bool) -> str:
    """Return the role that a column's heading names and its cells allow, or else ""."""
    title, found, cells = heading(column.title), roles(column.title), column.cells
    is_derived = re.search(r"clos|code|flip-?flop|\*$", title)  # These may look like states.
    is_remark = "note" in found and (is_derived or not holds_states)
    if is_remark or (found & {"start", "note"} and not any(cells)):
        return "note"
    for role in ("start", "accepting"):
        if role in found and not holds_states:
            return role
        if role in found or (role, title) == ("accepting", "f"):
            flags = flags_of(role, cells)
            are_flags = flags.keys() == set(cells)
            if are_flags and (role != "start" or [flags[cell] for cell in cells].count(True) == 1):
                return role
    is_output = _OUTPUT_TITLE.search(title) or "output" in found
    if is_output and ("output" in title or are_bits(column) or not holds_states):
        return "output"
    return ""


def _role_of_unknown(column: Column, states: States, moves: list[Column], is_answered: bool) -> str:
    """Return the role of a column with an unknown heading, and with a cell that is no next state.

    It is a symbol's with a mistake in it, unless its cells or its heading set it apart.
    """
    title, values = column.title, set(column.cells) - NOWHERE
    if title.isdigit() or not title or ("next" in roles(title) and not _symbol_in(title)):
        return "symbol"
    if all(map(_VALUE.fullmatch, values)) and not values <= {"x", "X"}:
        return "symbol" if is_answered else "output"
    if any(states.targets(re.split("[/,]", cell)[0].strip()) for cell in column.first_cells):
        return "symbol"
    are_distinct, is_word = len(values) == len([*filter(None, column.cells)]), len(title) > 2
    if is_word and not roles(title) and are_distinct and any(" " in cell for cell in values):
        return "unknown"  # These are remarks.
    # "Light" is unlike the headings "x=0" and "x=1", and unlike "a" and "b".
    are_phrases = all(_symbol_in(move.title) for move in moves)
    are_letters = all(len(move.title) == 1 or move.title.isdigit() for move in moves)
    is_unlike = (are_phrases and not _symbol_in(title)) or (are_letters and is_word)
    return "output" if is_unlike and len(values) > 1 and not is_answered else "symbol"


def _symbol_in(title: str) -> str:
    """Return the symbol in a heading that says more than the symbol, or else ""."""
    if values := re.findall(r"\w ?= ?([^\s,;()]+)", title):
        return "".join(values)
    if plain := re.fullmatch(r"on (?!input )(.+)|(?i:next state|inputs?|outputs?) (\w+)", title):
        return plain[1] or plain[2]  # This may be a word that is dropped below, as in "on output".
    rest = _AROUND_SYMBOL.sub("", title).strip() if len(title) < LONGEST_HEADING else title
    return rest if rest != title.rstrip(")") else ""


def _symbols(moves: list[Column], states: States) -> Cells:
    """Return each column's symbol. Words round it are dropped if all the headings have some."""
    if len(moves) == 1 and heading(moves[0].title) in ("next", "next state", "to", "ns"):
        return [CLOCK]  # This is a counter, which has no input.
    symbols = [_symbol_in(column.title) for column in moves]
    signals = {tuple(re.findall(r"(\w) ?=", column.title)) for column in moves}
    if not all(symbols) or len(set(symbols)) < len(symbols) or len(signals) > 1:
        symbols = [column.title for column in moves]
        are_grouped = [title.lower().startswith("next state ") for title in symbols]
        if any(are_grouped) and not all(are_grouped):
            stray = shown(symbols[are_grouped.index(False)])
            raise states.table.error(f"what does the column {stray} hold? Head it, or delete it.")
    if len(spread := {symbol.rpartition(" ")[0] for symbol in symbols}) == 1 and all(spread):
        values = [symbol.rpartition(" ")[2] for symbol in symbols]
        if all(re.fullmatch("[01]" * len(min(spread).split()), value) for value in values):
            symbols = values  # The signals' names stand over their bits, as "A B" does over 01.
    if not (symbols and all(symbols)):
        raise states.table.error("each column of next states needs a symbol as its heading.")
    for symbol, count in Counter(symbols).items():
        if count > 1:
            raise states.table.error(f"two columns are headed {shown(symbol)}.")
        if has_marks([symbol]) and unmarked(symbol) in states.positions:
            raise states.table.error(f"the heading {shown(symbol)} is a state, not a symbol.")
    return symbols


def _outputs_per_symbol(
    outputs: list[Column], moves: list[Column], symbols: Cells, table: Table
) -> list[Column]:
    """Return each symbol's column of outputs, or none if the outputs belong to the states."""
    by_symbol = {_symbol_in(column.title) or column.title: column for column in outputs}
    if len(outputs) == len(moves) > 1 and len(by_symbol) == 1:  # Each is headed just "Output".
        return outputs
    if len(outputs) > len(moves) and by_symbol.keys() == set(symbols):  # Each has several signals.
        of_symbols = [[c for c in outputs if _symbol_in(c.title) == each] for each in symbols]
        if all(len(columns) * len(symbols) == len(outputs) for columns in of_symbols):
            return [Column("", side_by_side(columns)) for columns in of_symbols]
    if by_symbol.keys() != set(symbols) or len(outputs) != len(moves):
        are_repeated = len(by_symbol) < len(outputs) and not all(map(are_bits, outputs))
        # "Output 0" and "Output l" beside the symbols 0 and 1 have a typing error.
        is_numbered = all(map(str.isdigit, by_symbol))  # As "Output 1" and "Output 2" are.
        are_alike = (
            len(outputs) == len(moves) and by_symbol.keys() & set(symbols) and not is_numbered
        )
        is_mistyped = are_alike and all(c.title.startswith("Output ") for c in outputs)
        if are_repeated or is_mistyped or any(re.search("=| on ", c.title) for c in outputs):
            raise table.error("each symbol needs one column of next states and one of outputs.")
        return []
    numbered = [re.fullmatch(r"(?i)[a-z]+_?[01]", column.title) for column in outputs + moves]
    if all(numbered[: len(outputs)]) and not all(numbered):
        if list(by_symbol) != symbols:
            return []  # z1 and z0 are the bits of one output, with the high one first.
        raise table.question(
            f"is {shown(outputs[0].title)} the output on one input, or a signal? Head it as in "
            "'output x=0' for the first, or as in 'output p' for the second."
        )
    return [by_symbol[symbol] for symbol in symbols]


def _with_bits_joined(columns: list[Column]) -> list[Column]:
    """Where a state is several columns of bits, join those of each present and next state."""
    bits = [column for column in columns if " " in column.title and "state" in roles(column.title)]
    if len(bits) < 2 or not all(map(are_bits, bits)):
        return columns

    def group(column: Column) -> object:
        """Return what neighbours share if they are to be joined."""
        if "=" in column.title:  # As in "Next state x=0 A".
            return _symbol_in(column.title), "out" in heading(column.title)
        return "state" if column in bits else id(column)

    groups = [list(each) for _, each in groupby(columns, group)]
    return [Column(each[0].title, side_by_side(each)) for each in groups]
