"""`DelayTrainer`: a delay network and its examples, packed into arrays for the training kernel.

Each layer reads a delay line of the last outputs of the layer below, and a "tap" is one place on
it. A layer has `weights[unit, tap, unit below]`. Its entry in `lines` is its line's "start": what
that holds before a string, or None for "padding", as if the first symbol had always been read.

The trainer copies the weights into one float32 matrix, and back out on request. The kernel works on
SIMD vectors of `WIDTH` numbers, and `padded` rounds a size up to a multiple of that. A kernel
cannot be interrupted, so it is given about a tenth of a second of work at a time.
"""

from dataclasses import replace

import numpy as np

from dmmkit import History, LearnerError, progress
from dmmkit_neural.checks import LARGEST_WEIGHT
from dmmkit_neural.delay import kernels
from dmmkit_neural.delay.examples import Examples
from dmmkit_neural.delay.kernels import LOSS, UPDATES, WRONG, PackedLayer, PackedNetwork, UpdateRule
from dmmkit_neural.delay.network import DelayNetwork, Floats, live_taps
from dmmkit_neural.limits import TRAINING_INPUTS
from dmmkit_neural.outputs import targets_of
from dmmkit_neural.simd import WIDTH, aligned_zeros, padded

_CALL_WORK = 2**27  # The multiplications in one kernel call, which take under a tenth of a second.
_CALL_EPOCHS = 1024  # A call's records are allocated beforehand, so their number is bounded.
_HISTORY_POINTS = 1000  # A plot of the training curve shows no more than this.
_LAYER = np.dtype([(name, np.int64) for name in PackedLayer._fields])


def history_of(records: Floats, converged: bool) -> History:
    """Thin the records of all the epochs to a training curve of evenly spaced points."""
    kept = np.linspace(0, len(records) - 1, min(_HISTORY_POINTS, len(records))).astype(np.int64)
    return History(kept + 1, records[kept, LOSS], error=records[kept, WRONG], converged=converged)


class DelayTrainer:
    """Trains a copy of a network. A tap whose weights are all zero is pruned, and stays so.

    With `learn_start`, the first contents of the delay lines are trained too. Adam's penalties pull
    the weights toward those of `anchor`, if any. The decay of Clouse et al. pulls them to zero.
    """

    def __init__(
        self, network: DelayNetwork, examples: Examples, rng: np.random.Generator,
        learn_start: bool = False, anchor: DelayNetwork | None = None,
    ) -> None:  # fmt: skip
        self._network, self._learn_start = network, learn_start
        sample, windows, self._taps = examples.sample, examples.windows, np.arange(network.taps[0])
        # In an "idnn" only the input has a delay line. If that starts from padding, the pruned taps
        # are left out. `windows[string, delay]` is a symbol, and `codes` has each symbol's inputs.
        if network.learner == "idnn" and network.lines[0] is None:
            self._taps = live_taps(network.weights[0])
            windows = windows[:, self._taps]
        self.net = self._packed(network)
        if anchor is not None:
            self.net.anchor[:] = self._packed(anchor).weights
        TRAINING_INPUTS.check(windows.size * network.codes.shape[1], "Training needs {} inputs")
        self.data = kernels.PackedSample(
            inputs=network.codes.astype(np.int8).take(windows, axis=0).reshape(len(sample), -1),
            targets=targets_of(sample),
            lengths=np.array(sample.strings.lengths),
            order=np.arange(len(sample), dtype=np.uint64),
            random=rng.integers(2**63, size=1, dtype=np.uint64),
            steps=np.zeros(1, np.int64),
        )

    def _packed(self, network: DelayNetwork) -> PackedNetwork:
        """Lay out the weights in rows: each layer's units and biases, then each line's start.

        The kernel unrolls the network in time: it computes a layer at each of the `delays` that the
        layers above need. `values` has a column for each of `WIDTH` strings, and a row for each
        input or unit at each delay. A layer reads from its `input_row` on, and writes from its
        `output_row` on. `single` holds one string's values, and the loss's derivatives by them.
        """
        own_weights = network.weights[0][:, self._taps], *network.weights[1:]
        columns = padded(max(max(len(each), each[0].size) for each in own_weights))
        starts = sum(len(each) + 1 for each in own_weights)  # The row of the first line's start.
        # The kernel reads `GROUP` units' rows at once, so `GROUP - 1` rows must follow the last
        # unit's. Its biases are one of those, and the lines' starts may be the others.
        matrices = aligned_zeros(6, starts + max(len(own_weights), kernels.GROUP - 2), columns)
        (weights, gradient, trainable, anchor), moments = matrices[:4], matrices[4:]
        layers, row, input_row = [], 0, 0
        input_delays = network.depth - network.taps[0] + len(self._taps)
        for index, (own, line) in enumerate(zip(own_weights, network.lines, strict=True)):
            (units, taps, width), fan_in = own.shape, own[0].size
            weights[row : row + units, :fan_in] = own.reshape(units, fan_in)
            trainable[row : row + units, :fan_in] = own.any(axis=(0, 2)).repeat(width)
            weights[row + units, :units], trainable[row + units, :units] = network.biases[index], 1
            start_row = 0 if line is None else starts + index  # To the kernel, 0 means padding.
            if line is not None:  # A start's last row serves for all older taps, hence the clip.
                weights[start_row, :fan_in] = line.take(range(taps), axis=0, mode="clip").flat
                trainable[start_row, :fan_in] = self._learn_start
            delays, output_row = input_delays - taps + 1, input_row + padded(input_delays * width)
            layer = PackedLayer(units, delays, taps, width, input_row, output_row, row, start_row)
            layers.append(layer)
            input_delays, input_row, row = delays, output_row, row + units + 1
        # A vector may overrun the last value, and Adam borrows `single` for a row of `columns`.
        n_values = max(output_row + padded(units) + WIDTH, columns)
        return PackedNetwork(
            np.array(layers, _LAYER), network.activation == "tanh", weights, gradient, trainable,
            anchor, moments, values=aligned_zeros(n_values, WIDTH),
            single=aligned_zeros(2, n_values),
        )  # fmt: skip

    def train(self, epochs: int, rule: UpdateRule, batch: int | None = None) -> Floats:
        """Run Adam on batches, or with no `batch` the online gradient descent of Clouse et al.

        The latter stops after an epoch in which no string needed an update. A `batch` is a number
        of strings, and must be a multiple of `WIDTH`. The result has a row for each epoch, with the
        loss, the errors and the updates per string.
        """
        rule = UpdateRule(*map(float, rule))  # An int among them would compile the kernel anew.
        count, layers = len(self.data.order), self.net.layers
        fan_ins = layers["taps"] * layers["width"] + WIDTH
        work_per_string = int(layers["delays"] * layers["units"] @ fan_ins) + self.net.weights.size
        strings_per_call = padded(1 + _CALL_WORK // work_per_string)
        epochs_per_call = min(max(1, strings_per_call // count), _CALL_EPOCHS)
        parts, done = [np.zeros((0, 3))], 0
        with progress.task("Training", epochs) as task:
            while done < epochs:
                records = np.zeros((min(epochs_per_call, epochs - done), 3))
                for begin in range(0, count, strings_per_call):
                    end = min(begin + strings_per_call, count)
                    ran = kernels.train(self.net, self.data, rule, batch, begin, end, records)
                parts.append(records[:ran])
                task.done = done = done + ran
                if batch is None and not records[ran - 1, UPDATES]:
                    break
        if not (np.abs(self.net.weights) < LARGEST_WEIGHT).all():
            raise LearnerError("The weights grew without bound. Lower the rate or the decay.")
        return np.vstack(parts) / count

    def network(self) -> DelayNetwork:
        weights, biases, lines = [], [], list(self._network.lines)
        rows = (self.net.weights * self.net.trainable).astype(np.float64)
        for index, layer in enumerate(map(PackedLayer._make, self.net.layers)):
            fan_in, bias_row = layer.taps * layer.width, layer.weight_row + layer.units
            own = rows[layer.weight_row : bias_row, :fan_in]
            weights.append(own.reshape(layer.units, layer.taps, layer.width))
            biases.append(rows[bias_row, : layer.units])
            if layer.start_row and self._learn_start:
                lines[index] = rows[layer.start_row, :fan_in].reshape(layer.taps, layer.width)
        first = np.zeros_like(self._network.weights[0])
        first[:, self._taps] = weights[0]
        return replace(
            self._network, weights=(first, *weights[1:]), biases=tuple(biases), lines=tuple(lines)
        )
