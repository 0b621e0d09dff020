"""The checker's bounds hold what networks really compute, and it stands on numpy alone."""

import ast
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit import Computation, Program, checker
from dmmkit.checker.claims import Refusal
from dmmkit.checker.operations import RULES, SINGLE, prepared
from dmmkit.checker.recurrent import Boxes, dynamics_of
from dmmkit.extraction.prove.certify import agreement_length, certify
from dmmkit.models.operations import VALUES
from dmmkit.support.budget import Budget
from dmmkit_torch import layers as stock

GATES = {"GRU": 3, "LSTM": 4, "RNN_TANH": 1, "RNN_RELU": 1}


def random_network(cell, rng, units=4, layers=2):
    rows, scale = GATES[cell] * units, rng.choice([0.3, 1, 4])
    gates = [
        stock.Gates(*(rng.normal(0, scale, s) for s in [(rows, n), (rows, units), rows, rows]))
        for n in [2, *[units] * (layers - 1)]
    ]
    initial = [rng.uniform(-1, 1, units) for _ in range(layers * (1 + (cell == "LSTM")))]
    start, step = stock.recurrence(cell, gates, np.eye(2), initial)
    head = [stock.linear(rng.normal(size=(1, units)))]
    output = stock.scored(Program(len(initial)), layers - 1, head, 1, None)
    return Computation(("0", "1"), output, start, step)


def interval(operation, inputs, symbols, rounding):
    rule, given = prepared(operation, inputs, symbols, rounding)
    return rule.interval(given)


def test_the_checker_has_a_rule_for_each_operator():
    assert RULES.keys() == VALUES.keys() | {"lookup", "delay"}
    with pytest.raises(ValueError, match="'sine' is none of"):
        Program(1).add("sine", 0)


def test_it_imports_nothing_but_numpy():
    for path in Path(checker.__file__).parent.glob("*.py"):
        body = [node for node in ast.parse(path.read_text()).body if not isinstance(node, ast.If)]
        for node in (inner for outer in body for inner in ast.walk(outer)):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                name = getattr(node, "module", None) or node.names[0].name
                assert name.partition(".")[0] in ("numpy", *sys.stdlib_module_names)


@pytest.mark.parametrize("cell", GATES)
def test_zonotopes_hold_every_run_from_their_box(cell):
    rng, tightened = np.random.default_rng(0), 0
    for _ in range(25):
        network = random_network(cell, rng)
        model, dynamics = dmmkit.computed_model(network), dynamics_of(network)
        centre = model.start()
        radius = rng.choice([1e-4, 0.02, 0.5]) * rng.random(len(centre))
        low, high = centre - radius, centre + radius
        states = centre + radius * rng.uniform(-2, 2, (200, len(centre))).clip(-1, 1)
        if cell == "LSTM":
            high[-1], states[::2, -1] = np.inf, 10 ** rng.uniform(1, 7, 100)
        plain = low[None], high[None]
        with np.errstate(all="ignore"):
            zone = dynamics.start.of_boxes(*plain)
            for symbol in rng.integers(2, size=(5, 1)):
                zone, states = dynamics.step(zone, symbol), model.step(states, symbol.repeat(200))
                assert ((zone.low <= states) & (states <= zone.high)).all()
                plain = model.step_bounds(*plain, symbol)
            tightened += (zone.high - zone.low < (plain[1] - plain[0]) / 2).any()
    assert tightened > 5


@pytest.mark.parametrize("cell", GATES)
def test_zonotopes_hold_every_run_from_their_ellipsoid(cell):
    rng, first = np.random.default_rng(0), np.zeros(1, int)
    for _ in range(25):
        network = random_network(cell, rng)
        model, dynamics = dmmkit.computed_model(network), dynamics_of(network)
        centre, units = model.start(), len(model.start())
        shape = rng.choice([1e-4, 0.02, 0.3]) * rng.normal(size=(units, units))
        scales = rng.choice([0, 1, 3], units, p=[0.2, 0.4, 0.4])
        ways = rng.normal(size=(400, units))
        offsets = ways / np.linalg.norm(ways, axis=1, keepdims=True) @ shape / np.maximum(scales, 1)
        states = centre + np.where(scales, offsets, rng.permuted(offsets, axis=0))
        low, high = states.min(axis=0, keepdims=True), states.max(axis=0, keepdims=True)
        with np.errstate(all="ignore"):
            zone = Boxes(
                low, high, first, first, centre[None], scales[None], shape[None]
            ).as_zonotopes()
            for symbol in rng.integers(2, size=(4, 1)):
                zone, states = dynamics.step(zone, symbol), model.step(states, symbol.repeat(400))
                assert ((zone.low <= states) & (states <= zone.high)).all()
                way = rng.normal(size=units)
                reach = np.linalg.norm(zone.ball @ way) + abs(zone.generators @ way).sum()
                assert abs((states - zone.centre) @ way).max() <= reach + zone.error @ abs(way)


def test_a_sum_holds_its_exact_value_and_float32s_in_any_order():
    rng, program = np.random.default_rng(0), Program(1)
    for _ in range(200):
        values, weights = (rng.normal(size=(2, 30)) * 10.0 ** rng.integers(-4, 4, 30)).astype("f")
        program.add("affine", 0, arrays=[weights[:, None], [[0]]])
        point = values[None].astype(float)
        [[low]], [[high]], _ = interval(program.operations[-1], [(point, point)], None, SINGLE)
        exact = sum(
            Fraction(float(v)) * Fraction(float(w)) for v, w in zip(values, weights, strict=True)
        )
        rounded = [np.cumsum(rng.permutation(values * weights))[-1] for _ in range(5)]
        assert all(low <= each <= high for each in (exact, *map(float, rounded)))


def test_a_blend_within_one_stays_there_in_float32():
    rng = np.random.default_rng(0)
    near_one = (1 - 10 ** rng.uniform(-9, 0.3, (3, 10**6))).astype("f")
    gate, old, new = abs(near_one[0]), near_one[1].round(), near_one[2]
    assert max(((old - new) * gate + new).max(), ((1 - gate) * new + gate * old).max()) == 1


def one_unit(first, gain, drift=0.0, bias=0.0, squash="tanh"):
    """It starts at tanh(first), accepts while it is above -bias, and ignores its symbols."""
    start, step, output = Program(), Program(1), Program(1)
    start.giving(start.add("tanh", start.add("lookup", arrays=[[[first]]])))
    step.giving(step.add(squash, step.add("affine", 0, arrays=[[[gain]], [[drift]]])))
    output.giving(output.add("affine", 0, arrays=[[[1]], [[bias]]]))
    return dmmkit.computed_model(Computation(("0", "1"), output, start, step))


EVERYTHING = dmmkit.Automaton([[0, 0]], [True])


def attempt(model, machine=EVERYTHING):
    return certify(model, machine, Budget(2e8), thorough=True)


def test_the_start_has_a_margin_for_rounding():
    assert attempt(one_unit(1e-3, 0, drift=1)).certificate
    assert not attempt(one_unit(1e-8, 0, drift=1)).certificate


def test_a_state_that_could_overflow_is_never_proved():
    assert attempt(one_unit(1, 0.9, drift=0.1, squash="relu")).certificate
    assert not attempt(one_unit(1, 2, squash="relu")).certificate
    program, endless = Program(2), (np.ones((1, 1)), np.full((1, 1), np.inf))
    for operator in ("sum", "product"):
        program.add(operator, 0, 1)
        with pytest.raises(Refusal, match="overflow"):
            interval(program.operations[-1], [endless, endless], None, SINGLE)


def test_bounds_show_how_far_agreement_holds():
    fading = one_unit(1, 0.99, bias=-0.1)
    first_failure = int(fading.predict(["0" * n for n in range(200)]).argmin())
    assert first_failure > 50 and not attempt(fading).certificate
    assert first_failure - 3 <= agreement_length(fading, EVERYTHING, Budget(1e9)) < first_failure
    assert agreement_length(fading, EVERYTHING, Budget(1e9), most=11) == 11
