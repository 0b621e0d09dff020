from pathlib import Path

import pytest
from hypothesis import given

import dmmkit
from dmmkit import Automaton
from oracles import automata, end_state, last_output, words_up_to

ADDER = "s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)"


@given(automata(kinds=("dfa", "moore", "mealy")))
def test_traces_follow_the_table(machine):
    word = "".join(machine.alphabet) * 2
    (row,) = dmmkit.run(machine, word).to_json()
    prefixes = [word[:n] for n in range(len(word) + 1)]
    assert row["word"] == list(word)
    assert row["states"] == [f"q{end_state(machine, prefix)}" for prefix in prefixes]
    if machine.kind == "dfa":
        assert row["accepted"] == (last_output(machine, word) == "1")
    else:
        assert row["outputs"] == [last_output(machine, prefix) for prefix in prefixes[1:]]


@given(automata(max_states=4, alphabets=("01", "a")))
def test_the_language_is_what_trying_every_word_finds(machine):
    accepted = [w for w in words_up_to(8, machine.alphabet) if last_output(machine, w) == "1"]
    language = dmmkit.run(machine, count=12, max_length=8)
    assert language.words == accepted[:12]
    for length in range(9):
        assert language.by_length.get(length, 0) == sum(len(w) == length for w in accepted)
    # With n states, a word of n symbols or more can be pumped, and one under 2n then exists.
    assert language.finite == all(len(word) < machine.n_states for word in accepted)
    assert language.total == (len(accepted) if language.finite else None)


def test_a_circuit_has_a_row_for_each_signal(cli):
    assert cli("run", ADDER, "11 01,00").out.splitlines() == [
        '"11 01 00" gives "001".',
        "  a  1  0  0",
        "  b  1  1  0",
        "  c  0  1  1  0",
        "  s  0  0  1",
    ]


def test_a_pattern_answers_for_any_text(cli):
    rows = cli("run", "regex:.*1", "a1", "", "1 ", "ε", "--json").json
    assert [row["accepted"] for row in rows] == [True, False, False, False]
    assert dmmkit.run("textbook:(a+b)*", "a b", "c").to_json()[0]["word"] == ["a", "b"]
    assert cli("run", "regex:.*1", "a1", "--alphabet", "0,1").code == 2
    assert "not in the alphabet" in cli("run", "tomita-1", "12").err


def test_choices_and_dont_cares_are_shown():
    automata_lib = pytest.importorskip("automata.fa.nfa")
    edges = {"p": {"a": {"p", "q"}}, "q": {}}
    nfa = automata_lib.NFA(
        states=set("pq"),
        input_symbols={"a"},
        transitions=edges,
        initial_state="p",
        final_states={"q"},
    )
    assert dmmkit.run(nfa, "a")[0].states == ["{p}", "{p,q}"]
    mealy = Automaton.mealy([[0, 0]], [["tea", None]], alphabet=["coin", "kick"])
    assert dmmkit.run(mealy, "coin kick")[0].outputs == ["tea", None]
    assert dmmkit.run(Automaton([[0]], [None]), "0")[0].accepted is None


def test_long_shortest_words_and_classes():
    language = dmmkit.run("regex:(a{1500})+", count=2)
    assert list(map(len, language.words)) == [1500, 3000] and not language.finite
    assert dmmkit.run("regex:a.").total == 0x110000 - 1
    assert "empty" in str(dmmkit.run("textbook:∅"))
    with pytest.raises(dmmkit.UsageError, match="Give a WORD"):
        dmmkit.run(ADDER)


def test_symbols_of_one_length_need_nothing_between_them(cli):
    adder = "s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)"
    assert dmmkit.run(adder, "110100")[0].word == ("11", "01", "00")
    assert "each is 2 bits" in cli("run", adder, "110").err


def test_a_next_state_that_is_left_open_has_no_name(cli):
    Path("open.csv").write_text("state,0,1\nA,A/0,B/0\nB,A/0,-/1\n")
    assert cli("run", "open.csv", "110", "--json").json[0]["states"] == ["A", "B", None, None]
