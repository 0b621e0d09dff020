"""Functions whose BDDs do not fit, and the limits on those that do."""

import random
import subprocess
import sys

import pytest
from hypothesis import given, settings

import dmmkit
from dmmkit import MappingFunction, parse
from dmmkit.logic import groups
from oracles import formulas

PAIRS = " + ".join(f"u{n} u{n + 40}" for n in range(1000))


def test_the_verdict_needs_no_bdd(cli):
    outcome = cli("check", PAIRS, "--json")
    assert (outcome.code, outcome.json["minimal_states"], outcome.json["definite_order"]) == (
        1,
        None,
        1040,
    )
    first, second = outcome.json["witness"]
    assert first[1:] == second[1:] and first != second
    function = parse(PAIRS)
    assert function.accepts(first) == function.accepts(second)
    assert "Not minimal" in str(dmmkit.check(function))
    assert dmmkit.check(f"u1999 ^ ({PAIRS})").minimal_states == 2**2000


def test_such_functions_are_compared():
    pairs = " + ".join(f"u{n} u{n + 40}" for n in range(40))
    assert dmmkit.compare(pairs, f"{pairs} + u0 u3 u40").equivalent
    assert len(dmmkit.compare(pairs, f"{pairs} + u0 u7").counterexample) == 8
    assert dmmkit.compare(pairs, f"~({pairs})").differing_share(2) == [1, 1, 1]


@settings(max_examples=40)
@given(formulas(6))
def test_sat_agrees_with_bdds(text):
    built = parse(f"{text} | u0 & u1 & u2 & ~u2", depth=6)
    unbuilt = MappingFunction(None, 6, built.start, built.written)
    assert unbuilt.order == built.order
    for depth in (6, built.order):
        ours, theirs = (dmmkit.check(each, depth=depth) for each in (unbuilt, built))
        assert ours.minimal == theirs.minimal
        assert ours.minimal or built.accepts(ours.witness[0]) == built.accepts(ours.witness[1])


def test_work_is_counted(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_BDD_WORK", "2000")
    with pytest.raises(dmmkit.LimitError, match="BDD_WORK"):
        parse(" + ".join(f"u{n} u{n + 10}" for n in range(10)))


FORKING = """
import os, random, signal
os.environ["DMMKIT_MAX_BDD_NODES"] = "200000"
import dmmkit
cyclic = "AB' + BC' + CA'"
dmmkit.formula(cyclic)
if os.fork():
    os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(100)
assert dmmkit.formula(cyclic).terms == 3
for seed in range(300):
    taps = random.Random(seed).sample(range(400), 20)
    taps.sort()
    dmmkit.parse(" + ".join(f"u{a} u{b}" for a, b in zip(taps[:10], taps[10:])))
assert dmmkit.check("y[k] = u[k] u[k-2] ^ y[k-30]").minimal_states == 2**32
assert dmmkit.compare("y = u ^ y[k-3]", "u0").differing_share(4)[4] == 0.5
assert dmmkit.logic.bdd.scratch_manager(100, 2) == dmmkit.logic.bdd.manager()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="There is no fork")
def test_a_forked_child_frees_its_dead_nodes():
    done = subprocess.run(
        [sys.executable, "-c", FORKING], capture_output=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr


def test_operators_keep_dont_cares():
    open_on_11 = MappingFunction.from_bdd(parse("u0 ~u1").root, 2, dont_care=parse("u0 u1").root)

    def values(function):
        return "".join(function.answer(window) or "-" for window in ("00", "01", "10", "11"))

    assert values(~open_on_11) == "101-"
    assert values(open_on_11 ^ parse("u1")) == "011-"
    assert values(open_on_11 | parse("u1")) == "0111"
    assert values(open_on_11 & parse("u1")) == "000-"
    assert open_on_11.predict(["01", "10"]).tolist() == [True, False]
    with pytest.raises(dmmkit.MachineError, match="--fill"):
        open_on_11.predict(["11"])


def test_a_bound_on_the_states_is_never_too_high():
    shown = 0
    for seed in range(200):
        rng = random.Random(seed)
        terms = [" ".join(f"u{tap}" for tap in rng.sample(range(7), 2)) for _ in range(3)]
        function = parse(rng.choice([" + ", " ^ "]).join(terms))
        function = function.with_window(function.order)
        size = dmmkit.minimize(function.listed()).n_states
        for digits in range(1, function.depth + 1):
            if groups.keeps_apart(groups.failing_groups(function), digits):
                assert size >= 2**digits
                shown += 1
    assert shown > 200


def test_a_machine_that_is_shown_too_large_is_not_built(monkeypatch):
    monkeypatch.delattr(dmmkit.logic.build, "_by_levels")
    with pytest.raises(dmmkit.LimitError, match="too many transitions"):
        dmmkit.minimize(" + ".join(f"u{n} u{n + 40}" for n in range(12)))


def test_a_function_from_a_diagram_is_0_on_its_dont_cares_and_as_deep_as_they_are():
    root, free = dmmkit.parse("u0").root, dmmkit.parse("u2").root
    function = dmmkit.MappingFunction.from_bdd(root, dont_care=free)
    assert function.depth == 3
    assert dmmkit.compare(function.filled(0), "u0 ~u2").equivalent
