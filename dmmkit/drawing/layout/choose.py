"""Which layout suits a graph."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dmmkit.drawing.layout import debruijn, figures, grid, trail
from dmmkit.drawing.layout.arcs import routed
from dmmkit.drawing.layout.graph import Arrangement, Skeleton, distances, longer_side
from dmmkit.drawing.layout.layered import layered

LAYOUTS = ("row", "layered", "circle", "kept")

MOST_STATES, MOST_EDGES = 256, 1024
"""Past these, a labelled diagram is a tangle that nobody could follow."""
_MOST_ARCS = 300
"""Each arc is weighed against all others, so their cost is the square of their number."""
_ROW_STATES = 12
"""A longer row would be wider than a page."""
_LATTICE_STATES, _WEB_STATES = 18, 40
_SPARSE = 2.3
"""Pairs of neighbours for each state, up to which the lattice finds few crossings."""
_DENSE = 0.8
_SHORT_LABEL = 110


class Clues(NamedTuple):
    """What is known of a graph beyond its edges."""

    asked: str | None = None
    places: Sequence[complex] = ()
    """Where its file puts each state."""
    windows: Sequence[str] = ()
    """Each state's window, in a whole de Bruijn graph."""
    path: Sequence[int] = ()
    """The states of a string's path, when the graph is cut down to that and its surroundings."""


def laid_out(graph: Skeleton, clues: Clues) -> Arrangement | None:
    """A layout in which every label can be read, or None if there is no room for one."""
    if len(graph.sizes) > MOST_STATES or len(graph.labels) > MOST_EDGES:
        return None
    deep = clues.windows and len(clues.windows[0]) > debruijn.SYMMETRIC_DEPTH
    if deep and not clues.asked:
        return None  # The ring shows its order, which no other layout does.
    if clues.asked == "layered" or len(graph.labels) > _MOST_ARCS:
        return layered(graph) if clues.asked in ("layered", None) else None
    if clues.asked == "row":
        return routed(graph, figures.row(graph))
    if clues.asked == "circle":
        return routed(graph, figures.circle(graph), uniform=True)
    if clues.places:
        kept = routed(graph, figures.scaled(graph, clues.places), uniform=True)
        if kept or clues.asked:
            return kept
    return next(filter(None, _likely(graph, clues)), None)


def _likely(graph: Skeleton, clues: Clues) -> Iterator[Arrangement | None]:
    """Layouts, from the one that says most about the graph to the one that suits any."""
    n_states = len(graph.sizes)
    if clues.windows:
        yield routed(graph, [debruijn.symmetric_place(window) for window in clues.windows])
    if len(clues.path) > 4:
        yield routed(graph, trail.winding(graph, clues.path))
    if figures.is_cycle(graph):
        if n_states > 4:  # The lattice makes a better triangle or square.
            yield routed(graph, figures.circle(graph), uniform=True)
    elif figures.is_chain(graph) and n_states <= _ROW_STATES:
        yield routed(graph, figures.row(graph))
    depth = distances(graph)
    if max(depth) >= max(_ROW_STATES, n_states / 2):
        yield routed(graph, trail.winding(graph, figures.by_distance(graph)))
    backward = sum(depth[target] < depth[source] for source, target in graph.labels)
    # Layers suit a machine that mostly runs one way, and the lattice one that is a web.
    if n_states > (_WEB_STATES if backward > n_states / 4 else _LATTICE_STATES):
        yield layered(graph)
        return
    places = grid.arranged(graph)
    pairs = {frozenset(edge) for edge in graph.labels if edge[0] != edge[1]}
    short = all(size.real <= _SHORT_LABEL for size in graph.labels.values())
    if short and len(pairs) <= _SPARSE * n_states:
        yield routed(graph, places)
        yield layered(graph)
        return
    layers = layered(graph)
    longest = math.inf if layers is None else longer_side(layers.centres)
    yield routed(graph, places, longest=longest)
    # Where most states are neighbours, layers bundle their edges past following.
    if len(pairs) > _DENSE * math.comb(n_states, 2):
        yield routed(graph, figures.circle(graph), uniform=True, longest=longest)
    yield layers
