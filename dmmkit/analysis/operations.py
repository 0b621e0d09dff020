"""New machines from old: Boolean operations, and moving outputs between states and transitions.

An *acceptor* accepts or rejects each word. A *function* is an acceptor whose answer depends only on
its *window*, which is its last few inputs; its *start window* stands for those before the first.
Two functions combine into a function, with no state listed. Other acceptors combine by the product
construction, which visits each pair of states that they reach together.
"""

import operator
from collections.abc import Callable
from typing import Unpack

from dmmkit.analysis import pairing, resolve
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata import pairs, recode
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.errors import MachineError


def union(first: MachineLike, second: MachineLike) -> Machine:
    """Make an acceptor of the words that either of two acceptors accepts.

    Parameters
    ----------
    first, second : Machine, str or path
        Acceptors without don't-cares, as anything that `dmmkit.machine` takes.

    Returns
    -------
    Machine
        A function if both are functions whose start windows agree, and otherwise a minimal DFA.

    Raises
    ------
    MachineError
        If either is no acceptor, has don't-cares, or marks no start.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> dmmkit.union("regex:a+", "regex:a*b").predict(["aa", "ab", "ba"]).tolist()
    [True, True, False]
    """
    return _combined(first, second, operator.or_)


def intersection(first: MachineLike, second: MachineLike) -> Machine:
    """Make an acceptor of the words that both of two acceptors accept.

    Parameters
    ----------
    first, second : Machine, str or path
        Acceptors without don't-cares, as anything that `dmmkit.machine` takes.

    Returns
    -------
    Machine
        A function if both are functions whose start windows agree, and otherwise a minimal DFA.

    Raises
    ------
    MachineError
        If either is no acceptor, has don't-cares, or marks no start.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> print(dmmkit.intersection("u0 + u1", "~u1"))
    u0 ~u1
    """
    return _combined(first, second, operator.and_)


def difference(first: MachineLike, second: MachineLike) -> Machine:
    """Make an acceptor of the words that `first` accepts and `second` does not.

    Parameters
    ----------
    first, second : Machine, str or path
        Acceptors without don't-cares, as anything that `dmmkit.machine` takes.

    Returns
    -------
    Machine
        A function if both are functions whose start windows agree, and otherwise a minimal DFA.

    Raises
    ------
    MachineError
        If either is no acceptor, has don't-cares, or marks no start.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> dmmkit.run(dmmkit.difference("regex:a*", "regex:aaa+")).words
    ['', 'a', 'aa']
    """
    return _combined(first, second, lambda ours, theirs: ours & ~theirs)


def _combined(first: MachineLike, second: MachineLike, apply: Callable) -> Machine:
    """Combine two acceptors by an operator that works on functions and on arrays of bits alike."""
    machines = pairing.pair(first, second)
    for machine in machines:
        machine.require_acceptor("have Boolean operations")
        machine.require_specified()
    one, other = (machine.as_function() for machine in machines)
    if one is not None and other is not None and one.shares_start(other):
        return apply(one, other)
    left, right = (each.minimal() if each.is_symbolic else each.listed() for each in machines)
    return pairs.product(left, right, apply).minimal()


def complement(machine: MachineLike) -> Machine:
    """Make an acceptor of the words over a machine's alphabet that it rejects.

    Parameters
    ----------
    machine : Machine, str or path
        An acceptor without don't-cares, as anything that `dmmkit.machine` takes.

    Returns
    -------
    Machine
        A function for a function, and otherwise a DFA.

    Raises
    ------
    MachineError
        If it is no acceptor, or has don't-cares.

    Examples
    --------
    >>> dmmkit.complement("tomita-4").accepts("1000")
    True
    """
    found = resolve.machine(machine)
    found.require_acceptor("have a complement")
    found.require_specified()
    function = found.as_function()
    return recode.complement(found.listed()) if function is None else ~function


@takes_reading
def de_bruijn(function: MachineLike, **reading: Unpack[Reading]) -> Automaton:
    """List a function's shift-register machine, which has a state for each window of inputs.

    Parameters
    ----------
    function : MappingFunction, str or path
        A function of a window, as anything that `dmmkit.machine` takes.
    **reading
        The options of `dmmkit.machine`.

    Returns
    -------
    Automaton
        Its states are named by their windows, oldest input first.

    Raises
    ------
    MachineError
        If it is no function of a window.
    LimitError
        If the windows are too many to list.

    Examples
    --------
    >>> list(dmmkit.de_bruijn("u0 u1").names)
    ['00', '01', '10', '11']
    """
    found = resolve.machine(function, **reading)
    if found.window is None or not found.is_acceptor:
        raise MachineError("Only a function has a de Bruijn automaton. `formula` may find one.")
    return found.listed()


def as_mealy(machine: MachineLike) -> Automaton:
    """Make a Mealy machine, in which each transition gives the output of the state that it enters.

    Parameters
    ----------
    machine : Machine, str or path
        Anything that `dmmkit.machine` takes. An acceptor's outputs are 1 and 0.

    Returns
    -------
    Automaton

    Raises
    ------
    MachineError
        If it is an event machine.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> dmmkit.as_mealy("u0 u1").run("0110")
    ['0', '0', '1', '0']
    """
    return recode.as_mealy(resolve.machine(machine).listed())


def as_moore(machine: MachineLike) -> Automaton:
    """Make a Moore machine that gives the same output after each symbol.

    Parameters
    ----------
    machine : Machine, str or path
        Anything that `dmmkit.machine` takes.

    Returns
    -------
    Automaton
        A Mealy machine's states are split by the outputs with which they are entered.

    Raises
    ------
    MachineError
        If it is an event machine.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> dmmkit.as_moore(dmmkit.Automaton.mealy([[0, 0]], [["a", "b"]]))
    <Moore machine: 2 states over {0, 1}>
    """
    return recode.as_moore(resolve.machine(machine).listed())
