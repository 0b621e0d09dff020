"""Reading a log in parts, so that a file of any length never lies in memory as text.

A log holds *sessions*, which are strings of events. It has either a session on each line
(`log-lines`), or an event in each row, beside the name of its session (`log-rows`). The file's
*head*, its first lines, decides which. Lines are handed on block by block. Rows give one part,
since any session may go on in the last row. A `Source` is a file or a block of it, and its own
`head` is the text of its first lines. `stated` gives a result the sentence on how it was read.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import cast

import numpy as np

from dmmkit.data import alphabets
from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.errors import DmmkitError, FileError
from dmmkit.formats import layouts, registry
from dmmkit.formats.samples import cases, event_rows, labelled, sessions
from dmmkit.formats.source import BLOCK_BYTES, BareStrings, Source
from dmmkit.formats.stating import stated
from dmmkit.formats.text.grid import Grid, grid_of
from dmmkit.formats.text.header import tables_of

_BLOCK_ROWS = 2**15  # These take a few megabytes as Python's objects.
_HEAD_BYTES = 2**17  # This holds the rows by which a layout is chosen.


def parts(source: Source, format: str | None, alphabet: alphabets.Alphabet) -> Iterator[Sample]:
    """Read a file that is known to hold strings, most of whose symbols are in `alphabet`."""
    head = next(_blocks(source, _HEAD_BYTES)) if source.is_large else source
    is_rows = format == "log-rows"
    is_sample = format not in (None, "log-rows", "log-lines")  # Labelled strings, and no log.
    if format is None:
        is_sample = layouts.has_a_header(head)
        with suppress(FileError):  # Lines of many lengths may form no grid.
            for table in tables_of(grid_of(head)):  # There is one for each possible header.
                is_rows = event_rows.is_named(table)  # This reads the grid, so all tables agree.
                is_table = labelled.is_named(table) or labelled.has_headings(table)
                is_table |= cases.is_named(table)
                # A first row of known symbols is a session, though it may look like headings.
                is_sample |= is_table and not set(table.grid.row(0)) <= set(alphabet)
    if is_rows:
        yield _rows(source, head)
    elif is_sample:
        if not isinstance(found := registry.load(source.path, format=format), Sample):
            raise source.error("this is a machine, and not a log.")
        yield found
    else:
        lines = sessions.SessionLines.of(head.head, alphabet)
        if format is None and lines.separator and _is_table(lines.read(head).strings, alphabet):
            raise source.error(sessions.TABLE_OR_LINES, line=0)
        yield from _lines(source, lines)


def _is_table(rows: Strings, events: alphabets.Alphabet) -> bool:
    """Say whether rows have one length, and a column with none of the known `events` in it."""
    if len(rows) < 2 or len(set(rows.lengths.tolist())) > 1:
        return False
    columns = list(zip(*rows, strict=True))
    return len(columns) > 1 and any(map(set(events).isdisjoint, columns))


def large_log(source: Source, format: str, bare_strings: bool) -> Log | None:
    """Read a large file whole, or return None if its first block is no log.

    Almost any text fits `log-lines`. Without `bare_strings`, guessing that raises `BareStrings`.
    """
    head = next(_blocks(source, _HEAD_BYTES))
    try:
        name, _ = layouts.read(head, format, bare_strings)
    except BareStrings:
        raise
    except DmmkitError:
        return None
    if name == "log-rows":
        return _rows(source, head)
    if name != "log-lines":
        return None
    lines = sessions.SessionLines.of(head.head)
    blocks = [part.strings for part in _lines(source, lines)]
    alphabet = alphabets.sorted_alphabet(symbol for part in blocks for symbol in part.alphabet)
    symbols = np.concatenate([block.over(alphabet).symbols for block in blocks])
    lengths = np.concatenate([block.lengths for block in blocks])
    log = Log(Strings(symbols, offsets_of(lengths), alphabet))
    return stated(log, f"{lines.description}: {sessions.described(log)}")


def _blocks(source: Source, size: int) -> Iterator[Source]:
    """Yield a file's runs of whole lines, each as a source of its own."""
    with source.path.open("rb") as file:
        # A second whole line is read, so that a head of one long line is not taken for a formula.
        while data := file.read(size) + file.readline() + file.readline():
            yield source.holding(data)


def _lines(source: Source, lines: sessions.SessionLines) -> Iterator[Log]:
    for block in _blocks(source, BLOCK_BYTES) if source.is_large else [source]:
        yield stated(lines.read(block), lines.description)


def _rows(source: Source, head: Source) -> Log:
    if head is source or (grid := grid_of(head)).separator not in ",;\t":
        _, log = layouts.read(source, "log-rows")  # A small file, or not CSV, is read whole.
        return cast(Log, log)
    columns = event_rows.columns_of(grid)
    return event_rows.log_of(source, columns, _row_blocks(source, grid, columns.has_header))


def _row_blocks(source: Source, head: Grid, has_header: bool) -> Iterator[event_rows.Block]:
    """Yield blocks of rows, each as its columns and the line of each row.

    Cells are gathered in one flat list, since a list for each row would busy the garbage collector.
    """
    texts = (line for block in _blocks(source, BLOCK_BYTES) for line in io.StringIO(block.text))
    first_line = head.lines[1] if has_header else head.lines[0]
    skipped, width = first_line - 1, len(head.columns)
    rows = csv.reader(islice(texts, skipped, None), delimiter=head.separator, skipinitialspace=True)
    cells, lines = list[str](), list[int]()
    for row in filter(any, rows):
        lines.append(skipped + rows.line_num)
        if len(row) != width and (len(row) < width or any(row[width:])):
            raise source.error(f"this row has {len(row)} cells, and the first {width}.", lines[-1])
        cells += row[:width]
        if len(lines) == _BLOCK_ROWS:
            yield [cells[at::width] for at in range(width)], lines
            cells, lines = [], []
    yield [cells[at::width] for at in range(width)], lines
