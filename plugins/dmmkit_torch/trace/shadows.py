"""Keep track of which node of a graph each element of each tensor holds.

A *node* is a numbered expression for one value, and *varies* if it depends on the string's symbols.
Beside each block of tensor memory we keep a *shadow*, which has a node for each element, or 0 for a
plain constant. Views, and writes in place, then need no rules of their own.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils._pytree import tree_leaves

from dmmkit import LearnerError
from dmmkit_torch.trace.graph import Graph
from dmmkit_torch.trace.terms import Nodes, Terms


def tensors(value: object) -> list[Tensor]:
    """Every tensor in a value, which may be nested tuples, lists and dicts."""
    return [each for each in tree_leaves(value) if isinstance(each, Tensor)]


def memory(tensor: Tensor) -> int:
    """A number that a tensor shares with its views."""
    return tensor.untyped_storage().data_ptr()


class Operand(Terms):
    """A tensor as an operator is given it. Its constants become nodes only if a rule needs that."""

    def __init__(self, graph: Graph, tensor: Tensor, shadow: Nodes | None) -> None:
        self.graph, self.tensor, self.size = graph, tensor, tensor.numel()
        self.precision = np.float64 if tensor.dtype == torch.float64 else np.float32
        self.shadow = shadow.copy() if shadow is not None and shadow.any() else None
        self.varies = shadow is not None and not graph.varying.isdisjoint(shadow.ravel().tolist())

    @cached_property
    def nodes(self) -> Nodes:  # type: ignore[override]
        nodes = np.zeros(self.tensor.shape, np.int64) if self.shadow is None else self.shadow.copy()
        if not nodes.all():
            values = self._values()[nodes == 0].tolist()
            nodes[nodes == 0] = [self.graph.constant(value) for value in values]
        return nodes

    def _values(self) -> NDArray[np.float64]:
        return self.tensor.detach().to("cpu", torch.float64, copy=True).numpy()

    def weights(self) -> NDArray[np.float64]:
        if self.varies:
            raise NotImplementedError
        return self._values()

    def tables(self, n_symbols: int) -> Tensor:
        """For each symbol, the tensor as it would be if the string held no other."""
        if not self.varies:
            return self.tensor.expand(n_symbols, *self.tensor.shape)
        nodes = self.nodes.ravel().tolist()
        if any(self.graph[each].operator not in ("constant", "lookup") for each in nodes):
            raise NotImplementedError
        columns = np.array([self.graph.table(each, n_symbols) for each in nodes])
        return torch.tensor(columns.T).to(self.tensor).reshape(n_symbols, *self.tensor.shape)


class Shadows:
    """The shadows of one run. `earlier` holds the tensors that earlier runs wrote, by memory."""

    def __init__(self, graph: Graph, earlier: Mapping[int, Tensor]) -> None:
        self.graph, self._earlier = graph, earlier
        self.written: dict[int, Tensor] = {}
        """What this run wrote. Holding the tensors keeps their memory from being used again."""
        self.reads_earlier = False
        """Whether the run has read one of those, and so carries a state from call to call."""
        self._blocks: dict[int, tuple[Nodes, torch.dtype]] = {}

    def _view(self, tensor: Tensor) -> Nodes | None:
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
