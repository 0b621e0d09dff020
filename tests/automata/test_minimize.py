import numpy as np
import pytest
from automata.fa.dfa import DFA
from hypothesis import given, strategies as st

import dmmkit
from dmmkit import Automaton
from dmmkit.automata import minimize as algorithm, minimize_edges
from oracles import automata, behaviours, last_output, words_up_to

ALL_KINDS = ("dfa", "moore", "mealy")


@given(automata(ALL_KINDS, max_states=6))
def test_the_minimal_machine_has_one_state_for_each_behaviour(machine):
    minimal, expected = dmmkit.minimize(machine), behaviours(machine)
    assert minimal.n_states == len(set(expected.values()))
    for word in words_up_to(5, machine.alphabet):
        assert last_output(minimal, word) == last_output(machine, word)
    verdict = dmmkit.check(machine)
    assert verdict.minimal == (minimal.n_states == machine.n_states)
    assert verdict.unreachable == machine.n_states - len(expected)
    assert (verdict.witness is None) == (minimal.n_states == len(expected))
    if verdict.witness:
        first, second = map(machine.state, verdict.witness)
        assert first != second and expected[first] == expected[second]


@given(automata(ALL_KINDS), st.randoms())
def test_renumbered_states_and_symbols_give_the_same_minimal_machine(machine, random):
    n, k = machine.transitions.shape
    old_state, old_symbol = random.sample(range(n), n), random.sample(range(k), k)
    new_state = np.argsort(old_state).astype(np.int32)
    outputs = machine.outputs[old_state]
    shuffled = machine.changed(
        transitions=new_state[machine.transitions[old_state][:, old_symbol]].copy(),
        outputs=outputs[:, old_symbol].copy() if machine.kind == "mealy" else outputs,
        start=int(new_state[machine.start]),
        alphabet=tuple(machine.alphabet[symbol] for symbol in old_symbol),
    )
    assert dmmkit.minimize(shuffled) == dmmkit.minimize(machine)


@pytest.mark.parametrize("collide", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_large_machines_agree_with_automata_lib_even_if_every_hash_collides(
    seed, collide, monkeypatch
):
    if collide:
        monkeypatch.setattr(
            algorithm, "_behaviour_hashes", lambda t, *_: np.zeros(len(t), np.uint64)
        )
    random = np.random.default_rng(seed)
    n, k = 600, 1 + seed % 3
    table = (np.arange(n)[:, None] + random.integers(0, 3, (n, k)) + (k == 1)) % n
    accepting = random.random(n) < 0.01
    peer = DFA(
        states=set(range(n)),
        input_symbols=set("012"[:k]),
        transitions={
            s: dict(zip("012", row, strict=False)) for s, row in enumerate(table.tolist())
        },
        initial_state=0,
        final_states=set(np.flatnonzero(accepting).tolist()),
    )
    assert dmmkit.minimize(Automaton(table, accepting)).n_states == len(peer.minify().states)


def test_missing_edges_keep_a_finite_language_finite():
    machine = Automaton([[1, -1], [-1, 2], [3, -1], [-1, -1]], [0, 1, 0, 1], 0, "xy", partial=True)
    minimal = dmmkit.minimize(machine)
    assert minimal.n_states == 5
    assert [word for word in words_up_to(6, "xy") if minimal.accepts(word)] == ["x", "xyx"]
    verdict = dmmkit.check(machine)
    assert (verdict.states, verdict.minimal, verdict.minimal_states) == (4, True, 5)
    assert "dead" in str(verdict)


def test_useless_states_merge_with_the_added_dead_state():
    machine = Automaton(
        [[1, 2], [-1, -1], [3, -1], [-1, 2]], [0, 1, 0, 0], 0, "xy", names="abcd", partial=True
    )
    assert dmmkit.merged_states(machine) == [["a"], ["b"], ["c", "d", "dead"]]
    assert dmmkit.check(machine).witness == ("c", "d")


def test_an_empty_alphabet_leaves_one_state():
    verdict = dmmkit.check(Automaton(np.zeros((2, 0), int), [False, True]))
    assert (verdict.minimal_states, verdict.unreachable, verdict.definite_order) == (1, 1, 0)


@pytest.mark.parametrize("n_output_columns", [1, 3])
def test_refining_a_few_shared_groups_agrees_with_moores_algorithm(n_output_columns, monkeypatch):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        table = rng.choice(np.array([0, 1, 2, 3, 8, 9], np.int32), (20, 3))
        outputs = (rng.random((20, n_output_columns)) < 0.3).astype(np.int32)
        table[:8, 1:] = rng.integers(2, size=(8, 1)) * 8
        expected = np.zeros(20, int)
        for _ in range(20):
            rows = map(tuple, np.column_stack([expected, outputs, expected[table]]).tolist())
            numbers = {}
            expected = np.array([numbers.setdefault(row, len(numbers)) for row in rows])
        groups = np.maximum(expected, 2)  # The hashes of the first three classes collide.
        monkeypatch.setattr(algorithm, "_behaviour_hashes", lambda *_, g=groups: g.astype("u8"))
        classes, n_classes = algorithm.equivalence_classes(table, outputs)
        assert (classes.tolist(), n_classes) == (expected.tolist(), len(numbers))


@pytest.mark.parametrize("length", [0, 3])
def test_edges_minimize_as_a_table_does_however_little_the_hashes_tell(length, monkeypatch):
    monkeypatch.setattr(minimize_edges, "_HASHED_LENGTH", length)
    for seed in range(100):
        rng = np.random.default_rng(seed)
        near = np.minimum(np.arange(40)[:, None] + rng.integers(0, 4, (40, 3)), 39)
        table = np.where(rng.random((40, 3)) < 0.3, -1, near)
        machine = Automaton(table, rng.random(40) < 0.08, partial=True)
        assert minimize_edges.merged(machine)[0] == dmmkit.minimize(machine)


@pytest.mark.parametrize(("tail", "period"), [(0, 987), (300, 89), (1000, 1)])
def test_a_long_loop_on_one_symbol_shrinks_to_its_period(tail, period):
    shorter, word = "0", "01"
    while len(word) < period:  # A Fibonacci word, which repeats no shorter one.
        shorter, word = word, word + shorter
    cycle = [digit == "1" for digit in word[:period]]
    accepting = [not cycle[-1]] * tail + 5 * cycle
    table = [[state + 1] for state in range(len(accepting) - 1)] + [[tail]]
    assert dmmkit.minimize(Automaton(table, accepting)).n_states == tail + period
