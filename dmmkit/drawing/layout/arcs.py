"""Routes the edges, loops and start arrows of a diagram whose states have been placed.

Each tries a few plain forms and takes the cheapest. A form is penalized for coming near a state or
near the ink, which is the sampled points of all that is drawn already. Time is quadratic in edges.
An arc is the curve of TikZ's `bend left`, so that TikZ draws the same picture from its angle.
A link is an edge that is not a loop. `penalty` falls from 1 at a distance of 0, to 0 at some room.
A point or a size is a complex number x + yj, in typographic points, with y pointing down.
A direction has length 1, and multiplying by one turns a vector clockwise by its angle.

A curve is the four control points of a cubic Bézier curve. All the forms that are tried are costed
at once, so their samples are indexed [form, sample], and their costs [form].
"""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from dmmkit.drawing.layout import graph as geometry
from dmmkit.drawing.layout.graph import Edge, Floats, Layout, Points, Route, SizedGraph, to_outline
from dmmkit.drawing.layout.labels import ILLEGIBLE, label_centres, labelled, sampled

LOOP_REACH = 33  # How far a loop's control points lie from its state. It is about a state's height.
_LOOP_SPREAD = math.radians(21)  # Half the angle between a loop's ends, which keeps them apart.
_TIKZ_REACH = 0.3915  # TikZ puts an arc's control points this share of its length from its ends.
_BENDS = (12, -12, 20, -20, 28, -28, 36, -36, 45, -45, 55, -55, 68, -68, 82, -82)  # In degrees.
_TWO_WAY_BEND = 16  # An edge and its reverse each bend so far to the left, to part them.
_LEAST_GAP = 56  # Between neighbours: room for an arrowhead and a short label.
_ROUND_LABEL = 32 + 38j  # Between neighbours besides their label: room for two arrowheads.
_SLANT = 1.2  # A label beside a slanting edge needs rows this many times its width apart.
_SPREADS = {1: 1.2, 1.15: 2, 1.35: 3, 1.6: ILLEGIBLE, 2: ILLEGIBLE, 2.6: ILLEGIBLE, 3.4: ILLEGIBLE}
"""Factors by which to enlarge a drawing, in turn. The first is taken at which the worst label's
crowding (its penalty for being near other things) is under the value given here."""
_SAMPLES = 25  # Points that stand for a curve. The number is odd, so that one is its middle.
_MIDDLE = _SAMPLES // 2  # The position of that middle point.
_COMPASS = np.exp(1j * np.radians(np.arange(0, 360, 15)))  # Directions for loops and start arrows.
_UPWARD = -25j  # A loop points away from the drawing's middle, or upward if that is this near.

# Distances, and the costs of coming nearer than that or of a worse direction. They were set by eye.
_TOUCHING = 3  # An edge this near to another state would seem to end there.
_STATE_ROOM, _STATE_COST = 16, 10.0  # It outweighs a crossing or a bend, which do not mislead.
_INK_ROOM, _INK_COST = 12, 0.9  # For each sample, so running beside a curve is worse than crossing.
_LABEL_ROOM, _LABEL_COST = 9, 6.0  # A loop's label has few other places to go to.
_BENDING = 0.035  # For each degree.
_OBLIQUE = np.tile([0, 0.9, 0.9, 0.5, 0.9, 0.9], 4)
"""For each direction of the compass. Level and upright ones look best, and then diagonals."""
_SIDEWAYS, _INWARD = 0.55, 0.3  # For a loop that is not above or below, or does not point outward.


def routed(graph: SizedGraph, places: Sequence[complex], keep_shape: bool = False) -> Layout | None:
    """A layout from places about 1 apart, spread until it can be read. None if it never can.

    The two axes are stretched separately, as the labels need, unless the places `keep_shape`.
    """
    width = max((graph.label_sizes[link].real for link in graph.links), default=0)
    height = max((graph.label_sizes[link].imag for link in graph.links), default=0)
    across = graph.state_size.real + max(_LEAST_GAP, width + _ROUND_LABEL.real)
    down = graph.state_size.imag + max(_LEAST_GAP, height + _ROUND_LABEL.imag, _SLANT * width)
    if keep_shape:
        across = down = max(across, down)
    centres = np.array([complex(place.real * across, place.imag * down) for place in places])
    for spread, tolerated in _SPREADS.items():
        router = _Router(graph, spread * centres)
        layout = router.layout()
        if all(router.clears(edge, layout.routes[edge].points, _TOUCHING) for edge in graph.edges):
            layout, crowding = labelled(graph, layout)
            if crowding < tolerated:
                return layout
    return None


def loop(graph: SizedGraph, state: int, centre: complex, direction: complex) -> Route:
    """A state's loop in a direction of length 1, with its label beyond its tip."""
    turn = cmath.rect(1, _LOOP_SPREAD)
    leaving, arriving = direction / turn, direction * turn
    size = graph.state_size
    if abs(direction.real) > abs(direction.imag):
        # A wide state is a box with round ends. A sideways loop goes on the circle of one end.
        centre += math.copysign((size.real - size.imag) / 2, direction.real)
        size = complex(size.imag, size.imag)
    begin, end = centre + to_outline(size, leaving), centre + to_outline(size, arriving)
    points = [begin, begin + LOOP_REACH * leaving, end + LOOP_REACH * arriving, end]
    tip = geometry.bezier_matrix(_SAMPLES)[_MIDDLE] @ points
    label = label_centres(tip, normals=np.array(direction), size=graph.label_sizes[state, state])
    return Route(points, label_centre=complex(label), bend=0)


def _sampled_forms(curves: Sequence[Sequence[complex]], count: int = _SAMPLES) -> Points:
    """So many points along each curve, indexed [form, sample]."""
    return np.array(curves) @ geometry.bezier_matrix(count).T


class _Router:
    def __init__(self, graph: SizedGraph, centres: Points) -> None:
        self.graph, self.centres = graph, centres
        self.ink: dict[Edge | int, Points] = {}  # The samples of each edge and each start's arrow.
        self.loop_labels: list[tuple[complex, complex]] = []  # The centre and the size of each.

    def layout(self) -> Layout:
        lengths = {(s, t): abs(self.centres[s] - self.centres[t]) for s, t in self.graph.links}
        links = sorted(lengths, key=lambda link: round(lengths[link]))
        for state in self.graph.starts:  # Arcs then keep clear of where the arrow looks best.
            self._start_arrow(state)
        routes = {edge: self._arc(edge) for edge in links}
        # The curved ones are routed again, now that they can see all the others.
        routes |= {edge: self._arc(edge) for edge in links if routes[edge].bend}
        start_arrows = {state: self._start_arrow(state) for state in self.graph.starts}
        routes |= {edge: self._loop(edge[0]) for edge in self.graph.edges if edge[0] == edge[1]}
        return Layout(self.centres.tolist(), routes, start_arrows)

    def clears(self, edge: Edge, curve: Sequence[complex], room: float) -> bool:
        """Whether an edge's curve keeps `room` from every state but its own."""
        return not self._near_states(np.array([sampled(curve)]), own=edge, room=room).any()

    def _near_states(self, curves: Points, own: Sequence[int], room: float = _STATE_ROOM) -> Floats:
        """What it costs each sampled curve to come near states that are not its `own`."""
        # Each sample counts as a box of size 0, and these gaps are indexed [form, sample, state].
        gaps = geometry.state_gaps(curves, 0j, self.centres, self.graph.state_size)
        nearest = gaps.min(axis=1)
        nearest[:, list(own)] = room  # At that distance there is no penalty.
        return _STATE_COST * geometry.penalty(nearest, room).sum(axis=1)

    def _near_ink(self, curves: Points) -> Floats:
        """What it costs each sampled curve to cross other curves, or to run beside them."""
        gaps = abs(curves[..., None] - self._ink_within(curves, _INK_ROOM))  # [form, sample, ink]
        nearest = gaps.min(axis=2, initial=_INK_ROOM)
        return _INK_COST * geometry.penalty(nearest, _INK_ROOM).sum(axis=1)

    def _ink_within(self, around: Points, reach: float) -> Points:
        ink = np.concatenate([[], *self.ink.values()])
        return ink[geometry.in_reach(ink, around, reach)]

    def _curve(self, edge: Edge, bend: float) -> list[complex]:
        """The four control points of an arc that sets out `bend` degrees to the left."""
        source, target = (complex(self.centres[state]) for state in edge)
        ahead, turn = geometry.unit(target - source), cmath.rect(1, math.radians(bend))
        leaving, arriving = ahead / turn, -ahead * turn  # Each points out of its own state.
        begin = source + to_outline(self.graph.state_size, leaving)
        end = target + to_outline(self.graph.state_size, arriving)
        reach = _TIKZ_REACH * abs(end - begin)
        return [begin, begin + reach * leaving, end + reach * arriving, end]

    def _arc(self, edge: Edge) -> Route:
        """The straightest curve if no state is in its way, and else the cheapest."""
        self.ink.pop(edge, None)
        bend = _TWO_WAY_BEND if edge[::-1] in self.graph.edges else 0
        curve = self._curve(edge, bend)
        if not self.clears(edge, curve, _LABEL_ROOM):
            bend = self._cheapest_bend(edge, least=bend)
            curve = self._curve(edge, bend)
        self.ink[edge] = geometry.bezier_matrix(_SAMPLES) @ np.array(curve)
        return Route(curve, label_centre=complex(self.ink[edge][_MIDDLE]), bend=bend)

    def _cheapest_bend(self, edge: Edge, least: int) -> int:
        """Choose among the `least` bend and all sharper ones, to either side."""
        bends = [least, *(bend for bend in _BENDS if abs(bend) > least)]
        curves = [self._curve(edge, bend) for bend in bends]
        samples = _sampled_forms(curves)
        # A long arc could pass through a state between two of those samples, so it gets more.
        begin, *_, end = curves[0]
        finer = _sampled_forms(curves, count=_SAMPLES + int(abs(begin - end) / _INK_ROOM))
        cost = self._near_states(finer, own=edge) + self._near_ink(samples)
        outward = 1e-4 * abs(samples[:, _MIDDLE] - self.centres.mean())  # It only breaks ties.
        return bends[(cost + _BENDING * np.abs(bends) - outward).argmin()]

    def _start_arrow(self, state: int) -> complex:
        """The direction from which a start arrow comes: the left, unless that is taken."""
        self.ink.pop(state, None)
        tips = [self.centres[state] + to_outline(self.graph.state_size, each) for each in _COMPASS]
        shaft = np.linspace(0, geometry.START_ARROW + _INK_ROOM / 2, 11)  # Keep its tail clear too.
        samples = np.array(tips)[:, None] + _COMPASS[:, None] * shaft  # A form for each direction.
        cost = self._near_states(samples, own=[state]) + self._near_ink(samples) + _OBLIQUE
        from_left = abs(_COMPASS + 1) / 2  # The left is -1, so this is 0 there, and 1 at the right.
        best = (cost + from_left).argmin()
        self.ink[state] = samples[best]
        return complex(_COMPASS[best].round(9))

    def _crowded_label(self, labels: Points, size: complex) -> Floats:
        """What a loop's label costs at each centre, for the ink, label or state that is nearest."""
        other_labels, other_sizes = np.array(self.loop_labels, complex).reshape(-1, 2).T
        gaps = [  # Each has a row for each centre, and a column for each thing of its kind.
            geometry.box_gaps(labels, size, self._ink_within(labels, abs(size) + _LABEL_ROOM)),
            geometry.box_gaps(labels, size, other_labels, other_sizes),
            geometry.state_gaps(labels, size, self.centres, self.graph.state_size),
        ]
        nearest = np.hstack(gaps).min(axis=1).clip(0)  # A gap to a state is negative inside it.
        return _LABEL_COST * geometry.penalty(nearest, _LABEL_ROOM)

    def _loop(self, state: int) -> Route:
        """A loop with room for its label. It is best above or below, and pointing outward."""
        centre, size = complex(self.centres[state]), self.graph.label_sizes[state, state]
        routes = [loop(self.graph, state, centre, each) for each in _COMPASS.tolist()]
        samples = _sampled_forms([route.points for route in routes])
        labels = np.array([route.label_centre for route in routes])
        cost = self._crowded_label(labels, size)
        cost += self._near_states(samples, own=[state]) + self._near_ink(samples)
        outward = geometry.unit(complex(centre - self.centres.mean()) + _UPWARD)
        cost += _OBLIQUE + _SIDEWAYS * abs(_COMPASS.real) + _INWARD * abs(_COMPASS - outward)
        best = cost.argmin()
        self.ink[state, state] = samples[best]
        self.loop_labels.append((labels[best], size))
        return routes[best]
