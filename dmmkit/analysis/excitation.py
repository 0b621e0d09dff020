"""What the gates of a machine must compute if it is built of D, T, JK or SR flip-flops.

Each state has a code, which the flip-flops hold. The result is a truth table over the flip-flops
and the inputs, with a column for each flip-flop's pins (its inputs, such as J and K) and for each
output. Unused codes and whatever the machine leaves open are don't-cares. A circuit keeps its own
registers, and its states are not listed, unless the user asks for other codes.

A set of the table's rows is held as a binary decision diagram (BDD), and a `Signature` gives each
signal its variable. A *counter* is a machine whose only outputs are its flip-flops themselves.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dmmkit import limits
from dmmkit.analysis.naming import lettered_subsets
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError, unknown
from dmmkit.formats.source import Unfit
from dmmkit.formats.verilog.names import Scope
from dmmkit.formats.verilog.ports import Port
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational, table_of_columns
from dmmkit.logic.flip_flops import EXCITATION, FlipFlop, columns_of, named_by, shown_as_outputs
from dmmkit.logic.signals import Signal, Signature
from dmmkit.logic.state_codes import Encoding, StateCodes
from dmmkit.logic.syntax.expression import Expression

Rows = tuple[Bdd, str]
"""Some rows of the table, with the bits that some signals have in them."""
Column = tuple[Bdd, Bdd]
"""The rows in which a signal must be 0, and those in which it must be 1."""


class Excitation(NamedTuple):
    """The flip-flops of a machine, and the table of what they must be fed."""

    flip_flops: list[FlipFlop]
    table: Combinational
    """The pins and the outputs, as functions of the flip-flops and then the inputs."""
    start: str
    """The first value of each flip-flop."""
    codes: dict[str, dict[str, str]]
    """The bits of the `states`, and of any `inputs` and `outputs` that are not bits themselves."""
    notes: list[str]

    def circuit(self, equations: Mapping[str, Expression]) -> Circuit:
        """Join the flip-flops to an equation for each column. The pins become internal wires."""
        registers = {each.name: each.next_value() for each in self.flip_flops}
        wires = {pin: equations[pin] for each in self.flip_flops for pin in each.pins}
        outputs = {name: each for name, each in equations.items() if name not in wires}
        ones = [Signal(name) for name, bit in zip(registers, self.start, strict=True) if bit == "1"]
        inputs = self.table.inputs[len(registers) :]
        return Circuit(outputs or shown_as_outputs(registers), registers, inputs, ones, wires)


@bdd.limited()
def excitation(machine: Machine, kind: str, encoding: Encoding | None = None) -> Excitation:
    """Tabulate a machine for flip-flops of one `kind`, such as `jk`."""
    letters = re.sub("[- ]", "", str(kind).upper()).replace("RS", "SR")
    if letters not in EXCITATION:
        raise UsageError(unknown("kind of flip-flop", kind, [each.lower() for each in EXCITATION]))
    # A function of past inputs becomes a shift register. One with `columns` is a truth table.
    function = machine.as_function()
    if function is not None and not (function.columns or function.has_dont_cares):
        machine = Circuit.from_function(function)
    circuit = machine.as_circuit()
    if machine.columns or machine.is_combinational:
        raise UsageError("This function stores nothing, so it needs no flip-flops.")
    if circuit is not None and encoding is None:
        return _of_circuit(circuit, letters)
    return _of_states(machine, letters, encoding)


def _of_circuit(circuit: Circuit, kind: str) -> Excitation:
    """Make a flip-flop of each stored bit, by evaluating the gates on decision diagrams."""
    signature = Signature(reversed([*circuit.stored, *map(Signal, circuit.inputs)]))
    state = [signature.variable(bit) for bit in circuit.stored]
    inputs = [signature.variable(Signal(name)) for name in circuit.inputs]
    shown_now, next_state = circuit.advance(state, inputs, bdd.constant(False), bdd.constant(True))
    own = [str(bit).removesuffix("_reg") for bit in circuit.stored]  # Output A may show A_reg.
    outputs = {  # An output may not have the name of a flip-flop.
        f"{name}_out" if name in own else name: (~root, root)
        for name, root in zip(circuit.outputs, shown_now, strict=True)
    }
    flip_flops = _flip_flops(kind, own, [*circuit.inputs, *outputs])
    if [*outputs] == [*shown_as_outputs(each.name for each in flip_flops)] and shown_now == state:
        outputs = {}  # It is a counter, whose outputs need no equations.
    table = _table(flip_flops, circuit.inputs, [(~root, root) for root in next_state], outputs)
    held = [f"{new.name} holds {old}" for new, old in zip(flip_flops, own, strict=True)]
    notes = [] if flip_flops[0].name == own[0] else [f"{', '.join(held)}."]
    return Excitation(flip_flops, table, circuit.start, codes={}, notes=notes)


class _Coding(NamedTuple):
    """The bits that stand for a machine's states, inputs and outputs, and those bits' names."""

    states: StateCodes
    """`states[state]` is a state's code."""
    names_are_codes: bool
    """Whether the states are named by bits, such as `01`, and keep those as their codes."""
    input_port: Port
    output_port: Port
    """A port gives each symbol its `bits`. Its `codes` lists them, unless the symbols are bits."""
    register_names: Sequence[str]
    input_names: Sequence[str]
    output_names: Sequence[str]


def _of_states(given: Machine, kind: str, encoding: Encoding | None) -> Excitation:
    """List a machine's states, give them codes, and tabulate its transitions."""
    nfa = given.as_nfa()  # An NFA is determinized, and its sets of states are named by letters.
    machine = lettered_subsets(nfa)[0] if nfa else given.listed()
    limits.LISTED_ROWS.check(machine.edges.size, "The excitation table would have {} rows")
    coding = _coding(machine, given, encoding)
    inputs, outputs = coding.input_names, coding.output_names
    n_variables = coding.states.width + len(inputs)
    limits.DEPTH.check(n_variables, "The excitation table would have {} inputs")
    next_rows, output_rows = _rows(machine, coding)
    flip_flops = _flip_flops(kind, wanted=coding.register_names, taken=[*inputs, *outputs])
    output_columns = dict(zip(outputs, columns_of(output_rows, len(outputs)), strict=True))
    table = _table(flip_flops, inputs, columns_of(next_rows, coding.states.width), output_columns)
    codes, notes = _legend(machine, coding, flip_flops)
    return Excitation(flip_flops, table, coding.states[machine.start], codes, notes)


def _coding(machine: Automaton, given: Machine, encoding: Encoding | None) -> _Coding:
    """Choose the bits for `machine`, which is the user's `given` one with its states listed."""
    # A partial machine's last state is an added dead one, which gets a code only in an acceptor.
    names = machine.names[: machine.counted_states]
    names_are_bits = set("".join(names)) <= {"0", "1"} and len(set(map(len, names))) == 1
    names_are_codes = names_are_bits and not encoding
    if names_are_codes:
        encoding = {name: name for name in names}
    states = StateCodes(names, encoding or "binary")
    try:  # Symbols and outputs get their bits from Verilog ports, whose names do not matter.
        input_port = Port.of_symbols("x", machine.symbols, Scope(), prefix="")
    except Unfit as error:
        raise UsageError(f"A circuit {error}") from None
    output_port = Port.of_symbols("y", machine.output_alphabet, Scope(), prefix="")
    # Each signal keeps the name that it had in the user's table, if any, and is otherwise numbered.
    registers, inputs, outputs = machine.headings
    if not names_are_codes or len(registers) != states.width:
        registers = _numbered("Q", states.width)
    n_inputs = 0 if len(machine.alphabet) == 1 else input_port.width  # One symbol is a clock tick.
    inputs = given.input_names or inputs or _numbered("x", n_inputs)
    letter = "y" if set(inputs).isdisjoint(_numbered("y", output_port.width)) else "z"
    outputs = given.output_names or outputs or _numbered(letter, output_port.width)
    if machine.is_event_machine or (names_are_codes and outputs == (*shown_as_outputs(registers),)):
        outputs = ()  # It is a counter, whose outputs need no equations.
    return _Coding(states, names_are_codes, input_port, output_port, registers, inputs, outputs)


def _rows(machine: Automaton, coding: _Coding) -> tuple[list[Rows], list[Rows]]:
    """List the table's rows with the next state's code, and with the output's bits.

    `bdd.cube("01-")` is the set of the rows that begin with 01, whatever their last bit is.
    """
    next_rows, output_rows = [], []
    codes, n_inputs = coding.states, len(coding.input_names)
    for state in range(machine.counted_states):
        for _, symbol, target, output in machine.all_moves(state):
            rows = bdd.cube(codes[state] + coding.input_port.bits(symbol)[:n_inputs])
            if isinstance(target, int) and target < machine.counted_states:  # Or else it is open.
                next_rows.append((rows, codes[target]))
            if machine.outputs_on_transitions:
                output_rows.append((rows, coding.output_port.bits(output)))
        if not (machine.outputs_on_transitions or machine.is_event_machine):
            rows = bdd.cube(codes[state] + "-" * n_inputs)
            output_rows.append((rows, coding.output_port.bits(machine.output(state))))
    return next_rows, output_rows


def _legend(
    machine: Automaton, coding: _Coding, flip_flops: Sequence[FlipFlop]
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return the `codes` of an `Excitation`, and the `notes` that tell them to a reader."""
    names = machine.names[: machine.counted_states]
    state_codes = {name: coding.states[state] for state, name in enumerate(names)}
    codes, notes = {}, []
    for role, signals, code_of in (
        ("states", [each.name for each in flip_flops], state_codes),
        ("inputs", coding.input_names, coding.input_port.codes),
        ("outputs", coding.output_names, coding.output_port.codes),
    ):
        if not (signals and code_of):
            continue
        codes[role] = code_of
        if role == "states" and coding.names_are_codes:
            notes.append(f"Each state's name is its code, as {' '.join(signals)}.")
        else:
            values = ", ".join(f"{value}={code}" for value, code in code_of.items())
            notes.append(f"Codes of the {role}, as {' '.join(signals)}: {values}.")
    if coding.output_names and not machine.outputs_on_transitions:
        notes.append("The output is that of the present state, so it follows the clock's edge.")
    return codes, notes


def _numbered(letter: str, count: int) -> tuple[str, ...]:
    """Name some bits: `Q1` and `Q0`, or just `Q` for one."""
    return (letter,) if count == 1 else tuple(f"{letter}{bit}" for bit in reversed(range(count)))


def _flip_flops(kind: str, wanted: Sequence[str], taken: Sequence[str]) -> list[FlipFlop]:
    """Name the flip-flops so that their pins read back as theirs, and clash with no signal."""
    # If the wanted names will not do, numbered ones are tried, on letters that textbooks use.
    for names in (wanted, *(_numbered(letter, len(wanted)) for letter in "QYZWV")):
        # The flip-flop A has the pins JA and KA, and Q1 has J1 and K1.
        pins = [letter + re.sub("^Q(?=[0-9])", "", name) for name in names for letter in kind]
        found, used = named_by(dict.fromkeys(pins)), [*names, *pins, *taken]
        if [each.name for each in found] == list(names) and len(set(used)) == len(used):
            return found
    raise UsageError("The machine's signals have taken all the usual names of flip-flops.")


def _table(
    flip_flops: Sequence[FlipFlop],
    inputs: Sequence[str],
    following: Sequence[Column],
    outputs: Mapping[str, Column],
) -> Combinational:
    """Make the table. `following` is each flip-flop's next value, from which its pins follow."""
    signals = [*(each.name for each in flip_flops), *inputs]
    signature, columns = Signature.of_columns(signals), dict[str, Column]()
    for each, (to_zero, to_one) in zip(flip_flops, following, strict=True):
        columns |= each.needs(signature.variable(Signal(each.name)), to_zero, to_one)
    columns |= outputs
    free = {name: ~(zeros | ones) for name, (zeros, ones) in columns.items()}
    return table_of_columns(signals, {n: ones for n, (_, ones) in columns.items()}, free)
