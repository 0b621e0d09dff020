"""Giving a design's flip-flops the names of its registers, and their values the names of states.

Yosys lists flip-flops bit by bit, and marks the wire that the source declared for each. A value's
name comes from an enum, where Yosys reports one, and otherwise from a search of the source's text.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

from dmmkit.automata.design import Word
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.graph import Graph, Net
from dmmkit.formats.hdl.wires import Bit, Json, by_preference, named_bits, parameter_value
from dmmkit.formats.hdl.yosys import REGISTER, Elaborated


def add_registers(graph: Graph, elaborated: Elaborated, stored_by: Mapping[Bit, Net]) -> None:
    """Fill in the graph's registers. `stored_by` maps each flip-flop's output to its state."""
    text, wires, unnamed = elaborated.text, by_preference(elaborated.gates), dict(stored_by)
    literals, assignments = source_text.literal_constants(text), source_text.Assignments(text)
    parameters = defaultdict[str, dict[str, int]](dict)  # Each instance has its own values.
    for name, wire in wires.items():
        if (value := parameter_value(wire)) is not None:
            instance, _, own = name.rpartition(".")
            parameters[instance][own] = value
    declared = [name for name in sorted(wires) if REGISTER in wires[name]["attributes"]]
    for name in (*declared, *wires):
        wire, (instance, _, own) = wires[name], name.rpartition(".")
        bits = {b: unnamed.pop(net) for b, net in named_bits(name, wire).items() if net in unnamed}
        if not bits:
            continue
        values = {}
        if len(bits) == len(wire["bits"]):  # Names are for the values of the whole word.
            constants = literals | parameters[instance]
            values = _enum_values(wire) or source_text.state_names(
                own, text, assignments, constants
            )
        values = {n: each for n, each in sorted(values.items()) if n >> len(bits) == 0}
        graph.registers.append(Word(name, tuple(bits), values))
        graph.stored |= bits
        if text and assignments.is_temporary(own.partition("[")[0]):
            graph.temporaries.add(name)
    for position, net in enumerate(unnamed.values()):
        graph.registers.append(Word(name := f"latch{position}", (name,)))  # AIGER's word for them.
        graph.stored[name] = net
        if text:  # In Verilog, a flip-flop with no name is one that Yosys made up.
            graph.temporaries.add(name)


def _enum_values(wire: Json) -> dict[int, str]:
    return {
        int(key.rpartition("_")[2], 2): member.lstrip("\\")
        for key, member in wire["attributes"].items()
        if re.fullmatch("enum_value_[01]+", key)
    }


def settable_parameters(graph: Graph, elaborated: Elaborated) -> dict[str, str]:
    """The top module's parameters as Verilog numbers, but for those that are states' codes."""
    codes = {name for word in graph.registers for name in word.values.values()}
    wires, found = elaborated.gates["netnames"], {}
    for name in source_text.parameters(elaborated.text, graph.module):
        value = parameter_value(wires[name]) if name in wires and name not in codes else None
        if value is not None:
            is_integer = value.bit_length() < 32
            found[name] = f"{value}" if is_integer else f"{len(wires[name]['bits'])}'h{value:x}"
    return found
