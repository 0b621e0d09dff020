"""Ellipsoids prove what boxes cannot, and the checker takes none that a state could leave."""

import tracemalloc

import numpy as np
import pytest

import dmmkit
from dmmkit import Computation, Program
from dmmkit.checker.claims import MooreTable
from dmmkit.checker.recurrent import Boxes
from dmmkit.extraction.prove.boxes import box_covers
from dmmkit.extraction.prove.certify import certify
from dmmkit.extraction.prove.ellipsoids import ellipsoid_covers
from dmmkit.extraction.prove.stepper import Stepper
from dmmkit.support.budget import Budget, OutOfBudget

EVERYTHING = dmmkit.Automaton([[0, 0]], [True])


def spinning(limit, units=24):
    """Each symbol turns the state its own way, shrinks and nudges it. It accepts below `limit`."""
    rng = np.random.default_rng(0)
    turns = 0.8 * np.linalg.qr(rng.normal(size=(2, units, units)))[0]
    nudges = 0.01 * np.eye(units)[:2, None]
    start, step, output = Program(), Program(1), Program(1)
    start.giving(start.add("lookup", arrays=[np.zeros((1, units))]))
    step.giving(step.add("tanh", step.add("affine", 0, arrays=[turns, nudges])))
    output.giving(output.add("affine", 0, arrays=[-np.eye(units)[:, :1], [[limit]]]))
    return Computation(("0", "1"), output, start, step)


def attempt(network):
    return certify(dmmkit.computed_model(network), EVERYTHING, Budget(2e9), thorough=True)


def test_a_spinning_state_is_beyond_boxes_but_not_ellipsoids():
    network, table = spinning(0.2), MooreTable(np.zeros((1, 2), int), np.ones(1, int))
    with pytest.raises(OutOfBudget), np.errstate(all="ignore"):
        for finding in box_covers(Stepper(None, network), table, 4, Budget(1e9)):
            assert finding.boxes is None
    found = attempt(network)
    assert "ellipsoids" in found.basis and dmmkit.verify(found.certificate).valid


def test_a_state_too_wide_for_ellipsoids_costs_no_matrix():
    units, table = 2100, MooreTable(np.zeros((1, 2), int), np.ones(1, int))
    start, step, output = Program(), Program(1), Program(1)
    start.giving(start.add("lookup", arrays=[np.zeros((1, units))]))
    step.giving(step.add("tanh", 0))
    output.giving(output.add("affine", 0, arrays=[np.zeros((units, 1)), [[1]]]))
    network = Computation(("0", "1"), output, start, step)
    tracemalloc.start()
    with np.errstate(all="ignore"):
        findings = list(ellipsoid_covers(Stepper(None, network), table, Budget()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not findings and peak < units**2


def test_real_states_stay_in_the_ellipsoids():
    network, rng = spinning(0.2), np.random.default_rng(0)
    boxes, model = attempt(network).certificate.invariant, dmmkit.computed_model(network)
    states, nodes, farthest = np.tile(model.start(), (500, 1)), np.zeros(500, int), 0
    for symbols in rng.integers(2, size=(100, 500)):
        states, nodes = model.step(states, symbols), -1 - boxes.tree[nodes, symbols]
        offsets = (states - boxes.centres[nodes]) * boxes.scales[nodes]
        inside = np.linalg.solve(boxes.shapes[nodes].mT, offsets[..., None])
        farthest = max(farthest, np.linalg.norm(inside, axis=1).max())
    assert 0.3 < farthest <= 1


def test_a_limit_that_some_string_passes_is_not_proved():
    model, rng = dmmkit.computed_model(spinning(0)), np.random.default_rng(0)
    words = ["".join(each) for each in rng.choice(["0", "1"], (2000, 40))]
    highest = -model.scores(words)[:, 1].min()
    assert attempt(spinning(0.99 * highest)).certificate is None


@np.errstate(all="ignore")
def test_a_zone_is_held_only_if_all_its_points_are():
    rng, units, first, verdicts = np.random.default_rng(0), 3, np.zeros(1, int), []
    for _ in range(400):
        endless, zeros = np.full((1, units), 99.0), np.zeros((1, units))
        scales = rng.choice([0, 0.5, 1, 2], (1, units), p=[0.1, 0.3, 0.3, 0.3])
        shape = np.eye(units) + 0.2 * rng.normal(size=(units, units))
        boxes = Boxes(-endless, endless, first, first, zeros, scales, shape[None])
        size = rng.uniform(0.02, 0.2)
        ball, rays = size * rng.normal(size=(2, units, units))
        centre, blur = size * rng.normal(size=units), size * rng.random(units)
        zone = boxes.as_zonotopes()._replace(
            centre=centre[None], error=blur[None], ball=ball[None], generators=rays[None]
        )
        # The zone's farthest reach in each of many directions, where the ellipsoid is a unit ball.
        ways = rng.normal(size=(3000, units))
        ways = ways / np.linalg.norm(ways, axis=1, keepdims=True) @ np.linalg.inv(shape).T * scales
        reach = ways @ centre + np.linalg.norm(ways @ ball.T, axis=1)
        reach = (reach + abs(ways @ rays.T).sum(axis=1) + abs(ways) @ blur).max()
        verdicts.append(boxes.hold(zone, first))
        assert reach <= 1 if verdicts[-1] else reach > 0.6
    assert 100 < sum(verdicts) < 300


@pytest.mark.parametrize("field", ["centre", "error", "ball", "generators"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_what_is_no_small_number_is_not_held(field, value):
    ones, first = np.ones((1, 2)), np.zeros(1, int)
    boxes = Boxes(-ones, ones, first, first, 0 * ones, ones, np.eye(2)[None])
    with np.errstate(all="ignore"):
        zone = boxes.as_zonotopes().of_boxes(0 * ones, 0 * ones)
        zone = zone._replace(ball=np.zeros((1, 1, 2)), generators=np.zeros((1, 1, 2)))
        assert boxes.hold(zone, first)
        getattr(zone, field).flat[0] = value
        assert not boxes.hold(zone, first)
