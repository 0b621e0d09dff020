"""Minimization, in four passes.

1. Renumber the reachable states breadth first.
2. Hash each state's behaviour on all short strings. Equivalent states get equal hashes, so the
   groups of equal hashes are never too fine, and for most machines they are already the answer.
3. If some group is not stable, Hopcroft's algorithm splits on from there. A collision of hashes
   therefore costs time and never correctness.
4. Number the classes by their first members, which is the quotient's own breadth-first order.

The cost is O(kn log n) for n states and k symbols.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.hopcroft import refine
from dmmkit.automata.recode import canonical_symbols, used_outputs
from dmmkit.support.kernels import kernel

Table = NDArray[np.int32]

UNREACHABLE = -1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_PROBE = 4096


def minimize(machine: Automaton) -> Automaton:
    """The minimal machine, in a form that all machines of the same behaviour share."""
    return _minimize(machine)[0]


def minimize_with_classes(machine: Automaton) -> tuple[Automaton, Table]:
    """The minimal machine, and for each old state the new one that holds it or `UNREACHABLE`."""
    minimal, order, classes = _minimize(machine)
    class_of = np.full(machine.n_states, UNREACHABLE, np.int32)
    class_of[order] = classes
    return minimal, class_of


def first_members(classes: Table, n_classes: int) -> Table:
    """For each class, the first old state that it holds."""
    first = np.full(n_classes + 1, len(classes), np.int32)  # The last takes the unreachable ones.
    np.minimum.at(first, classes, np.arange(len(classes), dtype=np.int32))
    return first


def reachable_part(machine: Automaton) -> Automaton:
    """The reachable states, unnamed, in breadth-first order."""
    _, table, outputs = _breadth_first(machine.transitions, machine.outputs, machine.start)
    return machine.changed(
        transitions=table, outputs=outputs, start=0, names=None, added_dead=False
    )


def _minimize(machine: Automaton) -> tuple[Automaton, Table, Table]:
    machine.require_specified()
    machine = canonical_symbols(machine)
    order, table, outputs = _breadth_first(machine.transitions, machine.outputs, machine.start)
    n_states, n_symbols = table.shape
    # Strings of about log_k(n) symbols tell apart the states of random and de Bruijn machines.
    rounds = (n_states - 1).bit_length() // max(1, n_symbols.bit_length() - 1)
    classes, n_classes = _group(_behaviour_hashes(table, outputs, rounds), outputs)
    if n_classes < n_states:
        stable, small_table, small_outputs = _quotient(table, outputs, classes, n_classes)
        if not stable:
            n_classes = refine(table, classes, n_classes)
            _, small_table, small_outputs = _quotient(table, outputs, classes, n_classes)
        table, outputs = small_table, small_outputs
    minimal = Automaton.unchecked(
        table, outputs, 0, machine.alphabet, machine.kind, machine.output_alphabet
    )
    return used_outputs(minimal), order, classes


@kernel(interpret_small=True)
def _breadth_first(transitions: Table, outputs: Table, start: int) -> tuple[Table, Table, Table]:
    """The reachable states in order of discovery, with their renumbered table and outputs."""
    n_states, n_symbols = transitions.shape
    number = np.full(n_states, -1, np.int32)
    order = np.empty(n_states + 1, np.int32)
    table = np.empty((n_states, n_symbols), np.int32)
    order[0], number[start] = start, 0
    done, found = 0, 1
    while done < found:
        # A batch's rows are fetched first, so that the cache misses overlap.
        batch_end = min(found, done + 256)
        for row in range(done, batch_end):
            for symbol in range(n_symbols):
                table[row, symbol] = transitions[order[row], symbol]
        for row in range(done, batch_end):
            for symbol in range(n_symbols):
                target = table[row, symbol]
                known = number[target]
                is_new = int(known < 0)  # Arithmetic, as a branch here cannot be predicted.
                known += is_new * (found + 1)
                order[found] = target
                found += is_new
                number[target] = table[row, symbol] = known
        done = batch_end
    kept = np.empty((found, outputs.shape[1]), np.int32)
    for row in range(found):
        for column in range(outputs.shape[1]):
            kept[row, column] = outputs[order[row], column]
    return order[:found], table[:found], kept


@kernel
def _mix(value: Any) -> Any:
    value *= _MULTIPLIER
    return value ^ (value >> _HALF)


@kernel(interpret_small=True)
def _behaviour_hashes(table: Table, outputs: Table, rounds: int) -> NDArray[np.uint64]:
    """For each state, a hash of its outputs on all strings up to one length, at most `rounds`."""
    n_states, n_symbols = table.shape
    hashes, spare = np.empty(n_states, np.uint64), np.empty(n_states, np.uint64)
    for state in range(n_states):
        value = _MULTIPLIER
        for column in range(outputs.shape[1]):
            value = _mix(value + np.uint64(outputs[state, column]))
        hashes[state] = value
    while rounds:
        rounds -= 1
        # Once the first few thousand states are apart, two more rounds mostly part the rest.
        if rounds > 1 and n_states > 8 * _PROBE and _group(hashes[:_PROBE], outputs)[1] == _PROBE:
            rounds = 1
        for state in range(n_states):
            value = hashes[state] * _MULTIPLIER
            for symbol in range(n_symbols):
                value = _mix(value + hashes[np.uint32(table[state, symbol])])
            spare[state] = value
        hashes, spare = spare, hashes
    return hashes


@kernel(interpret_small=True)
def _group(hashes: NDArray[np.uint64], outputs: Table) -> tuple[Table, int]:
    """Number the distinct pairs of hash and outputs in order of first appearance."""
    n_states = len(hashes)
    size = 4
    while size < 4 * n_states:
        size *= 2
    slots = np.full(size, -1, np.int32)
    classes = np.empty(n_states, np.int32)
    n_classes = 0
    for state in range(n_states):
        slot = np.int64(hashes[state] >> _HALF) & (size - 1)
        while slots[slot] >= 0:
            same = hashes[slots[slot]] == hashes[state]
            for column in range(outputs.shape[1]):
                same = same and outputs[slots[slot], column] == outputs[state, column]
            if same:
                break
            slot = (slot + 1) & (size - 1)
        if slots[slot] >= 0:
            classes[state] = classes[slots[slot]]
        else:
            slots[slot], classes[state] = state, n_classes
            n_classes += 1
    return classes, n_classes


@kernel(interpret_small=True)
def _quotient(
    table: Table, outputs: Table, classes: Table, n_classes: int
) -> tuple[bool, Table, Table]:
    """Whether the classes are stable and, if they are, the machine that they form."""
    n_states, n_symbols = table.shape
    small_table = np.empty((n_classes, n_symbols), np.int32)
    small_outputs = np.empty((n_classes, outputs.shape[1]), np.int32)
    filled = 0
    for state in range(n_states):
        row = classes[state]
        if row == filled:
            filled += 1
            for column in range(outputs.shape[1]):
                small_outputs[row, column] = outputs[state, column]
            for symbol in range(n_symbols):
                small_table[row, symbol] = classes[table[state, symbol]]
        else:
            for symbol in range(n_symbols):
                if small_table[row, symbol] != classes[table[state, symbol]]:
                    return False, small_table, small_outputs
    return True, small_table, small_outputs
