"""Read off the machine of an acceptor that sees only a *window*: the last `depth` symbols.

`CaseSearch` settles the model's verdict on every window, as a BDD. That takes time exponential in
the depth at worst, and far less if few symbols matter. Strings shorter than the window either act
as though a fixed *start window* preceded them, or need a BDD for each length.

Over 0 and 1, with a start window, the result is a `MappingFunction`. Otherwise it is an automaton.
The settled cases are then checked as a proof. If the budget runs out first, the result is a guess
from sampled windows, with no proof.

A *wired* model has such an acceptor for each output bit, whose window holds past inputs and
outputs, called *wires*. Each is extracted separately, and the functions are connected to the same
wires. If every function is proved, so is the circuit, since the two feed back the same values.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import Machine
from dmmkit.checker.claims import Refusal
from dmmkit.checker.windows import Wiring
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError, LimitError, UsageError
from dmmkit.extraction.judge import Hypothesis
from dmmkit.extraction.propose.window_machine import best_start, padded_verdicts, window_automaton
from dmmkit.extraction.propose.window_search import CaseSearch, all_windows, table_bdd
from dmmkit.extraction.prove import forms
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.extraction.prove.certify import Attempt, certify_cases
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import classes_of, kind_of, predictions
from dmmkit.models.computation import Computation
from dmmkit.models.protocols import Model
from dmmkit.models.windowed import WindowedModel
from dmmkit.models.wired import WiredModel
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
        weights = forms.weights_or_table(model)
    except forms.Unprovable:
        weights = None
    network = weights if isinstance(weights, Computation) else None
    search = CaseSearch(model, network, budget, method)
    start, failure = search.start, None  # `start` is the model's own start window, if it has one.
    verdicts: list[Bdd] = []  # One for each length that needs its own, shortest first.
    try:
        for length in search.lengths:  # The longest comes first.
            verdicts.insert(0, search.verdict(length))
    except OutOfBudget:
        count = f"{search.bounded:,} windows"
        failure = Attempt(f"No proof: the budget ran out after bounding {count}.")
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
        window, wrong_word = best_start(verdicts)  # The word is None if the window fits all.
        machine = _function(verdicts[-1], window)
        if wrong_word is not None:
            try:
                machine = window_automaton(verdicts, alphabets.BINARY)
            except LimitError:
                reason = "No start window fits all short strings, and their automaton is too large."
                failure = Attempt(reason, suspects=(wrong_word,))
    try:
        attempt = failure or certify_cases(search, machine)
    except LimitError as error:
        attempt = Attempt(f"No proof. {error}")
    return Hypothesis(machine, search.method, attempt)


def propose_wired(model: WiredModel, budget: Budget, seed: int) -> Hypothesis:
    """Return the model's circuit, with its proof or the reason that there is none."""
    parts = [propose_windowed(network, budget, seed=seed) for network in model.networks]
    functions = [each for part in parts if (each := part.machine.as_function()) is not None]
    if len(functions) < len(parts):
        raise LearnerError("A wired model's networks must read 0 and 1, after a start window.")
    method, attempts = parts[0].method, [part.attempt for part in parts if part.attempt]
    signals, delays = np.array(model.wires, np.int64).T
    wiring, n_inputs = Wiring(signals, delays), len(model.alphabet[0])  # Symbols are bit strings.
    try:
        wiring.check(n_inputs, n_outputs=len(parts), depth=max(each.order for each in functions))
    except Refusal as refusal:
        raise LearnerError(f"The model is wired wrongly: {refusal}.") from None
    circuit = forms.wired_circuit(n_inputs, wiring, functions)
    for attempt in attempts:  # A certificate with no `model` has no weights to check.
        if attempt.certificate is None or attempt.certificate.model is None:
            return Hypothesis(circuit, method, Attempt(f"One output has no proof. {attempt.basis}"))
    proofs = tuple(attempt.certificate for attempt in attempts if attempt.certificate)
    alphabet, classes = tuple(model.alphabet), classes_of(model)
    certificate = Certificate(alphabet, classes, model=None, machine=wiring, invariant=proofs)
    certificate.check()
    basis = (
        "Each output's network gives its equation's value on every window, with a margin for "
        "rounding, and so the same values are fed back."
    )
    return Hypothesis(circuit, method, Attempt(basis, certificate))


def _function(root: Bdd, start: str) -> MappingFunction:
    """Return the BDD as a function, with its window cut to its `order`: the part that matters."""
    function = MappingFunction.from_bdd(root, depth=len(start), start=start)
    return function.with_window(max(function.order, min(len(start), 1)))


def _guess(model: Model, depth: int, seed: int) -> Bdd:
    """Find the positions that most often change the verdict, and tabulate the verdict on those."""
    rng, n_symbols = np.random.default_rng(seed), len(model.alphabet)

    def ask(windows: NDArray[np.integer]) -> NDArray[np.bool_]:
        return predictions(model, Strings.from_rows(windows, model.alphabet))

    # Each window is asked `depth` + 1 times, so this many come to about 2^26 symbols.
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
