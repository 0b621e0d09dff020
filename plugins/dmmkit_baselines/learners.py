"""`RPNI` and `EDSM`: the two learners that merge states, and their settings.

Both start from the sample's prefix tree, which is a machine with a node for every prefix. "Red"
nodes are the states found so far, and "blue" nodes are their other children. The kernel merges each
blue node into a red one, or makes it red. It runs in short calls, between which we show
progress, make room for more states, and check the limits. If it is stopped early, the nodes that
are left become states too, so the machine still fits the sample. A "step" is a visit to a node.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

import dmmkit
from dmmkit import AutomatonModel, Learner, LearnerError, PrefixTree, Sample, SampleError, Tags
from dmmkit_baselines import kernels
from dmmkit_baselines.kernels import LABEL, UNLABELLED, VOTES, MergeState, Numbers
from dmmkit_baselines.limits import MERGE_STEPS, TREE_NODES

_CALL_STEPS = 2**22  # One call of the kernel then takes hundredths of a second, so Ctrl-C works.
# A search that needs more steps has made a wrong merge, after which the states multiply. It ends
# sooner if it stops comparing blue nodes.
_CAREFUL_STEPS = 2**28
_FIRST_ROWS = 16  # The room for red nodes starts small and doubles, since the alphabet may be huge.
_CACHED_CONFLICTS = 2**16  # The kernel needs a power of two. This one fits the processor's cache.
_MOST_CERTAIN = 0.995  # No label is surer, whatever its votes: an earlier merge may be wrong.


@dataclass(frozen=True)
class _StateMerging(Learner):
    seconds: float | None = None
    steps: int | None = None

    name: ClassVar[str]
    _candidates: ClassVar[int]  # The blue nodes whose merges are compared, or 0 to take the first.

    def __post_init__(self) -> None:
        for setting, value in (("steps", self.steps), ("seconds", self.seconds)):
            if value is not None and not value > 0:
                raise LearnerError(f"The {self.name} setting {setting} must be more than 0.")

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        if not sample.codes.size:
            raise SampleError("There are no strings to learn from.")
        # Ties go by the order of the symbols, which must not depend on how the sample was made.
        sample = sample.over(tuple(sorted(sample.alphabet)))
        deadline = time.monotonic() + (self.seconds or np.inf)
        most_nodes = PrefixTree.most_nodes(sample.strings)
        TREE_NODES.check(most_nodes, "State merging would start from up to {} prefixes")
        tree = PrefixTree.of(sample.strings)
        labelled = tree.steps() if sample.per_step else tree.ends  # The node of each label.
        noise = getattr(self, "noise", 0)  # Only `EDSM` has this setting.
        merging = _before_merging(sample, tree, labelled, noise)
        merging, n_reds, ended = self._merge(merging, deadline)
        table, outputs = _table(merging, n_reds)
        table, outputs = _completed(table, outputs, sample)

        states = kernels.states_of(tree, table)  # The machine's state at each node of the tree.
        if sample.per_step:  # A label then belongs to the transition into its node.
            given = outputs[states[tree.parent[labelled]], tree.symbol[labelled]]
        else:
            given = outputs[states[labelled]]
        # Merging has no epochs and no loss, so the history is one epoch, with the error for both.
        error = np.array([np.average(given != sample.codes, weights=sample.weights)])
        history = dmmkit.History(np.ones(1, np.int64), loss=error, error=error, converged=ended)
        return AutomatonModel.of(table, outputs, sample, self.name, history)

    def _merge(self, merging: MergeState, deadline: float) -> tuple[MergeState, int, bool]:
        """Call the kernel until no node is blue, or the steps or the time run out.

        Return the nodes as they then stand, the number of red ones, and whether merging ended.
        """
        most_steps, candidates = self.steps or MERGE_STEPS.value, self._candidates
        n_reds, steps, ended, has_time = 0, 0, False, True
        with dmmkit.progress.task("Merging states") as task:
            while not ended and steps < most_steps and has_time:
                if n_reds == len(merging.reds):
                    merging = _with_more_rows(merging)
                if steps >= _CAREFUL_STEPS:
                    candidates = min(candidates, 1)
                # Even when time is up, one call with no steps is needed to make the root red.
                has_time = time.monotonic() < deadline
                allowed = min(_CALL_STEPS, most_steps) if has_time else 0
                n_reds, new_steps, ended = kernels.merge(merging, n_reds, candidates, allowed)
                steps += new_steps
                task.note = f"({n_reds:,} kept)"
        return merging, n_reds, ended

    @classmethod
    def restore(
        cls, data: Mapping[str, object], arrays: Mapping[str, NDArray[np.generic]]
    ) -> AutomatonModel:
        """Internal: rebuild a model from what its `to_arrays` gave, for `dmmkit.load_model`."""
        return AutomatonModel.restored(data, arrays, cls.name)


@dataclass(frozen=True)
class RPNI(_StateMerging):
    """State merging that takes the first merge which fits the sample. No network.

    This is Oncina and García's algorithm (1992). It is the quickest learner, and is exact when the
    sample holds enough of the short strings. `fit` takes labelled strings or traces, ignores its
    seed, and returns an `AutomatonModel`.

    Parameters
    ----------
    seconds : float, optional
        Stop merging after this long. What has not been merged stays as it is.
    steps : int, optional
        Stop after trial merges have visited this many nodes. By default, the limit `MERGE_STEPS`.

    Raises
    ------
    LearnerError
        If a setting is out of range.
    LimitError
        In `fit`, if the prefix tree or the machine would be too large.

    Examples
    --------
    >>> sample = dmmkit.sample("tomita-4", size=300)
    >>> dmmkit.compare(RPNI().fit(sample).automaton, "tomita-4").equivalent
    True
    """

    name, _candidates = "rpni", 0
    # When the user names no learner, those that suit the sample are tried from the lowest cost up.
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=10)


@dataclass(frozen=True)
class EDSM(_StateMerging):
    """State merging that takes the merge with the most evidence. No network.

    This is the algorithm of Lang, Pearlmutter and Price (1998). The evidence for a merge is the
    number of equal labels that it joins. It needs fewer strings than `RPNI`, and is used in the
    same way.

    Parameters
    ----------
    seconds : float, optional
        Stop merging after this long. What has not been merged stays as it is.
    steps : int, optional
        Stop after trial merges have visited this many nodes. By default, the limit `MERGE_STEPS`.
    noise : float, default 0
        The share of labels that is taken to be wrong, below 0.5.

    Raises
    ------
    LearnerError
        If a setting is out of range.
    LimitError
        In `fit`, if the prefix tree or the machine would be too large.

    Examples
    --------
    >>> sample = dmmkit.sample("tomita-4", size=300)
    >>> dmmkit.compare(EDSM().fit(sample).automaton, "tomita-4").equivalent
    True
    """

    noise: float = 0.0

    # Only the blue nodes that the most strings pass through are likely to have the most evidence.
    name, _candidates = "edsm", 32
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=20)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.noise < 0.5:
            raise LearnerError("The edsm setting noise must be from 0 to under 0.5.")


def _before_merging(
    sample: Sample, tree: PrefixTree, labelled: Numbers, noise: float
) -> MergeState:
    """Put the labels on the nodes `labelled`, each packed as `label * VOTES + 1` for one vote."""
    labels = np.full(len(tree.parent), UNLABELLED, np.int32)  # That is -1, even after `// VOTES`.
    labels[labelled] = sample.codes * VOTES + 1
    if (labels[labelled] // VOTES != sample.codes).any():  # Some string has conflicting labels.
        labels[labelled] = sample.majority().codes * VOTES + 1
    return MergeState(
        nodes=kernels.tree_nodes(tree, labels),
        rows=np.zeros((0, len(sample.alphabet)), np.int32),
        reds=np.zeros(0, np.int32),
        is_mealy=sample.per_step,
        evidence=_evidence(noise),
        pairs=np.empty((len(labels), 2), np.int32),  # The stack of pairs that a merge must join.
        changes=np.empty((3 * len(labels), 3), np.int32),  # The log that undoes a trial merge.
        conflicts=np.full(_CACHED_CONFLICTS, -1, np.int64),
    )


def _evidence(noise: float) -> NDArray[np.float64]:
    """Tabulate the evidence from two labels that meet in a merge, by the votes for each.

    The three tables are for labels that differ, for labels that agree, and for the mean when the
    nodes are truly one state. Without noise, agreement counts 1 and a difference forbids the merge.
    With noise, the evidence is the log odds that the nodes are one state.
    """
    if not noise:  # A label then has at most one vote, so each table is 2 by 2.
        return np.repeat([kernels.CONFLICT, 1, 1], 4).reshape(3, 2, 2)
    # A label's certainty is its chance of being right less its chance of being wrong.
    certainty = np.tanh(np.arange(VOTES) * np.log((1 - noise) / noise) / 2).clip(max=_MOST_CERTAIN)
    both = np.outer(certainty, certainty)
    # Labels of one state agree with a chance of (1 + both) / 2, and unrelated ones with 1 / 2.
    odds = np.array([1 - both, 1 + both])
    return np.stack([*np.log(odds), (odds * np.log(odds)).mean(axis=0)])


def _with_more_rows(merging: MergeState) -> MergeState:
    more = max(len(merging.reds), _FIRST_ROWS)
    dmmkit.limits.TRANSITIONS.check(
        merging.rows.size + more * merging.rows.shape[1], "State merging would need {} transitions"
    )
    rows, reds = np.pad(merging.rows, ((0, more), (0, 0))), np.pad(merging.reds, (0, more))
    return merging._replace(rows=rows, reds=reds)


def _table(merging: MergeState, n_reds: int) -> tuple[Numbers, Numbers]:
    """Return the transitions and the outputs, with -1 for what the sample leaves open.

    The states are the red nodes, followed by any nodes that are still unmerged. An edge is named
    by the node to which it led in the tree. That node's row of `nodes` has the edge's `SYMBOL` and
    its present `TARGET`. `rows[red, symbol]` is a red node's edge, or 0 if it has none.
    """
    nodes, rows = merging.nodes, merging.rows[:n_reds]
    targets = nodes[rows[rows > 0], kernels.TARGET]
    blues = targets[nodes[targets, kernels.CHILD] >= 0]  # `CHILD` is negative for a red node.
    sources, unmerged = kernels.unmerged_edges(nodes, blues).T
    states = np.concatenate([merging.reds[:n_reds], blues, unmerged])
    dmmkit.limits.TRANSITIONS.check(
        len(states) * rows.shape[1], "The machine would have {} transitions"
    )
    number = np.empty(len(nodes), np.int32)
    number[states] = np.arange(len(states))
    edges = np.pad(rows, ((0, len(states) - n_reds), (0, 0)))
    edges[number[sources], nodes[unmerged, kernels.SYMBOL]] = unmerged
    # A missing edge is 0, and so reads the root, which in a Mealy machine has no label.
    outputs = nodes[:, LABEL][edges if merging.is_mealy else states] // VOTES
    return np.where(edges, number[nodes[:, kernels.TARGET][edges]], -1), outputs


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
