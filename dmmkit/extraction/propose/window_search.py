"""A window model's verdict on all strings of one length: as a tree of cases, and as a BDD.

Branch and bound starts with all places unknown and fixes one at a time, until the bounds settle
the verdict. Enumeration is the full tree. The checker then goes over the cases again.

A symbol is written in as many BDD variables as it needs, newest symbol and lowest bit first.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.data.strings import Strings
from dmmkit.extraction.prove.checker.windows import Cases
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
_CHUNK_PLACES = 2**17
_MOST_BRANCHES = 2**26  # For the sake of memory, however many seconds are given.
_FEW_WINDOWS = 2**12
_IDLE_SHARE = 1 / 16
"""Before enumerating, branching is tried this far: a network with idle taps needs no more."""
_PLACE_WORK, _ENUMERATING_SHARE = 20, 1 / 16
"""Enumerating is sure to end, and has a limit of its own, so little of its work is counted."""


class _Split(NamedTuple):
    """Nodes of the search tree that were split, each into one child for each symbol."""

    nodes: NDArray[np.int64]
    delays: NDArray[np.int64]
    first_child: int


class _Branches(NamedTuple):
    splits: list[_Split]
    verdicts: NDArray[np.int32]
    """For each node. Only the leaves' count."""


class CaseSearch:
    def __init__(
        self, model: Model, network: Computation | None, budget: Budget, method: str = "auto"
    ) -> None:
        self.model, self.network, self.budget, self.wanted = model, network, budget, method
        window = model if network is None else ComputedWindow(network)
        assert isinstance(window, WindowedModel)
        self.window, self.start = window, checked_start(window)
        self.depth, self.n_symbols = int(window.depth), len(model.alphabet)
        self.lengths = range(self.depth, -1, -1) if self.start is None else [self.depth]
        """Those that need cases of their own, longest first."""
        self.trees: dict[int, _Branches | None] = {}
        """By length. None is the full tree."""
        self.bounded = 0
        """How many windows, whole or partly known, have been bounded."""
        self._work = _PLACE_WORK * self.depth
        self._work += window.unrolled.work if isinstance(window, ComputedWindow) else 0
        self._branches = limits.BRANCH_PLACES.value // max(self.depth, 16)
        if budget.work == math.inf:
            self._branches = _MOST_BRANCHES

    @property
    def method(self) -> str:
        listed = self.trees and not any(self.trees.values())
        return "enumerate" if listed or self.wanted == "enumerate" else "bound"

    @property
    def basis(self) -> str:
        windows = limits.count_text(self.n_symbols**self.depth)
        covered = f"all {windows} windows{' and all shorter strings' * (self.start is None)}"
        if self.method == "enumerate":
            return f"Enumerated {covered}."
        return f"Settled {covered} by {self.bounded:,} bounds."

    def settle(self, length: int) -> None:
        """Find the cases for strings of one length, by the method that suits."""
        windows, tree = self.n_symbols**length, None
        if self.wanted == "bound" or (self.wanted == "auto" and windows > limits.WINDOWS.value):
            tree = self._branch(length, self._branches - self.bounded)
        elif self.wanted == "auto" and windows > _FEW_WINDOWS:
            with suppress(OutOfBudget):
                tree = self._branch(length, windows * _IDLE_SHARE)
        if tree is None:
            limits.WINDOWS.check(windows, "Enumerating needs {} windows, so use the method bound")
        self.trees[length] = tree

    def verdict(self, length: int) -> Bdd:
        """For a model that accepts or rejects."""
        self.settle(length)
        if tree := self.trees[length]:
            return self._joined(tree)
        found = []
        with progress.task("Enumerating windows", self.n_symbols**length) as task:
            for windows in all_windows(self.n_symbols, length):
                self.budget.spend(_ENUMERATING_SHARE * self._work * len(windows))
                found.append(self._answers(windows) == 1)
                task.done += len(windows)
        return table_bdd(np.concatenate(found), range(length), self.n_symbols)

    def cases(self) -> Cases:
        parts, roots, count = list[NDArray[np.int64]](), [], self.n_symbols
        for length, tree in sorted(self.trees.items()):
            roots.append(sum(part.shape[1] for part in parts))
            if tree is None:  # All nodes of one level share their children.
                levels = np.append(0, np.arange(1, length + 1).repeat(count))
                part = np.array([length - 1 - levels, 1 + levels * count])
            else:
                part = np.full((2, len(tree.verdicts)), -1)
                for nodes, delays, first in tree.splits:
                    part[:, nodes] = delays, first + count * np.arange(len(nodes))
            part[1] += roots[-1]
            parts.append(part)
        delays, children = np.hstack(parts)
        return Cases(delays, np.where(delays < 0, 0, children), np.array(roots))

    def _branch(self, length: int, most: float) -> _Branches:
        """Depth first, a chunk of nodes at a time, bounding at most `most` of them."""
        stack = [(0, np.full((1, length), UNKNOWN, np.int32))]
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

    def _joined(self, tree: _Branches) -> Bdd:
        """Fold the tree from its leaves up. `results` holds positions in a list of BDDs."""
        functions, results = [bdd.constant(False), bdd.constant(True)], tree.verdicts.copy()
        known: dict[tuple[int, ...], int] = {}
        spelled = code_symbols(self.n_symbols).tolist()
        for nodes, delays, first_child in reversed(tree.splits):
            self.budget.spend()
            children = results[first_child:][: len(nodes) * self.n_symbols]
            keys = list(map(tuple, np.c_[delays, children.reshape(len(nodes), -1)].tolist()))
            for key in keys:
                if key not in known:
                    known[key] = len(functions)
                    functions.append(_chosen(key[0], [functions[key[1 + s]] for s in spelled]))
            results[nodes] = [known[key] for key in keys]
        return functions[results[0]]

    def _verdicts(self, windows: Windows) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """For each window a class or `UNKNOWN`, and the place at which the model would split it."""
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


def _chosen(delay: int, options: list[Bdd]) -> Bdd:
    """The function that is `options[c]` when the symbol at a delay has the code `c`."""
    bits = len(options).bit_length() - 1
    for variable in range(delay * bits, (delay + 1) * bits):
        pairs = zip(options[::2], options[1::2], strict=True)
        options = [bdd.tap(variable).ite(high, low) for low, high in pairs]
    return options[0]


def _places_to_split(windows: Windows, wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    """The model's choice if that place is unknown, and otherwise the newest that is."""
    last = windows.shape[1] - 1
    wanted, unknown = wanted.clip(0, last), windows == UNKNOWN
    newest = last - unknown[:, ::-1].argmax(axis=1)
    return np.where(unknown[np.arange(len(windows)), wanted], wanted, newest)


def _chunk_rows(length: int) -> int:
    return max(16, _CHUNK_PLACES // max(length, 1))


def symbol_bits(n_symbols: int) -> int:
    return max(1, (n_symbols - 1).bit_length())


def code_symbols(n_symbols: int) -> NDArray[np.int64]:
    """The symbol that each pattern of bits stands for. Spare patterns repeat the last symbol."""
    return np.minimum(np.arange(1 << symbol_bits(n_symbols)), n_symbols - 1)


def all_windows(n_symbols: int, length: int) -> Iterator[Windows]:
    """Every window in counting order, in chunks that share their oldest symbols."""
    newer = min(length, 1)
    while newer < length and n_symbols ** (newer + 1) <= _chunk_rows(length):
        newer += 1
    tails = np.arange(n_symbols**newer)[:, None] // n_symbols ** np.arange(newer)[::-1] % n_symbols
    for head in np.ndindex(*[n_symbols] * (length - newer)):
        windows = np.empty((len(tails), length), np.int32)
        windows[:, : len(head)], windows[:, len(head) :] = head, tails
        yield windows


def table_bdd(accepted: NDArray[np.bool_], delays: Sequence[int], n_symbols: int) -> Bdd:
    """From a verdict on each choice of symbols at some rising delays, the first varying fastest."""
    codes: NDArray[np.integer] = accepted.view(np.int8)
    nodes, bits = [bdd.constant(False), bdd.constant(True)], symbol_bits(n_symbols)
    for delay in delays:
        codes = codes.reshape(-1, n_symbols).take(code_symbols(n_symbols), axis=1).ravel()
        for variable in range(delay * bits, (delay + 1) * bits):
            codes, nodes = branch_on(variable, codes[::2], codes[1::2], nodes)
    return nodes[codes[0]]
