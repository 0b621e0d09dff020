"""A machine from a grid over the hidden states (Giles et al. 1992; Omlin and Giles 1996).

Search breadth first from the start state. The first hidden state to land in a cell stands for the
whole cell, and its successors give the cell's transitions. The machine is a guess, to be proved
or tested.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.extraction import hidden
from dmmkit.extraction.propose.proposal import Inquiry
from dmmkit.models.answers import classes_of
from dmmkit.models.stateful import StatefulModel, States
from dmmkit.support.budget import Budget

_LEVELS = (2, 3, 5, 9, 17)
"""Cells along each unit. Odd counts keep the middle of the range off a boundary."""
_FEW_CELLS, _CELLS = 512, 4096
"""A network that was not trained to be hard fills every grid, and the few show that soon."""
_CELL_WORK = 1000


def on_finer_grids(inquiry: Inquiry) -> Iterator[Automaton]:
    model = cast(StatefulModel, inquiry.queries.model)
    grid = Grid.around(model)
    for cells in (_FEW_CELLS, max(_CELLS, 2 * inquiry.max_states)):
        for levels in _LEVELS:
            machine, full = quantized(
                model, grid._replace(levels=levels), cells, inquiry.queries.budget
            )
            yield machine
            if full:
                break
        else:
            return


def grid_machine(model: StatefulModel, levels: int = 2, max_cells: int = _CELLS) -> Automaton:
    """A quick guess at a model's minimal machine, with no evidence."""
    return quantized(model, Grid.around(model, levels), max_cells, Budget())[0]


class Grid(NamedTuple):
    """Equal cells between `low` and `high` along every unit, and more of that size beyond."""

    low: float
    high: float
    levels: int

    @classmethod
    def around(cls, model: StatefulModel, levels: int = 1) -> "Grid":
        """One range serves all units: a unit's own would magnify the drift of an idle one."""
        states = np.concatenate(list(hidden.walks(model, np.random.default_rng(0))))
        ends = np.array([states.min(initial=0), states.max(initial=0)], float)
        low, high = np.nan_to_num(ends, posinf=1e300, neginf=-1e300)
        margin = 0.01 * (high - low) + 1e-9
        return cls(low - margin, high + margin, levels)

    def cells(self, states: States) -> NDArray[np.int64]:
        """A 32-bit hash of each state's cell. Cells that collide only make the grid coarser."""
        places = np.floor((states - self.low) * (self.levels / (self.high - self.low)))
        places = np.nan_to_num(places).clip(-(2**20), 2**20).astype(np.int64)
        return places @ _hash_factors(states.shape[1]) >> 32


def _hash_factors(units: int) -> NDArray[np.int64]:
    return np.cumprod(np.full(units, 0x5851F42D4C957F2D, np.int64))


def quantized(
    model: StatefulModel, grid: Grid, max_cells: int, budget: Budget
) -> tuple[Automaton, bool]:
    """The machine of the cells reached, and whether some past `max_cells` joined their nearest."""
    n_symbols, n_classes = len(model.alphabet), len(classes_of(model))
    number: dict[int, int] = {}
    found: list[States] = []
    table, outputs = [], []
    states, row_work = np.asarray(model.start())[None], hidden.step_work(model) + _CELL_WORK
    while True:
        budget.spend(hidden.CALL_WORK + len(states) * row_work)
        verdicts = hidden.state_answers(model, states)
        targets, fresh = np.full(len(states), -1), []
        for row, key in enumerate((n_classes * grid.cells(states) + verdicts).tolist()):
            if key not in number and len(number) < max_cells:
                number[key] = len(number)
                fresh.append(row)
            targets[row] = number.get(key, -1)
        found.append(states[fresh])
        outputs.append(verdicts[fresh])
        if (left_out := targets < 0).any():
            budget.spend(int(left_out.sum()) * len(number) * (1 + states.shape[1] // 16))
            targets[left_out] = nearest(np.concatenate(found), states[left_out])
        table.append(targets)
        if not fresh:
            transitions = np.concatenate(table[1:]).reshape(-1, n_symbols)
            machine = hidden.model_machine(model, transitions, np.concatenate(outputs))
            return machine, len(number) == max_cells
        rows, symbols = hidden.successors(len(fresh), n_symbols)
        states = model.step(found[-1][rows], symbols)


def nearest(centres: States, states: States) -> NDArray[np.intp]:
    half_norms = (centres * centres).sum(axis=1) / 2
    parts = np.array_split(states, 1 + len(states) * len(centres) // 2**20)
    return np.concatenate([(part @ centres.T - half_norms).argmax(axis=1) for part in parts])
