"""The two learners, as users call them."""

import numpy as np
import pytest

import dmmkit
from dmmkit import DmmkitError, LearnerError, MappingFunction, Sample
from dmmkit_neural.delay import IDNN, NNFIR

FORM = "u{} <-> ~u0 ~u1 ~u2 + ~u2 u3 + u1 u2"


def learned_exactly(network, target):
    found = dmmkit.extract(network)
    return found.evidence == "proved" and dmmkit.compare(found.learned, target).equivalent


@pytest.mark.parametrize("learner", [IDNN, NNFIR])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_conformance_and_seeds(labelled, learner, recipe):
    assert "window bounds" in dmmkit.check_learner(learner(recipe=recipe))
    sample = labelled("u3 ^ u0 u1")
    scores = [learner(recipe=recipe).fit(sample, seed).scores(sample.strings) for seed in (1, 1, 2)]
    assert (scores[0] == scores[1]).all() and (scores[0] != scores[2]).any()


def test_the_papers_recipe_stops_by_its_rule(labelled):
    sample = labelled("clouse-3", 0.2)
    network = IDNN(recipe="paper", depth=11).fit(sample, 0)
    assert (network.taps, network.hidden) == ((11, 1), (7,))
    assert network.history.converged and network.history.epochs < 400
    assert np.abs(network.outputs(sample.strings) - sample.labels).max() <= 0.2
    assert network.history.error[0] > 0.3 and network.history.error[-1] == 0
    assert learned_exactly(network, "clouse-3")


def test_the_default_recipe_needs_fewer_strings_than_the_papers(labelled):
    def exact(recipe):
        samples = [labelled("clouse-4", 0.03, seed=seed) for seed in range(10)]
        learner = IDNN(recipe=recipe, depth=12)
        return sum(learned_exactly(learner.fit(sample, 0), "clouse-4") for sample in samples)

    assert exact("default") >= 8 > 5 >= exact("paper")


@pytest.mark.parametrize("learner", [IDNN, NNFIR])
@pytest.mark.parametrize(
    "target",
    ["u0", "u1 & ~u1", "u0 ^ u1", "u0 u1 u2 u3 u4 u5 u6", "u0 ^ u1 ^ u2 ^ u3 ^ u4", "clouse-6"],
)
def test_all_strings_give_the_function(labelled, learner, target):
    assert learned_exactly(learner().fit(labelled(target), 0), target)


def test_a_random_truth_table_is_fitted(labelled):
    target = MappingFunction.from_truth_table(np.random.default_rng(0).random(2**8) < 0.5)
    assert learned_exactly(IDNN().fit(labelled(target), 0), target)


@pytest.mark.parametrize(
    ("learner", "depth", "count"), [(IDNN, 64, 1000), (IDNN, 256, 6000), (NNFIR, 40, 1000)]
)
def test_deep_functions_are_learned_and_proved(long_strings, learner, depth, count):
    target = dmmkit.parse(FORM.format(depth - 1))
    network = learner(depth=depth).fit(long_strings(target, count, depth), 0)
    assert learned_exactly(network, target)
    assert learner is NNFIR or tuple(network.live_delays) == target.taps


@pytest.mark.parametrize(
    ("depth", "count", "length"), [(6, 400, 30), (14, 300, 1000), (64, 1000, 64), (40, 1000, 90)]
)
def test_the_depth_is_found_from_the_sample(long_strings, depth, count, length):
    target = dmmkit.parse(FORM.format(depth - 1))
    network = IDNN().fit(long_strings(target, count, length), 0)
    assert network.depth == depth and learned_exactly(network, target)


def test_the_papers_recipe_finds_the_depth_too(labelled):
    assert IDNN(recipe="paper").fit(labelled("u4 u0", longest=9), 0).depth == 5


@pytest.mark.parametrize("learner", [IDNN(), NNFIR(), IDNN(recipe="paper", hidden=(6, 4))])
def test_any_alphabet(labelled, learner):
    target = dmmkit.minimize("regex:(a|b|c)*(b(a|b|c)(a|c)|c)")
    assert learned_exactly(learner.fit(labelled(target, longest=4), 0), target)


@pytest.mark.parametrize(
    "learner",
    [IDNN(), IDNN(start="learned"), NNFIR(start="learned"), IDNN(recipe="paper", start="learned")],
)
def test_a_start_state_is_learned(labelled, learner):
    target = dmmkit.parse("u4 ^ u0 u2", start="10110")
    assert learned_exactly(learner.fit(labelled(target, shortest=0), 0), target)


@pytest.mark.parametrize("learner", [IDNN, NNFIR])
def test_a_given_start_window_needs_no_short_strings(labelled, learner):
    target = dmmkit.parse("u4 ^ u0 u2", start="10110")
    sample = labelled(target, shortest=4)
    network = learner(start_window="10110").fit(sample, 0)
    assert network.start_window == (1, 0, 1, 1, 0) and learned_exactly(network, target)
    assert learned_exactly(learner().resume(network, sample, 1), target)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_training_that_cannot_fit_ends_and_says_so(labelled, recipe):
    network = IDNN(recipe=recipe, depth=3).fit(labelled("tomita-5", longest=6), 0)
    assert not network.history.converged and network.history.error[-1] > 0


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("epochs", [0, 1, 40])
def test_epochs_is_a_cap(labelled, recipe, epochs):
    history = IDNN(recipe=recipe, epochs=epochs).fit(labelled("clouse-5"), 0).history
    assert min(epochs, 1) <= history.epochs <= epochs


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("hidden", [None, (40, 3, 2)])
def test_a_prior_is_computed_before_any_training(labelled, recipe, hidden):
    rng = np.random.default_rng(0)
    tables = [MappingFunction.from_truth_table(rng.random(32) < p) for p in (0, 0.2, 0.5, 0.8, 1)]
    for prior in [*tables, "clouse-5", dmmkit.parse("u2 ^ u0", start="110"), "regex:(0|1)*101"]:
        learner = IDNN(recipe=recipe, hidden=hidden, prior=prior, epochs=0)
        assert learned_exactly(learner.fit(labelled("u0"), 0), prior)


def test_a_prior_supplies_what_the_data_lacks_and_data_corrects_it(long_strings):
    rare = "u5 u6 u7 u8 u9 u10 u11 u12 u13 u14 u15 u16"
    target = dmmkit.parse(f"u0 u1 + u2 ~u3 + {rare}")
    sample = long_strings(target, 150, 17)
    assert not learned_exactly(IDNN(depth=17).fit(sample, 0), target)
    wrong = dmmkit.parse(f"u0 u1 + u2 u3 + {rare}")
    network = IDNN(depth=17, prior=wrong).fit(sample, 0)
    fresh = long_strings(target, 2000, 17, seed=1)
    assert (network.predict(fresh.strings) != fresh.labels).mean() < 0.02
    assert learned_exactly(IDNN(depth=17, prior=target).fit(sample, 0), target)


def test_a_prior_with_a_wrong_tap_is_put_right(long_strings):
    target = dmmkit.parse(FORM.format(63))
    network = IDNN(depth=64, prior=FORM.format(62)).fit(long_strings(target, 1000, 64), 0)
    assert learned_exactly(network, target)


@pytest.mark.parametrize("learner", [IDNN(depth=6), IDNN(), NNFIR(depth=6), IDNN("paper", 6)])
def test_resuming_takes_up_a_pruned_tap_and_leaves_the_model(labelled, learner):
    first = learner.fit(labelled("u0 u1", longest=6), 0)
    sample = labelled("u0 u1 + u5 u2")
    before = first.scores(sample.strings)
    assert learned_exactly(learner.resume(first, sample, 1), "u0 u1 + u5 u2")
    assert (first.scores(sample.strings) == before).all()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("idnn", {"hidden": "4,0"}, "hidden"),
        ("idnn", {"depth": -1}, "depth"),
        ("idnn", {"depth": 10**6}, "limit"),
        ("idnn", {"hidden": "100000,100000"}, "limit"),
        ("idnn", {"rate": "nan"}, "rate"),
        ("idnn", {"architecture": "wide", "hidden": "3"}, "only one"),
        ("idnn", {"start_window": "012"}, "start_window"),
        ("idnn", {"prior": "tomita-5"}, "prior"),
        ("idnn", {"prior": "clouse-3", "hidden": "2"}, "at least"),
        ("nnfir", {"hidden": "3", "delays": "1,1,1"}, "delay lines"),
        ("nnfir", {"recipe": "paper", "rate": 1000, "decay": 1}, "without bound"),
    ],
)
def test_bad_settings_are_named(labelled, name, settings, message):
    with pytest.raises(DmmkitError, match=message):
        dmmkit.make_learner(name, **settings).fit(labelled("u2 ^ u0"), 0)


def test_odd_samples():
    assert IDNN().fit(Sample.from_strings([""], [True]), 0).predict([""])[0]
    with pytest.raises(DmmkitError, match="at least one string"):
        IDNN().fit(Sample.from_strings([], []), 0)
    with pytest.raises(LearnerError, match="delay network"):
        IDNN().resume(object(), Sample.from_strings(["0"], [True]), 0)


def test_a_network_that_starts_from_padding_can_be_resumed_with_a_learned_start():
    sample = Sample.from_strings(["00", "01", "10", "11"], [0, 1, 0, 1])
    model = IDNN(start="learned").resume(IDNN(depth=2).fit(sample, 0), sample, 0)
    assert (model.predict(sample.strings) == sample.labels).all()


def test_a_huge_alphabet_is_refused_before_its_codes_are_made():
    sample = Sample(dmmkit.Strings([0, 1], [0, 1, 2], range(200_000)), [1, 0])
    with pytest.raises(dmmkit.LimitError, match="TRAINING_INPUTS"):
        IDNN().fit(sample, 0)


def test_the_papers_decay_pulls_toward_zero_even_with_a_prior(labelled):
    # The prior is wrong on every string, so each makes an update. At this rate, decay outweighs it.
    def fitted(epochs):
        settings = {"rate": 0.01, "decay": 1.0, "momentum": 0.0, "epochs": epochs}
        return IDNN(recipe="paper", prior="u0 u1", **settings).fit(labelled("~(u0 u1)"), 0)

    before, after = (max(abs(w).max() for w in fitted(n).weights) for n in (0, 200))
    assert after < before / 10
