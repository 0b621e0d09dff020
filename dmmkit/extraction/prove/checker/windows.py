"""A window network: a tree of cases that covers every string, each settled by intervals."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .claims import FREE, Bounds, MooreTable, Refusal, Spend, Whole, require, settled
from .intervals import DOUBLE, SINGLE, interval

if TYPE_CHECKING:
    from dmmkit.models.computation import Computation

_CHUNK, _DEEPEST = 2**17, 2**20


class DecisionDiagram(NamedTuple):
    """A machine as a function of its last symbols, one node asking for the symbol at one delay."""

    delays: Whole
    """For a leaf, -1."""
    children: Whole
    """For each symbol an earlier node. A leaf holds its output here."""
    roots: Whole
    """For each length of string. The last serves all greater lengths."""
    padding: Whole
    """The symbols before the string, newest first. Past its end they are 0."""


class Wiring(NamedTuple):
    """What each place of a window holds, oldest first: the inputs, then the outputs, then 1.

    If each output's network equals its function on every window, then by induction on time the
    networks and the functions, wired alike, feed back the same values and give the same outputs.
    """

    signals: Whole
    delays: Whole

    def check(self, n_inputs: int, n_outputs: int, depth: int) -> None:
        require(
            self.signals.shape == self.delays.shape == (len(self.delays),), "wires are malformed"
        )
        require(depth <= len(self.delays), "a function reads a place that has no wire")
        require((self.signals >= 0) & (self.signals <= n_inputs + n_outputs), "no such signal")
        require(self.delays >= (self.signals >= n_inputs), "a signal is fed back with no delay")


class Cases(NamedTuple):
    """Trees that split on the symbol at a delay. A node's children are later, and consecutive."""

    delays: Whole
    """For a leaf, -1."""
    children: Whole
    roots: Whole
    """For each length of string. The last serves all greater lengths."""


def _diagram(machine: MooreTable, depth: int) -> DecisionDiagram:
    """Level n has a node for each state, which gives the output n symbols on. Equals are merged."""
    table, count = machine.transitions, machine.transitions.shape[1]
    outputs, nodes = np.unique(machine.outputs, return_inverse=True)
    delays, children, roots = [-1] * len(outputs), [outputs[:, None].repeat(count, 1)], [nodes[0]]
    for delay in range(depth):
        asks = (nodes[table] != nodes[table[:, :1]]).any(axis=1)
        rows, places = np.unique(nodes[table[asks]], axis=0, return_inverse=True)
        nodes = nodes[table[:, 0]]
        nodes[asks] = len(delays) + places.ravel()
        delays += [delay] * len(rows)
        children.append(rows)
        roots.append(nodes[0])
    require(nodes == nodes[0], "the machine remembers more than the network's window holds")
    return DecisionDiagram(np.array(delays), np.vstack(children), np.array(roots), nodes[:0])


def _filled(padding: Whole, width: int, length: int) -> Whole:
    """The window, newest first, of any string of this length."""
    return np.concatenate([np.full(length, FREE), padding, np.zeros(width, np.int64)])[:width]


class Window(NamedTuple):
    """A model whose scores on a string are fixed by its last `depth` symbols and its length."""

    depth: int
    n_symbols: int
    padding: Whole
    padded: bool
    """Whether a short string acts as though the padding were part of it."""
    scores: Callable[[Whole, int], Bounds]
    """Bounds for strings of a length, from their windows: newest first, and partly `FREE`."""
    signs: NDArray[np.bool_] | None = None
    width: int = 1
    """About how many numbers one window takes, which bears only on memory and the work counted."""


def _needed(network: "Computation") -> list[Whole]:
    """For each operation, the delays at which its result bears on the scores."""
    needed = [np.zeros(1, np.int64)]
    for place, operation in reversed(list(enumerate(network.output.operations))[1:]):
        require(operation.sources == (place - 1,), "a window network must be a chain")
        taps = operation.arrays[0] if operation.operator == "delay" else np.zeros(1)
        require((taps >= 0) & (taps < _DEEPEST), "a delay is out of range")
        require(len(needed[0]) * taps.size < _DEEPEST * 64, "the network is too large")
        needed.insert(0, np.unique(needed[0][:, None] + taps.astype(np.int64)))
    return needed


def _scores(network: "Computation", needed: list[Whole], windows: Whole, length: int) -> Bounds:
    lookup, *operations = network.output.operations
    unit, every = DOUBLE if network.double else SINGLE, np.arange(len(network.alphabet))
    low, high, _ = interval(lookup, [], every, unit)
    symbols = windows[:, needed[0]]  # FREE picks the row that is added.
    low, high = np.vstack([low, low.min(0)])[symbols], np.vstack([high, high.max(0)])[symbols]
    for operation, before, after in zip(operations, needed, needed[1:], strict=False):
        if operation.operator != "delay":
            require(all(array.ndim == 2 for array in operation.arrays), "weights must be matrices")
            low, high, _ = interval(operation, [(low, high)], symbols, unit)
            continue
        taps, *line = operation.arrays
        if line:
            early = before >= length
            low[:, early] = high[:, early] = line[0].take(before[early] - length, 0, mode="clip")
        length = max(length, 1)  # Above the inputs, even the empty string gives a present value.
        reads = np.searchsorted(before, after[:, None] + taps.astype(np.int64))
        shape = len(windows), len(after), len(taps) * low.shape[2]
        low, high = low[:, reads].reshape(shape), high[:, reads].reshape(shape)
    return low[:, 0], high[:, 0]


def window_of(network: "Computation") -> Window:
    program, needed = network.output, _needed(network)
    chain = (program.inputs, program.results) == (0, (len(needed) - 1,))
    require(network.step is None and chain, "a window network must be a chain")
    steps = list(zip(program.operations, needed, strict=True))
    return Window(
        1 + int(needed[0].max()),
        len(network.alphabet),
        np.array(network.padding, np.int64),
        not any(each.operator == "delay" and len(each.arrays) > 1 for each, _ in steps),
        lambda windows, length: _scores(network, needed, windows, length),
        network.signs,
        max(len(delays) * max(a.shape) for each, delays in steps for a in each.arrays),
    )


def _outputs(diagram: DecisionDiagram, root: int, windows: Whole, spend: Spend) -> list[Whole]:
    """Each row, as often as there are outputs that its windows reach, and those outputs."""
    count, n_symbols = diagram.children.shape
    rows, nodes, found = np.arange(len(windows)), np.full(len(windows), root), []
    while len(rows):
        spend(len(rows))
        if (leaves := diagram.delays[nodes] < 0).any():
            found.append((rows[leaves], diagram.children[nodes[leaves], 0]))
            rows, nodes = rows[~leaves], nodes[~leaves]
        symbols = windows[rows, diagram.delays[nodes]]
        if (free := symbols == FREE).any():
            options = np.where(free[:, None], np.arange(n_symbols), symbols[:, None])
            pairs = rows[:, None] * count + diagram.children[nodes[:, None], options]
            rows, nodes = np.divmod(np.unique(pairs), count)
        else:
            nodes = diagram.children[nodes, symbols]
    return [np.concatenate(column) for column in zip(*found, strict=True)]


@np.errstate(all="ignore")
def check_cases(
    model: Window, machine: MooreTable | DecisionDiagram, cases: Cases, spend: Spend
) -> None:
    count = model.n_symbols
    if isinstance(machine, MooreTable):
        machine = _diagram(machine.checked(count), model.depth)
    lists = *cases, machine.delays, machine.roots, machine.padding
    require(all(each.ndim == 1 for each in lists), "the cases or the machine are malformed")
    asks, below = machine.delays >= 0, machine.children
    earlier = (below >= 0) & (below < np.arange(len(asks))[:, None])
    require(below.shape[1] == count and earlier[asks], "the machine's diagram is malformed")
    later = cases.children > np.arange(len(cases.delays))
    require(later[cases.delays >= 0], "a tree of cases is endless")
    deepest = 1 + max(machine.delays.max(), cases.delays.max())
    depth = int(max(model.depth, deepest, len(machine.roots) - 1))
    require(depth < _DEEPEST, "the window is too deep")
    own, other = (_filled(each.padding, depth, 0) for each in (model, machine))
    require(
        (np.minimum(own, other) >= 0) & (np.maximum(own, other) < count), "a padding is malformed"
    )
    alike = model.padded and len(machine.roots) == 1 and (own == other).all()
    size = 1 + _CHUNK // max(model.width, depth)
    for length in [depth] if alike else range(depth, -1, -1):
        root = cases.roots.take([length], mode="clip")
        stack = [(_filled(own, depth, length)[None], root)]
        while stack:
            windows, nodes = stack.pop()
            spend(len(nodes) * depth)
            leaves = cases.delays[nodes] < 0
            if leaves.any():
                spend(leaves.sum() * model.width)
                ended = windows[leaves]
                low, high = model.scores(ended, length)
                ended[:, length:] = other[: depth - length]
                rows, wanted = _outputs(
                    machine, int(machine.roots.take(length, mode="clip")), ended, spend
                )
                for row in rows[~settled((low[rows], high[rows]), wanted, model.signs)][:1]:
                    word = np.maximum(ended[row, :length], 0)[::-1].tolist()
                    raise Refusal("an output may differ from the machine's", word)
            windows, nodes = windows[~leaves], nodes[~leaves]
            held = windows[np.arange(len(nodes)), cases.delays[nodes]][:, None]
            rows, symbols = np.nonzero((held == FREE) | (held == np.arange(count)))
            windows, nodes = windows[rows], nodes[rows]
            windows[np.arange(len(rows)), cases.delays[nodes]] = symbols
            nodes = cases.children[nodes] + symbols
            stack += [(windows[at:][:size], nodes[at:][:size]) for at in range(0, len(rows), size)]
