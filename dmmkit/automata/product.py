"""Two machines run side by side: Boolean operations, and the strings on which they differ."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.recode import aligned
from dmmkit.support.kernels import kernel

Table = NDArray[np.int32]


def product(first: Automaton, second: Automaton, accept: Callable[[Any, Any], Any]) -> Automaton:
    """The reachable pairs of two acceptors. `accept` combines their outputs, bit by bit."""
    first, second = aligned(first, second)
    n_symbols = len(first.alphabet)
    most = min(limits.PAIRS.value, limits.TRANSITIONS.value // max(1, n_symbols))
    room = min(first.n_states * second.n_states, 2 * max(first.n_states, second.n_states, 512))
    while True:
        room = min(room, most)
        table, pairs = np.empty((room, n_symbols), np.int32), np.empty((room, 2), np.int32)
        pairs[0] = first.start, second.start
        if found := _reachable_pairs(first.transitions, second.transitions, table, pairs):
            break
        if room == most:
            raise limits.PAIRS.error("The product reaches too many pairs of states")
        room *= 4
    outputs = accept(
        first.outputs.take(pairs[:found, 0], 0), second.outputs.take(pairs[:found, 1], 0)
    )
    return Automaton.unchecked(table[:found], outputs, 0, first.alphabet)


def differing_counts(first: Automaton, second: Automaton) -> Iterator[int]:
    """For the lengths 0, 1, 2, …, the number of strings whose last outputs differ."""
    first, second = aligned(first, second)
    n_symbols = len(first.alphabet)
    lefts, rights = np.array([first.start]), np.array([second.start])
    strings = np.ones(1, np.int64)  # How many strings of the present length reach each pair.
    if first.kind == "mealy":
        yield 0
    while True:
        if strings.dtype != object and int(strings.sum()) * n_symbols >= 2**63:
            strings = strings.astype(object)
        differing = (first.outputs[lefts] != second.outputs[rights]).sum(axis=1)
        yield int((strings * differing).sum())
        # Sorting costs some 64 bytes a pair, against 16 in the product.
        limits.PAIRS.check(4 * len(lefts) * n_symbols, "Counting needs too many pairs of states")
        keys = (
            first.transitions[lefts].astype(np.int64) * second.n_states + second.transitions[rights]
        )
        pairs, merged = np.unique(keys.ravel(), return_inverse=True)
        arriving, strings = np.repeat(strings, n_symbols), np.zeros(len(pairs), strings.dtype)
        np.add.at(strings, merged, arriving)
        lefts, rights = np.divmod(pairs, second.n_states)


@kernel(interpret_small=True)
def _reachable_pairs(left: Table, right: Table, table: Table, pairs: Table) -> int:
    """Fill in the product from its first pair on. Returns its size, or 0 if it has no room."""
    size = 2
    while size < 2 * len(pairs):
        size *= 2
    slots = np.full(size, -1, np.int32)
    slots[_slot(slots, pairs, pairs[0, 0], pairs[0, 1])] = 0
    done, found = 0, 1
    while done < found:
        for symbol in range(left.shape[1]):
            one, other = left[pairs[done, 0], symbol], right[pairs[done, 1], symbol]
            slot = _slot(slots, pairs, one, other)
            if slots[slot] < 0:
                if found == len(pairs):
                    return 0
                slots[slot], pairs[found, 0], pairs[found, 1] = found, one, other
                found += 1
            table[done, symbol] = slots[slot]
        done += 1
    return found


@kernel(forceinline=True, _nrt=False)
def _slot(slots: Table, pairs: Table, one: Any, other: Any) -> Any:
    """Where a pair stands in the hash table, or would."""
    mixed = np.int64(one) * 0x2545F4914F6CDD1D + np.int64(other) * 0x5851F42D4C957F2D
    slot = (mixed >> 32) & (len(slots) - 1)
    while slots[slot] >= 0 and (pairs[slots[slot], 0] != one or pairs[slots[slot], 1] != other):
        slot = (slot + 1) & (len(slots) - 1)
    return slot
