"""Places for states in a row, along a winding line, or where a file put them.

A place is a complex number, scaled so that neighbouring states stand about 1 apart. The edge router
turns places into points, once it knows how much room the labels need.
"""

import math
from collections.abc import Sequence
from itertools import combinations

from dmmkit.drawing.layout.graph import SizedGraph

_UNJOINED_GAP = 0.62  # States with no edge between them need no room for a label, so stand closer.
_SIDE_OFFSET = 0.9  # From a winding row to the states beside it: just room for a short label.
_ROW_PITCH = 2 * _SIDE_OFFSET + 1  # Winding rows with such states between them stand so far apart.
_ROUND_COLUMNS = 6  # A page's width holds a row of so many round states.
_WIDE_COLUMNS = 4  # It holds so many states that are half as wide again, or wider.


def by_depth(graph: SizedGraph) -> list[int]:
    """The states, from the start to the farthest, and then those that it does not reach."""
    return sorted(range(graph.n_states), key=graph.depths().__getitem__)


def row(graph: SizedGraph) -> list[complex]:
    order = by_depth(graph)
    return [complex(order.index(state)) for state in range(graph.n_states)]


def winding(graph: SizedGraph, path: Sequence[int]) -> list[complex]:
    """The distinct states of a `path` in rows that run right, then left, then right again.

    Each other state takes the free place, above or below a row, that is nearest to its neighbours.
    """
    pitch = 1 if len(path) == graph.n_states else _ROW_PITCH
    if graph.state_size.real > 1.5 * graph.state_size.imag:
        longest = max(_WIDE_COLUMNS, math.sqrt(len(path) * pitch / 2))
    else:
        longest = max(_ROUND_COLUMNS, math.sqrt(len(path) * pitch))
    n_rows = math.ceil(len(path) / math.ceil(longest))
    n_columns = math.ceil(len(path) / n_rows)
    places: dict[int, complex] = {}
    for position, state in enumerate(path):
        y, x = divmod(position, n_columns)
        places[state] = complex(n_columns - 1 - x if y % 2 else x, pitch * y)
    heights = [pitch * y + side * _SIDE_OFFSET for y in range(n_rows) for side in (1, -1)]
    # Further rows on top make sure that there is a place for every state.
    heights += [-_SIDE_OFFSET - y for y in range(1, graph.n_states // n_columns + 2)]
    free = [complex(x, y) for y in heights for x in range(-1, n_columns + 1)]
    for state in range(graph.n_states):
        if state not in places:
            touching = (end for edge in graph.labels if state in edge for end in edge)
            anchors = [places[other] for other in touching if other in places]
            places[state] = min(free, key=lambda place: sum(abs(place - each) for each in anchors))
            free.remove(places[state])
    return [places[state] for state in range(graph.n_states)]


def scaled(graph: SizedGraph, points: Sequence[complex]) -> list[complex]:
    """Points that all differ, scaled as small as leaves room for labels and between states."""
    joined = [abs(points[first] - points[second]) for first, second in graph.neighbours()]
    unjoined = [abs(first - second) / _UNJOINED_GAP for first, second in combinations(points, 2)]
    least = min(joined + unjoined, default=1.0)
    return [point / least for point in points]
