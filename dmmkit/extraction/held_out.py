"""Judge machines on the user's own strings, of which some are held out from the search.

Extraction tests a machine on strings that it makes up to be hard, which may look nothing like those
that a model meets in use. So a machine can agree with the model on nearly all of them, and yet
be useless on real data. Agreement on held-out strings shows that. So does a baseline that needs no
search at all: a table that gives the model's commonest answer after each pair of last symbols.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import MISSING, Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.data.sample import first_occurrences
from dmmkit.data.strings import Strings
from dmmkit.extraction import hidden
from dmmkit.extraction.queries import Answers, Queries
from dmmkit.extraction.result import Extraction
from dmmkit.support.budget import Budget

_FEWEST_HELD_OUT = 10
"""A fifth of the different strings is held out, or none if a fifth is fewer than this, since so few
would rank machines by luck."""
_MOST_HELD_OUT = 2000
"""This many already measure agreement to about two points."""
_MOST_VOTES = 2**24
"""The table has a count for each two symbols and each class. With more it would take gigabytes."""


class HeldOutStrings:
    """The user's strings in two parts: `kept` for the search, and the held-out `strings`."""

    def __init__(self, queries: Queries, training: Strings | None, seed: int) -> None:
        self.queries, self.kept, self.strings = queries, training, Strings.of([], queries.alphabet)
        if training is None:
            return
        first = first_occurrences(training)  # All repeats of a string fall in one part.
        distinct = np.unique(first)
        if (count := min(len(distinct) // 5, _MOST_HELD_OUT)) >= _FEWEST_HELD_OUT:
            chosen = np.random.default_rng(seed).choice(distinct, count, replace=False)
            held = np.isin(first, chosen)
            self.kept, self.strings = training.take(~held), training.take(held)

    @cached_property
    def _answers(self) -> Answers:
        """The model's answers. They bypass the cache and the budget, so no search sees them."""
        budget, self.queries.budget = self.queries.budget, Budget()
        try:
            return self.queries.ask_packed(self.strings)
        finally:
            self.queries.budget = budget

    def wrong(self, machine: Machine) -> NDArray[np.bool_]:
        """Mark the held-out strings on which the machine differs from the model."""
        return self.queries.wrong(machine, self.strings, self._answers)

    def missed(self, machine: Machine) -> tuple[Word, ...]:
        """Return the shortest held-out string on which the machine differs, if there is one."""
        wrong = self.strings.take(self.wrong(machine))
        return (wrong[int(wrong.lengths.argmin())],) if len(wrong) else ()

    def scored(self, result: Extraction) -> Extraction:
        """Add to a result its machine's agreement with the model on the held-out strings."""
        if not len(self.strings):
            return result
        agreement = 1 - float(self.wrong(result.learned).mean())
        return replace(result, held_out_strings=len(self.strings), held_out_agreement=agreement)


def last_two_symbols(queries: Queries, strings: Strings, answers: Answers) -> Automaton | None:
    """Return the machine that gives the commonest of these answers after each two last symbols.

    A tie, or a pair that no string ends in, is settled by the last symbol alone, and then by all
    the strings. The result is None if the table would be too large.
    """
    n_symbols, n_classes = len(queries.alphabet), len(queries.classes)
    if not 0 < n_symbols**2 * n_classes <= _MOST_VOTES:
        return None
    usable = (strings.lengths > 0) & (answers != MISSING)
    ends, nothing = strings.offsets[1:][usable], n_symbols  # `nothing` precedes a first symbol.
    before = np.where(strings.lengths[usable] > 1, strings.symbols[ends - 2], nothing)
    votes = np.zeros((n_symbols + 1, n_symbols, n_classes))  # By symbol before, last, and answer.
    np.add.at(votes, (before, strings.symbols[ends - 1], answers[usable]), 1)
    small = 1 / (len(ends) + 1)  # Any count times this is less than one vote.
    best = (votes + small * votes.sum(axis=0) + small**2 * votes.sum(axis=(0, 1))).argmax(axis=2)
    # State 0 is the start. Any other is 1 + its last symbol × n_classes + its output.
    last_symbols, outputs = np.divmod(np.arange(n_symbols * n_classes), n_classes)
    table = 1 + n_classes * np.arange(n_symbols) + best[np.append(nothing, last_symbols)]
    start_output = 0 if queries.mealy else queries.ask_alone("")
    return hidden.model_machine(queries.model, table, np.append(start_output, outputs))
