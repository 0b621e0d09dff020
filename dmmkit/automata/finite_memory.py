"""Kohavi's finite-memory order: how many recent inputs and outputs fix the state?

In the testing graph a pair of different states leads to another on each symbol for which both give
the same output. The memory is finite when that graph has no cycle, and its order is the number of
pairs on the longest path. The graph is peeled layer by layer, in O(kn²) time and O(n²) memory.
"""

import numpy as np

from dmmkit import limits
from dmmkit.automata import input_vectors
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.recode import as_mealy
from dmmkit.support.kernels import kernel


def finite_memory_order(machine: Automaton) -> int | None:
    """The order of a minimal machine, or None if its memory is not finite."""
    n_pairs = machine.n_states * (machine.n_states - 1) // 2
    limits.PAIRS.check(n_pairs, "The finite-memory test needs {} pairs of states")
    (machine,) = input_vectors.tables(machine)
    layers = _layers(machine.transitions, as_mealy(machine).outputs, np.zeros(n_pairs, np.int32))
    return None if layers < 0 else layers


@kernel(interpret_small=True)
def _layers(table: Table, outputs: Table, entering: Table) -> int:
    """Count the layers of the testing graph, or give -1 if it has a cycle.

    `entering` starts as zeros, and counts the edges into each pair. A layer is the pairs that no
    edge enters once the earlier layers are gone.
    """
    n_states, n_symbols = table.shape
    for high in range(n_states):
        for low in range(high):
            for symbol in range(n_symbols):
                one, other = table[high, symbol], table[low, symbol]
                if one != other and outputs[high, symbol] == outputs[low, symbol]:
                    entering[_pair(one, other)] += 1
    queue, queued = np.empty((len(entering), 2), np.int32), 0
    for high in range(n_states):
        for low in range(high):
            if entering[_pair(high, low)] == 0:
                queue[queued, 0], queue[queued, 1] = high, low
                queued += 1
    layers = done = 0
    while done < queued:
        layers, layer_end = layers + 1, queued
        for each in range(done, layer_end):
            first, second = queue[each, 0], queue[each, 1]
            for symbol in range(n_symbols):
                one, other = table[first, symbol], table[second, symbol]
                if one != other and outputs[first, symbol] == outputs[second, symbol]:
                    entering[_pair(one, other)] -= 1
                    if entering[_pair(one, other)] == 0:
                        queue[queued, 0], queue[queued, 1] = one, other
                        queued += 1
        done = layer_end
    return layers if done == len(entering) else -1


@kernel
def _pair(one: int, other: int) -> np.int64:
    """The position of an unordered pair of different states in a triangular array."""
    high = np.int64(max(one, other))
    return high * (high - 1) // 2 + min(one, other)
