"""Definiteness: do the last d inputs fix the state, whatever it was before?

Merge the states whose rows are equal, and repeat (Perles, Rabin and Shamir 1963). After r rounds
two states are merged exactly when every string of length r takes them to one state, so the order
is the number of rounds that leaves a single class. A round looks only at rows that changed, and a
merge rewrites the edges into the lighter class, so each edge is rewritten O(log n) times.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.support.kernels import kernel

Table = NDArray[np.int32]

_SETTLED, _CHANGED, _MERGED = 0, 1, 2


class Loop(NamedTuple):
    """Two different states, and the symbols of a word that takes each back to itself."""

    states: tuple[int, int]
    symbols: list[int]


def definite_order(machine: Automaton) -> int | None:
    rounds, n_classes, _ = _contract(machine.transitions)
    return rounds if n_classes == 1 else None


def endless_loop(machine: Automaton) -> Loop:
    """The witness that a machine is not definite."""
    for symbol in range(len(machine.alphabet)):
        if loop := _loop_on_one_symbol(machine.transitions[:, symbol], symbol):
            return loop
    # Two classes that never merge have different rows, so some symbol always keeps them apart.
    _, _, classes = _contract(machine.transitions)
    pair = 0, int(np.argmax(classes != classes[0]))
    seen: dict[tuple[int, int], int] = {}
    symbols: list[int] = []
    most = limits.PAIRS.value // 16  # A dictionary entry is dear.
    while pair not in seen:
        if len(seen) > most:
            raise limits.PAIRS.error("The loop that keeps two states apart is too long to find")
        seen[pair] = len(symbols)
        for symbol in range(len(machine.alphabet)):
            after = (
                machine.transitions.item(pair[0], symbol),
                machine.transitions.item(pair[1], symbol),
            )
            if classes[after[0]] != classes[after[1]]:
                break
        pair = after
        symbols.append(symbol)
    return Loop(pair, symbols[seen[pair] :])


def _loop_on_one_symbol(step: Table, symbol: int) -> Loop | None:
    fixed = np.flatnonzero(step == np.arange(len(step)))
    if len(fixed) > 1:
        return Loop((int(fixed[0]), int(fixed[1])), [symbol])
    far = step
    for _ in range(len(step).bit_length()):
        far = far[far]
    cycling = far[step[far] != far]
    if not len(cycling):
        return None
    first = int(cycling[0])
    state, length = step.item(first), 1
    while state != first:
        state, length = step.item(state), length + 1
    return Loop((first, step.item(first)), [symbol] * length)


def _contract(transitions: Table) -> tuple[int, int, Table]:
    """The rounds that merge something, the classes left, and each state's class."""
    # Allocated here because numpy asks for huge pages and numba does not.
    first_row = np.full(1 << (len(transitions) - 1).bit_length(), -1, np.int32)
    next_edge, columns = (
        np.empty(transitions.size, np.int32),
        np.empty((7, len(transitions)), np.int32),
    )
    return _merge_in_rounds(transitions.copy(), first_row, next_edge, columns)


@kernel(interpret_small=True)
def _merge_in_rounds(
    rows: Table, first_row: Table, next_edge: Table, columns: Table
) -> tuple[int, int, Table]:
    """The entries of `rows` are labels of classes. `columns` is room for a number for each state.

    The settled rows in each bucket, and the edges into each label, are linked lists.
    """
    (n_states, n_symbols), n_buckets = rows.shape, len(first_row)
    label = columns[0]  # Of the class that a state's row stands for.
    merged_into, merging, changed = columns[1], columns[2], columns[3]
    next_row, first_edge, weight = columns[4], columns[5], columns[6]
    status = np.full(n_states, _CHANGED, np.int8)
    for state in range(n_states):
        label[state] = merged_into[state] = changed[state] = state
        first_edge[state], weight[state] = -1, 0

    rounds, n_changed, n_merged = 0, n_states, 0
    while True:
        earlier = n_merged
        for each in range(n_changed):
            state = changed[each]
            bucket = _row_hash(rows, state) & (n_buckets - 1)
            twin = first_row[bucket]
            while twin >= 0 and not _same_row(rows, state, twin):
                twin = next_row[twin]
            if twin < 0:
                next_row[state], first_row[bucket] = first_row[bucket], state
                status[state] = _SETTLED
            else:
                merged_into[state], merging[n_merged], status[state] = twin, state, _MERGED
                n_merged += 1
        if n_merged == earlier:
            break
        if rounds == 0:  # Only now, as the rows that have just merged need no edges.
            for state in range(n_states):
                for symbol in range(n_symbols if status[state] == _SETTLED else 0):
                    target, edge = rows[state, symbol], state * n_symbols + symbol
                    next_edge[edge], first_edge[target] = first_edge[target], edge
                    weight[target] += 1
        rounds, n_changed = rounds + 1, 0
        for each in range(earlier, n_merged):
            twin = merged_into[merging[each]]
            lighter, heavier = label[merging[each]], label[twin]
            if weight[lighter] > weight[heavier]:
                lighter, heavier = heavier, lighter
            label[twin] = heavier
            weight[heavier] += weight[lighter]
            edge = first_edge[lighter]
            while edge >= 0:
                source, following = np.uint32(edge) // np.uint32(n_symbols), next_edge[edge]
                if status[source] == _SETTLED:
                    _unlink(first_row, next_row, _row_hash(rows, source) & (n_buckets - 1), source)
                    status[source], changed[n_changed] = _CHANGED, source
                    n_changed += 1
                if status[source] != _MERGED:
                    rows[source, edge - np.int64(source) * n_symbols] = heavier
                    next_edge[edge], first_edge[heavier] = first_edge[heavier], edge
                edge = following
    for each in range(n_merged - 1, -1, -1):
        merged_into[merging[each]] = merged_into[merged_into[merging[each]]]
    return rounds, n_states - n_merged, merged_into


@kernel(forceinline=True, _nrt=False)
def _row_hash(rows: Table, state: Any) -> Any:
    """The first entry plus a hash of the others' distances from it: near rows stay near."""
    if rows.shape[1] == 0:
        return 0
    mixed = np.int64(0)
    for symbol in range(1, rows.shape[1]):
        mixed = (mixed + rows[state, symbol] - rows[state, 0]) * 0x2545F4914F6CDD1D
    return rows[state, 0] + (mixed >> 32)


@kernel(forceinline=True, _nrt=False)
def _same_row(rows: Table, one: Any, other: Any) -> bool:
    same = True
    for symbol in range(rows.shape[1]):
        same &= rows[one, symbol] == rows[other, symbol]
    return same


@kernel(forceinline=True, _nrt=False)
def _unlink(first_row: Table, next_row: Table, bucket: Any, state: Any) -> None:
    before = first_row[bucket]
    if before == state:
        first_row[bucket] = next_row[state]
    else:
        while next_row[before] != state:
            before = next_row[before]
        next_row[before] = next_row[state]
