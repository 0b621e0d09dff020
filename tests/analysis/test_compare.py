from fractions import Fraction

import pytest
from hypothesis import given

import dmmkit
from dmmkit import Automaton
from oracles import automata, last_output, words_up_to

BINARY = automata(("dfa", "moore", "mealy"), max_states=4, alphabets=("01", "10"))


@given(BINARY, BINARY)
def test_counterexample_and_shares_agree_with_brute_force(first, second):
    words = words_up_to(8)["mealy" in (first.kind, second.kind) :]
    differing = [word for word in words if last_output(first, word) != last_output(second, word)]
    comparison = dmmkit.compare(first, second)
    assert comparison.equivalent == (not differing)
    if differing:
        assert comparison.counterexample in differing
        assert len(comparison.counterexample) == len(differing[0])
        assert "They differ" in str(comparison)
    shares = [Fraction(sum(len(word) == n for word in differing), 2**n) for n in range(9)]
    assert comparison.differing_share(8) == shares


@given(automata(("dfa", "mealy"), max_states=8, alphabets=("01",)))
def test_any_two_states_get_a_shortest_separating_word(machine):
    words = words_up_to(machine.n_states)
    for state in range(machine.n_states):
        apart = [w for w in words if last_output(machine, w, 0) != last_output(machine, w, state)]
        word = dmmkit.separating_word(machine, "q0", state)
        assert word is None if not apart else word in apart and len(word) == len(apart[0])


def test_a_mealy_ring_needs_a_word_that_includes_the_differing_step():
    ring = Automaton.mealy([[1], [2], [3], [0]], [[0], [0], [0], [1]], alphabet="x")
    assert dmmkit.check(ring).minimal
    assert dmmkit.separating_word(ring, 0, 1) == "xxx"


def test_the_empty_word_can_be_the_counterexample():
    odd = Automaton([[1], [0]], [False, True], alphabet="x")
    assert not odd.accepts("")
    comparison = dmmkit.compare(odd, dmmkit.complement(odd))
    assert comparison.counterexample == ""
    assert comparison.to_json()["counterexample"] == []


def test_shares_stay_exact_past_64_bits():
    share = dmmkit.compare("tomita-1", Automaton([[0, 0]], [True])).differing_share(200)[200]
    assert share == 1 - Fraction(1, 2**200)


def test_different_alphabets_get_a_stated_union_or_an_error():
    comparison = dmmkit.compare(dmmkit.machine("regex:(a|b)*"), "regex:(a|b|c)*")
    assert comparison.counterexample == "c"
    assert "union" in str(comparison)
    with pytest.raises(dmmkit.MachineError, match="share no symbol"):
        dmmkit.compare("regex:(a|b)*", "u0")
    with pytest.raises(dmmkit.MachineError, match="no output for a symbol"):
        dmmkit.compare(dmmkit.as_mealy("regex:(a|b)*"), "regex:(a|b|c)*")


def test_other_probabilities_on_the_same_strings_leave_the_languages_equal():
    short, long = (dmmkit.ProbabilisticAutomaton([[0]], [[p, 1 - p]]) for p in (0.5, 0.75))
    result = dmmkit.compare(short, long)
    assert not result.equivalent
    assert result.relation == result.to_json()["relation"] == "equal"
