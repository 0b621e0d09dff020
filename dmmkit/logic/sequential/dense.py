"""A circuit's states, all listed: for those that have too little structure for anything else."""

from functools import cached_property

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.definite import definite_order
from dmmkit.automata.minimize import UNREACHABLE, first_members, minimize_with_classes
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.listing import Codes, every_state
from dmmkit.logic.sequential.system import Census, by_preference
from dmmkit.logic.signals import Signal


class Dense:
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
        """Fold the table over each bit in turn, where no two different classes would meet."""
        kept = list(self.circuit.stored)
        for signal in reversed(by_preference(self.circuit.stored)):
            if len(classes) < 2 * n_classes:
                break
            low, high = classes.reshape(1 << kept.index(signal), 2, -1).swapaxes(0, 1)
            if ((low == high) | (low == UNREACHABLE) | (high == UNREACHABLE)).all():
                classes = np.maximum(low, high).ravel()
                kept.remove(signal)
        return frozenset(self.circuit.stored).difference(kept)


def _may_be_definite(machine: Automaton) -> bool:
    """In a definite machine each word leaves exactly one state where it is. Few others pass."""
    states = np.arange(machine.n_states, dtype=np.int32)
    low, high = machine.transitions[:, 0], machine.transitions[:, -1]
    return all(np.count_nonzero(after == states) == 1 for after in (low, high)) and all(
        np.count_nonzero(then[first] == states) == 1 for first, then in ((low, low), (low, high))
    )
