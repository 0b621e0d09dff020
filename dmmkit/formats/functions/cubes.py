"""Turning the rows of PLAs and truth tables into binary decision diagrams (BDDs), and back.

A row is a cube: a pattern of `0`, `1` and `-`, which matches every input that agrees with its
digits. A function is the union of its cubes. Column by column from the left, a cube gives the bits
of a window of the input from the oldest to the newest; the BDD's variable for each is its "tap".
A tap's *delay* is 0 for the newest bit, and the oldest is at the top. `depth` counts the columns.

A `NodeTable` has a row for each node of a BDD: its tap's delay, and the rows of its children for 0
and for 1. Rows 0 and 1 are the constants, and children come before their parents.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.formats.text.codes import Codes, ranked
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd, NodeTable
from dmmkit.logic.shorten import sum_of_products

Cubes = NDArray[np.uint8]
"""A row for each cube and a column for each tap, oldest first, of `ZERO`, `ONE` and `EITHER`."""

ZERO, ONE, EITHER = b"01-"
_TAPS_PER_ROW = 16  # The limit on rows is for rows this wide. Wider ones count for more.
_IRREDUNDANT_NODES = 3000  # Finding an irredundant cover takes a second for a BDD of this size.


@bdd.limited()
def union(cubes: Cubes, delays: Sequence[int]) -> Bdd:
    """Return the BDD of the windows that some cube matches. `delays` gives each column's tap.

    Sorted cubes form a prefix tree, which is folded from its leaves up, a column at a time. Equal
    subtrees are found with numpy, so the BDD library is called once for each distinct one.
    """
    if not cubes.size:
        return bdd.constant(len(cubes) > 0)
    rows = np.unique(np.ascontiguousarray(cubes).view(f"S{len(delays)}"))
    cubes = rows.view(np.uint8).reshape(len(rows), -1)
    # Each cube shares this many leading signs with the one before it.
    shared = np.append(-1, (cubes[1:] != cubes[:-1]).argmax(axis=1))
    # Each subtree is known by its first cube, and by its BDD's position in `nodes`.
    leaders = np.arange(len(cubes))
    codes: Codes = np.ones(len(cubes), np.int64)
    nodes, work = [bdd.constant(False), bdd.constant(True)], bdd.Work()
    for column in reversed(range(len(delays))):
        # A subtree opens a new parent if its first cube differs before this column.
        opens = shared[leaders] < column
        children = np.zeros((3, np.count_nonzero(opens)), np.int64)
        signs = cubes[leaders, column]
        branches = np.where(signs == EITHER, 2, signs == ONE)  # The rows are for 0, 1 and a dash.
        children[branches, opens.cumsum() - 1] = codes
        # Parents with the same three children get one code, and one node.
        pairs = ranked(children[0] * len(nodes) + children[1])[1].astype(np.int64)
        kinds, codes = ranked(pairs * len(nodes) + children[2])
        examples = np.empty((3, len(kinds)), np.int64)
        examples[:, codes] = children
        tap, below, nodes = bdd.tap(delays[column]), nodes, nodes[:1]
        for low, high, either in examples.T.tolist():
            work.spend()
            nodes.append(tap.ite(below[high], below[low]) | below[either])
        leaders, codes = leaders[opens], codes + 1
    return nodes[1]


def cover(root: Bdd, depth: int) -> Cubes:
    """Return cubes whose union is the function. None of them is needless, unless that is slow."""
    table = bdd.node_table(root)
    paths = [0, 1]  # For each node, the number of paths from it to the constant 1.
    for _, low, high in table.rows[2:]:
        paths.append(paths[low] + paths[high])
    size = paths[table.root] * max(_TAPS_PER_ROW, depth) // _TAPS_PER_ROW
    if len(table.rows) < _IRREDUNDANT_NODES or size > limits.LISTED_ROWS.value:
        products = sum_of_products(root, limits.LISTED_ROWS.value // max(_TAPS_PER_ROW, depth))
        if products is not None:
            cubes = np.full((len(products), depth), EITHER, np.uint8)
            for row, product in enumerate(products):
                for delay, sign in product:
                    cubes[row, -1 - delay] = ZERO + sign
            return cubes
    limits.LISTED_ROWS.check(size, "A sum of products for this function takes too many rows")
    return _paths(table, depth)


def _paths(table: NodeTable, depth: int) -> Cubes:
    """Return a cube for each path from the root of a BDD to the constant 1."""
    nodes, reached = np.array(table.rows), np.array([table.root])
    cubes = np.full((1, depth), EITHER, np.uint8)
    for delay in reversed(range(depth)):
        tested = nodes[reached, 0] == delay
        parts: list[tuple[Cubes, Codes]] = [(cubes[~tested], reached[~tested])]
        for digit in (0, 1):
            taken = tested & (nodes[reached, 1 + digit] != 0)
            parts.append((cubes[taken], nodes[reached[taken], 1 + digit]))
            parts[-1][0][:, -1 - delay] = ZERO + digit
        cubes, reached = map(np.concatenate, zip(*parts, strict=True))
    return cubes


def matching(cubes: Cubes, window: str) -> NDArray[np.bool_]:
    """Say for each cube whether it matches the window."""
    return ((cubes == np.frombuffer(window.encode(), np.uint8)) | (cubes == EITHER)).all(axis=1)


def lines_of(*parts: Cubes | str) -> str:
    """Return a line for each row of the arrays, with the same text between them in every line."""
    n_rows = next(len(part) for part in parts if not isinstance(part, str))
    blocks = [
        np.tile(np.frombuffer(part.encode(), np.uint8), (n_rows, 1))
        if isinstance(part, str)
        else part
        for part in (*parts, "\n")
    ]
    return np.hstack(blocks).tobytes().decode()
