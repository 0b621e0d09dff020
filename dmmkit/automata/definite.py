"""Definiteness: do the last d inputs fix the state, whatever it was before?

The least such d is the machine's *order*. A state's *row* is its successor on each symbol. Merge
the states whose rows are equal into classes, and repeat (Perles, Rabin and Shamir 1963). After r
rounds two states are merged exactly when every string of length r takes them to one state, so the
order is the number of rounds that leaves a single class. A round looks only at rows that changed,
and a merge rewrites the edges into the *lighter* class, which fewer edges enter. So each edge is
rewritten O(log n) times.

A sparse machine with missing edges has no table to merge. Its added dead state is never left, so it
is definite exactly when every long word ends there, which is when its edges have no cycle. The
dead state comes after the *written* ones. A `Table` is any array of int32.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import input_vectors, paths
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.support.hashing import END, bucket_of, empty_table, link, unlink
from dmmkit.support.kernels import kernel

Pair = tuple[int, int]

# The status of a row: it is in the hash table, or waits to be looked up, or has joined another.
_SETTLED, _CHANGED, _MERGED = 0, 1, 2
# A pair in a Python dictionary takes far more memory than one in an array, so fewer may be kept.
_DICTIONARY_COST = 16
_MIXER = 0x2545F4914F6CDD1D  # Multiplying by a large odd number scrambles the upper bits.


def definite_order(minimal: Automaton) -> int | None:
    """The least number of recent inputs that fix the state, or None if no number does."""
    if minimal.is_sparse and minimal.is_partial:
        acyclic, states_on_longest_path = paths.bottom_up(minimal.edges, minimal.written_states)
        return states_on_longest_path if len(acyclic) == minimal.written_states else None
    (tabulated,) = input_vectors.tables(minimal)  # Edges on patterns of bits become a table.
    rounds, n_classes, _ = _contract(tabulated.transitions)
    return rounds if n_classes == 1 else None


def endless_loop(minimal: Automaton) -> tuple[Pair, Word]:
    """For a machine that is not definite, find two states that one word takes to themselves."""
    if minimal.is_sparse and minimal.is_partial:
        pair, advance = _beside_the_dead_state(minimal)
    else:
        (minimal,) = input_vectors.tables(minimal)
        pair, advance = _never_merged(minimal.transitions)
    # Walk from pair to pair until one recurs. `seen` has the number of symbols read before each.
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
    acyclic, _ = paths.bottom_up(edges, machine.written_states)  # They lead to no cycle.
    edges = edges.take(~np.isin(edges.targets, acyclic))
    first_edge = edges.bounds(machine.written_states)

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

    first_outsider = int(np.argmax(classes != classes[0]))  # It is not in the class of state 0.
    return (0, first_outsider), advance


class _Rows(NamedTuple):
    """Each state's row. One row of each class stands for it, and the others are `_MERGED`."""

    cells: Table
    """The transitions, in which each target is rewritten as the `label` of its class."""
    status: NDArray[np.int8]
    label: Table
    """For a row that stands for a class, the number by which `cells` refers to that class."""
    merged_into: Table
    first_in_bucket: Table
    next_in_bucket: Table
    """These two are a hash table of the `_SETTLED` rows, with a linked list for each bucket."""


class _Entering(NamedTuple):
    """A linked list of the edges into each label. An edge is `state * n_symbols + symbol`."""

    first: Table
    following: Table
    weight: Table
    """For each label, how many edges have been put in its list."""


def _contract(transitions: Table) -> tuple[int, int, Table]:
    """The number of rounds that merge something, the number of classes, and each state's class."""
    # Large arrays are made here, because numpy asks the system for huge pages and numba does not.
    next_edge = np.empty(transitions.size, np.int32)
    memory = np.empty((6, len(transitions)), np.int32)
    return _merge_in_rounds(transitions.copy(), *empty_table(len(transitions)), next_edge, memory)


@kernel(interpret_small=True)
def _merge_in_rounds(
    cells: Table, first_in_bucket: Table, next_in_bucket: Table, next_edge: Table, memory: Table
) -> tuple[int, int, Table]:
    """Do the work of `_contract`. `memory` is room for six arrays with an entry for each state."""
    n_states = len(cells)
    label, merged_into = memory[0], memory[1]
    merged, changed = memory[2], memory[3]  # Lists of the states whose rows have that status.
    status = np.full(n_states, _CHANGED, np.int8)
    rows = _Rows(cells, status, label, merged_into, first_in_bucket, next_in_bucket)
    entering = _Entering(first=memory[4], following=next_edge, weight=memory[5])
    for state in range(n_states):
        label[state] = merged_into[state] = changed[state] = state
        entering.first[state], entering.weight[state] = END, 0

    rounds, n_changed, n_merged = 0, n_states, 0
    while True:
        merged_before = n_merged
        for place in range(n_changed):
            if _merge_or_settle(rows, changed[place]):
                merged[n_merged] = changed[place]
                n_merged += 1
        if n_merged == merged_before:
            break
        if rounds == 0:  # This waits until now, as the rows that have just merged need no edges.
            _list_edges(rows, entering)
        rounds, n_changed = rounds + 1, 0
        for place in range(merged_before, n_merged):
            n_changed = _unite_labels(rows, entering, merged[place], changed, n_changed)
    # Point each merged state straight at its class. Going backwards, its twin already points there.
    for place in range(n_merged - 1, -1, -1):
        merged_into[merged[place]] = merged_into[merged_into[merged[place]]]
    return rounds, n_states - n_merged, merged_into


@kernel(forceinline=True, _nrt=False)  # Without `_nrt`, numba counts no references to the arrays.
def _merge_or_settle(rows: _Rows, state: int) -> bool:
    """Merge a changed row into an equal settled one, its *twin*. If none, settle it: say False."""
    bucket = bucket_of(rows.first_in_bucket, _row_hash(rows.cells, state))
    twin = rows.first_in_bucket[bucket]
    while twin != END and not _same_row(rows.cells, state, twin):
        twin = rows.next_in_bucket[twin]
    if twin == END:
        link(rows.first_in_bucket, rows.next_in_bucket, bucket, state)
        rows.status[state] = _SETTLED
        return False
    rows.merged_into[state], rows.status[state] = twin, _MERGED
    return True


@kernel(forceinline=True, _nrt=False)
def _list_edges(rows: _Rows, entering: _Entering) -> None:
    """Put each edge of the settled rows in the list of its target."""
    n_states, n_symbols = rows.cells.shape
    for state in range(n_states):
        if rows.status[state] == _SETTLED:
            for symbol in range(n_symbols):
                target, edge = rows.cells[state, symbol], state * n_symbols + symbol
                entering.following[edge], entering.first[target] = entering.first[target], edge
                entering.weight[target] += 1


@kernel(forceinline=True, _nrt=False)
def _unite_labels(
    rows: _Rows, entering: _Entering, state: int, changed: Table, n_changed: int
) -> int:
    """Give a merged state's class and its twin's one label, rewriting the edges into the lighter.

    The settled rows that this changes are added to `changed`, whose new length is returned.
    """
    twin, n_symbols = rows.merged_into[state], rows.cells.shape[1]
    lighter, heavier = rows.label[state], rows.label[twin]
    if entering.weight[lighter] > entering.weight[heavier]:
        lighter, heavier = heavier, lighter
    rows.label[twin] = heavier
    entering.weight[heavier] += entering.weight[lighter]
    edge = entering.first[lighter]
    while edge != END:
        source = np.uint32(edge) // np.uint32(n_symbols)  # Unsigned division is quicker.
        following = entering.following[edge]
        if rows.status[source] == _SETTLED:  # It must leave the hash table before its hash changes.
            bucket = bucket_of(rows.first_in_bucket, _row_hash(rows.cells, source))
            unlink(rows.first_in_bucket, rows.next_in_bucket, bucket, source)
            rows.status[source], changed[n_changed] = _CHANGED, source
            n_changed += 1
        if rows.status[source] != _MERGED:
            symbol = edge - np.int64(source) * n_symbols
            rows.cells[source, symbol] = heavier
            entering.following[edge], entering.first[heavier] = entering.first[heavier], edge
        edge = following
    return n_changed


@kernel(forceinline=True, _nrt=False)
def _row_hash(cells: Table, state: int) -> np.int64:
    """Hash a row, as its first entry plus a hash of the other entries' distances from that one.

    Neighbouring rows of a shift register then get neighbouring buckets, and miss the cache less.
    """
    if cells.shape[1] == 0:
        return np.int64(0)
    mixed = np.int64(0)
    for symbol in range(1, cells.shape[1]):
        mixed = (mixed + cells[state, symbol] - cells[state, 0]) * _MIXER
    return cells[state, 0] + (mixed >> 32)


@kernel(forceinline=True, _nrt=False)
def _same_row(cells: Table, one: int, other: int) -> bool:
    same = True
    for symbol in range(cells.shape[1]):
        same &= cells[one, symbol] == cells[other, symbol]
    return same
