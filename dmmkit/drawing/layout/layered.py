"""Graphviz's layered layout, for machines of middling size and for long labels.

Graphviz is given boxes and no text, so that no font is opened and users' text never reaches it.
Every edge is turned to point away from the start: left to itself, Graphviz breaks cycles depth
first, which makes a drawing several times wider. It cannot be interrupted, and aborts on some
graphs, so it runs in a process of its own.
"""

import math
import subprocess
import sys

from dmmkit import limits
from dmmkit.drawing.layout.arcs import LOOP_REACH, loop
from dmmkit.drawing.layout.graph import ENTRY_LENGTH, Arrangement, Edge, Route, Skeleton, distances
from dmmkit.drawing.layout.labels import ILLEGIBLE, labelled

_SPREADS = (1, 1.5, 2.2, 3.2)
"""Graphviz may run edges through the room that it left for a label. Then it is asked for more."""
_WIDE_LABEL = 130
_STRAIGHTENING = 256
"""Bounds the steps that Graphviz spends on straightening, which a large diagram hardly shows."""

_PROGRAM = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.read())
graph.layout("dot")
for part in (*graph.nodes(), *graph.edges()):
    if part.attr["id"]:
        print(part.attr["id"], part.attr["pos"], part.attr["lp"] or "", sep="|")
"""


def layered(graph: Skeleton) -> Arrangement | None:
    """States in columns, or in rows if labels are wide. None if that is too much for Graphviz."""
    depth = [len(graph.sizes) if distance < 0 else distance for distance in distances(graph)]
    turned = {(s, t): (s, t) if (depth[s], s) < (depth[t], t) else (t, s) for s, t in graph.labels}
    if _span(list(turned.values()), depth) > limits.LAYOUT_SPAN.value:
        return None
    wide = any(size.real > _WIDE_LABEL for size in graph.labels.values())
    for downward, spread in [(True, 1.0)] * wide + [(False, spread) for spread in _SPREADS]:
        if layout := _from_graphviz(graph, turned, downward, spread):
            layout, crowding = labelled(graph, layout)
            if crowding < ILLEGIBLE:
                return layout
    return None


def _from_graphviz(
    graph: Skeleton, turned: dict[Edge, Edge], downward: bool, spread: float
) -> Arrangement | None:
    answer = subprocess.run(
        [sys.executable, "-P", "-c", _PROGRAM], input=_dot(graph, turned, downward, spread),
        capture_output=True, text=True,
    )  # fmt: skip
    if answer.returncode:
        return None
    centres, routes = [0j] * len(graph.sizes), {}
    for name, points, label in (line.split("|") for line in answer.stdout.splitlines()):
        if name.startswith("loop"):
            state = int(name.removeprefix("loop"))
            step = _point(points) - centres[state]
            way = math.copysign(1, step.real) if downward else 1j * math.copysign(1, step.imag)
            size = graph.labels[state, state]
            routes[state, state] = loop(centres[state], graph.sizes[state], way, size)
        elif "-" not in name:
            centres[int(name)] = _point(points)
        elif label and points != "None":
            source, target = map(int, name.split("-"))
            curve = [_point(point) for point in points.split()]
            forward = turned[source, target][0] == source
            routes[source, target] = Route(curve if forward else curve[::-1], _point(label))
    complete = len(routes) == len(graph.labels)  # Graphviz drops an edge that it cannot route.
    entries = dict.fromkeys(graph.starts, -1j if downward else -1 + 0j)
    return Arrangement(centres, routes, entries) if complete else None


def _span(edges: list[Edge], depth: list[int]) -> int:
    column = [0] * len(depth)
    for source, target in sorted(edges, key=lambda edge: (depth[edge[0]], edge[0])):
        column[target] = max(column[target], column[source] + (source != target))
    return sum(column[target] - column[source] for source, target in edges)


def _dot(graph: Skeleton, turned: dict[Edge, Edge], downward: bool, spread: float) -> str:
    gap = spread * max(30, 9 * max(len(graph.labels) - len(graph.sizes), 0) ** 0.5)
    lines = [
        f"digraph {{ rankdir={'TB' if downward else 'LR'}; ranksep={gap / 72};",
        f"nodesep={0.24 * spread};",
        f"nslimit={min(8, _STRAIGHTENING / len(graph.sizes))}; nslimit1=8;",
        "newrank=true;",  # The old ranking aborts on some clusters.
        'node [label="", fixedsize=true]; edge [dir=none];',
    ]
    for state in graph.starts:
        lines.append(f"entry{state} [shape=box, width={ENTRY_LENGTH / 200}, height=0.1];")
        lines.append(f"entry{state} -> {state} [weight=20];")
    for state, size in enumerate(graph.sizes):
        shape = "circle" if size.real == size.imag else "box, style=rounded"
        lines.append(f"{state} [id={state}, shape={shape}, {_inches(size)}];")
    for edge, size in graph.labels.items():
        if edge[0] == edge[1]:
            # Graphviz runs edges through the labels of its own loops, but it goes round a node.
            room = size + 4 + 4j + (LOOP_REACH * 0.75 - 17) * (1 if downward else 1j)
            lines.append(f"subgraph cluster{edge[0]} {{ margin=0; rank=same; {edge[0]};")
            lines.append(f"loop{edge[0]} [id=loop{edge[0]}, shape=box, {_inches(room)}]; }}")
            continue
        box = f'fixedsize="true" width="{size.real + 7:.0f}" height="{size.imag + 5:.0f}"'
        table = f'<table border="0" cellspacing="0" {box}><tr><td></td></tr></table>'
        lines.append('{} -> {} [id="{}-{}", label=<{}>];'.format(*turned[edge], *edge, table))
    return "\n".join([*lines, "}"])


def _inches(size: complex) -> str:
    return f"width={size.real / 72}, height={size.imag / 72}"


def _point(text: str) -> complex:
    x, y = text.split(",")
    return complex(float(x), -float(y))
