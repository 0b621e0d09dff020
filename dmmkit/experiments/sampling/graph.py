"""A target as the two tables that the draws which look inside it need."""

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
class Graph:
    """A minimal machine, with its states in breadth-first order. A don't-care is an output here."""

    _minimal: Automaton
    """Each of its outputs is named by a number, or by `MISSING`."""

    @classmethod
    def of(cls, machine: Automaton) -> "Graph":
        kind: Kind = "mealy" if machine.kind == "mealy" else "moore"
        # Open bits count as 0, as learners are taught them.
        _, codes = np.unique(examples(machine.output_alphabet), return_inverse=True)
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
        return self._minimal.transitions

    @property
    def is_mealy(self) -> bool:
        return self._minimal.kind == "mealy"

    @cached_property
    def outputs(self) -> NDArray[np.int32]:
        """As `Automaton.outputs`: one column, or in a Mealy machine one for each symbol."""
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
        return self._codes[self._minimal.final_outputs(strings)]

    @cached_property
    def _codes(self) -> NDArray[np.int32]:
        return np.array([*map(int, self._minimal.output_alphabet), MISSING], np.int32)
