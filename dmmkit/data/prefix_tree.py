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
    """A tree with a node for each distinct prefix of some strings. Kernels may take it whole.

    The nodes are in dictionary order, so a parent comes before its children and a subtree is a run
    of nodes. Node 0 is the empty string, and its own parent. `PrefixTree.of` builds the tree.

    Parameters
    ----------
    parent : array of int
        Each node's parent.
    symbol : array of int
        The last symbol of each prefix, as a position in the alphabet.
    depth : array of int
        The length of each prefix.
    ends : array of int
        The node of each whole string.

    Examples
    --------
    >>> dmmkit.PrefixTree.of(dmmkit.Strings.of(["ab", "aa"])).parent.tolist()
    [0, 0, 1, 1]
    """

    parent: Nodes
    symbol: Nodes
    depth: Nodes
    ends: Nodes

    @classmethod
    def of(cls, strings: Strings) -> "PrefixTree":
        """Build the tree of some strings.

        Parameters
        ----------
        strings : Strings
            They may repeat, and come in any order.

        Returns
        -------
        PrefixTree

        Examples
        --------
        >>> dmmkit.PrefixTree.of(dmmkit.Strings.of(["b", "a", "b"])).ends.tolist()
        [2, 1, 2]
        """
        columns = np.empty((3, cls.most_nodes(strings)), np.int32)
        ends = np.empty(len(strings), np.int32)
        size = _grow(strings.symbols, strings.offsets, len(strings.alphabet), *columns, ends)
        return cls._make([*columns[:, :size], ends])

    @staticmethod
    def most_nodes(strings: Strings) -> int:
        """Internal: an upper bound on a tree's nodes, so that a limit is checked before building.

        No depth has more nodes than there are strings that reach it, or words of that length.
        """
        reaching = np.bincount(strings.lengths)[::-1].cumsum()[::-1]
        # No sample has 2^32 strings, so a higher power could only overflow.
        spellings = float(len(strings.alphabet)) ** np.minimum(np.arange(len(reaching)), 32)
        return max(1, int(np.minimum(reaching, spellings).sum()))

    def steps(self) -> Nodes:
        """Follow each string through the tree.

        Returns
        -------
        array of int
            The node that each symbol of each string leads to, in the order of `strings.symbols`.

        Examples
        --------
        >>> dmmkit.PrefixTree.of(dmmkit.Strings.of(["ab", "aa"])).steps().tolist()
        [1, 3, 1, 2]
        """
        return _steps(self.parent, self.ends, np.empty(self.depth[self.ends].sum(), np.int32))


@kernel(interpret_small=True)
def _grow(
    symbols: Nodes, offsets: NDArray[np.int64], n_symbols: int,
    parent: Nodes, symbol: Nodes, depth: Nodes, ends: Nodes,
) -> int:  # fmt: skip
    """Fill the tree's four arrays depth first, and return the number of nodes.

    A node that waits on the stack is its parent, its symbol, and the first of the strings that pass
    through it. `following` links each string to the next in that list, and -1 ends the list.
    """
    following = np.empty(len(ends), np.int32)
    for string in range(len(ends)):
        following[string] = string - 1
    stack = np.empty((len(ends) + 1, 3), np.int32)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, len(ends) - 1
    first_string = np.full(n_symbols, -1, np.int32)  # For each symbol that goes on from the node.
    used = np.empty(n_symbols, np.int32)  # Those symbols, so that no others are looked at.
    waiting, size = 1, 0
    while waiting:
        waiting -= 1
        node, n_used = size, 0
        size += 1
        parent[node], symbol[node], string = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        depth[node] = depth[parent[node]] + 1 if node else 0
        while string >= 0:  # Each string ends here, or moves to the list of its next symbol.
            position, after = offsets[string] + depth[node], following[string]
            if position == offsets[string + 1]:
                ends[string] = node
            else:
                code = symbols[position]
                if first_string[code] < 0:
                    used[n_used] = code
                    n_used += 1
                following[string] = first_string[code]
                first_string[code] = string
            string = after
        if n_used > 1:
            used[:n_used].sort()
        for place in range(n_used - 1, -1, -1):  # The least symbol ends on top of the stack.
            code = used[place]
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = node, code, first_string[code]
            first_string[code] = -1
            waiting += 1
    return size


@kernel(interpret_small=True)
def _steps(parent: Nodes, ends: Nodes, steps: Nodes) -> Nodes:
    """Fill `steps` from its end, by climbing from each string's last node to the root."""
    position = len(steps)
    for string in range(len(ends) - 1, -1, -1):
        node = ends[string]
        while node:
            position -= 1
            steps[position], node = node, parent[node]
    return steps
