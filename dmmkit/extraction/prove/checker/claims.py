"""What it means to agree with a machine, and the plainest proof of it: pairs of states."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Whole = NDArray[np.int64]
Bounds = tuple[Reals, Reals]
Spend = Callable[[float], None]
"""It hears of each piece of work, and may stop the check by raising."""

FREE = -1
"""A state's output that is not asked for, or a window's place that may hold any symbol."""


class Refusal(Exception):
    def __init__(self, reason: str, word: Sequence[int] | None = None) -> None:
        super().__init__(reason)
        self.word = word
        """Symbols on which the check failed, where it knows them."""


def require(holds: bool | int | np.bool_ | NDArray[np.bool_], reason: str) -> None:
    if not np.all(holds):
        raise Refusal(reason)


class MooreTable(NamedTuple):
    """A machine that starts in state 0. Outputs are positions in the network's classes."""

    transitions: Whole
    outputs: Whole

    def checked(self, n_symbols: int) -> "MooreTable":
        table, count = self.transitions, len(self.outputs)
        fits = count and self.outputs.ndim == 1 and table.shape == (count, n_symbols)
        require(fits and (table >= 0) & (table < count), "the machine's table is malformed")
        return self


def settled(scores: Bounds, wanted: Whole, signs: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    """For each row, whether all scores within the bounds give the output that is wanted."""
    low, high = scores
    require(low <= high, "a score's bounds are not numbers in order")
    if signs is None and low.shape[1] == 1:
        signs = np.array([[False], [True]])
    known = (wanted >= 0) & (wanted < (low.shape[1] if signs is None else len(signs)))
    if signs is None:
        winner = np.arange(low.shape[1]) == wanted[:, None]
        holds = np.where(winner, low, np.inf).min(1) > np.where(winner, -np.inf, high).max(1)
    else:
        holds = np.where(signs[wanted * known], low > 0, high <= 0).all(axis=1)
    return (holds & known) | (wanted == FREE)


def check_pairs(model: MooreTable, machine: MooreTable, pairs: Whole) -> None:
    """For a model that is an automaton: these pairs of states hold the start, and are closed."""
    n_symbols = model.transitions.shape[-1]
    own, other = pairs.T
    count = len(machine.checked(n_symbols).outputs)
    require(
        (pairs >= 0) & (pairs < [len(model.checked(n_symbols).outputs), count]), "no such state"
    )
    reached = model.transitions[own] * count + machine.transitions[other]
    require(np.isin(np.append(reached, 0), own * count + other), "a pair of states is left out")
    wanted = machine.outputs[other]
    require((model.outputs[own] == wanted) | (wanted == FREE), "two paired states' outputs differ")
