"""Draws with as many strings of each label as of any other, and within a label of each length.

Counting the paths from each state to a label makes the draw uniform within a length and a label,
however rare that label is: each symbol is taken in proportion to the strings that go on from it.
The counts are kept as logarithms, since they pass any float's range at lengths in the hundreds.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.machine import MISSING
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.experiments.sampling.graph import Graph
from dmmkit.experiments.sampling.population import Population, fresh

_PLENTY = 2**32
"""More strings than any sample holds, and few enough to be counted exactly."""
_STEP_COST = 500
"""Of numpy's calls for one length, in transitions."""
_DEFAULT_SHARE = 4
"""A draw that nobody asked for takes no more than this part of the limit."""


@dataclass(frozen=True)
class Balanced:
    graph: Graph
    population: Population

    @property
    def is_affordable(self) -> bool:
        return self._work <= limits.PATH_STEPS.value // _DEFAULT_SHARE

    @property
    def _work(self) -> int:
        steps = len(self._labels) * self.population.max_length
        return steps * (self.graph.table.size + _STEP_COST)

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """For each label and each length from 0, how many strings there are, up to `_PLENTY`."""
        logs = np.array([counts[:, self.graph.start] for counts in self._log_counts])
        logs = logs.reshape(-1, self.population.max_length + 1)
        logs[:, : self.population.min_length] = -np.inf
        return np.exp(np.minimum(logs, np.log(_PLENTY))).round().astype(np.int64)

    def draw(self, count: int, rng: np.random.Generator, avoid: Strings) -> Strings:
        """Up to `count` different strings, shortest first. Where some run out, others stand in.

        `avoid` holds different strings of the population.
        """
        left = self.sizes.copy()
        labels = self.graph.labels(avoid)
        known = labels != MISSING
        np.subtract.at(left, (self._labels.searchsorted(labels[known]), avoid.lengths[known]), 1)
        totals = _even_shares(count, left.sum(axis=1), rng)
        wanted = [_even_shares(total, row, rng) for total, row in zip(totals, left, strict=True)]
        check_size(count, sum(int(row @ np.arange(len(row))) for row in wanted))
        found = avoid[:0]
        for row, missing in enumerate(wanted):
            known_ones, own = avoid.take(labels == self._labels[row]), avoid[:0]
            while missing.any():
                # As a length's strings run out, more draws are repeats.
                tries = np.ceil(missing * self.sizes[row] / np.maximum(left[row], 1)).astype(int)
                drawn = fresh(self._walks(row, tries, rng), known_ones + own)
                ranks = np.arange(len(drawn)) - drawn.lengths.searchsorted(drawn.lengths)
                drawn = drawn.take(ranks < missing[drawn.lengths])
                gained = np.bincount(drawn.lengths, minlength=len(missing))
                own, missing, left[row] = own + drawn, missing - gained, left[row] - gained
            found += own
        return found.take(np.lexsort((rng.random(len(found)), found.lengths)))

    @cached_property
    def _labels(self) -> NDArray[np.int32]:
        labels = np.union1d(self.graph.after, [self.graph.first])
        return labels[labels != MISSING]

    @cached_property
    def _log_counts(self) -> list[NDArray[np.float64]]:
        """For each label, `[length, state]`: the strings of that length that end in the label."""
        limits.PATH_STEPS.check(
            self._work, "Unlike --distribution uniform, this draw counts paths in {} steps"
        )
        tables = []
        for label in self._labels:
            logs = np.full((self.population.max_length + 1, len(self.graph.table)), -np.inf)
            logs[0, self.graph.start] = 0 if self.graph.first == label else -np.inf
            for length in range(1, len(logs)):
                logs[length] = np.logaddexp.reduce(self._onward(label, logs, length), axis=1)
            tables.append(logs)
        return tables

    def _onward(self, label: int, logs: NDArray[np.float64], length: int) -> NDArray[np.float64]:
        """The same for each transition, as the first of `length`."""
        if length > 1:
            return logs[length - 1][self.graph.table]
        return np.where(self.graph.after == label, 0, -np.inf)

    def _walks(self, row: int, counts: NDArray[np.int64], rng: np.random.Generator) -> Strings:
        """`counts[length]` independent strings of each length, all with one label."""
        table, logs = self.graph.table, self._log_counts[row]
        lengths = np.repeat(np.arange(len(counts)), counts)
        offsets, states = offsets_of(lengths), np.full(len(lengths), self.graph.start)
        symbols, rows = np.empty(offsets[-1], np.int32), np.arange(len(table))[:, None]
        for left in range(lengths[-1], 0, -1):
            totals = np.nan_to_num(logs[left], neginf=0)[:, None]
            odds = np.exp(self._onward(self._labels[row], logs, left) - totals).cumsum(axis=1)
            # State s has the stretch from s to s + 1, so that one search serves all the strings.
            marks = odds / np.maximum(odds[:, -1:], 0.5) + rows
            going = slice(lengths.searchsorted(left), None)
            here = states[going]
            points = np.minimum(here + rng.random(len(here)), np.nextafter(here + 1.0, 0))
            moves = marks.ravel().searchsorted(points, side="right")
            symbols[offsets[1:][going] - left] = moves % table.shape[1]
            states[going] = table.ravel()[moves]
        return Strings(symbols, offsets, self.graph.alphabet)


def _even_shares(
    total: int, room: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """`total` shared out as evenly as the room in each place allows."""
    shares = np.zeros(len(room), np.int64)
    order = np.lexsort((rng.random(len(room)), np.minimum(room, total)))
    for done, place in enumerate(order):
        shares[place] = min(room[place], -(-total // (len(room) - done)))
        total -= shares[place]
    return shares
