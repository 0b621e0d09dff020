"""What PyTorch's operators compute, as nodes of a graph. To add one, add it to `RULES`.

A *node* is a numbered expression for one value, and *varies* if it depends on the string. A rule
has the name and the arguments of an operator in ATen, PyTorch's lowest layer, with an `Operand` in
place of each tensor. It must round as that operator does, or within the margins that a proof allows
for its nodes. If it cannot express a call, it raises `NotImplementedError`, or lets a `KeyError` or
a `TypeError` through. The caller gives the result its shape, so only its nodes' order matters.

A `lookup` node depends on one symbol alone, and `graph.table` lists its value for each symbol.
`graph.affine(nodes, weights, *biases)` is a weighted sum, and `blend` is g * a + (1 - g) * b.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dmmkit_torch.trace.graph import Graph

Nodes = NDArray[np.int64]
Axes = int | Sequence[int] | None

_SOFTPLUS_THRESHOLD = 20
"""Above its threshold, PyTorch's softplus is the identity. From 20 on, that is within rounding."""
_SAME_IN_THE_GRAPH = "tanh", "sigmoid", "relu", "silu", "exp", "sqrt", "reciprocal"


class Terms:
    """An array of nodes. Arithmetic adds to the graph, and rounds plain numbers to `precision`."""

    def __init__(self, graph: Graph, nodes: Nodes, precision: type[np.floating]) -> None:
        self.graph, self.nodes, self.precision = graph, nodes, precision

    def with_nodes(self, nodes: object) -> "Terms":
        return Terms(self.graph, np.asarray(nodes, np.int64), self.precision)

    def as_terms(self, value: "Terms | float") -> "Terms":
        if isinstance(value, Terms):
            return value
        return self.with_nodes(self.graph.constant(float(self.precision(value))))

    def map(self, function: Callable[..., int], *others: "Terms | float") -> "Terms":
        """Apply a function of nodes to each element, broadcasting as PyTorch does."""
        arrays = [self.nodes, *(self.as_terms(other).nodes for other in others)]
        return self.with_nodes(np.frompyfunc(function, len(arrays), 1)(*arrays))

    def apply(self, operator: str, *others: "Terms | float") -> "Terms":
        return self.map(lambda *sources: self.graph.add(operator, *sources), *others)

    def reduced(self, dim: Axes, keepdim: bool, function: Callable[[list[int]], int]) -> "Terms":
        """Reduce some axes, or all if none is named, by a function of a list of nodes."""
        named = [] if dim is None else np.ravel(dim).tolist()
        axes = tuple(named or range(self.nodes.ndim))
        moved = np.moveaxis(self.nodes, axes, range(-len(axes), 0))
        shape = moved.shape[: moved.ndim - len(axes)]
        rows = moved.reshape(math.prod(shape), -1).tolist()
        reduced = np.reshape([function(row) for row in rows], shape)
        return self.with_nodes(np.expand_dims(reduced, axes) if keepdim else reduced)

    def map_rows(self, dim: int, function: Callable[[list[int]], list[int]]) -> "Terms":
        return self.with_nodes(
            np.apply_along_axis(lambda row: function(row.tolist()), dim, self.nodes)
        )

    def __add__(self, other: "Terms | float") -> "Terms":
        return self.map(self.graph.sum, other)

    def __mul__(self, other: "Terms | float") -> "Terms":
        return self.apply("product", other)

    def __neg__(self) -> "Terms":
        return self * -1

    def __sub__(self, other: "Terms | float") -> "Terms":
        return self + -self.as_terms(other)


class Operand(Terms):
    """A tensor as an operator is given it. Its `shadow` has each element's node, or 0 for a plain
    constant, which becomes a node only if a rule needs that."""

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
        """The values of a tensor that does not vary."""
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


def _scaled(terms: Terms, factor: float) -> Terms:
    return terms if factor == 1 else terms * factor


def _power(x: Terms, exponent: float) -> Terms:
    if exponent < 0:
        return _power(x, -exponent).apply("reciprocal")
    if exponent == 3:
        return x.apply("square") * x
    return x if exponent == 1 else x.apply({2: "square", 0.5: "sqrt"}[exponent])


def _maximum(x: Terms, other: Terms | float) -> Terms:
    return x.map(x.graph.maximum, other)


def _clamp(x: Terms, low: Terms | float | None = None, high: Terms | float | None = None) -> Terms:
    x = x if low is None else _maximum(x, low)
    return x if high is None else -_maximum(-x, -high)


def _where(condition: Terms, first: Terms | float, second: Terms | float) -> Terms:
    def choose(test: int, chosen: int, other: int) -> int:
        if test in condition.graph.varying:
            return condition.graph.add("blend", test, chosen, other)
        return chosen if condition.graph.table(test, n_symbols=1)[0] else other

    return condition.map(choose, first, second)


def _leaky_relu(x: Terms, slope: float = 0.01) -> Terms:
    """It is relu(x) - slope * relu(-x), as layers that a non-recurrent network can hold too."""

    def unit(node: int) -> int:
        sides = [x.graph.add("relu", x.graph.affine([node], [sign])) for sign in (1, -1)]
        return x.graph.affine(sides, [1, -float(x.precision(slope))])

    return x.map(unit)


def _gelu(x: Terms, approximate: str = "none") -> Terms:
    if approximate == "none":
        return x.apply("gelu")
    # This formula and its constant are those of PyTorch's documentation.
    inner = (x + _power(x, 3) * 0.044715) * math.sqrt(2 / math.pi)
    return x * 0.5 * (inner.apply("tanh") + 1)


def _softplus(x: Terms, beta: float = 1, threshold: float = _SOFTPLUS_THRESHOLD) -> Terms:
    if threshold < _SOFTPLUS_THRESHOLD:
        raise NotImplementedError
    return _scaled(_scaled(x, beta).apply("softplus"), 1 / beta)


def _sum(x: Terms, dim: Axes = None, keepdim: bool = False) -> Terms:
    return x.reduced(dim, keepdim, lambda row: x.graph.affine(row, [1] * len(row)))


def _mean(x: Terms, dim: Axes = None, keepdim: bool = False) -> Terms:
    def mean(row: list[int]) -> int:
        return x.graph.affine(row, [float(x.precision(1 / len(row)))] * len(row))

    return x.reduced(dim, keepdim, mean)


def _variance(x: Terms, dim: Axes = None, correction: int = 1, keepdim: bool = False) -> Terms:
    variance = _mean(_power(x - _mean(x, dim, keepdim=True), 2), dim, keepdim)
    count = x.nodes.size // variance.nodes.size
    return variance * (count / (count - correction))


def _norm(x: Terms, order: float = 2, dim: Axes = None, keepdim: bool = False) -> Terms:
    if order != 2:
        raise NotImplementedError
    return _sum(x.apply("square"), dim, keepdim).apply("sqrt")


def _largest(x: Terms, dim: Axes = None, keepdim: bool = False) -> Terms:
    """Fold from left to right, so that a maximum over time takes the form of a recurrence."""
    return x.reduced(dim, keepdim, lambda row: reduce(x.graph.maximum, row))


def _smallest(x: Terms, dim: Axes = None, keepdim: bool = False) -> Terms:
    return -_largest(-x, dim, keepdim)


def _scan(x: Terms, dim: int, combine: Callable[[int, int], int]) -> Terms:
    """A running sum or the like. A CPU takes it from left to right, as a recurrence does."""
    return x.map_rows(dim, lambda row: list(accumulate(row, combine)))


def _max_pool(x: Terms, size: Sequence[int], stride: object = (), *settings: object) -> Terms:
    if list(size) != list(x.nodes.shape[-2:]) or settings:  # The window must span both axes.
        raise NotImplementedError
    return _largest(x, (-2, -1), True)


def _adaptive_max_pool(x: Terms, size: Sequence[int]) -> Terms:
    if list(size) != [1, 1]:
        raise NotImplementedError
    return _largest(x, (-2, -1), True)


def _layer_norm(
    x: Terms, shape: Sequence[int], weight: Terms | None, bias: Terms | None, eps: float
) -> Terms:
    def centre(row: list[int]) -> list[int]:
        centring = (np.eye(len(row)) - 1 / len(row)).astype(x.precision)
        return x.graph.affines(row, centring.astype(float))

    centred = x.with_nodes(x.nodes.reshape(-1, math.prod(shape))).map_rows(-1, centre)
    normal = centred * _power(_mean(_power(centred, 2), -1, keepdim=True) + eps, -0.5)
    normal = x.with_nodes(normal.nodes.reshape(x.nodes.shape))
    normal = normal if weight is None else normal * weight
    return normal if bias is None else normal + bias


def _batch_norm(
    x: Terms, weight: Operand | None, bias: Operand | None, mean: Operand, variance: Operand,
    training: bool, momentum: float, eps: float,
) -> Terms:  # fmt: skip
    if training:
        raise NotImplementedError
    scale = (1 if weight is None else weight.weights()) / np.sqrt(variance.weights() + eps)
    biases = [-mean.weights() * scale, *([] if bias is None else [bias.weights()])]
    units = np.array([scale, *biases]).T.astype(x.precision).tolist()

    def normalize(row: list[int]) -> list[int]:
        pairs = zip(row, units, strict=True)
        return [x.graph.affine([node], [factor], *shifts) for node, (factor, *shifts) in pairs]

    return x.map_rows(1, normalize)


def _product(left: Operand, right: Operand) -> Terms:
    """A product of vectors, of matrices or of batches of them."""

    def as_rows(array: np.ndarray) -> np.ndarray:
        """The columns of the right factor, as rows."""
        return array[None] if array.ndim == 1 else array.mT

    if left.varies and right.varies:
        rows, columns = np.atleast_2d(left.nodes), as_rows(right.nodes)
        return _sum(
            left.with_nodes(rows[..., None, :]) * left.with_nodes(columns[..., None, :, :]), -1
        )
    if _holds_the_weights(left, right):
        sums = _weighted_sums(left.graph, as_rows(right.nodes), np.atleast_2d(left.weights()))
        return left.with_nodes(sums.mT)
    sums = _weighted_sums(left.graph, np.atleast_2d(left.nodes), as_rows(right.weights()))
    return left.with_nodes(sums)


def _holds_the_weights(left: Operand, right: Operand) -> bool:
    """Say whether the weights are the left factor of a product, rather than the right one.

    Neither varies when a step reads the first state. It is then the one that held the weights in
    another product, or else the larger.
    """
    matrices = left.graph.matrices  # The bytes of each matrix that has served as weights so far.
    if left.varies or right.varies:
        matrices.add((right if left.varies else left).weights().tobytes())
        return right.varies
    ranks = [(each.weights().tobytes() in matrices, each.size) for each in (left, right)]
    return ranks[0] > ranks[1]


def _weighted_sums(graph: Graph, nodes: Nodes, weights: np.ndarray) -> Nodes:
    """Each row of nodes times each row of weights. Any earlier axes are those of a batch."""
    sums = [
        graph.affines(row.tolist(), weights[batch])
        for batch in np.ndindex(nodes.shape[:-2])
        for row in nodes[batch]
    ]
    return np.reshape(sums, (*nodes.shape[:-1], -1))


def _convolution(
    x: Terms, weight: Operand, bias: Terms | None, stride: Sequence[int], padding: Sequence[int],
    dilation: Sequence[int], transposed: bool, output_padding: object, groups: int,
) -> Terms:  # fmt: skip
    if transposed or list(stride) != [1]:
        raise NotImplementedError
    kernels = weight.weights()
    size = (kernels.shape[2] - 1) * dilation[0] + 1
    padded = np.pad(x.nodes, [(0, 0), (0, 0), [*padding] * 2], constant_values=x.graph.constant(0))
    windows = np.lib.stride_tricks.sliding_window_view(padded, size, 2)[..., :: dilation[0]]
    matrices = kernels.reshape(groups, len(kernels) // groups, -1)
    found = [
        x.graph.affines(group.tolist(), matrix)
        for string in windows.transpose(0, 2, 1, 3)  # [string, position, channel, tap]
        for window in string
        for group, matrix in zip(window.reshape(groups, -1), matrices, strict=True)
    ]
    result = x.with_nodes(np.reshape(found, (len(windows), -1, len(kernels))))
    return x.with_nodes((result if bias is None else result + bias).nodes.mT)


RULES: dict[str, Callable[..., Terms]] = {
    **{name: partial(Terms.apply, operator=name) for name in _SAME_IN_THE_GRAPH},
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), _product),
    **dict.fromkeys(("addmm", "baddbmm"), lambda bias, left, right: _product(left, right) + bias),
    "add": lambda x, other, alpha=1: x + _scaled(x.as_terms(other), alpha),
    "sub": lambda x, other, alpha=1: x - _scaled(x.as_terms(other), alpha),
    "rsub": lambda x, other, alpha=1: -_scaled(x, alpha) + other,
    "neg": lambda x: -x,
    "mul": lambda x, other: x * other,
    "div": lambda x, other: x * (_power(other, -1) if isinstance(other, Terms) else 1 / other),
    "addcmul": lambda x, first, second, value=1: x + _scaled(first, value) * second,
    "lerp": lambda x, end, weight: (end - x) * weight + x,
    "pow": _power,
    "rsqrt": lambda x: _power(x, -0.5),
    "log_sigmoid_forward": lambda x: x.apply("log_sigmoid"),
    "leaky_relu": _leaky_relu,
    "gelu": _gelu,
    "softplus": _softplus,
    "abs": lambda x: _maximum(x, -x),
    "maximum": _maximum,
    "minimum": lambda x, other: _clamp(x, None, other),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, None, high),
    "hardtanh": lambda x, low=-1, high=1: _clamp(x, low, high),
    "where": _where,
    "masked_fill": lambda x, mask, value: _where(mask, value, x),
    "sum": _sum,
    "mean": _mean,
    "var": _variance,
    "std": lambda *args, **options: _variance(*args, **options).apply("sqrt"),
    "linalg_vector_norm": _norm,
    "max": _largest,
    "amax": _largest,
    "min": _smallest,
    "amin": _smallest,
    "cumsum": lambda x, dim, dtype=None: _scan(x, dim, x.graph.sum),
    "cumprod": lambda x, dim, dtype=None: _scan(x, dim, partial(x.graph.add, "product")),
    "cummax": lambda x, dim: _scan(x, dim, x.graph.maximum),
    "cummin": lambda x, dim: -_scan(-x, dim, x.graph.maximum),
    "max_pool2d_with_indices": _max_pool,
    "adaptive_max_pool2d": _adaptive_max_pool,
    "native_layer_norm": _layer_norm,
    "native_batch_norm": _batch_norm,
    "_softmax": lambda x, dim, _: x.map_rows(dim, partial(x.graph.softmax, "softmax")),
    "_log_softmax": lambda x, dim, _: x.map_rows(dim, partial(x.graph.softmax, "log_softmax")),
    "convolution": _convolution,
}
