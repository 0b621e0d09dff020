import random

import pytest

import dmmkit
from circuits import random_circuit

ADDER = "s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)"
SCRAMBLER = "y[k] = u[k] ^ y[k-39] ^ y[k-58]"
CANCELLING = "y[k] = u[k] ^ u[k-200] ^ y[k-100]"
CRC_TAPS = (1, 2, 4, 5, 7, 8, 10, 11, 12, 16, 22, 23, 26)
CRC_32 = "y = c31; c0+ = c31 ^ d; " + "; ".join(
    f"c{n}+ = c{n - 1}" + " ^ c31 ^ d" * (n in CRC_TAPS) for n in range(1, 32)
)


@pytest.mark.parametrize(
    ("text", "states", "minimal_states"),
    [
        (ADDER, 2, 2),
        ("a0 ^ b0 ^ a1 b1", 4, 2),
        ("y1 = u0 ^ u1 ^ u2; y2 = u0 ^ u2", 4, 4),
        (SCRAMBLER, 2**58, 2**58),
        (CANCELLING, 2**300, 2**100),
        (CRC_32, 2**32, 2**32),
        ("y = u ^ p; p+ = p[k-27] ^ p[k-30]; p[0] = 1", 2**31, 2**31 - 1),
        ("y[k] = u[k] u[k-2] ^ y[k-50]", 2**52, 2**52),
        ("y = b " + " ".join(f"a[k-{n}]" for n in range(1, 40)), 2**39, 40),
    ],
    ids=range(9),
)
def test_sizes(cli, text, states, minimal_states):
    outcome = cli("check", text, "--json")
    assert (outcome.json["states"], outcome.json["minimal_states"]) == (states, minimal_states)
    assert outcome.code == (states != minimal_states)
    assert cli("check", text).out.startswith("Read as a circuit")
    if minimal_states < 100:
        assert dmmkit.minimize(text).n_states == minimal_states


def test_spare_registers_and_the_witness():
    verdict = dmmkit.check(CANCELLING)
    assert verdict.spare_registers == [f"u[k-{n}]" for n in range(101, 201)] + [
        f"y[k-{n}]" for n in range(1, 101)
    ]
    assert (verdict.definite_order, dmmkit.definiteness(CANCELLING).order) == (100, 100)
    assert dmmkit.separating_word(CANCELLING, *verdict.witness) is None
    assert dmmkit.check("y = p u; p+ = u ^ q; q+ = p ^ u; r+ = r ^ u").spare_registers == ["q", "r"]


def test_a_verdict_needs_no_factoring():
    verdict = dmmkit.check("y = y[k-128] ^ y[k-3]; y[-1]=1")
    assert (verdict.minimal, verdict.minimal_states, verdict.exact) == (False, None, False)
    assert "Not minimal" in str(verdict) and "prime factors" in verdict.to_json()["reason"]


def test_more_outputs_than_one_number_holds(monkeypatch):
    copies = "; ".join(f"o{n} = {'q' if n == 19 else 'e'}" for n in range(20))
    monkeypatch.setenv("DMMKIT_MAX_BDD_WORK", "0")
    assert dmmkit.check(f"p+ = e; q+ = p e; r+ = q; {copies}").minimal_states == 3


def test_what_cannot_be_listed_is_refused_and_what_cannot_be_counted_is_undecided(monkeypatch):
    with pytest.raises(dmmkit.LimitError, match=r"2\^58 states"):
        dmmkit.minimize(SCRAMBLER)
    monkeypatch.setenv("DMMKIT_MAX_PAIR_NODES", "20000")
    monkeypatch.setenv("DMMKIT_MAX_TRANSITIONS", "20000")
    verdict = dmmkit.check("y[k] = u[k] ^ y[k-39] y[k-58]")
    assert (verdict.minimal, verdict.exact) == (None, False) and "PAIR_NODES" in verdict.reason


@pytest.mark.parametrize(
    ("first", "second", "length"),
    [
        (CANCELLING, "u0 ^ u100", None),
        ("u0 ^ u101", CANCELLING, 101),
        (SCRAMBLER, "regex:(0|1)*1", 40),
        ("y[k] = u[k] ^ y[k-39] y[k-58]", "y[k] = u[k] ^ y[k-39] y[k-57]", 58),
        (ADDER, "sum = x ^ z ^ q; q+ = maj(x, z, q)", None),
        (ADDER, "a0 ^ b0 ^ a1 b1", 3),
        ("inputs b, a; y = a b[k-1]", "a0 b1", None),
        ("a0 + a0 b0", "a0", None),
        ("AB + A'C + BC", "ab + a'c", None),
        ("AB + C", "AB + D", 1),
        ("xy + xy'", "x", None),
        ("AB + ABC", "AB", None),
        ("A + A'", "1", None),
        ("x1 x2", "F(x1,x2) = m(3)", None),
        ("F(A,B,C) = m(0,2,5) + d(1)", "A'C' + B'C", None),
        ("F(C,B,A) = m(4) + d(6)", "A'C", None),
        ("F(A,B,C) = m(0,2,5) + d(1)", "A'C' + C", 1),
    ],
)
def test_compare(first, second, length):
    for pair in ((first, second), (second, first)):
        found = dmmkit.compare(*pair)
        word = found.counterexample
        assert (word and len(word)) == length
        assert word is None or found.first.answer(word) != found.second.answer(word)
        assert ("They differ" in str(found)) == (not found.to_json()["equivalent"])


def test_ports_that_do_not_match():
    with pytest.raises(dmmkit.MachineError, match="as many"):
        dmmkit.compare(ADDER, "t = a ^ b; c = a b")
    with pytest.raises(dmmkit.MachineError, match="same names"):
        dmmkit.compare(ADDER, SCRAMBLER)


def test_a_circuit_against_its_own_table_and_another_s():
    for seed in range(40):
        rng = random.Random(seed)
        plain = random_circuit(rng)
        other = random_circuit(rng, like=plain)
        assert dmmkit.minimize(plain.text).n_states == len(set(plain.classes().values()))
        word = dmmkit.compare(dmmkit.minimize(other.text), plain.text).counterexample
        assert (word and len(word)) == plain.first_difference(other)


def test_machines_of_finite_memory_come_back_as_equations():
    found = 0
    for seed in range(120):
        rng = random.Random(seed)
        plain = random_circuit(rng)
        machine = dmmkit.minimize(plain.text)
        assert dmmkit.compare(dmmkit.formula(plain.text).function, machine).equivalent
        if dmmkit.definiteness(machine).order is not None or machine.n_states > 32:
            continue
        if dmmkit.finite_memory_order(machine) is None:
            with pytest.raises(dmmkit.MachineError, match="finite memory"):
                dmmkit.formula(machine)
            continue
        back = dmmkit.parse(dmmkit.formula(machine).formula)
        word = rng.choices(plain.symbols, k=60)
        assert not back.registers and back.run(word) == plain.run(word)
        assert dmmkit.minimize(back) == machine
        found += 1
    assert found > 20


@pytest.mark.parametrize(
    "text", ["y[k] = u[k] u[k-2] ^ y[k-5]", "y[k] = u[k] ^ u[k-2] ^ y[k-3] ^ y[k-7]"]
)
def test_equations_come_back_as_short_as_they_were(text):
    assert dmmkit.formula(dmmkit.minimize(text)).literals == text.count("[") - 1


def test_an_acceptor_with_a_start_that_never_recurs():
    found = dmmkit.formula("regex:10*")
    assert "empty string" in str(found)
    assert dmmkit.compare(found.formula, "regex:10*").equivalent
