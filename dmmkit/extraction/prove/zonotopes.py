"""Step a recurrent model on sets of hidden states, for the searches for boxes and ellipsoids.

An interval for each unit forgets how units vary together, and in a trained network it then doubles
at each step. A zonotope remembers: it is a centre, plus a sum of generators that are each
multiplied by a number between -1 and 1, plus an error for each unit. Each operation is replaced by
a linear function, and what that misses is added to the error. A step costs as much as running the
network once for each generator.

The checker does the same with every rounding accounted for, which takes two to three times as
long. Here the generators are float32 and nothing is trusted, since the checker repeats the result.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dmmkit.errors import LearnerError
from dmmkit.extraction import hidden
from dmmkit.models import bounds
from dmmkit.models.computation import Computation, Program, interpret
from dmmkit.models.computed import ComputedRecurrence
from dmmkit.models.operations import OPERATORS, SINGLE_MARGIN, Floats, Numbers, Operation, Range
from dmmkit.models.stateful import BoundedStatefulModel, Symbols

_SATURATION = 2.0
"""The size past which the hidden values of a network with tanh all act much alike."""

# Work is counted, not timed, so that a search gives the same result on any machine.
_OPERATION_WORK = 50_000
"""The work of calling one operation, however few its rows."""
_UNIT_WORK = 45
"""The further work of an operation for each unit of each row."""
_GENERATOR_WORK = 0.75
"""And for each generator of each of those units."""
_PRODUCTS_PER_WORK = 40
"""Multiplications within a matrix product are so fast that this many count as 1."""
_OVERHEAD_OPERATIONS = 3
"""Preparing a step and reading a linear output cost about as much as so many operations."""
_CACHED_STEPS = 24
"""After about so many steps, the generators have outgrown the cache, and cost twice as much."""


class Zonotopes(NamedTuple):
    """A set of vectors in each row. It lies within its zonotope, and also from `low` to `high`."""

    low: Numbers
    high: Numbers
    centre: Numbers
    error: Numbers
    generators: Floats | None
    """Its axes are the row, the generator and the unit. A plain box has None."""

    @classmethod
    def of_boxes(cls, low: Numbers, high: Numbers) -> "Zonotopes":
        centre = np.nan_to_num((low + high) / 2, copy=False, nan=0, posinf=0, neginf=0)
        return cls(low, high, centre, (high - low) / 2, None)

    def take(self, rows: NDArray[np.integer]) -> "Zonotopes":
        return Zonotopes._make(None if each is None else each[rows] for each in self)


class Stepper(Protocol):
    """A recurrent model as it acts on sets of hidden states."""

    start: Zonotopes
    scale: float
    """The size of the hidden values that are worth telling apart."""
    has_generators: bool
    """If so, several steps in a row are tighter than the same steps with boxes between them."""

    def step(self, sets: Zonotopes, symbols: Symbols) -> Zonotopes:
        """Sets that hold each row's successors on that row's symbol."""

    def verdicts(self, sets: Zonotopes) -> NDArray[np.intp]:
        """The class that all the states of a row give, or `UNKNOWN`."""

    def work(self, sets: Zonotopes) -> float:
        """The work of the step that gave these sets, and of their verdicts."""


class DescribedStepper:
    """A `Stepper` for a network whose weights we have.

    With `ellipsoids`, the first generators, one for each unit, span an ellipsoid: the vector of
    their multipliers has a length of at most 1.
    """

    has_generators = True

    def __init__(self, network: Computation, *, ellipsoids: bool = False) -> None:
        assert network.start is not None and network.step is not None
        self.network, self.program, self.model = network, network.step, ComputedRecurrence(network)
        self.start = Zonotopes.of_boxes(*bounds.program_bounds(network.start, [], np.zeros(1, int)))
        self.units = self.start.low.shape[1]
        self._ellipsoid_axes = self.units if ellipsoids else 0
        operators = {each.operator for each in self.program.operations}
        self.scale = _SATURATION if "tanh" in operators else _usual_size(self.model)
        weights = [each.arrays[0] for each in self.program.operations if each.operator == "affine"]
        self._width = max((each.shape[-1] for each in weights), default=self.units)
        self._products = sum(each.shape[-2] * each.shape[-1] for each in weights)

    def work(self, sets: Zonotopes) -> float:
        further_outputs = len(self.network.output.operations[1:])
        operations = len(self.program.operations) + further_outputs + _OVERHEAD_OPERATIONS
        generators = 0 if sets.generators is None else sets.generators.shape[1]
        generators += generators**2 // (_CACHED_STEPS * self.units)
        per_row = operations * self._width * (_UNIT_WORK + _GENERATOR_WORK * generators)
        per_row += generators * self._products / _PRODUCTS_PER_WORK
        return operations * _OPERATION_WORK + len(sets.low) * per_row

    def step(self, sets: Zonotopes, symbols: Symbols) -> Zonotopes:
        sets, count = _with_errors_as_generators(sets)
        parts = self._run(self.program, sets, symbols)
        if len(parts) == 1:
            return parts[0]
        generators = [
            np.zeros((len(each.low), count, each.low.shape[1]), np.float32)
            if each.generators is None
            else each.generators
            for each in parts
        ]
        low, high, centre, error = map(np.hstack, zip(*(each[:4] for each in parts), strict=True))
        return Zonotopes(low, high, centre, error, np.concatenate(generators, axis=2))

    def verdicts(self, sets: Zonotopes) -> NDArray[np.intp]:
        [scores] = self._run(self.network.output, sets, np.zeros(len(sets.low), int))
        return bounds.verdicts(scores.low, scores.high, self.network.signs)

    def _run(self, program: Program, sets: Zonotopes, symbols: Symbols) -> list[Zonotopes]:
        split = [[None] * program.inputs if a is None else self.model.parts(a) for a in sets]
        vectors = [Zonotopes(*each) for each in zip(*split, strict=True)]
        return interpret(program, vectors, lambda each, given: self._image(each, given, symbols))

    def _image(self, operation: Operation, inputs: list[Zonotopes], symbols: Symbols) -> Zonotopes:
        """A set that holds the operation's results."""
        ranges, apply = [each[:2] for each in inputs], OPERATORS[operation.operator].apply
        low, high, margin = operation.interval(ranges, symbols)
        are_boxes = all(each.generators is None for each in inputs)
        if are_boxes or (linear := operation.linear(ranges, symbols)) is None:
            return Zonotopes.of_boxes(low, high)
        slopes, centre, miss = linear
        error, mapped = miss + margin, []
        for each, slope in zip(inputs, slopes, strict=True):
            centre = centre + apply(slope, each.centre, symbols)
            error = error + apply(abs(slope), each.error, symbols)
            if each.generators is not None:
                mapped.append(apply(slope.astype(np.float32), each.generators, symbols))
        generators = mapped.pop()
        for others in mapped:
            generators += others
        if (unbounded := ~np.less(error, np.inf)).any():
            box = Zonotopes.of_boxes(low, high)
            centre = np.where(unbounded, box.centre, centre)
            error = np.where(unbounded, box.error, error)
            generators.transpose(0, 2, 1)[unbounded] = 0
        if len(inputs) > 1 or operation.arrays:  # For a curve, the interval is exact already.
            radius = (self._radius(generators) + error) * (1 + 4 * SINGLE_MARGIN)
            low, high = np.fmax(low, centre - radius), np.fmin(high, centre + radius)
        return Zonotopes(low, high, centre, np.asarray(error), generators)

    def _radius(self, generators: Floats) -> Floats:
        """How far the generators can move each unit."""
        axes, others = generators[:, : self._ellipsoid_axes], generators[:, self._ellipsoid_axes :]
        radius = np.ones(others.shape[1], np.float32) @ np.abs(others)  # Faster than a sum.
        if self._ellipsoid_axes:
            radius += np.sqrt(np.einsum("rgu,rgu->ru", axes, axes))
        return radius


def _with_errors_as_generators(sets: Zonotopes) -> tuple[Zonotopes, int]:
    """Give each unit's error a generator, so that a step can follow it. Also return their number.

    A unit whose error is wider than its interval starts afresh from the interval.
    """
    low, high, centre, error, old = sets
    box = Zonotopes.of_boxes(low, high)
    kept = (error <= box.error) & (box.error < np.inf)
    centre, error = np.where(kept, centre, box.centre), np.where(kept, error, box.error)
    moved = np.where(error < np.inf, error, 0)
    count, units = 0 if old is None else old.shape[1], np.flatnonzero(moved.any(axis=0))
    generators = np.zeros((len(low), count + len(units), low.shape[1]), np.float32)
    if old is not None:
        np.multiply(old, kept[:, None], out=generators[:, :count])
    generators[:, count + np.arange(len(units)), units] = moved[:, units]
    return Zonotopes(low, high, centre, error - moved, generators), count + len(units)


class TrustedStepper:
    """A `Stepper` for a model that shows no weights, but gives its own bounds on boxes."""

    has_generators = False

    def __init__(self, model: BoundedStatefulModel) -> None:
        self.model, self.scale = model, _usual_size(model)
        start = np.asarray(model.start(), float)[None]
        self.start = Zonotopes.of_boxes(start, start)
        self._row_work = 4 * hidden.step_work(model)  # Two bounds, on the step and on the output.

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


def _ordered(method: str, given: tuple[Floats, Floats]) -> Range:
    low, high = (np.asarray(each, float) for each in given)
    if low.shape != high.shape or (low > high).any():
        raise LearnerError(f"The model's {method} gave a low bound above its high bound.")
    return low, high


def _usual_size(model: BoundedStatefulModel) -> float:
    """The largest hidden value on some random strings, or 1 if they are all 0."""
    states = np.concatenate(list(hidden.walks(model, np.random.default_rng(0))))
    return float(np.abs(states[np.isfinite(states)]).max(initial=0)) or 1.0
