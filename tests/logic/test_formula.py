import random

import pytest
from hypothesis import given

import dmmkit
from dmmkit import MappingFunction, parse
from oracles import functions, words_up_to


def literals(text):
    return text.count("u")


@given(functions(7))
def test_a_machine_s_formula_reads_back_as_the_machine(pair):
    function, accepts = pair
    words = words_up_to(8)
    for machine in (
        function,
        dmmkit.minimize(function),
        dmmkit.as_moore(function),
        dmmkit.as_mealy(function),
    ):
        found = dmmkit.formula(machine)
        back = parse(found.formula, found.depth, found.start)
        skipped = getattr(machine, "kind", "") == "mealy"
        assert back.predict(words[skipped:]).tolist() == list(map(accepts, words[skipped:]))
        assert found.depth == function.order
        assert parse(found.latex, found.depth, found.start) == back


@pytest.mark.parametrize("seed", range(20))
def test_dense_truth_tables(seed):
    table = random.Random(seed).choices([0, 1], k=2 ** (seed % 5 + 4))
    function = MappingFunction.from_truth_table(table)
    assert parse(str(function), function.depth).truth_table().tolist() == table


@pytest.mark.parametrize("name", [f"clouse-{n}" for n in range(3, 8)])
def test_the_papers_machines_come_back_as_short_as_they_were_written(name):
    found = dmmkit.formula(dmmkit.minimize(name))
    assert literals(found.formula) <= literals(str(dmmkit.machine(name)))
    assert "<->" in found.formula


@pytest.mark.parametrize(
    "text",
    [
        " ^ ".join(f"u{n}" for n in range(2000)),
        " ".join(f"(u{n} + ~u{n + 1})" for n in range(0, 2000, 2)),
        " ^ ".join(f"u{n} u{n + 6}" for n in range(6)),
        " + ".join(f"u{n} u{n + 1}" for n in range(300)),
    ],
    ids=range(4),
)
def test_structure_is_found_again(text):
    bare = ~~parse(text)
    assert literals(str(bare)) == literals(text)
    assert parse(str(bare)) == bare


def test_a_function_with_no_short_formula_still_has_a_repr():
    majority = MappingFunction.from_truth_table([w.bit_count() > 9 for w in range(2**19)])
    assert "no short formula" in repr(majority)
    with pytest.raises(dmmkit.LimitError, match="FORMULA_LITERALS"):
        dmmkit.formula(majority)


def test_the_start_window_is_found():
    found = dmmkit.formula("regex:(0|1)*00")
    assert (found.formula, found.start[-1]) == ("~u0 ~u1", "1")


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ("tomita-5", "not definite"),
        ("regex:(0|1)*(00|11)", "no start window.*length 2 or more.*u0"),
        ("regex:(a|b)*a", "inputs and outputs 0 and 1"),
    ],
)
def test_machines_without_a_formula_say_why(machine, message):
    with pytest.raises(dmmkit.MachineError, match=message):
        dmmkit.formula(machine)
