"""Places for the states along a string's path: rows that wind like an ox ploughing."""

import math
from collections.abc import Sequence

from dmmkit.drawing.layout.graph import Skeleton


def winding(graph: Skeleton, trail: Sequence[int]) -> list[complex]:
    """The distinct states of `trail` in order, and each other one near a state that it touches."""
    places: dict[int, complex] = {}
    spacing = 1 if len(trail) == len(graph.sizes) else 2.8
    wide = max(size.real / size.imag for size in graph.sizes) > 1.5
    most = max(4 if wide else 6, math.ceil(math.sqrt(len(trail) * spacing / (1 + wide))))
    columns = math.ceil(len(trail) / math.ceil(len(trail) / most))
    for position, state in enumerate(trail):
        row, column = divmod(position, columns)
        places[state] = complex(columns - 1 - column if row % 2 else column, spacing * row)
    touching: list[list[int]] = [[] for _ in graph.sizes]
    for source, target in graph.labels:
        touching[source].append(target)
        touching[target].append(source)
    rows = [spacing * r + side for r in range(len(trail) // columns + 1) for side in (0.9, -0.9)]
    rows += [-0.9 - extra for extra in range(1, len(graph.sizes) // columns + 2)]
    free = [complex(column, row) for row in rows for column in range(-1, columns + 1)]
    queue = list(trail)
    for placed in queue:
        for state in touching[placed]:
            if state not in places:
                anchors = [places[other] for other in touching[state] if other in places]
                costs = [sum(abs(cell - anchor) for anchor in anchors) for cell in free]
                places[state] = free.pop(costs.index(min(costs)))
                queue.append(state)
    return [places[state] for state in range(len(graph.sizes))]
