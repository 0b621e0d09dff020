"""Transition tables with a row for each state, with a column for each state, or with both.

In the first, each symbol has a column of next states. The second is the first turned round. The
third is a matrix, whose cells hold the inputs that lead from the row's state to the column's.

A column that holds next states is a symbol's, unless its heading gives it another role. If both
fit, the role goes to the weightiest clue: a mark outranks a word, and a word outranks a letter. So
with `->` in use, a column headed `start` is a symbol's. A tie is refused. A *mark* is a sign on a
state, such as `->` or `*`. The *corner* heads the first column. A table's *answers* are its outputs
or its accepting states.
"""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain, groupby

from dmmkit.automata.events import CLOCK
from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Listed
from dmmkit.formats.states.table import Roles, are_bits, machine_of, side_by_side, split_pair
from dmmkit.formats.states.table_states import States, are_marks, flags_of, has_marks, split_marks
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import LONGEST_HEADING, NOWHERE, heading, roles

_INPUT_CORNER = re.compile("(?i)input|symbol|event")
_MATRIX_CORNER = re.compile(r"(?i)from ?(?:[\\/] ?to|→)")
# The usual names of an output function. f and g are those of textbooks on discrete mathematics.
_OUTPUT = r"(?:out(?:puts?)?|[yzλ](?!\ ?=)|[gω](?=\ (?:input|\d)))(?![a-z])"
_OUTPUT_TITLE = re.compile(rf"^(?:present |state |moore )?{_OUTPUT}(?![^=]*next)|(?<!^on) output$")
_FILLER = re.compile(
    rf"""(?ix) ^(?: (?: (?:next[ _]?)?states? | next | ns | inputs? | symbols? | on | when | if
                      | for | of | with | delta | δ | [xfν](?=\ (?:input|\d)) | {_OUTPUT}
                    ) (?![a-z]) [ _,:/]*      # The words before a symbol, as in "next state on a".
               )+ (?:\((?:[qs]\ ?,\ ?)?)?     # The opening of "δ(q, a)".
    | \)$ | \ (?:next\ state|state|output)$   # What may follow the symbol."""
)
_VALUE = re.compile("(?i)[01x]|true|false|yes|no")  # These are not taken for states with no row.
# The weights of the clues to a column's role: a heading such as "z"; one such as "output"; that
# word above cells that cannot be next states; a heading such as "output x=0"; a mark such as `*`.
_LETTER, _WORD, _NO_STATES, _PHRASE, _MARK = range(5)


def is_named_down(table: Table) -> bool:
    """Say whether a column is headed or marked as the states, and is not one of transitions."""
    column, titles = _state_column(table.columns), table.titles
    if not any(titles) or any(map(_MATRIX_CORNER.fullmatch, titles)):
        return False
    if column.has_repeats and "next" in roles(*titles) and len(titles) > 2:
        return False
    is_marked = has_marks(column.head) or (column.title == "Q" and not column.has_repeats)
    others = [each for each in table.columns if each is not column]
    return "state" in roles(column.title) or (is_marked and _names_any(column.head, others))


def is_named_across(table: Table) -> bool:
    """Say whether the corner heads the inputs, or the header's states have marks."""
    corner, *names = table.titles
    if _MATRIX_CORNER.fullmatch(corner) or not _names_any(names, table.columns[1:]):
        return False
    return has_marks(names) or bool(_INPUT_CORNER.match(corner) and len(names) > 1)


def is_named_matrix(table: Table) -> bool:
    """Say whether the states head the rows and the columns, above cells with no states."""
    corner, *others = _corner_first(table)
    holds_inputs = len(others) > 1 and not _names_any(corner.head, others)
    return bool(_MATRIX_CORNER.match(corner.title)) or (holds_inputs and _is_square(corner, others))


def _is_square(corner: Column, others: list[Column]) -> bool:
    names = {split_marks(column.title)[0] for column in others}
    return len(others) == len(corner.cells) and names == {split_marks(c)[0] for c in corner.cells}


def _names_any(names: Cells, columns: list[Column]) -> bool:
    """Say whether the first word of any of the names begins a cell in the columns."""
    texts = (names, chain.from_iterable(column.head for column in columns))
    first, second = ({m[0] for text in each if (m := re.search(r"\w+", text))} for each in texts)
    return not first.isdisjoint(second)


def _corner_first(table: Table) -> list[Column]:
    return sorted(table.columns, key=lambda column: not _MATRIX_CORNER.fullmatch(column.title))


def _state_column(columns: list[Column]) -> Column:
    """Return the column with an arrow, or the one headed as states, or the first with no role."""

    def weight(column: Column) -> tuple[bool, bool, bool]:
        found = roles(column.title)
        is_headed = "state" in found or (column.title == "Q" and column is columns[0])
        is_distinct = column is columns[0] or not column.has_repeats
        other_roles = found & {"index", "start", "accepting", "output", "note"}
        has_arrow = column is columns[0] and has_marks(c for c in column.head if c[:1] in "-→")
        return has_arrow, is_headed and is_distinct, not (other_roles or are_marks(column.head))

    return max(columns, key=weight)


def read_matrix(table: Table) -> Listed:
    corner, *others = _corner_first(table)
    table.require(_is_square(corner, others), "a matrix has a row and a column for each state.")
    states = States(table, corner.cells, {column.title for column in others})
    inputs = ["" if cell in NOWHERE else cell for column in others for cell in column.cells]
    ends = [column.title for column in others for _ in column.cells]
    targets = [end if text else "" for text, end in zip(inputs, ends, strict=True)]
    layout = "a matrix of inputs from each state to each"
    return machine_of(layout, states, defaultdict(list), inputs, targets)


def read_across(table: Table) -> Listed:
    names, corner = table.titles[1:], table.columns[0]
    if corner.head[1:2] == [""] and not any(table.titles):  # The outputs stand above the states.
        names = table.grid.row(1)[1:] if _OUTPUT_TITLE.search(heading(corner.cells[0])) else []
    are_states = len(names) > 1 and _names_any(names, table.columns[1:])
    table.require(are_states or is_named_across(table), "the first row must name the states.")
    rows = zip(*([column.title, *column.cells] for column in table.columns), strict=True)
    columns = [Column(title, cells) for title, *cells in rows if title or any(cells)]
    turned = replace(table, columns=columns, lines=[0] * (len(table.columns) - 1))
    state_column = columns[0 if any(table.titles) else 1]
    return _machine("a table with a column for each state", turned, state_column)


def read_down(table: Table) -> Listed:
    table = replace(table, columns=_with_bits_joined(table.columns))
    column = _state_column(table.columns)
    others = [each for each in table.columns if each is not column]
    leads_on = "state" in roles(column.title) or _names_any(column.head, others)
    table.require(any(table.titles) and leads_on, "a row needs a state, and then its next states.")
    return _machine("a table with a row for each state", table, column)


def _machine(layout: str, table: Table, state_column: Column) -> Listed:
    others = [column for column in table.columns if column is not state_column]
    table.require(others and table.lines, "the table needs symbols on which its states move.")
    cells, first, by_role = state_column.cells, others[0], Roles(list)
    if first is table.columns[0] and roles(first.title) <= {"index"} and first.is_index:
        # The numbers could be the states, and the column that is headed as states a symbol's.
        names = [cell.partition("/")[0] for cell in cells]
        is_repeated = names == first.cells and state_column is table.columns[1]
        if set(names) <= set(first.cells) and not is_repeated:
            raise table.question("does the first column number the rows, or name states? Head it.")
        del others[0]
    mentions = set().union(*(column.cells for column in others))
    corner = state_column.title
    is_state = has_marks([corner]) or (corner and corner in mentions and not roles(corner))
    table.require(not is_state, "the table has no header. Name the symbols in one.")
    if all("/" in cell and cell not in mentions for cell in cells):  # As in "A/0".
        cells, outputs = ([cell.split("/", 1)[at].strip() for cell in cells] for at in (0, 1))
        by_role["state output"].append(Column("", outputs))
    states = States(table, cells, mentions)
    refuse_repeats(states)
    _sort_columns(others, states, by_role)
    moves = by_role["symbol"]
    symbols = _symbols(moves, states)
    output_titles = [column.title for column in by_role["output"]]
    if not (per_symbol := _outputs_per_symbol(by_role["output"], moves, symbols, table)):
        by_role["state output"] += by_role["output"]
    by_role["output"] = per_symbol
    machine = machine_of(layout, states, by_role, *transitions_of(symbols, moves))
    _keep_signal_names(machine, moves[0].title, output_titles)
    return machine


def _keep_signal_names(machine: Listed, move_title: str, output_titles: Cells) -> None:
    """Keep the names of bits in headings such as `w=0` and `Output z`, for the equations."""
    inputs = re.findall(r"\b([A-Za-z]\w*) ?= ?[01]\b", move_title)
    found = (re.fullmatch(r"(?i)(?:output )?([a-z]\d?)(?: \w+ ?=.*)?", t) for t in output_titles)
    outputs = list(dict.fromkeys(name[1] for name in found if name))
    kept = [
        tuple(names) if all(re.fullmatch("[01]" * len(names), value) for value in values) else ()
        for names, values in ((inputs, machine.alphabet), (outputs, machine.output_alphabet))
    ]
    # Equations call the flip-flops Q0, Q1 and so on, and any unnamed signals x and y.
    every = [*(kept[0] or "x"), *(kept[1] or "y")]
    if len(set(every)) == len(every) and not any(name.startswith("Q") for name in every):
        vars(machine)["headings"] = (), *kept


def transitions_of(symbols: Cells, moves: list[Column]) -> tuple[Cells, Cells]:
    """Return the inputs and the next states, given each symbol's column."""
    inputs = chain.from_iterable([symbol] * len(moves[0].cells) for symbol in symbols)
    return list(inputs), list(chain.from_iterable(column.cells for column in moves))


def refuse_repeats(states: States) -> None:
    """Refuse a table in which a state has two rows."""
    if len(states.positions) < len(states.of_rows):
        row, name = next((at, n) for at, n in enumerate(states.of_rows) if states.positions[n] < at)
        line = states.table.lines[states.positions[name]]
        where = f"has a row on line {line} too" if line else "comes twice"
        raise states.table.error(f"the state {shown(name)} {where}.", row)


def _sort_columns(columns: list[Column], states: States, by_role: Roles) -> None:
    """Put each column under its role, and read the columns of marks."""
    hold_states = [
        all(states.targets(cell) is not None for cell in column.head)
        or all(split_pair(cell, states) for cell in column.head)
        for column in columns
    ]
    clues = list(map(_clue, columns, hold_states))
    moves = [column for at, column in enumerate(columns) if hold_states[at] and not clues[at]]
    for at, column in enumerate(columns):
        if not (clues[at] or any(map(states.targets, column.head))) and are_marks(column.cells):
            states.read_marks(column.cells)
            clues[at] = "marks", _MARK
    has_pairs = any("/" in c and c not in states.positions for move in moves for c in move.head)
    is_answered = has_pairs or bool(by_role["state output"]) or "accepting" in states.marked
    # The weights of the clues to two questions: where the machine starts, and what it answers.
    start = [_MARK] if "start" in states.marked else []
    answer = [_MARK] if is_answered else []
    rivals = {"start": start, "accepting": answer, "output": answer}
    for role, weight in filter(None, clues):
        rivals.get(role, []).append(weight)
    # Beside headings such as "x=0" and "x=1", a bare one cannot be one more symbol.
    are_phrases = bool(moves) and all(_symbol_in(column.title) for column in moves)
    titles = set[str]()
    for column, holds_states, clue in zip(columns, hold_states, clues, strict=True):
        role, weight = clue or ("symbol", _LETTER)
        if role in rivals and holds_states and weight < _PHRASE and not are_phrases:
            if weight < max(rivals[role]):
                role = "symbol"
            elif rivals[role].count(weight) > 1:
                raise states.table.question(
                    f"the column {shown(column.title)} could be a symbol's, or have the role that "
                    "it names. Head each symbol's column as in 'on a', or use the marks -> and *."
                )
        elif not (clue or is_answered) and column.title in titles:
            role = "output"  # The symbols head the next states, and then the outputs.
        elif not (clue or holds_states):
            role = _unnamed_role(column, states, moves, is_answered)
        by_role[role].append(column)
        titles.add(column.title)


def _clue(column: Column, holds_states: bool) -> tuple[str, int] | None:
    """Return the role that a column's heading names and its cells allow, and that clue's weight."""
    title, found, cells = heading(column.title), roles(column.title), column.cells
    is_derived = title.endswith("*") or "clos" in title or "code" in title  # These name states.
    is_remark = "note" in found and (is_derived or not holds_states)
    if is_remark or (found & {"start", "note"} and not any(cells)):
        return "note", _WORD
    for role in {"accepting"} if title == "f" else found & {"start", "accepting"}:
        flags = flags_of(role, cells)
        fits = flags.keys() == set(cells)
        if fits and role == "start":
            fits = sum(map(flags.__getitem__, cells)) == 1
        if not holds_states and (fits or role in found):
            return role, _NO_STATES
        if fits:
            return role, _WORD if role in found else _LETTER
    if not (_OUTPUT_TITLE.search(title) or "output" in found):
        return None
    if "output" in title:
        if " " in title:
            return "output", _PHRASE
        return "output", _WORD if holds_states else _NO_STATES
    return ("output", _LETTER) if are_bits(column) or not holds_states else None


def _unnamed_role(column: Column, states: States, moves: list[Column], is_answered: bool) -> str:
    """Return the role of a column with an unknown heading, and with a cell that is no next state.

    It is a symbol's with a mistake in it, unless its cells or its heading set it apart.
    """
    title, values = column.title, set(column.cells) - NOWHERE
    if title.isdigit() or not title:
        return "symbol"
    if all(map(_VALUE.fullmatch, values)) and not values <= {"x", "X"}:
        return "symbol" if is_answered else "output"
    if any(states.targets(re.split("[/,]", cell)[0].strip()) for cell in column.head):
        return "symbol"
    is_prose = len(values) == sum(map(bool, column.cells)) and any(" " in cell for cell in values)
    if is_prose and len(title) > 2 and not roles(title):
        return "unknown"
    are_phrases = all(_symbol_in(move.title) for move in moves) and not _symbol_in(title)
    are_letters = all(len(move.title) == 1 or move.title.isdigit() for move in moves)
    is_apart = are_phrases or (are_letters and len(title) > 2)
    return "output" if is_apart and len(values) > 1 and not is_answered else "symbol"


def _symbol_in(title: str) -> str:
    """Return the symbol in a heading that says more than the symbol, or else ""."""
    if values := re.findall(r"\w ?= ?([^\s,;()]+)", title):
        return "".join(values)
    if title.startswith("on ") and not title.startswith("on input "):
        return title.removeprefix("on ")
    rest = _FILLER.sub("", title).strip() if len(title) < LONGEST_HEADING else title
    return rest if rest != title.rstrip(")") else ""


def _symbols(moves: list[Column], states: States) -> Cells:
    """Return each column's symbol. Words round it are dropped if all the headings have some."""
    if len(moves) == 1 and heading(moves[0].title) in ("next", "next state", "to", "ns"):
        return [CLOCK]  # This is a counter, which has no input.
    symbols = [_symbol_in(column.title) for column in moves]
    signals = {tuple(re.findall(r"(\w) ?=", column.title)) for column in moves}
    if not all(symbols) or len(set(symbols)) < len(symbols) or len(signals) > 1:
        symbols = [column.title for column in moves]
    if not (symbols and all(symbols)):
        raise states.table.error("each column of next states needs a symbol as its heading.")
    for symbol, count in Counter(symbols).items():
        if count > 1:
            raise states.table.error(f"two columns are headed {shown(symbol)}.")
        if has_marks([symbol]) and split_marks(symbol)[0] in states.positions:
            raise states.table.error(f"the heading {shown(symbol)} is a state, not a symbol.")
    return symbols


def _outputs_per_symbol(
    outputs: list[Column], moves: list[Column], symbols: Cells, table: Table
) -> list[Column]:
    """Return each symbol's column of outputs, or none if the outputs belong to the states."""
    by_symbol = {_symbol_in(column.title) or column.title: column for column in outputs}
    if len(outputs) == len(moves) > 1 and len(by_symbol) == 1:  # Each is headed just "Output".
        return outputs
    if by_symbol.keys() != set(symbols) or len(outputs) != len(moves):
        are_repeated = len(by_symbol) < len(outputs) and not all(map(are_bits, outputs))
        if are_repeated or any(re.search("=| on ", column.title) for column in outputs):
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
    bits = [
        c for c in columns if re.match(r"(?i)\w+ state \w", c.title) and "state" in roles(c.title)
    ]
    if len(bits) < 2 or not all(map(are_bits, bits)):
        return columns

    def group(column: Column) -> object:
        if "=" in column.title:  # As in "Next state x=0 A".
            return _symbol_in(column.title), "out" in heading(column.title)
        return "state" if column in bits else id(column)

    groups = [list(each) for _, each in groupby(columns, group)]
    return [Column(each[0].title, side_by_side(each)) for each in groups]
