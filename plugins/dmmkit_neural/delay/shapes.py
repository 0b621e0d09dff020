"""The sizes of delay networks, and networks of a given size before training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from dmmkit_neural.delay.network import DelayNetwork, Floats, check_size
from dmmkit_neural.limits import TRAINING_INPUTS

Start = Literal["padding", "zero", "learned"]


class Shape(NamedTuple):
    hidden: tuple[int, ...]
    delays: tuple[int, ...]
    """After the input and after each hidden layer. Those left out are 0."""

    @property
    def depth(self) -> int:
        return sum(self.delays) + 1


SECTION_7 = {
    ("IDNN", "systematic"): Shape((4, 4), (7,)),
    ("NNFIR", "systematic"): Shape((3, 3), (4, 3)),
    ("IDNN", "wide"): Shape((5, 4), (6,)),
    ("NNFIR", "wide"): Shape((3, 3), (2, 4)),
}


def random_network(
    shape: Shape, alphabet: tuple[str, ...], paper: bool, start: Start,
    weight_range: float | None, rng: np.random.Generator,
) -> DelayNetwork:  # fmt: skip
    """With no `weight_range`, a unit's weights shrink as its inputs grow in number."""
    codes = _codes(len(alphabet), paper)
    delays = shape.delays + (0,) * (len(shape.hidden) + 1 - len(shape.delays))
    widths = (codes.shape[1], *shape.hidden)
    sizes = list(zip((*shape.hidden, 1), (d + 1 for d in delays), widths, strict=True))
    check_size(sizes)
    weights, biases, lines = [], [], []
    for layer, (units, taps, width) in enumerate(sizes):
        reach = weight_range or min(1.0, np.sqrt(3 / (taps * width)))
        weights.append(rng.uniform(-reach, reach, (units, taps, width)))
        biases.append(rng.uniform(-reach, reach, units))
        line: Floats | None = np.zeros((taps, width))
        if start == "padding" or (layer and taps == 1):
            line = None
        elif start == "zero" and not layer and not codes[0].any():
            line = None  # Zeros are what padding would leave.
        lines.append(line)
    activation: Literal["logistic", "tanh"] = "logistic" if paper else "tanh"
    return DelayNetwork(alphabet, codes, activation, tuple(weights), tuple(biases), tuple(lines))


def revived(network: DelayNetwork, rng: np.random.Generator) -> DelayNetwork:
    """The network with faint weights on its pruned taps, so that training can take them up."""
    weights = tuple(
        np.where(old.any(axis=(0, 2), keepdims=True), old, rng.uniform(-1e-3, 1e-3, old.shape))
        for old in network.weights
    )
    return replace(network, weights=weights)


def trimmed(network: DelayNetwork) -> DelayNetwork:
    """The same function, without the pruned taps at the old end of each delay line."""
    weights, lines = [], []
    for old, line in zip(network.weights, network.lines, strict=True):
        taps = np.flatnonzero(old.any(axis=(0, 2))).max(initial=0) + 1
        weights.append(old[:, :taps].copy())
        lines.append(None if line is None else line[:taps])
    return replace(network, weights=tuple(weights), lines=tuple(lines))


def with_start_window(network: DelayNetwork, window: Sequence[int]) -> DelayNetwork:
    """A network that starts from padding, made to start as though it had then read a window."""
    line = network.codes[[*reversed(window), 0]] if any(window) else None
    return replace(network, lines=(line, *network.lines[1:]))


def _codes(n_symbols: int, paper: bool) -> Floats:
    """The paper's 0 and 1, or -1 and 1. Larger alphabets have a unit for each symbol."""
    if n_symbols <= 2:
        return np.array([[0.0 if paper else -1.0], [1.0]])[:n_symbols]
    TRAINING_INPUTS.check(8 * n_symbols**2, "The symbols' input vectors would take {} bytes")
    return np.eye(n_symbols)[:, int(paper) :]
