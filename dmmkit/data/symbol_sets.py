"""Labels that stand for many symbols: classes of characters, and cubes of bits.

A set is a `str`, so that it prints as its label. Its type makes it a set, never its spelling: it
equals no plain symbol, and `"1-0"` stays three signs until `cube` is asked to read it.
"""

import sys
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, product
from string import ascii_letters, digits, punctuation

from dmmkit.data import ranges
from dmmkit.data.ranges import Ranges

_LEGIBLE = ascii_letters + digits + punctuation + " "
_SEARCHED_FOR_LEGIBLE = 256  # In each range, as a range may hold a million unprintable characters.


class SymbolSet(str):
    """A label that stands for a set of symbols."""

    @abstractmethod
    def has(self, symbol: str) -> bool: ...

    @abstractmethod
    def members(self) -> Iterator[str]: ...

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def example(self) -> str:
        """The member that stands for the set in a word."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class Cube(SymbolSet):
    """The vectors of bits that agree with it wherever it has no dash."""

    @cached_property
    def _bits(self) -> tuple[int, int]:
        return bits_of(self)

    def has(self, symbol: str) -> bool:
        ones, given = self._bits
        is_vector = len(symbol) == len(self) and not symbol.strip("01")
        return is_vector and int(symbol, 2) & given == ones

    def members(self) -> Iterator[str]:
        return map("".join, product(*(sign.replace("-", "01") for sign in self)))

    @property
    def size(self) -> int:
        return 1 << self.count("-")

    @property
    def example(self) -> str:
        return self.replace("-", "0")


def cube(text: str) -> str:
    """The `Cube` of a text of 0, 1 and dashes. With no dash, it is a plain symbol."""
    return Cube(text) if "-" in text else text


def bits_of(label: str) -> tuple[int, int]:
    """The ones of a cube or a plain vector, and the mask of the bits that it gives."""
    return int(label.replace("-", "0"), 2), int(label.replace("0", "1").replace("-", "0"), 2)


def cube_of(ones: int, cares: int, width: int) -> str:
    """The inverse of `bits_of`, for vectors of `width` bits."""
    signs = zip(f"{ones:0{width}b}", f"{cares:0{width}b}", strict=True)
    return cube("".join(one if care == "1" else "-" for one, care in signs))


def open_outputs(texts: Sequence[str], marks: str = "-") -> list[str | None]:
    """Outputs as people write them: among vectors of bits, each of the `marks` is a don't-care.

    One that is wholly open becomes None, and one that is partly open a `Cube`.
    """
    dashed = [text.translate(dict.fromkeys(map(ord, marks), "-")) for text in texts]
    given = [text for text in dashed if text.strip("-")]
    # Unequal widths are numbers, such as -1, 0 and 1.
    if len(set(map(len, given))) != 1 or any(text.strip("01-") for text in given):
        return list(texts)
    return [cube(text) if text.strip("-") else None for text in dashed]


class CharacterClass(SymbolSet):
    """Several characters, labelled as in a pattern of Python's `re`. Made by `characters`."""

    ranges: Ranges  # Sorted pairs of a first and a last code point, which do not touch.

    def has(self, symbol: str) -> bool:
        if len(symbol) != 1:
            return False
        before = bisect_right(self.ranges, (ord(symbol), sys.maxunicode))
        return before > 0 and ord(symbol) <= self.ranges[before - 1][1]

    def members(self) -> Iterator[str]:
        return (chr(point) for low, high in self.ranges for point in range(low, high + 1))

    @cached_property
    def size(self) -> int:
        return ranges.size(self.ranges)

    @cached_property
    def example(self) -> str:
        """A letter or a digit if there is one, and otherwise, if possible, something printable."""
        others = (
            chr(point)
            for low, high in self.ranges
            for point in range(low, min(high + 1, low + _SEARCHED_FOR_LEGIBLE))
        )
        return (
            next(filter(self.has, _LEGIBLE), None)
            or next(filter(str.isprintable, others), None)
            or chr(self.ranges[0][0])
        )


def characters(runs: Iterable[tuple[int, int]]) -> str:
    """The `CharacterClass` of some ranges of code points, or the plain character if it is one."""
    joined = ranges.joined(runs)
    if ranges.size(joined) == 1:
        return chr(joined[0][0])
    found = CharacterClass(ranges.label(joined))
    found.ranges = joined
    return found


def characters_of(labels: Iterable[str]) -> Ranges:
    """All that some classes and plain characters hold."""
    return ranges.joined(run for label in labels for run in _ranges(label))


def refined_characters(labels: Sequence[str]) -> tuple[list[str], list[list[int]]]:
    """Split overlapping classes into the fewest disjoint parts. A plain symbol is a part by itself.

    This returns the parts and, for each given label, the positions of the parts that make it up.
    The code points are cut at the end of every range, and pieces that lie in the same labels join.
    """
    spans = {position: runs for position, label in enumerate(labels) if (runs := _ranges(label))}
    cuts = sorted({cut for each in spans.values() for low, high in each for cut in (low, high + 1)})
    holders: list[list[int]] = [[] for _ in cuts[1:]]  # For each piece, the labels that hold it.
    for position, runs in spans.items():
        for low, high in runs:
            for piece in range(bisect_left(cuts, low), bisect_left(cuts, high + 1)):
                holders[piece].append(position)
    pieces: dict[tuple[int, ...], list[tuple[int, int]]] = {}
    for held_by, (low, end) in zip(holders, pairwise(cuts), strict=True):
        if held_by:
            pieces.setdefault(tuple(held_by), []).append((low, end - 1))
    parts = {characters(runs): list(held_by) for held_by, runs in pieces.items()}
    for position, label in enumerate(labels):
        if position not in spans:
            parts.setdefault(label, []).append(position)
    parts_of: list[list[int]] = [[] for _ in labels]
    for part, held_by in enumerate(parts.values()):
        for position in held_by:
            parts_of[position].append(part)
    return list(parts), parts_of


def _ranges(label: str) -> Ranges:
    """The characters of a label. A symbol of several characters has none."""
    if isinstance(label, CharacterClass):
        return label.ranges
    return ((ord(label), ord(label)),) if len(label) == 1 else ()


def has_sets(labels: Iterable[str], kind: type[SymbolSet] = SymbolSet) -> bool:
    return any(issubclass(each, kind) for each in set(map(type, labels)))


def example_of(label: str) -> str:
    """A symbol that a label stands for. This and the functions below take plain symbols too."""
    return label.example if isinstance(label, SymbolSet) else label


def size_of(label: str) -> int:
    return label.size if isinstance(label, SymbolSet) else 1


def members_of(label: str) -> Iterable[str]:
    return label.members() if isinstance(label, SymbolSet) else (label,)


def holds(label: str, symbol: str) -> bool:
    return label.has(symbol) if isinstance(label, SymbolSet) else label == symbol
