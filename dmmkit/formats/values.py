"""What a file can hold, and how a value is converted for a format that holds another `Content`.

A machine either lists its states or is *symbolic*, which means that Boolean functions define it.
The symbolic contents are a `function` of the last few bits of one input, a `combinational` function
of named inputs, and a `circuit`. `events` is a machine with neither accepting states nor outputs.
The message of an `Unfit` error lacks its subject, since the format's title is put before it.
"""

import sys
from typing import TYPE_CHECKING, Literal, TypeAlias

import dmmkit
from dmmkit import formats, logic
from dmmkit.automata.machine import FILL_HINT, Machine
from dmmkit.errors import MachineError, UsageError
from dmmkit.formats.source import Unfit

if TYPE_CHECKING:
    from dmmkit.data.sample import Sample
    from dmmkit.formats.states.diagram import Listed
    from dmmkit.logic.circuit import Circuit

Value: TypeAlias = "Machine | Sample"
Content = Literal["states", "events", "function", "combinational", "circuit", "sample"]


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` without an import: a library that is not loaded can have no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def native(value: object) -> object:
    """A machine of automata-lib or AALpy as one of ours; anything else as it is."""
    if is_a(value, "automata.fa.dfa", "DFA"):
        return formats.interchange.from_automata_lib(value)
    if is_a(value, "automata.fa.nfa", "NFA"):
        return formats.interchange.own_nfa(value)
    if is_a(value, "aalpy.base", "Automaton"):
        return formats.interchange.from_aalpy(value)
    return value


def content_of(value: object) -> Content:
    if not isinstance(value, Machine):
        if isinstance(value, dmmkit.Sample):
            return "sample"
        raise UsageError(f"Expected a machine or a sample, not {type(value).__name__}.")
    if not value.is_symbolic:
        return "events" if value.is_event_machine else "states"
    if isinstance(value, dmmkit.MappingFunction):
        return "function"
    return "combinational" if isinstance(value, logic.combinational.Combinational) else "circuit"


def as_states(machine: Machine) -> "Listed":
    """An NFA as it is, and any other machine as an `Automaton`, which lists its states."""
    return machine.as_nfa() or machine.listed()


def as_gates(machine: Machine) -> "Circuit":
    """A circuit or a function as the gates that a netlist's format lists."""
    if machine.has_dont_cares:
        raise Unfit(f"has no don't-cares. {FILL_HINT}")
    if (function := machine.as_function()) is not None:
        return dmmkit.Circuit.from_function(function)
    if (circuit := machine.as_circuit()) is None:
        raise Unfit("holds gates, and this machine lists its states. Write it as .v first.")
    return circuit


def as_content(value: Value, wanted: tuple[Content, ...]) -> Value:
    """The value in one of the wanted forms, with the same behaviour and the same don't-cares."""
    if content_of(value) in wanted:
        return value
    if not isinstance(value, Machine):
        raise Unfit("holds a machine, not labelled strings. Use .csv, .tsv or .txt.")
    if "sample" in wanted:
        raise Unfit("holds labelled strings, not a machine. `dmmkit sample` makes them from one.")
    if value.is_event_machine:
        raise Unfit(
            "needs accepting states or outputs. Write an event machine as "
            ".json, .dot, .mmd or .csv."
        )
    if "states" in wanted:
        return as_states(value)
    try:  # Every format that is left takes a function, and a machine may be equivalent to one.
        value.require_start()
        value.require_specified()
        return logic.from_automaton.function_of(value.listed())
    except MachineError as error:
        raise Unfit(
            f"holds only a mapping function. {error} Use .json, .dot or .csv for this machine."
        ) from None
