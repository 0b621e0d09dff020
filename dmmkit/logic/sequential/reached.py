"""`Reached`: the states that a circuit reaches from its start, with their edges, as plain arrays.

A state is a *row* of 64-bit words, which spells its stored bits as one binary number from the
lowest word. A *vector* is a number with a bit for each input. A state has one *edge* for each
setting of its *live* inputs, which are those that it reads; in its vectors the others are 0.

`search.py` finds these for any circuit. If nearly all 2^n states of n stored bits are reached, it
is several times quicker to simulate them all and then drop the unreached ones, as `tabulated` does.
"""

import random
from collections.abc import Callable, Iterable
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.minimize import reachable_part
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.simulation import (
    CASES_AT_ONCE,
    binary_digits,
    from_integers,
    numbers_of,
    to_integers,
)

Words = NDArray[np.int64]
_GATES_PER_EDGE = 2048  # Simulating so many gates takes about as long as looking up one edge.
_MOST_TABULATED_OUTPUTS = 26  # Their value is an edge's code, by which an array is indexed.


class Reached(NamedTuple):
    """State 0 is the start, and the others follow breadth first."""

    states: Words
    """A row for each state."""
    live: Words
    """For each state, the vector whose ones are its live inputs."""
    bounds: Words
    """The edges of state `s` are those from `bounds[s]` to `bounds[s + 1]`, in vectors' order."""
    targets: Table
    codes: Table
    """For each edge, a number that stands for its outputs."""
    output_bits: Callable[[int], str]
    """Gives the outputs for which such a number stands."""


def edge_cost(circuit: Circuit) -> int:
    """What one edge counts as against the limit on transitions, which also bounds time."""
    return 1 + len(circuit.netlist.gates) // _GATES_PER_EDGE


def can_tabulate(circuit: Circuit) -> bool:
    """Whether the table of all 2^n states is within the limit, beside its reachable part."""
    n_cells = circuit.n_states << len(circuit.inputs)
    fits = 2 * n_cells * edge_cost(circuit) <= limits.TRANSITIONS.value
    return fits and len(circuit.outputs) <= _MOST_TABULATED_OUTPUTS


def tabulated(circuit: Circuit) -> Reached:
    """Simulate every state on every vector, and keep those reached. Some bit must be stored."""
    order, width = _by_activity(circuit), len(circuit.stored)
    start = int("".join(circuit.start[place] for place in order), 2)
    every = Automaton.unchecked(
        *_every_transition(circuit, order), start, circuit.alphabet, "mealy"
    )
    part, numbers = reachable_part(every)  # Each state's new number is negative if it is unreached.
    del every
    size, n_vectors = part.transitions.shape
    spelled = _sums(1 << width - 1 - place for place in reversed(order))  # This undoes `order`.
    states, is_reached = np.empty((size, 1), np.int64), numbers >= 0
    states[numbers[is_reached], 0] = spelled[is_reached]
    return Reached(
        states,
        live=np.full(size, n_vectors - 1),
        bounds=np.arange(0, (size + 1) * n_vectors, n_vectors),
        targets=part.transitions.ravel(),
        codes=part.outputs.ravel(),
        output_bits=lambda code: f"{code:0{len(circuit.outputs)}b}",
    )


def _by_activity(circuit: Circuit) -> list[int]:
    """Sort the stored bits' positions by how often they change in random states, rarest first.

    With states numbered in that order, a counter's next state is a nearby one, and in the cache.
    """
    rng, n_cases = random.Random(0), CASES_AT_ONCE
    state = [rng.getrandbits(n_cases) for _ in circuit.stored]  # Each has a bit for each case.
    inputs = [rng.getrandbits(n_cases) for _ in circuit.inputs]
    _, following = circuit.advance(state, inputs, zero=0, one=(1 << n_cases) - 1)
    return sorted(range(len(state)), key=lambda at: (state[at] ^ following[at]).bit_count())


def _every_transition(circuit: Circuit, order: list[int]) -> tuple[Table, Table]:
    """Tabulate next states and outputs. A state's number spells the stored bits in this `order`."""
    width, n_bits = len(order), len(order) + len(circuit.inputs)
    n_cases = min(CASES_AT_ONCE, 1 << n_bits)
    n_low, one = n_cases.bit_length() - 1, (1 << n_cases) - 1
    # A cell's number spells its state and its vector. Within a batch only the low digits vary.
    low = to_integers(binary_digits(np.arange(n_cases, dtype=np.int32), n_low))
    targets, codes = (np.empty((1 << n_bits - n_low, n_cases), np.int32) for _ in range(2))
    for batch in range(len(targets)):
        digits = [one * (batch >> place & 1) for place in reversed(range(n_bits - n_low))] + low
        state = (digits[order.index(place)] for place in range(width))
        outputs, following = circuit.advance(state, digits[width:], zero=0, one=one)
        targets[batch] = numbers_of(from_integers([following[place] for place in order], n_cases))
        codes[batch] = numbers_of(from_integers(outputs, n_cases))
    return targets.reshape(1 << width, -1), codes.reshape(1 << width, -1)


def subsets(mask: int) -> Words:
    """List in order the vectors whose ones are among those of a mask."""
    return _sums(1 << place for place in range(mask.bit_length()) if mask >> place & 1)


def _sums(weights: Iterable[int]) -> Words:
    """List the sum of each subset of the weights. Bit `i` of its position picks weight `i`."""
    sums = np.zeros(1, np.int64)
    for weight in weights:
        sums = np.append(sums, sums + weight)
    return sums


def row_of(bits: str) -> Words:
    """Pack a string of 0s and 1s into a row."""
    n_words = max(1, ceil(len(bits) / 64))
    return np.frombuffer(int("0" + bits, 2).to_bytes(8 * n_words, "little"), "<i8")


def bits_of(row: Words, width: int) -> str:
    """The inverse of `row_of`."""
    number = int.from_bytes(row.astype("<i8").tobytes(), "little")
    return f"{number:0{width}b}" if width else ""
