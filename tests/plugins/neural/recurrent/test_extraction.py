"""Nothing is proved that is not so, and what can be proved is."""

from dataclasses import dataclass

import numpy as np
import pytest

import dmmkit
from dmmkit.extraction.prove.certify import certify
from dmmkit.support.budget import Budget
from dmmkit_neural.recurrent import HMMRNN, RNN, kernels
from oracles import words_up_to

WIRINGS = ["second-order", "elman", "jordan", "robinson-fallside", "williams-zipser"]


@pytest.fixture(scope="module")
def trained(sample_of):
    return RNN().fit(sample_of("tomita-3", 10), 0)


@pytest.fixture(scope="module")
def is_honest(random_words):
    words = [*words_up_to(11), *random_words(300, 600), *(w * 300 for w in words_up_to(4))]
    strings, short = dmmkit.Strings.of(words), dmmkit.Strings.of(words_up_to(11))

    def check(model, found):
        if found.evidence == "proved":
            assert (model.predict(strings) == found.learned.predict(strings)).all()
            assert dmmkit.verify(found.certificate, model=model, machine=found.learned)
        if found.evidence == "tested":
            assert (model.predict(short) == found.learned.predict(short)).all()
            assert (found.fidelity, found.certificate) == (1, None) and found.tested_strings > 1000
        if found.evidence == "refuted":
            word = found.model_counterexample
            assert model.predict([word])[0] != found.learned.accepts(word) and found.fidelity < 1
        return found.evidence

    return check


def prove(model, machine):
    """The prover alone: the judge's own check against predict would hide a wrong proof."""
    return certify(model, machine, Budget(1e9), thorough=True)


@pytest.mark.parametrize("method", ["auto", "quantize", "kmeans", "lstar"])
def test_each_method_finds_the_machine_and_proves_it(trained, method):
    found = dmmkit.extract(trained, method=method)
    assert (found.evidence, found.method) == ("proved", method.replace("auto", "quantize"))
    assert found.learned == dmmkit.minimize("tomita-3")


@pytest.mark.parametrize("method", ["auto", "quantize", "kmeans", "lstar"])
def test_a_model_without_bounds_is_at_best_tested(trained, method):
    class Unbounded:
        alphabet, predict = trained.alphabet, trained.predict
        start, step, output = trained.start, trained.step, trained.output

    found = dmmkit.extract(Unbounded(), method=method)
    assert found.evidence == "tested" and found.tested_strings > 1000
    assert found.learned == dmmkit.minimize("tomita-3")


def test_no_machine_but_the_right_one_is_proved(trained):
    right = dmmkit.minimize("tomita-3")
    assert prove(trained, right).certificate
    for state, symbol, target in np.ndindex(right.n_states, 2, right.n_states):
        table = right.transitions.copy()
        table[state, symbol] = target
        machine = dmmkit.Automaton(table, right.accepting)
        assert (
            bool(prove(trained, machine).certificate) == dmmkit.compare(machine, right).equivalent
        )


def test_random_networks_are_never_proved_wrongly(sample_of, is_honest):
    sample, evidence = sample_of("tomita-1", 1), []
    for seed in range(30):
        learner = RNN(
            recipe=["default", "paper"][seed % 2], architecture=WIRINGS[seed % 5], gain=1,
            hidden=2 + seed % 3, weight_range=[2, 6, 20][seed // 10], epochs=0, attempts=1,
        )  # fmt: skip
        model = learner.fit(sample, seed)
        found = dmmkit.extract(model, method="quantize", seconds=0.2, max_states=64)
        evidence.append((is_honest(model, found), found.learned_states > 1))
    assert ("proved", True) in evidence and ("refuted", True) in evidence


@pytest.mark.parametrize("kind", [RNN, HMMRNN])
@pytest.mark.parametrize("epochs", [1, 8, 60])
def test_half_trained_networks_are_never_proved_wrongly(kind, epochs, sample_of, is_honest):
    model = kind(epochs=epochs, attempts=1).fit(sample_of("tomita-5", 10), epochs)
    is_honest(model, dmmkit.extract(model, seconds=0.4, max_states=32))


@pytest.fixture
def leaky(sample_of, edited):
    """Tomita 4, and a unit that creeps up on each `symbol` until it makes the network accept."""

    def make(leak, symbols=(0, 1)):
        model = RNN(prior="tomita-4", epochs=0).fit(sample_of("tomita-4", 1), 0)
        w = model.to_arrays()[1]
        w["feedback"][:, :, -2:] = w["drive"][:, -2:] = w["bias"][-2:] = 0
        w["feedback"][symbols, -1, -1], w["drive"][symbols, -1] = 1 + leak, 1e-5
        w["feedback"][:, -1, -2], w["bias"][-2] = 400, -8
        w["start"][-2:], w["readout"][-2] = (-8, 0), 10
        w["threshold"] += 10
        return edited(model, **w)

    return make


@pytest.mark.parametrize("symbols", [(0, 1), (0,)])
@pytest.mark.parametrize(("leak", "right_up_to"), [(0.015, 200), (0.001, 1000)])
def test_a_flaw_on_long_strings_is_found(
    leaky, leak, right_up_to, symbols, random_words, is_honest
):
    model, target = leaky(leak, symbols), dmmkit.minimize("tomita-4")
    words = [*random_words(200, right_up_to), "0" * right_up_to]
    assert (model.predict(words) == target.predict(words)).all()
    assert model.predict(["0" * 3000])[0] and not prove(model, target).certificate
    found = dmmkit.extract(model)
    assert is_honest(model, found) == "refuted" and len(found.model_counterexample) > right_up_to
    assert found.learned == target


def test_the_failing_path_shows_a_flaw_that_no_test_would(sample_of):
    """The network accepts one word of 40 symbols, which a machine that rejects all must miss."""
    secret = np.random.default_rng(0).integers(2, size=40)
    table = np.full((42, 2), 41)
    table[np.arange(40), secret] = np.arange(1, 41)
    lock = dmmkit.Automaton(table, np.arange(42) == 40)
    model = RNN(prior=lock, epochs=0).fit(sample_of(lock, 1), 0)
    attempt = prove(model, dmmkit.Automaton([[0, 0]], [False]))
    assert not attempt.certificate and "".join(map(str, secret)) in attempt.suspects
    found = dmmkit.extract(model, method="lstar")
    assert found.evidence == "proved" and found.learned == dmmkit.minimize(lock)


def test_a_score_within_rounding_of_zero_is_not_proved(sample_of, edited):
    model = RNN(hidden=1, epochs=0).fit(sample_of("tomita-1", 1), 0)
    steady = {"feedback": np.zeros((2, 1, 1)), "drive": np.zeros((2, 1)), "readout": np.ones(1)}
    steady |= {"bias": np.ones(1), "start": np.ones(1)}
    for margin, evidence in ((1e-7, "tested"), (1e-2, "proved")):
        close = edited(model, threshold=np.array([margin - np.tanh(1)]), **steady)
        assert dmmkit.extract(close).evidence == evidence


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("gain", [1, 11.5])
def test_the_squashing_function_keeps_within_its_stated_error(recipe, gain, sample_of, edited):
    model = RNN(recipe=recipe, gain=gain, hidden=1, epochs=0).fit(sample_of("tomita-1", 1), 0)
    plain = edited(model, feedback=np.ones_like(model.weights["feedback"]), bias=np.zeros(1),
                   drive=np.zeros((2, 1)))  # fmt: skip
    nets = np.append(np.linspace(-20, 20, 400_001) / gain, [1e30, -1e30]).astype(np.float32)
    found = plain.step(nets[:, None], np.zeros(len(nets), int))[:, 0]
    scaled = gain * nets.astype(float)
    exact = np.tanh(scaled) if recipe == "default" else 0.5 + np.tanh(scaled / 2) / 2
    assert np.abs(found - exact).max() < kernels.ACTIVATION_ERROR / 4


@pytest.mark.parametrize("wiring", WIRINGS)
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_every_architecture_conforms(wiring, recipe):
    learner = RNN(recipe=recipe, architecture=wiring, epochs=30, attempts=1)
    assert {"state bounds", "saving", "resuming"} <= set(dmmkit.check_learner(learner))


@dataclass
class Counter:
    """Accepts when there are more ones than zeros, which no machine can tell."""

    alphabet = ("0", "1")

    def predict(self, strings):
        return np.array([2 * word.count("1") > len(word) for word in strings], bool)

    def start(self):
        return np.zeros(1)

    def step(self, states, symbols):
        return states + 2 * symbols[:, None] - 1

    def output(self, states):
        return states[:, 0]

    def step_bounds(self, low, high, symbols):
        return self.step(low, symbols), self.step(high, symbols)

    def output_bounds(self, low, high):
        return low[:, 0], high[:, 0]


@pytest.mark.parametrize("method", ["auto", "quantize", "kmeans", "lstar"])
def test_a_model_that_is_not_regular_ends_at_the_caps(method, is_honest):
    found = dmmkit.extract(Counter(), method=method, max_states=20, seconds=2)
    assert is_honest(Counter(), found) == "refuted"
    assert found.learned_states <= 20 and "within 20 states and 2 seconds" in found.basis


def test_bounds_that_are_not_numbers_prove_nothing():
    class Broken(Counter):
        def step_bounds(self, low, high, symbols):
            return low * np.nan, high * np.nan

    assert not prove(Broken(), dmmkit.Automaton([[0, 0]], [False])).certificate
