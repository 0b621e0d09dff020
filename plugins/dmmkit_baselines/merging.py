"""Red-blue state merging on the sample's prefix tree, by AALpy's generalized state merging.

Ties are broken by the order of the data, so the strings go in sorted, as positions in the sorted
alphabet: the result depends on the set of labelled strings and on nothing else.
"""

import time
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from aalpy.learning_algs.general_passive.GeneralizedStateMerging import Instrumentation, run_GSM
from aalpy.learning_algs.general_passive.GsmNode import GsmNode, unknown_output
from aalpy.learning_algs.general_passive.ScoreFunctionsGSM import ScoreCalculation

from dmmkit import Automaton, Sample, SampleError, limits, minimize
from dmmkit.support import progress


class _OutOfTime(Exception):
    pass


def merge_states(sample: Sample, by_evidence: bool, seconds: float) -> tuple[Automaton, bool]:
    """A minimal DFA that agrees with the sample, and whether merging ended within the time."""
    if not len(sample):
        raise SampleError("There are no strings to learn from.")
    limits.TREE_NODES.check(
        _most_prefixes(sample), "State merging would start from up to {} prefixes"
    )
    alphabet = tuple(sorted(sample.alphabet))
    strings = sample.strings.over(alphabet)
    symbols = strings.symbols.tolist()
    spans = pairwise(strings.offsets.tolist())
    data = sorted(zip((symbols[a:b] for a, b in spans), sample.labels.tolist(), strict=True))
    data.sort(key=lambda example: len(example[0]))
    with progress.task("Merging states") as task, suppress(_OutOfTime):
        watch = (_Evidence if by_evidence else _FirstFit)(time.monotonic() + seconds, task)
        run_GSM(
            data,
            data_format="labeled_sequences",
            score_calc=watch,
            instrumentation=watch,
            node_order=None if by_evidence else cache(_shortlex),
            consider_only_min_blue=not by_evidence,
            convert=False,
        )
    return minimize(_automaton(watch.root, alphabet)), watch.finished


def _most_prefixes(sample: Sample) -> int:
    """A level of the tree has no more nodes than strings reach it, or than could be spelled."""
    reaching = np.bincount(sample.strings.lengths)[::-1].cumsum()[::-1]
    spellings = float(len(sample.alphabet)) ** np.minimum(np.arange(len(reaching)), 25)
    return int(np.minimum(reaching, spellings).sum())


def _shortlex(node: GsmNode) -> tuple[int, list[int]]:
    prefix = node.get_prefix(include_output=False)
    return len(prefix), prefix


class _FirstFit(ScoreCalculation, Instrumentation):
    """RPNI's rule, which is AALpy's default, with an eye on the clock."""

    def __init__(self, end: float, task: progress.Task) -> None:
        self.end, self.task = end, task
        self.finished = False

    def pta_construction_done(self, root: GsmNode) -> None:
        self.root = root

    def early_score(self, red: GsmNode, blue: GsmNode) -> None:
        # Nothing is half merged at this point, so the graph still agrees with the sample.
        if time.monotonic() > self.end:
            raise _OutOfTime

    def log_promote(self, node: GsmNode) -> None:
        self.task.done += 1
        self.task.note = f"({self.task.done:,.0f} kept)"

    def learning_done(self, root: GsmNode) -> None:
        self.finished = True


class _Evidence(_FirstFit):
    def score_function(self, part: dict[GsmNode, GsmNode]) -> Any:
        """How many labelled states a merge folds into others."""
        return sum(map(_is_labelled, part)) - sum(map(_is_labelled, set(part.values())))


def _is_labelled(node: GsmNode) -> bool:
    return node.get_prefix_output() is not unknown_output


def _automaton(root: GsmNode, alphabet: tuple[str, ...]) -> Automaton:
    """What the sample leaves open, a label or a transition, rejects."""
    number = {node: index for index, node in enumerate(root.get_all_nodes())}
    table = np.full((len(number), len(alphabet)), -1)
    for node, index in number.items():
        for symbol, _, target in node.transition_iterator():
            table[index, symbol] = number[target]
    accepting = [node.get_prefix_output() is True for node in number]
    return Automaton(table, accepting, 0, alphabet, partial=True)
