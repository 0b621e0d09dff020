"""The learning loop, for a model whose machine cannot be read off directly.

Each method in turn proposes hypotheses, from small to large, and the judge tests each one. The
first hypothesis that is not refuted is the answer.

Most trained networks have no exact machine. They follow a small one and *drift* from it on a few
long strings. A larger machine would only memorize those strings, so once drift is seen, the loop
tries a few more states and then returns the small machine as `refuted`. If the work runs out with
every hypothesis refuted, the answer is the one with the least sum of errors and states.

A counterexample is passed around as a *code*: a `str` whose characters are alphabet positions.
"""

from collections.abc import Mapping
from contextlib import suppress

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.extraction.judge import Hypothesis, Judge
from dmmkit.extraction.propose import kmeans, lstar, quantize
from dmmkit.extraction.propose.task import LearningTask, Proposer, Stopped
from dmmkit.extraction.result import Extraction
from dmmkit.support import progress
from dmmkit.support.budget import Budget, OutOfBudget

PROPOSERS: dict[str, Proposer] = {
    "quantize": quantize.hypotheses,
    "lstar": lstar.hypotheses,
    "kmeans": kmeans.hypotheses,
}

_RECENT_COUNTEREXAMPLES = 4
"""So many are tried again before any new test, because L* seldom mends one in a single round."""
_SHORT_ERROR = 8
"""A network that errs on a string of at most this length has not learned the machine at all."""
_DRIFT_FIDELITY = 0.995
"""With agreement on a smaller share of the tests, a model differs too often to call it drift."""
_LATE_DRIFT_FIDELITY = 0.95
"""The same bound where even the shortest error is too long for a few more states to mend."""


class Search:
    """One run of the loop.

    `extra_states` is how many more states to try once drift is seen. With None, the loop ignores
    drift and goes on until its work, its `seconds` or the task's cap on states is reached.
    """

    def __init__(
        self, judge: Judge, task: LearningTask, seconds: float | None, extra_states: int | None
    ) -> None:
        self.judge, self.task, self.queries = judge, task, task.queries
        self.seconds, self.extra_states = seconds, extra_states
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
        hypothesis, counterexamples = Hypothesis(machine, method), self.task.counterexamples
        recent = list(dict.fromkeys(reversed(counterexamples.values())))[:_RECENT_COUNTEREXAMPLES]
        unmended = [code for code in recent if self.queries.refutes(code, machine)]
        outcome = min(unmended, key=len) if unmended else self.judge.evaluate(hypothesis)
        if isinstance(outcome, Extraction):
            return outcome
        counterexamples[machine] = outcome
        if self.extra_states is not None and not self.drifting:
            self.drifting = result_if_drifting(self.judge, hypothesis, outcome)
            if self.drifting:
                cap = machine.n_states + self.extra_states
                self.task.max_states = min(self.task.max_states, cap)
        return None

    def _best_fit(self, first_method: str, why_stopped: str) -> Extraction:
        """Report on the best of the hypotheses, when none has passed all of its tests."""
        candidates = self.tried or {self.queries.constant_machine(): first_method}
        oracle = self.judge.oracle
        self.queries.budget = self.judge.report_budget()
        with suppress(OutOfBudget):
            oracle.survey(next(reversed(candidates)))  # This asks the strings that `errors` counts.
        # A state must mend an error to be worth its place.
        machine = min(candidates, key=lambda each: oracle.errors(each) + each.n_states)
        code = self.task.counterexamples.get(machine)
        cap = f"{self.seconds:.3g} seconds" if self.seconds else "the work allowed"
        if code is None and machine in self.tried:
            remark = f"The search used up {cap} while it tested this machine."
        else:
            remark = (
                f"No machine passed the tests within {self.task.max_states:,} states "
                f"and {cap}. The model may not be regular; this machine fits it best for its size."
            )
        if not self.seconds:
            remark += f" To allow more work, raise {limits.SEARCH_WORK.variable}."
        hints = () if code is None else (self.queries.word(code),)
        hypothesis = Hypothesis(machine, candidates[machine])
        return self.judge.report(hypothesis, why_stopped + remark, hints)


def result_if_drifting(judge: Judge, hypothesis: Hypothesis, code: str) -> Extraction | None:
    """Return the result for a machine that `code` refutes, if only rare, long strings do so."""
    machine = hypothesis.machine
    if machine.n_states == 1 or len(code) <= _SHORT_ERROR:
        return None
    if judge.oracle.errors(machine, basic_only=True):
        return None
    remark = (
        "The model differs from this machine only on rare, long strings. "
        "To search on for a larger machine, give a time limit in seconds."
    )
    found = judge.report(hypothesis, remark, (judge.queries.word(code),))
    length = len(found.model_counterexample or "")
    # If a machine with twice the states explained the error, a string no longer than the sum of the
    # two sizes would show it.
    is_late = length > max(2 * _SHORT_ERROR, 3 * machine.n_states)
    needed = _LATE_DRIFT_FIDELITY if is_late else _DRIFT_FIDELITY
    return found if found.fidelity >= needed and length > _SHORT_ERROR else None
