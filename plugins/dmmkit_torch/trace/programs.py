"""Write a recurrence between single numbers as the vector programs of a `dmmkit.Computation`.

A *node* is an expression for one number. Its *kind* is its operator and its depth above the inputs.
Working down from the results, the nodes that are wanted together and are of one kind become one
operation. So each gate of a GRU is one weighted sum, as if written by hand. An `affine` node is a
weighted sum, whose one source is a `vector` node that lists its inputs. A `score` node takes a
threshold from its source. A node's `last` is the last position in the string that it reads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError, Program
from dmmkit_torch.trace.graph import Graph, Weights
from dmmkit_torch.trace.recurrence import Recurrence

TABLES = ("constant", "lookup")
"""The operators whose nodes are columns of a `lookup` operation."""


def _joining_sums(graph: Graph, operator: str, *sources: int, data: Any) -> int:
    """Add a node, but make one weighted sum of a sum of two, or of one and a bias."""
    if operator == "score":
        threshold, error = data
        [source] = sources
        node = graph[source if graph[source].operator == "affine" else graph.affine([source], [1])]
        biases = (*(node.data.biases or [0]), -threshold) if threshold else node.data.biases
        return graph.add("affine", *node.sources, data=Weights(node.data.row, biases, error))
    if operator == "sum":
        # What reads the symbol comes first, and a constant last.
        first, second = sorted(map(graph.__getitem__, sources), key=lambda x: (-x.last, x.operator))
        if first.operator == "affine" and second.operator in ("affine", "constant"):
            inputs, (row, biases, _) = graph[first.sources[0]].sources, first.data
            if second.operator == "constant":
                biases += (second.data,)
            else:
                inputs += graph[second.sources[0]].sources
                row, biases = row + second.data.row, biases + second.data.biases  # Concatenate.
            return graph.add("affine", graph.add("vector", *inputs), data=Weights(row, biases))
    return graph.add(operator, *sources, data=data)


def simplified(graph: Graph, nodes: Sequence[int]) -> list[int]:
    """The nodes with their weighted sums joined, and with no `score` node left."""
    return graph.rewritten(nodes, {}, partial(_joining_sums, graph))


def _counted(nodes: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Number the repeats of each node. Two weights on one node must not cancel before rounding."""
    seen: Counter[int] = Counter()
    for number in nodes:
        seen[number] += 1
        yield number, seen[number]


def affine_columns(graph: Graph, nodes: Iterable[int]) -> dict[int, list[tuple[int, int]]]:
    """For each vector that these affine nodes read, its nodes, with their repeats numbered."""
    vectors = dict.fromkeys(graph[each].sources[0] for each in nodes)
    return {vector: list(_counted(graph[vector].sources)) for vector in vectors}


def affine_arrays(
    graph: Graph, nodes: Sequence[int], places: dict[int, list[int]], width: int
) -> list[NDArray[np.float64]]:
    """The matrix and the biases of affine nodes, given the rows for each vector that they read."""
    n_biases = max(1, *(len(graph[each].data.biases) for each in nodes))
    matrix, biases = np.zeros((width, len(nodes))), np.zeros((n_biases, len(nodes)))
    for unit, number in enumerate(nodes):
        [vector], weights = graph[number].sources, graph[number].data
        matrix[places[vector], unit] = np.frombuffer(weights.row)
        biases[: len(weights.biases), unit] = weights.biases
    return [matrix, biases]


def _kinds(graph: Graph, roots: Iterable[int]) -> dict[int, tuple[str, int]]:
    """Each node's operator and depth. No node reads another of its own kind."""
    kinds: dict[int, tuple[str, int]] = {}
    for number in graph.reachable(roots):
        operator, sources, *_ = graph[number]
        depth = 1 + max((kinds[each][1] for each in sources), default=0)
        kinds[number] = "lookup" if operator in TABLES else operator, depth
    return kinds


class Writer:
    """Writes one program. `inputs` holds the `state` nodes of each vector that it is given."""

    def __init__(self, graph: Graph, inputs: Sequence[list[int]] = (), n_symbols: int = 1) -> None:
        self.graph, self.n_symbols, self.program = graph, n_symbols, Program(len(inputs))
        self.vectors: dict[tuple[int, ...], int] = {}
        self.places: dict[int, tuple[int, int]] = {}
        """For each node that has been computed, its vector and its unit."""
        self.widths: dict[int, int] = {}
        for vector, nodes in enumerate(inputs):
            self._register(vector, nodes)

    def giving(self, results: Sequence[Sequence[int]]) -> Program:
        self.kinds = _kinds(self.graph, (each for nodes in results for each in nodes))
        return self.program.giving(*map(self._vector, results))

    def _register(self, vector: int, nodes: Sequence[int]) -> int:
        self.vectors[tuple(nodes)], self.widths[vector] = vector, len(nodes)
        for unit, number in enumerate(nodes):
            self.places.setdefault(number, (vector, unit))
        return vector

    def _vector(self, nodes: Sequence[int]) -> int:
        """The vector that holds exactly these nodes."""
        if tuple(nodes) in self.vectors:
            return self.vectors[tuple(nodes)]
        if all(self.graph[each].operator in TABLES for each in nodes):
            return self._operation(nodes)
        groups = defaultdict(list)
        for number in dict.fromkeys(nodes):
            groups[self.kinds[number]].append(number)
        for group in groups.values():
            if new := [each for each in group if each not in self.places]:
                self._operation(new)
        if tuple(nodes) in self.vectors:
            return self.vectors[tuple(nodes)]
        # The nodes lie in other vectors. `pick` lays those side by side, and takes their units.
        sources = list(dict.fromkeys(self.places[each][0] for each in nodes))
        firsts = dict(zip(sources, np.cumsum([0, *map(self.widths.get, sources)]), strict=False))
        units = [firsts[vector] + unit for vector, unit in map(self.places.__getitem__, nodes)]
        return self._register(self.program.add("pick", *sources, arrays=[units]), nodes)

    def _operation(self, nodes: Sequence[int]) -> int:
        """Compute nodes of one kind."""
        graph, add = self.graph, self.program.add
        operator, sources, *_ = graph[nodes[0]]
        if operator in TABLES:
            table = np.transpose([graph.table(each, self.n_symbols) for each in nodes])
            return self._register(add("lookup", arrays=[table]), nodes)
        if operator == "softmax":
            for vector in dict.fromkeys(graph[each].sources[0] for each in nodes):
                inputs = graph[vector].sources
                shares = graph.softmax("softmax", inputs)
                made = self._register(add("softmax", self._vector(inputs)), shares)
            return made
        if operator == "affine":
            columns, groups = affine_columns(graph, nodes), defaultdict(list)
            for column in dict.fromkeys(each for own in columns.values() for each in own):
                groups[self.kinds[column[0]]].append(column)
            rows = {each: row for row, each in enumerate(chain(*groups.values()))}
            places = {vector: [rows[each] for each in own] for vector, own in columns.items()}
            read = [self._vector([number for number, _ in group]) for group in groups.values()]
            error = max(graph[each].data.error for each in nodes)
            arrays = affine_arrays(graph, nodes, places, len(rows))
            return self._register(add("affine", *read, arrays=arrays, error=error), nodes)
        if not sources or operator.startswith("log_"):
            raise LearnerError(f"it uses {operator} in a way for which there are no bounds.")
        read = list(map(self._vector, zip(*(graph[each].sources for each in nodes), strict=True)))
        return self._register(add(operator, *read), nodes)


def recurrent_programs(
    graph: Graph, recurrence: Recurrence, n_symbols: int
) -> tuple[Program, Program, Program]:
    """The programs for the output, the start and the step."""
    start, step, output = (simplified(graph, nodes) for nodes in recurrence)
    kinds, groups = _kinds(graph, step), defaultdict(list)
    for place in sorted(range(len(step)), key=lambda place: kinds[step[place]]):
        groups[kinds[step[place]]].append(place)
    parts = list(groups.values())  # The state has a vector for each kind of node in the step.
    state = [[graph.add("state", data=place) for place in part] for part in parts]
    return (
        Writer(graph, state).giving([output]),
        Writer(graph).giving([[start[place] for place in part] for part in parts]),
        Writer(graph, state, n_symbols).giving([[step[place] for place in part] for part in parts]),
    )
