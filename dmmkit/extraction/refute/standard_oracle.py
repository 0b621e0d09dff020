"""The equivalence oracle that `extract` and `prove` use by default. It assumes queries are cheap.

It tests a hypothesis on these *families* of strings, first with a few of each and then in full, so
that an easy counterexample costs little:

- all short strings, the training strings, and random strings;
- *pumped* strings, in which pieces of a short word are repeated many times;
- strings that the hypothesis guides: through its transitions, or along the paths of its BDD.

If the model exposes its hidden state, a search then runs it in lockstep with the hypothesis (a
`Product`), and steers that state toward a failure.

A *scale* multiplies the size of every family. At scale 1 there are about 7,000 strings in all.
Strings are *codes*: `str`s whose characters are positions in the alphabet.
"""

from collections.abc import Iterator

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data.strings import Strings
from dmmkit.extraction.queries import Queries, all_short
from dmmkit.extraction.refute import families, steering
from dmmkit.extraction.refute.guided import guided_tests
from dmmkit.extraction.refute.oracle import (
    SHORT,
    STEERED,
    Batch,
    EquivalenceOracle,
    shortest_codes,
)
from dmmkit.extraction.refute.product import Product
from dmmkit.models.protocols import SymbolicModel
from dmmkit.models.stateful import StatefulModel
from dmmkit.models.windowed import WindowedModel
from dmmkit.models.wired import WiredModel
from dmmkit.support.budget import Budget

RANDOM = "random"
PUMPED = "pumped"

BLACK_BOX_EFFORT = 4
"""The full scale for a black box. Testing is all the evidence that it can have, so it gets more."""
_QUICK_SHARE = 1 / 16
"""The scale of the first pass, as a share of the full one. Most wrong hypotheses fail there."""
_CONSTANT_SCALE = 16
"""The scale for a hypothesis of one state. A rare answer is likelier than a constant model."""
_SHORT_STRINGS = 4096
"""The most strings in the family of all short ones, at scale 1."""
_LONGEST = 2048
"""The longest guided or pumped string. A network pays for each step of a batch's longest string."""
_LONGEST_QUICK = 256
"""The same in the first pass."""
_PUMPED_WORDS = 24
"""For each answer of the model, this many of the shortest words that give it are pumped."""
_STEERING_WORK = 2e9
"""The work of the steered search, about two seconds. `search_harder` may spend more later."""
_WIDE_BEAM = 5
"""`search_harder` keeps this many times the usual strings, so as not to repeat the first search."""


class StandardOracle(EquivalenceOracle):
    """`effort` is the full scale. By default it is 1, or more for a black box that is fast."""

    def __init__(
        self,
        queries: Queries,
        training: Strings | None = None,
        seed: int = 0,
        effort: float | None = None,
    ) -> None:
        super().__init__(queries, training, seed)
        if effort is None:
            white_box = SymbolicModel | WindowedModel | WiredModel | StatefulModel
            is_slow = getattr(queries.model, "is_slow", False)
            effort = 1 if is_slow or isinstance(queries.model, white_box) else BLACK_BOX_EFFORT
        self._effort, self._rng = effort, np.random.default_rng([seed, 0])
        self._unguided: dict[tuple[str, float], Batch] = {}
        """By family and scale, the tests that depend on no hypothesis. They are asked only once."""
        self._guide: Machine | None = None
        self._guided: dict[float, list[Batch]] = {}
        """By scale, the tests of the last hypothesis, `_guide`. Its report uses them again."""
        self._steered: dict[Automaton, list[str]] = {}

    def tests(self, hypothesis: Machine, quick: bool) -> Iterator[Batch]:
        if not self.queries.alphabet:
            return
        scales = {self._effort * _QUICK_SHARE, min(1, self._effort), self._effort}
        if not hypothesis.is_symbolic and hypothesis.n_states == 1:
            scales.add(_CONSTANT_SCALE * min(1, self._effort))
        for scale in [min(scales)] if quick else sorted(scales):
            longest = _LONGEST_QUICK if scale < min(1, self._effort) else _LONGEST
            yield self._unguided_tests(SHORT, scale, longest)
            if self.training is not None and scale == min(scales):
                yield self.training_tests()
            yield from self._guided_tests(hypothesis, scale, longest)
            yield self._unguided_tests(RANDOM, scale, longest)
            yield self._unguided_tests(PUMPED, scale, longest)
        if not quick and (product := Product.of(self.queries, hypothesis)):
            if product.machine not in self._steered:
                budget = self.queries.budget.part(most=_STEERING_WORK * min(1, self._effort))
                found = steering.search(product, budget)
                # This raises if the whole budget ran out, so a search cut short is not remembered.
                self.queries.budget.spend()
                self._steered[product.machine] = found
            yield self.ask(STEERED, self._steered[product.machine])

    def search_harder(self, hypothesis: Machine, budget: Budget) -> None:
        product = Product.of(self.queries, hypothesis)
        if product and not self._steered.get(product.machine):
            self._steered[product.machine] = steering.search(product, budget, width=_WIDE_BEAM)

    def errors(self, hypothesis: Machine, basic_only: bool = False) -> int:
        # Only the tests that no hypothesis guided compare hypotheses fairly. Of those, the basic
        # ones are the short strings and the training strings.
        batches = [it for it in self._unguided.values() if it.family == SHORT or not basic_only]
        batches += [self._training_tests] if self._training_tests else []
        return sum(int(self._wrong(hypothesis, tests).sum()) for tests in batches)

    def _guided_tests(self, hypothesis: Machine, scale: float, longest: int) -> Iterator[Batch]:
        if hypothesis is not self._guide:
            self._guide, self._guided = hypothesis, {}
        if scale in self._guided:
            yield from self._guided[scale]
            return
        batches, alphabet, earlier = [], self.queries.alphabet, self._counterexamples
        for family, codes in guided_tests(hypothesis, alphabet, earlier, self._rng, scale, longest):
            batches.append(self.ask(family, codes))
            yield batches[-1]
        self._guided[scale] = batches

    def _unguided_tests(self, family: str, scale: float, longest: int) -> Batch:
        if (family, scale) not in self._unguided:
            rng = np.random.default_rng([self.seed, 1 + len(self._unguided)])
            n_symbols = len(self.queries.alphabet)
            if family == SHORT:
                codes = all_short(n_symbols, int(_SHORT_STRINGS * scale))
            elif family == RANDOM:
                codes = families.random_strings(rng, n_symbols, families.random_lengths(rng, scale))
            else:
                codes = self._pumped(rng, families.pumped_lengths(rng, scale, longest))
            self._unguided[family, scale] = self.ask(family, codes)
        return self._unguided[family, scale]

    def _pumped(self, rng: np.random.Generator, lengths: families.Lengths) -> list[str]:
        """Pump the shortest known words of each answer equally, however rare one answer is."""
        batches = list(self._unguided.values())
        batches += [self._training_tests] if self._training_tests else []
        classes = np.unique(np.concatenate([tests.answers for tests in batches]))
        found: list[str] = []
        for turn, answer in enumerate(classes):
            words = []
            for _, strings, answers in batches:
                usable = (answers == answer) & (strings.lengths > 0)
                words += shortest_codes(strings, usable, _PUMPED_WORDS)
            if words := sorted(dict.fromkeys(words), key=len)[:_PUMPED_WORDS]:
                # The lengths are dealt out to pairs of classes, so two classes each get them all.
                own_lengths = lengths[turn // 2 :: (len(classes) + 1) // 2]
                found += families.pumped(rng, words, own_lengths)
        return found
