"""What the algorithms need of a circuit."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from dmmkit.logic.circuit import Circuit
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


def by_preference(stored: tuple[Signal, ...]) -> list[Signal]:
    """The bits that one would sooner keep come first: inputs before outputs, new before old."""
    rank = {name: rank for rank, name in enumerate(dict.fromkeys(name for name, _ in stored))}
    return sorted(stored, key=lambda signal: (rank[signal.name], signal.delay))
