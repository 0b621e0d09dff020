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
        """Return the hidden state before any symbol.

        Returns
        -------
        ndarray of shape (units,)

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> model = dmmkit.make_learner("rnn", hidden=3).fit(sample, 0)
        >>> model.start().ndim
        1
        """

    def step(self, states: States, symbols: Symbols) -> States:
        """Advance each hidden state by one symbol, leaving the arguments unchanged.

        Parameters
        ----------
        states : ndarray of shape (rows, units)
            A hidden state in each row.
        symbols : ndarray of shape (rows,)
            The symbol that each row reads, as a position in the alphabet.

        Returns
        -------
        ndarray of shape (rows, units)
            The next hidden states.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> model = dmmkit.make_learner("rnn", hidden=3).fit(sample, 0)
        >>> len(model.step(np.tile(model.start(), (2, 1)), np.array([0, 1])))
        2
        """

    def output(self, states: States) -> States:
        """Score each hidden state.

        Parameters
        ----------
        states : ndarray of shape (rows, units)
            A hidden state in each row.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            A score that is positive to accept or, with other outputs, a score for each class.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> model = dmmkit.make_learner("rnn", hidden=3).fit(sample, 0)
        >>> model.output(model.step(model.start()[None], np.array([1]))) > 0
        array([ True])
        """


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
        """Bound the successors of each box.

        Parameters
        ----------
        low, high : ndarray of shape (boxes, units)
            The lowest and the highest corner of each box.
        symbols : ndarray of shape (boxes,)
            The symbol that each box reads, as a position in the alphabet.

        Returns
        -------
        low, high : ndarray of shape (boxes, units)
            The corners of boxes that contain all the successors.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> network = dmmkit.make_learner("rnn").fit(sample, 0).computation()
        >>> model = dmmkit.computed_model(network)
        >>> state = model.start()[None]
        >>> low, high = model.step_bounds(state - 0.1, state + 0.1, np.array([1]))
        >>> bool((low <= model.step(state, np.array([1]))).all())
        True
        """

    def output_bounds(self, low: States, high: States) -> tuple[States, States]:
        """Bound the scores of each box.

        Parameters
        ----------
        low, high : ndarray of shape (boxes, units)
            The lowest and the highest corner of each box.

        Returns
        -------
        low, high : ndarray
            Lower and upper bounds on the scores, in the shape that `output` gives.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> network = dmmkit.make_learner("rnn").fit(sample, 0).computation()
        >>> model = dmmkit.computed_model(network)
        >>> state = model.start()[None]
        >>> model.output_bounds(state - 0.1, state + 0.1)[0] <= model.output(state)
        array([ True])
        """
