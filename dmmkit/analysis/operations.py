"""New machines from old: Boolean operations, and moving outputs between states and transitions."""

import operator
from collections.abc import Callable
from typing import Unpack

from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import smallest
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata import recode, sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.product import product
from dmmkit.errors import MachineError


def union(first: MachineLike, second: MachineLike) -> Machine:
    return _combined(first, second, operator.or_)


def intersection(first: MachineLike, second: MachineLike) -> Machine:
    return _combined(first, second, operator.and_)


def difference(first: MachineLike, second: MachineLike) -> Machine:
    """The strings that `first` accepts and `second` does not."""
    return _combined(first, second, lambda ours, theirs: ours & ~theirs)


def complement(machine: MachineLike) -> Machine:
    """The other strings over the machine's own alphabet."""
    found = resolve.machine(machine)
    found.require_acceptor("have a complement")
    found.require_specified()
    if resolve.is_function(found):
        return ~found
    listed = found.listed()
    if listed.input_bits:
        rest = listed.output_alphabet, listed.given_start, listed.given_names
        edges, outputs = listed.completed_edges, 1 - listed.state_outputs
        return sparse.assembled("dfa", listed.n_states, edges, outputs, *rest)
    return listed.changed(outputs=1 - listed.outputs, added_dead=False)


def _combined(first: MachineLike, second: MachineLike, apply: Callable) -> Machine:
    """A function from two functions whose starts agree, and otherwise a minimal automaton.

    `apply` combines two functions, or two arrays of bits.
    """
    one, other = both = resolve.pair(first, second)
    for machine in both:
        machine.require_acceptor("have Boolean operations")
        machine.require_specified()
    if resolve.is_function(one) and resolve.is_function(other) and one.shares_start(other):
        return apply(one, other)
    left, right = (each.listed() if each.is_listed else smallest(each)[0] for each in both)
    return smallest(product(left, right, apply))[0]


@takes_reading
def de_bruijn(function: MachineLike, **reading: Unpack[Reading]) -> Automaton:
    """A function's shift-register machine, whose states are named by their windows."""
    found = resolve.machine(function, **reading)
    if not resolve.is_function(found):
        raise MachineError("Only a function has a de Bruijn automaton. `formula` may find one.")
    return found.listed()


def as_mealy(machine: MachineLike) -> Automaton:
    """The same states, with each transition giving the output of the state that it enters."""
    return recode.as_mealy(resolve.listed(machine))


def as_moore(machine: MachineLike) -> Automaton:
    """A Moore machine with the same output after each symbol."""
    return recode.as_moore(resolve.listed(machine))
