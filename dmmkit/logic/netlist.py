"""Expressions as a list of two-input gates, which runs on anything that has `&`, `|` and `^`.

On Python's integers or numpy's, each bit is a separate case, so one run tries many at once.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Literal, Protocol, Self, TypeVar

from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression


class _Boolean(Protocol):
    def __and__(self, other: Self, /) -> Self: ...
    def __or__(self, other: Self, /) -> Self: ...
    def __xor__(self, other: Self, /) -> Self: ...


Value = TypeVar("Value", bound=_Boolean)
Gate = Literal["and", "or", "xor"]
ZERO, ONE = 0, 1
"""The wires of the constants. The `leaves` come next, and then a wire for each gate."""

_APPLY = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


class Netlist:
    def __init__(self, expressions: Iterable[tuple[Signal | None, Expression]]) -> None:
        """An expression that comes with a signal defines it for those that follow."""
        pairs = list(expressions)
        defined = {signal for signal, _ in pairs}
        read = dict.fromkeys(signal for _, each in pairs for signal in each.signals)
        self.leaves = tuple(signal for signal in read if signal not in defined)
        self._wires = {signal: wire for wire, signal in enumerate(self.leaves, start=2)}
        self.gates: dict[tuple[Gate, int, int], int] = {}
        """Each distinct gate, with its two input wires, and the wire that it drives."""
        self.results: list[int] = []
        for signal, expression in pairs:
            self.results.append(expression.fold(self._wire_of))
            if signal is not None:
                self._wires[signal] = self.results[-1]

    def evaluate(self, value_of: Callable[[Signal], Value], zero: Value, one: Value) -> list[Value]:
        """The value of each expression."""
        values = [zero, one, *map(value_of, self.leaves)]
        for gate, left, right in self.gates:
            values.append(_APPLY[gate](values[left], values[right]))
        return [values[wire] for wire in self.results]

    def _wire_of(self, node: Expression, operands: list[int]) -> int:
        match node.operator:
            case "constant":
                return node.value
            case "tap":
                return self._wires[node.signal]
            case "not":
                return self._joined("xor", [ONE, *operands])
            case "implies":
                return self._joined("or", [self._joined("xor", [ONE, operands[0]]), operands[1]])
            case "iff":
                return self._joined("xor", [ONE, self._joined("xor", operands)])
            case gate:
                return self._joined(gate, operands)

    def _joined(self, gate: Gate, wires: list[int]) -> int:
        """A balanced tree of gates, which keeps partial results small when they are BDDs."""
        while len(wires) > 1:
            joined = [
                self.gates.setdefault(
                    (gate, min(pair), max(pair)), 2 + len(self.leaves) + len(self.gates)
                )
                for pair in zip(wires[::2], wires[1::2], strict=False)
            ]
            wires = joined + wires[2 * len(joined) :]
        return wires[0]
