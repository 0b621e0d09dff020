"""Texts as numbers, and back."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.integer]
Key = TypeVar("Key", bound=Hashable)
T = TypeVar("T")


def coded(texts: Sequence[Key], first: Iterable[Key] = ()) -> tuple[NDArray[np.int32], list[Key]]:
    """Each text's position in the list of distinct ones, and that list."""
    position = dict.fromkeys(first, 0) | dict.fromkeys(texts, 0)
    position.update(zip(position, range(len(position)), strict=True))
    return np.fromiter(map(position.__getitem__, texts), np.int32, len(texts)), list(position)


def spelled(codes: Codes, texts: Sequence[T]) -> list[T]:
    return np.fromiter(texts, object, len(texts))[codes].tolist()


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
