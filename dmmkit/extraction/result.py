"""An extracted machine, with the evidence that the model computes it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from dmmkit import limits
from dmmkit.analysis.check import check
from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Word
from dmmkit.logic.function import MappingFunction
from dmmkit.support import phrases
from dmmkit.support.notebook import Displayable

Evidence = Literal["proved", "tested", "refuted"]
_SHOWN_SYMBOLS = 80


@dataclass(frozen=True)
class Extraction(Displayable):
    learned: Automaton | MappingFunction
    """A mapping function, or a minimal automaton."""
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

    @cached_property
    def learned_states(self) -> int | None:
        """The size of the minimal machine, or None if it cannot be counted within the limits."""
        if isinstance(self.learned, Automaton):
            return self.learned.n_states
        return check(self.learned).minimal_states

    def to_json(self) -> dict[str, Any]:
        word = self.model_counterexample
        return {
            "learned_states": self.learned_states,
            "evidence": self.evidence,
            "tested_strings": self.tested_strings,
            "fidelity": self.fidelity,
            "model_counterexample": None if word is None else list(word),
            "method": self.method,
            "basis": self.basis,
        }

    def __str__(self) -> str:
        size = self.learned_states
        states = "an unknown number of" if size is None else limits.count_text(size)
        machine = f"a machine of {states} state{'s' * (size != 1)}"
        if isinstance(self.learned, MappingFunction) and (formula := self.learned.brief()):
            machine += f", {formula}"
        if self.model_counterexample is not None:
            word = phrases.word_text(self.model_counterexample, _SHOWN_SYMBOLS)
            verdict = (
                f"the model and the machine differ on {word}, "
                f"and agreed on {math.floor(self.fidelity * 1e4) / 100:g}% of the strings tested"
            )
        elif self.evidence == "proved":
            verdict = "the model and the machine agree on every string"
        else:
            verdict = f"the model and the machine agreed on {self.tested_strings:,} strings"
        return f"Extracted {machine}.\nEvidence: {self.evidence}; {verdict}. {self.basis}"
