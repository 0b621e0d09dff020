"""Draws equally many strings of each label, and within a label equally many of each length.

A string's label is a machine's last output on it. Counting the paths from each state to a label
makes the draw uniform within a length and a label, however rare that label is: each symbol is taken
in proportion to the strings that go on from it. The counts are kept as logarithms, since they
overflow a float at lengths in the hundreds. Counting takes a step for each label, length and
transition.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.experiments.sampling.population import Population, only_new

Counts = NDArray[np.int64]

_PLENTY = 2**32
"""Counts are capped here, above any sample's size, where a logarithm still holds them exactly."""
_LENGTH_OVERHEAD = 500
"""Each length costs a few calls to numpy, which are reckoned as this many transitions of work."""


class Balanced:
    """All strings in a range of lengths, by label and length. The machine must start in state 0.

    A string whose label is `MISSING`, a don't-care, is never drawn.
    """

    def __init__(self, machine: Automaton, population: Population) -> None:
        self.machine, self.population = machine, population
        table, outputs = machine.transitions, machine.outputs
        # `final_labels[state, symbol]` is the label of a string that ends with that transition.
        self.final_labels = outputs if machine.outputs_on_transitions else outputs[table, 0]
        self._labels = np.setdiff1d(outputs, [MISSING])
        self._work = len(self._labels) * population.max_length * (table.size + _LENGTH_OVERHEAD)

    @property
    def is_quick(self) -> bool:
        """Whether counting takes a quarter of its limit at most, and so may be done unasked."""
        return 4 * self._work <= limits.PATH_STEPS.value

    @cached_property
    def sizes(self) -> Counts:
        """For each label and each length from 0, how many strings there are, up to `_PLENTY`."""
        sizes = np.exp(np.minimum(self._log_counts[:, :, 0], np.log(_PLENTY)))
        sizes[:, : self.population.min_length] = 0
        return sizes.round().astype(np.int64)

    def draw(self, count: int, rng: np.random.Generator, avoid: Strings) -> Strings:
        """Draw up to `count` different strings, shortest first, none of them in `avoid`.

        Where the strings of a label or a length run out, others take their place. `avoid` must
        have no repeats, and only lengths that the population allows.
        """
        left = self.sizes.copy()  # For each label and length, the strings that may still be drawn.
        labels = self.machine.final_outputs(avoid)
        known = labels != MISSING
        np.subtract.at(left, (self._labels.searchsorted(labels[known]), avoid.lengths[known]), 1)
        totals = _even_shares(count, left.sum(axis=1), rng)
        wanted = [_even_shares(total, row, rng) for total, row in zip(totals, left, strict=True)]
        check_size(count, sum(int(row @ np.arange(len(row))) for row in wanted))
        found = self.population.no_strings
        for row, missing in enumerate(wanted):  # Each row is a label, with a count for each length.
            avoided, own = avoid.take(labels == self._labels[row]), self.population.no_strings
            while missing.any():
                # As a length's strings run out, more draws are repeats.
                tries = np.ceil(missing * self.sizes[row] / np.maximum(left[row], 1)).astype(int)
                drawn = only_new(self._walks(row, tries, rng), avoided + own)
                # Keep only as many of each length as are missing. A rank counts within a length.
                ranks = np.arange(len(drawn)) - drawn.lengths.searchsorted(drawn.lengths)
                drawn = drawn.take(ranks < missing[drawn.lengths])
                gained = np.bincount(drawn.lengths, minlength=len(missing))
                own += drawn
                missing, left[row] = missing - gained, left[row] - gained
            found += own
        return found.take(np.lexsort((rng.random(len(found)), found.lengths)))

    @cached_property
    def _log_counts(self) -> NDArray[np.float64]:
        """By label, length and state, the log of how many strings lead from there to the label."""
        what = "Unlike --distribution uniform, this draw counts paths in {} steps"
        limits.PATH_STEPS.check(self._work, what)
        shape = len(self._labels), self.population.max_length + 1, self.machine.n_states
        counts = np.full(shape, -np.inf)
        for label, logs in zip(self._labels, counts, strict=True):
            if not self.machine.outputs_on_transitions:
                logs[0, self.machine.outputs[:, 0] == label] = 0
            for length in range(1, len(logs)):
                logs[length] = np.logaddexp.reduce(self._onward(label, logs, length), axis=1)
        return counts

    def _onward(self, label: int, logs: NDArray[np.float64], length: int) -> NDArray[np.float64]:
        """Give the log of how many strings of `length` reach the label by each first transition."""
        if length > 1:
            return logs[length - 1][self.machine.transitions]
        return np.where(self.final_labels == label, 0, -np.inf)

    def _walks(self, row: int, counts: Counts, rng: np.random.Generator) -> Strings:
        """Draw `counts[length]` independent strings of each length, all with the `row`th label."""
        table, logs = self.machine.transitions, self._log_counts[row]
        lengths = np.repeat(np.arange(len(counts)), counts)
        offsets, states = offsets_of(lengths), np.zeros(len(lengths), int)
        symbols, every_state = np.empty(offsets[-1], np.int32), np.arange(len(table))[:, None]
        # All strings end together, so each round extends those with `to_go` or more symbols.
        for to_go in range(lengths[-1], 0, -1):
            totals = np.nan_to_num(logs[to_go], neginf=0)[:, None]
            chances = np.exp(self._onward(self._labels[row], logs, to_go) - totals).cumsum(axis=1)
            # The symbols' cumulative chances in state s are scaled to lie between s and s + 1,
            # so that one search picks a transition for every string. They end near 1, or at 0 if
            # the label is out of reach, where the floor of 0.5 only prevents a division by zero.
            marks = chances / np.maximum(chances[:, -1:], 0.5) + every_state
            active = slice(lengths.searchsorted(to_go), None)
            here = states[active]
            points = np.minimum(here + rng.random(len(here)), np.nextafter(here + 1.0, 0))
            transitions = marks.ravel().searchsorted(points, side="right")
            symbols[offsets[1:][active] - to_go] = transitions % table.shape[1]
            states[active] = table.ravel()[transitions]
        return Strings(symbols, offsets, self.machine.alphabet)


def _even_shares(total: int, room: Counts, rng: np.random.Generator) -> Counts:
    """Share out `total` as evenly as the room in each place allows, tightest place first."""
    shares = np.zeros(len(room), np.int64)
    order = np.lexsort((rng.random(len(room)), np.minimum(room, total)))
    for done, place in enumerate(order):
        shares[place] = min(room[place], math.ceil(total / (len(room) - done)))
        total -= shares[place]
    return shares
