"""Reading a hardware design as a `Circuit`, of which one step is one clock cycle.

The file becomes a `Graph`. Its clock and its resets are found, and reset is simulated to find the
start. The resets are then held inactive, and the gates that still matter become the equations.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from dmmkit import formats, limits
from dmmkit.automata.design import Design, Word, word_names
from dmmkit.errors import UsageError, unknown
from dmmkit.formats.design_options import NotInDesign
from dmmkit.formats.hdl import bench, clocking, source_text, yosys
from dmmkit.formats.hdl.cells import Cells
from dmmkit.formats.hdl.graph import Graph, Net
from dmmkit.formats.source import Source
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, constant, joined, leaf

Known = Mapping[Net, int]
"""The values of the nets that are constant."""


def read(source: Source, format: str) -> Circuit:
    options = source.design
    only_verilog = options.top, options.sources, options.includes, options.parameters
    for option, value in zip(("top", "source", "include", "param"), only_verilog, strict=True):
        if value and format != "verilog":
            raise NotInDesign(option, "")
    if format == "bench":
        graph = bench.graph_of(source)
    else:
        is_verilog = format == "verilog"
        graph = Cells(yosys.verilog(source) if is_verilog else yosys.netlist(source, format)).graph
    tied = _tied(graph, options.ties)
    order = graph.cone(graph.gates, {})
    resets = clocking.resets_of(graph, graph.constants(tied, order), source)
    active = {graph.inputs[reset.name]: reset.level for reset in resets}
    start = clocking.settled(graph, tied | active) if resets else {}
    known = graph.constants(tied | {net: 1 - level for net, level in active.items()}, order)
    registers = _chosen(graph, options.state) if options.state else _kept(graph, known)
    stored = {bit: graph.stored[bit] for word in registers for bit in word.bits}
    limits.REGISTERS.check(len(stored), "The design stores {} bits")
    clock, on_rising_edge = clocking.clock_of(graph, stored, known, source)
    inputs = {n: net for n, net in graph.inputs.items() if n != clock and net not in known}
    outputs = graph.outputs
    following = {}
    for bit, net in stored.items():  # A flip-flop whose clock is held never changes.
        flip_flop = graph.flip_flops[net]
        following[bit] = net if flip_flop.clock in known else flip_flop.following
        if flip_flop.initial is not None:
            start.setdefault(net, flip_flop.initial)
    is_part = bool(options.state) and len(stored) < len(graph.stored)
    if is_part:
        inputs, outputs = _surroundings(graph, stored, following.values(), inputs, known)
    if not outputs:
        raise source.error(f"{graph.module} has no output. --state REGISTER reads one register.")
    cone = graph.cone([*outputs.values(), *following.values()], known)
    _refuse_faults(graph, cone, {*inputs.values(), *stored.values()}, clock, source)
    equations = _Equations(graph, inputs, outputs, stored)
    equations.add(cone, known, [*outputs.values(), *following.values()])
    name_of = {bit: equations.names[net] for bit, net in stored.items()}
    design = Design(
        graph.module,
        () if is_part else tuple(graph.ports),
        tuple(word._replace(bits=tuple(map(name_of.__getitem__, word.bits))) for word in registers),
        clock,
        on_rising_edge,
        tuple(resets),
        equations.conditions,
        {bit: tied[net] for bit, net in graph.inputs.items() if net in tied},
        graph.parameters,
    )
    circuit = Circuit(
        equations.outputs(),
        {name_of[bit]: equations.values[net] for bit, net in following.items()},
        list(inputs),
        [Signal(name_of[bit]) for bit, net in stored.items() if start.get(net)],
        equations.wires,
        design,
    )
    unset = [bit for bit, net in stored.items() if net not in start]
    return formats.stating.stated(
        circuit, _description(circuit, design, source, list(stored), unset)
    )


def _tied(graph: Graph, ties: Mapping[str, str]) -> dict[Net, int]:
    words = {bit: (bit,) for bit in graph.inputs}
    words |= {word.name: word.bits for word in graph.ports if word.bits[0] in graph.inputs}
    tied = {}
    for name, text in ties.items():
        if name not in words:
            raise NotInDesign("tie", name, "input", words)
        value, bits = source_text.number(re.sub("^0x", "'h", text)), words[name]
        if value is None or value >> len(bits):
            raise UsageError(f"--tie {name} takes a number from 0 to {2 ** len(bits) - 1}.")
        tied |= {graph.inputs[bit]: value >> at & 1 for at, bit in enumerate(reversed(bits))}
    return tied


def _kept(graph: Graph, known: Known) -> list[Word]:
    """All the registers, but for the temporary variables on which no output depends."""
    if not graph.temporaries:
        return graph.registers
    own = [word for word in graph.registers if word.name not in graph.temporaries]
    roots = [*graph.outputs.values(), *(graph.stored[bit] for word in own for bit in word.bits)]
    seen = dict(known)
    while roots:
        seen |= dict.fromkeys(cone := graph.cone(roots, seen), 0)
        roots = [graph.flip_flops[net].following for net in cone if net in graph.flip_flops]
    kept = (
        word._replace(bits=tuple(bit for bit in word.bits if graph.stored[bit] in seen))
        for word in graph.registers
    )
    return [word for word in kept if word.bits]


def _chosen(graph: Graph, names: Iterable[str]) -> list[Word]:
    """The registers of `--state`. A name needs no instance before it, if only one has it."""
    chosen = {}
    for name in names:
        found = [word for word in graph.registers if word.name == name]
        found = found or [word for word in graph.registers if word.name.endswith(f".{name}")]
        if len(found) != 1:
            raise UsageError(unknown("register", name, [w.name for w in found or graph.registers]))
        chosen[found[0].name] = found[0]
    return list(chosen.values())


def _surroundings(
    graph: Graph,
    stored: Mapping[str, Net],
    following: Iterable[Net],
    inputs: Mapping[str, Net],
    known: Known,
) -> tuple[dict[str, Net], dict[str, Net]]:
    """The inputs and the outputs of the machine of some registers alone.

    Its outputs are the registers, which the rest of the design sees, and each port that depends on
    them and on no other register. Its inputs are the ports and the other registers that it reads.
    """
    own, outputs = set(stored.values()), dict(stored)
    allowed = {*own, *inputs.values(), *graph.gates} - graph.faults.keys()
    for word in graph.ports:
        nets = {bit: graph.outputs[bit] for bit in word.bits if bit in graph.outputs}
        if own.intersection(cone := graph.cone(nets.values(), known)) and allowed.issuperset(cone):
            outputs |= nets
    read = set(graph.cone([*following, *outputs.values()], known)) - own
    offered = {**inputs, **graph.stored}
    whole = {
        bit
        for word in (*graph.ports, *graph.registers)
        for bit in word.bits
        if not read.isdisjoint(map(offered.get, word.bits))
    }
    return {name: net for name, net in offered.items() if name in whole and net not in own}, outputs


def _refuse_faults(
    graph: Graph, cone: list[Net], sources: set[Net], clock: str | None, source: Source
) -> None:
    def name(net: Net) -> str:
        """A net's name, or that of the first named net that depends on it."""
        reached = {net}
        for each in cone[cone.index(net) :]:
            if each == net or not reached.isdisjoint(graph.gates.get(each, ("", ()))[1]):
                if each in graph.names:
                    return graph.names[each]
                reached.add(each)
        return "a signal"

    done = set(graph.gates).difference(cone)
    for net in cone:
        if net in graph.faults:
            raise source.error(graph.faults[net].replace("{}", name(net), 1) + ".")
        if net in graph.gates:
            if any(each in graph.gates and each not in done for each in graph.gates[net][1]):
                try:
                    TopologicalSorter(
                        {n: graph.gates[n][1] for n in cone if n in graph.gates}
                    ).prepare()
                except CycleError as error:
                    loop = dict.fromkeys(graph.names[n] for n in error.args[1] if n in graph.names)
                    raise source.error(
                        f"there is a loop of gates, with no register in it, through "
                        f"{names_text('signal', list(loop))}."
                    ) from None
            done.add(net)
        elif net == graph.inputs.get(clock or ""):
            raise source.error(
                f"the clock {clock} is also used as data, which dmmkit cannot model."
            )
        elif net not in sources:
            raise source.error(f"nothing drives {name(net)}.")


class _Equations:
    """Turns gates into expressions. A gate becomes a wire only if it is shared or a condition."""

    def __init__(
        self,
        graph: Graph,
        inputs: Mapping[str, Net],
        outputs: Mapping[str, Net],
        stored: Mapping[str, Net],
    ) -> None:
        self.graph, self.taken = graph, set(inputs)
        self.names = {net: name for name, net in inputs.items()}
        # A netlist may list an input as an output too, and a register is often an output.
        self.ports = {self._unused(name, "_out"): net for name, net in outputs.items()}
        self.names |= {net: self._unused(name, "_reg") for name, net in stored.items()}
        self.values: dict[Net, Expression] = {}
        self.wires: dict[str, Expression] = {}
        self.conditions: dict[str, str] = {}

    def _unused(self, name: str, suffix: str) -> str:
        while name in self.taken:
            name = re.sub(r"(\[-?[0-9]+\])?$", rf"{suffix}\1", name, count=1)
        self.taken.add(name)
        return name

    def add(self, cone: list[Net], known: Known, roots: list[Net]) -> None:
        graph, values = self.graph, self.values
        constants = constant(False), constant(True)
        values |= {net: constants[value] for net, value in known.items()}
        values |= {net: leaf(Signal(name)) for net, name in self.names.items()}
        gates = [(net, *graph.gates[net]) for net in cone if net in graph.gates]
        readers = Counter([*roots, *(net for _, _, operands in gates for net in operands)])
        for net, operator, nets in gates:
            operands = [values[each] for each in nets if each not in known]
            value = operands[0] if operator == "not" else joined(operator, operands)
            if operator == "not" or (operator == "xor" and sum(known.get(n, 0) for n in nets) % 2):
                value = (
                    value.operands[0] if value.operator == "not" else Expression("not", (value,))
                )
            if not value.is_literal and (readers[net] > 1 or net in graph.conditions):
                name = self._unused(graph.names.get(net) or f"n{len(self.wires)}", "_net")
                self.wires[name], value = value, leaf(Signal(name))
                if net in graph.conditions:
                    self.conditions[name] = graph.conditions[net]
            values[net] = value

    def outputs(self) -> dict[str, Expression]:
        return {name: self.values[net] for name, net in self.ports.items()}


def _description(
    circuit: Circuit, design: Design, source: Source, stored: list[str], unset: list[str]
) -> str:
    def named(noun: str, bits: Iterable[str]) -> str:
        return formats.stating.named(noun, word_names(list(bits)))

    parts = [named("input", circuit.inputs), named("output", circuit.outputs)]
    parts.append(named("register", stored))
    if design.clock:
        parts.append(f"clock {design.clock}{'' if design.on_rising_edge else ' (falling edge)'}")
    parts += [f"reset {reset}" for reset in design.resets] or ["no reset"]
    parts += [f"{name} held at {value}" for name, value in source.design.ties.items()]
    if unset:
        parts.append(
            f"no reset or initial value, and so a start at 0, for {named('register', unset)}"
        )
    subject = f"the module {design.module}"
    if not design.ports:
        subject = f"one part of {subject}, with the other registers as free inputs"
    return f"{subject}: {'; '.join(parts)}"
