"""What layouts share: the file that they try, and how strongly each says that the file is its own.

A layout is one way in which a table or a text holds a machine or a sample. `layouts.py` lists them
and chooses among their readings.
"""

from dataclasses import replace
from enum import IntEnum
from functools import cached_property

from dmmkit.errors import FileError
from dmmkit.formats.source import Source
from dmmkit.formats.text.grid import Grid, grid_of
from dmmkit.formats.text.header import Table, table_of

# These are enough rows to show what a column holds, and few enough to look at in milliseconds.
CLAIM_ROWS = 1000


class Claim(IntEnum):
    """What a file shows of being in a layout, before its cells are read. Stronger claims win."""

    ANY_TEXT = 0
    """Nothing shows it, and almost any text would fit."""
    OPERATORS = 1
    """The text has the signs of a formula."""
    POSSIBLE = 2
    """The cells have the layout's shape, but nothing names it."""
    HINTED = 3
    """A mark or a part of the header suggests the layout."""
    NAMED = 4
    """The header names the layout."""
    EXACT = 5
    """The header names the layout more closely than any other, as `A,x,A+` does flip-flops."""
    SIGNED = 6
    """The file has the header or the keyword of a format."""


class Ambiguous(FileError):
    """A file fits one layout in two ways. Another layout that fits it too settles nothing."""


class Document:
    """A file as text, as a grid of cells, and as a table with a header. Each is made once."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def grid(self) -> Grid:
        return grid_of(self.source)

    @cached_property
    def table(self) -> Table:
        return table_of(self.grid)

    @cached_property
    def head(self) -> "Document":
        """The first rows alone. Claims look at these, so that they cost little on a large file."""
        if len(self.grid.lines) <= CLAIM_ROWS:
            return self
        head, columns = Document(self.source), [c[:CLAIM_ROWS] for c in self.grid.columns]
        head.grid = replace(self.grid, columns=columns, lines=self.grid.lines[:CLAIM_ROWS])
        return head
