"""Places for the labels of edges that are routed already.

A label is legible if it touches no other label, no state and no other edge, and if both its outline
and its middle are plainly nearer to its own edge than to any other. It stands beside its edge where
that holds, and else on it. Among the legible places, the roomiest near its wish is taken.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing.layout.graph import ENTRY_LENGTH, Arrangement, Edge, Route, Skeleton, rim, unit

Points = NDArray[np.complex128]
Costs = NDArray[np.float64]

ILLEGIBLE = 100.0
"""The crowding of a label that could mislead. That of a legible one is far less."""
_PITCH = 2.5
"""The most between two samples of an edge, roughly."""
_GAP = 2.5
"""Between a label and its own edge."""
_PLAINLY = 2.5
"""How much farther any other edge must be. It also allows for the pitch."""
_ROOM = 9.0
"""Past this distance, nothing crowds a label."""
_ON_THE_EDGE = 1.5
"""Breaking the edge is as bad as this much crowding."""
_ROOMY, _SNUG = 0.5, 1.0
"""Crowding that ends the search for a label's place, and that is not worth a second round."""
_STRETCH, _MOST_PLACES = 11, 99
"""Places along an edge that are weighed together, and in all."""
_MOST_MISFITS = 1
"""Labels with no legible place, for which a second round may yet make room."""
_HEAD = np.array([4 + 2j, 4 - 2j, 8.5 + 3.5j, 8.5 - 3.5j])
"""An arrowhead's sides, back from its tip."""
_NOWHERE = complex(1e9, 1e9)


@lru_cache(maxsize=256)
def bezier(count: int) -> NDArray[np.float64]:
    """The weights that turn a curve's four points into `count` samples of it."""
    times = np.linspace(0, 1, count)[:, None]
    return np.array([1, 3, 3, 1]) * times ** np.arange(4) * (1 - times) ** np.arange(3, -1, -1)


def trace(points: Sequence[complex]) -> Points:
    """Close samples of Bézier pieces. One piece has an odd number, and so one in its middle."""
    pieces = []
    for first in range(0, len(points) - 1, 3):
        a, b, c, d = piece = points[first : first + 4]
        longest = 3 * max(abs(b - a), abs(c - b), abs(d - c))
        pieces.append((bezier(int(longest / _PITCH / 8) * 8 + 9) @ piece)[bool(first) :])
    return np.concatenate(pieces)


def gaps(boxes: Points, size: complex, others: Points, sizes: Points | complex = 0j) -> Costs:
    """From each box of one size to each of some other boxes, or points."""
    half = (size + sizes) / 2
    across = abs(boxes.real[:, None] - others.real) - half.real
    down = abs(boxes.imag[:, None] - others.imag) - half.imag
    return np.sqrt(np.maximum(across, 0) ** 2 + np.maximum(down, 0) ** 2)


def beside(points: Points, normals: Points, size: complex) -> Points:
    """The middles of labels that just clear a curve. With a normal of 0, they are on it."""
    reach = (abs(normals.real) * size.real + abs(normals.imag) * size.imag) / 2
    return points + normals * (reach + _GAP)


def labelled(graph: Skeleton, layout: Arrangement) -> tuple[Arrangement, float]:
    """The layout with its labels placed, and the crowding of the worst."""
    paper = _Paper(graph, layout)
    # Loops and short edges have the fewest places to choose from.
    order = sorted(paper.numbers, key=lambda e: (e[0] != e[1], len(paper.curves[e])))
    placed, misfits = {}, 0
    for edge in order:
        placed[edge] = paper.place(edge)
        misfits += placed[edge][1] >= ILLEGIBLE
        if misfits > _MOST_MISFITS:
            return layout, ILLEGIBLE
    # A second round sees all the labels, and lets those near a crowded one make way for it.
    near = paper.neighbours([edge for edge in order if placed[edge][1] > _SNUG])
    placed |= {edge: paper.place(edge) for edge in order if near[paper.numbers[edge]]}
    routes = {edge: route for edge, (route, _) in placed.items()}
    worst = max((crowding for _, crowding in placed.values()), default=0.0)
    return layout._replace(routes=routes), worst


def _with_head(curve: Points) -> Points:
    back = unit(complex(curve[-min(6, len(curve))] - curve[-1]))
    return np.append(curve, curve[-1] + back * _HEAD)


class _Paper:
    """What is drawn. The samples of all edges are sorted from the left, to find the near ones."""

    def __init__(self, graph: Skeleton, layout: Arrangement) -> None:
        self.graph, self.routes = graph, layout.routes
        self.centres, sizes = np.array(layout.centres), np.array(graph.sizes)
        self.radii, self.straights = sizes.imag / 2, sizes.real - sizes.imag + 0j
        self.middle = complex(self.centres.mean())
        self.numbers = {edge: number for number, edge in enumerate(graph.labels)}
        self.curves = {edge: trace(self.routes[edge].points) for edge in graph.labels}
        arrows = [
            layout.centres[state] + rim(graph.sizes[state], way) + way * np.arange(ENTRY_LENGTH + 1)
            for state, way in layout.entries.items()
        ]
        lines = [*map(_with_head, self.curves.values()), *arrows, np.array([_NOWHERE])]
        ink = np.concatenate(lines)
        order = ink.real.argsort()
        self.ink, self.owners = ink[order], np.repeat(range(len(lines)), [*map(len, lines)])[order]
        self.lefts = self.ink.real.copy()
        self.boxes = np.full(len(graph.labels), _NOWHERE)
        self.sizes = np.array([*graph.labels.values()], complex)
        self.bulk = abs(np.append(self.sizes, sizes)).max() / 2
        """No label or state reaches farther from its middle."""

    def neighbours(self, edges: list[Edge]) -> NDArray[np.bool_]:
        """For each label, whether it is one of these edges' or could crowd one."""
        near = np.zeros(len(self.boxes), bool)
        for edge in edges:
            reach = 2 * _ROOM + max(self.graph.labels[edge].real, self.graph.labels[edge].imag)
            near |= gaps(self.curves[edge][::4], 0j, self.boxes, self.sizes).min(axis=0) < reach
        return near

    def place(self, edge: Edge) -> tuple[Route, float]:
        """Put an edge's label in the best place of the first stretch that has a roomy one."""
        route, curve, number = self.routes[edge], self.curves[edge], self.numbers[edge]
        self.boxes[number] = _NOWHERE
        wish = int(abs(curve - route.label).argmin()) if route.bend is None else len(curve) // 2
        stride = max(min(len(curve) // 14, 5), len(curve) // _MOST_PLACES + 1)
        margin = min(len(curve) // 5, 8)
        steps = np.arange(margin + (wish - margin) % stride, len(curve) - margin, stride)
        # Each stretch is in one piece, so that little else is drawn near it.
        stretches = np.rint((steps - wish) / stride / _STRETCH)
        options = []
        for stretch in sorted({*stretches.tolist()}, key=abs):
            options.append(self._best(edge, steps[stretches == stretch], wish))
            if options[-1][1] < _ROOMY:
                break
        _, crowding, route = min(options, key=lambda option: option[0])
        self.boxes[number] = route.label
        return route, crowding

    def _best(self, edge: Edge, steps: NDArray[np.intp], wish: int) -> tuple[float, float, Route]:
        """Of the places at some samples of an edge: the least cost, its crowding and its route."""
        route, curve = self.routes[edge], self.curves[edge]
        steps, sides = steps.repeat(3), np.array([1, -1, 0] * len(steps))
        tangents = curve[steps + 1] - curve[steps - 1]
        normals = -1j * sides * tangents / np.maximum(abs(tangents), 1e-9)
        labels = beside(curve[steps], normals, self.graph.labels[edge])
        crowding = self._crowding(edge, labels, sides == 0)
        outward = unit(complex(curve[wish]) - self.middle - 20j)
        habit = 1.5 * abs(steps - wish) / len(curve) + 0.08 * abs(normals - outward)
        if edge[0] == edge[1]:
            habit += 6 * abs(steps - wish) / len(curve) + ILLEGIBLE * (sides != 1)
        elif route.bend:  # Between a pair of edges, a label could belong to either.
            habit += (4 if edge[::-1] in self.routes else 0.6) * (sides * route.bend < 0)
        best = int((crowding + habit).argmin())
        along, side = float(steps[best] / (len(curve) - 1)), int(sides[best])
        route = route._replace(label=complex(labels[best]), along=along, side=side)
        return crowding[best] + habit[best], crowding[best], route

    def _crowding(self, edge: Edge, labels: Points, on_edge: NDArray[np.bool_]) -> Costs:
        size = self.graph.labels[edge]
        reach = max(size.real, size.imag) + 2 * _ROOM
        low, high = np.searchsorted(
            self.lefts, (labels.real.min() - reach, labels.real.max() + reach)
        )
        ink, owners = self.ink[low:high], self.owners[low:high]
        near = (ink.imag > labels.imag.min() - reach) & (ink.imag < labels.imag.max() + reach)
        mine = owners[near] == self.numbers[edge]
        outline, middle = gaps(labels, size, ink[near]), abs(labels[:, None] - ink[near])
        own, own_middle = outline[:, mine].min(axis=1), middle[:, mine].min(axis=1)
        foreign = outline[:, ~mine].min(axis=1, initial=reach)
        foreign_middle = middle[:, ~mine].min(axis=1, initial=2 * reach)
        far = abs(labels - labels[0]).max() + reach + self.bulk
        boxes, states = abs(self.boxes - labels[0]) < far, abs(self.centres - labels[0]) < far
        label = gaps(labels, size, self.boxes[boxes], self.sizes[boxes]).min(axis=1, initial=reach)
        rims = gaps(labels, size, self.centres[states], self.straights[states]) - self.radii[states]
        state = rims.min(axis=1, initial=reach)
        legible = (foreign > own + _PLAINLY) & (foreign_middle > own_middle + _PLAINLY)
        legible &= (label > _GAP) & (state > np.where(on_edge, _ROOM, _GAP)) & (on_edge | (own > 1))

        def closeness(distance: Costs, room: float | Costs) -> Costs:
            return np.maximum(1 - distance / room, 0) ** 2

        return (
            ILLEGIBLE * ~legible
            + _ON_THE_EDGE * on_edge
            + 6 * closeness(foreign, _ROOM)
            + 8 * closeness(foreign_middle, own_middle + _ROOM)
            + 5 * closeness(label, 2 * _ROOM)
            + 4 * closeness(state, _ROOM - _GAP)
        )
