"""Angluin's L*, for acceptors, Moore and Mealy machines, with its queries asked in batches.

A row of the observation table holds the model's answers for one prefix followed by each suffix.
States are prefixes whose rows differ, and a state's successor is the state with the same row as the
longer prefix. Each counterexample adds one suffix, found by Rivest and Schapire's search. A cell
whose string is longer than the model can read is left `MISSING`, and matches anything.

For n states and k symbols it asks O(k n²) queries. Words are `str`s of positions in the alphabet.
"""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import MISSING, Automaton
from dmmkit.extraction.hidden import model_machine
from dmmkit.extraction.propose.task import LearningTask, Stopped
from dmmkit.extraction.queries import STRING_COST, Answers

_CUTS_AT_ONCE = 16
"""Cut points that are tried in one batch. Bisection would ask less, but call the model more."""
_CELL_WORK = 2
"""The work, in about nanoseconds, that is charged for going over one cell of the table."""


def hypotheses(task: LearningTask) -> Iterator[Automaton]:
    """Yield hypotheses, for as long as the caller records a counterexample to each."""
    table = _Table(task)
    while True:
        transitions = table.closed()
        yield (machine := table.machine(transitions))
        if machine not in task.counterexamples:
            return
        table.add_suffix(task.counterexamples[machine], transitions)


class _Table:
    """The observation table.

    Row 0 is the empty prefix. Row `1 + state * n_symbols + symbol` is a state's prefix followed by
    a symbol. `states` holds the row of each state.
    """

    def __init__(self, task: LearningTask) -> None:
        self.task, self.queries = task, task.queries
        self.symbols = [chr(symbol) for symbol in range(len(self.queries.alphabet))]
        # A Mealy machine's state has no output of its own to tell it apart.
        self.prefixes, self.suffixes = [""], [] if self.queries.mealy else [""]
        self.cells = self._asked(self.prefixes, self.suffixes)
        self.states: list[int] = []

    def closed(self) -> NDArray[np.intp]:
        """Add states until every row is like a state's, and return the transitions."""
        number = {self.cells[row].tobytes(): state for state, row in enumerate(self.states)}
        targets: list[int] = []
        while len(targets) < len(self.cells):
            for row in range(len(targets), len(self.cells)):
                if (key := self.cells[row].tobytes()) not in number:
                    number[key] = self._state_for(row)
                targets.append(number[key])
            new = self.states[(len(self.prefixes) - 1) // max(1, len(self.symbols)) :]
            longer = [self.prefixes[row] + symbol for row in new for symbol in self.symbols]
            self.cells = np.vstack([self.cells, self._asked(longer, self.suffixes)])
            self.prefixes += longer
        self.queries.budget.spend(self.cells.size * _CELL_WORK)
        return np.array(targets[1:], np.intp).reshape(len(self.states), len(self.symbols))

    def _state_for(self, row: int) -> int:
        """Return the state for a row unlike any so far: a new one, unless its gaps let it match."""
        longest = len(self.prefixes[row]) + max(map(len, self.suffixes), default=0)
        if longest > self.queries.max_length:
            cells, known = self.cells[row], self.cells[self.states]
            alike = ((known == cells) | (known == MISSING) | (cells == MISSING)).all(axis=1)
            if alike.any():
                return int(alike.argmax())
        if len(self.states) >= self.task.max_states:
            raise Stopped(f"L* stopped at its cap of {self.task.max_states:,} states.")
        self.states.append(row)
        return len(self.states) - 1

    def machine(self, transitions: NDArray[np.intp]) -> Automaton:
        if self.queries.mealy:
            outputs = self._asked(self.prefixes[1:], [""]).reshape(transitions.shape)
        else:
            outputs = self.cells[self.states, 0]
        return model_machine(self.queries.model, transitions, outputs.clip(0))

    def add_suffix(self, counterexample: str, transitions: NDArray[np.intp]) -> None:
        """Add the suffix of a counterexample that splits a state.

        Cut the word in two, and replace its head with the prefix of the state that the head
        reaches. The model's answer differs between a cut at the start and one at the end, so it
        changes between two neighbouring cuts. The tail at that point is the suffix.
        """
        path = accumulate(map(ord, counterexample), transitions.item, initial=0)
        heads = [self.prefixes[self.states[state]] for state in path]
        same, turned = 0, len(counterexample) - self.queries.mealy
        while turned - same > 1:
            cuts = [*range(same, turned, 1 + (turned - same) // _CUTS_AT_ONCE), turned]
            given = self._asked([heads[cut] + counterexample[cut:] for cut in cuts], [""])[:, 0]
            last = len(cuts) - 1 - int(np.argmax(given[::-1] != given[-1]))
            same, turned = cuts[last], cuts[min(last + 1, len(cuts) - 1)]
        if (suffix := counterexample[turned:]) in self.suffixes:
            raise Stopped("L* stopped at a string that no further state would explain.")
        self.cells = np.hstack([self.cells, self._asked(self.prefixes, [suffix])])
        self.suffixes.append(suffix)

    def _asked(self, prefixes: list[str], suffixes: list[str]) -> Answers:
        """Return the model's answers, with a row for each prefix and a column for each suffix."""
        lengths = np.add.outer(*(np.fromiter(map(len, each), int) for each in (prefixes, suffixes)))
        size = int(lengths.sum()) + STRING_COST * lengths.size
        if self.queries.symbols_asked + size > limits.QUERY_SYMBOLS.value:
            raise Stopped(f"L* stopped at its cap on queries ({limits.QUERY_SYMBOLS.variable}).")
        cells, most = np.full(lengths.shape, MISSING, np.int32), self.queries.max_length
        codes = (prefix + suffix for prefix in prefixes for suffix in suffixes)
        cells[lengths <= most] = self.queries.ask([code for code in codes if len(code) <= most])
        return cells
