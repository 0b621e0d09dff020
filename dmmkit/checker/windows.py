"""Check that a window network agrees with a machine, by cases that cover every string.

A window network reads only the last few symbols. The symbol at delay d is the one read d steps ago,
a window lists them newest first, and a *tap* is a delay at which one layer reads the layer below.
The certificate gives a tree that splits on the symbol at one delay after another. At each leaf some
symbols are known and the others are `FREE`, and intervals on the network's scores must give the
machine's output whatever the free ones are. Strings shorter than the window are checked length by
length. The cost is one pass on intervals per leaf.

An output is the number of a class, `FREE` if any will do, or `FOREIGN` if the model lacks it. With
`signs`, a class is told by which scores are positive. `spend` counts the work that is done.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .claims import (
    FOREIGN,
    FREE,
    Bounds,
    Flags,
    Integers,
    MooreTable,
    Reals,
    Spend,
    in_range,
    require,
    surely_gives,
)
from .networks import check_network
from .operations import DOUBLE, SINGLE, prepared

if TYPE_CHECKING:
    from dmmkit.models.computation import Computation
    from dmmkit.models.operations import Operation

_BATCH_NUMBERS = 2**17
"""About how many numbers one batch of windows takes, which keeps them in the CPU's cache."""
_DEEPEST = 2**20
"""A bound on delays, so that a small file cannot ask for a window that fills the memory."""
_MOST_READS = 2**26
"""For the same reason, a bound on how many delayed vectors one operation reads."""


class DecisionDiagram(NamedTuple):
    """A machine as a function of its last symbols. Each node asks for the symbol at one delay."""

    delays: Integers
    """The delay that each node asks about, or -1 for a leaf."""
    children: Integers
    """For each node and symbol, an earlier node. A leaf's row holds its output instead."""
    roots: Integers
    """The first node, for each length of string. The last serves all greater lengths."""
    padding: Integers
    """The symbols that stand before the string, newest first. Past its end they are 0."""

    def check(self, n_symbols: int, n_classes: int) -> None:
        delays, children, roots, padding = self
        count = delays.size
        require(in_range(delays, (count,), -1, _DEEPEST), "the machine's delays are malformed")
        require(in_range(roots, (roots.size or 1,), 0, count), "the machine's roots are malformed")
        are_symbols = in_range(padding, (padding.size,), 0, n_symbols)
        require(are_symbols, "the machine's padding is malformed")
        require(children.shape == (count, n_symbols), "the machine's nodes do not fit the symbols")
        earlier = (children >= 0) & (children < np.arange(count)[:, None])
        require(earlier[delays >= 0], "a node of the machine leads to no earlier node")
        is_output = (children == children[:, :1]) & (children >= FOREIGN) & (children < n_classes)
        require(is_output[delays < 0], "a leaf of the machine does not hold one output")


class Cases(NamedTuple):
    """Trees that split windows on the symbol at a delay."""

    delays: Integers
    """The delay that each node splits on, or -1 for a leaf."""
    children: Integers
    """Each node's child for symbol 0, which is a later node. Those for other symbols follow it."""
    roots: Integers
    """The first node, for each length of string. The last serves all greater lengths."""

    def check(self, n_symbols: int) -> None:
        delays, children, roots = self
        count = delays.size
        require(in_range(delays, (count,), -1, _DEEPEST), "the cases' delays are malformed")
        require(in_range(roots, (roots.size or 1,), 0, count), "the cases' roots are malformed")
        require(children.shape == delays.shape, "the cases' children are malformed")
        later = (children > np.arange(count)) & (children + n_symbols <= count)
        require(later[delays >= 0], "a case does not split into later cases")


class Wiring(NamedTuple):
    """For a model that feeds its outputs back: the signal and the delay at each place of a window.

    Places are listed oldest first. The signals are the input bits, then the output bits, then the
    constant 1. If each output's network equals its function on every window, then by induction on
    time the networks and the functions, wired alike, feed back the same values and agree.
    """

    signals: Integers
    delays: Integers

    def check(self, n_inputs: int, n_outputs: int, depth: int) -> None:
        """Check that the wires fill a window of this depth, with no loop within one step."""
        signals, delays = self
        known = in_range(signals, (signals.size,), 0, n_inputs + n_outputs + 1)
        require(known, "a wire carries a signal that does not exist")
        require(in_range(delays, signals.shape, 0, np.inf), "the wires' delays are malformed")
        require(depth <= len(delays), "a function reads a place that has no wire")
        require((signals < n_inputs) | (delays > 0), "a signal is fed back with no delay")


class Window(NamedTuple):
    """A model whose scores on a string are fixed by its last `depth` symbols and its length."""

    depth: int
    n_symbols: int
    padding: Integers
    padded: bool
    """Whether a short string acts as though the padding were part of it."""
    scores: Callable[[Integers, int], Bounds]
    """Bounds on the scores of the strings of a length, from their partly known windows."""
    signs: Flags | None = None
    width: int = 1
    """About how many numbers one window takes, which bears only on memory and the work counted."""


def window_of(network: "Computation") -> Window:
    """A window network as `check_cases` takes it, from its weights."""
    check_network(network)
    operations, needed = network.output.operations, needed_delays(network)
    layers, rounding = zip(operations, needed, strict=True), DOUBLE if network.double else SINGLE

    def scores(windows: Integers, length: int) -> Bounds:
        low, high = layer_bounds(network, needed, windows[:, needed[0]], length, rounding)[-1]
        return low[:, 0], high[:, 0]

    # A delay's second array holds its own values from before the string, in place of the padding's.
    return Window(
        depth=1 + int(needed[0].max()),
        n_symbols=len(network.alphabet),
        padding=np.array(network.padding, np.int64),
        padded=not any(each.operator == "delay" and len(each.arrays) > 1 for each in operations),
        scores=scores,
        signs=network.signs,
        width=max(len(at) * max(array.shape) for each, at in layers for array in each.arrays),
    )


def needed_delays(network: "Computation") -> list[Integers]:
    """For each operation, the delays at which its result bears on the present scores."""
    needed = [np.zeros(1, np.int64)]
    for operation in reversed(network.output.operations[1:]):
        taps = operation.arrays[0] if operation.operator == "delay" else np.zeros(1)
        require(needed[0].max() + taps < _DEEPEST, "the network's window is too deep")
        require(len(needed[0]) * taps.size < _MOST_READS, "the network is too large")
        needed.insert(0, np.unique(needed[0][:, None] + taps.astype(np.int64)))
    return needed


def layer_bounds(
    network: "Computation", needed: list[Integers], symbols: Integers, length: int, rounding: float
) -> list[Bounds]:
    """Bound each operation's result, by window, delay and unit, given the symbols that it needs."""
    lookup, *operations = network.output.operations
    rule, given = prepared(lookup, [], symbols=np.arange(len(network.alphabet)), rounding=rounding)
    low, high, _ = rule.interval(given)
    # There is a row for each symbol. FREE is -1, so it picks an added row that encloses them all.
    layers = [(np.vstack([low, low.min(0)])[symbols], np.vstack([high, high.max(0)])[symbols])]
    for operation, before, after in zip(operations, needed, needed[1:], strict=False):
        if operation.operator == "delay":
            low, high = (
                delayed(operation, end, before, after, length=length) for end in layers[-1]
            )
            length = max(length, 1)  # From here on, even the empty string has a present value.
        else:
            rule, given = prepared(operation, layers[-1:], symbols, rounding)
            low, high, _ = rule.interval(given)
        layers.append((low, high))
    return layers


def delayed(
    operation: "Operation", values: Reals, before: Integers, after: Integers, *, length: int
) -> Reals:
    """A `delay` operation's result at the delays `after`, from its input at the delays `before`."""
    taps, *past = operation.arrays
    # `past` may hold the values before the string, newest first. The last serves all older ones.
    if past and (early := before >= length).any():
        values = values.copy()
        values[:, early] = past[0].take(before[early] - length, 0, mode="clip")
    reads = np.searchsorted(before, after[:, None] + taps.astype(np.int64))
    return values.take(reads, axis=1).reshape(len(values), len(after), len(taps) * values.shape[2])


@np.errstate(all="ignore")
def check_cases(
    model: Window, machine: MooreTable | DecisionDiagram, cases: Cases, spend: Spend
) -> None:
    """The check that this module's header describes. The machine's arrays have been checked."""
    cases.check(model.n_symbols)
    if isinstance(machine, MooreTable):
        machine = _as_diagram(machine, model.depth)
    deepest_asked = 1 + max(machine.delays.max(), cases.delays.max())
    depth = int(max(model.depth, deepest_asked, len(machine.roots) - 1))
    model_padding = _any_window(model.padding, depth, length=0)
    machine_padding = _any_window(machine.padding, depth, length=0)
    # If both pad short strings alike, those strings are among the full windows.
    alike = model.padded and len(machine.roots) == 1 and (model_padding == machine_padding).all()
    for length in [depth] if alike else range(depth, -1, -1):
        root = int(machine.roots.take(length, mode="clip"))
        any_string = _any_window(model_padding, depth, length)
        for windows in _leaves(model, cases, any_string, length, spend):
            spend(len(windows) * model.width)
            low, high = model.scores(windows, length)
            windows[:, length:] = machine_padding[: depth - length]
            rows, wanted = _outputs(machine, root, windows, spend)
            agrees = surely_gives((low[rows], high[rows]), wanted, model.signs)
            # The first case that fails, as a string: oldest first, with symbol 0 where it is free.
            first_doubt = np.maximum(windows[rows[agrees.argmin()], :length], 0)[::-1].tolist()
            require(agrees, "in one case the output may differ from the machine's", first_doubt)


def _any_window(padding: Integers, depth: int, length: int) -> Integers:
    """The window that stands for every string of this length."""
    return np.concatenate([np.full(length, FREE), padding, np.zeros(depth, np.int64)])[:depth]


def _leaves(
    model: Window, cases: Cases, window: Integers, length: int, spend: Spend
) -> Iterator[Integers]:
    """Split the window as the tree for this length says, and yield its leaves in batches."""
    size = 1 + _BATCH_NUMBERS // max(model.width, len(window))
    stack = [(window[None], cases.roots.take([length], mode="clip"))]
    while stack:
        windows, nodes = stack.pop()
        spend(windows.size)
        if (leaves := cases.delays[nodes] < 0).any():
            yield windows[leaves]
        windows, nodes = windows[~leaves], nodes[~leaves]
        # A window goes to every child if the symbol asked for is free, and else to just one.
        known = windows[np.arange(len(nodes)), cases.delays[nodes]][:, None]
        rows, symbols = np.nonzero((known == FREE) | (known == np.arange(model.n_symbols)))
        windows, nodes = windows[rows], nodes[rows]
        windows[np.arange(len(rows)), cases.delays[nodes]] = symbols
        nodes = cases.children[nodes] + symbols
        stack += [(windows[at:][:size], nodes[at:][:size]) for at in range(0, len(rows), size)]


def _outputs(
    diagram: DecisionDiagram, root: int, windows: Integers, spend: Spend
) -> list[Integers]:
    """Pairs of a window's row and an output that the machine gives to one of its strings."""
    count, n_symbols = diagram.children.shape
    rows, nodes, found = np.arange(len(windows)), np.full(len(windows), root), []
    while len(rows):
        spend(len(rows))
        if (leaves := diagram.delays[nodes] < 0).any():
            found.append((rows[leaves], diagram.children[nodes[leaves], 0]))
            rows, nodes = rows[~leaves], nodes[~leaves]
        symbols = windows[rows, diagram.delays[nodes]]
        if (free := symbols == FREE).any():  # Follow every child, and keep each row's node once.
            options = np.where(free[:, None], np.arange(n_symbols), symbols[:, None])
            pairs = rows[:, None] * count + diagram.children[nodes[:, None], options]
            rows, nodes = np.divmod(np.unique(pairs), count)
        else:
            nodes = diagram.children[nodes, symbols]
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _as_diagram(machine: MooreTable, depth: int) -> DecisionDiagram:
    """The machine as a function of its last `depth` symbols, which must fix its output.

    After n rounds, `nodes[state]` gives the output that n more symbols lead to from that state.
    Equal nodes are merged, so at the end all states share one node if the past does not matter.
    """
    table, n_symbols = machine.transitions, machine.transitions.shape[1]
    outputs, nodes = np.unique(machine.outputs, return_inverse=True)
    delays, roots = [-1] * len(outputs), [nodes[0]]  # The machine starts in state 0.
    children = [outputs[:, None].repeat(n_symbols, axis=1)]
    for delay in range(depth):
        symbol_matters = (nodes[table] != nodes[table[:, :1]]).any(axis=1)
        rows, places = np.unique(nodes[table[symbol_matters]], axis=0, return_inverse=True)
        nodes = nodes[table[:, 0]]
        nodes[symbol_matters] = len(delays) + places.ravel()
        delays += [delay] * len(rows)
        children.append(rows)
        roots.append(nodes[0])
    require(nodes == nodes[0], "the machine remembers more than the network's window holds")
    no_padding = np.zeros(0, np.int64)
    return DecisionDiagram(np.array(delays), np.vstack(children), np.array(roots), no_padding)
