import pickle
import random

import pytest

import dmmkit
from circuits import random_circuit
from dmmkit import Circuit, Combinational, MappingFunction, parse

ADDER = "s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)"


def test_a_serial_adder_adds():
    adder = parse(ADDER)
    for a, b in ((13, 29), (255, 1), (0, 0)):
        outputs = adder.run([f"{a >> n & 1}{b >> n & 1}" for n in range(9)])
        assert int("".join(reversed(outputs)), 2) == a + b


@pytest.mark.parametrize(
    "text",
    [
        "s = a ^ b ^ c\nc+ = ab + c(a ^ b)",
        "c⁺ = maj(a, b, c); s = a xor b xor c;",
        "s(t) = a(t) ⊕ b(t) ⊕ c(t), c(t+1) = Maj(a(t), b(t), c(t))",
        r"s_k = a_k \oplus b_k \oplus c_k \\ c_{k+1} = a_k b_k + c_k (a_k + b_k)",
        "sum = x1[k] ^ x2[k] ^ carry; carry+ = x1[k] & x2[k] | carry & (x1[k] | x2[k])",
        "inputs x1, x2\nsum = x1 ^ x2 ^ q0\nq0+ = x1x2 + q0x1 + x2q0",
        "s[k] = a0 ^ b0 ^ maj(a1, b1, a1 ^ b1 ^ s1)",
    ],
)
def test_every_spelling_of_the_adder(text):
    assert dmmkit.minimize(text) == dmmkit.minimize(ADDER)


@pytest.mark.parametrize(
    ("text", "kind", "inputs"),
    [
        ("y[k] = u[k] ^ y[k-3]", Circuit, "u"),
        ("y_i = u_i ^ y_{i-1}", Circuit, "u"),
        ("rst_n = ~a; q+ = d & rst_n; y = q", Circuit, "a d"),
        ("u0 ^ y[k-1]", Circuit, "u"),
        ("x0 ^ y0 ^ x1 y1", Circuit, "x y"),
        ("b0 ^ a0 ^ a1 b1", Circuit, "a b"),
        ("y1 = u0 ^ u1 ^ u2; y2 = u0 ^ u2", Circuit, "u"),
        ("y[k] = x10[k] ^ x2[k-1] ^ B", Circuit, "B x2 x10"),
        ("s = a ^ b ^ cin; cout = ab + cin(a ^ b)", Circuit, "a b cin"),
        ("s = a ^ b ^ cin; cout = maj(a,b,cin)", Circuit, "a b cin"),
        ("s = a ^ b ^ ci; co = maj(a,b,ci)", Circuit, "a b ci"),
        ("q+ = maj(q, d, en) ^ clk ^ sel; out = q or din", Circuit, "clk d din en sel"),
        ("A+ = Ax + Bx; B+ = A'x; y = (A + B)x'", Circuit, "x"),
        ("Q+ = JQ' + K'Q; y = Q", Circuit, "J K"),
        ("AB + CD", Combinational, "A B C D"),
        ("AD + ABD", Combinational, "A B D"),
        ("ax + by", Combinational, "a b x y"),
        ("req + ack", Combinational, "ack req"),
        ("wx + y'z", Combinational, "w x y z"),
        ("a(b) + c", Combinational, "a b c"),
        ("sel a + sel' b", Combinational, "a b sel"),
        ("en & rst_n & ~rst", Combinational, "en rst rst_n"),
        ("p v q", Combinational, "p q"),
        ("F(x2,x1) = x1x2", Combinational, "x2 x1"),
        ("F(x) = x'", Combinational, "x"),
        ("Σm(1,4)", Combinational, "A B C"),
    ],
)
def test_how_names_are_read(text, kind, inputs):
    found = parse(text)
    assert (type(found), found.inputs) == (kind, tuple(inputs.split()))
    assert parse(str(found)) == found


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("Cout = AB + ACin + BCin", "inputs A, B, Cin; Cout = A B + A Cin + B Cin"),
        ("Q* = EnD + En'Q; Y = Q", "inputs D, En; Y = Q; Q[k+1] = En D + ~En Q"),
        ("Q(next) = T ^ Q; Z = Q", "Z = Q; Q[k+1] = T ^ Q"),
        ("B(t+1) = B'(t)x(t); y(t) = B(t)x'(t)", "y = B ~x; B[k+1] = ~B x"),
        ("y[k] = x'[k-1] y'_{k-2}", "y[k] = ~x[k-1] ~y[k-2]"),
        ("Q₁⁺ = Q̄₁ ⊕ Q₀; Q₀⁺ = Q'₀; Z = Q₁Q₀", "Z = Q1 Q0; Q1[k+1] = ~Q1 ^ Q0; Q0[k+1] = ~Q0"),
        (r"Q1^+ = \bar{Q}_{1} x; Z = Q_1x", "Z = Q1 x; Q1[k+1] = ~Q1 x"),
        ("Y = S'I0 + SI1", "inputs I0, I1, S; Y = ~S I0 + S I1"),
        ("y = s' i0 + s i1", "inputs i0, i1, s; y = ~s i0 + s i1"),
        ("G1 = B1; G0 = B1 ^ B0", "inputs B0, B1; G1 = B1; G0 = B1 ^ B0"),
        ("F1 = Q1 ^ Q0; F0 = Q0'", "inputs Q0, Q1; F1 = Q1 ^ Q0; F0 = ~Q0"),
        ("c1 = a0b0; s1 = a1 ^ c1", "inputs a0, a1, b0; c1 = a0 b0; s1 = a1 ^ c1"),
        ("z = x1 ^ c; c+ = x1 x2", "inputs x1, x2; z = x1 ^ c; c[k+1] = x1 x2"),
        ("y = data0 & sel1", "inputs data0, sel1; y = data0 sel1"),
        ("c0 = x0 ^ x2; c1 = x1", "c0[k] = x[k] ^ x[k-2]; c1[k] = x[k-1]"),
        ("Y = X0 ^ Y2", "Y[k] = X[k] ^ Y[k-2]"),
        ("Y[k] = A0 B1", "Y[k] = A[k] B[k-1]"),
        ("X0 v X1 maj(X0, true, X2)", "u0 + u1 (u0 1 + u0 u2 + 1 u2)"),
        ("F = ĀB + AB̄ + ĒD", "F = ~A B + A ~B + ~E D"),
        (r"F = \bar{A}(B)", "F = ~A B"),
        ("F = ABx̄1x2 + x1", "inputs A, B, x1, x2; F = A B ~x1 x2 + x1"),
        ("F = A' + B' + ABCin", "inputs A, B, Cin; F = ~A + ~B + A B Cin"),
        ("F = KQ + ~JKQ + JK", "F = K Q + ~J K Q + J K"),
        ("F = X2Y + X1", "inputs X1, X2, Y; F = X2 Y + X1"),
        ("Z = Q1En + En'; Q1+ = Q1'", "inputs En; Z = Q1 En + ~En; Q1[k+1] = ~Q1"),
        ("Z = QAw; QA+ = x1x0", "inputs w, x0, x1; Z = QA w; QA[k+1] = x1 x0"),
        ("y = set + reset + en + wen", "inputs en, reset, set, wen; y = set + reset + en + wen"),
        ("f = s'x1 + sx2", "inputs s, x1, x2; f = ~s x1 + s x2"),
        ("y = rst + set + setb + b", "inputs b, rst, set, setb; y = rst + set + setb + b"),
        ("F = u v w", "inputs u, v, w; F = u v w"),
        ("F = u v x + u'", "inputs u, v, x; F = u v x + ~u"),
        ("assign y = a & ~b;", "y = a ~b"),
        ("Cout = A.B + A.Cin + B.Cin", "inputs A, B, Cin; Cout = A B + A Cin + B Cin"),
        ("y = en.de + a", "inputs a, de, en; y = en de + a"),
        ("a nand b", "y = ~(a b)"),
        ("p = a ^ b; y = p c; outputs y", "outputs y; p = a ^ b; y = p c"),
        ("outputs z, y\ny = a; z = b", "z = b; y = a"),
        ("output y; y = a b", "y = a b"),
        ("outputs q; q+ = ~q; q[0] = 1", "q = q_reg; q_reg[k+1] = ~q; q_reg[0] = 1"),
        ("F(A,B) = m(1); G(B,A) = m(1); H(C) = m(0)", "F = ~A B; G = ~B A; H = ~C"),
        ("F(m1,m2) = m1 + m2", "inputs m1, m2; F = m1 + m2"),
    ],
)  # fmt: skip
def test_textbook_spellings(text, meaning):
    assert str(parse(text)) == meaning


@pytest.mark.parametrize(
    "text",
    [
        "y = u ^ u[k-2]",
        "y[k] = x[k]",
        "maj(u0, u1, u2)",
        "m(3) + m(1)",
        "f(u0, u1) = u0 u1",
        "f(u) = u1",
    ],
)
def test_one_input_and_no_feedback_is_a_mapping_function(text):
    assert type(parse(text)) is MappingFunction


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("F(A,B,C) = m(0,2,5) + d(1)", "1-100100"),
        ("F(A, B, C) = Σm(0, 2-4) + Σd(7)", "1011100-"),
        (r"f(x,y) = \sum m(3)", "0001"),
        ("F(A,B) = Σ (3)", "0001"),
        ("F(A,B,C) = ΠM(0,2,5) · D(1)", "0-011011"),
        ("F(A,B) = m1 + m_3 + d0", "-101"),
        ("F(A,B) = M0·M₂", "0101"),
        (r"F(A,B) = \sum_{m}(1,2)", "0110"),
        ("F(x,y) = Σ(1,3); d(x,y) = Σ(0)", "-101"),
        ("F(B,A) = M(1)", "1011"),
        ("F(A,B) = m() + d(0)", "-000"),
        ("maj(a, b, c, d, e)", "".join("01"[row.bit_count() > 2] for row in range(32))),
    ],
)
def test_rows(text, values):
    table = parse(text)
    assert "".join(table.answer([row]) or "-" for row in table.alphabet) == values
    assert [table.listed().answer([row]) or "-" for row in table.alphabet] == list(values)
    codes = table.final_outputs([[row] for row in table.alphabet]).tolist()
    assert "".join("01-"[code] for code in codes) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y = a; y = b", "column 8: y is defined twice"),
        ("y = z a; z = y", "own present value"),
        ("c+ = a ^ c", "no output"),
        ("y = c; c[k+2] = a", "a register as"),
        ("y = a[k+1] b", "in the future"),
        ("y = a y[k-1]; y[-2] = 1", "does not store"),
        ("y = a y[k-1]; y[-1] = a", "starts at 0 or at 1"),
        ("inputs a; y = a b[k-1]", "b is not among the inputs"),
        ("F(A,B) = A + C", "C is not among the inputs"),
        ("F(A,B) = m(4)", "no row 4"),
        ("F(A,B) = m(1) + d(1)", "both"),
        ("F(A,B) = m(1) + M(2)", "not both"),
        ("F(A,B) = M1 + M2", "maxterms multiplied"),
        ("F(A,B) = m(1); G = Σm(7)", "no row 7"),
        ("F(A,A) = m(1)", "twice"),
        ("a b; y = a", "needs a name"),
        ("outputs z; y = a", "z is listed as an output, but"),
        ("outputs y, y; y = a", "an output is listed twice"),
        ("outputs y; y = w; w = y a", "own present value"),
    ],
)
def test_errors(text, message):
    with pytest.raises(dmmkit.FormulaError, match=message):
        parse(text)


def test_every_way_of_running_agrees_with_python():
    for seed in range(100):
        rng = random.Random(seed)
        plain = random_circuit(rng)
        circuit = pickle.loads(pickle.dumps(parse(str(parse(plain.text)))))
        words = [rng.choices(plain.symbols, k=rng.randrange(9)) for _ in range(12)]
        expected, listed = [plain.run(word) for word in words], circuit.listed()
        assert [circuit.run(word) for word in words] == expected
        assert [listed.run(word) for word in words] == expected
        assert sorted(listed.names) == sorted(
            "".join(map(str, s)) or "start" for s in plain.table()
        )
        assert circuit.step_outputs(words).tolist() == [int(o, 2) for run in expected for o in run]
        assert circuit.final_outputs(words).tolist() == [
            int(r[-1], 2) if r else -1 for r in expected
        ]


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [("A1 A0", "A1 B0", False), ("F = A1 A0", "A1 A0 + A1 A0 B0", True)],
)
def test_numbered_names_are_shared_in_either_order(one, other, equal):
    assert dmmkit.compare(one, other).equivalent == dmmkit.compare(other, one).equivalent == equal


@pytest.mark.parametrize("name", ["u", "in"])
def test_one_long_word_of_taps(name):
    assert parse("y = " + f"{name}0{name}1" * 100) == parse("u0 u1")
