"""Targets and samples that are more than an acceptor's, and scores that do not flatter."""

from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton, Sample

WORDS = ["".join(word) for length in range(7) for word in product("01", repeat=length)]
LION = (
    ".i 2\n.o 1\n-0 a a 0\n11 a a 0\n01 a b -\n0- b b 1\n11 b a 0\n10 b c 1\n1- c c 1\n00 c b 1\n"
)


@pytest.mark.parametrize(
    ("target", "learner"),
    [("y[k] = u[k] u[k-2] ^ y[k-5]", "idnn"), ("a0 ^ b0 ^ a1 b1", "idnn")],
)
def test_a_circuit_of_delay_lines_gets_a_delay_network(target, learner):
    run = dmmkit.learn(target)
    assert (run.learner, run.learned_target, run.training.per_step) == (learner, True, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mealy.kiss2", LION),
        ("partial.kiss2", LION.replace("b -", "b 1")),
        ("moore.csv", "state,0,1,output\nA,B,C,0\nB,A,C,-\nC,C,A,1\n"),
        ("function.pla", ".i 3\n.o 1\n011 1\n101 1\n110 -\n000 -\n.e\n"),
        ("plain.formula", "F(A,B,C) = m(0,2,5) + d(1)"),
    ],
)
def test_don_t_cares_are_left_out_and_the_machine_meets_the_specification(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    run = dmmkit.learn(tmp_path / name)
    assert run.target.has_dont_cares and not run.learned.has_dont_cares
    assert all(run.target.answer(word) is not None for word in run.training.strings[:200])
    assert run.learned_target


def test_a_sample_of_classes_gives_a_moore_machine():
    run = dmmkit.learn(Sample.from_strings(WORDS, ["abc"[word.count("1") % 3] for word in WORDS]))
    assert (run.learned.kind, run.learned_states, run.learned.answer("1" * 20)) == ("moore", 3, "c")


def test_a_learner_gets_only_what_its_tags_take():
    seen = []

    @dataclass
    class Plain:
        def fit(self, sample, seed):
            seen.append(list(sample))
            return dmmkit.make_learner("rpni").fit(sample, seed)

    run = dmmkit.learn(Sample(dmmkit.Strings.of([*"001"]), [1, 0, 0], counts=[2, 1, 1]), Plain())
    assert seen.pop() == [("0", True)] * 3 + [("1", False)]
    assert run.fitted and "contradicts itself" in run.warnings[0]
    dmmkit.learn(Sample.from_strings(["01", "00"], [[0, 1], [0, 0]], per_step=True), Plain())
    assert sorted(seen.pop()) == [("0", False), ("00", False), ("01", True)]


def test_a_hint_fills_an_unset_setting_and_the_model_says_what_it_chose():
    class Model(dmmkit.AutomatonModel):
        chosen = {"width": 7}  # noqa: RUF012

    @dataclass
    class Deep:
        depth: int | None = None
        width: int | None = None

        def fit(self, sample, seed):
            return Model(Automaton([[0, 0]], [False]), "deep")

    assert dmmkit.learn("u4 ^ u0", Deep()).settings == {"depth": 5, "width": 7}
    assert dmmkit.learn("u4 ^ u0", Deep(depth=2)).settings["depth"] == 2


def test_given_test_sets_are_scored_and_never_trained_on(cli):
    cli("sample", "tomita-4", "-o", "train.csv")
    Path("test.csv").write_text("string,label\n0000,1\n1111,1\n000,0\n1x,0\n")
    result = cli("learn", "train.csv", "--test", "test.csv", "--test", "train.csv", "--json").json
    own, again = result["tests"]
    assert (own["file"], own["strings"], own["accuracy"]) == ("test.csv", 4, 0.75)
    assert own["balanced_rate"] == pytest.approx(2 / 3) and again["accuracy"] == 1
    assert result["learned_states"] == 4 and "no training string has" in result["warnings"][0]


def test_guessing_the_common_label_never_reads_as_success(toy):
    run = dmmkit.learn("regex:[abc]*abcab", "toy", distribution="uniform", max_length=7)
    assert run.test_accuracy > 0.99 and run.balanced_rate == 0 and not run.fitted
    line = next(line for line in str(run).splitlines() if line.startswith("Model against target"))
    assert (
        line.startswith("Model against target: a balanced rate of 0%") and "at length" not in line
    )


def test_a_sample_that_is_not_fitted_has_no_good_verdict(toy):
    assert "does not fit" in dmmkit.learn(dmmkit.sample("tomita-4"), "toy").verdict


def test_the_counts_of_a_split_add_up():
    words = WORDS[:10] * 3
    run = dmmkit.learn(Sample.from_strings(words, np.ones(30)), "rpni", train_fraction=0.8)
    assert run.notes[-1] == (
        "Trained on 8 of the 10 different strings of the sample; tested on the other 2. "
        "With repeats, that is 24 and 6."
    )


def test_a_run_has_all_that_its_extraction_has():
    run = dmmkit.learn("tomita-4")
    extraction = dmmkit.extract(run.model, training=run.training)
    names = {each.name for each in fields(dmmkit.Extraction)} - {"certificate"}
    assert run.certificate.file_bytes() == extraction.certificate.file_bytes()
    for name in (*names, "formula", "reach"):
        assert getattr(run, name) == getattr(extraction, name)


def test_refining_mends_a_mealy_machine():
    lock = Automaton.mealy([[1, 0], [0, 2], [3, 0], [0, 0]], [["x", "x"]] * 3 + [["open", "x"]])
    assert not dmmkit.learn(lock, "rpni", train_size=2, max_length=2).equivalent
    assert dmmkit.learn(lock, "rpni", train_size=2, max_length=2, refine=True).learned_target
