"""A circuit in dmmkit's JSON, where equations as text could not hold its names or its design.

Each expression is a list of nodes, each after its operands. A node is an operator, the number of
its operands, a constant's value or a signal's delay, and a signal's name. The operator `tap` reads
a signal. `ones` lists the stored bits that start at 1. The *design* is what a hardware file said of
ports, clock, resets and names of states. The checks raise `ValueError`, which `circuit_of` words.
"""

import re
from typing import Any

from dmmkit.automata.design import Design, Reset, Word
from dmmkit.errors import MachineError
from dmmkit.formats.json_fields import Fields
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, from_rows

_PARTS = ("outputs", "registers", "wires")
_N_OPERANDS = {"tap": 0, "constant": 0, "not": 1, "implies": 2, "iff": 2}
_LITERAL = re.compile(r"[0-9]+(?:'h[0-9a-f]+)?")  # A parameter's value: 12 or 40'hff.


def fields_of(circuit: Circuit) -> Fields:
    fields: Fields = {"inputs": circuit.inputs, "ones": sorted(circuit.ones)}
    for part in _PARTS:
        fields[part] = {name: each.rows() for name, each in getattr(circuit, part).items()}
    return fields | {"design": circuit.design and circuit.design._asdict()}


def circuit_of(fields: Fields) -> Circuit:
    try:
        outputs, registers, wires = (
            {name: _expression(rows) for name, rows in fields[part].items()} for part in _PARTS
        )
        ones = [Signal(str(name), int(delay)) for name, delay in fields["ones"]]
        design = _design(fields["design"]) if fields["design"] else None
        if design and [bit for word in design.registers for bit in word.bits] != list(registers):
            raise ValueError
        return Circuit(outputs, registers, list(map(str, fields["inputs"])), ones, wires, design)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError, OverflowError):
        raise MachineError("The netlist lacks a field, or has one of the wrong form.") from None


def _expression(rows: list[Any]) -> Expression:
    depth = 0  # The number of values that are not yet any node's operands.
    for operator, n_operands, value, name in rows:
        takes_many = operator in ("and", "or", "xor")
        is_counted = n_operands > 1 if takes_many else n_operands == _N_OPERANDS[operator]
        is_typed = type(value) is int and value >= 0 and type(name) is str
        is_delay = operator == "tap" and name != ""  # Any other value is 0 or 1.
        if not (is_counted and is_typed and n_operands <= depth and (is_delay or value < 2)):
            raise ValueError
        depth += 1 - n_operands
    if depth != 1:
        raise ValueError
    return from_rows(rows)


def _design(fields: Fields) -> Design:
    if not all(map(_LITERAL.fullmatch, fields["parameters"].values())):
        raise ValueError
    return Design(
        module=str(fields["module"]),
        ports=tuple(_word(*row) for row in fields["ports"]),
        registers=tuple(_word(*row) for row in fields["registers"]),
        clock=fields["clock"] and str(fields["clock"]),
        on_rising_edge=bool(fields["on_rising_edge"]),
        resets=tuple(
            Reset(str(name), int(bool(level)), bool(is_asynchronous))
            for name, level, is_asynchronous in fields["resets"]
        ),
        conditions={wire: str(text) for wire, text in fields["conditions"].items()},
        ties={bit: int(bool(value)) for bit, value in fields["ties"].items()},
        parameters=fields["parameters"],
        set_parameters=tuple(map(str, fields.get("set_parameters", ()))),
        reset_cycles=max(1, int(fields.get("reset_cycles", 1))),
    )


def _word(name: object, bits: list[object], value_names: Fields) -> Word:
    """A port or a register. It must have at least one bit."""
    if not bits:
        raise ValueError
    values = {int(number): str(text) for number, text in value_names.items()}
    return Word(str(name), tuple(map(str, bits)), values)
