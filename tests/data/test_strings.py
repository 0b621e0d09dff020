import pickle

import pytest
from hypothesis import given, strategies as st

import dmmkit
from dmmkit import Sample, Strings


@given(st.lists(st.text("ab\0é😀", max_size=4)))
def test_packing_keeps_every_word(words):
    packed = Strings.of(words)
    assert list(packed) == [packed[i] for i in range(len(words))] == words
    assert list(packed[::-2] + packed) == words[::-2] + words
    assert list(pickle.loads(pickle.dumps(packed))) == words


def test_long_symbols_are_sorted_by_their_numbers():
    packed = Strings.of([("s10", "s2"), ()])
    assert (packed.alphabet, list(packed)) == (("s2", "s10"), [("s10", "s2"), ()])


@pytest.mark.parametrize(
    ("symbols", "offsets"),
    [([2], [0, 1]), ([-1], [0, 1]), ([0], [0, 2]), ([0], [0, 2, 1]), ([0], []), ([0.5], [0, 1])],
)
def test_arrays_that_would_take_a_kernel_out_of_bounds_are_refused(symbols, offsets):
    with pytest.raises(dmmkit.SampleError):
        Strings(symbols, offsets, "01")


@pytest.mark.parametrize(
    ("words", "labels", "message"),
    [
        (["0"], [], "1 strings but 0 labels"),
        (["0"], [0.3], "True or False"),
        ("01", [1, 0], "list of words"),
        ([7], [1], "Each word"),
    ],
)
def test_malformed_samples(words, labels, message):
    with pytest.raises(dmmkit.SampleError, match=message):
        Sample.from_strings(words, labels)
