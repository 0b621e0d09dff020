"""`Selection`: the strings that the user asks for, and the defaults for what is left unsaid.

A selection becomes a `Holdout`, which divides a sample, or a `Draw`, which makes strings for a
target machine to label. With no distribution named, a formula gets uniform strings, as do a
fraction of the strings and a paper's recipe. A small state machine gets a cover, the strings that
take every transition and tell every two states apart, and then balanced strings: equally many of
each label and length. It gets all its short strings instead if those are few and show each label.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import get_args

import numpy as np

from dmmkit import limits
from dmmkit.data.sample import Sample
from dmmkit.errors import SampleError, UsageError, unknown
from dmmkit.experiments.sampling.balanced import Balanced
from dmmkit.experiments.sampling.draw import LONGER_TESTS, Distribution, Draw, Holdout
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.experiments.sampling.population import Population, is_new
from dmmkit.experiments.sampling.uniform_defaults import (
    SHORT_STRINGS,
    USUAL_MOST,
    default_length,
    default_size,
    longest_within,
)
from dmmkit.limits import count_text
from dmmkit.models.protocols import Tags
from dmmkit.support import numbers

_USUAL_LENGTH = 20
"""Even over two symbols, this leaves thousands of strings for a label that is rare."""
_LENGTHS_FROM_MINIMUM = 10
"""With only a minimum length given, this many lengths are drawn, as in the MLRegTest benchmark."""
_MOST_SYMBOLS = 2**22
"""Beyond its cover, a default draw has at most this many symbols, to keep training quick."""
_FEWEST_STRINGS = 100
"""Beyond its cover, it has at least this many strings, however long they are."""
_RARE_SHARE = 0.1
"""A label with less than this share of the strings is rare: a learner could ignore it cheaply."""
_DEEP = 200
"""Past this length, random strings cost a learner much and teach it little."""
_LIMIT_DIVISOR = 4
"""A default draw takes a quarter of the limit on symbols, leaving room for tests and copies."""


@dataclass(frozen=True)
class Selection:
    """The options of `learn` and `sample` that say which strings to take. None is the default."""

    max_length: int | None = None
    fraction: float | None = None
    size: int | None = None
    test_length: int | None = None
    min_length: int | None = None
    distribution: Distribution | None = None

    def __post_init__(self) -> None:
        if self.fraction is not None and self.size is not None:
            raise UsageError("Give a fraction of the strings or a number of them, not both.")
        if self.fraction is not None:
            numbers.fraction(self.fraction, "The fraction of the strings")
        if self.size is not None:
            numbers.whole(self.size, "The number of strings", 1)
        lengths = {"minimum": self.min_length, "maximum": self.max_length, "test": self.test_length}
        for what, length in lengths.items():
            if length is not None:
                whole = numbers.whole(length, f"The {what} length")
                limits.LENGTH.check(whole, f"The {what} length is {{}}")
        if self.max_length is not None and (self.min_length or 0) > self.max_length:
            raise UsageError("The minimum length must be at most the maximum length.")
        if self.distribution not in (None, *get_args(Distribution)):
            raise UsageError(unknown("distribution", self.distribution, get_args(Distribution)))

    def of(self, source: Oracle | Sample, learners: Iterable[Tags] = ()) -> Draw | Holdout:
        """Settle the defaults. If any of the learners wants uniform strings, all get those."""
        return self.holdout(source) if isinstance(source, Sample) else self.draw(source, learners)

    def count(self, total: int, default: int, pool: object) -> int:
        """Return how many of `total` strings to take. Messages call those strings `pool`."""
        if self.fraction is not None:
            count = math.ceil(Fraction(str(self.fraction)) * total)
        else:
            count = min(default, total) if self.size is None else int(self.size)
        if count > total:
            raise UsageError(f"Cannot take {count:,} strings: there are only {total:,} {pool}.")
        limits.STRINGS.check(count, f"That takes {{}} of the {count_text(total)} {pool}")
        return count

    def holdout(self, sample: Sample) -> Holdout:
        """Settle which of a sample's strings may be trained on, and how many are."""
        if self.test_length is not None or self.distribution not in (None, "uniform"):
            what = "A distribution" if self.test_length is None else "A test length"
            raise UsageError(f"{what} needs a machine to label the strings, not a sample.")
        longest = limits.SYMBOLS.value if self.max_length is None else self.max_length
        within = Population(sample.alphabet, self.min_length or 0, longest).holds(sample.strings)
        eligible = np.flatnonzero(is_new(sample.strings, sample.strings[:0]) & within)
        pool = "different strings of the sample"
        if self.min_length:
            pool += f" from length {self.min_length}"
        if self.max_length is not None:
            pool += f" up to length {self.max_length}"
        if not len(eligible):
            raise SampleError(f"There are no {pool} to train on.")
        return Holdout(sample, eligible, self.count(len(eligible), len(eligible), pool), pool)

    def draw(self, oracle: Oracle, learners: Iterable[Tags] = ()) -> Draw:
        """Settle the distribution, the lengths and the number of strings for a target."""
        target, follows_paper = oracle.machine, any(tags.uniform for tags in learners)
        # The papers leave out the empty string, and a Mealy machine has no output for it.
        shortest = int(self.min_length or 0)
        if self.min_length is None and (follows_paper or target.is_symbolic):
            shortest = 1
        if target.outputs_on_transitions:
            shortest = max(shortest, 1)
        if self.max_length is not None and self.max_length < shortest:
            raise UsageError("Lengths start at 1 here, so the maximum length must be 1 or more.")
        if self.distribution is None:
            wants_uniform = (
                follows_paper or self.fraction is not None or oracle.has_only_delay_lines
            )
            by_label = not wants_uniform and oracle.is_small
        else:
            by_label = self.distribution != "uniform"
        draw = (by_label and self._by_label(oracle, shortest)) or self._uniform(oracle, shortest)
        longest = draw.population.max_length
        if self.test_length is not None and self.test_length < longest:
            raise UsageError(f"The test length must be at least the maximum length, {longest}.")
        return replace(draw, test_length=self.test_length)

    def _uniform(self, oracle: Oracle, shortest: int) -> Draw:
        longest = self._longest(shortest, default_length(oracle.machine))
        population = Population(oracle.machine.alphabet, shortest, longest)
        affordable = limits.SYMBOLS.value // (_LIMIT_DIVISOR * max(longest, 1))
        usual = min(default_size(oracle.machine), affordable)
        return Draw(oracle, "uniform", population, self.count(population.size, usual, population))

    def _longest(self, shortest: int, default: int) -> int:
        if self.max_length is not None:
            return int(self.max_length)
        if self.min_length:
            return max(default, shortest + _LENGTHS_FROM_MINIMUM - 1)
        return max(default, shortest)

    def _by_label(self, oracle: Oracle, shortest: int) -> Draw | None:
        """Plan a draw that looks inside the target, or none if it is slow and was not asked for."""
        tables, chosen = oracle.tables, self.distribution
        cover = oracle.cover if chosen == "covering" or oracle.is_small else None
        # Strings up to this length can tell every two states apart.
        separating = cover.separating_length if cover else default_length(oracle.machine)
        longest = max(separating + 1, min(_USUAL_LENGTH, self.test_length or _USUAL_LENGTH))
        population = Population(tables.alphabet, shortest, self._longest(shortest, longest))
        tested = self.test_length or population.max_length + LONGER_TESTS
        if not (chosen or Balanced(tables, replace(population, max_length=tested)).is_affordable):
            return None
        # The default size is that of the cover, plus the usual number of balanced strings.
        covering = cover.within(population) if cover and chosen in (None, "covering") else 0
        usual = SHORT_STRINGS
        if not (cover and cover.separates):
            # Many strings may do what the cover cannot, unless the states lie deep.
            usual = _FEWEST_STRINGS if separating > _DEEP else default_size(oracle.machine)
        affordable = max(_FEWEST_STRINGS, _MOST_SYMBOLS // max(population.max_length, 1))
        count = self.count(population.size, covering + min(usual, affordable), population)
        if chosen is None and self.size is None:
            short = max(separating, longest_within(tables.alphabet, SHORT_STRINGS))
            whole = replace(population, max_length=self._longest(shortest, short))
            # All short strings teach most, unless longer ones would show a rare label better.
            if whole.size <= USUAL_MOST and (
                self.max_length
                or _rarest_label_count(oracle, whole) >= _RARE_SHARE * whole.size
                or _rarest_label_count(oracle, population) < _RARE_SHARE * count
            ):
                return Draw(oracle, "covering", whole, whole.size)
        # A cover that takes over half of the given size leaves too little room for other lengths.
        default: Distribution = "balanced" if self.size and 2 * covering > count else "covering"
        return Draw(oracle, chosen or default, population, count)


def _rarest_label_count(oracle: Oracle, population: Population) -> int:
    """Count the population's strings that have the rarest of the labels that occur in it."""
    counts = Balanced(oracle.tables, population).sizes.sum(axis=1)
    return min(counts[counts > 0].tolist(), default=population.size)
