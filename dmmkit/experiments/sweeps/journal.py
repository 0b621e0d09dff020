"""A sweep's folder: `sweep.json`, its design, and `trials.csv`, which grows a line a trial.

The CSV is the only record of progress. A kill can at worst tear its last line, which is dropped.
"""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from dmmkit import __version__
from dmmkit.errors import FileError
from dmmkit.experiments.sweeps.design import Cell, Design
from dmmkit.experiments.sweeps.table import Table
from dmmkit.experiments.sweeps.trials import Finished, Outcome
from dmmkit.support import files

DESIGN_FILE, TRIALS_FILE = "sweep.json", "trials.csv"
FORMAT, VERSION = "dmmkit-sweep", 1
COLUMNS = ("target", "learner", "train_fraction", "train_size", "trial", *Outcome._fields)
_TRUTHS = {"true": True, "false": False}
_READERS: tuple[Any, ...] = (
    *(int, float, float, float, _TRUTHS.__getitem__, str, int, int),
    *(_TRUTHS.__getitem__, float, float, str),
)


def write_design(folder: Path, design: Design) -> None:
    header = {"format": FORMAT, "version": VERSION, "dmmkit": __version__}
    files.write(folder / DESIGN_FILE, json.dumps(header | asdict(design), indent=1) + "\n")


def read_design(folder: Path) -> Design:
    path = folder / DESIGN_FILE
    try:
        data = json.loads(files.read_text(path))
        if data["format"] != FORMAT:
            raise ValueError
        if data["version"] != VERSION:
            raise FileError(
                f"{path} has version {data['version']!r:.20}, and this dmmkit reads version "
                f"{VERSION}. A later release may open it."
            )
        data["cells"] = tuple(Cell(**cell) for cell in data["cells"])
        return Design(**{name: data[name] for name in Design.__dataclass_fields__})
    except (ValueError, KeyError, TypeError, RecursionError):
        raise FileError(f"{path} is damaged, or is not a sweep's design.") from None


class Journal:
    """The trials of a folder so far. Only `append` and `sort` write."""

    def __init__(self, folder: Path, design: Design) -> None:
        self.path, self.table = folder / TRIALS_FILE, Table(design)
        self._names = [
            tuple(map(_field, (cell.target, cell.learner, cell.train_fraction, cell.train_size)))
            for cell in design.cells
        ]
        self._offsets = np.zeros(design.total, np.int64)
        self._end = 0
        if self.path.exists():
            for number, outcome in self._read():
                self.table.add(number, outcome)

    def _read(self) -> Iterator[tuple[int, Outcome]]:
        cells = {name: position for position, name in enumerate(self._names)}
        with self.path.open("rb") as file:
            for line_number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                begin, self._end = self._end, self._end + len(line)
                try:
                    row = next(csv.reader([line.decode("utf-8-sig")]))
                    if not row or tuple(row) == COLUMNS:
                        continue
                    trial = range(self.table.design.trials).index(int(row[4]))
                    number = trial * len(cells) + cells[tuple(row[:4])]
                    fields = zip(_READERS, row[5:], strict=True)
                    outcome = Outcome(*(_value(read, text) for read, text in fields))
                except (ValueError, LookupError, csv.Error):
                    raise FileError(
                        f"{self.path}, line {line_number}: this is not a row of this sweep. Remove "
                        "the line to run its trial again, or start afresh with --force."
                    ) from None
                if not self._offsets[number]:
                    self._offsets[number] = begin
                    yield number, outcome

    def missing(self) -> Iterator[int]:
        return (number for number in range(len(self._offsets)) if not self._offsets[number])

    def append(self, finished: Finished) -> None:
        try:
            with self.path.open("ab") as file:
                if file.tell() != self._end:
                    file.truncate(self._end)
                if not self._end:
                    self._end = file.write(_line(COLUMNS))
                for number, outcome in finished:
                    trial, cell = divmod(number, len(self._names))
                    self._offsets[number] = self._end
                    self._end += file.write(_line((*self._names[cell], trial, *outcome)))
                    self.table.add(number, outcome)
        except OSError as error:
            raise FileError(f"Cannot write {self.path}: {error.strerror}.") from None

    def sort(self) -> None:
        """Put a finished sweep's rows in the file's order, whatever order they came in."""
        by_cell = self._offsets.reshape(-1, len(self._names)).T
        with (
            files.replacing(self.path) as scratch,
            scratch.open("wb") as ordered,
            self.path.open("rb") as journal,
        ):
            ordered.write(_line(COLUMNS))
            for offset in by_cell.flat:
                journal.seek(int(offset))
                ordered.write(journal.readline())


def _value(read: Any, text: str) -> Any:
    return read(text if read is str else text.lower()) if text else None


def _field(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    if not isinstance(value, str):
        return str(value)
    text = " ".join(value.split())
    # A spreadsheet would run these as a formula. The apostrophe is its own mark for plain text.
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _line(values: tuple[Any, ...]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(map(_field, values))
    return buffer.getvalue().encode(errors="replace")
