"""Places for states: a de Bruijn graph, a spring layout, a circle, or a winding line.

A place is a complex number x + yj, with y pointing down, scaled so that neighbouring states stand
about 1 apart. The router turns places into points, once it knows how much room the labels need.
A state's depth is the fewest edges that lead to it from the start, so `by_depth` begins there.
"""

import cmath
import math
from collections.abc import Sequence
from itertools import combinations

from dmmkit.drawing.layout.graph import SizedGraph, unit

_UNJOINED_GAP = 0.62  # States with no edge between them need no room for a label, so stand closer.
_SIDE_OFFSET = 0.9  # From a winding row to the states beside it: just room for a short label.
_ROW_PITCH = 2 * _SIDE_OFFSET + 1  # Winding rows with such states between them stand so far apart.
_ROUND_COLUMNS = 6  # A page's width holds a row of so many round states.
_WIDE_COLUMNS = 4  # It holds so many states that are half as wide again, or wider.
# From 4 bits on, these came from a search for short edges that seldom cross and clear the states.
_DE_BRUIJN: dict[str, complex] = {
    "": 0,
    "0": -0.55,
    "00": -1.15, "01": -0.65j,
    "000": -2.15, "001": -1.2 - 0.9j, "010": -0.52,
    "0000": -3.4, "0001": -2.35 - 1.55j, "0010": -1.7 - 0.75j, "0011": -1.55j, "0101": -0.5j,
    "0110": 0.95,
    "00000": -5.5, "00001": -4.75 - 1.1j, "00010": -3.1 - 1.1j, "00011": -3.1 - 2.75j,
    "00100": -2.9, "00101": -0.55 + 1.1j, "00110": 1.25 - 1.85j, "01001": -2.05 - 1.1j,
    "01010": -0.55, "01110": 4,
}  # fmt: skip
LONGEST_WINDOW = max(map(len, _DE_BRUIJN))


def de_bruijn(window: str) -> complex:
    """The place of a de Bruijn graph's state, which is a window of the last few input bits.

    The graph has two symmetries, so the table needs only about a quarter of the windows. The
    complement of a window stands half a turn from it, and its reverse is its mirror image. The
    window must have at most `LONGEST_WINDOW` bits, or the recursion never ends.
    """
    if window in _DE_BRUIJN:
        return _DE_BRUIJN[window]
    if window[::-1] in _DE_BRUIJN:
        return _DE_BRUIJN[window[::-1]].conjugate()
    return -de_bruijn(window.translate(str.maketrans("01", "10")))


def springs(graph: SizedGraph) -> list[complex]:
    """Places whose distances follow those in the graph, as Graphviz's `neato` finds them."""
    return scaled(graph, _by_graphviz(graph, "neato", mode="sgd"))


def circle(graph: SizedGraph) -> list[complex]:
    """Places evenly spread round a circle, in the order that Graphviz's `circo` finds."""
    points, count = _by_graphviz(graph, "circo", oneblock="true"), graph.n_states
    order = sorted(range(count), key=lambda state: cmath.phase(points[state]))
    slots = [order.index(state) - order.index(graph.by_depth[0]) for state in range(count)]
    radius = 0.5 / math.sin(math.pi / max(count, 2))  # The chord between two slots has length 1.
    return [-cmath.rect(radius, math.tau * slot / count) for slot in slots]  # Slot 0 is leftmost.


def _by_graphviz(graph: SizedGraph, program: str, **options: str) -> list[complex]:
    """The states' points about their middle, with the start at the left and the next one above."""
    import pygraphviz  # Small machines seldom need it, and should not wait for it.

    start, *others = graph.by_depth
    bare = pygraphviz.AGraph(splines="none", **options)
    bare.add_nodes_from(range(graph.n_states), shape="point", label="")
    # Graphviz would set a part that nothing joins to the start apart, so an edge holds it near.
    unreached = [(start, state) for state in others if graph.depths[state] == math.inf]
    bare.add_edges_from(graph.neighbours + unreached)
    bare.layout(program)
    points = [complex(*map(float, node.attr["pos"].split(","))) for node in bare.nodes()]
    middle = sum(points) / len(points)
    # Dividing by a complex number of length 1 turns the drawing.
    points = [(point - middle) / unit(middle - points[start]) for point in points]
    is_upside_down = others and points[others[0]].imag > 0
    return [point.conjugate() for point in points] if is_upside_down else points


def winding(graph: SizedGraph, path: Sequence[int]) -> list[complex]:
    """The distinct states of a `path` in rows that run right, then left, then right again.

    Each other state takes the free place, above or below a row, that is nearest to its neighbours.
    A long path gets longer rows than a page holds, so that its picture is about square.
    """
    pitch = 1 if len(path) == graph.n_states else _ROW_PITCH
    if graph.state_size.real > 1.5 * graph.state_size.imag:  # A size is width + height * j.
        longest = max(_WIDE_COLUMNS, math.sqrt(len(path) * pitch / 2))
    else:
        longest = max(_ROUND_COLUMNS, math.sqrt(len(path) * pitch))
    n_rows = math.ceil(len(path) / math.ceil(longest))
    n_columns = math.ceil(len(path) / n_rows)
    places: dict[int, complex] = {}
    for position, state in enumerate(path):
        y, x = divmod(position, n_columns)
        places[state] = complex(n_columns - 1 - x if y % 2 else x, pitch * y)  # Odd rows run left.
    heights = [pitch * y + side * _SIDE_OFFSET for y in range(n_rows) for side in (1, -1)]
    # Further rows on top make sure that there is a place for every state.
    heights += [-_SIDE_OFFSET - y for y in range(1, graph.n_states // n_columns + 2)]
    free = [complex(x, y) for y in heights for x in range(-1, n_columns + 1)]
    for state in range(graph.n_states):
        if state not in places:
            touching = (end for edge in graph.edges if state in edge for end in edge)
            anchors = [places[other] for other in touching if other in places]
            places[state] = min(free, key=lambda place: sum(abs(place - each) for each in anchors))
            free.remove(places[state])
    return [places[state] for state in range(graph.n_states)]


def scaled(graph: SizedGraph, points: Sequence[complex]) -> list[complex]:
    """Points that all differ, scaled as small as leaves room for labels and between states."""
    joined = [abs(points[first] - points[second]) for first, second in graph.neighbours]
    any_two = [abs(first - second) / _UNJOINED_GAP for first, second in combinations(points, 2)]
    least = min(joined + any_two, default=1.0)
    return [point / least for point in points]
