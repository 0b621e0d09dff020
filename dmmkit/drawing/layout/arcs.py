"""Edges, loops, start arrows and labels for states whose places are given.

Each takes the cheapest of a few plain forms, where it costs to come near what is drawn already.
An arc is the curve of TikZ's `bend left`, so that TikZ draws the same picture from its angle.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing.layout.graph import Edge, Graph, Layout, Route, rim, unit

ENTRY_LENGTH = 24
LOOP_REACH = 33
_LOOP_SPREAD = math.radians(21)
_BENDS = (0, 12, -12, 20, -20, 28, -28, 36, -36, 45, -45, 55, -55, 68, -68)
_TWO_WAY_BEND = 16
_SPREADS = ((1, 6.5), (1.2, 3.5), (1.45, 1.5), (1.75, 1.5))
"""Ever wider drawings to try, each with the room round its labels that is then enough."""
_SAMPLES = 25
_LABEL_GAP = 2.5
_TIMES = np.linspace(0, 1, _SAMPLES)[:, None]
_BEZIER = np.array([1, 3, 3, 1]) * _TIMES ** np.arange(4) * (1 - _TIMES) ** np.arange(3, -1, -1)
_COMPASS = [cmath.rect(1, math.radians(degrees)) for degrees in range(0, 360, 15)]

Points = NDArray[np.complex128]


def routed(graph: Graph, places: Sequence[complex]) -> tuple[Layout, bool]:
    """A layout from places about 1 apart, spread out, and whether every label found room."""
    links = [size for (source, target), size in graph.labels.items() if source != target]
    label_width = max((size.real for size in links), default=0)
    label_height = max((size.imag for size in links), default=0)
    across = max(size.real for size in graph.sizes) + max(56, label_width * 1.25 + 32)
    down = max(size.imag for size in graph.sizes) + max(
        56, label_height * 2 + 26, label_width * 1.4
    )
    for spread, room in _SPREADS:
        router = _Router(graph, [spread * complex(p.real * across, p.imag * down) for p in places])
        layout = router.layout()
        if clear := router.labels_clear(room):
            break
    return layout, clear


def loop(centre: complex, size: complex, way: complex, label: complex) -> Route:
    """A state's loop in a direction of length 1, with a label of the given size beyond it."""
    turn = cmath.rect(1, _LOOP_SPREAD)
    begin, end = centre + rim(size, way / turn), centre + rim(size, way * turn)
    points = [begin, begin + LOOP_REACH * way / turn, end + LOOP_REACH * way * turn, end]
    return Route(points, complex(_beside(_BEZIER[_SAMPLES // 2] @ points, way, label)), bend=0)


class _Router:
    def __init__(self, graph: Graph, centres: list[complex]) -> None:
        self.graph, self.centres = graph, np.array(centres)
        sizes = np.array(graph.sizes)
        self.radii, self.straights = sizes.imag / 2, (sizes.real - sizes.imag) / 2
        self.drawn: dict[object, Points] = {}
        self.label_boxes: dict[Edge, tuple[complex, complex]] = {}

    def layout(self) -> Layout:
        links = [edge for edge in self.graph.labels if edge[0] != edge[1]]
        links.sort(key=lambda edge: round(abs(self.centres[edge[0]] - self.centres[edge[1]])))
        loops = [edge for edge in self.graph.labels if edge[0] == edge[1]]
        for state in self.graph.starts:  # Arcs then keep clear of where the arrow looks best.
            self._entry(state)
        routes = {edge: self._arc(edge) for edge in links}
        routes |= {edge: self._arc(edge) for edge in links if routes[edge].bend}
        entries = {state: self._entry(state) for state in self.graph.starts}
        routes |= {edge: self._loop(edge) for edge in loops}
        for edge in links + links:  # The second round sees all the other labels.
            routes[edge] = self._labelled(edge, routes[edge])
        return Layout(self.centres.tolist(), routes, entries)

    def labels_clear(self, room: float) -> bool:
        for edge, (centre, size) in list(self.label_boxes.items()):
            del self.label_boxes[edge]
            if self._covering(edge, np.array([centre]), room)[0]:
                return False
            self.label_boxes[edge] = centre, size
        return True

    def _on_rim(self, state: int, direction: complex) -> complex:
        return complex(self.centres[state]) + rim(self.graph.sizes[state], direction)

    def _curve(self, edge: Edge, bend: float) -> list[complex]:
        ahead = unit(complex(self.centres[edge[1]] - self.centres[edge[0]]))
        turn = cmath.rect(1, math.radians(bend))
        leaving, arriving = ahead / turn, -ahead * turn
        begin, end = self._on_rim(edge[0], leaving), self._on_rim(edge[1], arriving)
        reach = 0.3915 * abs(end - begin)
        return [begin, begin + reach * leaving, end + reach * arriving, end]

    def _arc(self, edge: Edge) -> Route:
        self.drawn.pop(edge, None)
        two_way = edge[::-1] in self.graph.labels
        bends = [_TWO_WAY_BEND, *(b for b in _BENDS if abs(b) > 12)] if two_way else _BENDS
        best = 0
        curves = [self._curve(edge, bends[0])]
        if self._crowding((_BEZIER @ curves[0])[None], edge, 9)[0]:
            curves = [self._curve(edge, bend) for bend in bends]
            samples = np.array(curves) @ _BEZIER.T
            cost = self._crowding(samples, edge, 16) + self._tangling(samples)
            outward = abs(samples[:, _SAMPLES // 2] - self.centres.mean())
            best = int((cost + 0.035 * np.abs(bends) - 1e-4 * outward).argmin())
        self.drawn[edge] = _BEZIER @ curves[best]
        return Route(curves[best], 0j, bends[best])

    def _clearance(self, points: Points) -> NDArray[np.float64]:
        """How far each point is from each state's outline, along a new last axis."""
        step = points[..., None] - self.centres
        return np.hypot(np.maximum(abs(step.real) - self.straights, 0), step.imag) - self.radii

    def _crowding(self, samples: Points, own: Sequence[int], room: float) -> NDArray[np.float64]:
        clearance = self._clearance(samples).min(axis=1)
        clearance[:, list(own)] = room
        return (np.maximum(room - clearance, 0) ** 2).sum(axis=1) / 25

    def _tangling(self, samples: Points, room: float = 12) -> NDArray[np.float64]:
        """The cost of crossing other curves, and of running beside them."""
        ink = self._ink_near(samples, room * (1 + 1j))
        nearest = abs(samples[..., None] - ink).min(axis=2, initial=room)
        return ((1 - nearest / room) ** 1.5).sum(axis=1) * 0.8

    def _ink_near(self, points: Points, reach: complex, but: object = None) -> Points:
        low = complex(points.real.min(), points.imag.min()) - reach
        high = complex(points.real.max(), points.imag.max()) + reach
        ink = np.concatenate([[], *(v for name, v in self.drawn.items() if name != but)])
        across = (ink.real > low.real) & (ink.real < high.real)
        return ink[across & (ink.imag > low.imag) & (ink.imag < high.imag)]

    def _entry(self, state: int) -> complex:
        self.drawn.pop(("entry", state), None)
        lengths = np.linspace(0, ENTRY_LENGTH + 6, 12)
        samples = np.array([self._on_rim(state, way) + way * lengths for way in _COMPASS])
        cost = self._crowding(samples, [state], 14) + self._tangling(samples)
        best = int((cost + [0.5 * abs(way + 1) + _oblique(way) for way in _COMPASS]).argmin())
        self.drawn["entry", state] = samples[best]
        return _COMPASS[best]

    def _loop(self, edge: Edge) -> Route:
        state, size = edge[0], self.graph.labels[edge]
        centre = complex(self.centres[state])
        routes = [loop(centre, self.graph.sizes[state], way, size) for way in _COMPASS]
        samples = np.array([route.points for route in routes]) @ _BEZIER.T
        labels = np.array([route.label for route in routes])
        outward = unit(complex(self.centres[state] - self.centres.mean()) - 25j)
        habit = [
            _oblique(way) + 0.55 * abs(way.real) + 0.3 * abs(way - outward) for way in _COMPASS
        ]
        cost = self._crowding(samples, [state], 14) + self._tangling(samples, 9)
        best = int((cost + self._covering(edge, labels, room=9) + habit).argmin())
        self.drawn[edge], self.label_boxes[edge] = samples[best], (labels[best], size)
        return routes[best]

    def _labelled(self, edge: Edge, route: Route) -> Route:
        self.label_boxes.pop(edge, None)
        curve, size = self.drawn[edge], self.graph.labels[edge]
        steps = np.repeat(_SAMPLES // 2 + np.array([0, -2, 2, -4, 4, -6, 6, -8]), 2)
        sides = np.tile([1, -1], len(steps) // 2)
        tangents = curve[steps + 1] - curve[steps - 1]
        normals = -1j * sides * tangents / abs(tangents)
        labels = _beside(curve[steps], normals, size)
        outward = unit(complex(curve[_SAMPLES // 2] - self.centres.mean()) - 20j)
        habit = 0.07 * abs(steps - _SAMPLES // 2) + 0.08 * abs(normals - outward)
        # Between a pair of edges, a label could belong to either.
        habit += (20 if edge[::-1] in self.graph.labels else 0.6) * (sides * (route.bend or 0) < 0)
        best = int((self._covering(edge, labels, room=7) + habit).argmin())
        self.label_boxes[edge] = labels[best], size
        along, left = steps[best] / (_SAMPLES - 1), bool(sides[best] > 0)
        return route._replace(label=complex(labels[best]), along=float(along), left=left)

    def _covering(self, edge: Edge, labels: Points, room: float) -> NDArray[np.float64]:
        """The cost of each place for a label: it must be plain which edge it belongs to."""
        size = self.graph.labels[edge]

        def gaps(points: Points, sizes: Points | complex = 0j) -> NDArray[np.float64]:
            step, half = labels[:, None] - points, (size + sizes) / 2
            across, down = abs(step.real) - half.real, abs(step.imag) - half.imag
            return np.hypot(np.maximum(across, 0), np.maximum(down, 0))

        def cost(distances: NDArray[np.float64]) -> NDArray[np.float64]:
            return 4 * (1 - distances.min(axis=1, initial=room).clip(0) / room) ** 2

        boxes = np.array(list(self.label_boxes.values()), complex).reshape(-1, 2)
        return (
            cost(gaps(self._ink_near(labels, size + room * (1 + 1j), but=edge)))
            + 2 * cost(gaps(boxes[:, 0], boxes[:, 1]))
            + 2 * cost(gaps(self.centres, 2 * self.straights + 0j) - self.radii + 2)
        )


def _oblique(way: complex) -> float:
    """Level and upright look best, then the diagonals."""
    degrees = round(math.degrees(cmath.phase(way)))
    return 0 if degrees % 90 == 0 else 0.5 if degrees % 45 == 0 else 0.9


def _beside(points: Any, normals: Any, size: complex) -> Any:
    """The middles of labels that just clear a curve."""
    reach = (abs(normals.real) * (size.real + 3) + abs(normals.imag) * size.imag) / 2
    return points + normals * (reach + _LABEL_GAP)
