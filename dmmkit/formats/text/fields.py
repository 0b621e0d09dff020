"""Lines of fields with blanks between them, as arrays."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.errors import FileError
from dmmkit.formats.source import Source
from dmmkit.formats.text.interning import Words, extended, for_size, interned
from dmmkit.support import progress
from dmmkit.support.kernels import kernel

Codes = NDArray[Any]
_CHUNK_BYTES = 2**22
_NEWLINE, _SPACE, _ZERO, _NINE = b"\n 09"
# A line above the data that does not begin with a number.
_TITLES = re.compile(r"(?:[ \t]*(?:[^\s0-9][^\n]*)?\n)*+")


def title_end(text: str) -> int:
    return _TITLES.match(text).end()  # type: ignore[union-attr]


class Fields:
    """Row `i`, the i-th line that is not blank, has the fields `codes[firsts[i]:][:widths[i]]`.

    A plain whole number is its own code. Any other field's code is `~n`, for `words[n]`.
    """

    def __init__(self, source: Source, begin: int = 0) -> None:
        self.source, self.first_line = source, source.line_at(begin)
        data, words = source.text[begin:].encode() + b"\n", dict[bytes, int]()
        scan, codes, widths, at = for_size(_scan, len(data)), [], [], 0
        with progress.task(f"Reading {source.path.name}", len(data)) as task:
            while at < len(data):
                task.done = end = data.find(b"\n", at + _CHUNK_BYTES) + 1 or len(data)
                chunk, at = data[at:end], end
                table = Words.for_bytes(len(chunk))
                found, counts = scan(chunk, *table)
                spans = table.spans()[1:].tolist()
                if spans:
                    known = [~words.setdefault(chunk[a:b], len(words)) for a, b in spans]
                    found = np.where(
                        found < 0, np.array(known, np.int32).take(~found, mode="clip"), found
                    )
                codes.append(found)
                widths.append(counts)
        self.codes: Codes = np.concatenate(codes)
        self.words = [word.decode() for word in words]
        every_width = np.concatenate(widths)
        self._lines = np.flatnonzero(every_width)
        self.widths: Codes = every_width[self._lines]
        self.firsts: Codes = np.cumsum(self.widths, dtype=np.int64) - self.widths

    def text(self, code: int) -> str:
        return str(code) if code >= 0 else self.words[~code]

    def texts(self, codes: Codes) -> tuple[Codes, list[str]]:
        """The distinct fields among `codes`, and each one's position in that list."""
        values, positions = ranked(codes)
        return positions, [self.text(code) for code in values.tolist()]

    def line(self, row: int) -> int:
        return self.first_line + int(self._lines[row])

    def refuse(self, rows: Codes, cause: Callable[[int], str]) -> None:
        """Fail at the first of the rows, if there is one."""
        if len(rows):
            raise self.error(cause(int(rows[0])), int(rows[0]))

    def error(self, cause: str, row: int) -> FileError:
        return self.source.error(cause, self.line(row))


def ranked(codes: Codes) -> tuple[Codes, Codes]:
    """`np.unique` with its inverse, but without sorting where the values lie close together."""
    least = int(codes.min(initial=0))
    if int(codes.max(initial=0)) - least > 4 * len(codes) + 1000:
        return np.unique(codes, return_inverse=True)
    shifted = codes - least if least else codes
    present = np.zeros(int(shifted.max(initial=0)) + 1, bool)
    present[shifted] = True
    if present.all():
        return np.arange(len(present)) + least, shifted
    return np.flatnonzero(present) + least, (np.cumsum(present, dtype=np.int32) - 1)[shifted]


@kernel
def _scan(data: bytes, buckets: Codes, entries: Codes) -> tuple[Codes, Codes]:
    """Each field's code, and each line's number of fields. The data ends in a newline."""
    codes, widths = np.empty(len(data) // 2, np.int32), np.empty(len(data), np.int32)
    at = n_fields = n_lines = line_start = 0
    while at < len(data):
        begin, value = at, 0
        while _ZERO <= data[at] <= _NINE and at - begin < 9:
            value = 10 * value + data[at] - _ZERO
            at += 1
        if data[at] > _SPACE or (data[begin] == _ZERO and at - begin > 1):
            at, key = begin, 0
            while data[at] > _SPACE:
                key = extended(key, data[at])
                at += 1
            value = -interned(data, begin, at, key, buckets, entries)
        if at > begin:
            codes[n_fields] = value
            n_fields += 1
        if data[at] == _NEWLINE:
            widths[n_lines], line_start = n_fields - line_start, n_fields
            n_lines += 1
        at += 1
    return codes[:n_fields], widths[:n_lines]
