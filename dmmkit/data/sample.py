"""`Sample`: labelled strings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.strings import Strings, frozen
from dmmkit.errors import SampleError
from dmmkit.support import phrases
from dmmkit.support.kernels import kernel


class ConflictError(SampleError):
    """One string with both labels. `positions` are the two places, counted from 0."""

    def __init__(self, word: Word, positions: tuple[int, int]) -> None:
        super().__init__(word, positions)
        self.word, self.positions = word, positions

    def __str__(self) -> str:
        first, second = self.positions
        word = phrases.word_text(self.word, most=60)
        return f"Strings {first} and {second} are both {word}, with opposite labels."


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Sample:
    """Strings and one Boolean label for each. A string may repeat, but not with both labels."""

    strings: Strings
    labels: NDArray[np.bool_]

    def __init__(self, strings: Strings, labels: ArrayLike) -> None:
        marks = np.asarray(labels)
        if marks.shape != (len(strings),):
            raise SampleError(f"There are {len(strings):,} strings but {marks.size:,} labels.")
        if marks.dtype != bool and not np.isin(marks, (0, 1)).all():
            raise SampleError("Each label must be True or False, or 1 or 0.")
        self.__dict__.update(strings=strings, labels=frozen(marks.astype(bool)))
        first = first_occurrences(strings)
        clashes = np.flatnonzero(self.labels != self.labels[first])
        if clashes.size:
            raise ConflictError(strings[clashes[0]], (int(first[clashes[0]]), int(clashes[0])))

    @classmethod
    def from_strings(
        cls, strings: Iterable[Any], labels: Iterable[Any], alphabet: Iterable[object] | None = None
    ) -> "Sample":
        """From words and their labels. The alphabet defaults to the symbols that occur."""
        return cls(Strings.of(strings, alphabet), list(labels))

    @property
    def alphabet(self) -> Alphabet:
        return self.strings.alphabet

    def take(self, which: ArrayLike | slice) -> "Sample":
        """The strings that an index array, a mask or a slice picks."""
        return Sample(self.strings.take(which), self.labels[which])  # type: ignore[index]

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(self.strings + other.strings, np.concatenate([self.labels, other.labels]))

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[tuple[Word, bool]]:
        return zip(self.strings, self.labels.tolist(), strict=True)

    def __repr__(self) -> str:
        alphabet = phrases.alphabet_text(self.alphabet)
        return f"<sample: {len(self):,} strings over {alphabet}, {self.labels.sum():,} accepted>"


def first_occurrences(strings: Strings) -> NDArray[np.int64]:
    """For each string, the position of the first that equals it."""
    return _first_occurrences(strings.symbols, strings.offsets)


@kernel(interpret_small=True)
def _first_occurrences(symbols: NDArray[np.int32], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    first = np.empty(len(offsets) - 1, np.int64)
    size = 2
    while size < 2 * len(first):
        size *= 2
    slots = np.full(size, -1, np.int32)
    for string in range(len(first)):
        begin, length = offsets[string], offsets[string + 1] - offsets[string]
        value = np.uint64(length)
        for position in range(begin, begin + length):
            value = (value + np.uint64(symbols[position])) * np.uint64(0x9E3779B97F4A7C15)
            value ^= value >> np.uint64(32)
        slot = np.int64(value >> np.uint64(32)) & (size - 1)
        while slots[slot] >= 0:
            other, matched = offsets[slots[slot]], 0
            if offsets[slots[slot] + 1] - other == length:
                while matched < length and symbols[other + matched] == symbols[begin + matched]:
                    matched += 1
                if matched == length:
                    break
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot] = string
        first[string] = slots[slot]
    return first
