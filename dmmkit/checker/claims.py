"""What it means for a model to agree with a machine, and the proof of that for two automata.

Here a machine is a `MooreTable`, and its outputs are positions in the model's list of classes. A
network agrees with it if its scores give the machine's output after every string. A *certificate*
is the evidence for that, which an untrusted search has found.

Every condition that the checker tests goes through `require`, with a reason of its own. The tests
hold a forged certificate for each reason.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bounds = tuple[Reals, Reals]
"""A lower and an upper bound on each number."""
Spend = Callable[[float], None]
"""A function that is told the size of each piece of work, and may stop the check by raising."""

FREE = -1
"""An output that is left unspecified, or a place in a window that may hold any symbol."""
FOREIGN = -2
"""An output of the machine that is not among the model's classes, so that nothing matches it."""


class Refusal(Exception):
    """The certificate does not prove its claim. `word` is where it failed, if that is known."""

    def __init__(self, reason: str, word: Sequence[int] | None = None) -> None:
        super().__init__(reason)
        self.word = word


def require(holds: bool | np.bool_ | Flags, reason: str, word: Sequence[int] | None = None) -> None:
    """Refuse the certificate unless the condition holds, in every element if it is an array."""
    if not np.asarray(holds).all():
        raise Refusal(reason, word)


def in_range(array: Integers, shape: tuple[int, ...], start: int, stop: float) -> bool:
    """Whether the array has this shape, and each element is at least `start` and below `stop`."""
    return array.shape == shape and bool(((array >= start) & (array < stop)).all())


class MooreTable(NamedTuple):
    """A machine that starts in state 0, with a row of next states and an output for each state."""

    transitions: Integers
    outputs: Integers

    def check(self, n_symbols: int, n_classes: int) -> None:
        count = max(self.outputs.size, 1)  # So a table with no state has the wrong shape.
        are_outputs = in_range(self.outputs, (count,), start=FOREIGN, stop=n_classes)
        require(are_outputs, "a table's outputs are malformed")
        are_states = in_range(self.transitions, (count, n_symbols), 0, count)
        require(are_states, "a table's transitions are malformed")


def surely_gives(scores: Bounds, wanted: Integers, signs: Flags | None) -> Flags:
    """For each row, whether all scores within the bounds give the class that is wanted.

    With `signs`, class c is given when exactly the scores marked in row c are positive. Otherwise
    the largest score wins, and a single score gives class 1 if it is positive and else class 0.
    """
    low, high = scores
    require(low <= high, "a score's bounds are not numbers in order")
    if signs is None and low.shape[1] == 1:
        signs = np.array([[False], [True]])
    possible = (wanted >= 0) & (wanted < (low.shape[1] if signs is None else len(signs)))
    if signs is None:  # The wanted score's lower bound must exceed every other's upper bound.
        winner = np.arange(low.shape[1]) == wanted[:, None]
        holds = np.where(winner, low, np.inf).min(1) > np.where(winner, -np.inf, high).max(1)
    else:
        holds = np.where(signs[np.where(possible, wanted, 0)], low > 0, high <= 0).all(axis=1)
    return (holds & possible) | (wanted == FREE)


def check_pairs(model: MooreTable, machine: MooreTable, pairs: Integers) -> None:
    """Check that two automata agree, given a row for each pair of states that a string reaches.

    By induction on the string, it is enough that the pairs include the two starts, that every
    symbol takes a pair to a pair, and that each pair has one output. The tables have been checked.
    """
    ours, theirs = pairs.T
    count, shape = len(machine.outputs), (len(pairs),)
    exist = in_range(ours, shape, 0, len(model.outputs)) and in_range(theirs, shape, 0, count)
    require(exist, "a pair names a state that does not exist")
    listed = ours * count + theirs  # One number for each pair. That of the two starts is 0.
    reached = model.transitions[ours] * count + machine.transitions[theirs]
    require(0 in listed, "the pair of start states is left out")
    require(np.isin(reached, listed), "a pair of states that is reached is left out")
    wanted = machine.outputs[theirs]
    same = (model.outputs[ours] == wanted) & (wanted != FOREIGN)
    require(same | (wanted == FREE), "two paired states' outputs differ")
