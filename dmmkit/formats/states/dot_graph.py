"""A DOT file's nodes and edges, as Graphviz itself reads them.

pygraphviz's `gvpr` does the reading, in a process of its own. `AGraph` would print mistakes and not
return them, cannot tell an HTML label from text, and lets a few lines of groups fill our memory.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeVar

from dmmkit import limits
from dmmkit.errors import FileError
from dmmkit.formats.source import Source
from dmmkit.formats.states.dot_text import in_pieces

# `_PROGRAM` prints the graph with these control characters, in octal there. No input may hold them.
_FIELD = "\x1f"  # It ends a field.
_HTML = "\x1e"  # It precedes an HTML label.
_PART = "\x1d"  # It parts the graph's attributes, its nodes and its edges.
_GRAPH = "\x1c"  # It begins a graph.
# What one edge, with a node for it, may cost Graphviz. Each allows twice what was measured.
_BYTES_PER_EDGE = 1400
_EDGES_PER_SECOND = 40_000
_BYTES_TO_START = 2**28  # Graphviz gets this much address space besides that for the edges.
# A shell sets the limits, since some builds of Python lack `prlimit`. Tighter ones stay in force.
_LIMITED = 'ulimit -t {seconds} 2>/dev/null; ulimit -v {kilobytes} 2>/dev/null; exec "$@"'
_PROGRAM = r"""
BEGIN {
  node_t n; edge_t e;
  string shown(string label) { if (ishtml(label)) return "\036" + label; return label; }
}
BEG_G {
  printf("\034%d\037%d\037%s\037%s\037%s\037%s\035",
         isDirect($G), nEdges($G), $G.kind, $G.alphabet, $G.classes, $G.has_start);
  if (nEdges($G) > (int)ARGV[0]) exit(0);
  for (n = fstnode($G); n; n = nxtnode(n))
    printf("%s\037%s\037%s\037%s\037%s\037%s\037",
           n.name, shown(n.label), n.shape, n.style, n.peripheries, n.pos);
  printf("\035");
  for (n = fstnode($G); n; n = nxtnode(n))
    for (e = fstout(n); e; e = nxtout(e))
      printf("%s\037%s\037%s\037%s\037%s\037",
             n.name, e.head.name, shown(e.label == "" ? e.xlabel : e.label), e.style, e.dir);
}
"""


class DotNode(NamedTuple):
    """`_PROGRAM` prints the fields of this class, and those of the next, in their order."""

    name: str
    label: str
    shape: str = ""
    style: str = ""
    peripheries: str = ""
    pos: str = ""

    @property
    def text(self) -> str:
        """What Graphviz writes in the node."""
        return self.name if self.label in ("", r"\N") else self.label


class DotEdge(NamedTuple):
    source: str
    target: str
    label: str
    style: str = ""
    dir: str = ""


class DotGraph(NamedTuple):
    """The last four fields are graph attributes that dmmkit writes. An absent one is empty."""

    nodes: list[DotNode]
    edges: list[DotEdge]
    kind: str = ""
    alphabet: str = ""
    classes: str = ""
    has_start: str = ""  # It is "false" if the machine marks no start state.


Item = TypeVar("Item", DotNode, DotEdge)


def graph_of(source: Source) -> DotGraph:
    text = source.text
    limits.DOT_EDGES.check(text.count("->"), "The drawing has {} edges")
    if re.search(f"[{_FIELD}{_HTML}{_PART}{_GRAPH}]", text):
        raise source.error("the file holds control characters.")
    # Graphviz takes no string over 16 kB in one piece, and an alphabet may be longer.
    text = re.sub(r'(?<=alphabet=")[^\n]{4000,}', lambda long: in_pieces(long[0]), text, count=1)
    _, graph, *others = _listing(source, text).split(_GRAPH)
    if others:
        raise source.error("the file holds more than one graph. Keep one.")
    head, _, body = graph.partition(_PART)
    directed, n_edges, *attributes = head.split(_FIELD)
    if directed == "0":
        raise source.error("this graph is undirected. An automaton is a 'digraph'.")
    limits.DOT_EDGES.check(int(n_edges), "The drawing has {} edges")  # Groups multiply the edges.
    nodes, edges = body.split(_PART)
    return DotGraph(_items(DotNode, nodes), _items(DotEdge, edges), *attributes)


def _listing(source: Source, text: str) -> str:
    """What the gvpr program prints for the text, within limits of time and memory."""
    most, path = limits.DOT_EDGES.value, _search_path()
    if not (gvpr := shutil.which("gvpr", path=path)):
        raise FileError("Reading DOT needs gvpr, which comes with pygraphviz. Reinstall that.")
    command, env = [gvpr, "-q", "-a", str(most), _PROGRAM], os.environ | {"PATH": path}
    if sys.platform == "linux":
        seconds = 1 + most // _EDGES_PER_SECOND
        kilobytes = (_BYTES_TO_START + most * _BYTES_PER_EDGE) // 1024
        script = _LIMITED.format(seconds=seconds, kilobytes=kilobytes)
        command = ["/bin/sh", "-c", script, "sh", *command]
    child = subprocess.run(command, input=text.encode(), capture_output=True, env=env)
    out, err = child.stdout.decode(errors="replace"), child.stderr.decode(errors="replace")
    if mistake := re.search(r"Error: .*?: (.*) in line (\d+)(?: (near '.{0,40}|scanning))?", err):
        what, line, where = mistake.groups(default="at the end of the file")
        if "memory" in what:
            cause = "the subgraphs nest too deeply."
        elif where == "scanning":
            cause = "a string or a comment is never closed, or is longer than Graphviz allows."
        else:
            cause = f"Graphviz finds a {what} {where}."
        raise source.error(cause, int(line))
    if child.returncode:  # It ran out of time or of memory.
        raise limits.DOT_EDGES.error("The drawing is too large for Graphviz, counted in edges")
    if not out:
        raise source.error("the file holds no graph.")
    return out.replace(os.linesep, "\n")


def _search_path() -> str:
    """pygraphviz's programs, the libraries that they need on Windows, and then the system's."""
    package = find_spec("pygraphviz")
    folder = Path(package.origin).parent if package and package.origin else None
    own = [folder / "bin", folder.with_name("pygraphviz.libs")] if folder else []
    return os.pathsep.join([*map(str, own), *os.get_exec_path()])


def _items(kind: type[Item], text: str) -> list[Item]:
    fields = text.split(_FIELD)[:-1]
    if _HTML in text:
        fields = [_plain(field[1:]) if field.startswith(_HTML) else field for field in fields]
    width = len(kind._fields)
    return [kind._make(fields[at : at + width]) for at in range(0, len(fields), width)]


def _plain(html: str) -> str:
    """An HTML label as it would stand between quotation marks."""
    lines = re.sub(r"(?i)<(?:br\b[^<>]*|/tr\s*)>", "\n", " ".join(html.split()))
    return re.sub("<[^<>]*>", "", lines).replace("\\", "\\\\").strip()
