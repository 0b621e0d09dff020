"""Turning an automaton on 0 and 1 into a Boolean function of its last few inputs.

That is possible if the machine is *definite*: some number of recent inputs, its order, fixes its
state. The function's binary decision diagram (BDD) is built from the newest input back. At each
length, every state has the BDD of the strings that lead from it to an output of 1, and the BDDs of
one length are made from those of the length before. The cost is order × states.

The function's *start window* is the inputs that it assumes before a string begins, oldest first,
and must be chosen so that short strings get the automaton's answers too.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.definite import definite_order, endless_loop
from dmmkit.automata.minimize import minimize
from dmmkit.data.alphabets import BINARY
from dmmkit.errors import MachineError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.tables import branch_on
from dmmkit.support import phrases


@bdd.limited()
def function_of(machine: Automaton) -> MappingFunction:
    """Find the function of least depth that gives the machine's output on every string."""
    if set(machine.alphabet) != set(BINARY) or not set(machine.output_alphabet) <= set(BINARY):
        raise MachineError(
            "A mapping function needs the inputs and outputs 0 and 1, but this machine reads "
            f"{phrases.alphabet_text(machine.alphabet)} and gives "
            f"{phrases.alphabet_text(machine.output_alphabet)}."
        )
    minimal = minimize(machine)
    order = definite_order(minimal)
    if order is None:
        _, loop = endless_loop(minimal)
        raise MachineError(
            "The machine is not definite, so no function of its recent inputs gives it: two of "
            f"its states stay apart however often {phrases.word_text(loop)} is read."
        )
    limits.DEPTH.check(order, "The machine depends on its last {} inputs")
    # A Mealy machine's output depends on its state and on one more input.
    depth = order + 1 if minimal.outputs_on_transitions else order
    values = next(islice(strings_by_length(minimal, ones_of(minimal)), depth, None))
    # The start window must be a word that leads to the start state.
    is_start = np.arange(minimal.n_states) == minimal.start
    starts = next(islice(strings_by_length(minimal, is_start), order, None))
    function = MappingFunction.from_bdd(values)
    if not starts.satisfiable():
        raise MachineError(
            "The machine is definite, but no start window gives its behaviour on short strings, as "
            f"no input leads back to its start. On strings of length {max(order, function.depth)} "
            f"or more its output is {function.brief() or 'a function with no short formula'}."
        )
    window = "0" + bdd.least_window(starts, order)  # A Mealy machine never reads the added 0.
    return function.with_window(start=window[len(window) - function.depth :])


def ones_of(machine: Automaton) -> NDArray[np.bool_]:
    """Mark the states whose output is 1 or, in a Mealy machine, the transitions on 0 and on 1."""
    ones = np.array([output == "1" for output in machine.output_alphabet])[machine.outputs]
    if machine.outputs_on_transitions:
        return ones[:, list(map(machine.alphabet.index, BINARY))]
    return ones[:, 0]


def strings_by_length(machine: Automaton, marked: NDArray[np.bool_]) -> Iterator[Bdd]:
    """For the lengths 0, 1, 2, …, yield the BDD of the strings that end in a marked state.

    If `marked` has a column for each symbol, yield the strings that end on a marked transition.
    """
    low, high = (machine.transitions[:, machine.alphabet.index(symbol)] for symbol in BINARY)
    # State s has the BDD nodes[codes[s]], and `branch_on` puts a new, older input on top of each.
    codes, nodes = marked.astype(np.int64), [bdd.constant(False), bdd.constant(True)]
    on_transitions = marked.ndim == 2
    if on_transitions:
        yield nodes[0]  # The empty string takes no transition.
        codes, nodes = branch_on(0, codes[:, 0], codes[:, 1], nodes)
    for delay in count(1 if on_transitions else 0):
        yield nodes[codes[machine.start]]
        codes, nodes = branch_on(delay, codes[low], codes[high], nodes)
