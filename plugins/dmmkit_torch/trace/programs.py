"""Write a recurrence between single numbers as the vector programs of a `dmmkit.Computation`.

A *node* is an expression for one number. Its *kind* is its operator and its depth above the inputs.
Working down from the results, the nodes that are wanted together and are of one kind become one
operation. So each gate of a GRU is one weighted sum, as if written by hand. An `affine` node is a
weighted sum, whose one source is a *listing*: a node with the operator "vector", whose sources are
the inputs. A `score` node is its source minus a threshold. A node's `last` is the last position in
the string that it reads, or -1. A *vector* is an input or a result of an operation of the program.
Each of its *units* holds the value of one node. Nodes and vectors are known by their numbers.

An `affine` node's data is its `Weights`: a `row` of float64s as bytes, some `biases` that are all
added, and the `error` by which the network's own result may be off, beyond rounding. A `lookup`
node has a value for each symbol, and a `state` node is one number of the recurrence's state.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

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
    return graph.rewritten(nodes, replacements={}, add=partial(_joining_sums, graph))


class Term(NamedTuple):
    """An input of a weighted sum. It has a row in the matrix of an `affine` operation."""

    node: int
    repeat: int
    """In 2x - 2x, x has repeats 1 and 2. Its two weights must not cancel before rounding."""


def _terms(nodes: Iterable[int]) -> Iterator[Term]:
    seen: Counter[int] = Counter()
    for number in nodes:
        seen[number] += 1
        yield Term(number, repeat=seen[number])


def affine_terms(graph: Graph, nodes: Iterable[int]) -> dict[int, list[Term]]:
    """For each listing that these affine nodes read, its terms."""
    listings = dict.fromkeys(graph[each].sources[0] for each in nodes)
    return {listing: list(_terms(graph[listing].sources)) for listing in listings}


def affine_arrays(
    graph: Graph, nodes: Sequence[int], rows: dict[int, list[int]], n_rows: int
) -> list[NDArray[np.float64]]:
    """The matrix and the biases of affine nodes, given the `rows` of each listing's terms."""
    n_biases = max(1, *(len(graph[each].data.biases) for each in nodes))
    matrix, biases = np.zeros((n_rows, len(nodes))), np.zeros((n_biases, len(nodes)))
    for unit, number in enumerate(nodes):
        [listing], weights = graph[number].sources, graph[number].data
        matrix[rows[listing], unit] = np.frombuffer(weights.row)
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
    """Writes one program. `inputs` holds the `state` nodes of each vector that it is given.

    Asked for the vector [tanh(a), tanh(b), relu(c)], it asks itself for [a, b] and adds one `tanh`
    operation, and then does the same for `relu`. A `pick` operation joins the two results.
    """

    def __init__(self, graph: Graph, inputs: Sequence[list[int]] = (), n_symbols: int = 1) -> None:
        self.graph, self.n_symbols, self.program = graph, n_symbols, Program(len(inputs))
        self.vectors: dict[tuple[int, ...], int] = {}
        """Each vector of the program so far, by the nodes that it holds."""
        self.widths: dict[int, int] = {}
        self.homes: dict[int, tuple[int, int]] = {}
        """For each node that has been computed, the first vector that held it, and its unit."""
        for vector, nodes in enumerate(inputs):
            self._register(vector, nodes)

    def giving(self, results: Sequence[Sequence[int]]) -> Program:
        """The program that has a result for each of these lists of nodes."""
        self.kinds = _kinds(self.graph, chain(*results))
        return self.program.giving(*map(self._vector, results))

    def _register(self, vector: int, nodes: Sequence[int]) -> int:
        self.vectors[tuple(nodes)], self.widths[vector] = vector, len(nodes)
        for unit, number in enumerate(nodes):
            self.homes.setdefault(number, (vector, unit))
        return vector

    def _vector(self, nodes: Sequence[int]) -> int:
        """The vector that holds exactly these nodes. Any operations that it needs are added."""
        if tuple(nodes) in self.vectors:
            return self.vectors[tuple(nodes)]
        if all(self.graph[each].operator in TABLES for each in nodes):
            return self._compute(nodes)  # One new table is simpler than picking from older ones.
        by_kind = defaultdict(list)
        for number in dict.fromkeys(nodes):
            by_kind[self.kinds[number]].append(number)
        for group in by_kind.values():
            if new := [each for each in group if each not in self.homes]:
                self._compute(new)
        if tuple(nodes) in self.vectors:  # One of those operations gave just what is wanted.
            return self.vectors[tuple(nodes)]
        return self._pick(nodes)

    def _pick(self, nodes: Sequence[int]) -> int:
        """Gather nodes from their vectors. `pick` lays those side by side, and takes some units."""
        homes = [self.homes[each] for each in nodes]
        sources = list(dict.fromkeys(vector for vector, _ in homes))
        offsets = dict(zip(sources, np.cumsum([0, *map(self.widths.get, sources)]), strict=False))
        units = [offsets[vector] + unit for vector, unit in homes]
        return self._register(self.program.add("pick", *sources, arrays=[units]), nodes)

    def _compute(self, nodes: Sequence[int]) -> int:
        """Add the operation for nodes of one kind, and return its vector."""
        graph = self.graph
        operator, sources = graph[nodes[0]].operator, graph[nodes[0]].sources
        if operator in TABLES:
            table = np.transpose([graph.table(each, self.n_symbols) for each in nodes])
            return self._register(self.program.add("lookup", arrays=[table]), nodes)
        if operator == "softmax":
            return self._softmaxes(nodes)
        if operator == "affine":
            return self._affine(nodes)
        if not sources or operator.startswith("log_"):
            raise LearnerError(f"it uses {operator} in a way for which there are no bounds.")
        # The rest work unit by unit: [a + b, c + d] is the sum of the vectors [a, c] and [b, d].
        operands = zip(*(graph[each].sources for each in nodes), strict=True)
        return self._register(self.program.add(operator, *map(self._vector, operands)), nodes)

    def _softmaxes(self, nodes: Sequence[int]) -> int:
        """Compute the whole of each softmax that has one of these nodes. Return the last."""
        for listing in dict.fromkeys(self.graph[each].sources[0] for each in nodes):
            inputs = self.graph[listing].sources
            results = self.graph.softmax("softmax", inputs)
            vector = self._register(self.program.add("softmax", self._vector(inputs)), results)
        return vector

    def _affine(self, nodes: Sequence[int]) -> int:
        """Compute weighted sums by one matrix, which has a row for each term of any of them.

        The operation reads a vector for each kind of term, so the rows are grouped by kind.
        """
        terms, by_kind = affine_terms(self.graph, nodes), defaultdict(list)
        for term in dict.fromkeys(chain(*terms.values())):
            by_kind[self.kinds[term.node]].append(term)
        row_of = {term: row for row, term in enumerate(chain(*by_kind.values()))}
        rows = {listing: [row_of[term] for term in own] for listing, own in terms.items()}
        sources = [self._vector([term.node for term in group]) for group in by_kind.values()]
        error = max(self.graph[each].data.error for each in nodes)
        arrays = affine_arrays(self.graph, nodes, rows, n_rows=len(row_of))
        vector = self.program.add("affine", *sources, arrays=arrays, error=error)
        return self._register(vector, nodes)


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
