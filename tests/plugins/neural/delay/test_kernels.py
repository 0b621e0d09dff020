"""The training kernels, against finite differences and against the rules written out plainly."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from delay_networks import networks
from dmmkit import Sample
from dmmkit_neural.adam import USUAL_BETAS, adam_moves
from dmmkit_neural.delay import trainer as trainer_module
from dmmkit_neural.delay.examples import Examples
from dmmkit_neural.delay.kernels import UpdateRule
from dmmkit_neural.delay.shapes import Shape, random_network
from dmmkit_neural.delay.trainer import DelayTrainer

PARTS = ("weights", "biases", "lines")


def flat(network):
    arrays = [a for part in PARTS for a in getattr(network, part) if a is not None]
    return np.concatenate([array.ravel() for array in arrays])


def with_flat(network, values):
    rest, changes = iter(values), {}
    for part in PARTS:
        changes[part] = tuple(
            a if a is None else np.fromiter(rest, float, a.size).reshape(a.shape)
            for a in getattr(network, part)
        )
    return replace(network, **changes)


def numeric_gradient(network, loss, positions=None):
    values, slopes = flat(network), []
    for position in range(len(values)) if positions is None else positions:
        step = 1e-5 * (np.arange(len(values)) == position)
        up, down = (loss(with_flat(network, values + sign * step)) for sign in (1, -1))
        slopes.append((up - down) / 2e-5)
    return np.array(slopes)


def trainer_for(network, sample, learn_start=False, seed=0):
    examples = Examples(sample, network.depth)
    return DelayTrainer(network, examples, np.random.default_rng(seed), learn_start)


@given(networks())
@settings(max_examples=40)
def test_a_step_follows_the_gradient_by_finite_differences(network):
    rng = np.random.default_rng(0)
    for length in (0, 1, network.depth - 1, network.depth + 2):
        word = "".join(rng.choice(network.alphabet, length))
        trainer = trainer_for(network, Sample.from_strings([word], [1], network.alphabet), True)
        trainer.train(1, UpdateRule(rate=1, momentum=0, decay=0, tolerance=0))
        live = flat(replace(network, lines=tuple(x if x is None else x + 9 for x in network.lines)))
        positions = rng.permutation(np.flatnonzero(live))[:30]
        expected = numeric_gradient(
            network, lambda n, w=word: (n.outputs([w])[0] - 1) ** 2 / 2, positions
        )
        step = flat(network) - flat(trainer.network())
        np.testing.assert_allclose(step[positions], expected, atol=2e-5, rtol=1e-4)
        assert not step[live == 0].any()


@pytest.mark.parametrize("shape", [Shape((3,), (4,)), Shape((3, 3), (2, 4))])
def test_online_training_is_section_5s_rule_string_by_string(labelled, shape):
    sample = labelled("u4 u0 + u1 u2 u3", 0.6)
    network = random_network(shape, ("0", "1"), True, "zero", 0.5, np.random.default_rng(1))
    network = replace(network, biases=(*network.biases[:-1], np.array([-1.3])))
    trainer = trainer_for(network, sample)
    trained = (
        flat(replace(network, lines=tuple(x if x is None else 0 * x for x in network.lines))) != 0
    )
    velocity, skipped = 0, 0
    for _ in range(2):
        trainer.train(1, UpdateRule(rate=0.25, momentum=0.25, decay=0.01, tolerance=0.2))
        for word, label in sample.take(trainer.data.order[: len(sample)]):
            if abs(network.outputs([word])[0] - label) <= 0.2:
                skipped += 1
                continue
            slope = numeric_gradient(
                network, lambda n, w=word, y=label: (n.outputs([w])[0] - y) ** 2 / 2
            )
            velocity = 0.25 * velocity - 0.25 * trained * (slope + 0.01 * flat(network))
            network = with_flat(network, flat(network) + velocity)
    assert 5 < skipped < 2 * len(sample) - 5
    np.testing.assert_allclose(flat(trainer.network()), flat(network), atol=1e-5)


@pytest.mark.parametrize("classes", [("0", "1"), ("x", "y", "z")])
def test_a_batch_follows_the_penalized_cross_entropy(labelled, classes):
    sample, rng = labelled("u3 ^ u0 u1"), np.random.default_rng(2)
    if classes != ("0", "1"):
        sample = Sample.from_codes(sample.strings, rng.integers(3, size=len(sample)), classes)
    network = random_network(Shape((5, 2), (2, 1)), ("0", "1"), False, "padding", 1, rng, classes)
    signs = np.where(sample.codes[:, None] == (range(3) if len(classes) == 3 else 1), -1, 1)

    def loss(n):
        entropy = np.logaddexp(0, n.raw_scores(sample.strings) * signs).sum(axis=1).mean()
        norms = [np.linalg.norm(weights, axis=(0, 2)).sum() for weights in n.weights]
        return (
            entropy
            + 0.1 * norms[0]
            + 0.1 * norms[1]
            + 0.05 / 2 * sum((w**2).sum() for w in n.weights)
        )

    trainer = trainer_for(network, sample)
    trainer.train(1, UpdateRule(rate=0, decay=0.05, tolerance=0, penalty=0.1), 32)
    # Adam's first mean is a tenth of the gradient, which is summed over the strings.
    trainer.net.weights[:] = 10 * trainer.net.moments[0] / len(sample)
    np.testing.assert_allclose(flat(trainer.network()), numeric_gradient(network, loss), atol=1e-5)


def test_adam_is_pytorchs():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    weights, moments = np.zeros(20), np.zeros((2, 20), np.float32)
    theirs = torch.zeros(20, requires_grad=True)
    optimizer = torch.optim.Adam([theirs], lr=0.02)
    for step in range(1, 30):
        gradient = rng.normal(size=20).astype(np.float32)
        theirs.grad = torch.tensor(gradient)
        optimizer.step()
        adam_moves(gradient, moments, step, *USUAL_BETAS)
        weights -= 0.02 * gradient
    np.testing.assert_allclose(weights, theirs.detach().numpy(), atol=1e-5)


@pytest.mark.parametrize("batch", [None, 32])
def test_cutting_the_work_into_short_calls_changes_nothing(labelled, monkeypatch, batch):
    sample = labelled("clouse-7")
    network = random_network(
        Shape((4,), (6,)), ("0", "1"), True, "zero", 0.5, np.random.default_rng(3)
    )
    rule = UpdateRule(0.02, 0, 0, penalty=0.01) if batch else UpdateRule(0.25, 1e-4, 0.2, 0.25)
    results = []
    for work in (2**27, 1):
        monkeypatch.setattr(trainer_module, "_CALL_WORK", work)
        trainer = trainer_for(network, sample)
        records = trainer.train(9, rule, batch)
        results.append((flat(trainer.network()), records))
    np.testing.assert_array_equal(results[0][0], results[1][0])
    np.testing.assert_allclose(results[0][1], results[1][1], rtol=1e-5)
