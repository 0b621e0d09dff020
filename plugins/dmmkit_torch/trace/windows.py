"""Write a recurrence as a window network, if its state only delays the layers of a chain.

A *window network* reads only the last few symbols, as causal convolutions with no residual
connection do. Its proof need not list every window, as that of a recurrent network would. Here a
layer is a list of *nodes*, each an expression for one unit, and a *tap* is a delay that is read. A
recurrence has a node for the `start` and for the `step` of each place in its state. Its `output`
reads the state after the step.

A node is known by its number, and `graph[number]` has its `operator`, `sources` and `data`. The
data of a `state` node is its place, and that of a `constant` its value. The operators in `TABLES`
read only the present symbol, or nothing. An `affine` or `softmax` node has one source, a *listing*:
a node whose own sources are the inputs. A *term* is one input of a weighted sum. In 2x - 2x, the
node x is two terms, told apart by their `repeat`, since the weights must not cancel unrounded.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from dmmkit import Program
from dmmkit.models.computed import program_bounds
from dmmkit_torch.layers import Stage
from dmmkit_torch.trace.graph import Graph
from dmmkit_torch.trace.programs import TABLES, Writer, affine_arrays, affine_terms, simplified
from dmmkit_torch.trace.recurrence import Recurrence


class _Chain:
    """Peels layers off a network, from its scores down to its symbols."""

    def __init__(self, graph: Graph, recurrence: Recurrence) -> None:
        self.graph, self.start = graph, simplified(graph, recurrence.start)
        step = enumerate(simplified(graph, recurrence.step))
        self.updates = {graph.add("state", data=place): number for place, number in step}
        """For each `state` node, the node that gives its value after a step."""
        self.layer = simplified(graph, graph.rewritten(recurrence.output, self.updates))
        """The nodes that the stages so far read."""
        self.stages: list[Stage] = []  # The operations of the program, from the last to the first.
        self.before: dict[tuple[int, int], int] = {}
        """By a node and a delay, the node of its value that many steps before the string."""

    def peel(self) -> bool:
        """Add the stages that compute the layer, or return False if its nodes are not alike."""
        graph, layer = self.graph, list(map(self._with_one_source, self.layer))
        operator, sources = graph[layer[0]].operator, graph[layer[0]].sources
        is_alike = all(graph[each].operator == operator for each in layer)
        # A `Program` has no operation for `log_softmax` or `log_sigmoid`.
        if not is_alike or len(sources) != 1 or operator.startswith("log_"):
            return False
        if operator == "affine":
            self._peel_affine(layer)
            return True
        self.stages.append(Stage(operator))
        if operator == "softmax":
            self.layer = list(graph[sources[0]].sources)
            return layer == graph.softmax(operator, self.layer)  # It must be one whole softmax.
        self.layer = [graph[each].sources[0] for each in layer]
        return True

    def _with_one_source(self, number: int) -> int:
        """Arithmetic with a constant, as a weighted sum."""
        for operator in ("sum", "product"):
            for constant, other in self.graph.both_orders(number, operator):
                if self.graph[constant].operator == "constant":
                    value = self.graph[constant].data
                    weight, bias = (1, value) if operator == "sum" else (value, 0)
                    return self.graph.affine([other], [weight], bias)
        return number

    def _origin(self, number: int) -> tuple[int, int]:
        """The node of which this one is a delayed copy, and the delay."""
        starts: list[int] = []
        while number in self.updates and len(starts) <= len(self.updates):  # Any longer is a cycle.
            starts.append(self.start[self.graph[number].data])
            number = self.updates[number]
        self.before |= {(number, delay): each for delay, each in enumerate(starts[::-1], 1)}
        return number, len(starts)

    def _peel_affine(self, layer: list[int]) -> None:
        """Add the stage for a layer of weighted sums, and one that delays their inputs if need be.

        Say the sums read a and b, and a unit of the state that holds a from two steps ago. The
        layer below is then [a, b], and the taps are 0 and 2. A `delay` stage lays out the whole
        layer at each tap, so the matrix has rows for a, b, old a and old b. The last row is zero.
        """
        terms = affine_terms(self.graph, layer)  # For each listing that is read, its terms.
        reads = {}  # For each term, its tap and the term of the layer below that it copies.
        for own in terms.values():
            for term in own:
                origin, delay = self._origin(term.node)
                reads[term] = delay, term._replace(node=origin)
        taps = sorted({tap for tap, _ in reads.values()})
        below = sorted({original for _, original in reads.values()})
        row_of = {read: row for row, read in enumerate(product(taps, below))}
        rows = {listing: [row_of[reads[term]] for term in own] for listing, own in terms.items()}
        matrix, biases = affine_arrays(self.graph, layer, rows, n_rows=len(row_of))
        error = max(self.graph[each].data.error for each in layer)
        self.layer = [term.node for term in below]
        if taps == [0]:
            self.stages.append(Stage("affine", [matrix, biases], error))
            return
        low, high = self._past(taps[-1])
        # A value before the string, as from a begin token, is known only to within its rounding.
        error += float((high - low).max() * np.abs(matrix).sum(axis=0).max())
        past = (low + high) / 2
        if (past == past[0]).all():  # The last row of a `delay` stage's past serves all older ones.
            past = past[:1]
        self.stages += [Stage("affine", [matrix, biases], error), Stage("delay", [taps, past])]

    def _past(self, steps: int) -> list[NDArray[np.float64]]:
        """Bounds on the layer at so many steps before the string, newest first."""
        zero, delays = self.graph.constant(0), range(1, steps + 1)
        nodes = [self.before.get((each, delay), zero) for delay in delays for each in self.layer]
        program = Writer(self.graph).giving([nodes])  # It reads no input, and any symbol will do.
        return [end.reshape(steps, -1) for end in program_bounds(program, [], np.zeros(1, int))]


def window_program(graph: Graph, recurrence: Recurrence, n_symbols: int) -> Program | None:
    """The network as a chain of layers and delays, or None if it is no such chain.

    On the empty string, a window network takes one step on the past of its first `delay`. The
    recurrence may give another answer there, so the caller must compare the two.
    """
    chain, seen = _Chain(graph, recurrence), set[int]()
    while not all(graph[each].operator in TABLES for each in chain.layer):
        is_a_loop = not seen.isdisjoint(chain.layer)
        seen.update(chain.layer)
        if is_a_loop or not chain.peel():
            return None
    if not chain.stages or chain.stages[-1].operator != "delay":
        # This delay of 0 steps affects only the empty string, whose input it makes all zeros.
        chain.stages.append(Stage("delay", [[0], np.zeros((1, len(chain.layer)))]))
    program, table = Program(), [graph.table(each, n_symbols) for each in chain.layer]
    vector = program.add("lookup", arrays=[np.transpose(table)])
    for operator, arrays, error in reversed(chain.stages):
        vector = program.add(operator, vector, arrays=arrays, error=error)
    return program.giving(vector)
