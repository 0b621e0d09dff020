"""The numba kernels that train delay networks: a forward pass, a backward pass, and two loops.

Each layer reads a delay line, which holds the last few outputs of the layer below; a place on the
line is a "tap". The network is unrolled in time, so a layer is computed at several delays with the
same weights. Summing its gradients over the delays is temporal backpropagation (Wan, 1993).

All arithmetic is on SIMD vectors of `WIDTH` numbers. The forward pass takes a block of `WIDTH`
strings, one in each element. Most strings need no update, so the backward pass takes just one
string of the block, and has a weight in each element. `train_online` is the rule of Clouse et al.,
and `train_batches` is Adam with a penalty that drives idle taps to zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from dmmkit import kernel
from dmmkit_neural.activations import logistic, tanh
from dmmkit_neural.adam import adam_step
from dmmkit_neural.simd import (
    WIDTH,
    Vector,
    add_to,
    broadcast,
    first_positive,
    gather_bytes,
    keep_loops_rolled,
    load,
    load_column,
    store,
    total,
)

Matrix = NDArray[np.float32]
Tally = tuple[Vector, Vector]  # For each element, the sum of squared errors and the wrong strings.

LAYER = np.dtype(
    [
        ("units", np.int64),
        ("delays", np.int64),  # The number of delays at which the layer is computed.
        ("taps", np.int64),
        ("width", np.int64),  # The number of units in the layer below.
        ("below", np.int64),  # The first row of `values` that the layer reads.
        ("here", np.int64),  # The first row of `values` that it writes.
        ("first_row", np.int64),  # The row of `weights` that belongs to its first unit.
        ("bias_row", np.int64),  # The row of `weights` that holds its biases.
        ("line_row", np.int64),  # The row that holds its line's start, or 0 if that is padding.
    ]
)


class PackedNetwork(NamedTuple):
    layers: NDArray[np.void]
    is_tanh: bool
    """Whether the hidden units are tanh. Otherwise they are logistic, as the output always is."""
    weights: Matrix
    """A row for each unit, one for each layer's biases, and one for each delay line's start."""
    gradient: Matrix
    trainable: Matrix
    """1 for each weight that is trained, and otherwise 0."""
    anchor: Matrix
    """The weights toward which the penalties pull: zeros, or those of a prior."""
    values: Matrix
    """A row for each unit at each delay, newest first, and a column for each string of the block.
    The inputs of a unit are therefore adjacent rows."""
    block: Matrix
    """The rows `LABEL`, `LENGTH`, `PRESENT` and `EXCESS`, with a column for each string."""
    single: Matrix
    """For one string: its values in row `VALUE`, and the loss's derivatives by them in `ERROR`."""


class PackedSample(NamedTuple):
    table: NDArray[np.int8]
    """A row for each string: its label, a 1, its length as two digits, and then its inputs. A last
    row of zeros fills up the last block."""
    order: NDArray[np.int64]
    """The row numbers in this epoch's order, followed by the last row's `WIDTH` times."""
    random: NDArray[np.uint64]
    """The state of the generator that shuffles them."""


GROUP = 4  # So many units are summed together, which shares each load of their inputs.
BASE = 128  # The digits of a length are in this base, so that each fits an int8.
# `PRESENT` is 0 where the block has no string. `EXCESS` is positive if a string needs an update.
LABEL, LENGTH, PRESENT, EXCESS = range(4)
VALUE, ERROR = range(2)
LOSS, WRONG, UPDATES = range(3)  # The columns of `records`, which has a row for each epoch.
# Nothing here allocates, and counting references to arrays would cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"contract"}}


@kernel(forceinline=True, **_OPTIONS)
def forward(net: PackedNetwork) -> Vector:
    """Compute every unit, and return the network's output for each string of the block."""
    keep_loops_rolled()
    values, last = net.values, len(net.layers) - 1
    for index in range(last + 1):
        layer, is_tanh = net.layers[index], net.is_tanh and index < last
        units, fan_in, biases = layer.units, layer.taps * layer.width, layer.bias_row
        first_row, first, here, width = layer.first_row, layer.below, layer.here, layer.width
        if layer.line_row:
            _fill_line_start(net, index)
        for _ in range(layer.delays):
            unit = 0
            while unit < units:
                a, b, c, d = _net_inputs(net, first_row + unit, first, fan_in, biases, unit)
                for _ in range(min(GROUP, units - unit)):
                    output = tanh(a) if is_tanh else logistic(a)
                    store(values, here, 0, output)
                    a, b, c, here = b, c, d, here + 1
                unit += GROUP
            first += width
    return output


@kernel(forceinline=True, **_OPTIONS)
def _net_inputs(
    net: PackedNetwork, row: int, first: int, fan_in: int, biases: int, unit: int
) -> Vector:
    """Sum the inputs of a `GROUP` of units, of which the last few may not exist.

    Each is summed in two halves, by turns, so that no addition waits long for the one before.
    """
    keep_loops_rolled()
    weights = net.weights
    a, b = broadcast(_at(weights, biases, unit)), broadcast(_at(weights, biases, unit + 1))
    c, d = broadcast(_at(weights, biases, unit + 2)), broadcast(_at(weights, biases, unit + 3))
    other_a = other_b = other_c = other_d = broadcast(0)
    for source in range(fan_in):
        inputs = load(net.values, first + source, 0)
        a, other_a = other_a, a + _at(weights, row, source) * inputs
        b, other_b = other_b, b + _at(weights, row + 1, source) * inputs
        c, other_c = other_c, c + _at(weights, row + 2, source) * inputs
        d, other_d = other_d, d + _at(weights, row + 3, source) * inputs
    return a + other_a, b + other_b, c + other_c, d + other_d


@kernel(forceinline=True, **_OPTIONS)
def _at(matrix: Matrix, row: int, column: int) -> float:
    """Read one number. Unsigned indices spare numba's test for negative ones."""
    return matrix[np.uint64(row), np.uint64(column)]


@kernel(forceinline=True, **_OPTIONS)
def _places_reached(net: PackedNetwork, index: int, string: int) -> int:
    """Count the places of a layer's line that a string fills. Hidden layers always run once."""
    return max(int(net.block[LENGTH, string]), min(index, 1))


@kernel(forceinline=True, **_OPTIONS)
def _fill_line_start(net: PackedNetwork, index: int) -> None:
    """Put a delay line's first contents in the places that each string has not reached."""
    keep_loops_rolled()
    layer = net.layers[index]
    places = layer.delays + layer.taps - 1
    unreached = float32(places) - load(net.block, LENGTH, 0)
    string = first_positive(unreached, 0)
    while string < WIDTH:
        reached = _places_reached(net, index, string)
        for delay in range(reached, places):
            cell = min(delay - reached, layer.taps - 1) * layer.width
            for unit in range(layer.width):
                row = layer.below + delay * layer.width + unit
                net.values[row, string] = net.weights[layer.line_row, cell + unit]
        string = first_positive(unreached, string + 1)


@kernel(forceinline=True, **_OPTIONS)
def backward(net: PackedNetwork, string: int, slope: float) -> None:
    """Add one string's gradient, given the loss's derivative by the output unit's net input."""
    keep_loops_rolled()
    weights, gradient, single = net.weights, net.gradient, net.single
    for row in range(0, net.layers[-1].here, WIDTH):
        store(single, VALUE, row, load_column(net.values, row, string))
        store(single, ERROR, row, 0)
    store(single, ERROR, net.layers[-1].here, slope)
    for index in range(len(net.layers) - 1, -1, -1):
        layer = net.layers[index]
        units, fan_in, first_row = layer.units, layer.taps * layer.width, layer.first_row
        first, here = layer.below, layer.here
        passes_back = index > 0 or layer.line_row > 0  # Inputs need no error, but a start does.
        for _ in range(layer.delays):
            unit = source = 0
            while unit < units:
                add_to(gradient, layer.bias_row, unit, load(single, ERROR, here + unit))
                unit += WIDTH
            while source < fan_in:
                inputs, errors = load(single, VALUE, first + source), broadcast(0)
                for unit in range(units):
                    delta = _at(single, ERROR, here + unit)
                    add_to(gradient, first_row + unit, source, delta * inputs)
                    errors = errors + delta * load(weights, first_row + unit, source)
                if passes_back:
                    add_to(single, ERROR, first + source, errors)
                source += WIDTH
            first, here = first + layer.width, here + units
        if layer.line_row:
            _line_gradient(net, index, string)
        if index:
            for row in range(layer.below, layer.here, WIDTH):
                value = load(single, VALUE, row)
                derivative = (1 - value) * (1 + value if net.is_tanh else value)
                store(single, ERROR, row, load(single, ERROR, row) * derivative)


@kernel(forceinline=True, **_OPTIONS)
def _line_gradient(net: PackedNetwork, index: int, string: int) -> None:
    """Move the error at the places that the string has not reached to the line's start."""
    keep_loops_rolled()
    layer = net.layers[index]
    reached = _places_reached(net, index, string)
    for delay in range(reached, layer.delays + layer.taps - 1):
        cell = min(delay - reached, layer.taps - 1) * layer.width
        for unit in range(layer.width):
            row = layer.below + delay * layer.width + unit
            net.gradient[layer.line_row, cell + unit] += net.single[ERROR, row]
            net.single[ERROR, row] = 0


@kernel(forceinline=True, **_OPTIONS)
def next_block(net: PackedNetwork, data: PackedSample, begin: int) -> int:
    """Load a block of strings that this epoch has not drawn yet, and return their number.

    This is a Fisher–Yates shuffle that is done as it is needed. The random numbers come from
    Knuth's linear congruential generator.
    """
    keep_loops_rolled()
    left, state = len(data.table) - 1 - begin, data.random[0]
    for string in range(min(WIDTH, left)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        place = np.uint64(begin + string)
        other = place + ((state >> np.uint64(32)) * np.uint64(left - string) >> np.uint64(32))
        data.order[other], data.order[place] = data.order[place], data.order[other]
    data.random[0] = state
    label, present, high, low = gather_bytes(data.table, data.order, begin, 0)
    store(net.block, LABEL, 0, label)
    store(net.block, PRESENT, 0, present)
    store(net.block, LENGTH, 0, high * BASE + low)
    for row in range(0, data.table.shape[1] - 4, 4):
        a, b, c, d = gather_bytes(data.table, data.order, begin, row + 4)
        store(net.values, row, 0, a)
        store(net.values, row + 1, 0, b)
        store(net.values, row + 2, 0, c)
        store(net.values, row + 3, 0, d)
    return min(WIDTH, left)


@kernel(forceinline=True, **_OPTIONS)
def _tallied(tally: Tally, errors: Vector) -> Tally:
    """Add a block's errors to the tally. A string is wrong if its error is above one half."""
    squares = errors * errors
    # Vectors have no comparison, so a very steep ramp from 0 to 1 stands in for one.
    wrong = min(max((squares - float32(0.25)) * float32(1e30), 0), 1)
    return tally[0] + squares, tally[1] + wrong


@kernel(forceinline=True, **_OPTIONS)
def _record(record: NDArray[np.float64], tally: Tally) -> None:
    record[LOSS] += total(tally[0]) / 2
    record[WRONG] += total(tally[1])


@kernel(**_OPTIONS)
def train_online(
    net: PackedNetwork, data: PackedSample, begin: int, end: int, records: NDArray[np.float64],
    velocity: Matrix, rate: float, momentum: float, decay: float, tolerance: float,
) -> int:  # fmt: skip
    """Train on the strings `begin:end` of each epoch, with a step after each large error.

    Most strings make no step, so a whole block is evaluated at once, and again after each step.
    The result is that of taking the strings one by one. Returns the number of epochs run: one for
    each row of `records`, or up to the first that makes no step.
    """
    keep_loops_rolled()
    for epoch in range(len(records)):
        tally = broadcast(0), broadcast(0)
        for first in range(begin, end, WIDTH):
            count, string = next_block(net, data, first), 0
            while string < count:
                output = forward(net)
                errors = (output - load(net.block, LABEL, 0)) * load(net.block, PRESENT, 0)
                if string == 0:
                    tally = _tallied(tally, errors)
                excess = errors * errors - float32(tolerance * tolerance)
                store(net.block, EXCESS, 0, excess)
                # The test is redundant, but lets the processor run ahead while updates are dense.
                if _at(net.block, EXCESS, string) <= 0:
                    string = first_positive(excess, string)
                if string < count:
                    value = _at(net.values, net.layers[-1].here, string)
                    slope = (value - _at(net.block, LABEL, string)) * value * (float32(1) - value)
                    backward(net, string, slope)
                    _momentum_step(net, velocity, float32(rate), float32(momentum), float32(decay))
                    records[epoch, UPDATES] += 1
                    string += 1
        _record(records[epoch], tally)
        if records[epoch, UPDATES] == 0:
            return epoch + 1
    return len(records)


@kernel(forceinline=True, **_OPTIONS)
def _momentum_step(
    net: PackedNetwork, velocity: Matrix, rate: float, momentum: float, decay: float
) -> None:
    """Take a step of gradient descent with momentum and weight decay, and clear the gradient."""
    keep_loops_rolled()
    for column in range(0, velocity.shape[1], WIDTH):
        for row in range(len(velocity)):
            weights, rates = load(net.weights, row, column), rate * load(net.trainable, row, column)
            coasting = momentum * load(velocity, row, column) - rates * decay * weights
            step = coasting - rates * load(net.gradient, row, column)
            store(velocity, row, column, step)
            store(net.weights, row, column, weights + step)
            store(net.gradient, row, column, 0)


@kernel(**_OPTIONS)
def train_batches(
    net: PackedNetwork, data: PackedSample, begin: int, end: int, records: NDArray[np.float64],
    adam: tuple[Matrix, ...], steps: NDArray[np.int64], batch: int, rate: float, decay: float,
    penalties: Matrix, smallest: float,
) -> int:  # fmt: skip
    """Train on the strings `begin:end` of each epoch, by Adam on the cross-entropy of batches.

    `adam` holds the weights, their gradient and the two running means, and `steps[0]` counts the
    updates. Strings with an error under `smallest` hardly add to the gradient, and are skipped.
    """
    keep_loops_rolled()
    for epoch in range(len(records)):
        tally = broadcast(0), broadcast(0)
        for batch_begin in range(begin, end, batch):
            size = min(batch, end - batch_begin)
            for first in range(batch_begin, batch_begin + size, WIDTH):
                next_block(net, data, first)
                errors = (forward(net) - load(net.block, LABEL, 0)) * load(net.block, PRESENT, 0)
                tally = _tallied(tally, errors)
                excess = errors * errors - float32(smallest * smallest)
                string = first_positive(excess, 0)
                while string < WIDTH:
                    error = net.values[net.layers[-1].here, string] - net.block[LABEL, string]
                    backward(net, string, error / float32(min(batch, len(data.table) - 1)))
                    string = first_positive(excess, string + 1)
            _penalize(net, float32(decay), penalties)
            steps[0] += 1
            adam_step(adam[0], adam[1], adam[2], adam[3], steps[0], rate)
        _record(records[epoch], tally)
    return len(records)


@kernel(forceinline=True, **_OPTIONS)
def _penalize(net: PackedNetwork, decay: float, penalties: Matrix) -> None:
    """Add the gradient of the weight decay, and of `penalties[layer, tap]` times each tap's norm.

    The second is the group lasso. Both gradients are a weight's offset from its anchor times a
    factor, which is worked out for each column in the spare row `single[ERROR]`.
    """
    keep_loops_rolled()
    weights, gradient, factors = net.weights, net.gradient, net.single
    for index in range(len(net.layers)):
        layer = net.layers[index]
        rows = range(layer.first_row, layer.first_row + layer.units)
        for column in range(0, layer.taps * layer.width, WIDTH):
            squares = broadcast(1e-12)  # The norm is a divisor, so it must not be zero.
            for row in rows:
                offset = load(weights, row, column) - load(net.anchor, row, column)
                squares = squares + offset * offset
            store(factors, ERROR, column, squares)
        for tap in range(layer.taps):
            columns, square = range(tap * layer.width, (tap + 1) * layer.width), float32(0)
            for column in columns:
                square += factors[ERROR, column]
            for column in columns:
                factors[ERROR, column] = decay + penalties[index, tap] / np.sqrt(square)
        for column in range(0, layer.taps * layer.width, WIDTH):
            for row in rows:
                offset = load(weights, row, column) - load(net.anchor, row, column)
                add_to(gradient, row, column, load(factors, ERROR, column) * offset)
    for row in range(len(weights)):
        for column in range(0, weights.shape[1], WIDTH):
            store(
                gradient,
                row,
                column,
                load(gradient, row, column) * load(net.trainable, row, column),
            )
