"""Scores are on what was not trained on, and what a user hands on holds no absolute path."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit import Sample


def coin_flips(count, length, per_step=False, seed=0):
    rng = np.random.default_rng(seed)
    words = sorted({"".join(row) for row in rng.choice([*"ab"], (count, length))})
    if not per_step:
        return Sample.from_strings(words, rng.integers(2, size=len(words)))
    prefixes = sorted({word[: end + 1] for word in words for end in range(length)})
    flips = dict(zip(prefixes, rng.choice([*"xy"], len(prefixes)).tolist(), strict=True))
    labels = [[flips[word[: end + 1]] for end in range(length)] for word in words]
    return Sample.from_strings(words, labels, per_step=True)


def banner(result, tmp_path):
    dmmkit.report(result, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    return re.search(r'id="verdict" class="verdict (\w+)">\s*<[^>]*>([^<]*)', page).groups()


def test_traces_are_scored_on_unseen_prefixes_only():
    traces = coin_flips(600, 12, per_step=True)
    run = dmmkit.learn(traces, "rpni", train_fraction=0.7, test=traces)
    seen = {word[: end + 1] for word in run.training.strings for end in range(len(word))}
    right = [
        run.learned.answer(word[: end + 1]) == label
        for word, labels in run.testing
        for end, label in enumerate(labels)
        if word[: end + 1] not in seen
    ]
    assert run.train_accuracy == 1 and 0.42 < run.test_accuracy < 0.58
    for score in (run.test_score, run.machine_test_score, run.tests[0], run.machine_tests[0]):
        assert (score.totals.total(), score.accuracy) == (len(right), pytest.approx(np.mean(right)))
    assert f"{len(right)} held-out steps" in run.headline and not run.held_out.beats_baseline


def test_a_memorized_sample_leads_with_the_bad_news(tmp_path):
    run = dmmkit.learn(coin_flips(200, 10), "rpni", train_fraction=0.5)
    assert run.train_accuracy == 1 and run.evidence == "proved"
    assert re.match("The rpni model is (no|not clearly) better than always", str(run))
    assert banner(run, tmp_path) == ("bad", run.headline)
    assert run.to_json()["held_out"]["baseline"] == max(run.testing.class_counts) / run.test_strings


def test_labels_are_called_noise_only_if_held_out_strings_score_better():
    clean = dmmkit.sample("u1 ^ u0", max_length=9)
    words, labels = map(np.array, zip(*clean, strict=True))
    rng = np.random.default_rng(0)
    kept, flipped = rng.random(len(words)) < 0.5, rng.random(len(words)) < 0.07
    noisy = Sample.from_strings(words[kept], (labels ^ flipped)[kept])

    def run(**options):
        return dmmkit.learn(noisy, "idnn", settings={"depth": 2, "epochs": 200}, **options)

    tested = run(test=clean)
    assert not tested.fitted and tested.held_out.score.accuracy == 1
    assert tested.verdict.endswith("the labels that it does not fit may be noise.")
    untested = run()
    assert untested.verdict.endswith("but does not fit its own training strings.")
    assert "--test with clean ones will show it" in str(untested)
    wrongly_tested = run(test=Sample.from_strings(words, ~labels))
    assert wrongly_tested.verdict == untested.verdict


@pytest.mark.parametrize("learner", ["rpni", ["rpni", "edsm"]])
def test_that_nothing_was_held_out_is_said_first(tmp_path, learner):
    sample = dmmkit.sample("tomita-4", max_length=6)
    result = dmmkit.learn(sample, learner, test=sample)
    tone, opening = banner(result, tmp_path)
    assert tone == "unsure" and str(result).startswith(opening)
    assert opening.startswith("Nothing was held out")


def test_the_score_that_chose_the_learner_leads(tmp_path):
    run = dmmkit.learn(dmmkit.sample("tomita-4", max_length=8))
    assert str(run).startswith("The rpni model is right on 100% of 102 held-out strings when")
    assert banner(run, tmp_path) == ("good", run.headline)


def test_a_page_of_traces_counts_steps(tmp_path):
    run = dmmkit.learn(coin_flips(40, 8, per_step=True), "rpni", train_fraction=0.5)
    banner(run, tmp_path)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f"{run.test_score.totals.total()} unseen steps of {run.test_strings} traces" in page


def test_learn_takes_the_methods_that_extract_does():
    assert dmmkit.learn("tomita-1", "rpni", method="L*").method == "lstar"


@pytest.mark.parametrize("start", ["private", "elsewhere"])
def test_no_file_of_a_run_and_no_page_of_a_sweep_has_an_absolute_path(tmp_path, monkeypatch, start):
    home = tmp_path / "private"
    for folder in (home / "a", home / "b", tmp_path / "elsewhere"):
        folder.mkdir(parents=True)
        dmmkit.save(dmmkit.sample("tomita-4", max_length=5), folder / "s.csv")
    monkeypatch.chdir(tmp_path / start)
    samples = [str(home / name / "s.csv") for name in "ab"]
    runs = dmmkit.learn(samples[0], ["rpni", "edsm"], test=samples, out=home / "run")
    assert [Path(score.name).parts for score in runs[0].tests] == [("a", "s.csv"), ("b", "s.csv")]
    (home / "s.toml").write_text(f'targets = {json.dumps(samples)}\nlearners = "rpni"\n')
    dmmkit.sweep(home / "s.toml", home / "sweep", workers=1)
    dmmkit.report(dmmkit.load_sweep(home / "sweep"), home / "sweep" / "again.html")
    shared = [*home.glob("run/**/*.*"), *home.glob("sweep/*.html"), home / "sweep/summary.json"]
    assert [path for path in shared if b"private" in path.read_bytes()] == []
    assert dmmkit.sweep(home / "s.toml", home / "sweep", workers=1).resumed == 2
