"""Asking a model about many strings: in batches, once each, and within a time.

Here a word is a *code*: a `str` whose code points are positions in the alphabet. Whatever the
alphabet, codes join, slice and hash at the speed of Python's own strings.
"""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.models.answers import predictions
from dmmkit.models.protocols import Model

# Work is measured in symbols, and a string costs about as much as this many more.
STRING_COST = 32
_LARGEST_BATCH = 2**20
_BATCH_SECONDS = 0.5


class OutOfTime(Exception):
    """The deadline passed between two batches."""


def pack(codes: Sequence[str], alphabet: Alphabet) -> Strings:
    symbols = np.frombuffer("".join(codes).encode("utf-32-le", "surrogatepass"), "<i4")
    return Strings(symbols, offsets_of(np.fromiter(map(len, codes), np.int64)), alphabet)


def unpack(symbols: NDArray[np.integer], offsets: NDArray[np.integer]) -> list[str]:
    flat = symbols.astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")
    return [flat[begin:end] for begin, end in pairwise(offsets.tolist())]


class Queries:
    def __init__(self, model: Model) -> None:
        self.model, self.alphabet = model, alphabets.as_alphabet(model.alphabet)
        self.known: dict[str, bool] = {}
        self._asked_alone: set[str] = set()
        self.spent = 0
        self._end = math.inf
        self._batch = 2**10

    def allow(self, seconds: float | None) -> None:
        """Answer for this long from now, and then raise `OutOfTime`."""
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def check_time(self) -> None:
        if time.monotonic() > self._end:
            raise OutOfTime

    def ask(self, codes: Sequence[str]) -> NDArray[np.bool_]:
        # Sorted by length, since a model that steps through a batch waits for its longest string.
        new = sorted((code for code in dict.fromkeys(codes) if code not in self.known), key=len)
        if new:
            for done, answers in self._batches(pack(new, self.alphabet)):
                self.known.update(zip(new[done], answers.tolist(), strict=True))
        return np.fromiter(map(self.known.__getitem__, codes), bool, len(codes))

    def ask_packed(self, strings: Strings) -> NDArray[np.bool_]:
        """Ask without the cache, for strings that may be too many to turn into codes."""
        return np.concatenate([np.empty(0, bool), *(each for _, each in self._batches(strings))])

    def _batches(self, strings: Strings) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
        """Answers, in batches that are as large as the model's speed allows."""
        costs = strings.offsets + STRING_COST * np.arange(len(strings) + 1)
        done = 0
        while done < len(strings):
            self.check_time()
            end = max(done + 1, int(np.searchsorted(costs, costs[done] + self._batch, "right")) - 1)
            offsets = strings.offsets[done : end + 1]
            symbols = strings.symbols[offsets[0] : offsets[-1]]
            began = time.monotonic()
            batch = Strings(symbols, offsets - offsets[0], self.alphabet)
            answers = predictions(self.model, batch)
            cost = int(costs[end] - costs[done])
            pace = cost / max(time.monotonic() - began, 1e-6)
            self._batch = min(_LARGEST_BATCH, max(self._batch // 2, int(pace * _BATCH_SECONDS)))
            self.spent += cost
            yield slice(done, end), answers
            done = end

    def ask_alone(self, code: str) -> bool:
        """Ask afresh, as a user would: a network's rounding can depend on the rest of a batch."""
        if code not in self._asked_alone:
            self.known[code] = bool(predictions(self.model, pack([code], self.alphabet))[0])
            self._asked_alone.add(code)
        return self.known[code]

    def word(self, code: str) -> Word:
        return alphabets.decode(map(ord, code), self.alphabet)
