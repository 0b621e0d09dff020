"""A program on zones: sets of vectors that, unlike intervals, keep how units vary together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .claims import Bounds, Reals, Whole, require
from .intervals import CURVES, SINGLE, TINY, interval, magnitude, terms, times

if TYPE_CHECKING:
    from dmmkit.models.computation import Operation, Program

_OWN = 2.0**-32
"""Of the terms' sizes, more than float64 loses in a sum of 2^20. A blur holds it in advance."""


class Zone(NamedTuple):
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
    def box(cls, low: Reals, high: Reals) -> "Zone":
        centre = np.where(np.isfinite(high - low), (low + high) / 2, 0)
        blur = np.maximum(high - centre, centre - low) + _OWN * magnitude((low, high))
        return cls(low, high, centre, blur, *np.zeros((2, len(low), 1, low.shape[1])))

    def rows(self, which: NDArray[np.integer] | NDArray[np.bool_]) -> "Zone":
        return Zone(*(array[which] for array in self))

    def reach(self) -> Reals:
        return self.blur + np.sqrt((self.ball**2).sum(axis=1)) + np.abs(self.rays).sum(axis=1)

    def boxed(self, units: NDArray[np.bool_]) -> "Zone":
        """These units forget all but their bounds."""
        if not units.any():
            return self
        box = Zone.box(self.low, self.high)
        centre = np.where(units, box.centre, self.centre)
        ball, rays = (np.where(units[:, None], 0, each) for each in (self.ball, self.rays))
        return Zone(self.low, self.high, centre, np.where(units, box.blur, self.blur), ball, rays)

    def renewed(self) -> "Zone":
        """Each unit's blur as a new ray. A unit whose box says more starts afresh from that."""
        widest = Zone.box(self.low, self.high).blur
        zone = self.boxed(~((self.blur <= widest) & np.isfinite(widest)))
        moved = np.where(np.isfinite(zone.blur), zone.blur, 0)
        rays = np.hstack([zone.rays, moved[:, None] * np.eye(moved.shape[1])[moved.any(axis=0)]])
        blur = zone.blur - moved + _OWN * (np.abs(zone.centre) + zone.reach()) + TINY
        return zone._replace(blur=blur, rays=rays)

    def within(self, centres: Reals, scales: Reals, shapes: Reals) -> bool:
        """Whether each row lies in its own ellipsoid, as `Boxes` describes them."""
        unit, blur = np.eye(scales.shape[1]), np.where(scales, self.blur, 0)
        rays = np.hstack([self.rays, (self.centre - centres)[:, None], blur[:, None] * unit])
        ball, rays = self.ball * scales[:, None], rays * scales[:, None]
        # By Cauchy and Schwarz, with any weights w, (Σ a)² ≤ Σ w · Σ a²/w in each direction.
        whole = np.linalg.norm(ball, axis=(1, 2), keepdims=True) + TINY
        each = np.linalg.norm(rays, axis=2, keepdims=True) + TINY
        hull = ball.mT @ ball / whole + rays.mT @ (rays / each)
        hull, room = hull * (whole + each.sum(axis=1, keepdims=True)), shapes.mT @ shapes
        spare = _OWN * (room + hull).trace(axis1=1, axis2=2)[:, None, None] + TINY
        try:  # It goes through only if no eigenvalue is negative, to well within what is spared.
            return bool(np.isfinite(np.linalg.cholesky(room - hull - spare * unit)).all())
        except np.linalg.LinAlgError:
            return False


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


def _zone(operation: "Operation", inputs: list[Zone], symbols: Whole) -> Zone:
    ends = [(each.low, each.high) for each in inputs]
    low, high, margin = interval(operation, ends, symbols, SINGLE)
    require(low.ndim == 2 and low <= high, "a bound is not a number")
    if operation.operator in ("lookup", "softmax"):
        return Zone.box(low, high)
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
    zone = Zone(low, high, centre, blur, mapped(balls, slopes), mapped(rays, slopes))
    reach = zone.reach()
    spare = _OWN * (reach + np.abs(centre)) + TINY
    low, high = np.fmax(low, centre - reach - spare), np.fmin(high, centre + reach + spare)
    return zone._replace(low=low, high=high, blur=blur + spare).boxed(~np.isfinite(spare))


def _unit_by_unit(rows: Reals, slopes: Reals) -> Reals:
    return rows * (slopes if rows.ndim == 2 else slopes[:, None])


def run(program: "Program", inputs: list[Zone], symbols: Whole) -> list[Zone]:
    require(len(inputs) == program.inputs, "the network's programs do not fit together")
    zones = list(inputs)
    for operation in program.operations:
        zones.append(_zone(operation, [zones[each] for each in operation.sources], symbols))
    return [zones[each] for each in program.results]


def joined(parts: list[Zone]) -> Zone:
    """A part that depends on no ray has a single row of zeros for them."""
    fields = []
    for arrays in zip(*parts, strict=True):
        rows = np.broadcast_shapes(*(each.shape[:-1] for each in arrays))
        fields.append(
            np.concatenate([np.broadcast_to(e, (*rows, e.shape[-1])) for e in arrays], -1)
        )
    return Zone(*fields)
