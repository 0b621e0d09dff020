"""What each column of a transition table is: by its heading, and by whether it names states."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, groupby
from typing import NamedTuple

from dmmkit.formats.source import shown
from dmmkit.formats.states.table_names import (
    MARKS,
    NOWHERE,
    SAMPLED_ROWS,
    TICKS,
    first_half,
    name_in,
    times_named,
    tokens,
    unmarked,
)
from dmmkit.formats.text.labels import EMPTY_WORD, bits_of, heading, is_label, roles
from dmmkit.formats.text.sheet import Column, Sheet, Titled, is_index

# The words round a symbol in a heading: "next state on a", "input 1", "next_0", "δ(q, a)", "z 0".
_OUTPUT = r"(?:out(?:puts?)?|[yzλ](?! ?=|$)|[gω](?= (?:input|\d)))(?![a-z])"
_OUTPUT_TITLE = re.compile(rf"^(?:present )?{_OUTPUT}(?!.*next)| output$")
_FILLER = re.compile(
    rf"(?i)^(?:(?:(?:next[ _]?)?states?|next|ns|inputs?|symbols?|on|when|if|for|of|delta|δ|"
    rf"[fν](?= (?:input|\d))|{_OUTPUT})(?![a-z])[ _,:/]*)+"
    r"(?:\((?:q ?, ?)?|$)?|\)$| (?:next state|state|output)$"
)
_PHRASE = re.compile(r" .*[^\W\d]{2}\W?$")
_CODES = re.compile(r"(?i)(?:(?:present|next|state|binary) )*(?:code|encoding|assignment)")
_CLOSURE = re.compile(r"(?i)(?:[εϵ∈λe]|eps(?:ilon)?)(?:[- ]?clos(?:ur)?e.*|\*)")
_MARKED_TITLE = re.compile(r"(?:output )?on |(?:accepting|output|start)$")
_OUR_HEADER = re.compile(r"from,symbol,to,start,[a-z ]+|state(?:,\w)+,output,start")


class Block(NamedTuple):
    """A transition from each row's state. `outputs` is empty if no column has them."""

    symbols: Column
    targets: Column
    outputs: Column


class Layout:
    """A table's columns by role. An empty list is a column that the table does not have."""

    def __init__(self, sheet: Sheet, columns: list[Titled]) -> None:
        self.sheet, self._left = sheet, columns
        self.literal = all(_MARKED_TITLE.match(title) for title, _ in columns[1:])
        """Whether each symbol is marked by `on`, and so is neither a list nor the empty word."""
        self.ours = bool(_OUR_HEADER.fullmatch(",".join(title for title, _ in columns)))
        """Whether the header is one that we write, under which `a-c` is one symbol."""
        if not self.literal:
            self._left = _joined(columns)
        self.states = self._state_column()
        self._names = {*self.states, *map(name_in, filterfalse(str.isalnum, self.states))}
        self._names |= {name.partition(" (")[0] for name in self._names if "(" in name}
        self.by_edges = self._has_edges()
        """Whether a state may have several rows."""
        self.start, self.accepting = self._take("start"), self._take("accepting")
        self.output = self._take("state output")
        self.left_out: list[str] = []
        """Columns that we make nothing of, though their headings do not call them remarks."""
        self.marks = self._take_marks()
        self.blocks = [self._edge_block()] if self.by_edges else self._symbol_blocks()

    def _state_column(self) -> Column:
        """The one that is headed so or else the one that the others name most often."""
        headed = [at for at, (title, _) in enumerate(self._left) if "state" in roles(title)]
        counts = times_named([cells for _, cells in self._left])
        at, (title, first) = headed[0] if headed else counts.index(max(counts)), self._left[0]
        if "index" in roles(title) and is_index(title, first) and (at or (title and counts[1:])):
            del self._left[0]
            at = max(at - 1, 0)
        return self._left.pop(at).cells

    def _has_edges(self) -> bool:
        found = roles(*(title for title, _ in self._left))
        if all(self._refers(cells) for _, cells in self._left):
            return False  # Whatever their headings, they are symbols' columns.
        repeats = len(set(self.states) - {""}) < len(self.states)
        referring = sum(self._refers(cells, True) for _, cells in self._left)
        one_next = sum("next" in roles(title) for title, _ in self._left) == 1 or referring == 1
        return {"input", "next"} <= found or (repeats and one_next and len(self._left) > 1)

    def _refers(self, cells: Column, digits: bool = False) -> bool:
        """Whether a column names states, and not just values that happen to be names too."""
        filled = [cell for cell in cells[:SAMPLED_ROWS] if cell not in NOWHERE]
        if filled and all(first_half(cell) in NOWHERE for cell in filled):
            return True  # Only outputs, as in `-/alarm`.
        filled = [cell for cell in filled if first_half(cell) not in NOWHERE]
        if not digits and all(is_label(c) or c in TICKS or c.isdigit() for c in filled):
            return False
        return 2 * sum(map(self._names_state, filled)) > len(filled)

    def _names_state(self, cell: str) -> bool:
        return cell in self._names or not self._names.isdisjoint(
            [first_half(cell), cell.rpartition("/")[2].strip(), *tokens(cell)[:2]]
        )

    def _take(self, role: str) -> Column:
        """The column with a role. Its heading may be a symbol too, whose column holds states."""
        for at, (title, cells) in enumerate(self._left):
            if role in roles(title) and (self.by_edges or self.literal or not self._refers(cells)):
                return self._left.pop(at).cells
        return []

    def _take_marks(self) -> Column:
        """Arrows and stars, or words for them, in columns of their own. Remarks are left out."""
        marks, kept = [""] * len(self.states), []
        for title, cells in self._left:
            distinct, found = set(cells) - NOWHERE, roles(title)
            if _CLOSURE.fullmatch(title):
                continue  # Worked out from the other columns.
            moves = "note" not in found and self._refers(cells, True)
            if self.literal or found & {"input", "next", "output"} or moves:
                kept.append(Titled(title, cells))
            elif distinct and all(map(MARKS.fullmatch, distinct)):
                marks = [m + c * (c not in NOWHERE) for m, c in zip(marks, cells, strict=True)]
            elif not self._is_aside(title, distinct):
                kept.append(Titled(title, cells))
            elif "note" not in found and not _CODES.fullmatch(title):
                self.left_out.append(title)
        self._left = kept
        return marks

    def _is_aside(self, title: str, cells: set[str]) -> bool:
        """Whether a column is prose, or the states' codes. One that names any state is neither."""
        named = [first_half(cell) in self._names for cell in cells if not cell.isdigit()]
        if any(named) and (all(named) or "note" not in roles(title)):
            return False
        headed = "note" in roles(title) or _CODES.fullmatch(title)
        return bool(headed or (title[2:] and any(map(_PHRASE.search, cells))))

    def _edge_block(self) -> Block:
        """Failing headings, the inputs stand before the next state, and the outputs after it."""
        columns = self._left
        headed = [at for at, (title, _) in enumerate(columns) if "next" in roles(title)]
        parts = {
            at: role
            for role in ("output", "input")
            for at in [n for n, each in enumerate(columns) if role in roles(each.title)][:1]
        }
        others = [at for at in range(len(columns)) if at not in parts]
        found = headed or [at for at in others if self._refers(columns[at].cells, True)]
        has_input = "input" in parts.values()
        if not found or not (has_input or others[0] < found[0]):
            raise self.sheet.error("a row needs a state, an input and a next state. Head them so.")
        targets = columns[found[0]]
        for at in (at for at in others if at != found[0]):
            title, cells = columns[at]
            bits = any(cells) and all(map(bits_of, set(cells) - {""}))
            varies = len(set(zip(self.states, cells, strict=True))) > len(set(self.states))
            if has_input and _CODES.fullmatch(title):
                continue
            if at < found[0] and (not has_input or (bits and varies)):
                parts[at] = "input"
            elif not headed or _is_output(title, cells) or (bits and at > found[0]):
                parts[at] = "output"
            elif any(cells):
                self.left_out.append(title)
        symbols, outputs = (
            _vectors([columns[at] for at in sorted(parts) if parts[at] == role])
            for role in ("input", "output")
        )
        if "" in self.states and list(map(bool, outputs)) == list(map(bool, self.states)):
            self.output, outputs = outputs, []  # Merged as the state's cell is, so the state's own.
        return Block(symbols, targets.cells, outputs)

    def _symbol_blocks(self) -> list[Block]:
        moves, outputs = self._moves_and_outputs()
        symbols = [_symbol(title) for title, _ in moves]
        if not self.literal and (not all(symbols) or len(set(symbols)) < len(symbols)):
            symbols = [title for title, _ in moves]
        for symbol, count in Counter(symbols).items():
            if not symbol or count > 1:
                cause = (
                    f"two columns are headed {shown(symbol)}" if symbol else "one has no heading"
                )
                raise self.sheet.error(f"each column needs a symbol of its own, but {cause}.")
        by_symbol = {_symbol(title) or title: cells for title, cells in outputs}
        if outputs and by_symbol.keys() == set(symbols):
            columns = [by_symbol[symbol] for symbol in symbols]
        elif len(outputs) == len(moves) > 1 == len(by_symbol):  # Each is headed just "Output".
            columns = [cells for _, cells in outputs]
        else:
            self.output, columns = self.output or _vectors(outputs), [[] for _ in moves]
        ends = list(map(name_in, symbols))
        across = len(ends) == len(self.states) and set(ends) == set(map(name_in, self.states))
        if across and not any(self._refers(cells, True) for _, cells in moves):
            self.by_edges = True  # A matrix: next states across the top, and inputs in the cells.
            inputs = ([cell * (cell not in NOWHERE) for cell in cells] for _, cells in moves)
            pairs = zip(ends, inputs, strict=True)
            return [Block(cells, [cell and end for cell in cells], []) for end, cells in pairs]
        triples = zip(symbols, moves, columns, strict=True)
        return [Block([symbol] * len(cells), cells, out) for symbol, (_, cells), out in triples]

    def _moves_and_outputs(self) -> tuple[list[Titled], list[Titled]]:
        moves: list[Titled] = []
        outputs: list[Titled] = []
        marked = self.accepting or any(unmarked(cell)[2] for cell in (*self.states, *self.marks))
        seen = set[str]()
        for column in self._left:
            name, is_last = heading(column.title), column is self._left[-1] and bool(moves)
            # f, y and z are symbols too, and so are outputs only where nothing else is.
            apart = not marked and (is_last or not self._refers(column.cells, True))
            if self.literal:
                is_output = not column.title.startswith("on ")
            elif name in ("output", "outputs") and (not marked or self.start):
                is_output = True  # Even if the outputs have the names of the states.
            elif self._refers(column.cells) or ({*column.cells} <= NOWHERE and "out" not in name):
                is_output = False
            elif apart and name == "f" and not outputs:
                self.accepting = column.cells
                continue
            else:
                is_output = (
                    bool(_OUTPUT_TITLE.search(name))
                    or (apart and name in ("y", "z", "λ", ""))
                    or (not marked and column.title in seen)
                    or (apart and bool(moves) and self._is_alien(column, moves[-1], is_last))
                )
            (outputs if is_output else moves).append(column)
            seen.add(column.title)
        return moves, outputs

    def _is_alien(self, column: Titled, last_move: Titled, is_last: bool) -> bool:
        """Whether a column names no state at all, and is not just the next symbol's, mistyped."""
        title, cells = column.title, set(column.cells)
        follows = title.isdigit() or title == chr(ord(last_move.title[-1:] or " ") + 1)
        if follows or not (is_last or all(map(bits_of, cells))):
            return False
        words = {token for cell in cells for token in tokens(cell)}
        return self._names.isdisjoint(words) and self._refers(last_move.cells, True)


def _symbol(title: str) -> str:
    """The symbol in a heading that says more; nothing if it does not."""
    if marked := re.fullmatch(r"(?s)(?:output )?on (.+)", title):
        return marked[1]
    if values := re.findall(r"\w ?= ?([^\s,;()]+)", title):
        return "".join(values)
    rest = _FILLER.sub("", title).strip()
    return rest if rest != title.rstrip(")") else ""


def _is_output(title: str, cells: Column) -> bool:
    is_signal = re.fullmatch(r"[A-Za-z]_?\d?", title) and all(map(bits_of, set(cells)))
    return bool(is_signal) or heading(title) in ("action", "actions", "response")


def _vectors(columns: list[Titled]) -> Column:
    """Columns side by side: bits as one vector, and anything else with commas."""
    if len(columns) < 2:
        return columns[0].cells if columns else []
    rows = list(zip(*(cells for _, cells in columns), strict=True))
    if all(bits_of(cell) for _, cells in columns for cell in set(cells)):
        return ["".join(bits_of(cell) or "" for cell in row) for row in rows]
    return [",".join(row).strip(",") for row in rows]


def _joined(columns: list[Titled]) -> list[Titled]:
    """Neighbours that are bits of one state, input or output, as one column."""
    found = [roles(title) & {"state", "next", "input", "output"} for title, _ in columns]
    by_edges = {"input"} in found and {"next"} in found
    bitwise = found.count({"state"}) > 1

    def key(at: int) -> object:
        title, cells = columns[at]
        if "=" in title:  # As in "Next state x=0 A".
            return (_symbol(title), "out" in heading(title)) if bitwise else at
        joins = found[at] == {"state"} or (by_edges and found[at])
        return found[at] if joins and all(map(bits_of, set(cells) - {""})) else at

    groups = [[columns[at] for at in group] for _, group in groupby(range(len(columns)), key)]
    return [Titled(group[0].title, _vectors(group)) for group in groups]


def symbol_headings(symbols: Sequence[str], always_marked: bool) -> list[str]:
    """The symbols themselves or, where one could be taken for something else, `on` and each."""
    plain = all(len(s) == 1 and s.isalnum() and s not in EMPTY_WORD for s in symbols)
    if plain and not always_marked and not {"f", "x", "y", "z", "δ"} & set(map(str.lower, symbols)):
        return list(symbols)
    return [f"on {symbol}" for symbol in symbols]
