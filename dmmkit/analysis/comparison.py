"""`Comparison`: what `compare` found, as values, as JSON and as an explanation.

The verdict and the counterexample are known at once. Counting the differing strings of each length
can cost far more, so it is done only when it is asked for, or within a small share of the limits.
A *window* is the last few inputs, from which a function computes its output. An *event machine* has
no outputs, and only allows some sequences. A `Cube`, such as `1-0`, stands for several bit vectors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import islice, repeat
from typing import TYPE_CHECKING

from dmmkit import automata, formats, limits
from dmmkit.analysis import resolve
from dmmkit.analysis.differences import Counts, Unshortened, differing_windows
from dmmkit.analysis.relation import Relation, relation
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import LimitError, SampleError, UsageError
from dmmkit.limits import count_text
from dmmkit.support import files, numbers, phrases
from dmmkit.support.results import Result

if TYPE_CHECKING:
    from dmmkit.formats.trace import Trace
    from dmmkit.logic.function import MappingFunction

_LENGTHS_REPORTED = 8  # JSON gives this many lengths unasked, which is enough to show a trend.
_SYMBOLS_SHOWN = 60  # A longer counterexample would not fit on a line, and is cut in the text.
# Counts that nobody asked for get this share of the limit on work, so as not to delay a verdict.
_UNASKED_SHARE = 1 / 16
# The alphabet of more input bits than this is too long to list, and is reported as dashes.
_WIDEST_LISTED = 8
_RELATIONS = {
    "subset": "Every string that {first} {verb}, {second} {verb} too.",
    "superset": "Every string that {second} {verb}, {first} {verb} too.",
    "disjoint": "They have no string in common: neither {verb} one that the other does.",
    "overlap": "They have strings in common, and each {verb} some that the other does not.",
}


@dataclass(frozen=True)
class Comparison(Result):
    """The result of `compare` on two machines. Printing it gives an explanation.

    Attributes
    ----------
    counterexample : str, tuple of str or None
        A shortest word on which both machines are specified, and differ. See `is_shortest`.
    first, second : Machine
        The machines as they were compared, with their signals in one order.
    differing_counts : callable or None
        It counts the differing strings of each length, for `by_length` and `differing_share`.
    max_length : int or None
        The last length to report on. By default JSON reports a few lengths, and the text none.
    note : str
        How the two machines were matched, if a reader needs to know.
    titles : pair of str
        What the explanation calls the two machines.
    read_as : str
        For each machine that came from a table or a text, a line on how that was read.
    omitted_outputs : pair of sequences of str
        For each machine, the outputs that the other lacks, which were not compared.
    matched_by_position : bool
        Whether inputs or outputs were paired by their order, for lack of shared names, and
        `note` says so.

    Examples
    --------
    >>> print(dmmkit.compare("u0 u1", "u1"))
    They differ. A shortest string that shows it is "10":
      u0 u1 rejects it,
      u1 accepts it.
    Every string that u0 u1 accepts, u1 accepts too.
    They differ on 1 of the 4 windows: ~u0 u1
    """

    counterexample: Word | None
    differing_counts: Counts | None = field(repr=False, compare=False)
    first: Machine = field(repr=False)
    second: Machine = field(repr=False)
    max_length: int | None = field(default=None, repr=False)
    note: str = field(default="", repr=False)
    titles: tuple[str, str] = field(default=("the first", "the second"), repr=False, compare=False)
    read_as: str = field(default="", repr=False, compare=False)
    omitted_outputs: tuple[Sequence[str], Sequence[str]] = field(default=((), ()), repr=False)
    matched_by_position: bool = field(default=False, repr=False)

    @property
    def equivalent(self) -> bool:
        """Whether the machines agree on every string on which both are specified."""
        return self.counterexample is None

    @property
    def is_shortest(self) -> bool:
        """Whether no shorter word shows a difference. On large circuits that may not be known."""
        return not isinstance(self.counterexample, Unshortened)

    @cached_property
    def _trace(self) -> "Trace | None":
        """The signals of two circuits in each cycle of the counterexample."""
        first, second = self.first.as_circuit(), self.second.as_circuit()
        if first is None or second is None or self.counterexample is None:
            return None
        if first.has_dont_cares or second.has_dont_cares:
            return None
        return formats.trace.Trace(first, second, self.counterexample)

    @property
    def _design_trace(self) -> "Trace | None":
        """The trace, if a circuit came from a hardware file. Typed ones are shown a plain word."""
        return self._trace if self.first.design or self.second.design else None

    def save_trace(self, path: files.PathLike) -> None:
        """Write the run on which two circuits differ, as a waveform or as a testbench.

        Parameters
        ----------
        path : str or path
            A `.vcd` file gets the inputs and both circuits' outputs. A `.v` or `.sv` file gets a
            testbench for the first circuit's module, which the first passes and the second fails.

        Raises
        ------
        UsageError
            Unless the machines are circuits that differ and have no don't-cares.

        Examples
        --------
        >>> dmmkit.compare("y = q; q+ = a", "y = q; q+ = a ^ q").save_trace("difference.vcd")
        """
        if self._trace is None:
            raise UsageError("A trace needs two circuits that differ, without don't-cares.")
        self._trace.save(path)

    @cached_property
    def relation(self) -> Relation | None:
        """How the first language relates to the second, for two acceptors or event machines.

        It is `equal`, `subset`, `superset`, `disjoint` or `overlap`. It is None for other machines,
        with don't-cares or with no start, and where it would take far longer than the verdict.
        """
        both = self.first, self.second
        if any(each.has_outputs or each.has_dont_cares or not each.has_start for each in both):
            return None
        if self.counterexample is None:
            return "equal"
        if self.first.is_event_machine:
            return relation(*map(automata.events.allowed, both))
        return relation(*both)

    @cached_property
    def alphabet(self) -> Alphabet:
        """The union of both alphabets. An acceptor rejects a word with a symbol that it lacks."""
        return alphabets.union(_reported_alphabet(self.first), _reported_alphabet(self.second))

    @cached_property
    def differing_windows(self) -> "MappingFunction | None":
        """For two functions, the function that is 1 on the windows where they differ."""
        return differing_windows(self.first, self.second)

    def differing_share(self, max_length: int) -> list[Fraction]:
        """Find the exact share of the strings of each length on which the last outputs differ.

        Parameters
        ----------
        max_length : int
            The last length.

        Returns
        -------
        list of Fraction
            One share for each length from 0 to `max_length`.

        Raises
        ------
        LimitError
            If counting the strings takes too much work.

        Examples
        --------
        >>> dmmkit.compare("u0 u1", "u1").differing_share(2)
        [Fraction(0, 1), Fraction(0, 1), Fraction(1, 4)]
        """
        check_length(max_length)
        counts = islice(self._counts(share=1), max_length + 1)
        # An empty alphabet has no strings but the empty one, and its later shares are 0.
        return [Fraction(n, self._n_symbols**length or 1) for length, n in enumerate(counts)]

    def _counts(self, share: float) -> Iterator[int]:
        """Count the differing strings of each length, within a share of the limit on work."""
        if self.counterexample is None or self.differing_counts is None:
            return repeat(0)
        return self.differing_counts(share)

    @cached_property
    def _n_symbols(self) -> int:
        return _size(self.alphabet)

    @cached_property
    def by_length(self) -> list[dict[str, int]]:
        """The counts of differing strings, from the counterexample's length to `max_length`."""
        if self.counterexample is None:
            return []
        shortest, asked = len(self.counterexample), self.max_length is not None
        last = shortest + _LENGTHS_REPORTED - 1 if self.max_length is None else self.max_length
        rows = []
        try:
            counts = self._counts(1 if asked else _UNASKED_SHARE)
            for length, differing in enumerate(islice(counts, shortest, last + 1), shortest):
                strings = self._n_symbols**length
                rows.append({"length": length, "differing": differing, "strings": strings})
        except LimitError:
            if asked:
                raise
        return rows

    def to_json(self) -> dict[str, object]:
        word = self.counterexample
        values = self._values("equivalent relation by_length", if_any="read_as note")
        values["counterexample"] = None if word is None else list(word)
        values["alphabet"] = list(self.alphabet)
        if trace := self._design_trace:
            values |= {"is_shortest": self.is_shortest, "differing_outputs": trace.differing}
            values["trace"] = trace.to_json()
        if self.differing_windows is not None:
            values["differing_windows"] = self.differing_windows.brief(max_literals=1000)
        return values

    def _lines(self) -> Iterator[str]:
        yield from (self.read_as, self.note, *self._verdict())
        if any(_size(_reported_alphabet(m)) < self._n_symbols for m in (self.first, self.second)):
            yield (
                "Their alphabets differ, so they were compared over the union, "
                f"{phrases.alphabet_text(self.alphabet)}; each rejects the symbols that it lacks."
            )
        if not self.equivalent and self.differing_windows is not None:
            yield _windows_line(self.differing_windows)
        if self.max_length is not None and self.by_length:
            yield f"{'Length':>8}  {'Share':>9}  Differing strings"
            for row in self.by_length:
                length, differing, strings = row["length"], row["differing"], row["strings"]
                share = phrases.percent_text(Fraction(differing, strings or 1))
                yield f"{length:>8,}  {share:>9}  {count_text(differing)} of {count_text(strings)}"

    def _verdict(self) -> Iterator[str]:
        word, (one, other) = self.counterexample, self.titles
        if trace := self._design_trace:
            known = "and in no earlier one" if self.is_shortest else "and perhaps in an earlier one"
            yield f"They can differ in cycle {len(trace.word):,}, {known}:"
            yield from trace.lines(self.titles)
        elif word is not None:
            shown = phrases.word_text(word, _SYMBOLS_SHOWN)
            if len(word) > _SYMBOLS_SHOWN:
                shown += ", which --json gives whole"
            string = "shortest string" if self.is_shortest else "string"
            yield f"They differ. A {string} that shows it is {shown}:"
            yield f"  {one} {_answer(self.first, word)},"
            yield f"  {other} {_answer(self.second, word)}."
            if self.relation is not None:
                verb = "allows" if self.first.is_event_machine else "accepts"
                yield _RELATIONS[self.relation].format(first=one, second=other, verb=verb)
        elif self.first.is_event_machine:
            yield f"Equivalent: {one} and {other} allow the same sequences of events."
        elif self.first.has_dont_cares or self.second.has_dont_cares:
            yield f"No conflict: {one} and {other} agree wherever both are specified."
        else:
            # A pattern's alphabet is implied, so the user may have meant another.
            is_implied = any(map(resolve.is_pattern, self.titles))
            is_shown = is_implied and not symbol_sets.has_sets(self.alphabet)
            scope = f" over {phrases.alphabet_text(self.alphabet)}" if is_shown else ""
            yield f"Equivalent: {one} and {other} agree on every string{scope}."


def check_length(length: object) -> None:
    whole = numbers.whole(length, "The greatest length")
    limits.LENGTH.check(whole, "That is strings of length {}")


def _size(alphabet: Alphabet) -> int:
    """The number of symbols, of which one entry such as `[a-z]` may stand for many."""
    return sum(map(symbol_sets.size_of, alphabet))


def _reported_alphabet(machine: Machine) -> Alphabet:
    """The machine's alphabet or, if that is too many bit vectors, one entry of all dashes."""
    symbols = machine.symbols
    if symbol_sets.has_sets(symbols, Cube) and len(symbols[0]) > _WIDEST_LISTED:
        return (Cube("-" * len(symbols[0])),)
    return machine.alphabet


def _answer(machine: Machine, word: Word) -> str:
    """What a machine does with a word, as the end of a sentence."""
    if machine.has_outputs:
        return f"gives {machine.answer(word)!r}"
    yes, no = ("accepts it", "rejects it")
    if machine.is_event_machine:
        yes, no = ("allows it", "does not allow it")
    try:
        return yes if machine.answer(word) == "1" else no
    except SampleError:  # The word has a symbol that the machine lacks.
        return no


def _windows_line(windows: "MappingFunction") -> str:
    if not windows.root.satisfiable():  # A start window is the inputs assumed before the first.
        return "They agree on every full window, and differ only in their start windows."
    formula = windows.brief()
    return (
        f"They differ on {count_text(windows.count_windows())} of the "
        f"{phrases.counted(windows.n_states, 'window')}" + (f": {formula}" if formula else ".")
    )
