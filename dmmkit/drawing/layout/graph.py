"""What a layout algorithm is given, what it returns, and the geometry that all of them share.

A point or a size is a complex number x + yj, in typographic points, with y pointing down.
All states have one outline: a circle or, if it is wider than high, a box with round ends.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Edge = tuple[int, int]
Node = TypeVar("Node")
Points = NDArray[np.complex128]
Floats = NDArray[np.float64]

START_ARROW = 24  # The length of the arrow that marks a start state.


@dataclass
class SizedGraph:
    """A graph on the states 0, 1, 2, …, with the room that its states and its labels take."""

    n_states: int
    state_size: complex
    label_sizes: dict[Edge, complex]
    starts: Sequence[int]
    file_places: Sequence[complex]  # Where the machine's file puts each state, if it does.
    windows: Sequence[str]  # In a de Bruijn graph, the recent bits that each state stands for.
    path: Sequence[int]  # The states of a word's path, if the graph is cut down to those near it.

    def __post_init__(self) -> None:
        self.edges = list(self.label_sizes)
        self.links = [(source, target) for source, target in self.edges if source != target]
        self.neighbours = sorted({(min(link), max(link)) for link in self.links})
        found = distances(self.starts, lambda state: (t for s, t in self.links if s == state))
        self.depths = [found.get(state, math.inf) for state in range(self.n_states)]
        """For each state, the fewest edges that lead to it from a start; infinite if none do."""
        self.by_depth = sorted(range(self.n_states), key=self.depths.__getitem__)


class Route(NamedTuple):
    """The curve of an edge, as the points of cubic Bézier pieces, and the place of its label."""

    points: Sequence[complex]
    label_centre: complex  # Until the label is placed, this is where it should be near.
    bend: float | None = None
    """The degrees by which an arc sets out to the left; 0 for a loop, and None for a free curve."""
    along: float = 0.5  # How far along the edge the label stands, from 0 to 1.
    side: int = 1  # The label is to the left of the edge (1), to its right (-1) or on it (0).


class Layout(NamedTuple):
    centres: Sequence[complex]
    routes: dict[Edge, Route]
    start_arrows: dict[int, complex]  # For each start, the direction from which its arrow comes.


def distances(
    starts: Iterable[Node],
    successors: Callable[[Node], Iterable[Node]],
    radius: float = math.inf,
    most: int | None = None,
) -> dict[Node, int]:
    """Search breadth first for up to `most` nodes within `radius` steps, and give their steps."""
    found = dict.fromkeys(starts, 0)
    queue = list(found)
    for node in queue:
        if found[node] == radius or (most and len(queue) >= most):
            break
        for other in successors(node):
            if other not in found:
                found[other] = found[node] + 1
                queue.append(other)
    return {node: found[node] for node in queue[:most]}


def to_outline(size: complex, direction: complex) -> complex:
    """The vector from a state's centre to its outline, in a direction of length 1."""
    radius, straight = size.imag / 2, (size.real - size.imag) / 2
    across, down = abs(direction.real), abs(direction.imag)
    if radius * across <= straight * down:  # It meets the straight top or bottom.
        return direction * radius / down
    # Otherwise it meets a round end, which is a circle whose centre is `straight` to the side.
    return direction * (straight * across + math.sqrt(radius**2 - (straight * down) ** 2))


def unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


@lru_cache(maxsize=256)
def bezier_matrix(count: int) -> Floats:
    """The matrix that turns a cubic curve's four control points into `count` points on it."""
    times = np.linspace(0, 1, count)[:, None]
    # The columns are the Bernstein polynomials (1-t)³, 3t(1-t)², 3t²(1-t) and t³.
    return np.array([1, 3, 3, 1]) * times ** np.arange(4) * (1 - times) ** np.arange(3, -1, -1)


def box_gaps(boxes: Points, size: complex, others: Points, sizes: Points | complex = 0j) -> Floats:
    """The gap from each box to each other box or point, on a new last axis. Places are centres."""
    half = (size + sizes) / 2
    across = abs(boxes.real[..., None] - others.real) - half.real
    down = abs(boxes.imag[..., None] - others.imag) - half.imag
    return np.sqrt(np.maximum(across, 0) ** 2 + np.maximum(down, 0) ** 2)


def state_gaps(boxes: Points, size: complex, centres: Points, state_size: complex) -> Floats:
    """The distance from each box to each state's outline. It is negative where they overlap."""
    straight_part = state_size.real - state_size.imag
    return box_gaps(boxes, size, centres, straight_part) - state_size.imag / 2


def in_reach(points: Points, around: Points, reach: float) -> NDArray[np.bool_]:
    """Which points lie within `reach` of the box round some others, and so could matter to them."""
    across = (points.real > around.real.min() - reach) & (points.real < around.real.max() + reach)
    down = (points.imag > around.imag.min() - reach) & (points.imag < around.imag.max() + reach)
    return across & down


def penalty(distance: Floats, room: float | Floats) -> Floats:
    """A cost that is 1 where two things touch, more if they overlap, and 0 from `room` apart."""
    return np.maximum(1 - distance / room, 0) ** 2
