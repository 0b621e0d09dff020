"""`Netlist`: a graph of two-input gates, in which equal gates are shared.

Its *sources* are the signals that come from outside. The gates are kept in an order in which each
comes after those that it reads, so one pass evaluates them all, with one operation for each gate.
The values may be of any type that has `&`, `|` and `^`:

- Python's or numpy's integers simulate it, with a separate case in each bit;
- binary decision diagrams give each result as a function of the sources;
- a SAT solver's literals write the gates' clauses.
"""

import operator
from collections.abc import Container, Iterable
from functools import partial
from typing import Literal, Protocol, Self, TypeVar

from dmmkit.logic.bdd import balanced_reduce
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression


class _Boolean(Protocol):
    def __and__(self, other: Self, /) -> Self: ...
    def __or__(self, other: Self, /) -> Self: ...
    def __xor__(self, other: Self, /) -> Self: ...


Value = TypeVar("Value", bound=_Boolean)
Gate = Literal["and", "or", "xor"]
_ONE = 1  # The number of the constant 1. An inverter is an xor with it.
OPERATORS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


class Netlist:
    """Nodes are numbered: 0 and 1 are the constants, then come the sources, and then the gates."""

    def __init__(self, sources: Iterable[Signal]) -> None:
        self.node_of = {signal: node for node, signal in enumerate(sources, start=2)}
        """The node of each signal that an expression may read."""
        self.first_gate = 2 + len(self.node_of)
        self.gates: dict[tuple[Gate, int, int], int] = {}
        """For each gate's operator and two input nodes, its own node."""
        self.results: list[int] = []
        """The nodes whose values `evaluate` returns."""

    @classmethod
    def of_window(cls, expression: Expression, depth: int) -> "Netlist":
        """Build a formula of one input's last `depth` values. Its sources are the oldest first."""
        netlist = cls(Signal("", delay) for delay in reversed(range(depth)))
        netlist.results.append(netlist.add(expression))
        return netlist

    def add(self, expression: Expression) -> int:
        """Add whichever of an expression's gates are new, and return the node of its value."""
        return expression.fold(self._node)

    def evaluate(self, sources: Iterable[Value], zero: Value, one: Value) -> list[Value]:
        """Compute the values of the `results`, given those of the sources and the constants."""
        values = [zero, one, *sources]
        for gate, left, right in self.gates:
            values.append(OPERATORS[gate](values[left], values[right]))
        return list(map(values.__getitem__, self.results))

    def cone(self, roots: Iterable[int], stops: Container[int] = ()) -> set[int]:
        """Find the `roots` and all the nodes that they depend on, without passing the `stops`."""
        found = set(roots)
        for (_, left, right), node in reversed(self.gates.items()):
            if node in found and node not in stops:
                found |= {left, right}
        return found

    def readers_of(self, nodes: Iterable[int]) -> set[int]:
        """Find these `nodes` and all that depend on them."""
        found = set(nodes)
        for (_, left, right), node in self.gates.items():
            if left in found or right in found:
                found.add(node)
        return found

    def gates_of(self, nodes: Container[int]) -> list[tuple[int, Gate, int, int]]:
        """List in order the gates among some nodes: each one's node, operator and two inputs."""
        return [(node, *gate) for gate, node in self.gates.items() if node in nodes]

    def _node(self, expression: Expression, operands: list[int]) -> int:
        """Add the gates for the top operator of an expression, given the nodes of its operands."""
        match expression.operator:
            case "constant":
                return expression.value
            case "tap":  # It reads a signal.
                return self.node_of[expression.signal]
            case "not":
                return self._gate("xor", _ONE, operands[0])
            case "implies":
                return self._gate("or", self._gate("xor", _ONE, operands[0]), operands[1])
            case "iff":
                return self._gate("xor", _ONE, self._gate("xor", *operands))
            case gate:
                return balanced_reduce(partial(self._gate, gate), operands)

    def _gate(self, gate: Gate, left: int, right: int) -> int:
        key = gate, min(left, right), max(left, right)
        return self.gates.setdefault(key, self.first_gate + len(self.gates))
