"""Run a network's program on sets of vectors, held as zonotopes.

A zonotope is a centre plus a sum of generators, each multiplied by a number between -1 and 1.
Unlike an interval for each unit, it keeps how units vary together, so bounds grow far more slowly
from step to step. Each operation is replaced by a linear function, which maps a zonotope exactly,
and what that function misses is added to an error term. An operation costs as much as running it
once for each generator, and each step of the network adds at most one generator for each unit.

`OWN_ROUNDING` is a relative margin for this code's own float64, and `TINY` one for underflow.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .claims import Flags, Integers, Reals, require
from .operations import OWN_ROUNDING, SINGLE, TINY, magnitude, prepared

if TYPE_CHECKING:
    from dmmkit.models.computation import Program
    from dmmkit.models.operations import Operation


class Precision(NamedTuple):
    """A check always uses `EXACT`. A search, which is not trusted, may be rougher and faster."""

    rounding: float
    """The relative error that is allowed for each of the network's roundings."""
    generators: type[np.floating]
    """The type of number in which generators are kept."""


EXACT = Precision(rounding=SINGLE, generators=np.float64)  # `SINGLE` allows for float32.


class Zonotopes(NamedTuple):
    """For each row, the vectors `centre + s @ ball + t @ generators ± error` from low to high.

    The vector s has a length of at most 1, so `ball` describes an ellipsoid. Each element of t lies
    in [-1, 1]. All the vectors that a program computes for one row share their s and their t.
    `ball` and `generators` are indexed [row, generator, unit], and the other arrays [row, unit].
    """

    low: Reals
    high: Reals
    centre: Reals
    error: Reals
    ball: Reals
    generators: Reals

    @classmethod
    def of_boxes(cls, low: Reals, high: Reals) -> "Zonotopes":
        centre = np.where(np.isfinite(high - low), (low + high) / 2, 0)
        error = np.maximum(high - centre, centre - low) + OWN_ROUNDING * magnitude((low, high))
        ball, generators = np.zeros((2, len(low), 0, low.shape[1]))
        return cls(low, high, centre, error, ball, generators)

    def take(self, rows: Integers | Flags) -> "Zonotopes":
        return Zonotopes(*(array[rows] for array in self))

    def radius(self) -> Reals:
        """How far each unit can be from the centre."""
        ones = np.ones(self.generators.shape[1], self.generators.dtype)  # Faster than a sum.
        radius = self.error + ones @ np.abs(self.generators)
        if self.ball.size:
            radius += np.sqrt(np.einsum("rgu,rgu->ru", self.ball, self.ball))
        return radius

    def boxed(self, units: Flags) -> "Zonotopes":
        """The same sets, with nothing known of these units but their low and high bounds."""
        if not units.any():
            return self
        box = Zonotopes.of_boxes(self.low, self.high)
        return self._replace(
            centre=np.where(units, box.centre, self.centre),
            error=np.where(units, box.error, self.error),
            ball=np.where(units[:, None], 0, self.ball),
            generators=np.where(units[:, None], 0, self.generators),
        )

    def with_errors_as_generators(self, precision: Precision) -> "Zonotopes":
        """Give each unit's error a generator, so that the next step can follow where it goes.

        A unit whose error is wider than its interval starts afresh from the interval.
        """
        widest = Zonotopes.of_boxes(self.low, self.high).error
        sets = self.boxed(~((self.error <= widest) & np.isfinite(widest)))
        moved = np.where(np.isfinite(sets.error), sets.error, 0)  # An infinite one is not moved.
        added = moved[:, None] * np.eye(moved.shape[1])[moved.any(axis=0)]
        error = sets.error - moved + OWN_ROUNDING * (np.abs(sets.centre) + sets.radius()) + TINY
        generators = np.hstack([sets.generators, added], dtype=precision.generators)
        ball = sets.ball.astype(precision.generators, copy=False)
        return sets._replace(error=error, ball=ball, generators=generators)

    def enclosing(self, centres: Reals, scales: Reals) -> Reals:
        """For each row, a matrix M whose ellipsoid holds all its `y = (x - centre) * scale`.

        That is, `(d @ y)² ≤ d @ M @ d` in every direction d. A unit with scale 0 is ignored.
        """
        offsets = (self.centre - centres)[:, None]
        generators = np.hstack([self.generators, offsets]) * scales[:, None]
        ball, errors = self.ball * scales[:, None], np.abs(np.where(scales, self.error, 0) * scales)
        # By Cauchy and Schwarz, with any weights w, (Σ a)² ≤ Σ w · Σ a²/w in each direction.
        ball_weight = np.linalg.norm(ball, axis=(1, 2), keepdims=True) + TINY
        weights = np.linalg.norm(generators, axis=2, keepdims=True) + TINY
        matrices = ball.mT @ ball / ball_weight + generators.mT @ (generators / weights)
        matrices += errors[:, None] * np.eye(scales.shape[1])
        total = weights.sum(axis=1, keepdims=True) + errors.sum(axis=1)[:, None, None]
        return matrices * (ball_weight + total)

    def within(self, centres: Reals, scales: Reals, shapes: Reals) -> bool:
        """Whether all the rows lie in their ellipsoids, of which each row has its own.

        An x is in it if `(x - centre) * scale` is `s @ shape` for some s of length at most 1. We
        enclose the row in an ellipsoid about the same centre, and compare the two matrices.
        """
        inner, identity = self.enclosing(centres, scales), np.eye(scales.shape[1])
        outer = shapes.mT @ shapes
        spare = OWN_ROUNDING * (outer + inner).trace(axis1=1, axis2=2)[:, None, None] + TINY
        try:  # Cholesky succeeds only if no eigenvalue is negative, to well within what is spared.
            return bool(np.isfinite(np.linalg.cholesky(outer - inner - spare * identity)).all())
        except np.linalg.LinAlgError:
            return False


def run(
    program: "Program", inputs: list[Zonotopes], symbols: Integers, precision: Precision
) -> list[Zonotopes]:
    """Sets that hold the program's results for all the inputs. `symbols` has one for each row."""
    sets = list(inputs)  # A program numbers its values: the inputs, then each operation's result.
    for operation in program.operations:
        sets.append(_image(operation, [sets[at] for at in operation.sources], symbols, precision))
    return [sets[each] for each in program.results]


def _image(
    operation: "Operation", inputs: list[Zonotopes], symbols: Integers, precision: Precision
) -> Zonotopes:
    """Sets that hold one operation's result.

    Its rule gives an interval, and a `margin` for the network's rounding. It may also give a linear
    function, as a slope for each input and an offset, and the most by which that can `miss`.
    """
    intervals = [(each.low, each.high) for each in inputs]
    rule, given = prepared(operation, intervals, symbols, precision.rounding)
    low, high, margin = rule.interval(given)
    require(low <= high, "an operation's bounds are not numbers in order")
    if (linear := rule.linear(given)) is None:
        return Zonotopes.of_boxes(low, high)
    slopes, offset, miss = linear

    def mapped(slopes: Iterable[Reals], parts: Sequence[Reals]) -> Reals:
        """The sum of each input's part times its slope. An input may have no generators."""
        pairs = zip(slopes, parts, strict=True)
        images = [rule.apply(slope, part) for slope, part in pairs if part.shape[1]]
        if not images:
            return np.zeros((len(low), 0, low.shape[1]), precision.generators)
        total = reduce(np.add, images)
        # An input of one unit may stand for a whole vector.
        return total if total.shape[-1] == low.shape[1] else total.repeat(low.shape[1], axis=-1)

    _, _, centres, errors, balls, generators = zip(*inputs, strict=True)
    error = mapped(map(np.abs, slopes), errors) + miss + margin + OWN_ROUNDING * np.abs(offset)
    centre = mapped(slopes, centres) + offset
    slopes = [each.astype(precision.generators, copy=False) for each in slopes]
    sets = Zonotopes(low, high, centre, error, mapped(slopes, balls), mapped(slopes, generators))
    # The interval and the zonotope both hold the result, so each may narrow the other.
    radius = sets.radius()
    spare = OWN_ROUNDING * (radius + np.abs(centre)) + TINY
    low, high = np.fmax(low, centre - radius - spare), np.fmin(high, centre + radius + spare)
    return sets._replace(low=low, high=high, error=error + spare).boxed(~np.isfinite(spare))


def side_by_side(parts: list[Zonotopes]) -> Zonotopes:
    """Join vectors into one. A part with no ball or no generators gets zeros for them."""
    fields = []
    for arrays in zip(*parts, strict=True):
        full = max(arrays, key=lambda each: each.shape[:-1])
        zeros = (np.zeros((*full.shape[:-1], each.shape[-1]), full.dtype) for each in arrays)
        filled = [each if each.size else blank for each, blank in zip(arrays, zeros, strict=True)]
        fields.append(np.concatenate(filled, axis=-1))
    return Zonotopes(*fields)
