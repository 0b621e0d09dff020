"""A file that is being read, and one that is being written."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import lazy_loader

from dmmkit import formats
from dmmkit.errors import FileError, ReadingWarning, UsageError
from dmmkit.support import files

charset_normalizer = lazy_loader.load("charset_normalizer")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Those in which Excel and Notepad save.
_HEAD_CHARACTERS = 50_000
_ZIP = b"PK\3\4"


class Unfit(FileError):
    """A format cannot hold a value. The message goes on from the format's title: "holds only…"."""


@dataclass
class Source:
    path: Path
    output: int | None = None
    taps: str | Mapping[str, int] | None = None
    start: str | None = None
    zero: str | None = None
    """What the label 0 of AT&T text is, where the user has said: the digit, or "" for no symbol."""

    @cached_property
    def text(self) -> str:
        """With every line ending in `\\n`. A workbook's text is its cells, parted by tabs."""
        data = files.read_bytes(self.path)
        if data.startswith(_ZIP):
            text = formats.workbook.text_of(data, self)
        else:
            # The first that decodes it: a file of symbols is not to be judged as prose would be.
            found = charset_normalizer.from_bytes(
                data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
            ).best()
            text = "\0" if found is None else str(found)
        if "\0" in text:
            raise self.error("this is not text that dmmkit can read. Save it as UTF-8.")
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        # A file that was pasted from a page may have its code fence round it.
        return re.sub(r"(?m)^```\w*$", "", text) if text.startswith("```") else text

    def head(self) -> "Source":
        """The file's first lines, which are enough to tell its format."""
        short = replace(self)
        short.text = self.text[: self.text.find("\n", _HEAD_CHARACTERS) + 1 or None]
        return short

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that holds more than a `#` comment, stripped, after its number."""
        for number, line in enumerate(self.text.split("\n"), 1):
            if line := line.partition("#")[0].strip():
                yield number, line

    def error(self, cause: str, line: int | None = None) -> FileError:
        return FileError(self._at(line) + cause)

    def warn(self, remark: str, line: int | None = None) -> None:
        warnings.warn(self._at(line) + remark, ReadingWarning, stacklevel=2)

    def _at(self, line: int | None) -> str:
        return f"{self.path}{f', line {line}' if line else ''}: "


class Hardware(NamedTuple):
    """How Verilog is written. `save` explains each."""

    encoding: str | None = None
    equations: bool = False
    testbench: bool | files.PathLike = False

    def testbench_path(self, module: Path) -> Path | None:
        if not isinstance(self.testbench, bool):
            if (given := Path(self.testbench)).suffix.lower() not in (".v", ".sv"):
                raise UsageError(f"A testbench goes to a .v or .sv file, not to {given}.")
            return given
        if not self.testbench or files.is_standard_output(module):
            return module if self.testbench else None
        return module.with_stem(f"{module.stem}_tb")


@dataclass(frozen=True)
class Target:
    path: Path
    separator: str = ","
    """Between the cells of a table."""
    format: str = ""
    hardware: Hardware = Hardware()  # noqa: RUF009

    def beside(self, path: Path, what: str) -> Path:
        """The path of a second file that the format needs."""
        if files.is_standard_output(self.path):
            raise Unfit(f"needs {what} in a second file, so it cannot go to standard output.")
        if path == self.path:
            raise Unfit(f"has {what} in a file of that name. Choose another.")
        return path


def shown(text: object) -> str:
    """A user's text as a message quotes it."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:39] + "…")
