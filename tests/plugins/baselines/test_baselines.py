import os
import subprocess
import sys

import numpy as np
import pytest
from aalpy.learning_algs import run_EDSM, run_RPNI

import dmmkit
from dmmkit import Automaton, Sample, Strings, make_learner

both = pytest.mark.parametrize("name", ["rpni", "edsm"])


def drawn(target, count, seed=0, longest=12):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(["0", "1"], n)) for n in rng.integers(longest + 1, size=count)]
    return Sample.from_strings(words, dmmkit.machine(target).predict(words))


@both
@pytest.mark.parametrize("target", ["tomita-3", "tomita-7", "ten-state"])
def test_a_rich_sample_gives_the_target(name, target):
    model = make_learner(name).fit(drawn(target, 1500), 0)
    result = dmmkit.extract(model)
    assert result.evidence == "proved" and model.history.converged
    assert dmmkit.compare(result.learned, target).equivalent


@both
@pytest.mark.parametrize("seed", range(8))
def test_a_sparse_sample_is_fitted_whatever_its_order(name, seed):
    sample = drawn(f"random-dfa:12:{seed}", 60, seed)
    model = make_learner(name).fit(sample, 0)
    assert (model.predict(sample.strings) == sample.labels).all()
    shuffled = Sample(sample.strings.over(("1", "0")), sample.labels)
    shuffled = shuffled.take(np.random.default_rng(seed).permutation(len(sample)))
    assert make_learner(name).fit(shuffled, 1).automaton == model.automaton


@pytest.mark.filterwarnings("ignore:Automaton is not input-complete")
@pytest.mark.parametrize("seed", range(4))
def test_edsm_is_aalpys(seed):
    sample = drawn(f"random-dfa:12:{seed}", 120, seed)
    data = sorted(((tuple(word), label) for word, label in sample), key=lambda e: (len(e[0]), e))
    theirs = run_EDSM(data, "dfa", "sink_state", print_info=False)
    ours = make_learner("edsm").fit(sample, 0).automaton
    assert dmmkit.compare(ours, dmmkit.from_aalpy(theirs)).equivalent


def test_the_hash_seed_does_not_matter():
    script = """import dmmkit
sample = dmmkit.Sample.from_strings(["x", "yy", "", "y", "xy"], [1, 1, 0, 0, 0])
for name in ("rpni", "edsm"):
    machine = dmmkit.make_learner(name).fit(sample, 0).automaton
    assert (machine.predict(sample.strings) == sample.labels).all()
    print(machine.transitions.tolist(), machine.accepting.tolist())"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "123"
    }
    assert len(outputs) == 1


@both
def test_strings_past_the_recursion_limit(name):
    sample = Sample.from_strings(["x" * 3000, "x" * 3001, ""], [True, False, True])
    assert make_learner(name).fit(sample, 0).automaton.n_states == 2


@both
def test_merging_that_runs_out_of_time_says_so_and_still_fits(name):
    sample = drawn("ten-state", 200)
    model = make_learner(name, seconds=1e-9).fit(sample, 0)
    assert not model.history.converged
    assert (model.predict(sample.strings) == sample.labels).all()


def test_too_large_a_sample_is_refused(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_TREE_NODES", "100")
    with pytest.raises(dmmkit.LimitError, match="prefixes"):
        make_learner("rpni").fit(drawn("ten-state", 200), 0)


@both
def test_merging_that_runs_out_of_work_says_so_and_still_fits(name, monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_MERGE_STEPS", "1")
    sample = drawn("random-dfa:200:0", 600)
    model = make_learner(name).fit(sample, 0)
    assert not model.history.converged
    assert (model.predict(sample.strings) == sample.labels).all()


def random_machine(kind, rng, states=9, symbols=3):
    table = rng.integers(states, size=(states, symbols))
    outputs = rng.choice(list("xyz"), table.shape if kind == "mealy" else states)
    return getattr(Automaton, kind)(table, outputs, 0, "abc")


def observed(target, count, rng):
    words = ["".join(rng.choice(list("abc"), n)) for n in rng.integers(1, 9, size=count)]
    if target.kind == "mealy":
        return Sample.from_strings(words, map(target.run, words), "abc", per_step=True)
    return Sample.from_strings(words, [target.run(word)[-1] for word in words], "abc")


@both
@pytest.mark.parametrize("kind", ["moore", "mealy"])
@pytest.mark.parametrize("seed", range(4))
def test_machines_with_outputs(name, kind, seed, tmp_path):
    rng = np.random.default_rng(seed)
    target = random_machine(kind, rng)
    sparse = observed(target, 12, rng)
    machine = make_learner(name).fit(sparse, 0).automaton
    for word, label in sparse:
        assert label == (machine.run(word) if kind == "mealy" else machine.run(word)[-1])
    model = make_learner(name).fit(observed(target, 4000, rng), 0)
    dmmkit.save_model(model, tmp_path / "model.safetensors")
    loaded = dmmkit.load_model(tmp_path / "model.safetensors")
    for word in observed(target, 200, rng).strings:
        assert loaded.automaton.run(word) == target.run(word)
        assert loaded.predict([word]).tolist() == target.run(word)[-1:]


@pytest.mark.filterwarnings("ignore:Automaton is not input-complete")
@pytest.mark.parametrize("seed", range(3))
def test_rpni_is_aalpys_on_a_rich_sample(seed):
    sample = drawn(f"random-dfa:8:{seed}", 1500, seed, longest=9)
    theirs = run_RPNI([(tuple(w), label) for w, label in sample], "dfa", print_info=False)
    ours = make_learner("rpni").fit(sample, 0).automaton
    assert dmmkit.compare(ours, dmmkit.from_aalpy(theirs)).equivalent


@both
def test_conflicting_labels_go_by_their_counts(name):
    strings = Strings.of(["", "1", "11", "11", "11"])
    sample = Sample(strings, [1, 0, 0, 0, 1], counts=[1, 1, 1, 1, 5])
    model = make_learner(name).fit(sample, 0)
    assert model.predict(["", "1", "11"]).tolist() == [True, False, True]
    assert model.history.error[-1] == pytest.approx(2 / 9)


@pytest.mark.parametrize("kind", ["moore", "mealy"])
def test_edsm_outvotes_noise(kind):
    rng = np.random.default_rng(0)
    target = random_machine(kind, rng, states=5)
    clean = observed(target, 3000, rng)
    codes = (clean.codes + (rng.random(len(clean.codes)) < 0.05)) % len(clean.classes)
    sample = Sample.from_codes(clean.strings, codes, clean.classes, per_step=clean.per_step)
    model = make_learner("edsm", noise=0.05).fit(sample, 0)
    assert all(model.automaton.run(word) == target.run(word) for word in clean.strings)
    assert model.history.error[-1] == pytest.approx(np.mean(codes != clean.codes))
