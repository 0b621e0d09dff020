"""Improving a machine by simulated annealing on its table, towards the shortest description.

Each step makes a few random changes to the table, runs the sample through it, and counts the labels
in each cell. A cell is a state, or for traces a transition, and predicts its commonest label. The
description length, in nats, is the table's size, plus the length of the labels given the cells,
less a saving if the strings fit better than their neighbours (copies with a few symbols changed).

Most changes make a good machine much worse. So the sample is cut into stages of growing size, and a
change is dropped at the first stage in which it makes clearly more errors than the current machine.
A typical step therefore costs a few dozen strings, and not the whole sample.

In a `Table`, symbols that behave alike form a group: `columns[group_of[symbol], state]` is the next
state, and `sizes` says how many states and groups are in use. `counts[cell]` holds the cell's
strings by label, and then its neighbours, which keep their strings' labels. State 0 is the start.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64 as unsigned  # Such an index spares numba's test for negative indices.

from dmmkit import Sample, kernel
from dmmkit_neural.limits import HMM_WEIGHTS
from dmmkit_neural.markov.annealing import allowance, copy_array, one_in
from dmmkit_neural.markov.description import (
    Counts,
    LogTables,
    commonest_label,
    contrast_saving,
    label_length,
    neighbours,
)
from dmmkit_neural.markov.forward_backward import Codes
from dmmkit_neural.markov.mutations import (
    GROUPS,
    STATES,
    Indices,
    Integers,
    Table,
    canonicalize,
    copy,
    mutate,
    same,
    size_in_nats,
)

# The strings that have been run by the end of each stage. The first few expose a ruinous change,
# and fourfold growth keeps the number of stages small.
_STAGE_ENDS = 48 * 4 ** np.arange(6)
_SPARE = 24  # Kernels cannot grow an array, so a table has room for this many more states.
_ANY_ERRORS = 2**40  # As a rival's errors, this never stops a count: no sample has so many labels.


class StagedSample(NamedTuple):
    """A sample in stages of growing size, with the neighbours as a last stage.

    Within a stage the longest strings come first, and all the first symbols precede all the second
    symbols, and so on. That lets the processor follow many strings at once.
    """

    symbols: Indices
    labels: Indices
    """The label of each string, or of each step. A neighbour's is raised by `n_classes`."""
    widths: Integers
    """For each stage and position, how many strings are long enough to reach it."""
    stages: Integers
    """For each stage and for the end, the index of its first string and of its first width."""
    per_step: bool
    n_classes: int

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> "StagedSample":
        """Lay out a sample, which must be in random order. Traces get no neighbours."""
        # A last stage that would add no more than a quarter joins the one before it.
        cuts = [0, *_STAGE_ENDS[len(sample) > _STAGE_ENDS * 1.25], len(sample)]
        parts = [sample.take(slice(*span)) for span in pairwise(cuts)]
        n_classes, changed = len(sample.classes), sample.take(slice(0))
        if not sample.per_step:
            changed = Sample.from_codes(neighbours(sample, rng), sample.codes, sample.classes)
        symbols, labels, widths, stages = [], [], [], [(0, 0)]
        for part in [*parts, changed]:
            shift = n_classes if part is changed else 0
            part = part.take(np.argsort(-part.strings.lengths, kind="stable"))
            offsets, lengths = part.strings.offsets, part.strings.lengths
            positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
            order = np.argsort(positions, kind="stable")
            symbols.append(part.strings.symbols[order])
            labels.append(part.codes[order] if part.per_step else part.codes + shift)
            widths.append(np.bincount(positions))
            stages.append((stages[-1][0] + len(part), stages[-1][1] + len(widths[-1])))
        return cls(
            np.concatenate(symbols).astype(np.uint32), np.concatenate(labels).astype(np.uint32),
            np.concatenate(widths), np.array(stages), sample.per_step, n_classes,
        )  # fmt: skip


class Candidate(NamedTuple):
    """A machine, with the three parts of its description length and its errors on the sample."""

    table: Codes
    outputs: Codes
    size: float
    label_length: float
    saving: float
    errors: int

    @property
    def length(self) -> float:
        return self.size + self.label_length - self.saving


def measured(table: Codes, outputs: Codes, size: float, staged: StagedSample) -> Candidate:
    """Measure a DFA or Moore machine whose outputs and size are given. Each output is one cell."""
    counts = np.zeros((len(table), 2 * staged.n_classes), np.int64)
    states, errors = np.empty(staged.stages[-1, 0], np.uint32), np.zeros(len(staged.stages), int)
    _count_labels(_editable(table), staged, states, counts, errors, errors + _ANY_ERRORS)
    pooled = np.zeros((staged.n_classes, counts.shape[1]), np.int64)
    np.add.at(pooled, outputs, counts)
    wrong = pooled[:, : staged.n_classes].sum() - pooled.trace()
    return _candidate(table, outputs, size, pooled, staged)._replace(errors=int(wrong))


def improved(
    table: Codes, staged: StagedSample, work: float, rng: np.random.Generator
) -> Candidate:
    """Anneal for about `work` nanoseconds from `table[state, symbol]`. With 0, only measure it."""
    start = _editable(table)
    cells_per_state = table.shape[1] if staged.per_step else 1
    shape = 2, start.columns.shape[1] * cells_per_state, 2 * staged.n_classes
    HMM_WEIGHTS.check(math.prod(shape), "The search would count {} outcomes")
    counts, best_counts = np.zeros(shape, np.int64)
    mutated, trial, best = (Table._make(part.copy() for part in start) for _ in range(3))
    most_counted = max(len(staged.labels), len(start.group_of), start.columns.shape[1])
    logs = LogTables.up_to(most_counted, staged.n_classes)
    seed = rng.integers(2**31)
    size = _anneal(start, mutated, trial, best, staged, logs, counts, best_counts, int(work), seed)
    table = best.columns[best.group_of, : best.sizes[STATES]].T.astype(np.int32)
    counts = best_counts[: len(table) * cells_per_state]
    outputs = counts[:, : staged.n_classes].argmax(axis=1).reshape(len(table), cells_per_state)
    return _candidate(table, outputs if staged.per_step else outputs[:, 0], size, counts, staged)


def _editable(table: Codes) -> Table:
    """Put the symbols that have equal columns into groups, and leave room to grow."""
    distinct, group_of = np.unique(table.T, axis=0, return_inverse=True)
    most_groups = min(len(distinct) + _SPARE, len(group_of) + 1)
    columns = np.zeros((most_groups, len(table) + _SPARE), np.uint32)
    columns[: len(distinct), : len(table)] = distinct
    return Table(columns, group_of.astype(np.uint32).ravel(), np.array([len(table), len(distinct)]))


def _candidate(
    table: Codes, outputs: Codes, size: float, counts: Counts, staged: StagedSample
) -> Candidate:
    seen, sums = counts[:, : staged.n_classes], np.empty((3, staged.n_classes), np.int64)
    logs = LogTables.up_to(seen.sum(), staged.n_classes)
    labels = label_length(counts, logs)
    saving = 0.0 if staged.per_step else contrast_saving(counts, size + labels, logs, sums)
    return Candidate(table, outputs, size, labels, saving, int(seen.sum() - seen.max(axis=1).sum()))


@kernel
def _anneal(
    current: Table, mutated: Table, trial: Table, best: Table, staged: StagedSample,
    logs: LogTables, counts: Counts, best_counts: Counts, work: int, seed: int,
) -> float:  # fmt: skip
    """Leave the best table in `best` and its counts in `best_counts`, and return its size.

    The first step measures `current` unchanged. `done` adds up estimates of the nanoseconds spent,
    so that the result does not depend on a clock.
    """
    np.random.seed(seed)
    scratch = np.empty((3, max(current.columns.shape) + 1), np.int64)
    states = np.empty(staged.stages[-1, 0], np.uint32)
    sums = np.empty((3, staged.n_classes), np.int64)
    errors = np.zeros(len(staged.stages), np.int64)
    current_errors = np.full(len(staged.stages), _ANY_ERRORS)
    cells_per_state = len(current.group_of) if staged.per_step else 1
    length = best_length = best_size = np.inf
    done = 0
    while not done or done < work:
        copy(current, mutated)
        again = done > 0
        while again:  # Some gains need several changes at once.
            mutate(mutated)
            again = one_in(3)
        canonicalize(mutated, trial, scratch)
        done += 300 + 4 * trial.sizes[STATES] * trial.sizes[GROUPS] + 2 * len(trial.group_of)
        if length < np.inf and same(trial, current):
            continue
        cells = counts[: trial.sizes[STATES] * cells_per_state]
        symbols_read, finished = _count_labels(trial, staged, states, cells, errors, current_errors)
        done += symbols_read * (2 if staged.per_step else 1) + 4 * cells.size
        if not finished:
            continue
        size = size_in_nats(trial, logs, scratch[0])
        trial_length = size + label_length(cells, logs)
        if not staged.per_step:
            trial_length -= contrast_saving(cells, trial_length, logs, sums)
        if trial_length < length + allowance(done / max(work, done)):
            length, errors, current_errors = trial_length, current_errors, errors
            copy(trial, current)
            if length < best_length:
                best_length, best_size = length, size
                copy(trial, best)
                copy_array(cells, best_counts)
    return best_size


@kernel(_nrt=False)
def _count_labels(
    table: Table, staged: StagedSample, states: Indices, counts: Counts, errors: Integers,
    rival_errors: Integers,
) -> tuple[int, bool]:  # fmt: skip
    """Fill `counts` with each cell's labels, and `errors` with the total after each stage.

    It gives up once the errors are clearly above the rival's at the same stage. Returns the number
    of symbols that it read, and whether it finished. `states` is scratch space.
    """
    counts[:] = read = 0
    for stage in range(1, len(staged.stages)):
        (begin, first_width), (end, end_width) = staged.stages[stage - 1], staged.stages[stage]
        states[: end - begin] = 0
        for width in staged.widths[first_width:end_width]:
            if staged.per_step:
                for string in range(width):
                    cell = states[string] * len(table.group_of) + staged.symbols[read + string]
                    counts[cell, staged.labels[read + string]] += 1
            for string in range(width):
                group = table.group_of[staged.symbols[unsigned(read + string)]]
                states[unsigned(string)] = table.columns[group, states[unsigned(string)]]
            read += width
        if not staged.per_step:
            for string in range(end - begin):
                counts[states[string], staged.labels[begin + string]] += 1
        n_labels = read if staged.per_step else min(end, staged.stages[-2, 0])  # No neighbours.
        errors[stage] = n_labels
        for cell in range(len(counts)):
            errors[stage] -= counts[cell, commonest_label(counts, cell)]
        # The margin allows for chance, and for a smaller machine that is worth a few more errors.
        margin = 2 + math.sqrt(rival_errors[stage]) + n_labels / 100
        if errors[stage] > rival_errors[stage] + margin:
            return read, False
    return read, True
