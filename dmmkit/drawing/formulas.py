"""Functions and circuits, turned into what their pictures need.

A function reads a window of the recent bits of one input; a delay at which it reads is a tap. A
circuit has equations over named signals, and may store bits. A combinational circuit stores none.
This file tells the three apart, so that the pictures need not. A machine that is given by its
states first gets its formulas from `dmmkit.formula`. The BDD library is loaded only when needed.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import dmmkit
from dmmkit import analysis, logic
from dmmkit.automata.machine import Machine
from dmmkit.drawing.layout.debruijn import SYMMETRIC_DEPTH
from dmmkit.errors import LimitError, UsageError

if TYPE_CHECKING:
    from dmmkit.logic.circuit import Circuit
    from dmmkit.logic.combinational import Combinational
    from dmmkit.logic.flip_flops import FlipFlop
    from dmmkit.logic.function import MappingFunction
    from dmmkit.logic.signals import Signal
    from dmmkit.logic.syntax.expression import Expression

_MOST_FLIP_FLOPS = 12  # A column of more would be over two pages tall, so they become plain delays.
_FEW_STATES = 32  # A minimal machine this small makes a better picture than a deep function's ring.


class DelayLine(NamedTuple):
    """A signal and its past values. A function's one input has no name."""

    name: str
    first: int
    """The delay at which it is fed: -1 for a register, whose equation gives its next value."""
    last: int


class Schematic(NamedTuple):
    """What a picture of gates shows."""

    equations: "Mapping[str, Expression | None]"
    """None stands for a formula that is too long to find."""
    lines: list[DelayLine]
    """From left to right."""
    read: "set[Signal]"
    outputs: Container[str]
    written: Iterable[str]
    """The equations as text, in the same order."""
    start_at_one: Sequence[str] = ()
    flip_flops: "Sequence[FlipFlop]" = ()
    """Each is named for the line that it feeds, and has an equation for each of its inputs."""


class Mapped(NamedTuple):
    """What one Karnaugh map shows."""

    function: "MappingFunction"
    other: "MappingFunction | None"
    """The function that it is compared with."""
    names: Sequence[str] | None
    """The inputs, oldest first, and then the output. None if they are just taps."""


def is_combinational(machine: Machine) -> bool:
    circuit = machine.as_circuit()
    return circuit is not None and not circuit.stored


def on_same_inputs(first: Machine, second: Machine) -> tuple[Machine, Machine]:
    """Two machines with their signals matched by name, or two functions with equal windows."""
    if first.is_symbolic or second.is_symbolic:
        first, second = analysis.circuit_pairs.side_by_side(first, second)[:2]
    one, other = first.as_function(), second.as_function()
    if one is None or other is None:
        return first, second
    depth = max(one.depth, other.depth)
    return one.with_window(depth), other.with_window(depth)


def simplified(machines: Sequence[Machine]) -> list[Machine]:
    """Machines of the same behaviour that make better state diagrams.

    Functions lose the old inputs that they ignore. Deep ones give way to their minimal machines,
    if those are all small.
    """
    if any(machine.has_dont_cares for machine in machines):
        return [*machines]
    functions = [each for machine in machines if (each := machine.as_function()) is not None]
    if len(functions) == len(machines):
        depth = max(function.order for function in functions)
        machines = [function.with_window(depth) for function in functions]
        if depth < SYMMETRIC_DEPTH:
            return [*machines]
    smaller = [each for each in map(_minimal_if_small, machines) if each is not None]
    return smaller if len(smaller) == len(machines) else [*machines]


def _minimal_if_small(machine: Machine) -> Machine | None:
    if (function := machine.as_function()) is None:
        return machine
    if function.order >= _FEW_STATES:  # To remember an input for d steps takes over d states.
        return None
    minimal = logic.build.minimal_within(function, _FEW_STATES, _FEW_STATES**2)
    if minimal is not None and minimal.n_states == 1 << function.order:
        return function.with_window(function.order)  # Nothing merged, so windows still name them.
    return minimal


def _as_formulas(machine: Machine) -> "MappingFunction | Circuit":
    if isinstance(machine, dmmkit.MappingFunction | dmmkit.Circuit):
        return machine
    machine.require_specified()
    return dmmkit.formula(machine).function


def schematic(machine: Machine, most_literals: int) -> Schematic:
    """A machine's equations and delay lines. A formula longer than `most_literals` is shortened."""
    from dmmkit.logic.combinational import Combinational
    from dmmkit.logic.signals import Signal

    found: MappingFunction | Circuit
    if machine.has_outputs and not machine.outputs_on_transitions:
        machine.require_specified()  # A formula would give each state's output a cycle early.
        found = logic.sequential.equations.encoded(machine.listed(), is_moore=True)
    else:
        found = _as_formulas(machine)
    if isinstance(found, dmmkit.MappingFunction):
        formula, line = _short(found, most_literals), DelayLine("", 0, max(found.depth - 1, 0))
        taps = {Signal("", delay) for delay in found.taps}
        return Schematic({"y": formula}, [line], taps, ["y"], [f"y = {formula}"])
    lines = [DelayLine(name, 0, found.depths[name]) for name in found.inputs]
    if isinstance(found, Combinational):
        short = {name: _short(each, most_literals) for name, each in found.functions.items()}
        named = {name: each and found.named(each) for name, each in short.items()}
        written = [f"{name} = {each}" for name, each in named.items()]
        return Schematic(named, lines, set(map(Signal, found.inputs)), named, written)
    return _with_registers(found, lines)


def _with_registers(circuit: "Circuit", input_lines: list[DelayLine]) -> Schematic:
    """A circuit's schematic, in which a flip-flop's symbol stands for its register's equation."""
    from dmmkit.logic.flip_flops import of_circuit
    from dmmkit.logic.syntax.expression import leaf

    definitions = circuit.definitions
    flip_flops = of_circuit(circuit) if len(circuit.registers) <= _MOST_FLIP_FLOPS else {}
    pins = [pin for each in flip_flops.values() for pin in each.pins]
    others = [name for name in definitions if name not in flip_flops and name not in pins]

    def gates(name: str) -> "Expression":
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
    texts = dict(zip(definitions, circuit.equations(), strict=False))
    written, ones = [texts[name] for name in equations], [*map(str, sorted(circuit.ones))]
    symbols = [each._replace(name=register) for register, each in flip_flops.items()]
    return Schematic(equations, lines, read, circuit.outputs, written, ones, symbols)


def _short(function: "MappingFunction", most_literals: int) -> "Expression | None":
    """The formula as it was written if that is short enough, or else the shortest found."""
    from dmmkit.logic.shorten import short_expression

    if function.written is not None and function.written.literals <= most_literals:
        return function.written
    try:
        return short_expression(function.root, most_literals, dont_care=function.dont_care)
    except LimitError:
        return None


def mapped(machine: Machine, against: Machine | None) -> list[Mapped]:
    """A map for each output and each register's next value, perhaps `against` another machine's."""
    given = [machine] if against is None else on_same_inputs(machine, against)
    found = [*map(_as_formulas, given)]
    for written, derived in zip(given, found, strict=True):
        # Most rows of past inputs and outputs never occur, and a map would give them values.
        if derived is not written and derived.window is None:
            raise UsageError(
                "No window of inputs fixes this machine's output, so it has no Karnaugh map. "
                "--view circuit draws it with its outputs fed back."
            )
    functions = [each for each in found if isinstance(each, dmmkit.MappingFunction)]
    if len(functions) == len(found):
        other = None if against is None else functions[1]
        return [Mapped(functions[0], other, functions[0].columns)]
    gates = [*map(_gates_alone, found)]
    first, second = gates[0], gates[-1]
    if (first.inputs, len(first.functions)) != (second.inputs, len(second.functions)):
        raise UsageError(
            "One map shows two functions only if they have the same inputs and stored bits. "
            "--view states sets any two machines side by side."
        )
    return [
        Mapped(function, None if against is None else other, (*first.inputs, name))
        for (name, function), other in zip(
            first.functions.items(), second.functions.values(), strict=True
        )
    ]


def _gates_alone(machine: "MappingFunction | Circuit") -> "Combinational":
    """A circuit's outputs and next values, as functions of its stored bits and its inputs."""
    from dmmkit.logic.combinational import Combinational
    from dmmkit.logic.signals import Signal, Signature

    if isinstance(machine, dmmkit.MappingFunction):
        return Combinational.of(machine)
    if isinstance(machine, Combinational):
        return machine
    columns = [*map(str, machine.stored), *machine.inputs]
    signature, constants = Signature.of_columns(columns), map(logic.bdd.constant, (False, True))
    with logic.bdd.limited():
        outputs, registers = machine.evaluate(
            lambda signal: signature.variable(Signal(str(signal))), *constants
        )
    following = {f"{name}[k+1]": root for name, root in registers.items()}
    return Combinational.from_columns(columns, following | outputs)
