"""The layouts that Graphviz makes: layers (`dot`), springs (`neato`) and a circle (`circo`).

Graphviz is given boxes and no text, so that no font is opened and users' text never reaches it.
For springs and a circle it only places the states, about 1 apart, and our router adds the edges.
For layers it routes the edges too, in time quadratic in the number of layers that they cross.
"""

import cmath
import math
import subprocess
import sys

from dmmkit import limits
from dmmkit.drawing.layout import places
from dmmkit.drawing.layout.arcs import LOOP_REACH, loop
from dmmkit.drawing.layout.graph import Edge, Layout, Route, SizedGraph, unit
from dmmkit.drawing.layout.labels import ILLEGIBLE, labelled

_POINTS_AN_INCH = 72
_SPREADS = (1, 1.5, 2.2, 3.2)
"""Graphviz may run edges through the room that it left for a label. Then it is asked for more."""
_WIDE_LABEL = 130  # In points. Columns with wider labels between them would not fit a page.
_STRAIGHTENING = 256  # Bounds the steps spent on straightening, which a large diagram hardly shows.
_LABEL_MARGIN = 7 + 5j  # Added to each label's box, to keep other edges off its letters.

# `dot` aborts the process on some graphs, and cannot be interrupted, so it runs in a child.
_CHILD_PROGRAM = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.read())
graph.layout("dot")
for part in (*graph.nodes(), *graph.edges()):
    if part.attr["id"]:
        print(part.attr["id"], part.attr["pos"], part.attr["lp"] or "", sep="|")
"""


def springs(graph: SizedGraph) -> list[complex]:
    """Places whose distances follow those in the graph."""
    return places.scaled(graph, _placed(graph, "neato", mode="sgd"))


def circle(graph: SizedGraph) -> list[complex]:
    """Places that are evenly spread round a circle, in an order that makes few edges cross."""
    points, count = _placed(graph, "circo", oneblock="true"), graph.n_states
    order = sorted(range(count), key=lambda state: cmath.phase(points[state]))
    slots = [order.index(state) for state in range(count)]
    first = slots[min(graph.starts, default=0)]
    radius = 0.5 / math.sin(math.pi / max(count, 2))
    return [-cmath.rect(radius, math.tau * (slot - first) / count) for slot in slots]


def _placed(graph: SizedGraph, program: str, **options: str) -> list[complex]:
    """The states' points about their middle, with the start at the left and the next one above."""
    import pygraphviz  # Small machines never need it, and should not wait for it.

    start, depths = min(graph.starts, default=0), graph.depths()
    bare = pygraphviz.AGraph(splines="none", **options)
    bare.node_attr.update(shape="point", label="")
    bare.add_nodes_from(range(graph.n_states))
    # Graphviz would set a part that nothing joins to the start apart, so an edge holds it near.
    unreached = [(start, state) for state, depth in enumerate(depths) if depth == math.inf]
    bare.add_edges_from(graph.neighbours() + unreached)
    bare.layout(program)
    points = [_point(bare.get_node(state).attr["pos"]) for state in range(graph.n_states)]
    middle = sum(points) / len(points)
    points = [(point - middle) / -unit(points[start] - middle) for point in points]
    if 1 in depths and points[depths.index(1)].imag > 0:
        return [point.conjugate() for point in points]
    return points


def layered(graph: SizedGraph) -> Layout | None:
    """States in columns, or in rows if labels are wide. None if that is too much for Graphviz."""
    # Every edge is turned to point away from the start. Left to itself, Graphviz breaks cycles
    # depth first, which makes a drawing several times wider.
    rank = {state: position for position, state in enumerate(places.by_depth(graph))}
    turned = {(s, t): (s, t) if rank[s] < rank[t] else (t, s) for s, t in graph.labels}
    layer, links = [0] * graph.n_states, [(s, t) for s, t in turned.values() if s != t]
    for source, target in sorted(links, key=lambda link: rank[link[0]]):
        layer[target] = max(layer[target], layer[source] + 1)
    if sum(layer[target] - layer[source] for source, target in links) > limits.LAYOUT_SPAN.value:
        return None
    attempts = [(False, spread) for spread in _SPREADS]
    if any(size.real > _WIDE_LABEL for size in graph.labels.values()):
        attempts.insert(0, (True, 1))
    for downward, spread in attempts:
        if layout := _run_dot(graph, turned, downward, spread):
            layout, crowding = labelled(graph, layout)
            if crowding < ILLEGIBLE:
                return layout
    return None


def _run_dot(
    graph: SizedGraph, turned: dict[Edge, Edge], downward: bool, spread: float
) -> Layout | None:
    command = [sys.executable, "-P", "-c", _CHILD_PROGRAM]
    source = _dot_source(graph, turned, downward, spread)
    answer = subprocess.run(command, input=source, capture_output=True, text=True)
    if answer.returncode:
        return None
    centres, routes = [0j] * graph.n_states, {}
    for name, points, label in (line.split("|") for line in answer.stdout.splitlines()):
        if name.startswith("loop"):  # The loop points towards the node that kept room for it.
            state = int(name.removeprefix("loop"))
            step = _point(points) - centres[state]
            direction = unit(step.real if downward else 1j * step.imag)
            size = graph.labels[state, state]
            routes[state, state] = loop(centres[state], graph.state_size, direction, size)
        elif "-" not in name:
            centres[int(name)] = _point(points)
        elif label and points != "None":
            tail, head = map(int, name.split("-"))
            curve = [_point(point) for point in points.split()]
            is_turned = turned[tail, head] != (tail, head)
            routes[tail, head] = Route(curve[::-1] if is_turned else curve, _point(label))
    if len(routes) < len(graph.labels):  # Graphviz drops an edge that it cannot route.
        return None
    return Layout(centres, routes, dict.fromkeys(graph.starts, -1j if downward else -1))


def _dot_source(graph: SizedGraph, turned: dict[Edge, Edge], downward: bool, spread: float) -> str:
    # The more edges there are beyond a tree's, the more must pass between two layers.
    layer_gap = spread * max(30, 9 * math.sqrt(max(len(graph.labels) - graph.n_states, 0)))
    lines = [
        f"digraph {{ rankdir={'TB' if downward else 'LR'};",
        f"ranksep={layer_gap / _POINTS_AN_INCH}; nodesep={0.24 * spread};",
        f"nslimit={min(8, _STRAIGHTENING / graph.n_states)}; nslimit1=8;",
        "newrank=true;",  # The old ranking aborts on some clusters.
        'node [label="", fixedsize=true]; edge [dir=none];',
    ]
    for state in graph.starts:  # A small node keeps room for the start arrow.
        lines.append(f"entry{state} [shape=box, width=0.12, height=0.1];")
        lines.append(f"entry{state} -> {state} [weight=20];")
    shape = "circle" if graph.state_size.real == graph.state_size.imag else "box, style=rounded"
    for state in range(graph.n_states):
        lines.append(f"{state} [id={state}, shape={shape}, {_inches(graph.state_size)}];")
    for (source, target), size in graph.labels.items():
        room = size + _LABEL_MARGIN
        if source == target:
            # Graphviz runs edges through the labels of its own loops, but it goes round a node.
            # Most of the loop itself fits in the gap between the state and that node.
            room += LOOP_REACH / 5 * (1 if downward else 1j)
            lines.append(f"subgraph cluster{source} {{ margin=0; rank=same; {source};")
            lines.append(f"loop{source} [id=loop{source}, shape=box, {_inches(room)}]; }}")
            continue
        box = f'fixedsize="true" width="{room.real:.0f}" height="{room.imag:.0f}"'
        blank_label = f'<table border="0" cellspacing="0" {box}><tr><td></td></tr></table>'
        tail, head = turned[source, target]
        lines.append(f'{tail} -> {head} [id="{source}-{target}", label=<{blank_label}>];')
    return "\n".join([*lines, "}"])


def _inches(size: complex) -> str:
    return f"width={size.real / _POINTS_AN_INCH}, height={size.imag / _POINTS_AN_INCH}"


def _point(text: str) -> complex:
    """One of Graphviz's points, whose y axis points up, as one of ours."""
    x, y = text.split(",")
    return complex(float(x), -float(y))
