"""Run a network's program on sets of vectors, held as zonotopes.

A zonotope is a centre plus a sum of generators, each multiplied by a number between -1 and 1.
Unlike an interval for each unit, it keeps how units vary together, so bounds grow far more slowly
from step to step. Each operation is replaced by a linear function, which maps a zonotope exactly,
and what that function misses is added to an error term. An operation costs as much as running it
once for each generator, and each step of the network adds at most one generator for each unit.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .claims import Flags, Integers, Reals, require
from .operations import OWN_ROUNDING, SINGLE, TINY, magnitude, prepared

if TYPE_CHECKING:
    from dmmkit.models.computation import Program
    from dmmkit.models.operations import Operation


class Zonotopes(NamedTuple):
    """For each row, the vectors `centre + s @ ball + t @ generators ± error` from low to high.

    The vector s has a length of at most 1, so `ball` describes an ellipsoid. Each element of t lies
    in [-1, 1]. All the vectors that a program computes for one row share their s and their t.
    """

    low: Reals
    high: Reals
    centre: Reals
    error: Reals
    ball: Reals
    generators: Reals

    @classmethod
    def of_boxes(cls, low: Reals, high: Reals) -> "Zonotopes":
        """Plain intervals. Their ball and their generators are a single row of zeros."""
        centre = np.where(np.isfinite(high - low), (low + high) / 2, 0)
        error = np.maximum(high - centre, centre - low) + OWN_ROUNDING * magnitude((low, high))
        return cls(low, high, centre, error, *np.zeros((2, len(low), 1, low.shape[1])))

    def take(self, rows: Integers | Flags) -> "Zonotopes":
        return Zonotopes(*(array[rows] for array in self))

    def radius(self) -> Reals:
        """How far each unit can be from the centre."""
        ball = np.sqrt((self.ball**2).sum(axis=1))
        return self.error + ball + np.abs(self.generators).sum(axis=1)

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

    def with_errors_as_generators(self) -> "Zonotopes":
        """Give each unit's error a generator, so that the next step can follow where it goes.

        A unit whose error is wider than its interval starts afresh from the interval.
        """
        widest = Zonotopes.of_boxes(self.low, self.high).error
        sets = self.boxed(~((self.error <= widest) & np.isfinite(widest)))
        moved = np.where(np.isfinite(sets.error), sets.error, 0)
        added = moved[:, None] * np.eye(moved.shape[1])[moved.any(axis=0)]
        error = sets.error - moved + OWN_ROUNDING * (np.abs(sets.centre) + sets.radius()) + TINY
        return sets._replace(error=error, generators=np.hstack([sets.generators, added]))

    def within(self, centres: Reals, scales: Reals, shapes: Reals) -> bool:
        """Whether each row lies in its own ellipsoid.

        That holds the x for which `(x - centre) * scale` is `s @ shape`, for an s of length at most
        1. We enclose the row in an ellipsoid about the same centre, and compare the two matrices.
        """
        identity = np.eye(scales.shape[1])
        errors = np.where(scales, self.error, 0)[:, None] * identity
        generators = np.hstack([self.generators, (self.centre - centres)[:, None], errors])
        ball, generators = self.ball * scales[:, None], generators * scales[:, None]
        # By Cauchy and Schwarz, with any weights w, (Σ a)² ≤ Σ w · Σ a²/w in each direction.
        ball_weight = np.linalg.norm(ball, axis=(1, 2), keepdims=True) + TINY
        weights = np.linalg.norm(generators, axis=2, keepdims=True) + TINY
        inner = ball.mT @ ball / ball_weight + generators.mT @ (generators / weights)
        inner *= ball_weight + weights.sum(axis=1, keepdims=True)
        outer = shapes.mT @ shapes
        spare = OWN_ROUNDING * (outer + inner).trace(axis1=1, axis2=2)[:, None, None] + TINY
        try:  # Cholesky succeeds only if no eigenvalue is negative, to well within what is spared.
            return bool(np.isfinite(np.linalg.cholesky(outer - inner - spare * identity)).all())
        except np.linalg.LinAlgError:
            return False


def run(program: "Program", inputs: list[Zonotopes], symbols: Integers) -> list[Zonotopes]:
    """Sets that hold the program's results, for all inputs in the given sets."""
    sets = list(inputs)
    for operation in program.operations:
        sets.append(_image(operation, [sets[each] for each in operation.sources], symbols))
    return [sets[each] for each in program.results]


def _image(operation: "Operation", inputs: list[Zonotopes], symbols: Integers) -> Zonotopes:
    rule, given = prepared(operation, [(each.low, each.high) for each in inputs], symbols, SINGLE)
    low, high, margin = rule.interval(given)
    require(low <= high, "an operation's bounds are not numbers in order")
    if (linear := rule.linear(given)) is None:
        return Zonotopes.of_boxes(low, high)
    slopes, offset, miss = linear

    def mapped(slopes: Iterable[Reals], parts: Sequence[Reals]) -> Reals:
        total, *others = sorted(map(rule.apply, slopes, parts), key=np.size, reverse=True)
        for each in others:
            total += each
        return total

    _, _, centres, errors, balls, generators = zip(*inputs, strict=True)
    error = mapped(map(np.abs, slopes), errors) + miss + margin + OWN_ROUNDING * np.abs(offset)
    centre = mapped(slopes, centres) + offset
    sets = Zonotopes(low, high, centre, error, mapped(slopes, balls), mapped(slopes, generators))
    # The interval and the zonotope both hold the result, so each may narrow the other.
    radius = sets.radius()
    spare = OWN_ROUNDING * (radius + np.abs(centre)) + TINY
    low, high = np.fmax(low, centre - radius - spare), np.fmin(high, centre + radius + spare)
    return sets._replace(low=low, high=high, error=error + spare).boxed(~np.isfinite(spare))


def side_by_side(parts: list[Zonotopes]) -> Zonotopes:
    """Join vectors into one. A part with a single row of zeros for generators gets more rows."""
    fields = []
    for arrays in zip(*parts, strict=True):
        rows = np.broadcast_shapes(*(each.shape[:-1] for each in arrays))
        filled = [np.broadcast_to(each, (*rows, each.shape[-1])) for each in arrays]
        fields.append(np.concatenate(filled, axis=-1))
    return Zonotopes(*fields)
