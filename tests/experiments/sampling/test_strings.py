from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import chisquare

import dmmkit
from dmmkit.experiments.runs.scores import unseen_windows
from dmmkit.experiments.sampling import population as populations
from dmmkit.experiments.sampling.population import Population
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.experiments.sampling.target import Target


def split(source, seed, paper=False, **asked):
    if isinstance(source, dmmkit.Sample):
        return Selection(**asked).holdout(source).split(seed)
    return Selection(**asked).draw(Target.of(dmmkit.machine(source)), paper).split(seed)


def every(alphabet, shortest, longest):
    lengths = range(shortest, longest + 1)
    return ["".join(word) for length in lengths for word in product(alphabet, repeat=length)]


@given(st.sampled_from(["a", "01", "abc"]), st.integers(0, 1), st.integers(1, 5), st.data())
def test_a_draw_and_the_rest_are_all_the_strings_once(alphabet, shortest, longest, data):
    pool, expected = (
        Population(tuple(alphabet), shortest, longest),
        every(alphabet, shortest, longest),
    )
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    first = pool.draw(data.draw(st.integers(0, len(expected))), rng)
    rest = pool.draw(pool.size - len(first), rng, avoid=first)
    assert sorted([*first, *rest]) == sorted(expected)


@pytest.mark.parametrize("numbered", [True, False])
def test_draws_are_uniform_and_avoid_what_they_are_told(numbered, monkeypatch):
    if not numbered:
        monkeypatch.setattr(populations, "_MOST_NUMBERED", 0)
    pool, rng = Population(("a", "b", "c"), 1, 3), np.random.default_rng(0)
    avoid = dmmkit.Strings.of(["a", "bc", "ccc"], "abc")
    draws = [list(pool.draw(9, rng, avoid)) for _ in range(400)]
    counts = Counter(word for draw in draws for word in draw)
    assert all(len(set(draw)) == 9 for draw in draws)
    assert set(counts) == set(every("abc", 1, 3)) - set(avoid)
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_draws_near_the_end_of_64_bits_do_not_overflow():
    pool, rng = Population(("0", "1"), 1, 61), np.random.default_rng(0)
    first = pool.draw(500, rng)
    numbers = [int("1" + word, 2) - 2 for word in first]
    assert pool._numbers(first).tolist() == numbers


def test_depth_256_has_half_its_strings_at_full_length():
    drawn = dmmkit.sample("u255 ^ u0", size=4000)
    assert len(set(drawn.strings)) == 4000
    assert 0.46 < np.mean(drawn.strings.lengths == 256) < 0.54
    assert all(label == ((word.zfill(256)[0] == "1") != (word[-1] == "1")) for word, label in drawn)


def test_a_large_alphabet():
    symbols = [f"s{i}" for i in range(500)]
    machine = dmmkit.Automaton([[0, 1] * 250] * 2, [False, True], alphabet=symbols)
    drawn = dmmkit.sample(machine, max_length=12, size=1000)
    assert len(set(drawn.strings)) == 1000
    assert all(label == bool(word and int(word[-1][1:]) % 2) for word, label in drawn)


def test_a_function_starts_at_length_one_and_ends_at_its_depth():
    training, testing, _ = split("clouse-3", 0, fraction=0.1)
    assert len(training) == 410
    assert sorted([*training.strings, *testing.strings]) == sorted(every("01", 1, 11))


@pytest.mark.parametrize("paper", [False, True])
def test_an_automaton_trains_on_the_empty_string_except_as_in_a_paper(paper):
    training, testing, _ = split("tomita-4", 3, paper, max_length=8, size=5, distribution="uniform")
    assert len(training) == 5
    assert ("" in list(training.strings)) is not paper
    assert sorted([*training.strings, *testing.strings]) == sorted(every("01", int(paper), 8))


def test_too_many_other_strings_give_a_fresh_draw_apart_from_the_training_set():
    training, testing, _ = split("tomita-4", 0, max_length=18, size=50_000, distribution="uniform")
    assert len(set(testing.strings)) == 10_000
    assert not set(training.strings) & set(testing.strings)


def test_with_nothing_left_the_test_strings_are_longer():
    _, testing, _ = split("tomita-4", 0, max_length=4, fraction=1)
    assert list(testing.strings) == every("01", 5, 9)


def test_a_fraction_is_taken_as_written():
    assert Selection(fraction=0.07).count(100, 0, "") == 7


def test_copies_of_a_string_stay_on_one_side():
    words = every("01", 1, 4) * 3
    sample = dmmkit.Sample.from_strings(words, [word.endswith("1") for word in words])
    training, testing, _ = split(sample, 0, fraction=0.5)
    assert len(training) == len(testing) == 45
    assert not set(training.strings) & set(testing.strings)


@given(st.text("01", min_size=70, max_size=70), st.sampled_from([10, 31, 70]), st.integers(0, 50))
def test_unseen_windows_agree_with_the_function_s_own(start, depth, seed):
    function = dmmkit.parse(f"u{depth - 1} ^ u0", start=start[:depth])
    training, testing, _ = split(function, seed, max_length=11, size=300)
    tests = testing.strings[::40]
    seen = set(map(function.window_after, training.strings))
    expected = [function.window_after(word) not in seen for word in tests]
    assert unseen_windows(function, training.strings, tests).tolist() == expected


def test_the_command_writes_what_learn_trains_on(cli):
    assert (
        cli("sample", "clouse-5", "--size", 60, "--seed", 4, "-o", "s.txt", "--json").json[
            "strings"
        ]
        == 60
    )
    run = dmmkit.learn("clouse-5", "rpni", train_size=60, seed=4)
    assert list(dmmkit.load("s.txt")) == list(run.training)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", 15], "only 14"),
        (["--fraction", 10], "at most 1"),
        (["--size", 3, "--fraction", 0.5], "not both"),
        (["--max-length", 0], "1 or more"),
        (["--max-length", 200, "--fraction", 0.5], "limit"),
        (["--max-length", 10**9], "limit"),
        (["--seed", -1], "seed"),
    ],
)
def test_bad_amounts_are_refused(cli, tmp_path, options, cause):
    outcome = cli("sample", "u2 ^ u0", "-o", "s.txt", *options)
    assert (outcome.code, cause in outcome.err, list(tmp_path.iterdir())) == (2, True, [])
