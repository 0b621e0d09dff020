"""Keep track of which node of a graph each element of each tensor holds.

A *node* is a numbered expression for one value, and *varies* if it depends on the string's symbols.
Beside each block of tensor memory we keep a *shadow*, which has a node for each element, or 0 for a
plain constant. Views, and writes in place, then need no rules of their own. The message of each
error here ends the sentence "dmmkit cannot follow the network, since …".
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from dmmkit import LearnerError
from dmmkit_torch.trace.arithmetic import Nodes, Operand
from dmmkit_torch.trace.graph import Graph


def tensors(value: object) -> list[Tensor]:
    """Every tensor in a value, which may be nested tuples, lists and dicts."""
    return [each for each in tree_leaves(value) if isinstance(each, Tensor)]


def memory(tensor: Tensor) -> int:
    """A number that a tensor shares with its views."""
    return tensor.untyped_storage().data_ptr()


class Shadows:
    """The shadows of one run. `earlier` holds the tensors that earlier runs wrote, by memory."""

    def __init__(self, graph: Graph, earlier: Mapping[int, Tensor]) -> None:
        self.graph, self._earlier = graph, earlier
        self.written: dict[int, Tensor] = {}
        """What this run wrote. Holding the tensors keeps their memory from being used again."""
        self.reads_earlier = False
        """Whether it has read what an earlier run wrote, and so carries a state between calls."""
        self._blocks: dict[int, tuple[Nodes, torch.dtype]] = {}

    def _view(self, tensor: Tensor) -> Nodes | None:
        """The part of a shadow that lies under a tensor, with the same offset and strides."""
        if not tensor.numel() or memory(tensor) not in self._blocks:
            return None
        whole, dtype = self._blocks[memory(tensor)]
        if dtype != tensor.dtype:
            raise LearnerError("it reads a tensor's memory as another type.")
        offset, *strides = (whole.itemsize * n for n in (tensor.storage_offset(), *tensor.stride()))
        return np.ndarray(tensor.shape, whole.dtype, whole, offset, strides)

    def read(self, tensor: Tensor) -> Operand:
        self.reads_earlier |= bool(tensor.numel()) and memory(tensor) in self._earlier
        return Operand(self.graph, tensor, self._view(tensor))

    def write(self, tensor: Tensor, nodes: Nodes | int) -> None:
        """Record that the tensor holds these nodes, in order, or all the same one."""
        self.written[memory(tensor)] = tensor.detach()
        if np.any(nodes) and not tensor.untyped_storage().resizable():
            raise LearnerError("it writes to memory that it shares with numpy.")
        if np.any(nodes) and memory(tensor) not in self._blocks:
            size = tensor.untyped_storage().nbytes() // tensor.itemsize
            self._blocks[memory(tensor)] = np.zeros(size, np.int64), tensor.dtype
        if (shadow := self._view(tensor)) is not None:
            shadow[...] = np.reshape(nodes, shadow.shape) if np.ndim(nodes) else nodes
