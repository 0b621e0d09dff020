"""Description length: the one measure by which `hmm` searches for and compares machines.

A hypothesis sorts strings into cells, such as the states that they end in, and predicts each cell's
commonest label. Its description length is its own size, plus the length of the labels given the
cells (`label_length`), less what it saves in describing the strings (`contrast_saving`). Lengths
are in nats: something of probability p takes -ln(p) nats to describe.

That last term is needed because labels alone cannot tell "contains aaa" from "contains aaaaaa"
where strings with either are rare. Under the first, it would be a coincidence that all the accepted
strings hold six. So each string gets a neighbour, which is a copy with a few symbols changed. A
hypothesis saves nats if it fits the real strings better than it fits their neighbours (after Smith
and Eisner's contrastive estimation). Both terms cost one pass over the cells.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import Sample, Strings, kernel
from dmmkit_neural.simd import subroutine

# A row for each cell. It counts the cell's strings by label, and then its neighbours by the label
# of the string that each was copied from.
Counts = NDArray[np.int64]
Floats = NDArray[np.float64]

# The share of a neighbour's symbols that are drawn anew: enough to break a pattern of a few
# symbols often, while the neighbour still resembles its string.
_CHANGED_SHARE = 0.15
# The most that the neighbours may save for each nat that is gained on the labels. The cap is meant
# to hold back only a hypothesis that hardly explains the labels.
_MOST_SAVING = 2
_LABEL_PRIOR = 0.25  # The Dirichlet prior on a cell's labels. Below 1, it favours pure cells.


class LogTables(NamedTuple):
    """Logarithms of rising factorials: entry n is log(x (x + 1) … (x + n - 1)), for three x."""

    factorial: Floats
    label: Floats
    cell: Floats

    @classmethod
    def up_to(cls, most: int, n_classes: int) -> "LogTables":
        def table(x: float) -> Floats:
            return np.append(0, np.log(x + np.arange(most)).cumsum())

        return cls(table(1), label=table(_LABEL_PRIOR), cell=table(_LABEL_PRIOR * n_classes))


def neighbours(sample: Sample, rng: np.random.Generator) -> Strings:
    """Copy the sample's strings, with a few symbols of each drawn anew.

    New symbols are as frequent as in the sample, or a rare symbol would give a neighbour away.
    """
    symbols = sample.strings.symbols.copy()
    changed = np.flatnonzero(rng.random(len(symbols), np.float32) < _CHANGED_SHARE)
    symbols[changed] = rng.choice(sample.strings.symbols, len(changed))
    return Strings(symbols, sample.strings.offsets, sample.alphabet)


@kernel(_nrt=False)
def label_length(counts: Counts, logs: LogTables) -> float:
    """Count the nats of the labels, under a Dirichlet-multinomial code for each cell."""
    n_classes, length = counts.shape[1] // 2, 0.0
    for cell in range(len(counts)):
        size = 0
        for label in range(n_classes):
            size += counts[cell, label]
            length -= logs.label[counts[cell, label]]
        length += logs.cell[size]
    return length


@kernel(_nrt=False)
def contrast_saving(counts: Counts, length: float, logs: LogTables, sums: Counts) -> float:
    """Count the nats saved because the strings fit the hypothesis better than their neighbours do.

    `length` is the hypothesis's size plus its `label_length`. `sums` is scratch space, with three
    rows and a column for each label.

    For each label, a code says of every string whether it is predicted rightly. The saving is the
    length of that code at the neighbours' rate of success, less its length at the strings' own.
    Three rules keep it from paying for states that say nothing about the labels:

    - The wrong strings are coded too. Without them, each lucky fit would earn a whole nat.
    - The label that saves least is left out, as the one for whatever is unlike the sample.
      Otherwise, where rejected strings are near misses, it would pay to accept nonsense.
    - The saving is at most a multiple of what the hypothesis gains on the labels, net of its
      size. So one that is no shorter than "always the commonest label" saves nothing.
    """
    n_classes = counts.shape[1] // 2
    sums[:] = 1  # One imagined success keeps every rate above zero.
    strings, right, right_neighbours = sums[0], sums[1], sums[2]
    for cell in range(len(counts)):
        for label in range(n_classes):
            strings[label] += counts[cell, label]
        label = commonest_label(counts, cell)
        right[label] += counts[cell, label]
        right_neighbours[label] += counts[cell, n_classes + label]
    total, least = 0.0, np.inf
    for label in range(n_classes):
        saving, wrong = 0.0, strings[label] - right[label]
        if right[label] > right_neighbours[label]:
            saving = right[label] * math.log(right[label] / right_neighbours[label])
            if wrong:
                saving += wrong * math.log(wrong / (strings[label] - right_neighbours[label]))
        total, least = total + saving, min(least, saving)
    # This is the labels' length if all strings share one cell, without the imagined successes.
    one_cell_length = logs.cell[strings.sum() - n_classes]
    for label in range(n_classes):
        one_cell_length -= logs.label[strings[label] - 1]
    return min(total - least, _MOST_SAVING * max(one_cell_length - length, 0.0))


@subroutine
def commonest_label(counts: Counts, cell: int) -> int:
    best = 0
    for label in range(1, counts.shape[1] // 2):
        if counts[cell, label] > counts[cell, best]:
            best = label
    return best
