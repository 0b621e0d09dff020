"""Places for the states of a small machine, on a lattice, as one would draw it by hand.

The cost of a drawing counts long and slanting edges, crossings, edges that pass close to a state,
and steps from the start that lead leftwards. Many drawings are annealed side by side: a step
lifts one state and puts it down again, with the cost of every cell looked up in tables at once.
The best is then polished under a finer cost, which also knows of angles and of symmetry.
"""

import math
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing.layout.graph import Skeleton, distances

_QUICK_STATES = 10
"""So few are placed nearly as well by a quick search, which begins cooler."""
_QUICK, _THOROUGH = (20, 1.6), (40, 2.4)
"""Drawings, and the first heat."""
_MOST_SWEEPS, _QUICK_WORK = 26, 900
"""A sweep's work is the square of the states."""
_COLDEST = 0.4
_FINE_STATES = 18
"""With more, the lattice has no half rows and fewer drawings are tried, to keep it quick."""
_CROSSED_SPREAD = 1.3
"""Those also have many crossings, from which their labels need room to keep away."""
_ROW = 0.87
"""The height of a row: with it, half steps make equilateral triangles."""
_CROSSING, _GRAZING, _TOUCHING = 3.4, 0.75, 1000.0
_NARROW, _SYMMETRY = 4.0, 0.12

Cells = NDArray[np.intp]


def arranged(graph: Skeleton) -> list[complex]:
    """A point for each state, with neighbours about 1 apart."""
    n_states = len(graph.sizes)
    search = _Lattice(graph)
    quick = n_states <= _QUICK_STATES
    drawings, hottest = _QUICK if quick else _THOROUGH
    sweeps = min(_MOST_SWEEPS, _QUICK_WORK // n_states**2) if quick else _MOST_SWEEPS
    drawings = min(drawings, (640 if n_states <= _FINE_STATES else 280) // n_states)
    # numpy's generators take longer to import than a small machine takes to place.
    random, n_cells = Random(0), len(search.points)
    uniform = (np.frombuffer(random.randbytes(4 * drawings * n_cells), "<u2") + 0.5) / 2**16
    gumbel, size = -np.log(-np.log(uniform)), drawings * n_cells
    cells = (uniform[: drawings * n_states] * n_cells).astype(np.intp).reshape(drawings, -1)
    for heat in (*np.geomspace(hottest, _COLDEST, sweeps), 0):
        cells[-(drawings // 5) :] = cells[: drawings // 5]  # The best take the places of the worst.
        for state in range(n_states):
            noise = gumbel[random.randrange(size) :][:size].reshape(drawings, n_cells)
            cells[:, state] = (search.costs(cells, state) - heat * noise).argmin(axis=1)
        cells = cells[search.totals(cells).argsort(kind="stable")]
    points = search.points[search.polished(cells[0])]
    points = points * (1 if n_states <= _FINE_STATES else _CROSSED_SPREAD)
    upside_down = any(points[start].imag > points.imag.mean() + 0.1 for start in graph.starts)
    return (points.conj() if upside_down else points).tolist()


class _Lattice:
    def __init__(self, graph: Skeleton) -> None:
        n_states = len(graph.sizes)
        columns = 2 * min(n_states - 1, round(1.6 * math.sqrt(n_states))) + 1
        rows = 2 * math.ceil(1.12 * math.sqrt(n_states - 1)) + 1
        heights = np.arange(rows) / 2 if n_states <= _FINE_STATES else np.arange(rows // 2 + 2)
        self.points = (np.arange(columns)[:, None] / 2 + 1j * _ROW * heights).ravel()
        self._make_tables()
        pairs = sorted({(min(edge), max(edge)) for edge in graph.labels if edge[0] != edge[1]})
        self.edges = np.array(pairs, np.intp).reshape(-1, 2)
        spokes = [*pairs, *(pair[::-1] for pair in pairs)]
        angles = [(*p, q[1]) for p, q in combinations(spokes, 2) if p[0] == q[0]]
        self.angles = np.array(angles, np.intp).reshape(-1, 3).T
        self.lines = np.ones((n_states, n_states), np.int8)
        for source, target in graph.labels:
            self.lines[source, target] += (target, source) in graph.labels
        depth = distances(graph)
        onward = [(s, t) for s, t in graph.labels if 0 <= depth[s] < depth[t]]
        # Kinds of pairs: any two states, neighbours, neighbours in either order from the start.
        self.kinds = np.zeros((n_states, n_states), np.intp)
        for first, second in pairs:
            self.kinds[first, second] = self.kinds[second, first] = 1
        for source, target in onward:
            self.kinds[source, target], self.kinds[target, source] = 2, 3
        self.alone = np.zeros((n_states, len(self.points)))
        self.alone += 0.02 * self.points.real + 0.02 * abs(self.points - self.points.mean()).real
        self.alone[list(graph.starts)] += 5 * self.points.real
        self.views = [self._view(state) for state in range(n_states)]

    def _view(self, state: int) -> tuple[Cells, Cells, list[tuple[int, NDArray[np.float32]]]]:
        """The other states, the edges among them, and what each neighbour pays to cross."""
        rest = self.edges[(self.edges != state).all(axis=1)]
        crossing = np.float32(_CROSSING) * self.lines[*rest.T]
        neighbours = np.flatnonzero(self.kinds[state]).tolist()
        return (
            np.flatnonzero(np.arange(len(self.kinds)) != state),
            rest,
            [(other, self.lines[state, other] * crossing) for other in neighbours],
        )

    def _make_tables(self) -> None:
        step = self.points - self.points[:, None]
        length = abs(step)
        near = _TOUCHING * (length < 0.85) + 0.15 * (length < 0.95) * (step.real != 0)
        slant = np.where(step.imag == 0, 0, np.where(step.real == 0, 0.22, 0.33))
        joined = near + slant + 0.55 * length + 0.12 * length**2
        backward = 0.45 * (step.real < 0) + 0.12 * (step.real == 0) + 0.01 * (step.imag < 0)
        self.pair = np.array([near, joined, joined + backward, joined + backward.T])
        # Index [a, b, c]: where c lies in the frame of the segment from a to b.
        vectors = np.stack([step.real, step.imag], axis=1).astype(np.float32)
        ahead = (vectors / np.maximum(length, 1e-9, dtype=np.float32)[:, None]).swapaxes(1, 2)
        along, aside = ahead @ vectors, (ahead[..., ::-1] * np.array([-1, 1], np.float32)) @ vectors
        self.side = (aside > 1e-3).view(np.int8) - (aside < -1e-3).view(np.int8)
        between = (along > 0.1) & (along < (length - 0.1).astype(np.float32)[:, :, None])
        offset = abs(aside)
        # An edge straight through a state can arch over it; one that just misses it looks wrong.
        self.grazing = between * (np.uint8(3) * (offset < 0.5) + np.uint8(2) * (offset < 0.4))
        self.grazing += between * np.uint8(3) * ((offset > 1e-3) & (offset < 0.33))
        self.grazed = np.ascontiguousarray(self.grazing.transpose(0, 2, 1))

    def costs(self, cells: Cells, state: int) -> NDArray[np.float64]:
        """For each drawing and each cell, what it costs to put the state there."""
        others, rest, neighbours = self.views[state]
        placed = cells[:, others]
        cost = self.alone[state] + self.pair[self.kinds[others, state], placed].sum(axis=1)
        a, b = cells[:, rest[:, 0]], cells[:, rest[:, 1]]
        grazing = self.grazing[a, b].sum(axis=1, dtype=np.int16)
        side = self.side[a, b]
        for neighbour, lines in neighbours:
            fixed = cells[:, neighbour, None]
            grazing += self.grazed[fixed, placed].sum(axis=1, dtype=np.int16)
            parted = side * self.side[a, b, fixed][..., None] < 0
            parting = self.side[fixed, a] * self.side[fixed, b] < 0
            cost += lines @ (parted & parting).astype(np.float32)
        return cost + _GRAZING * grazing

    def polished(self, drawing: Cells) -> Cells:
        """Twice over, move each state to the best of the cells that the coarse cost favours."""
        for state in [*range(len(drawing))] * 2:
            tries = self.costs(drawing[None], state)[0].argsort(kind="stable")[:12]
            options = np.tile(drawing, (len(tries) + 1, 1))
            options[1:, state] = tries
            drawing = options[self.totals(options).argmin()]
        return drawing

    def totals(self, cells: Cells) -> NDArray[np.float64]:
        """The whole cost of each drawing, with the finer terms."""
        states = np.arange(cells.shape[1])
        first, second = np.triu_indices(len(states), 1)
        total = self.alone[states, cells].sum(axis=1)
        total += self.pair[self.kinds[first, second], cells[:, first], cells[:, second]].sum(axis=1)
        a, b = cells[:, self.edges[:, 0], None], cells[:, self.edges[:, 1], None]
        total += 1.3 * _GRAZING * self.grazing[a, b, cells[:, None]].sum(axis=(1, 2))
        parts = self.side[a, b, a.swapaxes(1, 2)] * self.side[a, b, b.swapaxes(1, 2)] < 0
        # A crossing is worse on a pair of edges, and on a short one, whose label it crowds.
        short = abs(self.points[a] - self.points[b])[..., 0] < 1.2
        harm = self.lines[*self.edges.T] - 0.5 + 0.35 * short
        total += _CROSSING * ((parts & parts.swapaxes(1, 2)).sum(axis=2) * harm).sum(axis=1)
        places = self.points[cells]
        corner, *ends = self.angles
        one, other = (places[:, end] - places[:, corner] for end in ends)
        angle = abs(np.angle(one * other.conj(), deg=True))
        angle -= sum(14 * (self.lines[corner, end] - 1) for end in ends)  # Two-way edges bulge.
        total += _NARROW * ((1 - angle / 42).clip(0, 1) ** 2).sum(axis=1)
        return total - _SYMMETRY * _mirrored(places)


def _mirrored(places: NDArray[np.complex128]) -> NDArray[np.intp]:
    """How many states have a mirror image, about the level or the upright axis."""
    xs, ys = (
        part - (part.min(1) + part.max(1))[:, None] / 2 for part in (places.real, places.imag)
    )
    images = np.array([xs - 1j * ys, 1j * ys - xs])
    return (
        (abs(images[..., None] - (xs + 1j * ys)[:, None]) < 1e-6)
        .any(axis=3)
        .sum(axis=2)
        .max(axis=0)
    )
