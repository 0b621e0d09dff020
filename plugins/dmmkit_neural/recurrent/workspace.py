"""The arrays that the recurrent networks' kernels are handed besides the weights.

Strings are held as a prefix tree, so a prefix that many share is computed once. A "path" runs from
the root to the end of a string, and a batch is the nodes on some paths. Kernels cannot allocate, so
all their working memory is made here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import PrefixTree, Strings
from dmmkit_neural.recurrent.design import Design
from dmmkit_neural.simd import Matrix, aligned_zeros

Nodes = NDArray[np.int32]
EMPTY = np.zeros((0, 0), np.float32)


class Tree(NamedTuple):
    """A prefix tree. Node 0 is the root."""

    parent: Nodes
    symbol: Nodes
    depth: Nodes
    ends: Nodes  # The node of each string.
    signals: Matrix = EMPTY  # For sequences of vectors, each node's density and then its vector.

    @classmethod
    def of(cls, strings: Strings, design: Design) -> "Tree":
        """Build the tree. A Jordan network gets an extra symbol after each, for its outputs."""
        if design.wiring == "jordan":
            extra = np.full_like(strings.symbols, design.symbols)
            steps = np.column_stack([strings.symbols, extra]).ravel()
            strings = Strings(steps, 2 * strings.offsets, range(design.symbols + 1))
        return cls(*PrefixTree.of(strings))

    def leaves(self) -> Nodes:
        """List the nodes that have no child. Their paths cover the tree."""
        children = np.bincount(self.parent[1:], minlength=len(self.parent))
        return np.flatnonzero(children == 0).astype(np.int32)


class Batch(NamedTuple):
    """Room for a batch. Each of its nodes gets a "slot", which is a row of these arrays."""

    node: Nodes
    source: Nodes  # The slot of the node's parent.
    child: Nodes  # For real-time recurrent learning, the next slot on the path that it follows.
    slot: Nodes  # For each node of the tree, its slot in the last batch that held it.
    sums: Matrix  # The feedback into each unit, before the symbol's factor scales it.
    states: Matrix
    noisy: Matrix  # The states with training's noise, as the next step and the readout see them.
    errors: Matrix  # The loss's derivative by each state.

    @classmethod
    def sized(cls, design: Design, tree: Tree, paths: int) -> "Batch":
        slots = min(len(tree.parent), paths * int(tree.depth.max()) + 1)
        indices = (np.zeros(size, np.int32) for size in (slots, slots, slots, len(tree.parent)))
        return cls._make([*indices, *aligned_zeros(4, slots, design.shape[1])])


class TrainingState(NamedTuple):
    """What training keeps beside the weights. The first three arrays have their shape."""

    trainable: Matrix  # 1 for each weight that is trained, and otherwise 0.
    gradient: Matrix
    scratch: Matrix
    moments: Matrix  # Adam's two running means. The paper's rule keeps its velocity in the first.
    targets: NDArray[np.int8]  # For each node and output unit, 0 or 1; or -1 if it is unlabelled.
    noise: Matrix  # Rows of standard normal numbers, from which the noise is picked.
    anchors: Matrix  # For each node, the state to which `UpdateRule.attraction` draws it.


class UpdateRule(NamedTuple):
    """How one batch changes the weights.

    With `paper`, it is Rallabandi and Patidar's gradient descent with momentum, on the squared
    error at the paths' ends. Otherwise Adam descends the mean cross-entropy of all the labelled
    nodes on the paths.
    """

    paper: bool
    paths: int  # The number of paths in a batch.
    rate: float
    momentum: float
    noise: float = 0.0  # Its standard deviation, for a unit that ranges from -1 to 1.
    saturation: float = 0.0  # A reward for units near the ends of their range, or a penalty.
    decay: float = 0.0
    attraction: float = 0.0  # A penalty on the squared distance of each state from its anchor.
