"""The picture of a machine that nobody has chosen options for: quick at any size."""

from collections.abc import Sequence
from typing import Any

from dmmkit.analysis import resolve
from dmmkit.drawing.layout.debruijn import SYMMETRIC_DEPTH
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.ring import ring
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group
from dmmkit.drawing.walkers import Walker

_LABELLED_STATES, _LABELLED_TRANSITIONS = 60, 640
_RING_STATES, _RING_TRANSITIONS = 2048, 8192
_SMALL = 32


def glance(machine: Walker) -> Group:
    """A labelled diagram, or a ring, or at last the neighbourhood of the start."""
    transitions = machine.size * len(machine.alphabet)
    if machine.size <= _LABELLED_STATES and transitions <= _LABELLED_TRANSITIONS:
        return state_picture(diagrams.whole(machine))
    if machine.size <= _RING_STATES and transitions <= _RING_TRANSITIONS:
        return ring(diagrams.whole(machine))
    radius = 2 if len(machine.alphabet) <= 3 else 1
    return state_picture(diagrams.around(machine, machine.start, radius))


def compact(machines: Sequence[Any]) -> list[Any]:
    """Machines of the same behaviour that draw better: functions lose their idle depth, and deep
    ones give way to their minimal machines if those are small."""
    if all(map(resolve.is_function, machines)):
        depth = max(function.order for function in machines)
        machines = [function.with_window(depth) for function in machines]
        if depth < SYMMETRIC_DEPTH:
            return machines
    smaller = [_minimal_if_small(m) if resolve.is_function(m) else m for m in machines]
    return list(machines) if None in smaller else smaller


def _minimal_if_small(function: Any) -> Any:
    from dmmkit.logic.build import minimal_within

    if function.order >= _SMALL:  # A machine that is definite of order d has more than d states.
        return None
    minimal = minimal_within(function, _SMALL, _SMALL * _SMALL)
    return (
        function.with_window(function.order)
        if minimal and minimal.n_states == 1 << function.order
        else minimal
    )
