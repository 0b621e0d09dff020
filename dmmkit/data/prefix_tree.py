"""`PrefixTree`: strings with each distinct prefix held once.

It is built as a radix sort runs, from the first symbol on, so the time follows the number of
symbols whatever the size of the alphabet, and the tree does not depend on the strings' order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.strings import Strings
from dmmkit.support.kernels import kernel

Nodes = NDArray[np.int32]


class PrefixTree(NamedTuple):
    """A node for each prefix, in dictionary order: node 0 is the empty string, and its own parent.

    So a parent comes before its children, and a subtree is a run of nodes. Kernels may take it.
    """

    parent: Nodes
    symbol: Nodes
    """The last symbol of each prefix, as a position in the alphabet."""
    depth: Nodes
    ends: Nodes
    """The node of each string."""

    @classmethod
    def of(cls, strings: Strings) -> "PrefixTree":
        columns = np.empty((3, cls.most_nodes(strings)), np.int32)
        ends = np.empty(len(strings), np.int32)
        size = _grow(strings.symbols, strings.offsets, len(strings.alphabet), *columns, ends)
        return cls._make([*columns[:, :size], ends])

    @staticmethod
    def most_nodes(strings: Strings) -> int:
        """A bound, for limits: no level has more nodes than strings reach it, or can be spelled."""
        reaching = np.bincount(strings.lengths)[::-1].cumsum()[::-1]
        spellings = float(len(strings.alphabet)) ** np.minimum(np.arange(len(reaching)), 32)
        return max(1, int(np.minimum(reaching, spellings).sum()))

    def steps(self) -> Nodes:
        """The node that each symbol of each string leads to, in the order of `strings.symbols`."""
        return _steps(self.parent, self.ends, np.empty(self.depth[self.ends].sum(), np.int32))


@kernel(interpret_small=True)
def _grow(
    symbols: Nodes, offsets: NDArray[np.int64], n_symbols: int,
    parent: Nodes, symbol: Nodes, depth: Nodes, ends: Nodes,
) -> int:  # fmt: skip
    """Fill the arrays, and return the number of nodes."""
    # A node that waits on the stack has its strings in a list, which `following` links.
    following = np.empty(len(ends), np.int32)
    for string in range(len(ends)):
        following[string] = string - 1
    stack = np.empty((len(ends) + 1, 3), np.int32)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, len(ends) - 1
    lists, used = np.empty(n_symbols, np.int32), np.empty(n_symbols, np.int32)
    lists[:] = -1
    waiting, size = 1, 0
    while waiting:
        waiting, node, size, n_used = waiting - 1, size, size + 1, 0
        parent[node], symbol[node], string = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        depth[node] = depth[parent[node]] + 1 if node else 0
        while string >= 0:
            position, after = offsets[string] + depth[node], following[string]
            if position == offsets[string + 1]:
                ends[string] = node
            else:
                code = symbols[position]
                if lists[code] < 0:
                    used[n_used], n_used = code, n_used + 1
                following[string], lists[code] = lists[code], string
            string = after
        if n_used > 1:
            used[:n_used].sort()
        for place in range(n_used - 1, -1, -1):
            code = used[place]
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = node, code, lists[code]
            lists[code], waiting = -1, waiting + 1
    return size


@kernel(interpret_small=True)
def _steps(parent: Nodes, ends: Nodes, steps: Nodes) -> Nodes:
    position = len(steps)
    for string in range(len(ends) - 1, -1, -1):
        node = ends[string]
        while node:
            position -= 1
            steps[position], node = node, parent[node]
    return steps
