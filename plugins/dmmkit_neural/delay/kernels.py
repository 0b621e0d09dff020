"""The numba kernels that train delay networks: a forward pass, a backward pass, and two updates.

Each layer reads a delay line, which holds the last few outputs of the layer below; a place on the
line is a "tap". The network is unrolled in time, so a layer is computed at several delays with the
same weights. Summing its gradients over the delays is temporal backpropagation (Wan, 1993).
A line's "start" is what it holds before a string begins: either weights of its own, or "padding",
as if the first symbol had always been read. The updates are Adam's, and that of the paper by
Clouse et al., which is gradient descent with momentum after each string.

The arithmetic is on SIMD vectors of `WIDTH` numbers. The forward pass takes a block of `WIDTH`
strings, one in each element. Most strings need no update, so the backward pass takes just one
string of the block, and has a weight in each element. `load(matrix, row, column)` is the vector
`matrix[row, column : column + WIDTH]`, and `store` and `add_to` write to such a place.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64 as unsigned  # Such an index spares numba's test for negatives.
from numpy.typing import NDArray

from dmmkit import kernel
from dmmkit_neural.activations import logistic, tanh
from dmmkit_neural.adam import USUAL_BETAS, adam_moves
from dmmkit_neural.simd import (
    WIDTH,
    Matrix,
    Vector,
    add_to,
    broadcast,
    inlined,
    keep_loops_rolled,
    load,
    store,
)

GROUP = 4  # So many units are summed together, which shares each load of their inputs.
VALUE, ERROR = range(2)  # The rows of `single`.
LOSS, WRONG, UPDATES = range(3)  # The columns of `records`, which has a row for each epoch.


class PackedLayer(NamedTuple):
    units: int
    delays: int  # The number of delays at which the layer is computed.
    taps: int  # In a unit's row of `weights`, each tap has `width` neighbouring columns.
    width: int  # The number of units in the layer below.
    input_row: int  # The first row of `values` that the layer reads. It is 0 for the first layer.
    output_row: int  # The first row of `values` that it writes.
    weight_row: int  # The row of `weights` for its first unit. A row of biases follows the units.
    start_row: int  # The row of `weights` that holds its line's start, or 0 if that is padding.


class PackedNetwork(NamedTuple):
    layers: NDArray[np.void]  # For each, a record with the fields of `PackedLayer`.
    is_tanh: bool  # Otherwise the hidden units are logistic, as the output units always are.
    weights: Matrix  # A row for each unit, for each layer's biases, and for each line's start.
    gradient: Matrix
    trainable: Matrix  # 1 for each weight that is trained, and otherwise 0.
    anchor: Matrix  # The weights toward which Adam's penalties pull: zeros, or programmed ones.
    moments: Matrix  # Adam's two running means. The paper's rule keeps its velocity in the first.
    values: Matrix  # A row for each unit at each delay, newest first, and a column for each string.
    single: Matrix  # One string's column of `values`, laid flat, and the loss's derivatives by it.


class PackedSample(NamedTuple):
    inputs: NDArray[np.int8]  # A row for each string, newest symbol first.
    targets: NDArray[np.bool_]  # For each string and output unit, whether it should be on.
    lengths: NDArray[np.int64]
    order: NDArray[np.uint64]  # The strings' numbers, in this epoch's order.
    random: NDArray[np.uint64]  # The state of the generator that shuffles them.
    steps: NDArray[np.int64]  # One number, which counts Adam's updates.


class UpdateRule(NamedTuple):
    rate: float
    decay: float
    tolerance: float  # A string whose errors are no larger adds nothing to the gradient.
    momentum: float = 0.0  # Only the paper's rule has it.
    penalty: float = 0.0  # Only Adam's has it. It is on the norm of each tap's weights.


@kernel(_nrt=False)
def train(
    net: PackedNetwork, data: PackedSample, rule: UpdateRule, batch: int | None,
    begin: int, end: int, records: NDArray[np.float64],
) -> int:  # fmt: skip
    """Run an epoch for each row of `records`, or one epoch's part `begin:end`. Return how many ran.

    With a `batch`, which is a multiple of `WIDTH`, Adam descends the cross-entropy. With None, the
    paper's rule descends the squared error after each string, until an epoch makes no step. Most
    strings make none, so a whole block is evaluated at once, and again after each step. Numba
    compiles the two cases apart, so the tests for None cost nothing.
    """
    keep_loops_rolled()
    for epoch, record in enumerate(records):
        for first in range(begin, end, WIDTH):
            _draw_block(net, data, first)
            block, is_stale = data.order[first : first + WIDTH], True
            for column, string in enumerate(block):
                if is_stale:
                    _forward(net, data.lengths, block)
                    is_stale = False
                error = _output_errors(net, column, data.targets[string], batch, record)
                if error > rule.tolerance:
                    _backward(net, column, data.lengths[string])
                    record[UPDATES] += 1
                    if batch is None:
                        _momentum_step(net, rule)
                        is_stale = True
            done = first + len(block)
            if batch is not None and (done % batch == 0 or done == len(data.order)):
                data.steps[0] += 1
                _adam_step(net, rule, min(batch, len(data.order)), data.steps[0])
        if batch is None and not record[UPDATES]:
            return epoch + 1
    return len(records)


@inlined
def _draw_block(net: PackedNetwork, data: PackedSample, begin: int) -> None:
    """Move a block of strings that this epoch has not had yet to `begin`, and load their inputs.

    This is a Fisher–Yates shuffle that is done as it is needed. The random numbers come from
    Knuth's linear congruential generator.
    """
    keep_loops_rolled()
    order, state = data.order[begin:], data.random[0]
    for column in range(min(WIDTH, len(order))):
        state = state * unsigned(6364136223846793005) + unsigned(1442695040888963407)
        # The top 32 bits are scaled to a whole number below the count of strings that are left.
        skip = (state >> unsigned(32)) * unsigned(len(order) - column) >> unsigned(32)
        other = unsigned(column) + skip
        order[other], order[column] = order[column], order[other]
        for row in range(data.inputs.shape[1]):
            net.values[row, column] = data.inputs[order[column], row]
    data.random[0] = state


@inlined
def _forward(net: PackedNetwork, lengths: NDArray[np.int64], block: NDArray[np.uint64]) -> None:
    """Compute every unit for each string of the block."""
    keep_loops_rolled()
    for index in range(len(net.layers)):
        layer, is_tanh = net.layers[index], net.is_tanh and index < len(net.layers) - 1
        # A line with a start of its own gets it wherever a short string does not reach.
        for column in range(len(block) if layer.start_row else 0):
            for age, delay in enumerate(_unreached_delays(layer, lengths[block[column]])):
                row = layer.input_row + delay * layer.width
                cell = min(age, layer.taps - 1) * layer.width  # The oldest serves for all beyond.
                for unit in range(layer.width):
                    net.values[row + unit, column] = net.weights[layer.start_row, cell + unit]
        here = layer.output_row
        for delay in range(layer.delays):
            for unit in range(0, layer.units, GROUP):
                a, b, c, d = _net_inputs(net, layer, unit, layer.input_row + delay * layer.width)
                for _ in range(min(GROUP, layer.units - unit)):
                    store(net.values, here, 0, tanh(a) if is_tanh else logistic(a))
                    a, b, c, here = b, c, d, here + 1  # The next unit's sum moves into `a`.


@inlined
def _unreached_delays(layer: PackedLayer, length: int) -> range:
    """List the places of a line that still hold its start. Hidden layers run at least once."""
    return range(max(length, 1 if layer.input_row else 0), layer.delays + layer.taps - 1)


@inlined
def _net_inputs(net: PackedNetwork, layer: PackedLayer, unit: int, first: int) -> Vector:
    """Sum the inputs of a `GROUP` of units, a to d, from the rows of `values` that follow `first`.

    The last few may not exist, and the caller ignores their sums. Each unit has two partial sums,
    which swap at every input, so that no addition waits long for the one before.
    """
    keep_loops_rolled()
    rows = net.weights[layer.weight_row + unit :]
    biases = net.weights[layer.weight_row + layer.units, unit:]
    a, b = broadcast(biases[0]), broadcast(biases[1])
    c, d = broadcast(biases[2]), broadcast(biases[3])
    other_a = other_b = other_c = other_d = broadcast(0)
    for source in range(layer.taps * layer.width):
        inputs = load(net.values, first + source, 0)
        a, other_a = other_a, a + rows[0, source] * inputs
        b, other_b = other_b, b + rows[1, source] * inputs
        c, other_c = other_c, c + rows[2, source] * inputs
        d, other_d = other_d, d + rows[3, source] * inputs
    return a + other_a, b + other_b, c + other_c, d + other_d


@inlined
def _output_errors(
    net: PackedNetwork, column: int, targets: NDArray[np.bool_], batch: int | None,
    record: NDArray[np.float64],
) -> np.float32:  # fmt: skip
    """Set the loss's derivative by each output unit's net input, and return the largest error."""
    keep_loops_rolled()
    here, largest = unsigned(net.layers[-1].output_row), float32(0)
    for unit in range(len(targets)):
        value = net.values[here + unsigned(unit), column]
        error = value - float32(targets[unit])
        # The paper's rule descends the squared error, and Adam the cross-entropy.
        slope = error * value * (float32(1) - value) if batch is None else error
        net.single[ERROR, here + unsigned(unit)], largest = slope, max(largest, abs(error))
        record[LOSS] += error * error / 2
    record[WRONG] += largest > 0.5
    return largest


@inlined
def _backward(net: PackedNetwork, column: int, length: int) -> None:
    """Add one string's gradient, given the loss's derivatives by the output units' net inputs.

    Such a derivative is called an error. The string's column of `values` is first copied into a
    row, `single[VALUE]`, so that one vector can load `WIDTH` neighbouring values of it.
    """
    keep_loops_rolled()
    single = net.single
    for place in range(net.layers[-1].output_row):
        single[VALUE, place], single[ERROR, place] = net.values[place, column], 0
    for index in range(len(net.layers) - 1, -1, -1):
        layer = net.layers[index]
        for delay in range(layer.delays):
            _backward_at_delay(net, layer, delay)
        if layer.start_row:
            _backward_to_start(net, layer, length)
        if index == 0:
            break
        # The errors of the hidden layer below now pass through its activation function, whose
        # slope at a value v is 1 - v² for tanh, and v (1 - v) for the logistic function.
        # The trainer pads each layer's rows to a multiple of WIDTH, so no vector overruns them.
        for place in range(layer.input_row, layer.output_row, WIDTH):
            value = load(single, VALUE, place)
            slope = (1 - value) * (1 + value if net.is_tanh else value)
            store(single, ERROR, place, load(single, ERROR, place) * slope)


@inlined
def _backward_at_delay(net: PackedNetwork, layer: PackedLayer, delay: int) -> None:
    """Add the gradient from a layer's units at one delay, and pass their errors to its inputs.

    For each unit, this is `gradient[unit] += error * inputs` and `input_errors += error *
    weights[unit]`. The last vector of a row may overrun it. That is harmless, since the weights
    there are 0, and are not `trainable`.
    """
    keep_loops_rolled()
    gradient, single = net.gradient, net.single
    first_input = layer.input_row + delay * layer.width
    first_unit = layer.output_row + delay * layer.units
    bias_row = layer.weight_row + layer.units
    for unit in range(0, layer.units, WIDTH):  # A bias's gradient is its unit's error.
        add_to(gradient, bias_row, unit, load(single, ERROR, first_unit + unit))
    for source in range(0, layer.taps * layer.width, WIDTH):
        inputs, input_errors = load(single, VALUE, first_input + source), broadcast(0)
        for unit in range(layer.units):
            error, row = single[ERROR, unsigned(first_unit + unit)], layer.weight_row + unit
            add_to(gradient, row, source, error * inputs)
            input_errors = input_errors + error * load(net.weights, row, source)
        if layer.input_row or layer.start_row:  # Symbols need no error, but a line's start does.
            add_to(single, ERROR, first_input + source, input_errors)


@inlined
def _backward_to_start(net: PackedNetwork, layer: PackedLayer, length: int) -> None:
    """Where a line still held its start, give the error to that, and none to the layer below."""
    keep_loops_rolled()
    for age, delay in enumerate(_unreached_delays(layer, length)):
        place = layer.input_row + delay * layer.width
        cell = min(age, layer.taps - 1) * layer.width  # The oldest serves for all beyond.
        for unit in range(layer.width):
            net.gradient[layer.start_row, cell + unit] += net.single[ERROR, place + unit]
            net.single[ERROR, place + unit] = 0


@inlined
def _momentum_step(net: PackedNetwork, rule: UpdateRule) -> None:
    """Take a step of gradient descent with momentum and weight decay, and clear the gradient.

    As in the paper, which has no prior, every weight decays toward zero and not toward its anchor.
    """
    keep_loops_rolled()
    velocity = net.moments[0]
    for column in range(0, velocity.shape[1], WIDTH):
        for row in range(len(velocity)):
            weights = load(net.weights, row, column)
            rates = rule.rate * load(net.trainable, row, column)
            coasting = rule.momentum * load(velocity, row, column) - rates * rule.decay * weights
            step = coasting - rates * load(net.gradient, row, column)
            store(velocity, row, column, step)
            store(net.weights, row, column, weights + step)
            store(net.gradient, row, column, 0)


@inlined
def _adam_step(net: PackedNetwork, rule: UpdateRule, n_strings: int, step: int) -> None:
    """Descend the strings' mean loss, plus the weight decay and the penalty on each tap's norm.

    That penalty is the group lasso. Both gradients are a weight's offset from its anchor times a
    factor, which is worked out for each column in the spare row `single[ERROR]`.
    """
    keep_loops_rolled()
    weights, gradient, factors = net.weights, net.gradient, net.single
    for layer in net.layers:
        rows = range(layer.weight_row, layer.weight_row + layer.units)
        for column in range(0, layer.taps * layer.width, WIDTH):
            squares = broadcast(1e-12)  # The norm is a divisor, so it must not be zero.
            for row in rows:
                offset = load(weights, row, column) - load(net.anchor, row, column)
                squares = squares + offset * offset
            store(factors, ERROR, column, squares)
        penalty = rule.penalty if layer.taps > 1 else 0  # A single tap must not be driven out.
        for tap in range(layer.taps):
            own = factors[ERROR, tap * layer.width : (tap + 1) * layer.width]
            own[:] = n_strings * (rule.decay + penalty / np.sqrt(own.sum()))
        for column in range(0, layer.taps * layer.width, WIDTH):
            for row in rows:
                offset = load(weights, row, column) - load(net.anchor, row, column)
                add_to(gradient, row, column, load(factors, ERROR, column) * offset)
    adam_moves(gradient, net.moments, step, *USUAL_BETAS)  # To Adam, a sum is as good as a mean.
    for row in range(len(weights)):  # `gradient` now holds Adam's moves, at a rate of 1.
        for column in range(0, weights.shape[1], WIDTH):
            move = load(gradient, row, column) * load(net.trainable, row, column)
            add_to(weights, row, column, -rule.rate * move)
            store(gradient, row, column, 0)
