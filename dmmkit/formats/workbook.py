"""Excel workbooks, read as the tab-separated text that their table would be saved as.

Hidden sheets are not read. Each cell of a merged range has the range's value, except in a title.
A formula is read as the value that the spreadsheet stored for it, and is refused if it has none.
"""

import csv
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from dmmkit import limits
from dmmkit.errors import DmmkitError, LimitError
from dmmkit.formats.source import Source, shown
from dmmkit.formats.text.labels import roles

# An empty cell takes no room in the file, but openpyxl makes an object for it. It counts for about
# as much as a filled cell's XML does.
_CELL_BYTES = 32
Rows = list[list[str]]


def text_of(data: bytes, source: Source) -> str:
    """Read the active sheet or, if that is no table, the first visible sheet that is one."""
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            rows, remark = _table(data, source)  # Our own warning must wait until after this block.
    except LimitError as error:
        raise LimitError(f"{source.path}: {error}") from None
    except DmmkitError:
        raise
    except Exception:  # openpyxl lets through the errors of every layer under it.
        raise source.error("this is not a workbook that opens. Save it as .xlsx.") from None
    if remark:
        source.warn(remark)
    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    writer.writerows(row if any(row) else [] for row in rows)
    return out.getvalue()


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse a huge workbook before openpyxl opens it and makes an object for each merged cell."""
    size = sum(part.file_size for part in archive.infolist())
    limits.WORKBOOK_BYTES.check(size, "The workbook unpacks to {} bytes")
    for part in archive.infolist():
        for merged in re.findall(rb"""mergeCell\s+ref=["'](\w+:\w+)""", archive.read(part)):
            left, top, right, bottom = range_boundaries(merged.decode())
            size += _CELL_BYTES * (right - left + 1) * (bottom - top + 1)
    limits.WORKBOOK_BYTES.check(size, "The sheets are too large")


def _table(data: bytes, source: Source) -> tuple[Rows, str]:
    """Return the chosen sheet's rows, and a remark if other sheets hold tables too."""
    book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    visible.sort(key=lambda sheet: sheet is not book.active)
    n_cells = sum(sheet.max_row * sheet.max_column for sheet in visible)
    limits.WORKBOOK_BYTES.check(_CELL_BYTES * n_cells, "The sheets are too large")
    sheets = {sheet.title: _rows(sheet) for sheet in visible}
    tables = [name for name, rows in sheets.items() if _is_table(rows)]
    name = (tables or list(sheets))[0]
    formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True)[name]
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"):
        stored = book[name][cell.coordinate]
        if stored.value is None and stored.data_type == "n":  # An empty text has another type.
            raise source.error(
                f"the cell {cell.coordinate} has a formula but no value. Open the workbook in a "
                "spreadsheet and save it, which works the values out."
            )
    remark = f"the sheet {shown(name)} was read. For another, save with that one on top."
    return sheets[name], remark if len(tables) > 1 else ""


def _is_table(rows: Rows) -> bool:
    """Whether at least two rows have at least two cells filled."""
    return len([row for row in rows if len(row) - row.count("") > 1]) > 1


def _rows(sheet: Any) -> Rows:
    rows = [[_text(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
    is_title = [len(row) - row.count("") == 1 for row in rows]
    kept_empty = _moore_columns(rows, sheet.merged_cells.ranges)
    for merged in sheet.merged_cells.ranges:
        top, left = merged.min_row - 1, merged.min_col - 1
        is_kept = left in kept_empty or (is_title[top] and merged.max_col > merged.min_col)
        if rows[top][left] and not is_kept:
            for row, column in merged.cells:
                rows[row - 1][column - 1] = rows[top][left]
    return rows


def _moore_columns(rows: Rows, ranges: Iterable[Any]) -> set[int]:
    """Return the columns of states and of outputs, if their cells are merged over the same rows.

    That shows the outputs to be the states' own. Saved as text, such cells are left empty, too.
    """
    spans = defaultdict(set)
    for merged in ranges:
        if merged.min_col == merged.max_col and merged.min_row > 1:
            spans[merged.min_col - 1].add((merged.min_row, merged.max_row))
    headed = {
        role: column
        for column, own in spans.items()
        for role in roles(*(row[column] for row in rows[: min(own)[0] - 1]))
    }
    pair = {headed[role] for role in ("state", "output") if role in headed}
    return pair if len(pair) == 2 and spans[min(pair)] == spans[max(pair)] else set()


def _text(value: object, number_format: str | None) -> str:
    """Return a cell's value as text. The format `000` gives a number its leading zeros."""
    if type(value) is int and number_format and not number_format.strip("0"):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value).replace("\n", " ")
