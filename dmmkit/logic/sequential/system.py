"""What the algorithms need of a circuit, or of two circuits run side by side."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple, Protocol

from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.netlist import Value
from dmmkit.logic.signals import Signal


class Advance(Protocol):
    def __call__(
        self, values: Mapping[Signal, Value], zero: Value, one: Value, /
    ) -> tuple[list[Value], list[Value]]:
        """From the inputs and the stored bits, the outputs and the bits stored next."""


class System(NamedTuple):
    inputs: tuple[Signal, ...]
    stored: tuple[Signal, ...]
    ones: frozenset[Signal]
    advance: Advance
    reads: tuple[Signal, ...]
    """The signals that gates read, as they come: those that meet stand near each other."""

    @classmethod
    def of(cls, circuit: Circuit) -> "System":
        def advance(
            values: Mapping[Signal, Value], zero: Value, one: Value
        ) -> tuple[list[Value], list[Value]]:
            return circuit.advance(values.__getitem__, zero, one)

        inputs = tuple(map(Signal, circuit.inputs))
        return cls(inputs, circuit.stored, circuit.ones, advance, circuit.netlist.leaves)

    @property
    def variable_order(self) -> list[Signal]:
        """For BDDs, top first: signals of one age together, and the oldest on top."""
        signals = dict.fromkeys((*self.reads, *self.stored, *self.inputs))
        return sorted(signals, key=lambda signal: -signal.delay)


class Census(NamedTuple):
    """What is known of a circuit's states. Each is named by its bits."""

    reachable: int
    minimal: int
    mergeable: tuple[str, str] | None
    """Two reachable states that no input tells apart."""
    unreached: str | None
    spare: frozenset[Signal]
    """Bits that can go, all together: in every reachable state the others fix what follows."""
    definite_order: int | None
    method: str


def by_preference(stored: tuple[Signal, ...]) -> list[Signal]:
    """The bits that one would sooner keep come first: inputs before outputs, new before old."""
    rank = {name: rank for rank, name in enumerate(dict.fromkeys(name for name, _ in stored))}
    return sorted(stored, key=lambda signal: (rank[signal.name], signal.delay))


def miter(first: Circuit, second: Circuit, shared: frozenset[Signal]) -> System:
    """Two circuits of the same inputs, whose outputs are 1 where theirs differ.

    The `shared` bits are stored once, and follow the first circuit. For each that is a register
    there is one more output, 1 where the second circuit would have stored the other value.
    """
    renamed = dict(zip(second.outputs, first.outputs, strict=True))
    places = {}
    for signal in second.stored:
        twin = signal._replace(name=renamed.get(signal.name, signal.name))
        places[signal] = twin if twin in shared else signal._replace(name=f"{signal.name} again")
    own = [signal for signal in second.stored if places[signal] not in shared]

    def advance(
        values: Mapping[Signal, Value], zero: Value, one: Value
    ) -> tuple[list[Value], list[Value]]:
        ours, our_next = first.advance(values.__getitem__, zero, one)
        theirs, their_next = second.advance(lambda s: values[places.get(s, s)], zero, one)
        differences = [a ^ b for a, b in zip(ours, theirs, strict=True)]
        for circuit in (first, second):
            if isinstance(circuit, Combinational) and circuit.has_dont_cares:
                cares = _cares(circuit, values, zero, one)
                differences = [a & b for a, b in zip(differences, cares, strict=True)]
        following = dict(zip(second.stored, their_next, strict=True))
        differences += [
            value ^ following[signal]
            for signal, value in zip(first.stored, our_next, strict=True)
            if not signal.delay and signal in shared
        ]
        return differences, our_next + [following[signal] for signal in own]

    theirs = [places.get(signal, signal) for signal in second.netlist.leaves]
    ours = first.netlist.leaves
    # Alternately, as like parts of two designs tend to be written in the same order.
    reads = [each for pair in zip_longest(ours, theirs) for each in pair if each]
    return System(
        tuple(map(Signal, first.inputs)),
        (*first.stored, *map(places.__getitem__, own)),
        first.ones.union(places[signal] for signal in own if signal in second.ones),
        advance,
        tuple(reads),
    )


def twins(first: Circuit, second: Circuit, *, outputs: bool, registers: bool) -> frozenset[Signal]:
    """Bits that both circuits store, from the same start: past inputs, and perhaps more.

    Past outputs are the same in both until the outputs first differ.
    """
    names = {name: name for name in first.inputs}
    if outputs:
        names.update(zip(first.outputs, second.outputs, strict=True))
    if registers:
        names.update((name, name) for name in first.registers if name in second.registers)
    theirs, broken, found = set(second.stored), set[str](), []
    for signal in by_preference(first.stored):
        twin = Signal(names.get(signal.name, ""), signal.delay)
        if twin not in theirs or (signal in first.ones) != (twin in second.ones):
            broken.add(signal.name)  # The difference moves on down the line.
        if signal.name not in broken:
            found.append(signal)
    return frozenset(found)


def _cares(
    function: Combinational, values: Mapping[Signal, Value], zero: Value, one: Value
) -> list[Value]:
    cares = []
    for each in function.functions.values():
        rows, root = bdd.node_table(
            bdd.constant(False) if each.dont_care is None else each.dont_care
        )
        nodes = [one, zero]
        for tap, low, high in rows[2:]:
            chooser = values[function.signature.signals[tap]]
            nodes.append(nodes[low] ^ chooser & (nodes[low] ^ nodes[high]))
        cares.append(nodes[root])
    return cares
