"""Extraction with an equivalence oracle that the caller supplies."""

from itertools import product

import dmmkit
from dmmkit.extraction.refute.oracle import EquivalenceOracle


class OwnStrings(EquivalenceOracle):
    def tests(self, hypothesis, quick):
        yield self.training_tests()


class Frugal(EquivalenceOracle):
    def tests(self, hypothesis, quick):
        for word in product(self.queries.alphabet, repeat=5):
            yield self.ask("chosen", [self.queries.code(word)])

    def shorten(self, hypothesis, code):
        return code


def test_the_given_oracle_replaces_every_standard_test():
    asked = set()

    def ends_in_abb(word):
        asked.add(word)
        return word.endswith("abb")

    found = dmmkit.extract(ends_in_abb, "ab", oracle=Frugal)
    assert dmmkit.compare(found.learned, "regex:[ab]*abb").equivalent
    assert (found.evidence, found.tested_strings, found.agrees_to_length) == ("tested", 33, 0)
    assert "32 chosen strings, up to length 5" in found.basis
    assert len(asked) < 100


def test_prove_knows_only_what_its_oracle_tests():
    def lenient(word):
        return "000" not in word or len(word) > 6

    def evidence(words):
        return dmmkit.prove(lenient, "tomita-4", training=words, oracle=OwnStrings).evidence

    assert evidence(["1001", "0000"]) == "tested"
    assert evidence(["1001", "1110001"]) == "refuted"


def test_the_best_fit_is_ranked_by_the_strings_that_were_asked():
    words = ["a" * n + "b" * n for n in range(12)]
    found = dmmkit.extract(
        words.__contains__, "ab", training=words, oracle=OwnStrings, max_states=9
    )
    assert found.evidence == "refuted" and found.learned_states > 1
