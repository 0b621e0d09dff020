"""Fitting the models of a log, and choosing among them by the likelihood of held-out sessions.

The sessions are dealt into five folds. Each fold in turn is held out while the models are fitted to
the rest, until enough sessions have a held-out score. Those scores choose how states are merged and
how much weight the hidden Markov models get, and they set the thresholds for anomalies. The chosen
machines are then fitted to the whole log. Only their counting takes time for all of a large one.
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from dmmkit.automata import frequency_merging as merging
from dmmkit.automata.probabilistic import Floats, ProbabilisticAutomaton, step_probabilities
from dmmkit.data import traces
from dmmkit.data.strings import Strings
from dmmkit.errors import SampleError
from dmmkit.models import log_model
from dmmkit.models.log_model import HiddenModel, LogModel, Scores
from dmmkit.support import progress

_FOLDS = 5  # More folds would each train on more of the log, and take longer.
_ENOUGH_HELD_OUT = 4000  # The default share of false alarms is then a dozen sessions.
_MOST_STEPS = 2**21  # States are found from a random part of a larger log, to bound the time.
_STATE_COST = 5.0  # In nats. On PAutomaC's odd problems, a cost of 1 made states out of noise.
_MOST_STATES = 400  # The time of merging grows with the square of this.
_READABLE_STATES = 40  # The small machine's cost for a state rises until it has no more.
_COST_FACTOR = 3  # A smaller factor would try more sizes, at the price of a merge for each.
_HIDDEN_MODELS = 5  # At full weight. Each ends in its own local optimum, so a mean is better.
_LEAST_GAIN = 0.002  # In nats for each session. HMMs that gain less are not worth their time.
_WEIGHTS = (1, 0.9, 0.7, 0.5, 0.3, 0.15, 0.05, 0.01)  # The machine always stays, for its smoothing.


class LogFit(NamedTuple):
    model: LogModel
    small: ProbabilisticAutomaton
    perplexities: dict[str, float]
    """Those of the `model`, the small `machine` and a `bigram`, for a held-out step."""
    n_held_out: int


class _Fold(NamedTuple):
    """A fold's sessions, and the probability of their steps under each model of the others."""

    strings: Strings
    steps: dict[str, Floats]
    distances: Floats


def fit_log(
    log: Strings, fit_hidden: Callable[[Strings, int], HiddenModel] | None, seed: int
) -> LogFit:
    if len(log) < 2 or not len(log.symbols):
        raise SampleError("A log needs events, and two sessions at least, so that one is held out.")
    rng, bigram = np.random.default_rng(seed), merging.bigram_targets(len(log.alphabet))
    part = _part(log, rng)
    folds: list[_Fold] = []
    hidden: list[HiddenModel] = []
    plans = None  # The first fold chooses them.
    with progress.task("Fitting models to the log"):
        for number in range(min(_FOLDS, len(part))):
            is_held_out = np.arange(len(part)) % _FOLDS == number
            own, held_out = part.take(~is_held_out), part.take(is_held_out)
            tree = merging.CountedTree.of(own)
            plans = plans or _plans(tree, own, held_out)
            machines = {name: plan.machine(tree, own) for name, plan in plans.items()}
            machines["bigram"] = merging.fitted(bigram, own)
            steps = {name: step_probabilities(each, held_out) for name, each in machines.items()}
            if fit_hidden is not None:
                hidden.append(fit_hidden(own, int(rng.integers(2**31))))
                steps["hidden"] = hidden[-1].steps(held_out)
            distances = log_model.distances(log_model.profiles_of(own), held_out)
            folds.append(_Fold(held_out, steps, distances))
            if sum(len(fold.strings) for fold in folds) >= _ENOUGH_HELD_OUT:
                break
        held_out = sum((fold.strings for fold in folds[1:]), folds[0].strings)
        steps = {name: np.concatenate([fold.steps[name] for fold in folds]) for name in steps}
        # Only the machine will gain from the rest of a large log, so the HMMs must then do more.
        least_gain = _LEAST_GAIN * len(held_out) * len(log) / len(part)
        weight, steps["model"] = _mixed(steps["fine"], steps.get("hidden"), least_gain)
        while fit_hidden and len(hidden) < _HIDDEN_MODELS * (1 - weight):
            hidden.append(fit_hidden(part, int(rng.integers(2**31))))
        tree = merging.CountedTree.of(part)
        assert plans is not None
        fine = _calibrated(plans["fine"].machine(tree, log), steps["model"], held_out)
        small = _calibrated(plans["machine"].machine(tree, log), steps["machine"], held_out)
    held_out_distances = log_model.histogram(np.concatenate([fold.distances for fold in folds]))
    profiles = log_model.profiles_of(part)
    model = LogModel(fine, hidden if weight < 1 else (), weight, profiles, held_out_distances)
    names = "model", "machine", "bigram"
    perplexities = {name: float(np.exp(-np.log(steps[name]).mean())) for name in names}
    return LogFit(model, small, perplexities, len(held_out))


def _part(log: Strings, rng: np.random.Generator) -> Strings:
    """The sessions in a random order, as far as there is room. A huge one is cut short."""
    room = min(_MOST_STEPS, merging.TREE_CELLS // (len(log.alphabet) + 1))
    order = rng.permutation(len(log))
    lengths = np.minimum(log.lengths[order], room // _FOLDS - 1)
    fits = (lengths + 1).cumsum() <= room
    return traces.prefixes(log, (log.offsets[order] + lengths - 1)[fits], lengths[fits])


class _Plan(NamedTuple):
    """The arguments of `CountedTree.merged`. With no states allowed, it stands for the bigram."""

    cost: float
    most_states: int
    same_last: bool

    def machine(self, tree: merging.CountedTree, strings: Strings) -> ProbabilisticAutomaton:
        if not self.most_states:
            return merging.fitted(merging.bigram_targets(len(tree.alphabet)), strings)
        return merging.fitted(merging.completed(*tree.merged(*self)), strings)


def _plans(tree: merging.CountedTree, own: Strings, held_out: Strings) -> dict[str, _Plan]:
    """Choose how to merge the `fine` machine, and the small `machine` that is meant to be read."""
    losses, sizes = {}, {}

    def attempt(plan: _Plan) -> int:
        machine = plan.machine(tree, own)
        # A nat for each state settles a near tie in favour of the smaller machine.
        sizes[plan] = machine.written_states
        losses[plan] = sizes[plan] - np.log(step_probabilities(machine, held_out)).sum()
        return sizes[plan]

    attempt(_Plan(cost=0, most_states=0, same_last=True))  # The bigram.
    for same_last in (False, True):
        cost = _STATE_COST
        size = attempt(_Plan(cost, _MOST_STATES, same_last))
        while size >= _READABLE_STATES and cost < len(own.symbols):
            cost *= _COST_FACTOR
            size = attempt(_Plan(cost, _READABLE_STATES, same_last))
    ranked = sorted(losses, key=losses.__getitem__)
    small = next(plan for plan in ranked if sizes[plan] <= _READABLE_STATES)
    return {"fine": ranked[0], "machine": small}


def _mixed(machine: Floats, hidden: Floats | None, least_gain: float) -> tuple[float, Floats]:
    """The machine's weight that makes the held-out steps likeliest, and their probabilities."""
    if hidden is None:
        return 1.0, machine
    totals = np.array([np.log(w * machine + (1 - w) * hidden).sum() for w in _WEIGHTS])
    totals[0] += least_gain
    weight = float(_WEIGHTS[totals.argmax()])
    return weight, weight * machine + (1 - weight) * hidden


def _calibrated(
    machine: ProbabilisticAutomaton, steps: Floats, held_out: Strings
) -> ProbabilisticAutomaton:
    """A copy of the machine that knows the held-out sessions' surprises."""
    machine = copy(machine)
    vars(machine)["held_out"] = log_model.histogram(Scores.of(steps, held_out).surprise)
    return machine
