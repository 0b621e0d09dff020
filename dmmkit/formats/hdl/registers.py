"""Giving a design's flip-flops the names of its registers, and their values the names of states.

Yosys lists flip-flops bit by bit, and marks the wire that the source declared for each. A value's
name comes from an enum, where Yosys reports one, and otherwise from a search of the source's text.

A `Bit` is Yosys's number for a wire of one bit, and a `Net` is the graph's. A register becomes a
`Word`: its name, the names of its bits, and the names of its values. A *temporary* is a variable
that counts as a register only if an output turns out to depend on its old value.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from dmmkit.automata.design import Word
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.graph import Graph, Net
from dmmkit.formats.hdl.sources import Sources
from dmmkit.formats.hdl.wires import (
    Bit,
    Json,
    by_preference,
    indices_of,
    named_bits,
    parameter_value,
)
from dmmkit.formats.hdl.yosys import REGISTER, Elaborated


class _Scope(NamedTuple):
    """The text in which a register's statements are sought, and the constants that it can see."""

    text: str
    assignments: source_text.Assignments
    constants: dict[str, int]


class _Scopes:
    """Finds each register's own module, as two modules may give one name different values."""

    def __init__(self, sources: Sources | None) -> None:
        self._sources, self._text = sources, sources.text if sources else ""
        self._modules = source_text.modules(self._text)
        # Macros, packages and included files may add constants and statements to any module.
        macros = re.findall(r"`define.*", self._text)
        self._shared = "\n".join([*macros, source_text.outside_modules(self._text)])
        self._shared_constants = source_text.literal_constants(self._shared, outer={}, unsure=())
        self._of_module = cache(self._new_scope)

    def of(self, register: str, wire: Json) -> _Scope:
        """The scope of the module that declares a register, or else of the whole design."""
        # A place reads `top.v:12.3-12.9`. An older Yosys adds those of a wire's instances, after |.
        for file, number in re.findall(r"([^|]+):([0-9]+)\.", wire["attributes"].get("src", "")):
            line = self._sources and self._sources.lines_in_modules(file).get(int(number))
            if line and register in re.findall(r"[\w$]+", line.text):
                return self._of_module(line.module)
        return self._of_module("")

    def _new_scope(self, module: str) -> _Scope:
        own = self._modules.get(module, self._text)
        text = f"{own};{self._shared}" if module and "`" in own else own
        # The text has only the default of a parameter that is set from outside.
        unsure = set(self._sources.source.design.parameters if self._sources else ())
        for each in [module] if module else self._modules:
            unsure |= source_text.overridden(self._text, each)
        constants = source_text.literal_constants(own, self._shared_constants, unsure)
        return _Scope(text, source_text.Assignments(text), constants)


def add_registers(graph: Graph, elaborated: Elaborated, stored_by: Mapping[Bit, Net]) -> None:
    """Fill in the graph's registers. `stored_by` maps a flip-flop's output to its stored net."""
    wires, unnamed = by_preference(elaborated.gates), dict(stored_by)
    scopes = _Scopes(elaborated.sources)
    parameters = defaultdict[str, dict[str, int]](dict)  # Each instance has its own values.
    for name, wire in wires.items():
        if (value := parameter_value(wire)) is not None:
            instance, _, own = name.rpartition(".")
            parameters[instance][own] = value
    declared = [name for name in sorted(wires) if REGISTER in wires[name]["attributes"]]
    for name in (*declared, *wires):  # The first wire that carries a flip-flop's output names it.
        wire, (instance, _, own) = wires[name], name.rpartition(".")
        bits = {n: unnamed.pop(bit) for n, bit in named_bits(name, wire).items() if bit in unnamed}
        if not bits:
            continue
        values, scope = {}, scopes.of(own, wire)
        if len(bits) == len(wire["bits"]):  # Names are for the values of the whole word.
            constants = scope.constants | parameters[instance]
            values = _enum_values(wire) or source_text.state_names(
                own, indices_of(wire), scope.text, scope.assignments, constants
            )
        values = {n: each for n, each in sorted(values.items()) if n >> len(bits) == 0}
        graph.registers.append(Word(name, tuple(bits), values))
        graph.stored |= bits
        if elaborated.sources and scope.assignments.is_temporary(own.partition("[")[0]):
            graph.temporaries.add(name)
    for position, net in enumerate(unnamed.values()):
        graph.registers.append(Word(name := f"latch{position}", (name,)))  # AIGER's word for them.
        graph.stored[name] = net
        if elaborated.sources:  # In Verilog, a flip-flop with no name is one that Yosys made up.
            graph.temporaries.add(name)


def _enum_values(wire: Json) -> dict[int, str]:
    return {
        int(key.rpartition("_")[2], 2): member.lstrip("\\")
        for key, member in wire["attributes"].items()
        if re.fullmatch("enum_value_[01]+", key)
    }


def settable_parameters(graph: Graph, gates: Json, text: str) -> dict[str, str]:
    """The top module's parameters as Verilog numbers, but for those that are states' codes."""
    codes = {name for word in graph.registers for name in word.values.values()}
    wires, found = gates["netnames"], {}
    for name in source_text.parameters(text, graph.module):
        value = parameter_value(wires[name]) if name in wires and name not in codes else None
        if value is not None:
            is_integer = value.bit_length() < 32
            found[name] = f"{value}" if is_integer else f"{len(wires[name]['bits'])}'h{value:x}"
    return found
