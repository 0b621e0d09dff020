"""A recurrent network: an induction over boxes of hidden states, with zones between them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .claims import Bounds, MooreTable, Reals, Refusal, Spend, Whole, require, settled
from .intervals import CURVES, SINGLE, TINY, interval, magnitude, terms, times

if TYPE_CHECKING:
    from dmmkit.models.computation import Computation, Operation, Program

_OWN = 2.0**-32
"""Of the terms' sizes, more than float64 loses in a sum of 2^20. A blur holds it in advance."""
_CHUNK = 2**16


class _Zone(NamedTuple):
    """For each row, the vectors `centre + s @ ball + t @ rays ± blur` from low to high.

    The length of s is at most 1, and each t lies in [-1, 1]. All zones of one row share their s
    and t, and so remember how they vary together.
    """

    low: Reals
    high: Reals
    centre: Reals
    blur: Reals
    ball: Reals
    rays: Reals

    @classmethod
    def box(cls, low: Reals, high: Reals) -> "_Zone":
        centre = np.where(np.isfinite(high - low), (low + high) / 2, 0)
        blur = np.maximum(high - centre, centre - low) + _OWN * magnitude((low, high))
        return cls(low, high, centre, blur, *np.zeros((2, len(low), 1, low.shape[1])))

    def rows(self, which: NDArray[np.integer] | NDArray[np.bool_]) -> "_Zone":
        return _Zone(*(array[which] for array in self))

    def reach(self) -> Reals:
        return self.blur + np.sqrt((self.ball**2).sum(axis=1)) + np.abs(self.rays).sum(axis=1)

    def boxed(self, units: NDArray[np.bool_]) -> "_Zone":
        """These units forget all but their bounds."""
        if not units.any():
            return self
        box = _Zone.box(self.low, self.high)
        centre = np.where(units, box.centre, self.centre)
        ball, rays = (np.where(units[:, None], 0, each) for each in (self.ball, self.rays))
        return _Zone(self.low, self.high, centre, np.where(units, box.blur, self.blur), ball, rays)

    def renewed(self) -> "_Zone":
        """Each unit's blur as a new ray. A unit whose box says more starts afresh from that."""
        widest = _Zone.box(self.low, self.high).blur
        zone = self.boxed(~((self.blur <= widest) & np.isfinite(widest)))
        moved = np.where(np.isfinite(zone.blur), zone.blur, 0)
        rays = np.hstack([zone.rays, moved[:, None] * np.eye(moved.shape[1])[moved.any(axis=0)]])
        blur = zone.blur - moved + _OWN * (np.abs(zone.centre) + zone.reach())
        return zone._replace(blur=blur, rays=rays)


def _linear(
    operation: "Operation", inputs: list[Bounds], symbols: Whole
) -> tuple[list[Reals], Reals, Reals | float]:
    """A slope for each input and an offset, which miss the exact result by at most the third."""
    middles, radii = [(a + b) / 2 for a, b in inputs], [(b - a) / 2 for a, b in inputs]
    match operation.operator:
        case "affine":
            weights, biases = terms(operation, symbols)
            cuts = np.cumsum([low.shape[1] for low, _ in inputs])[:-1]
            return np.split(weights, cuts, axis=-2), biases.sum(axis=-2), 0
        case "sum":
            return [np.ones_like(middles[0])] * 2, np.zeros(()), 0
        case "product":
            return middles[::-1], -middles[0] * middles[1], radii[0] * radii[1]
        case "blend":
            gate, gap = middles[0], middles[1] - middles[2]
            return [gap, gate, 1 - gate], -gate * gap, radii[0] * (radii[1] + radii[2])
    # A curve less its chord is extreme at an end, or where it runs parallel to the chord.
    (low, high), curve = inputs[0], CURVES[operation.operator][0]
    slope = np.nan_to_num((curve(high) - curve(low)) / (high - low)).clip(TINY, 1)
    scale = {"tanh": 1, "sigmoid": 2, "relu": 0}[operation.operator]
    knee = scale * np.arccosh(np.maximum(1, (max(scale, 1) ** 2 * slope) ** -0.5))
    gaps = [
        curve(x) - slope * x for x in (low, high, knee.clip(low, high), (-knee).clip(low, high))
    ]
    least, most = np.min(gaps, axis=0), np.max(gaps, axis=0)
    return [slope], (least + most) / 2, (most - least) / 2 + _OWN * magnitude((low, high))


def _zone(operation: "Operation", inputs: list[_Zone], symbols: Whole) -> _Zone:
    ends = [(each.low, each.high) for each in inputs]
    low, high, margin = interval(operation, ends, symbols, SINGLE)
    require(low.ndim == 2 and low <= high, "a bound is not a number")
    if operation.operator in ("lookup", "softmax"):
        return _Zone.box(low, high)
    slopes, offset, miss = _linear(operation, ends, symbols)
    _, _, centres, blurs, balls, rays = zip(*inputs, strict=True)

    def mapped(parts: Iterable[Reals], slopes: Iterable[Reals]) -> Reals:
        scaled = times if operation.operator == "affine" else _unit_by_unit
        total, *others = sorted(map(scaled, parts, slopes), key=np.size, reverse=True)
        for each in others:
            total += each
        return total

    blur = mapped(blurs, map(np.abs, slopes)) + miss + margin + _OWN * np.abs(offset)
    centre = mapped(centres, slopes) + offset
    zone = _Zone(low, high, centre, blur, mapped(balls, slopes), mapped(rays, slopes))
    reach = zone.reach()
    spare = _OWN * (reach + np.abs(centre)) + TINY
    low, high = np.fmax(low, centre - reach - spare), np.fmin(high, centre + reach + spare)
    return zone._replace(low=low, high=high, blur=blur + spare).boxed(~np.isfinite(spare))


def _unit_by_unit(rows: Reals, slopes: Reals) -> Reals:
    return rows * (slopes if rows.ndim == 2 else slopes[:, None])


def _run(program: "Program", inputs: list[_Zone], symbols: Whole) -> list[_Zone]:
    require(len(inputs) == program.inputs, "the network's programs do not fit together")
    zones = list(inputs)
    for operation in program.operations:
        zones.append(_zone(operation, [zones[each] for each in operation.sources], symbols))
    return [zones[each] for each in program.results]


def _joined(parts: list[_Zone]) -> _Zone:
    """A part that depends on no ray has a single row of zeros for them."""
    fields = []
    for arrays in zip(*parts, strict=True):
        rows = np.broadcast_shapes(*(each.shape[:-1] for each in arrays))
        fields.append(
            np.concatenate([np.broadcast_to(e, (*rows, e.shape[-1])) for e in arrays], -1)
        )
    return _Zone(*fields)


class Dynamics(NamedTuple):
    start: _Zone
    n_symbols: int
    step: Callable[[_Zone, Whole], _Zone]
    agrees: Callable[[_Zone, Whole], NDArray[np.bool_]]


@np.errstate(all="ignore")
def dynamics_of(network: "Computation") -> Dynamics:
    if network.start is None or network.step is None:
        raise Refusal("the network is not recurrent")
    stepping, start = network.step, _run(network.start, [], np.zeros(1, np.int64))
    widths = [part.low.shape[1] for part in start]

    def parts(zone: _Zone) -> list[_Zone]:
        pieces = (np.split(array, np.cumsum(widths)[:-1], axis=-1) for array in zone)
        return [_Zone(*arrays) for arrays in zip(*pieces, strict=True)]

    def step(zone: _Zone, symbols: Whole) -> _Zone:
        after = _run(stepping, parts(zone.renewed()), symbols)
        require([part.low.shape[1] for part in after] == widths, "a step changes the state's shape")
        return _joined(after)

    def agrees(zone: _Zone, wanted: Whole) -> NDArray[np.bool_]:
        [scores] = _run(network.output, parts(zone), np.zeros_like(wanted))
        return settled((scores.low, scores.high), wanted, network.signs)

    return Dynamics(_joined(start), len(network.alphabet), step, agrees)


def trusted_dynamics(
    start: Reals,
    n_symbols: int,
    step_bounds: Callable[[Reals, Reals, Whole], Bounds],
    score_bounds: Callable[[Reals, Reals], Bounds],
) -> Dynamics:
    """On the word of a model that shows no weights, but gives bounds of its own."""

    def step(zone: _Zone, symbols: Whole) -> _Zone:
        low, high = step_bounds(zone.low, zone.high, symbols)
        require(low.shape == zone.low.shape and low <= high, "a step's bounds are out of order")
        return _Zone.box(low, high)

    def agrees(zone: _Zone, wanted: Whole) -> NDArray[np.bool_]:
        return settled(score_bounds(zone.low, zone.high), wanted, None)

    return Dynamics(_Zone.box(start[None], start[None]), n_symbols, step, agrees)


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

    def zones(self) -> _Zone:
        zone = _Zone.box(self.low, self.high)
        if self.centres is None or self.scales is None or self.shapes is None:
            return zone
        count, units = self.low.shape
        fits = self.centres.shape == self.scales.shape == (count, units)
        require(fits and self.shapes.shape == (count, units, units), "an ellipsoid is malformed")
        ball = self.shapes / self.scales[:, None]
        zone = zone._replace(centre=self.centres, blur=0 * self.scales, ball=ball)
        return zone.boxed(self.scales == 0)

    def hold(self, zone: _Zone, box: Whole) -> bool:
        if not ((self.low[box] <= zone.low) & (zone.high <= self.high[box])).all():
            return False
        if self.centres is None or self.scales is None or self.shapes is None:
            return True
        scales, shapes = self.scales[box][:, None], self.shapes[box]
        offset, blur = (
            (zone.centre - self.centres[box])[:, None],
            np.where(scales, zone.blur[:, None], 0),
        )
        ball = zone.ball * scales
        rays = np.hstack([zone.rays, offset, blur * np.eye(blur.shape[2])]) * scales
        # By Cauchy and Schwarz, with any weights w, (Σ a)² ≤ Σ w · Σ a²/w in each direction.
        whole = np.linalg.norm(ball, axis=(1, 2), keepdims=True) + TINY
        each = np.linalg.norm(rays, axis=2, keepdims=True) + TINY
        hull = (whole + each.sum(1, keepdims=True)) * (
            ball.mT @ ball / whole + rays.mT @ (rays / each)
        )
        room = shapes.mT @ shapes
        spare = _OWN * (room + hull).trace(axis1=1, axis2=2)[:, None, None] + TINY
        try:
            return bool(
                np.isfinite(np.linalg.cholesky(room - hull - spare * np.eye(len(room.T)))).all()
            )
        except np.linalg.LinAlgError:
            return False


def _follow(
    model: Dynamics, machine: MooreTable, boxes: Boxes, roots: Whole, spend: Spend
) -> Iterator[tuple[_Zone, Whole, Whole]]:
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
    leaves = _follow(model, machine, boxes, np.arange(len(marks)), spend)
    for zone, states, box in chain([(start, first, first)], leaves):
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
