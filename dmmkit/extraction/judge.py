"""The one place where a machine gets its evidence.

Refuters and provers take turns, the cheap before the dear: a thin hunt, a glance for a proof, the
full hunt, and only for a machine that survives that, a thorough search for a proof. A proof rests
on what a model says of its own insides, so the thin hunt, which asks `predict`, always comes first.
"""

from dataclasses import dataclass

from dmmkit import limits
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.extraction.prove.certify import Attempt, agreement_length, certify
from dmmkit.extraction.refute.hunt import Hunter
from dmmkit.extraction.result import Extraction
from dmmkit.models.computed import ComputedRecurrence, ComputedWindow
from dmmkit.support import memory
from dmmkit.support.budget import Budget

CLOSING_SHARE = 1 / 4
"""Of the seconds for a search, what the last proof and the last tests each get besides."""
_GLANCE_WORK = 1e9
_DIGGING_SHARE = 2 / 3
"""Of what is left for proofs, to look again for a failure in a network that has none."""
_DEPTH_SHARE = 1 / 32
"""Of the work allowed for a proof, for each way to find how far agreement holds without one."""


@dataclass(frozen=True)
class Proposal:
    machine: Machine
    method: str
    attempt: Attempt | None = None
    """The proof, or the doubt, if finding the machine was already an attempt at one."""


class Judge:
    def __init__(self, hunter: Hunter, seconds: float | None, patience: float = 1) -> None:
        """`patience` multiplies the work spent on finding how far agreement holds."""
        memory.keep_freed_memory()
        self.hunter, self.queries = hunter, hunter.queries
        self.unproved: Attempt | None = None
        """If it is set, no proof is sought, for the reason that it gives."""
        self._seconds = seconds and seconds * CLOSING_SHARE
        self._proof_work = float(limits.PROOF_WORK.value)
        self._depth_work = patience * _DEPTH_SHARE * self._proof_work

    def hear(self, proposal: Proposal, hints: tuple[Word, ...] = ()) -> Extraction | str:
        """The result for a machine that stands, or else the code of a string that refutes it."""
        machine, model = proposal.machine, self.queries.model
        if (code := self.hunter.find(machine, hints, thin=True)) is not None:
            return code
        glance = self.queries.budget.part(most=_GLANCE_WORK)
        known = proposal.attempt or self.unproved
        attempt = known or certify(model, machine, glance, thorough=False)
        if attempt.certificate is None:
            if (code := self.hunter.find(machine, attempt.suspects)) is not None:
                return code
            if known is None:
                budget = Budget(self._proof_work, self._seconds)
                attempt = certify(model, machine, budget, thorough=True)
                self._proof_work = budget.work - min(budget.spent, budget.work / 2)
        if attempt.certificate is not None:
            return Extraction(
                machine, "proved", proposal.method, attempt.basis,
                certificate=attempt.certificate, model=model,
            )  # fmt: skip
        self.hunter.dig(machine, Budget(self._proof_work, self._seconds).part(_DIGGING_SHARE))
        result = self.report(proposal, attempt.basis, attempt.suspects)
        word = result.model_counterexample
        return result if word is None else self.queries.code(word)

    def rule(
        self, proposal: Proposal, hints: tuple[Word, ...] = (), remark: str = ""
    ) -> Extraction:
        """The result for this machine, whether it stands or not."""
        self.queries.budget = Budget()
        heard = self.hear(proposal, hints)
        if isinstance(heard, Extraction):
            return heard
        return self.report(proposal, remark, (self.queries.word(heard),))

    def last_tests(self) -> Budget:
        """They are a finite set. However short the clock, a result needs some evidence."""
        return Budget(seconds=self._seconds and max(1.0, self._seconds))

    def report(self, proposal: Proposal, remark: str, hints: tuple[Word, ...]) -> Extraction:
        """`tested` or `refuted`, on every family of strings, with how far agreement holds."""
        machine, searching = proposal.machine, self.queries.budget
        self.queries.budget, budget = self.last_tests(), Budget(seconds=self._seconds)
        found = self.hunter.survey(machine, hints)
        agrees, word = found.agrees_to_length, found.counterexample
        most = self.queries.max_length if word is None else len(word) - 1
        if agrees < most and (steering := self.hunter.steering(machine)):
            listed, codes = steering.list_all(budget.part(most=self._depth_work), most)
            agrees = max(agrees, listed)
            if codes:
                self.queries.budget = self.last_tests()
                found = self.hunter.survey(machine, [*hints, *map(self.queries.word, codes)])
                most = listed
        if agrees < most:
            bounding = budget.part(most=self._depth_work)
            agrees = max(agrees, agreement_length(self.queries.model, machine, bounding, most))
        self.queries.budget = searching
        if isinstance(model := self.queries.model, ComputedRecurrence | ComputedWindow):
            remark = f"The model is {model.network.title}. {remark}".strip()  # How it was read.
        return Extraction(
            machine,
            "tested" if found.counterexample is None else "refuted",
            proposal.method,
            f"{remark} {found.basis}".strip(),
            found.tested_strings,
            found.fidelity,
            found.counterexample,
            min(agrees, most),
            model=model,
            max_length=self.queries.max_length if self.queries.bounded else None,
            batch_size=self.queries.batch_size,
        )
