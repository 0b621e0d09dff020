"""Definiteness: do the last d inputs fix the state, whatever it was before?

Merge the states whose rows are equal, and repeat (Perles, Rabin and Shamir 1963). After r rounds
two states are merged exactly when every string of length r takes them to one state, so the order
is the number of rounds that leaves a single class. A round looks only at rows that changed, and a
merge rewrites the edges into the lighter class, so each edge is rewritten O(log n) times.

A sparse machine with missing edges has no table to merge. Its added dead state is never left, so it
is definite exactly when every long word ends there, which is when its edges have no cycle.
"""

from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.automata import input_vectors
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.hopcroft import reversed_edges
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.support.hashing import END, bucket_of, empty_table, link, unlink
from dmmkit.support.kernels import kernel

_Cycle = tuple[tuple[int, int], list[int]]
"""Two states, and the positions of the symbols that take each back to itself."""

# A state's row is in the hash table, or waits to be looked up again, or has joined another.
_SETTLED, _CHANGED, _MERGED = 0, 1, 2
# A pair in a Python dictionary takes far more memory than one in an array, so fewer may be kept.
_DICTIONARY_COST = 16


class Loop(NamedTuple):
    """Two different states, and a word that takes each back to itself."""

    states: tuple[int, int]
    word: Word


def definite_order(minimal: Automaton) -> int | None:
    """The least number of recent inputs that fix the state, or None if no number does."""
    if _has_gaps(minimal):
        heights = _heights(minimal)
        return None if (heights < 0).any() else int(heights.max()) + 1
    rounds, n_classes, _ = _contract(input_vectors.tables(minimal)[0].transitions)
    return rounds if n_classes == 1 else None


def endless_loop(minimal: Automaton) -> Loop:
    """Show that a machine is not definite, by two states that a word keeps apart for ever."""
    if _has_gaps(minimal):
        states, symbols = _loop_beside_the_dead_state(minimal)
    else:
        (minimal,) = input_vectors.tables(minimal)
        states, symbols = _loop_in_table(minimal)
    return Loop(states, alphabets.decode(symbols, minimal.alphabet))


def _has_gaps(machine: Automaton) -> bool:
    """Whether it is a sparse machine with missing edges."""
    return machine.is_sparse and machine.added_dead


def _heights(machine: Automaton) -> Table:
    """The edges on the longest path from each written state, or -1 if it reaches a cycle."""
    edges = machine.edges
    bounds = edges.bounds(machine.written_states)
    entering, _, sources = reversed_edges(bounds, edges.labels, edges.targets)
    return _longest_paths(entering, sources, np.diff(bounds))


@kernel(interpret_small=True)
def _longest_paths(entering: Table, sources: Table, leaving: Table) -> Table:
    """Peel off the states whose edges are all used up. `leaving` counts the edges of each."""
    heights, queue, found = np.full(len(leaving), -1, np.int32), np.empty_like(leaving), 0
    for state in range(len(leaving)):
        if leaving[state] == 0:
            heights[state], queue[found], found = 0, state, found + 1
    done = 0
    while done < found:
        state, done = queue[done], done + 1
        for edge in range(entering[state], entering[state + 1]):
            source = sources[edge]
            leaving[source] -= 1
            if leaving[source] == 0:
                heights[source], queue[found], found = heights[state] + 1, source, found + 1
    return heights


def _loop_beside_the_dead_state(machine: Automaton) -> _Cycle:
    """Follow edges until they close a cycle. Its word keeps its state apart from the dead one."""
    edges = machine.edges.take(_heights(machine)[machine.edges.targets] < 0)
    first_edge = edges.bounds(machine.n_states)
    state = edges.sources.item(0)
    seen: dict[int, int] = {}
    symbols: list[int] = []
    while state not in seen:
        seen[state] = len(symbols)
        symbols.append(edges.labels.item(first_edge[state]))
        state = edges.targets.item(first_edge[state])
    return (state, machine.written_states), symbols[seen[state] :]


def _loop_in_table(machine: Automaton) -> _Cycle:
    """Prefer a loop on one symbol, which is easiest to read. Else follow a pair until it recurs."""
    for symbol in range(len(machine.alphabet)):
        if loop := _loop_on_one_symbol(machine.transitions[:, symbol], symbol):
            return loop
    # Two classes that never merge have different rows, so some symbol always keeps them apart.
    table = machine.transitions
    _, _, classes = _contract(table)
    pair = 0, int(np.argmax(classes != classes[0]))
    seen: dict[tuple[int, int], int] = {}
    symbols: list[int] = []
    most = limits.PAIRS.value // _DICTIONARY_COST
    while pair not in seen:
        if len(seen) > most:
            raise limits.PAIRS.error("The loop that keeps two states apart is too long to find")
        seen[pair] = len(symbols)
        for symbol in range(len(machine.alphabet)):
            after = table.item(pair[0], symbol), table.item(pair[1], symbol)
            if classes[after[0]] != classes[after[1]]:
                break
        pair = after
        symbols.append(symbol)
    return pair, symbols[seen[pair] :]


def _loop_on_one_symbol(step: Table, symbol: int) -> _Cycle | None:
    """Two states that a symbol fixes, or two neighbours on its cycle. `step` is its column."""
    fixed = np.flatnonzero(step == np.arange(len(step)))
    if len(fixed) > 1:
        return (int(fixed[0]), int(fixed[1])), [symbol]
    far = step  # By repeated squaring, where each state is after more steps than there are states.
    for _ in range(len(step).bit_length()):
        far = far[far]
    cycling = far[step[far] != far]
    if not len(cycling):
        return None
    first = int(cycling[0])
    state, length = step.item(first), 1
    while state != first:
        state, length = step.item(state), length + 1
    return (first, step.item(first)), [symbol] * length


def _contract(transitions: Table) -> tuple[int, int, Table]:
    """The rounds that merge something, the classes left, and each state's class."""
    next_edge = np.empty(transitions.size, np.int32)
    columns = np.empty((6, len(transitions)), np.int32)
    return _merge_in_rounds(transitions.copy(), *empty_table(len(transitions)), next_edge, columns)


@kernel(interpret_small=True)
def _merge_in_rounds(
    rows: Table, first_row: Table, next_row: Table, next_edge: Table, columns: Table
) -> tuple[int, int, Table]:
    """Do the work of `_contract`. The entries of `rows` are rewritten as labels of classes.

    The settled rows are in the hash table of `first_row` and `next_row`. `first_edge` and
    `next_edge` link the edges into each label, and `weight` counts them. `changed` and `merging`
    are lists of states. `columns` is just the room for these arrays.
    """
    n_states, n_symbols = rows.shape
    label = columns[0]  # Of the class that a state's row stands for.
    merged_into, merging, changed = columns[1], columns[2], columns[3]
    first_edge, weight = columns[4], columns[5]
    status = np.full(n_states, _CHANGED, np.int8)
    for state in range(n_states):
        label[state] = merged_into[state] = changed[state] = state
        first_edge[state], weight[state] = -1, 0

    rounds, n_changed, n_merged = 0, n_states, 0
    while True:
        earlier = n_merged
        for each in range(n_changed):  # Each changed row joins an equal one, or else settles.
            state = changed[each]
            bucket = bucket_of(first_row, _row_hash(rows, state))
            twin = first_row[bucket]
            while twin != END and not _same_row(rows, state, twin):
                twin = next_row[twin]
            if twin == END:
                link(first_row, next_row, bucket, state)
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
        for each in range(earlier, n_merged):  # Relabel the edges into each lighter class.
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
                    bucket = bucket_of(first_row, _row_hash(rows, source))
                    unlink(first_row, next_row, bucket, source)
                    status[source], changed[n_changed] = _CHANGED, source
                    n_changed += 1
                if status[source] != _MERGED:
                    rows[source, edge - np.int64(source) * n_symbols] = heavier
                    next_edge[edge], first_edge[heavier] = first_edge[heavier], edge
                edge = following
    for each in range(n_merged - 1, -1, -1):  # Point each merged state straight at its class.
        merged_into[merging[each]] = merged_into[merged_into[merging[each]]]
    return rounds, n_states - n_merged, merged_into


@kernel(forceinline=True, _nrt=False)
def _row_hash(rows: Table, state: int) -> np.int64:
    """The first entry plus a hash of the others' distances from it: near rows stay near."""
    if rows.shape[1] == 0:
        return np.int64(0)
    mixed = np.int64(0)
    for symbol in range(1, rows.shape[1]):
        mixed = (mixed + rows[state, symbol] - rows[state, 0]) * 0x2545F4914F6CDD1D  # Odd, to mix.
    return rows[state, 0] + (mixed >> 32)


@kernel(forceinline=True, _nrt=False)
def _same_row(rows: Table, one: int, other: int) -> bool:
    same = True
    for symbol in range(rows.shape[1]):
        same &= rows[one, symbol] == rows[other, symbol]
    return same
