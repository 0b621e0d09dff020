"""The picture of a machine that nobody has chosen options for: quick at any size."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmmkit import logic
from dmmkit.analysis import resolve
from dmmkit.automata.machine import Machine
from dmmkit.drawing.layout.debruijn import SYMMETRIC_DEPTH
from dmmkit.drawing.machine_graph import MachineGraph
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.ring import ring
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group

if TYPE_CHECKING:
    from dmmkit.logic.function import MappingFunction

_LABELLED_STATES, _LABELLED_TRANSITIONS = 60, 4096
_RING_STATES, _RING_TRANSITIONS = 2048, 8192
_SMALL = 32  # States of a minimal machine that is worth drawing in place of a deep function.


def overview(machine: MachineGraph) -> Group:
    """A labelled diagram, or a ring, or at last the neighbourhood of the start."""
    transitions = machine.n_moves
    if machine.size <= _LABELLED_STATES and transitions <= _LABELLED_TRANSITIONS:
        return state_picture(diagrams.whole(machine))
    if machine.size <= _RING_STATES and transitions <= _RING_TRANSITIONS:
        return ring(diagrams.whole(machine))
    radius = 2 if len(machine.alphabet) <= 3 else 1
    return state_picture(diagrams.around(machine, machine.start, radius))


def simplified(machines: Sequence[Machine]) -> list[Machine]:
    """Machines of the same behaviour that draw better.

    Functions lose their idle depth, and deep ones give way to their minimal machines if those are
    all small.
    """
    if any(machine.has_dont_cares for machine in machines):
        return [*machines]
    functions = [machine for machine in machines if resolve.is_function(machine)]
    if len(functions) == len(machines):
        depth = max(function.order for function in functions)
        machines = [function.with_window(depth) for function in functions]
        if depth < SYMMETRIC_DEPTH:
            return [*machines]
    smaller = [_minimal_if_small(m) if resolve.is_function(m) else m for m in machines]
    found = [machine for machine in smaller if machine is not None]
    return found if len(found) == len(machines) else [*machines]


def _minimal_if_small(function: "MappingFunction") -> Machine | None:
    if function.order >= _SMALL:  # A machine that is definite of order d has more than d states.
        return None
    minimal = logic.build.minimal_within(function, _SMALL, _SMALL * _SMALL)
    keeps_windows = minimal is not None and minimal.n_states == 1 << function.order
    return function.with_window(function.order) if keeps_windows else minimal
