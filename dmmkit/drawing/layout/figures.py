"""Places for states in a plain figure, a row or a circle, with neighbours about 1 apart."""

import cmath
import math
from collections.abc import Sequence
from itertools import combinations

from dmmkit.drawing.layout.graph import Skeleton, distances

_APART = 0.62
"""Two states with no edge between them may stand this close."""


def is_cycle(graph: Skeleton) -> bool:
    """Whether the states form one ring, as a counter's do."""
    pairs = {frozenset(edge) for edge in graph.labels if edge[0] != edge[1]}
    states = range(len(graph.sizes))
    return min(distances(graph)) >= 0 and all(sum(s in p for p in pairs) == 2 for s in states)


def is_chain(graph: Skeleton) -> bool:
    """Whether each state is one step farther from the start than the last, as in a detector."""
    return sorted(distances(graph)) == [*range(len(graph.sizes))]


def by_distance(graph: Skeleton) -> list[int]:
    """The states, from the start to the farthest, and then those that it does not reach."""
    depth = distances(graph)
    return sorted(range(len(depth)), key=lambda state: (depth[state] < 0, depth[state]))


def row(graph: Skeleton) -> list[complex]:
    order = by_distance(graph)
    return [complex(order.index(state)) for state in range(len(order))]


def circle(graph: Skeleton) -> list[complex]:
    """Clockwise from the start, depth first, with pairs swapped while that shortens the chords."""
    count = len(graph.sizes)
    slots = {state: slot for slot, state in enumerate(_depth_first(graph))}
    touching = [
        [s + t - state for s, t in graph.labels if state in (s, t)] for state in range(count)
    ]

    def chords(*states: int) -> int:
        steps = (abs(slots[state] - slots[other]) for state in states for other in touching[state])
        return sum(min(step, count - step) for step in steps)

    for first, second in [*combinations([*slots][1:], 2)] * 3:
        before = chords(first, second)
        slots[first], slots[second] = slots[second], slots[first]
        if chords(first, second) >= before:
            slots[first], slots[second] = slots[second], slots[first]
    radius = 0.5 / math.sin(math.pi / max(count, 2))
    return [-cmath.rect(radius, math.tau * slots[state] / count) for state in range(count)]


def scaled(graph: Skeleton, places: Sequence[complex]) -> list[complex]:
    """Given places, all different, as small as leaves room for labels and between states."""
    links = [abs(places[s] - places[t]) for s, t in graph.labels if s != t]
    gaps = [abs(a - b) / _APART for a, b in combinations(places, 2)]
    least = min(links + gaps, default=1.0)
    return [place / least for place in places]


def _depth_first(graph: Skeleton) -> list[int]:
    seen: dict[int, None] = {}
    waiting = [*graph.starts, *range(len(graph.sizes))][::-1]
    while waiting:
        if (state := waiting.pop()) not in seen:
            seen[state] = None
            waiting += [target for source, target in graph.labels if source == state][::-1]
    return [*seen]
