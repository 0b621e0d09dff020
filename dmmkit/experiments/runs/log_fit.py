"""Fitting the models of a log, and choosing among them by the likelihood of held-out sessions.

The sessions are dealt into five folds. Each fold in turn is held out while the models are fitted to
the rest, until enough sessions have a held-out score. Those scores choose how states are merged and
how much weight the hidden Markov models get, and they set the thresholds for anomalies. The chosen
machines are then fitted to the whole log. Only their counting takes time for all of a large one.
A session's steps are its events and then its stop. A bigram predicts from the last event alone.
There are two machines: a fine one, which predicts best, and a small one, which is meant to be read.
"""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from dmmkit.automata import frequency_merging as merging
from dmmkit.automata.probabilistic import Floats, ProbabilisticAutomaton, step_probabilities
from dmmkit.data import traces
from dmmkit.data.log import Log
from dmmkit.data.strings import Strings
from dmmkit.errors import SampleError
from dmmkit.experiments.runs.log_run import LogRun
from dmmkit.formats.samples.packing import one_by_one
from dmmkit.models import log_model
from dmmkit.models.log_model import HiddenModel, LogModel, Matrix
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
_WEIGHTS = (1.0, 0.9, 0.7, 0.5, 0.3, 0.15, 0.05, 0.01)  # The machine stays, for its smoothing.


@runtime_checkable
class LogLearner(Protocol):
    """A learner that can also fit a hidden Markov model (HMM) to strings with no labels."""

    def fit_log(self, strings: Strings, seed: int) -> tuple[Matrix, Matrix]:
        """Return the probabilities `moves[symbol, state, next]` and `stops[state]`."""


def fit_log(log: Log, learner: LogLearner | None, seed: int, name: str) -> LogRun:
    sessions = one_by_one(log).strings
    if len(sessions) < 2 or not len(sessions.symbols):
        raise SampleError("A log needs events, and two sessions at least, so that one is held out.")
    rng, hidden = np.random.default_rng(seed), list[HiddenModel]()

    def add_hidden(learner: LogLearner, strings: Strings) -> HiddenModel:
        arrays = learner.fit_log(strings, int(rng.integers(2**31)))
        hidden.append(HiddenModel.checked(*arrays, len(log.alphabet)))
        return hidden[-1]

    part = _part(sessions, rng)
    held_out, plans, distances = part[:0], dict[str, _Plan](), []
    folds: list[dict[str, Floats]] = []
    with progress.task("Fitting models to the log"):
        while len(folds) < min(_FOLDS, len(part)) and len(held_out) < _ENOUGH_HELD_OUT:
            in_fold = np.arange(len(part)) % _FOLDS == len(folds)
            own, fold = part.take(~in_fold), part.take(in_fold)
            tree, held_out = merging.CountedTree.of(own), held_out + fold
            plans = plans or _plans(tree, own, fold)  # The first fold chooses them.
            # For each model, `steps` has the probability of every held-out step.
            steps = {k: step_probabilities(p.machine(tree, own), fold) for k, p in plans.items()}
            steps["hidden"] = add_hidden(learner, own).steps(fold) if learner else steps["fine"]
            folds.append(steps)
            distances.append(log_model.distances(log_model.profiles_of(own), fold))
        steps = {key: np.concatenate([each[key] for each in folds]) for key in folds[0]}
        # Only the machine will gain from the rest of a large log, so the HMMs must then do more.
        least_gain = _LEAST_GAIN * len(held_out) * len(sessions) / len(part)
        totals = [np.log(w * steps["fine"] + (1 - w) * steps["hidden"]).sum() for w in _WEIGHTS]
        weight = _WEIGHTS[np.argmax([totals[0] + least_gain, *totals[1:]])]
        steps["model"] = weight * steps["fine"] + (1 - weight) * steps["hidden"]
        while learner and len(hidden) < _HIDDEN_MODELS * (1 - weight):
            add_hidden(learner, part)
        tree = merging.CountedTree.of(part)
        fine, small = (plans[key].machine(tree, sessions) for key in ("fine", "machine"))
    fine = log_model.calibrated(fine, steps["model"], held_out)
    small = log_model.calibrated(small, steps["machine"], held_out)
    profiles, usual = log_model.profiles_of(part), log_model.histogram(np.concatenate(distances))
    model = LogModel(fine, hidden if weight < 1 else (), weight, profiles, usual)
    names = "model", "machine", "bigram"
    perplexities = {key: float(np.exp(-np.log(steps[key]).mean())) for key in names}
    return LogRun(small, model, perplexities, len(held_out), log, name, seed)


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

    attempt(bigram := _Plan(cost=0, most_states=0, same_last=True))
    for same_last in (False, True):
        cost = _STATE_COST
        size = attempt(_Plan(cost, _MOST_STATES, same_last))
        while size >= _READABLE_STATES and cost < len(own.symbols):
            cost *= _COST_FACTOR
            size = attempt(_Plan(cost, _READABLE_STATES, same_last))
    ranked = sorted(losses, key=losses.__getitem__)
    small = next(plan for plan in ranked if sizes[plan] <= _READABLE_STATES)
    return {"fine": ranked[0], "machine": small, "bigram": bigram}
