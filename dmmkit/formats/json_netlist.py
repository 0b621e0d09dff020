"""A circuit in dmmkit's JSON, where equations as text could not hold its names or its design.

Each expression is a list of nodes, each after its operands. A node is an operator, the number of
its operands, a constant's value or a signal's delay, and a signal's name. The operator `tap` reads
a signal. The *design* is what a hardware file said of ports, clock, resets and names of states.
"""

import re
from typing import Any

from dmmkit.automata.design import Design, Reset, Word
from dmmkit.errors import DmmkitError, MachineError
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, from_rows

Fields = dict[str, Any]
_PARTS = ("outputs", "registers", "wires")
_OPERANDS = {"tap": 0, "constant": 0, "not": 1, "implies": 2, "iff": 2}
_OPERANDS |= dict.fromkeys(("and", "or", "xor"), -1)  # Two or more.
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
    except (AttributeError, IndexError, KeyError, TypeError, ValueError, OverflowError) as error:
        if isinstance(error, DmmkitError):
            raise
        raise MachineError("The netlist lacks a field, or has one of the wrong form.") from None


def _expression(rows: list[Any]) -> Expression:
    depth = 0  # The number of values that are not yet any node's operands.
    for operator, n_operands, value, name in rows:
        arity = _OPERANDS[operator]
        is_counted = n_operands > 1 if arity < 0 else n_operands == arity
        is_typed = type(value) is int and value >= 0 and type(name) is str
        if not (is_counted and is_typed and n_operands <= depth and (value < 2 or name)):
            raise ValueError
        depth += 1 - n_operands
    return from_rows(rows)


def _design(fields: Fields) -> Design:
    def words(rows: list[Any]) -> tuple[Word, ...]:
        return tuple(
            Word(
                str(name), (str(bit), *map(str, rest)), {int(n): str(v) for n, v in values.items()}
            )
            for name, (bit, *rest), values in rows
        )

    if not all(map(_LITERAL.fullmatch, fields["parameters"].values())):
        raise ValueError
    return Design(
        str(fields["module"]),
        words(fields["ports"]),
        words(fields["registers"]),
        fields["clock"] and str(fields["clock"]),
        bool(fields["on_rising_edge"]),
        tuple(Reset(str(name), int(bool(level)), bool(at)) for name, level, at in fields["resets"]),
        {wire: str(text) for wire, text in fields["conditions"].items()},
        {bit: int(bool(value)) for bit, value in fields["ties"].items()},
        fields["parameters"],
    )
