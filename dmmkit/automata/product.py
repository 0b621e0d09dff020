"""Boolean operations: two acceptors run side by side."""

from collections.abc import Callable

import numpy as np

from dmmkit import limits
from dmmkit.automata import sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edge_storage import SparseAutomaton
from dmmkit.automata.edges import Table
from dmmkit.automata.pairs import PairSearch
from dmmkit.automata.recode import aligned
from dmmkit.data.alphabets import BINARY
from dmmkit.support.hashing import Items, Keys, empty_table, number_of
from dmmkit.support.kernels import kernel

_HALF = np.uint64(32)


def product(
    first: Automaton, second: Automaton, accept: Callable[[Table, Table], Table]
) -> Automaton:
    """The reachable pairs. `accept` combines outputs bit by bit, and rejects what both reject."""
    first.require_specified()
    second.require_specified()
    first, second = aligned(first, second)
    if SparseAutomaton in (type(first), type(second)):
        pairs = PairSearch(first, second)
        pairs.complete()
        outputs = accept(first.state_outputs[pairs.lefts], second.state_outputs[pairs.rights])
        return sparse.assembled("dfa", len(outputs), pairs.edges, outputs, BINARY, 0)
    n_symbols = len(first.alphabet)
    most = min(limits.PAIRS.value, limits.TRANSITIONS.value // max(1, n_symbols))
    room = min(first.n_states * second.n_states, 2 * max(first.n_states, second.n_states, 512))
    while True:
        room = min(room, most)
        table, keys = np.empty((room, n_symbols), np.int32), np.empty(room + 1, np.uint64)
        sides = first.transitions, first.start, second.transitions, second.start
        if found := _reachable_pairs(*sides, table, keys, *empty_table(room + 1)):
            break
        if room == most:
            raise limits.PAIRS.error("The product reaches too many pairs of states")
        room *= 4
    lefts, rights = (keys[:found] >> _HALF).astype(int), keys[:found].astype(np.uint32)
    outputs = accept(first.outputs.take(lefts, 0), second.outputs.take(rights, 0))
    return Automaton.unchecked(table[:found], outputs, 0, first.alphabet)


@kernel(interpret_small=True)
def _reachable_pairs(
    left: Table, left_start: int, right: Table, right_start: int,
    table: Table, keys: Keys, first: Items, following: Items,
) -> int:  # fmt: skip
    """Fill in the product. Returns its size, or 0 if it has no room."""
    number_of(first, following, keys, 0, np.uint64(left_start) << _HALF | np.uint64(right_start))
    done, found = 0, 1
    while done < found:
        one, other = keys[done] >> _HALF, keys[done] << _HALF >> _HALF
        for symbol in range(left.shape[1]):
            key = np.uint64(left[one, symbol]) << _HALF | np.uint64(right[other, symbol])
            table[done, symbol] = target = number_of(first, following, keys, found, key)
            found += int(target == found)
            if found > len(table):
                return 0
        done += 1
    return found
