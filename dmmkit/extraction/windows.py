"""Read off the machine of an acceptor that sees only a *window*: the last `depth` symbols.

`CaseSearch` settles the model's verdict on every window, as a BDD. That takes time exponential in
the depth at worst, and far less if few symbols matter. Strings shorter than the window either act
as though a fixed *start window* preceded them, or need a BDD for each length.

Over 0 and 1, with a start window, the result is a `MappingFunction`. Otherwise it is an automaton.
The settled cases are then checked as a proof. If the budget runs out first, the result is a guess
from sampled windows, with no proof.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.errors import LimitError, UsageError
from dmmkit.extraction.judge import Hypothesis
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
"""The most rows in a guess's truth table. It limits how many positions the guess can depend on."""
_GUESS_VOTES = 7
"""Random windows that vote on each row of that table. The count is odd, to avoid ties."""
_LEAST_INFLUENCE = 1 / 32
"""A guess ignores a position that changes the verdict less often, relative to the strongest."""


@bdd.limited()
def propose_windowed(
    model: WindowedModel, budget: Budget, *, method: str = "auto", seed: int = 0
) -> Hypothesis:
    """Return the model's machine, with its proof or the reason that there is none."""
    if kind_of(model) != "dfa":
        raise UsageError(f"The method {method} needs a model that accepts or rejects. Use lstar.")
    try:
        shown = forms.shown_by(model)
    except forms.Unprovable:
        shown = None
    search = CaseSearch(model, shown if isinstance(shown, Computation) else None, budget, method)
    start, failure = search.start, None  # `start` is the model's own start window, if it has one.
    verdicts: list[Bdd] = []  # One for each length that needs its own, shortest first.
    try:
        for length in search.lengths:
            verdicts.insert(0, search.verdict(length))
    except OutOfBudget:
        count = f"{search.bounded:,} windows"
        failure = Attempt(None, f"No proof: the budget ran out after bounding {count}.")
        # Keep only the verdict on full windows, or guess it if the search did not get that far.
        verdicts = verdicts[-1:] or [_guess(model, search.depth, seed)]
        start = start or (0,) * search.depth

    machine: Machine
    if tuple(model.alphabet) != alphabets.BINARY:
        if start is not None:
            verdicts = padded_verdicts(verdicts[-1], start, search.n_symbols)
        machine = window_automaton(verdicts, tuple(model.alphabet))
    elif start is not None:
        machine = _function(verdicts[-1], "".join(map(str, start)))
    else:
        window, wrong_word = best_start(verdicts)
        machine = _function(verdicts[-1], window)
        if wrong_word is not None:
            try:
                machine = window_automaton(verdicts, alphabets.BINARY)
            except LimitError:
                reason = "No start window fits all short strings, and their automaton is too large."
                failure = Attempt(None, reason, (wrong_word,))
    try:
        attempt = failure or certify_cases(search, machine)
    except LimitError as error:
        attempt = Attempt(None, f"No proof. {error}")
    return Hypothesis(machine, search.method, attempt)


def _function(root: Bdd, start: str) -> MappingFunction:
    """Return the BDD as a function, with its window cut to the inputs that it depends on."""
    function = MappingFunction.from_bdd(root, len(start), start)
    return function.with_window(max(function.order, min(len(start), 1)))


def _guess(model: Model, depth: int, seed: int) -> Bdd:
    """Find the positions that most often change the verdict, and tabulate the verdict on those."""
    rng, n_symbols = np.random.default_rng(seed), len(model.alphabet)

    def ask(windows: NDArray[np.integer]) -> NDArray[np.bool_]:
        return predictions(model, Strings.from_rows(windows, model.alphabet))

    # Each window is asked once for each position, so deep ones must be few.
    n_windows = np.clip(2**26 // (depth + 1) ** 2, 16, 1024)
    windows = rng.integers(n_symbols, size=(n_windows, depth))
    verdicts, changes = ask(windows), np.zeros(depth, np.int64)
    for delay in range(depth):
        changed = windows.copy()
        changed[:, -1 - delay] += rng.integers(1, max(n_symbols, 2), len(windows))
        changes[delay] = (ask(changed % n_symbols) != verdicts).sum()
    n_positions = int(np.log(_GUESS_WINDOWS) / np.log(max(n_symbols, 2)))
    ranked = np.argsort(-changes, kind="stable")[:n_positions]
    delays = np.sort(ranked[changes[ranked] > changes.max(initial=0) * _LEAST_INFLUENCE])
    choices = np.vstack(list(all_windows(n_symbols, len(delays))))
    votes = np.zeros(len(choices), np.int64)
    for _ in range(_GUESS_VOTES):
        windows = rng.integers(n_symbols, size=(len(choices), depth), dtype=np.int32)
        windows[:, -1 - delays[::-1]] = choices
        votes += ask(windows)
    return table_bdd(2 * votes > _GUESS_VOTES, delays.tolist(), n_symbols)
