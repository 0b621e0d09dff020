"""Programming a DFA into a second-order network (after Omlin and Giles 1996).

Unit `i` is high while the machine is in state `i`, and low otherwise. A transition is one large
weight, from the unit of its source to that of its target, against a bias that holds units low.
Units beyond the machine's are free, and at first have no say. A transition that a partial machine
leaves out turns no unit on, so that the sample decides where it goes.
"""

import math

import numpy as np

import dmmkit
from dmmkit import Automaton, LearnerError
from dmmkit_neural.recurrent.layout import Matrix, WeightLayout
from dmmkit_neural.simd import padded

_FREE_UNITS = 8  # There are at least so many, in which to learn states that the prior lacks.


def prior_machine(prior: object, alphabet: tuple[str, ...]) -> Automaton:
    """Read the `prior` setting as a DFA. Listed states are kept as their author wrote them."""
    given = dmmkit.machine(prior)
    machine = (
        given.listed() if given.is_deterministic and not given.is_symbolic else given.minimal()
    )
    machine.require_acceptor("can be a prior")
    if foreign := [symbol for symbol in machine.alphabet if symbol not in alphabet]:
        raise LearnerError(f"The prior reads the symbol {foreign[0]!r}, and the sample does not.")
    return machine


def units_for(machine: Automaton) -> int:
    return padded(machine.written_states + _FREE_UNITS)


def high_input(states: int) -> float:
    """Return tanh's argument at a high unit: so large that all the low ones cannot flip it."""
    return max(2.5, 1.5 + math.log(states) / 2)


def program(
    machine: Automaton, alphabet: tuple[str, ...], layout: WeightLayout, weights: Matrix
) -> None:
    """Overwrite the weights into the machine's units and into the readout."""
    count, blocks = machine.written_states, layout.blocks(weights)
    if count > layout.units:
        raise LearnerError(f"The prior has {count:,} states, so hidden must be at least as many.")
    strength = high_input(count) / layout.slope
    low, span = layout.middle - layout.half, 2 * layout.half
    # A net input is -strength while every source is low, and +strength once one is high.
    feedback = blocks["feedback"][:, :, :count]
    feedback[:] = blocks["readout"][:] = blocks["bias"][:count] = 0
    for symbol, targets in zip(machine.alphabet, machine.written_transitions.T, strict=True):
        sources = np.flatnonzero(targets >= 0)
        feedback[alphabet.index(symbol), sources, targets[sources]] = 2 * strength / span
    blocks["drive"][:, :count] = -strength - low * feedback.sum(axis=1)
    blocks["start"][:count] = np.where(np.arange(count) == machine.start, strength, -strength)
    blocks["readout"][:count] = machine.accepting[:count] * 2 * strength / span
    blocks["threshold"][:] = -strength - low * blocks["readout"].sum()
