"""Extraction from a model that shows its hidden state.

Machines are proposed from the cheapest method to the dearest, and within each from the coarsest to
the finest. Each is minimized and put to the box proof. If that fails, the hunt looks for a string
that refutes the machine, starting from the proof's failing paths. The first machine that is proved,
or that survives the hunt, is the answer. If all are refuted, it is the best fit for its size.
"""

import math
import time
from collections.abc import Iterator
from contextlib import suppress

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.automata.recode import over
from dmmkit.data.alphabets import Word
from dmmkit.data.strings import Strings
from dmmkit.extraction.propose.quantize import Grid, quantized
from dmmkit.extraction.prove import boxes
from dmmkit.extraction.queries import OutOfTime
from dmmkit.extraction.refute.hunt import Hunt, Hunter
from dmmkit.extraction.result import Extraction
from dmmkit.models.stateful import BoundedStatefulModel, StatefulModel
from dmmkit.support import progress

SECONDS = 10.0
MAX_STATES = 2048
_SHARES = {"quantize": 0.3, "lstar": 0.8, "kmeans": 1.0}
"""The methods of `auto`, each with the share of the time by which it must end."""
_LEVELS = (2, 3, 5, 9, 17)
"""Cells along each unit in the grids that propose machines."""
_CELLS, _GLANCE_CELLS = 4096, 512
_COARSE, _FINE = (1, 2, 3), (5, 9, 33, 129)
"""Grids for the proof: before the hunt, and once the machine has survived it."""
_BITS_AN_ERROR = 8


def extract_stateful(
    model: StatefulModel,
    *,
    method: str = "auto",
    training: Strings | None = None,
    seed: int = 0,
    seconds: float | None = None,
    max_states: int | None = None,
) -> Extraction:
    """Unless a cap is given, a machine from which the model only drifts also ends the search."""
    settle = seconds is None and max_states is None
    search = _Search(model, training, seed, seconds or SECONDS, max_states or MAX_STATES, settle)
    with progress.task("Extracting a machine"):
        return search.run(_SHARES if method == "auto" else {method: 1.0})


class _Search:
    def __init__(
        self, model: StatefulModel, training: Strings | None, seed: int,
        seconds: float, max_states: int, settle: bool,
    ) -> None:  # fmt: skip
        self.model, self.training, self.seed = model, training, seed
        self.seconds, self.max_states, self.settle = seconds, max_states, settle
        self.bounded = model if isinstance(model, BoundedStatefulModel) else None
        self.hunter = Hunter(model, training=training, seed=seed)
        self.grid = Grid.around(model, seed)
        self.proposed: dict[Automaton, str] = {}
        self.counterexamples: list[Word] = []
        self.drifting: Extraction | None = None

    def run(self, shares: dict[str, float]) -> Extraction:
        began = time.monotonic()
        proposers = {
            "quantize": self._by_grids(glance=len(shares) > 1 and self.bounded is None),
            "lstar": self._by_lstar(),
            "kmeans": self._by_kmeans(),
        }
        for method, share in shares.items():
            self.end = began + share * self.seconds
            self.hunter.queries.allow(self.end - time.monotonic())
            with suppress(OutOfTime):
                self.hunter.queries.check_time()
                for machine in proposers[method]:
                    if result := self._judge(minimize(machine), method):
                        return result
                    # A finer grid is cheap, and may yet give a machine that can be proved.
                    if self.drifting and (method != "quantize" or self.bounded is None):
                        break
                    self.hunter.queries.check_time()
            if self.drifting:
                return self.drifting
        return self._best_fit(next(iter(shares)))

    def _by_grids(self, glance: bool) -> Iterator[Automaton]:
        cells = _GLANCE_CELLS if glance else max(_CELLS, 2 * self.max_states)
        for levels in _LEVELS:
            grid = self.grid._replace(levels=levels)
            yield (machine := quantized(self.model, grid, cells, self.hunter.queries.check_time))
            if machine.n_states == cells:
                return

    def _by_kmeans(self) -> Iterator[Automaton]:
        from dmmkit.extraction.propose.kmeans import clustered

        yield from clustered(self.model, self.training, self.seed, self.max_states)

    def _by_lstar(self) -> Iterator[Automaton]:
        """L*, and L* again for as long as the proof finds disagreements that it had missed."""
        from dmmkit.extraction.propose.lstar import extract_lstar

        while (left := self.end - time.monotonic()) > 0:
            known = len(self.counterexamples)
            found = extract_lstar(
                self.model,
                seconds=0.8 * left,
                max_states=self.max_states,
                hunter=self.hunter,
                settle=self.settle and self.bounded is None,  # With bounds, a proof may lie ahead.
            )
            self.hunter.queries.allow(self.end - time.monotonic())
            if found.model_counterexample is not None:
                self.counterexamples.append(found.model_counterexample)
            assert isinstance(found.learned, Automaton)
            yield found.learned
            if found.evidence == "refuted" or len(self.counterexamples) == known:
                return

    def _judge(self, machine: Automaton, method: str) -> Extraction | None:
        """The result, unless the machine is refuted, too large, or has been judged before."""
        if machine.n_states > self.max_states or machine in self.proposed:
            return None
        self.proposed[machine] = method
        attempt = self._prove(machine, _COARSE, self.end)
        if not attempt.boxes:
            word = self.hunter.find(machine, attempt.suspects + self.counterexamples)
            if word is not None:
                self.counterexamples.append(word)
                if (
                    self.settle
                    and not self.drifting
                    and (drift := self.hunter.drift(machine, word))
                ):
                    self.drifting = drift.extraction(machine, method)
                return None
            attempt = self._prove(machine, _FINE, time.monotonic() + self.seconds / 4)
        if attempt.boxes:
            count = f"{attempt.boxes:,} box{'es' * (attempt.boxes > 1)}"
            basis = (
                f"All the hidden states that the model can reach lie in {count}, where its output "
                "has the machine's sign. The bounds allow for rounding."
            )
            return Extraction(machine, "proved", method, basis)
        found = self._survey(machine, attempt.suspects)
        if found.counterexample is None:
            return found.extraction(machine, method, self._why_no_proof())
        self.counterexamples.append(found.counterexample)
        return None

    def _best_fit(self, method: str) -> Extraction:
        """The machine that best trades errors against size, once the caps have been reached."""
        if not self.proposed:
            alphabet, accepts = self.hunter.alphabet, self.hunter.queries.ask_alone("")
            self.proposed[minimize(Automaton([[0] * len(alphabet)], [accepts], 0, alphabet))] = (
                method
            )
        self._survey(list(self.proposed)[-1], [])  # This asks the strings that `errors` counts.
        machine = min(self.proposed, key=self._description_bits)
        found = self._survey(machine, [])
        remark = (
            f"No machine stood within the caps of {self.max_states:,} states and "
            f"{self.seconds:.3g} seconds. The model may not be regular; this machine fits it best "
            "for its size."
        )
        if found.counterexample is None:
            remark = self._why_no_proof()
        return found.extraction(machine, self.proposed[machine], remark)

    def _description_bits(self, machine: Automaton) -> float:
        """About what it takes to write down the machine's table and the strings it gets wrong."""
        table = machine.transitions.size * math.log2(machine.n_states + 1)
        return table + _BITS_AN_ERROR * self.hunter.errors(machine)

    def _survey(self, machine: Automaton, suspects: list[Word]) -> Hunt:
        """The evidence for a result, which has time of its own."""
        self.hunter.queries.allow(max(1.0, self.seconds / 4))
        found = self.hunter.survey(machine, suspects + self.counterexamples)
        self.hunter.queries.allow(self.end - time.monotonic())
        return found

    def _prove(self, machine: Automaton, levels: tuple[int, ...], end: float) -> boxes.Attempt:
        if self.bounded is None:
            return boxes.Attempt(0, [])
        return boxes.prove(
            self.bounded, over(machine, self.hunter.alphabet), self.grid, levels, end
        )

    def _why_no_proof(self) -> str:
        if self.bounded is None:
            return "The model offers no bounds on its states, so nothing can be proved."
        return "The box proof did not succeed."
