"""Which strings a run trains on, and which it is tested on."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.data.strings import Strings
from dmmkit.errors import MachineError, SampleError, UsageError
from dmmkit.experiments.runs.measures import Target
from dmmkit.experiments.sampling.population import Population
from dmmkit.limits import count_text
from dmmkit.logic.function import MappingFunction
from dmmkit.support import numbers

# The rest of the strings are all tested up to these sizes. Past them, a fresh draw is.
_MOST_TESTS, _MOST_SYMBOLS, _FRESH_TESTS = 2**17, 2**22, 10_000
_LONGER_TESTS = 5
_SHORT_STRINGS = 4000
_USUAL_MOST, _MOST_BY_DEFAULT = 40_000, 300_000
_DEEPEST_SEARCH = 64


class Split(NamedTuple):
    training: Sample
    testing: Sample
    note: str


@dataclass(frozen=True)
class Selection:
    """What the user asked for. What is left as None is chosen to suit the target."""

    max_length: int | None = None
    fraction: float | None = None
    size: int | None = None
    test_length: int | None = None

    def __post_init__(self) -> None:
        if self.fraction is not None and self.size is not None:
            raise UsageError("Give a fraction of the strings or a number of them, not both.")
        if self.fraction is not None:
            numbers.fraction(self.fraction, "The fraction of the strings")
        if self.size is not None:
            numbers.whole(self.size, "The number of strings", 1)
        for what, length in (("maximum", self.max_length), ("test", self.test_length)):
            if length is not None:
                limits.LENGTH.check(
                    numbers.whole(length, f"The {what} length"), f"The {what} length is {{}}"
                )

    def count(self, total: int, default: int, pool: str) -> int:
        """How many of `total` strings to take. A fraction is rounded up."""
        if self.fraction is not None:
            count = math.ceil(Fraction(str(self.fraction)) * total)
        else:
            count = min(default, total) if self.size is None else int(self.size)
        if count > total:
            raise UsageError(f"Cannot take {count:,} strings: there are only {total:,} {pool}.")
        limits.STRINGS.check(count, f"That takes {{}} of the {count_text(total)} {pool}")
        return count

    def population(self, target: Target, paper: bool = False) -> Population:
        if not target.alphabet:
            raise MachineError("The machine has no symbols, so there are no strings to draw.")
        shortest = int(paper or isinstance(target, MappingFunction))
        longest = default_length(target) if self.max_length is None else int(self.max_length)
        if longest < shortest:
            raise UsageError("Lengths start at 1 here, so the maximum length must be 1 or more.")
        if self.test_length is not None and self.test_length < longest:
            raise UsageError(f"The test length must be at least the maximum length, {longest}.")
        return Population(target.alphabet, shortest, longest)

    def training_size(self, source: Target | Sample, paper: bool = False) -> int:
        if isinstance(source, Sample):
            return len(self.split(source, 0).training)
        population = self.population(source, paper)
        return self.count(population.size, default_size(source), pool_text(population))

    def split(self, source: Target | Sample, seed: int, paper: bool = False) -> Split:
        rng = np.random.default_rng(seed)
        if isinstance(source, Sample):
            return self._split_sample(source, rng)
        population, count = self.population(source, paper), self.training_size(source, paper)
        training = draw_training(population, count, rng)
        longest = self.test_length
        if longest is None:
            longest = population.max_length + _LONGER_TESTS * (count == population.size)
        wider = Population(source.alphabet, population.min_length, int(longest))
        left, room = wider.size - count, max(100, _MOST_SYMBOLS // max(wider.max_length, 1))
        n_tests = left if left <= min(_MOST_TESTS, room) else min(_FRESH_TESTS, room)
        testing = wider.draw(n_tests, rng, avoid=training)
        tests = f"the other {left:,}" if n_tests == left else f"{n_tests:,} others"
        if wider != population:
            tests += f" up to length {wider.max_length}"
        note = f"Trained on {portion_text(count, population.size)} {pool_text(population)}"
        note += f"; tested on {tests}." if left else "."
        return Split(labelled(source, training), labelled(source, testing), note)

    def _split_sample(self, sample: Sample, rng: np.random.Generator) -> Split:
        """Copies of a string stay together, so that none is both trained and tested on."""
        if self.test_length is not None:
            raise UsageError("A test length needs a machine to label the strings, not a sample.")
        first, lengths = first_occurrences(sample.strings), sample.strings.lengths
        eligible = first == np.arange(len(sample))
        pool = "different strings of the sample"
        if self.max_length is not None:
            eligible &= lengths <= self.max_length
            pool += f" up to length {self.max_length}"
        total = int(eligible.sum())
        if not total:
            raise SampleError(f"There are no {pool} to train on.")
        count = self.count(total, total, pool)
        chosen = np.zeros(len(sample), bool)
        chosen[rng.choice(np.flatnonzero(eligible), count, replace=False)] = True
        training, testing = sample.take(chosen[first]), sample.take(~chosen[first])
        tests = f"; tested on the other {len(testing):,}" if len(testing) else ""
        return Split(training, testing, f"Trained on {portion_text(count, total)} {pool}{tests}.")


def draw_training(population: Population, count: int, rng: np.random.Generator) -> Strings:
    """A uniform draw, but that the empty string is always taken: no other shows its label."""
    if population.min_length:
        return population.draw(count, rng)
    empty = Strings([], [0, 0], population.alphabet)
    return empty + population.draw(count - 1, rng, avoid=empty)


def labelled(target: Target, strings: Strings) -> Sample:
    return Sample(strings, target.predict(strings))


def pool_text(population: Population) -> str:
    return f"strings of length {population.min_length} to {population.max_length}"


def portion_text(count: int, total: int) -> str:
    if count == total:
        return f"all {total:,}"
    return f"{count:,} of the {count_text(total)}".replace("the about", "about")


def default_size(target: Target) -> int:
    if isinstance(target, Automaton):
        return min(max(_USUAL_MOST, 1500 * target.n_states), _MOST_BY_DEFAULT)
    # Enough to show that the idle taps are idle, and to see each setting of the others often.
    affordable = min(_MOST_BY_DEFAULT, _MOST_SYMBOLS // max(target.depth, 1))
    wanted = max(1024, 32 * target.depth, min(16 << len(target.taps), affordable))
    return min(wanted, limits.SYMBOLS.value // (4 * max(target.depth, 1)))


def default_length(target: Target) -> int:
    if isinstance(target, MappingFunction):
        return max(target.depth, 1)
    reach, rounds = _depths(target)
    shortest, telling = _longest_within(target, _SHORT_STRINGS), reach + rounds
    listable = _longest_within(target, default_size(target))
    # All short strings teach more than a few long ones, so long as they take every transition.
    if listable >= reach:
        return max(shortest, min(telling + 1, listable))
    # Most drawn strings have the greatest length, so that must show both labels.
    rarer = _rarer_label_shares(target, telling)
    lengths = range(telling, max(shortest, reach - 1) - 1, -1)
    enough = max((rarer[length] for length in lengths), default=0) / 4
    return next((length for length in lengths if rarer[length] >= enough), shortest)


def _rarer_label_shares(machine: Automaton, longest: int) -> list[float]:
    """For each length, the share of its strings that have the rarer label."""
    accepted, shares = machine.accepting.astype(float), []
    for _ in range(longest + 1):
        shares.append(min(accepted[machine.start], 1 - accepted[machine.start]))
        accepted = accepted[machine.transitions].mean(axis=1)
    return shares


def _longest_within(machine: Automaton, n_strings: int) -> int:
    sizes = (Population(machine.alphabet, 0, length).size for length in range(2, 21))
    return 1 + sum(size <= n_strings for size in sizes)


@lru_cache(maxsize=16)
def _depths(machine: Automaton) -> tuple[int, int]:
    """The lengths in which strings take every transition, and tell every two states apart."""
    table = machine.transitions
    seen, frontier, reach = np.zeros(len(table), bool), np.array([machine.start]), 0
    while frontier.size and reach < _DEEPEST_SEARCH:
        seen[frontier] = True
        frontier, reach = np.unique(table[frontier][~seen[table[frontier]]]), reach + 1
    weights = np.random.default_rng(0).integers(2**62, size=table.shape[1] + 1)
    signatures, n_classes, rounds = machine.outputs[:, 0].astype(np.int64), 0, -1
    while rounds < _DEEPEST_SEARCH:  # Moore's refinement, on hashes.
        distinct, classes = np.unique(signatures, return_inverse=True)
        if len(distinct) == n_classes:
            break
        n_classes, rounds = len(distinct), rounds + 1
        signatures = np.column_stack([classes, classes[table]]) @ weights
    return reach, rounds
