"""Machines from k-means clusters of the hidden states, for ever larger k (Zeng et al. 1993).

Each cluster is a state, and its members vote on its transitions and its verdict. The caller stops
at the first k whose machine stands, and so finds the number of clusters.
"""

import warnings
from collections.abc import Iterator
from typing import cast

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.data.strings import Strings
from dmmkit.extraction.hidden import model_machine, state_answers, successors, walks
from dmmkit.extraction.propose.proposal import Inquiry
from dmmkit.extraction.propose.quantize import nearest
from dmmkit.models.answers import classes_of
from dmmkit.models.stateful import StatefulModel, States

_WALKS = 96
_TRAINING_STRINGS, _TRAINING_LENGTH = 128, 64
_POINTS_A_CLUSTER = 4
_ROUNDS = 30


def clustered(inquiry: Inquiry) -> Iterator[Automaton]:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model, training = cast(StatefulModel, inquiry.queries.model), inquiry.training
    rng, n_symbols = np.random.default_rng(inquiry.seed), len(model.alphabet)
    visited = [*walks(model, rng, _WALKS), *(_along(model, training, rng) if training else ())]
    states = np.unique(np.concatenate(visited), axis=0)
    rows, symbols = successors(len(states), n_symbols)
    points, after, start = (
        _with_verdicts(model, each)
        for each in (states, model.step(states[rows], symbols), visited[0])
    )
    most = min(inquiry.max_states, len(points), max(64, len(points) // _POINTS_A_CLUSTER))
    for count in np.unique(np.geomspace(1, most, 2 * most.bit_length()).round().astype(int)):
        inquiry.queries.budget.spend(count * (_ROUNDS * points.size + after.size) // 4)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            means = KMeans(count, n_init=1, max_iter=_ROUNDS, random_state=rng.integers(2**31))
            centres = means.fit(points).cluster_centers_
        votes = np.zeros((count, n_symbols, count), np.int32)
        np.add.at(votes, (nearest(centres, points)[rows], symbols, nearest(centres, after)), 1)
        first = int(nearest(centres, start)[0])
        outputs = centres[:, states.shape[1] :].argmax(axis=1)
        yield model_machine(model, votes.argmax(axis=2), outputs, first)


def _along(model: StatefulModel, training: Strings, rng: np.random.Generator) -> Iterator[States]:
    """The hidden states on some training strings, which may go where random ones seldom do."""
    chosen = training.take(rng.permutation(len(training))[:_TRAINING_STRINGS]).over(model.alphabet)
    starts, lengths = chosen.offsets[:-1], chosen.lengths
    states = np.tile(model.start(), (len(chosen), 1))
    for position in range(min(lengths.max(), _TRAINING_LENGTH)):
        going = lengths > position
        starts, lengths = starts[going], lengths[going]
        yield (states := model.step(states[going], chosen.symbols[starts + position]))


def _with_verdicts(model: StatefulModel, states: States) -> States:
    """A coordinate for each class, which keeps states with different answers apart."""
    apart = np.sqrt(2 * states.shape[1]) * np.eye(len(classes_of(model)))
    return np.hstack([np.nan_to_num(states).clip(-1e6, 1e6), apart[state_answers(model, states)]])
