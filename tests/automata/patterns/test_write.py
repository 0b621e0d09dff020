import re

import pytest
from hypothesis import given, settings

import dmmkit
from dmmkit.automata.patterns.write import pattern_of
from oracles import automata, words_up_to


@settings(max_examples=80)
@given(automata(max_states=6, alphabets=("01", "a", "+ ε", "]^-")))
def test_python_matches_what_the_machine_accepts(machine):
    matches = re.compile(pattern_of(machine, "regex")).fullmatch
    words = words_up_to(5, machine.alphabet)
    assert [bool(matches(word)) for word in words] == machine.predict(words).tolist()
    assert not any(matches(f"{word}?") for word in words)


@settings(max_examples=60)
@given(automata(max_states=5))
def test_a_textbook_pattern_has_only_union_concatenation_and_star(machine):
    pattern = pattern_of(machine, "textbook")
    assert set(pattern) <= set("01abxyz+*()ε∅")
    as_python = pattern.replace("+", "|").replace("ε", "()").replace("∅", "(?!)")
    words = words_up_to(5, machine.alphabet)
    assert [bool(re.fullmatch(as_python, w)) for w in words] == machine.predict(words).tolist()


@pytest.mark.parametrize(
    "pattern",
    [
        "regex:[01]*1011",
        "regex:[01]*1[01]{7}",
        "regex:.*abc.*",
        r"regex:\w+@[^\s@]+",
        "regex:[a-z]{0,300}",
        r"regex:-?(0|[1-9][0-9]*)(\.[0-9]+)?",
        "regex:(0|1(01*0)*1)*",
        "regex:()",
        "regex:(?!)",
        "textbook:(00+11+(01+10)(00+11)*(01+10))*",
        "textbook:(a+b)*aba(a+b)*",
        "textbook:Σ*a",
        "textbook:∅",
    ],
)
def test_a_good_pattern_comes_back_as_it_was(pattern):
    syntax, _, text = pattern.partition(":")
    assert pattern_of(dmmkit.machine(pattern), syntax) == text


@pytest.mark.parametrize("syntax", ["regex", "textbook"])
def test_tomita_s_languages_are_short(syntax):
    lengths = [len(pattern_of(dmmkit.machine(f"tomita-{n}"), syntax)) for n in range(1, 8)]
    assert lengths[3] < 30 and max(lengths) < 40


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        (dmmkit.Automaton([[0]], [1], alphabet=["GET"]), "single characters"),
        (dmmkit.Automaton.mealy([[0]], [[1]]), "Only acceptors"),
        (dmmkit.Automaton([[0]], [None]), "--fill"),
        ("random-dfa:60:1", "PATTERN_LENGTH"),
    ],
)
def test_refusals(machine, message):
    with pytest.raises(dmmkit.DmmkitError, match=message):
        pattern_of(dmmkit.machine(machine), "regex")


def test_the_command_prints_the_pattern_alone(cli, tmp_path):
    assert cli("convert", "u0 u1", "--to", "regex").out == "[01]*11\n"
    assert cli("convert", "tomita-2", "--to", "textbook", "--json").json == {"pattern": "(10)*"}
    cli("convert", "tomita-1", "--to", "regex", "-o", "p.txt")
    assert (tmp_path / "p.txt").read_text() == "1*\n"
    assert dmmkit.convert("regex:a|b", to="textbook") == "a+b"
    assert cli("convert", "tomita-1").code == 2


@pytest.mark.parametrize("name", ["tomita-1", "tomita-4", "u0 ~u1", "regex:[01]*", "regex:a[^b]"])
def test_a_moore_machine_of_bits_has_its_acceptors_pattern(name):
    assert dmmkit.convert(dmmkit.as_moore(name), to="regex") == dmmkit.convert(name, to="regex")
