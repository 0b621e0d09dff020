"""Decide whether a model computes a given machine, and gather the evidence.

An equivalence oracle can refute the machine by testing it, and the prover (`certify`) can prove it.
They take turns, with the cheap steps first:

1. The oracle's quick tests. A proof relies on what the model says about its own weights, so these
   tests, which call `predict`, must come before any proof.
2. A brief search for a proof.
3. The oracle's full tests.
4. A thorough search for a proof.
5. The oracle's most costly search, and then a report on all the tests.

A counterexample is passed around as a *code*: a `str` whose characters are alphabet positions.
*Work* is counted in place of time. A failed proof names *suspects*: words that are worth testing.
"""

from dataclasses import dataclass, replace

from dmmkit import limits
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.extraction.prove.certify import Attempt, agreement_length, certify
from dmmkit.extraction.refute.oracle import EquivalenceOracle
from dmmkit.extraction.refute.product import Product
from dmmkit.extraction.result import Extraction
from dmmkit.models.computed import ComputedRecurrence, ComputedWindow
from dmmkit.support.budget import Budget

_BRIEF_PROOF_WORK = 1e9
"""The work of step 2, about a second. It is spent on every hypothesis that passes step 1."""
_LAST_SEARCH_SHARE = 2 / 3
"""The work of step 5, as a share of what is left for proofs. More refutes more, but is slower."""
_AGREEMENT_SHARE = 1 / 32
"""The share of a proof's work for each way of finding the length up to which all strings agree.
It is small because that length is only a detail of the result."""


@dataclass(frozen=True)
class Hypothesis:
    """A machine that the model may compute, and the name of the method that found it."""

    machine: Machine
    method: str
    attempt: Attempt | None = None
    """A proof, or the reason that there is none, if finding the machine already settled that."""


class Judge:
    """Judges any number of hypotheses about one model, within one allowance of work for proofs.

    `seconds` caps each thorough proof and each report. `agreement_effort` multiplies the work that
    is spent on finding the length up to which all strings agree.
    """

    def __init__(
        self, oracle: EquivalenceOracle, seconds: float | None, agreement_effort: float = 1
    ) -> None:
        self.oracle, self.queries = oracle, oracle.queries
        self.why_no_proof: Attempt | None = None
        """If this is set, no proof is sought, and results give its reason."""
        self._seconds = seconds
        self._proof_work = float(limits.PROOF_WORK.value)
        self._agreement_work = agreement_effort * _AGREEMENT_SHARE * self._proof_work

    def evaluate(self, hypothesis: Hypothesis, hints: tuple[Word, ...] = ()) -> Extraction | str:
        """Return a `proved` or `tested` result, or else the code of a counterexample.

        The words in `hints` are tested first.
        """
        machine, model = hypothesis.machine, self.queries.model
        if (code := self.oracle.find_counterexample(machine, hints, quick=True)) is not None:
            return code
        brief = self.queries.budget.part(most=_BRIEF_PROOF_WORK)
        settled = hypothesis.attempt or self.why_no_proof
        attempt = settled or certify(model, machine, brief, thorough=False)
        if attempt.certificate is None:
            if (code := self.oracle.find_counterexample(machine, attempt.suspects)) is not None:
                return code
            if settled is None:
                budget = Budget(self._proof_work, self._seconds)
                attempt = certify(model, machine, budget, thorough=True)
                # At least half of the allowance is always kept for what comes next.
                self._proof_work = max(budget.work - budget.spent, budget.work / 2)
        if attempt.certificate is not None:
            proved = Extraction(machine, "proved", hypothesis.method, attempt.basis, model=model)
            return replace(proved, certificate=attempt.certificate)
        budget = Budget(self._proof_work, self._seconds).part(share=_LAST_SEARCH_SHARE)
        self.oracle.search_harder(machine, budget)  # What it finds comes up in the report's tests.
        result = self.report(hypothesis, attempt.basis, attempt.suspects)
        word = result.model_counterexample
        return result if word is None else self.queries.code(word)

    def decide(
        self, hypothesis: Hypothesis, hints: tuple[Word, ...] = (), remark: str = ""
    ) -> Extraction:
        """Judge a hypothesis that no other will follow. If it is refuted, `remark` says why."""
        self.queries.budget = Budget()
        outcome = self.evaluate(hypothesis, hints)
        if isinstance(outcome, Extraction):
            return outcome
        return self.report(hypothesis, remark, hints=(self.queries.word(outcome),))

    def report_budget(self) -> Budget:
        """The final tests get at least a second, since every result needs some evidence."""
        return Budget(seconds=None if self._seconds is None else max(1.0, self._seconds))

    def report(self, hypothesis: Hypothesis, remark: str, hints: tuple[Word, ...]) -> Extraction:
        """Run all the tests, and return a `tested` or `refuted` result that begins with `remark`.

        The tests cover all strings only up to a small length. For a recurrent network, that length
        is raised by running every string through it, and then by bounding its hidden states.
        """
        machine, model, search_budget = hypothesis.machine, self.queries.model, self.queries.budget
        self.queries.budget, budget = self.report_budget(), Budget(seconds=self._seconds)
        found = self.oracle.survey(machine, hints)
        # The true length of agreement lies between these two.
        at_least, at_most = found.agrees_to_length, self.queries.max_length
        if found.counterexample is not None:
            at_most = len(found.counterexample) - 1
        if at_least < at_most and (product := Product.of(self.queries, machine)):
            running = budget.part(most=self._agreement_work)
            agreeing, counterexample = product.run_all_strings(running, longest=at_most)
            at_least = max(at_least, agreeing)
            if counterexample is not None:
                self.queries.budget = self.report_budget()
                found = self.oracle.survey(machine, [*hints, self.queries.word(counterexample)])
                at_most = agreeing
        if at_least < at_most:
            bounding = budget.part(most=self._agreement_work)
            at_least = max(at_least, agreement_length(model, machine, bounding, at_most))
        self.queries.budget = search_budget
        if isinstance(model, ComputedRecurrence | ComputedWindow):
            # The user should see how the weights were read.
            remark = f"The model is {model.network.title}. {remark}".strip()
        return Extraction(
            machine,
            method=hypothesis.method,
            **found._replace(agrees_to_length=min(at_least, at_most)).as_evidence(remark),
            model=model,
            max_length=self.queries.max_length if self.queries.has_max_length else None,
            batch_size=self.queries.batch_size,
        )
