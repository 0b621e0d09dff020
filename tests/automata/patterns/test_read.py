import re

import pytest
from hypothesis import given, settings, strategies as st

import dmmkit
from oracles import words_up_to

ATOMS = [
    "0", "1", "a", "A", ".", r"\*", "[0-1]", "[^a]", r"[\]a]", "()", r"\x41", r"\n", "[ ]", r"\w",
    r"\d", r"\S", r"[\S\s]", r"[^\W\d]", "[^0]", "[a-\u4e00]", "(?i:a)", "(?s:.)", r"(?a:\w)",
]  # fmt: skip
REPEATS = ["*", "+", "?", "+?", "{0}", "{2}", "{0,0}", "{,2}", "{1,}", "{0,}", "{1,2}"]
BODIES = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("".join),
        st.tuples(inner, st.one_of(inner, st.just(""))).map(lambda p: "({}|{})".format(*p)),
        st.tuples(inner, st.sampled_from(REPEATS)).map(lambda p: "(?:{}){}".format(*p)),
        st.tuples(st.sampled_from(ATOMS), st.sampled_from(REPEATS)).map("".join),
    ),
    max_leaves=4,
)
FRAMES = ["{}{}", "{}{}", "^{}{}$", "(?={}){}", "(?!{}$){}", "({}$|a){}", r"\A{}|{}\Z", "(?m){}${}"]
PATTERNS = st.builds(str.format, st.sampled_from(FRAMES), BODIES, BODIES)
WORDS = words_up_to(3, "01aA*\n é٣😀")


def accepted(machine, word):
    try:
        return machine.accepts(word)
    except dmmkit.SampleError:
        return False


def has_wildcards(*patterns):
    return any(sign in pattern for pattern in patterns for sign in (".", "[^", r"\S"))


@settings(max_examples=150)
@given(PATTERNS)
def test_patterns_mean_what_they_mean_to_python(pattern):
    machine = dmmkit.machine(f"regex:{pattern}")
    binary = machine.alphabet == ("0", "1") and has_wildcards(pattern)
    words = words_up_to(5) if binary else WORDS
    matches = re.compile(pattern).fullmatch
    assert [w for w in words if accepted(machine, w) != bool(matches(w))] == []


@settings(max_examples=150)
@given(PATTERNS, PATTERNS, st.sampled_from(["", "0,1,a,A,*,],\n, ,b"]))
def test_verdicts_and_counterexamples_agree_with_python(first, second, alphabet):
    options = {"alphabet": alphabet.split(",")} if alphabet else {}
    comparison = dmmkit.compare(f"regex:{first}", f"regex:{second}", **options)
    one, other = re.compile(first).fullmatch, re.compile(second).fullmatch
    words = words_up_to(3, alphabet[::2]) if alphabet else WORDS
    if comparison.alphabet == ("0", "1"):
        words = words_up_to(5)
    differing = [w for w in words if bool(one(w)) != bool(other(w))]
    if (word := comparison.counterexample) is None:
        assert not differing
    else:
        assert bool(one(word)) != bool(other(word))
        assert all(len(word) <= len(w) for w in differing)


@pytest.mark.parametrize(
    ("first", "second", "options", "equivalent"),
    [
        ("regex:.+@.+", "regex:@@@+", {}, False),
        ("regex:.+@.+", "regex:@@@+", {"alphabet": "@"}, True),
        ("regex:.*", "regex:(0|1)*", {}, True),
        ("regex:.*1", "regex:[01a]*1", {}, False),
        (r"regex:\d+", r"regex:\w+", {}, False),
        (r"regex:\d", "regex:[0-9]", {}, False),
        (r"regex:(?a)\d", "regex:[0-9]", {}, True),
        ("regex:a", "regex:b", {}, False),
        ("regex:[a-z]*", "textbook:Σ*", {"alphabet": "a,b"}, True),
        ("regex:.*1", "u0", {}, True),
        ("regex:.*1", dmmkit.Automaton([[1], [1]], [0, 1], alphabet="1"), {}, False),
        ("regex:.*a", dmmkit.Automaton([[1, 0], [1, 0]], [0, 1], alphabet="ab"), {}, True),
        ("regex:[^c]*a", dmmkit.Automaton([[1, 0], [1, 0]], [0, 1], alphabet="ab"), {}, True),
        ("regex:.*a|c", dmmkit.Automaton([[1, 0], [1, 0]], [0, 1], alphabet="ab"), {}, False),
        ("textbook:ΣΣ*", dmmkit.Automaton([[1, 1], [1, 1]], [0, 1], 0, ["GET", "PUT"]), {}, True),
    ],
)
def test_what_wildcards_range_over(first, second, options, equivalent):
    assert dmmkit.compare(first, second, **options).equivalent == equivalent


def test_a_wildcard_takes_characters_that_the_pattern_does_not_name():
    machine = dmmkit.machine("regex:.*abc.*")
    assert [machine.accepts(w) for w in ("abcd", "é abc", "abc\n")] == [True, True, False]


@pytest.mark.parametrize(
    ("pattern", "same"),
    [
        ("regex:(0|ε)1", "0?1"),
        ("regex:0|∅1λ", "0"),
        ("regex:[ε]\\&", "\\ε[&]"),
        ("regex:^01$", "01"),
        ("regex:(?x) 0 1 # a & [ comment\n 1", "011"),
        ("regex:(?i)k", "[kK\u212a]"),
        ("textbook:(0 + ε) 1", "0?1"),
        ("textbook:(D + U + L)(U) U", "[DUL]UU"),
        ("textbook:0∪∅1|1∘1", "0|11"),
        ("textbook:1Σ* & Σ*0 + 0", "1.*0|0"),
        ("textbook:~(Σ*000Σ*)", "(0{0,2}1)*0{0,2}"),
        ("textbook:~0*1", ".*1.*1"),
        ("textbook:(0* ∩ (00)*0)*1", "0*1"),
        ("textbook:(01)^2 0⁺ 1^{10} 0? 1³", "01010+1{10}0?111"),
        ("textbook:a\\+\\ b", "a[+][ ]b"),
    ],
)
def test_other_spellings(pattern, same):
    assert dmmkit.machine(pattern) == dmmkit.machine(f"regex:{same}")


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("regex:(01)^2", "power"),
        ("regex:0{3,1}", "min repeat greater"),
        ("regex:*0", "nothing to repeat"),
        ("regex:0++0", "possessive.*textbook:"),
        ("regex:hello world", r"\[ \].*textbook:"),
        ("regex:a&b", r"\\&.*intersection.*textbook:"),
        ("regex:~(a)", "complement"),
        ("regex:Σ*", "any symbol"),
        (r"regex:(a)\1", "back-reference"),
        (r"regex:a\b", "not supported"),
        ("regex:((?=a).)*", "repeated"),
        ("regex:" + "(" * 5000 + ")" * 5000, "too deeply"),
        ("textbook:0+", "one or more"),
        ("textbook:0)(", "closes nothing"),
        ("textbook:0^10", "ambiguous"),
        ("textbook:[01].", "regex:"),
        ("textbook:0~", "operand"),
        ("textbook:(0 U 1)*", "union"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(pattern, message):
    with pytest.raises(dmmkit.MachineError, match=message):
        dmmkit.machine(pattern)


@pytest.mark.parametrize("typed", ["a,b,c", "{a, b, c}", "a b c", "abc", "a-c", "a-b,c", "ca-b"])
def test_an_alphabet_as_people_type_it(typed):
    assert dmmkit.machine("regex:[^a]*", alphabet=typed).alphabet == ("a", "b", "c")


def test_an_alphabet_of_signs():
    for typed in ("{[()]}", "{,}", "+-/"):
        assert set(dmmkit.machine("regex:.", alphabet=typed).alphabet) == set(typed) - {","}


def test_a_symbol_outside_the_given_alphabet_is_refused():
    with pytest.raises(dmmkit.MachineError, match="d is not in the alphabet"):
        dmmkit.machine("regex:abd", alphabet="a,b,c")


def test_long_repeats_are_built():
    assert dmmkit.machine("regex:[a-z]{0,5000}").transitions.shape == (5002, 26)


def test_exploding_patterns_are_refused(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_REGEX_SIZE", "10000")
    for pattern in ("((a{999}){999}){999}", "(){999999999}"):
        with pytest.raises(dmmkit.LimitError, match="REGEX_SIZE"):
            dmmkit.check(f"regex:{pattern}")
    monkeypatch.setenv("DMMKIT_MAX_SUBSETS", "1000")
    with pytest.raises(dmmkit.LimitError, match="SUBSETS"):
        dmmkit.check("regex:(0|1)*1(0|1){40}")


@given(st.sampled_from(["regex:", "textbook:"]), st.text("01a()[]|*+?{},.^&~-\\2 $", max_size=8))
def test_any_pattern_gives_a_machine_or_our_own_error(prefix, pattern):
    try:
        assert dmmkit.machine(prefix + pattern).n_states >= 1
    except dmmkit.DmmkitError as error:
        assert "pattern" in str(error)
