"""`EquivalenceOracle`: the replaceable part of extraction that tests a hypothesis.

A *hypothesis* is a machine that the model may compute. An oracle looks for a *counterexample*, a
string on which the two differ. Finding none proves nothing, so the oracle also says what it tested.

A subclass only has to choose the strings, in `tests`. They come in *families*, such as "random",
which the report counts separately. This base class compares the answers, shortens and confirms a
counterexample, and writes the report. Strings are handled as *codes*: `str`s whose characters are
positions in the alphabet. `queries.code(word)` makes one.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import BINARY, Word
from dmmkit.data.sample import first_occurrences
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.extraction.queries import Answers, Queries, pack, unpack
from dmmkit.extraction.refute.families import cuts
from dmmkit.models.answers import inconsistent_answers
from dmmkit.support import progress
from dmmkit.support.budget import Budget, OutOfBudget

SHORT = "short"
"""The family that holds every string up to some length. The report relies on it being complete."""
TRAINING = "training"
"""The family that holds all the training strings."""
STEERED = "steered"
"""The family that a search of the hidden states found. It is reported even if it is empty."""
SUSPECTED = "suspected"
"""The family of the caller's hints, and of earlier queries that a hypothesis gets wrong."""

_CLOSE_CALLS = 8
"""Rounding may make this many answers differ when asked alone. More are the model's fault."""
_CONFIRMATIONS = 64
"""The most disagreements that are asked again, one by one, in search of one that is real."""
_SHORTENING_ROUNDS = 40
"""A cap on the rounds of shortening a counterexample, as the last may gain only a symbol each."""
_COSTLY_LENGTH = 512
"""A longer counterexample is costly to ask about, so each round must cut a tenth of it to go on."""


class Batch(NamedTuple):
    """Some strings with the model's answers. `family` is an adjective for them in the report."""

    family: str
    strings: Strings
    answers: Answers


class Hunt(NamedTuple):
    """The outcome of all of an oracle's tests on one machine."""

    counterexample: Word | None
    """The shortest string found on which the model and the machine differ."""
    tested_strings: int
    """How many different strings were tested."""
    fidelity: float
    """The share of those on which the model and the machine agree."""
    basis: str
    """A sentence that states the strings tested."""
    agrees_to_length: int
    """The model and the machine agree on all strings up to this length."""

    def as_evidence(self, remark: str) -> dict[str, Any]:
        """Internal: the fields of an `Extraction` whose `basis` begins with the remark."""
        return {
            "evidence": "tested" if self.counterexample is None else "refuted",
            "basis": f"{remark} {self.basis}".strip(),
            "tested_strings": self.tested_strings,
            "fidelity": self.fidelity,
            "model_counterexample": self.counterexample,
            "agrees_to_length": self.agrees_to_length,
        }


class EquivalenceOracle(ABC):
    """The part of extraction that tests each hypothesis. Subclass it, and write `tests`.

    Pass the class to `extract` or `prove` as `oracle`, which then create it.

    Parameters
    ----------
    queries : Queries
        The model. Its `alphabet` holds the symbols, and its `code(word)` prepares a word for `ask`.
    training : Strings, optional
        The user's own strings.
    seed : int
        The seed for any random choices.

    Examples
    --------
    An oracle that tests only the strings which the user gave:

    >>> class OwnStrings(dmmkit.EquivalenceOracle):
    ...     def tests(self, hypothesis, quick):
    ...         yield self.training_tests()
    >>> words = ["abba", "babab", "aab"]
    >>> found = dmmkit.extract(lambda word: "ab" in word, "ab", training=words, oracle=OwnStrings)
    >>> found.learned_states, found.tested_strings
    (3, 4)
    """

    def __init__(self, queries: Queries, training: Strings | None = None, seed: int = 0) -> None:
        self.queries, self.training, self.seed = queries, training, seed
        self._training_tests: Batch | None = None
        self._counterexamples: list[str] = []  # A subclass may base further tests on these.
        self._suspects: list[str] = []
        """The errors of the last hypothesis. The next one often shares some, so they go first."""

    @abstractmethod
    def tests(self, hypothesis: Machine, quick: bool) -> Iterator[Batch]:
        """Yield batches from `ask` or `training_tests`, the cheapest first.

        The caller may stop at the first batch that holds a counterexample. With `quick`, it wants
        only a few cheap tests, to run before it tries a proof.

        Parameters
        ----------
        hypothesis : Machine
        quick : bool

        Yields
        ------
        Batch
            Its `strings` and the model's `answers`.

        Examples
        --------
        >>> from dmmkit.extraction.refute.standard_oracle import Queries, StandardOracle
        >>> oracle = StandardOracle(Queries(dmmkit.extract(dmmkit.machine("tomita-1")).model))
        >>> next(oracle.tests(dmmkit.machine("tomita-4"), quick=True)).family
        'short'
        """

    def search_harder(self, hypothesis: Machine, budget: Budget) -> None:  # noqa: B027
        """Internal: spend the budget on a hypothesis that is neither refuted nor proved.

        Whatever a subclass finds here should be yielded by the next call of `tests`.
        """

    def errors(self, hypothesis: Machine, basic_only: bool = False) -> int:
        """Internal: count a hypothesis's errors on strings already asked, to rank hypotheses.

        With `basic_only`, a subclass may leave out the strings on which it tolerates an error, such
        as very long ones. A hypothesis with no basic error may end the search, though refuted.
        """
        return sum(len(tests.strings) for tests in self._known_errors(hypothesis))

    def shorten(self, hypothesis: Machine, code: str) -> str:
        """Internal: the code of a counterexample that is at most as long. This costs queries."""
        with suppress(OutOfBudget):
            for _ in range(_SHORTENING_ROUNDS):
                shorter = cuts(code)  # These have pieces cut out, and the shortest comes first.
                wrong = self._wrong(hypothesis, self.ask(SUSPECTED, shorter))
                if not wrong.any():
                    break
                previous_length, code = len(code), shorter[wrong.argmax()]
                if len(code) > max(_COSTLY_LENGTH, 0.9 * previous_length):
                    break
        return code

    def ask(self, family: str, codes: Iterable[str]) -> Batch:
        """Ask the model about some strings, each cut to the length that it can read.

        Parameters
        ----------
        family : str
            An adjective for these strings in the report, such as "random".
        codes : iterable of str
            The strings, as `queries.code(word)` gives them.

        Returns
        -------
        Batch
            Its `strings` and the model's `answers`, as positions in `queries.classes`.

        Examples
        --------
        >>> from dmmkit.extraction.refute.standard_oracle import Queries, StandardOracle
        >>> oracle = StandardOracle(Queries(dmmkit.extract(dmmkit.machine("tomita-1")).model))
        >>> oracle.ask("chosen", map(oracle.queries.code, ["11", "010"])).answers.tolist()
        [1, 0]
        """
        cut = [code[: self.queries.max_length] for code in codes]
        return Batch(family, pack(cut, self.queries.alphabet), self.queries.ask(cut))

    def training_tests(self) -> Batch:
        """Return the training strings, which are asked only once.

        Returns
        -------
        Batch
            It is empty if the user gave no strings.

        Examples
        --------
        >>> from dmmkit.extraction.refute.standard_oracle import Queries, StandardOracle
        >>> oracle = StandardOracle(Queries(dmmkit.extract(dmmkit.machine("tomita-1")).model))
        >>> len(oracle.training_tests().strings)
        0
        """
        if self._training_tests is None:
            strings = Strings.of(self.training or (), self.queries.alphabet)
            self._training_tests = Batch(TRAINING, strings, self.queries.ask_packed(strings))
        return self._training_tests

    def _wrong(self, hypothesis: Machine, tests: Batch) -> NDArray[np.bool_]:
        return self.queries.wrong(hypothesis, tests.strings, tests.answers)

    def find_counterexample(
        self, hypothesis: Machine, hints: Iterable[Word] = (), quick: bool = False
    ) -> str | None:
        """Internal: the code of a counterexample from the first batch that has one, or None.

        The `hints` are words to test first. With `quick`, only the few cheap tests run.
        """
        earlier = () if quick else self._known_errors(hypothesis)
        for tests in chain(self._hints_and_tests(hypothesis, hints, quick), earlier):
            code = self._confirmed(hypothesis, tests.strings, self._wrong(hypothesis, tests))
            if code is not None:
                return code
        return None

    def survey(self, hypothesis: Machine, hints: Iterable[Word] = ()) -> Hunt:
        """Internal: test the `hints`, then all else that the budget allows, and report on them."""
        batches, finished = [], False
        with suppress(OutOfBudget), progress.task("Testing the machine against the model"):
            for tests in self._hints_and_tests(hypothesis, hints, quick=False):
                batches.append(tests)
            finished = True
        if not any(self._wrong(hypothesis, tests).any() for tests in batches):
            batches += self._known_errors(hypothesis)
        # The empty string is tested even if the budget is spent, so that no report is empty.
        self.queries.ask_alone("")
        batches.append(self.ask(SHORT, [""]))
        # A string in two families counts in the first. The short ones must be counted in full.
        rank = {SHORT: -2, TRAINING: -1, SUSPECTED: 1}
        batches.sort(key=lambda tests: rank.get(tests.family, 0))

        lengths = np.concatenate([tests.strings.lengths for tests in batches])
        symbols = np.concatenate([tests.strings.symbols for tests in batches])
        answers = np.concatenate([tests.answers for tests in batches])
        strings = Strings(symbols, offsets_of(lengths), self.queries.alphabet)
        distinct = first_occurrences(strings) == np.arange(len(strings))
        wrong = self.queries.wrong(hypothesis, strings, answers) & distinct
        code = self._confirmed(hypothesis, strings, wrong)

        n_tested = int(distinct.sum())
        short_length = max(int(it.strings.lengths.max()) for it in batches if it.family == SHORT)
        basis = _what_was_tested(batches, distinct, short_length, int(lengths.max()))
        given = np.unique(answers[lengths > 0] if self.queries.mealy else answers)
        if not finished:
            basis += " Time ran out before the rest."
        elif len(given) == 1:
            did = f"gave {self.queries.classes[given[0]]!r} for"
            if self.queries.classes == BINARY:
                did = "accepted" if given[0] else "rejected"
            basis += f" The model {did} them all."
            basis += " If it has rare exceptions, give some as training strings."
        return Hunt(
            counterexample=None if code is None else self.queries.word(code),
            tested_strings=n_tested,
            fidelity=1.0 if code is None else 1 - int(wrong.sum()) / n_tested,
            basis=basis,
            agrees_to_length=int((lengths[wrong] - 1).min(initial=short_length)),
        )

    def _hints_and_tests(
        self, hypothesis: Machine, hints: Iterable[Word], quick: bool
    ) -> Iterator[Batch]:
        given = Strings.of(hints, self.queries.alphabet)
        if suspects := unpack(given.symbols, given.offsets) + self._suspects:
            yield self.ask(SUSPECTED, suspects)
        yield from self.tests(hypothesis, quick)

    def _known_errors(self, hypothesis: Machine) -> Iterator[Batch]:
        """Yield the cached answers that the hypothesis gets wrong. This costs no query."""
        if codes := self.queries.known_errors(hypothesis):
            yield self.ask(SUSPECTED, codes)

    def _confirmed(
        self, hypothesis: Machine, strings: Strings, wrong: NDArray[np.bool_]
    ) -> str | None:
        """Return the shortest disagreement that holds when the model is asked about it alone."""
        if not wrong.any():
            return None
        self._suspects = suspects = shortest_codes(strings, wrong, _CONFIRMATIONS)
        for code in suspects:
            for candidate in (self.shorten(hypothesis, code), code):
                if self.queries.refutes(candidate, hypothesis):
                    self._counterexamples.append(candidate)
                    return candidate
        if len(suspects) > _CLOSE_CALLS:
            raise inconsistent_answers(self.queries.word(suspects[0]))
        return None


OracleFactory = Callable[[Queries, Strings | None, int], EquivalenceOracle]
"""What extraction is given: an oracle's class, or another callable with the same arguments."""


def shortest_codes(strings: Strings, among: NDArray[np.bool_], count: int) -> list[str]:
    which = np.flatnonzero(among)
    chosen = strings.take(which[strings.lengths[which].argsort(kind="stable")[:count]])
    return unpack(chosen.symbols, chosen.offsets)


def _what_was_tested(
    batches: list[Batch], distinct: NDArray[np.bool_], short_length: int, longest: int
) -> str:
    counts: Counter[str] = Counter()
    ends = offsets_of([len(tests.strings) for tests in batches])
    for tests, begin, end in zip(batches, ends, ends[1:], strict=False):
        counts[tests.family] += int(distinct[begin:end].sum())
    n_short = counts.pop(SHORT)
    all_short = f"all {n_short:,} strings up to length {short_length}"
    parts = [all_short if short_length else "the empty string"]
    if counts.pop(TRAINING, None) is not None:
        parts.append("all training strings")
    if others := [f"{count:,} {family}" for family, count in counts.items() if count]:
        listed = others[0] if len(others) == 1 else f"{', '.join(others[:-1])} and {others[-1]}"
        parts.append(f"{listed} strings, up to length {longest:,}")
    if STEERED in counts:
        parts.append("and a search that steers the hidden state toward failure")
    return f"Tested: {'; '.join(parts)}."
