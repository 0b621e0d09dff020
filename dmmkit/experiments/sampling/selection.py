"""`Selection`: the strings that the user asks for, and the defaults for what is left unsaid.

A selection becomes a `Holdout`, which divides a sample, or a `Draw`, which makes strings for a
target machine to label. With no distribution named, a formula gets uniform strings, as do a
fraction of the strings and a paper's recipe. A small state machine gets a cover, the strings that
take every transition and tell every two states apart, and then balanced strings: equally many of
each label and length. It gets all its short strings instead if those are few and show each label.
A population is all the strings in a range of lengths.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import get_args

import numpy as np

from dmmkit import limits
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import Sample
from dmmkit.errors import SampleError, UsageError, unknown
from dmmkit.experiments.sampling import uniform_defaults as defaults
from dmmkit.experiments.sampling.balanced import Balanced
from dmmkit.experiments.sampling.covering import Cover
from dmmkit.experiments.sampling.draw import LONGER_TESTS, Distribution, Draw, Holdout
from dmmkit.experiments.sampling.population import Population, is_new
from dmmkit.experiments.sampling.target import Target
from dmmkit.support import numbers

_USUAL_LENGTH = 20
"""Even over two symbols, this leaves thousands of strings for a label that is rare."""
_EXTRA_LENGTHS = 9
"""With only a minimum length given, ten lengths are drawn, as in the MLRegTest benchmark."""
_RARE_SHARE = 0.1
"""A label with less than this share of the strings is rare: a learner could ignore it cheaply."""
_LONG_STRINGS = 200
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
            numbers.whole(self.size, "The number of strings", least=1)
        lengths = {"minimum": self.min_length, "maximum": self.max_length, "test": self.test_length}
        for what, length in lengths.items():
            if length is not None:
                whole = numbers.whole(length, f"The {what} length")
                limits.LENGTH.check(whole, f"The {what} length is {{}}")
        if self.max_length is not None and (self.min_length or 0) > self.max_length:
            raise UsageError("The minimum length must be at most the maximum length.")
        if self.distribution not in (None, *get_args(Distribution)):
            raise UsageError(unknown("distribution", self.distribution, get_args(Distribution)))

    def count(self, total: int, default: int, pool: object) -> int:
        """Return how many of `total` strings to take. Messages call those strings `pool`."""
        if self.fraction is not None:
            count = math.ceil(Fraction(str(self.fraction)) * total)
        else:
            count = min(default, total) if self.size is None else int(self.size)
        if count > total:
            raise UsageError(f"Cannot take {count:,} strings: there are only {total:,} {pool}.")
        limits.STRINGS.check(count, f"That takes {{}} of the {limits.count_text(total)} {pool}")
        return count

    def holdout(self, sample: Sample) -> Holdout:
        """Settle which of a sample's strings may be trained on, and how many are."""
        if self.test_length is not None or self.distribution not in (None, "uniform"):
            what = "A distribution" if self.test_length is None else "A test length"
            raise UsageError(f"{what} needs a machine to label the strings, not a sample.")
        longest = limits.SYMBOLS.value if self.max_length is None else self.max_length
        within = Population(sample.alphabet, self.min_length or 0, longest).holds(sample.strings)
        eligible = np.flatnonzero(is_new(sample.strings) & within)
        pool = "different strings of the sample"
        if self.min_length:
            pool += f" from length {self.min_length}"
        if self.max_length is not None:
            pool += f" up to length {self.max_length}"
        if not len(eligible):
            raise SampleError(f"There are no {pool} to train on.")
        count = self.count(total=len(eligible), default=len(eligible), pool=pool)
        return Holdout(sample, eligible, count, pool)

    def draw(self, target: Target, follows_paper: bool = False) -> Draw:
        """Settle the distribution, the lengths and the number of strings for a target."""
        # The learners' papers leave out the empty string, and a Mealy machine has no output for it.
        skips_empty = self.min_length is None and (follows_paper or target.machine.is_symbolic)
        skips_empty |= target.machine.outputs_on_transitions
        shortest = max(int(self.min_length or 0), 1 if skips_empty else 0)
        if self.max_length is not None and self.max_length < shortest:
            raise UsageError("Lengths start at 1 here, so the maximum length must be 1 or more.")
        by_label = self.distribution != "uniform"
        if self.distribution is None:
            wants_uniform = follows_paper or self.fraction or target.machine.has_only_delay_lines
            by_label = not wants_uniform and target.is_small
        draw = self._by_label(target, shortest) if by_label else None
        if draw is None:
            draw = self._uniform(target, shortest)
        longest = draw.population.max_length
        if self.test_length is not None and self.test_length < longest:
            raise UsageError(f"The test length must be at least the maximum length, {longest}.")
        return replace(draw, test_length=self.test_length)

    def _population(self, alphabet: Alphabet, shortest: int, usual_length: int) -> Population:
        """Return the strings up to the user's maximum length, or else about the usual one."""
        if self.max_length is not None:
            return Population(alphabet, shortest, int(self.max_length))
        extra = _EXTRA_LENGTHS if self.min_length else 0
        return Population(alphabet, shortest, max(usual_length, shortest + extra))

    def _uniform(self, target: Target, shortest: int) -> Draw:
        machine = target.machine
        population = self._population(machine.alphabet, shortest, defaults.length(machine))
        most = limits.SYMBOLS.value // (_LIMIT_DIVISOR * max(population.max_length, 1))
        count = self.count(population.size, min(defaults.count(machine), most), population)
        return Draw(target, "uniform", population, count)

    def _by_label(self, target: Target, shortest: int) -> Draw | None:
        """Plan a balanced, covering or adversarial draw. All three count the target's paths.

        Return None if that would be slow, and the user named no distribution.
        """
        named = self.distribution
        cover = target.cover if named == "covering" or target.is_small else None
        separating_length = _separating_length(target, cover)
        usual_length = min(_USUAL_LENGTH, self.test_length or _USUAL_LENGTH)
        usual_length = max(usual_length, separating_length + 1)
        population = self._population(target.minimal.alphabet, shortest, usual_length)
        longest = population.max_length
        tested = replace(population, max_length=self.test_length or longest + LONGER_TESTS)
        if not named and not Balanced(target.minimal, tested).is_quick:
            return None

        takes_cover = named in (None, "covering")
        n_covering = _covering_count(cover, population) if cover and takes_cover else 0
        n_balanced = _balanced_count(target, cover, separating_length)
        n_balanced = min(n_balanced, defaults.affordable(longest))
        count = self.count(total=population.size, default=n_covering + n_balanced, pool=population)
        if named:
            return Draw(target, named, population, count)
        if self.size is None:
            quick_length = defaults.longest_within(population.alphabet, defaults.QUICK_STRINGS)
            short_length = max(separating_length, quick_length)
            short = self._population(population.alphabet, shortest, short_length)
            if self._prefers_all(short, target, rival=population, rival_count=count):
                return Draw(target, "covering", short, count=short.size)
        elif 2 * n_covering > count:  # The cover would leave too little room for other lengths.
            return Draw(target, "balanced", population, count)
        return Draw(target, "covering", population, count)

    def _prefers_all(
        self, short: Population, target: Target, rival: Population, rival_count: int
    ) -> bool:
        """Whether to take all the `short` strings, and not so many of a `rival` with longer ones.

        All short strings teach most, unless they are too many, or a label is rare among them and
        need not be among the longer ones. With a maximum length given, there are no longer ones.
        """
        if short.size > defaults.MERGING_STRINGS:
            return False
        if self.max_length or _rarest_label_count(target, short) >= _RARE_SHARE * short.size:
            return True
        return _rarest_label_count(target, rival) < _RARE_SHARE * rival_count


def _separating_length(target: Target, cover: Cover | None) -> int:
    """Estimate the length within which strings can tell every two of the target's states apart."""
    if cover is None:
        return defaults.length(target.machine)
    # A cover that would be too large only takes the transitions, and separates no states. In a
    # chain of states, telling them apart takes as long again.
    return cover.longest if cover.separates else 2 * cover.longest


def _covering_count(cover: Cover, population: Population) -> int:
    """Count the cover's strings that fit the population's lengths, and the empty string."""
    # A string that takes a transition can be lengthened, so only its being too long rules it out.
    n_transitions = (cover.transitions.lengths <= population.max_length).sum()
    return 1 + int(n_transitions + population.holds(cover.separating).sum())


def _balanced_count(target: Target, cover: Cover | None, separating_length: int) -> int:
    if cover and cover.separates:
        return defaults.QUICK_STRINGS
    if separating_length > _LONG_STRINGS:
        return defaults.FEWEST_STRINGS
    return defaults.count(target.machine)  # Many strings may do what the cover cannot.


def _rarest_label_count(target: Target, population: Population) -> int:
    """Count the population's strings that have the rarest of the labels that occur in it."""
    counts = Balanced(target.minimal, population).sizes.sum(axis=1)  # Sum over the lengths.
    return min(counts[counts > 0].tolist(), default=population.size)
