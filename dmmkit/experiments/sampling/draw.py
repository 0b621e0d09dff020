"""`Draw` and `Holdout`: the two ways to get training and test strings, settled but for the seed.

A `Draw` makes new strings, which a target machine labels. Its distribution is one of these:

- uniform: every string in a range of lengths is equally likely;
- balanced: equally many of each label and of each length;
- covering: a cover, which takes every transition and tells every two states apart, and then
  balanced strings;
- adversarial: pairs that are one edit apart and differ in label.

A `Holdout` divides a sample that the user gave. In both, no test string is a training string.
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
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.experiments.sampling.population import Population, is_new
from dmmkit.limits import count_text

Distribution = Literal["uniform", "balanced", "covering", "adversarial"]

_MOST_TESTS = 2**17
"""Up to this many, all the strings not trained on are tested, which makes the score exact."""
_DRAWN_TESTS = 10_000
"""Otherwise this many are drawn, which measures an accuracy to within half a point."""
_MOST_TEST_SYMBOLS = 2**22
"""Long test strings are fewer, so that testing takes at most about this many steps."""
_FEWEST_TESTS = 100
"""However long they are, this many are tested, since an accuracy over fewer says little."""
LONGER_TESTS = 5
"""Where training may have used up a label's strings, tests may be this many symbols longer."""
_HOW = {
    "balanced": "They were drawn evenly over the labels and lengths.",
    "adversarial": "They were drawn in pairs that are one edit apart and differ in label.",
}
_DONT_CARES = "Strings that end in a don't-care were left out."
_NOT_APART = "It would take too many strings to tell all the states of the target apart."
_CLASSES = "Characters that the target never tells apart count as one symbol."


class Drawn(NamedTuple):
    sample: Sample
    which: str
    """Which strings they are, as in "400 of the 510 strings of length 1 to 8"."""
    how: str
    """Sentences on how they were drawn, unless there is no more to say than "uniformly"."""


class Split(NamedTuple):
    training: Sample
    testing: Sample
    note: str
    """Sentences that tell the user which strings these are."""


@dataclass(frozen=True)
class Draw:
    """A plan to draw `count` training strings from a population, labelled by the `oracle`."""

    oracle: Oracle
    distribution: Distribution
    population: Population
    count: int
    test_length: int | None = None

    @property
    def is_whole(self) -> bool:
        """Whether every string of the population is trained on."""
        return self.count == self.population.size

    @property
    def takes_every_transition(self) -> bool:
        """Whether the training strings take each transition, by a shortest way to it."""
        if self.distribution != "covering" or self.population.min_length > 1:
            return False
        return self.oracle.cover.is_taken_within(self.population, self.count)

    @cached_property
    def is_complete(self) -> bool:
        """Whether the training strings take every transition and tell every two states apart."""
        if self.distribution != "covering" or self.oracle.has_unlabelled_strings:
            return False
        cover = self.oracle.cover
        return cover.fits(self.population) and (self.is_whole or cover.size <= self.count)

    @property
    def doubts(self) -> tuple[str, ...]:
        """Sentences on why these strings may not be enough for any learner."""
        if self.takes_every_transition and not (self.oracle.cover.separates or self.is_whole):
            return (_NOT_APART,)
        return ()

    def training(self, rng: np.random.Generator) -> Drawn:
        """Draw and label the training strings."""
        strings, how = self._strings(rng)
        if not len(sample := self.oracle.labelled(strings)):
            paired = self.distribution == "adversarial"
            lack = "differing pair one edit apart" if paired else "string that has a label"
            raise SampleError(f"Among the {self.population}, no {lack} was found.")
        amount = f"{len(sample):,}" if how else portion_text(len(sample), self.population.size)
        if len(sample) < len(strings):
            how += f" {_DONT_CARES}"
        if has_sets(self.population.alphabet):
            how += f" {_CLASSES}"
        return Drawn(sample, f"{amount} {self.population}", how.strip())

    def _strings(self, rng: np.random.Generator) -> tuple[Strings, str]:
        """Return the training strings, and a sentence on how they were drawn."""
        empty = Strings([], [0, 0], self.population.alphabet)
        if self.distribution == "uniform" or (self.is_whole and self.distribution != "adversarial"):
            # The empty string is always taken: no other shows its label.
            taken = empty.take(self.population.holds(empty))
            return taken + self.population.draw(self.count - len(taken), rng, taken), ""
        if self.distribution != "covering":
            return self._by_label(self._pool, self.count, rng, empty[:0]), _HOW[self.distribution]
        cover = self.oracle.cover
        taken = cover.draw(self.population, rng)[: self.count]
        if self.is_complete:
            how = "take every transition and tell every two states apart"
        elif cover.is_taken_within(self.population, self.count):
            how = "take every transition"
        else:
            how = "take some of the transitions; all would need more strings or longer ones"
        rest = self._pool.draw(self.count - len(taken), rng, taken)
        if len(rest):
            how += "; the rest were drawn evenly over the labels and lengths"
        return taken + rest, f"The first {len(self.oracle.labelled(taken)):,} {how}."

    def split(self, seed: int) -> Split:
        """Draw the training strings, and then test strings from the others."""
        rng = np.random.default_rng(seed)
        training, which, how = self.training(rng)
        tested = self._test_population
        left = tested.size - len(training)
        room = max(_FEWEST_TESTS, _MOST_TEST_SYMBOLS // max(tested.max_length, 1))
        if self.distribution == "uniform":
            count = left if left <= min(_MOST_TESTS, room) else min(_DRAWN_TESTS, room)
            strings = tested.draw(count, rng, avoid=training.strings)
        else:
            count = min(_DRAWN_TESTS, room, left)
            strings = self._by_label(self._test_pool, count, rng, training.strings)
        testing = self.oracle.labelled(strings)
        note = f"Trained on {which}"
        if len(testing):
            tests = f"the other {left:,}" if len(testing) == left else f"{len(testing):,} others"
            note += f"; tested on {tests}"
            if tested != self.population:
                note += f" up to length {tested.max_length}"
            if len(testing) < left and self.distribution != "uniform":
                note += ", in pairs" if self.distribution == "adversarial" else ", balanced"
        return Split(training, testing, f"{note}. {how}".rstrip())

    def probes(self, count: int, rng: np.random.Generator, longest: int) -> Sample:
        """Draw labelled strings among which to look for a model's errors."""
        population = replace(self.population, max_length=longest)
        count, pool = min(count, population.size), None
        if not self.oracle.has_only_delay_lines and self.oracle.is_small:
            pool = Balanced(self.oracle.tables, population.over(self.oracle.tables.alphabet))
        if pool is None or not pool.is_affordable:
            return self.oracle.labelled(population.draw(count, rng))
        taken = self.oracle.cover.draw(pool.population, rng)
        return self.oracle.labelled(taken + pool.draw(count, rng, taken))

    def _by_label(
        self, pool: Balanced, count: int, rng: np.random.Generator, avoid: Strings
    ) -> Strings:
        if self.distribution == "adversarial":
            return adversarial(pool, count, rng, avoid)
        return pool.draw(count, rng, avoid)

    @property
    def _test_population(self) -> Population:
        longest = self.population.max_length
        if self.is_whole or self.distribution != "uniform":
            longest += LONGER_TESTS
        return replace(self.population, max_length=self.test_length or longest)

    @cached_property
    def _pool(self) -> Balanced:
        return Balanced(self.oracle.tables, self.population)

    @cached_property
    def _test_pool(self) -> Balanced:
        return Balanced(self.oracle.tables, self._test_population)


@dataclass(frozen=True)
class Holdout:
    """A plan to train on `count` different strings of a sample, and to test on the others.

    Copies of a string stay on one side, so that none is both trained and tested on.
    """

    sample: Sample
    eligible: NDArray[np.intp]
    """The position of the first copy of each string that may be trained on."""
    count: int
    pool: str
    """What the eligible strings are called, as in "different strings of the sample"."""
    # A `Draw` knows these of its target. Of a sample's source, nothing is known.
    is_complete = takes_every_transition = False
    doubts = ()

    def split(self, seed: int) -> Split:
        first = first_occurrences(self.sample.strings)
        chosen = np.zeros(len(first), bool)
        chosen[np.random.default_rng(seed).choice(self.eligible, self.count, replace=False)] = True
        note = f"Trained on {portion_text(self.count, len(self.eligible))} {self.pool}"
        training, testing = self.sample.take(chosen[first]), self.sample.take(~chosen[first])
        if len(testing):
            others = is_new(testing.strings, testing.strings[:0]).sum()
            note += f"; tested on the other {others:,}"
        if (copies := int(self.sample.counts.sum())) > len(np.unique(first)):
            own = int(training.counts.sum())
            note += f". With repeats, that is {own:,}"
            if copies > own:
                note += f" and {copies - own:,}"
        return Split(training, testing, f"{note}.")


def portion_text(count: int, total: int) -> str:
    """Return "all 510" or "400 of the 510"."""
    if count == total:
        return f"all {total:,}"
    return f"{count:,} of the {count_text(total)}".replace("the about", "about")
