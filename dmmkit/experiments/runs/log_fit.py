"""Fitting the models of a log, and choosing among them by the likelihood of held-out sessions.

A log is a list of sessions, which are strings of events with no labels. A session's steps are its
events and then its stop, and a model gives each step a probability. Four models are fitted:

- `fine`, the probabilistic automaton that predicts best, found by merging the sessions' prefixes;
- `small`, the best such automaton that has few enough states to be read;
- `bigram`, which predicts from the last event alone, for comparison;
- `hidden`, hidden Markov models (HMMs) from a plugin. The final model mixes them with `fine`.

The sessions are dealt into five folds. Each fold in turn is held out while the models are fitted to
the rest, until enough sessions have a held-out score. Those scores choose how states are merged and
how much weight the HMMs get, and they set the thresholds for anomalies. The chosen machines are
then fitted to the whole log. In a large log only their probabilities come from every session, and
all else from a random part. Likelihoods are in nats, the unit of natural logarithms. A session's
profile is its count of each event, and its distance is that to the nearest profile trained on.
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

_FOLDS = 5
"""More folds would each train on more of the log, and take longer."""
_ENOUGH_HELD_OUT = 4000
"""Of this many held-out sessions, the default share of false alarms, 0.3%, is a dozen."""
_MOST_STEPS = 2**21
"""States are found from a random part of a log with more steps than this, to bound the time."""
_STATE_COST = 5.0
"""A new state needs this many nats of evidence. On the odd-numbered problems of the PAutomaC
competition, a cost of 1 made states out of noise."""
_MOST_STATES = 400
"""The fine machine has at most this many states, since merging takes time in their square."""
_READABLE_STATES = 40
"""The small machine has no more states than this. The cost of a state is raised until it fits."""
_COST_FACTOR = 3
"""The cost is raised by this factor. A smaller one would try more sizes, with a merge for each."""
_HIDDEN_MODELS = 5
"""This many HMMs are averaged if they get all the weight, and fewer if they get less. Each ends in
its own local optimum, so their mean is better than one."""
_LEAST_GAIN = 0.002
"""HMMs that gain fewer nats than this for each session are not worth their time."""
_MACHINE_WEIGHTS = (1.0, 0.9, 0.7, 0.5, 0.3, 0.15, 0.05, 0.01)
"""The weights that are tried for the fine machine beside the HMMs. None is 0, since the machine
keeps some probability for steps that the log lacks."""


@runtime_checkable
class LogLearner(Protocol):
    """A learner that can also fit a hidden Markov model (HMM) to strings with no labels."""

    def fit_log(self, strings: Strings, seed: int) -> tuple[Matrix, Matrix]:
        """Return the probabilities `moves[symbol, state, next]` and `stops[state]`."""


class _Validation(NamedTuple):
    """What holding out the folds has shown."""

    plans: dict[str, "_Plan"]  # How to make `fine`, `small` and `bigram`.
    held_out: Strings  # The sessions of the folds that had a turn.
    steps: dict[str, Floats]  # For each of the four models, the probability of each held-out step.
    distances: Floats  # For each held-out session.
    hidden: list[HiddenModel]  # The HMM of each turn. The final model keeps them.


def fit_log(log: Log, learner: LogLearner | None, seed: int, name: str) -> LogRun:
    """Fit the models of a log that the user calls `name`. With no learner there are no HMMs."""
    sessions = one_by_one(log).strings  # A session that occurs twice is listed twice.
    if len(sessions) < 2 or not len(sessions.symbols):
        raise SampleError("A log needs events, and two sessions at least, so that one is held out.")
    rng = np.random.default_rng(seed)
    part = _random_part(sessions, rng)
    with progress.task("Fitting models to the log"):
        plans, held_out, steps, distances, hidden = _cross_validate(part, learner, rng)
        # Only the machine will gain from the rest of a large log, so the HMMs must then do more.
        least_gain = _LEAST_GAIN * len(held_out) * len(sessions) / len(part)
        weight = _machine_weight(steps["fine"], steps["hidden"], least_gain)
        while learner and len(hidden) < _HIDDEN_MODELS * (1 - weight):
            hidden.append(_hidden_model(learner, part, rng))
        tree = merging.CountedTree.of(part)
        fine, small = (plans[key].machine(tree, sessions) for key in ("fine", "small"))

    # A `calibrated` machine carries the held-out scores, from which a threshold is later chosen.
    mixed_steps = weight * steps["fine"] + (1 - weight) * steps["hidden"]
    model = LogModel(
        machine=log_model.calibrated(fine, mixed_steps, held_out),
        hidden=hidden if weight < 1 else (),
        machine_weight=weight,
        profiles=log_model.profiles_of(part),
        distances=log_model.histogram(distances),
    )
    small = log_model.calibrated(small, steps["small"], held_out)
    reported = {"model": mixed_steps, "machine": steps["small"], "bigram": steps["bigram"]}
    perplexities = {key: float(np.exp(-np.log(each).mean())) for key, each in reported.items()}
    return LogRun(small, model, perplexities, len(held_out), log, target_name=name, seed=seed)


def _cross_validate(
    sessions: Strings, learner: LogLearner | None, rng: np.random.Generator
) -> _Validation:
    """Hold out one fold after another, and score it by models that are fitted to the rest."""
    plans: dict[str, _Plan] = {}
    steps: dict[str, list[Floats]] = {"fine": [], "small": [], "bigram": [], "hidden": []}
    held_out, distances, hidden = sessions[:0], [], []
    for turn in range(min(_FOLDS, len(sessions))):
        in_fold = np.arange(len(sessions)) % _FOLDS == turn
        training, fold = sessions.take(~in_fold), sessions.take(in_fold)
        tree = merging.CountedTree.of(training)
        if turn == 0:
            plans = _best_plans(tree, training, held_out=fold)
        for key, plan in plans.items():
            steps[key].append(step_probabilities(plan.machine(tree, training), fold))
        if learner:
            hidden.append(_hidden_model(learner, training, rng))
            steps["hidden"].append(hidden[-1].steps(fold))
        else:  # The fine machine stands in for the HMMs, so that mixing changes nothing.
            steps["hidden"].append(steps["fine"][-1])
        distances.append(log_model.distances(log_model.profiles_of(training), fold))
        held_out += fold
        if len(held_out) >= _ENOUGH_HELD_OUT:
            break
    joined = {key: np.concatenate(by_fold) for key, by_fold in steps.items()}
    return _Validation(plans, held_out, joined, np.concatenate(distances), hidden)


def _hidden_model(learner: LogLearner, sessions: Strings, rng: np.random.Generator) -> HiddenModel:
    moves, stops = learner.fit_log(sessions, int(rng.integers(2**31)))
    return HiddenModel.checked(moves, stops, len(sessions.alphabet))


def _machine_weight(machine: Floats, hidden: Floats, least_gain: float) -> float:
    """Return the weight that makes the steps likeliest, or 1 if none gains `least_gain` nats."""
    likelihoods = [np.log(w * machine + (1 - w) * hidden).sum() for w in _MACHINE_WEIGHTS]
    likelihoods[0] += least_gain  # The first weight is 1, which needs no HMMs.
    return _MACHINE_WEIGHTS[np.argmax(likelihoods)]


def _random_part(log: Strings, rng: np.random.Generator) -> Strings:
    """Return as many sessions as fit, in random order. Each is cut to a fold's share of room."""
    most_steps = min(_MOST_STEPS, merging.TREE_CELLS // (len(log.alphabet) + 1))
    order = rng.permutation(len(log))
    lengths = np.minimum(log.lengths[order], most_steps // _FOLDS - 1)
    fits = (lengths + 1).cumsum() <= most_steps
    last_events = log.offsets[order] + lengths - 1
    return traces.prefixes(log, steps=last_events[fits], lengths=lengths[fits])


class _Plan(NamedTuple):
    """How to merge a tree of prefixes into a machine."""

    state_cost: float
    most_states: int
    """0 stands for the bigram, which has a state for each event and needs no merging."""
    same_last: bool
    """Whether only prefixes that end in the same event may share a state."""

    def machine(self, tree: merging.CountedTree, strings: Strings) -> ProbabilisticAutomaton:
        """Take the states from the tree, and the probabilities from the strings."""
        if not self.most_states:
            return merging.fitted(merging.bigram_targets(len(tree.alphabet)), strings)
        targets, counts = tree.merged(self.state_cost, self.most_states, self.same_last)
        return merging.fitted(merging.completed(targets, counts), strings)


def _best_plans(
    tree: merging.CountedTree, training: Strings, held_out: Strings
) -> dict[str, _Plan]:
    """Try some plans, and return those of the fine machine, the small one and the bigram."""
    losses, sizes = {}, {}

    def attempt(plan: _Plan) -> int:
        machine = plan.machine(tree, training)
        sizes[plan] = machine.written_states
        # A nat for each state settles a near tie in favour of the smaller machine.
        losses[plan] = sizes[plan] - np.log(step_probabilities(machine, held_out)).sum()
        return sizes[plan]

    bigram = _Plan(state_cost=0, most_states=0, same_last=True)
    attempt(bigram)
    for same_last in (False, True):
        cost = _STATE_COST
        size = attempt(_Plan(cost, _MOST_STATES, same_last))
        while size >= _READABLE_STATES and cost < len(training.symbols):
            cost *= _COST_FACTOR
            size = attempt(_Plan(cost, _READABLE_STATES, same_last))
    ranked = sorted(losses, key=lambda plan: losses[plan])
    small = next(plan for plan in ranked if sizes[plan] <= _READABLE_STATES)
    return {"fine": ranked[0], "small": small, "bigram": bigram}
