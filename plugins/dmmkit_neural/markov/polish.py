"""Simulated annealing on a machine's table, towards the shortest description.

Symbols that behave alike share a column, so a change to one kind of symbol is one step. Most steps
make a good machine much worse, so a trial runs on a few strings first, and on more only while it
keeps up. The strings lie position by position, which lets the processor follow many at once.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # An unsigned index spares the test for counting from the end.

from dmmkit import Sample, kernel
from dmmkit_neural.limits import HMM_WEIGHTS
from dmmkit_neural.markov.description import (
    Counts,
    Logs,
    below,
    commonest,
    label_length,
    looseness,
    neighbours,
    tolerated,
)
from dmmkit_neural.markov.drafts import (
    KINDS,
    STATES,
    Draft,
    Small,
    change,
    copy,
    same,
    size_of,
    tidy,
)
from dmmkit_neural.markov.passes import Codes

_STAGES = 48 * 4 ** np.arange(6)
_SPARE = 24
"""States, and kinds of symbols, that one search may add."""
_ANY_ERRORS = 2**40


class Trials(NamedTuple):
    """A sample in stages of growing size, and last its neighbours."""

    symbols: Small
    labels: Small
    """Columns of `Counts`: one for each string, or with `per_step` for each symbol."""
    widths: Counts
    """For each stage and position, how many strings reach it. They stand longest first."""
    stages: Counts
    """Where each stage begins, among the strings and among the widths; then where they end."""
    per_step: bool
    n_classes: int

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> "Trials":
        """The sample must be in random order."""
        cuts = [0, *_STAGES[len(sample) > _STAGES * 1.25], len(sample)]
        parts = [(sample.take(slice(*span)), 0) for span in pairwise(cuts)]
        n_classes, changed = len(sample.classes), sample.take(slice(0))
        if not sample.per_step:
            changed = Sample.from_codes(neighbours(sample, rng), sample.codes, sample.classes)
        symbols, labels, widths, stages = [], [], [], [(0, 0)]
        for part, shift in [*parts, (changed, n_classes)]:
            part = part.take(np.argsort(-part.strings.lengths, kind="stable"))
            offsets, lengths = part.strings.offsets, part.strings.lengths
            positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
            order = np.argsort(positions, kind="stable")
            symbols.append(part.strings.symbols[order])
            labels.append(part.codes[order] if part.per_step else part.codes + shift)
            widths.append(np.bincount(positions))
            stages.append((stages[-1][0] + len(part), stages[-1][1] + len(widths[-1])))
        small = (np.concatenate(column).astype(np.uint32) for column in (symbols, labels))
        return cls._make(
            [*small, np.concatenate(widths), np.array(stages), sample.per_step, n_classes]
        )


class Candidate(NamedTuple):
    table: Codes
    outputs: Codes
    size: float
    """The nats that describe the machine,"""
    misfit: float
    """the labels given it,"""
    looseness: float
    """and the neighbours."""
    errors: int

    @property
    def length(self) -> float:
        return self.size + self.misfit + self.looseness


def judged(table: Codes, outputs: Codes, size: float, trials: Trials) -> Candidate:
    """A Moore machine or DFA as it is, whose size has been found in some other way."""
    counts = np.zeros((len(table), 2 * trials.n_classes), np.int64)
    states, errors = np.empty(trials.stages[-1, 0], np.uint32), np.zeros(len(trials.stages), int)
    _run(_draft(table), trials, states, counts, errors, errors + _ANY_ERRORS)
    pooled = np.zeros((trials.n_classes, counts.shape[1]), np.int64)
    np.add.at(pooled, outputs, counts)
    wrong = pooled[:, : trials.n_classes].sum() - pooled.trace()
    return _candidate(table, outputs, size, pooled, trials)._replace(errors=int(wrong))


def polished(table: Codes, trials: Trials, work: float, rng: np.random.Generator) -> Candidate:
    """The best machine that about `work` nanoseconds find from this one, which may be itself."""
    start, cells = _draft(table), table.shape[1] if trials.per_step else 1
    shape = 2, start.columns.shape[1] * cells, 2 * trials.n_classes
    HMM_WEIGHTS.check(math.prod(shape), "The search would count {} outcomes")
    counts, best_counts = np.zeros(shape, np.int64)
    changed, trial, best = (Draft._make(part.copy() for part in start) for _ in range(3))
    most_counted = max(len(trials.labels), len(start.kinds), start.columns.shape[1])
    logs = Logs.up_to(most_counted, trials.n_classes)
    seed = rng.integers(2**31)
    size = _anneal(start, changed, trial, best, trials, logs, counts, best_counts, int(work), seed)
    table = best.columns[best.kinds, : best.sizes[STATES]].T.astype(np.int32)
    counts = best_counts[: len(table) * cells]
    outputs = counts[:, : trials.n_classes].argmax(axis=1).reshape(len(table), cells)
    return _candidate(table, outputs if trials.per_step else outputs[:, 0], size, counts, trials)


def _draft(table: Codes) -> Draft:
    distinct, kinds = np.unique(table.T, axis=0, return_inverse=True)
    columns = np.zeros(
        (min(len(distinct) + _SPARE, len(kinds) + 1), len(table) + _SPARE), np.uint32
    )
    columns[: len(distinct), : len(table)] = distinct
    return Draft(columns, kinds.astype(np.uint32).ravel(), np.array([len(table), len(distinct)]))


def _candidate(
    table: Codes, outputs: Codes, size: float, counts: Counts, trials: Trials
) -> Candidate:
    seen, sums = counts[:, : trials.n_classes], np.empty((2, trials.n_classes), np.int64)
    misfit = label_length(counts, Logs.up_to(seen.sum(), trials.n_classes))
    loose = 0.0 if trials.per_step else looseness(counts, sums)
    return Candidate(table, outputs, size, misfit, loose, int(seen.sum() - seen.max(axis=1).sum()))


@kernel
def _anneal(
    current: Draft, changed: Draft, trial: Draft, best: Draft, trials: Trials, logs: Logs,
    counts: Counts, best_counts: Counts, work: int, seed: int,
) -> float:  # fmt: skip
    """Leave the best machine in `best`, and return its size."""
    np.random.seed(seed)
    spare = np.empty((3, max(current.columns.shape) + 1), np.int64)
    states, sums = (
        np.empty(trials.stages[-1, 0], np.uint32),
        np.empty((2, trials.n_classes), np.int64),
    )
    errors, allowed = (
        np.zeros(len(trials.stages), np.int64),
        np.full(len(trials.stages), _ANY_ERRORS),
    )
    cells = len(current.kinds) if trials.per_step else 1
    length = least = best_size = np.inf
    done = 0
    while not done or done < work:
        copy(current, changed)
        again = done > 0
        while again:
            change(changed)
            again = not below(3)
        tidy(changed, trial, spare)
        done += 300 + 4 * trial.sizes[STATES] * trial.sizes[KINDS] + 2 * len(trial.kinds)
        if length < np.inf and same(trial, current):
            continue
        used = counts[: trial.sizes[STATES] * cells]
        steps, kept_up = _run(trial, trials, states, used, errors, allowed)
        done += steps * (1 + trials.per_step) + 4 * used.size
        if not kept_up:
            continue
        size = size_of(trial, logs, spare[0])
        found = size + label_length(used, logs) + (0 if trials.per_step else looseness(used, sums))
        if found < length + tolerated(done / (work + done // 1000 + 1)):
            length, errors, allowed = found, allowed, errors
            copy(trial, current)
            if found < least:
                least, best_size = found, size
                copy(trial, best)
                for cell in range(len(used)):
                    for column in range(used.shape[1]):
                        best_counts[cell, column] = used[cell, column]
    return best_size


@kernel(_nrt=False)
def _run(
    draft: Draft, trials: Trials, states: Small, counts: Counts, errors: Counts, allowed: Counts
) -> tuple[int, bool]:
    """Count the strings in each cell, unless a stage has clearly more errors than is `allowed`."""
    counts[:] = read = 0
    for stage in range(1, len(trials.stages)):
        begin, end = trials.stages[stage - 1, 0], trials.stages[stage, 0]
        states[: end - begin] = 0
        for width in trials.widths[trials.stages[stage - 1, 1] : trials.stages[stage, 1]]:
            if trials.per_step:
                for string in range(width):
                    cell = states[string] * len(draft.kinds) + trials.symbols[read + string]
                    counts[cell, trials.labels[read + string]] += 1
            for string in range(width):
                kind = draft.kinds[trials.symbols[index(read + string)]]
                states[index(string)] = draft.columns[kind, states[index(string)]]
            read += width
        if not trials.per_step:
            for string in range(end - begin):
                counts[states[string], trials.labels[begin + string]] += 1
        labels = errors[stage] = read if trials.per_step else min(end, trials.stages[-2, 0])
        for cell in range(len(counts)):
            errors[stage] -= counts[cell, commonest(counts, cell)]
        if errors[stage] > allowed[stage] + 2 + math.sqrt(allowed[stage]) + labels / 100:
            return read, False
    return read, True
