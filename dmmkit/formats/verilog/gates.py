"""A function or a circuit as a module: its delay lines and registers, and the logic on them."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress

from dmmkit.errors import LimitError
from dmmkit.formats.verilog.ports import Interface, number
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression

Wire = Callable[[Signal], str]

_READABLE_LITERALS = 400
_OPERATORS = {"and": " & ", "or": " | ", "xor": " ^ ", "iff": " ~^ "}


class GateModule:
    """With `settle`, the logic chooses values for don't-cares. Otherwise they stay, as x."""

    def __init__(self, interface: Interface, settle: bool) -> None:
        self.interface, self.scope, self.settle = interface, interface.scope, settle

    def of_function(self, function: MappingFunction) -> Iterator[str]:
        # The start window's oldest input is pushed out by the first u.
        start, past = function.start[1:], self.scope.new("past")
        yield f"// A definite-memory machine of depth {function.depth}."
        yield from self._opening("past[i] is the input i clock cycles ago.")
        if start:
            yield from (_delay_line(past, start), "")
            yield from self._clocked([(past, number(start), _shifted(past, len(start), "u"))])
        yield from self._function("y", function, lambda s: f"{past}[{s.delay}]" if s.delay else "u")
        yield "endmodule"

    def of_circuit(self, circuit: Circuit) -> Iterator[str]:
        ports = self.interface.inputs.names, self.interface.outputs.names
        now = dict(zip((*circuit.inputs, *circuit.outputs), (*ports[0], *ports[1]), strict=True))
        now |= {name: self.scope.new(name, "s_") for name in circuit.registers}
        past = {n: self.scope.new(f"{now[n]}_past") for n, depth in circuit.depths.items() if depth}

        def wire(signal: Signal) -> str:
            return f"{past[signal.name]}[{signal.delay}]" if signal.delay else now[signal.name]

        def start(name: str, delays: range) -> str:
            return "".join("01"[Signal(name, delay) in circuit.ones] for delay in delays)

        yield f"// A {'sequential' if circuit.stored else 'combinational'} circuit."
        yield from self._opening("NAME_past[i] is NAME i clock cycles ago." * bool(past))
        updates = []
        for name, expression in circuit.registers.items():
            value = number(start(name, range(1)))
            yield f"  reg {now[name]} = {value};"
            updates.append((now[name], value, f"({gates(expression, wire)})"))
        for name, line in past.items():
            bits = start(name, range(circuit.depths[name], 0, -1))
            yield _delay_line(line, bits)
            updates.append((line, number(bits), _shifted(line, len(bits), now[name])))
        if updates:
            yield ""
            yield from self._clocked(updates)
        if isinstance(circuit, Combinational):
            columns = circuit.signature.signals
            for name, function in circuit.functions.items():
                yield from self._function(now[name], function, lambda s: wire(columns[s.delay]))
        else:
            yield from (
                f"  assign {now[n]} = {gates(e, wire)};" for n, e in circuit.outputs.items()
            )
        yield "endmodule"

    def _opening(self, legend: str) -> Iterator[str]:
        yield "// Outputs follow the inputs within the cycle: read them before the rising edge."
        yield f"// {self.interface.reset} is synchronous and active high. {legend}".rstrip()
        yield from self.interface.heading("wire")

    def _clocked(self, updates: list[tuple[str, str, str]]) -> Iterator[str]:
        yield f"  always @(posedge {self.interface.clock}) begin"
        for register, start, value in updates:
            yield f"    {register} <= {self.interface.reset} ? {start} : {value};"
        yield from ("  end", "")

    def _function(self, output: str, function: MappingFunction, wire: Wire) -> Iterator[str]:
        value = yield from self._logic(function, wire)
        if function.dont_care is not None and not self.settle:
            free = yield from self._logic(MappingFunction.from_bdd(function.dont_care), wire)
            value = f"({free}) ? 1'bx : {value}"
        yield f"  assign {output} = {value};"

    def _logic(self, function: MappingFunction, wire: Wire) -> Generator[str, None, str]:
        """One expression if there is a short one, and otherwise a multiplexer for each BDD node."""
        with suppress(LimitError):
            if function.written is not None:
                return gates(function.written, wire)
            short = short_expression(function.root, _READABLE_LITERALS, function.dont_care)
            return gates(short, wire)
        rows, root = function.node_table
        nodes = ["1'b0", "1'b1", *(self.scope.new(f"n{node}") for node in range(2, len(rows)))]
        for node, (delay, low, high) in enumerate(rows[2:], 2):
            select = wire(Signal("", delay))
            yield f"  wire {nodes[node]} = {select} ? {nodes[high]} : {nodes[low]};"
        return nodes[root]


def gates(expression: Expression, wire: Wire) -> str:
    def gate(node: Expression, operands: list[str]) -> str:
        if not operands:
            return wire(node.signal) if node.operator == "tap" else f"1'b{node.value}"
        parts = [
            f"({text})" if " " in text and inner.operator != "not" else text
            for inner, text in zip(node.operands, operands, strict=True)
        ]
        if node.operator in ("not", "implies"):
            parts[0] = f"~({parts[0]})" if parts[0][0] == "~" else f"~{parts[0]}"
        return _OPERATORS.get(node.operator, " | ").join(parts)

    return expression.fold(gate)


def _delay_line(name: str, start: str) -> str:
    return f"  reg [{len(start)}:1] {name} = {number(start)};"


def _shifted(line: str, length: int, newest: str) -> str:
    return f"{{{line}[{length - 1}:1], {newest}}}" if length > 1 else newest
