"""Membership queries: ask a model about many strings, in batches, with a cache and a budget.

Inside extraction a word is held as a *code*: a `str` whose characters are positions in the
alphabet, so that "\\0\\1" is the first symbol followed by the second. Whatever the alphabet, codes
are joined, sliced and hashed at the speed of Python's own strings. Models take `Strings`, which
pack many words into one array; `pack` and `unpack` convert between the two by way of UTF-32.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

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
"""Positions in the model's classes. For the empty string, a Mealy model's answer is `MISSING`."""

STRING_COST = 32
"""The overhead of a string, in symbols. Without it, a batch of short strings would seem free."""
_SYMBOL_WORK = 100
"""The work, in about nanoseconds, that a symbol is assumed to cost a black box."""
_FIRST_BATCH = 2**10
"""Symbols in the first batch. Batches then double, so a slow model cannot overrun a clock much."""
_LARGEST_BATCH = 2**20
"""Symbols in the largest batch, which bounds the model's use of memory."""
_PADDED_SYMBOLS = 2**16
"""A cap on a batched function's words × longest length, since it may pad them into one tensor."""
_ATTENDED_PAIRS = 2**24
"""A cap on its words × longest length², since a transformer stores a weight for each pair."""
_REPEATED_WORDS = 16
"""Short words that are asked again, to catch a model that is random or leaks across its batch."""
_BLOCK_WORDS = 2**12
"""Known words in a block. Larger blocks are slower to pack again, and smaller ones to run."""


def pack(codes: Sequence[str], alphabet: Alphabet) -> Strings:
    symbols = np.frombuffer("".join(codes).encode("utf-32-le", "surrogatepass"), "<i4")
    return Strings(symbols, offsets_of(np.fromiter(map(len, codes), np.int64)), alphabet)


def unpack(symbols: NDArray[np.integer], offsets: NDArray[np.integer]) -> list[str]:
    flat = symbols.astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")
    return [flat[begin:end] for begin, end in pairwise(offsets.tolist())]


def all_short(n_symbols: int, count: int) -> list[str]:
    """Return all strings up to the greatest length that `count` allows, and at least length 1."""
    symbols = [chr(symbol) for symbol in range(n_symbols)]
    found, level = ["", *symbols], symbols
    # The last condition matters only with one symbol, where it keeps the total length small.
    while level and len(found) + len(level) * n_symbols <= count and len(level[0]) < count**0.5:
        level = [word + symbol for word in level for symbol in symbols]
        found += level
    return found


class Queries:
    """The system under learning: a model, with the answers that it has given so far.

    `ask` caches its answers in `known`, and `known_errors` runs each hypothesis on all of those.
    That would be slow with the very many strings of `ask_packed`, so they stay out of `known`, and
    are usually forgotten. But a model that `asks_once` must not get a word twice. Its answers to
    `ask_packed` go into `_bulk_answers`, and all three `ask` methods look in both caches first.
    """

    def __init__(
        self, model: Model, max_length: int | None = None, batch_size: int | None = None
    ) -> None:
        self.model, self.alphabet = model, alphabets.as_alphabet(model.alphabet)
        self.mealy = answers.kind_of(model) == "mealy"
        self.max_length = sys.maxsize if max_length is None else max_length
        """The longest string that the model can read. Callers must not ask about a longer one."""
        self.has_max_length = max_length is not None
        self.budget = Budget()
        """Each stage of extraction sets its own. A batch past it raises `OutOfBudget`."""
        self.known: dict[str, int] = {}
        """The answer for each code that was given to `ask` or `ask_alone`."""
        self._known_blocks: list[tuple[NDArray[np.integer], NDArray[np.int64], Answers]] = []
        """A packed copy of `known`, in order: the symbols, offsets and answers of each block."""
        self.asks_once = isinstance(model, CallableModel) and not model.batched
        """Whether the model reads each word by itself, so that no answer needs confirming."""
        self._bulk_answers: dict[str, int] = {}
        self.symbols_asked = 0
        self._asked_alone: set[str] = set()
        """The codes whose answers in `known` came from a batch of one."""
        self.batch_size, self._batch_symbols = batch_size, _FIRST_BATCH
        self._symbol_work = (
            hidden.step_work(model) if isinstance(model, StatefulModel) else _SYMBOL_WORK
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the model's outputs. For a plain function, the list grows as it is asked."""
        return answers.classes_of(self.model)

    def ask(self, codes: Sequence[str]) -> Answers:
        """Return the answer for each code, asking the model only about those in neither cache."""
        return self._ask_cached(codes, cache=self.known, other_cache=self._bulk_answers)

    def _ask_cached(
        self, codes: Sequence[str], cache: dict[str, int], other_cache: dict[str, int]
    ) -> Answers:
        """Fill one cache with the answers to some codes, from the other cache or else the model."""
        if other_cache:
            cache.update((code, other_cache[code]) for code in codes if code in other_cache)
        if new := [code for code in dict.fromkeys(codes) if code not in cache]:
            # Sorted, since a model that steps through a batch waits for its longest string.
            new.sort(key=len)
            for done, given in self._batches(pack(new, self.alphabet)):
                cache.update(zip(new[done], given.tolist(), strict=True))
        return np.fromiter(map(cache.__getitem__, codes), np.int32, len(codes))

    def ask_packed(self, strings: Strings) -> Answers:
        """Ask about strings that may be very many, and keep them out of `known`."""
        if self.asks_once:
            codes = unpack(strings.symbols, strings.offsets)
            return self._ask_cached(codes, cache=self._bulk_answers, other_cache=self.known)
        order = strings.lengths.argsort(kind="stable")
        found = np.empty(len(strings), np.int32)
        for done, given in self._batches(strings.take(order)):
            found[order[done]] = given
        return found

    def ask_alone(self, code: str) -> int:
        """Ask about one word by itself, since a network's rounding can depend on its batch.

        This ignores the budget, so that a counterexample is still confirmed when time has run out.
        Callers ask about only a few words in this way. A live system's cap on steps still holds.
        """
        if code in self._bulk_answers:
            self.known.setdefault(code, self._bulk_answers[code])
        is_confirmed = code in self.known if self.asks_once else code in self._asked_alone
        if not is_confirmed:
            answer = int(self._call_model(pack([code], self.alphabet))[0])
            if self.known.get(code, answer) != answer:
                self._known_blocks.clear()  # One of them may hold the old answer.
            self.known[code] = answer
            self._asked_alone.add(code)
        return self.known[code]

    def check_repeatable(self, *codes: str) -> None:
        """Refuse a model whose answers depend on chance, or on the rest of a batch."""
        short = all_short(len(self.alphabet), _REPEATED_WORDS)[:_REPEATED_WORDS]
        words = [code for code in (*codes, *short) if len(code) <= self.max_length]
        for code, answer in zip(words, self.ask(words), strict=True):
            if self._call_model(pack([code], self.alphabet))[0] != answer:
                raise answers.inconsistent_answers(self.word(code))

    def check_function(self, counterexample: Word | None) -> None:
        """Refuse a function that forgot a `return`, or that only seems wrong since it is random.

        Only a second question shows the latter, so here even a model that `asks_once` gets repeats.
        """
        if isinstance(self.model, CallableModel):
            self.model.check_nones()
        if self.asks_once and counterexample is not None:
            self.budget = Budget()
            self.check_repeatable(self.code(counterexample))

    def _call_model(self, strings: Strings) -> Answers:
        if isinstance(self.model, CallableModel):
            return self.model.outputs(strings)
        return answers.outputs(self.model, strings)

    def _batches(self, strings: Strings) -> Iterator[tuple[slice, Answers]]:
        """Ask about strings sorted by length. Yield each batch's range of them, and its answers."""
        costs = strings.offsets + STRING_COST * np.arange(len(strings) + 1)  # A running total.
        done = 0
        while done < len(strings):
            fitting = int(np.searchsorted(costs, costs[done] + self._batch_symbols, "right")) - 1
            end = done + max(1, self._batch_count(np.diff(strings.offsets[done : fitting + 1])))
            cost = int(costs[end] - costs[done])
            self.budget.spend(cost * self._symbol_work)
            self.symbols_asked += cost
            offsets = strings.offsets[done : end + 1]
            symbols = strings.symbols[offsets[0] : offsets[-1]]
            batch = Strings(symbols, offsets - offsets[0], self.alphabet)
            yield slice(done, end), self._call_model(batch)
            self._batch_symbols = min(_LARGEST_BATCH, max(self._batch_symbols, 2 * cost))
            done = end

    def _batch_count(self, lengths: NDArray[np.int64]) -> int:
        """Return how many strings of these rising lengths the model can take at once."""
        if self.batch_size is not None:
            return min(len(lengths), self.batch_size)
        if not (isinstance(self.model, CallableModel) and self.model.batched):
            return len(lengths)
        padded = np.arange(1, len(lengths) + 1) * lengths
        return int(((padded <= _PADDED_SYMBOLS) & (padded * lengths <= _ATTENDED_PAIRS)).sum())

    def wrong(self, machine: Machine, strings: Strings, given: Answers) -> NDArray[np.bool_]:
        """Mark the strings on which the machine's output differs from the model's `given` one."""
        expected = self.as_classes(machine, machine.final_outputs(strings))
        return (expected != given) & (expected != MISSING) & (given != MISSING)

    def known_errors(self, machine: Machine, longest: int = sys.maxsize) -> list[str]:
        """Return the codes in `known`, up to a length, that the machine gets wrong."""
        self._pack_known()
        found = []
        for symbols, offsets, given in self._known_blocks:
            strings = Strings(symbols, offsets, self.alphabet)
            if (wrong := self.wrong(machine, strings, given) & (strings.lengths <= longest)).any():
                errors = strings.take(wrong)
                found += unpack(errors.symbols, errors.offsets)
        return found

    def _pack_known(self) -> None:
        """Bring `_known_blocks` up to date. A dict grows at its end, so earlier blocks can stay."""
        del self._known_blocks[-1:]  # The last block may not have been full.
        rest = islice(self.known, len(self._known_blocks) * _BLOCK_WORDS, None)
        while codes := list(islice(rest, _BLOCK_WORDS)):
            strings = pack(codes, self.alphabet)
            compact = strings.symbols.astype(np.min_scalar_type(len(self.alphabet)))
            given = np.fromiter(map(self.known.__getitem__, codes), np.int32, len(codes))
            self._known_blocks.append((compact, strings.offsets, given))

    def refutes(self, code: str, machine: Machine) -> bool:
        """Return whether the model, asked about this word alone, differs from the machine."""
        given = np.array([self.ask_alone(code)], np.int32)
        return bool(self.wrong(machine, pack([code], self.alphabet), given)[0])

    def as_classes(self, machine: Machine, outputs: NDArray[np.int32]) -> Answers:
        """Recode a machine's outputs as answers. An output that the model lacks matches none."""
        places = alphabets.symbol_codes(self.classes)
        recoded = [places.get(output, len(places)) for output in machine.output_alphabet]
        return np.array([*recoded, MISSING], np.int32)[outputs]  # MISSING is -1, so it stays.

    def constant_machine(self) -> Automaton:
        """Return the machine of one state that always gives the model's first answer."""
        first = self.ask_alone("\0" if self.mealy else "")
        return hidden.model_machine(self.model, table=[[0] * len(self.alphabet)], outputs=[first])

    def word(self, code: str) -> Word:
        return alphabets.decode(map(ord, code), self.alphabet)

    def code(self, word: Word) -> str:
        return "".join(map(chr, alphabets.encode(word, self.alphabet)))
