"""`check`: is a machine minimal, and if not, why."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from dmmkit import analysis, automata, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.memory import Definiteness, finite_memory_order
from dmmkit.analysis.minimize import bounds_text, is_circuit, smallest
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.analysis.verdict import AutomatonVerdict, FunctionVerdict, Verdict
from dmmkit.automata.machine import Machine
from dmmkit.errors import LimitError

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.automata.nfa import NFA
    from dmmkit.logic.function import MappingFunction

_NAMES_SHOWN = 8


@takes_reading
def check(
    machine: MachineLike, *, finite_memory: bool = False, **reading: Unpack[Reading]
) -> Verdict:
    """Whether a machine has the fewest states that give its outputs, wherever it gives them."""
    found = resolve.machine(machine, **reading)
    if not finite_memory:
        return _verdict(found)
    order = finite_memory_order(found)
    return replace(_verdict(found), memory_tested=True, finite_memory_order=order)


def _verdict(machine: Machine) -> Verdict:
    if resolve.is_function(machine):
        return _of_function(machine)
    if is_circuit(machine):
        return analysis.circuit_verdicts.check_circuit(machine)
    if isinstance(machine, automata.NFA):
        return _of_nfa(machine)
    return _of_automaton(machine.listed())


def _of_function(function: "MappingFunction") -> FunctionVerdict:
    failing = logic.groups.failing_groups(function)
    witness = logic.groups.first_group(failing)
    size = at_least = reason = None
    try:
        if function.has_dont_cares:
            found, at_least = smallest(function)
            size = found.n_states
            reason = None if at_least == size else bounds_text(at_least, size)
        else:
            size = at_least = logic.count.minimal_size(function)
    except LimitError as error:
        reason = str(error)
    free = function.dont_care
    return FunctionVerdict(
        machine=function,
        kind="function",
        states=function.n_states,
        minimal=witness is None,
        minimal_states=size,
        at_least=at_least,
        witness=witness,
        unreachable=0,
        definiteness=Definiteness(function.order) if free is None else None,
        reason=reason,
        depth=function.depth,
        failing_groups=0
        if witness is None
        else None
        if failing.built is None
        else failing.count_windows(),
        condition=failing,
        dont_cares=0 if free is None else logic.bdd.count(free, function.depth),
    )


def _of_automaton(machine: "Automaton") -> AutomatonVerdict:
    found = automata.dont_cares.fewest_states(machine)
    size, unreachable = found.machine.n_states, found.unreachable(machine.written_states)
    # Only an acceptor needs a state for what follows a missing transition.
    needed = machine.n_states if machine.kind == "dfa" else machine.written_states
    size, pair = min(size, needed), found.merging_pair(needed)
    return AutomatonVerdict(
        machine=machine,
        kind=machine.kind,
        states=machine.written_states - machine.added_by_fill,
        minimal=size == needed if found.exact or size < needed else None,
        minimal_states=size,
        at_least=found.at_least,
        witness=pair and (machine.names[pair[0]], machine.names[pair[1]]),
        unreachable=len(unreachable),
        unreachable_names=tuple(machine.names[state] for state in unreachable[:_NAMES_SHOWN]),
        definiteness=(
            None if machine.has_dont_cares else Definiteness(found.machine, machine, found.classes)
        ),
        reason=None if found.exact else bounds_text(found.at_least, size),
        has_dead_state=machine.kind == "dfa" and len(found.machine.dead_states) > 0,
    )


def _of_nfa(nfa: "NFA") -> AutomatonVerdict:
    (minimal, size), unreachable = smallest(nfa), nfa.unreachable_states()
    return AutomatonVerdict(
        machine=nfa,
        kind="nfa",
        states=nfa.written_states,
        minimal=None,
        minimal_states=size,
        at_least=size,
        witness=None,
        unreachable=len(unreachable),
        unreachable_names=tuple(nfa.names[state] for state in unreachable[:_NAMES_SHOWN]),
        definiteness=Definiteness(minimal),
        has_dead_state=len(minimal.dead_states) > 0,
    )
