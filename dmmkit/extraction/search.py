"""The search for the machine of a model that cannot simply show one.

Proposers take turns, from the cheapest to the dearest, and the first machine that stands is the
answer. Most trained networks have none: they follow a small machine, and stray from it on a few
long strings. A larger machine would only memorize where, so the search then ends soon. If it ends
without a machine that stands, the answer is the one that best trades errors against size.
"""

from collections.abc import Mapping
from contextlib import suppress

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.extraction.judge import Judge, Proposal
from dmmkit.extraction.propose import kmeans, lstar, quantize
from dmmkit.extraction.propose.proposal import Inquiry, Proposer, Stopped
from dmmkit.extraction.refute.hunt import SHORT, TRAINING
from dmmkit.extraction.result import Extraction
from dmmkit.support import progress
from dmmkit.support.budget import Budget, OutOfBudget

PROPOSERS: dict[str, Proposer] = {
    "quantize": quantize.on_finer_grids,
    "lstar": lstar.hypotheses,
    "kmeans": kmeans.clustered,
}
_RECENT = 4
"""The last counterexamples, which are tried first: L* seldom mends one in a single round."""
_STRAYING_LENGTH = 8
"""A network that errs on a string as short as this has not learned the machine at all."""
_CLOSE, _CLOSE_IF_FAR = 0.995, 0.95
"""The fidelity of a network that only strays. Less will do if it first errs far out."""


class Search:
    def __init__(self, judge: Judge, inquiry: Inquiry, seconds: float | None, spare: int | None):
        """`spare` is how many more states to try once the model only strays. None goes on."""
        self.judge, self.inquiry, self.queries = judge, inquiry, inquiry.queries
        self.seconds, self.spare = seconds, spare
        self.methods: dict[Automaton, str] = {}
        self.followed: Extraction | None = None

    def run(self, shares: Mapping[str, float], work: float) -> Extraction:
        """Each method has a share of the work that those before it have left."""
        budget, stop = Budget(work) if self.seconds is None else Budget(seconds=self.seconds), ""
        with progress.task("Extracting a machine") as task:
            for method, share in shares.items():
                self.queries.budget = budget.part(share)
                try:
                    with suppress(OutOfBudget):
                        self.queries.budget.spend()
                        for machine in PROPOSERS[method](self.inquiry):
                            task.note = f"({machine.n_states:,} states)"
                            if result := self._consider(machine, method):
                                return result
                except Stopped as stopped:
                    stop = f"{stopped} "
                if self.followed:
                    return self.followed
            return self._best_fit(next(iter(shares)), stop)

    def _consider(self, machine: Automaton, method: str) -> Extraction | None:
        if machine.n_states > self.inquiry.max_states or machine in self.methods:
            return None
        self.methods[machine], refuted = method, self.inquiry.counterexamples
        recent = list(dict.fromkeys(reversed(refuted.values())))[:_RECENT]
        old = [code for code in sorted(recent, key=len) if self.queries.refutes(code, machine)]
        heard = old[0] if old else self.judge.hear(Proposal(machine, method))
        if isinstance(heard, Extraction):
            return heard
        refuted[machine] = heard
        if self.spare is not None and not self.followed:
            self.followed = only_strays(self.judge, Proposal(machine, method), heard)
            if self.followed:
                self.inquiry.max_states = min(
                    self.inquiry.max_states, machine.n_states + self.spare
                )
        return None

    def _best_fit(self, first_method: str, stop: str) -> Extraction:
        methods = self.methods or {self.queries.constant_machine(): first_method}
        hunter = self.judge.hunter
        self.queries.budget = self.judge.last_tests()
        with suppress(OutOfBudget):
            hunter.survey(next(reversed(methods)))  # This asks the strings that `errors` counts.
        # A state must mend an error to be worth its place.
        machine = min(methods, key=lambda each: hunter.errors(each) + each.n_states)
        effort = f"{self.seconds:.3g} seconds" if self.seconds else limits.SEARCH_WORK.variable
        remark = (
            f"{stop}No machine stood within the caps of {self.inquiry.max_states:,} states and "
            f"{effort}. The model may not be regular; this machine fits it best for its size."
        )
        code = self.inquiry.counterexamples.get(machine)
        if code is None and machine in self.methods:
            remark = f"{stop}The search reached its cap of {effort} while it tested this machine."
        hints = () if code is None else (self.queries.word(code),)
        return self.judge.report(Proposal(machine, methods[machine]), remark, hints)


def only_strays(judge: Judge, proposal: Proposal, code: str) -> Extraction | None:
    """The result, if the model follows this refuted machine but for rare, long strings."""
    machine = proposal.machine
    if machine.n_states == 1 or len(code) <= _STRAYING_LENGTH:
        return None
    if judge.hunter.errors(machine, (SHORT, TRAINING)):
        return None
    remark = "The model seldom strays. Give seconds to search on for a larger machine."
    found = judge.report(proposal, remark, (judge.queries.word(code),))
    length = len(found.model_counterexample or "")
    # Longer than this, a disagreement cannot be mended with as many states again.
    far = length > max(2 * _STRAYING_LENGTH, 3 * machine.n_states)
    close = found.fidelity >= (_CLOSE_IF_FAR if far else _CLOSE)
    return found if close and length > _STRAYING_LENGTH else None
