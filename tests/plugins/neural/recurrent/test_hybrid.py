import numpy as np
import pytest
from scipy import stats

import dmmkit
from dmmkit_neural.recurrent import HMMRNN

SAMPLE = dmmkit.Sample.from_strings(["aab", "aaac", "b"], [True, False, True])


def emission(kind, sample=SAMPLE, **settings):
    model = HMMRNN(recipe="paper", emission=kind, hidden=4, epochs=3, **settings).fit(sample, 0)
    return model.weights["emission"]


def test_frequencies_and_the_gaussian_serve_all_units_and_stay_fixed():
    np.testing.assert_allclose(emission("frequency").T, [[5 / 8, 2 / 8, 1 / 8]] * 4)
    gaussian = stats.norm(*stats.norm.fit([0, 0, 1, 0, 0, 0, 2, 1]))
    np.testing.assert_allclose(emission(None).T, [gaussian.pdf([0, 1, 2])] * 4, rtol=1e-6)


def test_baum_welch_finds_the_states_behind_runs():
    words = ["a" * (9 + n % 3) + "b" * (9 + n % 5) + "a" * n for n in range(20)]
    table = emission("hmm", dmmkit.Sample.from_strings(words, [True] * 20), components=2)
    assert sorted(table[0, :2].round(1)) == [0, 1]
    assert np.array_equal(table[:, :2], table[:, 2:])


@pytest.mark.parametrize("reach", [1, 3, 5, 7, 15])
def test_weight_ranges(reach):
    model = HMMRNN(recipe="paper", hidden=15, epochs=0, weight_range=reach).fit(SAMPLE, 0)
    feedback = model.weights["feedback"]
    assert -reach <= feedback.min() < -0.9 * reach and 0.9 * reach < feedback.max() <= reach


def sequences_of(count, seed):
    """Points around two centres, labelled by the centre of the last point but one."""
    rng = np.random.default_rng(seed)
    sides = [rng.integers(2, size=rng.integers(2, 9)) for _ in range(count)]
    points = [rng.normal(2 * side[:, None] - 1, 0.3, (len(side), 2)) for side in sides]
    return points, np.array([side[-2] == 1 for side in sides])


@pytest.mark.parametrize(
    ("learner", "unit"),
    [(HMMRNN(), 1e4), (HMMRNN(emission="gaussian"), 1), (HMMRNN("paper", gain=1, rate=0.1), 1)],
)
def test_sequences_of_vectors_train_predict_and_save(learner, unit, tmp_path):
    (training, labels), (test, expected) = sequences_of(300, 0), sequences_of(300, 1)
    model = learner.fit_vectors([unit * each for each in training], labels, 0)
    dmmkit.save_model(model, tmp_path / "model.safetensors")
    model = dmmkit.load_model(tmp_path / "model.safetensors")
    assert (model.predict([unit * each for each in test]) == expected).mean() > 0.95
    assert model.predict([]).shape == (0,) and model.predict([[]]).shape == (1,)
    with pytest.raises(dmmkit.DmmkitError, match="real vectors"):
        dmmkit.extract(model)
    with pytest.raises(dmmkit.SampleError, match="2 numbers"):
        model.predict([np.zeros((4, 3))])


@pytest.mark.parametrize(
    ("sequences", "labels"),
    [
        ([[1, 2, np.nan, 4]], [1]), ([[1, 2, 3, 4]], [1, 0]), ([[1, 2]], [1]), (["ab"], [1]),
        ([1, 2], [0, 1]), ([np.zeros((4, 2)), np.zeros((4, 3))], [0, 1]), ([], []),
    ],
)  # fmt: skip
def test_bad_sequences_are_refused(sequences, labels):
    with pytest.raises(dmmkit.SampleError):
        HMMRNN().fit_vectors(sequences, labels)


def test_the_paper_recipe_uses_the_mixture_density_itself():
    sequences, labels = sequences_of(50, 0)
    points = np.concatenate(sequences)
    mixture = HMMRNN("paper", epochs=0, emission="gaussian").fit_vectors(sequences, labels).mixture
    gaussian = stats.multivariate_normal(points.mean(axis=0), np.cov(points.T, bias=True))
    densities = mixture.tree(points, np.array([0, len(points)])).signals[1:, 0]
    np.testing.assert_allclose(densities, gaussian.pdf(points), rtol=1e-3)


def test_a_mixture_on_strings_points_to_vectors():
    with pytest.raises(dmmkit.LearnerError, match="fit_vectors"):
        HMMRNN(emission="mixture").fit(SAMPLE, 0)


def test_the_mixture_finds_two_gaussians():
    points = np.concatenate(sequences := sequences_of(400, 0)[0])
    mixture = HMMRNN("paper", epochs=0, components=2).fit_vectors(sequences, [0] * 400).mixture
    true = sum(stats.multivariate_normal([side, side], 0.09).pdf(points) for side in (-1, 1)) / 2
    assert np.abs(mixture.log_densities(points) - np.log(true)).mean() < 0.1
