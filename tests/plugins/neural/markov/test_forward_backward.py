import numpy as np
import pytest

from dmmkit import Strings
from dmmkit_neural.markov.baum_welch import fit_emitting
from dmmkit_neural.markov.forward_backward import HiddenMarkovModel

WORDS = ["", "a", "abc", "ccabab", "bbbbbbbbca"]


def filled(rng, readouts):
    hmm = HiddenMarkovModel(Strings.of(WORDS), 16, readouts)
    hmm.matrices[:] = rng.uniform(0.01, 0.1, hmm.matrices.shape)
    hmm.readout[:] = rng.uniform(0.1, 1, hmm.readout.shape)
    return hmm


def likelihood(matrices, readout, rows, weights, per_step, floor):
    total, rows = 0, iter(rows)
    for word, weight in zip(WORDS, weights, strict=True):
        state = np.eye(16)[0]
        for symbol in map("abc".index, word):
            if per_step:
                total += weight * np.log(state @ readout[next(rows)] + floor)
            state = state @ matrices[symbol]
        if not per_step:
            total += weight * np.log(state @ readout[next(rows)] + floor)
    return total


@pytest.mark.parametrize(("per_step", "floor"), [(False, 0), (False, 0.1), (True, 0.1)])
def test_slopes_are_finite_differences(per_step, floor):
    rng = np.random.default_rng(0)
    hmm, weights = filled(rng, 3), rng.uniform(1, 2, len(WORDS)).astype(np.float32)
    if floor:  # A floor is for models of labels, whose rows are distributions and stay so.
        hmm.matrices /= hmm.matrices.sum(axis=2, keepdims=True)
    rows = rng.integers(3, size=len("".join(WORDS)) if per_step else len(WORDS))
    found = hmm.differentiate(np.arange(len(WORDS)), rows, weights, floor, per_step)
    model, rest = (hmm.matrices.astype(float), hmm.readout), (rows, weights, per_step, floor)
    assert found == pytest.approx(likelihood(*model, *rest), rel=1e-5)
    for _ in range(10):
        nudges = [rng.standard_normal(part.shape) * 1e-6 for part in model]
        if floor:
            nudges[0] -= nudges[0].mean(axis=2, keepdims=True)
        above, below = (
            likelihood(model[0] + sign * nudges[0], model[1] + sign * nudges[1], *rest)
            for sign in (1, -1)
        )
        slope = (hmm.matrices_gradient * nudges[0]).sum() + (hmm.readout_gradient * nudges[1]).sum()
        assert slope == pytest.approx((above - below) / 2, rel=2e-3)


def test_suffix_likelihoods_are_products_of_the_matrices():
    hmm = filled(np.random.default_rng(1), 1)
    begins, ends = np.array([1, 4, 4]), np.array([4, 4, 10])
    a, b, c = hmm.matrices
    wanted = np.array([a @ b @ c @ hmm.readout[0], hmm.readout[0], (c @ c @ a).sum(axis=1)])
    found = hmm.suffix_likelihoods(begins, ends, 3)
    np.testing.assert_allclose(found, wanted / wanted.max(axis=1, keepdims=True), rtol=1e-4)


@pytest.mark.parametrize("states", [1, 3, 20])
def test_baum_welch_is_hmmlearns(states):
    hmm = pytest.importorskip("hmmlearn.hmm", reason="hmmlearn has no wheels past Python 3.13")
    rng = np.random.default_rng(states)
    strings = Strings.of(
        ["".join(rng.choice(list("aabc"), n)) for n in rng.integers(1, 300, size=20)]
    )
    transitions = rng.dirichlet(np.ones(states), states + 1)
    emissions = rng.dirichlet(np.ones(3), states)
    theirs = hmm.CategoricalHMM(
        states, transmat_prior=1.01, emissionprob_prior=1.01, n_iter=10, tol=-1e9, init_params=""
    )
    theirs.startprob_, theirs.transmat_ = transitions[0], transitions[1:]
    theirs.emissionprob_ = emissions
    theirs.fit(strings.symbols[:, None], strings.lengths)
    transitions, emissions = fit_emitting(strings, transitions, emissions, 10)
    np.testing.assert_allclose(transitions, [theirs.startprob_, *theirs.transmat_], atol=2e-4)
    np.testing.assert_allclose(emissions, theirs.emissionprob_, atol=2e-4)
