"""What a picture of gates shows: a machine's equations, and the delay lines that feed them.

A function reads the recent bits of one input, which has no name. A circuit has equations over named
signals, and a register is a signal whose equation gives its next value. A combinational circuit has
no memory. A machine that is given by its states first gets equations from `dmmkit.formula`.
A `Signal` is a name at some delay. A pin is an input of a flip-flop, such as J or K.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple, cast

from dmmkit import logic
from dmmkit.automata.machine import Machine
from dmmkit.drawing.formulas import as_formulas, as_table
from dmmkit.errors import LimitError
from dmmkit.logic import circuit_text
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.flip_flops import FlipFlop, of_circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, leaf

MOST_LITERALS = 128  # Each use of a signal takes a row, and more would be over two pages tall.
_MOST_FLIP_FLOPS = 12  # So would a column of more of these, which therefore become plain delays.


class DelayLine(NamedTuple):
    """A signal and its past values, from one delay to another."""

    name: str
    first: int  # It is -1 for a register, which is fed with its next value.
    last: int


class Schematic(NamedTuple):
    equations: Mapping[str, Expression | None]  # None stands for a formula too long to find.
    lines: list[DelayLine]  # From left to right.
    read: set[Signal]  # All that the equations read, which is known even where they are None.
    outputs: Container[str]
    written: Iterable[str]  # The equations as text, in the same order.
    start_at_one: Sequence[str] = ()
    flip_flops: Sequence[FlipFlop] = ()
    """Each is named for the line that it feeds, and has an equation for each of its pins."""


def schematic(machine: Machine) -> Schematic:
    found: Machine
    if machine.has_outputs and not machine.outputs_on_transitions:
        machine.require_specified()
        # A Moore machine's gates read its outputs off the state. A formula would be a cycle early.
        found = logic.sequential.equations.encoded(machine.listed(), is_moore=True)
    else:
        found = as_formulas(machine)
    if (function := found.as_function()) is not None:
        formula, line = _short(function), DelayLine("", first=0, last=max(function.depth - 1, 0))
        read = {Signal("", delay) for delay in function.taps}
        return Schematic({"y": formula}, [line], read, outputs=["y"], written=[f"y = {formula}"])
    circuit = cast(Circuit, found)
    lines = [DelayLine(name, first=0, last=circuit.depths[name]) for name in circuit.inputs]
    if (table := as_table(circuit)) is not None:
        short = {name: _short(each) for name, each in table.functions.items()}
        named = {name: each and table.signature.named(each) for name, each in short.items()}
        written = [f"{name} = {each}" for name, each in named.items()]
        read = set(map(Signal, table.inputs))
        return Schematic(named, lines, read, outputs=named.keys(), written=written)
    return _with_registers(circuit, lines)


def _with_registers(circuit: Circuit, input_lines: list[DelayLine]) -> Schematic:
    """A circuit's schematic, in which a flip-flop's symbol stands for its register's equation."""
    definitions = circuit.definitions
    flip_flops = of_circuit(circuit) if len(circuit.registers) <= _MOST_FLIP_FLOPS else {}
    pins = [pin for each in flip_flops.values() for pin in each.pins]
    others = [name for name in definitions if name not in flip_flops and name not in pins]

    def gates(name: str) -> Expression:
        """A wire into a flip-flop feeds nothing else, so its other readers get their own gates."""
        return definitions[name].substituted(lambda s: gates(s.name) if s.name in pins else leaf(s))

    equations = {name: gates(name) if pins else definitions[name] for name in (*pins, *others)}
    # The first equation feeds the last line, so that the wires back do not cross.
    delayed = circuit.registers.keys() - flip_flops.keys()
    lines = input_lines + [
        DelayLine(name, -1 if name in delayed else 0, circuit.depths[name])
        for name in reversed([*flip_flops, *others])
    ]
    read = {signal for each in equations.values() for signal in each.signals}
    texts = dict(zip(definitions, circuit_text.equations(circuit), strict=False))
    written, ones = [texts[name] for name in equations], [*map(str, sorted(circuit.ones))]
    symbols = [each._replace(name=register) for register, each in flip_flops.items()]
    return Schematic(equations, lines, read, circuit.outputs, written, ones, symbols)


def _short(function: MappingFunction) -> Expression | None:
    """The formula as it was written if that is short enough, or else the shortest found."""
    if function.written is not None and function.written.literals <= MOST_LITERALS:
        return function.written
    try:
        return short_expression(function.root, MOST_LITERALS, dont_care=function.dont_care)
    except LimitError:
        return None
