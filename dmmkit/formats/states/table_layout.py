"""What each column of a transition table is: by its heading, and by whether it names states."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, groupby
from typing import NamedTuple

from dmmkit.formats.source import shown
from dmmkit.formats.text.labels import EMPTY_WORD, bits_of, has_values, heading, is_label, roles
from dmmkit.formats.text.sheet import Column, Sheet, Titled, is_index

NOWHERE = {"", "-", "--", "–", "—", "∅", "φ", "ϕ", "Φ", "Ø", "ø", "{}", "{ }", "[]", "-/-"}
TICKS = {"x", "X", "*", "✓", "✔", "→", "->", ">"}

_SIGN = r"(?:-+>|=>|[→⇒⟶➔>*∗★←↔]|[-+±](?=\s*[^\W\d]))\s*"
_WORDS = r"(?:(?:start|initial|final|accept(?:ing)?)(?: state)?(?:[,/& ]|and )*)+"
_MARKED = re.compile(rf"(?is)((?:{_SIGN})*)(.*?)((?:\s*[*∗]|\s*\({_WORDS}\))*)")
_MARKS = re.compile(rf"(?i)(?:{_SIGN})*|{_WORDS}|[-–—]|normal")
# The words round a symbol in a heading: "next state on a", "input 1", "next_0", "δ(q, a)", "z 0".
_OUTPUT = r"(?:out(?:puts?)?|[yzλ](?! ?=|$))(?![a-z])"
_FILLER = re.compile(
    rf"(?i)^(?:(?:(?:next[ _]?)?states?|next|ns|inputs?|symbols?|on|when|if|for|of|delta|δ|"
    rf"{_OUTPUT})(?![a-z])[ _,:/]*)+(?:\((?:q ?, ?)?|$)?|\)$| (?:next state|state|output)$"
)
_MARKED_TITLE = re.compile(r"(?:output )?on |(?:accepting|output|start)$")
_SAMPLED_ROWS = 200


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
        if not self.literal:
            self._left = _joined(columns)
        self.states = self._state_column()
        self._names = {*self.states, *map(_name, filterfalse(str.isalnum, self.states))}
        self.by_edges = self._has_edges()
        """Whether a state may have several rows."""
        self.start, self.accepting = self._take("start"), self._take("accepting")
        self.output = self._take("state output")
        self.marks = self._take_marks()
        self.blocks = [self._edge_block()] if self.by_edges else self._symbol_blocks()

    def _state_column(self) -> Column:
        """The one that is headed so or else the one that the others name most often."""
        headed = [at for at, (title, _) in enumerate(self._left) if "state" in roles(title)]
        counts = _times_named([cells for _, cells in self._left])
        at, (title, first) = headed[0] if headed else counts.index(max(counts)), self._left[0]
        if "index" in roles(title) and is_index(title, first) and (at or (title and counts[1:])):
            del self._left[0]
            at = max(at - 1, 0)
        return self._left.pop(at).cells

    def _has_edges(self) -> bool:
        found = [roles(title) for title, _ in self._left]
        inputs = [cells for title, cells in self._left if "input" in roles(title)]
        headed = any("next" in each for each in found) and inputs
        if headed and all(self._refers(cells) for _, cells in self._left):
            return False  # They are symbols, and their columns hold states.
        referring = sum(self._refers(cells, True) for _, cells in self._left)
        repeats = len(set(self.states)) < len(self.states)
        return bool(headed) or (repeats and referring == 1 < len(self._left))

    def _refers(self, cells: Column, digits: bool = False) -> bool:
        """Whether a column names states, and not just values that happen to be names too."""
        filled = [cell for cell in cells[:_SAMPLED_ROWS] if cell not in NOWHERE]
        if not digits and all(is_label(c) or c in TICKS or c.isdigit() for c in filled):
            return False
        naming = [c in self._names or not self._names.isdisjoint(_tokens(c)[:2]) for c in filled]
        return 2 * sum(naming) > len(naming)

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
            if self.literal or found & {"input", "next", "output"} or self._refers(cells, True):
                kept.append(Titled(title, cells))
            elif distinct and all(map(_MARKS.fullmatch, distinct)):
                marks = [m + c * (c not in NOWHERE) for m, c in zip(marks, cells, strict=True)]
            elif "note" not in found and not any(" " in c and c[-2:].isalpha() for c in distinct):
                kept.append(Titled(title, cells))
        self._left = kept
        return marks

    def _edge_block(self) -> Block:
        targets, symbols, outputs = self._take("next"), self._take("input"), self._take("output")
        if not (targets and symbols):  # By their places: the input, the next state, the output.
            left = [cells for _, cells in self._left]
            targets = targets or next((c for c in left if self._refers(c, True)), [])
            left = [cells for cells in left if cells is not targets]
            symbols = symbols or (left.pop(0) if left else [])
            outputs = outputs or (left.pop() if len(left) == 1 else [])
        elif not outputs and self._left and all(_is_output(*each) for each in self._left):
            outputs = _vectors([cells for _, cells in self._left])
        if not (targets and symbols):
            raise self.sheet.error("a row needs a state, an input and a next state. Head them so.")
        return Block(symbols, targets, outputs)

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
            self.output, columns = (
                self.output or _vectors([c for _, c in outputs]),
                [[]] * len(moves),
            )
        if (
            len(moves) == len(self.states)
            and set(symbols) == set(map(_name, self.states))
            and not any(self._refers(cells, True) for _, cells in moves)
        ):  # Next states across the top, with the inputs in the cells.
            self.by_edges = True
            inputs = ([cell * (cell not in NOWHERE) for cell in cells] for _, cells in moves)
            pairs = zip(symbols, inputs, strict=True)
            return [Block(cells, [cell and name for cell in cells], []) for name, cells in pairs]
        triples = zip(symbols, moves, columns, strict=True)
        return [Block([symbol] * len(cells), cells, out) for symbol, (_, cells), out in triples]

    def _moves_and_outputs(self) -> tuple[list[Titled], list[Titled]]:
        moves: list[Titled] = []
        outputs: list[Titled] = []
        marked = self.accepting or any(unmarked(cell)[2] for cell in (*self.states, *self.marks))
        seen, last = set[str](), len(self._left) - 1
        for at, column in enumerate(self._left):
            title, name = column.title, heading(column.title)
            if self.literal:
                (moves if title.startswith("on ") else outputs).append(column)
                continue
            headed = re.search(rf"^(?:present )?{_OUTPUT}(?!.*next)| output$", name)
            # These are symbols too, so they need more to go by.
            apart = at == last > 0 or not self._refers(column.cells, True)
            vague = (
                apart and any(column.cells) and name in ("f", "y", "z", "λ", "")
            ) or title in seen
            # With nothing else to say what the machine does, a last column of other words does.
            if (
                at == last
                and not (outputs or marked)
                and moves
                and self._refers(moves[-1][1], True)
            ):
                words = {token for cell in set(column.cells) for token in _tokens(cell)}
                vague |= bool(words) and self._names.isdisjoint(words)
            plain = not self._refers(column.cells)
            if vague and plain and name == "f" and not marked and not outputs:
                self.accepting = column.cells
            else:
                is_output = plain and (headed or (vague and not marked))
                (outputs if is_output else moves).append(column)
            seen.add(title)
        return moves, outputs


def columns_of(sheet: Sheet) -> list[Titled]:
    """The columns under their headings, with states down the side however they were written."""
    if _runs_across(sheet):
        sheet.transpose()
    # A row of the header has a heading, or nothing, where the body has the names of states.
    last, first = sheet.row(-1), sheet.row(0)
    key = next((at for at, cell in enumerate(last) if _tokens(cell)), 0)
    spans = not all(first[1:]) or len(set(first)) < len(first)
    header = iter([not sheet.above and not _is_edge(first, sheet)])

    def is_body(row: list[str]) -> bool:
        if next(header, False):
            return False
        named = roles(row[key]) & {"state"} or (spans and not row[key]) or "=" in row[-1]
        signals = all(map(bits_of, last)) and not has_values(row)
        return len(sheet.lines) == 1 or not (signals or (named and (spans or bool(sheet.above))))

    columns = sheet.take_header(is_body)
    if not sheet.lines:
        raise sheet.error("the table has a header but no states.")
    return columns


def names_itself(sheet: Sheet) -> bool:
    """Whether about a whole column's worth of cells name the table's rows, or its columns."""
    named = max(*_times_named(sheet.columns), _named_across(sheet))
    return named >= max(2, min(len(sheet.lines), _SAMPLED_ROWS) - 2)


def _runs_across(sheet: Sheet) -> bool:
    top = [cell for row in (*sheet.above, sheet.row(0)) for cell in row[1:] if cell]
    if roles(*top) & {"next", "accepting", "start"} or "state" in roles(*sheet.row(0)[1:]):
        return False
    return _named_across(sheet) > _times_named(sheet.columns[:_SAMPLED_ROWS])[0]


def _named_across(sheet: Sheet) -> int:
    """The cells that name a column: by the first row or, under outputs, by the second."""
    rows = [sheet.row(at)[1:] for at in range(min(len(sheet.lines), _SAMPLED_ROWS))]
    counts = (
        _count_naming(top, rows[at + 1 :])
        for at, top in enumerate(rows[:2])
        if all(top) and len(set(top)) == len(top) and not (at and _tokens(sheet.columns[0][at]))
    )
    return max(counts, default=0)


def _times_named(columns: list[Column]) -> list[int]:
    """For each of the first columns, the cells of the others that name one of its own."""
    heads = [column[:_SAMPLED_ROWS] for column in columns[:_SAMPLED_ROWS]]
    return [
        _count_naming(column, heads[:at] + heads[at + 1 :])
        if at == 0 or (len(set(column)) == len(column) and NOWHERE.isdisjoint(column[1:]))
        else 0
        for at, column in enumerate(columns[: 1 if len(columns[0]) > _SAMPLED_ROWS else 3])
    ]


def _count_naming(states: Column, groups: Sequence[Column]) -> int:
    names = {token for cell in states for token in _tokens(cell)[:1]}
    return sum(not names.isdisjoint(_tokens(cell)[:1]) for group in groups for cell in group)


def _is_edge(row: list[str], sheet: Sheet) -> bool:
    """Whether the first row is a transition, in a list of them that has no header."""
    names = set(map(_name, sheet.columns[0][1:_SAMPLED_ROWS] + sheet.columns[-1][1:_SAMPLED_ROWS]))
    return len(row) in (3, 4) and _name(row[0]) in names and not roles(row[0])


def _tokens(cell: str) -> list[str]:
    return [cell] if cell.isalnum() else re.findall(r"[\w'′.]+", cell[:100])


def _name(cell: str) -> str:
    return unmarked(cell)[0]


def unmarked(cell: str) -> tuple[str, bool, bool]:
    """A state's name, and whether it is marked as the start and as accepting."""
    if cell.isalnum() or len(cell) > 1000 or not (parts := _MARKED.fullmatch(cell)):
        return cell, False, False
    return parts[2], *meaning(parts[1] + parts[3])


def meaning(marks: str) -> tuple[bool, bool]:
    starts, accepts = r"(?i)[>→⇒⟶➔↔±]|^-\s*$|start|init", r"(?i)[*∗★←↔+±]|final|accept"
    return bool(marks and re.search(starts, marks)), bool(marks and re.search(accepts, marks))


def _symbol(title: str) -> str:
    """The symbol in a heading that says more; nothing if it does not."""
    if marked := re.fullmatch(r"(?s)(?:output )?on (.+)", title):
        return marked[1]
    if values := re.findall(r"\w ?= ?([^\s,;()]+)", title):
        return "".join(values)
    rest = _FILLER.sub("", title).strip()
    return rest if rest != title.rstrip(")") else ""


def _is_output(title: str, cells: Column) -> bool:
    is_signal = re.fullmatch(r"[YZyz]_?\d?", title) and all(map(bits_of, set(cells)))
    return bool(is_signal) or heading(title) in ("action", "actions", "response")


def _vectors(columns: list[Column]) -> Column:
    """Columns side by side: bits as one vector, and anything else with commas."""
    if not all(bits_of(cell) for cells in columns for cell in set(cells)):
        return list(map(",".join, zip(*columns, strict=True)))
    bits = [[bits_of(cell) or "" for cell in cells] for cells in columns]
    return list(map("".join, zip(*bits, strict=True))) if len(columns) > 1 else [*columns, []][0]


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
    return [Titled(g[0].title, _vectors([c for _, c in g])) if g[1:] else g[0] for g in groups]


def symbol_headings(symbols: Sequence[str], always_marked: bool) -> list[str]:
    """The symbols themselves or, where one could be taken for something else, `on` and each."""
    plain = all(len(s) == 1 and s.isalnum() and s not in EMPTY_WORD for s in symbols)
    if plain and not always_marked and not {"f", "x", "y", "z", "δ"} & set(map(str.lower, symbols)):
        return list(symbols)
    return [f"on {symbol}" for symbol in symbols]
