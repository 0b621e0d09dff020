"""The kernels against each architecture's equations, written out plainly in float64."""

from dataclasses import replace

import numpy as np
import pytest

import dmmkit
from dmmkit_neural.recurrent import HMMRNN, RNN, fitting
from dmmkit_neural.recurrent.kernels import Tree, UpdateRule
from dmmkit_neural.recurrent.trainer import RecurrentTrainer, Task

WIRINGS = ["second-order", "elman", "jordan", "robinson-fallside", "williams-zipser"]
WORDS = ["", "a", "abc", "abca", "abb", "cbbac", "ca"]
SAMPLE = dmmkit.Sample.from_strings(WORDS, [1, 0, 1, 1, 0, 1, 0])


def squash(design, net):
    net = design.gain * net
    return np.tanh(net) if design.activation == "tanh" else 1 / (1 + np.exp(-net))


def score(design, w, word):
    """A step of `word` is a symbol's position, or a density followed by a vector."""
    state = squash(design, w["start"])
    for step in word:
        if design.dimensions:
            net = step[1:] @ w["inputs"] + step[0] * w["emission"][0] * (state @ w["feedback"][0])
            state = squash(design, net + w["drive"][0] + w["bias"])
        elif design.wiring == "jordan":
            net = state[0] * w["feedback"][0, 0] + w["drive"][step] + w["bias"]
            hidden = squash(design, net[1:])
            state = np.append(
                squash(design, hidden @ w["feedback"][1, 1:, 0] + w["bias"][0]), hidden
            )
        else:
            feedback = w["feedback"][step if design.wiring == "second-order" else 0]
            net = w["emission"][step] * (state @ feedback) + w["drive"][step] + w["bias"]
            state = squash(design, net)
    return state @ w["readout"] + w["threshold"][0]


def loss(design, w, words, labels):
    scores = np.array([score(design, w, word) for word in words])
    if design.activation == "tanh":
        return np.logaddexp(0, np.where(labels, -scores, scores)).mean()
    outputs = scores + 0.5 if design.wiring in WIRINGS[2:] else squash(design, scores)
    return ((outputs - labels) ** 2 / 2).sum()


def check_gradients(settings, design, tree, words, labels, learned_emission):
    rng = np.random.default_rng(0)
    task = Task(settings, design, tree, labels[:, None], rng, learns_emission=learned_emission)
    weights = fitting.initial_weights(task)
    trainable = RecurrentTrainer(task, weights).memory.trainable
    weights += trainable * rng.uniform(-0.3, 0.3, weights.shape).astype(np.float32)
    found = []
    for gradient in ("bptt", "rtrl"):
        # At a rate of 0 and a momentum of almost 1, the velocity is the sum of the gradients.
        # Adam keeps their mean, of which one update is a share of 1 - momentum.
        own_task = task._replace(settings=replace(settings, gradient=gradient))
        trainer = RecurrentTrainer(own_task, weights)
        rule = UpdateRule(settings.is_paper, 1 if settings.is_paper else len(words), 0.0, 1 - 1e-9)
        trainer.run(tree.ends, rule)
        share = 1 if rule.paper else 1 - rule.momentum
        found.append(trainer.memory.moments[0] * trainable / share)
    np.testing.assert_allclose(*found, atol=2e-6)
    blocks = design.blocks(weights.astype(float))
    np.testing.assert_allclose(
        trainer.margins()[:, 0] * (2 * labels - 1),
        [score(design, blocks, word) for word in words],
        atol=1e-4,
    )
    places = rng.permutation(np.argwhere(trainable))[:120]
    differences = []
    for place in places:
        nudge = np.zeros(weights.shape)
        nudge[tuple(place)] = 1e-6
        above, below = (
            loss(design, design.blocks(weights + each), words, labels) for each in (nudge, -nudge)
        )
        differences.append((above - below) / 2e-6)
    assert np.abs(differences).max() > 1e-3
    np.testing.assert_allclose(found[0][tuple(places.T)], differences, atol=3e-5, rtol=1e-3)


@pytest.mark.parametrize("hidden", [3, 18])
@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("wiring", [*WIRINGS, "hybrid"])
def test_bptt_rtrl_and_finite_differences_agree(wiring, recipe, hidden):
    settings = RNN(recipe=recipe, hidden=hidden, gain=1.5, weight_range=0.3)
    design = fitting.designed(replace(settings, architecture=wiring.replace("hybrid", "elman")), 3)
    words = [["abc".index(symbol) for symbol in word] for word in WORDS]
    tree = Tree.of(SAMPLE.strings, design)
    check_gradients(settings, design, tree, words, SAMPLE.labels, wiring == "hybrid")


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_they_agree_on_real_vectors(recipe):
    settings = HMMRNN(recipe=recipe, hidden=4, gain=1, emission="gaussian")
    design = replace(fitting.designed(settings, 1), dimensions=2)
    vectors, offsets = np.random.default_rng(1).uniform(0, 2, (9, 2)), np.array([0, 4, 4, 6, 9])
    labels = np.array([True, False, False, True])
    model = replace(settings, epochs=0).fit_vectors(np.split(vectors, offsets[1:-1]), labels)
    tree = model.mixture.tree(vectors, offsets)
    words = np.split(tree.signals[1:].astype(float), offsets[1:-1])
    check_gradients(settings, design, tree, words, labels, False)


def test_the_paper_recipe_is_online_descent_with_momentum():
    sample = dmmkit.Sample.from_strings(["0110"], [True])
    settings = {"recipe": "paper", "hidden": 2, "gain": 1.0, "weight_range": 0.1}
    before = RNN(epochs=0, **settings).fit(sample, 3)
    design, weights, change = before.design, before.matrix.astype(float), 0
    for _ in range(3):
        gradient = np.zeros(weights.shape)
        for place in map(tuple, np.argwhere(design.connections())):
            nudge = np.zeros(weights.shape)
            nudge[place] = 1e-6
            above, below = (
                loss(design, design.blocks(weights + each), [[0, 1, 1, 0]], 1)
                for each in (nudge, -nudge)
            )
            gradient[place] = (above - below) / 2e-6
        change = 0.9 * change - 0.3 * gradient
        weights += change
    np.testing.assert_allclose(RNN(epochs=3, **settings).fit(sample, 3).matrix, weights, atol=1e-5)


def test_architectures_have_only_their_own_connections():
    def feedback(wiring):
        return RNN(architecture=wiring, hidden=3, epochs=20).fit(SAMPLE, 0).weights["feedback"] != 0

    assert feedback("second-order").sum() == 3 * 3 * 3
    assert feedback("elman").sum() == 3 * 3
    assert feedback("williams-zipser").sum() == 4 * 4
    assert feedback("robinson-fallside")[0].sum(axis=1).tolist() == [0, 4, 4, 4]
    assert feedback("jordan").sum(axis=(1, 2)).tolist() == [3, 3]


def test_a_linear_hybrid_computes_the_forward_algorithm(edited, random_words):
    hmmlearn = pytest.importorskip("hmmlearn.hmm", reason="It has no wheels past Python 3.13")
    rng = np.random.default_rng(2)
    before, transitions = rng.dirichlet(np.ones(4)), rng.dirichlet(np.ones(4), 4)
    hmm = hmmlearn.CategoricalHMM(4, n_features=3)
    hmm.startprob_, hmm.transmat_ = before @ transitions, transitions
    hmm.emissionprob_ = rng.dirichlet(np.ones(3), 4)
    network = edited(
        HMMRNN(hidden=4, epochs=0).fit(SAMPLE, 0), {"activation": "linear"},
        start=before, feedback=transitions[None], emission=hmm.emissionprob_.T,
        drive=np.zeros((3, 4)), bias=np.zeros(4), readout=np.ones(4), threshold=np.zeros(1),
    )  # fmt: skip
    words = [word for word in random_words(30, 25, "abc") if word]
    expected = [hmm.score([["abc".index(symbol)] for symbol in word]) for word in words]
    np.testing.assert_allclose(np.log(network.scores(words)), expected, rtol=1e-5)
