"""Binary decision diagrams (BDDs) on arrays: truth tables in and out, and batches of strings.

A BDD comes here as a `NodeTable`, with a row for each node: its variable and its two children. Rows
0 and 1 are the constants. A variable is numbered by its *delay*, the steps since that input was
read, and the oldest is on top. A truth table lists the windows of inputs in binary order, oldest
input highest. Each function is linear in the size of the table or of the strings.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.data.strings import Strings
from dmmkit.errors import FormulaError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd, NodeTable
from dmmkit.support.kernels import kernel


def truth_table(table: NodeTable, depth: int) -> NDArray[np.bool_]:
    """List a function's value on each of the 2^depth windows, in binary order.

    The size is limited as that of the function's machine is, which has two transitions a window.
    """
    limits.TRANSITIONS.check(2 << depth, "Listing every window takes {} transitions")
    nodes = np.array(table.rows, np.int32)
    stay = np.arange(len(nodes))[:, None]  # A node that tests a newer variable waits for its turn.

    def descend(reached: NDArray[np.integer], delays: range) -> NDArray[np.integer]:
        """Replace each node by those that it reaches on every value of these variables."""
        for delay in reversed(delays):
            step = np.where(nodes[:, :1] == delay, nodes[:, 1:], stay)
            reached = step.take(reached, axis=0).ravel()
        return reached

    # Each distinct node halfway down is evaluated once, and its part of the table is then copied.
    half = depth // 2
    halfway = descend(np.array([table.root]), range(half, depth))
    distinct, position = np.unique(halfway, return_inverse=True)
    return (descend(distinct, range(half)) == 1).reshape(len(distinct), -1)[position].ravel()


@bdd.limited()
def truth_table_bdd(values: ArrayLike) -> Bdd:
    """Build the BDD of a truth table, from the bottom up."""
    table = np.asarray(values)
    depth = table.size.bit_length() - 1
    if table.ndim != 1 or table.size != 1 << max(depth, 0) or not np.isin(table, (0, 1)).all():
        raise FormulaError("A truth table is a flat list of 2^depth values, each 0 or 1.")
    codes, nodes = table.astype(np.int64), [bdd.constant(False), bdd.constant(True)]
    for delay in range(depth):  # Entry i of the table has become the function `nodes[codes[i]]`.
        codes, nodes = branch_on(delay, low=codes[::2], high=codes[1::2], nodes=nodes)
    return nodes[codes[0]]


def branch_on(
    delay: int, low: NDArray[np.integer], high: NDArray[np.integer], nodes: Sequence[Bdd]
) -> tuple[NDArray[np.int64], list[Bdd]]:
    """Make a node on a new top variable for each pair of children, given as positions in `nodes`.

    Return each pair's position among the distinct new nodes, and those nodes.
    """
    keys = low.astype(np.int64, copy=False) * len(nodes) + high
    if len(nodes) ** 2 <= len(keys):  # With so few possible pairs, counting beats sorting.
        present = np.bincount(keys) > 0
        distinct, codes = np.flatnonzero(present), (np.cumsum(present) - 1)[keys]
    else:
        distinct, codes = np.unique(keys, return_inverse=True)
    variable, children = bdd.tap(delay), (divmod(key, len(nodes)) for key in distinct.tolist())
    return codes, [variable.ite(nodes[if_one], nodes[if_zero]) for if_zero, if_one in children]


def evaluate(table: NodeTable, start: str, strings: Strings) -> NDArray[np.bool_]:
    """Evaluate a function on the end of each string, with the window `start` before the string."""
    nodes, padding = np.array(table.rows, np.int32), np.array(list(map(int, start)), np.int32)
    return _evaluate(nodes, table.root, padding, strings.symbols, strings.offsets)


@kernel(interpret_small=True)
def _evaluate(
    nodes: NDArray[np.int32], root: int, start: NDArray[np.int32],
    symbols: NDArray[np.int32], offsets: NDArray[np.int64],
) -> NDArray[np.bool_]:  # fmt: skip
    """Walk down the BDD once for each string, which is `symbols[offsets[i]:offsets[i + 1]]`."""
    values = np.empty(len(offsets) - 1, np.bool_)
    for string in range(len(values)):
        length, node = offsets[string + 1] - offsets[string], root
        while node > 1:
            delay = nodes[node, 0]
            if delay < length:
                node = nodes[node, 1 + symbols[offsets[string + 1] - 1 - delay]]
            else:
                node = nodes[node, 1 + start[len(start) - 1 - (delay - length)]]
        values[string] = node == 1
    return values
