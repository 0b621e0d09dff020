"""Places for the states of a small machine on a grid, as one would draw it by hand.

The cost of a drawing counts long and slanting edges, crossings, edges that graze a state, and steps
away from the start that lead leftwards. Simulated annealing lowers it for many drawings side by
side: a move lifts one state, works out what every cell would cost it, and puts it down in a cheap
one. The geometry is looked up in tables, whose size is the cube of the number of cells.
A place is a complex number x + yj, with y pointing down.
"""

import math
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing.layout.graph import Floats, SizedGraph

Cells = NDArray[np.intp]  # A row for each drawing, which holds the number of each state's cell.

_DRAWINGS = 20  # More drawings, like more sweeps, trade time for a better chance of a good one.
_SWEEPS = 12  # In a sweep, each state is moved once.
_SURVIVORS = 4  # After a sweep, copies of so many of the best drawings replace the worst.
_HOTTEST = 1.6  # The first temperature, at which a state often takes on a crossing.
_COLDEST = 0.4  # The last above 0, at which it may still slant an edge. Two sweeps at 0 follow.
_ROW_HEIGHT = math.sqrt(3) / 2  # Cells are half a row or a column apart, so triangles are even.
_CLOSEST = 0.85  # Just under a row's height. Two states must not stand closer than this.
_GRAZING_GAP = 0.5  # An edge that passes closer than this to a state seems to touch it.
_TINY = 1e-3  # A smaller distance is only rounding.

# The costs. They say how much one flaw matters beside another, and were set by eye.
_OVERLAP = 1000.0
_CROSSING = 3.4  # For each pair of arrows. It is worth several long edges to avoid one.
_GRAZING = 3.5  # For each edge that seems to touch a state that is not its own.
_LENGTH = 0.55  # For each unit of an edge's length.
_SQUARED_LENGTH = 0.12  # This makes two middling edges better than a short and a long one.
_UPRIGHT = 0.22  # Beyond its length, an upright edge costs this, and a level one nothing.
_SLANTING = 0.33
_LEFTWARD = 0.45  # Readers expect a machine to run left to right. Up or down costs a quarter.
_START_INDENT = 5.0  # For each column to the left of a start state.


def on_grid(graph: SizedGraph) -> list[complex]:
    """A place for each state, with neighbours about 1 apart."""
    costs, states = _Costs(graph), range(graph.n_states)
    random = Random(0)  # numpy's generators take longer to import than the whole search takes.
    n_cells, drawings = len(costs.grid.points), np.arange(_DRAWINGS)
    cells = np.array([random.choices(range(n_cells), k=graph.n_states) for _ in drawings])
    for temperature in (*np.geomspace(_HOTTEST, _COLDEST, _SWEEPS), 0, 0):
        cells[-_SURVIVORS:] = cells[:_SURVIVORS]  # The drawings are sorted, with the best first.
        totals = np.zeros(_DRAWINGS)  # What each drawing's moves cost, as a rough score for it.
        for state in states:
            cost = costs.of_each_cell(cells, state)
            cells[:, state] = (cost - temperature * _gumbel_noise(cost, random)).argmin(axis=1)
            totals += cost[drawings, cells[:, state]]
        cells = cells[totals.argsort(kind="stable")]
    points = costs.grid.points[cells[0]]
    if any(points[start].imag > points.imag.mean() + 0.1 for start in graph.starts):
        points = points.conj()  # The start looks best at the top.
    return points.tolist()


def _gumbel_noise(cost: Floats, random: Random) -> Floats:
    """Subtract T times this, and a cell's chance of being the cheapest goes as exp(-cost / T)."""
    # Each two random bytes give a uniform number that is strictly between 0 and 1.
    uniform = (np.frombuffer(random.randbytes(2 * cost.size), "<u2") + 0.5) / 2**16
    return -np.log(-np.log(uniform)).reshape(cost.shape)


@cache
class _Grid:
    """The cells for a number of states, and tables of the geometry of any two or three of them."""

    def __init__(self, n_states: int) -> None:
        # The grid is wider than high, like a page, and has room to spare.
        width = min(n_states - 1, round(1.6 * math.sqrt(n_states)))
        height = math.ceil(math.sqrt(n_states - 1))
        across, down = np.arange(2 * width + 1) / 2, np.arange(2 * height + 1) / 2
        self.points = (across[:, None] + 1j * _ROW_HEIGHT * down).ravel()

        # These three costs are indexed [a, b], for a state in cell a and one in cell b.
        step = self.points - self.points[:, None]  # The vector from a to b.
        length = abs(step)
        self.overlap = _OVERLAP * (length < _CLOSEST)
        slant = np.select([step.imag == 0, step.real == 0], [0, _UPRIGHT], _SLANTING)
        self.edge = slant + _LENGTH * length + _SQUARED_LENGTH * length**2
        self.leftward = _LEFTWARD * np.select([step.real < 0, step.real == 0], [1, 0.25])

        # The rest are indexed [a, b, c], for cell c as seen from the segment from a to b. Turn the
        # plane about a until b lies straight to its right. Then c's x is how far it is `along` the
        # segment, and its y how far `aside`. Multiplying by exp(-1j * angle) undoes that angle.
        turn = np.exp(-1j * np.angle(step)).astype(np.complex64)
        turned = turn[:, :, None] * step[:, None, :].astype(np.complex64)
        along, aside = turned.real, turned.imag
        self.side = np.subtract(aside > _TINY, aside < -_TINY, dtype=np.int8)
        """This is 1 or -1 for the two sides of the segment, and 0 on its line."""
        is_between = (along > _TINY) & (along < length[:, :, None] - _TINY)
        self.grazes = is_between & (abs(aside) < _GRAZING_GAP)
        """Whether an edge from a to b would seem to touch a state in c."""


class _FixedEdges(NamedTuple):
    """The edges that stay where they are while one state is moved, in every drawing."""

    begins: Cells  # The cell at one end, indexed [drawing, edge],
    ends: Cells  # and that at the other.
    sides: NDArray[np.int8]  # On which side of the edge a cell lies: [drawing, edge, cell].


class _Costs:
    """The costs of moving a state of one graph. Indexing a table by `Cells` serves all drawings.

    For example, `grid.overlap[cells]` is indexed [drawing, state, cell], and its sum over axis 1
    says for each drawing what each cell would cost in overlaps.
    """

    def __init__(self, graph: SizedGraph) -> None:
        self.graph, self.grid = graph, _Grid(graph.n_states)
        self.pairs = np.array(graph.neighbours, np.intp).reshape(-1, 2)  # The states of each edge.
        # How many arrows join two states: none, one, or one each way. Loops are left out.
        self.arrows = np.zeros((graph.n_states, graph.n_states), np.float32)
        for source, target in graph.links:
            self.arrows[source, target] += 1
            self.arrows[target, source] += 1

    def of_each_cell(self, cells: Cells, state: int) -> Floats:
        """What it would cost to move a state, indexed [drawing, the cell that it moves to]."""
        grid, depths = self.grid, self.graph.depths  # A depth counts the edges from the start.
        other_states = np.delete(cells, state, axis=1)
        cost = grid.overlap[other_states].sum(axis=1)
        if state in self.graph.starts:
            cost += _START_INDENT * grid.points.real
        firsts, seconds = self.pairs[(self.pairs != state).all(axis=1)].T
        begins, ends = cells[:, firsts], cells[:, seconds]
        fixed = _FixedEdges(begins, ends, sides=grid.side[begins, ends])
        crossing_costs = _CROSSING * self.arrows[firsts, seconds]  # One for each fixed edge.
        # The fixed edges may graze the state, and its own edges may graze the other states.
        grazings = grid.grazes[begins, ends].sum(axis=1, dtype=np.int8)
        for neighbour in np.flatnonzero(self.arrows[state]):
            anchor = cells[:, neighbour]  # The edge will run from there to the new cell.
            cost += grid.edge[anchor]
            if depths[neighbour] < depths[state]:
                cost += grid.leftward[anchor]
            elif depths[neighbour] > depths[state]:
                cost += grid.leftward.T[anchor]
            grazings += grid.grazes[anchor[:, None], :, other_states].sum(axis=1, dtype=np.int8)
            cost += self.arrows[state, neighbour] * crossing_costs @ self._crosses(anchor, fixed)
        return cost + _GRAZING * grazings

    def _crosses(self, anchor: Cells, fixed: _FixedEdges) -> NDArray[np.bool_]:
        """Whether an edge from the anchor to a cell crosses a fixed edge: [drawing, edge, cell].

        Two segments cross if each has the other's ends on opposite sides, whose product is -1.
        """
        side, anchor = self.grid.side, anchor[:, None]
        anchor_sides = side[fixed.begins, fixed.ends, anchor][..., None]
        parts_new_edge = fixed.sides * anchor_sides < 0
        # We want side[anchor, cell, end], with the cell as the last axis. Swapping two indices
        # only flips the sign, and the two flips cancel in the product.
        parts_fixed_edge = side[anchor, fixed.begins] * side[anchor, fixed.ends] < 0
        return parts_new_edge & parts_fixed_edge
