import numpy as np
import pytest

import dmmkit
from dmmkit_neural.recurrent import RNN
from oracles import words_up_to


@pytest.fixture(scope="session")
def sample_of():
    """All the strings up to a length, labelled by a machine."""

    def make(spec, longest=8):
        target = dmmkit.machine(spec)
        strings = dmmkit.Strings.of(words_up_to(longest, target.alphabet), target.alphabet)
        return dmmkit.Sample(strings, target.predict(strings))

    return make


@pytest.fixture(scope="session")
def random_words():
    def make(count, longest, alphabet="01", seed=0):
        rng = np.random.default_rng(seed)
        lengths = rng.integers(longest + 1, size=count)
        return ["".join(rng.choice(list(alphabet), length)) for length in lengths]

    return make


@pytest.fixture(scope="session")
def edited():
    """A copy of a network with some arrays, or parts of its design, replaced."""

    def make(network, design=(), **changes):
        data, arrays = network.to_arrays()
        data["design"].update(design)
        return RNN.restore(data, arrays | changes)

    return make
