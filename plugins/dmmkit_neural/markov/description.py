"""Description length, in nats: the one measure by which machines are searched for and compared.

A hypothesis sorts strings into cells, such as the states that they end in, and gives each cell its
commonest label. Its length is its own size, plus the cost of the labels given the cells.

Labels alone cannot tell "contains aaa" from "contains aaaaaa" where strings with either are rare.
But under the first it would be a coincidence that all the accepted strings hold six. So each
string gets a neighbour with a few symbols changed, and a hypothesis is the shorter, the fewer of
the neighbours it leaves in their string's class (after Smith and Eisner's contrastive estimation).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import Sample, Strings, kernel

Counts = NDArray[np.int64]
"""A row for each cell: its strings of each class, and then its neighbours of each class."""
Floats = NDArray[np.float64]

_CHANGED_SHARE = 0.15
_PURITY = 0.25
"""The Dirichlet prior on a cell's labels. Below 1, it expects a cell to have one label."""
_HOT, _COLD = 3.3, 0.3
"""Annealing's first and last temperature. The first is about the cost of one transition."""

helper = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)


class Logs(NamedTuple):
    """Tables of the logarithms of rising factorials."""

    factorial: Floats
    label: Floats
    cell: Floats

    @classmethod
    def up_to(cls, most: int, n_classes: int) -> "Logs":
        firsts = 1, _PURITY, _PURITY * n_classes
        return cls._make(np.append(0, np.log(x + np.arange(most)).cumsum()) for x in firsts)


def neighbours(sample: Sample, rng: np.random.Generator) -> Strings:
    symbols = sample.strings.symbols.copy()
    changed = np.flatnonzero(rng.random(len(symbols), np.float32) < _CHANGED_SHARE)
    symbols[changed] = rng.integers(len(sample.alphabet), size=len(changed))
    return Strings(symbols, sample.strings.offsets, sample.alphabet)


@kernel(_nrt=False)
def label_length(counts: Counts, logs: Logs) -> float:
    n_classes, length = counts.shape[1] // 2, 0.0
    for cell in range(len(counts)):
        size = 0
        for label in range(n_classes):
            size += counts[cell, label]
            length -= logs.label[counts[cell, label]]
        length += logs.cell[size]
    return length


@kernel(_nrt=False)
def looseness(counts: Counts, sums: Counts) -> float:
    """The log of the share of neighbours that stay in their class, for each string that is right.

    The loosest class does not count: it holds whatever is unlike the sample. Else, where rejected
    strings are near misses, it would pay to accept nonsense. `sums` is room for two rows.
    """
    n_classes, length = counts.shape[1] // 2, 0.0
    sums[:] = 1
    for cell in range(len(counts)):
        label = commonest(counts, cell)
        sums[0, label] += counts[cell, label]
        sums[1, label] += counts[cell, n_classes + label]
    loosest = -np.inf
    for label in range(n_classes):
        term = sums[0, label] * math.log(sums[1, label] / sums[0, label])
        length, loosest = length + term, max(loosest, term)
    return length - loosest


@helper
def commonest(counts: Counts, cell: int) -> int:
    best = 0
    for label in range(1, counts.shape[1] // 2):
        if counts[cell, label] > counts[cell, best]:
            best = label
    return best


@helper
def below(bound: int) -> int:
    """A random whole number from 0 up. A kernel's generator is numba's own, which it seeds."""
    return int(np.random.random() * bound)


@helper
def tolerated(progress: float) -> float:
    """A random amount by which a step of annealing may lengthen the description."""
    return -(_HOT + (_COLD - _HOT) * progress) * math.log(1 - np.random.random())
