"""What a delay network computes, bounds and saves."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import dmmkit
from delay_networks import networks, simulated_score
from dmmkit import UNKNOWN, DmmkitError, Strings
from dmmkit_neural.activations import logistic, tanh
from dmmkit_neural.delay import IDNN, NNFIR


def some_words(network, count=25):
    rng = np.random.default_rng(0)
    lengths = [*range(network.depth + 3), *rng.integers(network.depth + 3, size=count)]
    return ["".join(rng.choice(network.alphabet, length)) for length in lengths]


@given(networks())
def test_scores_are_those_of_shifting_delay_lines(network):
    words = some_words(network)
    expected = [simulated_score(network, word) for word in words]
    np.testing.assert_allclose(network.scores(words), expected, atol=1e-9)


@given(networks(), st.data())
def test_bounds_hold_every_completion(network, data):
    symbols = range(len(network.alphabet))
    window = data.draw(st.lists(st.sampled_from([UNKNOWN, *symbols]), max_size=network.depth))
    rows = np.array(list(product(*(symbols if s == UNKNOWN else [s] for s in window))), np.int32)
    scores = network.scores(Strings.from_rows(rows, network.alphabet))
    low, high, _ = network.window_bounds(np.array([window], np.int32))
    assert low[0] <= scores.min() and scores.max() <= high[0]
    assert UNKNOWN in window or high[0] - low[0] < 1e-9


@given(networks())
def test_section_3_gives_an_equal_idnn(network):
    idnn = network.to_idnn()
    assert idnn.taps == (network.depth, *[1] * len(network.hidden))
    covers_short = all(line is None for line in network.lines[1:])
    words = [w for w in some_words(network) if covers_short or len(w) >= network.depth]
    np.testing.assert_allclose(idnn.scores(words), network.scores(words), atol=1e-9)


def test_footnote_1_zeroed_inner_delays_tell_short_strings_from_padded_ones(labelled, all_strings):
    network = NNFIR(recipe="paper", architecture="systematic").fit(labelled("clouse-5", 0.2), 0)
    short = list(all_strings(3))
    padded = [word.zfill(8) for word in short]
    assert np.abs(network.outputs(short) - network.outputs(padded)).max() > 0.1
    np.testing.assert_allclose(network.to_idnn().outputs(short), network.outputs(padded))
    assert network.start_window is None


@pytest.mark.parametrize(
    ("learner", "name", "depth", "weights", "with_biases"),
    [
        (IDNN, "systematic", 8, 52, 61),
        (NNFIR, "systematic", 8, 54, 61),
        (IDNN, "wide", 7, 59, 69),
        (NNFIR, "wide", 7, 57, 64),
    ],
)
def test_section_7_weight_counts(labelled, learner, name, depth, weights, with_biases):
    network = learner(recipe="paper", architecture=name, epochs=0).fit(labelled("u0 u1"), 0)
    assert (network.depth, network.count_weights()) == (depth, weights)
    assert network.count_weights(biases=True) == with_biases


@given(networks())
@settings(max_examples=25)
def test_arrays_restore_the_network(network):
    words = some_words(network)
    assert (IDNN.restore(*network.to_arrays()).scores(words) == network.scores(words)).all()


@pytest.mark.parametrize(
    "damage",
    [
        {"weights.1": np.zeros((2, 3, 9))},
        {"weights.0": np.zeros((3, 0, 1))},
        {"weights.2": np.full((1, 1, 3), np.nan)},
        {"biases.0": np.zeros(4)},
        {"lines.1": np.zeros((4, 2))},
        {"lines.1": np.zeros((0, 3))},
        {"codes": np.array([[0], [7]])},
        {"weights.0": np.zeros((3, 5000, 1))},
    ],
)
def test_malformed_arrays_are_refused(labelled, damage):
    network = NNFIR(recipe="paper", architecture="systematic", epochs=0).fit(labelled("u0"), 0)
    data, arrays = network.to_arrays()
    with pytest.raises(DmmkitError):
        NNFIR.restore(data, arrays | damage)


def test_a_saved_network_keeps_its_history(labelled, tmp_path):
    sample = labelled("u2 ^ u0 u1")
    network = NNFIR().fit(sample, 0)
    dmmkit.save_model(network, tmp_path / "net.safetensors")
    loaded = dmmkit.load_model(tmp_path / "net.safetensors")
    assert (loaded.scores(sample.strings) == network.scores(sample.strings)).all()
    assert loaded.history.converged and loaded.history.epochs == network.history.epochs


def test_architecture_names_layers_and_taps(labelled):
    network = NNFIR(recipe="paper", architecture="wide", epochs=0).fit(labelled("u0"), 0)
    drawn = network.architecture()
    assert [(layer.units, layer.taps) for layer in drawn.layers] == [(1, 3), (3, 5), (3, 1), (1, 1)]
    assert (drawn.weights[0].values == network.weights[0][:, :, 0]).all()


def test_a_network_with_every_tap_pruned_is_constant(labelled):
    network = IDNN(depth=3, epochs=0).fit(labelled("u0"), 0)
    silent = replace(network, weights=tuple(0 * weights for weights in network.weights))
    assert (silent.scores(["", "1", "0110"]) == network.biases[-1]).all()


def test_training_activations_are_close_to_the_true_ones():
    for x in np.linspace(-40, 40, 801, dtype=np.float32):
        assert abs(logistic(x) - 1 / (1 + np.exp(-float(x)))) < 2e-6
        assert abs(tanh(x) - np.tanh(float(x))) < 2e-6
