from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import dmmkit
from dmmkit import Automaton
from oracles import automata, end_state, functions, last_output

MACHINES = st.one_of(
    automata(("dfa", "moore", "mealy"), max_states=5),
    functions().map(lambda pair: dmmkit.de_bruijn(pair[0])),
    functions().map(lambda pair: dmmkit.as_mealy(pair[0])),
)


def steps_until_no_pair_is_apart(machine, same_outputs):
    pairs, seen = frozenset(combinations(range(machine.n_states), 2)), []
    while pairs and pairs not in seen:
        seen.append(pairs)
        after = (
            (end_state(machine, symbol, p), end_state(machine, symbol, q))
            for p, q in pairs
            for symbol in machine.alphabet
            if not same_outputs
            or last_output(machine, symbol, p) == last_output(machine, symbol, q)
        )
        pairs = frozenset((min(pair), max(pair)) for pair in after if pair[0] != pair[1])
    return None if pairs else len(seen)


@settings(max_examples=300)
@given(MACHINES)
def test_both_orders_agree_with_a_table_of_pairs(machine):
    minimal = dmmkit.minimize(machine)
    found = dmmkit.definiteness(minimal)
    assert found.order == dmmkit.check(machine).definite_order
    assert found.order == steps_until_no_pair_is_apart(minimal, same_outputs=False)
    assert dmmkit.finite_memory_order(machine) == steps_until_no_pair_is_apart(
        minimal, same_outputs=True
    )
    if found.order is None:
        states = list(map(minimal.state, found.states))
        assert found.loop and states[0] != states[1]
        assert [end_state(minimal, found.loop, state) for state in states] == states
        assert dmmkit.separating_word(machine, *dmmkit.definiteness(machine).states) is not None


def test_the_papers_example_is_not_definite():
    found = dmmkit.definiteness("regex:10*")
    assert (found.order, found.loop) == (None, "0")


def test_a_loop_that_needs_both_symbols():
    # Either symbol alone, repeated, ends in the dead state from anywhere.
    assert dmmkit.definiteness("tomita-2").loop in ("01", "10")


def test_a_long_counter_takes_one_round_for_each_state():
    n = 50_000
    table = np.stack([np.zeros(n, int), np.minimum(np.arange(n) + 1, n - 1)], axis=1)
    assert dmmkit.definiteness(Automaton(table, np.arange(n) == n - 1)).order == n - 1


def test_outputs_can_fix_a_state_that_inputs_do_not():
    assert dmmkit.definiteness(parity := Automaton([[0, 1], [1, 0]], [0, 1])).order is None
    assert dmmkit.check(parity, finite_memory=True).to_json()["finite_memory_order"] == 1
    with pytest.raises(dmmkit.LimitError, match="PAIRS"):
        dmmkit.finite_memory_order("u15 ^ u0")
