from fractions import Fraction

from hypothesis import given

import dmmkit
from dmmkit import parse
from dmmkit.logic.difference import accepted_by_length, first_difference
from dmmkit.logic.from_automaton import strings_by_length
from oracles import automata, functions, words_up_to

WORDS = words_up_to(7)


@given(functions(), functions())
def test_differing_depths_and_starts_against_brute_force(first, second):
    differing = [word for word in WORDS if first[1](word) != second[1](word)]
    shares = [Fraction(sum(len(word) == n for word in differing), 2**n) for n in range(8)]
    comparison = dmmkit.compare(first[0], second[0])
    assert comparison.counterexample == (differing[0] if differing else None)
    assert comparison.differing_share(7) == shares
    assert all(comparison.differing_windows.accepts(w) == (w in differing) for w in WORDS[-128:])
    mixed = dmmkit.compare(dmmkit.de_bruijn(first[0]), second[0])
    assert mixed.differing_share(7) == shares
    assert mixed.equivalent if not differing else len(mixed.counterexample) == len(differing[0])


@given(functions(4), automata(max_states=4, alphabets=("01", "10")))
def test_a_function_against_an_automaton_without_building_it(pair, machine):
    function, accepts = pair
    found = first_difference(
        accepted_by_length(function), strings_by_length(machine, machine.accepting), 7
    )
    assert found == next((word for word in WORDS if accepts(word) != machine.accepts(word)), None)


def test_deep_functions():
    comparison = dmmkit.compare("u4095 ^ u0 u1", "u0 u1")
    assert comparison.counterexample == "1" + "0" * 4095
    assert str(comparison.differing_windows) == "u4095"
    assert dmmkit.compare("u999 ^ u3", parse("u3 ^ u999", depth=2000)).equivalent
    assert dmmkit.separating_word("u999", "0" * 1000, "0" * 500 + "1" + "0" * 499) == "0" * 500


def test_a_deep_function_against_a_small_machine():
    comparison = dmmkit.compare("regex:(0|1)*11", "u0 u1 + u299 u7")
    assert comparison.counterexample == "1" + "0" * 291 + "10000000"
    assert comparison.differing_share(300)[299:] == [0, Fraction(3, 16)]


def test_a_deep_function_against_machines_with_outputs():
    for convert in (dmmkit.as_moore, dmmkit.as_mealy):
        assert dmmkit.compare("u99 ^ u0", convert("u0")).counterexample == "1" + "0" * 99
    assert dmmkit.compare(
        "u99 + ~u0", dmmkit.Automaton.mealy([[0, 0]], [[False, True]], 0, "10")
    ).differing_share(2) == [0, 0, 0]
