"""`run`: the states and outputs along words or, with no word, the words that are accepted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Unpack

from dmmkit import automata, limits
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import is_circuit, minimize
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.data.symbol_sets import has_sets
from dmmkit.data.typed import EMPTY_WORD, typed_word
from dmmkit.errors import UsageError
from dmmkit.limits import count_text
from dmmkit.support import numbers, phrases

_WORDS_LISTED = 10
_LENGTHS_COUNTED = 8


@dataclass(frozen=True)
class WordTrace:
    word: Word
    states: list[str | None]
    """From the start state on, so one more than the symbols. None is a don't-care."""
    outputs: list[str | None]
    """One after each symbol. None is a don't-care."""
    answer: str | None
    """The last output."""
    machine: Machine = field(repr=False, compare=False)

    @property
    def accepted(self) -> bool | None:
        """None for a don't-care, and for a machine with outputs."""
        is_acceptor = self.machine.kind in ("dfa", "nfa")
        return self.answer == "1" if is_acceptor and self.answer else None

    def to_json(self) -> dict[str, object]:
        keys: dict[str, object] = {"word": list(self.word), "states": self.states}
        if self.machine.kind in ("dfa", "nfa"):
            return keys | {"accepted": self.accepted}
        return keys | {"outputs": self.outputs}

    def __str__(self) -> str:
        word = phrases.word_text(self.word, most=60)
        if self.machine.kind in ("dfa", "nfa"):
            verdict = {True: "is accepted", False: "is rejected", None: "is a don't-care"}
            headline = f"{word} {verdict[self.accepted]}."
        else:
            outputs = [output or "-" for output in self.outputs]
            spelled = "".join(outputs) if alphabets.is_characters(tuple(set(outputs))) else outputs
            headline = f"{word} gives {phrases.word_text(spelled, most=60)}."
        return "\n".join([headline[0].upper() + headline[1:], phrases.ribbon(list(self._rows()))])

    def _rows(self) -> Iterator[list[str]]:
        """A column for each clock cycle: the state, the input that it meets, and the output."""
        machine, outputs = self.machine, [output or "-" for output in self.outputs]
        states = [state or "-" for state in self.states]
        if is_circuit(machine):
            yield from _signal_rows(machine.inputs, self.word)
            if any(machine.depths.values()):
                yield ["state", *map(phrases.abridged, states)]
            else:
                yield from _signal_rows(machine.registers, states)
            width = len(machine.outputs)
            yield from _signal_rows(machine.outputs, [each.ljust(width, "-") for each in outputs])
            return
        yield ["input", *(symbol if symbol.strip() else f'"{symbol}"' for symbol in self.word)]
        yield ["state", *map(phrases.abridged, states)]
        if machine.kind == "mealy":
            yield ["output", *outputs]
        else:
            title = "output" if machine.kind == "moore" else "accepting"
            yield [title, machine.answer(()) or "-", *outputs]


def _signal_rows(names: Iterable[str], vectors: Sequence[str]) -> Iterator[list[str]]:
    return ([name, *(bits[place] for bits in vectors)] for place, name in enumerate(names))


class WordTraces(list[WordTrace]):
    def to_json(self) -> list[dict[str, object]]:
        return [trace.to_json() for trace in self]

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))


@dataclass(frozen=True)
class Language:
    words: list[Word]
    """The shortest accepted words, by length and then in the alphabet's order."""
    by_length: dict[int, int]
    """The number of accepted words of each length that was counted."""
    total: int | None
    """None if there are infinitely many."""
    has_sets: bool = field(repr=False)

    @property
    def finite(self) -> bool:
        return self.total is not None

    def to_json(self) -> dict[str, object]:
        return {
            "finite": self.finite,
            "total": self.total,
            "words": list(map(list, self.words)),
            "by_length": [{"length": n, "accepted": count} for n, count in self.by_length.items()],
        }

    def __str__(self) -> str:
        if self.total == 0:
            return "The language is empty: no word is accepted."
        size = f"finite, of {phrases.counted(self.total, 'word')}" if self.total else "infinite"
        lines = [f"The language is {size}."]
        if self.words:
            title = "Its words" if len(self.words) == self.total else "Shortest words"
            title += ", with one symbol standing for all that are treated alike" * self.has_sets
            words = (phrases.word_text(word, most=60) if word else "ε" for word in self.words)
            lines.append(f"{title}: {', '.join(words)}")
        if counted := self.by_length:
            rows = (
                ["length", *map(count_text, counted)],
                ["words", *map(count_text, counted.values())],
            )
            lines.append(phrases.ribbon(rows))
        return "\n".join(lines)


@takes_reading
def run(
    machine: MachineLike,
    *words: Iterable[object],
    count: int | None = None,
    max_length: int | None = None,
    **reading: Unpack[Reading],
) -> WordTraces | Language:
    """A trace of each word. In a word that is text, blanks or commas may part the symbols.

    With no word: the `count` shortest accepted words, and their number at each length up to
    `max_length`.
    """
    if words and (count is not None or max_length is not None):
        raise UsageError("--count and --max-length are for listing words, so give no WORD.")
    found = resolve.machine(machine, **reading)
    if not words:
        return _language(found, _WORDS_LISTED if count is None else count, max_length)
    if resolve.is_pattern(machine) and reading.get("alphabet") is None:
        found = resolve.machine(_widened(machine, found, words), **reading)
    return WordTraces(_trace(found, typed_word(word, found.symbols)) for word in words)


def _widened(pattern: str, found: Machine, words: Iterable[object]) -> Machine:
    """A pattern has an answer for any text, so it ranges over the words' symbols too."""
    texts = (word for word in words if isinstance(word, str) and word not in EMPTY_WORD)
    met = set("".join(texts)) - set(" " if pattern.startswith("textbook:") else "")
    if -1 not in alphabets.positions(met, found.alphabet):
        return found
    return automata.pattern_automata([pattern], None, alphabets.union(found.alphabet, (*met,)))[0]


def _trace(machine: Machine, word: Word) -> WordTrace:
    # Only in an acceptor does a missing transition lead to a real state.
    is_open = machine.kind in ("mealy", "moore") and machine.written_states < machine.n_states
    names = [
        None if is_open and state == machine.written_states else machine.name(state)
        for state in machine.path(word)
    ]
    outputs = machine.run(word)
    return WordTrace(word, names, outputs, outputs[-1] if outputs else machine.answer(()), machine)


def _language(machine: Machine, count: int, max_length: int | None) -> Language:
    if machine.kind not in ("dfa", "nfa"):
        raise UsageError("Give a WORD to run: only an acceptor has words of its own to list.")
    limits.STRINGS.check(numbers.whole(count, "The count"), "That is {} words")
    if max_length is not None:
        limits.LENGTH.check(numbers.whole(max_length, "The greatest length"), "That is length {}")
    machine.require_start()
    machine.require_specified()
    minimal = minimize(machine)
    counter = automata.language.WordCounter(minimal)
    words: list[Word] = []
    by_length: dict[int, int] = {}
    for length, number in enumerate(counter.counts()):
        if max_length is None:
            is_counted = bool(number or by_length) and len(by_length) < _LENGTHS_COUNTED
            if len(by_length) == _LENGTHS_COUNTED and len(words) == count:
                break
        elif not (is_counted := length <= max_length):
            break
        if is_counted:
            by_length[length] = number
        limits.SYMBOLS.check(length * min(count, len(words) + number), "That is {} symbols")
        words += islice(counter.words(length), count - len(words))
    return Language(words, by_length, counter.total, has_sets(minimal.symbols))
