"""A compiled breadth-first search of a circuit's states, from its start.

Real controllers reach few of their 2^n states, and in each they read few of their inputs. So the
search first finds each state's *live* inputs: those that still reach an output or a register once
the state's bits are fixed. The state then gets an *edge* for each setting of its live inputs. A
setting is a *vector*, a number with a bit for each input, in which the other inputs are 0.

The gates are simulated on 64 *cases* at once, one in each bit of a word. Outside the gates, a state
or an output is a *row* of words, which spells its bits as one binary number from the lowest word.
The netlist's *nodes* are the constants 0 and 1, then the stored bits, the inputs and the gates.
The cost for each edge is one look-up in a hash table, and a 64th of a pass over the gates.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.errors import LimitError
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.reached import Reached, Words, bits_of, edge_cost, row_of, subsets
from dmmkit.support.hashing import END, Items, bucket_of, empty_table, link, mixed
from dmmkit.support.kernels import kernel

Number = TypeVar("Number", bound=np.integer)
Store = tuple[Words, Items, Items]
"""Distinct rows in the order in which they were found, and the two arrays of their hash table."""

_CASES = 64  # The bits of a word.
MOST_INPUTS = 62
"""A vector must fit in one word."""
_ALWAYS_LIVE = 2  # With so few inputs, trying every vector is cheaper than finding the live ones.
_FIRST_ROOM = 2**16  # A circuit with far fewer transitions is searched without loading numba.
_MANY_EDGES = 2**18  # At this many for each state, the limit would allow only 512 states.
_WORD_COST = 4  # With its hash table, a word of a state takes the memory of so many edges.
_AND, _OR, _XOR = range(3)
# What the kernel keeps between its calls: how many states and outputs it has found, how many states
# have their live inputs, how many edges are done, and the state and the vector of the next edge.
_STATES, _OUTPUTS, _PREPARED, _EDGES, _SOURCE, _VECTOR = range(6)


class Search:
    """A search that can be resumed.

    `live[s]` has a 1 for each live input of state `s`, whose edges run from `bounds[s]` to
    `bounds[s + 1]`. For each edge, `targets` numbers the next state and `codes` the outputs.
    """

    def __init__(self, circuit: Circuit) -> None:
        if len(circuit.inputs) > MOST_INPUTS:
            raise LimitError(f"The search from the start takes at most {MOST_INPUTS} inputs.")
        netlist, width, n_outputs = circuit.netlist, len(circuit.stored), len(circuit.outputs)
        kinds = {"and": _AND, "or": _OR, "xor": _XOR}
        gates = [(kinds[gate], left, right) for gate, left, right in netlist.gates]
        self._gates = np.array(gates, np.uint32).reshape(-1, 3)
        sources, results = range(2, 2 + width + len(circuit.inputs)), netlist.results
        # The nodes of the state, the inputs, the outputs and the next state.
        ends = sources[:width], sources[width:], results[:n_outputs], results[n_outputs:]
        self._ends = tuple(np.array(nodes[::-1], np.uint32) for nodes in ends)
        self._n_outputs, self._edge_cost = n_outputs, edge_cost(circuit)
        room = min(circuit.n_states << len(circuit.inputs), _FIRST_ROOM) + _CASES
        self._counts = np.zeros(_VECTOR + 1, np.int64)
        self._counts[_STATES] = 1
        self._states = _store(np.array([row_of(circuit.start)]), room)
        self._outputs = _store(np.empty((0, len(row_of("0" * n_outputs))), np.int64), room)
        self.live: Words = np.empty(room, np.int64)
        self.bounds: Words = np.zeros(room + 1, np.int64)
        self.targets: Items = np.empty(room, np.int32)
        self.codes: Items = np.empty(room, np.int32)

    @property
    def states(self) -> Words:
        return self._states[0][: self._counts[_STATES]]

    @property
    def is_wide(self) -> bool:
        """Whether the states so far have so many edges each that few of them could be listed."""
        prepared = self._counts[_PREPARED]
        return bool(self.bounds[prepared] > prepared * _MANY_EDGES)

    @property
    def _output_rows(self) -> Words:
        return self._outputs[0][: self._counts[_OUTPUTS]]

    def run(self, state_share: float = 1, edge_share: float = 1) -> Reached:
        """Search to the end, or raise `LimitError` at a share of the limits.

        With an `edge_share` under 1, the search also stops if it `is_wide`. It can be resumed.
        """
        counts = self._counts
        while not _explore(
            self._gates, self._ends, self._states, self._outputs,
            self.live, self.bounds, self.targets, self.codes, counts,
        ):  # fmt: skip
            n_states, n_edges = len(self.states), int(self.bounds[counts[_PREPARED]])
            outputs = self._output_rows
            n_words = max(self.states.size, outputs.size)
            if n_words * _WORD_COST > state_share * limits.TRANSITIONS.value:
                raise limits.TRANSITIONS.error("The search from the start finds too many states")
            is_futile = edge_share < 1 and self.is_wide
            if is_futile or n_edges * self._edge_cost > edge_share * limits.TRANSITIONS.value:
                raise limits.TRANSITIONS.error("The search from the start has too many transitions")
            # Whichever arrays are full get twice the room.
            if n_states + _CASES > len(self.live):
                self._states = _store(self.states, 2 * len(self.live))
                self.live = _grown(self.live, 2 * len(self.live))
                self.bounds = _grown(self.bounds, len(self.live) + 1)
            if len(outputs) + _CASES > len(self._outputs[0]):
                self._outputs = _store(outputs, 2 * len(self._outputs[0]))
            if n_edges > len(self.targets):
                self.targets = _grown(self.targets[: counts[_EDGES]], 2 * n_edges)
                self.codes = _grown(self.codes[: counts[_EDGES]], 2 * n_edges)
        # Nothing more will be looked up, and minimizing needs the hash table's memory.
        self._states = self._states[0], *empty_table(1)
        size, n_edges = counts[_STATES], counts[_EDGES]
        return Reached(
            self.states,
            self.live[:size],
            self.bounds[: size + 1],
            self.targets[:n_edges],
            self.codes[:n_edges],
            lambda code: bits_of(self._output_rows[code], self._n_outputs),
        )

    def first_one(self, share: float = 1) -> list[str] | None:
        """Find a shortest word on which some output is 1, or return None if there is none."""
        try:
            self.run(share, share)
        except LimitError:
            if not self._output_rows.any():
                raise
        is_one = np.asarray(self._output_rows.any(axis=1))
        if not is_one.any():
            return None
        edge = int(is_one[self.codes[: self._counts[_EDGES]]].argmax())
        # States are numbered as they are found, so the first edge into one sets a new maximum.
        highest, word = np.maximum.accumulate(self.targets[:edge]), []
        while True:
            state = int(np.searchsorted(self.bounds[: self._counts[_PREPARED]], edge, "right")) - 1
            vector = subsets(int(self.live[state]))[edge - self.bounds[state]]
            word.append(bits_of(vector[None], len(self._ends[1])))
            if not state:
                return word[::-1]
            edge = int(np.searchsorted(highest, np.int32(state)))


def _grown(array: NDArray[Number], room: int) -> NDArray[Number]:
    """Copy an array into a longer one. The rest of it takes no memory until it is written."""
    longer = np.empty((room, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def _store(rows: Words, room: int) -> Store:
    """Make a store that holds these distinct rows, and has `room` for so many in all."""
    first, following = empty_table(room)
    _link_all(rows.copy(), first, following)
    return _grown(rows, room), first, following


@kernel(interpret_small=True)
def _link_all(rows: Words, first: Items, following: Items) -> None:
    columns = rows.T
    for row in range(len(rows)):
        link(first, following, _bucket(first, columns, row), row)


@kernel(interpret_small=True)
def _explore(
    gates: Items, ends: tuple[Items, ...], states: Store, outputs: Store,
    live: Words, bounds: Words, targets: Items, codes: Items, counts: Words,
) -> bool:  # fmt: skip
    """Go on with the search. Return True at its end, or False when an array needs more room.

    `ends` has the nodes of the state, the inputs, the outputs and the next state, lowest bit first.
    """
    state_nodes, input_nodes, output_nodes, next_nodes = ends
    n_nodes, rows = 2 + len(state_nodes) + len(input_nodes) + len(gates), states[0]
    values, marks = np.zeros(n_nodes, np.int64), np.zeros((2, n_nodes), np.int64)
    values[1] = -1
    # These hold a row in each column, so that one word of all the cases lies together.
    cases = np.zeros((rows.shape[1], _CASES), np.int64)
    case_outputs = np.zeros((outputs[0].shape[1], _CASES), np.int64)
    vectors, buckets = np.zeros((1, _CASES), np.int64), np.zeros((2, _CASES), np.uint64)
    n_states, n_outputs, prepared, edge, source, vector = counts
    while True:
        # Live inputs are found early, so that `bounds` soon shows if there are too many edges.
        while n_states - prepared >= (1 if bounds[prepared] - edge < _CASES else _CASES):
            n_cases = min(_CASES, n_states - prepared)
            if len(input_nodes) > _ALWAYS_LIVE:
                for case in range(n_cases):
                    _copy_row(rows, prepared + case, cases, case)
                _spread(cases, n_cases, state_nodes, values)
                _find_live(gates, ends, values, marks[0], marks[1])
                _gather(marks[1], input_nodes, n_cases, vectors)
            for case in range(n_cases):
                every_input = (1 << len(input_nodes)) - 1
                mask = vectors[0, case] if len(input_nodes) > _ALWAYS_LIVE else every_input
                live[prepared], n_edges = mask, 1
                while mask and n_edges < 2**36:  # More would overflow, and are past any limit.
                    mask, n_edges = mask & (mask - 1), 2 * n_edges
                bounds[prepared + 1] = bounds[prepared] + n_edges
                prepared += 1
        n_cases = min(_CASES, bounds[prepared] - edge)
        is_full = n_states + _CASES > len(rows) or n_outputs + _CASES > len(outputs[0])
        if not n_cases or is_full or bounds[prepared] > len(targets):
            counts[:] = n_states, n_outputs, prepared, edge, source, vector
            return n_cases == 0
        for case in range(n_cases):
            _copy_row(rows, source, cases, case)
            vectors[0, case] = vector
            vector = (vector - live[source]) & live[source]  # The next subset, or 0 after the last.
            source += int(vector == 0)
        _spread(cases, n_cases, state_nodes, values)
        _spread(vectors, n_cases, input_nodes, values)
        _evaluate(gates, values)
        _gather(values, next_nodes, n_cases, cases)
        _gather(values, output_nodes, n_cases, case_outputs)
        n_states = _number(states, n_states, cases, n_cases, buckets, targets, edge)
        n_outputs = _number(outputs, n_outputs, case_outputs, n_cases, buckets, codes, edge)
        edge += n_cases


@kernel(forceinline=True, _nrt=False)
def _copy_row(rows: Words, row: int, cases: Words, case: int) -> None:
    for word in range(len(cases)):
        cases[word, case] = rows[np.uint64(row), word]


@kernel(forceinline=True, _nrt=False)
def _spread(cases: Words, n_cases: int, nodes: Items, values: Words) -> None:
    """Give each node its own bit of every case."""
    for bit in range(len(nodes)):
        value = np.int64(0)
        for case in range(n_cases):
            value |= (cases[bit >> 6, case] >> (bit & 63) & 1) << case
        values[nodes[bit]] = value


@kernel(forceinline=True, _nrt=False)
def _gather(values: Words, nodes: Items, n_cases: int, cases: Words) -> None:
    """The inverse of `_spread`."""
    for word in range(len(cases)):
        for case in range(n_cases):
            cases[word, case] = 0
    for bit in range(len(nodes)):
        value = values[nodes[bit]]
        for case in range(n_cases):
            cases[bit >> 6, case] |= (value >> case & 1) << (bit & 63)


@kernel(forceinline=True, _nrt=False)
def _evaluate(gates: Items, values: Words) -> None:
    first_gate = len(values) - len(gates)
    for gate in range(len(gates)):
        kind, left, right = np.int64(gates[gate, 0]), values[gates[gate, 1]], values[gates[gate, 2]]
        # An or is the and joined with the xor. Masks choose, as a branch could not be predicted.
        with_and, with_xor = (kind >> 1) - 1, -((kind + 1) >> 1)
        values[np.uint64(first_gate + gate)] = left & right & with_and | (left ^ right) & with_xor


@kernel(_nrt=False)
def _find_live(
    gates: Items, ends: tuple[Items, ...], values: Words, unknown: Words, is_read: Words
) -> None:
    """Mark in `is_read` the nodes that reach a result through gates that the state leaves open.

    A gate is `unknown` if an operand is, unless the other operand is known and decides it alone.
    """
    _, input_nodes, output_nodes, next_nodes = ends
    first_gate = len(values) - len(gates)
    _evaluate(gates, values)
    for node in input_nodes:
        unknown[node] = -1
    for gate in range(len(gates)):
        kind, left, right = gates[gate, 0], gates[gate, 1], gates[gate, 2]
        is_open = unknown[left] | unknown[right]
        if kind != _XOR:
            deciding = -1 if kind == _OR else 0
            is_open &= unknown[left] | values[left] ^ deciding
            is_open &= unknown[right] | values[right] ^ deciding
        unknown[first_gate + gate] = is_open
    for node in range(len(is_read)):
        is_read[node] = 0
    for nodes in (output_nodes, next_nodes):
        for node in nodes:
            is_read[node] = -1
    for gate in range(len(gates) - 1, -1, -1):
        passed = is_read[first_gate + gate] & unknown[first_gate + gate]
        is_read[gates[gate, 1]] |= passed
        is_read[gates[gate, 2]] |= passed


@kernel(forceinline=True, _nrt=False)
def _bucket(first: Items, cases: Words, case: int) -> np.uint64:
    hashed = np.uint64(0)
    for word in range(len(cases)):
        hashed = mixed(hashed + np.uint64(cases[word, case]))
    return bucket_of(first, mixed(hashed) >> np.uint64(1))


@kernel(forceinline=True, _nrt=False)
def _number(
    store: Store, count: int, cases: Words, n_cases: int,
    buckets: NDArray[np.uint64], numbers: Items, offset: int,
) -> int:  # fmt: skip
    """Write the cases' numbers from `offset` on, store the new rows, and return the new count."""
    rows, first, following = store
    for case in range(n_cases):
        buckets[0, case] = _bucket(first, cases, case)
        # This only fetches a row into the cache. With no branch in the loop, the misses overlap.
        buckets[1, case] = np.uint64(rows[np.uint32(max(first[buckets[0, case]], 0)), 0])
    for case in range(n_cases):
        item = first[buckets[0, case]]
        while item != END:
            difference = 0
            for word in range(len(cases)):
                difference |= rows[np.uint32(item), word] ^ cases[word, case]
            if not difference:
                break
            item = following[np.uint32(item)]
        if item == END:
            item, count = count, count + 1
            for word in range(len(cases)):
                rows[item, word] = cases[word, case]
            link(first, following, buckets[0, case], item)
        numbers[offset + case] = item
    return count
