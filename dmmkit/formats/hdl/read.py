"""Reading a hardware design as a `Circuit`, of which one step is one clock cycle.

The file becomes a `Graph`. Its clock and its resets are found, and reset is simulated to find the
start. The resets are then held inactive, and a `Selection` of the graph becomes the circuit.

A *net* is a wire of one bit, known by its number. A *word* is the names of the bits of one port or
register, highest first. The graph's `inputs`, `outputs` and `stored` give each such name's net. An
input is *tied* if the user holds it at a constant. A *part* is the machine of the registers that
`--state` chooses, without the rest of the design.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from dmmkit import formats, limits
from dmmkit.automata.design import Design, Word, word_names
from dmmkit.errors import FileError, LimitError, UsageError, unknown
from dmmkit.formats.design_options import NotInDesign, TooMuchToModel
from dmmkit.formats.hdl import bench, cells, clocking, source_text, yosys
from dmmkit.formats.hdl.graph import Graph, Net
from dmmkit.formats.hdl.selection import Selection
from dmmkit.formats.source import Source
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.controller import copied_registers, main_register, state_registers

Known = Mapping[Net, int]
"""The values of the nets that are constant."""


def read(source: Source, format: str) -> Circuit:
    graph = _graph(source, format)
    try:
        return _circuit(source, graph)
    except (FileError, LimitError) as error:
        if source.design.state or not (registers := state_registers(graph.registers)):
            raise
        refusal, main = TooMuchToModel(str(error)), main_register(registers)
        alike = [word for word in graph.registers if _edge(graph, word) == _edge(graph, main)]
        copied = copied_registers([main], alike, partial(_bits_read_by, graph))
        refusal.state = [word.name for word in (main, *copied)]  # These may be read as a part.
        raise refusal from None


def _edge(graph: Graph, register: Word) -> tuple[Net | None, bool]:
    """The clock of a register, and whether it acts on the rising edge."""
    flip_flop = graph.flip_flops[graph.stored[register.bits[0]]]
    return flip_flop.clock, flip_flop.on_rising_edge


def _bits_read_by(graph: Graph, bit: str) -> set[str]:
    """The stored bits that a bit's next value reads, except through a named wire or a test."""
    following = graph.flip_flops[graph.stored[bit]].following  # Its value after the clock's edge.
    # A `cone` is all that some nets read, short of the `known` nets, whose values it ignores.
    cone = set(graph.cone([following], known=dict.fromkeys(graph.conditions, 0)))
    return {name for name, net in graph.stored.items() if net in cone}


def _circuit(source: Source, graph: Graph) -> Circuit:
    options, tied = source.design, _tied(graph, source.design.ties)
    chosen = _chosen(graph, options.state)
    if chosen:
        graph.cut_out_tri_states()
    elif graph.gap:  # This sentence refuses a design with a piece that could not be read.
        raise source.error(graph.gap)
    leaves_out_registers = 0 < len(chosen) < len(graph.registers)
    is_part = leaves_out_registers or bool(chosen and (graph.gap or not graph.outputs))
    resets = clocking.resets_of(graph, graph.constants(tied), source, chosen)
    active = {graph.inputs[reset.name]: reset.level for reset in resets}
    if resets:
        _refuse_closed_latches(source, graph, tied | active)
        start = clocking.after_reset(graph, tied | active)
    else:
        start = clocking.at_power_on(graph)
    running = tied | {net: 1 - level for net, level in active.items()}
    known = graph.constants(running)
    if clocking.apply_overrides_at_edge(graph, known):
        known = graph.constants(running)
    registers = chosen or _kept(graph, known)
    stored = {bit: graph.stored[bit] for word in registers for bit in word.bits}
    limits.REGISTERS.check(len(stored), "The design stores {} bits")
    clock, on_rising_edge = clocking.clock_of(graph, stored, known, source, is_part)
    following = [  # A flip-flop whose clock is held never changes.
        net if graph.flip_flops[net].clock in known else graph.flip_flops[net].following
        for net in stored.values()
    ]
    inputs = {name: net for name, net in graph.inputs.items() if name != clock and net not in known}
    outputs, ports = graph.outputs, tuple(graph.ports)
    if is_part:
        (inputs, outputs), ports = _part_ports(graph, stored, following, inputs, known), ()
    if not outputs:
        raise source.error(f"{graph.module} has no output. --state REGISTER reads one register.")
    design = Design(
        graph.module,
        ports,
        tuple(registers),
        clock,
        on_rising_edge,
        tuple(resets),
        ties={bit: tied[net] for bit, net in graph.inputs.items() if net in tied},
        parameters=graph.parameters,
        set_parameters=tuple(options.parameters),
        reset_cycles=start.reset_cycles,
    )
    selection = Selection(
        source, graph, design, known, inputs, outputs, stored, following, start.values
    )
    description = _description(selection, start)
    return formats.stating.stated(selection.circuit(), description)


def _refuse_closed_latches(source: Source, graph: Graph, held: Known) -> None:
    """Refuse a latch that keeps its value during reset, if that reaches a register."""
    known = graph.constants(held) if graph.latches else held
    if closed := {latch for latch, enable in graph.latches.items() if known.get(enable) == 0}:
        opaque = replace(graph, gates={n: g for n, g in graph.gates.items() if n not in closed})
        following = [flip_flop.following for flip_flop in graph.flip_flops.values()]
        if read := closed.intersection(opaque.cone(following, opaque.constants(held))):
            raise source.error(graph.refusal(min(read), named_after=min(read)))


def _graph(source: Source, format: str) -> Graph:
    if format == "verilog":
        return cells.graph_of(yosys.verilog(source))
    options = source.design
    only_verilog = options.top, options.sources, options.includes, options.parameters
    for option, value in zip(("top", "source", "include", "param"), only_verilog, strict=True):
        if value:
            raise NotInDesign(option, "")
    if format == "bench":
        return bench.graph_of(source)
    return cells.graph_of(yosys.netlist(source, format))


def _tied(graph: Graph, ties: Mapping[str, str]) -> dict[Net, int]:
    """The value of each input bit that `--tie` holds, by its own name or by its port's."""
    words: dict[str, tuple[str, ...]] = {bit: (bit,) for bit in graph.inputs}
    words |= {word.name: word.bits for word in graph.ports if word.bits[0] in graph.inputs}
    tied: dict[Net, int] = {}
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
    """The registers of `--state`. `state` stands for `unit.state` if no other fits."""
    chosen = {}
    for name in names:
        found = [word for word in graph.registers if word.name == name]
        found = found or [word for word in graph.registers if word.name.endswith(f".{name}")]
        if len(found) != 1:
            raise UsageError(unknown("register", name, [w.name for w in found or graph.registers]))
        chosen[found[0].name] = found[0]
    return list(chosen.values())


def _part_ports(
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
    # `faults` are the nets that cannot be modelled, and `from_gaps` an unread piece's outputs.
    allowed = {*own, *inputs.values(), *graph.gates} - {*graph.faults, *graph.from_gaps.values()}
    for word in graph.ports:
        nets = {bit: graph.outputs[bit] for bit in word.bits if bit in graph.outputs}
        if own.intersection(cone := graph.cone(nets.values(), known)) and allowed.issuperset(cone):
            outputs |= nets
    read = set(graph.cone([*following, *outputs.values()], known)) - own
    offered = {**inputs, **graph.stored}
    whole: set[str] = set()  # If one bit of a word is read, all its bits become inputs.
    for word in (*graph.ports, *graph.registers):
        if any(offered.get(bit) in read for bit in word.bits):
            whole.update(word.bits)
    free = {name: net for name, net in offered.items() if name in whole and net not in own}
    return free | {name: net for name, net in graph.from_gaps.items() if net in read}, outputs


def _description(selection: Selection, start: clocking.Start) -> str:
    """Say how the design was read, and all that was assumed."""

    def named(noun: str, bits: Iterable[str]) -> str:
        return formats.stating.named(noun, word_names(list(bits)))

    design, stored = selection.design, selection.stored
    parts = [named("input", selection.inputs), named("output", selection.outputs)]
    parts.append(named("register", stored))
    if design.clock:
        parts.append(f"clock {design.clock}{'' if design.on_rising_edge else ' (falling edge)'}")
    parts += [f"reset {reset}" for reset in design.resets] or ["no reset"]
    parts += [f"{name} held at {value}" for name, value in selection.source.design.ties.items()]
    if any(net in start.unsettled for net in stored.values()):
        parts.append("the other inputs at 0 during reset")
    if unset := [bit for bit, net in stored.items() if net not in start.is_set]:
        which = named("register", unset)
        parts.append(f"a power-on value of 0, for want of a reset or initial value, in {which}")
    if moving := [bit for bit, net in stored.items() if net in start.restless]:
        parts.append(f"the shortest reset, since a longer one changes {named('register', moving)}")
    latches = selection.open_latches()
    if names := sorted({selection.graph.names.get(net, "?").partition("[")[0] for net in latches}):
        parts.append(f"a latch, open in every state that is reached, on {named('signal', names)}")
    if neighbours := selection.graph.neighbours:
        parts.append(f"what it lacked taken from the nearby {names_text('file', neighbours)}")
    subject = f"the module {design.module}"
    if not design.ports:
        others = "and the outputs of unread parts " if selection.graph.gap else ""
        subject = f"one part of {subject}, with the other registers {others}as free inputs"
    if selection.graph.gap:
        parts.append(selection.graph.gap.split(". ")[0].partition(":")[0].rstrip("."))
    return f"{subject}: {'; '.join(parts)}"
