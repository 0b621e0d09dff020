"""Places the labels of edges that have been routed.

A label is legible if it touches no other label, no state and no other edge, and if both its outline
and its middle are plainly nearer to its own edge than to any other. Its crowding is a cost that
grows as it nears any of those. Labels are placed one at a time: each tries spots along its edge, to
the left, to the right and on the edge, and takes the least crowded that is near the edge's middle.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing.layout.graph import (
    START_ARROW,
    Edge,
    Floats,
    Layout,
    Points,
    Route,
    SizedGraph,
    bezier,
    box_gaps,
    closeness,
    in_reach,
    rim,
    state_gaps,
    unit,
)

# Distances, in points.
_PITCH = 2.5  # Between two samples of an edge. A closer pitch is more exact, and slower.
_GAP = 2.5  # Between a label and its own edge.
_PLAINLY = 2.5  # How much farther any other edge must be. It also allows for the pitch.
_ROOM = 9.0  # Beyond this distance, nothing crowds a label.
_ARROWHEAD = np.array([4 + 2j, 4 - 2j, 8.5 + 3.5j, 8.5 - 3.5j])  # Its sides, back from its tip.
_NOWHERE = complex(1e9, 1e9)  # Where a label waits until it is placed.

# The costs that add up to a label's crowding. They were set by eye.
ILLEGIBLE = 100.0  # That of a legible label is always far less.
_ON_THE_EDGE = 1.5  # A label that breaks its edge is clear, but less handsome.
_NEAR_EDGE = 7.0  # This is the highest, as a label near another edge could be taken for its label.
_NEAR_LABEL = 5.0
_NEAR_STATE = 4.0
_ROOMY = 0.5  # A spot that is less crowded than this ends the search.
_BATCH = 11  # Spots that are weighed in one go. They lie together, so that little is drawn near.
_MOST_SPOTS = 99  # Along one edge, which bounds the time that a long one takes.


def sampled(points: Sequence[complex]) -> Points:
    """Close samples of Bézier pieces. One piece has an odd number, and so one in its middle."""
    pieces = [np.array(points[:1])]
    for first in range(0, len(points) - 1, 3):
        a, b, c, d = piece = points[first : first + 4]
        longest = 3 * max(abs(b - a), abs(c - b), abs(d - c))
        count = int(longest / _PITCH / 8) * 8 + 9  # There are few different counts to cache.
        pieces.append(bezier(count)[1:] @ piece)
    return np.concatenate(pieces)


def beside(points: Points, normals: Points, size: complex) -> Points:
    """The middles of labels that just clear a curve. With a normal of 0, they are on it."""
    reach = (abs(normals.real) * size.real + abs(normals.imag) * size.imag) / 2
    return points + normals * (reach + _GAP)


def labelled(graph: SizedGraph, layout: Layout) -> tuple[Layout, float]:
    """The layout with its labels placed, and the crowding of the worst."""
    labeller = _Labeller(graph, layout)
    # Loops and short edges go first, as they have the fewest spots to choose from.
    order = sorted(graph.labels, key=lambda edge: (edge[0] != edge[1], len(labeller.curves[edge])))
    routes, crowding = {}, dict[Edge, float]()
    for _ in range(2):  # In the second round, labels make way for one that found no room.
        for edge in order:
            routes[edge], crowding[edge] = labeller.place(edge)
            if crowding[edge] >= ILLEGIBLE and sum(c >= ILLEGIBLE for c in crowding.values()) > 1:
                return layout, ILLEGIBLE
        if max(crowding.values(), default=0) < ILLEGIBLE:
            break
    return layout._replace(routes=routes), max(crowding.values(), default=0)


class _Labeller:
    def __init__(self, graph: SizedGraph, layout: Layout) -> None:
        self.graph, self.routes, self.centres = graph, layout.routes, np.array(layout.centres)
        self.numbers = {edge: number for number, edge in enumerate(graph.labels)}
        self.curves = {edge: sampled(self.routes[edge].points) for edge in graph.labels}
        lines = [
            np.append(curve, curve[-1] + unit(complex(curve[-6] - curve[-1])) * _ARROWHEAD)
            for curve in self.curves.values()
        ]
        for state, direction in layout.start_arrows.items():
            tip = layout.centres[state] + rim(graph.state_size, direction)
            lines.append(tip + direction * np.arange(START_ARROW + 1))
        # The samples of all lines, and the number of the line that each is on. They are sorted
        # from left to right, so that bisection finds those near a label.
        ink = np.concatenate([[], *lines])
        order = ink.real.argsort()
        self.ink, self.ink_x = ink[order], ink.real[order]
        self.owners = np.repeat(range(len(lines)), [*map(len, lines)])[order]
        self.labels = np.full(len(graph.labels), _NOWHERE)
        self.sizes = np.array([*graph.labels.values()], complex)

    def place(self, edge: Edge) -> tuple[Route, float]:
        """Put an edge's label in the best spot of the nearest batch that has a roomy one."""
        route, curve = self.routes[edge], self.curves[edge]
        self.labels[self.numbers[edge]] = _NOWHERE
        # A spot is a sample of the curve. The ideal one is where Graphviz left room, or the middle.
        ideal = int(abs(curve - route.label).argmin()) if route.bend is None else len(curve) // 2
        stride = max(min(len(curve) // 14, 5), len(curve) // _MOST_SPOTS + 1)
        margin = min(len(curve) // 5, 8)  # This keeps labels off the ends.
        spots = np.arange(margin + (ideal - margin) % stride, len(curve) - margin, stride)
        batches = np.rint((spots - ideal) / stride / _BATCH)
        options = []
        for batch in sorted(set(batches.tolist()), key=abs):
            options.append(self._best(edge, spots[batches == batch], ideal))
            if options[-1][1] < _ROOMY:
                break
        _, crowding, route = min(options, key=lambda option: option[0])
        self.labels[self.numbers[edge]] = route.label
        return route, crowding

    def _best(self, edge: Edge, spots: NDArray[np.intp], ideal: int) -> tuple[float, float, Route]:
        """The cheapest place at some spots: its cost, its crowding, and the edge labelled there."""
        route, curve = self.routes[edge], self.curves[edge]
        spots, sides = spots.repeat(3), np.tile([1, -1, 0], len(spots))
        tangents = curve[spots + 1] - curve[spots - 1]
        normals = -1j * sides * tangents / np.maximum(abs(tangents), 1e-9)
        labels = beside(curve[spots], normals, self.graph.labels[edge])
        crowding = self._crowding(edge, labels, sides == 0)
        # Among roomy places, a label prefers the ideal spot and the drawing's outer or upper side.
        outward = unit(complex(curve[ideal] - self.centres.mean()) - 20j)
        astray = abs(spots - ideal) / len(curve)
        cost = crowding + 1.5 * astray + 0.08 * abs(normals - outward)
        if edge[0] == edge[1]:  # A loop's label belongs beyond its tip.
            cost += 6 * astray + ILLEGIBLE * (sides != 1)
        elif route.bend:  # An arc's belongs outside it, above all if the reverse edge is inside.
            cost += (4 if edge[::-1] in self.routes else 0.6) * (sides * route.bend < 0)
        best = cost.argmin()
        along, side = float(spots[best] / (len(curve) - 1)), int(sides[best])
        route = route._replace(label=complex(labels[best]), along=along, side=side)
        return cost[best], crowding[best], route

    def _crowding(self, edge: Edge, labels: Points, on_edge: NDArray[np.bool_]) -> Floats:
        """How crowded an edge's label would be, with its middle at each of some points."""
        size = self.graph.labels[edge]
        reach = max(size.real, size.imag) + 2 * _ROOM
        left, right = labels.real.min() - reach, labels.real.max() + reach
        strip = slice(*self.ink_x.searchsorted([left, right]))
        near = in_reach(self.ink[strip], labels, reach)
        ink, is_own = self.ink[strip][near], self.owners[strip][near] == self.numbers[edge]
        from_outline, from_middle = box_gaps(labels, size, ink), abs(labels[:, None] - ink)
        own, own_middle = from_outline[:, is_own].min(axis=1), from_middle[:, is_own].min(axis=1)
        other = from_outline[:, ~is_own].min(axis=1, initial=reach)
        other_middle = from_middle[:, ~is_own].min(axis=1, initial=2 * reach)
        label = box_gaps(labels, size, self.labels, self.sizes).min(axis=1)
        state = state_gaps(labels, size, self.centres, self.graph.state_size).min(axis=1)
        legible = (other > own + _PLAINLY) & (other_middle > own_middle + _PLAINLY)
        legible &= (label > _GAP) & np.where(on_edge, state > _ROOM, (state > _GAP) & (own > 1))
        return (
            ILLEGIBLE * ~legible
            + _ON_THE_EDGE * on_edge
            + _NEAR_EDGE * (closeness(other, _ROOM) + closeness(other_middle, own_middle + _ROOM))
            + _NEAR_LABEL * closeness(label, 2 * _ROOM)
            + _NEAR_STATE * closeness(state, _ROOM - _GAP)
        )
