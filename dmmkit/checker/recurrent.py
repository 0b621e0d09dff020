"""Check that a recurrent network agrees with a machine, by induction over its hidden states.

The certificate gives boxes of hidden states: an interval for each unit. Each box is marked with a
state of the machine, and is the root of a tree of words. The start must lie in box 0. From each
box, every path of its tree must give the machine's outputs on the way, and end inside a box that
is marked with the state that the machine has reached. Every string is a sequence of such paths, so
the two then agree on all strings. Along a path, a set of states is held as a *zonotope*, which is a
box under a linear map. The cost is one step on a zonotope for each edge of the trees.

`Zonotopes` has a row for each set. A set lies between `low` and `high`, and is also within `error`
of its `centre` plus a point of an ellipsoid (`ball`) plus a sum of multiples of its `generators`.
`spend` is told the size of each piece of work. An output is the number of a class. The machine
starts in state 0. `require` raises a `Refusal` unless every element of its condition is true.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .claims import (
    Bounds,
    Flags,
    Integers,
    MooreTable,
    Reals,
    Spend,
    in_range,
    require,
    surely_gives,
)
from .networks import check_network
from .zonotopes import EXACT, Precision, Zonotopes, run, side_by_side

if TYPE_CHECKING:
    from dmmkit.models.computation import Computation

_BATCH_NUMBERS = 2**16
"""About how many numbers the zonotopes of one batch hold, which keeps them in the CPU's cache."""
_WORK_PER_NUMBER = 4
"""The work that is counted for each of those numbers, as a step makes several passes over them."""


class Dynamics(NamedTuple):
    """A recurrent model as it acts on sets of hidden states."""

    start: Zonotopes
    n_symbols: int
    step: Callable[[Zonotopes, Integers], Zonotopes]
    """Sets that hold each row's successors on that row's symbol."""
    gives: Callable[[Zonotopes, Integers], Flags]
    """Whether all the states of each row give that row's output."""


@np.errstate(all="ignore")
def dynamics_of(network: "Computation", precision: Precision = EXACT) -> Dynamics:
    """The dynamics of a recurrent network, whose `start`, `step` and `output` are programs.

    If it has `signs`, row c marks the scores that are positive when it gives class c.
    """
    check_network(network)
    assert network.start is not None and network.step is not None
    stepping = network.step
    start = run(network.start, inputs=[], symbols=np.zeros(1, np.int64), precision=precision)
    cuts = np.cumsum([0, *(part.low.shape[1] for part in start)])

    def parts(sets: Zonotopes) -> list[Zonotopes]:
        """Cut hidden states into the vectors that the programs take, as an LSTM's two."""
        units = (slice(begin, end) for begin, end in pairwise(cuts))
        return [Zonotopes(*(array[..., own] for array in sets)) for own in units]

    def step(sets: Zonotopes, symbols: Integers) -> Zonotopes:
        sets = sets.with_errors_as_generators(precision)
        return side_by_side(run(stepping, parts(sets), symbols, precision))

    def gives(sets: Zonotopes, wanted: Integers) -> Flags:
        [scores] = run(network.output, parts(sets), np.zeros_like(wanted), precision)
        return surely_gives((scores.low, scores.high), wanted, network.signs)

    return Dynamics(side_by_side(start), len(network.alphabet), step, gives)


def trusted_dynamics(
    start: Reals,
    n_symbols: int,
    step_bounds: Callable[[Reals, Reals, Integers], Bounds],
    score_bounds: Callable[[Reals, Reals], Bounds],
) -> Dynamics:
    """The dynamics of a model that shows no weights, from bounds that we must take on trust."""

    def step(sets: Zonotopes, symbols: Integers) -> Zonotopes:
        low, high = step_bounds(sets.low, sets.high, symbols)
        require(low.shape == sets.low.shape and low <= high, "a step's bounds are out of order")
        return Zonotopes.of_boxes(low, high)

    def gives(sets: Zonotopes, wanted: Integers) -> Flags:
        return surely_gives(score_bounds(sets.low, sets.high), wanted, signs=None)

    return Dynamics(Zonotopes.of_boxes(start[None], start[None]), n_symbols, step, gives)


class Boxes(NamedTuple):
    """Boxes of hidden states from `low` to `high`, each marked with a state of the machine.

    `tree[node, symbol]` is a later node, or else `-1 - b` for a box b. Node b is box b's root.
    With `shapes`, box b holds only an ellipsoid's states: those x for which `(x - centres[b]) *
    scales[b]` is `s @ shapes[b]`, with an s of length at most 1. A scale of 0 leaves its unit free.
    """

    low: Reals
    high: Reals
    marks: Integers
    tree: Integers
    centres: Reals | None = None
    scales: Reals | None = None
    shapes: Reals | None = None

    def check(self, units: int, n_symbols: int, n_states: int) -> None:
        """Check that the arrays are well formed."""
        low, high, marks, tree, *ellipsoids = self
        count, n_nodes = max(marks.size, 1), max(len(tree), marks.size)
        require(in_range(marks, (count,), 0, n_states), "a mark is no state of the machine")
        require(low.shape == high.shape == (count, units), "the boxes do not fit the state")
        require((low <= high) & (low < np.inf) & (high > -np.inf), "a box is empty")
        require(in_range(tree, (n_nodes, n_symbols), -count, n_nodes), "a tree is malformed")
        require((tree < 0) | (tree > np.arange(len(tree))[:, None]), "a tree is endless")
        if given := [each for each in ellipsoids if each is not None]:
            fits = [each.shape for each in given] == [low.shape, low.shape, (count, units, units)]
            finite = all(np.isfinite(each).all() for each in given)
            require(fits and finite, "an ellipsoid is malformed")

    def as_zonotopes(self) -> Zonotopes:
        sets = Zonotopes.of_boxes(self.low, self.high)
        if self.centres is None or self.scales is None or self.shapes is None:
            return sets
        ball = self.shapes / self.scales[:, None]
        sets = sets._replace(centre=self.centres, error=np.zeros_like(self.scales), ball=ball)
        return sets.boxed(units=self.scales == 0)  # A free unit keeps only its interval.

    def hold(self, sets: Zonotopes, box: Integers) -> bool:
        """Whether each row of the sets lies in the box whose number is in that row of `box`."""
        if not ((self.low[box] <= sets.low) & (sets.high <= self.high[box])).all():
            return False
        if self.centres is None or self.scales is None or self.shapes is None:
            return True
        return sets.within(self.centres[box], self.scales[box], self.shapes[box])


@np.errstate(all="ignore")
def check_boxes(model: Dynamics, machine: MooreTable, boxes: Boxes, spend: Spend) -> None:
    """The induction that this module's header describes. The machine's table has been checked."""
    boxes.check(model.start.low.shape[1], model.n_symbols, len(machine.outputs))
    _check_empty_string(model, machine)
    require(boxes.marks[0] == 0, "the first box is not marked with the start state")
    require(boxes.hold(model.start, np.zeros(1, np.int64)), "the start lies outside the first box")
    for sets, states, box in _follow(model, machine, boxes, np.arange(len(boxes.marks)), spend):
        require(boxes.marks[box] == states, "a box is reached in another state than its mark")
        require(boxes.hold(sets, box), "hidden states may leave the boxes")


def _check_empty_string(model: Dynamics, machine: MooreTable) -> None:
    require(model.gives(model.start, machine.outputs[:1]), "the empty string's output may differ")


def _follow(
    model: Dynamics, machine: MooreTable, boxes: Boxes, roots: Integers, spend: Spend
) -> Iterator[tuple[Zonotopes, Integers, Integers]]:
    """Check the output along every path of the trees.

    Yield, for a batch of paths at a time, where they end: the hidden states, the machine's states,
    and the boxes that the trees name.
    """
    n_symbols, units = model.n_symbols, boxes.low.shape[1]
    stack = [(boxes.as_zonotopes(), boxes.marks, roots)]
    while stack:
        sets, states, nodes = stack.pop()
        numbers = n_symbols * units * (sets.ball.shape[1] + sets.generators.shape[1] + units)
        if len(nodes) > (size := 1 + _BATCH_NUMBERS // numbers):
            batches = np.split(np.arange(len(nodes)), range(size, len(nodes), size))
            stack += [(sets.take(batch), states[batch], nodes[batch]) for batch in batches]
            continue
        spend(_WORK_PER_NUMBER * len(nodes) * numbers)
        # Step every set on every symbol.
        rows, symbols = np.divmod(np.arange(len(nodes) * n_symbols), n_symbols)
        sets, nodes = model.step(sets.take(rows), symbols), boxes.tree[nodes[rows], symbols]
        states = machine.transitions[states[rows], symbols]
        agrees = model.gives(sets, machine.outputs[states])
        require(agrees, "an output may differ from the machine's")
        ends = nodes < 0
        yield sets.take(ends), states[ends], -1 - nodes[ends]
        if not ends.all():
            stack.append((sets.take(~ends), states[~ends], nodes[~ends]))


def agreeing_lengths(
    model: Dynamics, machine: MooreTable, strides: Iterable[int],
    group: Callable[[Reals, Reals, Integers], Integers], spend: Spend,
) -> Iterator[int]:  # fmt: skip
    """Yield ever greater lengths up to which all strings agree, until a `Refusal`.

    Each of the `strides` is a number of symbols to read. After it, `group` labels the boxes that
    were reached, and those with the same label and the same state of the machine are merged.
    """
    low, high, marks, length = model.start.low, model.start.high, np.zeros(1, np.int64), 0
    _check_empty_string(model, machine)
    yield length
    for stride in strides:
        # All boxes share one tree, in which every symbol leads from each node to the next. The box
        # that it names at the end is not used.
        tree = np.append(np.arange(1, stride), -1)[:, None].repeat(model.n_symbols, axis=1)
        boxes, roots = Boxes(low, high, marks, tree), np.zeros_like(marks)
        with np.errstate(all="ignore"):
            paths = _follow(model, machine, boxes, roots, spend)
            ends = [(sets.low, sets.high, states) for sets, states, _ in paths]
        least, most, states = map(np.concatenate, zip(*ends, strict=True))
        keys = group(least, most, states) * len(machine.outputs) + states
        order = np.argsort(keys, kind="stable")  # Each run of equal keys becomes one enclosing box.
        _, firsts = np.unique(keys[order], return_index=True)
        low = np.minimum.reduceat(least[order], firsts)
        high = np.maximum.reduceat(most[order], firsts)
        marks, length = states[order[firsts]], length + stride
        yield length
