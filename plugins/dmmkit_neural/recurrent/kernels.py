"""The forward pass, both gradients and the update, for every recurrent network.

A batch is the part of a prefix tree that leads to some strings. Its nodes stand in `slots`, from
the deepest to the root, so that neighbours are independent and the processor overlaps them. With
one string a batch, this is online training. layout.py gives the step's equation.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dmmkit import kernel
from dmmkit_neural.activations import tanh
from dmmkit_neural.adam import adam_moves
from dmmkit_neural.lanes import WIDTH, Lanes, add_to, load, spread, store, total
from dmmkit_neural.recurrent.layout import Matrix, WeightLayout
from dmmkit_neural.recurrent.workspace import Batch, Memory, Nodes, Rule, Tree

ACTIVATION_ERROR = 2e-5
"""More than `_activate` can differ from the true function, rounding included."""
_FORGETTING = 0.99

# Nothing here allocates, so numba need not count references.
entry = kernel(_nrt=False, no_cfunc_wrapper=True)
routine = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
helper = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)


@helper
def _activate(net: Lanes, layout: WeightLayout) -> Lanes:
    net = net * layout.slope
    return net if layout.linear else layout.middle + layout.half * tanh(net)


@helper
def _derivative(state: Lanes, layout: WeightLayout) -> Lanes:
    if layout.linear:
        return spread(layout.slope)
    offset = state - layout.middle
    return max(layout.half**2 - offset * offset, 0) * (layout.slope / layout.half)


@helper
def _product(
    vectors: Matrix, row: int, matrix: Matrix, first: int, size: int, column: int
) -> Lanes:
    """Some columns of `vectors[row] @ matrix[first : first + size]`."""
    # Two sums, so that each addition need not wait for the one before.
    even = odd = spread(0)
    for pair in range(size // 2):
        even = even + vectors[row, 2 * pair] * load(matrix, first + 2 * pair, column)
        odd = odd + vectors[row, 2 * pair + 1] * load(matrix, first + 2 * pair + 1, column)
    if size % 2:
        even = even + vectors[row, size - 1] * load(matrix, first + size - 1, column)
    return even + odd


@helper
def _net(weights: Matrix, layout: WeightLayout, symbol: int, feedback: Lanes, column: int) -> Lanes:
    drive = load(weights, layout.drive + symbol, column) + load(weights, layout.bias, column)
    return load(weights, layout.emission + symbol, column) * feedback + drive


@helper
def _score(weights: Matrix, layout: WeightLayout, states: Matrix, row: int) -> float:
    terms = spread(0)
    for column in range(0, weights.shape[1], WIDTH):
        terms = terms + load(states, row, column) * load(weights, layout.readout, column)
    return total(terms) + weights[layout.threshold, 0]


@entry
def step(
    weights: Matrix, layout: WeightLayout, states: Matrix, symbols: Nodes, after: Matrix
) -> None:
    for row in range(len(symbols)):
        first = symbols[row] // layout.sharing * layout.units
        for column in range(0, weights.shape[1], WIDTH):
            feedback = _product(states, row, weights, first, layout.units, column)
            net = _net(weights, layout, symbols[row], feedback, column)
            store(after, row, column, _activate(net, layout))


@routine
def _gather(tree: Tree, paths: Nodes, batch: Batch) -> int:
    """Fill the slots with the nodes above `paths`, which climb to the root as it goes."""
    size = deepest = 0
    for end in paths:
        deepest = max(deepest, tree.depth[end])
    for depth in range(deepest, -1, -1):
        for path in range(len(paths)):
            node = paths[path]
            if tree.depth[node] == depth:
                slot = batch.slot[node]
                if slot >= size or batch.node[slot] != node:
                    batch.slot[node], batch.node[size] = size, node
                    size += 1
                paths[path] = tree.parent[node]
    for slot in range(size):
        batch.source[slot] = batch.slot[tree.parent[batch.node[slot]]]
    return size


@routine
def _forward(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, size: int,
    noise: float, draws: Matrix, draw: int,
) -> None:  # fmt: skip
    for slot in range(size - 1, -1, -1):
        node, source = batch.node[slot], batch.source[slot]
        symbol = tree.symbol[node]
        first = symbol // layout.sharing * layout.units
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        for column in range(0, weights.shape[1], WIDTH):
            if not node:
                net = load(weights, layout.start, column)
            else:
                sums = _product(batch.shown, source, weights, first, layout.units, column)
                store(batch.sums, slot, column, sums)
                if len(tree.signals):
                    sums = sums * tree.signals[node, 0]
                net = _net(weights, layout, symbol, sums, column)
                for part in range(layout.bias - layout.inputs):
                    inputs = load(weights, layout.inputs + part, column)
                    net = net + tree.signals[node, 1 + part] * inputs
            state = _activate(net, layout)
            store(batch.states, slot, column, state)
            if noise:
                state = state + noise * layout.half * load(draws, draw * len(draws) >> 31, column)
            store(batch.shown, slot, column, state)


@entry
def evaluate(
    weights: Matrix, layout: WeightLayout, tree: Tree, ends: Nodes, paths: int, batch: Batch,
    scores: NDArray[np.float32], states: Matrix,
) -> None:  # fmt: skip
    """Score the nodes on the way to `ends`, which are used up. Fill `states` unless it is empty."""
    for begin in range(0, len(ends), paths):
        size = _gather(tree, ends[begin : begin + paths], batch)
        _forward(weights, layout, tree, batch, size, 0.0, weights, np.int64(0))
        for slot in range(size):
            scores[batch.node[slot]] = _score(weights, layout, batch.states, slot)
            for column in range(0, states.shape[1], WIDTH):
                store(states, batch.node[slot], column, load(batch.states, slot, column))


@routine
def _judge(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, size: int, rule: Rule,
    gradient: Matrix, anchors: Matrix,
) -> None:  # fmt: skip
    """Set each state's direct pull on the loss, and add the readout's gradient."""
    judged = 1 if rule.paper else size
    # The penalty on a unit is 1 - tanh², which is least where the unit is saturated.
    labelled, outward = 0, 2 * rule.saturation / (size * layout.half**2)
    for slot in range(judged):
        labelled += tree.label[batch.node[slot]] >= 0
    for slot in range(size):
        label, error = tree.label[batch.node[slot]], 0.0
        if slot < judged and label >= 0:
            score = _score(weights, layout, batch.shown, slot)
            if not rule.paper:
                error = (1 / (1 + math.exp(-score)) - label) / labelled
            elif layout.output_is_a_unit:
                error = score + 0.5 - label
            else:
                output = 1 / (1 + math.exp(-2 * layout.slope * score))
                error = (output - label) * 2 * layout.slope * output * (1 - output)
        gradient[layout.threshold, 0] += error
        for column in range(0, weights.shape[1], WIDTH):
            add_to(gradient, layout.readout, column, error * load(batch.shown, slot, column))
            state = load(batch.states, slot, column)
            pull = error * load(weights, layout.readout, column) - outward * (state - layout.middle)
            if rule.attraction:
                offset = state - load(anchors, batch.node[slot], column)
                pull = pull + rule.attraction / size * offset
            store(batch.pull, slot, column, pull)


@helper
def _credit(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, slot: int, column: int,
    delta: Lanes, gradient: Matrix,
) -> Lanes:  # fmt: skip
    """Add `delta` times the derivative of a node's net input by each weight, with the state
    before held fixed. Returns `delta` as it reaches the feedback sums."""
    node, source = batch.node[slot], batch.source[slot]
    if not node:
        add_to(gradient, layout.start, column, delta)
        return spread(0)
    symbol = tree.symbol[node]
    add_to(gradient, layout.bias, column, delta)
    add_to(gradient, layout.drive + symbol, column, delta)
    for part in range(layout.bias - layout.inputs):
        add_to(gradient, layout.inputs + part, column, tree.signals[node, 1 + part] * delta)
    if len(tree.signals):
        delta = delta * tree.signals[node, 0]
    add_to(gradient, layout.emission + symbol, column, delta * load(batch.sums, slot, column))
    delta = delta * load(weights, layout.emission + symbol, column)
    first = symbol // layout.sharing * layout.units
    for unit in range(layout.units):
        add_to(gradient, first + unit, column, batch.shown[source, unit] * delta)
    return delta


@routine
def _through_time(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, size: int, gradient: Matrix,
    transposed: Matrix,
) -> None:  # fmt: skip
    """BPTT: each node passes its pull back to its parent."""
    units = layout.units
    for first in range(0, layout.drive, units):
        for source in range(units):
            for target in range(units):
                transposed[first + target, source] = weights[first + source, target]
    for slot in range(size):
        for column in range(0, weights.shape[1], WIDTH):
            slope = _derivative(load(batch.states, slot, column), layout)
            delta = load(batch.pull, slot, column) * slope
            delta = _credit(weights, layout, tree, batch, slot, column, delta, gradient)
            store(batch.pull, slot, column, delta)
        first = tree.symbol[batch.node[slot]] // layout.sharing * units
        for column in range(0, weights.shape[1], WIDTH):
            passed = _product(batch.pull, slot, transposed, first, units, column)
            add_to(batch.pull, batch.source[slot], column, passed)


@routine
def _real_time(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, size: int, gradient: Matrix,
    scratch: Matrix, sensitivities: NDArray[np.float32],
) -> None:  # fmt: skip
    """RTRL: carry each p[k] = ∂h[k]/∂weights down each path, as f′·(b·Σ w[l, k]·p[l] + direct)."""
    before, after = sensitivities[0], sensitivities[1]
    batch.child[:size] = -1
    for leaf in range(size):
        if batch.child[leaf] >= 0:
            continue
        slot = leaf
        while batch.node[slot]:
            batch.child[batch.source[slot]] = slot
            slot = batch.source[slot]
        while slot >= 0:
            node = batch.node[slot]
            symbol = tree.symbol[node]
            first = symbol // layout.sharing * layout.units
            density = tree.signals[node, 0] if len(tree.signals) else 1
            for unit in range(layout.units):
                column, lane = unit - unit % WIDTH, unit % WIDTH
                # The unit's own slope, and zeros in the other lanes.
                store(scratch, 0, 0, _derivative(load(batch.states, slot, column), layout))
                slope = scratch[0, lane]
                store(scratch, 0, 0, 0)
                scratch[0, lane] = slope
                scale = slope * density * weights[layout.emission + symbol, unit]
                after[unit] = 0
                for source in range(layout.units if node else 0):
                    _add_scaled(after[unit], scale * weights[first + source, unit], before[source])
                _credit(
                    weights, layout, tree, batch, slot, column, load(scratch, 0, 0), after[unit]
                )
                _add_scaled(gradient, batch.pull[slot, unit], after[unit])
                batch.pull[slot, unit] = 0  # A node on several paths counts once.
            before, after, slot = after, before, batch.child[slot]


@helper
def _add_scaled(matrix: Matrix, factor: float, other: Matrix) -> None:
    for row in range(len(matrix)):
        for column in range(0, matrix.shape[1], WIDTH):
            add_to(matrix, row, column, factor * load(other, row, column))


@helper
def _finite(lanes: Lanes) -> Lanes:
    """Training that diverges must still end in a network. A NaN fails `max`'s test, and so goes."""
    return min(max(lanes, -1e6), 1e6)


@routine
def _update(weights: Matrix, memory: Memory, rule: Rule, done: int) -> None:
    gradient = memory.gradient
    for row in range(len(weights)):
        for column in range(0, weights.shape[1], WIDTH):
            change = _finite(load(gradient, row, column))
            if rule.paper:
                # The tiny term keeps idle sums from fading into subnormal numbers, which are slow.
                change = rule.momentum * load(memory.velocity, row, column) + change + 1e-20
                store(memory.velocity, row, column, change)
            store(gradient, row, column, change)
    if not rule.paper:
        adam_moves(gradient, memory.velocity, memory.power, done + 1, rule.momentum, _FORGETTING)
    for row in range(len(weights)):
        for column in range(0, weights.shape[1], WIDTH):
            value = load(weights, row, column)
            change = load(gradient, row, column) + rule.decay * value
            change = rule.rate * change * load(memory.trainable, row, column)
            store(weights, row, column, _finite(value - change))
            store(gradient, row, column, 0)


@entry
def train(
    weights: Matrix, layout: WeightLayout, tree: Tree, ends: Nodes, batch: Batch, memory: Memory,
    rule: Rule, done: int, sensitivities: NDArray[np.float32] | None,
) -> int:  # fmt: skip
    """One update for each batch of `ends`, which are used up. Returns the updates done in all."""
    gradient, scratch = memory.gradient, memory.scratch
    for begin in range(0, len(ends), rule.paths):
        size = _gather(tree, ends[begin : begin + rule.paths], batch)
        _forward(weights, layout, tree, batch, size, rule.noise, memory.draws, done)
        _judge(weights, layout, tree, batch, size, rule, gradient, memory.anchors)
        if sensitivities is None:
            _through_time(weights, layout, tree, batch, size, gradient, scratch)
        else:
            _real_time(weights, layout, tree, batch, size, gradient, scratch, sensitivities)
        _update(weights, memory, rule, done)
        done += 1
    return done
