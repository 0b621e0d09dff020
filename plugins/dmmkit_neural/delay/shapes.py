"""Making delay networks of a given shape, and editing their delay lines.

Each layer reads a delay line that holds the last outputs of the layer below. A place on a line is a
"tap", and a tap whose weights are all zero is pruned. Before a string begins, a line holds one of:

- `padding`: what it would hold if the alphabet's first symbol had always been read;
- `zero`: zeros, as in the paper of Clouse et al.;
- `learned`: numbers that start at zero and are trained.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from dmmkit_neural.delay.network import DelayNetwork, Floats, check_size
from dmmkit_neural.limits import TRAINING_INPUTS

Start = Literal["padding", "zero", "learned"]


class Shape(NamedTuple):
    hidden: tuple[int, ...]
    """The units of each hidden layer."""
    delays: tuple[int, ...]
    """The length of the line after the input and after each hidden layer. Missing ones are 0."""

    @property
    def depth(self) -> int:
        return sum(self.delays) + 1


# The networks that Clouse et al. compare in their section 7, with about equally many weights.
PAPER_SHAPES = {
    ("IDNN", "systematic"): Shape((4, 4), (7,)),
    ("NNFIR", "systematic"): Shape((3, 3), (4, 3)),
    ("IDNN", "wide"): Shape((5, 4), (6,)),
    ("NNFIR", "wide"): Shape((3, 3), (2, 4)),
}


def random_network(
    shape: Shape, alphabet: tuple[str, ...], paper: bool, start: Start,
    weight_range: float | None, rng: np.random.Generator,
) -> DelayNetwork:  # fmt: skip
    """Make an untrained network, with the paper's logistic units or else with tanh.

    Weights are uniform within ±`weight_range`. By default that range shrinks with a unit's fan-in,
    so that its net input has a variance of about 1.
    """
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
        line: Floats | None = np.zeros((taps, width))  # None would stand for padding.
        if start == "padding" or (layer and taps == 1):
            line = None
        elif start == "zero" and not layer and not codes[0].any():
            line = None  # Zeros are what padding would leave.
        lines.append(line)
    activation: Literal["logistic", "tanh"] = "logistic" if paper else "tanh"
    return DelayNetwork(alphabet, codes, activation, tuple(weights), tuple(biases), tuple(lines))


def unpruned(network: DelayNetwork, rng: np.random.Generator) -> DelayNetwork:
    """Put faint weights on the pruned taps, so that training can take them up again."""
    weights = tuple(
        np.where(old.any(axis=(0, 2), keepdims=True), old, rng.uniform(-1e-3, 1e-3, old.shape))
        for old in network.weights
    )
    return replace(network, weights=weights)


def trimmed(network: DelayNetwork) -> DelayNetwork:
    """Cut the pruned taps off the old end of each delay line. The function stays the same."""
    weights, lines = [], []
    for old, line in zip(network.weights, network.lines, strict=True):
        taps = np.flatnonzero(old.any(axis=(0, 2))).max(initial=0) + 1
        weights.append(old[:, :taps].copy())
        lines.append(None if line is None else line[:taps])
    return replace(network, weights=tuple(weights), lines=tuple(lines))


def with_start_window(network: DelayNetwork, window: Sequence[int]) -> DelayNetwork:
    """Make a network start as though it had read padding and then `window`, oldest first."""
    line = network.codes[[*reversed(window), 0]] if any(window) else None
    return replace(network, lines=(line, *network.lines[1:]))


def _codes(n_symbols: int, paper: bool) -> Floats:
    """Choose each symbol's input vector: one number for two symbols, and otherwise one-hot.

    In the paper's coding the first symbol is all zeros, so that padding and zeros are the same.
    """
    if n_symbols <= 2:
        return np.array([[0.0 if paper else -1.0], [1.0]])[:n_symbols]
    TRAINING_INPUTS.check(8 * n_symbols**2, "The symbols' input vectors would take {} bytes")
    return np.eye(n_symbols)[:, int(paper) :]
