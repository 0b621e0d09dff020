"""Matching the signals of two machines by name, before they are compared.

A circuit's symbol has a bit for each input, so two circuits can only be compared once their inputs
and outputs are in the same order. The rules, for the inputs and again for the outputs:

- Signals that share a name are the same signal. Letter case is ignored if that leaves no doubt.
- Each machine ignores the inputs that only the other has.
- If one machine's outputs are among the other's, those are compared.
- Positions serve only when no name is shared, and a note then says so.

A truth table with one output is read as a function of one input's recent values, its *window*. If
the other machine has the same names in another order, the columns become separate inputs instead.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

from dmmkit import logic
from dmmkit.analysis.differences import difference
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.sparse import from_edges
from dmmkit.data.symbol_sets import Cube, cube
from dmmkit.errors import LimitError, MachineError
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.flip_flops import of_circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal, alphabetical

Names = Sequence[str]


class Matched(NamedTuple):
    first: Machine
    second: Machine
    note: str
    """What a reader should know of the matching, one sentence to a line."""
    omitted: tuple[Names, Names] = (), ()
    """For each machine, the outputs that the other lacks, which are not compared."""


def side_by_side(first: Machine, second: Machine) -> Matched:
    """Return the two machines with the same signal at each position, and with the same timing."""
    matched = _by_name(first, second)
    if timed := _as_moore(matched.first, matched.second):
        first, second = timed
    elif timed := _as_moore(matched.second, matched.first):
        second, first = timed
    else:
        return matched
    note = "The circuit's outputs depend on its state alone, so it is read as a Moore machine."
    return Matched(first, second, f"{note}\n{matched.note}".strip(), matched.omitted)


def _by_name(first: Machine, second: Machine) -> Matched:
    one, other = _as_circuit(first, second), _as_circuit(second, first)
    if one is not None and other is not None:
        return _circuits(one, other)
    if _spellings(first.input_names, second.input_names):
        return _with_a_listed_machine(first, second)
    if (circuit := one or other) is None:
        return Matched(first, second, _windows_note(first, second))
    note = ""
    if len(circuit.inputs) > 1 or len(circuit.output_names) > 1:
        note = (
            "Only one of them names its signals, so they are matched by position: "
            f"{names_text('input', circuit.inputs)}; {names_text('output', circuit.output_names)}."
        )
    return Matched(one or first, other or second, note)


def _as_moore(machine: Machine, beside: Machine) -> tuple[Machine, Machine] | None:
    """Align a circuit whose outputs depend on its state alone with a Moore table or an acceptor.

    As a Mealy machine, the circuit would give each state's output one symbol later than the other
    does. So it is listed as a Moore machine or, if it is too large, the other becomes gates.
    """
    circuit = machine.as_circuit()
    if circuit is None or beside.outputs_on_transitions or beside.is_symbolic:
        return None
    if not (circuit.design or of_circuit(circuit)):
        return None
    timed: tuple[Machine, Machine] | None = None
    try:
        if (moore := _with_outputs_in_states(circuit.minimal())) is not None:
            timed = moore.with_signals(circuit.inputs, circuit.outputs), beside
    except LimitError:
        gates = logic.sequential.equations.encoded_like(circuit, beside, is_moore=True)
        if gates is None:
            raise
        # An output's gates may read an input that has no effect in any state that is reached.
        if not circuit.outputs_read_inputs or _agree(circuit, gates):
            timed = circuit, gates
    # An acceptor's own Verilog answers in the same cycle, though it may read its state alone.
    if timed and circuit.design and beside.is_acceptor and _agree(circuit, beside):
        return None
    return timed


def _agree(first: Machine, second: Machine) -> bool:
    return difference(first, second).counterexample is None


def _with_outputs_in_states(mealy: Automaton) -> Automaton | None:
    """Move the outputs from the edges into their sources, if each state's edges all agree."""
    edges = mealy.edges
    assert edges.outputs is not None
    outputs = edges.outputs[edges.bounds(mealy.n_states)[:-1]]
    if (edges.outputs != outputs[edges.sources]).any():
        return None
    edges = edges._replace(outputs=None)
    return from_edges("moore", mealy.n_states, edges, outputs, mealy.output_alphabet)


def _with_a_listed_machine(first: Machine, second: Machine) -> Matched:
    """Match two machines that both name their inputs, of which one or both list their states."""
    inputs = _matched_inputs(first, second)
    outputs: tuple[Names, Names] = first.output_names, second.output_names
    if all(outputs):
        outputs = _matched_outputs(*outputs)
    one, other = map(_with_ports, (first, second), inputs, outputs)
    omitted = _lacking(first.output_names, outputs[0]), _lacking(second.output_names, outputs[1])
    note = f"A symbol gives the {names_text('input', inputs[0])}."
    if len(names := outputs[0] or outputs[1]) > 1:
        how = "name" if _spellings(*outputs) else "position"
        note += f" The {names_text('output', names)} are matched by {how}."
    return Matched(one, other, note, omitted)


def _with_ports(machine: Machine, inputs: Names, outputs: Names) -> Machine:
    """As `Circuit.with_ports`, for a listed machine too."""
    if (circuit := machine.as_circuit()) is not None:
        return circuit.with_ports(inputs, outputs)
    if (tuple(inputs), tuple(outputs)) == (machine.input_names, machine.output_names):
        return machine

    def moved(digits: str, old: Names, new: Names) -> str:
        digit_of = dict(zip(old, digits, strict=True))
        return "".join(digit_of.get(name, "-") for name in new)

    listed = machine.listed()
    symbols = [Cube(moved(each, machine.input_names, inputs)) for each in listed.edges.symbols]
    texts = listed.output_alphabet
    if outputs:
        texts = tuple(cube(moved(each, machine.output_names, outputs)) for each in texts)
    size = listed.written_states
    state_outputs = None if listed.outputs_on_transitions else listed.state_outputs[:size]
    edges = listed.edges._replace(symbols=symbols)
    return from_edges(
        listed.kind, size, edges, state_outputs, texts, listed.start, listed.names[:size]
    )


def _headings(machine: Machine) -> Names:
    """Return the names of a one-output table's inputs, oldest first, if it has any."""
    return machine.columns[:-1] if machine.columns else ()


def _as_circuit(machine: Machine, beside: Machine) -> Circuit | None:
    """Return a circuit, or a function in the form in which it must meet the other machine."""
    if (function := machine.as_function()) is None:
        return machine.as_circuit()
    headings, circuit = _headings(function), beside.as_circuit()
    if circuit is None:
        theirs = _headings(beside)
        spelling = _spellings(headings, theirs)
        is_in_same_order = [spelling.get(name) for name in headings] == list(theirs)
        return _as_table(function) if spelling and not is_in_same_order else None
    if headings:
        is_table = not circuit.stored or bool(_spellings(headings, circuit.inputs))
    else:
        is_table = bool(circuit.functions) and function.depth == len(circuit.inputs)
    if is_table or not function.depth:
        return _as_table(function)
    return None if function.has_dont_cares else Circuit.from_function(function)


def _as_table(function: MappingFunction) -> Circuit:
    without_formula = replace(function, built=function.root, written=None)
    return logic.combinational.Combinational.of(without_formula)


def _windows_note(first: Machine, second: Machine) -> str:
    """Say if two tables that stay functions of a window have no heading in common."""
    ours, theirs = _headings(first), _headings(second)
    if ours and theirs and not _spellings(ours, theirs):
        return _by_position("input", ours, theirs)
    return ""


def _circuits(first: Circuit, second: Circuit) -> Matched:
    _check_resets(first, second, "first", "second")
    _check_resets(second, first, "second", "first")
    notes = []
    our_inputs, their_inputs = _matched_inputs(first, second)
    if our_inputs and not _spellings(our_inputs, their_inputs):
        notes.append(_by_position("input", our_inputs, their_inputs))
    elif len(our_inputs) > 1:
        notes.append(f"A symbol gives the {names_text('input', our_inputs)}.")
    ours, theirs = first.output_names, second.output_names
    our_outputs, their_outputs = _matched_outputs(ours, theirs)
    omitted = _lacking(ours, our_outputs), _lacking(theirs, their_outputs)
    if any(omitted):
        notes.append(
            f"They are compared on the {names_text('output', our_outputs)}. Only the "
            f"{'first' if omitted[0] else 'second'} has {', '.join(omitted[0] or omitted[1])}."
        )
    elif not _spellings(ours, theirs):
        if len(ours) > 1 or "y" not in (*ours, *theirs):  # A formula with no left side is called y.
            notes.append(_by_position("output", ours, theirs))
    elif tuple(their_outputs) != theirs:
        notes.append(
            f"The {names_text('output', ours)} are matched by name, and shown in that order."
        )
    return Matched(
        first.with_ports(our_inputs, our_outputs),
        second.with_ports(their_inputs, their_outputs),
        "\n".join(notes),
        omitted,
    )


def _check_resets(circuit: Circuit, other: Circuit, title: str, other_title: str) -> None:
    """Refuse a port that one circuit holds inactive as its reset, while the other reads it."""
    for reset in circuit.design.resets if circuit.design else ():
        if reset.name in other.inputs:
            netlist = other.netlist
            if netlist.node_of[Signal(reset.name)] in netlist.cone(netlist.results):
                name = reset.name if reset.level else f"~{reset.name}"
                raise MachineError(
                    f"{reset.name} is the reset of the {title}, and an input of the {other_title}. "
                    f"Make it a reset of both with --reset {name}, or an input with --reset none."
                )


def _matched_inputs(first: Machine, second: Machine) -> tuple[Names, Names]:
    """Return the inputs of both in one order, as the first and as the second spells them."""
    ours, theirs = first.input_names, second.input_names
    spelling = _spellings(ours, theirs)
    if not spelling and len(ours) == len(theirs):
        return ours, theirs
    if not spelling and ours and theirs and not (_is_expression(first) and _is_expression(second)):
        raise MachineError(
            f"The first has the {names_text('input', ours)} and the second the "
            f"{names_text('input', theirs)}: they need the same names, or as many."
        )
    our_name = {their_name: name for name, their_name in spelling.items()}
    in_their_order = [our_name.get(name, name) for name in theirs]
    if len(spelling) == len(theirs):
        every: Names = ours
    elif len(spelling) == len(ours):
        every = in_their_order
    else:
        every = alphabetical([*ours, *in_their_order])
    return every, [spelling.get(name, name) for name in every]


def _matched_outputs(ours: Names, theirs: Names) -> tuple[Names, Names]:
    """Return the outputs to compare, as the first and as the second spells them."""
    spelling = _spellings(ours, theirs)
    if len(spelling) in (len(ours), len(theirs)):
        return list(spelling), list(spelling.values())
    if not spelling and len(ours) == len(theirs):
        return ours, theirs
    needed = "they need the same names, or as many"
    if spelling:
        needed = "one's must all be among the other's"
    raise MachineError(
        f"The first has the {names_text('output', ours)} and the second the "
        f"{names_text('output', theirs)}: {needed}. A statement such as `outputs {ours[0]}` makes "
        "a circuit's other signals internal."
    )


def _spellings(ours: Names, theirs: Names) -> dict[str, str]:
    """For each of our names that they have too, in our order, return their spelling of it."""

    def loosely(name: str) -> str:
        return name.lower().replace("[", "").replace("]", "")  # The bit S[1] of a bus is also S1.

    spelling_matters = any(len(set(map(loosely, side))) < len(side) for side in (ours, theirs))
    key = str if spelling_matters else loosely
    their_name = {key(name): name for name in theirs}
    return {name: their_name[key(name)] for name in ours if key(name) in their_name}


def _is_expression(machine: Machine) -> bool:
    """Whether it was typed as an expression, which names only the inputs that it reads."""
    functions = circuit.functions.values() if (circuit := machine.as_circuit()) else ()
    return bool(functions) and all(each.written is not None for each in functions)


def _lacking(names: Names, kept: Names) -> Names:
    return tuple(filterfalse(set(kept).__contains__, names))


def _by_position(role: str, ours: Names, theirs: Names) -> str:
    return (
        f"No {role} name is shared, so they are matched by position: "
        f"{names_text(role, ours)} with {names_text(role, theirs)}."
    )
