"""Which box takes in a set of hidden states. It bears on whether a proof is found, and no more."""

import numpy as np
from numpy.typing import NDArray

from dmmkit.models.computation import Numbers

Indices = NDArray[np.intp]

_DISTANCES = 2**20
"""How many are held at once."""
_DISTANCE_WORK = 3


class Regions:
    """Balls of hidden states, each for one state of the machine. New ones are made as needed."""

    def __init__(self, units: int, scale: float, radius: float = 2.0) -> None:
        """Places lie within ±1 in every unit, and distances are root mean squares: 2 holds all."""
        self.scale, self.first_radius = scale, radius
        self.anchors, self.radii = np.empty((0, units)), np.empty(0)
        self.marks = np.empty(0, np.intp)

    def __len__(self) -> int:
        return len(self.marks)

    def work(self, rows: int) -> float:
        return rows * len(self) * (_DISTANCE_WORK + self.anchors.shape[1] / 16)

    def squashed(self, values: Numbers) -> Numbers:
        return np.tanh(values / self.scale)

    def places(self, low: Numbers, high: Numbers) -> Numbers:
        return (self.squashed(low) + self.squashed(high)) / (2 * np.sqrt(low.shape[1]))

    def nearest(self, places: Numbers, marks: Indices) -> tuple[Indices, Numbers]:
        """The nearest region with each mark, and its distance: infinite if there is none."""
        found, distances = np.zeros(len(marks), np.intp), np.full(len(marks), np.inf)
        if len(self):
            norms, size = (self.anchors**2).sum(axis=1), 1 + _DISTANCES // len(self)
            for at in range(0, len(marks), size):
                rows = slice(at, at + size)
                squares = norms - 2 * places[rows] @ self.anchors.T
                squares[marks[rows, None] != self.marks] = np.inf
                found[rows] = squares.argmin(axis=1)
            same = self.marks[found] == marks
            distances[same] = np.linalg.norm(places - self.anchors[found], axis=1)[same]
        return found, distances

    def assign(self, places: Numbers, marks: Indices) -> tuple[Indices, Numbers]:
        """As `nearest`, once every place that lay in no region has been given one."""
        found, distances = self.nearest(places, marks)
        known = distances < np.inf
        radii = np.where(known, self.radii[found] if len(self) else 0, self.first_radius)
        far = np.flatnonzero(distances > radii)
        # Far from a small region, there is no reason to be as small.
        radii = np.clip(distances / 2, radii, self.first_radius)
        count = len(self)
        while far.size:  # Each round founds one region for every mark that still needs some.
            _, firsts, own = np.unique(marks[far], return_index=True, return_inverse=True)
            founders = far[firsts]
            gaps = np.linalg.norm(places[far] - places[founders[own]], axis=1)
            inside = ~(gaps > radii[founders[own]])
            found[far[inside]], distances[far[inside]] = count + own[inside], gaps[inside]
            self.anchors = np.vstack([self.anchors, places[founders]])
            self.radii = np.append(self.radii, radii[founders])
            self.marks = np.append(self.marks, marks[founders])
            far, count = far[~inside], len(self)
        return found, distances
