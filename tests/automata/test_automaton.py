import copy
import pickle

import numpy as np
import pytest
from hypothesis import given

import dmmkit
from dmmkit import Automaton
from oracles import automata, last_output, words_up_to


@given(automata())
def test_accepts_and_predict_follow_the_table(machine):
    words = words_up_to(4, machine.alphabet)
    expected = [last_output(machine, word) == "1" for word in words]
    assert [machine.accepts(word) for word in words] == expected
    assert machine.predict(words).tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 2], [0, 0]], [True, False]), r"transitions\[0, 1\] is 2"),
        (([[0, -1]], [True]), "is -1"),
        (([[0, 2**32]], [True]), "4294967296"),
        (([[0.0, 0.0]], [True]), "whole numbers"),
        (([[0, 0], [0]], [True, True]), "differ in length"),
        (([], []), "a row for each state"),
        (([[0, 0]], [True, False]), "one entry for each state"),
        (([[0, 0]] * 3, [0, 1, 2]), "mask"),
        (([[0, 0]], {0}), "mask"),
        (([[0, 0]], [True], 1), "start"),
        (([[0, 0]], [True], 0, "abc"), "2 columns for 3 symbols"),
        (([[0, 0]], [True], 0, "aa"), "repeats"),
    ],
)
def test_a_malformed_table_is_refused(arguments, message):
    with pytest.raises(dmmkit.MachineError, match=message):
        Automaton(*arguments)


def test_a_machine_cannot_be_changed_even_through_the_array_it_was_given():
    table = np.array([[0, 1], [1, 0]], np.int32)
    machine = Automaton(table, [False, True])
    table[:] = 99
    assert machine.accepts("1")
    with pytest.raises(ValueError, match="read-only"):
        machine.transitions[0, 0] = 99
    with pytest.raises(AttributeError):
        machine.start = 99


def test_long_symbols_make_words_tuples():
    door = Automaton([[1, 0], [1, 0]], [False, True], alphabet=("open", "shut"))
    assert door.accepts(["shut", "open"])
    assert dmmkit.compare(door, dmmkit.complement(door)).counterexample == ()
    with pytest.raises(dmmkit.SampleError, match="list of symbols"):
        door.accepts("open")


def test_a_long_chain_needs_no_recursion():
    chain = Automaton(
        [[state + 1] for state in range(3000)] + [[-1]],
        np.arange(3001) == 3000,
        0,
        "x",
        partial=True,
    )
    assert dmmkit.minimize(chain).n_states == 3002
    assert pickle.loads(pickle.dumps(chain)) == copy.deepcopy(chain) == chain
    assert dmmkit.compare(chain, Automaton([[0]], [False], 0, "x")).counterexample == "x" * 3000


def test_gaps_in_a_mealy_machine_are_named():
    partial = Automaton.mealy([[0, -1]], [["a", "b"]], names=["idle"], partial=True)
    assert partial.run("00") == ["a", "a"]
    with pytest.raises(dmmkit.MachineError, match="'idle' has no transition on '1'"):
        dmmkit.definiteness(partial)
    with pytest.raises(dmmkit.MachineError, match="don't-care output on '1'"):
        dmmkit.definiteness(Automaton.mealy([[0, 0]], [["01", "1-"]]))
    assert dmmkit.check(Automaton.mealy([[0, 0]], [["-1", "1"]])).minimal


def test_every_state_gets_a_name_of_its_own():
    partial = Automaton([[1, -1], [0, 0]], [True, False], partial=True)
    assert partial.named(["dead", "b"]).names == ("dead", "b", "dead_")
    assert partial.named("abc").names == ("a", "b", "c")
    for names in ([], ["a"], ["a", "a"], "abcd"):
        with pytest.raises(dmmkit.MachineError, match="2 different names"):
            partial.named(names)


def test_a_start_is_a_name_or_a_position_everywhere():
    table, accepting, names = [[0, 0], [1, 1]], [True, False], ["1", "0"]
    given = Automaton(table, accepting, names=names)
    dmmkit.save(given, "m.json")
    for start, position in (("0", 1), (0, 0), ("1", 0), (1, 1)):
        assert Automaton(table, accepting, start, names=names).start == position
        for spec in (given, "m.json"):
            assert dmmkit.machine(spec, start=start).start == position


def test_default_names_are_searched_only_between_the_given_positions():
    names = Automaton([[1], [2], [0]], [True, False, False]).names
    assert names.index("q1", 1, 2) == names.index("q1", -2) == 1
    for bounds in [(2,), (0, 1)]:
        with pytest.raises(ValueError, match="q1"):
            names.index("q1", *bounds)
