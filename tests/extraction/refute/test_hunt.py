import re
from itertools import count, product

import numpy as np
import pytest

import dmmkit
from dmmkit import hunt
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.judge import Hypothesis, Judge
from dmmkit.extraction.queries import Queries
from dmmkit.extraction.refute.standard_oracle import StandardOracle
from dmmkit.extraction.search import result_if_drifting
from dmmkit.support.budget import Budget

EVEN_ONES = dmmkit.Automaton([[0, 1], [1, 0]], [True, False])
NO_THREE_ZEROS = dmmkit.minimize("tomita-4")


def flawed(machine, is_flaw, alphabet=None):
    alphabet = alphabet or machine.alphabet
    return CallableModel(lambda word: machine.accepts(word) != is_flaw(word), alphabet, False)


def test_the_statement_is_of_the_strings_really_asked():
    asked = set()
    training = dmmkit.Strings.of(["1" * 5000, "01" * 40])
    found = hunt(
        flawed(EVEN_ONES, lambda word: bool(asked.add(word))), EVEN_ONES, training=training
    )
    assert (found.counterexample, found.fidelity) == (None, 1)
    assert found.tested_strings == len(asked)
    length = int(re.search(r"strings up to length (\d+);", found.basis)[1])
    assert asked >= {"".join(w) for n in range(length + 1) for w in product("01", repeat=n)}
    assert asked >= set(training)
    assert "all training strings" in found.basis and "up to length 5,000" in found.basis


def test_fidelity_counts_each_string_once():
    asked = set()

    def is_flaw(word):
        asked.add(word)
        return word == "0"

    found = hunt(flawed(EVEN_ONES, is_flaw), EVEN_ONES, hints=["0", "0"])
    assert found.counterexample == "0"
    assert found.fidelity == 1 - 1 / len(asked)


@pytest.mark.parametrize(
    ("is_flaw", "shortest"),
    [
        (lambda word: word == "", 0),
        (lambda word: len(word) > 200, 201),
        (lambda word: len(word) == 257, 257),
        (lambda word: "1" * 40 in word, 40),
        (lambda word: "01" * 50 in word, 100),
        (lambda word: "101100111000110" in word, 15),
    ],
)
def test_a_flaw_is_found_and_shrunk(is_flaw, shortest):
    word = hunt(flawed(EVEN_ONES, is_flaw), EVEN_ONES).counterexample
    assert is_flaw(word) and len(word) == shortest


def test_a_flaw_on_very_long_strings_is_found():
    assert hunt(flawed(EVEN_ONES, lambda word: len(word) > 2000), EVEN_ONES).counterexample


def test_long_walks_stay_out_of_the_dead_state():
    def is_flaw(word):
        return NO_THREE_ZEROS.accepts(word) and word.count("1001") > 20 and word.count("111") > 20

    assert is_flaw(hunt(flawed(NO_THREE_ZEROS, is_flaw), NO_THREE_ZEROS).counterexample)


def test_a_needle_is_found_only_when_pointed_at():
    needle = "0110100110010110100101100110100110010110"
    model = flawed(EVEN_ONES, lambda word: word == needle)
    assert hunt(model, EVEN_ONES).counterexample is None
    assert hunt(model, EVEN_ONES, hints=[needle]).counterexample == needle
    assert hunt(model, EVEN_ONES, training=dmmkit.Strings.of([needle])).counterexample == needle


@pytest.mark.parametrize("alphabet", [("0", "1"), ("1", "0")])
def test_a_functions_rare_window_is_tested(alphabet):
    bits = np.random.default_rng(0).integers(2, size=60)
    function = dmmkit.parse(" & ".join(f"{'~' * bit}u{delay}" for delay, bit in enumerate(bits)))
    never = CallableModel(lambda word: False, alphabet, False)
    assert function.accepts(hunt(never, function).counterexample)
    assert hunt(flawed(function, lambda _: False, alphabet), function).counterexample is None


def test_a_large_alphabet_in_another_order():
    symbols = [f"s{number}" for number in range(300)]
    machine = dmmkit.Automaton([[0] * 299 + [1], [1] * 300], [False, True], alphabet=symbols)
    model = flawed(machine, lambda word: word[-2:] == ("s299", "s17"), tuple(symbols[::-1]))
    assert hunt(model, machine).counterexample == ("s299", "s17")


def test_an_answer_that_is_already_known_refutes():
    needle = "0110100110010110100101100110100110010110"
    oracle = StandardOracle(Queries(flawed(EVEN_ONES, lambda word: word == needle)))
    oracle.survey(NO_THREE_ZEROS, [needle])
    assert oracle.survey(EVEN_ONES).counterexample == needle


def test_a_hunt_that_runs_out_of_time_says_so(monkeypatch):
    monkeypatch.setattr("time.monotonic", count().__next__)
    found = hunt(flawed(EVEN_ONES, lambda _: False), EVEN_ONES, seconds=6)
    assert "Time ran out" in found.basis and 0 < found.tested_strings < 4095


def test_drift_is_only_a_rare_disagreement_on_long_strings():
    def drift(is_flaw, word):
        judge = Judge(StandardOracle(Queries(flawed(EVEN_ONES, is_flaw)), effort=1), None)
        return result_if_drifting(judge, Hypothesis(EVEN_ONES, "lstar"), judge.queries.code(word))

    assert len(drift(lambda word: len(word) > 400, "1" * 950).model_counterexample) == 401
    assert drift(lambda word: len(word) > 900 or word == "010", "1" * 950) is None
    assert drift(lambda word: len(word) > 20, "1" * 950) is None


def test_hunt_takes_what_prove_takes(cli):
    def lenient(word):
        return "0000" not in word

    assert hunt(lenient, "tomita-4").counterexample == "000"
    assert hunt(lambda words: list(map(lenient, words)), "tomita-4", batched=True).fidelity < 1
    assert hunt(NO_THREE_ZEROS, "tomita-4", training=["0101"]).counterexample is None
    assert hunt(lambda word: "ab" in word, "regex:.*ab.*", alphabet="abc").counterexample is None
    cli("learn", "tomita-4", "--learner", "rpni", "-o", "run")
    assert hunt("run", "tomita-4").counterexample is None


@pytest.mark.parametrize(
    ("model", "options"), [(3, {}), (bool, {"effort": 0}), (bool, {"seconds": "soon"})]
)
def test_hunt_refuses_bad_arguments(model, options):
    with pytest.raises(dmmkit.UsageError):
        hunt(model, "tomita-4", **options)


def test_a_spent_budget_still_confirms_a_counterexample_and_asks_little_else():
    asked = []
    model = CallableModel(lambda words: [not asked.append(w) for w in words], ("0", "1"), True)
    queries = Queries(model)
    queries.ask([queries.code("0111")])
    queries.budget = Budget(0)
    assert StandardOracle(queries).survey(EVEN_ONES).counterexample == "0111"
    assert sorted(asked) == ["", "0111", "0111"]


def test_a_model_may_be_a_built_in_name_or_a_pattern():
    assert hunt("tomita-1", "tomita-2").counterexample == "1"
    assert dmmkit.prove("regex:(10)*", "tomita-2").evidence == "proved"
    assert dmmkit.compare(dmmkit.extract("tomita-4").learned, "tomita-4").equivalent
    with pytest.raises(dmmkit.FileError, match="no file run2"):
        hunt("run2", "tomita-2")
