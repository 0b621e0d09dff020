"""Excel workbooks, read as the text that their table would be saved as."""

import csv
import io
import warnings
import zipfile

import openpyxl

from dmmkit import limits
from dmmkit.errors import LimitError
from dmmkit.formats.source import Source, shown

_CELL_BYTES = 8  # What an empty cell counts for. It takes none in the file.


def text_of(data: bytes, source: Source) -> str:
    """Of the sheets that hold more than a title, the one on top."""
    try:
        sheets = _sheets(data)
    except LimitError as error:
        raise LimitError(f"{source.path}: {error}") from None
    except Exception:  # openpyxl lets through the errors of every layer under it.
        raise source.error("this is not a workbook that opens. Save it as .xlsx.") from None
    tables = [name for name in sheets if sum(len(set(row) - {""}) > 1 for row in sheets[name]) > 1]
    name = (tables or list(sheets))[0]
    if tables[1:]:
        source.warn(f"the sheet {shown(name)} was read. For another, save with that one on top.")
    out, width = io.StringIO(), max(map(len, sheets[name]), default=0)
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) if any(row) else [] for row in sheets[name])
    return out.getvalue()


def _sheets(data: bytes) -> dict[str, list[list[str]]]:
    size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    limits.WORKBOOK_BYTES.check(size, "The workbook unpacks to {} bytes")
    with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets: dict[str, list[list[str]]] = {}
        for sheet in sorted(book.worksheets, key=lambda each: each is not book.active):
            sheet.reset_dimensions()  # Some programs give false ones.
            rows, width, earlier = [], 1, sum(len(row) for each in sheets.values() for row in each)
            for row in sheet.iter_rows():
                rows.append([_text(cell.value, cell.number_format) for cell in row])
                width = max(width, len(row))
                n_cells = earlier + width * len(rows)
                limits.WORKBOOK_BYTES.check(_CELL_BYTES * n_cells, "The sheets are too large")
            sheets[sheet.title] = rows
    return sheets


def _text(value: object, number_format: str | None) -> str:
    """What the cell shows. The format `000` gives a number its leading zeros."""
    if type(value) is int and number_format and not number_format.strip("0"):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value).replace("\n", " ")
