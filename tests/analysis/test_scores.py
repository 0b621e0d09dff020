import re
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import dmmkit
from dmmkit import Automaton, Sample

ROWS = st.lists(st.tuples(st.text("abc", max_size=4), st.booleans()), min_size=1, max_size=12)


@given(ROWS)
def test_rates_agree_with_counting(rows):
    words, labels = zip(*rows, strict=True)
    score = dmmkit.compare("regex:a*b", Sample.from_strings(words, labels))
    right = [bool(re.fullmatch("a*b", word)) == label for word, label in rows]
    recalls = [
        sum(ok for ok, own in zip(right, labels, strict=True) if own == label) / labels.count(label)
        for label in set(labels)
    ]
    assert score.accuracy == pytest.approx(sum(right) / len(rows))
    harmonic = 0 if 0 in recalls else len(recalls) / sum(1 / recall for recall in recalls)
    assert score.balanced_rate == pytest.approx(harmonic)
    wrong = [word for word, ok in zip(words, right, strict=True) if not ok]
    assert score.counterexample == min(wrong, key=len, default=None)


def test_accuracy_on_a_lopsided_sample_is_not_the_headline(cli):
    Path("s.csv").write_text("string,label\n11,1\n" + "".join(f"0{i:b},0\n" for i in range(99)))
    outcome = cli("compare", "regex:∅", "s.csv")
    assert outcome.code == 1 and outcome.out.startswith("They differ: a balanced rate of 0%")
    result = cli("compare", "s.csv", "regex:∅", "--json").json
    assert (result["accuracy"], result["confusion"]) == (0.99, [[99, 0], [1, 0]])
    assert result["counterexample"] == ["1", "1"]
    assert cli("compare", "regex:1+", "s.csv").code == 0


def test_traces_are_scored_by_the_step_and_weighed_by_their_counts():
    machine = Automaton.mealy([[0, 0]], [["x", "y"]], alphabet="ab")
    traces = Sample(dmmkit.Strings.of(["ab", "bb"]), [*"xyyz"], per_step=True, counts=[3, 1])
    score = dmmkit.compare(machine, traces)
    assert (score.accuracy, score.strings, score.counterexample) == (7 / 8, 4, "bb")
    assert (score.classes, score.confusion) == (("x", "y", "z"), [[3, 0, 0], [0, 4, 0], [0, 1, 0]])


def test_a_function_and_a_circuit_fit_their_own_traces():
    traces = dmmkit.sample(dmmkit.as_mealy("u2 ^ u0"), size=20)
    assert traces.per_step and dmmkit.compare("u2 ^ u0", traces).equivalent
    assert not dmmkit.compare("y[k] = u[k] ^ y[k-2]", traces).equivalent


def test_a_don_t_care_is_never_wrong():
    open_ = Automaton.mealy([[0, -1]], [["x", "y"]], alphabet="ab", partial=True)
    assert dmmkit.compare(open_, Sample.from_strings(["a", "ba"], "xz")).equivalent


def test_strings_with_a_foreign_symbol_are_counted_as_often_as_they_were_seen():
    sample = Sample(dmmkit.Strings.of(["c", "a"]), [False, True], counts=[5, 1])
    assert dmmkit.compare(Automaton([[0]], [True], alphabet="a"), sample).foreign == 5
