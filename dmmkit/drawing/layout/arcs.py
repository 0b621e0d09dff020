"""Edges, loops and start arrows for states whose places are given.

Each takes the cheapest of a few plain forms, where it costs to come near what is drawn already.
An arc is the curve of TikZ's `bend left`, so that TikZ draws the same picture from its angle.
"""

import cmath
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing.layout.graph import (
    ENTRY_LENGTH,
    Arrangement,
    Edge,
    Route,
    Skeleton,
    longer_side,
    rim,
    unit,
)
from dmmkit.drawing.layout.labels import ILLEGIBLE, Points, beside, bezier, gaps, labelled, trace

LOOP_REACH = 33
_LOOP_SPREAD = math.radians(21)
_BENDS = (0, 12, -12, 20, -20, 28, -28, 36, -36, 45, -45, 55, -55, 68, -68, 82, -82)
_TWO_WAY_BEND = 16
_LEAST_GAP = 56
_SPREADS = ((1, 1.2), (1.15, 2), (1.35, 3), *((spread, ILLEGIBLE) for spread in (1.6, 2, 2.6, 3.4)))
"""Ever wider drawings to try, each with the crowding of a label that is then put up with."""
_SAMPLES = 25
_BEZIER = bezier(_SAMPLES)
_COMPASS = [cmath.rect(1, math.radians(degrees)) for degrees in range(0, 360, 15)]


def routed(
    graph: Skeleton, places: Sequence[complex], uniform: bool = False, longest: float = math.inf
) -> Arrangement | None:
    """A layout from places about 1 apart, spread until it can be read. None if it never can.

    The two axes are stretched as the labels need, unless the places' shape must stay `uniform`.
    Neither side grows past the `longest`.
    """
    links = [size for (source, target), size in graph.labels.items() if source != target]
    width = max((size.real for size in links), default=0)
    height = max((size.imag for size in links), default=0)
    across = max(size.real for size in graph.sizes) + max(_LEAST_GAP, width + 32)
    down = max(size.imag for size in graph.sizes) + max(_LEAST_GAP, height + 38, width * 1.2)
    if uniform:
        across = down = max(across, down)
    for spread, tolerated in _SPREADS:
        centres = [spread * complex(p.real * across, p.imag * down) for p in places]
        if longer_side(centres) > longest:
            break
        router = _Router(graph, centres)
        layout = router.layout()
        if router.clears_states():
            layout, crowding = labelled(graph, layout)
            if crowding < tolerated:
                return layout
    return None


def loop(centre: complex, size: complex, way: complex, label: complex) -> Route:
    """A state's loop in a direction of length 1, with a label of the given size beyond it."""
    turn = cmath.rect(1, _LOOP_SPREAD)
    begin, end = centre + rim(size, way / turn), centre + rim(size, way * turn)
    points = [begin, begin + LOOP_REACH * way / turn, end + LOOP_REACH * way * turn, end]
    return Route(
        points, complex(beside(_BEZIER[_SAMPLES // 2] @ points, np.array(way), label)), bend=0
    )


class _Router:
    def __init__(self, graph: Skeleton, centres: list[complex]) -> None:
        self.graph, self.centres = graph, np.array(centres)
        sizes = np.array(graph.sizes)
        self.radii, self.straights = sizes.imag / 2, (sizes.real - sizes.imag) / 2
        self.drawn: dict[object, Points] = {}
        self.routes: dict[Edge, Route] = {}
        self.loop_labels: list[tuple[complex, complex]] = []

    def layout(self) -> Arrangement:
        links = [edge for edge in self.graph.labels if edge[0] != edge[1]]
        links.sort(key=lambda edge: round(abs(self.centres[edge[0]] - self.centres[edge[1]])))
        loops = [edge for edge in self.graph.labels if edge[0] == edge[1]]
        for state in self.graph.starts:  # Arcs then keep clear of where the arrow looks best.
            self._entry(state)
        self.routes = {edge: self._arc(edge) for edge in links}
        self.routes |= {edge: self._arc(edge) for edge in links if self.routes[edge].bend}
        entries = {state: self._entry(state) for state in self.graph.starts}
        self.routes |= {edge: self._loop(edge) for edge in loops}
        return Arrangement(self.centres.tolist(), self.routes, entries)

    def clears_states(self) -> bool:
        """Whether no edge runs through a state, where it would seem to end."""
        return not any(
            self._crowding(trace(self.routes[edge].points)[None], edge, 3)[0]
            for edge in self.graph.labels
        )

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
        if self._crowding(trace(curves[0])[None], edge, 9)[0]:
            curves = [self._curve(edge, bend) for bend in bends]
            samples = np.array(curves) @ _BEZIER.T
            # A long arc could pass through a state between two of its samples.
            count = _SAMPLES + int(abs(curves[0][3] - curves[0][0]) / 12)
            finer = np.array(curves) @ bezier(count).T
            cost = self._crowding(finer, edge, 16) + self._tangling(samples)
            outward = abs(samples[:, _SAMPLES // 2] - self.centres.mean())
            best = int((cost + 0.035 * np.abs(bends) - 1e-4 * outward).argmin())
        self.drawn[edge] = _BEZIER @ np.array(curves[best])
        return Route(curves[best], complex(self.drawn[edge][_SAMPLES // 2]), bends[best])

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

    def _ink_near(self, points: Points, reach: complex) -> Points:
        low = complex(points.real.min(), points.imag.min()) - reach
        high = complex(points.real.max(), points.imag.max()) + reach
        ink = np.concatenate([[], *self.drawn.values()])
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
        best = int((cost + self._covering(labels, size) + habit).argmin())
        self.drawn[edge] = samples[best]
        self.loop_labels.append((labels[best], size))
        return routes[best]

    def _covering(self, labels: Points, size: complex, room: float = 9) -> NDArray[np.float64]:
        """The cost of each place for a loop's label, which has few others to choose from."""
        boxes = np.array(self.loop_labels, complex).reshape(-1, 2)
        ink = self._ink_near(labels, size + room * (1 + 1j))
        nearest = np.minimum.reduce([
            gaps(labels, size, ink).min(axis=1, initial=room),
            gaps(labels, size, boxes[:, 0], boxes[:, 1]).min(axis=1, initial=room),
            (gaps(labels, size, self.centres, 2 * self.straights + 0j) - self.radii).min(axis=1),
        ])  # fmt: skip
        return 6 * (1 - nearest.clip(0, room) / room) ** 2


def _oblique(way: complex) -> float:
    """Level and upright look best, then the diagonals."""
    degrees = round(math.degrees(cmath.phase(way)))
    return 0 if degrees % 90 == 0 else 0.5 if degrees % 45 == 0 else 0.9
