"""The role of each column in a transition table with a row for each state.

A column whose cells all name states is a symbol's, unless its heading gives it another role. Two
questions are settled in that way: which state starts, and what the machine answers (acceptance or
outputs). For each, a mark on the states outranks a word in a heading, and a word outranks a letter.
So with `->` in use, a column headed `start` is a symbol's. A tie that matters is refused.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum

from dmmkit.formats.reading import CLAIM_ROWS, Ambiguous
from dmmkit.formats.source import shown
from dmmkit.formats.states.table_machine import are_bits, split_pairs
from dmmkit.formats.states.table_states import States, are_marks, flags_of
from dmmkit.formats.text.cells import HEAD_ROWS
from dmmkit.formats.text.header import Column
from dmmkit.formats.text.labels import LONGEST_HEADING, NOWHERE, heading, roles

# The usual names of an output function. f and g are those of textbooks on discrete mathematics.
_OUTPUT = r"(?:out(?:puts?)?|[yzλ](?! ?=)|[gω](?= (?:input|\d)))(?![a-z])"
_OUTPUT_TITLE = re.compile(rf"^(?:present |state |moore )?{_OUTPUT}(?![^=]*next)|(?<!^on) output$")
# The words round a symbol in a heading, as in "next state on a", "input 1", "next_0" or "δ(q, a)".
_FILLER = re.compile(
    rf"(?i)^(?:(?:(?:next[ _]?)?states?|next|ns|inputs?|symbols?|on|when|if|for|of|with|delta|δ|"
    rf"[fν](?= (?:input|\d))|{_OUTPUT})(?![a-z])[ _,:/]*)+"
    r"(?:\((?:[qs] ?, ?)?|$)?|\)$| (?:next state|state|output)$"
)
# Values that are not taken for states with no row, as T, F and D might be.
_VALUE = re.compile("(?i)[01x]|true|false|yes|no")


class _Rank(IntEnum):
    LETTER = 0  # A heading such as z or F, or an unknown one above bits.
    WORD = 1  # A heading such as "output" or "start".
    PHRASE = 2  # A heading such as "output x=0".
    MARK = 3  # An arrow, a star, a note, or an output in the cell of a state.


@dataclass(eq=False)
class _Candidate:
    column: Column
    role: str
    rank: _Rank
    holds_states: bool


def columns_by_role(
    columns: list[Column], states: States, has_outputs: bool
) -> dict[str, list[Column]]:
    """Sort the columns under `symbol`, `start`, `accepting`, `output`, `marks`, `note`, `unknown`.

    This also reads the columns of marks into `states`. `has_outputs` is for outputs given already.
    """
    candidates: list[_Candidate] = []
    first_with_title = {column.title: column for column in reversed(columns)}
    for column in columns:
        holds_states = _holds_states(column, states)
        is_repeat = first_with_title[column.title] is not column
        role, rank = _suggested_role(column, states, holds_states, is_repeat)
        candidates.append(_Candidate(column, role, rank, holds_states))
        if role == "marks":
            states.read_marks(column.cells)
    moves = [each.column for each in candidates if each.role == "symbol"]
    has_pairs = any("/" in c and c not in states.names for m in moves for c in m.cells[:HEAD_ROWS])
    is_answered = has_outputs or has_pairs or "accepting" in states.marked
    # Beside headings such as "x=0" and "x=1", a bare one cannot be one more symbol.
    are_phrases = bool(moves) and all(symbol_in(column.title) for column in moves)
    are_short = all(len(column.title) == 1 or column.title.isdigit() for column in moves)
    for each in candidates:
        if each.role == "stray":  # It holds outputs only if its heading is unlike the symbols'.
            title, is_varied = each.column.title, len(set(each.column.cells)) > 1
            is_unlike = not symbol_in(title) if are_phrases else are_short and len(title) > 2
            each.role = "output" if is_unlike and is_varied and not is_answered else "symbol"
    if not are_phrases:
        starts = [each for each in candidates if each.role == "start"]
        _settle(starts, "start" in states.marked, states)
        _settle([c for c in candidates if c.role in ("accepting", "output")], is_answered, states)
    by_role: dict[str, list[Column]] = defaultdict(list)
    for each in candidates:
        by_role[each.role].append(each.column)
    return by_role


def _holds_states(column: Column, states: States) -> bool:
    """Say whether every cell is a next state, alone or with an output."""
    cells = column.cells[:CLAIM_ROWS]
    if all(states.targets(cell) is not None for cell in cells):
        return True
    return split_pairs(cells, states.is_target) is not None


def _suggested_role(
    column: Column, states: States, holds_states: bool, is_repeat: bool
) -> tuple[str, _Rank]:
    """Return the role that a column would have by itself. A `stray` one names no state at all."""
    title, found, cells = heading(column.title), roles(column.title), column.cells
    if "start" in found and not any(cells):
        return "note", _Rank.WORD
    if "start" in found:
        flags = flags_of("start", cells)
        marks_one = flags.keys() == set(cells) and sum(map(flags.__getitem__, cells)) == 1
        if marks_one or not holds_states:
            return "start", _Rank.WORD
    if "accepting" in found or title == "f":
        are_flags = flags_of("accepting", cells).keys() == set(cells)
        if are_flags or (found and not holds_states):
            return "accepting", _Rank.WORD if found else _Rank.LETTER
    is_output = _OUTPUT_TITLE.search(title) or "output" in found
    if is_repeat or (is_output and "output" in title):
        return "output", _Rank.PHRASE if "=" in title else _Rank.WORD
    # An ε-closure or a state's code may name states, and still holds no transitions.
    is_derived = title.endswith("*") or "clos" in title or cells == states.of_rows or not any(cells)
    if "note" in found and (is_derived or not holds_states):
        return "note", _Rank.WORD
    first_parts = (re.split("[/,]", cell)[0].strip() for cell in cells)
    names_a_state = holds_states or any(map(states.targets, first_parts))
    if not names_a_state and not is_output and are_marks(cells):
        return "marks", _Rank.MARK
    if (is_output or not title) and (are_bits(column) or not names_a_state):
        return "output", _Rank.LETTER
    values = set(cells) - NOWHERE
    if not (holds_states or title.isdigit()) and all(map(_VALUE.fullmatch, values)):
        return ("symbol" if values <= {"x", "X"} else "output"), _Rank.LETTER
    if names_a_state or title.isdigit():
        return "symbol", _Rank.LETTER
    # A column of distinct phrases describes the states. Any other has a next state with no row.
    is_prose = len(values) == sum(map(bool, cells)) and any(" " in cell for cell in values)
    return ("unknown" if is_prose and len(title) > 2 and not found else "stray"), _Rank.LETTER


def _settle(rivals: list[_Candidate], is_marked: bool, states: States) -> None:
    """Make a symbol's column of each rival that is outranked, and that could be one."""
    best = _Rank.MARK if is_marked else max((each.rank for each in rivals), default=_Rank.MARK)
    winners = [each for each in rivals if each.rank == best]
    # Several columns of outputs go together. Any other rivals of one rank exclude each other.
    titles = [each.column.title for each in winners]
    are_together = all(each.role == "output" for each in winners) and best > _Rank.LETTER
    if len(winners) > 1 and not (are_together and titles.count("output") < 2):
        certain = [each for each in winners if not each.holds_states]
        if not certain or (winners[0].role == winners[1].role == "output" and certain != winners):
            raise Ambiguous(
                f"the column {shown(titles[0])} could be a symbol's, or have the role that it "
                "names. Head each symbol's column as in 'on a', or mark states with -> and *."
            )
        winners = certain
    for each in rivals:
        # Beside marks, a column that only looks like outputs is a symbol's with a mistake in it.
        is_unnamed = each.role == "output" and "out" not in heading(each.column.title)
        if each not in winners and (each.holds_states or (is_marked and is_unnamed)):
            each.role = "symbol"


def symbol_in(title: str) -> str:
    """Return the symbol in a heading that says more than the symbol, or else ""."""
    if values := re.findall(r"\w ?= ?([^\s,;()]+)", title):
        return "".join(values)
    if title.startswith("on ") and not title.startswith("on input "):
        return title.removeprefix("on ")
    rest = _FILLER.sub("", title).strip() if len(title) < LONGEST_HEADING else title
    return rest if rest != title.rstrip(")") else ""
