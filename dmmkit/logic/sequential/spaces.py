"""A circuit's census and its minimal machine, each by the cheapest method that gives it."""

from typing import TYPE_CHECKING

from dmmkit import automata, limits, logic
from dmmkit.errors import LimitError
from dmmkit.logic import bdd, sequential
from dmmkit.logic.circuit import FIELD, Circuit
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


def can_merge(circuit: Circuit) -> bool:
    """Whether a table of every state fits. Each transition has a target and fields of outputs."""
    cells = transitions(circuit) * (1 + -(-len(circuit.outputs) // FIELD))
    return cells <= limits.TRANSITIONS.value and 1 << len(circuit.inputs) <= limits.ALPHABET.value


def can_list(circuit: Circuit) -> bool:
    """Whether that table is also the circuit's machine."""
    return can_merge(circuit) and len(circuit.outputs) <= FIELD


def is_small(circuit: Circuit) -> bool:
    return can_list(circuit) and transitions(circuit) <= _QUICK_TRANSITIONS


def census(circuit: Circuit) -> Census:
    if not circuit.stored:
        return Census(1, 1, None, None, frozenset(), 0)
    if affine := Affine.of(System.of(circuit)):
        return affine.census()
    found = None if is_small(circuit) else _on_bdds(circuit, can_merge(circuit))
    return found[1] if found else sequential.dense.Dense(circuit).census()


def _on_bdds(circuit: Circuit, as_trial: bool) -> tuple[Symbolic, Census] | None:
    """None if a trial fails."""
    try:
        with bdd.limited(limits.PAIR_NODES):
            symbolic = Symbolic(System.of(circuit), TRIAL_SHARE if as_trial else 1)
            return symbolic, symbolic.census()
    except LimitError as error:
        if as_trial:
            return None
        raise LimitError(
            f"The circuit is not linear, and its {limits.count_text(transitions(circuit))} "
            f"transitions are too many to list ({limits.TRANSITIONS.variable}). {error}"
        ) from None


def minimal_automaton(circuit: Circuit) -> "Automaton":
    if not circuit.stored:
        return automata.minimize.minimize(circuit.listed())
    if is_small(circuit) or (classes := _classes(circuit)) is None:
        return sequential.dense.Dense(circuit).minimal
    with bdd.limited(limits.PAIR_NODES):
        return automata.minimize.minimize(logic.listing.listed(circuit, classes))


def _classes(circuit: Circuit) -> "Classes | None":
    """The way to list one state of each class, or None if a table of every state is quicker."""
    if affine := Affine.of(System.of(circuit)):
        size = affine.census().minimal
        classes = logic.listing.responses(circuit, size)
    elif found := _on_bdds(circuit, can_list(circuit)):
        size, classes = found[1].minimal, logic.listing.by_name(found[0].class_of)
    else:
        return None
    edges = size << len(circuit.inputs)
    if can_list(circuit):
        return classes if edges * _TABLE_SPEED < transitions(circuit) else None
    limits.LISTED_ROWS.check(
        edges * logic.listing.ROWS_PER_STEP,
        f"The minimal machine has {limits.count_text(size)} states, too many to list",
    )
    return classes
