"""`DelayTrainer`: a network and its examples, laid out for the kernels and run in short calls."""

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
from dmmkit_neural.lanes import WIDTH, aligned_zeros, padded
from dmmkit_neural.limits import TRAINING_INPUTS

_CALL_WORK = 2**27  # Products in one kernel call: at most a tenth of a second.
_CALL_EPOCHS = 1024
_SMALLEST_ERROR = 2e-4


class Stretch(NamedTuple):
    """Some epochs of training, with a row of `kernels.LOSS`, `WRONG` and `UPDATES` for each."""

    records: NDArray[np.float64]
    n_strings: int


def history_of(stretches: list[Stretch], converged: bool, most: int = 1000) -> History:
    means = np.vstack([np.zeros((0, 3))] + [records / count for records, count in stretches])
    kept = np.linspace(0, len(means) - 1, min(most, len(means))).astype(np.int64)
    return History(kept + 1, means[kept, kernels.LOSS], means[kept, kernels.WRONG], converged)


class DelayTrainer:
    """Trains a copy of a network. A tap whose weights are all zero is pruned, and stays so."""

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
        if network.depth == network.taps[0] and network.lines[0] is None:
            live = np.flatnonzero(network.weights[0].any(axis=(0, 2)))
            self._taps = live if live.size else self._taps[:1]
            windows = windows[:, self._taps]
        self.net = self._packed(network)
        if anchor is not None:
            self.net.anchor[:] = self._packed(anchor).weights
        self.count, inputs = len(windows), windows.shape[1] * network.codes.shape[1]
        TRAINING_INPUTS.check(self.count * inputs, "Training needs {} inputs")
        table = np.zeros((self.count + 1, 4 + -(-inputs // 4) * 4), np.int8)
        table[:-1, 0], table[:-1, 1] = examples.labels, 1
        table[:-1, 2], table[:-1, 3] = divmod(examples.lengths, kernels.BASE)
        codes = network.codes.astype(np.int8)
        table[:-1, 4 : 4 + inputs] = codes[windows].reshape(self.count, inputs)
        order = np.minimum(np.arange(self.count + WIDTH), self.count)
        self.data = kernels.Data(table, order, rng.integers(2**63, size=1, dtype=np.uint64))
        layers = self.net.layers
        fan_ins = layers["taps"] * layers["width"] + WIDTH
        self.work = int((layers["delays"] * layers["units"] * fan_ins).sum())
        """About the products that one string takes."""
        self._moments = np.zeros((2, *self.net.weights.shape), np.float32)
        self._steps = np.zeros(1, np.int64)

    def _packed(self, network: DelayNetwork) -> kernels.Net:
        weights = network.weights[0][:, self._taps], *network.weights[1:]
        return _packed(replace(network, weights=weights), self._learn_start)

    def online(
        self, epochs: int, rate: float, momentum: float, decay: float, tolerance: float
    ) -> Stretch:
        """Run until an epoch makes no update, or for `epochs`."""
        trained_rows = np.flatnonzero(self.net.free.any(axis=1))[-1] + 1
        rule = map(float, (rate, momentum, decay, tolerance))
        work = self.work + self.net.weights.size
        settings = self._moments[0, :trained_rows], *rule
        return self._run(kernels.train_online, settings, epochs, WIDTH, work, until_still=True)

    def batches(
        self, epochs: int, batch: int, rate: float, decay: float, penalties: Sequence[ArrayLike]
    ) -> Stretch:
        """Run Adam for `epochs`. Each layer has one penalty, or one for each tap."""
        taps = self._network.taps
        table = np.zeros((len(taps), max(taps)), np.float32)
        for layer, penalty in enumerate(penalties):
            table[layer, : taps[layer]] = penalty
        table[0, : len(self._taps)] = table[0, self._taps]
        adam = self.net.weights, self.net.gradient, *self._moments
        settings = adam, self._steps, batch, float(rate), float(decay), table, _SMALLEST_ERROR
        work = self.work + 8 * self.net.weights.size // batch
        return self._run(kernels.train_batches, settings, epochs, batch, work, until_still=False)

    def _run(
        self, train: Callable[..., int], settings: tuple[object, ...], epochs: int, unit: int,
        work: int, until_still: bool,
    ) -> Stretch:  # fmt: skip
        """Call a kernel on several epochs at a time, or on part of one if it is long."""
        count = self.count
        strings_a_call = unit * max(1, _CALL_WORK // (work * unit))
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
                if until_still and not records[ran - 1, kernels.UPDATES]:
                    break
        if not (np.abs(self.net.weights) < LARGEST_WEIGHT).all():
            raise LearnerError("The weights grew without bound. Lower the rate or the decay.")
        return Stretch(np.vstack(parts), count)

    def network(self) -> DelayNetwork:
        """The network as it is now."""
        weights, biases, lines = [], [], list(self._network.lines)
        rows = (self.net.weights * self.net.free).astype(np.float64)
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


def train_as_in_paper(
    network: DelayNetwork, examples: Examples, rng: np.random.Generator, learn_start: bool,
    epochs: int, *rule: float,
) -> DelayNetwork:  # fmt: skip
    """Section 5. An epoch without an update is one in which every error was within tolerance."""
    trainer = DelayTrainer(network, examples, rng, learn_start)
    stretch = trainer.online(epochs, *rule)
    converged = bool(epochs) and not stretch.records[-1, kernels.UPDATES]
    return replace(trainer.network(), history=history_of([stretch], converged))


def _packed(network: DelayNetwork, learn_start: bool) -> kernels.Net:
    shapes = [weights.shape for weights in network.weights]
    columns = padded(max(max(units, taps * width) for units, taps, width in shapes))
    line_row = sum(units + 1 for units, _, _ in shapes)
    weights, free = (
        aligned_zeros(line_row + max(len(shapes), kernels.GROUP - 2), columns) for _ in range(2)
    )
    layers = np.zeros(len(shapes), kernels.LAYER)
    places, below, row = network.depth, 0, 0
    for index, (units, taps, width) in enumerate(shapes):
        own, line = network.weights[index], network.lines[index]
        weights[row : row + units, : taps * width] = own.reshape(units, -1)
        free[row : row + units, : taps * width] = own.any(axis=(0, 2)).repeat(width)
        weights[row + units, :units], free[row + units, :units] = network.biases[index], 1
        if line is not None:
            weights[line_row + index, : taps * width] = line.take(range(taps), 0, mode="clip").flat
            free[line_row + index, : taps * width] = learn_start
        delays, here = places - taps + 1, below + padded(places * width)
        rows = row, row + units, 0 if line is None else line_row + index
        layers[index] = (units, delays, taps, width, below, here, *rows)
        places, below, row = delays, here, row + units + 1
    n_values = max(below + 2 * WIDTH, columns)
    scratch = aligned_zeros(n_values, WIDTH), aligned_zeros(4, WIDTH), aligned_zeros(2, n_values)
    is_tanh = network.activation == "tanh"
    gradient, anchor = aligned_zeros(*weights.shape), aligned_zeros(*weights.shape)
    return kernels.Net(layers, is_tanh, weights, gradient, free, anchor, *scratch)
