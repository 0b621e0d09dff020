"""How many strings a uniform draw takes when the user does not say, and how long they are.

The answer depends on how the target is written. A Boolean function reads a window of its last
`depth` inputs, of which only some, its taps, matter. A circuit has delay lines and registers, and
gives traces, which have an output at each step. Those two are symbolic: their states are not
listed. A state machine needs strings long enough to take every transition and then tell the states
apart. The numbers below trade the chance of learning the target exactly against training time.
"""

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Alphabet
from dmmkit.experiments.sampling.population import Population

QUICK_STRINGS = 4000
"""Every learner trains quickly on this many strings."""
MERGING_STRINGS = 40_000
"""State merging is still quick on this many, so a state machine gets no fewer if it has them."""
_USUAL_FEWEST = 1024
"""Fewer strings than this would save no time that a user could notice."""
_MOST_STRINGS = 300_000
"""This caps the count for taps, symbols or states, to bound the time and memory of training."""
_MOST_SYMBOLS = 2**22
"""Long strings are fewer by default, so that a pass over them takes at most this many steps."""
FEWEST_STRINGS = 100
"""However long they are, there are this many, since an accuracy over fewer says little."""
_STRINGS_PER_STATE = 1500
"""Random strings reach some states seldom, so a state machine gets many for each."""
_STRINGS_PER_INPUT = 32
"""With this many for each delay or symbol, one that does not matter seldom seems to by chance."""
_STRINGS_PER_COMBINATION = 16
"""With this many for each combination of values of a function's taps, one is very seldom missed."""
_SHORTEST_TRACE = 16
"""Even a shallow circuit gets traces this long, so that its feedback has time to show."""
_TRACE_DEPTHS = 3
"""A trace fills the circuit's delay lines this many times, so most steps find them full."""
_DEEPEST_SEARCH = 64
"""States are sought only to this depth. A uniform string is unlikely to reach any deeper one."""
_LONGEST_LISTED = 20
"""This bounds the length of "all short strings" over one symbol, where they never grow many."""


def affordable(longest: int) -> int:
    """Return the most strings of this length that are drawn unasked."""
    return max(FEWEST_STRINGS, _MOST_SYMBOLS // max(longest, 1))


def count(target: Machine) -> int:
    """Return the default number of strings."""
    if (function := target.as_function()) is not None:
        depth = max(function.depth, 1)
        for_taps = _STRINGS_PER_COMBINATION * 2 ** len(function.taps)
        for_taps = min(for_taps, _MOST_STRINGS, affordable(depth))
        return max(_USUAL_FEWEST, _STRINGS_PER_INPUT * depth, for_taps)
    if target.is_symbolic:
        return max(_USUAL_FEWEST, min(_STRINGS_PER_INPUT * len(target.alphabet), _MOST_STRINGS))
    return min(max(MERGING_STRINGS, _STRINGS_PER_STATE * target.n_states), _MOST_STRINGS)


def length(target: Machine) -> int:
    """Return the default greatest length."""
    if (circuit := target.as_circuit()) is not None:
        memory = max(len(circuit.registers), *circuit.depths.values())
        return max(_SHORTEST_TRACE, _TRACE_DEPTHS * memory)
    if target.window is not None:
        return max(target.window, 1)
    machine = target.listed()
    reach = _transition_length(machine)
    separating = reach + _suffix_length(machine)
    # All the strings up to the first length train quickly, and all up to the second fit the count.
    quick = longest_within(machine.alphabet, QUICK_STRINGS)
    listable = longest_within(machine.alphabet, count(machine))
    # All short strings teach more than a few long ones, so long as they take every transition.
    if listable >= reach:
        return max(quick, min(separating + 1, listable))
    if not machine.is_acceptor:
        return separating + 1
    # Most drawn strings have the greatest length, so that must show both labels. Take the longest
    # at which the rarer label has at least a quarter of its best share.
    accepted = (machine.state_outputs == 1).astype(float)  # The share accepted from each state.
    rarer_share = []
    for _ in range(separating + 1):
        rarer_share.append(min(accepted[machine.start], 1 - accepted[machine.start]))
        accepted = accepted[machine.transitions].mean(axis=1)
    lengths = range(max(quick, reach - 1), separating + 1)
    enough = max((rarer_share[each] for each in lengths), default=0) / 4
    return max((each for each in lengths if rarer_share[each] >= enough), default=quick)


def longest_within(alphabet: Alphabet, n_strings: int) -> int:
    """Return the greatest length, from 1 up, to which there are at most `n_strings` strings."""
    lengths = range(2, _LONGEST_LISTED + 1)
    return max((n for n in lengths if Population(alphabet, 0, n).size <= n_strings), default=1)


def _transition_length(machine: Automaton) -> int:
    """Return the length within which strings take every transition, by breadth-first search."""
    table = machine.transitions  # It has a row for each state and a column for each symbol.
    seen, frontier, reach = np.zeros(len(table), bool), np.array([machine.start]), 0
    while frontier.size and reach < _DEEPEST_SEARCH:
        seen[frontier] = True
        successors = table[frontier]
        frontier = np.unique(successors[~seen[successors]])
        reach += 1
    return reach


def _suffix_length(machine: Automaton) -> int:
    """Return the length within which suffixes tell every two states apart.

    Moore's refinement splits the states by suffixes one symbol longer in each round. A state's
    signature is a hash of its own class and the classes that it leads to.
    """
    table = machine.transitions
    weights = np.random.default_rng(0).integers(2**62, size=table.shape[1] + 1)
    signatures = machine.outputs @ weights[: machine.outputs.shape[1]]
    n_classes, rounds = 0, -1  # The first pass splits by the outputs alone, and is round 0.
    while rounds < _DEEPEST_SEARCH:
        distinct, classes = np.unique(signatures, return_inverse=True)
        if len(distinct) == n_classes:
            break
        n_classes, rounds = len(distinct), rounds + 1
        signatures = np.column_stack([classes, classes[table]]) @ weights
    return rounds
