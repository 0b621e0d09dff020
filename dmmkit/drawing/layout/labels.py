"""Places the labels of edges that have been routed.

A label is legible if it touches no other label, no state and no other edge, and if both its outline
and its middle are plainly nearer to its own edge than to any other. Its crowding is a cost that
grows as it nears any of those. Labels are placed one at a time: each tries spots along its edge, to
the left, to the right and on the edge, and takes the least crowded that is near the edge's middle.
The *ink* is the points that are sampled along every line of the drawing. A `penalty` falls from 1
at a distance of 0, to 0 at some room. Arrays have a row for each place that is tried for a label.
A point or a size is a complex number x + yj, in typographic points, with y pointing down.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.drawing.layout import graph as geometry
from dmmkit.drawing.layout.graph import Edge, Floats, Layout, Points, Route, SizedGraph, penalty

_PITCH = 2.5  # Between two samples of an edge. A closer pitch is more exact, and slower.
_GAP = 2.5  # Between a label and its own edge.
_CLEARANCE = 2.5  # So much farther must any other edge be. It also allows for the pitch.
_ROOM = 9.0  # Beyond this distance, nothing crowds a label.
_ARROWHEAD = np.array([4 + 2j, 4 - 2j, 8.5 + 3.5j, 8.5 - 3.5j])  # Its sides, back from its tip.
_ARROWHEAD_SAMPLES = 5  # An arrowhead lies along about so many of an edge's last samples.
_NOWHERE = complex(1e9, 1e9)  # Where a label waits until it is placed.
_UPWARD = -20j  # Labels prefer the outer side of an edge, but the upper near the drawing's middle.
_BATCH = 11  # Spots that are weighed in one go. They lie together, so little ink is near them.
_FEWEST_SPOTS, _MOST_SPOTS = 14, 99  # Along one edge. More spots trade time for a better choice.
_STRIDE = 5  # Within those bounds, spots are so many samples apart.
_END_SAMPLES = 8  # So many samples at each end of an edge have no spot, to clear the arrowhead.

# The costs that add up to a label's crowding, and those of its looks. They were set by eye.
ILLEGIBLE = 100.0  # That of a legible label is always far less.
_NEAR_EDGE = 7.0  # This is the highest, as a label near another edge could be taken for its label.
_NEAR_LABEL, _NEAR_STATE = 5.0, 4.0
_ON_THE_EDGE = 1.5  # A label that breaks its edge is clear, but less handsome.
_ROOMY = 0.5  # A spot that is less crowded than this ends the search.
_SHIFT, _SHIFT_ON_LOOP = 1.5, 7.5  # For a whole edge's length away from the ideal spot.
_INSIDE_ARC, _BETWEEN_ARCS = 0.6, 4.0  # The second applies if the reverse edge is there too.
_INWARD = 0.08  # This only decides between the sides of a straight edge.


def sampled(points: Sequence[complex]) -> Points:
    """Close samples of Bézier pieces. One piece has an odd number, and so one in its middle."""
    pieces = [np.array(points[:1])]
    for first in range(0, len(points) - 1, 3):
        piece = points[first : first + 4]
        longest = 3 * max(abs(end - begin) for begin, end in pairwise(piece))
        # The piece is no longer than that. Counts go in eights, so that few matrices are cached.
        count = int(longest / _PITCH / 8) * 8 + 9
        pieces.append(geometry.bezier_matrix(count)[1:] @ piece)
    return np.concatenate(pieces)


def label_centres(points: Points, normals: Points, size: complex) -> Points:
    """The middles of labels that just clear a curve. With a normal of 0, they are on it.

    A normal has length 1 and points away from the curve. `reach` is how far a label's box extends
    from its middle in that direction: half its height if it is above, and half its width beside.
    """
    reach = (abs(normals.real) * size.real + abs(normals.imag) * size.imag) / 2
    return points + normals * (reach + _GAP)


def labelled(graph: SizedGraph, layout: Layout) -> tuple[Layout, float]:
    """The layout with its labels placed, and the worst crowding. From `ILLEGIBLE` up, it failed."""
    labeller = _Labeller(graph, layout)
    # Loops and short edges go first, as they have the fewest spots to choose from.
    order = sorted(graph.edges, key=lambda edge: (edge[0] != edge[1], len(labeller.curves[edge])))
    routes, crowding = {}, dict[Edge, float]()
    for _ in range(2):  # In the second round, labels make way for one that found no room.
        for edge in order:
            routes[edge], crowding[edge] = labeller.place(edge)
            if crowding[edge] >= ILLEGIBLE and sum(c >= ILLEGIBLE for c in crowding.values()) > 1:
                return layout, ILLEGIBLE  # With two illegible labels, the search is given up.
        if max(crowding.values(), default=0) < ILLEGIBLE:
            break
    return layout._replace(routes=routes), max(crowding.values(), default=0)


class _Option(NamedTuple):
    """A place for a label. Its cost is its crowding, plus the costs of its looks."""

    cost: float
    crowding: float
    route: Route  # The edge, with its label there.


class _Gaps(NamedTuple):
    """For each place of a label, the distance to the nearest ink of some lines."""

    outline: Floats  # From the label's outline,
    middle: Floats  # and from its middle.


def _with_arrowhead(curve: Points) -> Points:
    """Add a few points on the sides of the arrowhead. Multiplying by `backward` turns them."""
    backward = geometry.unit(curve[-1 - _ARROWHEAD_SAMPLES] - curve[-1])
    return np.append(curve, curve[-1] + backward * _ARROWHEAD)


class _Labeller:
    def __init__(self, graph: SizedGraph, layout: Layout) -> None:
        self.graph, self.routes, self.centres = graph, layout.routes, np.array(layout.centres)
        self.numbers = {edge: number for number, edge in enumerate(graph.edges)}
        self.curves = {edge: sampled(self.routes[edge].points) for edge in graph.edges}
        lines = [_with_arrowhead(curve) for curve in self.curves.values()]
        for state, direction in layout.start_arrows.items():
            tip = layout.centres[state] + geometry.to_outline(graph.state_size, direction)
            lines.append(tip + direction * np.arange(geometry.START_ARROW + 1))
        # The ink is sorted from left to right, so that bisection finds the points near a label.
        # Each point's owner is the number of its line, which for an edge is the edge's number.
        ink = np.concatenate([[], *lines])
        order = ink.real.argsort()
        self.ink, self.ink_x = ink[order], ink.real[order]
        self.owners = np.repeat(range(len(lines)), [*map(len, lines)])[order]
        self.label_centres = np.full(len(graph.edges), _NOWHERE)
        self.sizes = np.array([*graph.label_sizes.values()], complex)

    def place(self, edge: Edge) -> tuple[Route, float]:
        """Put an edge's label in the best spot of the nearest batch that has a roomy one."""
        route, curve = self.routes[edge], self.curves[edge]
        self.label_centres[self.numbers[edge]] = _NOWHERE
        # A spot is an index into the curve. The ideal is the middle, or where Graphviz left room.
        ideal = len(curve) // 2
        if route.bend is None:  # Graphviz routed it. Our own arcs have a bend, in degrees leftward.
            ideal = int(abs(curve - route.label_centre).argmin())
        options = []
        for spots in _batches_of_spots(len(curve), ideal):
            options.append(self._best(edge, spots, ideal))
            if options[-1].crowding < _ROOMY:
                break
        best = min(options, key=lambda option: option.cost)
        self.label_centres[self.numbers[edge]] = best.route.label_centre
        return best.route, best.crowding

    def _best(self, edge: Edge, spots: NDArray[np.intp], ideal: int) -> _Option:
        """The cheapest place for an edge's label, on any side of some spots."""
        route, curve, is_loop = self.routes[edge], self.curves[edge], edge[0] == edge[1]
        choices = [1] if is_loop else [1, -1, 0]  # Left, right or on it. A loop's left is outside.
        spots, sides = spots.repeat(len(choices)), np.tile(choices, len(spots))  # All their pairs.
        directions = np.exp(1j * np.angle(curve[spots + 1] - curve[spots - 1]))
        normals = -1j * sides * directions  # Multiplying by -1j is a quarter turn to the left.
        labels = label_centres(curve[spots], normals, self.graph.label_sizes[edge])
        crowding = self._crowding(edge, labels, on_edge=sides == 0)
        outward = geometry.unit(curve[ideal] - self.centres.mean() + _UPWARD)
        cost = crowding + _INWARD * abs(normals - outward)
        cost += (_SHIFT_ON_LOOP if is_loop else _SHIFT) * abs(spots - ideal) / len(curve)
        is_inside = sides * (route.bend or 0) < 0  # An arc that bulges left is hollow on its right.
        cost[is_inside] += _BETWEEN_ARCS if edge[::-1] in self.routes else _INSIDE_ARC
        best = cost.argmin()
        along, side = float(spots[best] / (len(curve) - 1)), int(sides[best])
        route = route._replace(label_centre=complex(labels[best]), along=along, side=side)
        return _Option(cost[best], crowding[best], route)

    def _gaps_to_ink(self, edge: Edge, labels: Points) -> tuple[_Gaps, _Gaps]:
        """The gaps from an edge's label, at each of some points, to that edge and to all others."""
        size = self.graph.label_sizes[edge]
        reach = max(size.real, size.imag) + 2 * _ROOM  # Ink that is farther off costs nothing.
        left, right = labels.real.min() - reach, labels.real.max() + reach
        strip = slice(*self.ink_x.searchsorted([left, right]))
        near = geometry.in_reach(self.ink[strip], around=labels, reach=reach)
        ink, is_own = self.ink[strip][near], self.owners[strip][near] == self.numbers[edge]
        # These two are indexed [place of the label, point of ink].
        from_outline, from_middle = geometry.box_gaps(labels, size, ink), abs(labels[:, None] - ink)
        own = _Gaps(from_outline[:, is_own].min(axis=1), from_middle[:, is_own].min(axis=1))
        return own, _Gaps(
            outline=from_outline[:, ~is_own].min(axis=1, initial=reach),
            middle=from_middle[:, ~is_own].min(axis=1, initial=2 * reach),
        )

    def _crowding(self, edge: Edge, labels: Points, on_edge: NDArray[np.bool_]) -> Floats:
        """How crowded an edge's label would be, with its middle at each of some points."""
        size, state_size = self.graph.label_sizes[edge], self.graph.state_size
        own, other = self._gaps_to_ink(edge, labels)
        to_label = geometry.box_gaps(labels, size, self.label_centres, self.sizes).min(axis=1)
        to_state = geometry.state_gaps(labels, size, self.centres, state_size).min(axis=1)
        legible = other.outline > own.outline + _CLEARANCE
        legible &= other.middle > own.middle + _CLEARANCE
        legible &= to_label > _GAP
        # A label on its edge leaves some of the edge to be seen. One beside it must not touch it.
        legible &= np.where(on_edge, to_state > _ROOM, (to_state > _GAP) & (own.outline > 1))
        near_edge = penalty(other.outline, _ROOM) + penalty(other.middle, own.middle + _ROOM)
        return (
            np.where(legible, 0, ILLEGIBLE)
            + np.where(on_edge, _ON_THE_EDGE, 0)
            + _NEAR_EDGE * near_edge
            + _NEAR_LABEL * penalty(to_label, 2 * _ROOM)
            + _NEAR_STATE * penalty(to_state, _ROOM - _GAP)
        )


def _batches_of_spots(n_samples: int, ideal: int) -> Iterator[NDArray[np.intp]]:
    """Even steps along a curve, in step with the ideal spot. Batches near that one come first."""
    stride = max(min(n_samples // _FEWEST_SPOTS, _STRIDE), n_samples // _MOST_SPOTS + 1)
    margin = min(n_samples // 5, _END_SAMPLES)
    spots = np.arange(margin + (ideal - margin) % stride, n_samples - margin, stride)
    batches = np.rint((spots - ideal) / stride / _BATCH)  # Batch 0 is centred on the ideal spot.
    for batch in sorted(set(batches.tolist()), key=abs):
        yield spots[batches == batch]
