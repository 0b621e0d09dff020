"""Excitation equations, equations of flip-flops as input, NAND and NOR forms, and prime charts."""

import json
import random
import re
from itertools import product

import pytest

import dmmkit
from dmmkit.errors import UsageError

CLOCKED = {
    "d": lambda q, d: d,
    "t": lambda q, t: q ^ t,
    "jk": lambda q, j, k: 1 - q if j and k else (j or (q and not k)),
    "sr": lambda q, s, r: None if s and r else (s or (q and not r)),
}


def value(expression, signals):
    if expression.operator in ("tap", "constant"):
        return signals[expression.name] if expression.name else expression.value
    values = [value(each, signals) for each in expression.operands]
    return int({"and": all, "or": any, "not": lambda v: not v[0]}[expression.operator](values))


def random_table(rng, is_moore):
    states, symbols = "ABCDEF"[: rng.randint(2, 6)], rng.choice([["0", "1"], ["a", "b", "c"]])
    outputs = rng.choice([["0", "1"], ["00", "01", "11"], ["red", "amber", "green"]])
    lines = [",".join(["state", *symbols, *["output"] * is_moore])]
    for state in states:
        cells = [
            rng.choice(states) + ("" if is_moore else f"/{rng.choice(outputs)}") for _ in symbols
        ]
        mark = "->" if state == "B" else ""
        lines.append(",".join([mark + state, *cells, *[rng.choice(outputs)] * is_moore]))
    return "\n".join(lines)


@pytest.mark.parametrize("kind", CLOCKED)
def test_clocked_flip_flops_follow_the_machine(kind, tmp_path):
    rng = random.Random(kind)
    for case in range(12):
        (path := tmp_path / "m.csv").write_text(random_table(rng, is_moore=case % 2))
        machine = dmmkit.machine(path)
        chosen = dict(
            zip(machine.names, (f"{n:03b}" for n in rng.sample(range(8), 6)), strict=False)
        )
        encoding = rng.choice([None, "gray", "one-hot", chosen])
        form = rng.choice(["sop", "pos", "nand", "nor"])
        found = dmmkit.formula(machine, flip_flops=kind, encoding=encoding, form=form)
        codes, circuit = found.codes, found.function
        assert encoding is not chosen or codes["states"] == chosen
        assert dmmkit.compare(found.formula, circuit).equivalent
        if codes.keys() == {"states"}:
            assert dmmkit.compare(machine, found.formula).equivalent
        assert circuit.start == codes["states"]["B"]
        for name, symbol in product(machine.names, machine.alphabet):
            state, bits = machine.state(name), codes.get("inputs", {}).get(symbol, symbol)
            given = map(int, codes["states"][name] + bits)
            signals = dict(zip([*circuit.registers, *circuit.inputs], given, strict=True))
            values = [value(each, signals) for each in found.expressions.values()]
            pins = iter(values)
            after = [
                CLOCKED[kind](signals[q], *(next(pins) for _ in kind)) for q in circuit.registers
            ]
            assert after == [*map(int, codes["states"][machine.name(machine.step(state, symbol))])]
            output = machine.output(state) if case % 2 else machine.output(state, symbol)
            assert "".join(map(str, pins)) == codes.get("outputs", {}).get(output, output)
            assert circuit.step(codes["states"][name], bits) == "".join(str(int(q)) for q in after)


@pytest.mark.parametrize(
    "text",
    [
        "s = a ^ b ^ c; c+ = maj(a, b, c); c[0] = 1",
        "y = u ^ y[k-3]",
        "outputs Q1, Q0; Q1+ = Q1 ^ Q0; Q0+ = ~Q0",
        "inputs J0, Q0; y = carry Q0; carry+ = J0 ^ carry",
        "y = x; q+ = x",
    ],
)
@pytest.mark.parametrize(("kind", "encoding"), [("jk", None), ("t", None), ("sr", "gray")])
def test_a_circuit_keeps_its_behaviour(text, kind, encoding):
    found = dmmkit.formula(text, flip_flops=kind, encoding=encoding)
    given, rebuilt = dmmkit.parse(text), dmmkit.parse(found.formula)
    word = random.Random(0).choices(given.alphabet, k=100)
    assert rebuilt.run(word) == given.run(word)


def test_unused_codes_are_dont_cares(cli, tmp_path):
    (path := tmp_path / "count.csv").write_text("Present state,Next state\n00,01\n01,10\n10,00\n")
    found = json.loads(cli("formula", str(path), "--flip-flops", "jk", "--json").out)
    assert found["formula"] == "J1 = Q0; K1 = 1; J0 = ~Q1; K0 = 1"


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [
        ("A=0,B=1", "no code to the states {C}"),
        ("A=00,B=01,C=01", "B and C both have the code 01"),
        ("A=00,B=1,C=10", "differ in length"),
        ("A=00,B=01,E=10", "names 'E'"),
        ("A=00,B=01,C=2", "binary digits"),
        ("grey", "gray"),
    ],
)
def test_a_bad_encoding_is_explained(encoding, cause):
    machine = dmmkit.Automaton([[1, 0], [2, 0], [2, 2]], [False, False, True], names="ABC")
    with pytest.raises(UsageError, match=cause):
        dmmkit.formula(machine, encoding=encoding)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("JA = B; KA = Bx'; JB = x'; KB = A^x; y = A",
         "y = A; A+ = B A' + (B x')' A; B+ = x' B' + (A^x)' B"),
        ("J_{A} = x, K_{A} = J_A, y = Ax", "y = A x; A+ = A ^ x"),
        ("TA = Bx; TB = x; y = AB; A[0] = 1", "y = A B; A+ = A ^ B x; B+ = B ^ x; A[0] = 1"),
        ("DA = A ^ x ^ y", "A_out = A; A+ = A ^ x ^ y"),
        ("T1 = Q0; T0 = 1", "Q1_out = Q1; Q0_out = Q0; Q1+ = Q1 ^ Q0; Q0+ = ~Q0"),
        ("S = x Q'; R = x' Q; outputs Q", "outputs Q; Q+ = x"),
        ("T1 = A x; DA = T1 + z; outputs A", "outputs A; A+ = A x + z"),
    ],
)  # fmt: skip
def test_the_inputs_of_flip_flops_define_them(text, same):
    assert dmmkit.compare(text, same).equivalent
    assert "flip-flop" in str(dmmkit.check(text)).splitlines()[0]


@pytest.mark.parametrize(
    "text", ["inputs A, x; DA = A x", "D0 = A' B'; D1 = A' B", "T = P ^ Q", "JA = A x; y = A"]
)
def test_other_equations_define_no_flip_flop(text):
    assert not dmmkit.parse(text).registers


def test_a_missing_input_of_a_flip_flop_is_named():
    with pytest.raises(dmmkit.FormulaError, match="JA needs an equation for KA"):
        dmmkit.parse("JA = Bx; JB = x; KB = A; y = AB")


def test_a_moore_design_is_compared_as_one():
    design = dmmkit.formula("tomita-4", flip_flops="jk").formula
    assert dmmkit.compare(design, "tomita-4").equivalent
    assert dmmkit.compare("regex:(0|1)*1", "DA = x; y = A").equivalent
    assert dmmkit.compare("regex:(0|1)*1", "DA = x; y = A'").counterexample == ""
    assert dmmkit.compare("regex:(0|1)*11", "DA = x; y = A x").equivalent


def test_a_table_with_unused_states_keeps_its_names(tmp_path):
    rows = "000000", "001010", "010100", "011010", "100000", "101011"
    (path := tmp_path / "t.csv").write_text("\n".join(["A,B,w,A+,B+,z", *map(",".join, rows)]))
    found = dmmkit.formula(path, flip_flops="jk")
    assert found.formula == "JA = B ~w; KA = 1; JB = w; KB = ~w; z = A w"


@pytest.mark.parametrize(
    "table",
    [
        "state,w=1,z\n->A,B,0\nB,C,0\nC,A,1\n",
        "A,B,x,A+,B+,y\n0,0,1,0,1,0\n0,1,1,1,0,0\n1,0,1,0,0,1\n",
    ],
)
def test_a_named_input_with_only_one_value_keeps_its_column(table, tmp_path):
    (tmp_path / "t.csv").write_text(table)
    equations = str(dmmkit.formula(tmp_path / "t.csv", flip_flops="d")).splitlines()
    circuit = dmmkit.parse(
        "; ".join(line for line in equations if re.match(r"inputs |\w+ = ", line))
    )
    assert "".join(circuit.run(["1"] * 6)) == "001001"


def test_a_declared_bus_is_its_bits():
    assert dmmkit.parse("inputs S[1..0], e; y = S[1] e + S0").inputs == ("S1", "S0", "e")
    assert dmmkit.formula("F(A[2:0]) = m(4,5)").formula == "A2 ~A1"


@pytest.mark.parametrize("form", ["sop", "pos", "nand", "nor"])
def test_forms_and_charts_against_brute_force(form):
    rng, wanted = random.Random(form), "1" if form in ("sop", "nand") else "0"
    for _ in range(15):
        table = rng.choices("0011-", k=16)
        ones, free = (",".join(str(n) for n in range(16) if table[n] == v) for v in "1-")
        found = dmmkit.formula(f"F(A,B,C,D) = m({ones}) + d({free})", form=form, steps=True)
        rebuilt = dmmkit.parse(f"F(A,B,C,D) = {found.formula}")
        assert all(v in ("-", rebuilt.answer([f"{n:04b}"])) for n, v in enumerate(table))
        if form in ("nand", "nor"):
            nodes = found.expressions["F"].nodes()
            gates = [node for node in nodes if len(node.operands) > 1]
            assert {gate.operator for gate in gates} <= {form[1:]}
            assert set(gates) <= {node.operands[0] for node in nodes if node.operator == "not"}
        rows = {
            "".join(cube): {
                n
                for n in range(16)
                if all(c in ("-", b) for c, b in zip(cube, f"{n:04b}", strict=True))
            }
            for cube in product("01-", repeat=4)
        }
        fit = {c: held for c, held in rows.items() if all(table[n] in ("-", wanted) for n in held)}
        primes = {
            cube: sorted(n for n in held if table[n] == wanted)
            for cube, held in fit.items()
            if not any(held < other for other in fit.values())
        }
        (chart,) = found.to_json()["steps"]
        assert {each["cube"]: each["rows"] for each in chart["primes"]} == primes
        assert sum(each["chosen"] for each in chart["primes"]) == found.terms
        for each in chart["primes"]:
            others = {n for cube, held in primes.items() if cube != each["cube"] for n in held}
            assert each["essential"] == (not others.issuperset(each["rows"]))


def test_verilog_takes_the_same_codes(tmp_path):
    machine = dmmkit.Automaton([[1, 0], [2, 0], [2, 2]], [False, False, True], names="ABC")
    dmmkit.save(machine, path := tmp_path / "m.v", encoding="C=001, A=110, B=011")
    assert re.findall(r"([ABC]) = 3'b(...);", path.read_text()) == [
        ("A", "110"), ("B", "011"), ("C", "001"),
    ]  # fmt: skip
