"""What `compare` finds, as JSON and as an explanation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import islice, repeat
from typing import TYPE_CHECKING, NamedTuple

from dmmkit import limits
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import open_windows
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import LimitError, SampleError
from dmmkit.limits import count_text
from dmmkit.support import numbers, phrases
from dmmkit.support.notebook import Displayable

if TYPE_CHECKING:
    from dmmkit.logic.function import MappingFunction

_LENGTHS_REPORTED = 8
_SYMBOLS_SHOWN = 60
_UNASKED_SHARE = 1 / 16  # Of the limit. Distances that nobody asked for must not hold up a verdict.
_WIDEST_LISTED = 8  # Input bits. The vectors of more are reported as one cube.


class Difference(NamedTuple):
    counterexample: Word | None
    counts: Callable[[float], Iterator[int]]
    """Within a share of the limit on work: for the lengths 0, 1, …, the strings that differ."""


@dataclass(frozen=True)
class Comparison(Displayable):
    counterexample: Word | None
    """A shortest word on which both machines are specified, and differ."""
    _count: Callable[[float], Iterator[int]] = field(repr=False, compare=False)
    first: Machine = field(repr=False)
    second: Machine = field(repr=False)
    max_length: int | None = field(default=None, repr=False)
    """The last length to report on. By default JSON has a few, and the text none."""
    note: str = field(default="", repr=False)
    """A first line on how the two were read."""
    titles: tuple[str, str] = field(default=("the first", "the second"), repr=False, compare=False)

    @property
    def equivalent(self) -> bool:
        return self.counterexample is None

    @cached_property
    def alphabet(self) -> Alphabet:
        """The union of the two. An acceptor rejects a word with a symbol that it lacks."""
        return alphabets.union(_reported_alphabet(self.first), _reported_alphabet(self.second))

    @cached_property
    def differing_windows(self) -> "MappingFunction | None":
        """For two functions, the full windows on which they differ."""
        if not (resolve.is_function(self.first) and resolve.is_function(self.second)):
            return None
        if self.first.built is None or self.second.built is None:
            return None
        first, second = (f.with_window(start="0" * f.depth) for f in (self.first, self.second))
        return (first.filled(0) ^ second.filled(0)) & ~(open_windows(first) | open_windows(second))

    def differing_share(self, max_length: int) -> list[Fraction]:
        """For each length from 0, the exact share of strings whose last outputs differ."""
        check_length(max_length)
        counts = islice(repeat(0) if self.equivalent else self._count(1), max_length + 1)
        return [Fraction(n, self._n_symbols**length or 1) for length, n in enumerate(counts)]

    @cached_property
    def _n_symbols(self) -> int:
        return sum(map(symbol_sets.size_of, self.alphabet))

    @cached_property
    def by_length(self) -> list[dict[str, int]]:
        """The reported lengths, from the counterexample's on; by default, those quick to count."""
        if self.counterexample is None:
            return []
        shortest, asked = len(self.counterexample), self.max_length is not None
        last = shortest + _LENGTHS_REPORTED - 1 if self.max_length is None else self.max_length
        rows = []
        try:
            counts = self._count(1 if asked else _UNASKED_SHARE)
            for length, differing in enumerate(islice(counts, shortest, last + 1), shortest):
                strings = self._n_symbols**length
                rows.append({"length": length, "differing": differing, "strings": strings})
        except LimitError:
            if asked:
                raise
        return rows

    def to_json(self) -> dict[str, object]:
        word, windows = self.counterexample, self.differing_windows
        keys: dict[str, object] = {
            "equivalent": self.equivalent,
            "counterexample": None if word is None else list(word),
            "alphabet": list(self.alphabet),
            "by_length": self.by_length,
        }
        return keys if windows is None else keys | {"differing_windows": windows.brief(1000)}

    def __str__(self) -> str:
        word, (one, other) = self.counterexample, self.titles
        if word is not None:
            shown = phrases.word_text(word, _SYMBOLS_SHOWN)
            whole = ", which --json gives whole" * (len(word) > _SYMBOLS_SHOWN)
            lines = [f"They differ. A shortest string that shows it is {shown}{whole}:"]
            lines += [
                f"  {one} {_answer(self.first, word)},",
                f"  {other} {_answer(self.second, word)}.",
            ]
        elif self.first.has_dont_cares or self.second.has_dont_cares:
            lines = [f"No conflict: {one} and {other} agree wherever both are specified."]
        else:
            # A pattern's alphabet is implied, so the user may have meant another.
            is_implied = any(map(resolve.is_pattern, self.titles))
            is_stated = is_implied and not symbol_sets.has_sets(self.alphabet)
            scope = f" over {phrases.alphabet_text(self.alphabet)}" if is_stated else ""
            lines = [f"Equivalent: {one} and {other} agree on every string{scope}."]
        sizes = (map(symbol_sets.size_of, _reported_alphabet(m)) for m in (self.first, self.second))
        if min(map(sum, sizes)) < self._n_symbols:
            lines.append(
                "Their alphabets differ, so they were compared over the union, "
                f"{phrases.alphabet_text(self.alphabet)}; each rejects the symbols that it lacks."
            )
        if word is not None and (windows := self.differing_windows) is not None:
            lines.append(_windows_line(windows))
        rows = [] if self.max_length is None else self.by_length
        if rows:
            lines.append(f"{'Length':>8}  {'Share':>9}  Differing strings")
        for row in rows:
            length, differing, strings = row.values()
            share = phrases.percent_text(Fraction(differing, strings or 1))
            lines.append(
                f"{length:>8,}  {share:>9}  {count_text(differing)} of {count_text(strings)}"
            )
        return "\n".join([self.note] * bool(self.note) + lines)


def check_length(length: object) -> None:
    limits.LENGTH.check(
        numbers.whole(length, "The greatest length"), "That is strings of length {}"
    )


def _reported_alphabet(machine: Machine) -> Alphabet:
    symbols = machine.symbols
    if symbol_sets.has_sets(symbols, Cube) and len(symbols[0]) > _WIDEST_LISTED:
        return (Cube("-" * len(symbols[0])),)
    return machine.alphabet


def _answer(machine: Machine, word: Word) -> str:
    if machine.kind != "dfa":
        return f"gives {machine.answer(word)!r}"
    try:
        return "accepts it" if machine.accepts(word) else "rejects it"
    except SampleError:  # It lacks a symbol.
        return "rejects it"


def _windows_line(windows: "MappingFunction") -> str:
    if not windows.root.satisfiable():
        return "They agree on every full window, and differ only in their start windows."
    formula = windows.brief()
    return (
        f"They differ on {count_text(windows.count_windows())} of the "
        f"{phrases.counted(windows.n_states, 'window')}" + (f": {formula}" if formula else ".")
    )
