"""Chooses the layout of a state diagram.

Layouts are tried in turn, from the one that says most about the graph to the one that suits any,
and the first in which every label can be read is taken. We place the states ourselves where that
is plainly better than Graphviz's picture: de Bruijn graphs, chains, long paths and small machines.
For all others, Graphviz gives layers, an order round a circle, or places as if springs joined them.
A state's depth is the fewest edges that lead to it from the start. In a de Bruijn graph, each state
is a window of the last few input bits. The layout `kept` has the positions in the machine's file.
A graph has a `path` if it was cut down to the states near those that one word visits.
"""

import math
from collections.abc import Iterator

from dmmkit.drawing.layout import places
from dmmkit.drawing.layout.arcs import routed
from dmmkit.drawing.layout.graph import Layout, SizedGraph
from dmmkit.drawing.layout.grid import on_grid
from dmmkit.drawing.layout.layers import layered
from dmmkit.errors import UsageError

LAYOUTS = ("row", "layered", "circle", "kept")

_MOST_ARCS = 300  # Our router takes time quadratic in the edges, so Graphviz routes any more.
_ROW_STATES = 12  # A longer row would be wider than a page.
_SQUARE_STATES = 4  # So few states look better on the grid than on a circle or a winding line.
_GRID_STATES = 10  # With more states, Graphviz draws as well as the grid, and far sooner.
_SPRING_STATES = 40  # With more, springs leave a knot in the middle, where layers keep some order.
_DENSE = 0.8  # If this share of all pairs of states are joined, only a circle keeps edges apart.
_WIDE_LABEL = 110  # In points. Layers give each label its own room, where arcs give all the widest.


def laid_out(graph: SizedGraph, asked: str | None) -> Layout | None:
    """The layout that was asked for, or else the best. None if its labels could not all be read."""
    match asked:
        case None:
            return next(filter(None, _candidates(graph)), None)
        case "layered":
            return layered(graph)
        case _ if len(graph.edges) > _MOST_ARCS:
            return None
        case "row":  # `routed` takes each state's place, as x + yj, about 1 from its neighbours'.
            return routed(graph, [graph.by_depth.index(state) for state in range(graph.n_states)])
        case "circle":
            return routed(graph, places.circle(graph), keep_shape=True)
        case "kept" if graph.file_places:
            return routed(graph, places.scaled(graph, graph.file_places), keep_shape=True)
    raise UsageError(
        "--layout kept needs a file that gives each state a place of its own, as JFLAP's do."
    )


def _candidates(graph: SizedGraph) -> Iterator[Layout | None]:
    """The layouts that suit a graph, best first. None stands for one that proved illegible."""
    if graph.windows and len(graph.windows[0]) > places.LONGEST_WINDOW:
        return  # The caller falls back on a circle of dots, which alone shows so many windows.
    if len(graph.edges) > _MOST_ARCS:
        yield layered(graph)
        return
    n_states, joined_pairs = graph.n_states, graph.neighbours
    depths = [depth for depth in graph.depths if depth < math.inf]
    if graph.file_places:
        yield laid_out(graph, "kept")
    if graph.windows:
        yield routed(graph, [*map(places.de_bruijn, graph.windows)])
    if len(graph.path) > _SQUARE_STATES:
        yield routed(graph, places.winding(graph, graph.path))

    degrees = {sum(state in pair for pair in joined_pairs) for state in range(n_states)}
    is_cycle = degrees == {2} and len(depths) == n_states
    is_chain = len(set(depths)) == n_states  # Each state has a depth of its own.
    if is_chain and not is_cycle and n_states <= _ROW_STATES:
        yield laid_out(graph, "row")
    is_dense = len(joined_pairs) > _DENSE * math.comb(n_states, 2)
    if n_states > _SQUARE_STATES and (is_cycle or is_dense):
        yield laid_out(graph, "circle")
    if max(depths, default=0) >= max(_ROW_STATES, n_states / 2):  # It is mostly one long chain.
        yield routed(graph, places.winding(graph, graph.by_depth))

    sizes = graph.state_size, *graph.label_sizes.values()
    is_wide = any(size.real > _WIDE_LABEL for size in sizes)  # The real part is the width.
    if is_wide:
        yield layered(graph)
    # Layers suit a machine that mostly runs one way, and springs one that often turns back.
    backward = sum(graph.depths[target] < graph.depths[source] for source, target in graph.links)
    if n_states <= _GRID_STATES:
        yield routed(graph, on_grid(graph))
    elif n_states <= _SPRING_STATES and backward > n_states / 4:
        yield routed(graph, places.springs(graph), keep_shape=True)
    if not is_wide:
        yield layered(graph)
