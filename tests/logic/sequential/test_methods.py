"""Each method by itself against brute force, since small circuits would only ever meet one."""

import random
from itertools import islice, product

import pytest

import dmmkit
from circuits import random_circuit
from dmmkit.automata.minimize import minimize
from dmmkit.logic import listing
from dmmkit.logic.sequential import equivalence, reached
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.explicit import Explicit
from dmmkit.logic.sequential.miter import miter
from dmmkit.logic.sequential.period import period
from dmmkit.logic.sequential.search import Search
from dmmkit.logic.sequential.symbolic import Symbolic, counts_of_ones

METHODS = {
    "affine": lambda circuit: Affine.of(circuit, {}),
    "symbolic": lambda circuit: Symbolic(circuit, 1 / 32),
    "searched": lambda circuit: Explicit(circuit, Search(circuit).run()),
    "tabulated": lambda circuit: Explicit(circuit, reached.tabulated(circuit)),
}


def state(name):
    return tuple(map(int, name))


@pytest.mark.parametrize("method", METHODS)
def test_census(method):
    for seed in range(300):
        plain = random_circuit(random.Random(seed), affine=method == "affine")
        circuit, classes = dmmkit.parse(plain.text), plain.classes()
        assert list(circuit.stored) == plain.bits
        if not circuit.stored or len(classes) > 64:
            continue
        census = METHODS[method](circuit).census()
        assert (census.reachable, census.minimal) == (len(classes), len(set(classes.values())))
        assert census.definite_order == plain.definite_order()
        for group in census.groups:
            assert len(set(group)) > 1 == len({classes[state(name)] for name in group})
        assert census.unreached is None or state(census.unreached) not in classes
        if method != "affine":  # Which may have no example where a part runs by itself.
            assert bool(census.groups) == (census.minimal < census.reachable)
            assert bool(census.unreached) == (census.reachable < circuit.n_states)

        def suffice(bits, classes=classes, plain=plain):
            seen = {}
            places = [plain.bits.index(bit) for bit in bits]
            return all(
                seen.setdefault(tuple(s[p] for p in places), c) == c for s, c in classes.items()
            )

        kept = set(plain.bits) - census.spare
        assert suffice(kept)
        assert method == "affine" or not any(suffice(kept - {bit}) for bit in kept)


def test_a_table_of_all_codes_in_several_batches(monkeypatch):
    monkeypatch.setattr(reached, "CASES_AT_ONCE", 8)
    for seed in range(40):
        circuit = dmmkit.parse(random_circuit(random.Random(seed)).text)
        if circuit.stored:
            assert METHODS["tabulated"](circuit).minimal() == minimize(circuit.listed())


def test_only_affine_circuits_are_taken_for_such():
    assert Affine.of(dmmkit.parse("y[k] = u[k] y[k-1]' + u[k]' y[k-1]"), {})
    rare = " ".join(f"u[k-{n}]" for n in range(60))
    assert Affine.of(dmmkit.parse(f"y[k] = y[k-1] ^ {rare}"), {}) is None


@pytest.mark.parametrize("affine", [False, True])
def test_listing_one_state_of_each_class(affine):
    for seed in range(60):
        plain = random_circuit(random.Random(seed), affine)
        circuit, size = dmmkit.parse(plain.text), len(set(plain.classes().values()))
        if circuit.stored:
            if affine:
                classes = listing.linear_classes(circuit, Affine.of(circuit, {}).observed_sums())
            else:
                classes = METHODS["symbolic"](circuit).classes
            found = listing.listed(circuit, classes)
            assert found.n_states == size
            assert minimize(found) == minimize(circuit.listed())


@pytest.mark.parametrize("method", ["affine", "symbolic", "search", "unrolled", "chosen"])
def test_shortest_counterexamples(method):
    outcomes = set()
    for seed in range(200):
        rng = random.Random(seed)
        first = random_circuit(rng, affine=method == "affine")
        second = random_circuit(rng, affine=method == "affine", like=first)
        pair = dmmkit.parse(first.text), dmmkit.parse(second.text)
        both, length = miter(*pair, share_outputs=True), first.first_difference(second)
        if method == "unrolled" and length is None:
            continue
        word = {
            "affine": lambda: Affine.of(both, {}).first_one(),  # noqa: B023
            "search": lambda: Search(both).first_one(),  # noqa: B023
            "symbolic": lambda: Symbolic(both, 1 / 32).first_one(),  # noqa: B023
            "unrolled": lambda: equivalence.unrolled(both),  # noqa: B023
            "chosen": lambda: equivalence.counterexample(*pair).symbols,  # noqa: B023
        }[method]()
        assert (word and len(word)) == length
        assert word is None or first.run(word)[-1] != second.run(word)[-1]
        outcomes.add(length)
    assert len(outcomes) > 3


def test_differing_words_are_counted():
    for seed in range(40):
        rng = random.Random(seed)
        first = random_circuit(rng)
        second = random_circuit(rng, like=first)
        both = miter(dmmkit.parse(first.text), dmmkit.parse(second.text), share_outputs=False)
        assert list(islice(counts_of_ones(both, 1 / 32), 5)) == [
            sum(first.run(w)[-1:] != second.run(w)[-1:] for w in product(first.symbols, repeat=n))
            for n in range(5)
        ]


def test_periods():
    for modulus in range(3, 2**9, 2):
        power, steps = 1, 0
        while not steps or power != 1:
            power, steps = min(power << 1, power << 1 ^ modulus), steps + 1
        assert period(modulus) == steps
    assert period(1 << 31 | 1 << 28 | 1) == 2**31 - 1
