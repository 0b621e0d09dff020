"""Every number that a network computes, as an expression in the symbols of the string.

A node is one number, and not a tensor, so the way in which a module lays out, slices or packs its
tensors leaves no mark. Equal expressions are one node, also between runs on strings of different
lengths. So two runs computed a number in the same way exactly if it has the same node in both.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError

_MOST_REQUESTS = 2**21
"""The most nodes that may be asked for, new or not. More would trace larger networks, slowly."""


class Node(NamedTuple):
    """An operator of a `dmmkit.Program` on single numbers, or one of these:

    - `constant`, whose data is its value, and `lookup`, whose data is its value for each symbol;
    - `vector`, which only lists the numbers that an `affine` or a `softmax` node reads;
    - `state`, whose data is its place in a recurrence's state;
    - `score`, whose data is the threshold that it takes from its source, and its error.
    """

    operator: str
    sources: tuple[int, ...]
    data: Any
    last: int
    """The last position in the string that it reads, or -1 if it reads none."""


class Weights(NamedTuple):
    """The data of an `affine` node. Its row is the bytes of float64s, which can be hashed."""

    row: bytes
    biases: tuple[float, ...] = ()
    error: float = 0
    """How far the module's own sum may be off, beyond the rounding of its terms."""


class Graph:
    """A growing list of nodes, each known by its number. A node's sources come before it."""

    def __init__(self) -> None:
        self.nodes = [Node("nothing", (), None, -1)]  # The recorder uses 0 to mean no node.
        self.varying: set[int] = set()
        """The nodes whose values may depend on the symbols."""
        self.matrices: set[bytes] = set()
        """The matrices that have served as weights, by which `arithmetic.py` knows them again."""
        self._numbers: dict[Node, int] = {}
        self.requests = 0

    def __getitem__(self, number: int) -> Node:
        return self.nodes[number]

    def _number(self, node: Node, varies: bool) -> int:
        self.requests += 1
        if self.requests > _MOST_REQUESTS:
            raise LearnerError("the network is too large to trace.")
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
            if varies:
                self.varying.add(number)
        return number

    def add(self, operator: str, *sources: int, data: object = None) -> int:
        """The node for an operation. One with no sources is an unknown, and so varies."""
        last = max([self.nodes[each].last for each in sources], default=-1)
        varies = not sources or not self.varying.isdisjoint(sources)
        return self._number(Node(operator, sources, data, last), varies)

    def constant(self, value: float) -> int:
        return self._number(Node("constant", (), value, -1), False)

    def lookup(self, position: int, table: NDArray[np.float64]) -> int:
        """The node that depends only on the symbol at a position, with a value for each symbol."""
        node = Node("lookup", (), table.astype(float).tobytes(), position)
        return self._number(node, bool((table != table[0]).any()))

    def table(self, number: int, n_symbols: int) -> NDArray[np.float64]:
        """The value of a constant or a lookup, for each symbol."""
        operator, _, data, _ = self[number]
        return np.frombuffer(data) if operator == "lookup" else np.full(n_symbols, data)

    def affine(self, sources: Iterable[int], row: Iterable[float], *biases: float) -> int:
        weights = Weights(np.array(row, float).tobytes(), biases)
        return self.add("affine", self.add("vector", *sources), data=weights)

    def affines(self, sources: Iterable[int], matrix: NDArray[np.float64]) -> list[int]:
        """A weighted sum of the sources for each row of the matrix."""
        vector = self.add("vector", *sources)
        return [self.add("affine", vector, data=Weights(row.tobytes())) for row in matrix]

    def softmax(self, operator: str, sources: Sequence[int]) -> list[int]:
        """The `softmax` or the `log_softmax` of the sources. A node's data is its place."""
        first = self[sources[0]]
        if (operator, first.operator) == ("softmax", "log_softmax"):  # The inner one has no effect.
            inputs = self[first.sources[0]].sources
            if list(sources) == self.softmax("log_softmax", inputs):
                sources = inputs
        vector = self.add("vector", *sources)
        return [self.add(operator, vector, data=place) for place in range(len(sources))]

    def sum(self, first: int, second: int) -> int:
        """A sum or, if it is gate * a + (1 - gate) * b, a `blend`, which has tighter bounds."""
        for product, other in ((first, second), (second, first)):
            for gate, value in self.both_orders(product, "product"):
                if self[gate].operator != "sigmoid":
                    continue
                for kept, taken in self._differences(value):
                    if taken == other:  # It is gate * (kept - other) + other.
                        return self.add("blend", gate, kept, other)
                for rest, new in self.both_orders(other, "product"):
                    if (self.constant(1), gate) in self._differences(rest):  # `rest` is 1 - gate.
                        return self.add("blend", gate, value, new)
        return self.add("sum", first, second)

    def maximum(self, first: int, second: int) -> int:
        """A maximum. Masked places hold minus infinity, and are left out."""
        lowest = self.constant(-np.inf)
        if lowest in (first, second):
            return second if first == lowest else first
        return self.add("maximum", first, second)

    def both_orders(self, number: int, operator: str) -> tuple[tuple[int, ...], ...]:
        """A node's two sources in both orders, if it has this operator."""
        node = self.nodes[number]
        return (node.sources, node.sources[::-1]) if node.operator == operator else ()

    def _differences(self, number: int) -> Iterator[tuple[int, int]]:
        """Each a and b for which the node is a + -1 * b."""
        for first, negated in self.both_orders(number, "sum"):
            for factor, second in self.both_orders(negated, "product"):
                if factor == self.constant(-1):
                    yield first, second

    def reachable(self, roots: Iterable[int], leaves: Container[int] = ()) -> list[int]:
        """These nodes and all that they read, in order, going no further than the `leaves`."""
        found = set(roots)
        waiting = list(found)
        while waiting:
            if (number := waiting.pop()) not in leaves:
                new = set(self.nodes[number].sources) - found
                found |= new
                waiting += new
        return sorted(found)

    def are_alike(self, first: list[int], second: list[int]) -> bool:
        """Whether they are the same nodes, but for the order of the two terms or factors in some.

        PyTorch's einsum may swap the factors when the batch has another size.
        """

        def in_order(operator: str, *sources: int, data: object) -> int:
            commutes = operator in ("sum", "product")
            return self.add(operator, *(sorted(sources) if commutes else sources), data=data)

        if first == second:
            return True
        ordered = self.rewritten(first + second, {}, in_order)
        return ordered[: len(first)] == ordered[len(first) :]

    def rewritten(
        self, roots: Sequence[int], replacements: Mapping[int, int],
        add: Callable[..., int] | None = None,
    ) -> list[int]:  # fmt: skip
        """The roots with some nodes replaced. Each operation is made again, by `add` if given."""
        new = dict(replacements)
        for number in self.reachable(roots, replacements):
            operator, sources, data, _ = self[number]
            if sources and number not in new:
                sources = tuple(new.get(each, each) for each in sources)
                new[number] = (add or self.add)(operator, *sources, data=data)
        return [new.get(each, each) for each in roots]
