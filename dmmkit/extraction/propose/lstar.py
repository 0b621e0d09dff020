"""Angluin's L*, with the hunt as its equivalence test.

AALpy closes the observation table and builds the hypotheses. It would ask one string at a time,
so the two steps that ask are here, in batches: filling the table, and Rivest and Schapire's search
of a counterexample. A model that is not regular would keep L* going for ever: it ends at a cap,
with the hypothesis that best trades errors against size.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from aalpy.learning_algs.deterministic.ObservationTable import ObservationTable

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.data.strings import Strings
from dmmkit.extraction.queries import STRING_COST, OutOfTime, Queries
from dmmkit.extraction.refute.hunt import Hunt, Hunter
from dmmkit.extraction.result import Extraction
from dmmkit.models.protocols import Model
from dmmkit.support import progress
from dmmkit.support.phrases import counted

SECONDS = 30.0
MAX_STATES = 10_000
_STATES_AN_ERROR = 8
"""At a cap, a larger hypothesis is preferred if it mends an error for every so many states."""
_CUTS_AT_ONCE = 16
_EFFORT = 4
"""Testing is all the evidence that a black box can have, so it gets more."""


class _Stop(Exception):
    """L* cannot go on. The argument completes "L* stopped ..."."""


def extract_lstar(
    model: Model,
    *,
    training: Strings | None = None,
    seed: int = 0,
    seconds: float | None = None,
    max_states: int | None = None,
    hunter: Hunter | None = None,
    settle: bool = False,
) -> Extraction:
    """Learn a machine from the model's answers alone. The evidence is `tested` or `refuted`.

    With `settle`, it ends at the first machine from which the model only drifts. A `hunter`
    brings its own training strings and seed, and the answers that it has already.
    """
    seconds = SECONDS if seconds is None else seconds
    hunter = hunter or Hunter(model, training=training, seed=seed, effort=_EFFORT)
    queries = hunter.queries
    loops = np.zeros((1, len(queries.alphabet)), int)
    machine = Automaton(loops, [queries.ask_alone("")], 0, queries.alphabet)
    tried: dict[Automaton, str | None] = {machine: None}  # Each with its counterexample.
    reason = None
    queries.allow(seconds)
    with progress.task("Learning a machine from the model's answers") as task:
        try:
            for machine, code in _rounds(hunter, max_states or MAX_STATES):
                tried[machine] = code
                task.note = f"({machine.n_states:,} states)"
                if settle and code and (found := hunter.drift(machine, queries.word(code))):
                    return found.extraction(minimize(machine), "lstar")
        except (_Stop, OutOfTime) as stop:
            reason = str(stop) or f"at its cap of {seconds:.3g} seconds"
    queries.allow(max(1.0, seconds / 4))
    size = machine.n_states
    remark = f"L* stopped {reason}, with {counted(size, 'state')}." if reason else ""

    def survey(machine: Automaton) -> Hunt:
        code = tried[machine]
        return hunter.survey(machine, [] if code is None else [queries.word(code)])

    # The survey also asks the strings on which the hypotheses are then compared.
    found = survey(machine)
    if reason and found.counterexample is not None:
        best = min(tried, key=lambda each: hunter.errors(each) * _STATES_AN_ERROR + each.n_states)
        if best != machine:
            machine, found = best, survey(best)
        remark += " The model may not be regular; this machine fits it best for its size."
    return found.extraction(minimize(machine), "lstar", remark)


def _rounds(hunter: Hunter, max_states: int) -> Iterator[tuple[Automaton, str | None]]:
    """Each hypothesis as it is made, and again once a string is known that refutes it."""
    queries = hunter.queries
    table = _Table(queries)
    code = None
    while True:
        hypothesis = table.closed(max_states)
        machine = _automaton(hypothesis, queries)
        yield machine, None
        if code is None or machine.accepts(queries.word(code)) == queries.known[code]:
            code = hunter.find_code(machine)
            if code is None:
                return
        yield machine, code
        table.add_column(code, hypothesis)


class _Table(ObservationTable):
    """Prefixes and suffixes are codes, and a row is (its first cell, all its cells as bytes).

    AALpy only joins and hashes them, and unlike its tuples they are hashed just once.
    """

    def __init__(self, queries: Queries) -> None:
        symbols = [chr(symbol) for symbol in range(len(queries.alphabet))]
        super().__init__(symbols, queries, "dfa")
        self.queries, self.A, self.S, self.E = queries, symbols, [""], [""]
        self._extensions = dict.fromkeys(symbols)
        self._fill(["", *symbols], self.E)

    def s_dot_a(self) -> Iterator[str]:
        return iter(self._extensions)

    def closed(self, max_states: int) -> Any:
        while rows := self.get_rows_to_close("shortest_first"):
            if len(self.S) + len(rows) > max_states:
                raise _Stop(f"at its cap of {max_states:,} states")
            self.S += rows
            for row in rows:
                del self._extensions[row]
            longer = [row + symbol for row in rows for symbol in self.A]
            self._extensions |= dict.fromkeys(longer)
            self._fill(longer, self.E)
        return self.gen_hypothesis()

    def add_column(self, counterexample: str, hypothesis: Any) -> None:
        """Swap ever longer heads for their states' prefixes. Where the answer turns is a suffix."""
        states = [hypothesis.initial_state]
        for symbol in counterexample:
            states.append(states[-1].transitions[symbol])
        same, turned = 0, len(counterexample)
        while turned - same > 1:
            cuts = [*range(same, turned, 1 + (turned - same) // _CUTS_AT_ONCE), turned]
            answers = self.queries.ask([states[cut].prefix + counterexample[cut:] for cut in cuts])
            last = len(cuts) - 1 - int(np.argmax(answers[::-1] != answers[-1]))
            same, turned = cuts[last], cuts[min(last + 1, len(cuts) - 1)]
        if (suffix := counterexample[turned:]) in self.E:
            raise _Stop("because the model gave two answers for one string")
        self.E.append(suffix)
        self._fill(list(self.T), [suffix])

    def _fill(self, rows: list[str], columns: list[str]) -> None:
        self.queries.check_time()
        size = len(columns) * sum(map(len, rows)) + len(rows) * sum(map(len, columns))
        if (
            self.queries.spent + size + STRING_COST * len(rows) * len(columns)
            > limits.QUERY_SYMBOLS.value
        ):
            raise _Stop(f"at its cap on queries ({limits.QUERY_SYMBOLS.variable})")
        cells = self.queries.ask([row + column for row in rows for column in columns]).tobytes()
        for row, begin in zip(rows, range(0, len(cells), len(columns)), strict=True):
            known = self.T[row][1] if row in self.T else b""
            known += cells[begin : begin + len(columns)]
            self.T[row] = known[0], known


def _automaton(hypothesis: Any, queries: Queries) -> Automaton:
    number = {state: index for index, state in enumerate(hypothesis.states)}
    table = [[number[target] for target in state.transitions.values()] for state in number]
    return Automaton(table, [state.is_accepting for state in number], 0, queries.alphabet)
