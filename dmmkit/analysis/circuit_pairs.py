"""`compare`, where one of the two machines is a circuit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from dmmkit.analysis.comparison import Difference
from dmmkit.automata.machine import Machine
from dmmkit.errors import LimitError
from dmmkit.logic import sequential
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.sequential import equivalence, spaces
from dmmkit.logic.sequential.pair import CircuitPair


def side_by_side(first: Machine, second: Machine) -> tuple[Machine, Machine, str]:
    """The two with their inputs matched, and what a reader should know of that."""
    one, other = _as_circuit(first, second), _as_circuit(second, first)
    circuits = [each for each in (one, other) if isinstance(each, Circuit)]
    said_below = len(circuits) == 2 and not any(each.stored for each in circuits)
    notes = [each.reading for each in circuits if each.was_ambiguous and not said_below]
    if isinstance(one, Circuit) and isinstance(other, Circuit):
        one, other = CircuitPair.aligned(one, other)
        if len(one.inputs) > 1:
            ours, theirs = (names_text("input", each.inputs) for each in (one, other))
            also = "" if ours == theirs else f", and to the second the {theirs}"
            notes.append(f"A symbol gives the {ours}{also}.")
        if list(one.outputs) != list(other.outputs) and len(one.outputs) > 1:
            ours, theirs = (names_text("output", list(each.outputs)) for each in (one, other))
            notes.append(f"The {ours} are compared, in that order, with the {theirs}.")
    return one, other, "\n".join(dict.fromkeys(notes))


def _as_circuit(machine: Machine, beside: Machine) -> Machine:
    """Beside a combinational function of as many inputs as it has taps, it is a truth table."""
    if not (isinstance(machine, MappingFunction) and isinstance(beside, Circuit)):
        return machine
    is_table = machine.columns or machine.depth == len(beside.inputs)
    if not machine.depth or (isinstance(beside, Combinational) and is_table):
        return Combinational.of(replace(machine, built=machine.root, written=None))
    return machine if machine.has_dont_cares else Circuit.from_function(machine)


def comparable(first: Machine, second: Machine) -> tuple[Machine, Machine]:
    """Beside another machine a circuit is listed or, if it is too large, the other is encoded."""
    if not isinstance(first, Circuit):
        return comparable(second, first)[::-1]
    if isinstance(second, Circuit):
        return first, second
    if first.has_dont_cares:
        return first.listed(), second
    try:
        return spaces.minimal_automaton(first), second
    except LimitError:
        listed, ports = second.listed(), (len(first.inputs), len(first.outputs))
        if listed.has_dont_cares or sequential.equations.widths(listed) != ports:
            raise
        return first, sequential.equations.encoded(listed)


def difference(first: Circuit, second: Circuit) -> Difference:
    pair = CircuitPair(first, second)

    def counts(share: float) -> Iterator[int]:
        found = equivalence.differing_counts(pair, share)
        # Without memory every length is alike, so only the first is given unasked.
        return found if share == 1 or first.stored or second.stored else islice(found, 2)

    return Difference(equivalence.counterexample(pair), counts)


def of_formulas(first: MappingFunction, second: MappingFunction) -> Difference:
    """For functions too large for BDDs. A circuit has no output for the empty string."""
    first.require_specified()
    second.require_specified()
    word, counts = difference(Circuit.from_function(first), Circuit.from_function(second))
    if first.answer("") == second.answer(""):
        return Difference(word, counts)
    return Difference("", lambda share: chain([1], islice(counts(share), 1, None)))
