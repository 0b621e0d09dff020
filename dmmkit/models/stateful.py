"""The protocols of recurrent models, which read one symbol at a time and expose their state.

A *hidden state* is the vector of numbers that a model carries from one symbol to the next. Given
access to it, extraction can cluster the states and steer them toward a failure. Given bounds on
each step as well, it can prove what the model computes.
"""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit.models.operations import Symbols as Symbols
from dmmkit.models.protocols import Model

States = NDArray[np.floating]
"""Hidden states, one in each row."""


@runtime_checkable
class StatefulModel(Model, Protocol):
    """A model that exposes its hidden state.

    Its `predict` must accept a word exactly when `output` is positive after beginning at `start`
    and taking one `step` for each symbol.

    Examples
    --------
    >>> class EvenOnes:
    ...     alphabet = ("0", "1")
    ...
    ...     def start(self):
    ...         return np.ones(1)
    ...
    ...     def step(self, states, symbols):
    ...         return states * (1 - 2 * symbols[:, None])
    ...
    ...     def output(self, states):
    ...         return states[:, 0]
    ...
    ...     def predict(self, strings):
    ...         return np.array([word.count("1") % 2 == 0 for word in strings])
    >>> dmmkit.grid_machine(EvenOnes()).n_states
    2
    """

    def start(self) -> States:
        """Return the hidden state before any symbol, as a flat vector."""

    def step(self, states: States, symbols: Symbols) -> States:
        """Return each row's state after that row's symbol, leaving the arguments unchanged."""

    def output(self, states: States) -> States:
        """Return each row's score, which is positive to accept, or else a score for each class."""


@runtime_checkable
class BoundedStatefulModel(StatefulModel, Protocol):
    """A `StatefulModel` that can also bound its step and its output on boxes of states.

    A box is all the states between two opposite corners. The bounds must contain what `step` and
    `output` really return for every state in the box, rounding included: proofs trust them.

    Examples
    --------
    The bounds of a model whose step multiplies its state by 1 or -1:

    >>> def step_bounds(self, low, high, symbols):
    ...     flips = symbols[:, None] == 1
    ...     return np.where(flips, -high, low), np.where(flips, -low, high)
    >>> step_bounds(None, np.array([[0.5]]), np.array([[1.0]]), np.array([1]))
    (array([[-1.]]), array([[-0.5]]))
    """

    def step_bounds(self, low: States, high: States, symbols: Symbols) -> tuple[States, States]:
        """Return the corners of a box that holds the successors of each row's box and symbol."""

    def output_bounds(self, low: States, high: States) -> tuple[States, States]:
        """Return bounds on the scores of each row's box, in the shape that `output` gives."""
