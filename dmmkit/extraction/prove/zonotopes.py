"""Where a recurrent model takes sets of hidden states: what the search for boxes steps with.

An interval forgets how units vary together, and a trained network's then doubles at each step. A
zonotope remembers: each unit is a centre, plus a sum of shared terms, plus an error of its own.
The terms are float32 and nothing here is trusted, since the checker repeats the last round.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dmmkit.errors import LearnerError
from dmmkit.extraction import hidden
from dmmkit.models import bounds
from dmmkit.models.bounds import Range
from dmmkit.models.computation import Computation, Numbers, Operation, Program
from dmmkit.models.computed import ComputedRecurrence
from dmmkit.models.stateful import BoundedStatefulModel, Symbols

Terms = NDArray[np.floating]

_SATURATION = 2.0
"""The size past which a gated network's hidden values all act much alike."""
_OPERATION_WORK, _UNIT_WORK, _TERM_WORK = 50_000, 45, 0.75
"""One operation's cost, as measured: for the call, for each unit, and for each unit's each term."""
_CACHED_STEPS = 24
"""After about so many steps' terms, they have outgrown the cache, and cost twice as much."""


class Zonotopes(NamedTuple):
    low: Numbers
    high: Numbers
    centre: Numbers
    error: Numbers
    terms: Terms | None
    """By row, term and unit."""

    @classmethod
    def of_boxes(cls, low: Numbers, high: Numbers) -> "Zonotopes":
        return cls(
            low, high, np.nan_to_num((low + high) / 2, False, 0, 0, 0), (high - low) / 2, None
        )

    def take(self, rows: NDArray[np.integer]) -> "Zonotopes":
        terms = None if self.terms is None else self.terms[rows]
        return Zonotopes(
            self.low[rows], self.high[rows], self.centre[rows], self.error[rows], terms
        )


class Stepper(Protocol):
    start: Zonotopes
    scale: float
    """The size of the hidden values that are worth telling apart."""
    remembers: bool
    """Whether several steps in a row are tighter than the same with boxes between them."""

    def step(self, sets: Zonotopes, symbols: Symbols) -> Zonotopes: ...

    def verdicts(self, sets: Zonotopes) -> NDArray[np.intp]: ...

    def work(self, sets: Zonotopes) -> float:
        """The cost of the step that gave these sets, and of their verdicts."""


class DescribedStepper:
    remembers = True

    def __init__(self, network: Computation, *, round_: bool = False) -> None:
        """If `round_`, sets start as ellipsoids: their first terms, one a unit, span a ball."""
        assert network.start is not None and network.step is not None
        self.network, self.program, self.model = network, network.step, ComputedRecurrence(network)
        self.start = Zonotopes.of_boxes(*bounds.program_bounds(network.start, [], np.zeros(1, int)))
        self.units = self.start.low.shape[1]
        self._balls = self.units * round_
        operators = {each.operator for each in self.program.operations}
        self.scale = _SATURATION if "tanh" in operators else _usual_size(self.model)
        weights = [e.arrays[0] for e in self.program.operations if e.operator == "affine"]
        self._width = max((each.shape[-1] for each in weights), default=self.units)
        self._products = sum(each.shape[-2] * each.shape[-1] for each in weights)

    def work(self, sets: Zonotopes) -> float:
        count, terms = (
            len(self.program.operations) + 3,
            0 if sets.terms is None else sets.terms.shape[1],
        )
        terms += terms**2 // (_CACHED_STEPS * self.units)
        each = count * self._width * (_UNIT_WORK + _TERM_WORK * terms) + terms * self._products / 40
        return count * _OPERATION_WORK + len(sets.low) * each

    def step(self, sets: Zonotopes, symbols: Symbols) -> Zonotopes:
        low, high, centre, error, terms = sets
        box = Zonotopes.of_boxes(low, high)
        tight = (error <= box.error) & (box.error < np.inf)
        error = np.where(tight, error, box.error)
        moved = np.where(error < np.inf, error, 0)
        count, units = 0 if terms is None else terms.shape[1], np.flatnonzero(moved.any(axis=0))
        more = np.zeros((len(low), count + len(units), self.units), np.float32)
        if terms is not None:
            np.multiply(terms, tight[:, None], out=more[:, :count])
        more[:, count + np.arange(len(units)), units] = moved[:, units]
        centre, error = np.where(tight, centre, box.centre), error - moved
        parts = self._run(self.program, Zonotopes(low, high, centre, error, more), symbols)
        if len(parts) == 1:
            return parts[0]
        *plain, each_terms = zip(*parts, strict=True)
        blanks = self.model.parts(0 * more) if any(e is None for e in each_terms) else each_terms
        joined = [b if e is None else e for e, b in zip(each_terms, blanks, strict=True)]
        low, high, centre, error = map(np.hstack, plain)
        return Zonotopes(low, high, centre, error, np.concatenate(joined, axis=2))

    def verdicts(self, sets: Zonotopes) -> NDArray[np.intp]:
        [scores] = self._run(self.network.output, sets, np.zeros(len(sets.low), int))
        return bounds.verdicts(scores.low, scores.high, self.network.signs)

    def _run(self, program: Program, sets: Zonotopes, symbols: Symbols) -> list[Zonotopes]:
        split = [[None] * program.inputs if e is None else self.model.parts(e) for e in sets]
        values = [Zonotopes(*each) for each in zip(*split, strict=True)]
        for operation in program.operations:
            inputs = [values[each] for each in operation.sources]
            values.append(_image(operation, inputs, symbols, self._balls))
        return [values[each] for each in program.results]


def _image(
    operation: Operation, inputs: list[Zonotopes], symbols: Symbols, balls: int
) -> Zonotopes:
    low, high, margin = bounds.bounded(operation, [each[:2] for each in inputs], symbols)
    if operation.operator == "softmax" or all(each.terms is None for each in inputs):
        return Zonotopes.of_boxes(low, high)
    if operation.operator == "affine":
        centre, error, terms = _mapped(operation, inputs, symbols)
    else:
        slopes, centre, error = _tangent(operation.operator, inputs)
        scaled = []
        for each, slope in zip(inputs, slopes, strict=True):
            centre, error = centre + slope * each.centre, error + abs(slope) * each.error
            if each.terms is not None:
                scaled.append(each.terms * slope.astype(np.float32)[:, None])
        terms = _added(scaled)
    error = error + margin
    if (lost := ~(error < np.inf)).any():
        box = Zonotopes.of_boxes(low, high)
        centre, error = np.where(lost, box.centre, centre), np.where(lost, box.error, error)
        terms.transpose(0, 2, 1)[lost] = 0
    if len(inputs) > 1 or operation.operator == "affine":  # A curve's interval is exact already.
        ball, rays = terms[:, :balls], terms[:, balls:]
        reach = np.ones(rays.shape[1], np.float32) @ np.abs(rays) + error
        if balls:
            reach += np.sqrt(np.einsum("rtu,rtu->ru", ball, ball))
        reach *= 1 + 4 * bounds.SINGLE_MARGIN
        low, high = np.fmax(low, centre - reach), np.fmin(high, centre + reach)
    return Zonotopes(low, high, centre, error, terms)


def _added(arrays: list[Terms]) -> Terms:
    for each in arrays[1:]:
        arrays[0] += each
    return arrays[0]


def _mapped(
    operation: Operation, inputs: list[Zonotopes], symbols: Symbols
) -> tuple[Numbers, Numbers, Terms]:
    weights, biases = operation.arrays
    centre = bounds.product(np.hstack([each.centre for each in inputs]), weights, symbols)
    error = bounds.product(np.hstack([each.error for each in inputs]), abs(weights), symbols)
    images, first = list[Terms](), 0
    for each in inputs:
        block = weights[..., first : first + each.low.shape[1], :]
        first += each.low.shape[1]
        if each.terms is not None:
            images.append(bounds.product(each.terms, block.astype(np.float32), symbols))
    return centre + bounds.bias_of(biases, symbols), error, _added(images)


def _tangent(operator: str, inputs: list[Zonotopes]) -> tuple[list[Numbers], Numbers, Numbers]:
    """The slopes and the offset of a plane near the operation, and how far it can be from it."""
    one, *others = inputs
    if not others:
        rise = bounds.squashed(operator, one.high) - (first := bounds.squashed(operator, one.low))
        slope = np.fmin(np.fmax(rise / (one.high - one.low), 1e-20), 1)
        bend = np.zeros(())
        if operator != "relu":
            stretch = 1 + (operator == "sigmoid")
            bend = stretch * np.arccosh(np.maximum(1 / (stretch * np.sqrt(slope)), 1))
        # Convex below 0 and concave above, or for relu convex throughout.
        under, over = (np.minimum(np.maximum(x, one.low), one.high) for x in (-bend, bend))
        ends = first - slope * one.low
        least = np.minimum(bounds.squashed(operator, under) - slope * under, ends)
        most = np.maximum(bounds.squashed(operator, over) - slope * over, ends)
        return [slope], (most + least) / 2, (most - least) / 2
    if operator == "sum":
        return [np.ones_like(one.low)] * 2, np.zeros(()), np.zeros(())
    at, half = (one.low + one.high) / 2, (one.high - one.low) / 2
    if operator == "product":
        by, spread = (others[0].low + others[0].high) / 2, (others[0].high - others[0].low) / 2
        return [by, at], -at * by, half * spread
    least, most = others[0].low - others[1].high, others[0].high - others[1].low
    return [(most + least) / 2, at, 1 - at], -at * (most + least) / 2, half * (most - least) / 2


class TrustedStepper:
    """A model's own bounds on boxes."""

    remembers = False

    def __init__(self, model: BoundedStatefulModel) -> None:
        self.model, self.scale = model, _usual_size(model)
        start = np.asarray(model.start(), float)[None]
        self.start, self._row_work = Zonotopes.of_boxes(start, start), 4 * hidden.step_work(model)

    def work(self, sets: Zonotopes) -> float:
        return 2 * hidden.CALL_WORK + len(sets.low) * self._row_work

    def step(self, sets: Zonotopes, symbols: Symbols) -> Zonotopes:
        return Zonotopes.of_boxes(*self.step_bounds(sets.low, sets.high, symbols))

    def verdicts(self, sets: Zonotopes) -> NDArray[np.intp]:
        return bounds.verdicts(*self.score_bounds(sets.low, sets.high), None)

    def step_bounds(self, low: Numbers, high: Numbers, symbols: Symbols) -> Range:
        found = _ordered("step_bounds", self.model.step_bounds(low.copy(), high.copy(), symbols))
        if found[0].shape != low.shape:
            raise LearnerError("The model's step_bounds must give a box for each box.")
        return found

    def score_bounds(self, low: Numbers, high: Numbers) -> Range:
        least, most = _ordered("output_bounds", self.model.output_bounds(low.copy(), high.copy()))
        if least.shape[:1] != low.shape[:1]:
            raise LearnerError("The model's output_bounds must give a range for each box.")
        return least.reshape(len(low), -1), most.reshape(len(low), -1)


def _ordered(name: str, given: tuple[NDArray[np.floating], NDArray[np.floating]]) -> Range:
    low, high = (np.asarray(each, float) for each in given)
    if low.shape != high.shape or (low > high).any():
        raise LearnerError(f"The model's {name} gave a low bound above its high bound.")
    return low, high


def _usual_size(model: BoundedStatefulModel) -> float:
    states = np.concatenate(list(hidden.walks(model, np.random.default_rng(0))))
    return float(np.abs(states[np.isfinite(states)]).max(initial=0)) or 1.0
