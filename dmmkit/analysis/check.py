"""`check`: is a machine minimal, and if not, why."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from dmmkit.analysis import resolve
from dmmkit.analysis.memory import Definiteness, definiteness_of, finite_memory_order
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.analysis.verdict import AutomatonVerdict, FunctionVerdict, Verdict
from dmmkit.errors import LimitError

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.function import MappingFunction

_NAMES_SHOWN = 8


@takes_reading
def check(
    machine: MachineLike, *, finite_memory: bool = False, **reading: Unpack[Reading]
) -> Verdict:
    """Whether a machine has the fewest possible states. Options are those of `dmmkit.machine`."""
    found: Any = resolve.machine(machine, **reading)
    if resolve.is_function(found):
        verdict: Verdict = _check_function(found)
    else:
        verdict = _check_nfa(found) if found.kind == "nfa" else _check_automaton(found)
    if finite_memory:
        return replace(verdict, memory_tested=True, finite_memory_order=finite_memory_order(found))
    return verdict


def _check_function(function: "MappingFunction") -> FunctionVerdict:
    from dmmkit.logic import bdd, groups
    from dmmkit.logic.count import minimal_size

    failing = groups.failing_groups(function)
    witness = groups.first_group(failing)
    try:
        size, reason = minimal_size(function), None
    except LimitError as error:
        size, reason = None, str(error)
    return FunctionVerdict(
        machine=function,
        kind="function",
        states=function.n_states,
        minimal=witness is None,
        minimal_states=size,
        witness=witness,
        unreachable=0,
        definiteness=Definiteness(function.order),
        reason=reason,
        depth=function.depth,
        failing_groups=failing.count_windows(),
        condition=failing,
        dont_cares=0
        if function.dont_care is None
        else bdd.count(function.dont_care, function.depth),
        minimal_filling=groups.has_minimal_filling(function),
    )


def _check_automaton(machine: "Automaton") -> AutomatonVerdict:
    import numpy as np

    from dmmkit.automata.minimize import UNREACHABLE, first_members, minimize_with_classes

    minimal, classes = minimize_with_classes(machine)
    unreachable = np.flatnonzero(classes[: machine.written_states] == UNREACHABLE)
    witness = None
    if minimal.n_states < np.count_nonzero(classes != UNREACHABLE):
        first = first_members(classes, minimal.n_states)[classes]
        second = int(np.argmax((first != np.arange(len(first))) & (classes != UNREACHABLE)))
        witness = machine.names[first[second]], machine.names[second]
    return AutomatonVerdict(
        machine=machine,
        kind=machine.kind,
        states=machine.written_states,
        minimal=minimal.n_states == machine.n_states,
        minimal_states=minimal.n_states,
        witness=witness,
        unreachable=len(unreachable),
        unreachable_names=tuple(machine.names[state] for state in unreachable[:_NAMES_SHOWN]),
        definiteness=definiteness_of(minimal, machine, classes),
        has_dead_state=len(minimal.dead_states) > 0,
    )


def _check_nfa(nfa: Any) -> AutomatonVerdict:
    from dmmkit.automata.minimize import minimize
    from dmmkit.automata.nfa import determinize

    own = nfa
    minimal = minimize(determinize(own))
    unreachable = [own.names[state] for state in own.unreachable_states()]
    return AutomatonVerdict(
        machine=nfa,
        kind="nfa",
        states=nfa.written_states,
        minimal=None,
        minimal_states=minimal.n_states,
        witness=None,
        unreachable=len(unreachable),
        unreachable_names=tuple(unreachable[:_NAMES_SHOWN]),
        definiteness=definiteness_of(minimal),
        has_dead_state=len(minimal.dead_states) > 0,
    )
