"""Reading large files of blank-separated fields, such as AT&T text and Abbadingo samples.

A compiled loop scans the bytes once and gives each field an integer code, so that no Python object
is made for a field. The time is linear in the size of the file.
"""

import sys

import numpy as np

from dmmkit.errors import FileError
from dmmkit.formats.source import Source
from dmmkit.formats.text.codes import Codes, ranked
from dmmkit.support import progress
from dmmkit.support.kernels import kernel

# The scan needs scratch arrays ten times the size of its input, so a file is scanned in chunks.
_CHUNK_BYTES = 2**22
_SMALL_FILE = 100_000  # Plain Python scans this many bytes in less time than importing numba takes.
_NEWLINE, _SPACE, _ZERO, _NINE = b"\n 09"
_DIGITS = 9  # A number of this many digits fits in 32 bits.
_PACKED = 7  # A word of this many bytes fits in a positive number of 64 bits.


class Fields:
    """The fields of a file from the position `begin` on. Each line that is not blank is a row.

    Row `i` has `widths[i]` fields, whose codes begin at `codes[firsts[i]]`. A whole number of up to
    nine digits, with no leading 0, is its own code. Any other field is `words[n]`, with code `~n`.
    """

    def __init__(self, source: Source, begin: int = 0) -> None:
        self.source, self.first_line = source, source.text.count("\n", 0, begin) + 1
        data, words = source.text[begin:].encode() + b"\n", dict[bytes, int]()
        small = len(data) < _SMALL_FILE and "numba" not in sys.modules
        scan, codes, widths, at = _scan.interpreted if small else _scan, [], [], 0
        with progress.task(f"Reading {source.path.name}", len(data)) as task:
            while at < len(data):
                task.done = end = data.find(b"\n", at + _CHUNK_BYTES) + 1 or len(data)
                chunk, at = data[at:end], end
                found, counts, keys = scan(chunk)
                distinct = np.unique(keys)
                texts = [_word(chunk, key) for key in distinct.tolist()]
                known = np.array([~words.setdefault(text, len(words)) for text in texts], np.int32)
                found[found < 0] = known[np.searchsorted(distinct, keys)]
                codes.append(found)
                widths.append(counts)
        self.codes: Codes = np.concatenate(codes)
        self.words = [word.decode() for word in words]
        line_widths = np.concatenate(widths)
        self._lines = np.flatnonzero(line_widths)
        self.widths: Codes = line_widths[self._lines]
        self.firsts: Codes = np.cumsum(self.widths, dtype=np.int64) - self.widths

    def text(self, code: int | np.integer) -> str:
        return str(code) if code >= 0 else self.words[~code]

    def texts(self, codes: Codes) -> tuple[Codes, list[str]]:
        """Return each code's position among the distinct fields, and the texts of those."""
        values, positions = ranked(codes)
        return positions, [self.text(code) for code in values.tolist()]

    def line(self, row: int) -> int:
        return self.first_line + int(self._lines[row])

    def error(self, cause: str, row: int) -> FileError:
        return self.source.error(cause, self.line(row))


def _word(data: bytes, key: int) -> bytes:
    """Return the word that `_scan` gave this key."""
    if key < 0:
        return data[~key >> 32 : ~key & 0xFFFFFFFF]
    return key.to_bytes(_PACKED).lstrip(b"\0")


@kernel
def _scan(data: bytes) -> tuple[Codes, Codes, Codes]:
    """Return each field's number (-1 for a word), each line's count of fields, and the words' keys.

    A short word's key is its bytes. A long word's key is negative, and holds the positions at which
    the word begins and ends. The data must end in a newline.
    """
    codes, widths = np.empty(len(data) // 2, np.int32), np.empty(len(data), np.int32)
    keys = np.empty(len(data) // 2, np.int64)
    at = n_fields = n_lines = n_keys = line_start = 0
    while at < len(data):
        begin, value = at, 0
        while _ZERO <= data[at] <= _NINE and at - begin < _DIGITS:
            value = 10 * value + data[at] - _ZERO
            at += 1
        if data[at] > _SPACE or (data[begin] == _ZERO and at - begin > 1):  # A word, or 007.
            at, key, value = begin, 0, -1
            while data[at] > _SPACE:
                key = (key & 0xFFFFFFFFFFFF) << 8 | data[at]  # It keeps the last seven bytes.
                at += 1
            keys[n_keys] = key if at - begin <= _PACKED else ~(begin << 32 | at)
            n_keys += 1
        if at > begin:
            codes[n_fields] = value
            n_fields += 1
        if data[at] == _NEWLINE:
            widths[n_lines], line_start = n_fields - line_start, n_fields
            n_lines += 1
        at += 1
    return codes[:n_fields], widths[:n_lines], keys[:n_keys]
