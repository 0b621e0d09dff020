"""Settle a model's verdict on all strings of one length, where it reads only a window of symbols.

Branch and bound starts with every position of the window unknown, and fixes one position at a time
until the model's bounds on its score settle the verdict. The result is a tree of *cases*, which the
proof checker goes over again. Enumerating all windows is the full tree. The cost is exponential in
the length at worst, and small if few positions matter.

The verdict is also returned as a BDD. A symbol's *delay* is how many steps ago it was read, and it
has a BDD variable (a *tap*) for each of its bits, with the newest symbol and the lowest bit first.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.checker.windows import Cases
from dmmkit.data.strings import Strings
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.tables import branch_on
from dmmkit.models import answers
from dmmkit.models.bounds import verdicts
from dmmkit.models.computation import Computation
from dmmkit.models.computed import ComputedWindow
from dmmkit.models.protocols import Model
from dmmkit.models.windowed import UNKNOWN, WindowedModel, checked_bounds, checked_start
from dmmkit.support import progress
from dmmkit.support.budget import Budget, OutOfBudget

Windows = NDArray[np.int32]
"""A window in each row, oldest symbol first, as positions in the alphabet or `UNKNOWN`."""

_CHUNK_PLACES = 2**17
"""Symbols that go to the model in one call: enough to hide its overhead, in little memory."""
_MOST_BRANCHES = 2**26
"""A cap on the nodes of the tree, to bound memory however many seconds the user allows."""
_FEW_WINDOWS = 2**12
"""Up to this many windows are simply enumerated, since branching could save little."""
_TRIAL_SHARE = 1 / 16
"""Before more windows are enumerated, branching is tried with this share of their number. That is
enough for a network that ignores most positions, and wastes little otherwise."""
_PLACE_WORK = 20
"""The work, in about nanoseconds, of handling one position of one window, besides the model's."""
_ENUMERATING_SHARE = 1 / 16
"""Only this share of enumeration's work is charged, since it has a limit of its own."""


class _Split(NamedTuple):
    """Nodes of the search tree that were split, each into one child for each symbol."""

    nodes: NDArray[np.int64]
    delays: NDArray[np.int64]
    first_child: int


class _Branches(NamedTuple):
    """A finished search tree. Its root is node 0."""

    splits: list[_Split]
    verdicts: NDArray[np.int32]
    """The class at each node. It has a meaning only at the leaves."""


class CaseSearch:
    """The search for one model, which keeps a tree for each length that it has settled.

    If the model's weights are given as `network`, bounds are computed from them. Otherwise the
    model's own bounds are used. `method` is `enumerate`, `bound`, or `auto` to choose by size.
    """

    def __init__(
        self, model: Model, network: Computation | None, budget: Budget, method: str = "auto"
    ) -> None:
        self.model, self.network, self.budget, self.wanted = model, network, budget, method
        window = model if network is None else ComputedWindow(network)
        assert isinstance(window, WindowedModel)
        self.window, self.start = window, checked_start(window)
        self.depth, self.n_symbols = int(window.depth), len(model.alphabet)
        self.lengths = range(self.depth, -1, -1) if self.start is None else [self.depth]
        """The lengths to settle, longest first. A model with a start window pads every short string
        with it, so only full windows need settling."""
        self.trees: dict[int, _Branches | None] = {}
        """The tree for each settled length, or None where all windows are enumerated."""
        self.bounded = 0
        """How many windows, whole or partly known, have been bounded."""
        self._work = _PLACE_WORK * self.depth
        self._work += window.unrolled.work if isinstance(window, ComputedWindow) else 0
        # A node counts as at least 16 positions, however short its window is.
        self._max_nodes = limits.BRANCH_PLACES.value // max(self.depth, 16)
        if budget.work == math.inf:  # The user gave seconds instead.
            self._max_nodes = _MOST_BRANCHES

    @property
    def method(self) -> str:
        all_enumerated = self.trees and not any(self.trees.values())
        return "enumerate" if all_enumerated or self.wanted == "enumerate" else "bound"

    @property
    def basis(self) -> str:
        covered = f"all {limits.count_text(self.n_symbols**self.depth)} windows"
        if self.start is None:
            covered += " and all shorter strings"
        if self.method == "enumerate":
            return f"Enumerated {covered}."
        return f"Settled {covered} by {self.bounded:,} bounds."

    def settle(self, length: int) -> None:
        windows, tree = self.n_symbols**length, None
        if self.wanted == "bound" or (self.wanted == "auto" and windows > limits.WINDOWS.value):
            tree = self._branch(length, self._max_nodes - self.bounded)
        elif self.wanted == "auto" and windows > _FEW_WINDOWS:
            with suppress(OutOfBudget):
                tree = self._branch(length, windows * _TRIAL_SHARE)
        if tree is None:
            limits.WINDOWS.check(windows, "Enumerating needs {} windows, so use the method bound")
        self.trees[length] = tree

    def verdict(self, length: int) -> Bdd:
        """Settle one length, and return the BDD of the strings that an acceptor accepts."""
        self.settle(length)
        if tree := self.trees[length]:
            return self._tree_bdd(tree)
        found = []
        with progress.task("Enumerating windows", self.n_symbols**length) as task:
            for windows in all_windows(self.n_symbols, length):
                self.budget.spend(_ENUMERATING_SHARE * self._work * len(windows))
                found.append(self._answers(windows) == 1)
                task.done += len(windows)
        return table_bdd(np.concatenate(found), range(length), self.n_symbols)

    def cases(self) -> Cases:
        """Return all the trees as the checker's arrays.

        Each node has the delay that it splits on, or -1 at a leaf, and the first of its children.
        """
        parts: list[NDArray[np.int64]] = []  # Each has a row of delays and a row of first children.
        roots, n_symbols = [], self.n_symbols
        for length, tree in sorted(self.trees.items()):
            roots.append(sum(part.shape[1] for part in parts))
            if tree is None:  # All nodes of one level share their children.
                levels = np.append(0, np.arange(1, length + 1).repeat(n_symbols))
                part = np.array([length - 1 - levels, 1 + levels * n_symbols])
            else:
                part = np.full((2, len(tree.verdicts)), -1)
                for nodes, delays, first_child in tree.splits:
                    part[:, nodes] = delays, first_child + n_symbols * np.arange(len(nodes))
            part[1] += roots[-1]
            parts.append(part)
        delays, children = np.hstack(parts)
        return Cases(delays, np.where(delays < 0, 0, children), np.array(roots))

    def _branch(self, length: int, most: float) -> _Branches:
        """Branch and bound, depth first and a chunk at a time. Give up past `most` nodes."""
        stack = [(0, np.full((1, length), UNKNOWN, np.int32))]  # A first node, and its chunk.
        leaves, splits, n_nodes, step = [], [], 1, _chunk_rows(length)
        with progress.task("Bounding the model's output") as task:
            while stack:
                first, windows = stack.pop()
                found, loosest = self._verdicts(windows)
                leaves.append((first, found))
                rows = np.flatnonzero((found == UNKNOWN) & (windows == UNKNOWN).any(axis=1))
                if not rows.size:
                    continue
                places = _places_to_split(windows[rows], loosest[rows])
                children = windows[rows].repeat(self.n_symbols, axis=0)
                each = np.arange(len(children))
                children[each, places.repeat(self.n_symbols)] = each % self.n_symbols
                splits.append(_Split(first + rows, length - 1 - places, n_nodes))
                stack += [(n_nodes + at, children[at : at + step]) for at in each[::step].tolist()]
                n_nodes += len(children)
                task.note = f"({n_nodes:,} branches)"
                if n_nodes > most:
                    raise OutOfBudget
        results = np.empty(n_nodes, np.int32)
        for first, found in leaves:
            results[first : first + len(found)] = found
        return _Branches(splits, results)

    def _tree_bdd(self, tree: _Branches) -> Bdd:
        """Turn a tree into a BDD, from the leaves up. `results` are positions in `functions`."""
        functions, results = [bdd.constant(False), bdd.constant(True)], tree.verdicts.copy()
        known: dict[tuple[int, ...], int] = {}
        symbols = _symbols_of_bits(self.n_symbols).tolist()
        for nodes, delays, first_child in reversed(tree.splits):
            self.budget.spend()
            children = results[first_child:][: len(nodes) * self.n_symbols]
            keys = list(map(tuple, np.c_[delays, children.reshape(len(nodes), -1)].tolist()))
            for key in keys:
                if key not in known:
                    known[key], (delay, *child) = len(functions), key
                    functions.append(_multiplexer(delay, [functions[child[at]] for at in symbols]))
            results[nodes] = [known[key] for key in keys]
        return functions[results[0]]

    def _verdicts(self, windows: Windows) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Return each window's class or `UNKNOWN`, and the position that is best fixed next."""
        self.budget.spend(self._work * len(windows))
        self.bounded += len(windows)
        low, high, loosest = checked_bounds(self.window, windows)
        found = verdicts(low, high, self.network.signs if self.network else None).astype(np.int32)
        undecided = np.flatnonzero(found == UNKNOWN)
        tied = undecided[(windows[undecided] != UNKNOWN).all(axis=1)]
        if tied.size:  # These are too close to call, and the checker will say so.
            found[tied] = self._answers(windows[tied])
        return found, loosest

    def _answers(self, windows: Windows) -> NDArray[np.int32]:
        return answers.outputs(self.model, Strings.from_rows(windows, self.model.alphabet))


def _multiplexer(delay: int, options: list[Bdd]) -> Bdd:
    """Return the function that is `options[c]` when the bits of the symbol at a delay are `c`."""
    bits = len(options).bit_length() - 1
    for variable in range(delay * bits, (delay + 1) * bits):
        pairs = zip(options[::2], options[1::2], strict=True)
        options = [bdd.tap(variable).ite(high, low) for low, high in pairs]
    return options[0]


def _places_to_split(windows: Windows, wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    """Choose the position that the model wants if it is unknown, or else the newest unknown one."""
    last = windows.shape[1] - 1
    wanted, unknown = wanted.clip(0, last), windows == UNKNOWN
    newest = last - unknown[:, ::-1].argmax(axis=1)
    return np.where(unknown[np.arange(len(windows)), wanted], wanted, newest)


def _chunk_rows(length: int) -> int:
    return max(16, _CHUNK_PLACES // max(length, 1))


def symbol_bits(n_symbols: int) -> int:
    return max(1, (n_symbols - 1).bit_length())


def _symbols_of_bits(n_symbols: int) -> NDArray[np.int64]:
    """Return the symbol for each pattern of bits. Spare patterns repeat the last symbol."""
    return np.minimum(np.arange(1 << symbol_bits(n_symbols)), n_symbols - 1)


def all_windows(n_symbols: int, length: int) -> Iterator[Windows]:
    """Yield every window in counting order, in chunks that share their oldest symbols."""
    newer = min(length, 1)
    while newer < length and n_symbols ** (newer + 1) <= _chunk_rows(length):
        newer += 1
    tails = np.arange(n_symbols**newer)[:, None] // n_symbols ** np.arange(newer)[::-1] % n_symbols
    for head in np.ndindex(*[n_symbols] * (length - newer)):
        windows = np.empty((len(tails), length), np.int32)
        windows[:, : len(head)], windows[:, len(head) :] = head, tails
        yield windows


def table_bdd(accepted: NDArray[np.bool_], delays: Sequence[int], n_symbols: int) -> Bdd:
    """Turn a truth table into a BDD.

    The table has a verdict for each choice of the symbols at `delays`, which are in rising order.
    The symbol at the first delay varies fastest.
    """
    cells: NDArray[np.integer] = accepted.view(np.int8)  # Each is a position in `nodes`.
    nodes, bits = [bdd.constant(False), bdd.constant(True)], symbol_bits(n_symbols)
    for delay in delays:
        cells = cells.reshape(-1, n_symbols).take(_symbols_of_bits(n_symbols), axis=1).ravel()
        for variable in range(delay * bits, (delay + 1) * bits):
            cells, nodes = branch_on(variable, low=cells[::2], high=cells[1::2], nodes=nodes)
    return nodes[cells[0]]
