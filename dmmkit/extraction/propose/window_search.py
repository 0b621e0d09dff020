"""A windowed model's verdict on all strings of one length, as a BDD.

Enumeration bounds the score of every window. Branch and bound starts with all places unknown and
fixes one at a time, until the bounds lie on one side of zero. Both take a verdict from bounds and
never from a rounded score, so each leaf is proved, but for the ties that they record.

A symbol is written in as many BDD variables as it needs, newest symbol and lowest bit first.
"""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.alphabets import Word
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.tables import branch_on
from dmmkit.models.answers import predictions
from dmmkit.models.windowed import UNKNOWN, WindowedModel
from dmmkit.support import progress

Windows = NDArray[np.int32]
_OPEN = -1
_CHUNK_PLACES = 2**17
_KEPT_TIES = 16


class OutOfBudget(Exception):
    pass


class _Split(NamedTuple):
    """Nodes of the search tree that were split, each into one child for each symbol."""

    nodes: NDArray[np.int64]
    delays: NDArray[np.int64]
    first_child: int


class Search:
    def __init__(self, model: WindowedModel, seconds: float) -> None:
        self.model, self.n_symbols = model, len(model.alphabet)
        self.bits = symbol_bits(self.n_symbols)
        self.end = time.monotonic() + seconds
        self.bounded = 0
        """How many windows, whole or partly known, have been bounded."""
        self.ties: list[Word] = []
        """Some strings whose scores are too near zero for a proof. `predict` decided them."""

    def enumerate(self, length: int) -> Bdd:
        verdicts = []
        with progress.task("Enumerating windows", self.n_symbols**length) as task:
            for windows in all_windows(self.n_symbols, length):
                verdicts.append(self._verdicts(windows)[0].astype(bool))
                task.done += len(windows)
        return table_bdd(np.concatenate(verdicts), range(length), self.n_symbols)

    def branch(self, length: int, most: float) -> Bdd:
        """Depth first, a chunk of nodes at a time, bounding at most `most` of them."""
        stack = [(0, np.full((1, length), UNKNOWN, np.int32))]
        leaves, splits, n_nodes, step = [], [], 1, _chunk_rows(length)
        with progress.task("Bounding the model's output") as task:
            while stack:
                first, windows = stack.pop()
                verdicts, loosest = self._verdicts(windows)
                leaves.append((first, verdicts))
                rows = np.flatnonzero(verdicts == _OPEN)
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
        for first, verdicts in leaves:
            results[first : first + len(verdicts)] = verdicts
        return self._joined(splits, results)

    def _joined(self, splits: list[_Split], results: NDArray[np.int32]) -> Bdd:
        """Fold the tree from its leaves up. `results` holds positions in a list of BDDs."""
        functions = [bdd.constant(False), bdd.constant(True)]
        known: dict[tuple[int, ...], int] = {}
        for nodes, delays, first_child in reversed(splits):
            self._check_time()
            children = results[first_child:][: len(nodes) * self.n_symbols]
            keys = list(map(tuple, np.c_[delays, children.reshape(len(nodes), -1)].tolist()))
            for key in keys:
                if key not in known:
                    known[key] = len(functions)
                    functions.append(self._chosen(key[0], [functions[child] for child in key[1:]]))
            results[nodes] = [known[key] for key in keys]
        return functions[results[0]]

    def _chosen(self, delay: int, options: list[Bdd]) -> Bdd:
        """The function that is `options[s]` when the symbol at a delay is `s`."""
        options = [options[symbol] for symbol in self._code_symbols]
        for variable in range(delay * self.bits, (delay + 1) * self.bits):
            pairs = zip(options[::2], options[1::2], strict=True)
            options = [bdd.tap(variable).ite(high, low) for low, high in pairs]
        return options[0]

    @cached_property
    def _code_symbols(self) -> list[int]:
        return code_symbols(self.n_symbols).tolist()

    def _verdicts(self, windows: Windows) -> tuple[NDArray[np.int8], NDArray[Any]]:
        """For each window 0, 1 or `_OPEN`, and the place at which the model would split it."""
        self._check_time()
        self.bounded += len(windows)
        low, high, loosest = _checked_bounds(self.model, windows)
        verdicts = np.where(low > 0, 1, np.where(high <= 0, 0, _OPEN)).astype(np.int8)
        undecided = np.flatnonzero(verdicts == _OPEN)
        tied = undecided[(windows[undecided] != UNKNOWN).all(axis=1)]
        if tied.size:
            strings = Strings.from_rows(windows[tied], self.model.alphabet)
            verdicts[tied] = predictions(self.model, strings)
            self.ties += strings[: _KEPT_TIES - len(self.ties)]
        return verdicts, loosest

    def _check_time(self) -> None:
        if time.monotonic() > self.end:
            raise OutOfBudget


def _checked_bounds(model: WindowedModel, windows: Windows) -> list[NDArray[Any]]:
    low, high, *rest = model.window_bounds(windows.copy())
    loosest = rest[0] if rest and rest[0] is not None else np.zeros(len(windows), np.int64)
    arrays = [np.asarray(low), np.asarray(high), np.asarray(loosest).astype(np.int64)]
    if any(array.shape != (len(windows),) for array in arrays) or (arrays[0] > arrays[1]).any():
        raise LearnerError("The model's window_bounds must give one range, low to high, a window.")
    return arrays


def _places_to_split(windows: Windows, wanted: NDArray[Any]) -> NDArray[np.int64]:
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


def table_bdd(verdicts: NDArray[np.bool_], delays: Sequence[int], n_symbols: int) -> Bdd:
    """From a verdict on each choice of symbols at some rising delays, the first varying fastest."""
    codes: NDArray[Any] = verdicts.view(np.int8)
    nodes, bits = [bdd.constant(False), bdd.constant(True)], symbol_bits(n_symbols)
    for delay in delays:
        codes = codes.reshape(-1, n_symbols).take(code_symbols(n_symbols), axis=1).ravel()
        for variable in range(delay * bits, (delay + 1) * bits):
            codes, nodes = branch_on(variable, codes[::2], codes[1::2], nodes)
    return nodes[codes[0]]
