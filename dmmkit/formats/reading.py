"""What layouts share: the file that they try, and how strongly each says that the file is its own.

A layout is one way in which a table or a text holds a machine or a sample. `layouts.py` lists them
and chooses among their readings.
"""

from enum import IntEnum
from functools import cached_property

from dmmkit.formats.source import Source
from dmmkit.formats.text.grid import Grid, grid_of
from dmmkit.formats.text.header import Table, table_of


class Claim(IntEnum):
    """What a file shows of being in a layout, before its cells are read. Stronger claims win."""

    ANY_TEXT = 0
    """Nothing shows it, and almost any text would fit. A failed name rules this one out."""
    OPERATORS = 1
    """The text has the signs of a formula."""
    POSSIBLE = 2
    """The cells have the layout's shape, but nothing names it. A hint or a name rules this out."""
    HINTED = 3
    """A mark or a part of the header suggests the layout."""
    NAMED = 4
    """The header names the layout."""
    EXACT = 5
    """The header names the layout, and the rows rule out others that it names."""
    SIGNED = 6
    """The file has the header or the keyword of a format."""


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
