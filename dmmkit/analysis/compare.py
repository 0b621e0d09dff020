"""`compare`: do two machines behave the same, and if not, where and how far apart are they."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Any

from dmmkit import limits
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import minimize
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.errors import LimitError
from dmmkit.limits import count_text
from dmmkit.support import numbers, phrases
from dmmkit.support.notebook import Displayable

if TYPE_CHECKING:
    from dmmkit.logic.bdd import Bdd
    from dmmkit.logic.function import MappingFunction

_LENGTHS_REPORTED = 8
_REPORT_SECONDS = 1  # Distances that nobody asked for must not hold up the verdict.


@dataclass(frozen=True)
class Comparison(Displayable):
    counterexample: Word | None
    """A shortest word on which the machines differ."""
    first: Any = field(repr=False)
    second: Any = field(repr=False)
    _comparable: tuple[Any, Any] = field(repr=False, compare=False)
    """The same two, with a function built where that was needed."""
    max_length: int | None = field(default=None, repr=False)
    """The last length that the text and JSON report on; by default a few past the first error."""

    @property
    def equivalent(self) -> bool:
        return self.counterexample is None

    @property
    def alphabet(self) -> Alphabet:
        """The union of the two. An acceptor rejects a word with a symbol that it lacks."""
        return alphabets.sorted_alphabet(self.first.alphabet + self.second.alphabet)

    @cached_property
    def differing_windows(self) -> "MappingFunction | None":
        """For two functions, the full windows on which they differ."""
        if not (resolve.is_function(self.first) and resolve.is_function(self.second)):
            return None
        first, second = (f.with_window(start="0" * f.depth) for f in (self.first, self.second))
        return first ^ second

    def differing_share(self, max_length: int) -> list[Fraction]:
        """For each length from 0, the exact share of strings whose last outputs differ."""
        _check_length(max_length)
        counts = islice(self._counts(), max_length + 1)
        return [Fraction(n, len(self.alphabet) ** length or 1) for length, n in enumerate(counts)]

    def _counts(self) -> Iterator[int]:
        if self.equivalent:
            return repeat(0)
        first, second = self._comparable
        if resolve.is_function(first) or resolve.is_function(second):
            from dmmkit.logic.difference import differing_counts

            return differing_counts(*_by_length(first, second))
        from dmmkit.automata import product

        return product.differing_counts(first, second)

    @cached_property
    def by_length(self) -> list[dict[str, int]]:
        """The reported lengths, from the counterexample's on; by default, those quick to count."""
        if self.counterexample is None:
            return []
        shortest, asked = len(self.counterexample), self.max_length is not None
        last = shortest + _LENGTHS_REPORTED - 1 if self.max_length is None else self.max_length
        deadline = limits.Deadline(
            limits.SYMBOLIC_SECONDS, "Counting strings", None if asked else _REPORT_SECONDS
        )
        rows = []
        try:
            for length, differing in enumerate(islice(self._counts(), last + 1)):
                if length >= shortest:
                    strings = len(self.alphabet) ** length
                    rows.append({"length": length, "differing": differing, "strings": strings})
                deadline.check()
        except LimitError:
            if asked:
                raise
        return rows

    def to_json(self) -> dict[str, Any]:
        word, windows = self.counterexample, self.differing_windows
        keys = {
            "equivalent": self.equivalent,
            "counterexample": None if word is None else list(word),
            "alphabet": list(self.alphabet),
            "by_length": self.by_length,
        }
        return keys if windows is None else keys | {"differing_windows": windows.brief(1000)}

    def __str__(self) -> str:
        word = self.counterexample
        if word is None:
            lines = ["Equivalent: the two machines agree on every string."]
        else:
            lines = [
                f"They differ. A shortest string that shows it is {phrases.word_text(word)}: "
                f"the first {self._answer(self.first, word)}, "
                f"the second {self._answer(self.second, word)}."
            ]
        if set(self.first.alphabet) != set(self.second.alphabet):
            lines.append(
                "Their alphabets differ, so they were compared over the union, "
                f"{phrases.alphabet_text(self.alphabet)}; each rejects the symbols that it lacks."
            )
        if word is not None and (windows := self.differing_windows) is not None:
            lines.append(_windows_line(windows))
        if self.by_length:
            lines.append(f"{'Length':>8}  {'Share':>9}  Differing strings")
        for row in self.by_length:
            length, differing, strings = row.values()
            share = phrases.percent_text(Fraction(differing, strings or 1))
            lines.append(
                f"{length:>8,}  {share:>9}  {count_text(differing)} of {count_text(strings)}"
            )
        return "\n".join(lines)

    @staticmethod
    def _answer(machine: Any, word: Word) -> str:
        kind = getattr(machine, "kind", "dfa")
        if kind == "dfa":
            known = set(word) <= set(machine.alphabet)
            return "accepts it" if known and machine.accepts(word) else "rejects it"
        output = (
            machine.run(word)[-1]
            if word
            else machine.output_alphabet[machine.outputs[machine.start, 0]]
        )
        return f"gives {output!r}"


def compare(
    first: Any, second: Any, *, max_length: int | None = None, **options: Any
) -> Comparison:
    """Whether two machines give the same outputs on every string.

    Options are those of `dmmkit.machine`. Each is a pair of values, one for each machine, or one
    value, which goes to both or to the one that it fits.
    """
    if max_length is not None:
        _check_length(max_length)
    first, second = resolve.pair(first, second, **options)
    comparable = _comparable(first, second)
    return Comparison(_counterexample(*comparable), first, second, comparable, max_length)


def separating_word(
    machine: Any, first: str | int, second: str | int, **options: Any
) -> Word | None:
    """A shortest word that tells two states apart, or None. A function's states are windows."""
    found: Any = resolve.deterministic(machine, **options)
    if resolve.is_function(found):
        from dmmkit.logic.groups import require_window

        starts = (require_window(found, first), require_window(found, second))
        return _counterexample(*(found.with_window(start=start) for start in starts))
    from dmmkit.automata import separate

    return separate.separating_word(found, first, second)


def _check_length(length: object) -> None:
    limits.LENGTH.check(
        numbers.whole(length, "The greatest length"), "That is strings of length {}"
    )


def _counterexample(first: Any, second: Any) -> Word | None:
    """The two must be `_comparable`."""
    functions = [machine for machine in (first, second) if resolve.is_function(machine)]
    if not functions:
        from dmmkit.automata import separate

        return separate.counterexample(first, second)
    from dmmkit.logic.difference import first_difference

    if len(functions) == 1:  # The function has more states than the automaton, so they differ.
        return first_difference(*_by_length(first, second), None)
    if first.root == second.root and first.shares_start(second):
        return None
    return first_difference(*_by_length(first, second), max(first.order, second.order))


def _comparable(first: Any, second: Any) -> tuple[Any, Any]:
    """Beside an automaton a function is built, unless it is larger and need not be."""
    if resolve.is_function(first) == resolve.is_function(second):
        return first, second
    if resolve.is_function(second):
        return _comparable(second, first)[::-1]
    second.require_specified()
    if set(second.alphabet) != set(alphabets.BINARY) or set(second.output_alphabet) - set(
        alphabets.BINARY
    ):
        return minimize(first), second
    from dmmkit.logic.build import minimal_within

    most = max(2 * second.n_states, 2**16)  # A Mealy machine may need only half the states.
    return minimal_within(first, most, most * first.order) or first, second


def _by_length(first: Any, second: Any) -> tuple[Iterator["Bdd"], Iterator["Bdd"]]:
    """For each machine, the strings of each length whose last output is 1."""
    from dmmkit.logic import bdd
    from dmmkit.logic.difference import accepted_by_length

    def ones(machine: Any, other: Any) -> Iterator["Bdd"]:
        if not resolve.is_function(machine):
            from dmmkit.logic.from_automaton import ones_of, strings_by_length

            return strings_by_length(machine, ones_of(machine))
        if getattr(other, "kind", None) == "mealy":  # Which has no output for the empty string.
            return chain([bdd.constant(False)], islice(accepted_by_length(machine), 1, None))
        return accepted_by_length(machine)

    return ones(first, second), ones(second, first)


def _windows_line(windows: "MappingFunction") -> str:
    if not windows.root.satisfiable():
        return "They agree on every full window, and differ only in their start windows."
    formula = windows.brief()
    return (
        f"They differ on {count_text(windows.count_windows())} of the "
        f"{phrases.counted(windows.n_states, 'window')}" + (f": {formula}" if formula else ".")
    )
