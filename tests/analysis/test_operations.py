import pytest
from automata.fa.nfa import NFA
from hypothesis import given, strategies as st

import dmmkit
from oracles import automata, functions, last_output, words_up_to

ACCEPTORS = st.one_of(automata(alphabets=("01", "10")), functions(3).map(lambda pair: pair[0]))


@given(ACCEPTORS, ACCEPTORS)
def test_boolean_operations(first, second):
    words = words_up_to(6)
    a, b = first.predict(words), second.predict(words)
    assert (dmmkit.union(first, second).predict(words) == a | b).all()
    assert (dmmkit.intersection(first, second).predict(words) == a & b).all()
    assert (dmmkit.difference(first, second).predict(words) == a & ~b).all()
    assert (dmmkit.complement(first).predict(words) == ~a).all()


def test_a_product_grows_as_far_as_its_limit(monkeypatch):
    first, second = dmmkit.machine("random-dfa:60:1"), dmmkit.machine("random-dfa:60:2")
    words = words_up_to(10)
    both = dmmkit.intersection(first, second)
    assert (both.predict(words) == first.predict(words) & second.predict(words)).all()
    monkeypatch.setenv("DMMKIT_MAX_PAIRS", "500")
    with pytest.raises(dmmkit.LimitError, match="DMMKIT_MAX_PAIRS"):
        dmmkit.intersection(first, second)


@given(automata(("dfa", "moore", "mealy")))
def test_conversion_keeps_the_output_after_each_symbol(machine):
    mealy, moore = dmmkit.as_mealy(machine), dmmkit.as_moore(machine)
    assert (mealy.kind, moore.kind) == ("mealy", "moore")
    for word in words_up_to(4, machine.alphabet)[1:]:
        assert last_output(mealy, word) == last_output(moore, word) == last_output(machine, word)


def test_the_1011_detector_has_five_states_or_four():
    detector = "regex:(0|1)*1011"
    assert dmmkit.minimize(detector).n_states == 5
    assert dmmkit.minimize(dmmkit.as_mealy(detector)).n_states == 4
    assert dmmkit.as_mealy(detector).run("1011011") == list("0001001")


@given(st.data())
def test_determinizing_agrees_with_automata_lib(data):
    states = st.frozensets(st.integers(0, 4), max_size=2)
    rows = {
        s: data.draw(st.dictionaries(st.sampled_from(["", "a", "b"]), states)) for s in range(5)
    }
    nfa = NFA(
        states=set(rows), input_symbols={"a", "b"}, transitions=rows, initial_state=0,
        final_states=data.draw(states),
    )  # fmt: skip
    words = words_up_to(5, "ab")
    assert dmmkit.minimize(nfa).predict(words).tolist() == [nfa.accepts_input(w) for w in words]


def test_the_start_state_s_silent_moves_count():
    nfa = NFA(
        states={0, 1}, input_symbols={"x"}, transitions={0: {"": {1}}, 1: {"x": {1}}},
        initial_state=0, final_states={1},
    )  # fmt: skip
    verdict = dmmkit.check(nfa)
    assert (verdict.kind, verdict.states, verdict.minimal, verdict.minimal_states) == (
        "nfa",
        2,
        None,
        1,
    )
    assert dmmkit.minimize(nfa).accepts("")
