"""Building a function's minimal automaton directly, without listing its 2^depth windows.

The function reads a window of its last `depth` inputs, and is held as a binary decision diagram
(BDD) with the oldest input on top. Call two words of length k *alike* if they give the same output
whenever they, or any suffix of theirs, become the oldest part of the window. The classes of alike
words of length k form *level* k. A class is fixed by two things: the BDD node that its words reach
from the root, and its *parent*, the class of the same words without their oldest symbol.

Each level is built from the one before, and the classes of the last are the minimal machine's
states. No level is larger than the next, so the cost is at most depth × states, and a level that is
too large ends the work at once. Classes are numbered by their least words, which from a start of
all zeros is breadth-first order.
"""

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.minimize import reachable_part
from dmmkit.errors import LimitError
from dmmkit.logic.debruijn import de_bruijn
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.groups import failing_groups, keeps_apart
from dmmkit.support.hashing import END, bucket_of, empty_table, link
from dmmkit.support.kernels import kernel

_MIXER = 0x9E3779B1  # A prime near 2^32 over the golden ratio, which spreads numbers over buckets.


def minimal_automaton(function: MappingFunction, advice: str = "") -> Automaton:
    """Build the minimal machine within the limits. `advice` is for the error if it is too large."""
    max_states = limits.TRANSITIONS.value // 2  # A state has two transitions.
    machine = minimal_within(function, max_states, limits.BUILD_STEPS.value)
    if machine is None:
        raise LimitError(
            "The minimal machine has too many transitions to list, or is too deep for its size. "
            f"{advice or '`check` can still count its states.'} To build it, raise "
            f"{limits.TRANSITIONS.variable} or {limits.BUILD_STEPS.variable}."
        )
    return machine


def minimal_within(function: MappingFunction, max_states: int, max_steps: int) -> Automaton | None:
    """Build the minimal machine, or return None if it would pass one of the two bounds.

    `max_steps` bounds the classes of all the levels together. Don't-cares are taken as 0, and the
    window is cut to the function's `order`, which is the least depth that it needs.
    """
    function = function.filled(0).with_window(function.order)
    # This is 1 on each setting of the newer inputs for which the oldest one does not matter. From
    # it, `keeps_apart` may prove at once that the minimal machine has at least 2^digits states.
    failing = failing_groups(function)
    if function.n_states > max_states and keeps_apart(failing, digits=max_states.bit_length()):
        return None
    if failing.root.satisfiable():
        machine = _by_levels(function, max_states, max_steps)
    else:  # The oldest input always matters, so no windows merge (the 1-group theorem).
        machine = de_bruijn(function).changed(names=None)
    if machine is not None and machine.start != 0:
        machine, _ = reachable_part(machine)  # This numbers the states breadth first again.
    return machine


def _by_levels(function: MappingFunction, max_states: int, max_steps: int) -> Automaton | None:
    """Build each level in turn, or return None if one passes a bound.

    `node` and `parent` describe a level's classes. `appended[c, s]` is the class in it of a word of
    class `c` of the level before, followed by the symbol `s`. `nodes` is the BDD, with a row for
    each node: the delay of the input that it tests, and its children for 0 and for 1.
    """
    nodes = np.array(function.node_table.rows, np.int32)
    node, parent = np.array([function.node_table.root], np.int32), np.zeros(1, np.int32)
    appended = np.zeros((1, 2), np.int32)
    start = 0
    for delay in reversed(range(function.order)):
        if len(node) * (delay + 1) > max_steps:  # No later level is smaller than this one.
            return None
        max_steps -= len(node)
        # The arrays are made outside the kernel, because numpy asks for huge pages and numba does
        # not. That doubles the speed at 2^26 states.
        room = min(2 * len(node), max_states)
        new_node, new_parent = np.empty(room, np.int32), np.empty(room, np.int32)
        new_appended = np.empty((len(node), 2), np.int32)
        size = _fill_level(
            nodes, delay, node, parent, appended,
            new_node, new_parent, new_appended, *empty_table(room, buckets=len(node)),
        )  # fmt: skip
        if not size:
            return None
        node, parent, appended = new_node[:size], new_parent[:size], new_appended
        start = appended.item(start, int(function.start[-1 - delay]))  # Oldest digit first.
    # A window drops its oldest symbol, which gives its parent, and then gains a new one.
    transitions = appended.take(parent, axis=0)
    # By now every node is one of the constants, nodes 0 and 1, and so is its own output.
    return Automaton.unchecked(transitions, outputs=node.reshape(-1, 1), start=start)


@kernel(interpret_small=True)
def _fill_level(
    nodes: Table, delay: int, node: Table, parent: Table, appended: Table,
    new_node: Table, new_parent: Table, new_appended: Table, first: Table, following: Table,
) -> int:  # fmt: skip
    """Append each symbol to each class. Return the new level's size, or 0 if it does not fit.

    `first` and `following` are a chained hash table, which finds a class by its node and parent.
    """
    found = 0
    for old in range(len(node)):
        for symbol in range(2):
            child = nodes[node[old], 1 + symbol] if nodes[node[old], 0] == delay else node[old]
            shorter = appended[parent[old], symbol]
            # Parents come in rising order, so this hash walks through memory in a few streams.
            bucket = bucket_of(first, shorter + np.int64(child) * _MIXER)
            match = first[bucket]
            while match != END and (new_node[match] != child or new_parent[match] != shorter):
                match = following[match]
            if match == END:
                if found == len(new_node):
                    return 0
                new_node[found], new_parent[found] = child, shorter
                link(first, following, bucket, found)
                match = found
                found += 1
            new_appended[old, symbol] = match
    return found
