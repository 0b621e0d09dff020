"""The arrays that the recurrent networks' kernels are handed besides the weights.

Strings are held as a prefix tree, so a prefix that many share is computed once. A "path" runs from
the root to the end of a string, and a batch is the nodes on some paths. Kernels cannot allocate, so
all their working memory is made here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import PrefixTree, Strings, kernel
from dmmkit_neural.recurrent.layout import Matrix, WeightLayout
from dmmkit_neural.simd import aligned_zeros

Nodes = NDArray[np.int32]
EMPTY = np.zeros((0, 0), np.float32)
UNLABELLED = -1


class Tree(NamedTuple):
    """A prefix tree, with what training needs at each node. Node 0 is the root."""

    parent: Nodes
    symbol: Nodes
    depth: Nodes
    label: NDArray[np.int8]
    """The label of the string that ends at each node, or `UNLABELLED`."""
    ends: Nodes
    """The node of each string."""
    signals: NDArray[np.float32]
    """For sequences of vectors, each node's density and then its vector. Otherwise empty."""

    @classmethod
    def of(cls, strings: Strings) -> "Tree":
        parent, symbol, depth, ends = PrefixTree.of(strings)
        return cls(parent, symbol, depth, np.full(len(parent), UNLABELLED, np.int8), ends, EMPTY)

    def labelled(self, labels: NDArray[np.bool_], which: NDArray[np.bool_]) -> "Tree":
        """Keep the same nodes, but only the strings in the mask `which`, with their labels."""
        label = np.full(len(self.parent), UNLABELLED, np.int8)
        label[self.ends[which]] = labels[which]
        return self._replace(label=label, ends=self.ends[which])

    def leaves(self) -> Nodes:
        """Find the ends of the strings that are no prefix of another. Their paths cover all."""
        return _leaves(self.parent, self.ends)


def chains(signals: NDArray[np.float32], offsets: NDArray[np.int64]) -> Tree:
    """Build the tree of some sequences of vectors, which share only the root."""
    lengths = np.diff(offsets)
    depth = np.append(0, np.arange(1, offsets[-1] + 1) - np.repeat(offsets[:-1], lengths))
    parent = np.where(depth > 1, np.arange(len(depth)) - 1, 0)
    return Tree(
        parent.astype(np.int32),
        np.zeros(len(depth), np.int32),
        depth.astype(np.int32),
        np.full(len(depth), UNLABELLED, np.int8),
        np.where(lengths, offsets[1:], 0).astype(np.int32),
        np.pad(signals, ((1, 0), (0, 0))).astype(np.float32, order="C"),
    )


@kernel(interpret_small=True)
def _leaves(parent: Nodes, ends: Nodes) -> Nodes:
    """Mark every ancestor of an end, and list the unmarked ends, each once."""
    taken = np.empty(len(parent), np.bool_)
    taken[:] = False
    for end in ends:
        node = end
        while node and not taken[parent[node]]:
            node = parent[node]
            taken[node] = True
    leaves, found = np.empty(len(ends), np.int32), 0
    for end in ends:
        if not taken[end]:
            taken[end], leaves[found], found = True, end, found + 1
    return leaves[:found]


class Batch(NamedTuple):
    """Room for a batch. Each of its nodes gets a "slot", which is a row of these arrays."""

    node: Nodes
    source: Nodes
    """The slot of the node's parent."""
    child: Nodes
    """For RTRL, the next slot on the path that it follows."""
    slot: Nodes
    """For each node of the tree, its slot in the last batch that held it."""
    sums: Matrix
    """The feedback before the emission term scales it."""
    states: Matrix
    noisy: Matrix
    """The states with training's noise added, as the next step and the readout see them."""
    errors: Matrix
    """The loss's derivative by each state."""

    @classmethod
    def sized(cls, layout: WeightLayout, tree: Tree, paths: int) -> "Batch":
        slots = min(len(tree.parent), paths * int(tree.depth.max()) + 1)
        indices = (np.zeros(size, np.int32) for size in (slots, slots, slots, len(tree.parent)))
        return cls._make([*indices, *aligned_zeros(4, slots, layout.shape[1])])


class TrainingState(NamedTuple):
    """What training keeps beside the weights. The first five arrays have their shape."""

    trainable: Matrix
    """1 for each weight that is trained, and otherwise 0."""
    gradient: Matrix
    velocity: Matrix
    """The momentum term, or Adam's running mean of the gradient."""
    squares: Matrix
    """Adam's running mean of the squared gradient."""
    scratch: Matrix
    noise: Matrix
    """Rows of standard normal numbers, from which the noise is picked."""
    anchors: Matrix
    """For each node of the tree, the state to which `UpdateRule.attraction` draws it."""


class UpdateRule(NamedTuple):
    """How one batch changes the weights."""

    paper: bool
    """If True, descend the squared error at the paths' ends, with momentum. Otherwise use Adam, on
    the mean cross-entropy of all the labelled nodes on the paths."""
    paths: int
    """The number of paths in a batch."""
    rate: float
    momentum: float
    noise: float = 0.0
    """The standard deviation of the noise on each unit, for a unit that ranges from -1 to 1."""
    saturation: float = 0.0
    """A reward for units that are near the ends of their range. If negative, it is a penalty."""
    decay: float = 0.0
    attraction: float = 0.0
    """A penalty on the squared distance of each state from its anchor."""
