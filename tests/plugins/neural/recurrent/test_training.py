import _thread
import signal
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import dmmkit
from dmmkit_neural.recurrent import HMMRNN, RNN, kernels, network


def learned(model):
    found = dmmkit.extract(model)
    assert found.evidence == "proved"
    return found.learned


@pytest.mark.parametrize("learner", [RNN(), HMMRNN()], ids=["rnn", "hmm-rnn"])
@pytest.mark.parametrize("target", ["tomita-3", "tomita-7", "ten-state", "regex:(ab|c)*d"])
def test_defaults_learn_the_target_provably(learner, target, sample_of):
    # One run turns on the processor's rounding, so the claim is about most runs.
    sample, successes = sample_of(target, 6 if "regex" in target else 10), 0
    for seed in range(5):
        model = learner.fit(sample, seed)
        assert model.history.converged and model.history.error[-1] == 0
        found = dmmkit.extract(model, seconds=2)
        successes += found.evidence == "proved" and dmmkit.compare(found.learned, target).equivalent
        if successes == 3:
            break
    assert successes == 3


def test_the_number_of_threads_does_not_change_the_model(sample_of):
    def weights(threads):
        with threadpool_limits(threads):
            arrays = RNN(attempts=1).fit(sample_of("ten-state", 10), 0).to_arrays()[1]
        return [array.tobytes() for array in arrays.values()]

    assert weights(1) == weights(2)


@pytest.mark.parametrize(
    ("wiring", "target"),
    [
        ("elman", "tomita-5"), ("jordan", "regex:0*(10*10*)*"),
        ("robinson-fallside", "tomita-4"), ("williams-zipser", "tomita-4"),
    ],
)  # fmt: skip
def test_first_order_architectures_learn(wiring, target, sample_of):
    model = RNN(architecture=wiring, attempts=3).fit(sample_of(target), 0)
    assert dmmkit.compare(learned(model), target).equivalent


def test_long_strings_that_share_few_prefixes_are_enough(random_words):
    target = dmmkit.machine("tomita-4")
    words = [word for word in random_words(600, 24) if len(word) > 11]
    model = RNN().fit(dmmkit.Sample.from_strings(words, target.predict(words)), 0)
    assert dmmkit.compare(learned(model), target).equivalent


@pytest.mark.parametrize("name", ["dfaminer_res4-1.txt", "mlregtest_SP.4.4.0_Test1.txt"])
def test_other_tools_samples_give_small_machines(name, corpus):
    sample = dmmkit.load(corpus / "samples" / name)
    machine = learned(RNN().fit(sample, 0))
    assert machine.n_states <= 5 and (machine.predict(sample.strings) == sample.labels).all()


def test_the_paper_recipe_learns_at_gain_one(sample_of):
    sample = sample_of("regex:(0|1)*1(0|1)", 6)
    model = RNN("paper", gain=1).fit(sample, 0)
    assert model.history.converged and model.history.epochs < 500
    assert (model.predict(sample.strings) == sample.labels).all()


@pytest.mark.parametrize("kind", [RNN, HMMRNN])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_rtrl_and_bptt_train_the_same_network(kind, recipe, sample_of):
    settings = {"gain": 1, "epochs": 4, "attempts": 1, "working_sets": False, "rate": 0.02}
    before = kind(recipe, 6, **settings | {"epochs": 0}).fit(sample_of("tomita-4", 6), 0)
    first, second = (
        kind(recipe, 6, gradient=gradient, **settings).fit(sample_of("tomita-4", 6), 0).matrix
        for gradient in ("bptt", "rtrl")
    )
    assert np.abs(first - second).max() < 1e-4 < 0.05 < np.abs(first - before.matrix).max()


@pytest.mark.parametrize("working_sets", [True, False])
def test_working_sets_grow_by_length(working_sets, sample_of, monkeypatch):
    seen, train = [], kernels.train

    def spy(weights, layout, tree, ends, *rest):
        seen.append(int(tree.depth[ends].max()))
        return train(weights, layout, tree, ends, *rest)

    monkeypatch.setattr(kernels, "train", spy)
    sample = sample_of("ten-state", 5).take(slice(1, None))
    RNN(recipe="paper", epochs=10, rate=0, gain=1, working_sets=working_sets).fit(sample, 0)
    assert seen == ([1, 1, 2, 2, 3, 3, 4, 4, 5, 5] if working_sets else [5] * 10)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_training_that_cannot_fit_ends_and_says_so(recipe, sample_of):
    sample = sample_of("ten-state", 6)
    model = RNN(recipe=recipe, hidden=1, attempts=2).fit(sample, 0)
    assert not model.history.converged
    assert model.history.error[-1] == (model.predict(sample.strings) != sample.labels).mean() > 0


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_training_that_diverges_leaves_a_usable_network(recipe, sample_of, edited):
    model = RNN(recipe, rate=1000, epochs=50, attempts=1).fit(sample_of("ten-state"), 0)
    assert not model.history.converged and np.isfinite(model.history.loss).all()
    assert np.isfinite(edited(model).matrix).all()


def test_the_cap_on_epochs_holds(sample_of):
    assert RNN(epochs=2).fit(sample_of("ten-state", 10), 0).history.epochs == 2


def test_the_seed_alone_decides_the_weights(sample_of):
    first, again, other = (HMMRNN(harden=False).fit(sample_of("tomita-4"), s) for s in (1, 1, 2))
    assert np.array_equal(first.matrix, again.matrix)
    assert not np.array_equal(first.matrix, other.matrix)


def test_resuming_learns_new_labels(sample_of):
    first = RNN().fit(sample_of("tomita-4", 2), 0)
    assert not dmmkit.compare(learned(first), "tomita-4").equivalent
    second = RNN().resume(first, sample_of("tomita-4"), 0)
    assert dmmkit.compare(learned(second), "tomita-4").equivalent
    for learner in (HMMRNN(), RNN(recipe="paper")):
        with pytest.raises(dmmkit.LearnerError, match="trains on"):
            learner.resume(first, sample_of("tomita-4"), 0)


def test_cutting_work_into_short_calls_changes_nothing(sample_of, random_words, monkeypatch):
    sample, words = sample_of("ten-state"), random_words(300, 40)
    whole = RNN(harden=False).fit(sample, 0)
    scores = whole.scores(words)
    monkeypatch.setattr(network, "_CALL_WORK", 1)
    monkeypatch.setattr(network, "_TREE_SYMBOLS", 100)
    assert np.array_equal(RNN(harden=False).fit(sample, 0).scores(words), scores)


def test_ctrl_c_ends_endless_training(sample_of):
    sample = sample_of("ten-state")
    RNN(recipe="paper", epochs=1).fit(sample, 0)
    # A process that starts in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, _thread.interrupt_main).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            RNN(recipe="paper", epochs=10**9, rate=0).fit(sample, 0)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("words", [[""], ["a"], ["aa", "aa", ""], [("up", "down"), ("up",)]])
@pytest.mark.parametrize("emission", ["learned", "frequency", "gaussian", "hmm"])
def test_tiny_samples_fit(recipe, words, emission):
    sample = dmmkit.Sample.from_strings(words, [len(word) == 2 for word in words])
    model = HMMRNN(recipe=recipe, emission=emission, gain=1, harden=False).fit(sample, 0)
    assert (model.predict(words) == sample.labels).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"hidden": 0}, {"hidden": 10**6}, {"epochs": -1}, {"gain": 0}, {"rate": float("nan")},
        {"momentum": 1}, {"architecture": "lstm"}, {"recipe": None}, {"attempts": 0},
        {"gradient": "rtrl", "hidden": 500}, {"prior": "tomita-1", "architecture": "elman"},
    ],
)  # fmt: skip
def test_bad_settings_are_refused(settings, sample_of):
    with pytest.raises(dmmkit.DmmkitError):
        RNN(**settings).fit(sample_of("tomita-1", 2), 0)


@pytest.mark.parametrize(
    "damage",
    [
        {"design": {"hidden": 33}}, {"design": {"symbols": 3}}, {"design": {"dimensions": 2}},
        {"design": {"wiring": None}}, {"design": {"gain": "1"}}, {"design": {"colour": 1}},
        {"design": {"hidden": 10**9}}, {"bias": np.full(32, np.nan)}, {"feedback": np.zeros(3)},
    ],
)  # fmt: skip
def test_damaged_models_are_refused(damage, sample_of, edited):
    with pytest.raises(dmmkit.DmmkitError):
        edited(RNN(epochs=0).fit(sample_of("tomita-1", 2), 0), **damage)


def test_bad_states_never_reach_a_kernel(sample_of):
    model = RNN(epochs=0).fit(sample_of("tomita-1", 2), 0)
    for states, symbols in [((1, 31), [0]), ((2, 32), [0]), ((1, 32), [2]), ((1, 32), [-1])]:
        with pytest.raises(dmmkit.LearnerError):
            model.step(np.zeros(states), np.array(symbols))
