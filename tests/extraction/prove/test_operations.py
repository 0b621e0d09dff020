"""Each operation's bounds hold its exact value."""

import mpmath
import numpy as np
import pytest

from dmmkit import Program
from dmmkit.checker import zonotopes
from dmmkit.checker.operations import SINGLE, prepared

EXACT = {
    "exp": mpmath.exp,
    "square": lambda x: x * x,
    "sqrt": mpmath.sqrt,
    "reciprocal": lambda x: 1 / x,
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "silu": lambda x: x / (1 + mpmath.exp(-x)),
    "gelu": lambda x: x * mpmath.ncdf(x),
    "maximum": max,
    "tanh": mpmath.tanh,
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "relu": lambda x: max(x, 0),
    "sum": lambda x, y: x + y,
    "product": lambda x, y: x * y,
}
OF_TWO = {"maximum", "sum", "product"}
AT = np.zeros(1, int)


def intervals(rng, name, count=60):
    middle = rng.normal(size=(1, count)) * rng.choice([0.01, 1, 7], count)
    radius = rng.random((1, count)) * rng.choice([0, 1e-9, 1e-3, 0.3, 4], count)
    if name in ("sqrt", "reciprocal"):
        middle = (abs(middle) + radius) * (np.sign(middle) if name == "reciprocal" else 1)
    return middle - radius, middle + radius


@pytest.mark.parametrize("name", EXACT)
@np.errstate(all="ignore")
@mpmath.workdps(50)
def test_bounds_hold_the_exact_value(name):
    rng, program = np.random.default_rng(0), Program(2)
    inputs = [intervals(rng, name) for _ in range(2 if name in OF_TWO else 1)]
    program.add(name, *range(len(inputs)))
    [operation] = program.operations
    rule, given = prepared(operation, inputs, AT, SINGLE)
    (low, high, _), (slopes, offset, miss) = rule.interval(given), rule.linear(given)
    for shares in rng.uniform(-0.2, 1.2, (12, len(inputs), 1, 60)).clip(0, 1):
        points = [(a + s * (b - a)).clip(a, b) for s, (a, b) in zip(shares, inputs, strict=True)]
        precise = [np.vectorize(mpmath.mpf, [object])(each) for each in points]
        exact = np.vectorize(EXACT[name], [object])(*precise)
        np.testing.assert_allclose(operation.value(points, AT), exact.astype(float), 1e-12, 1e-14)
        assert ((low <= exact) & (exact <= high)).all()
        line = sum(slope * x for slope, x in zip(slopes, precise, strict=True)) + offset
        assert (abs(exact - line) <= miss + 1e-14 * (1 + abs(exact))).all()


@pytest.mark.parametrize("name", sorted(EXACT.keys() - OF_TWO))
@np.errstate(all="ignore")
def test_pytorchs_float32_keeps_within_the_margin(name):
    torch = pytest.importorskip("torch")
    values = torch.cat([torch.linspace(-30, 30, 20_000), torch.logspace(-6, 1, 2000)])
    values = values.abs() if name == "sqrt" else values
    program, point = Program(1), values[None].double().numpy()
    program.add(name, 0)
    rule, given = prepared(program.operations[0], [(point, point)], AT, SINGLE)
    low, high, _ = rule.interval(given)
    found = (getattr(torch, name, None) or getattr(torch.nn.functional, name))(values).numpy()
    assert ((low <= found) & (found <= high)).all()


@np.errstate(all="ignore")
def test_picking_is_exact_beside_an_unbounded_unit():
    program = Program(2)
    program.giving(program.add("pick", 0, 1, arrays=[[2, 0, 2]]))
    boxes = ([[-1.0, 0]], [[1, np.inf]]), ([[3.0]], [[4.0]])
    sets = [zonotopes.Zonotopes.of_boxes(*map(np.array, each)) for each in boxes]
    [picked] = zonotopes.run(program, sets, AT, zonotopes.EXACT)
    assert (picked.low.tolist(), picked.high.tolist()) == ([[3, -1, 3]], [[4, 1, 4]])
