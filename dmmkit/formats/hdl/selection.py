"""`Selection`: the part of a design's graph that is the machine, and its `Circuit`.

The resets and the tied inputs are constants by now. The gates that still matter are checked for
what dmmkit cannot model, and become the equations, in time linear in their number.

A *net* is a wire of one bit, and its *cone* lists the nets that it depends on, operands first. A
*condition* is a net that a diagram may show by a text, such as `count == 9`. A *fault* is a note on
a net that dmmkit cannot model, and refuses the design if the machine reads that net. `graph.gates`
maps each gate's net to its operator and operands. A latch is among them as the gate that it is when
open, and `graph.latches` maps it to the net that opens it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from dmmkit import logic
from dmmkit.automata.design import Design
from dmmkit.errors import FileError, LimitError
from dmmkit.formats.hdl.graph import Graph, Net
from dmmkit.formats.source import Source
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, constant, joined, leaf, negated

# A latch is refused if the registers that open it have more states. A state register has far fewer.
_MOST_LATCH_STATES = 1024


@dataclass
class Selection:
    source: Source
    graph: Graph
    design: Design
    known: Mapping[Net, int]
    """The values of the nets that are constant."""
    inputs: Mapping[str, Net]
    outputs: Mapping[str, Net]
    stored: Mapping[str, Net]
    following: Sequence[Net]
    """The next value of each stored bit, in the order of `stored`."""
    start: Mapping[Net, int]

    def open_latches(self) -> list[Net]:
        """List the latches that the machine reads, and refuse any that is ever closed.

        A `case` with no `default` makes a latch that is open in every state that is reached, and so
        is plain logic.
        """
        latches: list[Net] = []
        graph, roots = self.graph, [*self.outputs.values(), *self.following]
        while graph.latches and latches != (found := self._latches_under(roots)):
            latches, roots = found, [*roots, *map(graph.latches.__getitem__, found)]
        # A word has a latch for each bit. Those that the same registers open are tried together.
        stored, by_registers = set(self.stored.values()), defaultdict(list)
        for latch in {graph.latches[latch]: latch for latch in latches}.values():
            read = stored.intersection(graph.cone([graph.latches[latch]], self.known))
            by_registers[frozenset(read)].append(latch)
        for registers, group in by_registers.items():
            if closed := self._ever_closed(group, registers):
                raise self._fault(closed[0], graph.cone(roots, self.known))
        return latches

    def _latches_under(self, roots: Sequence[Net]) -> list[Net]:
        return sorted(self.graph.latches.keys() & self.graph.cone(roots, self.known))

    def _ever_closed(self, latches: list[Net], registers: Container[Net]) -> list[Net]:
        """List the latches that cannot be shown to be open in every state of these `registers`."""
        enables = {f"latch {latch} is open": self.graph.latches[latch] for latch in latches}
        try:
            probe = replace(self, outputs=enables).circuit()
            bits = zip(probe.stored, self.stored.values(), strict=True)
            held = [signal for signal, net in bits if net in registers]
            states = logic.controller.Controller(probe, held).search(_MOST_LATCH_STATES).values()
        except (FileError, LimitError):
            return latches
        # In each state, these are BDDs: the values that are `possible` must imply an open latch.
        # An enable is missing from `outputs` if the held registers do not decide it.
        return [
            latch
            for latch, name in zip(latches, enables, strict=True)
            if not all(
                name in s.outputs and s.possible.imp(s.outputs[name]).valid() for s in states
            )
        ]

    def circuit(self) -> Circuit:
        """Make the circuit. A gate becomes a wire only if it is shared, or is a condition."""
        graph, known, roots = self.graph, self.known, [*self.outputs.values(), *self.following]
        self._refuse_faults(cone := graph.cone(roots, known))
        taken = set(self.inputs)

        def unused(name: str, suffix: str) -> str:
            while name in taken:  # The suffix goes before any index: q[3] becomes q_reg[3].
                name = re.sub(r"(\[-?[0-9]+\])?$", rf"{suffix}\1", name, count=1)
            taken.add(name)
            return name

        # A netlist may list an input as an output too, and a register is often an output.
        outputs = {unused(name, "_out"): net for name, net in self.outputs.items()}
        register = {name: unused(name, "_reg") for name in self.stored}
        constants = constant(False), constant(True)
        values = {net: constants[value] for net, value in known.items()}
        values |= {net: leaf(Signal(name)) for name, net in self.inputs.items()}
        values |= {net: leaf(Signal(register[name])) for name, net in self.stored.items()}
        gates = [(net, *graph.gates[net]) for net in cone if net in graph.gates]
        readers = Counter([*roots, *(net for _, _, operands in gates for net in operands)])
        wires: dict[str, Expression] = {}
        conditions = {}
        for net, operator, nets in gates:
            operands = [values[each] for each in nets if each not in known]
            value = operands[0] if operator == "not" else joined(operator, operands)
            # The gate is not constant, so its constant operands do nothing, but a 1 inverts an xor.
            if operator == "not" or (operator == "xor" and sum(known.get(n, 0) for n in nets) % 2):
                value = negated(value)
            if not value.is_literal and (readers[net] > 1 or net in graph.conditions):
                name = unused(graph.names.get(net) or f"n{len(wires)}", "_net")
                wires[name], value = value, leaf(Signal(name))
                if net in graph.conditions:
                    conditions[name] = graph.conditions[net]
            values[net] = value
        conditions |= {new: name for name, new in register.items() if new != name}
        conditions |= self._better_names({net: values[net] for net in cone}, wires)
        words = (
            w._replace(bits=tuple(map(register.__getitem__, w.bits))) for w in self.design.registers
        )
        next_values = map(values.__getitem__, self.following)
        starting_at_one = [register[bit] for bit, net in self.stored.items() if self.start.get(net)]
        return Circuit(
            outputs={name: values[net] for name, net in outputs.items()},
            registers=dict(zip(register.values(), next_values, strict=True)),
            inputs=list(self.inputs),
            ones=list(map(Signal, starting_at_one)),
            wires=wires,
            design=self.design._replace(registers=tuple(words), conditions=conditions),
        )

    def _better_names(
        self, values: Mapping[Net, Expression], wires: Container[str]
    ) -> Iterator[tuple[str, str]]:
        """Yield the inputs and stored bits that a diagram shows by a wire that copies them.

        `enable` says more than `control[6]`, and is shorter than `unit.enable_reg`.
        """
        for net, wire in self.graph.conditions.items():
            if net in values and values[net].operator == "tap":  # A tap is a signal with no gate.
                bit = values[net].signal.name
                is_better = wire.count(".") < bit.count(".") + bit.endswith("]")
                if is_better and bit not in wires:
                    yield bit, wire

    def _refuse_faults(self, cone: list[Net]) -> None:
        graph, error, clock = self.graph, self.source.error, self.design.clock
        sources, waiting = {*self.inputs.values(), *self.stored.values()}, set(cone)
        for net in cone:
            if net in graph.faults and net not in graph.latches:
                raise self._fault(net, cone)
            if net in graph.gates:
                if not waiting.isdisjoint(graph.gates[net][1]):
                    raise error(f"there is a loop of gates through the {self._loop(cone)}.")
            elif net == graph.inputs.get(clock or ""):
                raise error(f"the clock {clock} is also used as data, which dmmkit cannot model.")
            elif net not in sources:
                raise self._fault(net, cone)
            waiting.remove(net)

    def _fault(self, net: Net, cone: list[Net]) -> FileError:
        """Refuse a net by its name, or by that of the first named net that depends on it."""
        graph, reached = self.graph, [net]
        for each in cone[cone.index(net) :] if net not in graph.names else ():
            if each in graph.gates and any(operand in reached for operand in graph.gates[each][1]):
                reached.append(each)
                if each in graph.names:
                    break
        return self.source.error(graph.refusal(net, named_after=reached[-1]))

    def _loop(self, cone: list[Net]) -> str:
        gates, names, loop = self.graph.gates, self.graph.names, []
        try:
            TopologicalSorter({net: gates[net][1] for net in cone if net in gates}).prepare()
        except CycleError as error:
            loop = error.args[1]
        return names_text("signal", list(dict.fromkeys(names[net] for net in loop if net in names)))
