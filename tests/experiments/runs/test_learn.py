import shlex
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest

import dmmkit


def test_the_main_job(cli):
    outcome = cli("learn", "clouse-3", "--learner", "idnn", "--train-fraction", 0.1, "--json")
    expected = {
        "learner": "idnn",
        "train_strings": 410,
        "train_accuracy": 1,
        "test_accuracy": 1,
        "learned_states": 2048,
        "evidence": "proved",
        "model_counterexample": None,
        "equivalent": True,
        "counterexample": None,
    }
    assert outcome.code == 0
    assert {key: outcome.json[key] for key in expected} == expected
    assert "Set the depth to 11, from the target." in outcome.json["notes"]


@pytest.mark.parametrize(
    ("target", "learner"),
    [
        ("u2 ^ u0 u1", "idnn"),
        ("1", "idnn"),
        ("u39 <-> u0 u1", "idnn"),
        ("tomita-5", "rpni"),
        ("regex:(abc)*", "rpni"),
        ("regex:[a-z]+@[a-z]+", "rpni"),
        ("regex:.*a\\w", "rpni"),
        ("s = a ^ b ^ c; c+ = a b + c (a ^ b)", "rpni"),
        ("random-dfa:40:7", "rpni"),
    ],
)
def test_with_only_a_target_it_chooses_and_ends_exact(cli, target, learner):
    text = cli("learn", target).out
    assert f"Chose the learner {learner}" in text
    assert "learned the target" in text


def test_a_definite_automaton_gets_a_delay_network_of_its_order():
    run = dmmkit.learn(dmmkit.minimize("u5 ^ u0 u1"), "idnn")
    assert (run.learner, run.settings["depth"], run.learned_target) == ("idnn", 6, True)


def test_a_mealy_machine_with_binary_outputs_is_a_target():
    machine = dmmkit.as_mealy("u2 ^ u0")
    run = dmmkit.learn(machine, "rpni", recipe="default")
    assert run.learned_target
    assert dmmkit.compare(run.learned, machine).equivalent


def test_a_start_window_is_learned_exactly():
    assert dmmkit.learn(dmmkit.parse("u4 ^ u0 u1", start="10110")).learned_target


def test_start_is_the_target_s_and_a_learner_s_own_goes_in_settings():
    run = dmmkit.learn("u2 ^ u0", "idnn", start="101", settings={"start": "learned"})
    assert (run.target.start, run.settings["start"]) == ("101", "learned")


def test_the_three_comparisons_of_a_failed_run_agree_with_brute_force():
    target = dmmkit.machine("clouse-5")
    run = dmmkit.learn(target, "idnn", train_size=20)
    words = [["".join(word) for word in product("01", repeat=length)] for length in range(9)]
    wrong = [[run.learned.accepts(w) != target.accepts(w) for w in row] for row in words]
    assert (run.evidence, run.equivalent) == ("proved", False)
    assert len(run.counterexample) == next(i for i, row in enumerate(wrong) if any(row))
    assert run.differing_share[:9] == pytest.approx([np.mean(row) for row in wrong])
    by_length = [row.accuracy for row in run.accuracy_by_length[:9]]
    assert by_length == pytest.approx([1 - np.mean(row) for row in wrong])
    assert run.accuracy_by_length[-1].length == 800
    right = [run.model.predict([word])[0] == target.accepts(word) for word in run.testing.strings]
    assert run.test_accuracy == pytest.approx(np.mean(right))
    assert "learned the target" not in str(run)


@pytest.mark.parametrize("evidence", ["tested", "refuted"])
def test_an_equal_machine_without_proof_has_not_learned_the_target(evidence):
    run = dmmkit.learn("tomita-4", "rpni")
    word = "0" if evidence == "refuted" else None
    run = replace(run, evidence=evidence, model_counterexample=word)
    assert run.equivalent
    assert not run.learned_target
    assert "learned the target" not in str(run)


def test_training_that_does_not_fit_says_so(cli):
    outcome = cli("learn", "clouse-5", "--recipe", "paper", "--set", "epochs=1")
    assert outcome.code == 0
    assert "Training did not fit" in outcome.out


def test_a_paper_recipe_reports_equality_without_the_empty_string():
    run = dmmkit.learn("tomita-4", "rpni")
    only_empty = dmmkit.Automaton([[1, 1], [1, 1]], [True, False])
    target = dmmkit.difference(run.target, only_empty)
    as_paper = replace(run, training=run.training.take(slice(1, None)), target=target)
    assert (as_paper.equivalent, as_paper.counterexample, as_paper.equivalent_nonempty) == (
        False,
        "",
        True,
    )
    assert replace(as_paper, target=dmmkit.machine("tomita-3")).equivalent_nonempty is False
    assert run.equivalent_nonempty is None


def test_a_sample_file_has_no_target(cli):
    cli("sample", "clouse-5", "-o", "s.txt")
    result = cli("learn", "s.txt", "--depth", 8, "--json").json
    assert (result["learner"], result["train_strings"], result["learned_states"]) == (
        "idnn",
        510,
        256,
    )
    assert result["equivalent"] is result["counterexample"] is result["test_accuracy"] is None


def test_a_sample_alone_picks_the_learner_that_does_better():
    run = dmmkit.learn(dmmkit.sample("u7 ^ u3 u0", max_length=24, size=120))
    assert run.learner == "idnn"
    assert dmmkit.compare(run.learned, "u7 ^ u3 u0").equivalent


@pytest.mark.parametrize(("target", "learner"), [("clouse-3", "idnn"), ("tomita-3", "rpni")])
def test_refining_ends_at_the_target_and_counts_its_labels(target, learner):
    before = dmmkit.learn(target, learner, train_size=12)
    run = dmmkit.learn(target, learner, train_size=12, refine=True)
    assert (before.equivalent, before.extra_labels, run.equivalent) == (False, None, True)
    assert run.extra_labels == run.train_strings - 12 > 0
    assert not set(run.training.strings) & set(run.testing.strings)
    assert f"{run.extra_labels} extra labels" in str(run)


def test_refining_a_hopeless_learner_stops(toy, monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_REFINEMENTS", "3")
    run = dmmkit.learn("tomita-5", "toy", train_size=10, refine=True)
    assert (run.refinements, run.equivalent) == (3, False)
    assert "stopped at its limit" in str(run)


def test_a_prior_is_passed_on(cli):
    options = ["tomita-4", "--train-size", 6, "--json"]
    assert cli("learn", *options, "--prior", "tomita-4").json["equivalent"]
    assert not cli("learn", *options).json["equivalent"]


def test_several_learners_share_strings_and_a_table(cli):
    options = ["clouse-7", "--learner", "idnn", "--learner", "rpni", "--set", "hidden=9"]
    first, second = cli("learn", *options, "--set", "rpni.seconds=5", "--json").json
    assert (first["settings"]["hidden"], second["settings"]["seconds"]) == ([9], 5)
    lines = cli("learn", *options).out.splitlines()
    header = next(i for i, line in enumerate(lines) if line.startswith("Learner"))
    assert [line.split()[0] for line in lines[header + 1 : header + 3]] == ["idnn", "rpni"]


def test_a_learner_object_sees_only_the_training_sample(tmp_path):
    seen = []

    @dataclass
    class Spy:
        name: str = "rpni"

        def fit(self, sample, seed):
            seen.append(sample)
            return dmmkit.make_learner(self.name).fit(sample, seed)

    run = dmmkit.learn("tomita-4", Spy(), train_size=200, out=tmp_path)
    assert (seen, run.learner, run.command) == ([run.training], "Spy", None)


def test_the_command_repeats_the_run(cli):
    run = dmmkit.learn(dmmkit.parse("u4 ^ u0 u1"), seed=3, train_size=9, hidden=(4, 3), refine=True)
    again = cli(*shlex.split(run.command)[1:], "--json").json
    for key in ("settings", "extra_labels", "epochs", "test_accuracy", "command"):
        assert again[key] == run.to_json()[key]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["u1", "--learner", "idn"], "Did you mean 'idnn'"),
        (["u1", "--set", "hiden=3"], "Did you mean 'hidden'"),
        (["u1", "--set", "hidden"], "NAME=VALUE"),
        (["u1", "--learner", "idnn", "--set", "rnn.hidden=3"], "not being trained"),
        (["u1", "--recipe", "papers"], "default, paper"),
        (["u1", "--learner", "rpni", "--prior", "u1"], "prior"),
        (["u1", "--learner", "rpni", "--learner", "RPNI"], "twice"),
        (["u1", "--method", "guess"], "Unknown method"),
        (["u3", "--test-length", 2], "at least"),
        (["tomita-1", "--start", "01"], "no state"),
        (["u1", "--learner", "toy", "--set", "trouble=oops"], "'toy' failed: ValueError: oops"),
        (["missing.txt"], "no file"),
        (["s.txt", "--refine"], "needs a machine"),
        (["mealy.json", "--learner", "toy"], "only to accept or reject"),
        (["u1", "--test", "mealy.json"], "is a machine"),
        (["s.txt", "--distribution", "balanced"], "needs a machine"),
        (["u1", "--distribution", "balance"], "Did you mean 'balanced'"),
    ],
)
def test_bad_input_is_named(cli, toy, arguments, cause):
    dmmkit.save(dmmkit.sample("u1"), "s.txt")
    dmmkit.save(dmmkit.Automaton.mealy([[0, 0]], [["x", "y"]]), "mealy.json")
    outcome = cli("learn", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_settings_show_the_shape_that_was_chosen():
    run = dmmkit.learn(dmmkit.sample("u3 ^ u0", max_length=8), "idnn")
    shown = [run.settings[key] for key in ("depth", "hidden", "start")]
    assert shown == [4, list(run.model.hidden), "padding"]


def test_a_window_whose_machine_is_useless_is_not_chosen(monkeypatch):
    sample = dmmkit.sample("u11 ^ u0 u5", size=1500, max_length=14, seed=1)
    assert dmmkit.learn(sample, train_fraction=1).learner == "idnn"
    spec_type = dmmkit.experiments.runs.spec.RunSpec
    extracted, nothing = spec_type.extracted, dmmkit.minimize("0")

    def one_state(spec, fit):
        return replace(extracted(spec, fit), learned=nothing)

    monkeypatch.setattr(spec_type, "extracted", one_state)
    assert dmmkit.learn(sample, train_fraction=1).learner != "idnn"
