"""`Selection`: the strings that the user asks for, and the defaults for what is left unsaid."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import get_args

import numpy as np

from dmmkit import limits
from dmmkit.data.sample import Sample
from dmmkit.errors import SampleError, UsageError, unknown
from dmmkit.experiments.sampling import uniform
from dmmkit.experiments.sampling.balanced import Balanced
from dmmkit.experiments.sampling.draw import LONGER_TESTS, Distribution, Draw, Holdout
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.experiments.sampling.population import Population, is_fresh
from dmmkit.limits import count_text
from dmmkit.logic.function import MappingFunction
from dmmkit.models.protocols import Tags
from dmmkit.support import numbers

_USUAL_LENGTH = 20
"""Even over two symbols, this leaves thousands of strings for a label that is rare."""
_LENGTHS = 10
"""From a given least length, as in MLRegTest."""
_MOST_SYMBOLS, _FEWEST_STRINGS = 2**22, 100
"""Of a default draw, besides those of a cover."""
_RARE = 0.1
_DEEP = 200
"""A length past which random strings cost a learner much, and teach it little."""


@dataclass(frozen=True)
class Selection:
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
        """All the learners get the same strings, and so the papers' if any of them wants those."""
        return self.holdout(source) if isinstance(source, Sample) else self.draw(source, learners)

    def count(self, total: int, default: int, pool: object) -> int:
        """How many of `total` strings to take. A fraction is rounded up."""
        if self.fraction is not None:
            count = math.ceil(Fraction(str(self.fraction)) * total)
        else:
            count = min(default, total) if self.size is None else int(self.size)
        if count > total:
            raise UsageError(f"Cannot take {count:,} strings: there are only {total:,} {pool}.")
        limits.STRINGS.check(count, f"That takes {{}} of the {count_text(total)} {pool}")
        return count

    def holdout(self, sample: Sample) -> Holdout:
        if self.test_length is not None or self.distribution not in (None, "uniform"):
            what = "A distribution" if self.test_length is None else "A test length"
            raise UsageError(f"{what} needs a machine to label the strings, not a sample.")
        longest = limits.SYMBOLS.value if self.max_length is None else self.max_length
        within = Population(sample.alphabet, self.min_length or 0, longest).holds(sample.strings)
        eligible = np.flatnonzero(is_fresh(sample.strings, sample.strings[:0]) & within)
        pool = "different strings of the sample"
        pool += f" from length {self.min_length}" * bool(self.min_length)
        pool += f" up to length {self.max_length}" * (self.max_length is not None)
        if not len(eligible):
            raise SampleError(f"There are no {pool} to train on.")
        return Holdout(sample, eligible, self.count(len(eligible), len(eligible), pool), pool)

    def draw(self, oracle: Oracle, learners: Iterable[Tags] = ()) -> Draw:
        target, paper = oracle.machine, any(tags.uniform for tags in learners)
        shortest = self.min_length
        if shortest is None:
            shortest = paper or isinstance(target, MappingFunction)
        shortest = int(max(shortest, target.kind == "mealy"))
        if self.max_length is not None and self.max_length < shortest:
            raise UsageError("Lengths start at 1 here, so the maximum length must be 1 or more.")
        plain = paper or self.fraction is not None or oracle.is_formula
        asked = self.distribution not in (None, "uniform")
        labelwise = asked or (self.distribution is None and not plain and oracle.is_small)
        draw = (labelwise and self._labelwise(oracle, shortest)) or self._uniform(oracle, shortest)
        longest = draw.population.max_length
        if self.test_length is not None and self.test_length < longest:
            raise UsageError(f"The test length must be at least the maximum length, {longest}.")
        return replace(draw, test_length=self.test_length)

    def _uniform(self, oracle: Oracle, shortest: int) -> Draw:
        longest = self._longest(shortest, uniform.default_length(oracle.machine))
        population = Population(oracle.machine.alphabet, shortest, longest)
        # A quarter of the limit leaves room for the tests, and for the copies that are made.
        usual = min(
            uniform.default_size(oracle.machine), limits.SYMBOLS.value // (4 * longest or 1)
        )
        return Draw(oracle, "uniform", population, self.count(population.size, usual, population))

    def _longest(self, shortest: int, default: int) -> int:
        if self.max_length is not None:
            return int(self.max_length)
        return max(default, shortest + _LENGTHS - 1 if self.min_length else shortest)

    def _labelwise(self, oracle: Oracle, shortest: int) -> Draw | None:
        """A draw that looks into the target. By default, None where that would be slow."""
        graph, chosen = oracle.graph, self.distribution
        cover = oracle.cover if chosen == "covering" or oracle.is_small else None
        telling = cover.telling_length if cover else uniform.default_length(oracle.machine)
        longest = max(telling + 1, min(_USUAL_LENGTH, self.test_length or _USUAL_LENGTH))
        population = Population(graph.alphabet, shortest, self._longest(shortest, longest))
        tested = self.test_length or population.max_length + LONGER_TESTS
        if not (chosen or Balanced(graph, replace(population, max_length=tested)).is_affordable):
            return None
        covering = cover.within(population) if cover and chosen in (None, "covering") else 0
        usual = uniform.SHORT_STRINGS
        if not (cover and cover.separates):
            # Many strings may do what the cover cannot, unless the states lie deep.
            usual = _FEWEST_STRINGS if telling > _DEEP else uniform.default_size(oracle.machine)
        affordable = max(_FEWEST_STRINGS, _MOST_SYMBOLS // max(population.max_length, 1))
        count = self.count(population.size, covering + min(usual, affordable), population)
        if chosen is None and self.size is None:
            short = max(telling, uniform.longest_within(graph.alphabet, uniform.SHORT_STRINGS))
            whole = replace(population, max_length=self._longest(shortest, short))
            if whole.size <= uniform.USUAL_MOST:
                # All short strings teach most, unless longer ones would show a rare label better.
                sizes = (Balanced(graph, each).sizes.sum(axis=1) for each in (whole, population))
                rarest, available = (each[each > 0].min(initial=2**62) for each in sizes)
                if rarest >= _RARE * whole.size or available < _RARE * count or self.max_length:
                    return Draw(oracle, "covering", whole, whole.size)
        # A part of a cover shows little, and leaves no room for strings of every length.
        default: Distribution = "balanced" if self.size and 2 * covering > count else "covering"
        return Draw(oracle, chosen or default, population, count)
