"""`TargetTables`: a target machine as two arrays, its transitions and the label after each.

The draws that look inside the target (balanced, covering and adversarial) all work on this form,
whether the target is an acceptor, a Moore machine or a Mealy machine. A string's label is its last
output, as a number, or `MISSING` for a don't-care. Making the table costs one minimization.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Kind
from dmmkit.automata.minimize import minimize
from dmmkit.data.alphabets import Alphabet, examples
from dmmkit.data.strings import Strings


@dataclass(frozen=True, eq=False)
class TargetTables:
    """A minimal machine, with its states in breadth-first order."""

    _minimal: Automaton
    """Its outputs are named by their labels, so a don't-care is minimized as one more output."""

    @classmethod
    def of(cls, machine: Automaton) -> "TargetTables":
        kind: Kind = "mealy" if machine.outputs_on_transitions else "moore"
        # An output with open bits, such as `1-0`, counts as `100`, as learners are taught it.
        _, codes = np.unique(examples(machine.output_alphabet), return_inverse=True)
        # Every output moves up by one, to leave position 0 for the don't-cares. Those are
        # `MISSING`, which is -1, and so index the entry that is appended.
        outputs = np.append(codes + 1, 0).astype(np.int32)[machine.outputs]
        names = tuple(map(str, range(MISSING, outputs.max(initial=0))))
        table, start, alphabet = machine.transitions, machine.start, machine.alphabet
        return cls(minimize(Automaton.unchecked(table, outputs, start, alphabet, kind, names)))

    @property
    def alphabet(self) -> Alphabet:
        return self._minimal.alphabet

    @property
    def start(self) -> int:
        return self._minimal.start

    @property
    def table(self) -> NDArray[np.int32]:
        """The next state, by state and symbol."""
        return self._minimal.transitions

    @property
    def is_mealy(self) -> bool:
        return self._minimal.outputs_on_transitions

    @cached_property
    def outputs(self) -> NDArray[np.int32]:
        """The labels by state: one column, or in a Mealy machine a column for each symbol."""
        return self._codes[self._minimal.outputs]

    @cached_property
    def after(self) -> NDArray[np.int32]:
        """The label of a string that ends with each transition."""
        return self.outputs if self.is_mealy else self.outputs[self.table, 0]

    @property
    def first(self) -> int:
        """The label of the empty string."""
        return MISSING if self.is_mealy else int(self.outputs[self.start, 0])

    def labels(self, strings: Strings) -> NDArray[np.int32]:
        """Return the label of each string."""
        return self._codes[self._minimal.final_outputs(strings)]

    @cached_property
    def _codes(self) -> NDArray[np.int32]:
        """The label for each of the minimal machine's outputs, and last that for `MISSING` (-1)."""
        return np.array([*map(int, self._minimal.output_alphabet), MISSING], np.int32)
