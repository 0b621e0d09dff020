"""Draws equally many strings of each label, and within a label equally many of each length.

Counting the paths from each state of the target to a label makes the draw uniform within a length
and a label, however rare that label is: each symbol is taken in proportion to the strings that go
on from it. The counts are kept as logarithms, since they overflow a float at lengths in the
hundreds. Counting takes a step for each label, length and transition.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.machine import MISSING
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.experiments.sampling.population import Population, only_new
from dmmkit.experiments.sampling.target_tables import TargetTables

_PLENTY = 2**32
"""Counts are capped here, above any sample's size, where a logarithm still holds them exactly."""
_LENGTH_OVERHEAD = 500
"""Each length costs a few calls to numpy, which are reckoned as this many transitions of work."""
_DEFAULT_LIMIT_DIVISOR = 4
"""This draw is the default only within a quarter of its limit on work, so that it stays quick."""


@dataclass(frozen=True)
class Balanced:
    tables: TargetTables
    population: Population
    """The alphabet and the range of lengths to draw from."""

    @property
    def is_affordable(self) -> bool:
        """Whether the draw is quick enough to be made when the user has not asked for it."""
        return self._work <= limits.PATH_STEPS.value // _DEFAULT_LIMIT_DIVISOR

    @property
    def _work(self) -> int:
        steps = len(self._labels) * self.population.max_length
        return steps * (self.tables.table.size + _LENGTH_OVERHEAD)

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """For each label and each length from 0, how many strings there are, up to `_PLENTY`."""
        logs = np.array([counts[:, self.tables.start] for counts in self._log_counts])
        logs = logs.reshape(-1, self.population.max_length + 1)
        logs[:, : self.population.min_length] = -np.inf
        return np.exp(np.minimum(logs, np.log(_PLENTY))).round().astype(np.int64)

    def draw(self, count: int, rng: np.random.Generator, avoid: Strings) -> Strings:
        """Draw up to `count` different strings, shortest first, none of them in `avoid`.

        Where the strings of a label or a length run out, others take their place.
        """
        left = self.sizes.copy()  # For each label and length, the strings that may still be drawn.
        labels = self.tables.labels(avoid)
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
                drawn = only_new(self._walks(row, tries, rng), known_ones + own)
                # Keep only as many of each length as are missing.
                ranks = np.arange(len(drawn)) - drawn.lengths.searchsorted(drawn.lengths)
                drawn = drawn.take(ranks < missing[drawn.lengths])
                gained = np.bincount(drawn.lengths, minlength=len(missing))
                own, missing, left[row] = own + drawn, missing - gained, left[row] - gained
            found += own
        return found.take(np.lexsort((rng.random(len(found)), found.lengths)))

    @cached_property
    def _labels(self) -> NDArray[np.int32]:
        labels = np.union1d(self.tables.after, [self.tables.first])
        return labels[labels != MISSING]

    @cached_property
    def _log_counts(self) -> list[NDArray[np.float64]]:
        """For each label, the log of how many strings of each length reach it from each state."""
        limits.PATH_STEPS.check(
            self._work, "Unlike --distribution uniform, this draw counts paths in {} steps"
        )
        tables = []
        for label in self._labels:
            logs = np.full((self.population.max_length + 1, len(self.tables.table)), -np.inf)
            logs[0, self.tables.start] = 0 if self.tables.first == label else -np.inf
            for length in range(1, len(logs)):
                logs[length] = np.logaddexp.reduce(self._onward(label, logs, length), axis=1)
            tables.append(logs)
        return tables

    def _onward(self, label: int, logs: NDArray[np.float64], length: int) -> NDArray[np.float64]:
        """Give the log of how many strings of `length` reach the label by each first transition."""
        if length > 1:
            return logs[length - 1][self.tables.table]
        return np.where(self.tables.after == label, 0, -np.inf)

    def _walks(self, row: int, counts: NDArray[np.int64], rng: np.random.Generator) -> Strings:
        """Draw `counts[length]` independent strings of each length, all with the `row`th label."""
        table, logs = self.tables.table, self._log_counts[row]
        lengths = np.repeat(np.arange(len(counts)), counts)
        offsets, states = offsets_of(lengths), np.full(len(lengths), self.tables.start)
        symbols, rows = np.empty(offsets[-1], np.int32), np.arange(len(table))[:, None]
        # All strings end together, so each round extends those with `left` or more symbols.
        for left in range(lengths[-1], 0, -1):
            totals = np.nan_to_num(logs[left], neginf=0)[:, None]
            odds = np.exp(self._onward(self._labels[row], logs, left) - totals).cumsum(axis=1)
            # The cumulative odds of state s are scaled to lie between s and s + 1, so that one
            # search serves all the strings. They end near 1, or at 0 if the label is out of reach.
            marks = odds / np.maximum(odds[:, -1:], 0.5) + rows
            going = slice(lengths.searchsorted(left), None)
            here = states[going]
            points = np.minimum(here + rng.random(len(here)), np.nextafter(here + 1.0, 0))
            moves = marks.ravel().searchsorted(points, side="right")
            symbols[offsets[1:][going] - left] = moves % table.shape[1]
            states[going] = table.ravel()[moves]
        return Strings(symbols, offsets, self.tables.alphabet)


def _even_shares(
    total: int, room: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """Share out `total` as evenly as the room in each place allows, tightest place first."""
    shares = np.zeros(len(room), np.int64)
    order = np.lexsort((rng.random(len(room)), np.minimum(room, total)))
    for done, place in enumerate(order):
        shares[place] = min(room[place], math.ceil(total / (len(room) - done)))
        total -= shares[place]
    return shares
