"""`Draw` and `Holdout`: a settled way to get training and test strings, but for the seed."""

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
from dmmkit.experiments.sampling.population import Population, is_fresh
from dmmkit.limits import count_text

Distribution = Literal["uniform", "balanced", "covering", "adversarial"]

# All the other strings are tested up to the first two sizes. Past them, a fresh draw is.
_MOST_TESTS, _MOST_TEST_SYMBOLS, _FRESH_TESTS, _FEWEST_TESTS = 2**17, 2**22, 10_000, 100
LONGER_TESTS = 5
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
    """As in "400 of the 510 strings of length 1 to 8"."""
    how: str
    """Sentences on how they were drawn, unless there is no more to say than "uniformly"."""


class Split(NamedTuple):
    training: Sample
    testing: Sample
    note: str


@dataclass(frozen=True)
class Draw:
    """From a target."""

    oracle: Oracle
    distribution: Distribution
    population: Population
    count: int
    test_length: int | None = None

    @property
    def is_whole(self) -> bool:
        return self.count == self.population.size

    @property
    def takes_every_move(self) -> bool:
        """Whether the training strings take each transition, by a shortest way to it."""
        if self.distribution != "covering" or self.population.min_length > 1:
            return False
        return self.oracle.cover.is_taken_within(self.population, self.count)

    @cached_property
    def is_complete(self) -> bool:
        """Whether the training strings take every transition and tell every two states apart."""
        if self.distribution != "covering" or self.oracle.leaves_strings_open:
            return False
        cover = self.oracle.cover
        return cover.fits(self.population) and (self.is_whole or cover.size <= self.count)

    @property
    def doubts(self) -> tuple[str, ...]:
        short = self.takes_every_move and not (self.oracle.cover.separates or self.is_whole)
        return (_NOT_APART,) if short else ()

    def training(self, rng: np.random.Generator) -> Drawn:
        strings, how = self._strings(rng)
        if not len(sample := self.oracle.labelled(strings)):
            paired = self.distribution == "adversarial"
            lack = "differing pair one edit apart" if paired else "string that has a label"
            raise SampleError(f"Among the {self.population}, no {lack} was found.")
        amount = f"{len(sample):,}" if how else portion_text(len(sample), self.population.size)
        remarks = [how, *[_DONT_CARES] * (len(sample) < len(strings))]
        remarks += [_CLASSES] * has_sets(self.population.alphabet)
        return Drawn(sample, f"{amount} {self.population}", " ".join(remarks).strip())

    def _strings(self, rng: np.random.Generator) -> tuple[Strings, str]:
        empty = Strings([], [0, 0], self.population.alphabet)
        if self.distribution == "uniform" or (self.is_whole and self.distribution != "adversarial"):
            # The empty string is always taken: no other shows its label.
            taken = empty.take(self.population.holds(empty))
            return taken + self.population.draw(self.count - len(taken), rng, taken), ""
        if self.distribution != "covering":
            return self._labelwise(self._pool, self.count, rng, empty[:0]), _HOW[self.distribution]
        cover = self.oracle.cover
        taken = cover.draw(self.population, rng)[: self.count]
        if self.is_complete:
            how = "take every transition and tell every two states apart"
        elif cover.is_taken_within(self.population, self.count):
            how = "take every transition"
        else:
            how = "take some of the transitions; all would need more strings or longer ones"
        rest = self._pool.draw(self.count - len(taken), rng, taken)
        others = "; the rest were drawn evenly over the labels and lengths" * bool(len(rest))
        return taken + rest, f"The first {len(self.oracle.labelled(taken)):,} {how}{others}."

    def split(self, seed: int) -> Split:
        rng = np.random.default_rng(seed)
        training, which, how = self.training(rng)
        wider = self._wider
        left = wider.size - len(training)
        room = max(_FEWEST_TESTS, _MOST_TEST_SYMBOLS // max(wider.max_length, 1))
        if self.distribution == "uniform":
            count = left if left <= min(_MOST_TESTS, room) else min(_FRESH_TESTS, room)
            strings, kind = wider.draw(count, rng, avoid=training.strings), ""
        else:
            count = min(_FRESH_TESTS, room, left)
            strings = self._labelwise(self._test_pool, count, rng, training.strings)
            kind = ", in pairs" if self.distribution == "adversarial" else ", balanced"
        testing = self.oracle.labelled(strings)
        tests = f"the other {left:,}" if len(testing) == left else f"{len(testing):,} others"
        if wider != self.population:
            tests += f" up to length {wider.max_length}"
        tested = f"; tested on {tests}{kind * (len(testing) < left)}" * bool(len(testing))
        return Split(training, testing, f"Trained on {which}{tested}. {how}".rstrip())

    def probes(self, count: int, rng: np.random.Generator, longest: int) -> Sample:
        """Strings among which to look for a model's errors."""
        population = replace(self.population, max_length=longest)
        count, pool = min(count, population.size), None
        if not self.oracle.is_formula and self.oracle.is_small:
            pool = Balanced(self.oracle.graph, population.over(self.oracle.graph.alphabet))
        if pool is None or not pool.is_affordable:
            return self.oracle.labelled(population.draw(count, rng))
        taken = self.oracle.cover.draw(pool.population, rng)
        return self.oracle.labelled(taken + pool.draw(count, rng, taken))

    def _labelwise(
        self, pool: Balanced, count: int, rng: np.random.Generator, avoid: Strings
    ) -> Strings:
        if self.distribution == "adversarial":
            return adversarial(pool, count, rng, avoid)
        return pool.draw(count, rng, avoid)

    @property
    def _wider(self) -> Population:
        """Where training may have used up a label's strings, the tests are a little longer."""
        longer = LONGER_TESTS * (self.is_whole or self.distribution != "uniform")
        longest = self.population.max_length + longer
        return replace(self.population, max_length=self.test_length or longest)

    @cached_property
    def _pool(self) -> Balanced:
        return Balanced(self.oracle.graph, self.population)

    @cached_property
    def _test_pool(self) -> Balanced:
        return Balanced(self.oracle.graph, self._wider)


@dataclass(frozen=True)
class Holdout:
    """From a sample. Copies of a string stay together, so that none is trained and tested on."""

    sample: Sample
    eligible: NDArray[np.intp]
    """The first copy of each string that may be trained on."""
    count: int
    pool: str
    is_complete = takes_every_move = False
    doubts = ()

    def split(self, seed: int) -> Split:
        first = first_occurrences(self.sample.strings)
        chosen = np.zeros(len(first), bool)
        chosen[np.random.default_rng(seed).choice(self.eligible, self.count, replace=False)] = True
        note = f"Trained on {portion_text(self.count, len(self.eligible))} {self.pool}"
        training, testing = self.sample.take(chosen[first]), self.sample.take(~chosen[first])
        if len(testing):
            others = is_fresh(testing.strings, testing.strings[:0]).sum()
            note += f"; tested on the other {others:,}"
        if (copies := int(self.sample.counts.sum())) > len(np.unique(first)):
            own = int(training.counts.sum())
            note += f". With repeats, that is {own:,}" + f" and {copies - own:,}" * (copies > own)
        return Split(training, testing, f"{note}.")


def portion_text(count: int, total: int) -> str:
    if count == total:
        return f"all {total:,}"
    return f"{count:,} of the {count_text(total)}".replace("the about", "about")
