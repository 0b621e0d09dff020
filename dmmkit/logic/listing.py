"""Circuits on arrays: many strings at once, and their states one by one.

Each signal is one long integer with a bit for each case, so a gate is one operation for them all.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Words
from dmmkit.data.strings import Strings
from dmmkit.data.symbol_sets import cube
from dmmkit.logic import bdd
from dmmkit.logic.circuit import FIELD, Circuit, bit_strings
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.signals import Signal
from dmmkit.logic.tables import truth_table

Bits = NDArray[np.uint8]
Codes = NDArray[np.int32]
Classes = Callable[[Bits], Sequence[Hashable]]
"""For each column of bits a key, which equivalent states share."""
ROWS_PER_STEP = 4
"""What a transition that is found through a dictionary counts for, against `LISTED_ROWS`."""
_ROWS_PER_BATCH = 128  # And what each round of the search counts for, however few its states.
_OPEN = ord("-")
_CASES_AT_ONCE = 2**16  # The wires of a large circuit then stay in the cache.


def final_outputs(circuit: Circuit, strings: Words) -> Codes:
    packed = Strings.of(strings, circuit.alphabet)
    codes, ended = np.full(len(packed), MISSING, np.int32), packed.lengths > 0
    codes[ended] = circuit.step_outputs(packed)[packed.offsets[1:][ended] - 1]
    return codes


def step_outputs(circuit: Circuit, strings: Words) -> Codes:
    packed = Strings.of(strings, circuit.alphabet)
    _ = circuit.output_alphabet  # Refuses outputs that are too wide to number.
    codes = np.empty(len(packed.symbols), np.int32)
    longest_first = np.argsort(-packed.lengths, kind="stable")
    for first in range(0, len(packed), _CASES_AT_ONCE):
        batch = longest_first[first : first + _CASES_AT_ONCE]
        starts, lengths = packed.offsets[batch], packed.offsets[batch + 1] - packed.offsets[batch]
        one = (1 << len(batch)) - 1
        # For each name, its values from the present back.
        lines = {
            name: deque(one * (Signal(name, delay) in circuit.ones) for delay in range(depth + 1))
            for name, depth in circuit.depths.items()
        }
        running = np.searchsorted(-lengths, -np.arange(lengths[0]))
        for time, count in enumerate(running.tolist()):
            places = starts[:count] + time
            inputs = _lanes(_bits_of(packed.symbols[places], len(circuit.inputs)))
            for name, value in zip(circuit.inputs, inputs, strict=True):
                lines[name][0] = value
            now, following = circuit.evaluate(lambda s: lines[s.name][s.delay], 0, one)  # noqa: B023
            codes[places] = _numbers(_bits(list(now.values()), len(batch))[:, :count])
            for name, line in lines.items():
                line[0] = now.get(name, line[0])
                line.appendleft(following.get(name, 0))
                line.pop()
    return codes


def listed(circuit: Circuit, classes: Classes | None = None) -> Automaton:
    """Breadth first from the start. Of the states that `classes` gives one key, only the first."""
    n_symbols, width = len(circuit.alphabet), len(circuit.stored)
    output_alphabet, classes = circuit.output_alphabet, classes or _packed
    symbols = _bits_of(np.arange(n_symbols, dtype=np.int32), len(circuit.inputs))
    start = np.array(list(map(int, circuit.start)), np.uint8).reshape(width, 1)
    states, number = _packed(start), {classes(start)[0]: 0}
    table, outputs, done = [], [], 0
    while done < len(states):
        batch = states[done : done + max(1, _CASES_AT_ONCE // n_symbols)]
        cases, done = len(batch) * n_symbols, done + len(batch)
        present = _unpacked(batch, width).repeat(n_symbols, axis=1)
        now, following = _advance(
            circuit, _lanes(np.vstack([present, np.tile(symbols, len(batch))])), cases
        )
        keys = classes(targets := _bits(following, cases))
        for key, state in zip(keys, _packed(targets), strict=True):
            if number.setdefault(key, len(states)) == len(states):
                states.append(state)
        table.append(np.array([number[key] for key in keys], np.int32))
        outputs.append(_numbers(_bits(now, cases)))
        work = (
            len(states) * n_symbols * (ROWS_PER_STEP + width // 64) + len(table) * _ROWS_PER_BATCH
        )
        limits.LISTED_ROWS.check(work, "The circuit has too many states to list")
    return Automaton.unchecked(
        np.concatenate(table).reshape(-1, n_symbols),
        np.concatenate(outputs).reshape(-1, n_symbols),
        alphabet=circuit.alphabet,
        kind="mealy",
        output_alphabet=output_alphabet,
        names=tuple(map(circuit.name, _names(_unpacked(states, width)))),
    )


def every_state(circuit: Circuit) -> Automaton:
    """State `i` is the one whose bits spell `i`, whether it can be reached or not.

    More than `FIELD` outputs take several columns for each symbol. Such a table is good only for
    finding which states merge.
    """
    width = min(len(circuit.outputs), FIELD)
    fields = range(0, len(circuit.outputs), width)
    table = np.empty(circuit.n_states * len(circuit.alphabet), np.int32)
    outputs, cases = np.empty((len(table), len(fields)), np.int32), min(len(table), _CASES_AT_ONCE)
    n_low = cases.bit_length() - 1
    n_high = len(circuit.stored) + len(circuit.inputs) - n_low
    low = _lanes(_bits_of(np.arange(cases, dtype=np.int32), n_low))
    for block, high in enumerate(product((0, (1 << cases) - 1), repeat=n_high)):
        now, following = _advance(circuit, [*high, *low], cases)
        table[block * cases :][:cases] = _numbers(_bits(following, cases))
        for column, first in enumerate(fields):
            outputs[block * cases :][:cases, column] = _numbers(_bits(now[first:][:width], cases))
    return Automaton.unchecked(
        table.reshape(circuit.n_states, -1),
        outputs.reshape(circuit.n_states, -1),
        int("0" + circuit.start, 2),
        circuit.alphabet,
        "mealy",
        bit_strings(width, "outputs"),
    )


def responses(circuit: Circuit, n_classes: int) -> Classes:
    """The `classes` of an affine circuit: each state's outputs while the inputs stay 0."""
    steps = min(n_classes, len(circuit.stored))  # Each parts some classes, until all are apart.

    def classes(states: Bits) -> list[bytes]:
        lanes, outputs = _lanes(states), []
        for _ in range(steps):
            now, lanes = _advance(circuit, lanes + [0] * len(circuit.inputs), states.shape[1])
            outputs += now
        return _packed(_bits(outputs, states.shape[1]))

    return classes


def by_name(class_of: Callable[[str], Hashable]) -> Classes:
    return lambda states: list(map(class_of, _names(states)))


def _advance(circuit: Circuit, lanes: list[int], cases: int) -> tuple[list[int], list[int]]:
    """The lanes are those of the stored bits, and then of the inputs."""
    values = dict(zip((*circuit.stored, *map(Signal, circuit.inputs)), lanes, strict=True))
    return circuit.advance(values.__getitem__, 0, (1 << cases) - 1)


def _names(states: Bits) -> list[str]:
    width, digits = len(states), (states.T + ord("0")).tobytes().decode()
    return [digits[n * width : (n + 1) * width] for n in range(states.shape[1])]


def row_outputs(function: Combinational, strings: Words) -> Codes:
    symbols = Strings.of(strings, function.alphabet).symbols
    _ = function.output_alphabet
    digits = _row_digits(function)
    return np.where((digits == _OPEN).any(axis=0), MISSING, _numbers(digits & np.uint8(1)))[symbols]


def listed_rows(function: Combinational) -> Automaton:
    """One state, whose outputs are cubes where some of their bits are don't-cares."""
    alphabet, rows = function.alphabet, np.ascontiguousarray(_row_digits(function).T)
    distinct, codes = np.unique(rows.view(f"S{rows.shape[1]}").ravel(), return_inverse=True)
    texts = [text.decode() for text in distinct.tolist()]
    all_open = not texts[0].strip("-")  # A dash sorts first, so its code becomes `MISSING`.
    return Automaton.unchecked(
        np.zeros((1, len(alphabet)), np.int32),
        (codes - all_open).astype(np.int32).reshape(1, -1),
        alphabet=alphabet,
        kind="mealy",
        output_alphabet=tuple(map(cube, texts[all_open:])),
        names=(function.name(""),),
    )


def _row_digits(function: Combinational) -> Bits:
    """For each output, the character that each row of the truth table gives it."""
    digits = np.array(
        [each.filled(0).truth_table() for each in function.functions.values()], np.uint8
    )
    digits += ord("0")
    for column, each in zip(digits, function.functions.values(), strict=True):
        if each.dont_care is not None:
            column[truth_table(bdd.node_table(each.dont_care), each.depth)] = _OPEN
    return digits


def _bits_of(numbers: Codes, width: int) -> Bits:
    """A row for each binary digit, highest first, and a column for each number."""
    return ((numbers >> np.arange(width, dtype=np.int32)[::-1, None]) & 1).astype(np.uint8)


def _numbers(bits: Bits) -> Codes:
    numbers = np.zeros(bits.shape[1], np.int32)
    for end in range(len(bits) % 8 or 8, len(bits) + 1, 8):
        byte = np.zeros(bits.shape[1], np.uint8)  # A quarter of the memory to go through.
        for row in bits[max(0, end - 8) : end]:
            byte += byte
            byte += row
        numbers <<= 8
        numbers += byte
    return numbers


def _lanes(bits: Bits) -> list[int]:
    rows = np.packbits(bits, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


def _bits(lanes: Sequence[int], cases: int) -> Bits:
    size = (cases + 7) // 8
    rows = np.frombuffer(b"".join(lane.to_bytes(size, "little") for lane in lanes), np.uint8)
    return np.unpackbits(rows.reshape(-1, size), axis=1, count=cases, bitorder="little")


def _packed(bits: Bits) -> list[bytes]:
    """Each column as bytes."""
    if not len(bits):
        return [b""] * bits.shape[1]
    rows = np.ascontiguousarray(np.packbits(bits, axis=0).T)
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def _unpacked(keys: Sequence[bytes], width: int) -> Bits:
    rows = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), (width + 7) // 8)
    return np.unpackbits(rows, axis=1, count=width).T
