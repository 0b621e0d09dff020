"""An extracted machine, with the evidence that the model computes it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from dmmkit import limits
from dmmkit.analysis.check import check
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.minimize import minimize
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.models.protocols import Model
from dmmkit.support import phrases
from dmmkit.support.notebook import Displayable

Evidence = Literal["proved", "tested", "refuted"]
GIVEN = "given"
"""The method of a machine that the user named."""
_ANSWERS = {
    "proved": "Yes: the model computes this machine.",
    "refuted": "No: the model does not compute this machine.",
    "tested": "Undecided: there is no proof, and no string is known on which they differ.",
}
_SHOWN_SYMBOLS = 80
_FORMULA_CHARACTERS = 1000


@dataclass(frozen=True)
class Extraction(Displayable):
    learned: Machine
    """From `extract`, a function, a circuit or a minimal automaton. From `prove`, the one given."""
    evidence: Evidence
    """`proved`: model and machine agree on every string. `tested`: they agreed on all the strings
    that `basis` states. `refuted`: they differ on `model_counterexample`."""
    method: str
    basis: str
    """A sentence that says how it was proved, or what was tested and why there is no proof."""
    tested_strings: int = 0
    fidelity: float = 1.0
    """The share of the tested strings on which model and machine agree."""
    model_counterexample: Word | None = None
    agrees_to_length: int | None = None
    """Without a proof, the length up to which every string is known to agree, or -1."""
    certificate: Certificate | None = field(default=None, repr=False, compare=False)
    """With a proof, what `dmmkit.verify` checks."""
    model: Model | None = field(default=None, repr=False, compare=False)
    max_length: int | None = field(default=None, repr=False, compare=False)
    batch_size: int | None = field(default=None, repr=False, compare=False)
    """The bounds on what the model may be asked, for those who ask it more."""

    @cached_property
    def learned_states(self) -> int | None:
        """The size of the minimal machine, or None if it cannot be counted within the limits."""
        if isinstance(self.learned, Automaton):
            return minimize(self.learned).n_states
        with suppress(LimitError):
            return check(self.learned).minimal_states
        return None

    @property
    def formula(self) -> str | None:
        """Its equations, if they are short enough to read, with any window that they need."""
        function = self.learned
        if isinstance(function, Circuit):
            return text if len(text := str(function)) <= _FORMULA_CHARACTERS else None
        if not isinstance(function, MappingFunction) or not (formula := function.brief()):
            return None
        if "1" not in function.start:
            return formula
        depth = f"depth {function.depth} and " * (function.depth != function.order)
        return f"{formula}, with {depth}the start window {function.start}"

    @property
    def reach(self) -> str:
        """Without a proof, a sentence on how far the agreement holds."""
        word, length = self.model_counterexample, self.agrees_to_length
        if length is None or length < 0:
            return ""
        agreement = f"The model and the machine agree on every string up to length {length:,}"
        if word is None:
            return f"{agreement}."
        if len(word) == length + 1:
            return f"{agreement}, and first differ at length {len(word):,}."
        return f"{agreement}, and the shortest known difference has length {len(word):,}."

    def to_json(self) -> dict[str, object]:
        word, function = self.model_counterexample, self.learned
        keys: dict[str, object] = {
            "learned_states": self.learned_states,
            "evidence": self.evidence,
            "tested_strings": self.tested_strings,
            "fidelity": self.fidelity,
            "model_counterexample": None if word is None else list(word),
            "agrees_to_length": self.agrees_to_length,
            "method": self.method,
            "basis": self.basis,
        }
        if isinstance(function, MappingFunction):
            formula = function.brief(_FORMULA_CHARACTERS)
            keys |= {"formula": formula, "depth": function.depth, "start": function.start}
        elif isinstance(function, Circuit):
            keys["formula"] = self.formula
        return keys

    def __str__(self) -> str:
        if self.model_counterexample is not None:
            word = phrases.word_text(self.model_counterexample, _SHOWN_SYMBOLS)
            verdict = (
                f"the model and the machine differ on {word}, "
                f"and agreed on {phrases.percent_text(self.fidelity)} of the strings tested"
            )
        elif self.evidence == "proved":
            verdict = "the model and the machine agree on every string"
        else:
            verdict = f"the model and the machine agreed on {self.tested_strings:,} strings"
        lines = (
            self._machine_line(),
            f"Evidence: {self.evidence}; {verdict}. {self.basis}",
            self.reach,
        )
        return "\n".join(filter(None, lines))

    def _machine_line(self) -> str:
        if self.method == GIVEN:
            return _ANSWERS[self.evidence]
        size = self.learned_states
        states = "an unknown number of" if size is None else limits.count_text(size)
        formula = f", {self.formula}" if self.formula else ""
        return f"Extracted a machine of {states} state{'s' * (size != 1)}{formula}."
