import re

import pytest

import dmmkit
from oracles import words_up_to

TOMITA = {
    1: lambda w: "0" not in w,
    2: lambda w: re.fullmatch("(10)*", w),
    3: lambda w: not re.search("(?<!1)1(11)*(?!1).*(?<!0)0(00)*(?!0)", w),
    4: lambda w: "000" not in w,
    5: lambda w: w.count("0") % 2 == w.count("1") % 2 == 0,
    6: lambda w: (w.count("0") - w.count("1")) % 3 == 0,
    7: lambda w: re.fullmatch("0*1*0*1*", w),
}


@pytest.mark.parametrize("number", TOMITA)
def test_tomita_languages_match_their_definitions(number):
    machine, words = dmmkit.machine(f"tomita-{number}"), words_up_to(10)
    assert machine.predict(words).tolist() == [bool(TOMITA[number](word)) for word in words]
    assert dmmkit.check(machine).minimal


def test_the_papers_functions_are_minimal():
    verdicts = [dmmkit.check(f"clouse-{n}") for n in range(3, 8)]
    assert [(v.minimal, v.states) for v in verdicts] == [
        (True, n) for n in (2048, 4096, 256, 256, 128)
    ]


def test_ten_state_has_what_the_paper_tells_of_its_machine():
    machine = dmmkit.machine("ten-state")
    path = [machine.names[state] for state in machine.path("0000100010")]
    assert (path[0], path[-1], machine.accepts("0000100010")) == ("1", "7", True)
    assert dmmkit.check(machine).minimal_states == 10
    labels = machine.predict(words_up_to(10)[-1024:])
    assert 0.45 < labels.mean() < 0.55
    by_suffix = labels.reshape(-1, 8).mean(axis=0)  # An easy target would flatter every learner.
    assert abs(by_suffix - 0.5).mean() < 0.1


@pytest.mark.parametrize("size", [1, 2, 10, 500])
def test_random_dfas_are_minimal_and_of_the_size_asked(size):
    verdict = dmmkit.check(f"random-dfa:{size}:3")
    assert (verdict.minimal, verdict.states) == (True, size)


def test_a_seed_s_machine_never_changes():
    assert dmmkit.machine("random-dfa:4:0").transitions.tolist() == [[0, 1], [1, 2], [1, 3], [1, 0]]
    assert dmmkit.machine("random-dfa:10:0") != dmmkit.machine("random-dfa:10:1")
