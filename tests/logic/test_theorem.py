import random
from itertools import product

import pytest
from hypothesis import given, settings, strategies as st

import dmmkit
from dmmkit import MappingFunction, parse
from dmmkit.logic.count import count_classes
from oracles import formulas, functions, shift_register, truth_table_of, words_up_to

G = "(~u0 ~u1 ~u2 + ~u2 u3 + u1 u2)"


def assert_agrees_with_automata_lib(function, table):
    size, half = len(shift_register(table).minify().states), len(table) // 2
    failing = [rest for rest in range(half) if table[rest] == table[half + rest]]
    verdict = dmmkit.check(function)
    assert verdict.minimal == (size == len(table))
    assert verdict.minimal_states == count_classes(function) == size
    assert dmmkit.minimize(function).n_states == size
    assert verdict.failing_groups == len(failing)
    assert verdict.condition.truth_table().nonzero()[0].tolist() == failing
    if failing:
        assert [int(name, 2) for name in verdict.witness] == [failing[0], half + failing[0]]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_every_shallow_function(depth):
    for table in product([False, True], repeat=2**depth):
        assert_agrees_with_automata_lib(MappingFunction.from_truth_table(table), table)


@settings(max_examples=60)
@given(st.data(), st.integers(4, 12), st.sampled_from(["^", "&", "|"]))
def test_random_formulas_to_depth_12(data, depth, operator):
    text = f"u{depth - 1} {operator} {data.draw(formulas(depth))}"
    assert_agrees_with_automata_lib(parse(text), truth_table_of(text, depth))


@given(functions(7))
def test_building_directly_gives_the_de_bruijn_machine_s_minimal_form(pair):
    function, accepts = pair
    listed, words = dmmkit.de_bruijn(function), words_up_to(8)
    assert dmmkit.minimize(function) == dmmkit.minimize(listed)
    assert (
        function.predict(words).tolist()
        == listed.predict(words).tolist()
        == list(map(accepts, words))
    )
    assert listed.names[listed.path("01")[-1]] == (function.start + "01")[-function.depth :]
    assert dmmkit.check(function).definite_order == dmmkit.check(listed).definite_order


def test_n_groups():
    assert dmmkit.n_group("1101", 2) == ["0001", "0101", "1001", "1101"]


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (f"u10 & {G}", 1280),
        (f"u999 <-> {G}", 2**1000),
        (f"u255 & {G}", 5 * 2**253),
        (f"u4095 & {G}", 5 * 2**4093),
        (f"u19 u10 + {G}", 28_512),
        (" ".join(f"u{delay}" for delay in range(1000)), 1001),
        ("u0 + 0 u4000", 2),
    ],
    ids=range(7),
)
def test_exact_sizes_at_any_depth(text, size):
    assert dmmkit.check(text).minimal_states == size


def test_a_machine_too_big_to_build_is_refused_but_counted():
    with pytest.raises(dmmkit.LimitError, match="can still count"):
        dmmkit.minimize("u999 ^ u0")


def test_the_verdict_survives_when_neither_count_fits(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_PAIR_NODES", "2000")
    verdict = dmmkit.check(f"u999 & {G}")
    assert (verdict.minimal, verdict.minimal_states, verdict.failing_groups) == (
        False,
        None,
        7 * 2**995,
    )
    assert "DMMKIT_MAX_PAIR_NODES" in verdict.reason and verdict.reason in str(verdict)


def test_the_explanation_gives_the_condition():
    verdict = dmmkit.check("u3 & (u0 + u1)")
    assert "u3, does not matter when ~u0 ~u1" in str(verdict)
    assert dmmkit.separating_word(verdict.machine, *verdict.witness) is None


def test_dont_cares_against_every_filling():
    generator = random.Random(0)
    for _ in range(200):
        cells = generator.choices("01-", k=8)
        on, open_ = (MappingFunction.from_truth_table([c == mark for c in cells]) for mark in "1-")
        verdict = dmmkit.check(MappingFunction.from_bdd(on.root, 3, dont_care=open_.root))
        fillings = product(*("01" if cell == "-" else cell for cell in cells))
        outcomes = {all(f[rest] != f[4 + rest] for rest in range(4)) for f in fillings}
        assert verdict.minimal == all(outcomes)
