"""Which layout suits a graph."""

from collections.abc import Sequence

from dmmkit.drawing.layout import debruijn, grid, trail
from dmmkit.drawing.layout.arcs import routed
from dmmkit.drawing.layout.graph import Graph, Layout, distances
from dmmkit.drawing.layout.layered import layered

MOST_STATES, MOST_EDGES = 256, 1024
"""Past these, a labelled diagram is a tangle that nobody could follow."""
_LATTICE_STATES, _WEB_STATES = 18, 40
_LATTICE_LABEL = 110 + 60j


def laid_out(graph: Graph, windows: Sequence[str] = (), path: Sequence[int] = ()) -> Layout | None:
    """A layout in which every label can be read, or None if there is no room for one.

    `windows` gives each state's window in a whole de Bruijn graph, and `path` the states of a
    string's path, when the graph is cut down to that and its surroundings.
    """
    n_states = len(graph.sizes)
    if windows:
        if len(windows[0]) > debruijn.SYMMETRIC_DEPTH:
            return None
        return routed(graph, [debruijn.symmetric_place(window) for window in windows])[0]
    if n_states > MOST_STATES or len(graph.labels) > MOST_EDGES:
        return None
    if len(path) > 4:
        return routed(graph, trail.winding(graph, path))[0]
    pairs = {frozenset(edge) for edge in graph.labels if edge[0] != edge[1]}
    short = all(
        size.real <= _LATTICE_LABEL.real and size.imag <= _LATTICE_LABEL.imag
        for size in graph.labels.values()
    )
    depth = distances(graph)
    backward = sum(depth[target] < depth[source] for source, target in graph.labels)
    # Layers suit a machine that mostly runs one way, and the lattice one that is a web.
    few = n_states <= (_WEB_STATES if backward > n_states / 4 else _LATTICE_STATES)
    if few and short and len(pairs) <= 2.3 * n_states:
        layout, clear = routed(graph, grid.arranged(graph))
        if clear or all(size.real < 30 for size in graph.labels.values()):
            return layout
    return layered(graph)
