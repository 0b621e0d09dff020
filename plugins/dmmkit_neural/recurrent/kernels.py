"""The numba kernels of every recurrent network: the forward pass, both gradients, and the update.

One step, on a symbol `s` from the row of unit values `h`, is

    h' = f(emission[s] * (h @ feedback[s // sharing]) + drive[s] + bias),  where f is `_activate`.

`drive` is the input's weights, `emission` scales each unit's feedback, and `sharing` symbols share
one feedback matrix. All are rows of one matrix, and `layout` gives the first row of each block.
For sequences of real vectors, `tree.signals` holds each vector, whose components have weights of
their own, and its density under a mixture of Gaussians, which scales the feedback.

Rows are handled in SIMD vectors: `load(matrix, row, column)` is `matrix[row, column : column +
WIDTH]`, and `store` and `add_to` write there. `add_scaled(a, i, x, b, j)` is `a[i] += x * b[j]`.

Strings are held as a prefix tree, so a prefix that many share is computed once. A "path" runs from
the root to the end of a string, and a batch is the nodes on some paths. Each of those gets a slot,
from the deepest to the root, so that neighbouring slots are independent and the processor overlaps
them. The kernels cannot allocate, so they are handed all their working memory.

Backpropagation through time (BPTT) costs about units² multiplications a node. Real-time recurrent
learning (RTRL) gives the same gradient, for units² times the number of weights.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import PrefixTree, Strings, kernel
from dmmkit_neural.activations import tanh
from dmmkit_neural.adam import adam_moves
from dmmkit_neural.recurrent.design import Design, WeightLayout
from dmmkit_neural.simd import (
    WIDTH,
    Matrix,
    Vector,
    add_scaled,
    add_to,
    aligned_zeros,
    broadcast,
    dot,
    inlined,
    load,
    store,
    subroutine,
)

Nodes = NDArray[np.int32]
EMPTY = np.zeros((0, 0), np.float32)

# This is more than `_activate` can differ from the true function, rounding included. Proofs use it.
ACTIVATION_ERROR = 2e-5
_ADAM_BETA2 = 0.99  # Adam's usual 0.999 would remember a good part of so short a training.


class Tree(NamedTuple):
    """A prefix tree. Node 0 is the root."""

    parent: Nodes
    symbol: Nodes
    depth: Nodes
    ends: Nodes  # The node of each string.
    signals: Matrix = EMPTY  # For sequences of vectors, each node's density and then its vector.

    @classmethod
    def of(cls, strings: Strings, design: Design) -> "Tree":
        """Build the tree. A Jordan network gets an extra symbol after each, for its outputs."""
        if design.wiring == "jordan":
            extra = np.full_like(strings.symbols, design.symbols)
            steps = np.column_stack([strings.symbols, extra]).ravel()
            strings = Strings(steps, 2 * strings.offsets, range(design.symbols + 1))
        return cls(*PrefixTree.of(strings))

    def leaves(self) -> Nodes:
        """List the nodes that have no child. Their paths cover the tree."""
        children = np.bincount(self.parent[1:], minlength=len(self.parent))
        return np.flatnonzero(children == 0).astype(np.int32)


class Batch(NamedTuple):
    """Room for a batch. Each of its nodes gets a "slot", which is a row of these arrays."""

    node: Nodes
    source: Nodes  # The slot of the node's parent.
    child: Nodes  # For real-time recurrent learning, the next slot on the path that it follows.
    slot: Nodes  # For each node of the tree, its slot in the last batch that held it.
    sums: Matrix  # The feedback into each unit, before the symbol's factor scales it.
    states: Matrix
    noisy: Matrix  # The states with training's noise, as the next step and the readout see them.
    errors: Matrix  # The loss's derivative by each state.

    @classmethod
    def sized(cls, design: Design, tree: Tree, paths: int) -> "Batch":
        slots = min(len(tree.parent), paths * int(tree.depth.max()) + 1)
        node, source, child = np.zeros((3, slots), np.int32)
        slot = np.zeros(len(tree.parent), np.int32)
        return cls(node, source, child, slot, *aligned_zeros(4, slots, design.shape[1]))


class TrainingMemory(NamedTuple):
    """What training keeps beside the weights. The first three arrays have their shape."""

    trainable: Matrix  # 1 for each weight that is trained, and otherwise 0.
    gradient: Matrix
    scratch: Matrix
    moments: Matrix  # Adam's two running means. The paper's rule keeps its velocity in the first.
    targets: NDArray[np.int8]  # For each node and output unit, 0 or 1; or -1 if it is unlabelled.
    noise: Matrix  # Rows of standard normal numbers, from which the noise is picked.
    anchors: Matrix = EMPTY  # For each node, the state to which `UpdateRule.attraction` draws it.


class UpdateRule(NamedTuple):
    """How one batch changes the weights.

    With `paper`, it is Rallabandi and Patidar's gradient descent with momentum, on the squared
    error at the paths' ends. Otherwise Adam descends the mean cross-entropy of all the labelled
    nodes on the paths.
    """

    paper: bool
    paths: int  # The number of paths in a batch.
    rate: float
    momentum: float  # Adam takes it as its beta 1.
    noise: float = 0.0  # Its standard deviation, for a unit that ranges from -1 to 1.
    saturation: float = 0.0  # A reward for units near the ends of their range, or a penalty.
    decay: float = 0.0
    attraction: float = 0.0  # A penalty on the squared distance of each state from its anchor.


@inlined
def _activate(net: Vector, layout: WeightLayout) -> Vector:
    net = net * layout.slope
    return net if layout.linear else layout.middle + layout.half * tanh(net)


@inlined
def _derivative(state: Vector, layout: WeightLayout) -> Vector:
    """Compute the squashing function's slope from its value."""
    if layout.linear:
        return broadcast(layout.slope)
    offset = state - layout.middle
    return max(layout.half**2 - offset * offset, 0) * (layout.slope / layout.half)


@inlined
def _feedback_row(layout: WeightLayout, symbol: int) -> int:
    """Find the first row of a symbol's feedback matrix, which has a row for each source unit."""
    return symbol // layout.sharing * layout.units


@inlined
def _product(
    vectors: Matrix, row: int, matrix: Matrix, first: int, size: int, column: int
) -> Vector:
    """Compute `WIDTH` columns of `vectors[row] @ matrix[first : first + size]`."""
    # Two sums, so that each addition need not wait for the one before.
    even = odd = broadcast(0)
    for pair in range(size // 2):
        even = even + vectors[row, 2 * pair] * load(matrix, first + 2 * pair, column)
        odd = odd + vectors[row, 2 * pair + 1] * load(matrix, first + 2 * pair + 1, column)
    if size % 2:
        even = even + vectors[row, size - 1] * load(matrix, first + size - 1, column)
    return even + odd


@inlined
def _net_input(
    weights: Matrix, layout: WeightLayout, symbol: int, feedback: Vector, column: int
) -> Vector:
    drive = load(weights, layout.drive + symbol, column) + load(weights, layout.bias, column)
    return load(weights, layout.emission + symbol, column) * feedback + drive


@inlined
def _score(weights: Matrix, layout: WeightLayout, states: Matrix, row: int, output: int) -> float:
    threshold = weights[layout.threshold + output, 0]
    return dot(states, row, weights, layout.readout + output) + threshold


@kernel(_nrt=False)
def step(
    weights: Matrix, layout: WeightLayout, states: Matrix, symbols: Nodes, after: Matrix
) -> None:
    """Set each row of `after` to the state that follows that row of `states` on its symbol."""
    for row in range(len(symbols)):
        first = _feedback_row(layout, symbols[row])
        for column in range(0, weights.shape[1], WIDTH):
            feedback = _product(states, row, weights, first, layout.units, column)
            net = _net_input(weights, layout, symbols[row], feedback, column)
            store(after, row, column, _activate(net, layout))


@subroutine
def _gather(tree: Tree, ends: Nodes, batch: Batch) -> int:
    """Give a slot to each node on the way to `ends`, and return the number of slots.

    `ends` is overwritten, as its nodes climb to the root.
    """
    size = deepest = 0
    for end in ends:
        deepest = max(deepest, tree.depth[end])
    for depth in range(deepest, -1, -1):
        for path in range(len(ends)):
            node = ends[path]
            if tree.depth[node] == depth:
                slot = batch.slot[node]
                # Slots are never cleared, so this one may be left over from an earlier batch.
                if slot >= size or batch.node[slot] != node:
                    batch.slot[node], batch.node[size] = size, node
                    size += 1
                ends[path] = tree.parent[node]
    for slot in range(size):
        batch.source[slot] = batch.slot[tree.parent[batch.node[slot]]]
    return size


@subroutine
def _forward(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, size: int,
    noise: float, normals: Matrix, draw: int,
) -> None:  # fmt: skip
    """Compute the state in each slot, from the root down. `draw` seeds the choice of noise."""
    for slot in range(size - 1, -1, -1):
        node, source = batch.node[slot], batch.source[slot]
        symbol = tree.symbol[node]
        first = _feedback_row(layout, symbol)
        # C's linear congruential generator gives 31 bits, which pick a row of the normal numbers.
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        for column in range(0, weights.shape[1], WIDTH):
            if not node:
                net = load(weights, layout.start, column)
            else:
                sums = _product(batch.noisy, source, weights, first, layout.units, column)
                store(batch.sums, slot, column, sums)
                if len(tree.signals):
                    sums = sums * tree.signals[node, 0]
                net = _net_input(weights, layout, symbol, sums, column)
                for part in range(layout.bias - layout.inputs):
                    inputs = load(weights, layout.inputs + part, column)
                    net = net + tree.signals[node, 1 + part] * inputs
            state = _activate(net, layout)
            store(batch.states, slot, column, state)
            if noise:
                normal = load(normals, draw * len(normals) >> 31, column)
                state = state + noise * layout.half * normal
            store(batch.noisy, slot, column, state)


@kernel(_nrt=False)
def evaluate(
    weights: Matrix, layout: WeightLayout, tree: Tree, ends: Nodes, paths: int, batch: Batch,
    scores: Matrix, states: Matrix,
) -> None:  # fmt: skip
    """Score the nodes on the way to `ends`, which is overwritten. Fill `states` unless empty."""
    for begin in range(0, len(ends), paths):
        size = _gather(tree, ends[begin : begin + paths], batch)
        # The noise is 0, so its normal numbers are never read, and any matrix serves for them.
        _forward(weights, layout, tree, batch, size, 0.0, weights, np.int64(0))
        for slot in range(size):
            node = batch.node[slot]
            for output in range(layout.outputs):
                scores[node, output] = _score(weights, layout, batch.states, slot, output)
            for column in range(0, states.shape[1], WIDTH):
                store(states, node, column, load(batch.states, slot, column))


@subroutine
def _output_errors(
    weights: Matrix, layout: WeightLayout, batch: Batch, size: int, rule: UpdateRule,
    memory: TrainingMemory,
) -> None:  # fmt: skip
    """Set the loss's direct derivative by each state, and add the readout's gradient."""
    # Saturation is rewarded by a penalty of 1 - tanh² on each unit, whose slope is linear.
    outward, labelled = 2 * rule.saturation / (size * layout.half**2), 0
    for slot in range(size):
        labelled += memory.targets[batch.node[slot], 0] >= 0
        for column in range(0, weights.shape[1], WIDTH):
            state = load(batch.states, slot, column)
            errors = -outward * (state - layout.middle)
            if rule.attraction:  # A pull toward the centre of the nearest cluster of states.
                offset = state - load(memory.anchors, batch.node[slot], column)
                errors = errors + rule.attraction / size * offset
            store(batch.errors, slot, column, errors)
    # The paper's batch is one string, and only its end is scored, which is in slot 0.
    for slot in range(1 if rule.paper else size):
        for output, target in enumerate(memory.targets[batch.node[slot]]):
            if target < 0:  # The node has no label.
                break
            score = _score(weights, layout, batch.noisy, slot, output)
            if not rule.paper:
                error = (1 / (1 + math.exp(-score)) - target) / labelled
            elif layout.outputs_are_units:  # The score is then a logistic unit's value, less 0.5.
                error = score + 0.5 - target
            else:  # A logistic output unit follows, whose gain is twice the `slope`.
                value = 1 / (1 + math.exp(-2 * layout.slope * score))
                error = (value - target) * 2 * layout.slope * value * (1 - value)
            memory.gradient[layout.threshold + output, 0] += error
            add_scaled(memory.gradient, layout.readout + output, error, batch.noisy, slot)
            add_scaled(batch.errors, slot, error, weights, layout.readout + output)


@inlined
def _add_local_gradient(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, slot: int, column: int,
    delta: Vector, gradient: Matrix,
) -> Vector:  # fmt: skip
    """Add `delta` times the derivative of a node's net input by each weight.

    The net input is the argument of `f`, and the parent's state is held fixed. `delta` has an
    element for each of the `WIDTH` units from `column` on. The terms that are added to the net
    input get `delta` itself, and each factor of the feedback gets it times the other factors.
    Returns `delta` as it reaches the feedback sums, `h @ feedback`.
    """
    node, source = batch.node[slot], batch.source[slot]
    if not node:  # The root's net input is just the row `start`.
        add_to(gradient, layout.start, column, delta)
        return broadcast(0)
    symbol = tree.symbol[node]
    add_to(gradient, layout.bias, column, delta)
    add_to(gradient, layout.drive + symbol, column, delta)
    for part in range(layout.bias - layout.inputs):  # The components of a real vector, if any.
        add_to(gradient, layout.inputs + part, column, tree.signals[node, 1 + part] * delta)
    if len(tree.signals):
        delta = delta * tree.signals[node, 0]  # The density.
    add_to(gradient, layout.emission + symbol, column, delta * load(batch.sums, slot, column))
    delta = delta * load(weights, layout.emission + symbol, column)
    first = _feedback_row(layout, symbol)
    for unit in range(layout.units):
        add_to(gradient, first + unit, column, batch.noisy[source, unit] * delta)
    return delta


@subroutine
def _through_time(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, size: int, gradient: Matrix,
    transposed: Matrix,
) -> None:  # fmt: skip
    """Add the gradient by BPTT: each node passes its error back to its parent.

    Deeper nodes have earlier slots, so a node has the errors of all its children by its turn. Its
    row of `batch.errors` is then overwritten with the derivative by its feedback sums. The parent
    gets that row times the transpose of the feedback matrix.
    """
    units = layout.units
    for first in range(0, layout.drive, units):  # The feedback matrices end where `drive` begins.
        for source in range(units):
            for target in range(units):
                transposed[first + target, source] = weights[first + source, target]
    for slot in range(size):
        for column in range(0, weights.shape[1], WIDTH):
            slope = _derivative(load(batch.states, slot, column), layout)
            by_net = load(batch.errors, slot, column) * slope
            by_sums = _add_local_gradient(
                weights, layout, tree, batch, slot, column, by_net, gradient
            )
            store(batch.errors, slot, column, by_sums)
        first = _feedback_row(layout, tree.symbol[batch.node[slot]])
        for column in range(0, weights.shape[1], WIDTH):
            by_parent = _product(batch.errors, slot, transposed, first, units, column)
            add_to(batch.errors, batch.source[slot], column, by_parent)


@subroutine
def _real_time(
    weights: Matrix, layout: WeightLayout, tree: Tree, batch: Batch, size: int, gradient: Matrix,
    scratch: Matrix, sensitivities: Matrix,
) -> None:  # fmt: skip
    """Add the gradient by RTRL, carrying each unit's sensitivity to the weights down each path.

    The sensitivity p[k] is the derivative of unit k by every weight, so it has the weights' shape.
    From the parent's, `before`, it is f′ · (emission[k] · Σ feedback[l, k] · p[l] + the local
    gradient). At each node, the gradient gains each unit's error times its sensitivity.
    """
    before, after = sensitivities[0], sensitivities[1]
    batch.child[:size] = -1
    for leaf in range(size):
        if batch.child[leaf] >= 0:  # The slot is on the path to an earlier leaf.
            continue
        slot = leaf
        while batch.node[slot]:  # Climb to the root, and note the way back down.
            batch.child[batch.source[slot]] = slot
            slot = batch.source[slot]
        while slot >= 0:
            node = batch.node[slot]
            symbol = tree.symbol[node]
            first = _feedback_row(layout, symbol)
            density = tree.signals[node, 0] if len(tree.signals) else 1
            for unit in range(layout.units):
                column, element = unit - unit % WIDTH, unit % WIDTH  # The unit's place in a vector.
                slopes = _derivative(load(batch.states, slot, column), layout)
                slope, alone = _one_element(slopes, element, scratch)
                scale = slope * density * weights[layout.emission + symbol, unit]
                after[unit] = 0
                for source in range(layout.units if node else 0):  # The root has no parent.
                    _add_matrix(after[unit], scale * weights[first + source, unit], before[source])
                _add_local_gradient(weights, layout, tree, batch, slot, column, alone, after[unit])
                _add_matrix(gradient, batch.errors[slot, unit], after[unit])
                batch.errors[slot, unit] = 0  # A node on several paths counts once.
            before, after, slot = after, before, batch.child[slot]


@inlined
def _one_element(vector: Vector, element: int, scratch: Matrix) -> tuple[float, Vector]:
    """Return one element, and the vector with zeros in all others. Vectors cannot be indexed."""
    store(scratch, 0, 0, vector)
    value = scratch[0, element]
    store(scratch, 0, 0, 0)
    scratch[0, element] = value
    return value, load(scratch, 0, 0)


@inlined
def _add_matrix(matrix: Matrix, factor: float, other: Matrix) -> None:
    for row in range(len(matrix)):
        add_scaled(matrix, row, factor, other, row)


@inlined
def _finite(values: Vector) -> Vector:
    """Clip, so that training which diverges still ends in a network. A NaN becomes the least."""
    return min(max(values, -1e6), 1e6)


@subroutine
def _update(weights: Matrix, memory: TrainingMemory, rule: UpdateRule, done: int) -> None:
    """Change the trainable weights by the rule, and clear the gradient. `done` counts updates."""
    gradient, velocity = memory.gradient, memory.moments[0]
    for row in range(len(weights)):
        for column in range(0, weights.shape[1], WIDTH):
            change = _finite(load(gradient, row, column))
            if rule.paper:
                # The tiny term keeps idle sums from fading into subnormal numbers, which are slow.
                change = rule.momentum * load(velocity, row, column) + change + 1e-20
                store(velocity, row, column, change)
            store(gradient, row, column, change)
    if not rule.paper:
        adam_moves(gradient, memory.moments, done + 1, rule.momentum, _ADAM_BETA2)
    for row in range(len(weights)):
        for column in range(0, weights.shape[1], WIDTH):
            value = load(weights, row, column)
            change = load(gradient, row, column) + rule.decay * value
            change = rule.rate * change * load(memory.trainable, row, column)
            store(weights, row, column, _finite(value - change))
            store(gradient, row, column, 0)


@kernel(_nrt=False)
def train(
    weights: Matrix, layout: WeightLayout, tree: Tree, ends: Nodes, batch: Batch,
    memory: TrainingMemory, rule: UpdateRule, done: int, sensitivities: Matrix | None,
) -> int:  # fmt: skip
    """Make an update for each batch of `ends`, which is overwritten. Return the updates so far.

    With room for `sensitivities`, the gradient is found by RTRL, and otherwise by BPTT.
    """
    gradient, scratch = memory.gradient, memory.scratch
    for begin in range(0, len(ends), rule.paths):
        size = _gather(tree, ends[begin : begin + rule.paths], batch)
        _forward(weights, layout, tree, batch, size, rule.noise, memory.noise, done)
        _output_errors(weights, layout, batch, size, rule, memory)
        if sensitivities is None:
            _through_time(weights, layout, tree, batch, size, gradient, scratch)
        else:
            _real_time(weights, layout, tree, batch, size, gradient, scratch, sensitivities)
        _update(weights, memory, rule, done)
        done += 1
    return done
