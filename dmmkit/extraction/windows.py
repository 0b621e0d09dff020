"""The machine of a model that reads only a window, with its certificate, or else a guess at it."""

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.errors import LimitError, UsageError
from dmmkit.extraction.propose.window_machine import best_start, padded_verdicts, window_automaton
from dmmkit.extraction.propose.window_search import CaseSearch, all_windows, table_bdd
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.certify import Attempt, certify_cases
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import kind_of, predictions
from dmmkit.models.computation import Computation
from dmmkit.models.protocols import Model
from dmmkit.models.windowed import WindowedModel
from dmmkit.support.budget import Budget, OutOfBudget

_GUESS_WINDOWS = 2**12


@bdd.limited()
def propose_windowed(
    model: WindowedModel, budget: Budget, *, method: str = "auto", seed: int = 0
) -> tuple[Automaton | MappingFunction, str, Attempt]:
    """The machine, the method that found it, and its proof or the doubt about it."""
    if kind_of(model) != "dfa":
        raise UsageError(f"The method {method} needs a model that accepts or rejects. Use lstar.")
    try:
        network = forms.shown_by(model)
    except forms.Unprovable:
        network = None
    search = CaseSearch(
        model, network if isinstance(network, Computation) else None, budget, method
    )
    start, verdicts, doubt = search.start, list[Bdd](), None
    try:
        for length in search.lengths:
            verdicts.insert(0, search.verdict(length))
    except OutOfBudget:
        count = f"{search.bounded:,} windows"
        doubt = Attempt(None, f"No proof: the budget ran out after bounding {count}.")
        verdicts = verdicts[-1:] or [_guess(model, search.depth, seed)]
        start = start or (0,) * search.depth

    learned: Automaton | MappingFunction
    if tuple(model.alphabet) != alphabets.BINARY:
        if start is not None:
            verdicts = padded_verdicts(verdicts[-1], start, search.n_symbols)
        learned = window_automaton(verdicts, tuple(model.alphabet))
    elif start is not None:
        learned = _function(verdicts[-1], "".join(map(str, start)))
    else:
        window, exception = best_start(verdicts)
        learned = _function(verdicts[-1], window)
        try:
            learned = learned if exception is None else window_automaton(verdicts, alphabets.BINARY)
        except LimitError:
            reason = "No start window fits all short strings, and their automaton is too large."
            doubt = Attempt(None, reason, (exception or "",))
    try:
        return learned, search.method, doubt or certify_cases(search, learned)
    except LimitError as error:
        return learned, search.method, Attempt(None, f"No proof. {error}")


def _function(root: Bdd, start: str) -> MappingFunction:
    """The function on no more of the window than it needs."""
    function = MappingFunction.from_bdd(root, len(start), start)
    return function.with_window(max(function.order, min(len(start), 1)))


def _guess(model: Model, depth: int, seed: int) -> Bdd:
    """The model's commonest verdict for each choice of the symbols that most often change it."""
    rng, n_symbols = np.random.default_rng(seed), len(model.alphabet)

    def ask(windows: NDArray[np.integer]) -> NDArray[np.bool_]:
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
