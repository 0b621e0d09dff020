"""What a layout is given and what it returns.

A point or a size is a complex number, in typographic points, with the imaginary axis pointing down.
A state's outline is a circle or, if it is wider than high, a box with round ends.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

Edge = tuple[int, int]
ENTRY_LENGTH = 24
"""Of the arrow that marks the start."""


class Skeleton(NamedTuple):
    sizes: Sequence[complex]
    """Of each state."""
    labels: dict[Edge, complex]
    """The edges, each with the size of its label."""
    starts: Sequence[int]


class Route(NamedTuple):
    points: Sequence[complex]
    """Cubic Bézier pieces, from rim to rim."""
    label: complex
    """The middle of the label, or until labels are placed the point that it should be near."""
    bend: float | None = None
    """The degrees by which an arc sets out to the left; 0 for a loop, and None for a free curve."""
    along: float = 0.5
    side: int = 1
    """The label stands this far along, and to the left (1), to the right (-1) or on the edge."""


class Arrangement(NamedTuple):
    centres: Sequence[complex]
    routes: dict[Edge, Route]
    entries: dict[int, complex]
    """For each start state, the direction from which its arrow comes."""


def rim(size: complex, direction: complex) -> complex:
    """From a state's centre to its outline, in a direction of length 1."""
    radius, straight = size.imag / 2, (size.real - size.imag) / 2
    across, down = abs(direction.real), abs(direction.imag)
    if radius * across <= straight * down:
        return direction * radius / down
    return direction * (straight * across + math.sqrt(radius**2 - (straight * down) ** 2))


def unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def longer_side(points: Sequence[complex]) -> float:
    """Of the box round some points."""
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return max(max(xs) - min(xs), max(ys) - min(ys))


def distances(graph: Skeleton) -> list[int]:
    """How many edges lead from a start to each state; -1 if none do."""
    found = dict.fromkeys(graph.starts, 0)
    successors: list[list[int]] = [[] for _ in graph.sizes]
    for source, target in graph.labels:
        successors[source].append(target)
    queue = list(found)
    for state in queue:
        for target in successors[state]:
            if target not in found:
                found[target] = found[state] + 1
                queue.append(target)
    return [found.get(state, -1) for state in range(len(graph.sizes))]
