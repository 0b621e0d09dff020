"""Writing a function or a circuit as a Verilog module that keeps its own registers and gates.

A *function* gives one output `y` from the last few bits of one input `u`. A *circuit* has named
signals. A signal that is read with a delay gets a shift register, its *delay line*. Each equation
becomes one `assign`. A function that has no short formula is written from its binary decision
diagram (BDD), with a multiplexer for each node. The text is linear in the size of either.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress

from dmmkit.errors import LimitError
from dmmkit.formats.verilog.ports import Interface, number
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression

Wire = Callable[[Signal], str]
"""Gives the Verilog text that reads a signal."""

# A longer formula is no easier to read than the multiplexers, and takes longer to find.
_READABLE_LITERALS = 400
_OPERATORS = {"and": " & ", "or": " | ", "xor": " ^ ", "iff": " ~^ "}


class GateModule:
    """Yields a module's lines. With `fill`, don't-cares get values; otherwise they stay as x."""

    def __init__(self, interface: Interface, fill: bool) -> None:
        self.interface, self.scope, self.fill = interface, interface.scope, fill

    def of_function(self, function: MappingFunction) -> Iterator[str]:
        # `function.start` is the inputs assumed before the first. The oldest is never read.
        start, past = function.start[1:], self.scope.new("past")
        yield f"// A definite-memory machine of depth {function.depth}."
        yield from self._opening("past[i] is the input i clock cycles ago.")
        if start:
            yield from (_delay_line(past, start), "")
            update = past, number(start), _shifted(past, len(start), "u")
            yield from (*self.interface.clocked([update]), "")
        yield from self._function("y", function, lambda s: f"{past}[{s.delay}]" if s.delay else "u")
        yield "endmodule"

    def of_circuit(self, circuit: Circuit) -> Iterator[str]:
        inputs, outputs = self.interface.inputs.names, self.interface.outputs.names
        # The identifier of each signal's present value, and that of its delay line.
        now = dict(zip((*circuit.inputs, *circuit.output_names), (*inputs, *outputs), strict=True))
        now |= {name: self.scope.new(name, "s_") for name in (*circuit.registers, *circuit.wires)}
        longest_delay = {name: delay for name, delay in circuit.depths.items() if delay}
        past = {name: self.scope.new(f"{now[name]}_past") for name in longest_delay}

        def wire(signal: Signal) -> str:
            return f"{past[signal.name]}[{signal.delay}]" if signal.delay else now[signal.name]

        def start(name: str, delays: Iterable[int]) -> str:
            """The first value of some stored bits. `circuit.ones` has those that start at 1."""
            return "".join("1" if Signal(name, delay) in circuit.ones else "0" for delay in delays)

        yield f"// A {'sequential' if circuit.stored else 'combinational'} circuit."
        yield from self._opening("NAME_past[i] is NAME i clock cycles ago." if past else "")
        yield from (f"  wire {now[name]};" for name in circuit.wires)
        updates = []
        for name, expression in circuit.registers.items():
            value = number(start(name, [0]))
            yield f"  reg {now[name]} = {value};"
            updates.append((now[name], value, gates(expression, wire)))
        for name, line in past.items():
            bits = start(name, range(longest_delay[name], 0, -1))
            yield _delay_line(line, bits)
            updates.append((line, number(bits), _shifted(line, len(bits), now[name])))
        if updates:
            yield ""
            yield from (*self.interface.clocked(updates), "")
        # A truth table holds each output as a function, in which delay 0 is the last input.
        for name, function in circuit.functions.items():
            yield from self._function(now[name], function, lambda s: inputs[-1 - s.delay])
        if not circuit.functions:
            for name, expression in (circuit.wires | circuit.outputs).items():
                yield f"  assign {now[name]} = {gates(expression, wire)};"
        yield "endmodule"

    def _opening(self, legend: str) -> Iterator[str]:
        yield "// Outputs may follow the inputs within a cycle: read them before the clock's edge."
        yield from self.interface.reset_notes()
        if legend:
            yield f"// {legend}"
        yield from self.interface.heading("wire")

    def _function(self, output: str, function: MappingFunction, wire: Wire) -> Iterator[str]:
        value = yield from self._logic(function, wire)
        if function.dont_care is not None and not self.fill:
            free = yield from self._logic(MappingFunction.from_bdd(function.dont_care), wire)
            value = f"({free}) ? 1'bx : {value}"
        yield f"  assign {output} = {value};"

    def _logic(self, function: MappingFunction, wire: Wire) -> Generator[str, None, str]:
        """Yield any wires that a function needs, and return the text of its value."""
        with suppress(LimitError):
            if function.written is not None:
                return gates(function.written, wire)
            short = short_expression(function.root, _READABLE_LITERALS, function.dont_care)
            return gates(short, wire)
        rows, root = function.node_table  # Rows 0 and 1 are the constants.
        nodes = ["1'b0", "1'b1", *(self.scope.new(f"n{node}") for node in range(2, len(rows)))]
        for node, (delay, low, high) in enumerate(rows[2:], 2):
            select = wire(Signal("", delay))
            yield f"  wire {nodes[node]} = {select} ? {nodes[high]} : {nodes[low]};"
        return nodes[root]


def gates(expression: Expression, wire: Wire) -> str:
    """Write an expression in Verilog, with brackets round every operand that has an operator."""

    def gate(node: Expression, operands: list[str]) -> str:
        if not operands:  # A leaf is a constant, or a `tap`, which reads a signal.
            return wire(node.signal) if node.operator == "tap" else f"1'b{node.value}"
        parts = [
            f"({text})" if " " in text and inner.operator != "not" else text
            for inner, text in zip(node.operands, operands, strict=True)
        ]
        if node.operator in ("not", "implies"):  # a -> b is written ~a | b.
            parts[0] = f"~({parts[0]})" if parts[0][0] == "~" else f"~{parts[0]}"
        return _OPERATORS.get(node.operator, " | ").join(parts)

    return expression.fold(gate)


def _delay_line(name: str, start: str) -> str:
    return f"  reg [{len(start)}:1] {name} = {number(start)};"


def _shifted(line: str, length: int, newest: str) -> str:
    return f"{{{line}[{length - 1}:1], {newest}}}" if length > 1 else newest
