"""Edges on cubes of input bits. A cube here is a pair: its ones, and a mask of its given bits."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.data import symbol_sets

Bits = tuple[int, int]

_WORD = 64


def meets(first: Bits, second: Bits) -> bool:
    return not (first[0] ^ second[0]) & first[1] & second[1]


def meet(first: Bits, second: Bits) -> Bits:
    """The common part of two cubes that meet."""
    return first[0] | second[0], first[1] | second[1]


def outside(whole: Bits, part: Bits) -> Iterator[Bits]:
    """Disjoint cubes that make up what `whole` has and `part` lacks."""
    if not meets(whole, part):
        yield whole
        return
    ones, cares = whole
    while undecided := part[1] & ~cares:
        bit = 1 << undecided.bit_length() - 1
        cares |= bit
        yield ones | bit & ~part[0], cares
        ones |= bit & part[0]


def joined(cubes: Sequence[Bits]) -> list[Bits]:
    """Disjoint cubes, with any two that differ in one bit made one, while there are such."""
    kept: dict[Bits, None] = {}
    for ones, cares in cubes:
        untried = cares
        while untried:
            bit = untried & -untried
            untried ^= bit
            if (ones ^ bit, cares) in kept:
                del kept[ones ^ bit, cares]
                ones, cares = ones & ~bit, cares ^ bit
                untried = cares
        kept[ones, cares] = None
    return list(kept)


def meeting(first: Sequence[str], second: Sequence[str]) -> NDArray[np.bool_]:
    """For cubes or plain vectors of one width, a matrix of which share a vector with which."""
    table = np.ones((len(first), len(second)), bool)
    for begin in range(0, len(first[0]) if table.size else 0, _WORD):
        (ones, cares), (other_ones, other_cares) = (
            np.array([symbol_sets.bits_of(label[begin : begin + _WORD]) for label in each], "u8").T
            for each in (first, second)
        )
        table &= (ones[:, None] ^ other_ones) & cares[:, None] & other_cares == 0
    return table


def common_output(first: str, second: str) -> str | None:
    """The output that meets two others, or None if they conflict."""
    if first == second:
        return first
    if not symbol_sets.has_sets((first, second)) or len(first) != len(second):
        return None
    if (first + second).strip("01-"):
        return None
    ours, theirs = symbol_sets.bits_of(first), symbol_sets.bits_of(second)
    return symbol_sets.cube_of(*meet(ours, theirs), len(first)) if meets(ours, theirs) else None


def conflict(first: str | None, second: str | None) -> bool:
    """Whether two outputs differ where both are specified."""
    return first is not None and second is not None and common_output(first, second) is None
