"""What each column holds in a table with a row for each state: next states, outputs or notes.

A column of next states is called a *move*, and its heading gives its symbol. A *mark* is a sign on
a state, such as `->` for the start. A table's *answers* are its outputs or its accepting states.

`roles` gives all that some headings may mean, such as "state", "next" or "output". A column's
`first_cells` are a sample from its top. `states.targets` gives the states that a cell names: an
empty list for a blank or a dash, and None if the cell is not a next state at all.
"""

import re
from collections import Counter
from itertools import takewhile

from dmmkit.automata.events import CLOCK
from dmmkit.formats.source import Ambiguous, shown
from dmmkit.formats.states.table import are_bits, side_by_side, split_pair
from dmmkit.formats.states.table_states import States, are_marks, flags_of, has_marks, unmarked
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import LONGEST_HEADING, NOWHERE, heading, roles

# The usual names of an output function. f and g are those of textbooks on discrete mathematics.
_OUTPUT = r"(?:out(?:puts?)?|[yzλ](?!\ ?=)|[gω](?=\ (?:input|\d)))(?![a-z])"
OUTPUT_TITLE = re.compile(  # "Output, next state" heads pairs, and "on output" a symbol.
    rf"^(?:present |state |moore )?{_OUTPUT}(?![^=]*(?:next.?state|[/,] ?next))|(?<!^on) output$"
)
_OUTPUT_PHRASE = re.compile("output | output")  # No symbol is headed as "output x=0" is.
# A merged "Next state" fills the empty cells beside it, and so may reach over "Accepting" too.
_OVERREACH = re.compile(r"(?i)^(?:next state|input) (?=(?:output|accept\w*|final|start|initial)$)")
_AROUND_SYMBOL = re.compile(
    rf"""(?ix) ^(?: (?: (?:(?:next|new)[ _]?)?states? | next | ns | inputs? | symbols? | events?
                      | on | when | if | after | for | of | with
                      | delta | δ | [xfν](?=\ (?:input|\d)) | {_OUTPUT}
                    ) (?![a-z]) [ _,:/]*      # The words before a symbol, as in "next state on a".
               )+ (?:\((?:[qs]\ ?,\ ?)?)?     # The opening of "δ(q, a)".
    | \)$ | \ (?:next\ state|state|output|→)$   # What may follow the symbol."""
)
_VALUE = re.compile("(?i)[01x]|true|false|yes|no")  # These are not taken for states with no row.


def roles_of(columns: list[Column], n_left: int, states: States, has_outputs: bool) -> list[str]:
    """Return each column's role, and give `states` the marks of a column that holds only marks.

    A role is "symbol" (a move), "start", "accepting", "output", "marks", "note", or "unknown" for
    a column that is left out with a warning. The first `n_left` columns stand to the left of the
    states, where no move is expected. With `has_outputs`, the states' cells had outputs, as in A/0.
    """
    overreached = [at for at, column in enumerate(columns) if _OVERREACH.match(column.title)]
    columns = [column._replace(title=_OVERREACH.sub("", column.title)) for column in columns]
    hold_states = [_holds_states(column, states) for column in columns]
    found = list(map(_role_in_heading, columns, hold_states))
    for at, column in enumerate(columns):
        names_a_state = any(map(states.targets, column.first_cells))
        if found[at] in ("", "note") and not names_a_state and are_marks(column.cells):
            states.read_marks(column.cells)
            found[at] = "marks"
    moves = [column for at, column in enumerate(columns) if hold_states[at] and not found[at]]
    has_pairs = any("/" in c and c not in states.positions for m in moves for c in m.first_cells)
    is_answered = has_outputs or has_pairs or "accepting" in states.marked
    # Beside headings such as "x=0" and "x=1", a bare one cannot be one more symbol.
    if overreached or not (moves and all(symbol_in(move.title) for move in moves)):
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
            has_answers = is_answered or "output" in found or "accepting" in found
            # An unheaded one may name the states, if those are given as codes.
            is_explained = column.title or all(map(str.isdigit, states.positions))
            is_aside = at < n_left and has_answers and is_explained and not column.has_repeats
            role = _role_of_unknown(column, states, moves, is_answered)
            found[at] = "unknown" if is_aside else role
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
    is_output = OUTPUT_TITLE.search(title) or "output" in found
    if is_output and ("output" in title or are_bits(column) or not holds_states):
        return "output"
    return ""


def _role_of_unknown(column: Column, states: States, moves: list[Column], is_answered: bool) -> str:
    """Return the role of a column with an unknown heading, and with a cell that is no next state.

    It is a symbol's with a mistake in it, unless its cells or its heading set it apart.
    """
    texts = [cell for cell in column.cells if cell not in NOWHERE]
    title, values = column.title, set(texts)
    if title.isdigit() or not title or ("next" in roles(title) and not symbol_in(title)):
        return "symbol"
    # "Light" is unlike the headings "x=0" and "x=1", and unlike "a" and "b". So is "L" beside 0.
    is_word = len(title) > 2
    is_unlike = (
        (all(symbol_in(move.title) for move in moves) and not symbol_in(title))
        or all(move.title.isdigit() for move in moves)
        or (is_word and all(len(move.title) == 1 for move in moves))
    )
    names_a_state = any(states.targets(re.split("[/,]", c)[0].strip()) for c in column.first_cells)
    are_remarks = len(values) == len(texts) and any(" " in text for text in texts)
    if all(map(_VALUE.fullmatch, values)) and not values <= {"x", "X"}:
        is_output = is_unlike or is_word or not names_a_state
    elif names_a_state:
        is_output = False
    elif is_word and not roles(title) and are_remarks:
        return "unknown"
    else:
        is_output = is_unlike and len(values) > 1
    return "output" if is_output and not is_answered else "symbol"


def symbol_in(title: str) -> str:
    """Return the symbol in a heading that says more than the symbol, or else ""."""
    if values := re.findall(r"\w ?= ?([^\s,;()]+)", title):
        return "".join(values)
    if plain := re.fullmatch(r"on (?!input )(.+)|(?i:next state|inputs?|outputs?) (\w+)", title):
        return plain[1] or plain[2]  # This may be a word that is dropped below, as in "on output".
    rest = _AROUND_SYMBOL.sub("", title).strip() if len(title) < LONGEST_HEADING else title
    return rest if rest != title.rstrip(")") else ""


def symbols_of(moves: list[Column], states: States) -> Cells:
    """Return each column's symbol. Words round it are dropped if all the headings have some."""
    if len(moves) == 1 and heading(moves[0].title) in ("next", "next state", "to", "ns"):
        return [CLOCK]  # This is a counter, which has no input.
    symbols = [symbol_in(column.title) for column in moves]
    signals = {tuple(re.findall(r"(\w+) ?=", column.title)) for column in moves}
    if any(len(set(names)) < len(names) for names in signals):
        raise states.table.error("one heading has two symbols. Give each a column of its own.")
    if not all(symbols) or len(set(symbols)) < len(symbols) or len(signals) > 1:
        symbols = [column.title for column in moves]
        are_grouped = [title.lower().startswith("next state ") for title in symbols]
        if any(are_grouped) and not all(are_grouped):
            stray = shown(symbols[are_grouped.index(False)])
            raise states.table.error(f"what does the column {stray} hold? Head it, or delete it.")
    groups, _, values = zip(*(symbol.rpartition(" ") for symbol in symbols or [""]), strict=True)
    bits = "[01]" * len(re.findall(r"[A-Za-z][a-z_]*\d*", groups[0]))  # One for each name.
    if groups[0] and len(set(groups)) == 1 and all(re.fullmatch(bits, value) for value in values):
        symbols = list(values)  # The signals' names stand over their bits, as "A B" does over 01.
    if not (symbols and all(symbols)):
        raise states.table.error("each column of next states needs a symbol as its heading.")
    for symbol, count in Counter(symbols).items():
        if count > 1:
            raise states.table.error(f"two columns are headed {shown(symbol)}.")
        if has_marks([symbol]) and unmarked(symbol) in states.positions:
            raise states.table.error(f"the heading {shown(symbol)} is a state, not a symbol.")
    return symbols


def outputs_per_symbol(
    outputs: list[Column], moves: list[Column], symbols: Cells, table: Table
) -> list[Column]:
    """Return each symbol's column of outputs, or none if the outputs belong to the states."""
    by_symbol = {symbol_in(column.title) or column.title: column for column in outputs}
    are_as_many = len(outputs) == len(moves)
    if are_as_many and len(moves) > 1 and len(by_symbol) == 1:  # Each is headed just "Output".
        return outputs
    if len(outputs) > len(moves) and by_symbol.keys() == set(symbols):  # Each has several signals.
        of_symbols = [[c for c in outputs if symbol_in(c.title) == each] for each in symbols]
        if all(len(columns) * len(symbols) == len(outputs) for columns in of_symbols):
            return [Column("", side_by_side(columns)) for columns in of_symbols]
    if by_symbol.keys() != set(symbols) or not are_as_many:
        are_repeated = len(by_symbol) < len(outputs) and not all(map(are_bits, outputs))
        # "Output 0" and "Output l" beside the symbols 0 and 1 have a typing error.
        is_numbered = all(map(str.isdigit, by_symbol))  # As "Output 1" and "Output 2" are.
        are_alike = are_as_many and by_symbol.keys() & set(symbols) and not is_numbered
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


def code_bits(columns: list[Column], outputs: list[Column]) -> list[Column]:
    """Return leading columns such as Q1 and Q0, or A and B, if they give each state a code.

    If the table has no other outputs, these columns are its outputs, and none is returned.
    """
    bits = list(takewhile(lambda column: re.fullmatch(r"[Qy]\d|[A-D]", column.title), columns))
    codes = side_by_side(bits)
    are_codes = len(set(codes)) == len(codes) and all(column in outputs for column in bits)
    return bits if are_codes and len(bits) < len(outputs) and all(map(are_bits, bits)) else []
