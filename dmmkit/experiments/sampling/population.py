"""`Population`: all strings in a range of lengths, and uniform draws from them without repeats.

While the strings can be numbered in 64 bits, shortest first, a draw picks numbers and spells them
out. Past that it picks a length by its share of the strings, then symbols, and drops any repeat.
Either way it takes time in proportion to the symbols drawn, however large the population is.
`Strings` packs all its symbols in one array, with the offset at which each string begins.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import first_occurrences
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.support.kernels import kernel

_MOST_NUMBERED = 2**62
"""Up to this many strings, their numbers fit a signed 64-bit integer with room to spare."""


@dataclass(frozen=True)
class Population:
    alphabet: Alphabet
    min_length: int
    max_length: int

    @cached_property
    def size(self) -> int:
        n_symbols, n_lengths = len(self.alphabet), self.max_length - self.min_length + 1
        if n_symbols == 1:
            return n_lengths
        return n_symbols**self.min_length * (n_symbols**n_lengths - 1) // (n_symbols - 1)

    @property
    def no_strings(self) -> Strings:
        return Strings([], offsets=[0], alphabet=self.alphabet)

    def holds(self, strings: Strings) -> NDArray[np.bool_]:
        return (self.min_length <= strings.lengths) & (strings.lengths <= self.max_length)

    def __str__(self) -> str:
        if self.max_length == self.min_length:
            return f"strings of length {self.min_length}"
        return f"strings of length {self.min_length} to {self.max_length}"

    def draw(self, count: int, rng: np.random.Generator, avoid: Strings | None = None) -> Strings:
        """Draw `count` different strings, none of them in `avoid`. They need not be sorted.

        `avoid` holds different strings of this population, and leaves at least `count`.
        """
        check_size(count, n_symbols=0)  # The symbols are checked once the lengths are drawn.
        if self.size > _MOST_NUMBERED:
            return self._draw_symbols(count, rng, avoid)
        left = self.size - len(avoid or ())
        picks = np.arange(left) if count == left else rng.choice(left, count, replace=False)
        picks.sort()
        if avoid:  # A pick counts only the strings that are left, so it moves up past the others.
            taken = np.sort(self._numbers(avoid))
            picks += np.searchsorted(taken - np.arange(len(taken)), picks, side="right")
        return self._strings_numbered(picks)

    @cached_property
    def _first_numbers(self) -> NDArray[np.int64]:
        """The number of the first string of each length."""
        return offsets_of(len(self.alphabet) ** np.arange(self.min_length, self.max_length))

    def _numbers(self, strings: Strings) -> NDArray[np.int64]:
        """Number the strings: by length, and then as numerals in the base of the alphabet."""
        lengths, ends = strings.lengths, strings.offsets[1:]
        # A symbol's place counts from the end of its string, as a digit's does.
        places = np.repeat(ends - 1, lengths) - np.arange(len(strings.symbols))
        # The running sum may wrap around, which leaves its differences right.
        sums = offsets_of(strings.symbols * len(self.alphabet) ** places)
        return self._first_numbers[lengths - self.min_length] + np.diff(sums[strings.offsets])

    def _strings_numbered(self, numbers: NDArray[np.int64]) -> Strings:
        rows = np.searchsorted(self._first_numbers, numbers, side="right") - 1
        offsets = offsets_of(rows + self.min_length)
        check_size(len(numbers), int(offsets[-1]))
        symbols = np.empty(offsets[-1], np.int32)
        _write_digits(numbers - self._first_numbers[rows], len(self.alphabet), offsets, symbols)
        return Strings(symbols, offsets, self.alphabet)

    def _draw_symbols(self, count: int, rng: np.random.Generator, avoid: Strings | None) -> Strings:
        """Draw from a population that is too large to number, where repeats are rare."""
        n_symbols, found = len(self.alphabet), self.no_strings
        while missing := count - len(found):
            # Each length holds `n_symbols` times the strings of the one before.
            lengths = self.max_length + 1 - rng.geometric(1 - 1 / n_symbols, missing)
            offsets = offsets_of(np.sort(lengths[lengths >= self.min_length]))
            check_size(missing, int(offsets[-1]))
            symbols = rng.integers(n_symbols, size=offsets[-1], dtype=np.int32)
            drawn = Strings(symbols, offsets, self.alphabet)
            found = only_new(found + drawn if found else drawn, avoid)
        return found


def is_new(strings: Strings, known: Strings | None = None) -> NDArray[np.bool_]:
    """Mark the strings that are neither known nor repeats of an earlier one."""
    both = known + strings if known else strings
    return (first_occurrences(both) == np.arange(len(both)))[len(both) - len(strings) :]


def only_new(strings: Strings, known: Strings | None = None) -> Strings:
    new = is_new(strings, known)
    return strings if new.all() else strings.take(new)


@kernel(interpret_small=True)
def _write_digits(
    values: NDArray[np.int64], base: int, offsets: NDArray[np.int64], digits: NDArray[np.int32]
) -> None:
    """Write each value as a numeral in `base`, into its own stretch of `digits`."""
    for string in range(len(values)):
        value = values[string]
        for position in range(offsets[string + 1] - 1, offsets[string] - 1, -1):
            digits[position] = value % base
            value //= base
