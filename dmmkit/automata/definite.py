"""Definiteness: do the last d inputs fix the state, whatever it was before?

The least such d is the machine's *order*. A state's *row* is its successor on each symbol. Merge
the states whose rows are equal into classes, and repeat (Perles, Rabin and Shamir 1963). After r
rounds two states are merged exactly when every string of length r takes them to one state, so the
order is the number of rounds that leaves a single class. A round looks only at rows that changed,
and a merge rewrites the edges into the *lighter* class, which fewer edges enter. So each edge is
rewritten O(log n) times.

A sparse machine with missing edges has no table to merge. Its added dead state is never left, so it
is definite exactly when every long word ends there, which is when its edges have no cycle.
"""

from collections.abc import Callable

import numpy as np

from dmmkit import limits
from dmmkit.automata import input_vectors, paths
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.support.hashing import END, bucket_of, empty_table, link, unlink
from dmmkit.support.kernels import kernel

Pair = tuple[int, int]

# A state's row is in the hash table, or waits to be looked up again, or has joined another.
_SETTLED, _CHANGED, _MERGED = 0, 1, 2
# A pair in a Python dictionary takes far more memory than one in an array, so fewer may be kept.
_DICTIONARY_COST = 16
_MIXER = 0x2545F4914F6CDD1D  # Multiplying by a large odd number scrambles the upper bits.


def definite_order(minimal: Automaton) -> int | None:
    """The least number of recent inputs that fix the state, or None if no number does."""
    if minimal.is_sparse and minimal.is_partial:
        acyclic, longest = paths.bottom_up(minimal.edges, minimal.written_states)
        return longest if len(acyclic) == minimal.written_states else None
    rounds, n_classes, _ = _contract(input_vectors.tables(minimal)[0].transitions)
    return rounds if n_classes == 1 else None


def endless_loop(minimal: Automaton) -> tuple[Pair, Word]:
    """Show that a machine is not definite, by two states that a word takes back to themselves."""
    if minimal.is_sparse and minimal.is_partial:
        pair, advance = _beside_the_dead_state(minimal)
    else:
        (minimal,) = input_vectors.tables(minimal)
        pair, advance = _never_merged(minimal.transitions)
    seen: dict[Pair, int] = {}
    symbols, most = list[int](), limits.PAIRS.value // _DICTIONARY_COST
    while pair not in seen:
        if len(seen) > most:
            raise limits.PAIRS.error("The loop that keeps two states apart is too long to find")
        seen[pair] = len(symbols)
        symbol, pair = advance(pair)
        symbols.append(symbol)
    return pair, alphabets.decode(symbols[seen[pair] :], minimal.alphabet)


_Advance = Callable[[Pair], tuple[int, Pair]]
"""It gives a symbol that keeps a pair of states apart, and the pair to which that symbol leads."""


def _beside_the_dead_state(machine: Automaton) -> tuple[Pair, _Advance]:
    """Pair the added dead state with states from which the edges go on for ever."""
    edges, dead = machine.edges, machine.written_states
    acyclic, _ = paths.bottom_up(edges, dead)
    edges = edges.take(~np.isin(edges.targets, acyclic))
    first_edge = edges.bounds(dead)

    def advance(pair: Pair) -> tuple[int, Pair]:
        edge = first_edge[pair[0]]
        return edges.labels.item(edge), (edges.targets.item(edge), dead)

    return (edges.sources.item(0), dead), advance


def _never_merged(table: Table) -> tuple[Pair, _Advance]:
    """Two classes that never merge have different rows, so some symbol always keeps them apart."""
    _, _, classes = _contract(table)

    def advance(pair: Pair) -> tuple[int, Pair]:
        for symbol in range(table.shape[1]):
            one, other = table.item(pair[0], symbol), table.item(pair[1], symbol)
            if classes[one] != classes[other]:
                break
        return symbol, (one, other)

    return (0, int(np.argmax(classes != classes[0]))), advance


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
    """Hash a row, as its first entry plus a hash of the other entries' distances from that one.

    Neighbouring rows of a shift register then get neighbouring buckets, and miss the cache less.
    """
    if rows.shape[1] == 0:
        return np.int64(0)
    mixed = np.int64(0)
    for symbol in range(1, rows.shape[1]):
        mixed = (mixed + rows[state, symbol] - rows[state, 0]) * _MIXER
    return rows[state, 0] + (mixed >> 32)


@kernel(forceinline=True, _nrt=False)
def _same_row(rows: Table, one: int, other: int) -> bool:
    same = True
    for symbol in range(rows.shape[1]):
        same &= rows[one, symbol] == rows[other, symbol]
    return same
