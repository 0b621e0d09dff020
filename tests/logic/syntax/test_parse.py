import pickle
import re

import pytest
import sympy
from hypothesis import given, settings, strategies as st

import dmmkit
from dmmkit import MappingFunction, parse
from oracles import formulas, truth_table_of

EQUATION_3 = "~(u10 ^ (~u0 & ~u1 & ~u2 | ~u2 & u3 | u1 & u2))"


@pytest.mark.parametrize(
    "text",
    [
        "u10 <-> ~u0 ~u1 ~u2 + ~u2 u3 + u1 u2",
        "y[k] = u[k-10] == (!u[k] & !u[k-1] & !u[k-2] | !u[k-2] & u[k-3] | u[k-1] & u[k-2])",
        "u(t-10) iff (u0' u1' u2' or not u2 and u3 or u1*u2)",
        "u₁₀ ↔ ¬u₀∧¬u₁∧¬u₂ ∨ ¬u₂∧u₃ ∨ u₁∧u₂",
        r"$$y_k = u_{k-10} \leftrightarrow \bar{u}_k \bar{u}_{k-1} \bar{u}_{k-2} + \bar{u}_{k-2} u_{k-3} + u_{k-1} u_{k-2} \quad (3)$$",
        r"\[ y_k = x_{10} \iff \left( \overline{x_0 + x_1 + x_2} \lor \bar x_2\,x_3 \lor x_1x_2 \right). \]",
        "X[n − 10] XNOR (NOT x0 AND Not x1 and x2' OR x2'x3 Or x1x2)\n",
        "uₖ₋₁₀ ⇔ ū₀ū₁ū₂ + u\u03042 u3 + u1·u2",
    ],
)
def test_every_spelling_of_equation_3(text):
    assert parse(text).truth_table().tolist() == truth_table_of(EQUATION_3, 11)


@pytest.mark.parametrize(
    ("latex", "name"),
    [
        (r"u_{k-7} \leftrightarrow u_k u_{k-2} \bar{u}_{k-3} + u_{k-1} \bar{u}_{k-4} \bar{u}_{k-6} + \bar{u}_{k-3} u_{k-4} \bar{u}_{k-6} \quad (6)", "clouse-6"),
        (r"u_{k-6} \leftrightarrow u_k u_{k-2} \bar{u}_{k-3} + u_{k-1} u_{k-3} \bar{u}_{k-4} + u_{k-2} u_{k-4} \bar{u}_{k-5} \quad (7)", "clouse-7"),
    ],
)  # fmt: skip
def test_pasted_equations_are_the_built_in_ones(latex, name):
    assert parse(f"$$y_k = {latex}$$") == dmmkit.machine(name)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("~u0 u1 ^ u2 + u3", "((~u0 & u1) ^ u2) | u3"),
        ("u0 + u1 ^ u2 u3", "u0 | (u1 ^ (u2 & u3))"),
        ("u0 -> u1 -> u2 + u3", "~u0 | ~u1 | u2 | u3"),
        ("u0 -> u1 <-> u2 -> u3", "~((~u0 | u1) ^ (~u2 | u3))"),
        ("u0 <-> u1 <-> u3", "u0 ^ u1 ^ u3"),
        ("(u0 + u1)'(u2)u3''", "~(u0 | u1) & u2 & u3"),
        ("u3 1 + 0 + u0(1)", "u3 | u0"),
        ("u0 != u3", "u0 ^ u3"),
        ("u0 nand u3", "~(u0 & u3)"),
        ("(u0 NOR ~u1) ↑ (u2 + u3)", "~(~(u0 | ~u1) & (u2 | u3))"),
        (r"u0.u1 v u2 /\ notu3 \/ 0", "u0 & u1 | u2 & ~u3"),
        (r"y_k &= u_0^\prime \text{ and } 𝑢3 \label{eq:one}", "~u0 & u3"),
    ],
)
def test_precedence(text, meaning):
    assert parse(text).truth_table().tolist() == truth_table_of(meaning, 4)


@given(formulas(6))
def test_text_latex_sympy_and_pickle_all_give_the_function_back(text):
    function = parse(text, depth=6, start="010011")
    assert function.truth_table().tolist() == truth_table_of(text, 6)
    for form in (str(function), function.to_latex()):
        assert parse(form, 6, "010011") == function
    assert MappingFunction.from_sympy(function.to_sympy(), depth=6, start="010011") == function
    assert pickle.loads(pickle.dumps(function)) == function


def test_sympy_s_own_operators():
    a, b, c = sympy.symbols("u0:3")
    assert dmmkit.machine(sympy.Equivalent(a, b, c)) == parse("u0 u1 u2 + ~u0 ~u1 ~u2")
    assert dmmkit.machine(sympy.ITE(c, a, b)) == parse("u2 u0 + ~u2 u1")
    with pytest.raises(dmmkit.FormulaError, match="one input"):
        dmmkit.machine(a & sympy.Symbol("x0"))


def test_free_names_are_only_names():
    assert parse("p ^ q", taps="p=0,q=1").count_windows() == 2
    assert parse("~I & E", taps={"I": 0, "E": 1}).count_windows() == 1
    assert parse("ab' + a(b)", taps="a=0, b=1") == parse("u0", depth=2)
    assert parse("ab", taps="a=0,b=1,ab=2") == parse("u2")
    assert parse("in1 and not in_2", taps="in1=0,in_2=1") == parse("u0 ~u1")


@pytest.mark.parametrize("shape", ["x1 x2 + {}", "{}' x0", "x1 + {}", "{} + x1 x2'", "x[k-1] {}"])
def test_what_a_plain_input_is_called_does_not_change_the_reading(shape):
    usual = parse(shape.format("z"))
    for name in "abcdefghijklmnopqrstuvwy":
        other = parse(shape.format(name))
        assert set(other.inputs) - {name} == set(usual.inputs) - {"z"}, name
        assert (type(other), other.n_states) == (type(usual), usual.n_states), name


@pytest.mark.parametrize(
    "text",
    ["x1 x2 + x3", "a0 ^ b1", "a1 b1 + c", "ab + c", "u0 ^ y3", "u1 u2 + z", "a v c", "a(t) + c"],
)
def test_a_reading_that_was_in_doubt_is_stated(cli, text):
    assert cli("minimize", text).out.startswith("Read as")


@pytest.mark.parametrize("text", ["u1 u2", "x[k-1] x[k-2]", "y = u0 ^ y3", "a b + c"])
def test_a_certain_reading_is_not(text):
    assert parse(text).read_as is None


def test_depth_and_start():
    function = parse("u2 + 0 u3", start="0010")
    assert (function.depth, function.order, function.taps) == (4, 3, (2,))
    assert [function.accepts(word) for word in ("", "0", "00", "100")] == [False, True, False, True]
    assert parse("1").accepts("")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("u1 + + u2", {}, r"column 6: expected a tap.*found '\+'\.\n  u1 \+ \+ u2\n       \^"),
        ("u1 &", {}, "column 5: expected a tap.*the formula ends"),
        ("", {}, "the formula ends"),
        ("u0 +\nu1 # 2", {}, "line 2, column 4"),
        ("(u1 + u2", {}, "column 1: this '.' is never closed"),
        ("u1 + u2)", {}, "column 8: this '.' closes nothing"),
        ("(u1]", {}, "expected '\\)'"),
        ("u0 ^ u[k+1]", {}, "column 6: u.k.1. is in the future"),
        ("y[k+1] = u0", {}, "at the present"),
        ("x1 y1 + x2 y2", {}, "column 4: y may be the output, fed back, or an input"),
        ("rule30", {}, "lone word"),
        ("hw2", {}, "lone word"),
        ("my_machine", {}, "lone word"),
        ("q1b", {}, "lone word"),
        ("(0|1)*1", {}, "regex:"),
        ("0*1", {}, "regex:"),
        ("(0+1)*11", {}, "regex:"),
        ("(a|b)*abb", {}, "regex:"),
        ("(a+b)*abb", {}, "textbook:"),
        ("a*b*", {}, "regex:"),
        ("a ^ b", {"taps": "a=0,b=0"}, "one signal"),
        ("a ^ b", {"taps": {"a": 2, "b": 2}}, "one signal"),
        ("a ^ u0", {"taps": "a=0"}, "one signal"),
        ("a & c", {"taps": "a=0,b=1"}, "c is not among the names"),
        ("maj(u0, u1)", {}, "odd number"),
        ("u1 + u0 = u2", {}, "=="),
        ("u0 u1\nu0 + u1", {}, "line 2, column 1: expected an operator"),
        ("u0 = u1", {}, "column 4: .*=="),
        ("u1 = 0", {}, "column 4: .*=="),
        ("a = b", {"taps": "a=0,b=1"}, "column 3: .*=="),
        ("x1 & x_2", {"taps": "x1=0,x2=1"}, "x_2 is not among the names"),
        ("u_k ^ u_k+1", {}, "needs braces"),
        ("u0 NAND u1 NAND u2", {}, "column 12: .*no agreed grouping"),
        ("u0 nor u1 + u2", {}, "no agreed grouping"),
        ("u0 u1 nand u2", {}, "no agreed grouping"),
        ("u0 nand u1 u2", {}, "no agreed grouping"),
        ("u0 nand", {}, "the formula ends"),
        ("a", {"taps": ["a"]}, "each name its delay"),
        ("u3", {"depth": 2}, "at least 4"),
        ("u3", {"start": "01"}, "4 binary digits"),
        ("u1", {"start": "0x"}, "2 binary digits"),
        ("a", {"taps": "a:0"}, "a=0,b=1"),
        ("a", {"taps": {"a": -1}}, "0 or more"),
        ("__import__('os')", {}, "column 1"),
    ],
)
def test_errors_say_where_and_what(text, options, message):
    with pytest.raises(dmmkit.FormulaError, match=message):
        parse(text, **options)


@pytest.mark.parametrize("text", ["u4096", "u" + "9" * 5000, "(" * 30_000 + "u0" + ")" * 30_000])
def test_too_deep_is_refused(text):
    with pytest.raises(dmmkit.LimitError):
        parse(text)


def test_long_and_deep_formulas_need_no_recursion():
    terms = " + ".join(
        f"u{n % 4000} u{n % 4000 + 1} ~u{n % 4000 + 2 + n // 4000}" for n in range(10_000)
    )
    assert parse(terms).accepts("011")
    nested = parse(
        "".join(f"u{n} {'+&'[n % 2]} (" for n in reversed(range(3000))) + "1" + ")" * 3000
    )
    assert pickle.loads(pickle.dumps(nested)) == parse(str(nested)) == nested


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"u01()[]{}k-+~'^=_\\$ yé₁.", "<->", r"\bar", "not", "u2"])))
def test_any_text_gives_a_function_or_our_own_error(pieces):
    try:
        function = parse("".join(pieces))
    except dmmkit.DmmkitError as error:
        assert re.search("column|limit|lone word|pattern|no output|present value", str(error))
    else:
        assert parse(str(function), getattr(function, "depth", None)) == function


def test_a_sympy_expression_that_is_nested_too_deeply_is_refused():
    expression, other = sympy.symbols("u0:2")
    for _ in range(2000):
        expression = sympy.Implies(other, expression, evaluate=False)
    with pytest.raises(dmmkit.LimitError, match="nested too deeply"):
        MappingFunction.from_sympy(expression)
