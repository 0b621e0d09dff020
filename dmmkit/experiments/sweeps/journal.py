"""A sweep's folder: its design in `sweep.json`, and a row for each trial in `trials.csv`.

A sweep trains several learners on several targets, and its design is that plan as plain data.
A cell is one target, learner and training size, and a row names its cell and which of its trials it
is. Trial `t` of cell `c` has the number `t * cells + c`. The CSV is the only record of progress, so
resuming reads it once. A killed process can at worst leave a partial line, which is dropped.
"""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np

from dmmkit import __version__, limits
from dmmkit.errors import FileError, LimitError, UsageError
from dmmkit.experiments.sweeps.claims import parsed_claims
from dmmkit.experiments.sweeps.design import Cell, Design
from dmmkit.experiments.sweeps.keys import Keys, listed
from dmmkit.experiments.sweeps.table import TrialTable
from dmmkit.experiments.sweeps.trials import Finished, Outcome
from dmmkit.support import files, numbers

DESIGN_FILE, TRIALS_FILE = "sweep.json", "trials.csv"
FORMAT, VERSION = "dmmkit-sweep", 2
COLUMNS = ("target", "learner", "train_fraction", "train_size", "trial", *Outcome._fields)
_COLUMNS_OF_VERSION_1 = 17
"""Rows that were written in version 1 lack the last three columns."""
_FIELD_TYPES = [(get_args(hint) or [hint])[0] for hint in get_type_hints(Outcome).values()]
"""The type of each field of `Outcome`, such as `float` for one that is `float | None`."""


def write_design(folder: Path, design: Design) -> None:
    header = {"format": FORMAT, "version": VERSION, "dmmkit": __version__}
    files.write(folder / DESIGN_FILE, json.dumps(header | asdict(design), indent=1) + "\n")


def read_design(folder: Path) -> Design:
    """Read a design of any version so far, and check all of it, since a user may edit it."""
    path = folder / DESIGN_FILE
    text = files.read_text(path)
    try:
        data = json.loads(text)
        if data["format"] != FORMAT:
            raise ValueError
        if data["version"] not in range(1, VERSION + 1):
            raise FileError(
                f"{path} has version {data['version']!r:.20}, and this dmmkit reads versions up to "
                f"{VERSION}. A later release may open it."
            )
        design = design_of(data)
        # These two calls are made only for their errors, whose messages are replaced below.
        limits.TRIALS.check(design.total, what="")
        parsed_claims(design)
    except (ValueError, KeyError, TypeError, RecursionError, UsageError, LimitError):
        raise FileError(
            f"{path} is damaged, or is not a sweep's design. A sweep starts afresh in that folder "
            "with --force."
        ) from None
    return design


def design_of(data: dict[str, object]) -> Design:
    keys, cells = Keys(data, valid=data), []  # Any key is allowed.
    for table in keys.each("cells", needed=True):
        cell = Keys(table, valid=Cell.__dataclass_fields__)
        target, learner = cell.need("target", str), cell.need("learner", str)
        fraction, size = cell.get("train_fraction", float), cell.need("train_size", int)
        cells.append(Cell(target, learner, fraction, size, cell.need("settings", dict)))
    return Design(
        title=keys.need("title", str),
        description=keys.need("description", str),
        trials=numbers.whole(keys.need("trials", int), "trials", least=1),
        cells=tuple(cells),
        claims=tuple(listed(keys.table["claims"])),
        notes=tuple(keys.texts("notes")),
        source=keys.need("source", str),
        fingerprint=keys.need("fingerprint", str),
        paired=keys.get("paired", bool, default=False),
        command=keys.get("command", str),
    )


class Journal:
    """The trials of a folder so far. Only `append` and `sort` write.

    With `retrying`, a trial that failed counts as missing. Its new row supersedes the old one.
    """

    def __init__(self, folder: Path, design: Design, retrying: bool = False) -> None:
        self.path, self.table = folder / TRIALS_FILE, TrialTable(design)
        self._cell_names = [tuple(map(_field, cell.names.values())) for cell in design.cells]
        self._offsets = np.full(design.total, -1, np.int64)
        """For each trial, where its row begins in the file, or -1 if it has none."""
        self._end = 0
        """Where the last whole line ends."""
        self.trials_begun = 0
        """The most trials that any cell has a row for."""
        failures: dict[int, tuple[int, Outcome]] = {}
        for number, offset, outcome in self._rows() if self.path.exists() else ():
            self.trials_begun = max(self.trials_begun, number // len(self._cell_names) + 1)
            if outcome.failure is not None:
                failures[number] = offset, outcome
            else:
                self._take(number, offset, outcome)
        if not retrying:  # Failures come last, since a later row may have made one good.
            for number, (offset, outcome) in failures.items():
                self._take(number, offset, outcome)

    def _take(self, number: int, offset: int, outcome: Outcome) -> None:
        if self._offsets[number] < 0:
            self._offsets[number] = offset
            self.table.add(number, outcome)

    def _rows(self) -> Iterator[tuple[int, int, Outcome]]:
        """Yield each row of the file as its trial's number, its offset and its outcome."""
        cells = {name: position for position, name in enumerate(self._cell_names)}
        with self.path.open("rb") as file:
            for line_number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                begin, self._end = self._end, self._end + len(line)
                try:
                    row = next(csv.reader([line.decode("utf-8-sig")]))
                    if not row or tuple(row) == COLUMNS[: len(row)]:  # A blank line or the header.
                        continue
                    # Four columns name the cell, and the fifth is the trial.
                    cell, trial, fields = cells[tuple(row[:4])], int(row[4]), row[5:]
                    is_whole = len(row) in (_COLUMNS_OF_VERSION_1, len(COLUMNS))
                    if not (is_whole and 0 <= trial < self.table.design.trials):
                        raise ValueError
                    outcome = Outcome(*map(_value, _FIELD_TYPES, fields))  # type: ignore[arg-type]
                except (ValueError, LookupError, csv.Error):
                    raise FileError(
                        f"{self.path}, line {line_number}: this is not a row of this sweep. Remove "
                        "the line to run its trial again, or start afresh with --force."
                    ) from None
                yield trial * len(cells) + cell, begin, outcome

    def missing(self) -> Iterator[int]:
        return (number for number in range(len(self._offsets)) if self._offsets[number] < 0)

    def append(self, finished: Finished) -> None:
        """Add a row for each trial's number and outcome, after cutting off any partial line."""
        try:
            with self.path.open("ab") as file:
                if file.tell() != self._end:
                    file.truncate(self._end)
                if not self._end:
                    self._end = file.write(_line(COLUMNS))
                for number, outcome in finished:
                    trial, cell = divmod(number, len(self._cell_names))
                    self._take(number, self._end, outcome)
                    self._end += file.write(_line((*self._cell_names[cell], trial, *outcome)))
        except OSError as error:
            raise FileError(f"Cannot write {self.path}: {error.strerror}.") from None

    def sort(self) -> None:
        """Put a finished sweep's rows in the order of the cells, however they came in."""
        by_cell = self._offsets.reshape(-1, len(self._cell_names)).T
        with (
            files.replacing(self.path) as scratch,
            scratch.open("wb") as ordered,
            self.path.open("rb") as journal,
        ):
            ordered.write(_line(COLUMNS))
            for offset in by_cell.flat:
                journal.seek(int(offset))
                ordered.write(journal.readline())


def _value(kind: type, text: str) -> object:
    if not text:
        return None
    if kind is bool:  # A spreadsheet may have saved `true` as `TRUE`.
        return {"true": True, "false": False}[text.lower()]
    return kind(text)


def _field(value: object) -> str:
    """Write a field, on one line."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return str(value)
    text = " ".join(value.split())
    # A spreadsheet would run these as a formula. The apostrophe is its own mark for plain text.
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _line(values: tuple[object, ...]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(map(_field, values))
    return buffer.getvalue().encode(errors="replace")
