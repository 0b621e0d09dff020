"""Hypotheses from k-means clusters of a recurrent network's hidden states (Zeng et al. 1993).

Collect the hidden states that random strings visit, and cluster them. Each cluster becomes a state
of the machine, and its members vote on where each symbol leads. The number of clusters k grows by a
factor of about 1.4 for each hypothesis, until the caller accepts one. Each costs
O(k × hidden states × units).
"""

import warnings
from collections.abc import Iterator
from typing import cast

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.extraction.hidden import model_machine, state_answers, successors, visited_states
from dmmkit.extraction.propose.quantize import nearest
from dmmkit.extraction.propose.task import LearningTask
from dmmkit.models.answers import classes_of
from dmmkit.models.stateful import StatefulModel, States

_RANDOM_STRINGS = 96
"""The hidden states come from this many strings. More would reach rarer states, and take longer."""
_POINTS_PER_CLUSTER = 4
"""k stops where clusters average this few members, since their votes then mean little."""
_ALWAYS_TRIED = 64
"""Up to this k is tried anyway: a saturated network visits few distinct hidden states."""
_ITERATIONS = 10
"""Rounds of Lloyd's algorithm. SciPy runs them all, and each hypothesis is tested anyway."""


def hypotheses(task: LearningTask) -> Iterator[Automaton]:
    """Yield the minimal machine of each clustering, for ever larger k."""
    from scipy.cluster.vq import kmeans2

    model = cast(StatefulModel, task.queries.model)
    rng, n_symbols = np.random.default_rng(task.seed), len(model.alphabet)
    visited = visited_states(model, rng, _RANDOM_STRINGS)  # The start state comes first.
    states = np.unique(visited, axis=0)
    rows, symbols = successors(len(states), n_symbols)  # Every pair of a state and a symbol.
    start, points = _as_points(model, visited[:1]), _as_points(model, states)
    next_points = _as_points(model, model.step(states[rows], symbols))
    distinct = np.unique(points, axis=0)
    most = max(_ALWAYS_TRIED, len(distinct) // _POINTS_PER_CLUSTER)
    most = min(most, task.max_states, len(distinct))
    for k in np.unique(np.geomspace(1, most, 2 * most.bit_length()).round().astype(int)):
        task.queries.budget.spend(k * (_ITERATIONS * points.size + next_points.size) // 4)
        # SciPy warns of an empty cluster, which only becomes an unreachable state.
        with warnings.catch_warnings(action="ignore"):
            centres, _ = kmeans2(distinct, k, _ITERATIONS, minit="++", seed=rng)
        sources, targets = nearest(centres, points)[rows], nearest(centres, next_points)
        votes = np.zeros((k, n_symbols, k), np.int32)
        np.add.at(votes, (sources, symbols, targets), 1)
        outputs = centres[:, states.shape[1] :].argmax(axis=1)  # These columns hold the answer.
        yield model_machine(model, votes.argmax(axis=2), outputs, int(nearest(centres, start)[0]))


def _as_points(model: StatefulModel, states: States) -> States:
    """Append each state's answer, one-hot, so that states with different answers stay apart.

    The scale puts two answers as far apart as opposite corners of the cube of tanh units.
    """
    one_hot = np.sqrt(2 * states.shape[1]) * np.eye(len(classes_of(model)))
    finite = np.nan_to_num(states).clip(-1e6, 1e6)  # Squared distances must not overflow.
    return np.hstack([finite, one_hot[state_answers(model, states)]])
