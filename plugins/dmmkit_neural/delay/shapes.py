"""Making delay networks of a given shape, and editing their delay lines.

Each layer reads a delay line that holds the last outputs of the layer below. A place on a line is a
"tap", and tap 0 is the newest. A layer's weights are `weights[unit, tap, unit below]`. A tap whose
weights are all zero is pruned. A network's `lines` hold the taps' values before a string begins:

- `padding`, stored as None: what they would be if the alphabet's first symbol had always been read;
- `zero`: zeros, as in the paper of Clouse et al.;
- `learned`: numbers that start at zero and are trained.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from dmmkit_neural.delay.network import DelayNetwork, check_size, live_taps
from dmmkit_neural.limits import TRAINING_INPUTS
from dmmkit_neural.outputs import BINARY, count_outputs

Start = Literal["padding", "zero", "learned"]


class Shape(NamedTuple):
    hidden: tuple[int, ...]  # The units of each hidden layer.
    delays: tuple[int, ...]  # Each line's oldest tap, the input's first. A missing one is 0.


def random_network(
    shape: Shape, alphabet: tuple[str, ...], paper: bool, start: Start, weight_range: float | None,
    rng: np.random.Generator, classes: tuple[str, ...] = BINARY,
) -> DelayNetwork:  # fmt: skip
    """Make an untrained network, with the paper's logistic units or else with tanh.

    Two symbols need one input unit, and more are one-hot. In the paper's coding the first symbol is
    all zeros, so that padding and zeros are the same. Weights are uniform within ±`weight_range`.
    By default that range shrinks with a unit's fan-in, so that its net input has a variance near 1.
    """
    if len(alphabet) <= 2:  # `codes` has the input vector of each symbol.
        codes = np.array([[0.0 if paper else -1.0], [1.0]])[: len(alphabet)]
    else:
        TRAINING_INPUTS.check(8 * len(alphabet) ** 2, "The input vectors would take {} bytes")
        codes = np.eye(len(alphabet))[:, 1 if paper else 0 :]
    delays = shape.delays + (0,) * (len(shape.hidden) + 1 - len(shape.delays))
    widths = (codes.shape[1], *shape.hidden, count_outputs(classes))
    sizes = [(widths[layer + 1], delay + 1, widths[layer]) for layer, delay in enumerate(delays)]
    check_size(sizes)
    weights, biases, lines = [], [], []
    for layer, (units, taps, width) in enumerate(sizes):
        reach = weight_range or min(1.0, np.sqrt(3 / (taps * width)))
        weights.append(rng.uniform(-reach, reach, (units, taps, width)))
        biases.append(rng.uniform(-reach, reach, units))
        always_filled = layer > 0 and taps == 1  # It holds only the newest output of a layer.
        zeros_are_padding = layer == 0 and start == "zero" and not codes[0].any()
        needs_no_start = start == "padding" or always_filled or zeros_are_padding
        lines.append(None if needs_no_start else np.zeros((taps, width)))
    parameters = tuple(weights), tuple(biases), tuple(lines)
    return DelayNetwork(alphabet, codes, "logistic" if paper else "tanh", *parameters, classes)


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
        taps = live_taps(old)[-1] + 1
        weights.append(old[:, :taps].copy())
        lines.append(None if line is None else line[:taps])
    return replace(network, weights=tuple(weights), lines=tuple(lines))
