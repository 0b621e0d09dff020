"""`extract` and `prove` for a live system: the learning loop within a cap on steps, and its result.

A live system shows nothing but its answers, so there is no proof to seek. The learner proposes a
machine (a *hypothesis*), an equivalence oracle tests it, and a word on which it fails refines it.
The loop ends when a hypothesis passes its tests, or at a cap on steps, seconds or states. A *code*
is a word held as a `str`, in which each character's number is a position in the alphabet.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from dmmkit import limits
from dmmkit.analysis.differences import difference
from dmmkit.automata.machine import Machine
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError, LimitError, UsageError
from dmmkit.extraction.live.command import Command
from dmmkit.extraction.live.frugal_oracle import FrugalOracle
from dmmkit.extraction.live.journal import journal
from dmmkit.extraction.live.observations import AalpySystem, Nondeterminism, Observations
from dmmkit.extraction.propose.lsharp import Learner
from dmmkit.extraction.propose.task import LearningTask, Stopped
from dmmkit.extraction.queries import Queries
from dmmkit.extraction.refute.oracle import OracleFactory
from dmmkit.extraction.result import GIVEN, Extraction
from dmmkit.support import files, numbers, phrases, progress
from dmmkit.support.budget import OutOfBudget

_FAULTY_EXTRA_STATES = 64
"""A system that fails its specification is learned, up to twice the specification's states plus
this many. That covers most faults, and ends the learning of a system that is no finite machine."""
_STEPS_SHOWN = 200
"""A longer trace would fill several screens. This many show a counter that passes 128."""


@dataclass(frozen=True)
class LiveExtraction(Extraction):
    """The result of `extract` or `prove` for a live system. It is an `Extraction` too.

    Attributes
    ----------
    steps, resets : int
        How many symbols were sent to the system, and how often it was reset.
    system_outputs : tuple of str or None
        What the system answered to each symbol of `model_counterexample`.
    system_machine : Machine or None
        From `prove`, the machine that was learned from a system that failed.

    Examples
    --------
    >>> dmmkit.extract(dmmkit.Command("cat"), ["ping", "pong"]).steps > 0
    True
    """

    steps: int = 0
    resets: int = 0
    system_outputs: tuple[str, ...] | None = None
    system_machine: Machine | None = field(default=None, repr=False)

    def to_json(self) -> dict[str, object]:
        keys = super().to_json() | {"steps": self.steps, "resets": self.resets}
        if (word := self.model_counterexample) is not None:
            keys["system_outputs"] = list(self.system_outputs or ())
            keys["machine_outputs"] = self.learned.run(word)[-len(word) :]
        return keys

    def _lines(self) -> Iterator[str]:
        yield from super()._lines()
        steps, resets = phrases.counted(self.steps, "step"), phrases.counted(self.resets, "reset")
        yield f"That took {steps} and {resets}."
        if (word := self.model_counterexample) is not None:
            given, expected = self.system_outputs or (), self.learned.run(word)[-len(word) :]
            rows = [["input", *word], ["system", *given], ["machine", *map(str, expected)]]
            if len(word) > _STEPS_SHOWN:
                yield f"These are the last {_STEPS_SHOWN} steps of the trace. --json gives all."
                rows = [[title, *cells[-_STEPS_SHOWN:]] for title, *cells in rows]
            yield phrases.folded_table(rows)


def is_live(queries: Queries, max_steps: int | None = None, certificate: object = None) -> bool:
    """Return whether the model is a live system, and refuse the option that then cannot apply."""
    live = isinstance(queries.model, Observations)
    if max_steps is not None and not live:
        raise UsageError("max_steps needs a live system. For other models, give seconds.")
    if certificate is not None and live:
        raise UsageError("A live system is only tested, so there can be no certificate to write.")
    return live


class Session:
    """One call of `extract` or `prove` on a live system. The arguments are that call's options."""

    def __init__(
        self,
        queries: Queries,
        training: Strings | None,
        oracle: OracleFactory | None,
        seed: int,
        seconds: float | None,
        max_steps: int | None,
    ) -> None:
        assert isinstance(queries.model, Observations)
        steps = limits.LIVE_STEPS.value if max_steps is None else max_steps
        numbers.whole(steps, "max_steps", least=2)  # The first answer takes a reset and a step.
        self.observed, self.queries = queries.model, queries  # `observed` keeps every answer.
        if isinstance(self.observed.system, Command) and "\n" in "".join(queries.alphabet):
            raise UsageError("A program reads a symbol on each line, so none may hold a line end.")
        self.oracle = (oracle or FrugalOracle)(queries, training, seed)
        self.observed.max_steps = steps  # Past this or the deadline, asking raises `OutOfBudget`.
        if seconds is not None:
            self.observed.deadline = time.monotonic() + seconds
        cap = f"{steps:,} steps and resets" + (f" or {seconds:.3g} seconds" if seconds else "")
        self._cap_remark = f"The questions stopped at the cap of {cap}."

    @contextmanager
    def running(self, out: files.PathLike | None = None) -> Iterator["Session"]:
        """Show progress, keep the answers beside `out`, and close the system whatever happens."""
        with files.unwinding_if_killed(), ExitStack() as stack:
            if isinstance(self.observed.system, Command | AalpySystem):
                stack.callback(self.observed.system.close)
            if out is not None and not files.is_stream(out):
                stack.enter_context(journal(Path(f"{out}.answers"), self.observed))
            self.observed.shown = stack.enter_context(progress.task("Asking the system"))
            yield self

    def extract(self, max_states: int) -> LiveExtraction:
        restored = self.observed.size
        machine, remark = self._learn(max_states)
        if restored:
            remark += f" It went on from {phrases.counted(restored, 'answer')} of an earlier run."
        return self._result(machine, "lstar", remark)  # That is the public name of this method, L#.

    def prove(self, specification: Machine) -> LiveExtraction:
        """Test the system. If it fails, learn its machine, which shows a shortest failing word."""
        try:
            if self._counterexample(specification) is None:
                return self._result(specification, GIVEN, "")
        except OutOfBudget:
            return self._result(specification, GIVEN, self._cap_remark)
        try:
            cap = 2 * specification.n_states + _FAULTY_EXTRA_STATES
            machine, why_stopped = self._learn(cap, specification)
        except Nondeterminism:
            raise
        except (LearnerError, LimitError) as error:  # The failure that was found still stands.
            why_stopped = str(error)
            self.observed.max_steps = 0  # Nothing more is sent.
        if why_stopped:
            remark = f"{why_stopped} A shorter trace may fail too."
            return self._result(specification, GIVEN, remark)
        size = phrases.counted(machine.n_states, "state")
        remark = f"The system was learned as a machine of {size}, on which no shorter trace fails."
        return self._result(specification, GIVEN, remark, own=machine)

    def _counterexample(self, machine: Machine, other: Machine | None = None) -> str | None:
        """Test a machine, first on a shortest word on which it differs from the `other`."""
        word = None if other is None else difference(machine, other).counterexample
        code = self.oracle.find_counterexample(machine, [word] if word else [])
        # An oracle may look only at the last answer to each of its words.
        return code or min(self.observed.errors(machine), key=len, default=None)

    def _learn(self, max_states: int, specification: Machine | None = None) -> tuple[Machine, str]:
        """Return the best machine, and the reason if learning stopped before one passed."""
        learner = Learner(LearningTask(self.queries, self.oracle.seed, max_states))
        tried = []
        try:
            tried.append(learner.refine(counterexample=None))
            while (code := self._counterexample(tried[-1], specification)) is not None:
                tried.append(learner.refine(code))
            return tried[-1], ""
        except (OutOfBudget, Stopped) as stop:
            self.observed.max_steps = 0  # Nothing more is sent.
            if not self.observed.size:
                message = f"{self._cap_remark} The system had not answered by then."
                raise LimitError(message) from None
            last = [learner.machine(), *tried[-1:]]
            best = min(last, key=lambda each: len(self.observed.errors(each)))
            return best, str(stop) or self._cap_remark

    def _result(
        self, machine: Machine, method: str, remark: str, own: Machine | None = None
    ) -> LiveExtraction:
        found, outputs = self.oracle.survey(machine), None  # It may run more tests, within the cap.
        if found.counterexample is None and (errors := self.observed.errors(machine)):
            found = found._replace(counterexample=self.queries.word(min(errors, key=len)))
        if found.counterexample is not None:
            trace = self.observed.trace(self.queries.code(found.counterexample))
            outputs = tuple(self.observed.classes[answer] for answer in trace)
        return LiveExtraction(
            machine,
            method=method,
            **found.as_evidence(remark),
            steps=self.observed.steps,
            resets=self.observed.resets,
            system_outputs=outputs,
            system_machine=own,
        )
