from itertools import product

import numpy as np
import pytest

import dmmkit
from dmmkit import Sample, Strings


@pytest.fixture(scope="session")
def all_strings():
    def make(longest, alphabet="01", shortest=0):
        lengths = range(shortest, longest + 1)
        return Strings.of([w for n in lengths for w in product(alphabet, repeat=n)], alphabet)

    return make


@pytest.fixture(scope="session")
def labelled(all_strings):
    """A share of a machine's strings up to a length, which for a function defaults to its depth."""

    def make(spec, share=1.0, longest=None, seed=0, shortest=1):
        machine = dmmkit.machine(spec)
        strings = all_strings(longest or machine.depth, machine.alphabet, shortest)
        chosen = np.random.default_rng(seed).permutation(len(strings))
        strings = strings.take(chosen[: round(share * len(strings))])
        return Sample(strings, machine.predict(strings))

    return make


@pytest.fixture(scope="session")
def long_strings():
    def make(function, count, length, seed=0):
        strings = Strings.from_rows(
            np.random.default_rng(seed).integers(2, size=(count, length)), "01"
        )
        return Sample(strings, function.predict(strings))

    return make
