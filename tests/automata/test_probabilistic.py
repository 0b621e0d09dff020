"""Probabilistic automata, against sums over all short strings."""

import itertools
import json
import math
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit import ProbabilisticAutomaton

FIXTURE = Path(__file__).parents[1] / "formats/version_3/probabilistic.json"


def random_machine(seed, n_states=3, stop=0.7, alphabet="ab"):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet([2] * len(alphabet), n_states) * (1 - stop)
    targets = rng.integers(n_states, size=rows.shape)
    rows = np.column_stack([rows, [stop] * n_states])
    return ProbabilisticAutomaton(targets, rows, n_states - 1, alphabet)


def chance(machine, word):
    state, product = machine.start, 1.0
    for code in map(machine.alphabet.index, word):
        product, state = product * machine.probabilities[state, code], machine.targets[state, code]
    return product * (machine.probabilities[state, -1] if machine.stops else 1)


def words(lengths):
    return ["".join(word) for n in lengths for word in itertools.product("ab", repeat=n)]


def summed_divergence(first, second, strings):
    pairs = ((chance(first, word), chance(second, word)) for word in strings)
    return sum(p * math.log(p / q) for p, q in pairs)


@pytest.mark.parametrize("seed", range(3))
def test_the_divergence_is_the_sum_over_strings(seed):
    first, second = random_machine(seed, stop=0.8), random_machine(seed + 9, 4, 0.75, "ba")
    result = dmmkit.compare(first, second)
    assert not result.equivalent
    for found, pair in (
        (result.kl_divergence, (first, second)),
        (result.reverse_kl_divergence, (second, first)),
    ):
        assert found == pytest.approx(summed_divergence(*pair, words(range(11))), abs=1e-5)


def test_endless_strings_diverge_at_a_rate():
    first = ProbabilisticAutomaton([[0, 1], [0, 1]], [[0.6, 0.4, 0], [0.3, 0.7, 0]], 0, "ab")
    second = random_machine(1, 1, stop=0)
    before, after = (summed_divergence(first, second, words([n])) for n in (9, 10))
    assert dmmkit.compare(first, second).kl_divergence == pytest.approx(after - before, abs=1e-4)


def test_a_large_product_gives_what_a_small_one_does():
    first, second = random_machine(0, stop=0.1), random_machine(1, stop=0.2)
    rng = np.random.default_rng(0)

    def with_copies(machine, copies=40):
        targets = np.tile(machine.targets, (copies, 1))
        targets += 3 * rng.integers(copies, size=targets.shape)
        rows = np.tile(machine.probabilities, (copies, 1))
        return ProbabilisticAutomaton(targets, rows, machine.start, "ab")

    large = dmmkit.compare(with_copies(first, 70), with_copies(second, 70))
    assert large.kl_divergence == pytest.approx(dmmkit.compare(first, second).kl_divergence)
    assert dmmkit.compare(with_copies(first), first).equivalent


def test_a_string_that_is_ruled_out_makes_the_divergence_infinite(cli):
    dmmkit.save(random_machine(0), "two.json")
    dmmkit.save(random_machine(0, alphabet="a"), "one.json")
    outcome = cli("compare", "two.json", "one.json", "--json")
    assert (outcome.code, outcome.json["kl_divergence"]) == (1, "Infinity")
    assert 0 < outcome.json["reverse_kl_divergence"] < 10
    assert cli("compare", "two.json", "two.json").code == 0


def test_scores_and_samples_follow_the_probabilities():
    machine, short = random_machine(3, stop=0.4), words(range(4))
    expected = np.array([chance(machine, word) for word in short])
    assert np.exp(dmmkit.likelihood(machine, short).log_probability) == pytest.approx(expected)
    counts = Counter(dmmkit.sample(machine, size=40_000).strings)
    assert [counts[word] / 40_000 for word in short] == pytest.approx(expected, abs=0.01)
    following = machine.next_probabilities("ab")["a"]
    assert following == pytest.approx(chance(machine, "aba") / chance(machine, "ab"))


def test_json_and_pickles_keep_everything(tmp_path):
    machine = dmmkit.load(FIXTURE)
    assert machine.next_probabilities(["open"]) == {"open": 0.01, "read": 0.69}
    assert machine.held_out == {0.4: 9, 1.2: 1} and not machine.accepts(["open", "open"])
    dmmkit.save(machine, tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == FIXTURE.read_text()
    assert pickle.loads(pickle.dumps(machine)) == machine != machine.plain


@pytest.mark.parametrize(
    "change",
    [
        {"next": [[1, 9], [1, 1]]},
        {"next": [[-1, 0], [1, 1]]},
        {"probabilities": [[0.5, 0.5], [0.5, 0.5]]},
        {"probabilities": [[2, -1, 0], [1, 0, 0]]},
        {"probabilities": [[1, 0, None], [1, 0, 0]]},
        {"seen": [1]},
        {"held_out": 3},
        {"start": 2},
    ],
    ids=str,
)
def test_a_damaged_file_is_refused(tmp_path, change):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | change))
    with pytest.raises(dmmkit.DmmkitError, match=r"bad\.json"):
        dmmkit.load(tmp_path / "bad.json")


def test_att_weights_add_up_to_a_string_s_probability(tmp_path):
    machine = random_machine(5)
    dmmkit.save(machine, tmp_path / "m.att")
    lines = [line.split() for line in (tmp_path / "m.att").read_text().splitlines()]
    state, total = lines[0][0], 0.0
    for symbol in "abba":
        [arc] = [line for line in lines if line[0] == state and line[2:3] == [symbol]]
        state, total = arc[1], total + float(arc[4])
    [final] = [line for line in lines if line[0] == state and len(line) == 2]
    assert math.exp(-total - float(final[1])) == pytest.approx(chance(machine, "abba"))


def test_the_plain_automaton_goes_wherever_a_machine_goes(cli):
    assert cli("convert", FIXTURE, "-o", "m.dot").code == 0
    assert 'xlabel="0.69"' in Path("m.dot").read_text()
    for command in (
        ["compare", FIXTURE, "m.dot"],
        ["check", FIXTURE],
        ["minimize", FIXTURE, "-o", "small.csv"],
        ["run", FIXTURE, "open read"],
        ["draw", FIXTURE, "--path", "open read", "-o", "path.svg"],
        ["draw", FIXTURE, "--against", FIXTURE, "-o", "both.svg"],
        ["draw", FIXTURE, "-o", "m.tex"],
        ["grade", FIXTURE, FIXTURE],
    ):
        assert cli(*command).code == 0, command


def test_the_picture_leaves_out_rare_paths_and_counts_them(tmp_path):
    rows = [[0.9 - 20e-4, *[1e-4] * 20, 0.1], *[[0] * 21 + [1]] * 20]
    machine = ProbabilisticAutomaton([range(21)] + [[-1] * 21] * 20, rows)
    dmmkit.draw(machine, tmp_path / "m.svg")
    text = (tmp_path / "m.svg").read_text()
    assert "20 rare transitions and 20 states" in text and "0 (90%)" in text


@pytest.mark.parametrize("stop", [0, 1e-4])
def test_the_picture_of_long_strings_goes_past_the_start(tmp_path, stop):
    machine = ProbabilisticAutomaton([[1] * 9] * 2, [[(1 - stop) / 9] * 9 + [stop]] * 2)
    dmmkit.draw(machine, tmp_path / "m.svg")
    assert "leaves out" not in (tmp_path / "m.svg").read_text()
