"""`Draw` and `Holdout`: the two ways to get training and test strings, settled but for the seed.

A `Draw` makes new strings, which a target machine labels. Its distribution is one of these:

- uniform: every string in a range of lengths, the population, is equally likely;
- balanced: equally many of each label and of each length;
- covering: a cover, which takes every transition and tells every two states apart, and then
  balanced strings;
- adversarial: pairs that are one edit apart and differ in label.

A `Holdout` divides a sample that the user gave. In both, no test string is a training string.
A don't-care is an output that the target leaves open. A string that ends in one has no label.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.data.strings import Strings
from dmmkit.data.symbol_sets import has_sets
from dmmkit.errors import SampleError
from dmmkit.experiments.sampling.adversarial import adversarial
from dmmkit.experiments.sampling.balanced import Balanced
from dmmkit.experiments.sampling.population import Population, is_new
from dmmkit.experiments.sampling.target import Target
from dmmkit.experiments.sampling.uniform_defaults import affordable
from dmmkit.limits import count_text

Distribution = Literal["uniform", "balanced", "covering", "adversarial"]

_MOST_TESTS = 2**17
"""Up to this many, all the strings not trained on are tested, which makes the score exact."""
_DRAWN_TESTS = 10_000
"""Otherwise this many are drawn, which keeps an accuracy's standard error within half a point."""
LONGER_TESTS = 5
"""Where training may have used up a label's strings, tests may be this many symbols longer."""


class Drawn(NamedTuple):
    """Labelled strings, and what the user is told about them."""

    sample: Sample
    which: str
    """Which strings they are, as in "400 of the 510 strings of length 1 to 8"."""
    how: str
    """Sentences on how they were drawn, unless there is no more to say than "uniformly"."""


class Split(NamedTuple):
    training: Sample
    testing: Sample
    note: str = ""
    """Sentences that tell the user which strings these are."""


@dataclass(frozen=True)
class Draw:
    """A plan to train on `count` strings of the population, and test up to `test_length`."""

    target: Target
    distribution: Distribution
    population: Population
    count: int
    test_length: int | None = None

    @cached_property
    def takes_every_transition(self) -> bool:
        """Whether the training strings take each transition, by a shortest way to it."""
        if self.distribution != "covering" or self.population.min_length > 1:
            return False
        lengths = self.target.cover.transitions.lengths
        return len(lengths) < self.count and lengths.max() <= self.population.max_length

    @cached_property
    def is_complete(self) -> bool:
        """Whether the training strings hold a whole cover."""
        if self.distribution != "covering" or self.target.has_unlabelled_strings:
            return False
        cover, population = self.target.cover, self.population
        fits = population.min_length <= 1 and cover.longest <= population.max_length
        # A cover is the empty string, the strings that take the transitions, and those that tell
        # the states apart. The last are left out if they would be too many: `separates` says so.
        size = min(1 + len(cover.transitions) + len(cover.separating), population.size)
        return cover.separates and fits and size <= self.count

    @property
    def doubts(self) -> tuple[str, ...]:
        """Sentences on why these strings may not be enough for any learner."""
        is_part = self.count < self.population.size
        if is_part and self.takes_every_transition and not self.target.cover.separates:
            return ("It would take too many strings to tell all the states of the target apart.",)
        return ()

    def training(self, rng: np.random.Generator) -> Drawn:
        strings, how = self._training_strings(rng)
        if not len(sample := self.target.labelled(strings)):
            paired = self.distribution == "adversarial"
            lack = "differing pair one edit apart" if paired else "string that has a label"
            raise SampleError(f"Among the {self.population}, no {lack} was found.")
        amount = f"{len(sample):,}" if how else _portion(len(sample), self.population.size)
        if len(sample) < len(strings):
            how += " Strings that end in a don't-care were left out."
        if has_sets(self.population.alphabet):
            how += " Characters that the target never tells apart count as one symbol."
        return Drawn(sample, f"{amount} {self.population}", how.strip())

    def _training_strings(self, rng: np.random.Generator) -> tuple[Strings, str]:
        """Return the strings, and a sentence on how they were drawn."""
        if self.distribution == "adversarial":
            strings = adversarial(self._training_pool, self.count, rng, self.population.no_strings)
            return strings, "They were drawn in pairs that are one edit apart and differ in label."
        if self.distribution == "uniform" or self.count == self.population.size:
            if self.population.min_length:
                return self.population.draw(self.count, rng), ""
            # The empty string is always taken, since no other string shows its label.
            empty = Strings([], offsets=[0, 0], alphabet=self.population.alphabet)
            return empty + self.population.draw(self.count - 1, rng, avoid=empty), ""
        evenly = "were drawn evenly over the labels and lengths"
        if self.distribution == "balanced":
            strings = self._training_pool.draw(self.count, rng, self.population.no_strings)
            return strings, f"They {evenly}."
        taken = self.target.cover.draw(self.population, rng)[: self.count]
        how = "take as many of the transitions as the size and the lengths allow"
        if self.is_complete:
            how = "take every transition and tell every two states apart"
        elif self.takes_every_transition:
            how = "take every transition"
        if rest := self._training_pool.draw(self.count - len(taken), rng, avoid=taken):
            how += f"; the rest {evenly}"
        return taken + rest, f"The first {len(self.target.labelled(taken)):,} {how}."

    def split(self, seed: int) -> Split:
        """Draw the training strings, and then test strings from the others."""
        rng, tested = np.random.default_rng(seed), self._test_population
        training, which, how = self.training(rng)
        left, most = tested.size - len(training), affordable(tested.max_length)
        count, manner = min(_DRAWN_TESTS, most, left), ""
        if self.distribution == "uniform":
            if left <= min(_MOST_TESTS, most):
                count = left
            strings = tested.draw(count, rng, avoid=training.strings)
        elif self.distribution == "adversarial":
            strings = adversarial(self._test_pool, count, rng, avoid=training.strings)
            manner = ", in pairs"
        else:
            strings, manner = self._test_pool.draw(count, rng, training.strings), ", balanced"
        testing, note = self.target.labelled(strings), f"Trained on {which}"
        lengths = "" if tested == self.population else f" up to length {tested.max_length}"
        if 0 < len(testing) < left:
            note += f"; tested on {len(testing):,} others{lengths}{manner}"
        elif len(testing):
            note += f"; tested on the other {left:,}{lengths}"
        return Split(training, testing, f"{note}. {how}".rstrip())

    @cached_property
    def _test_population(self) -> Population:
        longest = self.population.max_length
        if self.count == self.population.size or self.distribution != "uniform":
            longest += LONGER_TESTS
        return replace(self.population, max_length=self.test_length or longest)

    # Each pool counts the target's strings by label once, for all the trials of a sweep.
    @cached_property
    def _training_pool(self) -> Balanced:
        return Balanced(self.target.minimal, self.population)

    @cached_property
    def _test_pool(self) -> Balanced:
        return Balanced(self.target.minimal, self._test_population)


@dataclass(frozen=True)
class Holdout:
    """A plan to train on `count` different strings of a sample, with all their copies."""

    sample: Sample
    eligible: NDArray[np.intp]
    """The position of the first copy of each string that may be trained on."""
    count: int
    pool: str
    """What the eligible strings are called, as in "different strings of the sample"."""
    # These match the properties of `Draw`. They are about the target, which a sample lacks.
    is_complete = takes_every_transition = False
    doubts = ()

    def split(self, seed: int) -> Split:
        first = first_occurrences(self.sample.strings)
        picks = np.random.default_rng(seed).choice(self.eligible, self.count, replace=False)
        chosen = np.isin(first, picks)
        training, testing = self.sample.take(chosen), self.sample.take(~chosen)
        note = f"Trained on {_portion(self.count, len(self.eligible))} {self.pool}"
        if others := is_new(testing.strings).sum():
            note += f"; tested on the other {others:,}"
        if self.sample.counts.sum() > self.count + others:
            copies = [f"{part.counts.sum():,}" for part in (training, testing) if len(part)]
            note += f". With repeats, that is {' and '.join(copies)}"
        return Split(training, testing, f"{note}.")


def _portion(count: int, total: int) -> str:
    """Return "all 510" or "400 of the 510"."""
    if count == total:
        return f"all {total:,}"
    return f"{count:,} of the {count_text(total)}".replace("the about", "about")
