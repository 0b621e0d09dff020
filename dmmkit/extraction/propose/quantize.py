"""Hypotheses from a grid over a recurrent network's hidden states.

The method is that of Giles et al. (1992) and Omlin and Giles (1996). Divide the range of every unit
into a few levels, and search breadth first from the start state. The first hidden state to land in
a cell of the grid stands for the whole cell, and its successors give the cell's transitions. Each
cell that is reached becomes a state, and costs one step of the network for each symbol.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.extraction import hidden
from dmmkit.extraction.propose.task import LearningTask
from dmmkit.models.answers import classes_of
from dmmkit.models.stateful import StatefulModel, States
from dmmkit.support.budget import Budget

_LEVELS = (2, 3, 5, 9, 17)
"""The grids to try, as cells per unit. After 2 they are odd, to keep the middle off a boundary."""
_MAX_CELLS = 4096
"""The usual cap on cells. It is far above most machines' sizes, since many cells merge into one."""
_CELL_WORK = 1000
"""The work, in about nanoseconds, of looking up one hidden state's cell."""


def hypotheses(task: LearningTask) -> Iterator[Automaton]:
    """Yield the machines of ever finer grids, until one fills the cap on cells."""
    model, budget = cast(StatefulModel, task.queries.model), task.queries.budget
    grid, max_cells = Grid.around(model), max(_MAX_CELLS, 2 * task.max_states)
    for levels in _LEVELS:
        machine, is_full = _explore(model, grid._replace(levels=levels), max_cells, budget)
        yield machine
        if is_full:
            return


def grid_machine(model: StatefulModel, levels: int = 2, max_cells: int = _MAX_CELLS) -> Automaton:
    """Guess a recurrent model's machine from a grid over its hidden states, with no testing.

    This is cheap enough to call during training. `extract` gives a machine with evidence.

    Parameters
    ----------
    model : StatefulModel
        A model that exposes its hidden state.
    levels : int
        Into how many equal parts the range of each unit is divided.
    max_cells : int
        The most cells to visit. Any further hidden state joins the nearest of them.

    Returns
    -------
    Automaton
        The minimal machine of the cells that can be reached.

    Examples
    --------
    >>> start, step, output = dmmkit.Program(), dmmkit.Program(1), dmmkit.Program(1)
    >>> _ = start.giving(start.add("lookup", arrays=[[[1.0]]]))
    >>> flips = [[[1.0]], [[-1.0]]]
    >>> _ = step.giving(step.add("affine", 0, arrays=[flips, [[0.0]]])), output.giving(0)
    >>> even_ones = dmmkit.computed_model(dmmkit.Computation(("0", "1"), output, start, step))
    >>> dmmkit.grid_machine(even_ones).n_states
    2
    """
    machine, _ = _explore(model, Grid.around(model, levels), max_cells, Budget())
    return machine


class Grid(NamedTuple):
    """Each unit has `levels` equal cells from `low` to `high`, and more of that size beyond."""

    low: float
    high: float
    levels: int

    @classmethod
    def around(cls, model: StatefulModel, levels: int = 1) -> "Grid":
        """Fit a grid to the hidden states that random strings reach.

        All units share one range, since a range of its own would magnify an idle unit's noise.
        """
        states = hidden.visited_states(model, np.random.default_rng(0))
        ends = np.array([states.min(initial=0), states.max(initial=0)], float)
        low, high = np.nan_to_num(ends, posinf=1e300, neginf=-1e300)
        margin = 0.01 * (high - low) + 1e-9  # This keeps saturated units off the boundary.
        return cls(low - margin, high + margin, levels)

    def cells(self, states: States) -> NDArray[np.int64]:
        """Return a 32-bit hash of each state's cell. A collision only makes the grid coarser."""
        places = np.floor((states - self.low) * (self.levels / (self.high - self.low)))
        places = np.nan_to_num(places).clip(-(2**20), 2**20).astype(np.int64)
        # A polynomial hash, with the multiplier of Knuth's 64-bit congruential generator.
        powers = np.cumprod(np.full(states.shape[1], 0x5851F42D4C957F2D, np.int64))
        return (places @ powers) >> 32


def _explore(
    model: StatefulModel, grid: Grid, max_cells: int, budget: Budget
) -> tuple[Automaton, bool]:
    """Return the minimal machine of the reachable cells, and whether they filled `max_cells`."""
    n_symbols, n_classes = len(model.alphabet), len(classes_of(model))
    number: dict[int, int] = {}  # The state for each pair of a cell and an answer.
    found: list[States] = []  # For each depth of the search, the hidden states of its new cells.
    table, outputs = [], []
    states, row_work = np.asarray(model.start())[None], hidden.step_work(model) + _CELL_WORK
    while True:
        budget.spend(hidden.CALL_WORK + len(states) * row_work)
        answers = hidden.state_answers(model, states)
        targets, fresh = np.full(len(states), -1), []
        for row, key in enumerate((n_classes * grid.cells(states) + answers).tolist()):
            if key not in number and len(number) < max_cells:
                number[key] = len(number)
                fresh.append(row)
            targets[row] = number.get(key, -1)
        found.append(states[fresh])
        outputs.append(answers[fresh])
        if (left_out := targets < 0).any():  # Past the cap, a state joins its nearest cell.
            budget.spend(int(left_out.sum()) * len(number) * (1 + states.shape[1] // 16))
            targets[left_out] = nearest(np.concatenate(found), states[left_out])
        table.append(targets)
        if not fresh:
            # The first entry is only the start state's number.
            transitions = np.concatenate(table[1:]).reshape(-1, n_symbols)
            machine = hidden.model_machine(model, transitions, np.concatenate(outputs))
            return machine, len(number) == max_cells
        rows, symbols = hidden.successors(len(fresh), n_symbols)
        states = model.step(found[-1][rows], symbols)


def nearest(centres: States, states: States) -> NDArray[np.intp]:
    """Return the nearest centre to each state, computing about a million distances at a time."""
    # The least |state - centre|² goes with the greatest state · centre - |centre|² / 2.
    half_norms = (centres * centres).sum(axis=1) / 2
    parts = np.array_split(states, 1 + len(states) * len(centres) // 2**20)
    return np.concatenate([(part @ centres.T - half_norms).argmax(axis=1) for part in parts])
