"""Turn one call of an ATen operator into nodes, in one of three ways.

ATen is PyTorch's lowest layer. A *node* is an expression for one number, and a tensor's *shadow*
holds the node of each of its elements, or 0 for a plain constant. An operand *varies* if it depends
on the symbols.

An operator that only moves data is run on the shadows. One that is exact and reads one symbol for
each element, such as an embedding or a comparison, is run for each symbol, which gives a table. Any
other needs a rule in `arithmetic`. A call that fits none raises one of `UNKNOWN`. The tracer then
gives up if an operand varies, and otherwise keeps the result as plain constants.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from dmmkit_torch.trace.arithmetic import RULES, Nodes, Operand
from dmmkit_torch.trace.shadows import tensors

UNKNOWN = NotImplementedError, TypeError, LookupError, ValueError, ZeroDivisionError, RuntimeError
"""What is raised for an operator with no rule, or for arguments that its rule does not take."""
MOVES = {
    "cat", "stack", "clone", "flip", "roll", "repeat", "index", "index_select", "gather",
    "embedding", "constant_pad_nd", "replication_pad1d", "index_put", "index_copy", "scatter",
    "fill", "copy", "_to_copy", "_pack_padded_sequence",
}  # fmt: skip
_DATA = {"self", "tensors", "weight", "input", "src", "source", "values", "value"}
"""The arguments of those operators that hold the data. The others say where it goes."""
_READ_ONLY_A_SHAPE = {
    "zeros_like", "ones_like", "full_like", "empty_like", "new_zeros", "new_ones", "new_full",
    "new_empty", "zero",
}  # fmt: skip
_MOST_CONSTANTS = 2**12
"""Arithmetic on more constants for each string is taken to make weights, and only its result is
kept. A first state or a begin token seldom has so many, and more would slow every trace."""


def operator_name(operator: Any) -> str:
    """An ATen operator's name, which is the same whether or not it works in place."""
    return operator.overloadpacket.__name__.removesuffix("_")


class Call(NamedTuple):
    """A call that has run, with an `Operand` in place of each tensor in its arguments."""

    operator: Any
    args: tuple
    options: dict
    operands: list[Operand]
    result: Tensor

    def nodes(self, n_symbols: int, n_strings: int) -> Nodes | int:
        """The nodes of the result, or 0 if it holds plain constants."""
        name, varies = operator_name(self.operator), any(each.varies for each in self.operands)
        is_real = self.result.is_floating_point()
        is_pointwise = torch.Tag.pointwise in self.operator.tags or name == "_to_copy"
        if name in _READ_ONLY_A_SHAPE:
            return 0
        if varies and is_pointwise and not is_real:
            return self._tables(self._pointwise_positions(), n_symbols)
        if name in MOVES:
            names = (each.name for each in self.operator._schema.arguments)
            named = dict(zip(names, self.args, strict=False)) | self.options
            places = tree_leaves([each for key, each in named.items() if key not in _DATA])
            if any(each.varies for each in places if isinstance(each, Operand)):
                return self._tables(self._index_positions(), n_symbols)
            return self._moved(named)
        if not is_real or (not varies and self.result.numel() > _MOST_CONSTANTS * n_strings):
            raise NotImplementedError
        for each in self.operands:
            each.precision = np.float64 if self.result.dtype == torch.float64 else np.float32
        return RULES[name](*self.args, **self.options).nodes.reshape(self.result.shape)

    def _moved(self, named: dict[str, Any]) -> Nodes | int:
        if all(each.shadow is None for each in self.operands):
            return 0
        if named.get("accumulate") or "reduce" in named:
            raise NotImplementedError

        def shadow(each: Operand) -> Tensor:
            nodes = np.zeros(each.tensor.shape) if each.shadow is None else each.shadow
            if each.shadow is not None and each.tensor.dtype != self.result.dtype:
                if not self.result.is_floating_point():
                    raise NotImplementedError
                # A cast from float64 rounds. A proof allows for rounding at each product, so the
                # cast becomes a product with 1.
                if each.tensor.dtype == torch.float64:
                    nodes = (each * 1).nodes
            return torch.tensor(nodes, dtype=torch.float64)

        if operator_name(self.operator) == "_to_copy":
            return shadow(named["self"]).long().numpy()
        given = {
            key: tree_map_only(Operand, shadow if key in _DATA else lambda x: x.tensor.cpu(), each)
            for key, each in named.items()
        }
        if isinstance(given.get("value"), int | float):
            given["value"] = 0  # A number that fills or pads is a plain constant.
        first = given.pop(next(iter(given)))  # It is often named `self`, which is no keyword.
        return tensors(self.operator(first, **given))[0].long().numpy()

    def _pointwise_positions(self) -> Nodes:
        """The one position in the string that each element of the result reads, or -1."""
        own = np.array(np.broadcast_arrays(*(_positions(x) for x in self.operands if x.varies)))
        if ((own >= 0) & (own != own.max(axis=0))).any():
            raise NotImplementedError
        return own.max(axis=0)

    def _index_positions(self) -> Nodes:
        """The same, where the symbols choose rows of a table, or the place of a one-hot 1."""
        name, args = operator_name(self.operator), self.args
        [index] = [each for each in self.operands if each.varies]
        positions = _positions(index)
        # The arguments begin (tensor, axis, index), or for `index` (tensor, list of indices).
        if name == "scatter" and index is args[2] and positions.shape[args[1]] == 1:
            return positions
        along_rows = ("index_select", 0), ("index", [index])
        picks_rows = name == "embedding" or (name, args[1]) in along_rows
        if not picks_rows or index.tensor.dtype not in (torch.int32, torch.int64):
            raise NotImplementedError
        return positions.reshape(positions.shape + (1,) * (self.result.ndim - positions.ndim))

    def _tables(self, positions: Nodes, n_symbols: int) -> Nodes:
        """Run the operator once for each symbol, and make each element a lookup at its position."""
        # These are indexed by symbol. `tables` refuses an element that reads several positions.
        tables = {id(each): each.tables(n_symbols) for each in self.operands}

        def result_for(symbol: int) -> np.ndarray:
            def own(each: Operand) -> Tensor:
                table = tables[id(each)][symbol]
                return table.clone() if self.operator._schema.is_mutable else table

            args, options = tree_map_only(Operand, own, (self.args, self.options))
            return self.operator(*args, **options).to("cpu", torch.float64).numpy().ravel()

        graph = self.operands[0].graph
        values = np.transpose([result_for(symbol) for symbol in range(n_symbols)])
        places = np.broadcast_to(positions, self.result.shape).ravel().tolist()
        nodes = [
            graph.lookup(at, table) if at >= 0 else graph.constant(float(table[0]))
            for at, table in zip(places, values, strict=True)
        ]
        return np.array(nodes, np.int64)


def _positions(operand: Operand) -> Nodes:
    """For each element, the last position in the string that it reads, or -1."""
    return operand.map(lambda node: operand.graph[node].last).nodes
