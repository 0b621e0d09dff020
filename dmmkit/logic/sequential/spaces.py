"""Choosing the cheapest exact method for a circuit's state space.

A circuit of xors and nots goes to linear algebra, at any size. A small one gets a table of every
state. Any other is tried on binary decision diagrams (BDDs), and if those grow too large it gets a
table after all, provided that one fits. The result is a `Census`, which holds the counts of the
reachable and the needed states, or else the minimal machine itself.
"""

from math import ceil
from typing import TYPE_CHECKING

from dmmkit import automata, limits, logic
from dmmkit.errors import LimitError
from dmmkit.logic import bdd, sequential
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.census import OUTPUTS_PER_CELL, Census
from dmmkit.logic.sequential.symbolic import Symbolic

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.listing import Classes

# A table of this many transitions is listed and minimized in a fraction of a second.
_QUICK_TRANSITIONS = 2**21
# About this many transitions of a table are handled in the time that finds one state's class.
_TABLE_SPEED = 1024
TRIAL_SHARE = 1 / 32
"""The share of its limits that a method gets if another can take over: about half a second."""


def transitions(circuit: Circuit) -> int:
    return circuit.n_states << len(circuit.inputs)


def table_fits(circuit: Circuit) -> bool:
    """Whether a table of every state is within the limits."""
    cells_per_transition = 1 + ceil(len(circuit.outputs) / OUTPUTS_PER_CELL)  # 1 is the target.
    cells = transitions(circuit) * cells_per_transition
    return cells <= limits.TRANSITIONS.value and 1 << len(circuit.inputs) <= limits.ALPHABET.value


def can_list(circuit: Circuit) -> bool:
    """Whether that table fits and has one output for each transition, as a machine's must."""
    return table_fits(circuit) and len(circuit.outputs) <= OUTPUTS_PER_CELL


def is_small(circuit: Circuit) -> bool:
    return can_list(circuit) and transitions(circuit) <= _QUICK_TRANSITIONS


def census(circuit: Circuit) -> Census:
    if not circuit.stored:
        return Census(1, 1, None, None, frozenset(), 0)
    if affine := Affine.of(circuit):
        return affine.census()
    found = None if is_small(circuit) else _on_bdds(circuit, table_fits(circuit))
    return found[1] if found else sequential.explicit.Explicit(circuit).census()


def _on_bdds(circuit: Circuit, as_trial: bool) -> tuple[Symbolic, Census] | None:
    """Analyse a circuit on BDDs. A trial gets a share of the limits, and gives None on failure."""
    try:
        with bdd.limited(limits.PAIR_NODES):
            symbolic = Symbolic(circuit, TRIAL_SHARE if as_trial else 1)
            return symbolic, symbolic.census()
    except LimitError as error:
        if as_trial:
            return None
        raise LimitError(
            f"The circuit is not linear, and its {limits.count_text(transitions(circuit))} "
            f"transitions are too many to list. {error} To list them, raise "
            f"{limits.TRANSITIONS.variable}."
        ) from None


def minimal_automaton(circuit: Circuit) -> "Automaton":
    """List the minimal machine, by way of one state of each class where that is quicker."""
    if not circuit.stored:
        return automata.minimize.minimize(circuit.listed())
    if is_small(circuit) or (classes := _classes(circuit)) is None:
        return sequential.explicit.Explicit(circuit).minimal
    with bdd.limited(limits.PAIR_NODES):
        return automata.minimize.minimize(logic.listing.listed(circuit, classes))


def _classes(circuit: Circuit) -> "Classes | None":
    """Return a way to tell each state's class, or None if a table of every state is quicker."""
    if affine := Affine.of(circuit):
        size = affine.minimal_size()
        classes = logic.listing.affine_classes(circuit, size)
    elif found := _on_bdds(circuit, can_list(circuit)):
        size, classes = found[0].minimal_size(), found[0].classes
    else:
        return None
    edges = size << len(circuit.inputs)
    if can_list(circuit):
        return classes if edges * _TABLE_SPEED < transitions(circuit) else None
    limits.LISTED_ROWS.check(
        edges * logic.listing.TRANSITION_COST,
        f"The minimal machine has {limits.count_text(size)} states, too many to list",
    )
    return classes
