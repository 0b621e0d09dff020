"""What PyTorch's operators compute, as nodes of a graph. To add one, add it to `RULES`.

A *node* is an expression for one number, and `Terms` is an array of nodes. A rule has the name and
the arguments of an operator in ATen, PyTorch's lowest layer, with `Terms` in place of tensors. It
must round as that operator does, or within the margins that a proof allows for its nodes. If it
cannot express a call, it raises `NotImplementedError`.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate

import numpy as np

from dmmkit_torch.trace.graph import Graph
from dmmkit_torch.trace.terms import Axes, Nodes, Terms

_SOFTPLUS_THRESHOLD = 20
"""Above its threshold, PyTorch's softplus is the identity. From 20 on, that is within rounding."""


def _scaled(terms: Terms, factor: float) -> Terms:
    return terms if factor == 1 else terms * factor


def _power(x: Terms, exponent: float) -> Terms:
    if exponent < 0:
        return _power(x, -exponent).apply("reciprocal")
    if exponent == 3:
        return x.apply("square") * x
    return x if exponent == 1 else x.apply({2: "square", 0.5: "sqrt"}[exponent])


def _maximum(x: Terms, other: Terms | float) -> Terms:
    return x.each(x.graph.maximum, other)


def _clamp(x: Terms, low: Terms | float | None = None, high: Terms | float | None = None) -> Terms:
    x = x if low is None else _maximum(x, low)
    return x if high is None else -_maximum(-x, -high)


def _where(condition: Terms, first: Terms | float, second: Terms | float) -> Terms:
    graph = condition.graph

    def choose(test: int, chosen: int, other: int) -> int:
        if test in graph.varying:
            return graph.add("blend", test, chosen, other)
        return chosen if graph.table(test, 1)[0] else other

    return condition.each(choose, first, second)


def _leaky_relu(x: Terms, slope: float = 0.01) -> Terms:
    """It is relu(x) - slope * relu(-x), in layers that a window network can hold too."""
    graph = x.graph

    def unit(node: int) -> int:
        sides = [graph.add("relu", graph.affine([node], [sign])) for sign in (1, -1)]
        return graph.affine(sides, [1, -float(x.precision(slope))])

    return x.each(unit)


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
    return x.along(dim, keepdim, lambda row: x.graph.affine(row, [1] * len(row)))


def _mean(x: Terms, dim: Axes = None, keepdim: bool = False) -> Terms:
    def mean(row: list[int]) -> int:
        return x.graph.affine(row, [float(x.precision(1 / len(row)))] * len(row))

    return x.along(dim, keepdim, mean)


def _variance(x: Terms, dim: Axes = None, correction: int = 1, keepdim: bool = False) -> Terms:
    variance = _mean(_power(x - _mean(x, dim, True), 2), dim, keepdim)
    count = x.nodes.size // variance.nodes.size
    return variance * (count / (count - correction))


def _norm(x: Terms, order: float = 2, dim: Axes = None, keepdim: bool = False) -> Terms:
    if order != 2:
        raise NotImplementedError
    return _sum(x.apply("square"), dim, keepdim).apply("sqrt")


def _largest(x: Terms, dim: Axes = None, keepdim: bool = False) -> Terms:
    """The maximum is taken from left to right, which makes a running maximum of one over time."""
    return x.along(dim, keepdim, lambda row: reduce(x.graph.maximum, row))


def _smallest(x: Terms, dim: Axes = None, keepdim: bool = False) -> Terms:
    return -_largest(-x, dim, keepdim)


def _scan(x: Terms, dim: int, combine: Callable[[int, int], int]) -> Terms:
    """A running sum or the like. A CPU takes it from left to right, as a recurrence does."""
    return x.map_rows(dim, lambda row: list(accumulate(row, combine)))


def _max_pool(x: Terms, size: Sequence[int], stride: object = (), *settings: object) -> Terms:
    """Only pooling over the whole of an axis is known."""
    if list(size) != list(x.nodes.shape[-2:]) or settings:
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

    centred = x.like(x.nodes.reshape(-1, math.prod(shape))).map_rows(-1, centre)
    normal = centred * _power(_mean(_power(centred, 2), -1, True) + eps, -0.5)
    normal = x.like(normal.nodes.reshape(x.nodes.shape))
    normal = normal if weight is None else normal * weight
    return normal if bias is None else normal + bias


def _batch_norm(
    x: Terms, weight: Terms | None, bias: Terms | None, mean: Terms, variance: Terms,
    training: bool, momentum: float, eps: float,
) -> Terms:  # fmt: skip
    if training:
        raise NotImplementedError
    scale = (1 if weight is None else weight.weights()) / np.sqrt(variance.weights() + eps)
    biases = [-mean.weights() * scale, *([] if bias is None else [bias.weights()])]
    units = np.array([scale, *biases]).T.astype(x.precision).tolist()

    def normalize(row: list[int]) -> list[int]:
        return [x.graph.affine([n], own[:1], *own[1:]) for n, own in zip(row, units, strict=True)]

    return x.map_rows(1, normalize)


def _softmax(operator: str) -> Callable[[Terms, int, bool], Terms]:
    return lambda x, dim, _: x.map_rows(dim, lambda row: x.graph.softmax(operator, row))


def _product(left: Terms, right: Terms) -> Terms:
    """A product of vectors, of matrices or of batches of them."""

    def as_rows(array: np.ndarray) -> np.ndarray:
        """The columns of the right factor, as rows."""
        return array[None] if array.ndim == 1 else array.mT

    if left.varies and right.varies:
        rows, columns = np.atleast_2d(left.nodes), as_rows(right.nodes)
        return _sum(left.like(rows[..., None, :]) * left.like(columns[..., None, :, :]), -1)
    if _holds_the_weights(left, right):
        sums = _weighted_sums(left.graph, as_rows(right.nodes), np.atleast_2d(left.weights()))
        return left.like(sums.mT)
    sums = _weighted_sums(left.graph, np.atleast_2d(left.nodes), as_rows(right.weights()))
    return left.like(sums)


def _holds_the_weights(left: Terms, right: Terms) -> bool:
    """Whether the left factor of a product does, rather than the right one.

    Neither varies when a step reads the first state. It is then the one that held the weights in
    another product, or else the larger.
    """
    matrices = left.graph.matrices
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


def _biased_product(bias: Terms, left: Terms, right: Terms) -> Terms:
    return _product(left, right) + bias


def _convolution(
    x: Terms, weight: Terms, bias: Terms | None, stride: Sequence[int], padding: Sequence[int],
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
        for string in windows.transpose(0, 2, 1, 3)
        for window in string
        for group, matrix in zip(window.reshape(groups, -1), matrices, strict=True)
    ]
    result = x.like(np.reshape(found, (len(windows), -1, len(kernels))))
    return x.like((result if bias is None else result + bias).nodes.mT)


def _curve(operator: str) -> Callable[[Terms], Terms]:
    return lambda x: x.apply(operator)


RULES: dict[str, Callable[..., Terms]] = {
    **{name: _curve(name) for name in ("tanh", "sigmoid", "relu", "silu", "exp", "sqrt")},
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), _product),
    **dict.fromkeys(("addmm", "baddbmm"), _biased_product),
    "add": lambda x, other, alpha=1: x + _scaled(x.lift(other), alpha),
    "sub": lambda x, other, alpha=1: x - _scaled(x.lift(other), alpha),
    "rsub": lambda x, other, alpha=1: -_scaled(x, alpha) + other,
    "neg": lambda x: -x,
    "mul": lambda x, other: x * other,
    "div": lambda x, other: x * (_power(other, -1) if isinstance(other, Terms) else 1 / other),
    "addcmul": lambda x, first, second, value=1: x + _scaled(first, value) * second,
    "lerp": lambda x, end, weight: (end - x) * weight + x,
    "pow": _power,
    "reciprocal": _curve("reciprocal"),
    "rsqrt": lambda x: _power(x, -0.5),
    "log_sigmoid_forward": _curve("log_sigmoid"),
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
    "_softmax": _softmax("softmax"),
    "_log_softmax": _softmax("log_softmax"),
    "convolution": _convolution,
}
