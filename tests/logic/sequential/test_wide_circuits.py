"""Circuits with many inputs or with enables, against a search that tries every input vector."""

import random
from itertools import product

import pytest

import dmmkit
from dmmkit.automata.minimize import minimize_with_classes
from dmmkit.logic import listing
from dmmkit.logic.sequential import explicit, invariants, spaces
from dmmkit.logic.sequential.switched import Paused, Switched, linear_model


def every_transition(circuit):
    """The reachable states, and their table, by stepping the circuit on each symbol in turn."""
    states, table, outputs = [circuit.start], [], []
    for state in states:
        targets = [circuit.step(state, symbol) for symbol in circuit.alphabet]
        states += [target for target in dict.fromkeys(targets) if target not in states]
        table.append(list(map(states.index, targets)))
        outputs.append([circuit.output(state, symbol) for symbol in circuit.alphabet])
    machine = dmmkit.Automaton.mealy(table, outputs, alphabet=circuit.alphabet)
    minimal, classes = minimize_with_classes(machine)
    return minimal, dict(zip(states, classes.tolist(), strict=True))


def assert_true(census, circuit, minimal, classes):
    assert (census.reachable, census.minimal) == (len(classes), minimal.n_states)
    assert census.definite_order == dmmkit.definiteness(minimal).order
    assert all(len(set(g)) > 1 == len(set(map(classes.get, g)) - {None}) for g in census.groups)
    assert census.unreached not in classes
    assert_can_go(census.spare, circuit, classes)


def assert_can_go(spare, circuit, classes):
    kept = [place for place, bit in enumerate(circuit.stored) if bit not in spare]
    rest = {(tuple(state[place] for place in kept), each) for state, each in classes.items()}
    assert len(rest) == len(dict(rest))


def controller(rng, n_inputs):
    """Each product reads two registers, so that a state leaves most inputs unread."""
    registers, inputs = ["p", "q", "r", "s"], [f"in_{letter}" for letter in "abcdefghij"[:n_inputs]]

    def equation():
        terms = (rng.sample(registers, rng.randint(1, 2)) + rng.sample(inputs, 2) for _ in range(3))
        return " + ".join(" & ".join(rng.choice(["", "~"]) + n for n in term) for term in terms)

    lines = [f"inputs {', '.join(inputs)}", f"y = {equation()}", f"z = {rng.choice(registers)}"]
    return dmmkit.parse("; ".join(lines + [f"{name}+ = {equation()}" for name in registers]))


def test_live_inputs_and_a_table_over_few_vectors(monkeypatch):
    monkeypatch.setattr(explicit, "_FIRST_CELLS", 0)
    for seed in range(60):
        circuit = controller(random.Random(seed), 5)
        minimal, classes = every_transition(circuit)
        assert_true(spaces.census(circuit), circuit, minimal, classes)
        assert circuit.minimal() == minimal


def test_many_inputs_stay_cubes(monkeypatch):
    monkeypatch.setattr(listing, "_WIDEST_TABLE", 4)
    for seed in range(20):
        circuit = controller(random.Random(seed), 5)
        minimal, classes = every_transition(circuit)
        assert circuit.minimal().input_bits == 5 and circuit.minimal() == minimal
        assert set(circuit.listed().names) == set(classes)
        assert dmmkit.minimize(circuit.listed()) == minimal


def test_a_lock_with_a_key_of_eighty_bits():
    key = " & ".join(f"key_{n}" for n in range(80))
    lock = dmmkit.parse(f"inputs {key.replace(' &', ',')}; y = open; open+ = {key}")
    assert (dmmkit.check(lock).minimal, dmmkit.minimize(lock).edges.size) == (True, 2 * 81)


def test_states_and_outputs_of_several_words():
    ring = "; ".join(
        f"r_{n}+ = r_{(n - 1) % 140} e + r_{n} r_{n} ~e ~r_{n - 9 if n > 8 else 70}"
        for n in range(140)
    )
    shown = "; ".join(f"y_{n} = r_{n} + r_{n + 70}" for n in range(70))
    circuit = dmmkit.parse(f"{ring}; {shown}; r_0[0] = 1")
    minimal, classes = every_transition(circuit)
    assert (len(classes), minimal.n_states) == (140, 70)
    assert_true(spaces.census(circuit), circuit, minimal, classes)


def with_enables(rng):
    registers = ["p", "q", "r", "s"]

    def parity():
        return " ^ ".join(rng.sample([*registers, "d", "1"], rng.randint(1, 3)))

    holds = rng.random() < 0.4
    lines = ["inputs d, e, c", f"y = e ({parity()}) + ~e ({parity()})"]
    for name in registers:
        otherwise = name if holds else rng.choice([name, "0", parity()])
        lines.append(f"{name}+ = {'1' if holds else '~c'} & (e ({parity()}) + ~e ({otherwise}))")
    return dmmkit.parse("; ".join([*lines, f"{rng.choice(registers)}[0] = 1"]))


def test_circuits_that_are_affine_under_each_setting_of_their_enables():
    kinds = set()
    for seed in range(150):
        circuit = with_enables(random.Random(seed))
        model, (minimal, classes) = linear_model(circuit), every_transition(circuit)
        assert_true(model.census(), circuit, minimal, classes)
        found = listing.listed(circuit, listing.linear_classes(circuit, model.observed_sums()))
        assert found.n_states == minimal.n_states
        kinds.add(type(model))
    assert kinds >= {Paused, Switched}


@pytest.mark.parametrize(
    ("feedback", "more", "states"),
    [
        ("s_38 ^ s_57 ^ d", "", 2**58),
        ("s_38 ^ s_57 ^ d", "; valid+ = e; z = valid", 2**59),
        ("s_38 ^ s_57", "; s_0[0] = 1", 2**58 - 1),
    ],
)
def test_a_scrambler_with_an_enable(feedback, more, states):
    moved = [feedback, *(f"s_{n}" for n in range(57))]
    lines = [f"s_{n}+ = e & ({new}) + ~e & s_{n}" for n, new in enumerate(moved)]
    assert dmmkit.check("; ".join([*lines, f"y = {feedback}"]) + more).minimal_states == states


def test_what_is_proved_without_a_count():
    n_spare = 0
    for seed, n_inputs in product(range(15), (2, 3)):
        circuit = controller(random.Random(seed), n_inputs)
        (minimal, classes), census = (
            every_transition(circuit),
            invariants.partial_census(circuit, ""),
        )
        assert 1 <= census.at_least <= minimal.n_states
        assert_can_go(census.spare, circuit, classes)
        n_spare += len(census.spare)
    assert n_spare
    # The bit `rare` differs from 0 on one input in 2^30, which only the solver finds.
    rare = " & ".join(f"in_{n}" for n in range(30))
    text = "y = p q + stuck + rare; p+ = a ^ p; q+ = ~a ^ ~q; stuck+ = stuck a; unread+ = p"
    circuit = dmmkit.parse(f"inputs a, {rare.replace(' &', ',')}; {text}; rare+ = {rare}")
    assert set(map(str, invariants.partial_census(circuit, "").spare)) == {"q", "stuck", "unread"}
