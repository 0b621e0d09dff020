"""`minimize` and `merged_states`, for every type of machine.

A *don't-care* is an output that a machine leaves open. A machine without any has one minimal form,
which the machine itself finds. With don't-cares the problem is NP-complete, so the search may end
at a limit with a small machine and a lower bound.
"""

import warnings
from typing import TYPE_CHECKING, Unpack

from dmmkit import automata, limits
from dmmkit.analysis import resolve
from dmmkit.analysis.naming import MOST_NAMED, merged_names
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data.symbol_sets import example_of
from dmmkit.errors import UsageError, unknown

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.automata.dont_cares import Reduction


@takes_reading
def minimize(
    machine: MachineLike,
    *,
    kind: str | None = None,
    keep_names: bool = False,
    **reading: Unpack[Reading],
) -> "Automaton":
    """Find the complete machine with the fewest states that gives the same outputs.

    Its states are numbered breadth first and its symbols are sorted. So, without don't-cares,
    machines that behave alike give equal results.

    Parameters
    ----------
    machine : Machine, str or path
        Anything that `dmmkit.machine` takes.
    kind : {"mealy", "moore"}, optional
        Make the result a machine of this kind.
    keep_names : bool, default False
        Name each new state for the old states that it holds.
    **reading
        The options of `dmmkit.machine`.

    Returns
    -------
    Automaton

    Raises
    ------
    MachineError
        If it is an event machine.
    LimitError
        If the states that must be listed are too many.

    Warns
    -----
    UserWarning
        If a limit ends the search among don't-cares. The warning gives bounds on the least size.

    Examples
    --------
    >>> dmmkit.minimize("u0 u1")
    <DFA: 3 states over {0, 1}>
    >>> dmmkit.minimize("u0 u1", kind="mealy")
    <Mealy machine: 2 states over {0, 1}>
    """
    given = resolve.machine(machine, **reading)
    found = of_kind(given, kind)
    if keep_names:
        reduced, members = reduction(found)
        minimal, at_least = reduced.machine.named(merged_names(members)), reduced.at_least
    else:
        minimal, at_least = smallest(found)
    if at_least < minimal.n_states:
        # The caller is three levels up, past the wrapper that `takes_reading` adds.
        warnings.warn(bounds_text(at_least, minimal.n_states), stacklevel=3)
    return with_signals_of(given, minimal)


@takes_reading
def merged_states(machine: MachineLike, **reading: Unpack[Reading]) -> list[list[str]]:
    """List the old states that each state of the minimal machine stands for.

    Parameters
    ----------
    machine : Machine, str or path
        Anything that `dmmkit.machine` takes.
    **reading
        The options of `dmmkit.machine`.

    Returns
    -------
    list of lists of str
        The names of old states. A state of an NFA, or one with don't-cares, may be in several.

    Raises
    ------
    MachineError
        If it is an event machine.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> dmmkit.merged_states("u0 u1")
    [['00', '10'], ['01'], ['11']]
    """
    _, members = reduction(resolve.machine(machine, **reading))
    return members


def as_kind(machine: Machine, kind: str | None) -> Machine:
    """The machine as a `mealy` or a `moore` machine, or unchanged if `kind` is None."""
    if kind is None:
        return machine
    if (wanted := str(kind).lower()) not in ("mealy", "moore"):
        raise UsageError(unknown("kind of machine", kind, ("mealy", "moore")))
    convert = automata.recode.as_mealy if wanted == "mealy" else automata.recode.as_moore
    return convert(machine.listed())


def of_kind(machine: Machine, kind: str | None) -> Machine:
    """Convert a machine as `as_kind` does, so that minimizing it next gives the fewest states.

    A Mealy machine is minimized before it is converted. The output of the Moore machine's start
    depends on the edges that enter it, and a poor choice would cost a state. A large machine is
    minimized first too, which saves listing its states.
    """
    if kind is not None and not machine.has_dont_cares:
        is_large = machine.written_states > MOST_NAMED
        if machine.outputs_on_transitions or is_large:
            machine = minimize(machine, keep_names=not is_large)
    return as_kind(machine, kind)


def smallest(machine: Machine) -> tuple["Automaton", int]:
    """The smallest machine that was found, and a lower bound on the size of any."""
    if machine.has_dont_cares:
        found = automata.dont_cares.fewest_states(machine.specification())
        return found.machine, found.at_least
    minimal = machine.minimal()
    return minimal, minimal.n_states


def reduction(machine: Machine) -> tuple["Reduction", list[list[str]]]:
    """The smallest machine found, and the names of the old states in each of its states.

    This lists the old states, which `smallest` avoids for a function or a circuit.
    """
    listed, written_names_of = machine.listed_with_origins()
    found = automata.dont_cares.fewest_states(listed)
    return found, [written_names_of(old_states) for old_states in found.cover()]


def with_signals_of(given: Machine, minimal: "Automaton") -> "Automaton":
    """Keep a machine's signals and ports, unless its kind, and so its timing, has changed."""
    if minimal.kind != given.kind or not (given.input_names or given.design):
        return minimal
    return minimal.with_signals(given.input_names, given.output_names, given.design)


def named_as_in(minimal: "Automaton", design: Machine) -> "Automaton":
    """Name each state of a design's minimal machine for the first of its states that is reached.

    A *design* is a circuit from a hardware file. Its other states, perhaps many, are never listed.
    """
    queue, reached = [minimal.start], {minimal.start: design.start}
    for state in queue:
        for move in minimal.moves(state):
            if isinstance(move.target, int) and move.target not in reached:
                reached[move.target] = design.step(reached[state], example_of(move.symbol))
                queue.append(move.target)
    return minimal.named(design.name(reached[state]) for state in range(minimal.n_states))


def bounds_text(at_least: int, found: int) -> str:
    return (
        f"The fewest states are from {at_least:,} to {found:,}. A limit ended the search, "
        "which would take too long or too much memory. "
        f"{limits.COVER_STEPS.variable} bounds its work, and {limits.PAIRS.variable} and "
        f"{limits.COVER_CELLS.variable} the machine's size."
    )
