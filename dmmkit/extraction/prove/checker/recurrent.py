"""A recurrent network: an induction over boxes of hidden states, with zones between them."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .claims import Bounds, MooreTable, Reals, Refusal, Spend, Whole, require, settled
from .zones import Zone, joined, run

if TYPE_CHECKING:
    from dmmkit.models.computation import Computation

_CHUNK = 2**16


class Dynamics(NamedTuple):
    start: Zone
    n_symbols: int
    step: Callable[[Zone, Whole], Zone]
    agrees: Callable[[Zone, Whole], NDArray[np.bool_]]


@np.errstate(all="ignore")
def dynamics_of(network: "Computation") -> Dynamics:
    if network.start is None or network.step is None:
        raise Refusal("the network is not recurrent")
    stepping, start = network.step, run(network.start, [], np.zeros(1, np.int64))
    widths = [part.low.shape[1] for part in start]

    def parts(zone: Zone) -> list[Zone]:
        pieces = (np.split(array, np.cumsum(widths)[:-1], axis=-1) for array in zone)
        return [Zone(*arrays) for arrays in zip(*pieces, strict=True)]

    def step(zone: Zone, symbols: Whole) -> Zone:
        after = run(stepping, parts(zone.renewed()), symbols)
        require([part.low.shape[1] for part in after] == widths, "a step changes the state's shape")
        return joined(after)

    def agrees(zone: Zone, wanted: Whole) -> NDArray[np.bool_]:
        [scores] = run(network.output, parts(zone), np.zeros_like(wanted))
        return settled((scores.low, scores.high), wanted, network.signs)

    return Dynamics(joined(start), len(network.alphabet), step, agrees)


def trusted_dynamics(
    start: Reals,
    n_symbols: int,
    step_bounds: Callable[[Reals, Reals, Whole], Bounds],
    score_bounds: Callable[[Reals, Reals], Bounds],
) -> Dynamics:
    """On the word of a model that shows no weights, but gives bounds of its own."""

    def step(zone: Zone, symbols: Whole) -> Zone:
        low, high = step_bounds(zone.low, zone.high, symbols)
        require(low.shape == zone.low.shape and low <= high, "a step's bounds are out of order")
        return Zone.box(low, high)

    def agrees(zone: Zone, wanted: Whole) -> NDArray[np.bool_]:
        return settled(score_bounds(zone.low, zone.high), wanted, None)

    return Dynamics(Zone.box(start[None], start[None]), n_symbols, step, agrees)


class Boxes(NamedTuple):
    """Boxes of hidden states, each marked with a state of the machine and each the root of a tree.

    `tree[node, symbol]` is a later node, or else `-1 - b` for a box b. Node b is box b's root.
    With `shapes`, box b holds only an ellipsoid's states: those x for which `(x - centres[b]) *
    scales[b]` is `s @ shapes[b]`, with an s of length at most 1. A scale of 0 leaves its unit free.
    """

    low: Reals
    high: Reals
    marks: Whole
    tree: Whole
    centres: Reals | None = None
    scales: Reals | None = None
    shapes: Reals | None = None

    def zones(self) -> Zone:
        zone = Zone.box(self.low, self.high)
        if self.centres is None or self.scales is None or self.shapes is None:
            return zone
        count, units = self.low.shape
        fits = self.centres.shape == self.scales.shape == (count, units)
        require(fits and self.shapes.shape == (count, units, units), "an ellipsoid is malformed")
        ball = self.shapes / self.scales[:, None]
        zone = zone._replace(centre=self.centres, blur=0 * self.scales, ball=ball)
        return zone.boxed(self.scales == 0)

    def hold(self, zone: Zone, box: Whole) -> bool:
        if not ((self.low[box] <= zone.low) & (zone.high <= self.high[box])).all():
            return False
        if self.centres is None or self.scales is None or self.shapes is None:
            return True
        return zone.within(self.centres[box], self.scales[box], self.shapes[box])


def _follow(
    model: Dynamics, machine: MooreTable, boxes: Boxes, roots: Whole, spend: Spend
) -> Iterator[tuple[Zone, Whole, Whole]]:
    """Check the output at each node of the trees. Yield the leaves' zones, states and boxes."""
    count, units, tree = model.n_symbols, boxes.low.shape[1], boxes.tree
    stack = [(boxes.zones(), boxes.marks, roots)]
    while stack:
        zone, states, nodes = stack.pop()
        work = count * units * (zone.ball.shape[1] + zone.rays.shape[1] + units)
        if len(nodes) > (size := 1 + _CHUNK // work):
            pieces = np.array_split(np.arange(len(nodes)), -(-len(nodes) // size))
            stack += [(zone.rows(piece), states[piece], nodes[piece]) for piece in pieces]
            continue
        spend(4 * len(nodes) * work)
        rows, symbols = np.divmod(np.arange(len(nodes) * count), count)
        zone, nodes = model.step(zone.rows(rows), symbols), tree[nodes[rows], symbols]
        states = machine.transitions[states[rows], symbols]
        require(
            model.agrees(zone, machine.outputs[states]), "an output may differ from the machine's"
        )
        ends = nodes < 0
        yield zone.rows(ends), states[ends], -1 - nodes[ends]
        if (going := np.flatnonzero(~ends)).size:
            stack.append((zone.rows(going), states[going], nodes[going]))


@np.errstate(all="ignore")
def check_boxes(model: Dynamics, machine: MooreTable, boxes: Boxes, spend: Spend) -> None:
    """The induction. The start lies in box 0. From each box, every path of its tree gives the
    machine's outputs, and ends in a box that is marked with the state that the machine reaches."""
    low, high, marks, tree, *_ = boxes
    start, first = model.start, np.zeros(1, np.int64)
    fits = low.shape == high.shape == (*marks.shape, start.low.shape[1]) and low.ndim == 2
    require(fits and (low <= high) & (low < np.inf) & (high > -np.inf), "a box is malformed")
    later = (tree < 0) | (tree > np.arange(len(tree))[:, None])
    require(tree.shape[1:] == (model.n_symbols,) and later, "a tree is malformed")
    n_states = len(machine.checked(model.n_symbols).outputs)
    require((marks >= 0) & (marks < n_states), "a mark is no state of the machine")
    require(model.agrees(start, machine.outputs[first]), "the empty string's output may differ")
    require(marks[0] == 0 and boxes.hold(start, first), "the start lies outside the first box")
    for zone, states, box in _follow(model, machine, boxes, np.arange(len(marks)), spend):
        require(marks[box] == states, "a box is reached in another state than its mark")
        require(boxes.hold(zone, box), "hidden states may leave the boxes")


def agreeing_lengths(
    model: Dynamics, machine: MooreTable, strides: Iterable[int],
    group: Callable[[Reals, Reals, Whole], Whole], spend: Spend,
) -> Iterator[int]:  # fmt: skip
    """Ever greater lengths up to which all strings agree, until a `Refusal`.

    After each of the `strides`, hidden states that `group` labels alike are put in one box.
    """
    low, high, marks, length = model.start.low, model.start.high, np.zeros(1, np.int64), 0
    require(
        model.agrees(model.start, machine.outputs[marks]), "the empty string's output may differ"
    )
    yield length
    for stride in strides:
        tree = np.append(np.arange(1, stride), -1)[:, None].repeat(model.n_symbols, axis=1)
        with np.errstate(all="ignore"):
            leaves = _follow(model, machine, Boxes(low, high, marks, tree), 0 * marks, spend)
            ends = [(zone.low, zone.high, states) for zone, states, _ in leaves]
        least, most, states = map(np.concatenate, zip(*ends, strict=True))
        keys = group(least, most, states) * len(machine.outputs) + states
        order = np.argsort(keys, kind="stable")
        firsts = np.unique(keys[order], return_index=True)[1]
        low, high = (
            np.minimum.reduceat(least[order], firsts),
            np.maximum.reduceat(most[order], firsts),
        )
        marks, length = states[order[firsts]], length + stride
        yield length
