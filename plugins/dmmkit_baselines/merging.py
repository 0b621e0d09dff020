"""From a sample, through its prefix tree and the merging kernels, to a machine's table."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import PrefixTree, Sample, limits, progress
from dmmkit_baselines import kernels
from dmmkit_baselines.kernels import (
    CHILD,
    LABEL,
    SYMBOL,
    TARGET,
    UNLABELLED,
    VOTES,
    Fringe,
    Numbers,
)
from dmmkit_baselines.limits import TREE_NODES

_CALL_STEPS = 2**22
"""Steps in one call of the kernel: some hundredths of a second, so that Ctrl-C works."""
_CAREFUL_STEPS = 2**28
"""A search that needs more has lost its way, and ends sooner by taking one blue node a turn."""
_FIRST_ROWS = 16
_CACHED_CONFLICTS = 2**16
_DOUBT = -3.0
"""With noise, a node is kept as a state once every merge has less evidence than this."""
_MOST_CERTAIN = 0.995
"""However many votes a label has. An earlier merge may have been wrong."""


class Merged(NamedTuple):
    transitions: Numbers
    outputs: Numbers
    error: float
    """The share of the sample's labels that the machine does not give."""
    ended: bool


def merged(sample: Sample, window: int, noise: float, work: int, seconds: float | None) -> Merged:
    end = np.inf if seconds is None else time.monotonic() + seconds
    TREE_NODES.check(
        PrefixTree.most_nodes(sample.strings), "State merging would start from up to {} prefixes"
    )
    tree = PrefixTree.of(sample.strings)
    labelled = tree.steps() if sample.per_step else tree.ends
    fringe, n_reds, steps, ended = _fringe(sample, tree, labelled, noise), 0, 0, False
    with progress.task("Merging states") as task:
        while not ended and steps < work:
            if n_reds == len(fringe.reds):
                fringe = _with_more_rows(fringe)
            share = min(_CALL_STEPS, work) if time.monotonic() < end else 0
            width = window if steps < _CAREFUL_STEPS else min(window, 1)
            n_reds, done, ended = kernels.merge(fringe, n_reds, width, share)
            steps, task.note = steps + done, f"({n_reds:,} kept)"
            if not share:
                break
    table, outputs = _completed(*_table(fringe, n_reds), sample)
    states = kernels.states_of(tree, table)
    if sample.per_step:
        given = outputs[states[tree.parent[labelled]], tree.symbol[labelled]]
    else:
        given = outputs[states[labelled]]
    return Merged(table, outputs, np.average(given != sample.codes, weights=sample.weights), ended)


def _fringe(sample: Sample, tree: PrefixTree, labelled: Numbers, noise: float) -> Fringe:
    labels = np.full(len(tree.parent), UNLABELLED, np.int32)
    labels[labelled] = sample.codes * VOTES + 1
    if (labels[labelled] // VOTES != sample.codes).any():
        labels[labelled] = sample.majority().codes * VOTES + 1
    return Fringe(
        nodes=kernels.planted(tree, labels),
        rows=np.zeros((0, len(sample.alphabet)), np.int32),
        reds=np.zeros(0, np.int32),
        is_mealy=sample.per_step,
        evidence=_evidence(noise),
        doubt=_DOUBT,
        pairs=np.empty((len(labels), 2), np.int32),
        changes=np.empty((3 * len(labels), 3), np.int32),
        refused=np.full(_CACHED_CONFLICTS, -1, np.int64),
    )


def _evidence(noise: float) -> NDArray[np.float64]:
    """Without noise, 1 for labels that agree. With it, the log odds that their nodes are alike."""
    if not noise:
        return np.repeat([kernels.CONFLICT, 1, 1], 4).reshape(3, 2, 2)
    certainty = np.tanh(np.arange(VOTES) * np.log((1 - noise) / noise) / 2).clip(max=_MOST_CERTAIN)
    odds = 1 + np.multiply.outer([-1, 1], np.outer(certainty, certainty))
    return np.stack([*np.log(odds), (odds * np.log(odds)).mean(axis=0)])


def _with_more_rows(fringe: Fringe) -> Fringe:
    more = max(len(fringe.reds), _FIRST_ROWS)
    limits.TRANSITIONS.check(
        fringe.rows.size + more * fringe.rows.shape[1], "State merging would need {} transitions"
    )
    rows, reds = np.pad(fringe.rows, ((0, more), (0, 0))), np.pad(fringe.reds, (0, more))
    return fringe._replace(rows=rows, reds=reds)


def _table(fringe: Fringe, n_reds: int) -> tuple[Numbers, Numbers]:
    """The red nodes, then any that are still unmerged. What the sample leaves open is -1."""
    nodes, rows = fringe.nodes, fringe.rows[:n_reds]
    targets = nodes[rows[rows > 0], TARGET]
    blues = targets[nodes[targets, CHILD] >= 0]
    sources, loose = kernels.loose_edges(nodes, blues).T
    states = np.concatenate([fringe.reds[:n_reds], blues, loose])
    limits.TRANSITIONS.check(len(states) * rows.shape[1], "The machine would have {} transitions")
    number = np.empty(len(nodes), np.int32)
    number[states] = np.arange(len(states))
    edges = np.pad(rows, ((0, len(states) - n_reds), (0, 0)))
    edges[number[sources], nodes[loose, SYMBOL]] = loose
    # A missing edge is 0, and so reads the root, which in a Mealy machine has no label.
    outputs = nodes[:, LABEL][edges if fringe.is_mealy else states] // VOTES
    return np.where(edges, number[nodes[:, TARGET][edges]], -1), outputs


def _completed(table: Numbers, outputs: Numbers, sample: Sample) -> tuple[Numbers, Numbers]:
    """Where the sample is silent, an acceptor rejects. Other machines stay in their state, and
    give the output that most states give (on that symbol)."""
    if sample.kind == "dfa":
        return table, np.maximum(outputs, 0)
    for column in outputs.reshape(len(outputs), -1).T:
        known = column[column != UNLABELLED]
        column[column == UNLABELLED] = np.bincount(known, minlength=1).argmax()
    return np.where(table < 0, np.arange(len(table), dtype=np.int32)[:, None], table), outputs
