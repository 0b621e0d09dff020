"""States in layers by their distance from the start, as Graphviz's `dot` places and routes them.

Graphviz is given boxes and no text, so that no font is opened and users' text never reaches it.
Its time is quadratic in the span, which is the sum over all edges of the layers that each crosses.
A point or a size is a complex number x + yj, in typographic points, with y pointing down.
"""

import math
import subprocess
import sys
from collections.abc import Iterator

from dmmkit import limits
from dmmkit.drawing.layout.arcs import LOOP_REACH, loop
from dmmkit.drawing.layout.graph import Edge, Layout, Route, SizedGraph, unit
from dmmkit.drawing.layout.labels import ILLEGIBLE, labelled
from dmmkit.drawing.shapes import ABOVE, LEFT, POINTS_AN_INCH

_SPREADS = (1, 1.5, 2.2, 3.2)
"""Factors for the gaps, tried in turn, as Graphviz may run an edge through a label's room."""
_WIDE_LABEL = 130  # Columns with wider labels between them would not fit a page, so rows are tried.
_STRAIGHTENING = 256  # Bounds the steps spent on straightening, which a large diagram hardly shows.
_LABEL_MARGIN = 7 + 5j  # Added to each label's box, to keep other edges off its letters.
_LEAST_LAYER_GAP = 30  # This leaves room for an arrowhead.
_STATE_GAP = 17.3  # Within a layer. It leaves room for an edge to pass between two states.
_EDGE_ROOM = 9  # Layers stand so far apart for each edge that must pass between them.

# `dot` aborts the process on some graphs, and cannot be interrupted, so it runs in a child.
_CHILD_PROGRAM = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.read())
graph.layout("dot")
for part in (*graph.nodes(), *graph.edges()):
    if part.attr["id"]:
        print(part.attr["id"], part.attr["pos"], part.attr["lp"] or "", sep="|")
"""


def layered(graph: SizedGraph) -> Layout | None:
    """States in columns, or in rows if labels are wide. None if too large or never legible."""
    # Every edge is turned to point away from the start. Left to itself, Graphviz breaks cycles
    # depth first, which makes a drawing several times wider. `by_depth` has the nearest first.
    rank = {state: position for position, state in enumerate(graph.by_depth)}
    turned = {link: link if rank[link[0]] < rank[link[1]] else link[::-1] for link in graph.links}
    # A state's layer is the length of the longest way to it. A link is an edge that is no loop.
    layer, links = [0] * graph.n_states, turned.values()
    for source, target in sorted(links, key=lambda link: rank[link[0]]):
        layer[target] = max(layer[target], layer[source] + 1)
    if sum(layer[target] - layer[source] for source, target in links) > limits.LAYOUT_SPAN.value:
        return None
    attempts = [(False, spread) for spread in _SPREADS]  # Whether layers go downward, and a spread.
    if any(size.real > _WIDE_LABEL for size in graph.label_sizes.values()):
        attempts.insert(0, (True, 1))
    for downward, spread in attempts:
        source_text = "\n".join(_dot_lines(graph, turned, downward, spread))
        command = [sys.executable, "-P", "-c", _CHILD_PROGRAM]
        answer = subprocess.run(command, input=source_text, capture_output=True, text=True)
        layout = _read("" if answer.returncode else answer.stdout, graph, turned, downward)
        if len(layout.routes) == len(graph.edges) and layout.centres:  # It may drop an edge.
            layout, crowding = labelled(graph, layout)
            if crowding < ILLEGIBLE:
                return layout
    return None


def _dot_lines(
    graph: SizedGraph, turned: dict[Edge, Edge], downward: bool, spread: float
) -> Iterator[str]:
    # Of the edges beyond a tree's, about the square root pass between two layers.
    n_passing = math.sqrt(max(len(graph.edges) - graph.n_states, 0))
    layer_gap = spread * max(_LEAST_LAYER_GAP, _EDGE_ROOM * n_passing) / POINTS_AN_INCH
    yield f"digraph {{ rankdir={'TB' if downward else 'LR'}; ranksep={layer_gap};"
    yield f"nodesep={spread * _STATE_GAP / POINTS_AN_INCH};"
    yield f"nslimit={min(8, _STRAIGHTENING / graph.n_states)}; nslimit1=8;"  # Steps per node.
    yield "newrank=true;"  # The old ranking aborts on some clusters.
    yield 'node [label="", fixedsize=true, shape=box]; edge [dir=none];'
    shape = "circle" if graph.state_size.real == graph.state_size.imag else "box, style=rounded"
    for state in range(graph.n_states):
        yield f"{state} [id={state}, shape={shape}, {_inches(graph.state_size)}];"
    for state in graph.starts:  # A small node keeps room for the start arrow.
        yield f"entry{state} [width=0.12, height=0.1]; entry{state} -> {state} [weight=20];"
    for (source, target), size in graph.label_sizes.items():
        room, name = size + _LABEL_MARGIN, f'id="{source} {target}"'
        if source == target:
            # Graphviz runs edges through the labels of its own loops, but it goes round a node.
            # Most of the loop itself fits in the gap between the state and that node.
            room += LOOP_REACH / 2 if downward else LOOP_REACH / 5 * 1j
            yield f"subgraph cluster{source} {{ margin=0; rank=same; {source};"
            yield f"loop{source} [{name}, {_inches(room)}]; }}"
        else:
            box = f'fixedsize="true" width="{room.real:.0f}" height="{room.imag:.0f}"'
            blank_label = f'<table border="0" cellspacing="0" {box}><tr><td></td></tr></table>'
            tail, head = turned[source, target]
            yield f"{tail} -> {head} [{name}, label=<{blank_label}>];"
    yield "}"


def _read(answer: str, graph: SizedGraph, turned: dict[Edge, Edge], downward: bool) -> Layout:
    """Read the child's lines. A state's id is its number, and an edge's those of its two ends."""
    centres, routes = list[complex](), {}
    for name, points, label in (line.split("|") for line in answer.splitlines()):
        match [*map(int, name.split())]:
            case [_]:  # The states come first, and in order.
                centres.append(_point(points))
            case [state, target] if state == target:  # A loop faces the node that kept its room.
                step = _point(points) - centres[state]
                direction = unit(step.real if downward else 1j * step.imag)
                routes[state, state] = loop(graph, state, centres[state], direction)
            case [source, target] if label and points != "None":
                curve = [_point(point) for point in points.split()]
                is_turned = turned[source, target] != (source, target)
                routes[source, target] = Route(curve[::-1] if is_turned else curve, _point(label))
    start_arrows = dict.fromkeys(graph.starts, ABOVE if downward else LEFT)
    return Layout(centres, routes, start_arrows)


def _inches(size: complex) -> str:
    return f"width={size.real / POINTS_AN_INCH}, height={size.imag / POINTS_AN_INCH}"


def _point(text: str) -> complex:
    """One of Graphviz's points, whose y axis points up, as one of ours."""
    x, y = text.split(",")
    return complex(float(x), -float(y))
