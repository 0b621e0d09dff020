"""Excel workbooks, read as the CSV that the sheet on top would be saved as."""

import csv
import io
import warnings
import zipfile

import openpyxl

from dmmkit import limits
from dmmkit.errors import FileError, LimitError


def csv_text(data: bytes, name: str) -> str:
    out = io.StringIO()
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        limits.WORKBOOK_BYTES.check(unpacked, f"{name} unpacks to {{}} bytes")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            book.active.reset_dimensions()  # Some programs give false ones.
            rows, n_cells = [], 0
            for row in book.active.iter_rows():
                rows.append([_text(cell.value, cell.number_format) for cell in row])
                n_cells += len(row) + 1
                limits.WORKBOOK_BYTES.check(8 * n_cells, f"{name} has too many cells")
    except LimitError:
        raise
    except Exception:  # openpyxl lets through the errors of every layer under it.
        raise FileError(f"{name}: this is not a workbook that opens. Save it as .xlsx.") from None
    width = max(map(len, rows), default=0)
    limits.WORKBOOK_BYTES.check(8 * width * len(rows), f"{name} has too many cells")
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) if any(row) else [] for row in rows)
    return out.getvalue()


def _text(value: object, number_format: str | None) -> str:
    """What the cell shows. The format `000` gives a number its leading zeros."""
    if type(value) is int and number_format and not number_format.strip("0"):
        return str(value).zfill(len(number_format))
    return "" if value is None else " ".join(str(value).split("\n"))
