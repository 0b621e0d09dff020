"""What the header of a transition table says each column is."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Codes, coded
from dmmkit.formats.states.dot_text import EMPTY_WORD
from dmmkit.formats.text.labels import STATE_HEADINGS, TARGET_HEADINGS, heading, is_label, label_of
from dmmkit.formats.text.sheet import Column, Sheet

_SYMBOL = {"symbol", "input", "input symbol", "label", "on", "read", "letter", "event", "x"}
_START = re.compile(r"(?:is ?)?(?:start|initial)(?: state)?")
_ACCEPTING = re.compile(r"(?:is ?)?(?:accept(?:s|ing|ed)?|final)(?: state)?")
_OUTPUT = re.compile(r"out(?:puts?)?(?: ?\(?\w\)?(?<!\d)(?<!\d\)))?")
_TICKS = {"x", "X", "*", "✓", "✔", "→", "->", ">"}
# "next state x=0", "on a", "input 1", "next_0", "δ(q, a)", "x = 1"; and the same for outputs.
_TAIL = r"(?:(?:on|when|if|for|input)[ _])?\(?(?:\w+ ?= ?|q, ?)?([^()]+)\)?"
_MOVE = re.compile(
    rf"(?is)on(?: |_(?=.$))(.+)|(?:(?:next[ _]?state|next|ns|input|delta|δ)"
    rf"[ _,:]*(?<![a-z](?=[a-z]))|(?=\w+ ?=)){_TAIL}"
)
_MOVE_OUTPUT = re.compile(rf"(?is)output on (.+)|(?:outputs?|out|z|y)(?:[ _,:]+|(?=[(0-9])){_TAIL}")


class Layout:
    """The table's columns by role. An empty list is a column that the table does not have.

    With `targets` there is a row for each transition; otherwise `moves` has each symbol's column.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, titles = sheet, _header(sheet)
        self._left = list(zip(titles, sheet.columns, strict=True))
        marks = self._left[0][1]
        if len(self._left) > 1 and not titles[0] and re.fullmatch(r"[-=>→⇒⟶*∗ ]*", "".join(marks)):
            del self._left[0]  # Arrows and stars in a column of their own.
            self._left[0][1][:] = map(str.__add__, marks, self._left[0][1])
        names = [heading(title) for title, _ in self._left]
        by_edges = not _SYMBOL.isdisjoint(names) and not TARGET_HEADINGS.isdisjoint(names)
        first = next((at for at, name in enumerate(names) if name in STATE_HEADINGS), 0)
        self.states = self._left.pop(first)[1]
        self.targets = self._take(TARGET_HEADINGS.__contains__) if by_edges else []
        self.symbols = self._take(_SYMBOL.__contains__) if by_edges else []
        if by_edges and sheet.lines and not (self.targets and self.symbols):
            raise sheet.error("no column is headed 'state' or 'from'.")
        # These words can be symbols too, whose columns hold states.
        self.start = self._take(_START.fullmatch, unless_states=not by_edges)
        self.accepting = self._take(_ACCEPTING.fullmatch, unless_states=not by_edges)
        self.output = self._take(_OUTPUT.fullmatch, unless_states=not by_edges)
        self.moves: dict[str, Column] = {}
        self.outputs: dict[str, Column] = {}
        self.bare = True
        if not by_edges:
            self._sort_symbols()

    def _take(self, matches: Callable[[str], object], unless_states: bool = False) -> Column:
        for at, (title, column) in enumerate(self._left):
            named = matches(heading(title))
            if named and not (unless_states and self._holds_states(column)):
                return self._left.pop(at)[1]
        return []

    def _holds_states(self, column: Column) -> bool:
        """Whether the cells are states' names, and not just values that happen to be names too."""
        cells = {re.split("[/,]", cell)[0].strip(" {}") for cell in set(column)} - {"", "-"}
        if all(is_label(cell) or cell in _TICKS or cell.isdigit() for cell in cells):
            return False
        marked = all(title.startswith("on ") for title, _ in self._left[:1])
        return not marked and cells <= {name.strip("-=>→⇒⟶*∗ ") for name in self.states}

    def _sort_symbols(self) -> None:
        if not (self.output or self.accepting) and len(self._left) > 1:
            title, column = self._left[-1]
            starred = "*" in "".join(self.states)
            if heading(title) in ("f", "y", "z") and not starred and not self._holds_states(column):
                role = "accepting" if heading(title) == "f" else "output"
                setattr(self, role, self._left.pop()[1])
        moves = [(_symbol(_MOVE, title) or title, column) for title, column in self._left]
        outputs = {at: s for at, (t, _) in enumerate(self._left) if (s := _symbol(_MOVE_OUTPUT, t))}
        plain = [move for at, move in enumerate(moves) if at not in outputs]
        if outputs and sorted(outputs.values()) == sorted(symbol for symbol, _ in plain):
            self.outputs, moves = {outputs[at]: moves[at][1] for at in outputs}, plain
            self.bare = False
        elif all(_symbol(_MOVE, t) for t, _ in self._left) and len(dict(moves)) == len(moves):
            self.bare = not all(title.startswith("on ") for title, _ in self._left)
        else:
            moves = self._left
        for symbol, column in moves:
            if not symbol or symbol in self.moves:
                cause = (
                    f"two columns are headed {shown(symbol)}" if symbol else "one has no heading"
                )
                raise self.sheet.error(f"each column needs a symbol of its own, but {cause}.")
            self.moves[symbol] = column


def _symbol(pattern: re.Pattern[str], title: str) -> str | None:
    found = pattern.fullmatch(title)
    return found and (found[1] or found[2].strip())


def _header(sheet: Sheet) -> list[str]:
    """Take the header off. If it has two rows, a cell of the first spans the blanks after it."""
    titles = sheet.drop_first_row()
    second = sheet.row(0) if sheet.lines else []
    spans = not all(titles[1:]) or len(set(titles)) < len(titles)
    if not (second and spans and heading(second[0]) in {"", *STATE_HEADINGS}):
        return titles
    sheet.drop_first_row()
    for at in range(2, len(titles)):
        titles[at] = titles[at] or titles[at - 1]
    below = zip(titles[1:], second[1:], strict=True)
    return [second[0] or titles[0], *(f"{top} {cell}".strip() for top, cell in below)]


def flags(sheet: Sheet, column: Column) -> Codes:
    """A column of yes and no; all no if the table lacks it."""
    positions, texts = coded(column)
    for text in texts:
        if text and not (is_label(text) or text in _TICKS):
            raise sheet.error(f"expected 1 or 0, but found {shown(text)}.", column.index(text))
    values = np.array([label_of(text) or text in _TICKS for text in texts], bool)
    return values[positions] if column else np.zeros(len(sheet.lines), bool)


def symbol_headings(symbols: Sequence[str], always_marked: bool) -> list[str]:
    """The symbols themselves or, where one could be taken for something else, `on` and each."""
    plain = all(len(s) == 1 and s.isalnum() and s not in EMPTY_WORD for s in symbols)
    if plain and not always_marked and not {"f", "y", "z"} & {s.lower() for s in symbols}:
        return list(symbols)
    return [f"on {symbol}" for symbol in symbols]
