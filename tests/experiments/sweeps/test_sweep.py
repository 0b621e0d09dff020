import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scipy.stats import ttest_rel

import dmmkit
from dmmkit.experiments.sweeps.results import load_sweep

SMALL = {
    "targets": ["clouse-7"],
    "learners": ["idnn", "rpni"],
    "train_sizes": [20, 60],
    "trials": 3,
}


def toy_sweep(trials, **settings):
    learner = {"name": "toy", "settings": settings}
    return {"targets": ["u2"], "learners": [learner], "train_sizes": [5], "trials": trials}


def test_a_row_is_the_run_that_learn_gives_for_its_seed(tmp_path, rows_of):
    result = dmmkit.sweep(SMALL, tmp_path, workers=1)
    rows = rows_of(tmp_path)
    assert (len(rows), len({row["seed"] for row in rows}), result.failed) == (12, 12, 0)
    for row in rows[::4]:
        size, seed = int(row["train_size"]), int(row["seed"])
        run = dmmkit.learn("clouse-7", row["learner"], train_size=size, seed=seed)
        assert float(row["test_error"]) == pytest.approx(1 - run.test_accuracy)
        assert float(row["unseen_window_error"]) == pytest.approx(1 - run.unseen_window_accuracy)
        assert (row["exact"], row["evidence"]) == (str(run.equivalent).lower(), run.evidence)
    errors = [float(row["test_error"]) for row in rows[:3]]
    assert result.cells[0]["test_error"] == pytest.approx(sum(errors) / 3)
    assert "<svg" in (tmp_path / "report.html").read_text("utf-8")


def test_results_depend_neither_on_workers_nor_on_the_rest_of_the_sweep(tmp_path, rows_of):
    dmmkit.sweep(SMALL, tmp_path / "one", workers=1)
    dmmkit.sweep(SMALL, tmp_path / "two", workers=2)
    part = SMALL | {"learners": ["rpni"], "train_sizes": [60, 33], "trials": 2}
    dmmkit.sweep(part, tmp_path / "part", workers=1)
    assert rows_of(tmp_path / "one") == rows_of(tmp_path / "two")
    assert rows_of(tmp_path / "part")[:2] == rows_of(tmp_path / "one")[9:11]


def test_a_killed_sweep_resumes_with_nothing_lost_or_repeated(tmp_path, toy, rows_of):
    log, folder = tmp_path / "log", tmp_path / "out"
    plan = toy_sweep(40, pause=0.03, log=str(log))
    code = f"import dmmkit; dmmkit.sweep({plan!r}, {str(folder)!r}, workers=1)"
    with subprocess.Popen([sys.executable, "-c", code]) as child:
        while not (folder / "trials.csv").exists() or len(rows_of(folder)) < 3:
            assert child.poll() is None
            time.sleep(0.01)
        with pytest.raises(dmmkit.FileError, match="Another sweep is running"):
            dmmkit.sweep(plan, folder)
        child.kill()
    kept = {row["seed"] for row in rows_of(folder)}
    with (folder / "trials.csv").open("a") as file:
        file.write("u2,toy,,5,39,12")
    log.unlink()
    result = dmmkit.sweep(plan, folder, workers=1)
    assert 0 < result.resumed == len(kept) < 40
    assert [int(row["trial"]) for row in rows_of(folder)] == list(range(40))
    assert sorted([*kept, *log.read_text().split()]) == sorted(r["seed"] for r in rows_of(folder))


def test_the_first_row_counts_once_if_the_header_was_removed(tmp_path, toy):
    dmmkit.sweep(toy_sweep(3), tmp_path, workers=1)
    path = tmp_path / "trials.csv"
    path.write_bytes(path.read_bytes().partition(b"\n")[2])
    assert dmmkit.sweep(toy_sweep(3), tmp_path, workers=1).cells[0]["trials"] == 3


def test_a_changed_sweep_does_not_mix_with_old_rows(cli, rows_of):
    text = 'targets = ["f.formula"]\nlearners = ["rpni"]\ntrials = 2\n'
    Path("in").mkdir()

    def run(sweep, formula, *options):
        Path("in/s.toml").write_text(sweep)
        Path("in/f.formula").write_text(formula)
        return cli("sweep", "in/s.toml", "-o", "out", "--workers", 1, "--json", *options)

    assert run(text, "u2").json["resumed"] == 0
    assert run(text + 'title = "New" # and a comment', "u2").json["resumed"] == 2
    before = rows_of("out")
    assert "a different sweep" in run(text + "seed = 1", "u2").err
    assert "a different sweep" in run(text, "u2 ^ u1").err
    assert rows_of("out") == before
    assert run(text + "seed = 1", "u2", "--force").json["resumed"] == 0
    assert len(rows_of("out")) == 2
    assert rows_of("out") != before


def test_a_stranger_s_files_and_damaged_rows_are_refused(tmp_path):
    (tmp_path / "trials.csv").write_text("mine\n")
    with pytest.raises(dmmkit.FileError, match="not this sweep's"):
        dmmkit.sweep(SMALL, tmp_path)
    dmmkit.sweep(SMALL, tmp_path, workers=1, force=True)
    with (tmp_path / "trials.csv").open("a") as file:
        file.write("clouse-7;idnn\n")
    with pytest.raises(dmmkit.FileError, match="line 14"):
        dmmkit.sweep(SMALL, tmp_path)


@pytest.mark.parametrize(("trouble", "workers"), [("bad\nluck", 1), ("crash", 2)])
def test_failed_trials_are_recorded_and_the_rest_go_on(tmp_path, toy, rows_of, trouble, workers):
    plan = toy_sweep(6, trouble=trouble, every=4) | {"extract": False}
    result = dmmkit.sweep(plan, tmp_path, workers=workers)
    rows = rows_of(tmp_path)
    assert [bool(row["failure"]) for row in rows] == [int(row["seed"]) % 4 == 0 for row in rows]
    assert 0 < result.failed == sum(not row["test_error"] for row in rows) < len(rows) == 6
    assert "failed" in str(result)


def test_users_text_stays_text(tmp_path, rows_of):
    label = '=HYPERLINK("x"), <script>\n+1'
    plan = {"targets": ["u1\n^ u0"], "learners": [{"name": "rpni", "label": label}]}
    dmmkit.sweep(plan | {"title": "<script>"}, tmp_path)
    assert rows_of(tmp_path)[0]["learner"] == """'=HYPERLINK("x"), <script> +1"""
    assert "<script>" not in (tmp_path / "report.html").read_text("utf-8")
    assert dmmkit.sweep(plan, tmp_path).resumed == 1


def test_varied_settings_and_samples(tmp_path, rows_of):
    dmmkit.save(dmmkit.sample("u3 ^ u0"), tmp_path / "s.txt")
    learner = {"name": "idnn", "settings": {"depth": 4}, "vary": {"hidden": [2, [3, 3]]}}
    plan = {"targets": str(tmp_path / "s.txt"), "learners": learner, "train_fractions": 0.5}
    dmmkit.sweep(plan, tmp_path, workers=1)
    found = [(row["learner"], row["train_size"], row["exact"]) for row in rows_of(tmp_path)]
    assert found == [("idnn hidden=2", "15", ""), ("idnn hidden=[3, 3]", "15", "")]


def claim(**test):
    return {"claims": [{"claim": "x", "tests": [{"statistic": "mean", "below": 1} | test]}]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"trials": "3"}, "whole number"),
        ({"trials": 10**9}, "limit"),
        ({"targets": []}, "at least one"),
        ({"targets": ["u1", "u1"]}, "twice"),
        ({"targets": ["u1 +"]}, "column"),
        ({"learners": ["idn"]}, "Did you mean 'idnn'"),
        ({"learners": ["rpni", "rpni"]}, "label"),
        ({"learners": [{"name": "idnn", "setings": {}}]}, "Did you mean 'settings'"),
        ({"learners": [{"name": "idnn", "settings": {"hiden": 3}}]}, "Did you mean 'hidden'"),
        ({"learners": [{"name": "idnn", "vary": {"epochs": [5, "many"]}}]}, "whole number"),
        ({"learners": ["rpni"], "recipe": "papr"}, "recipe"),
        ({"train_sizes": [999]}, "only 254"),
        ({"train_fractions": [0.5]}, "not both"),
        (claim(of="eror"), "Unknown measure"),
        (claim(where={"learner": "idn"}), "Did you mean 'idnn'"),
        (claim(statistic="p", effect="target"), "Unknown effect"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, change, cause):
    with pytest.raises(dmmkit.DmmkitError, match=f"(?i){cause}"):
        dmmkit.sweep(SMALL | change, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_bad_toml_is_placed(cli):
    Path("s.toml").write_text("trials = 3\ntargets = [clouse-3]\n")
    outcome = cli("sweep", "s.toml", "-o", "out")
    assert (outcome.code, "line 2" in outcome.err) == (2, True)


def test_results_of_version_1_open(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures" / "sweep-1", tmp_path / "old")
    result = load_sweep(folder)
    assert (result.trials, [cell["learner"] for cell in result.cells]) == (
        8,
        ["idnn"] * 2 + ["rpni"] * 2,
    )
    assert result.claims[0].holds
    design = json.loads((folder / "sweep.json").read_text())
    (folder / "sweep.json").write_text(json.dumps(design | {"version": 3}))
    with pytest.raises(dmmkit.FileError, match="later release"):
        load_sweep(folder)


def test_failed_trials_are_tried_again_and_more_trials_are_added(tmp_path, toy, rows_of):
    log = tmp_path / "later" / "log"  # Each trial fails until the log's folder is there.
    plan, out = toy_sweep(3, log=str(log)) | claim(), tmp_path / "out"
    first = dmmkit.sweep(plan, out, workers=1)
    assert (first.failed, first.claims[0].holds) == (3, None) and "Not tested" in str(first)
    log.parent.mkdir()
    second = dmmkit.sweep(plan, out, workers=1)
    assert (second.failed, second.resumed, second.claims[0].holds) == (0, 0, True)
    before = rows_of(out)
    assert dmmkit.sweep(plan, out, trials=5, workers=1).resumed == 3
    assert rows_of(out)[:3] == before and len(log.read_text().split()) == 5
    assert dmmkit.sweep(plan, out, trials=2, workers=1).trials == len(rows_of(out)) == 5


def test_strings_of_one_label_are_warned_of(tmp_path):
    plan = {"targets": "regex:[0-9]{4}-", "learners": "rpni", "train_sizes": 5}
    result = dmmkit.sweep(plan | {"distribution": "uniform", "max_length": 8})
    assert result.cells[0]["test_error"] < 0.01 and "same label" in str(result)
    assert not dmmkit.sweep(plan).warnings


def test_a_paired_sweep_shares_strings_and_tests_differences(tmp_path, rows_of):
    test = {"statistic": "p", "where": {"learner": "rpni"}, "minus": {"learner": "idnn"}}
    result = dmmkit.sweep(SMALL | {"paired": True} | claim(**test), tmp_path, workers=1)
    rows = rows_of(tmp_path)
    assert [row["seed"] for row in rows[:6]] == [row["seed"] for row in rows[6:]]
    errors = [float(row["test_error"]) for row in rows]
    assert result.pairs[0].p == pytest.approx(ttest_rel(errors[6:9], errors[:3]).pvalue)
    assert result.claims[0].values[0] == pytest.approx(ttest_rel(errors[6:], errors[:6]).pvalue)
    assert not result.anovas


def test_a_mealy_machine_is_a_target_and_the_command_repeats_the_sweep(cli):
    dmmkit.save(dmmkit.Automaton.mealy([[1, 0], [0, 1]], [["x", "y"], ["z", "x"]]), "m.json")
    Path("s.toml").write_text('targets = "m.json"\nlearners = "edsm"\ntrials = 9\n')
    first = cli("sweep", "s.toml", "-o", "out", "--trials", 2, "--workers", 1, "--json").json
    assert first["cells"][0]["exact"] == 1
    again = cli(*shlex.split(first["command"])[1:], "--json").json
    assert again["resumed"] == again["trials"] == 2


def test_force_never_destroys_a_target(tmp_path):
    dmmkit.save(dmmkit.sample("tomita-4"), target := tmp_path / "trials.csv")
    with pytest.raises(dmmkit.FileError, match="would destroy"):
        dmmkit.sweep({"targets": str(target), "learners": "rpni"}, tmp_path, force=True)
    assert len(dmmkit.load(target)) == 2047


@pytest.mark.parametrize("damage", [None, "x", -1, 10**12, [], [1], [{}], {"a": 1}])
def test_a_damaged_design_is_named_or_harmless(tmp_path, damage):
    folder = shutil.copytree(Path(__file__).parent / "fixtures" / "sweep-2", tmp_path / "old")
    assert load_sweep(folder).pairs[0].trials == 2
    design = json.loads((folder / "sweep.json").read_text())
    cells = [{"cells": [design["cells"][0] | {key: damage}]} for key in design["cells"][0]]
    for change in [{key: damage} for key in design] + cells:
        (folder / "sweep.json").write_text(json.dumps(design | change))
        try:
            assert "trial" in str(load_sweep(folder))
        except dmmkit.FileError as error:
            assert str(folder) in str(error)
