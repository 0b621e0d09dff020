"""What a format's reader and its writer are given: a `Source` and a `Target`.

Each holds the path and the user's options. A `Source` also decodes the file, once, and makes the
errors and warnings that name the file and a line of it. A *layout* is one way in which a plain text
holds a value. Several are tried on one file, and the errors here tell the chooser how each failed.
"""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import lazy_loader

from dmmkit import formats
from dmmkit.errors import FileError, ReadingWarning, UsageError
from dmmkit.formats.design_options import DesignOptions
from dmmkit.support import files

charset_normalizer = lazy_loader.load("charset_normalizer")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Those in which Excel and Notepad save.
# This much text reaches past any licence or comment at the top, and is searched in a millisecond.
_HEAD_CHARACTERS = 50_000
BLOCK_BYTES = 2**22  # A block's words take some 60 MB as Python's objects.
_ZIP = b"PK\3\4"  # A workbook is a zip archive, and these are the first bytes of one.
_LONGEST_QUOTATION = 40  # A message that quotes this much of a user's text still fits on a line.


class Misfit(FileError):
    """A file does not fit the format or the layout in which it is being read."""

    line: int | None = None
    """Where reading stopped: 0 if no row could be read, and None if the fault is in no one line."""


class Ambiguous(FileError):
    """A file fits one layout in two ways. Another layout that fits it too settles nothing."""


class BareStrings(FileError):
    """A file fits no layout but that of a string on each line, which almost any text fits."""


class Unfit(FileError):
    """A format cannot hold a value. The message goes on from the format's title: "holds only…"."""


@dataclass
class Source:
    """A file that is being read, with the options of `load` that its reader needs."""

    path: Path
    output: int | None = None
    """The one output to read from a PLA or a truth table, counted from 0."""
    taps: str | Mapping[str, int] | None = None
    """The delay of each named input of a function."""
    start: str | int | None = None
    """The start state that the user has named, so that the file need not mark one."""
    zero: str | None = None
    """What the label 0 of AT&T text is, where the user has said: the digit, or "" for no symbol."""
    design: DesignOptions = DesignOptions()  # noqa: RUF009
    log_columns: Mapping[str, str] = field(default_factory=dict)
    """The columns that the user has named as a log's `case`, `event` and `time`."""
    layout: str = ""
    """The format that the user has named, in which a file is read whatever else it looks like."""
    fill: int | None = None
    """The value on the rows that a truth table leaves out."""
    _held_warnings: list[str] | None = None

    @cached_property
    def text(self) -> str:
        """The text, with plain line ends. A workbook's text is its cells, parted by tabs."""
        return self._decoded(files.read_bytes(self.path))

    @property
    def is_large(self) -> bool:
        """Whether the file is a plain text of more than one block, and so is read in parts."""
        if not self.path.is_file() or self.path.stat().st_size <= BLOCK_BYTES:
            return False
        with self.path.open("rb") as file:
            return b"\0" not in file.read(_HEAD_CHARACTERS)  # A workbook has zeros, as UTF-16 does.

    def holding(self, data: bytes) -> "Source":
        """Make a source whose text is only these bytes, which are a part of the file."""
        part = replace(self)
        part.text = self._decoded(data)
        return part

    def _decoded(self, data: bytes) -> str:
        if data.startswith(_ZIP):
            text = formats.workbook.text_of(data, self)
        else:
            # Take the first encoding that fits. Samples of one byte turn off the library's test of
            # whether the text looks like prose, which a file of symbols would fail.
            found = charset_normalizer.from_bytes(
                data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
            ).best()
            text = "\0" if found is None else str(found)
        if "\0" in text:
            raise self.error("this is not text that dmmkit can read. Save it as UTF-8.")
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        # A file that was pasted from a page may have its code fence round it.
        is_pasted = text.startswith("```") and not text.startswith("```mermaid")
        return re.sub(r"(?m)^```\w*$", "", text) if is_pasted else text

    @property
    def head(self) -> str:
        """The file's first lines, which are enough to tell its format."""
        second_line = self.text.find("\n") + 1  # It is included, since one line alone is a formula.
        end = self.text.find("\n", max(_HEAD_CHARACTERS, second_line))
        return self.text if end < 0 else self.text[: end + 1]

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that holds more than a `#` comment, stripped, after its number."""
        for number, line in enumerate(self.text.split("\n"), 1):
            if line := line.partition("#")[0].strip():
                yield number, line

    def error(self, cause: str, line: int | None = None) -> FileError:
        """Make the error that names the file, the line if it is known, and the cause."""
        error = Misfit(self._at(line) + cause)
        error.line = line
        return error

    def question(self, text: str, line: int | None = None) -> Ambiguous:
        """Make the error that asks the user which of two readings is meant."""
        return Ambiguous(self._at(line) + text)

    def warn(self, remark: str, line: int | None = None) -> None:
        if self._held_warnings is None:
            warnings.warn(self._at(line) + remark, ReadingWarning, stacklevel=2)
        else:
            self._held_warnings.append(self._at(line) + remark)

    @contextmanager
    def holding_warnings(self) -> Iterator[list[str]]:
        """Collect the warnings of a reading that may yet be given up, and show none of them."""
        self._held_warnings = []
        try:
            yield self._held_warnings
        finally:
            self._held_warnings = None

    def _at(self, line: int | None) -> str:
        return f"{self.path}, line {line}: " if line else f"{self.path}: "


class Hardware(NamedTuple):
    """How Verilog is written. `save` explains each."""

    encoding: str | None = None
    equations: bool = False
    testbench: bool | files.PathLike = False

    def testbench_path(self, module: Path) -> Path | None:
        """Where the testbench goes, if one is wanted, given where the module goes."""
        if not isinstance(self.testbench, bool):
            if (given := Path(self.testbench)).suffix.lower() not in (".v", ".sv"):
                raise UsageError(f"A testbench goes to a .v or .sv file, not to {given}.")
            return given
        if not self.testbench:
            return None
        return module if files.is_standard_output(module) else module.with_stem(f"{module.stem}_tb")


@dataclass(frozen=True)
class Target:
    """A file that is being written, with the options of `save` that its writer needs."""

    path: Path
    separator: str = ","
    """Between the cells of a table."""
    format: str = ""
    hardware: Hardware = Hardware()  # noqa: RUF009

    def beside(self, path: Path, what: str) -> Path:
        """Return the path of a second file that the format needs, or refuse if it cannot be."""
        if files.is_standard_output(self.path):
            raise Unfit(f"needs {what} in a second file, so it cannot go to standard output.")
        if path == self.path:
            raise Unfit(f"has {what} in a file of that name. Choose another.")
        return path


def log_columns(case: object, event: object, time: object) -> dict[str, str]:
    given = {"case": case, "event": event, "time": time}
    return {role: str(name) for role, name in given.items() if name is not None}


def shown(text: object) -> str:
    """Quote a user's text for a message, and cut it short if it is long."""
    text = str(text)
    return repr(text if len(text) <= _LONGEST_QUOTATION else text[: _LONGEST_QUOTATION - 1] + "…")
