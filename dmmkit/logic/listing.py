"""Listing a circuit's states one by one, breadth first from the start, as a Mealy machine.

With few inputs the machine is a table. Thousands of transitions are simulated at once: each is a
*case*, which takes one bit of a long integer. `Bits` are arrays with a row for each signal and a
column for each case. With many inputs, the gates are evaluated in each state on binary decision
diagrams (BDDs), whose paths are the *cubes*, such as `1-0`, that the edges read.

A state is the circuit's `stored` bits. `circuit.advance` takes one step on integers or on BDDs.
A BDD's variable is called a *tap*, and its number a *delay*. Here the last input is tap 0.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

import numpy as np

from dmmkit import limits
from dmmkit.automata import cubes, sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.recode import with_output_alphabet
from dmmkit.data.symbol_sets import Cube, cube
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.controller import regions
from dmmkit.logic.signals import Signal
from dmmkit.logic.simulation import (
    CASES_AT_ONCE,
    Bits,
    binary_digits,
    from_integers,
    row_digits,
    to_integers,
)

Classes = Callable[[Bits], Sequence[Hashable]]
"""Gives each state of a batch a key, which is the same for states that are equivalent."""
TRANSITION_COST = 4
"""A transition counts as so many rows of `LISTED_ROWS`, and one more for each 64 bits of state."""
# Each round of the search counts as so many rows, or a long counter, which finds one state in
# each round, would run far longer than the limit means to allow.
_ROUND_COST = 128
_WIDEST_TABLE = 8  # A machine of more inputs has cubes on its edges, unless they are too many.
_CUBES_SHARE = 1 / 8  # Of the work allowed on BDDs, if a table can take over: a second or two.


def listed(circuit: Circuit, classes: Classes | None = None) -> Automaton:
    """List the reachable states by their names. With `classes`, list one of each class."""
    classes = classes or column_keys
    return as_cubes_or_table(circuit, classes, partial(_as_table, circuit, classes))


def as_cubes_or_table(
    circuit: Circuit, classes: Classes, as_table: Callable[[], Automaton]
) -> Automaton:
    """List a circuit of many inputs with cubes if that can be done, and else call `as_table`."""
    if len(circuit.inputs) <= _WIDEST_TABLE:
        return as_table()
    table_may_fit = 1 << len(circuit.inputs) <= limits.ALPHABET.value
    try:
        return _as_cubes(circuit, classes, _CUBES_SHARE if table_may_fit else 1)
    except LimitError:
        if not table_may_fit:
            raise
    return as_table()


@bdd.limited()
def _as_cubes(circuit: Circuit, classes: Classes, share: float) -> Automaton:
    work, width = bdd.Work("Listing the circuit's transitions", share), len(circuit.inputs)
    zero, one = bdd.constant(False), bdd.constant(True)
    inputs, n_outputs = list(map(bdd.tap, reversed(range(width)))), len(circuit.outputs)
    states, number_of = [circuit.start], {classes(_columns([circuit.start]))[0]: 0}
    rows: list[cubes.Row] = []
    for source, state in enumerate(states):  # The list grows as the search finds states.
        present = [one if bit == "1" else zero for bit in state]
        output_bits, next_state = circuit.advance(present, inputs, zero, one)
        work.spend(len(circuit.netlist.gates))
        # For each string of output bits and next-state bits, the inputs that give it.
        parts = regions(output_bits + next_state, one, work)
        # In the order of their least vectors, the states are numbered as a table's would be.
        values = sorted(parts, key=lambda bits: bdd.least_window(parts[bits], width))
        targets = [bits[n_outputs:] for bits in values]
        merged: dict[tuple[int, str], Bdd] = {}  # The inputs, by the target's number and output.
        for bits, target, key in zip(values, targets, classes(_columns(targets)), strict=True):
            if number_of.setdefault(key, len(states)) == len(states):
                states.append(target)
            move = number_of[key], bits[:n_outputs]
            merged[move] = merged.get(move, zero) | parts[bits]
        for (number, output), condition in merged.items():
            rows += [(source, path, number, output) for path in _paths(condition, work)]
    outputs = tuple(sorted({output for *_, output in rows if output}))
    edges, _ = cubes.edges_of(rows, [Cube("-" * width)], outputs, mealy=True)
    names = tuple(map(circuit.name, states))
    return sparse.EdgeList(
        "mealy", len(states), edges, output_alphabet=outputs, names=names
    ).machine()


def _paths(root: Bdd, work: bdd.Work) -> Iterator[cubes.Bits]:
    """Yield disjoint cubes on which a function is 1, as masks: `1-0` is (0b100, 0b101)."""
    waiting = [(root, 0, 0)]
    while waiting:
        node, ones, cares = waiting.pop()
        work.spend()
        if (delay := bdd.top_delay(node)) != bdd.TERMINAL:
            (low, high), bit = bdd.split(node, delay), 1 << delay
            waiting += [(low, ones, cares | bit), (high, ones | bit, cares | bit)]
        elif node.satisfiable():
            yield ones, cares


def _as_table(circuit: Circuit, classes: Classes) -> Automaton:
    n_symbols, width = len(circuit.alphabet), len(circuit.stored)
    code_of: dict[bytes, int] = {}  # A number for each vector of outputs, in the order of finding.
    symbols = binary_digits(np.arange(n_symbols, dtype=np.int32), len(circuit.inputs))
    start = _columns([circuit.start])
    states, number_of = column_keys(start), {classes(start)[0]: 0}
    table, outputs, done = [], [], 0
    while done < len(states):
        batch = states[done : done + max(1, CASES_AT_ONCE // n_symbols)]
        n_cases, done = len(batch) * n_symbols, done + len(batch)
        present = to_integers(_key_columns(batch, width).repeat(n_symbols, axis=1))
        inputs = to_integers(np.tile(symbols, len(batch)))
        output_bits, next_state = circuit.advance(present, inputs, zero=0, one=(1 << n_cases) - 1)
        targets = from_integers(next_state, n_cases)
        keys = classes(targets)
        for key, state in zip(keys, column_keys(targets), strict=True):
            if number_of.setdefault(key, len(states)) == len(states):
                states.append(state)
        table.append(np.array([number_of[key] for key in keys], np.int32))
        shown = column_keys(from_integers(output_bits, n_cases))
        outputs.append(np.array([code_of.setdefault(key, len(code_of)) for key in shown], np.int32))
        work = len(states) * n_symbols * (TRANSITION_COST + width // 64) + len(table) * _ROUND_COST
        limits.LISTED_ROWS.check(work, "The circuit has too many states to list")
    output_alphabet = tuple(state_names(_key_columns(list(code_of), len(circuit.outputs))))
    found = Automaton.unchecked(
        np.concatenate(table).reshape(-1, n_symbols),
        np.concatenate(outputs).reshape(-1, n_symbols),
        alphabet=circuit.alphabet,
        kind="mealy",
        output_alphabet=output_alphabet,
        names=tuple(map(circuit.name, state_names(_key_columns(states, width)))),
    )
    return with_output_alphabet(found, tuple(sorted(output_alphabet)))


def linear_classes(circuit: Circuit, sums: Sequence[Sequence[Signal]]) -> Classes:
    """Key states by the values of some sums, that is xors, of their bits."""
    place = {bit: place for place, bit in enumerate(circuit.stored)}
    rows = [[place[bit] for bit in each] for each in sums]

    def classes(states: Bits) -> list[bytes]:
        values = [np.bitwise_xor.reduce(states[row]) for row in rows]
        return column_keys(np.array(values, np.uint8).reshape(len(rows), states.shape[1]))

    return classes


def listed_rows(table: Circuit) -> Automaton:
    """List a truth table as one state. An output with don't-cares is a cube, such as `1-0`."""
    # Each row is its outputs' ASCII digits, and is viewed as one string of bytes to be sorted.
    alphabet, rows = table.alphabet, np.ascontiguousarray(row_digits(table).T)
    distinct, codes = np.unique(rows.view(f"S{rows.shape[1]}").ravel(), return_inverse=True)
    texts = [text.decode() for text in distinct.tolist()]
    if not texts[0].strip("-"):  # An output of only dashes sorts first. Its code becomes MISSING.
        texts, codes = texts[1:], codes - 1
    return Automaton.unchecked(
        transitions=np.zeros((1, len(alphabet)), np.int32),
        outputs=codes.astype(np.int32).reshape(1, -1),
        alphabet=alphabet,
        kind="mealy",
        output_alphabet=tuple(map(cube, texts)),
        names=(table.name(""),),
    )


def state_names(states: Bits) -> list[str]:
    """Write each column as a string of 0s and 1s."""
    width, digits = len(states), (states.T + ord("0")).tobytes().decode()
    return [digits[n * width : (n + 1) * width] for n in range(states.shape[1])]


def _columns(names: Sequence[str]) -> Bits:
    """The inverse of `state_names`."""
    digits = np.frombuffer("".join(names).encode(), np.uint8)
    return (digits.reshape(len(names), len(names[0])) - np.uint8(ord("0"))).T


def column_keys(bits: Bits) -> list[bytes]:
    """Pack each column into bytes, which can be a dictionary's key."""
    if not len(bits):
        return [b""] * bits.shape[1]
    rows = np.ascontiguousarray(np.packbits(bits, axis=0).T)
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def _key_columns(keys: Sequence[bytes], width: int) -> Bits:
    rows = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), (width + 7) // 8)
    return np.unpackbits(rows, axis=1, count=width).T
