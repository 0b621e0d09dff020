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
from dmmkit_neural.lanes import padded
from dmmkit_neural.recurrent.layout import Matrix, WeightLayout

_FREE_UNITS = 8


def prior_machine(prior: object, alphabet: tuple[str, ...]) -> Automaton:
    machine = dmmkit.machine(prior)
    if not isinstance(machine, Automaton):
        machine = dmmkit.minimize(machine)
    machine.require_acceptor("can be a prior")
    if foreign := [symbol for symbol in machine.alphabet if symbol not in alphabet]:
        raise LearnerError(f"The prior reads the symbol {foreign[0]!r}, and the sample does not.")
    return machine


def units_for(machine: Automaton) -> int:
    return padded(machine.written_states + _FREE_UNITS)


def drive_for(states: int) -> float:
    """Tanh's argument at a high unit: enough that all the low units' leaks cannot turn one on."""
    return max(2.5, 1.5 + math.log(states) / 2)


def program(
    machine: Automaton, alphabet: tuple[str, ...], layout: WeightLayout, weights: Matrix
) -> None:
    """Overwrite the weights into the machine's units and into the readout."""
    count, blocks = machine.written_states, layout.blocks(weights)
    if count > layout.units:
        raise LearnerError(f"The prior has {count:,} states, so hidden must be at least as many.")
    strength = drive_for(count) / layout.slope
    low, span = layout.middle - layout.half, 2 * layout.half
    feedback = blocks["feedback"][:, :, :count]
    feedback[:] = blocks["readout"][:] = blocks["bias"][:count] = 0
    for symbol, targets in zip(machine.alphabet, machine.transitions[:count].T, strict=True):
        sources = np.flatnonzero(targets < count)
        feedback[alphabet.index(symbol), sources, targets[sources]] = 2 * strength / span
    blocks["drive"][:, :count] = -strength - low * feedback.sum(axis=1)
    blocks["start"][:count] = np.where(np.arange(count) == machine.start, strength, -strength)
    blocks["readout"][:count] = machine.accepting[:count] * 2 * strength / span
    blocks["threshold"][:] = -strength - low * blocks["readout"].sum()
