"""Group sets of hidden states that lie near each other, so that a search can merge them.

A region is a ball around a point, its *anchor*, and belongs to one state of the machine, its
*mark*. A set of hidden states is stood for by its *midpoint*, which is taken after squashing each
unit by tanh, so that saturated units count as alike. The set joins the nearest region with its
mark, or founds a new one if its midpoint lies outside that. Finding the nearest costs one distance
for each region. Regions bear on whether a proof is found, but never on whether it is right.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.models.operations import Numbers

Indices = NDArray[np.intp]

_DISTANCES_HELD = 2**20
"""How many distances are computed at once, which bounds the memory at 8 MB."""
_DISTANCE_WORK = 3
"""The work of one distance, whatever its units. Work estimates time, in multiply-adds."""
_UNITS_PER_WORK = 16
"""A distance is a matrix product, which is so fast that this many units add only 1 to its work."""


class Regions:
    """A growing list of regions. `scale` is the size of the hidden values worth telling apart.

    A new region has at most the given `radius`. A search shrinks `radii` where its proof fails.
    A distance is a root mean square of differences of at most 2, so the default radius holds all.
    """

    def __init__(self, units: int, scale: float, radius: float = 2.0) -> None:
        self.scale, self.first_radius = scale, radius
        self.anchors, self.radii = np.empty((0, units)), np.empty(0)
        self.marks = np.empty(0, np.intp)

    def __len__(self) -> int:
        return len(self.marks)

    def work(self, rows: int) -> float:
        """The work of finding the nearest region for so many rows."""
        return rows * len(self) * (_DISTANCE_WORK + self.anchors.shape[1] / _UNITS_PER_WORK)

    def squashed(self, values: Numbers) -> Numbers:
        return np.tanh(values / self.scale)

    def midpoints(self, low: Numbers, high: Numbers) -> Numbers:
        """The middle of each squashed box, scaled so that distances are root mean squares."""
        return (self.squashed(low) + self.squashed(high)) / (2 * np.sqrt(low.shape[1]))

    def nearest(self, midpoints: Numbers, marks: Indices) -> tuple[Indices, Numbers]:
        """Each row's nearest region with its mark, and the distance: infinite if it has none."""
        found, distances = np.zeros(len(marks), np.intp), np.full(len(marks), np.inf)
        if len(self):
            norms, size = (self.anchors**2).sum(axis=1), 1 + _DISTANCES_HELD // len(self)
            for at in range(0, len(marks), size):
                rows = slice(at, at + size)
                # A squared distance also has the midpoint's own norm, which changes no ranking.
                squares = norms - 2 * midpoints[rows] @ self.anchors.T
                squares[marks[rows, None] != self.marks] = np.inf
                found[rows] = squares.argmin(axis=1)
            same = self.marks[found] == marks
            distances[same] = np.linalg.norm(midpoints - self.anchors[found], axis=1)[same]
        return found, distances

    def assign(self, midpoints: Numbers, marks: Indices) -> tuple[Indices, Numbers]:
        """As `nearest`, but first found new regions for the midpoints that lie in none."""
        found, distances = self.nearest(midpoints, marks)
        radii, known = np.full(len(marks), self.first_radius), distances < np.inf
        radii[known] = self.radii[found[known]]
        outside = np.flatnonzero(distances > radii)
        # A new region takes its nearest neighbour's radius, or half the distance to it if more.
        radii = np.clip(distances / 2, radii, self.first_radius)
        while outside.size:  # Each round founds one region for every mark that still needs some.
            _, firsts, own = np.unique(marks[outside], return_index=True, return_inverse=True)
            founders = outside[firsts]
            gaps = np.linalg.norm(midpoints[outside] - midpoints[founders[own]], axis=1)
            inside = ~(gaps > radii[founders[own]])  # A gap that is NaN counts as inside.
            found[outside[inside]] = len(self) + own[inside]
            distances[outside[inside]] = gaps[inside]
            self.anchors = np.vstack([self.anchors, midpoints[founders]])
            self.radii = np.append(self.radii, radii[founders])
            self.marks = np.append(self.marks, marks[founders])
            outside = outside[~inside]
        return found, distances


def boxes_around(low: Numbers, high: Numbers, groups: Indices) -> tuple[Numbers, Numbers]:
    """For each number in `groups`, in rising order, the box around the rows that have it."""
    order = np.argsort(groups, kind="stable")
    _, firsts = np.unique(groups[order], return_index=True)
    return np.minimum.reduceat(low[order], firsts), np.maximum.reduceat(high[order], firsts)


def largest_rows(values: Numbers, groups: Indices) -> Indices:
    """For each number in `groups`, in rising order, its row with the largest value."""
    order = np.lexsort((-values, groups))
    _, firsts = np.unique(groups[order], return_index=True)
    return order[firsts]
