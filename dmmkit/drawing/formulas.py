"""Brings machines that may be given by formulas into the form that makes the best picture.

A function reads a window of the recent bits of one input, whose length is its depth. Its order is
the length that it really needs. A circuit has equations over named signals, and may store bits.
A machine `is_symbolic` if it is one of those two, and not a list of states. Once a function's
window has `LONGEST_WINDOW` bits or more, its diagram is large, and a minimal machine may be better.
"""

from collections.abc import Sequence
from typing import cast

import dmmkit
from dmmkit import analysis, logic
from dmmkit.automata.machine import Machine
from dmmkit.drawing.layout.places import LONGEST_WINDOW

_FEW_STATES = 32  # A minimal machine this small is still easy to read.


def on_same_inputs(first: Machine, second: Machine) -> tuple[Machine, Machine]:
    """Two machines with their signals matched by name, or two functions with equal windows."""
    if first.is_symbolic or second.is_symbolic:
        first, second, *_ = analysis.circuit_pairs.side_by_side(first, second)
    one, other = first.as_function(), second.as_function()
    if one is None or other is None:
        return first, second
    depth = max(one.depth, other.depth)
    return one.with_window(depth), other.with_window(depth)


def simplified(machines: Sequence[Machine]) -> list[Machine]:
    """Machines of the same behaviour that make better state diagrams.

    Functions lose the old inputs that they ignore. Deep ones give way to their minimal machines,
    if those are all small.
    """
    if any(machine.has_dont_cares for machine in machines):
        return [*machines]
    functions = [each for machine in machines if (each := machine.as_function()) is not None]
    if len(functions) == len(machines):
        depth = max(function.order for function in functions)
        machines = [function.with_window(depth) for function in functions]
        if depth < LONGEST_WINDOW:
            return [*machines]
    smaller = [each for each in map(_minimal_if_small, machines) if each is not None]
    return smaller if len(smaller) == len(machines) else [*machines]


def _minimal_if_small(machine: Machine) -> Machine | None:
    if (function := machine.as_function()) is None:
        return machine
    if function.order >= _FEW_STATES:  # To remember an input for d steps takes over d states.
        return None
    minimal = logic.build.minimal_within(function, max_states=_FEW_STATES, max_steps=_FEW_STATES**2)
    if minimal is not None and minimal.n_states == 1 << function.order:
        return function.with_window(function.order)  # Nothing merged, so windows still name them.
    return minimal


def as_formulas(machine: Machine) -> Machine:
    """A function or a circuit: the machine itself, or what `formula` finds for its states."""
    if machine.is_symbolic:
        return machine
    machine.require_specified()
    return dmmkit.formula(machine).function


def as_table(machine: Machine) -> "dmmkit.Combinational | None":
    """The machine if it is a truth table, which may have don't-cares and has no written gates."""
    circuit = machine.as_circuit()
    return cast("dmmkit.Combinational", circuit) if circuit and circuit.functions else None
