"""How many strings a uniform draw takes when the user does not say, and how long they are."""

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Alphabet
from dmmkit.experiments.sampling.population import Population
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction

SHORT_STRINGS = 4000
"""So many are quick for every learner."""
USUAL_MOST = 40_000
_MOST, _MOST_SYMBOLS = 300_000, 2**22
_STRINGS_A_STATE = 1500
_FEWEST, _STRINGS_A_TAP, _STRINGS_A_WINDOW = 1024, 32, 16
_SHORTEST_TRACE, _TRACE_DEPTHS = 16, 3
"""A trace should fill the delay lines a few times over."""
_DEEPEST_SEARCH = 64


def default_size(target: Machine) -> int:
    if isinstance(target, MappingFunction):
        # Enough to show that the idle taps are idle, and to see each setting of the others often.
        depth = max(target.depth, 1)
        windows = min(_STRINGS_A_WINDOW << len(target.taps), _MOST, _MOST_SYMBOLS // depth)
        return max(_FEWEST, _STRINGS_A_TAP * depth, windows)
    if isinstance(target, Automaton):
        return min(max(USUAL_MOST, _STRINGS_A_STATE * target.n_states), _MOST)
    return max(_FEWEST, min(_STRINGS_A_TAP * len(target.alphabet), _MOST))


def default_length(target: Machine) -> int:
    if isinstance(target, MappingFunction):
        return max(target.depth, 1)
    if isinstance(target, Circuit):
        return max(
            _SHORTEST_TRACE, _TRACE_DEPTHS * max(len(target.registers), *target.depths.values())
        )
    machine = target.listed()
    reach, rounds = _depths(machine)
    shortest, telling = longest_within(machine.alphabet, SHORT_STRINGS), reach + rounds
    listable = longest_within(machine.alphabet, default_size(machine))
    # All short strings teach more than a few long ones, so long as they take every transition.
    if listable >= reach:
        return max(shortest, min(telling + 1, listable))
    if machine.kind != "dfa":
        return telling + 1
    # Most drawn strings have the greatest length, so that must show both labels.
    rarer = _rarer_label_shares(machine, telling)
    lengths = range(telling, max(shortest, reach - 1) - 1, -1)
    enough = max((rarer[length] for length in lengths), default=0) / 4
    return next((length for length in lengths if rarer[length] >= enough), shortest)


def longest_within(alphabet: Alphabet, n_strings: int) -> int:
    """The length, from 1 to 20, up to which there are at most so many strings."""
    return 1 + sum(Population(alphabet, 0, length).size <= n_strings for length in range(2, 21))


def _rarer_label_shares(machine: Automaton, longest: int) -> list[float]:
    """For each length, the share of its strings that have the rarer label."""
    accepted, shares = (machine.state_outputs == 1).astype(float), []
    for _ in range(longest + 1):
        shares.append(min(accepted[machine.start], 1 - accepted[machine.start]))
        accepted = accepted[machine.transitions].mean(axis=1)
    return shares


def _depths(machine: Automaton) -> tuple[int, int]:
    """The lengths in which strings take every transition, and tell every two states apart."""
    table = machine.transitions
    seen, frontier, reach = np.zeros(len(table), bool), np.array([machine.start]), 0
    while frontier.size and reach < _DEEPEST_SEARCH:
        seen[frontier] = True
        frontier, reach = np.unique(table[frontier][~seen[table[frontier]]]), reach + 1
    weights = np.random.default_rng(0).integers(2**62, size=table.shape[1] + 1)
    signatures, n_classes, rounds = machine.outputs @ weights[: machine.outputs.shape[1]], 0, -1
    while rounds < _DEEPEST_SEARCH:  # Moore's refinement, on hashes.
        distinct, classes = np.unique(signatures, return_inverse=True)
        if len(distinct) == n_classes:
            break
        n_classes, rounds = len(distinct), rounds + 1
        signatures = np.column_stack([classes, classes[table]]) @ weights
    return reach, rounds
