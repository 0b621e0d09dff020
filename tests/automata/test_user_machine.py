from pathlib import Path

import numpy as np
import pytest

import dmmkit
from oracles import words_up_to


class Counter(dmmkit.Machine):
    """Counts `a` modulo 6 and shows the count modulo 3, so half of its states would do."""

    alphabet, start = "ab", (0, "count")

    def __init__(self, kind):
        self.kind = kind

    def step(self, state, symbol):
        return (state[0] + (symbol == "a")) % 6, "count"

    def output(self, state, symbol=None):
        return np.bool_(state[0] % 3 == 0) if self.kind == "dfa" else state[0] % 3


def expected_run(kind, word):
    """A Mealy counter shows the count before each symbol, and the others the count after it."""
    counts = [word[: end + (kind != "mealy")].count("a") % 3 for end in range(len(word))]
    return [str(int(count == 0) if kind == "dfa" else count) for count in counts]


@pytest.mark.parametrize("kind", ["dfa", "moore", "mealy"])
def test_a_subclass_works_wherever_a_machine_goes(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = Counter(kind)
    verdict, minimal = dmmkit.check(own, finite_memory=True), dmmkit.minimize(own)
    assert (verdict.states, verdict.minimal_states, own.n_states) == (6, 3, 6)
    assert [own.state(name)[0] for name in verdict.witness] == [0, 3]
    for word in words_up_to(5, "ab"):
        assert minimal.run(word) == own.run(word) == expected_run(kind, word)
    assert dmmkit.compare(own, minimal).equivalent and dmmkit.compare(minimal, own).equivalent
    assert not dmmkit.compare(own, minimal.starting_at(1)).equivalent
    (trace,) = dmmkit.run(own, "aab")
    assert trace.outputs == expected_run(kind, "aab") and "(2, 'count')" in str(trace)
    assert dmmkit.run(own, "a", start="(5, 'count')")[0].states[-1] == "(0, 'count')"
    dmmkit.draw(own, "own.svg")
    assert "count" in Path("own.svg").read_text()
    dmmkit.save(own, "own.json")
    assert dmmkit.load("own.json") == own.listed()


class Turnstile(dmmkit.Machine):
    """It says nothing of a push while it is locked."""

    alphabet, start = ("coin", "push"), "locked"

    def __init__(self, kind):
        self.kind = kind

    def step(self, state, symbol):
        return {"locked": {"coin": "open"}, "open": {"push": "locked"}}[state].get(symbol)

    def output(self, state, symbol=None):
        return {"locked": True, "open": False}[state]


def test_a_transition_that_is_left_out_rejects_or_is_a_dont_care():
    word = ["coin", "push", "push", "coin"]
    for kind, after in (("dfa", "0"), ("moore", None)):
        own = Turnstile(kind)
        assert own.run(word) == own.listed().run(word) == ["0", "1", after, after]
        assert own.has_dont_cares == (kind == "moore")
    assert dmmkit.run(Turnstile("moore"), word)[0].states[-2:] == [None, None]
    assert Turnstile("moore").filled(1).run(word)[-1] == "1"


def test_a_machine_that_is_too_large_to_list_can_still_be_run(monkeypatch):
    class Endless(Counter):
        def step(self, state, symbol):
            return state[0] + 1, "count"

    monkeypatch.setenv("DMMKIT_MAX_EXPLORED", "1000")
    assert dmmkit.run(Endless("moore"), "abab")[0].outputs == ["1", "2", "0", "1"]
    with pytest.raises(dmmkit.LimitError, match="Endless reaches too many states"):
        dmmkit.check(Endless("moore"))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"kind": "nfa"}, "must set `kind`"),
        ({"kind": "dfa", "name": lambda self, state: "same"}, "'same' to 6 states"),
        ({"kind": "dfa", "output": lambda self, state: "yes"}, "True, False or None"),
    ],
)
def test_a_subclass_that_breaks_the_rules_is_told_which(members, message):
    own = type("Own", (Counter,), members)(members["kind"])
    with pytest.raises(dmmkit.MachineError, match=message):
        dmmkit.minimize(own)
