"""Training of delay networks: one forward and one backward pass, and the two loops over them.

The network is unrolled in time, so sharing a layer's weights between its delays and summing their
gradients is temporal backpropagation (Wan, 1993). The forward pass takes a block of strings, one
in each lane. The backward pass takes one of those strings, with a lane for each weight of a unit.

`weights` has a row for each unit, one for each layer's biases and one for each delay line's start.
`values` has a row for each unit at each delay, newest first, so a unit's inputs are adjacent rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from dmmkit import kernel
from dmmkit_neural.activations import logistic, tanh
from dmmkit_neural.adam import adam_step
from dmmkit_neural.lanes import (
    WIDTH,
    Lanes,
    add_to,
    first_positive,
    keep_loops_rolled,
    load,
    load_down,
    pick_bytes,
    spread,
    store,
    total,
)

Matrix = NDArray[np.float32]
Tally = tuple[Lanes, Lanes]

LAYER = np.dtype(
    [
        (name, np.int64)
        for name in (
            "units",
            "delays",  # At how many delays the layer is computed.
            "taps",
            "width",  # Units in the layer below.
            "below",  # The first row of `values` that the layer reads,
            "here",  # and the first that it writes.
            "first_row",  # Of `weights`, as are the next two.
            "bias_row",
            "line_row",  # 0 if the line below is not set at the start.
        )
    ]
)


class Net(NamedTuple):
    layers: NDArray[np.void]
    is_tanh: bool
    weights: Matrix
    gradient: Matrix
    free: Matrix
    """1 for each weight that is trained, else 0."""
    anchor: Matrix
    """The weights toward which the penalties pull: zeros, or a prior's."""
    values: Matrix
    block: Matrix
    """For each lane: the string's label, its length, 1 unless it is absent, its excess error."""
    single: Matrix
    """For one string: its `values`, and the loss's derivative by each."""


class Data(NamedTuple):
    table: NDArray[np.int8]
    """For each string: its label, a 1, its length in base `BASE`, then its inputs. Last, zeros."""
    order: NDArray[np.int64]
    """The strings, and then the row of zeros `WIDTH` times."""
    random: NDArray[np.uint64]


GROUP, BASE = 4, 128
LABEL, LENGTH, PRESENT, EXCESS = range(4)
VALUE, ERROR = range(2)
LOSS, WRONG, UPDATES = range(3)
# Nothing here allocates, and counting references to arrays would cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"contract"}}


@kernel(forceinline=True, **_OPTIONS)
def forward(net: Net) -> Lanes:
    """The network's output for each string of the block."""
    keep_loops_rolled()
    values, last = net.values, len(net.layers) - 1
    for index in range(last + 1):
        layer, is_tanh = net.layers[index], net.is_tanh and index < last
        units, fan_in, biases = layer.units, layer.taps * layer.width, layer.bias_row
        first_row, first, here, width = layer.first_row, layer.below, layer.here, layer.width
        if layer.line_row:
            _start_line(net, index)
        for _ in range(layer.delays):
            unit = 0
            while unit < units:
                a, b, c, d = _sums(net, first_row + unit, first, fan_in, biases, unit)
                for _ in range(min(GROUP, units - unit)):
                    output = tanh(a) if is_tanh else logistic(a)
                    store(values, here, 0, output)
                    a, b, c, here = b, c, d, here + 1
                unit += GROUP
            first += width
    return output


@kernel(forceinline=True, **_OPTIONS)
def _sums(net: Net, row: int, first: int, fan_in: int, biases: int, unit: int) -> Lanes:
    """The net inputs of a `GROUP` of units, of which the last few may not exist.

    Each is summed in two halves, by turns, so that no product waits long for the one before.
    """
    keep_loops_rolled()
    weights = net.weights
    a, b = spread(_at(weights, biases, unit)), spread(_at(weights, biases, unit + 1))
    c, d = spread(_at(weights, biases, unit + 2)), spread(_at(weights, biases, unit + 3))
    other_a = other_b = other_c = other_d = spread(0)
    for source in range(fan_in):
        inputs = load(net.values, first + source, 0)
        a, other_a = other_a, a + _at(weights, row, source) * inputs
        b, other_b = other_b, b + _at(weights, row + 1, source) * inputs
        c, other_c = other_c, c + _at(weights, row + 2, source) * inputs
        d, other_d = other_d, d + _at(weights, row + 3, source) * inputs
    return a + other_a, b + other_b, c + other_c, d + other_d


@kernel(forceinline=True, **_OPTIONS)
def _at(matrix: Matrix, row: int, column: int) -> float:
    """Unsigned indices spare the test for counting from the end."""
    return matrix[np.uint64(row), np.uint64(column)]


@kernel(forceinline=True, **_OPTIONS)
def _start_line(net: Net, index: int) -> None:
    """Put a delay line's first contents in the places that each string has not reached."""
    keep_loops_rolled()
    layer = net.layers[index]
    places = layer.delays + layer.taps - 1
    unreached = float32(places) - load(net.block, LENGTH, 0)
    lane = first_positive(unreached, 0)
    while lane < WIDTH:
        reached = max(int(net.block[LENGTH, lane]), min(index, 1))
        for delay in range(reached, places):
            cell = min(delay - reached, layer.taps - 1) * layer.width
            for unit in range(layer.width):
                row = layer.below + delay * layer.width + unit
                net.values[row, lane] = net.weights[layer.line_row, cell + unit]
        lane = first_positive(unreached, lane + 1)


@kernel(forceinline=True, **_OPTIONS)
def backward(net: Net, lane: int, slope: float) -> None:
    """Add one string's gradient, given the loss's derivative by the output unit's net input."""
    keep_loops_rolled()
    weights, gradient, single = net.weights, net.gradient, net.single
    for row in range(0, net.layers[-1].here, WIDTH):
        store(single, VALUE, row, load_down(net.values, row, lane))
        store(single, ERROR, row, 0)
    store(single, ERROR, net.layers[-1].here, slope)
    for index in range(len(net.layers) - 1, -1, -1):
        layer = net.layers[index]
        units, fan_in, first_row = layer.units, layer.taps * layer.width, layer.first_row
        first, here, passes_back = layer.below, layer.here, index or layer.line_row
        for _ in range(layer.delays):
            unit = source = 0
            while unit < units:
                add_to(gradient, layer.bias_row, unit, load(single, ERROR, here + unit))
                unit += WIDTH
            while source < fan_in:
                inputs, errors = load(single, VALUE, first + source), spread(0)
                for unit in range(units):
                    delta = _at(single, ERROR, here + unit)
                    add_to(gradient, first_row + unit, source, delta * inputs)
                    errors = errors + delta * load(weights, first_row + unit, source)
                if passes_back:
                    add_to(single, ERROR, first + source, errors)
                source += WIDTH
            first, here = first + layer.width, here + units
        if layer.line_row:
            _line_gradient(net, index, lane)
        if index:
            for row in range(layer.below, layer.here, WIDTH):
                value = load(single, VALUE, row)
                derivative = (1 - value) * (1 + value if net.is_tanh else value)
                store(single, ERROR, row, load(single, ERROR, row) * derivative)


@kernel(forceinline=True, **_OPTIONS)
def _line_gradient(net: Net, index: int, lane: int) -> None:
    """Error in a place that the string has not reached goes to the line's start, and no further."""
    keep_loops_rolled()
    layer = net.layers[index]
    reached = max(int(net.block[LENGTH, lane]), min(index, 1))
    for delay in range(reached, layer.delays + layer.taps - 1):
        cell = min(delay - reached, layer.taps - 1) * layer.width
        for unit in range(layer.width):
            row = layer.below + delay * layer.width + unit
            net.gradient[layer.line_row, cell + unit] += net.single[ERROR, row]
            net.single[ERROR, row] = 0


@kernel(forceinline=True, **_OPTIONS)
def next_block(net: Net, data: Data, begin: int) -> int:
    """Fill the lanes with strings not yet drawn in this epoch, and say how many there were."""
    keep_loops_rolled()
    left, state = len(data.table) - 1 - begin, data.random[0]
    for lane in range(min(WIDTH, left)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        place = np.uint64(begin + lane)
        other = place + ((state >> np.uint64(32)) * np.uint64(left - lane) >> np.uint64(32))
        data.order[other], data.order[place] = data.order[place], data.order[other]
    data.random[0] = state
    label, present, high, low = pick_bytes(data.table, data.order, begin, 0)
    store(net.block, LABEL, 0, label)
    store(net.block, PRESENT, 0, present)
    store(net.block, LENGTH, 0, high * BASE + low)
    for row in range(0, data.table.shape[1] - 4, 4):
        a, b, c, d = pick_bytes(data.table, data.order, begin, row + 4)
        store(net.values, row, 0, a)
        store(net.values, row + 1, 0, b)
        store(net.values, row + 2, 0, c)
        store(net.values, row + 3, 0, d)
    return min(WIDTH, left)


@kernel(forceinline=True, **_OPTIONS)
def _tallied(tally: Tally, errors: Lanes) -> Tally:
    """Add a block to each lane's sum of squared errors, and to its count of wrong strings."""
    squares = errors * errors
    return tally[0] + squares, tally[1] + min(max((squares - float32(0.25)) * float32(1e30), 0), 1)


@kernel(forceinline=True, **_OPTIONS)
def _record(record: NDArray[np.float64], tally: Tally) -> None:
    record[LOSS] += total(tally[0]) / 2
    record[WRONG] += total(tally[1])


@kernel(**_OPTIONS)
def train_online(
    net: Net, data: Data, begin: int, end: int, records: NDArray[np.float64],
    velocity: Matrix, rate: float, momentum: float, decay: float, tolerance: float,
) -> int:  # fmt: skip
    """The paper's rule: after each string whose error is past the tolerance, one step on it.

    Most strings make no step, so a whole block is evaluated at once, and again after each step.
    The result is that of taking the strings one by one. Returns the number of epochs run: one for
    each row of `records`, or up to the first that makes no step.
    """
    keep_loops_rolled()
    for epoch in range(len(records)):
        tally = spread(0), spread(0)
        for first in range(begin, end, WIDTH):
            count, lane = next_block(net, data, first), 0
            while lane < count:
                output = forward(net)
                errors = (output - load(net.block, LABEL, 0)) * load(net.block, PRESENT, 0)
                if lane == 0:
                    tally = _tallied(tally, errors)
                excess = errors * errors - float32(tolerance * tolerance)
                store(net.block, EXCESS, 0, excess)
                # The test is redundant, but lets the processor run ahead while updates are dense.
                if _at(net.block, EXCESS, lane) <= 0:
                    lane = first_positive(excess, lane)
                if lane < count:
                    value = _at(net.values, net.layers[-1].here, lane)
                    slope = (value - _at(net.block, LABEL, lane)) * value * (float32(1) - value)
                    backward(net, lane, slope)
                    _momentum_step(net, velocity, float32(rate), float32(momentum), float32(decay))
                    records[epoch, UPDATES] += 1
                    lane += 1
        _record(records[epoch], tally)
        if records[epoch, UPDATES] == 0:
            return epoch + 1
    return len(records)


@kernel(forceinline=True, **_OPTIONS)
def _momentum_step(net: Net, velocity: Matrix, rate: float, momentum: float, decay: float) -> None:
    keep_loops_rolled()
    for column in range(0, velocity.shape[1], WIDTH):
        for row in range(len(velocity)):
            weights, rates = load(net.weights, row, column), rate * load(net.free, row, column)
            coasting = momentum * load(velocity, row, column) - rates * decay * weights
            step = coasting - rates * load(net.gradient, row, column)
            store(velocity, row, column, step)
            store(net.weights, row, column, weights + step)
            store(net.gradient, row, column, 0)


@kernel(**_OPTIONS)
def train_batches(
    net: Net, data: Data, begin: int, end: int, records: NDArray[np.float64],
    adam: tuple[Matrix, ...], steps: NDArray[np.int64], batch: int, rate: float, decay: float,
    penalties: Matrix, smallest: float,
) -> int:  # fmt: skip
    """Adam on the cross-entropy of batches, with decay and a group penalty on each tap.

    Strings whose error is under `smallest` add next to nothing to the gradient, and are skipped.
    """
    keep_loops_rolled()
    for epoch in range(len(records)):
        tally = spread(0), spread(0)
        for opening in range(begin, end, batch):
            size = min(batch, end - opening)
            for first in range(opening, opening + size, WIDTH):
                next_block(net, data, first)
                errors = (forward(net) - load(net.block, LABEL, 0)) * load(net.block, PRESENT, 0)
                tally = _tallied(tally, errors)
                excess = errors * errors - float32(smallest * smallest)
                lane = first_positive(excess, 0)
                while lane < WIDTH:
                    error = net.values[net.layers[-1].here, lane] - net.block[LABEL, lane]
                    backward(net, lane, error / float32(min(batch, len(data.table) - 1)))
                    lane = first_positive(excess, lane + 1)
            _penalize(net, float32(decay), penalties)
            steps[0] += 1
            adam_step(adam[0], adam[1], adam[2], adam[3], steps[0], rate)
        _record(records[epoch], tally)
    return len(records)


@kernel(forceinline=True, **_OPTIONS)
def _penalize(net: Net, decay: float, penalties: Matrix) -> None:
    """Add the gradient of the decay, and of `penalties[layer, tap]` times each tap's norm."""
    keep_loops_rolled()
    weights, gradient, pulls = net.weights, net.gradient, net.single
    for index in range(len(net.layers)):
        layer = net.layers[index]
        rows = range(layer.first_row, layer.first_row + layer.units)
        for column in range(0, layer.taps * layer.width, WIDTH):
            squares = spread(1e-12)
            for row in rows:
                offset = load(weights, row, column) - load(net.anchor, row, column)
                squares = squares + offset * offset
            store(pulls, ERROR, column, squares)
        for tap in range(layer.taps):
            columns, square = range(tap * layer.width, (tap + 1) * layer.width), float32(0)
            for column in columns:
                square += pulls[ERROR, column]
            for column in columns:
                pulls[ERROR, column] = decay + penalties[index, tap] / np.sqrt(square)
        for column in range(0, layer.taps * layer.width, WIDTH):
            for row in rows:
                offset = load(weights, row, column) - load(net.anchor, row, column)
                add_to(gradient, row, column, load(pulls, ERROR, column) * offset)
    for row in range(len(weights)):
        for column in range(0, weights.shape[1], WIDTH):
            store(gradient, row, column, load(gradient, row, column) * load(net.free, row, column))
