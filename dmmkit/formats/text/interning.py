"""What the compiled scanners share: numbering a file's distinct words without making strings."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.support.kernels import Kernel, kernel

Table = NDArray[np.int64]
KEY, BEGIN, END, FOLLOWING = range(4)
# Plain Python scans this many bytes in less time than importing numba takes.
_SMALL_FILE = 100_000


def for_size(scanner: Kernel, n_bytes: int) -> Callable[..., Any]:
    return scanner.interpreted if n_bytes < _SMALL_FILE and "numba" not in sys.modules else scanner


class Words(NamedTuple):
    """A hash table with chains. Words count from 1; `entries[0, KEY]` is how many there are."""

    buckets: NDArray[np.int32]
    entries: Table

    @classmethod
    def for_bytes(cls, n_bytes: int) -> "Words":
        entries = np.empty((n_bytes // 2 + 2, 4), np.int64)
        entries[0] = 0
        return cls(np.zeros(1 << (n_bytes // 32).bit_length(), np.int32), entries)

    def spans(self) -> Table:
        """Where each word begins and ends. Word 0 is no word, and is empty."""
        return self.entries[: self.entries[0, KEY] + 1, BEGIN : END + 1]


@kernel(inline="always")
def extended(key: int, byte: int) -> int:
    """A word's key after one more byte. Up to seven bytes, the key is the word itself."""
    return ((key & 0xFFFFFFFFFFFF) << 8 | byte) + (key >> 48 << 3)


@kernel(inline="always")
def interned(
    data: bytes, begin: int, end: int, key: int, buckets: NDArray[np.int32], entries: Table
) -> int:
    """The number of the word `data[begin:end]`, which is added if it is new."""
    bucket = (((key ^ key >> 29) & 0xFFFFFFFF) * 0x61C88647 >> 24) & (len(buckets) - 1)
    word = buckets[bucket]
    while word:
        other = entries[word, BEGIN]
        if entries[word, KEY] == key and entries[word, END] - other == end - begin:
            at = end if end - begin < 8 else begin
            while at < end and data[at] == data[other + at - begin]:
                at += 1
            if at == end:
                break
        word = entries[word, FOLLOWING]
    if not word:
        word = entries[0, KEY] = entries[0, KEY] + 1
        entries[word, KEY], entries[word, BEGIN], entries[word, END] = key, begin, end
        entries[word, FOLLOWING], buckets[bucket] = buckets[bucket], word
    return word
