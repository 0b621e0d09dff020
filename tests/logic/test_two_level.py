import random
from functools import cache
from itertools import product

import pytest

import dmmkit


def rows_of(cube):
    choices = ["01" if digit == "-" else digit for digit in cube]
    return frozenset(int("".join(row), 2) for row in product(*choices))


def least_size(ones, free, width):
    """Terms and literals, by trying every implicant that covers the first row left."""
    cubes = [(rows_of(c), width - c.count("-")) for c in product("01-", repeat=width)]
    cubes = [cube for cube in cubes if cube[0] <= ones | free]

    @cache
    def best(left):
        if not left:
            return 0, 0
        ways = [(best(left - rows), size) for rows, size in cubes if min(left) in rows]
        return min((terms + 1, literals + size) for (terms, literals), size in ways)

    return best(frozenset(ones))


def random_rows(seed, width):
    rng = random.Random(seed)
    values = rng.choices("01-", [3, rng.choice([2, 3, 6]), seed % 2], k=2**width)
    return [{row for row, value in enumerate(values) if value == each} for each in "01-"]


def listing(ones, free, width):
    names = ",".join("ABCDEFGHIJ"[:width])
    return f"F({names}) = m({','.join(map(str, ones))}) + d({','.join(map(str, free))})"


@pytest.mark.parametrize("form", ["sop", "pos"])
def test_shortest_forms_agree_with_brute_force(form):
    for seed in range(240):
        width = 5 if seed < 20 else 4
        zeros, ones, free = random_rows(seed, width)
        found = dmmkit.formula(listing(ones, free, width), form=form)
        assert found.exact
        assert (found.terms, found.literals) == least_size(
            ones if form == "sop" else zeros, free, width
        )
        back = dmmkit.parse(f"F({','.join('ABCDE'[:width])}) = {found.formula}")
        assert (
            ones
            <= {int(row, 2) for row in back.alphabet if back.answer([row]) == "1"}
            <= ones | free
        )


def test_the_default_formula_is_never_the_longer():
    for seed in range(0, 200, 2):
        _, ones, _ = random_rows(seed, 4)
        function = dmmkit.MappingFunction.from_truth_table([row in ones for row in range(16)])
        assert dmmkit.formula(function).literals <= least_size(ones, set(), 4)[1]


def test_a_chart_with_no_essential_prime():
    nine_sym = [row for row in range(512) if 3 <= row.bit_count() <= 6]
    found = dmmkit.formula(listing(nine_sym, [], 9), form="sop")
    assert (found.terms, found.literals, found.exact) == (84, 504, True)


@pytest.mark.parametrize("limit", ["CHART_STEPS", "PRIMES"])
def test_past_a_limit_the_form_is_right_but_not_exact(limit, monkeypatch, cli):
    monkeypatch.setenv(f"DMMKIT_MAX_{limit}", "3")
    text = "F(A,B,C) = m(1,2,3,4,5,6)"
    found = cli("formula", text, "--form", "sop", "--json").json
    assert found["exact"] is False
    assert dmmkit.compare(text, found["formula"]).equivalent
    assert cli("check", "AB' + BC' + CA'").code == 3


def test_many_inputs_with_few_terms():
    text = " + ".join(f"x{n} x{n + 1} + x{n} x{n + 1} x{(n + 7) % 60}" for n in range(0, 60, 2))
    found = dmmkit.formula(text, form="sop")
    assert (found.terms, found.literals, found.exact) == (30, 60, True)


def test_every_output_of_a_table_in_its_own_names(cli, tmp_path):
    (tmp_path / "t.pla").write_text(".i 2\n.o 2\n.ilb x1 en\n.ob p q\n11 11\n10 1-\n01 01\n.e\n")
    found = cli("formula", "t.pla", "--form", "sop", "--json").json
    assert [(each["name"], each["formula"]) for each in found["outputs"]] == [
        ("p", "x1"),
        ("q", "en"),
    ]
    assert cli("compare", "t.pla", found["formula"]).code == 0
    assert cli("formula", "t.pla", "--output", 1, "--form", "pos", "--json").json["formula"] == "en"
    assert "--output" in cli("check", "t.pla").err


def test_a_formula_uses_the_dont_cares(tmp_path):
    (tmp_path / "t.pla").write_text(".i 3\n.o 1\n011 1\n1-- -\n001 -\n.e\n")
    found = dmmkit.formula(tmp_path / "t.pla")
    assert (found.formula, found.depth) == ("u0", 1)
    assert dmmkit.formula(tmp_path / "t.pla", fill=0).literals == 3


@pytest.mark.parametrize(
    ("text", "terms", "literals", "shortest"),
    [
        ("AB + A'C + BC", ["B C"], [], "A B + ~A C"),
        ("A + A'B + ABC", ["A B C"], ["~A"], "A + B"),
        ("AB + AB", ["A B"], [], "A B"),
        ("(A + B)(A' + C)(B + C)", ["B + C"], [], "(~A + C) (A + B)"),
        ("A(B + B'C)", [], ["~B"], "A (B + C)"),
        ("AB' + A'B + BC' + B'C", [], [], None),
    ],
)
def test_check_names_what_is_redundant(cli, text, terms, literals, shortest):
    outcome = cli("check", text, "--json")
    found = outcome.json
    assert (outcome.code, found["minimal"], found["redundant_terms"]) == (1, False, terms)
    assert [each["literal"] for each in found["redundant_literals"]] == literals
    assert found["formula"] == shortest or found["minimal_terms"] == 3
    assert cli("check", found["formula"]).code == 0
    assert all(part in cli("check", text).out for part in terms + literals)


def test_check_agrees_with_brute_force():
    verdicts = set()
    for seed in range(200):
        rng = random.Random(seed)
        cubes = ["".join(rng.choices("01-", k=4)) for _ in range(rng.randint(2, 4))]
        if "----" in cubes:
            continue
        terms = [
            "".join(n + "'" * (d == "0") for n, d in zip("ABCD", c, strict=True) if d != "-")
            for c in cubes
        ]
        size = len(cubes), sum(4 - cube.count("-") for cube in cubes)
        ones = frozenset().union(*map(rows_of, cubes))
        verdict = dmmkit.check(" + ".join(terms))
        assert verdict.minimal == (size == least_size(ones, set(), 4))
        smaller = [cubes[:n] + cubes[n + 1 :] for n in range(len(cubes))] + [
            [*cubes[:n], cube[:at] + "-" + cube[at + 1 :], *cubes[n + 1 :]]
            for n, cube in enumerate(cubes)
            for at in range(4)
            if cube[at] != "-"
        ]
        found = verdict.to_json()
        assert bool(found["redundant_terms"] or found["redundant_literals"]) == any(
            frozenset().union(*map(rows_of, each)) == ones for each in smaller
        )
        verdicts.add(verdict.minimal)
    assert verdicts == {True, False}
