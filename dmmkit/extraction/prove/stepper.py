"""Step a recurrent model on sets of hidden states, for the searches for boxes and ellipsoids.

A set is a zonotope: a centre, plus a sum of *generators* that are each multiplied by a number
between -1 and 1. The steps are the checker's, but with generators in float32, which is faster, and
with wider margins, so that the checker confirms what is found. A step costs as much as running the
network once for each generator. *Work* is an estimate of time, in units of about one multiply-add.
It is counted, not timed, so a search has one result on any load. Its constants only model the time
of a step: they decide when a search gives up, and never whether a proof is sound.
"""

from typing import cast

import numpy as np

from dmmkit.checker.claims import Flags, Integers, Refusal
from dmmkit.checker.operations import SINGLE
from dmmkit.checker.recurrent import Dynamics, dynamics_of
from dmmkit.checker.zonotopes import Precision, Zonotopes
from dmmkit.extraction import hidden
from dmmkit.extraction.prove import forms
from dmmkit.models.bounds import SEARCH_MARGIN
from dmmkit.models.computation import Computation
from dmmkit.models.computed import ComputedRecurrence
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel, Symbols

_SATURATION = 2.0
"""The size past which the hidden values of a network with tanh all act much alike."""
_OPERATION_WORK = 70_000
"""The work of calling one operation, however few its rows."""
_UNIT_WORK = 55
"""The further work of an operation for each unit of each row."""
_GENERATOR_WORK = 0.75
"""And for each generator of each of those units."""
_PRODUCTS_PER_WORK = 40
"""Multiplications within a matrix product are so fast that this many count as 1."""
_OVERHEAD_OPERATIONS = 2
"""Preparing a step costs about as much as so many operations."""
_CACHED_STEPS = 24
"""After about so many steps, the generators have outgrown the cache, and cost twice as much."""


class Stepper:
    """A recurrent model on sets of states: by its `network` if we have it, or by its own bounds."""

    def __init__(self, model: Model, network: Computation | None) -> None:
        self.has_generators = network is not None
        """If so, several steps in a row are tighter than the same steps with boxes between them."""
        if network is None:
            self.model = cast(StatefulModel, model)
            self.dynamics = cast(Dynamics, forms.own_bounds(model))
            steps = outputs = []
        else:
            assert network.step is not None
            self.model = ComputedRecurrence(network)
            precision = Precision(rounding=SEARCH_MARGIN * SINGLE, generators=np.float32)
            self.dynamics = dynamics_of(network, precision)
            steps, outputs = network.step.operations, network.output.operations
        self.start, self.units = self.dynamics.start, self.dynamics.start.low.shape[1]
        self.scale = _SATURATION
        """The size of the hidden values that are worth telling apart."""
        if not any(each.operator == "tanh" for each in steps):
            states = hidden.visited_states(self.model, np.random.default_rng(0))
            self.scale = float(np.abs(states[np.isfinite(states)]).max(initial=0)) or 1.0
        weights = [each.arrays[0] for each in steps if each.operator == "affine"]
        self._operations = len(steps) + len(outputs) + _OVERHEAD_OPERATIONS
        self._width = max((each.shape[-1] for each in weights), default=self.units)
        self._products = sum(each.shape[-2] * each.shape[-1] for each in weights)

    def step(self, sets: Zonotopes, symbols: Symbols, wanted: Integers) -> tuple[Zonotopes, Flags]:
        """Step each row on its symbol, and flag those not proved to give their `wanted` class."""
        try:
            sets = self.dynamics.step(sets, np.asarray(symbols, np.int64))
            return sets, ~self.dynamics.gives(sets, wanted)
        except Refusal:  # Some set has grown so large that the network might overflow.
            return sets, np.ones(len(wanted), bool)

    def work(self, sets: Zonotopes) -> float:
        """The work of the step that gave these sets."""
        if not self.has_generators:  # There are two bounds, on the step and on the output.
            return 2 * hidden.CALL_WORK + 4 * len(sets.low) * hidden.step_work(self.model)
        generators = sets.generators.shape[1] + sets.ball.shape[1]  # `ball` has an ellipsoid's.
        generators += generators**2 // (_CACHED_STEPS * self.units)
        per_row = self._operations * self._width * (_UNIT_WORK + _GENERATOR_WORK * generators)
        per_row += generators * self._products / _PRODUCTS_PER_WORK
        return self._operations * _OPERATION_WORK + len(sets.low) * per_row
