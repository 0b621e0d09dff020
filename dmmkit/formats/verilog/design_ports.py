"""The ports of a module that takes a design's place: its names, its clock and its resets.

A *design* is what a hardware file said besides its behaviour. A *word* is the bits of one port, and
a *tie* is an input that the user holds constant. A machine's signals are single bits, such as
`data[3]`, and `words_of` groups them by name.
"""

from collections.abc import Sequence

from dmmkit.automata.design import Design, Word, words_of
from dmmkit.automata.machine import Machine
from dmmkit.formats.verilog.names import Scope, identifier
from dmmkit.formats.verilog.ports import Interface, Port


class DesignInterface(Interface):
    """An `Interface` with a design's own names. It sets all the base's attributes but `reset`."""

    def __init__(self, machine: Machine, design: Design) -> None:
        self.design, self.machine = design, machine
        self.module = identifier(design.module)
        self.on_rising_edge = design.on_rising_edge
        has_memory = machine.n_states > 1
        controls = [*filter(None, [design.clock]), *(reset.name for reset in design.resets)]
        bits = [*controls, *machine.input_names, *design.ties, *machine.output_names]
        # The design's ports keep their order. Signals that were no port of it come after them.
        self.ports = [word for word in design.ports if set(bits).issuperset(word.bits)]
        listed = {bit for word in self.ports for bit in word.bits}
        self.ports += words_of(bit for bit in bits if bit not in listed)
        self.scope = Scope([*(word.name for word in self.ports), *design.parameters])
        self.clock = self._bit(design.clock) if design.clock else self.scope.new("clk")
        # A netlist names no clock, and logic with no registers needs none.
        self.has_idle_clock = not design.clock and not has_memory
        if not design.clock and has_memory:
            self.ports.insert(0, Word(self.clock, (self.clock,)))
        self.inputs = Port(list(map(self._bit, machine.input_names)))
        self.outputs = Port(list(map(self._bit, machine.output_names)))
        self.inputs.text = self._joined(machine.input_names) or self.inputs.text
        self.outputs.text = self._joined(machine.output_names)
        self.resets = tuple(each._replace(name=self._bit(each.name)) for each in design.resets)

    @staticmethod
    def _bit(name: str) -> str:
        """A bit in Verilog, with its word's name escaped if need be, and its index as it is."""
        [word] = words_of([name])
        return identifier(word.name) + name.removeprefix(word.name)

    def _joined(self, bits: Sequence[str]) -> str:
        """Some bits side by side, with whole ports in place of theirs if that keeps the order."""
        words = words_of(bits)
        is_whole = all(word in self.ports for word in words)
        if is_whole and [bit for word in words for bit in word.bits] == list(bits):
            parts = [identifier(word.name) for word in words]
        else:
            parts = list(map(self._bit, bits))
        return f"{{{', '.join(parts)}}}" if len(parts) > 1 else "".join(parts)

    def heading(self, output_kind: str) -> list[str]:
        """The module's first lines. `output_kind` is "wire" or "reg"."""
        ports, driven = [], set(self.machine.output_names)
        for word in self.ports:
            first, last = (bit.removeprefix(word.name) for bit in (word.bits[0], word.bits[-1]))
            kind = f"output {output_kind}" if word.bits[0] in driven else "input wire"
            size = f"{first[:-1]}:{last[1:]} " if first else ""  # [3] and [0] become [3:0].
            ports.append(f"  {kind} {size}{identifier(word.name)}")
        lines = [f"module {self.module} (", ",\n".join(ports), ");"]
        if ties := [f"{name} is {value}" for name, value in self.design.ties.items()]:
            lines.append(f"  // This module is right only while {', '.join(ties)}.")
        if parameters := self.design.parameters.items():
            lines += [f"  parameter {identifier(name)} = {value};" for name, value in parameters]
            changed = " || ".join(f"{identifier(name)} != {value}" for name, value in parameters)
            lines.append("  // The logic is for those values. Any others stop the compilation.")
            # An instance of a module that does not exist is an error in every tool.
            unknown = f"parameters_must_not_change {self.scope.new('stop')} ();"
            lines.append(f"  generate if ({changed}) {unknown} endgenerate")
        if self.has_idle_clock:
            lines.append(f"  wire {self.clock} = 1'b0;")
        return lines

    def instance(self, bench: Interface) -> tuple[str, list[str]]:
        """The module with the user's parameters, and its connections to a testbench's signals."""
        wires = {bit: f"1'b{value}" for bit, value in self.design.ties.items()}
        wires |= zip(self.machine.input_names, bench.inputs.names, strict=True)
        wires |= zip(self.machine.output_names, bench.outputs.names, strict=True)
        for reset in self.design.resets:
            wires[reset.name] = bench.reset if reset.level else f"~{bench.reset}"
        clock = bench.clock if self.on_rising_edge else f"~{bench.clock}"
        wires[self.design.clock or self.clock] = clock
        given = (name for name in self.design.parameters if name in self.design.set_parameters)
        values = ", ".join(f".{identifier(name)}({self.design.parameters[name]})" for name in given)
        return f"{self.module} #({values})" if values else self.module, [
            f".{identifier(word.name)}({{{', '.join(map(wires.__getitem__, word.bits))}}})"
            for word in self.ports
        ]
