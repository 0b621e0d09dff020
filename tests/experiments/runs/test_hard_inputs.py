"""Runs at the edges of what the defaults were made for."""

import re
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit.experiments.sampling import covering, uniform_defaults
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.experiments.sampling.target import Target


def test_a_window_network_too_large_to_list_still_gives_its_run(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_WINDOW_STATES", "2000")
    monkeypatch.setenv("DMMKIT_MAX_SEARCH_WORK", str(10**9))
    words = ["".join(row) for row in np.random.default_rng(0).choice([*"acgt"], (600, 20))]
    sample = dmmkit.Sample.from_strings(words, [word[1] == "a" for word in words])
    run = dmmkit.learn(sample, "idnn", depth=20)
    assert run.train_accuracy == 1 and run.evidence == "refuted"
    assert "DMMKIT_MAX_WINDOW_STATES" in run.basis


def test_a_changed_prior_file_is_another_run(cli):
    command = "learn", "u3 ^ u0", "--prior", "prior.json", "-o", "run"
    cli("convert", "u3 ^ u0", "-o", "prior.json")
    assert cli(*command).code == cli(*command).code == 0
    cli("convert", "u3 u1", "-o", "prior.json")
    assert "holds another run" in cli(*command).err
    assert (
        "would destroy" in cli("extract", "run", "-o", "run/model.safetensors", "--to", "json").err
    )


def test_taps_reach_the_prior():
    assert dmmkit.learn("a & b", taps="a=0,b=3", prior="a").learned_target


def test_default_strings_fit_the_limits_and_show_the_language():
    assert (
        Selection().draw(Target.of(dmmkit.parse("u4095 ^ u0"))).count * 4096
        < dmmkit.limits.SYMBOLS.value
    )
    assert uniform_defaults.length(dmmkit.machine("regex:[0-9]{3}-[0-9]{2}")) == 6


@pytest.mark.parametrize("options", [{"window": {"dept": 3}}, {"settings": [1]}])
def test_malformed_options(options):
    with pytest.raises(dmmkit.UsageError):
        dmmkit.learn("u3 ^ u0", **options)


class Parity:
    """Its states recur exactly and never contract, so boxes with room to spare would grow."""

    alphabet = ("0", "1")

    def predict(self, strings):
        return np.array([word.count("1") % 2 == 0 for word in strings], bool)

    def start(self):
        return np.array([1.0, -1.0])

    def step(self, states, symbols):
        return np.where(symbols[:, None] == 1, states[:, ::-1], states)

    def output(self, states):
        return states[:, 0]

    def step_bounds(self, low, high, symbols):
        return self.step(low, symbols), self.step(high, symbols)

    def output_bounds(self, low, high):
        return low[:, 0], high[:, 0]


def test_a_model_that_does_not_contract_is_proved():
    assert dmmkit.extract(Parity()).evidence == "proved"


OPEN_BITS = """.i 1
.o 2
0 a a 0-
1 a b --
0 b a -1
1 b c 10
0 c c 1-
1 c a 01
"""


def test_open_bits_stay_open_in_samples_and_scores(cli):
    Path("spec.kiss2").write_text(OPEN_BITS)
    cli("sample", "spec.kiss2", "--max-length", 5, "-o", "traces.csv")
    assert dict(dmmkit.load("traces.csv"))["1101"] == ["--", "10", "1-", "01"]
    for bit in "01":
        Path("design.kiss2").write_text(OPEN_BITS.replace("-", bit))
        assert cli("compare", "design.kiss2", "traces.csv").code == 0
    Path("design.kiss2").write_text(OPEN_BITS.replace("-1", "00"))
    assert cli("compare", "design.kiss2", "traces.csv", "--json").json["counterexample"] == [*"10"]
    for source in ("spec.kiss2", "traces.csv"):
        run = dmmkit.learn(source)
        assert run.fitted and run.learned.kind == "mealy" and not run.learned.has_dont_cares
        assert dmmkit.compare(run.learned, "spec.kiss2").equivalent
        assert "taught as 0" in str(run)


@pytest.mark.parametrize("name", ["strings.csv", "strings.txt"])
@pytest.mark.parametrize("pattern", [".+@.+", r"\S+@\w", "[^a]b*"])
def test_a_wildcard_s_strings_can_be_written(cli, pattern, name):
    assert cli("sample", f"regex:{pattern}", "--size", 200, "-o", name).code == 0
    labelled = dict(dmmkit.load(name))
    assert set(labelled.values()) == {True, False}
    assert all(bool(re.fullmatch(pattern, word)) == label for word, label in labelled.items())


def test_a_language_that_needs_blanks_is_not_written_without_them(cli):
    assert "needs a blank" in cli("sample", r"regex:a\ b", "-o", "strings.csv").err


def test_a_learned_circuit_has_the_target_s_names(cli):
    target = "z[k] = b[k] c[k-1]; y[k] = b[k]"
    assert cli("learn", target, "-o", "run", "--json").json["learned_target"]
    learned = dmmkit.load("run/machine.json")
    assert (learned.inputs, list(learned.outputs)) == (("b", "c"), ["z", "y"])
    assert cli("verify", "run/certificate.safetensors", "--machine", "run/machine.json").code == 0
    assert dmmkit.learn("u[k] = ~u[k-1]").learned_target


def test_a_cover_is_not_passed_off_as_generalization():
    covered = dmmkit.learn("tomita-4")
    drawn = dmmkit.learn("tomita-4", "rpni", distribution="balanced", train_size=200)
    assert covered.covered and "do not measure generalization" in str(covered)
    assert not drawn.covered and "generalization" not in str(drawn)
    plan = {"targets": ["tomita-4"], "learners": ["rpni"], "train_sizes": [10, 200]}
    assert "from 200: The training strings were chosen" in str(dmmkit.sweep(plan, workers=1))


def test_a_chain_past_the_cover_is_fitted_and_gets_no_vain_advice(monkeypatch):
    monkeypatch.setattr(covering, "MOST_SYMBOLS", 100)
    run = dmmkit.learn("regex:(ab){12}", train_size=60, distribution="covering")
    assert run.fitted and not run.equivalent
    assert "too many strings" in run.warnings[0] and "--refine" not in str(run)
    assert dmmkit.learn("regex:a{30}").learned_target


def test_held_out_strings_of_one_label_are_no_evidence():
    words = ["0" * length for length in range(100)]
    run = dmmkit.learn(dmmkit.Sample.from_strings(words, [word == "000" for word in words]))
    assert run.fitted and "no better than always" in run.headline


def test_a_list_of_learners_gives_runs():
    assert isinstance(dmmkit.learn("tomita-1", ["rpni"]), dmmkit.Runs)
    assert isinstance(dmmkit.learn("tomita-1", "rpni"), dmmkit.Run)


def test_more_symbols_than_default_strings_are_refused_with_advice_that_works(monkeypatch):
    monkeypatch.setattr(covering, "MOST_STRINGS", 10)
    monkeypatch.setattr(uniform_defaults, "count", lambda target: 20)
    target = dmmkit.Automaton(np.arange(60).reshape(2, 30) % 2, [False, True])
    with pytest.raises(dmmkit.LearnerError, match="--learner and --train-size"):
        dmmkit.learn(target)
    assert dmmkit.learn(target, "rpni", train_size=20).fitted


@pytest.mark.parametrize(
    ("labels", "filled"),
    [("-- 01 1-", "00 01 10"), ("-- 01 11", "00 01 11"), ("- 0 1", "- 0 1"), ("-1 0 1", "-1 0 1")],
)
def test_only_dashes_among_vectors_of_bits_are_open(labels, filled):
    sample = dmmkit.Sample.from_strings([*"abc"], labels.split())
    assert sample.filled().labels.tolist() == filled.split()
