"""`AutomatonModel`: the model of any learner whose result is a machine."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmmkit.analysis.minimize import minimize
from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import Sample
from dmmkit.errors import LearnerError
from dmmkit.models.computation import Arrays
from dmmkit.models.protocols import History, Words


@dataclass(frozen=True)
class AutomatonModel:
    automaton: Automaton
    learner: str
    history: History | None = None

    @classmethod
    def of(
        cls,
        transitions: NDArray[np.integer],
        outputs: NDArray[np.integer],
        sample: Sample,
        learner: str,
        history: History | None = None,
    ) -> "AutomatonModel":
        """The minimal machine of the sample's kind and alphabet, from a table that starts at 0.

        `outputs` are positions in `sample.classes`: one for each state, or for traces one for each
        transition. Only an acceptor may have transitions of -1, which reject.
        """
        if sample.kind == "dfa":
            machine = Automaton(transitions, outputs, 0, sample.alphabet, partial=True)
        else:
            build = Automaton.mealy if sample.kind == "mealy" else Automaton.moore
            machine = build(transitions, np.array(sample.classes)[outputs], 0, sample.alphabet)
        return cls(minimize(machine), learner, history)

    @property
    def alphabet(self) -> Alphabet:
        return self.automaton.alphabet

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        """A bool for each word, or from a Moore or Mealy machine the name of its last output."""
        if self.automaton.kind == "dfa":
            return self.automaton.predict(strings)
        names = np.array([*self.automaton.output_alphabet, ""])  # For a Mealy's empty string.
        return names[self.automaton.final_outputs(strings)]

    def to_arrays(self) -> tuple[dict[str, object], Arrays]:
        machine = self.automaton
        data: dict[str, object] = {"alphabet": list(machine.alphabet), "start": machine.start}
        if machine.kind == "dfa":
            return data, {"transitions": machine.transitions, "accepting": machine.accepting}
        data |= {"kind": machine.kind, "classes": list(machine.output_alphabet)}
        return data, {"transitions": machine.transitions, "outputs": machine.outputs}

    @classmethod
    def restored(cls, data: Mapping[str, object], arrays: Arrays, learner: str) -> "AutomatonModel":
        """The reverse of `to_arrays`, for a learner's `restore`."""
        kind, start, alphabet = data.get("kind", "dfa"), data["start"], data["alphabet"]
        if kind not in ("dfa", "moore", "mealy"):
            raise LearnerError(f"The model has the unknown kind {kind!r:.20}.")
        if not (isinstance(start, int) and isinstance(alphabet, list)):
            raise LearnerError("The model's start or alphabet is malformed.")
        table = arrays["transitions"]
        if kind == "dfa":
            return cls(Automaton(table, arrays["accepting"], start, alphabet), learner)
        names, codes = np.array(data["classes"], str), arrays["outputs"]
        if codes.dtype.kind != "i" or not np.isin(codes, range(len(names))).all():
            raise LearnerError("The model's outputs are not positions among its classes.")
        outputs = names[codes.astype(np.intp)]
        if kind == "mealy":
            return cls(Automaton.mealy(table, outputs, start, alphabet), learner)
        return cls(Automaton.moore(table, outputs.ravel(), start, alphabet), learner)
