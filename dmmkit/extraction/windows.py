"""Extraction from a model that reads only a window: prove its verdicts, or else test a guess."""

from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError, LimitError, UsageError, unknown
from dmmkit.extraction.propose.window_machine import best_start, padded_verdicts, window_automaton
from dmmkit.extraction.propose.window_search import OutOfBudget, Search, all_windows, table_bdd
from dmmkit.extraction.prove.certify import Attempt, Certificate
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import predictions
from dmmkit.models.windowed import WindowedModel
from dmmkit.support import phrases
from dmmkit.support.budget import Budget

_METHODS = ("auto", "enumerate", "bound")
_ENUMERATING_SECONDS, _BOUNDING_SECONDS = 120, 10
_MOST_BRANCHES = 2**26  # For the sake of memory, however many seconds are given.
_FEW_WINDOWS = 2**12
_GUESS_WINDOWS = 2**12


@bdd.limited()
def propose_windowed(
    model: WindowedModel, budget: Budget, *, method: str = "auto", seed: int = 0
) -> tuple[Automaton | MappingFunction, str, Attempt]:
    seconds = None
    if method not in _METHODS:
        raise UsageError(unknown("method", method, _METHODS))
    start = _checked_start(model)
    depth, n_symbols = int(model.depth), len(model.alphabet)
    prover = _Prover(model, method, seconds)
    verdicts: list[Bdd] = []
    doubt = ""
    try:
        for length in range(depth, -1, -1) if start is None else [depth]:
            verdicts.insert(0, prover.verdict(length))
    except OutOfBudget:
        doubt = f"No proof: the budget ran out after bounding {prover.bounded:,} windows."
        verdicts = verdicts[-1:] or [_guess(model, seed)]
        start = start or (0,) * depth
    hints = list(prover.ties)
    if hints and not doubt:
        doubt = f"No proof: the score of {phrases.word_text(hints[0])} is within rounding of zero."

    learned: Automaton | MappingFunction
    if tuple(model.alphabet) != alphabets.BINARY:
        verdicts = verdicts if start is None else padded_verdicts(verdicts[-1], start, n_symbols)
        learned = window_automaton(verdicts, tuple(model.alphabet))
    elif start is not None:
        learned = _function(verdicts[-1], "".join(map(str, start)))
    else:
        window, exception = best_start(verdicts)
        learned = _function(verdicts[-1], window)
        try:
            learned = learned if exception is None else window_automaton(verdicts, alphabets.BINARY)
        except LimitError:
            hints.append(exception or "")
            doubt = "No start window fits all short strings, and their automaton is too large."
    if doubt:
        return learned, prover.method, Attempt(None, doubt, tuple(hints))
    return learned, prover.method, Attempt(Certificate(0), prover.basis(start is None))


class _Prover(Search):
    """A search that picks its method for each length, within one budget."""

    def __init__(self, model: WindowedModel, wanted: str, seconds: float | None) -> None:
        is_shallow = len(model.alphabet) ** int(model.depth) <= limits.WINDOWS.value
        usual = _ENUMERATING_SECONDS if is_shallow else _BOUNDING_SECONDS
        super().__init__(model, seconds or usual)
        self.wanted, self.used = wanted, set[str]()
        self.branches = (
            _MOST_BRANCHES if seconds else limits.BRANCH_PLACES.value // max(model.depth, 16)
        )

    def verdict(self, length: int) -> Bdd:
        windows = self.n_symbols**length
        if self.wanted == "bound" or (self.wanted == "auto" and windows > limits.WINDOWS.value):
            self.used.add("bound")
            return self.branch(length, self.branches - self.bounded)
        if self.wanted == "auto" and windows > _FEW_WINDOWS:
            with suppress(OutOfBudget):  # A network with idle taps needs far fewer branches.
                found = self.branch(length, windows // 16)
                self.used.add("bound")
                return found
        limits.WINDOWS.check(windows, "Enumerating needs {} windows, so use the method bound")
        self.used.add("enumerate")
        return self.enumerate(length)

    @property
    def method(self) -> str:
        return "bound" if "bound" in self.used else "enumerate"

    def basis(self, short_strings: bool) -> str:
        windows = limits.count_text(self.n_symbols**self.model.depth)
        covered = f"all {windows} windows{' and all shorter strings' * short_strings}"
        if self.method == "enumerate":
            return f"Enumerated {covered}, with a margin for rounding."
        return f"Settled {covered} by {self.bounded:,} bounds, with a margin for rounding."


def _checked_start(model: WindowedModel) -> tuple[int, ...] | None:
    depth, start = model.depth, model.start_window
    if not isinstance(depth, Integral) or depth < 0 or not len(model.alphabet):
        raise LearnerError("A windowed model needs an alphabet, and a depth of 0 or more.")
    limits.DEPTH.check(depth, "The model has depth {}")
    if start is None:
        return None
    if len(start) != depth or any(symbol not in range(len(model.alphabet)) for symbol in start):
        raise LearnerError(f"The model's start_window must be {depth} positions in its alphabet.")
    return tuple(map(int, start))


def _function(root: Bdd, start: str) -> MappingFunction:
    """The function on no more of the window than it needs."""
    function = MappingFunction.from_bdd(root, len(start), start)
    return function.with_window(max(function.order, min(len(start), 1)))


def _guess(model: WindowedModel, seed: int) -> Bdd:
    """The model's commonest verdict for each choice of the symbols that most often change it."""
    rng, depth, n_symbols = np.random.default_rng(seed), model.depth, len(model.alphabet)

    def ask(windows: Any) -> Any:
        return predictions(model, Strings.from_rows(windows, model.alphabet))

    windows = rng.integers(n_symbols, size=(min(max(2**26 // (depth + 1) ** 2, 16), 1024), depth))
    verdicts, changes = ask(windows), np.zeros(depth, np.int64)
    for delay in range(depth):
        changed = windows.copy()
        changed[:, -1 - delay] += rng.integers(1, max(n_symbols, 2), len(windows))
        changes[delay] = (ask(changed % n_symbols) != verdicts).sum()
    most = int(np.log(_GUESS_WINDOWS) / np.log(max(n_symbols, 2)))
    ranked = np.argsort(-changes, kind="stable")[:most]
    delays = np.sort(ranked[changes[ranked] > changes.max(initial=0) / 32])
    choices = np.vstack(list(all_windows(n_symbols, len(delays))))
    votes, rounds = np.zeros(len(choices), np.int64), 7
    for _ in range(rounds):
        windows = rng.integers(n_symbols, size=(len(choices), depth), dtype=np.int32)
        windows[:, -1 - delays[::-1]] = choices
        votes += ask(windows)
    return table_bdd(2 * votes > rounds, delays.tolist(), n_symbols)
