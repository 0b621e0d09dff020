"""Running a circuit on many strings at once.

The simulation is bit-parallel. Each signal's value is one long Python integer with a bit for each
*case* (here, a string), so a gate is one operation for all the cases. The cost is gates × steps ×
cases / 64 or so. Outside the gates, bits are numpy arrays with a row for each signal and a column
for each case; the functions at the end of the file convert between the two forms.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import MISSING, Words
from dmmkit.data.strings import Strings
from dmmkit.logic.circuit import Circuit

Bits = NDArray[np.uint8]
Codes = NDArray[np.int32]
CASES_AT_ONCE = 2**16
"""More cases share the cost of each Python operation, but push the signals out of the cache."""


def final_outputs(circuit: Circuit, strings: Words) -> Codes:
    """Return each string's last output as a number, or `MISSING` for the empty string."""
    packed = Strings.of(strings, circuit.alphabet)
    codes, nonempty = np.full(len(packed), MISSING, np.int32), packed.lengths > 0
    # String i is `packed.symbols[offsets[i]:offsets[i + 1]]`, and its outputs lie likewise.
    codes[nonempty] = circuit.step_outputs(packed)[packed.offsets[1:][nonempty] - 1]
    return codes


def step_outputs(circuit: Circuit, strings: Words) -> Codes:
    """Return the output at each symbol as a number, string after string."""
    packed = Strings.of(strings, circuit.alphabet)
    _ = circuit.output_alphabet  # This refuses outputs that are too wide to number.
    codes = np.empty(len(packed.symbols), np.int32)
    # With the longest first, the strings that are still running are always the first few cases.
    longest_first = np.argsort(-packed.lengths, kind="stable")
    for first in range(0, len(packed), CASES_AT_ONCE):
        batch = longest_first[first : first + CASES_AT_ONCE]
        starts, lengths = packed.offsets[batch], packed.offsets[batch + 1] - packed.offsets[batch]
        one = (1 << len(batch)) - 1
        state = [one if signal in circuit.ones else 0 for signal in circuit.stored]  # The start.
        running = np.searchsorted(-lengths, -np.arange(lengths[0]))  # How many are, at each time.
        for time, n_running in enumerate(running.tolist()):
            places = starts[:n_running] + time  # A symbol's number, in binary, is its input bits.
            inputs = to_integers(binary_digits(packed.symbols[places], len(circuit.inputs)))
            outputs, state = circuit.advance(state, inputs, zero=0, one=one)
            codes[places] = numbers_of(from_integers(outputs, len(batch))[:, :n_running])
    return codes


def row_outputs(table: Circuit, strings: Words) -> Codes:
    """As `step_outputs`, by looking up a truth table. A row with a don't-care gives `MISSING`."""
    symbols = Strings.of(strings, table.alphabet).symbols
    _ = table.output_alphabet  # This refuses outputs that are too wide to number.
    digits = row_digits(table)
    has_dont_care = (digits == ord("-")).any(axis=0)
    ones = (digits == ord("1")).astype(np.uint8)
    return np.where(has_dont_care, MISSING, numbers_of(ones))[symbols]


def row_digits(table: Circuit) -> Bits:
    """For each output of a truth table, the ASCII code of `0`, `1` or `-` in each row."""
    functions = table.functions.values()
    digits = np.array([each.filled(0).truth_table() for each in functions], np.uint8)
    digits += ord("0")
    for column, each in zip(digits, functions, strict=True):
        if each.has_dont_cares:  # Its `open_windows` are those rows.
            column[each.open_windows.truth_table()] = ord("-")
    return digits


def binary_digits(numbers: Codes, width: int) -> Bits:
    """Return a row for each binary digit, highest first, and a column for each number."""
    return ((numbers >> np.arange(width, dtype=np.int32)[::-1, None]) & 1).astype(np.uint8)


def numbers_of(bits: Bits) -> Codes:
    """Read each column as a binary number, highest digit first."""
    numbers = np.zeros(bits.shape[1], np.int32)
    for row in bits:
        numbers <<= 1
        numbers += row
    return numbers


def to_integers(bits: Bits) -> list[int]:
    """Pack each row into one integer, with the first case in its lowest bit."""
    rows = np.packbits(bits, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


def from_integers(values: Sequence[int], n_cases: int) -> Bits:
    """Unpack each integer into a row of bits."""
    size = (n_cases + 7) // 8
    rows = np.frombuffer(b"".join(value.to_bytes(size, "little") for value in values), np.uint8)
    return np.unpackbits(rows.reshape(-1, size), axis=1, count=n_cases, bitorder="little")
