"""A difference between two circuits, cycle by cycle in the names of their ports.

It is written as a table, as a value change dump (VCD, IEEE 1364) for a waveform viewer, or as a
Verilog testbench. The bits of a port such as `data[7:0]` are shown together, as one number. A
*word* has a string of all the input bits for each cycle. A `design` is what a hardware file said.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from dmmkit.automata.design import words_of
from dmmkit.errors import UsageError
from dmmkit.formats.verilog.write import testbench_text
from dmmkit.logic.circuit import Circuit
from dmmkit.support import files, phrases

Ports = dict[str, list[str]]
"""For each port, its bits in each cycle, from the most significant."""
_COLUMNS_SHOWN = 16  # More would not fit on a line, so the table shows only the last.
_PERIOD = 10  # Of the clock in a VCD, in nanoseconds.


def replay(circuit: Circuit, word: Sequence[str]) -> Iterator[str]:
    """Yield the outputs in each cycle, with one pass over the gates for each."""
    state = list(map(int, circuit.start))
    for symbol in word:
        inputs = map(int, symbol[: len(circuit.inputs)])  # With no inputs, the symbol is still "0".
        outputs, state = circuit.advance(state, inputs, zero=0, one=1)
        yield "".join(map(str, outputs))


class Trace:
    """The run of two circuits, whose ports are in the same order, on one word."""

    def __init__(self, first: Circuit, second: Circuit, word: Sequence[str]) -> None:
        self.circuit, self.word = first, tuple(word)
        self.inputs = self._ports(first.inputs, self.word)
        self.first, self.second = (
            self._ports(first.output_names, list(replay(each, word))) for each in (first, second)
        )
        self.differing = [name for name in self.first if self.first[name] != self.second[name]]

    def _ports(self, bits: Sequence[str], symbols: Sequence[str]) -> Ports:
        """Part each cycle's string, whose digits are the signals `bits`, among their ports."""
        place, design = {bit: place for place, bit in enumerate(bits)}, self.circuit.design
        return {
            port.name: ["".join(symbol[place[bit]] for bit in port.bits) for symbol in symbols]
            for port in (design.words(bits) if design else words_of(bits))
        }

    def to_json(self) -> list[dict[str, dict[str, int]]]:
        def values(ports: Ports, cycle: int) -> dict[str, int]:
            return {name: int(bits[cycle], 2) for name, bits in ports.items()}

        parts = {"inputs": self.inputs, "first": self.first, "second": self.second}
        cycles = range(len(self.word))
        return [{key: values(ports, cycle) for key, ports in parts.items()} for cycle in cycles]

    def lines(self, titles: tuple[str, str]) -> Iterator[str]:
        """Yield a table with a column for each cycle, and a row for each port that matters."""
        shown = {name: bits for name, bits in self.inputs.items() if "1" in "".join(bits)}
        for name in self.differing:
            shown[f"{name} of {titles[0]}"] = self.first[name]
            # The trailing blank keeps the two keys distinct if the titles are equal.
            shown[f"{name} of {titles[1]} "] = self.second[name]
        cycles = range(len(self.word))
        spans = [[cycle] for cycle in cycles]  # The cycles of each column.
        if len(spans) > _COLUMNS_SHOWN:  # Cycles in which nothing shown changes share a column.
            runs = groupby(cycles, lambda cycle: [bits[cycle] for bits in shown.values()])
            spans = [list(run) for _, run in runs][-_COLUMNS_SHOWN:]
        headings = [f"{s[0] + 1}–{s[-1] + 1}" if len(s) > 1 else str(s[0] + 1) for s in spans]
        rows = [["", "cycle", *headings]]
        for name, bits in shown.items():
            rows.append(["", name, *(str(int(bits[span[0]], 2)) for span in spans)])
        yield phrases.table(rows)
        if self.inputs.keys() - shown.keys():
            yield "The inputs that are not shown stay at 0."
        if spans[0][0] > 0:
            yield "--json gives the earlier cycles."

    def save(self, path: files.PathLike) -> None:
        """Write a VCD of both circuits, or a testbench that expects the first one's outputs."""
        path = Path(path)
        if path.suffix.lower() == ".vcd":
            files.write(path, "\n".join([*self._dump(), ""]))
        elif path.suffix.lower() in (".v", ".sv"):
            files.write(path, testbench_text(self.circuit, path, self.word))
        else:
            raise UsageError(f"A trace goes to a .vcd, .v or .sv file, not to {path}.")

    def _dump(self) -> Iterator[str]:
        """Yield the lines of a VCD, in which `c` is the clock, and `s0`, `s1`… are the ports."""
        design, signals = self.circuit.design, list[list[str]]()
        clock = design.clock if design and design.clock else "clock"
        active, idle = "10" if not design or design.on_rising_edge else "01"
        yield "$timescale 1ns $end"
        for scope, ports in ("inputs", self.inputs), ("first", self.first), ("second", self.second):
            yield f"$scope module {scope} $end"
            if ports is self.inputs:
                yield f"$var wire 1 c {clock} $end"
            for name, values in ports.items():
                yield f"$var wire {len(values[0])} s{len(signals)} {'_'.join(name.split())} $end"
                signals.append(values)
            yield "$upscope $end"
        yield "$enddefinitions $end"
        for cycle in range(len(self.word)):  # The clock's active edge ends each cycle.
            yield from (f"#{cycle * _PERIOD}", f"{active if cycle else idle}c")
            for number, values in enumerate(signals):
                if not cycle or values[cycle] != values[cycle - 1]:
                    yield f"b{values[cycle]} s{number}"
            yield from (f"#{cycle * _PERIOD + _PERIOD // 2}", f"{idle}c")
        yield f"#{len(self.word) * _PERIOD}"
