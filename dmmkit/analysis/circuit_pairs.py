"""Matching the signals of two machines by name, before they are compared.

A circuit's symbol has a bit for each input, so two circuits can only be compared once their inputs
and outputs are in the same order. The rules, for the inputs and again for the outputs:

- Signals that share a name are the same signal. Case and brackets are ignored if no doubt arises.
- Each machine ignores the inputs that only the other has.
- If one machine's outputs are among the other's, those are compared.
- Positions serve only when no name is shared, and a note then says so.

A truth table with one output is read as a function of one input's recent values, its *window*. If
the other machine has the same names in another order, the columns become separate inputs instead.

A *symbolic* machine is defined by formulas, and a *listed* one by a table of its states. A circuit
has a `design` if it came from a hardware file. "Ours" is the first machine's, and "theirs" the
second's. `names_text("input", names)` gives a phrase such as "inputs a, b".
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from dmmkit import logic
from dmmkit.analysis.differences import difference
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.design import Design
from dmmkit.automata.machine import Machine
from dmmkit.automata.sparse import from_edges
from dmmkit.data.symbol_sets import Cube, cube
from dmmkit.errors import LimitError, MachineError
from dmmkit.logic import flip_flops
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal, alphabetical

Names = Sequence[str]


class Caveats(NamedTuple):
    """The ways in which a matching falls short of pairing every signal by its name."""

    by_position: bool = False
    """Whether the note says that some signals were paired by their order."""
    omitted: tuple[Names, Names] = (), ()
    """For each machine, the outputs that the other lacks, which are not compared."""


class Matched(NamedTuple):
    first: Machine
    second: Machine
    note: str = ""
    """What a reader should know of the matching, one sentence to a line."""
    caveats: Caveats = Caveats()


def side_by_side(first: Machine, second: Machine) -> Matched:
    """Return the two machines with the same signal at each position, and with the same timing."""
    matched = _with_signals_matched(first, second)
    if aligned := _as_moore(matched.first, beside=matched.second):
        first, second = aligned
    elif aligned := _as_moore(matched.second, beside=matched.first):
        second, first = aligned
    else:
        return matched
    note = "The circuit's outputs depend on its state alone, so it is read as a Moore machine."
    return Matched(first, second, f"{note}\n{matched.note}".strip(), matched.caveats)


def _with_signals_matched(first: Machine, second: Machine) -> Matched:
    one, other = _as_circuit(first, beside=second), _as_circuit(second, beside=first)
    if one is not None and other is not None:
        return _circuits(one, other)
    if _shared_names(first.input_names, second.input_names):
        return _with_a_listed_machine(first, second)
    if (circuit := one or other) is None:
        ours, theirs = _headings(first), _headings(second)
        if ours and theirs and not _shared_names(ours, theirs):  # Both are truth tables.
            note = _position_note("input", ours, theirs)
            return Matched(first, second, note, Caveats(by_position=True))
        return Matched(first, second)
    first, second = one or first, other or second
    if len(circuit.inputs) <= 1 and len(circuit.output_names) <= 1:  # There is no order to doubt.
        return Matched(first, second)
    note = (
        "Only one of them names its signals, so they are matched by position: "
        f"{names_text('input', circuit.inputs)}; {names_text('output', circuit.output_names)}."
    )
    return Matched(first, second, note, Caveats(by_position=True))


def _as_moore(machine: Machine, beside: Machine) -> tuple[Machine, Machine] | None:
    """Align a circuit whose outputs depend on its state alone with a Moore table or an acceptor.

    As a Mealy machine, the circuit would give each state's output one symbol later than the other
    does. So it is listed as a Moore machine or, if it is too large, the other becomes gates. The
    result is the two in their new forms, or None if they should stay as they are.
    """
    circuit = machine.as_circuit()
    if circuit is None or beside.outputs_on_transitions or beside.is_symbolic:
        return None
    # Plain equations keep their own timing. Only hardware and flip-flops' equations are aligned.
    if not (circuit.design or flip_flops.of_circuit(circuit)):
        return None
    aligned: tuple[Machine, Machine] | None = None
    try:
        if (moore := _with_outputs_in_states(circuit.minimal())) is not None:
            aligned = moore.with_signals(circuit.inputs, circuit.outputs), beside
    except LimitError:  # The circuit has too many states to list.
        gates = logic.sequential.equations.encoded_like(circuit, beside, is_moore=True)
        if gates is None:  # Their numbers of bits differ, or one of them has don't-cares.
            raise
        # An output's gates may read an input that has no effect in any state that is reached.
        if not circuit.outputs_read_inputs or _agree(circuit, gates):
            aligned = circuit, gates
    # The Verilog that dmmkit writes for an acceptor answers in the cycle of the last symbol, even
    # if it reads its state alone. Such a design agrees with its acceptor as it stands.
    if aligned and circuit.design and beside.is_acceptor and _agree(circuit, beside):
        return None
    return aligned


def _agree(first: Machine, second: Machine) -> bool:
    return difference(first, second).counterexample is None


def _with_outputs_in_states(mealy: Automaton) -> Automaton | None:
    """Move the outputs from the edges into their sources, if each state's edges all agree."""
    edges = mealy.edges
    assert edges.outputs is not None
    first_edges = edges.bounds(mealy.n_states)[:-1]  # One for each state.
    outputs = edges.outputs[first_edges]
    if (edges.outputs != outputs[edges.sources]).any():
        return None
    edges = edges._replace(outputs=None)
    return from_edges("moore", mealy.n_states, edges, outputs, mealy.output_alphabet)


def _with_a_listed_machine(first: Machine, second: Machine) -> Matched:
    """Match two machines that both name their inputs, of which one or both list their states."""
    our_inputs, their_inputs = _matched_inputs(first, second)
    ours: Names = first.output_names
    theirs: Names = second.output_names
    if ours and theirs:  # A listed machine may leave its outputs unnamed.
        ours, theirs = _matched_outputs(ours, theirs)
    one, other = _with_ports(first, our_inputs, ours), _with_ports(second, their_inputs, theirs)
    omitted = _lacking(first.output_names, ours), _lacking(second.output_names, theirs)
    note, by_position = f"A symbol gives the {names_text('input', our_inputs)}.", False
    if len(outputs := ours or theirs) > 1:
        by_position = not _shared_names(ours, theirs)
        how = "position" if by_position else "name"
        note += f" The {names_text('output', outputs)} are matched by {how}."
    return Matched(one, other, note, Caveats(by_position, omitted))


def _with_ports(machine: Machine, inputs: Names, outputs: Names) -> Machine:
    """Give a machine just these inputs and outputs, in this order. It ignores any new input."""
    if (circuit := machine.as_circuit()) is not None:
        return circuit.with_ports(inputs, outputs)
    if (tuple(inputs), tuple(outputs)) == (machine.input_names, machine.output_names):
        return machine

    def moved(digits: str, old: Names, new: Names) -> str:
        """From the names a, b to b, c, a, the digits `10` become the *cube* `0-1`: c is free."""
        digit_of = dict(zip(old, digits, strict=True))
        return "".join(digit_of.get(name, "-") for name in new)

    listed = machine.listed()
    symbols = [Cube(moved(each, machine.input_names, inputs)) for each in listed.edges.symbols]
    texts = listed.output_alphabet
    if outputs:  # Unlike `Cube`, `cube` leaves digits with no dash as plain text.
        texts = tuple(cube(moved(each, machine.output_names, outputs)) for each in texts)
    size = listed.written_states  # This leaves out the dead state that a partial machine is given.
    state_outputs = None if listed.outputs_on_transitions else listed.state_outputs[:size]
    edges = listed.edges._replace(symbols=symbols)
    return from_edges(
        listed.kind, size, edges, state_outputs, texts, listed.start, listed.names[:size]
    )


def _headings(machine: Machine) -> Names:
    """Return the names of a one-output table's inputs, oldest first, if it has any."""
    return machine.columns[:-1] if machine.columns else ()  # The last column is the output.


def _as_circuit(machine: Machine, beside: Machine) -> Circuit | None:
    """Return the circuit as which a machine must meet the other, or None to leave it as it is.

    A function of a window can become a circuit in two ways: with a separate input for each bit of
    the window, or as a shift register on one input.
    """
    if (function := machine.as_function()) is None:
        return machine.as_circuit()
    headings, their_circuit = _headings(function), beside.as_circuit()
    if their_circuit is None:
        theirs = _headings(beside)
        shared = _shared_names(headings, theirs)
        is_in_same_order = [shared.get(name) for name in headings] == list(theirs)
        return _with_separate_inputs(function) if shared and not is_in_same_order else None
    if headings:  # They are inputs if the other has no memory, or has an input of such a name.
        shares_a_name = bool(_shared_names(headings, their_circuit.inputs))
        are_separate = not their_circuit.stored or shares_a_name
    else:
        is_truth_table = bool(their_circuit.functions)  # Only those hold outputs as functions.
        are_separate = is_truth_table and function.depth == len(their_circuit.inputs)
    if are_separate or function.depth == 0:
        return _with_separate_inputs(function)
    return None if function.has_dont_cares else Circuit.from_function(function)


def _with_separate_inputs(function: MappingFunction) -> Circuit:
    # It keeps its BDD but not its formula, so that `_is_expression` takes it for a table.
    without_formula = replace(function, built=function.root, written=None)
    return logic.combinational.Combinational.of(without_formula)


def _circuits(first: Circuit, second: Circuit) -> Matched:
    """Match two circuits, with notes on their timing, their inputs and their outputs."""
    _check_resets(first, second, title="first", other_title="second")
    _check_resets(second, first, title="second", other_title="first")
    notes, by_position = list(_timing_notes(first.design, second.design)), False
    our_inputs, their_inputs = _matched_inputs(first, second)
    if our_inputs and not _shared_names(our_inputs, their_inputs):
        notes.append(_position_note("input", our_inputs, their_inputs))
        by_position = True
    elif len(our_inputs) > 1:
        notes.append(f"A symbol gives the {names_text('input', our_inputs)}.")
    ours, theirs = first.output_names, second.output_names
    our_compared, their_compared = _matched_outputs(ours, theirs)
    only_ours, only_theirs = _lacking(ours, our_compared), _lacking(theirs, their_compared)
    if only_ours or only_theirs:
        notes.append(
            f"They are compared on the {names_text('output', our_compared)}. Only the "
            f"{'first' if only_ours else 'second'} has {', '.join(only_ours or only_theirs)}."
        )
    elif not _shared_names(ours, theirs):
        # A lone output called y needs no note, since a formula with no left side gets that name.
        if len(ours) > 1 or "y" not in (*ours, *theirs):
            notes.append(_position_note("output", ours, theirs))
            by_position = True
    elif tuple(their_compared) != theirs:
        notes.append(
            f"The {names_text('output', ours)} are matched by name, and shown in that order."
        )
    return Matched(
        first.with_ports(our_inputs, our_compared),
        second.with_ports(their_inputs, their_compared),
        "\n".join(notes),
        Caveats(by_position, omitted=(only_ours, only_theirs)),
    )


def _timing_notes(ours: Design | None, theirs: Design | None) -> Iterator[str]:
    """Say how two designs differ between clock edges. Refuse a reset that they read oppositely."""
    if ours is None or theirs is None:
        return
    if ours.clock and theirs.clock and ours.on_rising_edge != theirs.on_rising_edge:
        yield "They act on opposite edges of the clock, and are compared cycle by cycle."
    for one, other in product(ours.resets, theirs.resets):
        if one.name == other.name and one.level != other.level:
            raise MachineError(
                f"{one.name} is active high in one design, and active low in the other. To compare "
                "them with it as an input, add --reset none."
            )
        if one.name == other.name and one.is_asynchronous != other.is_asynchronous:
            yield f"Only one has {one.name} as an asynchronous reset. They are compared after it."


def _check_resets(circuit: Circuit, other: Circuit, title: str, other_title: str) -> None:
    """Refuse a port that one circuit holds inactive as its reset, while the other reads it."""
    for reset in circuit.design.resets if circuit.design else ():
        if reset.name in other.inputs:
            netlist = other.netlist  # The cone is all that its outputs and stored bits are fed by.
            if netlist.node_of[Signal(reset.name)] in netlist.cone(netlist.results):
                name = reset.name if reset.level else f"~{reset.name}"
                raise MachineError(
                    f"{reset.name} is the reset of the {title}, and an input of the {other_title}. "
                    f"Make it a reset of both with --reset {name}, or an input with --reset none."
                )


def _matched_inputs(first: Machine, second: Machine) -> tuple[Names, Names]:
    """Return the inputs of both in one order, as the first and as the second spells them."""
    ours, theirs = first.input_names, second.input_names
    spelling = _shared_names(ours, theirs)
    if not spelling and len(ours) == len(theirs):
        return ours, theirs
    if not spelling and ours and theirs and not (_is_expression(first) and _is_expression(second)):
        raise MachineError(
            f"The first has the {names_text('input', ours)} and the second the "
            f"{names_text('input', theirs)}: they need the same names, or as many."
        )
    our_name = {their_name: name for name, their_name in spelling.items()}
    in_their_order = [our_name.get(name, name) for name in theirs]
    # If one machine has every input, its order is kept. Otherwise the order is alphabetical.
    if len(spelling) == len(theirs):
        every: Names = ours
    elif len(spelling) == len(ours):
        every = in_their_order
    else:
        every = alphabetical([*ours, *in_their_order])
    return every, [spelling.get(name, name) for name in every]


def _matched_outputs(ours: Names, theirs: Names) -> tuple[Names, Names]:
    """Return the outputs to compare, as the first and as the second spells them."""
    spelling = _shared_names(ours, theirs)
    if len(spelling) in (len(ours), len(theirs)):  # One's outputs are all among the other's.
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


def _shared_names(ours: Names, theirs: Names) -> dict[str, str]:
    """For each of our names that they have too, in our order, return their spelling of it."""

    def loosely(name: str) -> str:
        return name.lower().replace("[", "").replace("]", "")  # The bit S[1] of a bus is also S1.

    spelling_matters = any(len(set(map(loosely, side))) < len(side) for side in (ours, theirs))
    key = str if spelling_matters else loosely  # It matters if one side has both `a` and `A`.
    their_name = {key(name): name for name in theirs}
    return {name: their_name[key(name)] for name in ours if key(name) in their_name}


def _is_expression(machine: Machine) -> bool:
    """Whether it was typed as an expression, which names only the inputs that it reads."""
    functions = circuit.functions.values() if (circuit := machine.as_circuit()) else ()
    return bool(functions) and all(each.written is not None for each in functions)


def _lacking(names: Names, kept: Names) -> Names:
    kept_names = set(kept)
    return tuple(name for name in names if name not in kept_names)


def _position_note(role: str, ours: Names, theirs: Names) -> str:
    return (
        f"No {role} name is shared, so they are matched by position: "
        f"{names_text(role, ours)} with {names_text(role, theirs)}."
    )
