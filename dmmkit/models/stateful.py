"""Models that read a string one symbol at a time, and show their hidden state."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit.models.protocols import Model

States = NDArray[np.floating]
"""Hidden states, one in each row."""
Symbols = NDArray[np.integer]
"""Positions in the alphabet, one for each row of states."""


@runtime_checkable
class StatefulModel(Model, Protocol):
    """`predict` accepts a word when `output` is positive after a `step` for each symbol."""

    def start(self) -> States:
        """The hidden state before any symbol, as a flat vector."""

    def step(self, states: States, symbols: Symbols) -> States:
        """Each row's state after its own symbol. The arguments stay as they are."""

    def output(self, states: States) -> States:
        """A score for each row, positive to accept, or with other outputs one for each class."""


@runtime_checkable
class BoundedStatefulModel(StatefulModel, Protocol):
    """The same on boxes of states, which lets extraction prove what the model computes.

    Row `i` of `low` and of `high` are opposite corners of a box. Bounds must hold what `step` and
    `output` really return for every state in the box, so they allow for rounding.
    """

    def step_bounds(self, low: States, high: States, symbols: Symbols) -> tuple[States, States]:
        """For each box, one that holds all its states' successors on that row's symbol."""

    def output_bounds(self, low: States, high: States) -> tuple[States, States]:
        """For each box, bounds below and above on the scores of its states."""
