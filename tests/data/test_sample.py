from collections import Counter

import pytest
from hypothesis import given, strategies as st

from dmmkit import Sample, SampleError, Strings

WORDS = st.text("01", max_size=3)
TRACES = st.lists(st.lists(st.tuples(st.sampled_from("01"), st.sampled_from("xyz")), max_size=4))


def traced(traces):
    words = ["".join(symbol for symbol, _ in trace) for trace in traces]
    outputs = [[output for _, output in trace] for trace in traces]
    return Sample.from_strings(words, outputs, per_step=True), words, outputs


@given(st.lists(st.tuples(WORDS, st.booleans()), max_size=8))
def test_conflicting_labels_are_kept_and_found(pairs):
    words, labels = [word for word, _ in pairs], [label for _, label in pairs]
    sample = Sample.from_strings(words, labels)
    assert list(sample) == pairs and sample.kind == "dfa"
    if len(set(pairs)) == len(set(words)):
        assert sample.conflict() is None
    else:
        first, second = sample.conflict()
        assert words[first] == words[second] and labels[first] != labels[second]


@given(st.lists(st.tuples(WORDS, st.sampled_from("xyz"), st.integers(1, 3)), min_size=1))
def test_the_majority_weighs_counts(rows):
    words, labels, counts = zip(*rows, strict=True)
    votes = Counter((word, label) for word, label, count in rows for _ in range(count))
    voted = Sample(Strings.of(words), labels, counts=counts).majority()
    assert list(voted) == [(w, max("xyz", key=lambda label: votes[w, label])) for w in words]


@given(TRACES)
def test_traces_stand_for_their_prefixes(traces):
    sample, words, outputs = traced(traces)
    pairs = list(zip(words, outputs, strict=True))
    steps = Counter((w[: i + 1], out) for w, outs in pairs for i, out in enumerate(outs))
    whole = sample.whole()
    assert dict(zip(whole, whole.counts, strict=True)) == steps
    assert (sample.conflict() is None) == (len({word for word, _ in steps}) == len(steps))
    assert sample.majority().conflict() is None
    assert list(sample.take(slice(None, None, -2)) + sample) == pairs[::-2] + pairs


def test_labels_are_names_and_codes_are_positions():
    strings = Strings.of(["0", "1"])
    sample = Sample(strings, [2, 1], classes=[1, 2, 3])
    assert (sample.codes.tolist(), sample.kind) == ([1, 0], "moore")
    assert list(Sample.from_codes(strings, [1, 0], "abc") + sample)[1:3] == [("1", "a"), ("0", "2")]
    with pytest.raises(SampleError, match="'4' is not among"):
        Sample(strings, [4, 1], classes=[1, 2, 3])
    with pytest.raises(SampleError, match="one output for each"):
        Sample.from_strings(["01"], [["x"]], per_step=True)
