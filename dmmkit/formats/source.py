"""A file that is being read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dmmkit.errors import FileError
from dmmkit.support import files

if TYPE_CHECKING:
    from dmmkit.formats.text.sheet import Sheet
    from dmmkit.logic.syntax.parser import Taps


@dataclass
class Source:
    path: Path
    output: int | None = None
    taps: "Taps | None" = None

    @cached_property
    def text(self) -> str:
        text = files.read_text(self.path)
        if "\0" in text:
            raise self.error("this is not UTF-8 text. Save it as UTF-8.")
        if not text or text.isspace():
            raise self.error("the file is empty.")
        # A file that was pasted from a page may have its code fence round it.
        return re.sub(r"(?m)^```\w*$", "", text) if text.startswith("```") else text

    @cached_property
    def sheet(self) -> "Sheet":
        from dmmkit.formats.text.sheet import Sheet

        return Sheet(self)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that holds more than a `#` comment, stripped, after its number."""
        for number, line in enumerate(self.text.split("\n"), 1):
            if line := line.partition("#")[0].strip():
                yield number, line

    def line_at(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def error(self, cause: str, line: int | None = None) -> FileError:
        return FileError(f"{self.path}{f', line {line}' if line else ''}: {cause}")


def shown(text: object) -> str:
    """A user's text as a message quotes it."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:39] + "…")
