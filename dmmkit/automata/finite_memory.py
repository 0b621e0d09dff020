"""Kohavi's finite-memory order: how many recent inputs and outputs fix the state?

The nodes of the *testing graph* are the pairs of different states. A pair leads to the pair of its
successors on each symbol for which both states give the same output. The memory is finite when that
graph has no cycle, and its order is the number of pairs on the longest path. The graph is taken
apart layer by layer, in O(kn²) time and O(n²) memory for k symbols and n states.
"""

import numpy as np

from dmmkit import limits
from dmmkit.automata import input_vectors
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.recode import as_mealy
from dmmkit.support.kernels import kernel


def finite_memory_order(machine: Automaton) -> int | None:
    """The order of a minimal machine with no don't-cares, or None if its memory is not finite."""
    n_pairs = machine.n_states * (machine.n_states - 1) // 2
    limits.PAIRS.check(n_pairs, "The finite-memory test needs {} pairs of states")
    (machine,) = input_vectors.tables(machine)  # Of wide input vectors, a few stand for all.
    entering = np.zeros((machine.n_states, machine.n_states), np.int32)
    layers = _layers(machine.transitions, as_mealy(machine).outputs, entering)
    return None if layers < 0 else layers


@kernel(interpret_small=True)
def _layers(table: Table, outputs: Table, entering: Table) -> int:
    """Count the layers of the testing graph, or give -1 if it has a cycle.

    `entering[high, low]` starts as zero, and counts the edges into a pair. A layer is the pairs
    that no edge enters once the earlier layers are gone. The diagonal is written but never read.
    """
    n_states, n_symbols = table.shape
    for high in range(n_states):
        for low in range(high):
            for symbol in range(n_symbols):
                if outputs[high, symbol] == outputs[low, symbol]:
                    one, other = table[high, symbol], table[low, symbol]
                    entering[max(one, other), min(one, other)] += 1
    layer = [
        (np.int32(high), np.int32(low))
        for high in range(n_states)
        for low in range(high)
        if not entering[high, low]
    ]
    layers, pairs_left = 0, n_states * (n_states - 1) // 2
    while layer:
        layers += 1
        pairs_left -= len(layer)
        earlier, layer = layer, layer[:0]  # An empty list whose type numba knows.
        for first, second in earlier:
            for symbol in range(n_symbols):
                one, other = table[first, symbol], table[second, symbol]
                if one != other and outputs[first, symbol] == outputs[second, symbol]:
                    pair = max(one, other), min(one, other)
                    entering[pair] -= 1
                    if entering[pair] == 0:
                        layer.append(pair)
    return -1 if pairs_left else layers
