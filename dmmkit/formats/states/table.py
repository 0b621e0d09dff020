"""Transition tables with a row for each state, or with a column for each state.

Every column must take a role. A column whose cells all name states is a symbol's, unless its
heading gives it another role that no mark has filled: with `->` in use, `start` is a symbol.
Symbols' columns may hold pairs such as `q/1`, or each have a column of outputs beside them.
"""

import re
from collections import Counter
from itertools import groupby

from dmmkit.formats.reading import Claim, Document
from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Listed
from dmmkit.formats.states.table_machine import (
    StateTable,
    Transitions,
    are_bits,
    is_open_state,
    side_by_side,
    split_pairs,
)
from dmmkit.formats.states.table_states import States, are_marks, flags_of, split_marks
from dmmkit.formats.text.cells import HEAD_ROWS
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table, is_index, table_of, transposed
from dmmkit.formats.text.labels import NOWHERE, bit_of, heading, roles

# The usual names of an output function. f and g are those of textbooks on discrete mathematics.
_OUTPUT = r"(?:out(?:puts?)?|[yzλ](?! ?=)|[gω](?= (?:input|\d)))(?![a-z])"
_OUTPUT_TITLE = re.compile(rf"^(?:present )?{_OUTPUT}(?![^=]*next)|(?<!^on) output$")
# The words round a symbol in a heading, as in "next state on a", "input 1", "next_0" or "δ(q, a)".
_FILLER = re.compile(
    rf"(?i)^(?:(?:(?:next[ _]?)?states?|next|ns|inputs?|symbols?|on|when|if|for|of|with|delta|δ|"
    rf"[fν](?= (?:input|\d))|{_OUTPUT})(?![a-z])[ _,:/]*)+"
    r"(?:\((?:[qs] ?, ?)?|$)?|\)$| (?:next state|state|output)$"
)
_MATRIX_CORNER = re.compile(r"(?i)from ?[\\/] ?to")
# A table with more symbols than this is not turned round to look for states across its top.
_MOST_SYMBOLS_DOWN = 10_000


def claim_down(document: Document) -> Claim | None:
    table = document.table
    if _MATRIX_CORNER.fullmatch(table.titles[0]):
        return None
    column = _state_column(table.columns)
    is_headed, refers = "state" in roles(column.title), _refers_to(column, table)
    if is_headed and refers:
        return Claim.NAMED
    if is_headed or (refers and any(map(_has_marks, column.cells[:HEAD_ROWS]))):
        return Claim.HINTED
    return Claim.POSSIBLE if refers and len(set(column.cells)) == len(column.cells) else None


def claim_across(document: Document) -> Claim | None:
    if not 1 < len(document.grid.lines) + len(document.grid.short_rows) < _MOST_SYMBOLS_DOWN:
        return None
    table = table_of(transposed(document.grid), 1)
    column = _state_column(table.columns)
    if _MATRIX_CORNER.fullmatch(column.title) or not _refers_to(column, table):
        return None
    is_second_row = column is not table.columns[0] and column.title.isdigit()
    if is_second_row or not 1 < len(set(column.cells)) == len(column.cells):
        return None
    if "input" in roles(column.title) and len(column.title) > 1:
        return Claim.NAMED
    is_hinted = "state" in roles(column.title) or any(map(_has_marks, column.cells))
    return Claim.HINTED if is_hinted else Claim.POSSIBLE


def claim_matrix(document: Document) -> Claim | None:
    corner, *others = document.table.columns
    names = {split_marks(column.title)[0] for column in others}
    if len(corner.cells) != len(others) or names != {split_marks(c)[0] for c in corner.cells}:
        return None
    if _MATRIX_CORNER.fullmatch(corner.title):
        return Claim.NAMED
    return Claim.HINTED if all(names.isdisjoint(column.cells) for column in others) else None


def read_down(document: Document) -> Listed:
    return _ByState(document.table, "a table with a row for each state").machine()


def read_across(document: Document) -> Listed:
    table = table_of(transposed(document.grid), 1)
    return _ByState(table, "a table with a column for each state").machine()


def read_matrix(document: Document) -> Listed:
    """Read a table with next states across the top, whose cells hold the inputs."""
    table = document.table
    states = States(table, table.columns[0].cells, set(table.titles[1:]))
    states.read_notes()
    parts = StateTable("a matrix of inputs from each state to each", states)
    for title, cells, _ in table.columns[1:]:
        inputs = ["" if cell in NOWHERE else cell for cell in cells]
        pairs = split_pairs(inputs, bool) if "accepting" not in states.marked else 0
        inputs, outputs = (inputs, []) if isinstance(pairs, int) else pairs
        parts.transitions.append(Transitions(inputs, [c and title for c in inputs], outputs))
    return parts.machine()


def _has_marks(cell: str) -> bool:
    return all(split_marks(cell))


def _state_column(columns: list[Column]) -> Column:
    """Return the column with an arrow on a name, the one headed as states, or the first other."""
    if any(">" in cell or "→" in cell for cell in filter(_has_marks, columns[0].cells[:HEAD_ROWS])):
        return columns[0]
    for column in columns:
        if "state" in roles(column.title):
            return column
    for column in columns:
        title = heading(column.title)
        has_other_role = roles(title) & {"index", "start", "accepting", "output", "note"}
        is_output = title in ("y", "z") and not columns[1 % len(columns)].title
        if not (has_other_role or is_output or are_marks(column.cells)):
            return column
    return columns[0]


def _refers_to(states: Column, table: Table) -> bool:
    """Say whether a good part of the other cells begin or end with the name of a row's state."""
    names = {word for cell in states.cells for word in _words(cell)[:1]}
    others = [column.cells[:HEAD_ROWS] for column in table.columns if column is not states]
    found = [_words(cell) for cells in others for cell in cells if cell not in NOWHERE]
    naming = sum(not names.isdisjoint(words[:1] + words[-1:]) for words in found)
    return naming > 0 and naming >= min(len(found) / 4, len(others[0]) / 2)


def _words(cell: str) -> list[str]:
    return [cell] if cell.isalnum() else re.findall(r"[\w'′.]+", cell[:1000])


class _ByState:
    """The columns of a table with a row for each state, as they are given their roles."""

    def __init__(self, table: Table, layout: str) -> None:
        if not table.lines:
            raise table.error("the table has a header but no states.")
        self.table, columns = table, _with_bits_joined(table.columns)
        state_column = _state_column(columns)
        self.left = [column for column in columns if column is not state_column]
        """The columns that have no role yet."""
        may_be_index = columns[0] is not state_column and roles(columns[0].title) <= {"index"}
        if may_be_index and is_index(columns[0]):
            del self.left[0]
        cells, outputs = state_column.cells, []
        mentions = set().union(*(column.cells for column in self.left))
        if all("/" in cell and cell not in mentions for cell in cells):  # As in "A/0".
            cells, outputs = ([cell.split("/", 1)[at].strip() for cell in cells] for at in (0, 1))
        self.states = States(table, cells, mentions)
        self._refuse_repeats()
        if _has_marks(state_column.title) and split_marks(state_column.title)[0] in mentions:
            raise table.error("the table has no header. Name the symbols above their columns.")
        self.states.read_notes()
        self.parts = StateTable(layout, self.states, state_outputs=outputs)

    def _refuse_repeats(self) -> None:
        names, lines = self.states.of_rows, self.table.lines
        first_rows: dict[str, int] = {}
        for row, name in enumerate(names if len(self.states.names) < len(names) else ()):
            if (first := first_rows.setdefault(name, row)) != row:
                where = f"has a row on line {lines[first]} too" if lines[first] else "comes twice"
                raise self.table.error(f"the state {shown(name)} {where}.", row)

    def machine(self) -> Listed:
        self._take_marks_and_remarks()
        self._take_start()
        outputs = self._take_answers()
        moves = self.left
        if not moves:
            raise self.table.error("no column holds next states.")
        symbols = self._symbols(moves)
        by_symbol = {_symbol_in(column.title) or column.title: column for column in outputs}
        if outputs and by_symbol.keys() == set(symbols) and self._are_per_symbol(outputs, symbols):
            outputs = [by_symbol[symbol] for symbol in symbols]
        elif not (len(outputs) == len(moves) > 1 and len(by_symbol) == 1):  # Each is just "Output".
            if any(re.search("=| on ", column.title) for column in outputs):
                raise self.table.error(
                    "each symbol needs a column of next states and one of outputs."
                )
            self.parts.state_outputs, outputs = (
                self.parts.state_outputs or side_by_side(outputs),
                [],
            )
        has_answers = outputs or self.parts.state_outputs or "accepting" in self.states.marked
        for at, (symbol, column) in enumerate(zip(symbols, moves, strict=True)):
            targets, answers = column.cells, outputs[at].cells if outputs else []
            if not has_answers:
                targets, answers = self._pairs(column, moves)
            self.parts.transitions.append(Transitions([symbol] * len(targets), targets, answers))
        return self.parts.machine()

    def _is_state(self, cell: str) -> bool:
        return self.states.targets(cell) is not None or is_open_state(cell)

    def _holds_states(self, column: Column) -> bool:
        """Say whether every cell is a next state, alone or with an output."""
        others = set(column.cells) - self.states.names
        return all(self.states.targets(cell) is not None for cell in others) or not isinstance(
            split_pairs(column.cells, self._is_state), int
        )

    def _names_a_state(self, column: Column) -> bool:
        return any(self.states.targets(cell) for cell in set(column.cells))

    def _take(self, columns: list[Column]) -> list[Column]:
        self.left = [column for column in self.left if not any(column is c for c in columns)]
        return columns

    def _take_marks_and_remarks(self) -> None:
        for column in list(self.left):
            found, cells = roles(column.title), column.cells
            is_derived = "clos" in column.title or cells == self.states.of_rows or not any(cells)
            if "note" in found and (is_derived or not self._holds_states(column)):
                self.parts.unused.append(column.title)
            elif (
                found & {"start", "accepting"}
                or "out" in heading(column.title)
                or self._holds_states(column)
            ):
                continue
            elif are_marks(cells):
                self.states.read_marks(cells)
            elif _are_remarks(column) and not any(map(self._names_first, cells)):
                self.parts.unused.append(column.title)
                self.table.grid.source.warn(left_out(column))
            else:
                continue
            self._take([column])

    def _names_first(self, cell: str) -> bool:
        return bool(self.states.targets(re.split("[/,]", cell)[0].strip()))

    def _take_start(self) -> None:
        headed = [column for column in self.left if "start" in roles(column.title)]
        chosen = [column for column in headed if not self._holds_states(column)]
        if not chosen and "start" not in self.states.marked:
            for column in headed:
                flags = flags_of("start", column.cells)
                if (
                    flags.keys() == set(column.cells)
                    and sum(map(flags.__getitem__, column.cells)) == 1
                ):
                    chosen.append(column)
            if len(chosen) > 1:
                raise self._unclear(chosen[0])
        for column in self._take(chosen):
            self.states.read_flags("start", column.cells)

    def _take_answers(self) -> list[Column]:
        """Take the column of acceptance, or the columns of outputs, and return the latter.

        A mark or a pair outranks a full word such as "output", which outranks a letter such as z.
        A column that is outranked, and could hold next states, is a symbol's.
        """
        seen = Counter(column.title for column in self.left)
        moves = [column for column in self.left if self._holds_states(column)]
        has_pairs = any(
            "/" in c and c not in self.states.names for m in moves for c in m.cells[:HEAD_ROWS]
        )
        is_settled = has_pairs or self.parts.state_outputs or "accepting" in self.states.marked
        words, letters = [], []
        for at, column in enumerate(self.left):
            title, found = heading(column.title), roles(column.title)
            may_move = any(column is move for move in moves)
            is_flags = flags_of("accepting", column.cells).keys() == set(column.cells)
            is_repeat = seen[column.title] > 1 and column.title in [c.title for c in self.left[:at]]
            if is_settled and (may_move or is_repeat):
                continue
            if "accepting" in found:
                words += [column] if is_flags or not may_move else []
            elif is_repeat or ("output" in title and (_OUTPUT_TITLE.search(title) or found)):
                words.append(column)
            elif _OUTPUT_TITLE.search(title) or "output" in found or title in ("f", ""):
                if are_bits(column) or is_flags or not (may_move or self._names_a_state(column)):
                    letters.append(column)
            elif not may_move and not title.isdigit() and not self._names_a_state(column):
                letters += [column] if all(map(bit_of, set(column.cells) - {""})) else []
        if any("=" in column.title for column in words):  # Each symbol has a column of outputs.
            words = [column for column in words if "=" in column.title or column not in moves]
        certain = [column for column in letters if not any(column is move for move in moves)]
        plain = [m for m in moves if not any(m is column for column in words + letters)]
        if is_settled:
            letters = []
        elif not (plain and all(_symbol_in(column.title) for column in plain)):
            # The symbols stand bare in their headings, so these may be more of them.
            for column in words:
                if seen[column.title] > 1 and roles(column.title) and column in moves:
                    raise self._unclear(column)
            if not words and len(letters) > 1 and len(certain) < len(letters):
                raise self._unclear(next(c for c in letters if c not in certain))
            letters = certain if words else letters
        return self._without_acceptance(words + letters, moves)

    def _without_acceptance(self, answers: list[Column], moves: list[Column]) -> list[Column]:
        """Take the columns of answers, read the one that says who accepts, and return the rest."""
        flags = [column for column in answers if "accepting" in roles(column.title)]
        if flags and len(answers) > 1:
            certain = [column for column in answers if not any(column is m for m in moves)]
            if not certain:
                raise self._unclear(answers[0])
            answers, flags = certain, [column for column in flags if column in certain]
        elif len(answers) == 1 and heading(answers[0].title) == "f":
            flags = answers
        outputs = [column for column in self.left if column in answers and column not in flags]
        for column in flags:
            self.states.read_flags("accepting", column.cells)
        self._take(answers)
        return [column for column in outputs if any(column is each for each in answers)]

    def _unclear(self, column: Column) -> Exception:
        return self.table.error(
            f"the column {shown(column.title)} could be a symbol's or have the role that it "
            "names. Head each symbol's column as in 'on a', or mark states with -> and *."
        )

    def _symbols(self, moves: list[Column]) -> list[str]:
        """Return each column's symbol. Words round it are dropped if all the headings have some."""
        symbols = [_symbol_in(column.title) for column in moves]
        signals = {tuple(re.findall(r"(\w) ?=", column.title)) for column in moves}
        if not all(symbols) or len(set(symbols)) < len(symbols) or len(signals) > 1:
            symbols = [column.title for column in moves]
        for symbol, count in Counter(symbols).items():
            name, marks = split_marks(symbol)
            if not symbol:
                raise self.table.error("each column needs a symbol, but one has no heading.")
            if count > 1:
                raise self.table.error(f"two columns are headed {shown(symbol)}.")
            if marks and (name in self.states.names or (name and ">" in marks)):
                raise self.table.error(f"the heading {shown(symbol)} is a state, not a symbol.")
        return symbols

    def _are_per_symbol(self, outputs: list[Column], symbols: list[str]) -> bool:
        """Tell the outputs on the inputs 0 and 1 from two signals that are called z1 and z0."""
        numbered = re.compile(r"(?i)[a-z]+_?[01]")
        if not all(numbered.fullmatch(column.title) for column in outputs):
            return True
        if all(numbered.fullmatch(column.title) for column in self.left):
            return True
        if [_symbol_in(column.title) for column in outputs] != symbols:
            return False
        raise self.table.error(
            f"is {shown(outputs[0].title)} the output on one input, or a signal? Head it as in "
            "'output x=0' for the first, or as in 'output p' for the second."
        )

    def _pairs(self, column: Column, moves: list[Column]) -> tuple[Cells, Cells]:
        """Return a column's next states and outputs. It has no outputs if no cell is a pair."""
        pairs = split_pairs(column.cells, self._is_state)
        if not isinstance(pairs, int):
            is_empty = NOWHERE.issuperset(column.cells)
            return (column.cells, []) if is_empty or self.states.names & {*column.cells} else pairs
        cell = column.cells[pairs]
        if not any("/" in cell for each in moves for cell in each.cells):
            return column.cells, []
        swapped = split_pairs(["/".join(c.split("/")[::-1]) for c in column.cells], self._is_state)
        if not isinstance(swapped, int) and not self._names_first(column.cells[0]):
            return swapped
        if "/" in cell:
            cause = f"{shown(cell.partition('/')[0].strip())} is not a state: it has no row."
            raise self.table.error(cause, pairs)
        raise self.table.error(f"expected next state/output, but found {shown(cell)}.", pairs)


def left_out(column: Column) -> str:
    """Return the warning about a column that has no role."""
    return f"the column {shown(column.title)} was left out. If it matters, head it 'output'."


def _are_remarks(column: Column) -> bool:
    filled = list(filter(None, column.cells))
    is_prose = any(re.search(r"\w .*[^\W\d]{2}", cell[:1000]) for cell in filled)
    return is_prose and len(set(filled)) == len(filled) and len(column.title) > 2


def _symbol_in(title: str) -> str:
    """Return the symbol in a heading that says more than the symbol, or else ""."""
    if title.startswith("on ") and "=" not in title and not title.startswith("on input "):
        return title.removeprefix("on ")
    if values := re.findall(r"\w ?= ?([^\s,;()]+)", title):
        return "".join(values)
    rest = _FILLER.sub("", title[:1000]).strip()
    return rest if rest != title.rstrip(")") else ""


def _with_bits_joined(columns: list[Column]) -> list[Column]:
    """Where a state is several columns of bits, join those of each present and next state."""
    is_state = ["state" in roles(column.title) and are_bits(column) for column in columns]
    if is_state[:2] != [True, True] or not columns[1].title.startswith(columns[0].title[:5]):
        return columns

    def group(at: int) -> object:
        title = columns[at].title
        if "=" in title:  # As in "Next state x=0 A".
            return _symbol_in(title), "out" in heading(title)
        return "state" if is_state[at] else at

    groups = [[columns[at] for at in each] for _, each in groupby(range(len(columns)), group)]
    return [Column(each[0].title, side_by_side(each)) for each in groups]
