"""The learning loop, for a model whose machine cannot be read off directly.

Each method in turn proposes hypotheses, from small to large, and the judge tests each one. The
first hypothesis that is not refuted is the answer.

Most trained networks have no exact machine. They follow a small one and *drift* from it on a few
long strings. A larger machine would only memorize those strings, so once drift is seen, the loop
tries a few more states and then returns the small machine as `refuted`. If the work runs out with
every hypothesis refuted, one more competes: a table of the commonest answer after each two last
symbols. The answer is then the one that does best on the user's held-out strings and, of equals,
has the least sum of errors and states.

A counterexample is passed around as a *code*: a `str` whose characters are alphabet positions.
*Work* is a count of arithmetic that stands in for time. The judge's `oracle` makes up the tests,
and `queries` asks the model and keeps its answers. The method `lstar` runs L#, a successor of L*.
"""

from collections.abc import Mapping
from contextlib import suppress

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.extraction.held_out import HeldOutStrings, last_two_symbols
from dmmkit.extraction.judge import Hypothesis, Judge
from dmmkit.extraction.propose import kmeans, lsharp, quantize
from dmmkit.extraction.propose.task import LearningTask, Stopped
from dmmkit.extraction.queries import pack
from dmmkit.extraction.result import Extraction
from dmmkit.support import progress
from dmmkit.support.budget import Budget, OutOfBudget

PROPOSERS = {
    "quantize": quantize.hypotheses,
    "lstar": lsharp.hypotheses,
    "kmeans": kmeans.hypotheses,
}

_SHORT_ERROR = 8
"""A network that errs on a string of at most this length has not learned the machine at all."""
_DRIFT_FIDELITY = 0.995
"""It is drift only if the model and the machine agree on at least this share of the tests. Errors
that are commoner than that may come from states that the machine still lacks."""
_LATE_DRIFT_FIDELITY = 0.95
"""The share that is enough if even the shortest error is too long for a few more states to mend."""


class Search:
    """One run of the loop.

    `extra_states` is how many more states to try once drift is seen. With None, the loop ignores
    drift and goes on until its work, its `seconds` or the task's cap on states is reached.
    """

    def __init__(
        self, judge: Judge, task: LearningTask, held_out: HeldOutStrings, seconds: float | None,
        extra_states: int | None,
    ) -> None:  # fmt: skip
        self.judge, self.task, self.queries = judge, task, task.queries
        self.held_out, self.seconds, self.extra_states = held_out, seconds, extra_states
        self.tried: dict[Automaton, str] = {}
        """Each hypothesis so far, with the method that proposed it."""
        self.drifting: Extraction | None = None
        """The result for the first hypothesis from which the model only drifts."""

    def run(self, shares: Mapping[str, float], work: float) -> Extraction:
        """Run the methods in order. Each gets its share of the work that is left by its turn."""
        budget = Budget(work) if self.seconds is None else Budget(seconds=self.seconds)
        why_stopped = ""
        with progress.task("Extracting a machine") as shown:
            for method, share in shares.items():
                self.queries.budget = budget.part(share)
                try:
                    with suppress(OutOfBudget):
                        self.queries.budget.spend()  # This raises if nothing is left.
                        for machine in PROPOSERS[method](self.task):
                            shown.note = f"({machine.n_states:,} states)"
                            if result := self._consider(machine, method):
                                return result
                except Stopped as stopped:
                    why_stopped = f"{stopped} "
                if self.drifting:
                    return self.drifting
            return self._best_fit(next(iter(shares)), why_stopped)

    def _consider(self, machine: Automaton, method: str) -> Extraction | None:
        """Return the result if the machine is not refuted. Otherwise record its counterexample."""
        if machine.n_states > self.task.max_states or machine in self.tried:
            return None
        self.tried[machine] = method
        hypothesis = Hypothesis(machine, method)
        outcome = self.judge.evaluate(hypothesis)  # It is a result, or a counterexample's code.
        missed = self.held_out.missed(machine)
        if isinstance(outcome, Extraction) and missed:  # Held-out strings are the last test.
            outcome = self.judge.evaluate(hypothesis, missed)
        if isinstance(outcome, Extraction):
            return outcome
        self.task.counterexamples[machine] = outcome
        if self.extra_states is not None and not self.drifting and not missed:
            self.drifting = result_if_drifting(self.judge, hypothesis, outcome)
            if self.drifting:
                cap = machine.n_states + self.extra_states
                self.task.max_states = min(self.task.max_states, cap)
        return None

    def _best_fit(self, first_method: str, why_stopped: str) -> Extraction:
        """Report on the best of the hypotheses, when none has passed all of its tests."""
        oracle, held_out = self.judge.oracle, self.held_out
        self.queries.budget = self.judge.report_budget()
        candidates = dict(self.tried) or {self.queries.constant_machine(): first_method}
        with suppress(OutOfBudget):
            oracle.survey(next(reversed(candidates)))  # This asks the strings that `errors` counts.

        def rank(machine: Automaton) -> tuple[int, int]:
            # A state counts as much as an error, so it must mend one to be worth having.
            return int(held_out.wrong(machine).sum()), oracle.errors(machine) + machine.n_states

        machine, table = min(candidates, key=rank), self._table()
        measure = "on the held-out strings" if len(held_out.strings) else "for its size"
        choice = f"this machine fits it best {measure}."
        if table is not None and rank(table) < rank(machine):
            if table.n_states <= self.task.max_states:
                machine, candidates[table] = table, "table"
                choice = f"this table of the last two symbols fits it best {measure}."
            else:
                size = f"{table.n_states:,} states"
                choice = f"a table of the last two symbols fits better, but has {size}."
        code = self.task.counterexamples.get(machine)
        cap = f"{self.seconds:.3g} seconds" if self.seconds else "the work allowed"
        if code is None and machine in self.tried:
            remark = f"The search used up {cap} while it tested this machine."
        else:
            remark = (
                f"No machine passed the tests within {self.task.max_states:,} states "
                f"and {cap}. The model may not be regular; {choice}"
            )
        if not self.seconds:
            remark += f" To allow more work, raise {limits.SEARCH_WORK.variable}."
        hints = () if code is None else (self.queries.word(code),)
        hypothesis = Hypothesis(machine, candidates[machine])
        return self.judge.report(hypothesis, why_stopped + remark, hints + held_out.missed(machine))

    def _table(self) -> Automaton | None:
        """Tabulate the answers to the training strings or, with none, to every string asked."""
        queries = self.queries
        queries.budget = Budget()  # The table is built even if the time is up.
        if self.judge.oracle.training:
            _family, strings, answers = self.judge.oracle.training_tests()
        else:
            codes = list(queries.known)
            strings, answers = pack(codes, queries.alphabet), queries.ask(codes)
        return last_two_symbols(queries, strings, answers)


def result_if_drifting(judge: Judge, hypothesis: Hypothesis, code: str) -> Extraction | None:
    """Return the result for a machine that `code` refutes, if only rare, long strings do so."""
    machine = hypothesis.machine
    if machine.n_states == 1 or len(code) <= _SHORT_ERROR:
        return None
    if judge.oracle.errors(machine, basic_only=True):  # It errs on a short or a training string.
        return None
    remark = (
        "The model differs from this machine only on long strings that random tests seldom meet. "
        "To search on for a larger machine, give a time limit with --seconds."
    )
    found = judge.report(hypothesis, remark, hints=(judge.queries.word(code),))
    length = len(found.model_counterexample or "")  # The report may find a shorter one than `code`.
    # If a machine with twice the states explained the error, a string no longer than the sum of the
    # two sizes would show it.
    is_late = length > max(2 * _SHORT_ERROR, 3 * machine.n_states)
    needed = _LATE_DRIFT_FIDELITY if is_late else _DRIFT_FIDELITY
    return found if found.fidelity >= needed and length > _SHORT_ERROR else None
