"""The product of a recurrent model and a hypothesis: both read the same strings in lockstep.

A state of the product pairs the model's hidden state with a state of the machine. Comparing their
outputs after each step tests every prefix of a string for the price of one step. Strings are
returned as *codes*: `str`s whose characters are positions in the alphabet.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.automata.recode import over
from dmmkit.extraction import hidden
from dmmkit.extraction.queries import Queries
from dmmkit.models.stateful import StatefulModel, States, Symbols
from dmmkit.support.budget import Budget, OutOfBudget

Rows = NDArray[np.intp]

_LONGEST = 20_000
"""The most steps in a search. This bounds the memory of a beam, whose every step is kept."""
_CHUNK_ROWS = 2**13
"""Rows that go to the model in one call, which bounds the memory of its intermediate values."""
_HUGE = 1e300
"""This stands in for infinity, since the difference of two infinities is not a number."""


class Pairs(NamedTuple):
    """States of the product, one in each row. Each was reached by some string."""

    hidden: States
    machine_states: NDArray[np.int32]
    margins: NDArray[np.floating]
    """The model's score for the machine's output, less its best score for any other."""
    wrong: NDArray[np.bool_]
    """Whether the model's output differs from the machine's."""


class Product:
    """A model with a machine whose alphabet is the model's, in the same order."""

    def __init__(self, queries: Queries, model: StatefulModel, machine: Automaton) -> None:
        self.model, self.machine = model, machine
        self.max_length, self.max_steps = queries.max_length, min(queries.max_length, _LONGEST)
        self.n_symbols, self.row_work = len(machine.alphabet), hidden.step_work(model)
        # For each state, the column of the model's scores that should win, or `MISSING` if any may.
        # A Mealy machine has an entry for each symbol, and any other machine has just one.
        self._outputs = queries.as_classes(machine, machine.outputs)
        no_first_output = machine.outputs_on_transitions or queries.mealy
        first = np.array([MISSING if no_first_output else self._outputs[machine.start, 0]])
        start = np.asarray(model.start())[None]
        self.start = self._scored(start, np.array([machine.start], np.int32), first)

    @classmethod
    def of(cls, queries: Queries, machine: Machine) -> "Product | None":
        """Return None unless the model exposes its hidden state and the machine has a table."""
        if not isinstance(queries.model, StatefulModel) or machine.is_symbolic:
            return None
        return cls(queries, queries.model, over(machine.listed(), queries.alphabet))

    def step(self, pairs: Pairs, rows: Rows, symbols: Symbols, budget: Budget) -> Pairs:
        """Advance the chosen rows, each by its own symbol. A row may be chosen several times."""
        budget.spend(hidden.CALL_WORK + len(rows) * self.row_work)
        states = np.asarray(self.model.step(pairs.hidden[rows], symbols))
        return self.step_machine(states, pairs.machine_states[rows], symbols)

    def step_machine(self, states: States, before: NDArray[np.int32], symbols: Symbols) -> Pairs:
        """Advance the machine from `before`, to catch up with states that have read `symbols`."""
        after = self.machine.transitions[before, symbols]
        if self.machine.outputs_on_transitions:
            return self._scored(states, after, self._outputs[before, symbols])
        return self._scored(states, after, self._outputs[after, 0])

    def _scored(
        self, states: States, machine_states: NDArray[np.int32], expected: NDArray[np.integer]
    ) -> Pairs:
        scores = np.nan_to_num(hidden.class_scores(self.model, states).astype(float), nan=-_HUGE)
        is_expected = expected[:, None] == np.arange(scores.shape[1])
        own = np.where(is_expected, scores, 0).sum(axis=1)
        rival = np.where(is_expected, -_HUGE, scores).max(axis=1)
        has_output = expected != MISSING
        wrong = has_output & (scores.argmax(axis=1) != expected)
        return Pairs(states, machine_states, np.where(has_output, own - rival, _HUGE), wrong)

    def run_all_strings(self, budget: Budget, longest: int) -> tuple[int, str | None]:
        """Run every string, one length at a time, until one differs or the budget is spent.

        Return the length up to which the model and the machine agree on every string, and the first
        string on which they differ, if one was reached. The cost is exponential in the length.
        """
        pairs, length = self.start, 0
        with suppress(OutOfBudget):
            while not pairs.wrong.any() and length < min(longest, self.max_steps):
                if len(pairs.wrong) * self.n_symbols * self.row_work > budget.left:
                    break
                rows, symbols = hidden.successors(len(pairs.wrong), self.n_symbols)
                chunks = np.array_split(np.arange(len(rows)), 1 + len(rows) // _CHUNK_ROWS)
                parts = [self.step(pairs, rows[each], symbols[each], budget) for each in chunks]
                pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
                length += 1
        if not pairs.wrong.any():
            return length, None
        # The rows are in counting order, so the digits of a row's number spell its string.
        row, base = int(pairs.wrong.argmax()), self.n_symbols
        return length - 1, "".join(chr(row // base**at % base) for at in reversed(range(length)))
