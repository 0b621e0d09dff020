"""`run`: trace words through a machine or, with no word, list the words that it accepts.

A trace calls the machine's `step` once for each symbol, so it lists no states. Listing words
minimizes the acceptor and counts its paths, one length after another. An *event machine* has no
outputs: it allows a word if it has a transition for each symbol.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Unpack

from dmmkit import automata, limits
from dmmkit.analysis import resolve
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.data.symbol_sets import has_sets
from dmmkit.data.typed import EMPTY_WORD, typed_word
from dmmkit.errors import UsageError
from dmmkit.limits import count_text
from dmmkit.support import numbers, phrases
from dmmkit.support.results import Result

if TYPE_CHECKING:
    from dmmkit.automata.design import Design
    from dmmkit.logic.circuit import Circuit

# Unless the user asks for more, the report is as much as fits a few lines of a terminal.
_WORDS_LISTED = 10
_LENGTHS_COUNTED = 8
_SYMBOLS_SHOWN = 60


@dataclass(frozen=True)
class WordTrace:
    """The states and the outputs along one `word`. Among either, None is a don't-care.

    `states` has the names of the states from the start on, and `outputs` the output after each
    symbol. `answer` is the output for the whole word. An acceptor's outputs are "1" and "0".

    Examples
    --------
    >>> dmmkit.run("u0 u1", "011")[0].outputs
    ['0', '0', '1']
    """

    word: Word
    states: list[str | None]
    outputs: list[str | None]
    answer: str | None
    machine: Machine = field(repr=False, compare=False)

    @property
    def accepted(self) -> bool | None:
        """Whether the word is accepted. None for a don't-care, and for a machine with outputs."""
        return self.answer == "1" if self.machine.is_acceptor and self.answer else None

    @property
    def allowed(self) -> bool | None:
        """Whether an event machine has a transition for each event. None for other machines."""
        return self.answer == "1" if self.machine.is_event_machine else None

    def to_json(self) -> dict[str, object]:
        values: dict[str, object] = {"word": list(self.word), "states": self.states}
        if self.machine.is_event_machine:
            values["allowed"] = self.allowed
        elif self.machine.is_acceptor:
            values["accepted"] = self.accepted
        else:
            values["outputs"] = self.outputs
        return values | {"read_as": self.machine.read_as} if self.machine.read_as else values

    def __str__(self) -> str:
        word = phrases.word_text(self.word, most=_SYMBOLS_SHOWN)
        outputs = [output or "-" for output in self.outputs]
        if self.allowed:
            headline = f"{word} is allowed, and ends in {self.states[-1]}."
        elif self.machine.is_event_machine:
            step = self.outputs.index("0")  # The answer 0 means "not allowed".
            event = phrases.word_text([self.word[step]])
            headline = f"{word} is not allowed: {self.states[step]} has no transition on {event}."
        elif self.machine.is_acceptor:
            verdict = {True: "is accepted", False: "is rejected", None: "is a don't-care"}
            headline = f"{word} {verdict[self.accepted]}."
        else:
            spelled = "".join(outputs) if alphabets.is_characters(tuple(set(outputs))) else outputs
            headline = f"{word} gives {phrases.word_text(spelled, most=_SYMBOLS_SHOWN)}."
        table = phrases.folded_table(list(self.rows()))
        return f"{headline[0].upper()}{headline[1:]}\n{table}"

    def rows(self) -> Iterator[list[str]]:
        """Yield a table with a column for each step: its input, its state and its output."""
        machine, states = self.machine, [state or "-" for state in self.states]
        outputs = [output or "-" for output in self.outputs]
        state_row = ["state", *map(phrases.abridged, states)]
        if (circuit := machine.as_circuit()) is not None:
            yield from _signal_rows(circuit.inputs, self.word)
            if any(circuit.depths.values()):  # It stores past values such as x[k-2], unnamed.
                yield state_row
            elif circuit.design:  # It was read from a hardware file, which groups its bits.
                yield from _register_rows(circuit.design, circuit.path(self.word))
            else:
                yield from _signal_rows(circuit.registers, states)
            width = len(circuit.outputs)  # An open output is one dash, and needs one for each bit.
            rows = _signal_rows(circuit.outputs, [each.ljust(width, "-") for each in outputs])
            yield from (row for row in rows if not _is_register(circuit, row[0]))
            return
        yield ["input", *(symbol if symbol.strip() else f'"{symbol}"' for symbol in self.word)]
        yield state_row
        if machine.outputs_on_transitions:
            yield ["output", *outputs]
        elif not machine.is_event_machine:
            title = "accepting" if machine.is_acceptor else "output"
            yield [title, machine.answer(()) or "-", *outputs]


def _register_rows(design: "Design", states: Sequence[str]) -> Iterator[list[str]]:
    """A row for each register. A state is the bits of all the registers, one after another."""
    end = 0
    for register in design.registers:
        begin, end = end, end + len(register.bits)
        yield [register.name, *(register.text(state[begin:end]) for state in states)]


def _is_register(circuit: "Circuit", output: str) -> bool:
    """Whether an output bit such as `q[3]` belongs to a port that is also the register `q`."""
    value, port = circuit.outputs[output], output.partition("[")[0]
    if not circuit.design or value.operator != "tap":  # A tap is a signal with no gate.
        return False
    return any(each.name == port and value.name in each.bits for each in circuit.design.registers)


def _signal_rows(names: Iterable[str], vectors: Sequence[str]) -> Iterator[list[str]]:
    return ([name, *(bits[place] for bits in vectors)] for place, name in enumerate(names))


class WordTraces(list[WordTrace]):
    """The traces of the words that were given, in order."""

    def to_json(self) -> list[dict[str, object]]:
        """Give the traces as plain data, as the command prints them with `--json`."""
        return [trace.to_json() for trace in self]

    def __str__(self) -> str:
        traces, read_as = "\n\n".join(map(str, self)), self[0].machine.read_as if self else None
        return f"{read_as}\n{traces}" if read_as else traces


@dataclass(frozen=True)
class Language(Result):
    """The words that an acceptor accepts.

    `words` are the shortest, by length and then in the alphabet's order. `by_length` has their
    number at each length that was counted, and `total` is None if there are infinitely many.

    Examples
    --------
    >>> dmmkit.run("tomita-2", count=3).words
    ['', '10', '1010']
    """

    words: list[Word]
    by_length: dict[int, int]
    total: int | None
    has_sets: bool = field(repr=False)
    """Whether a symbol in `words` may stand for a whole class of characters."""
    read_as: str | None = field(default=None, repr=False, compare=False)  # How the input was read.

    @property
    def finite(self) -> bool:
        """Whether it accepts only finitely many words."""
        return self.total is not None

    def to_json(self) -> dict[str, object]:
        return self._values("finite total", if_any="read_as") | {
            "words": list(map(list, self.words)),
            "by_length": [{"length": n, "accepted": count} for n, count in self.by_length.items()],
        }

    def _lines(self) -> Iterator[str | None]:
        yield self.read_as
        if self.total == 0:
            yield "The language is empty: no word is accepted."
            return
        size = f"finite, of {phrases.counted(self.total, 'word')}" if self.total else "infinite"
        yield f"The language is {size}."
        if self.words:
            title = "Its words" if len(self.words) == self.total else "Shortest words"
            if self.has_sets:
                title += ", with one symbol standing for all that are treated alike"
            words = (phrases.word_text(w, most=_SYMBOLS_SHOWN) if w else "ε" for w in self.words)
            yield f"{title}: {', '.join(words)}"
        if self.by_length:
            lengths, counts = self.by_length.keys(), self.by_length.values()
            rows = ["length", *map(count_text, lengths)], ["words", *map(count_text, counts)]
            yield phrases.folded_table(rows)


@takes_reading
def run(
    machine: MachineLike,
    *words: Iterable[object],
    count: int | None = None,
    max_length: int | None = None,
    **reading: Unpack[Reading],
) -> WordTraces | Language:
    """Trace words through a machine or, with no word, list the words that it accepts.

    Parameters
    ----------
    machine : Machine, str or path
        Anything that `dmmkit.machine` takes.
    *words : str, or sequence of symbols
        In a word that is text, blanks or commas may separate the symbols.
    count : int, default 10
        With no word: how many of the shortest accepted words to list.
    max_length : int, optional
        With no word: the greatest length at which to list and count words.
    **reading
        The options of `dmmkit.machine`.

    Returns
    -------
    list of WordTrace, or Language
        A trace has `states`, `outputs`, and `accepted` or an event machine's `allowed`. A language
        has `words`, `by_length` and `total`.

    Raises
    ------
    UsageError
        If words come with `count` or `max_length`, or a machine with outputs gets no word.
    MachineError
        If it marks no start, or if its words are to be listed and it has don't-cares.

    Examples
    --------
    >>> dmmkit.run("u0 u1", "011")[0].states
    ['00', '00', '01', '11']
    """
    if words and (count is not None or max_length is not None):
        raise UsageError("--count and --max-length are for listing words, so give no WORD.")
    # A user's own machine may have too many states to list, and a trace does not need the list.
    if isinstance(machine, Machine) and not reading:
        found = machine
    else:
        found = resolve.machine(machine, **reading)
    if not words:
        return _language(found, _WORDS_LISTED if count is None else count, max_length)
    if resolve.is_pattern(machine) and reading.get("alphabet") is None:
        found = resolve.machine(_widened(machine, found, words), **reading)
    return WordTraces(_trace(found, typed_word(word, found.symbols)) for word in words)


def _widened(pattern: str, found: Machine, words: Iterable[object]) -> Machine:
    """A pattern has an answer for any text, so make it range over the words' symbols too."""
    met = set("".join(word for word in words if isinstance(word, str) and word not in EMPTY_WORD))
    if pattern.startswith("textbook:"):
        met.discard(" ")  # That syntax skips blanks.
    if MISSING not in alphabets.positions(met, found.alphabet):  # It has every one already.
        return found
    return resolve.read_patterns([pattern], {}, beside=alphabets.union(found.alphabet, (*met,)))[0]


def _trace(machine: Machine, word: Word) -> WordTrace:
    path, outputs = machine.path(word), machine.run(word)
    names = [None if machine.is_unspecified(state) else machine.name(state) for state in path]
    return WordTrace(word, names, outputs, outputs[-1] if outputs else machine.answer(()), machine)


def _language(machine: Machine, count: int, max_length: int | None) -> Language:
    read_as = machine.read_as
    if machine.is_event_machine:
        machine = automata.events.allowed(machine)
    if not machine.is_acceptor:
        raise UsageError("Give a WORD to run: only an acceptor has words of its own to list.")
    limits.STRINGS.check(numbers.whole(count, "The count"), "That is {} words")
    if max_length is not None:
        limits.LENGTH.check(numbers.whole(max_length, "The greatest length"), "That is length {}")
    machine.require_start()
    machine.require_specified()
    minimal = machine.minimal()
    counter = automata.language.WordCounter(minimal)
    words: list[Word] = []
    by_length: dict[int, int] = {}
    # The loop ends past `max_length`. With none, it ends once enough lengths are counted and enough
    # words are listed. For a finite language, the counts end after its longest word.
    for length, n_words in enumerate(counter.counts()):
        if max_length is not None:
            if length > max_length:
                break
            by_length[length] = n_words
        elif len(by_length) < _LENGTHS_COUNTED:
            if n_words or by_length:  # The counts begin at the shortest word.
                by_length[length] = n_words
        elif len(words) == count:
            break
        limits.SYMBOLS.check(length * min(count, len(words) + n_words), "That is {} symbols")
        words += islice(counter.words(length), count - len(words))
    return Language(words, by_length, counter.total, has_sets(minimal.symbols), read_as)
