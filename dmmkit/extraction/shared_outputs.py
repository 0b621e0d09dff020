"""Compare a model with a machine that has only some of its output signals.

Tests simply ignore the other output bits. A proof is about a whole model, though. So the model's
whole machine is extracted and proved, and its shared outputs are then compared exactly.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.analysis.differences import difference
from dmmkit.automata.automaton import MISSING
from dmmkit.automata.machine import Machine, Words
from dmmkit.data.alphabets import Word
from dmmkit.data.strings import Strings
from dmmkit.extraction import hidden
from dmmkit.extraction.judge import Hypothesis
from dmmkit.extraction.prove.certify import Attempt
from dmmkit.extraction.result import GIVEN, Extraction
from dmmkit.models import answers
from dmmkit.models.computed import NetworkBase
from dmmkit.models.protocols import Model


class SharedOutputs(NetworkBase):
    """A model whose outputs are vectors of bits, with only the bits at `places` kept."""

    def __init__(self, whole: Model, places: Sequence[int]) -> None:
        self.whole, self.places = whole, places
        self.alphabet, self.mealy = tuple(whole.alphabet), answers.kind_of(whole) == "mealy"
        self.classes = tuple(sorted(set(map(self._kept, answers.classes_of(whole)))))

    def _kept(self, output: str) -> str:
        return "".join(output[place] for place in self.places)

    def _recoded(self, outputs: Sequence[str]) -> NDArray[np.int32]:
        """Map whole outputs to positions in `classes`. A last entry maps MISSING (-1) to itself."""
        return np.array([*(self.classes.index(self._kept(each)) for each in outputs), MISSING])

    def scores(self, strings: Words) -> NDArray[np.floating]:
        given = answers.outputs(self.whole, Strings.of(strings, self.alphabet))
        kept = self._recoded(answers.classes_of(self.whole))[given]
        return (kept[:, None] == np.arange(len(self.classes))).astype(float)

    def hypothesis(
        self, machine: Machine, whole: Extraction
    ) -> tuple[Hypothesis, tuple[Word, ...]]:
        """Return `machine` as a hypothesis, and words to test first. `whole` is for all outputs."""
        own: Machine  # This is the extracted machine, with only the shared outputs.
        if (circuit := whole.learned.as_circuit()) is not None:
            names = [circuit.output_names[place] for place in self.places]
            own = circuit.with_ports(circuit.inputs, names)
        else:
            listed = whole.learned.listed()
            outputs = self._recoded(listed.output_alphabet)[listed.outputs]
            outputs = outputs if listed.outputs_on_transitions else outputs[:, 0]
            own = hidden.model_machine(self, listed.transitions, outputs, start=listed.start or 0)
        differing = difference(own, machine).counterexample
        hints = tuple(word for word in (differing, whole.model_counterexample) if word is not None)
        attempt = Attempt("There is no proof of the machine of all the model's outputs.")
        if differing is not None:
            attempt = Attempt("The machine of all the model's outputs differs from this one.")
        elif whole.certificate is not None:
            basis = "The certificate is for the machine of all the model's outputs."
            attempt = Attempt(f"{basis} {whole.basis}", whole.certificate)
        return Hypothesis(machine, method=GIVEN, attempt=attempt), hints
