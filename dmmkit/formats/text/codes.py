"""Turning texts into codes and back, so that numpy can work on the columns of large files.

A text's code is its position in a list of the distinct texts.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.integer]
Key = TypeVar("Key", bound=Hashable)
T = TypeVar("T")
# Past this many numbers in the range for each code, `ranked` sorts: its flags would be mostly idle.
_MOST_SPREAD = 4


def coded(texts: Sequence[Key], first: Iterable[Key] = ()) -> tuple[NDArray[np.int32], list[Key]]:
    """Return each text's code, and the list of distinct texts, which begins with `first`."""
    position = dict.fromkeys(first, 0) | dict.fromkeys(texts, 0)
    position.update(zip(position, range(len(position)), strict=True))
    return np.fromiter(map(position.__getitem__, texts), np.int32, len(texts)), list(position)


def looked_up(texts: Sequence[Key], positions: Mapping[Key, int]) -> NDArray[np.int32]:
    """Return each text's position, or -1 if it has none."""
    return np.fromiter(map(positions.get, texts, repeat(-1)), np.int32, len(texts))


def spelled(codes: Codes, texts: Sequence[T]) -> list[T]:
    """Return the text of each code. The code -1 gives the last text."""
    return np.fromiter(texts, object, len(texts))[codes].tolist()


def ranked(codes: Codes) -> tuple[Codes, Codes]:
    """Return the distinct numbers in order, and each number's position among them.

    This is `np.unique` with its inverse. Numbers that lie close together are marked in an array
    in place of being sorted.
    """
    least = int(codes.min(initial=0))
    if int(codes.max(initial=0)) - least > _MOST_SPREAD * len(codes):
        return np.unique(codes, return_inverse=True)
    shifted = codes - least if least else codes
    present = np.zeros(int(shifted.max(initial=0)) + 1, bool)
    present[shifted] = True
    if present.all():
        return np.arange(len(present)) + least, shifted
    return np.flatnonzero(present) + least, (np.cumsum(present, dtype=np.int32) - 1)[shifted]
