"""The picture of a machine that nobody has chosen options for, as in a report or a notebook.

It is quick at any size, because the larger the machine is, the less of it is shown.
"""

from dmmkit.drawing.machine_graph import MachineGraph
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.ring import Ring
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import Group

# These trade detail for the time that a page takes to write and to open.
_LABELLED_STATES = 60
_LABELLED_TRANSITIONS = 4096
_RING_STATES = 2048
_RING_TRANSITIONS = 8192


def overview(graph: MachineGraph) -> Group:
    """A labelled diagram, or all the states as dots on a ring, or at last those near the start."""
    if graph.size <= _LABELLED_STATES and graph.n_moves <= _LABELLED_TRANSITIONS:
        return state_picture(diagrams.whole(graph))
    if graph.size <= _RING_STATES and graph.n_moves <= _RING_TRANSITIONS:
        return Ring(diagrams.whole(graph)).picture()
    radius = 2 if len(graph.alphabet) <= 3 else 1  # Either way, about a dozen states are in reach.
    return state_picture(diagrams.around(graph, graph.start, radius))
