import random
import re
from itertools import count

import numpy as np
import pytest

import dmmkit
from dmmkit import LearnerError, UsageError, extract

CHANCE = random.Random(0)
THIRDS = dmmkit.Automaton([[0, 1], [1, 2], [2, 0]], [True, False, False])


def thirds(word):
    return word.count("1") % 3 == 0


def anbn(word):
    return word == "a" * (len(word) // 2) + "b" * (len(word) // 2)


@pytest.mark.parametrize("target", ["tomita-3", "tomita-7", "random-dfa:60:4", "u6 ^ u2 u0"])
def test_a_regular_function_gives_its_minimal_machine_as_tested(target):
    machine = dmmkit.minimize(target)
    result = extract(machine.predict, machine.alphabet, batched=True)
    assert result.learned == machine
    assert (result.evidence, result.fidelity, result.model_counterexample) == ("tested", 1, None)
    assert result.tested_strings > 10_000


@pytest.mark.parametrize(
    ("function", "batched"),
    [
        (thirds, False),
        (lambda word: int(thirds(word)), False),
        (lambda word: float(thirds(word)), False),
        (lambda word: np.bool_(thirds(word)), False),
        (re.compile("0*(10*10*10*)*").fullmatch, False),
        (lambda words: [thirds(word) for word in words], True),
        (lambda words: map(thirds, words), True),
        (lambda words: np.array([[thirds(word)] for word in words], np.uint8), True),
    ],
)
def test_forms_of_answer(function, batched):
    assert extract(function, alphabet="01", batched=batched).learned == THIRDS


@pytest.mark.parametrize(
    ("function", "batched", "message"),
    [
        (lambda word: 0.7, False, "Compare a probability with 0.5"),
        (lambda word: float("nan"), False, "answered nan"),
        (lambda word: word.count("1") * 2.0, False, 'answered 2.0 for "1"'),
        (lambda word: None, False, "answered None"),
        (lambda word: thirds(word) or None, False, "answered None"),
        (lambda word: [0.2, 0.8], False, "one answer for each word"),
        (
            lambda word: word[-1] == "1",
            False,
            "Given the empty string, the model raised IndexError",
        ),
        (thirds, True, "one answer for each word"),
        (lambda words: [True] * (len(words) - 1), True, "one answer for each word"),
        (lambda word: CHANCE.random() < 0.5, False, "two different answers"),
        (
            lambda words: [w.ljust(max(map(len, words)), "0").endswith("1") for w in words],
            True,
            "padding",
        ),
    ],
)
def test_bad_answers_are_refused(monkeypatch, function, batched, message):
    monkeypatch.setenv("DMMKIT_MAX_SEARCH_WORK", str(10**8))  # Chance shows once the search fails.
    with pytest.raises(LearnerError, match=message):
        extract(function, alphabet="01", batched=batched)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alphabet": None}, "needs the symbols"),
        ({"alphabet": ""}, "needs the symbols"),
        ({"method": "lstra"}, "Did you mean 'lstar'"),
        ({"method": "kmeans"}, "choose from: auto, lstar"),
        ({"seed": -1}, "seed"),
        ({"seconds": 0}, "seconds"),
        ({"max_states": 0}, "max_states"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        extract(thirds, **{"alphabet": "01"} | options)


def test_long_symbols_come_as_tuples():
    result = extract(lambda word: word[-2:] == ("open", "close"), ["open", "close", "wait"])
    assert result.learned_states == 3
    assert result.learned.accepts(["wait", "open", "close"])


def test_a_large_alphabet():
    assert extract(lambda word: word[-1:] == ("17",), range(1500)).learned_states == 2


def test_a_flaw_past_length_200_is_learned():
    result = extract(lambda word: len(word) > 200, "01")
    assert (result.evidence, result.learned_states) == ("tested", 202)


def test_a_model_with_one_verdict_is_told_to_give_examples():
    def is_password(word):
        return word == "opensesame"

    assert "rejected them all" in extract(is_password, "aemnops").basis
    assert extract(is_password, "aemnops", training=["opensesame"]).learned_states == 12


@pytest.mark.parametrize(
    ("function", "alphabet"),
    [
        (anbn, "ab"),
        (lambda word: word == word[::-1], "ab"),
        (lambda word: word == "".join(c * (len(word) // 3) for c in "abc"), "abc"),
        (lambda word: word.count("a") == word.count("b"), "ab"),
    ],
)
def test_a_function_that_is_not_regular_is_refuted(function, alphabet):
    result = extract(function, alphabet, max_states=80)
    assert result.evidence == "refuted" and result.learned_states <= 80
    assert function(result.model_counterexample) != result.learned.accepts(
        result.model_counterexample
    )
    assert 0.8 < result.fidelity < 1
    assert "cap of 80 states" in str(result)


def test_the_cap_on_queries_ends_it(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_QUERY_SYMBOLS", "2000000")
    result = extract(lambda word: word.count("a") == word.count("b"), "ab")
    assert result.evidence == "refuted" and "DMMKIT_MAX_QUERY_SYMBOLS" in result.basis


@pytest.mark.parametrize("seconds", [1, 40, 400])
def test_the_cap_on_time_leaves_a_true_result(monkeypatch, seconds):
    monkeypatch.setattr("time.monotonic", count().__next__)
    result = extract(anbn, "ab", seconds=seconds)
    assert f"states and {seconds} seconds" in result.basis
    if (word := result.model_counterexample) is None:
        assert result.evidence == "tested" and "Time ran out" in result.basis
    else:
        assert anbn(word) != result.learned.accepts(word)


def test_the_same_seed_gives_the_same_result():
    assert extract(anbn, "ab", max_states=30, seed=3) == extract(anbn, "ab", max_states=30, seed=3)


class Boasting:
    alphabet, automaton = THIRDS.alphabet, THIRDS

    def __init__(self, honest_to):
        self.honest_to = honest_to

    def predict(self, strings):
        return np.array([thirds(word) and len(word) <= self.honest_to for word in strings])


def test_a_models_own_automaton_is_checked_against_predict():
    assert extract(Boasting(float("inf"))).evidence == "proved"
    result = extract(Boasting(200))
    assert result.evidence == "refuted" and len(result.model_counterexample) > 200
    assert extract(Boasting(float("inf")), method="lstar").evidence == "tested"


def test_a_search_cut_short_does_not_blame_a_machine_that_passed(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_SEARCH_WORK", str(10**7))
    found = dmmkit.extract(lambda word: word.count("1") % 2 == 0, alphabet="01")
    assert (found.evidence, found.learned_states) == ("tested", 2)
    assert "while it tested this machine" in found.basis and "regular" not in found.basis


def test_a_chain_of_states_is_learned_in_few_batches():
    sizes = []

    def balanced(words):
        sizes.append(len(words))
        return list(map(anbn, words))

    extract(balanced, "ab", batched=True, max_states=200)
    assert len(sizes) < 6000  # One suffix for each batch would take about 15,000.


@pytest.mark.parametrize("training", [None, [f"{number % 70:b}" for number in range(200)]])
@pytest.mark.parametrize(
    "function",
    [thirds, lambda word: word[-2:] or "start", lambda word: [int(bit) for bit in word]],
)
def test_a_function_is_asked_no_word_twice(function, training):
    asked = []

    def counted(word):
        asked.append(word)
        return function(word)

    result = extract(counted, "01", training=training)
    assert result.evidence == "tested" and len(asked) == len(set(asked))
    asked.clear()
    assert dmmkit.prove(counted, result.learned, training=training).evidence == "tested"
    assert len(asked) == len(set(asked))


def test_chance_is_no_counterexample():
    with pytest.raises(LearnerError, match="two different answers"):
        dmmkit.prove(lambda word: CHANCE.random() < 0.5, THIRDS)
