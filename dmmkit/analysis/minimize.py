"""`minimize`, and which old states each new one holds."""

import warnings
from typing import TYPE_CHECKING, TypeGuard, Unpack

from dmmkit import automata, limits, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.naming import MOST_NAMED, merged_names
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError, unknown

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.automata.dont_cares import Reduction
    from dmmkit.logic.circuit import Circuit
    from dmmkit.logic.function import MappingFunction

_DEEPEST_LISTED = 16  # A deeper function's windows are merged before they are listed.


@takes_reading
def minimize(
    machine: MachineLike,
    *,
    kind: str | None = None,
    keep_names: bool = False,
    **reading: Unpack[Reading],
) -> "Automaton":
    """The minimal complete machine. Without don't-cares, equal behaviour gives an equal result.

    States are numbered breadth first from the start, and symbols are sorted. With `keep_names` each
    is named for the old states that it holds. `kind` makes it a `mealy` or a `moore` machine. If a
    limit ends the search among don't-cares, a warning gives the bounds of the result's size.
    """
    found = of_kind(resolve.machine(machine, **reading), kind)
    if keep_names:
        (minimal, at_least, *_), members = reduction(found)
        minimal = minimal.named(merged_names(members))
    else:
        minimal, at_least = smallest(found)
    if at_least < minimal.n_states:
        warnings.warn(bounds_text(at_least, minimal.n_states), stacklevel=3)
    return minimal


def as_kind(machine: Machine, kind: str | None) -> Machine:
    if kind is None:
        return machine
    if (wanted := str(kind).lower()) not in ("mealy", "moore"):
        raise UsageError(unknown("kind of machine", kind, ("mealy", "moore")))
    recode = automata.recode
    return (recode.as_mealy if wanted == "mealy" else recode.as_moore)(machine.listed())


def of_kind(machine: Machine, kind: str | None) -> Machine:
    """`as_kind`, for minimizing next.

    A Mealy machine is minimized first: the output that a Moore start takes depends on the edges
    that enter it, and a poor choice would cost a state.
    """
    if kind is None or machine.has_dont_cares:
        return as_kind(machine, kind)
    if machine.kind == "mealy" or machine.written_states > MOST_NAMED:
        machine = minimize(machine, keep_names=machine.written_states <= MOST_NAMED)
    return as_kind(machine, kind)


def smallest(machine: Machine) -> tuple["Automaton", int]:
    """The smallest machine found, and a number of states that none can do without."""
    if machine.has_dont_cares:
        found = automata.dont_cares.fewest_states(specification(machine))
        return found.machine, found.at_least
    if resolve.is_function(machine):
        minimal = logic.build.minimal_automaton(machine)
    elif is_circuit(machine):
        minimal = logic.sequential.spaces.minimal_automaton(machine)
    else:
        minimal = automata.minimize.minimize(machine.listed())
    return minimal, minimal.n_states


def is_circuit(machine: Machine) -> "TypeGuard[Circuit]":
    return not machine.is_listed and machine.kind == "mealy"


def specification(machine: Machine) -> "Automaton":
    """A listed machine with the same outputs and the same don't-cares, in any number of states."""
    if not resolve.is_function(machine) or machine.depth <= _DEEPEST_LISTED:
        return machine.listed()
    ones = logic.build.minimal_automaton(machine.filled(0))
    free = logic.build.minimal_automaton(open_windows(machine))
    return automata.product.product(ones, free, lambda one, is_free: one - is_free)


def open_windows(function: "MappingFunction") -> "MappingFunction":
    """The function that is 1 on another's don't-cares."""
    return function.filled(0) ^ function.filled(1)


def bounds_text(at_least: int, found: int) -> str:
    return (
        f"The fewest states are from {at_least:,} to {found:,}. A limit ended the search: "
        f"{limits.COVER_STEPS.variable} bounds its work, and {limits.PAIRS.variable} and "
        f"{limits.COVER_CELLS.variable} the machine's size."
    )


@takes_reading
def merged_states(machine: MachineLike, **reading: Unpack[Reading]) -> list[list[str]]:
    """For each state of the minimal machine, the names of the old states that it stands for.

    An NFA's state may be in several lists, and so may one with don't-cares.
    """
    return reduction(resolve.machine(machine, **reading))[1]


def reduction(machine: Machine) -> tuple["Reduction", list[list[str]]]:
    """`smallest` and `merged_states` at once. It lists the old states, which `smallest` may not."""
    if not isinstance(machine, automata.NFA):
        listed = machine.listed()
        found, names = automata.dont_cares.fewest_states(listed), listed.names
        # After a missing transition anything goes, and no state stands for that.
        n_states = listed.n_states if listed.kind == "dfa" else listed.written_states
        return found, [[names[s] for s in each if s < n_states] for each in found.cover()]
    listed, subsets = automata.nfa.subsets(machine)
    found = automata.dont_cares.fewest_states(listed)
    held = (sorted({state for s in each for state in subsets[s]}) for each in found.cover())
    return found, [[machine.names[s] for s in each if s < machine.written_states] for each in held]
