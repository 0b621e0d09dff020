"""`DelayTrainer`: a delay network and its examples, packed into arrays for the training kernels.

A "tap" is one place on a delay line. The trainer copies the weights into one float32 matrix, leaves
out the input taps that are pruned, and copies the weights back out on request. A kernel cannot be
interrupted, so it is given about a tenth of a second of work at a time.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import History, LearnerError, progress
from dmmkit_neural.checks import LARGEST_WEIGHT
from dmmkit_neural.delay import kernels
from dmmkit_neural.delay.examples import Examples
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.limits import TRAINING_INPUTS
from dmmkit_neural.simd import WIDTH, aligned_zeros, padded

_CALL_WORK = 2**27  # The multiplications in one kernel call, which take under a tenth of a second.
_CALL_EPOCHS = 1024  # A call's records are allocated beforehand, so their number is bounded.
_SMALLEST_ERROR = 2e-4  # Adam skips a string with a smaller error, as it hardly moves the weights.
_HISTORY_POINTS = 1000  # A plot of the training curve shows no more than this.
_HEADER = 4  # The bytes before a string's inputs: its label, a 1, and two digits of its length.


class Epochs(NamedTuple):
    """Some epochs of training. Each has a row of its total loss, wrong strings and updates."""

    records: NDArray[np.float64]
    n_strings: int


def history_of(runs: list[Epochs], converged: bool) -> History:
    """Join runs of epochs into one training curve, thinned to evenly spaced points."""
    means = np.vstack([np.zeros((0, 3))] + [records / count for records, count in runs])
    kept = np.linspace(0, len(means) - 1, min(_HISTORY_POINTS, len(means))).astype(np.int64)
    return History(kept + 1, means[kept, kernels.LOSS], means[kept, kernels.WRONG], converged)


class DelayTrainer:
    """Trains a copy of a network. A tap whose weights are all zero is pruned, and stays so.

    With `learn_start`, the first contents of the delay lines are trained too. Penalties pull the
    weights toward those of `anchor`, or else toward zero.
    """

    def __init__(
        self,
        network: DelayNetwork,
        examples: Examples,
        rng: np.random.Generator,
        learn_start: bool = False,
        anchor: DelayNetwork | None = None,
    ) -> None:
        self._network, self._learn_start = network, learn_start
        windows, self._taps = examples.windows, np.arange(network.taps[0])
        # If only the input has a delay line, and it starts from padding, taps can be left out.
        if network.depth == network.taps[0] and network.lines[0] is None:
            live = np.flatnonzero(network.weights[0].any(axis=(0, 2)))
            self._taps = live if live.size else self._taps[:1]
            windows = windows[:, self._taps]
        self.net = self._packed(network)
        if anchor is not None:
            self.net.anchor[:] = self._packed(anchor).weights
        self.count, inputs = len(windows), windows.shape[1] * network.codes.shape[1]
        TRAINING_INPUTS.check(self.count * inputs, "Training needs {} inputs")
        # The kernel reads the inputs four at a time.
        table = np.zeros((self.count + 1, _HEADER + 4 * math.ceil(inputs / 4)), np.int8)
        table[:-1, 0], table[:-1, 1] = examples.labels, 1
        table[:-1, 2], table[:-1, 3] = divmod(examples.lengths, kernels.BASE)
        codes = network.codes.astype(np.int8)
        table[:-1, _HEADER : _HEADER + inputs] = codes[windows].reshape(self.count, inputs)
        order = np.minimum(np.arange(self.count + WIDTH), self.count)
        self.data = kernels.PackedSample(table, order, rng.integers(2**63, size=1, dtype=np.uint64))
        layers = self.net.layers
        fan_ins = layers["taps"] * layers["width"] + WIDTH
        self.work = int((layers["delays"] * layers["units"] * fan_ins).sum())
        """About how many multiplications one string takes."""
        self._moments = np.zeros((2, *self.net.weights.shape), np.float32)
        self._steps = np.zeros(1, np.int64)

    def _packed(self, network: DelayNetwork) -> kernels.PackedNetwork:
        weights = network.weights[0][:, self._taps], *network.weights[1:]
        return _packed(replace(network, weights=weights), self._learn_start)

    def online(
        self, epochs: int, rate: float, momentum: float, decay: float, tolerance: float
    ) -> Epochs:
        """Train by the paper's rule, for `epochs` or until an epoch makes no update."""
        trained_rows = np.flatnonzero(self.net.trainable.any(axis=1))[-1] + 1
        rule = map(float, (rate, momentum, decay, tolerance))
        work = self.work + self.net.weights.size
        settings = self._moments[0, :trained_rows], *rule
        return self._run(kernels.train_online, settings, epochs, WIDTH, work, stop_when_idle=True)

    def by_papers_rule(
        self, epochs: int, rate: float, momentum: float, decay: float, tolerance: float
    ) -> DelayNetwork:
        """Return the network that `online` trains. It converged if its last epoch was idle."""
        run = self.online(epochs, rate, momentum, decay, tolerance)
        converged = bool(epochs) and not run.records[-1, kernels.UPDATES]
        return replace(self.network(), history=history_of([run], converged))

    def batches(
        self, epochs: int, batch: int, rate: float, decay: float, penalties: Sequence[ArrayLike]
    ) -> Epochs:
        """Run Adam for `epochs`. Each layer has one penalty, or one for each tap."""
        taps = self._network.taps
        table = np.zeros((len(taps), max(taps)), np.float32)
        for layer, penalty in enumerate(penalties):
            table[layer, : taps[layer]] = penalty
        table[0, : len(self._taps)] = table[0, self._taps]
        adam = self.net.weights, self.net.gradient, *self._moments
        settings = adam, self._steps, batch, float(rate), float(decay), table, _SMALLEST_ERROR
        work = self.work + 8 * self.net.weights.size // batch
        return self._run(kernels.train_batches, settings, epochs, batch, work, stop_when_idle=False)

    def _run(
        self, train: Callable[..., int], settings: tuple[object, ...], epochs: int, block: int,
        work: int, stop_when_idle: bool,
    ) -> Epochs:  # fmt: skip
        """Call a kernel on several epochs at a time, or on part of one if it is long.

        A call takes a multiple of `block` strings, each of which costs `work` multiplications.
        """
        count = self.count
        strings_a_call = block * max(1, _CALL_WORK // (work * block))
        epochs_a_call = min(max(1, strings_a_call // count), _CALL_EPOCHS)
        parts, done = [np.zeros((0, 3))], 0
        with progress.task("Training", epochs) as task:
            while done < epochs:
                records = np.zeros((min(epochs_a_call, epochs - done), 3))
                for begin in range(0, count, strings_a_call):
                    end = min(begin + strings_a_call, count)
                    ran = train(self.net, self.data, begin, end, records, *settings)
                parts.append(records[:ran])
                task.done = done = done + ran
                if stop_when_idle and not records[ran - 1, kernels.UPDATES]:
                    break
        if not (np.abs(self.net.weights) < LARGEST_WEIGHT).all():
            raise LearnerError("The weights grew without bound. Lower the rate or the decay.")
        return Epochs(np.vstack(parts), count)

    def network(self) -> DelayNetwork:
        """Unpack the network as it is now."""
        weights, biases, lines = [], [], list(self._network.lines)
        rows = (self.net.weights * self.net.trainable).astype(np.float64)
        for index, layer in enumerate(self.net.layers):
            units, taps, width = layer["units"], layer["taps"], layer["width"]
            own = rows[layer["first_row"] :][:units, : taps * width]
            weights.append(own.reshape(units, taps, width))
            biases.append(rows[layer["bias_row"], :units])
            if layer["line_row"] and self._learn_start:
                lines[index] = rows[layer["line_row"], : taps * width].reshape(taps, width)
        first = np.zeros_like(self._network.weights[0])
        first[:, self._taps] = weights[0]
        return replace(
            self._network, weights=(first, *weights[1:]), biases=tuple(biases), lines=tuple(lines)
        )


def _packed(network: DelayNetwork, learn_start: bool) -> kernels.PackedNetwork:
    """Lay out the weights in one matrix: each layer's units and biases, then the lines' starts."""
    shapes = [weights.shape for weights in network.weights]
    columns = padded(max(max(units, taps * width) for units, taps, width in shapes))
    line_row = sum(units + 1 for units, _, _ in shapes)
    # The kernel reads a whole group of units, so a few rows must follow the output unit's.
    n_rows = line_row + max(len(shapes), kernels.GROUP - 2)
    weights, trainable, gradient, anchor = aligned_zeros(4, n_rows, columns)
    layers = np.zeros(len(shapes), kernels.LAYER)
    places, below, row = network.depth, 0, 0
    for index, (units, taps, width) in enumerate(shapes):
        own, line = network.weights[index], network.lines[index]
        weights[row : row + units, : taps * width] = own.reshape(units, -1)
        trainable[row : row + units, : taps * width] = own.any(axis=(0, 2)).repeat(width)
        weights[row + units, :units], trainable[row + units, :units] = network.biases[index], 1
        if line is not None:
            weights[line_row + index, : taps * width] = line.take(range(taps), 0, mode="clip").flat
            trainable[line_row + index, : taps * width] = learn_start
        delays, here = places - taps + 1, below + padded(places * width)
        rows = row, row + units, 0 if line is None else line_row + index
        layers[index] = (units, delays, taps, width, below, here, *rows)
        places, below, row = delays, here, row + units + 1
    n_values = max(below + 2 * WIDTH, columns)  # Vectors may run past the last value.
    scratch = aligned_zeros(n_values, WIDTH), aligned_zeros(4, WIDTH), aligned_zeros(2, n_values)
    is_tanh = network.activation == "tanh"
    return kernels.PackedNetwork(layers, is_tanh, weights, gradient, trainable, anchor, *scratch)
