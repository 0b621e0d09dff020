"""State merging from end to end: build the prefix tree, run the kernels, and read off the machine.

"Red" nodes of the tree are the states found so far, and "blue" nodes are their other children. The
kernel merges each blue node into a red one, or makes it red. It runs in short calls, between which
this module shows progress, makes room for more states, and checks the limits. If merging is stopped
early, the nodes that are left become states too, so the machine still fits the sample.
"""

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
    MergeState,
    Numbers,
)
from dmmkit_baselines.limits import TREE_NODES

_CALL_STEPS = 2**22  # One call of the kernel then takes hundredths of a second, so Ctrl-C works.
# A search that needs more steps has made a wrong merge, after which the states multiply. It ends
# sooner if it stops comparing blue nodes.
_CAREFUL_STEPS = 2**28
_FIRST_ROWS = 16  # The room for red nodes starts small and doubles, since the alphabet may be huge.
_CACHED_CONFLICTS = 2**16  # The kernel needs a power of two. This one fits the processor's cache.
_LEAST_EVIDENCE = -3.0  # With noise, a merge is refused if the odds against it are 20 to 1.
_MOST_CERTAIN = 0.995  # No label is surer, whatever its votes: an earlier merge may be wrong.


class Merged(NamedTuple):
    transitions: Numbers
    outputs: Numbers
    error: float
    """The share of the sample's labels that the machine does not give."""
    ended: bool
    """Whether merging ran to its end, and was not stopped by a limit."""


def merged(
    sample: Sample, candidates: int, noise: float, work: int, seconds: float | None
) -> Merged:
    """Merge for at most `work` steps and `seconds`, taking a share `noise` of labels to be wrong.

    Each turn takes the best merge of `candidates` blue nodes (EDSM). With 0 candidates, it takes
    the first merge that fits (RPNI).
    """
    deadline = np.inf if seconds is None else time.monotonic() + seconds
    TREE_NODES.check(
        PrefixTree.most_nodes(sample.strings), "State merging would start from up to {} prefixes"
    )
    tree = PrefixTree.of(sample.strings)
    labelled = tree.steps() if sample.per_step else tree.ends
    state, n_reds, steps, ended = _first_state(sample, tree, labelled, noise), 0, 0, False
    with progress.task("Merging states") as task:
        while not ended and steps < work:
            if n_reds == len(state.reds):
                state = _with_more_rows(state)
            # Even when time is up, one call with no steps is needed to make the root red.
            allowed = min(_CALL_STEPS, work) if time.monotonic() < deadline else 0
            compared = candidates if steps < _CAREFUL_STEPS else min(candidates, 1)
            n_reds, done, ended = kernels.merge(state, n_reds, compared, allowed)
            steps += done
            task.note = f"({n_reds:,} kept)"
            if not allowed:
                break
    table, outputs = _completed(*_table(state, n_reds), sample)
    states = kernels.states_of(tree, table)
    if sample.per_step:
        given = outputs[states[tree.parent[labelled]], tree.symbol[labelled]]
    else:
        given = outputs[states[labelled]]
    return Merged(table, outputs, np.average(given != sample.codes, weights=sample.weights), ended)


def _first_state(sample: Sample, tree: PrefixTree, labelled: Numbers, noise: float) -> MergeState:
    """Put the labels on the nodes `labelled`, each packed as `label * VOTES + 1` for one vote."""
    labels = np.full(len(tree.parent), UNLABELLED, np.int32)
    labels[labelled] = sample.codes * VOTES + 1
    if (labels[labelled] // VOTES != sample.codes).any():  # Some string has conflicting labels.
        labels[labelled] = sample.majority().codes * VOTES + 1
    return MergeState(
        nodes=kernels.tree_nodes(tree, labels),
        rows=np.zeros((0, len(sample.alphabet)), np.int32),
        reds=np.zeros(0, np.int32),
        is_mealy=sample.per_step,
        evidence=_evidence(noise),
        least_evidence=_LEAST_EVIDENCE,
        pairs=np.empty((len(labels), 2), np.int32),
        changes=np.empty((3 * len(labels), 3), np.int32),
        conflicts=np.full(_CACHED_CONFLICTS, -1, np.int64),
    )


def _evidence(noise: float) -> NDArray[np.float64]:
    """Tabulate the evidence from two labels that meet in a merge, by the votes for each.

    The three tables are for labels that differ, for labels that agree, and for the mean when the
    nodes are truly one state. Without noise, agreement counts 1 and a difference forbids the merge.
    With noise, the evidence is the log odds that the nodes are one state.
    """
    if not noise:
        return np.repeat([kernels.CONFLICT, 1, 1], 4).reshape(3, 2, 2)
    # A label's certainty is its chance of being right less its chance of being wrong.
    certainty = np.tanh(np.arange(VOTES) * np.log((1 - noise) / noise) / 2).clip(max=_MOST_CERTAIN)
    odds = 1 + np.multiply.outer([-1, 1], np.outer(certainty, certainty))
    return np.stack([*np.log(odds), (odds * np.log(odds)).mean(axis=0)])


def _with_more_rows(state: MergeState) -> MergeState:
    more = max(len(state.reds), _FIRST_ROWS)
    limits.TRANSITIONS.check(
        state.rows.size + more * state.rows.shape[1], "State merging would need {} transitions"
    )
    rows, reds = np.pad(state.rows, ((0, more), (0, 0))), np.pad(state.reds, (0, more))
    return state._replace(rows=rows, reds=reds)


def _table(state: MergeState, n_reds: int) -> tuple[Numbers, Numbers]:
    """Return the transitions and the outputs, with -1 for what the sample leaves open.

    The states are the red nodes, followed by any nodes that are still unmerged.
    """
    nodes, rows = state.nodes, state.rows[:n_reds]
    targets = nodes[rows[rows > 0], TARGET]
    blues = targets[nodes[targets, CHILD] >= 0]
    sources, unmerged = kernels.unmerged_edges(nodes, blues).T
    states = np.concatenate([state.reds[:n_reds], blues, unmerged])
    limits.TRANSITIONS.check(len(states) * rows.shape[1], "The machine would have {} transitions")
    number = np.empty(len(nodes), np.int32)
    number[states] = np.arange(len(states))
    edges = np.pad(rows, ((0, len(states) - n_reds), (0, 0)))
    edges[number[sources], nodes[unmerged, SYMBOL]] = unmerged
    # A missing edge is 0, and so reads the root, which in a Mealy machine has no label.
    outputs = nodes[:, LABEL][edges if state.is_mealy else states] // VOTES
    return np.where(edges, number[nodes[:, TARGET][edges]], -1), outputs


def _completed(table: Numbers, outputs: Numbers, sample: Sample) -> tuple[Numbers, Numbers]:
    """Fill in what the sample leaves open.

    There an acceptor rejects. Any other machine stays in its state, and gives the output that most
    states give (on that symbol, for a Mealy machine).
    """
    if sample.kind == "dfa":
        return table, np.maximum(outputs, 0)
    for column in outputs.reshape(len(outputs), -1).T:
        known = column[column != UNLABELLED]
        column[column == UNLABELLED] = np.bincount(known, minlength=1).argmax()
    return np.where(table < 0, np.arange(len(table), dtype=np.int32)[:, None], table), outputs
