"""Listing a circuit's states one by one, as a Mealy machine's table.

`listed` searches breadth first from the start, and `every_state` tabulates all 2^bits states,
reachable or not, with no search. Both simulate thousands of transitions at once: each is a *case*,
which takes one bit of a long integer. `Bits` are arrays with a row for each signal and a column for
each case. The cost is linear in the transitions listed.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import product

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.data.symbol_sets import cube
from dmmkit.logic.circuit import Circuit, bit_strings
from dmmkit.logic.sequential.census import OUTPUTS_PER_CELL
from dmmkit.logic.simulation import (
    CASES_AT_ONCE,
    Bits,
    binary_digits,
    from_integers,
    numbers_of,
    row_digits,
    to_integers,
)

Classes = Callable[[Bits], Sequence[Hashable]]
"""Gives each state of a batch a key, which is the same for states that are equivalent."""
TRANSITION_COST = 4
"""A transition that is looked up in a dictionary counts as so many rows of `LISTED_ROWS`."""
# Each round of the search counts as so many rows, or a long counter, which finds one state in
# each round, would run far longer than the limit means to allow.
_ROUND_COST = 128


def listed(circuit: Circuit, classes: Classes | None = None) -> Automaton:
    """List the reachable states, named by their bits. With `classes`, list one of each class."""
    n_symbols, width = len(circuit.alphabet), len(circuit.stored)
    output_alphabet, classes = circuit.output_alphabet, classes or _as_bytes
    symbols = binary_digits(np.arange(n_symbols, dtype=np.int32), len(circuit.inputs))
    start = np.array(list(map(int, circuit.start)), np.uint8).reshape(width, 1)
    states, number_of = _as_bytes(start), {classes(start)[0]: 0}
    table, outputs, done = [], [], 0
    while done < len(states):
        batch = states[done : done + max(1, CASES_AT_ONCE // n_symbols)]
        n_cases, done = len(batch) * n_symbols, done + len(batch)
        present = to_integers(_from_bytes(batch, width).repeat(n_symbols, axis=1))
        inputs = to_integers(np.tile(symbols, len(batch)))
        now, following = circuit.advance(present, inputs, 0, (1 << n_cases) - 1)
        targets = from_integers(following, n_cases)
        keys = classes(targets)
        for key, state in zip(keys, _as_bytes(targets), strict=True):
            if number_of.setdefault(key, len(states)) == len(states):
                states.append(state)
        table.append(np.array([number_of[key] for key in keys], np.int32))
        outputs.append(numbers_of(from_integers(now, n_cases)))
        work = len(states) * n_symbols * (TRANSITION_COST + width // 64) + len(table) * _ROUND_COST
        limits.LISTED_ROWS.check(work, "The circuit has too many states to list")
    return Automaton.unchecked(
        np.concatenate(table).reshape(-1, n_symbols),
        np.concatenate(outputs).reshape(-1, n_symbols),
        alphabet=circuit.alphabet,
        kind="mealy",
        output_alphabet=output_alphabet,
        names=tuple(map(circuit.name, state_names(_from_bytes(states, width)))),
    )


def every_state(circuit: Circuit) -> Automaton:
    """Tabulate all the states. State `i` is the one whose bits spell `i` in binary.

    If there are more than `OUTPUTS_PER_CELL` outputs, each symbol has several columns of them.
    Such a table is good only for finding which states merge.
    """
    width, n_stored = min(len(circuit.outputs), OUTPUTS_PER_CELL), len(circuit.stored)
    firsts = range(0, len(circuit.outputs), width)
    table = np.empty(circuit.n_states * len(circuit.alphabet), np.int32)
    outputs, n_cases = np.empty((len(table), len(firsts)), np.int32), min(len(table), CASES_AT_ONCE)
    # A transition's number spells its state and symbol. In each block of cases, the high bits are
    # constant and the low ones run through all their values.
    one, n_low = (1 << n_cases) - 1, n_cases.bit_length() - 1
    low = to_integers(binary_digits(np.arange(n_cases, dtype=np.int32), n_low))
    for block, high in enumerate(product((0, one), repeat=n_stored + len(circuit.inputs) - n_low)):
        values, rows = [*high, *low], slice(block * n_cases, (block + 1) * n_cases)
        now, following = circuit.advance(values[:n_stored], values[n_stored:], 0, one)
        table[rows] = numbers_of(from_integers(following, n_cases))
        for column, first in enumerate(firsts):
            outputs[rows, column] = numbers_of(from_integers(now[first : first + width], n_cases))
    return Automaton.unchecked(
        table.reshape(circuit.n_states, -1),
        outputs.reshape(circuit.n_states, -1),
        int("0" + circuit.start, 2),
        circuit.alphabet,
        "mealy",
        bit_strings(width, "outputs"),
    )


def affine_classes(circuit: Circuit, n_classes: int) -> Classes:
    """Key the states of a circuit of xors and nots by their outputs while the inputs stay 0."""
    # Each step tells more classes apart until all are, so this many steps are enough.
    steps = min(n_classes, len(circuit.stored))

    def classes(states: Bits) -> list[bytes]:
        state, n_cases, outputs = to_integers(states), states.shape[1], []
        for _ in range(steps):
            now, state = circuit.advance(state, [0] * len(circuit.inputs), 0, (1 << n_cases) - 1)
            outputs += now
        return _as_bytes(from_integers(outputs, n_cases))

    return classes


def listed_rows(table: Circuit) -> Automaton:
    """List a truth table as one state. An output with don't-cares is a cube, such as `1-0`."""
    alphabet, rows = table.alphabet, np.ascontiguousarray(row_digits(table).T)
    distinct, codes = np.unique(rows.view(f"S{rows.shape[1]}").ravel(), return_inverse=True)
    texts = [text.decode() for text in distinct.tolist()]
    if not texts[0].strip("-"):  # An output of only dashes sorts first. Its code becomes MISSING.
        texts, codes = texts[1:], codes - 1
    return Automaton.unchecked(
        np.zeros((1, len(alphabet)), np.int32),
        codes.astype(np.int32).reshape(1, -1),
        alphabet=alphabet,
        kind="mealy",
        output_alphabet=tuple(map(cube, texts)),
        names=(table.name(""),),
    )


def state_names(states: Bits) -> list[str]:
    """Write each column as a string of 0s and 1s."""
    width, digits = len(states), (states.T + ord("0")).tobytes().decode()
    return [digits[n * width : (n + 1) * width] for n in range(states.shape[1])]


def _as_bytes(bits: Bits) -> list[bytes]:
    """Pack each column into bytes, which can be a dictionary's key."""
    if not len(bits):
        return [b""] * bits.shape[1]
    rows = np.ascontiguousarray(np.packbits(bits, axis=0).T)
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def _from_bytes(keys: Sequence[bytes], width: int) -> Bits:
    rows = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), (width + 7) // 8)
    return np.unpackbits(rows, axis=1, count=width).T
