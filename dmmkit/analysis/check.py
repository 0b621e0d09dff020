"""`check`: whether a machine is minimal, and if not, why.

A state machine is minimized, and its size compared with the result's. A function of a window is
judged on its binary decision diagram (BDD), with no state listed: it is minimal exactly when its
oldest input always changes the output. Circuits are judged in `circuit_verdicts.py`. An *event
machine* has no accepting state and no output, so only its unreachable and stuck states are found.

A *window* is the last few inputs, and a function has a state for each. A *group* is two windows
that differ only in the oldest input. It *fails*, and they can merge, unless one gives 0 and one 1.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from dmmkit import analysis, automata, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.memory import Definiteness, finite_memory_order
from dmmkit.analysis.minimize import bounds_text, smallest
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.analysis.verdict import (
    NAMES_SHOWN,
    AutomatonVerdict,
    EventVerdict,
    FunctionVerdict,
    Verdict,
)
from dmmkit.automata.machine import Machine
from dmmkit.errors import LimitError

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.automata.nfa import NFA
    from dmmkit.logic.function import MappingFunction


@takes_reading
def check(
    machine: MachineLike, *, finite_memory: bool = False, **reading: Unpack[Reading]
) -> Verdict:
    """Decide whether a machine has the fewest states that give its outputs.

    Don't-cares count as free: a smaller machine may give anything there.

    Parameters
    ----------
    machine : Machine, str or path
        Anything that `dmmkit.machine` takes.
    finite_memory : bool, default False
        Also find how many recent inputs and outputs fix the state.
    **reading
        The options of `dmmkit.machine`.

    Returns
    -------
    Verdict
        Its `minimal` is the answer, and its `witness` names two states that can merge. For an
        event machine it has `unreachable_names`, and `stuck`: the states with no way out.

    Raises
    ------
    DmmkitError
        If the machine cannot be read. With `finite_memory`, also as in `finite_memory_order`.

    Examples
    --------
    >>> print(dmmkit.check(dmmkit.Automaton([[1, 1], [0, 0]], [True, True])))
    Not minimal: the state machine has 2 states, and 1 would do.
    States q0 and q1 can merge: no input tells them apart.
    """
    found = resolve.machine(machine, **reading)
    if not finite_memory:
        return _verdict(found)
    order = finite_memory_order(found)
    return replace(_verdict(found), memory_tested=True, finite_memory_order=order)


def _verdict(machine: Machine) -> Verdict:
    if machine.is_event_machine:
        return _of_event_machine(machine)
    if (function := machine.as_function()) is not None:
        return _of_function(function)
    if (circuit := machine.as_circuit()) is not None:
        return analysis.circuit_verdicts.check_circuit(circuit)
    if (nfa := machine.as_nfa()) is not None:
        return _of_nfa(nfa)
    return _of_automaton(machine.listed())


def _of_function(function: "MappingFunction") -> FunctionVerdict:
    # This is 1 on each setting of the newer inputs for which the oldest one does not matter.
    failing = logic.groups.failing_groups(function)
    witness = logic.groups.first_group(failing)
    n_failing: int | None = 0
    if witness is not None:
        # If no BDD was `built`, a SAT solver found the witness and cannot count.
        n_failing = None if failing.built is None else failing.count_windows()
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
    free = function.dont_care  # A BDD of the windows whose value is left open, or None.
    return FunctionVerdict(
        machine=function,
        kind="function",
        states=function.n_states,
        minimal=witness is None,
        minimal_states=size,
        at_least=at_least,
        witness=witness,
        definiteness=Definiteness(function.order) if free is None else None,
        reason=reason,
        depth=function.depth,
        failing_groups=n_failing,
        condition=failing,
        dont_cares=0 if free is None else logic.bdd.count(free, function.depth),
    )


def _of_automaton(machine: "Automaton") -> AutomatonVerdict:
    found = automata.dont_cares.fewest_states(machine)  # A limit may leave it not `exact`.
    own_size = machine.counted_states  # With the dead state that a partial acceptor is given.
    size = min(found.machine.n_states, own_size)
    unreachable, pair = found.unreachable(machine.written_states), found.merging_pair(own_size)
    is_decided = found.exact or size < own_size
    definiteness = Definiteness(found.machine, written=machine, classes=found.classes)
    return AutomatonVerdict(
        machine=machine,
        kind=machine.kind,
        states=machine.written_states - machine.added_by_fill,  # `--fill` may have added a state.
        minimal=size == own_size if is_decided else None,
        minimal_states=size,
        at_least=found.at_least,
        witness=pair and (machine.names[pair[0]], machine.names[pair[1]]),
        unreachable=len(unreachable),
        unreachable_names=tuple(machine.names[state] for state in unreachable[:NAMES_SHOWN]),
        definiteness=None if machine.has_dont_cares else definiteness,
        reason=None if found.exact else bounds_text(found.at_least, size),
        has_dead_state=machine.is_acceptor and len(found.machine.dead_states) > 0,
    )


def _of_event_machine(machine: Machine) -> EventVerdict:
    unreachable, stuck = automata.events.unreachable_and_stuck(machine)
    return EventVerdict(
        machine=machine,
        kind=machine.kind,
        states=machine.written_states,
        unreachable=len(unreachable),
        unreachable_names=unreachable,
        stuck=stuck,
    )


def _of_nfa(nfa: "NFA") -> AutomatonVerdict:
    """An NFA is never called minimal or not. Its verdict gives the size of its minimal DFA."""
    minimal, unreachable = nfa.minimal(), nfa.unreachable_states
    return AutomatonVerdict(
        machine=nfa,
        kind="nfa",
        states=nfa.written_states,
        minimal_states=minimal.n_states,
        at_least=minimal.n_states,
        unreachable=len(unreachable),
        unreachable_names=tuple(nfa.names[state] for state in unreachable[:NAMES_SHOWN]),
        definiteness=Definiteness(minimal),
        has_dead_state=len(minimal.dead_states) > 0,
    )
