"""Window extraction is sound: `proved` is never said of a machine that the model is not."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import dmmkit
from delay_networks import balanced, networks
from dmmkit import UNKNOWN, Automaton, LearnerError, LimitError, MappingFunction, Strings
from dmmkit_neural.delay import IDNN, NNFIR, DelayNetwork

FORM = "u{} <-> ~u0 ~u1 ~u2 + ~u2 u3 + u1 u2"


def perceptron(weights, bias):
    """One unit on inputs of 0 and 1, newest first."""
    layer = np.array(weights, float).reshape(1, -1, 1)
    codes = np.array([[0.0], [1.0]])
    return DelayNetwork(("0", "1"), codes, "logistic", (layer,), (np.array([bias]),), (None,))


@given(network=networks(), method=st.sampled_from(["auto", "enumerate", "bound"]))
@settings(max_examples=150)
def test_random_networks_agree_with_their_machines(all_strings, network, method):
    strings = all_strings(network.depth + 1, network.alphabet)
    network = balanced(network, strings)
    found = dmmkit.extract(network, method=method)
    assert found.evidence == "proved"
    assert (found.learned.predict(strings) == network.predict(strings)).all()
    if network.alphabet == ("0", "1") and network.start_window is not None:
        assert isinstance(found.learned, MappingFunction)
    if isinstance(found.learned, Automaton):
        assert dmmkit.check(found.learned).minimal


@pytest.mark.parametrize("learner", [IDNN, NNFIR])
@pytest.mark.parametrize(("recipe", "epochs"), [("paper", 30), ("paper", 300), ("default", 6)])
def test_half_trained_networks(labelled, all_strings, learner, recipe, epochs):
    sample, strings = labelled(FORM.format(12), 0.02), all_strings(14)
    network = learner(recipe=recipe, depth=13, epochs=epochs).fit(sample, 0)
    for method in ("auto", "enumerate", "bound"):
        found = dmmkit.extract(network, method=method)
        assert found.evidence == "proved"
        assert (found.learned.predict(strings) == network.predict(strings)).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_flaw_on_one_window_in_2_to_the_40_is_found(long_strings, seed):
    target = dmmkit.parse(FORM.format(39))
    network = IDNN(depth=40).fit(long_strings(target, 800, 40, seed), seed)
    window = np.random.default_rng(seed).integers(2, size=40)
    word = "".join(map(str, window))
    # One more hidden unit, at 1 on that window and at -1 on all others, overrules the rest.
    detector, push = 20.0 * (2 * window[::-1] - 1), -100.0 if target.accepts(word) else 100.0
    flawed = replace(
        network,
        weights=(
            np.vstack([network.weights[0], detector.reshape(1, 40, 1)]),
            np.dstack([network.weights[1], [[[push]]]]),
        ),
        biases=(np.append(network.biases[0], -20.0 * 39), network.biases[1] + push),
    )
    found = dmmkit.extract(flawed)
    assert found.evidence == "proved"
    assert (found.learned ^ target).count_windows() == 1
    assert found.learned.accepts(word) == flawed.predict([word])[0] != target.accepts(word)


@pytest.mark.parametrize("method", ["enumerate", "bound"])
def test_a_score_within_rounding_of_zero_is_not_proved(method):
    # On 111 the exact score is 1e-17, but a rounded sum gives that or 0, by its order.
    found = dmmkit.extract(perceptron([1, 1e-17, -1], 0), method=method)
    assert found.evidence != "proved" and "rounding" in found.basis
    assert dmmkit.extract(perceptron([1, 1e-9, -1], -1e-10), method=method).evidence == "proved"


def test_a_network_of_zeros_is_proved_to_reject():
    found = dmmkit.extract(perceptron([0] * 50, 0))
    assert found.evidence == "proved" and found.learned.count_windows() == 0


@pytest.mark.parametrize("options", [{}, {"seconds": 0.01}])
def test_past_the_budget_there_is_no_proof(monkeypatch, options):
    monkeypatch.setenv("DMMKIT_MAX_BRANCH_PLACES", "100000")
    majority = perceptron([1] * 61, -30.5)
    found = dmmkit.extract(majority, **options)
    assert found.evidence == "refuted" and "budget" in found.basis
    word = found.model_counterexample
    assert majority.predict([word])[0] != found.learned.accepts(word)


def test_past_the_budget_a_right_guess_is_only_tested(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_BRANCH_PLACES", "1")
    found = dmmkit.extract(perceptron([5, *[0.01] * 58, 5], -7.5))
    assert found.evidence == "tested" and found.tested_strings > 1000
    assert dmmkit.compare(found.learned, "u0 u59").equivalent


def test_enumerating_a_deep_network_is_refused():
    with pytest.raises(LimitError, match="method bound"):
        dmmkit.extract(perceptron([1] * 64, -0.5), method="enumerate")


def with_line(network, line):
    return replace(network, lines=(np.array(line, float)[:, None], *network.lines[1:]))


def test_a_real_valued_start_that_acts_as_a_window_gives_a_function():
    network = with_line(perceptron([0] * 39 + [1], -0.5), [0.9, 0.2] * 20)
    found = dmmkit.extract(network)
    assert found.evidence == "proved" and found.learned == dmmkit.parse("u39", start="01" * 20)


def test_short_strings_that_no_start_window_gives_need_an_automaton(monkeypatch):
    # The last 40 inputs are all 1, but a 2 in the line also passes a string of 39 with one 0.
    network = with_line(perceptron([1] * 40, -39.5), [2] + [-9] * 39)
    found = dmmkit.extract(network)
    assert found.evidence == "proved" and isinstance(found.learned, Automaton)
    words = ["1" * 20 + "0" + "1" * n for n in (17, 18, 19, 40)]
    assert list(found.learned.predict(words)) == [False, True, False, True]

    monkeypatch.setenv("DMMKIT_MAX_WINDOW_STATES", "100")
    found = dmmkit.extract(network)
    assert found.evidence == "refuted" and len(found.model_counterexample) == 39


@dataclass
class RepeatsSymbol:
    """No network, and no advice on where to split: is the last symbol that of `gap` steps ago?"""

    gap: int
    alphabet = ("do", "re", "mi")
    start_window = None

    @property
    def depth(self):
        return self.gap + 1

    def predict(self, strings):
        words = Strings.of(strings, self.alphabet)
        return np.array([len(w) > self.gap and w[-1] == w[-self.depth] for w in words], bool)

    def window_bounds(self, windows):
        if windows.shape[1] < self.depth:
            return dmmkit.WindowBounds(*np.zeros((2, len(windows))))
        unknown = (windows[:, [0, -1]] == UNKNOWN).any(axis=1)
        same = windows[:, 0] == windows[:, -1]
        return dmmkit.WindowBounds(1.0 * (same & ~unknown), 1.0 * (same | unknown))


@pytest.mark.parametrize("method", ["enumerate", "bound"])
def test_the_protocol_is_enough(all_strings, method):
    model = RepeatsSymbol(3)
    found, strings = dmmkit.extract(model, method=method), all_strings(6, model.alphabet)
    assert found.evidence == "proved"
    assert (found.learned.predict(strings) == model.predict(strings)).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("start_window", (0, 7)),
        ("window_bounds", lambda windows: (np.ones(len(windows)), -np.ones(len(windows)))),
        ("window_bounds", lambda windows: (np.ones(1), np.ones(1))),
    ],
)
def test_a_model_that_breaks_the_protocol_is_refused(name, value):
    model = RepeatsSymbol(1)
    setattr(model, name, value)
    with pytest.raises(LearnerError, match=name):
        dmmkit.extract(model)
