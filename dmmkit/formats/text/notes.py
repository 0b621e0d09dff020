"""The grammar of a note: a row above or below a table that is no part of it.

    note      = statement | comment | stray row | paragraph
    statement = a row such as "Start: p" or "F = {q}", which the table's reader takes in
    comment   = a row that begins with # or //, and lacks the grid's shape
    stray row = a row that lacks the grid's shape, has a word of its own, and is prose or apart
    paragraph = a row that stands apart and is prose, or is a field such as `Name:,Kim` or `Start,p`

A row has the grid's *shape* if it has as many cells as most rows, and fills more than the first.
Rows stand *apart* if blank lines part them from the grid, and more than part the grid's own rows.
*Prose* is a phrase with a word of three or more letters that the grid does not have.
"""

import re
from typing import NamedTuple

from dmmkit.formats.text.cells import BARS, BLANKS, Row
from dmmkit.formats.text.labels import WORD, is_label, roles

_STATEMENT = re.compile(
    r"""(?ix) [-*#\s]* (?:the\ )?
    (?: (?:start(?:ing)?|initial|reset|final|accept(?:ing)?) (?:\ states?|\ window)? (?:\ ?\(\w+\))?
        \ ?(?::|=|is\ |are\ )                    # As in "Start: p" or "The final states are q, r".
      | (?:states|alphabet|sep)\ ?[:=]           # The last is Excel's line "sep=;".
      | (?-i:[QFΣ∑])\ ?=\ ?\{ | q_?0\ ?=\ ?[^\W\d]  # As in "F = {q}" or "q0 = p".
    )"""
)
_FIELD = re.compile("(?i).+:|alphabet|states")


class Shape(NamedTuple):
    """How many cells most of a grid's rows have, and what parts them."""

    width: int
    separator: str

    def are_notes(self, block: list[Row], grid: list[Row]) -> bool:
        """Say whether some rows that stand apart from those of a `grid` are all notes to it."""
        # A full row that is no field is data, unless it is alone and shares no cell with the grid.
        full = [row for row in block if sum(map(bool, row.cells)) == self.width > 1]
        known = {cell for row in grid for cell in row.cells}
        for row in full if self.separator != BLANKS else []:
            is_alone = len(full) == 1 and known.isdisjoint(row.cells)
            if not (is_alone or self._is_field(row, grid) or is_statement(row, self.width)):
                return False
        return all(self.is_note(row, grid, is_apart=True) for row in block)

    def is_note(self, row: Row, others: list[Row], is_apart: bool = False) -> bool:
        """Say whether a row at one end is a note to the grid that the `others` form."""
        has_shape = len(row.cells) == self.width and any(row.cells[1:])
        is_labelled = has_shape and is_label(row.cells[1]) and not any(row.cells[2:])
        if is_labelled and not any(any(other.cells[2:]) for other in others):
            return False  # Any text may be a string, with a label such as 1 or yes beside it.
        if is_statement(row, max(sum(map(bool, other.cells)) for other in others)):
            return True
        if has_shape:
            return is_apart and (self.is_prose(row, others) or self._is_field(row, others))
        if row.text.startswith(("#", "//")):  # A lone `#` may head a column of row numbers.
            return row.cells[0] != "#" or len(row.cells) != self.width - 1
        if self.separator == BARS and len(row.cells) == 1:
            return True  # This is the text of the page round a table.
        is_title = row.line < others[0].line and not any(row.cells[1:]) and self.width > 2
        if is_apart and any(row.cells[0] == other.cells[0] != "" for other in others):
            return self.is_prose(row, others) and " " in "".join(row.cells)  # Else it is data.
        if is_apart or is_title:
            return bool(self._own_words(row, others))
        return self.is_prose(row, others)

    def is_prose(self, row: Row, others: list[Row]) -> bool:
        first, *rest = filter(None, row.cells)
        is_above = row.line < others[0].line
        if self.separator == BLANKS:  # At the foot, this may be a row that lacks some cells.
            is_phrase = is_above or len(row.cells) not in (1, self.width - 1)
        elif rest:  # `roles` are the meanings, such as "state", that cells may have as headings.
            is_phrase = " " in first and "=" not in first and not roles(first, *rest)
        else:  # At the foot, one word may be a state with no transitions.
            is_phrase = is_above or " " in first
        return is_phrase and any(map(WORD.search, self._own_words(row, others)))

    def _is_field(self, row: Row, others: list[Row]) -> bool:
        """A state may be called Start, but then another row leads to it, or it has more cells."""
        name, *values = filter(None, row.cells)
        is_new = name.rstrip(":") not in _words(others)
        is_start = "start" in roles(name) and len(values) == 1
        is_sparse = row.line < others[0].line and row.cells[0] and len(values) < self.width - 2
        is_known = is_start or "accepting" in roles(name) or _FIELD.fullmatch(name)
        return is_new and bool(is_known or is_sparse)

    def _own_words(self, row: Row, others: list[Row]) -> set[str]:
        body = " ".join(other.text for other in others)
        if self.width == 1 or (self.width == 2 and set(row.text) <= set(body)):
            return set()  # The row may be one more string over the same symbols.
        return _words([row]) - _words(others)


def _words(rows: list[Row]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(row.text for row in rows)))


def gaps(rows: list[Row]) -> list[int]:
    """Return the positions of the rows with more blank lines above them than some others have."""
    fewest = min((row.blank_lines_above for row in rows[1:]), default=0)
    return [at for at in range(1, len(rows)) if rows[at].blank_lines_above > fewest]


def is_statement(row: Row, width: int) -> bool:
    """Say whether a row is like "Start: p", or has "Start state" and "p" in two cells."""
    first, *rest = filter(None, row.cells)
    # The second form must fill fewer cells than the grid's `width`, or it may be a row of the grid.
    is_in_cells = len(rest) < width - 1 and not roles(*rest) and "state" in first.lower()
    return bool(_STATEMENT.match(row.text) or (is_in_cells and _STATEMENT.match(f"{first}:")))
