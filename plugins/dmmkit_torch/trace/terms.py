"""`Terms`: a symbolic tensor. Each element is a *node*, the number of an expression in a graph.

Arithmetic on it computes nothing, but adds the expressions of its result to the graph.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit_torch.trace.graph import Graph

Nodes = NDArray[np.int64]
Axes = int | Sequence[int] | None


class Terms:
    """An array of nodes, with arithmetic. A plain number beside it is rounded to `precision`."""

    varies: bool
    """For an operator's own argument, whether it depends on the symbols."""
    size: int
    """For an operator's own argument, its number of elements."""

    def __init__(self, graph: Graph, nodes: Nodes, precision: type[np.floating]) -> None:
        self.graph, self.nodes, self.precision = graph, nodes, precision

    def like(self, nodes: object) -> "Terms":
        return Terms(self.graph, np.asarray(nodes, np.int64), self.precision)

    def lift(self, value: "Terms | float") -> "Terms":
        if isinstance(value, Terms):
            return value
        return self.like(self.graph.constant(float(self.precision(value))))

    def each(self, function: Callable[..., int], *others: "Terms | float") -> "Terms":
        """Apply a function of nodes to each element, broadcasting as PyTorch does."""
        arrays = [self.nodes, *(self.lift(other).nodes for other in others)]
        return self.like(np.frompyfunc(function, len(arrays), 1)(*arrays))

    def apply(self, operator: str, *others: "Terms | float") -> "Terms":
        return self.each(lambda *sources: self.graph.add(operator, *sources), *others)

    def along(self, dim: Axes, keepdim: bool, function: Callable[[list[int]], int]) -> "Terms":
        """Reduce some axes, or all if none is named, by a function of a list of nodes."""
        named = [] if dim is None else np.ravel(dim).tolist()
        axes = tuple(named or range(self.nodes.ndim))
        moved = np.moveaxis(self.nodes, axes, range(-len(axes), 0))
        shape = moved.shape[: moved.ndim - len(axes)]
        rows = moved.reshape(math.prod(shape), -1).tolist()
        reduced = np.reshape([function(row) for row in rows], shape)
        return self.like(np.expand_dims(reduced, axes) if keepdim else reduced)

    def map_rows(self, dim: int, function: Callable[[list[int]], list[int]]) -> "Terms":
        return self.like(np.apply_along_axis(lambda row: function(row.tolist()), dim, self.nodes))

    def weights(self) -> NDArray[np.float64]:
        """The values of a tensor that does not depend on the string."""
        raise NotImplementedError

    def __add__(self, other: "Terms | float") -> "Terms":
        return self.each(self.graph.sum, other)

    def __mul__(self, other: "Terms | float") -> "Terms":
        return self.apply("product", other)

    def __neg__(self) -> "Terms":
        return self * -1

    def __sub__(self, other: "Terms | float") -> "Terms":
        return self + -self.lift(other)
