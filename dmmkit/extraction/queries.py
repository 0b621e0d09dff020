"""Asking a model about many strings: in batches, once each, and within a budget.

Here a word is a *code*: a `str` whose code points are positions in the alphabet. Whatever the
alphabet, codes join, slice and hash at the speed of Python's own strings.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import MISSING, Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.extraction import hidden
from dmmkit.extraction.callables import CallableModel
from dmmkit.models import answers
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel
from dmmkit.support.budget import Budget

Answers = NDArray[np.int32]
"""Positions in the model's classes. A Mealy model has none for the empty string: `MISSING`."""

STRING_COST = 32
"""A string costs about as much as this many more symbols."""
_SYMBOL_WORK = 100
"""What a symbol is taken to cost a model that shows nothing of its insides."""
_FIRST_BATCH, _LARGEST_BATCH = 2**10, 2**20
"""Symbols. Batches double, so that a slow model does not overrun a clock by much."""
_PADDED_SYMBOLS, _ATTENDED_PAIRS = 2**16, 2**24
"""A user's function may pad its batch to the longest word, and attend to each pair of places."""


def pack(codes: Sequence[str], alphabet: Alphabet) -> Strings:
    symbols = np.frombuffer("".join(codes).encode("utf-32-le", "surrogatepass"), "<i4")
    return Strings(symbols, offsets_of(np.fromiter(map(len, codes), np.int64)), alphabet)


def unpack(symbols: NDArray[np.integer], offsets: NDArray[np.integer]) -> list[str]:
    flat = symbols.astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")
    return [flat[begin:end] for begin, end in pairwise(offsets.tolist())]


class Queries:
    def __init__(
        self, model: Model, max_length: int | None = None, batch_size: int | None = None
    ) -> None:
        self.model, self.alphabet = model, alphabets.as_alphabet(model.alphabet)
        self.mealy = answers.kind_of(model) == "mealy"
        self.max_length = sys.maxsize if max_length is None else max_length
        """No caller asks about a longer string."""
        self.bounded = max_length is not None
        self.budget = Budget()
        """What the present stage may spend. Past it, asking raises `OutOfBudget`."""
        self.known: dict[str, int] = {}
        self.symbols_asked = 0
        self._asked_alone: set[str] = set()
        self.batch_size, self._batch_symbols = batch_size, _FIRST_BATCH
        self._symbol_work = (
            hidden.step_work(model) if isinstance(model, StatefulModel) else _SYMBOL_WORK
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """A function's grow as its answers are seen."""
        return answers.classes_of(self.model)

    def ask(self, codes: Sequence[str]) -> Answers:
        if new := [code for code in dict.fromkeys(codes) if code not in self.known]:
            # Sorted, since a model that steps through a batch waits for its longest string.
            new.sort(key=len)
            for done, given in self._batches(pack(new, self.alphabet)):
                self.known.update(zip(new[done], given.tolist(), strict=True))
        return np.fromiter(map(self.known.__getitem__, codes), np.int32, len(codes))

    def ask_packed(self, strings: Strings) -> Answers:
        """Ask without the cache, for strings that may be too many to turn into codes."""
        order, found = strings.lengths.argsort(kind="stable"), np.empty(len(strings), np.int32)
        for done, given in self._batches(strings.take(order)):
            found[order[done]] = given
        return found

    def ask_alone(self, code: str) -> int:
        """Ask afresh, as a user would: a network's rounding can depend on the rest of a batch."""
        if code not in self._asked_alone:
            self.known[code] = int(self.answers(pack([code], self.alphabet))[0])
            self._asked_alone.add(code)
        return self.known[code]

    def answers(self, strings: Strings) -> Answers:
        """One call of the model, whatever the budget."""
        if isinstance(self.model, CallableModel):
            return self.model.outputs(strings)
        return answers.outputs(self.model, strings)

    def _batches(self, strings: Strings) -> Iterator[tuple[slice, Answers]]:
        """Answers for strings that are in order of length."""
        costs = strings.offsets + STRING_COST * np.arange(len(strings) + 1)
        done = 0
        while done < len(strings):
            fitting = int(np.searchsorted(costs, costs[done] + self._batch_symbols, "right")) - 1
            end = done + max(1, self._affordable(np.diff(strings.offsets[done : fitting + 1])))
            cost = int(costs[end] - costs[done])
            self.budget.spend(cost * self._symbol_work)
            self.symbols_asked += cost
            offsets = strings.offsets[done : end + 1]
            symbols = strings.symbols[offsets[0] : offsets[-1]]
            yield (
                slice(done, end),
                self.answers(Strings(symbols, offsets - offsets[0], self.alphabet)),
            )
            self._batch_symbols = min(_LARGEST_BATCH, max(self._batch_symbols, 2 * cost))
            done = end

    def _affordable(self, lengths: NDArray[np.int64]) -> int:
        """How many strings of these rising lengths go in one batch."""
        if self.batch_size is not None:
            return min(len(lengths), self.batch_size)
        if not (isinstance(self.model, CallableModel) and self.model.batched):
            return len(lengths)
        padded = np.arange(1, len(lengths) + 1) * lengths
        return int(((padded <= _PADDED_SYMBOLS) & (padded * lengths <= _ATTENDED_PAIRS)).sum())

    def wrong(self, machine: Machine, strings: Strings, given: Answers) -> NDArray[np.bool_]:
        """Where both have an output, and the machine's is not the model's."""
        expected = self.as_classes(machine, machine.final_outputs(strings))
        return (expected != given) & (expected != MISSING) & (given != MISSING)

    def refutes(self, code: str, machine: Machine) -> bool:
        given = np.array([self.ask_alone(code)], np.int32)
        return bool(self.wrong(machine, pack([code], self.alphabet), given)[0])

    def as_classes(self, machine: Machine, outputs: NDArray[np.int32]) -> Answers:
        """A machine's outputs as the model's answers. One that the model lacks equals none."""
        places = alphabets.symbol_codes(self.classes)
        recoded = [places.get(output, len(places)) for output in machine.output_alphabet]
        return np.array([*recoded, MISSING], np.int32)[outputs]

    def constant_machine(self) -> Automaton:
        """The guess that needs no search."""
        first = self.ask_alone("\0" * self.mealy)
        return hidden.model_machine(self.model, np.zeros((1, len(self.alphabet))), [first])

    def word(self, code: str) -> Word:
        return alphabets.decode(map(ord, code), self.alphabet)

    def code(self, word: Word) -> str:
        return "".join(map(chr, alphabets.encode(word, self.alphabet)))
