"""A circuit's census and its minimal machine, each by the cheapest method that gives it."""

from typing import TYPE_CHECKING

from dmmkit import automata, limits, logic
from dmmkit.errors import LimitError
from dmmkit.logic import bdd, sequential
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.symbolic import Symbolic
from dmmkit.logic.sequential.system import Census, System

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.listing import Classes

_QUICK_TRANSITIONS = 2**21  # They are listed and minimized in a fraction of a second.
_TABLE_SPEED = 1024  # So many transitions are tabled and minimized while one class is looked up.
TRIAL_SHARE = 1 / 32
"""Of the limits on BDDs, where listing can take over: a wasted trial costs half a second."""


def transitions(circuit: Circuit) -> int:
    return circuit.n_states << len(circuit.inputs)


def can_list(circuit: Circuit, most: int | None = None) -> bool:
    """A Mealy machine's table is twice the size of an acceptor's."""
    widest = 1 << max(len(circuit.inputs), len(circuit.outputs))
    most = min(most or limits.TRANSITIONS.value, limits.TRANSITIONS.value // 2)
    return transitions(circuit) <= most and widest <= limits.ALPHABET.value


def is_small(circuit: Circuit) -> bool:
    return can_list(circuit, _QUICK_TRANSITIONS)


def census(circuit: Circuit) -> Census:
    if not circuit.stored:
        return Census(1, 1, None, None, frozenset(), 0)
    if affine := Affine.of(System.of(circuit)):
        return affine.census()
    found = _on_bdds(circuit)
    return found[1] if found else sequential.dense.Dense(circuit).census()


def _on_bdds(circuit: Circuit) -> tuple[Symbolic, Census] | None:
    """None if the states are better listed."""
    if is_small(circuit):
        return None
    try:
        with bdd.limited(limits.PAIR_NODES):
            symbolic = Symbolic(System.of(circuit), TRIAL_SHARE if can_list(circuit) else 1)
            return symbolic, symbolic.census()
    except LimitError as error:
        if can_list(circuit):
            return None
        raise LimitError(
            f"The circuit is not linear, and its {limits.count_text(transitions(circuit))} "
            f"transitions are too many to list ({limits.TRANSITIONS.variable}). {error}"
        ) from None


def minimal_automaton(circuit: Circuit) -> "Automaton":
    """Past a quick table of every state, only one state of each class is ever listed."""
    if not circuit.stored:
        return automata.minimize.minimize(circuit.listed())
    classes: Classes | None = None
    if not is_small(circuit):
        if affine := Affine.of(System.of(circuit)):
            size = affine.census().minimal
            classes = logic.listing.responses(circuit, size)
        elif found := _on_bdds(circuit):
            size, classes = found[1].minimal, logic.listing.by_name(found[0].class_of)
    if classes is not None:
        edges = size << len(circuit.inputs)
        if not can_list(circuit):
            what = f"The minimal machine has {limits.count_text(size)} states, too many to list"
            limits.LISTED_ROWS.check(
                edges * logic.listing.ROWS_PER_STEP, f"{what} (`check` counts)"
            )
        if not can_list(circuit) or edges * _TABLE_SPEED < transitions(circuit):
            with bdd.limited(limits.PAIR_NODES):
                return automata.minimize.minimize(logic.listing.listed(circuit, classes))
    return sequential.dense.Dense(circuit).minimal
