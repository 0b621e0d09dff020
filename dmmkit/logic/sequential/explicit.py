"""Analysing a circuit by a table of all its states, when it has too little structure for more.

State `i` is the one whose stored bits spell `i` in binary. The table is minimized like any other
machine's, which gives each state its *class*: its state in the minimal machine, or `UNREACHABLE`.
Time and memory grow with 2^(stored bits + inputs).
"""

from functools import cached_property

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.definite import definite_order
from dmmkit.automata.minimize import UNREACHABLE, first_members, minimize_with_classes
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.listing import every_state
from dmmkit.logic.sequential.census import Census, by_preference
from dmmkit.logic.signals import Signal
from dmmkit.logic.simulation import Codes


class Explicit:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit

    @cached_property
    def _minimized(self) -> tuple[Automaton, Codes]:
        return minimize_with_classes(every_state(self.circuit))

    @property
    def minimal(self) -> Automaton:
        return self._minimized[0]

    def census(self) -> Census:
        minimal, classes = self._minimized
        reached, mergeable = classes != UNREACHABLE, None
        if (reachable := int(np.count_nonzero(reached))) > minimal.n_states:
            # The witness is a state that is not the first of its class, with the one that is.
            first = first_members(classes, minimal.n_states)[classes]
            second = np.argmax(reached & (first != np.arange(len(classes), dtype=np.int32)))
            mergeable = self._name(first[second]), self._name(second)
        return Census(
            reachable=reachable,
            minimal=minimal.n_states,
            mergeable=mergeable,
            unreached=None if reached.all() else self._name(reached.argmin()),
            spare=self._spare(classes, minimal.n_states),
            definite_order=definite_order(minimal) if _may_be_definite(minimal) else None,
        )

    def _name(self, state: np.integer) -> str:
        return f"{state:0{len(self.circuit.stored)}b}"

    def _spare(self, classes: Codes, n_classes: int) -> frozenset[Signal]:
        """Drop bits greedily. A bit can go if states that differ only in it share a class."""
        kept = list(self.circuit.stored)
        for signal in reversed(by_preference(self.circuit.stored)):
            if len(classes) < 2 * n_classes:  # Fewer bits could not tell all the classes apart.
                break
            low, high = classes.reshape(1 << kept.index(signal), 2, -1).swapaxes(0, 1)
            if ((low == high) | (low == UNREACHABLE) | (high == UNREACHABLE)).all():
                classes = np.maximum(low, high).ravel()  # UNREACHABLE is below every class.
                kept.remove(signal)
        return frozenset(self.circuit.stored).difference(kept)


def _may_be_definite(machine: Automaton) -> bool:
    """Rule out, cheaply, most machines whose state is not fixed by their last few inputs.

    In a definite machine, each word leaves exactly one state where it is. Four words are tried.
    """
    states = np.arange(machine.n_states, dtype=np.int32)
    low, high = machine.transitions[:, 0], machine.transitions[:, -1]

    def fixes_one_state(targets: Codes) -> bool:
        return np.count_nonzero(targets == states) == 1

    if not (fixes_one_state(low) and fixes_one_state(high)):
        return False
    return fixes_one_state(low[low]) and fixes_one_state(high[low])
