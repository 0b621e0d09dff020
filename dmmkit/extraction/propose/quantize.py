"""A machine from a grid over the hidden states (Giles et al. 1992; Omlin and Giles 1996).

Search breadth first from the start state. The first hidden state to land in a cell stands for the
whole cell, and its successors give the cell's transitions. The machine is a guess, to be proved
or tested.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.models.stateful import StatefulModel, States, Symbols

_WALKS, _WALK_LENGTH = 32, 24


class Grid(NamedTuple):
    """Equal cells between `low` and `high` along every unit, and more of that size beyond."""

    low: float
    high: float
    levels: int

    @classmethod
    def around(cls, model: StatefulModel, seed: int, levels: int = 1) -> "Grid":
        """One range serves all units: a unit's own would magnify the drift of an idle one."""
        states = np.concatenate(list(walks(model, np.random.default_rng(seed))))
        low, high = np.nan_to_num(np.array([states.min(initial=0), states.max(initial=0)], float))
        margin = 0.01 * (high - low) + 1e-9
        return cls(low - margin, high + margin, levels)

    def cells(self, states: States) -> NDArray[np.int64]:
        """A 32-bit hash of each state's cell. Cells that collide only make the grid coarser."""
        places = np.floor((states - self.low) * (self.levels / (self.high - self.low)))
        places = np.nan_to_num(places).clip(-(2**20), 2**20).astype(np.int64)
        return places @ _hash_factors(states.shape[1]) >> 32


def _hash_factors(units: int) -> NDArray[np.int64]:
    return np.cumprod(np.full(units, 0x5851F42D4C957F2D, np.int64))


def successors(count: int, n_symbols: int) -> tuple[NDArray[np.intp], Symbols]:
    """Every pair of a row and a symbol, in the order of a transition table."""
    return np.divmod(np.arange(count * n_symbols), n_symbols)


def walks(model: StatefulModel, rng: np.random.Generator, count: int = _WALKS) -> Iterator[States]:
    """The hidden states after each symbol of some random strings, the start state first."""
    states = np.tile(model.start(), (count, 1))
    yield states[:1]
    for symbols in rng.integers(len(model.alphabet), size=(_WALK_LENGTH, count)):
        yield (states := model.step(states, symbols))


def grid_machine(model: StatefulModel, levels: int = 2, max_cells: int = 4096) -> Automaton:
    """A quick guess at a model's minimal machine, with no evidence. No clock bears on it."""
    return minimize(quantized(model, Grid.around(model, 0, levels), max_cells, lambda: None))


def quantized(
    model: StatefulModel, grid: Grid, max_cells: int, check_time: Callable[[], Any]
) -> Automaton:
    """A state for each cell that is reached. Past `max_cells`, new cells join their nearest."""
    n_symbols = len(model.alphabet)
    number: dict[int, int] = {}
    found: list[States] = []
    table, accepting = [], []
    states = np.asarray(model.start())[None]
    while True:
        check_time()
        verdicts = np.asarray(model.output(states)) > 0
        targets, fresh = np.full(len(states), -1), []
        for row, key in enumerate((2 * grid.cells(states) + verdicts).tolist()):
            if key not in number and len(number) < max_cells:
                number[key] = len(number)
                fresh.append(row)
            targets[row] = number.get(key, -1)
        found.append(states[fresh])
        accepting.append(verdicts[fresh])
        if (left_out := targets < 0).any():
            targets[left_out] = nearest(np.concatenate(found), states[left_out])
        table.append(targets)
        if not fresh:
            transitions = np.concatenate(table[1:]).reshape(-1, n_symbols)
            return Automaton(transitions, np.concatenate(accepting), 0, model.alphabet)
        rows, symbols = successors(len(fresh), n_symbols)
        states = model.step(found[-1][rows], symbols)


def nearest(centres: States, states: States) -> NDArray[np.intp]:
    half_norms = (centres * centres).sum(axis=1) / 2
    parts = np.array_split(states, 1 + len(states) * len(centres) // 2**20)
    return np.concatenate([(part @ centres.T - half_norms).argmax(axis=1) for part in parts])
