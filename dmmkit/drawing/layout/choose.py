"""Chooses the layout of a state diagram.

Layouts are tried in turn, from the one that says most about the graph to the one that suits any,
and the first in which every label can be read is taken. We place the states ourselves where that
is plainly better than Graphviz's picture: de Bruijn graphs, chains, long paths and small machines.
Graphviz places all others.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dmmkit.drawing.layout import by_graphviz, debruijn, grid, places
from dmmkit.drawing.layout.arcs import routed
from dmmkit.drawing.layout.graph import Layout, SizedGraph

LAYOUTS = ("row", "layered", "circle", "kept")

MOST_STATES = 256  # With more states, a labelled diagram is a tangle that nobody could follow.
MOST_EDGES = 1024  # So it is with more edges.
_MOST_ARCS = 300  # Our router takes time quadratic in the edges, so Graphviz routes any more.
_ROW_STATES = 12  # A longer row would be wider than a page.
_SQUARE = 4  # The grid makes a better triangle or square than a circle or a winding line does.
_GRID_STATES = 10  # With more states, Graphviz's springs draw as well as the grid, and far sooner.
_SPRING_STATES = 40  # With more, springs leave a knot in the middle, where layers keep some order.
_DENSE = 0.8  # If this share of all pairs of states are joined, only a circle keeps edges apart.
_WIDE_LABEL = 110  # In points. Layers give each label its own room, where arcs give all the widest.


class Hints(NamedTuple):
    """What is known of a graph beyond its edges."""

    asked: str | None = None
    """The layout that the user asked for."""
    kept: Sequence[complex] = ()
    """Where the machine's file puts each state."""
    windows: Sequence[str] = ()
    """In a whole de Bruijn graph, the recent inputs that each state stands for."""
    path: Sequence[int] = ()
    """The states of a string's path, when the graph is cut down to that and its surroundings."""


def laid_out(graph: SizedGraph, hints: Hints) -> Layout | None:
    """A layout in which every label can be read, or None if there is no room for one."""
    if graph.n_states > MOST_STATES or len(graph.labels) > MOST_EDGES:
        return None
    if hints.asked == "layered":
        return by_graphviz.layered(graph)
    if hints.asked is None:
        return next(filter(None, _candidates(graph, hints)), None)
    if len(graph.labels) > _MOST_ARCS:
        return None
    if hints.asked == "row":
        return routed(graph, places.row(graph))
    if hints.asked == "circle":
        return routed(graph, by_graphviz.circle(graph), keep_shape=True)
    return routed(graph, places.scaled(graph, hints.kept), keep_shape=True)


def _candidates(graph: SizedGraph, hints: Hints) -> Iterator[Layout | None]:
    """The layouts that suit a graph, best first. None stands for one that proved illegible."""
    if hints.windows and len(hints.windows[0]) > debruijn.SYMMETRIC_DEPTH:
        return  # The caller falls back on a ring, which alone shows the order of so many windows.
    if len(graph.labels) > _MOST_ARCS:
        yield by_graphviz.layered(graph)
        return
    n_states, depths, neighbours = graph.n_states, graph.depths(), graph.neighbours()
    if hints.kept:
        yield routed(graph, places.scaled(graph, hints.kept), keep_shape=True)
    if hints.windows:
        yield routed(graph, [debruijn.symmetric_place(window) for window in hints.windows])
    if len(hints.path) > _SQUARE:
        yield routed(graph, places.winding(graph, hints.path))

    degrees = {sum(state in pair for pair in neighbours) for state in range(n_states)}
    is_cycle = degrees == {2} and math.inf not in depths
    is_chain = sorted(depths) == [*range(n_states)]  # As in a detector of a sequence.
    if is_chain and not is_cycle and n_states <= _ROW_STATES:
        yield routed(graph, places.row(graph))
    if n_states > _SQUARE and (is_cycle or len(neighbours) > _DENSE * math.comb(n_states, 2)):
        yield routed(graph, by_graphviz.circle(graph), keep_shape=True)
    if max((d for d in depths if d < math.inf), default=0) >= max(_ROW_STATES, n_states / 2):
        yield routed(graph, places.winding(graph, places.by_depth(graph)))

    has_wide_label = any(
        size.real > _WIDE_LABEL for size in (graph.state_size, *graph.labels.values())
    )
    if has_wide_label:
        yield by_graphviz.layered(graph)
    # Layers suit a machine that mostly runs one way, and springs one that often turns back.
    backward = sum(depths[target] < depths[source] for source, target in graph.labels)
    if n_states <= _GRID_STATES:
        yield routed(graph, grid.on_grid(graph))
    elif n_states <= _SPRING_STATES and backward > n_states / 4:
        yield routed(graph, by_graphviz.springs(graph), keep_shape=True)
    if not has_wide_label:
        yield by_graphviz.layered(graph)
