import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton, Sample, Strings
from dmmkit_neural.markov import HMM
from dmmkit_neural.markov.local_search import StagedSample, improved

LETTERS = "abcdefghijklmnop"


def words(rng, alphabet, count, shortest, longest):
    lengths = rng.integers(shortest, longest + 1, size=count)
    return ["".join(rng.choice(list(alphabet), n)) for n in lengths]


def test_a_rare_factor_is_found_whole_though_part_of_it_would_fit():
    rng = np.random.default_rng(0)
    plain = words(rng, LETTERS, 400, 15, 25)
    marked = [word[:7] + "abcabd" + word[13:] for word in plain[:100]]
    marked += ["abcabd" + word for word in plain[100:150]] + [w + "abcabd" for w in plain[150:200]]
    sample = Sample.from_strings(marked + plain[200:], [True] * 200 + [False] * 200)
    model = HMM(effort=0.3).fit(sample, 0)
    near_misses = [f"pp{'abcabd'[:n]}o{'abcabd'[n + 1 :]}pp" for n in range(6)]
    assert model.predict(["ppabcabdpp"])[0] and not model.predict(near_misses).any()
    assert dmmkit.extract(model).evidence == "proved" and model.history.converged


@pytest.mark.parametrize("target", ["tomita-4", "tomita-6"])
def test_wrong_labels_are_outvoted(target):
    rng = np.random.default_rng(1)
    strings = words(rng, "01", 1000, 0, 16)
    flipped = rng.random(1000) < 0.1
    sample = Sample.from_strings(strings, dmmkit.machine(target).predict(strings) ^ flipped)
    model = HMM(source="labels", effort=0.3).fit(sample, 0)
    assert dmmkit.compare(model.automaton, target).equivalent
    assert 0.05 < model.history.error[-1] < 0.15


@pytest.mark.parametrize("kind", ["moore", "mealy"])
def test_machines_with_outputs(kind):
    rng = np.random.default_rng(2)
    table = rng.integers(5, size=(5, 3))
    outputs = rng.choice(list("xyz"), table.shape if kind == "mealy" else 5)
    target = getattr(Automaton, kind)(table, outputs, 0, "abc")
    strings = words(rng, "abc", 600, 1, 12)
    labels = [target.run(word) if kind == "mealy" else target.run(word)[-1] for word in strings]
    sample = Sample.from_strings(strings, labels, per_step=kind == "mealy")
    assert dmmkit.compare(HMM(effort=0.3).fit(sample, 0).automaton, target).equivalent


def walks(machine, rng, count):
    found = []
    for _ in range(count):
        state, word = machine.start, ""
        while not (machine.accepting[state] and rng.random() < 0.4):
            symbol = rng.choice(
                np.flatnonzero(~np.isin(machine.transitions[state], machine.dead_states))
            )
            state, word = machine.transitions[state, symbol], word + machine.alphabet[symbol]
        found.append(word)
    return found


def test_accepted_strings_alone():
    target = dmmkit.minimize("regex:(o(r|w(ab)*f)*c|xab)+")
    strings = walks(target, np.random.default_rng(3), 600)
    model = HMM(effort=0.3).fit(Sample.from_strings(strings, [True] * len(strings)), 0)
    assert dmmkit.compare(model.automaton, target).equivalent


def test_near_misses_do_not_teach_it_to_accept_nonsense():
    rng, target = np.random.default_rng(6), dmmkit.minimize("regex:(o[rw]*c)*")
    strings = [word for word in walks(target, rng, 1500) if word]
    for n in range(0, len(strings), 2):
        place = rng.integers(len(strings[n]))
        strings[n] = strings[n][:place] + rng.choice(list("orwc")) + strings[n][place + 1 :]
    flipped = rng.random(len(strings)) < 0.03
    sample = Sample.from_strings(strings, target.predict(strings) ^ flipped)
    assert dmmkit.compare(HMM(effort=0.3).fit(sample, 0).automaton, target).equivalent


def test_accepted_strings_that_were_cut_to_length_do_not_teach_it_to_count():
    rng = np.random.default_rng(4)
    strings = [word for word in words(rng, "abc", 3000, 12, 16) if "aa" not in word]
    model = HMM(effort=0.3).fit(Sample.from_strings(strings, [True] * len(strings)), 0)
    assert dmmkit.compare(model.automaton, "regex:(a?[bc])*a?").equivalent


@pytest.mark.parametrize(
    ("strings", "labels"),
    [([""], [1]), ([""], [0]), (["0"], [1]), (["0", "1"], [0, 0]), (["", "1" * 500], ["x", "y"])],
)
def test_the_smallest_samples(strings, labels):
    sample = Sample.from_strings(strings, labels)
    assert HMM(effort=0.01).fit(sample, 0).predict(strings)[0] == sample.labels[0]


def test_it_keeps_the_learners_contract():
    assert "saving" in dmmkit.check_learner(HMM(effort=0.05))


def test_noise_on_a_random_machine_is_outvoted_by_merging():
    rng, target = np.random.default_rng(5), dmmkit.machine("random-dfa:15:0")
    strings = words(rng, "01", 3000, 0, 14)
    sample = Sample.from_strings(strings, target.predict(strings) ^ (rng.random(3000) < 0.1))
    model = HMM(source="merging", effort=0.3).fit(sample, 0)
    assert dmmkit.compare(model.automaton, target).equivalent


def test_a_source_that_cannot_work_is_refused():
    with pytest.raises(dmmkit.LearnerError, match="needs accepted strings"):
        HMM(source="walks").fit(Sample.from_strings(["0", "1"], ["x", "y"]), 0)


def test_too_large_a_model_is_refused():
    sample = Sample(Strings([0, 1], [0, 1, 2], range(10_000)), [1, 1])
    with pytest.raises(dmmkit.LimitError, match="HMM_WEIGHTS"):
        HMM().fit(sample, 0)


def test_a_machines_size_is_right_with_more_symbols_than_labels():
    rng, sample = np.random.default_rng(0), Sample(Strings([0, 1], [0, 1, 2], range(300)), [1, 0])
    one_state = improved(np.zeros((1, 300), np.int32), StagedSample.of(sample, rng), 0, rng)
    assert one_state.size == pytest.approx(np.log(300))


def test_a_sample_too_large_for_merging_is_left_to_the_other_sources(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_TREE_NODES", "1")
    sample = Sample.from_strings(["0", "1"] * 20, ["x", "y"] * 20)
    assert HMM(effort=0.01).fit(sample, 0).alphabet == sample.alphabet
    with pytest.raises(dmmkit.LimitError, match="TREE_NODES"):
        HMM(source="merging").fit(sample, 0)


@pytest.mark.parametrize("source", ["patterns", "labels"])
@pytest.mark.parametrize("strings_are", ["uniform", "skewed", "structured"])
def test_labels_that_are_noise_get_one_state(strings_are, source):
    rng = np.random.default_rng(7)
    strings = words(rng, "acgt", 600, 30, 30)
    if strings_are == "skewed":
        strings[0] = "nrs" + strings[0][3:]
    elif strings_are == "structured":
        strings = ["".join(symbol * 2 for symbol in word[:15]) for word in strings]
    sample = Sample.from_strings(strings, rng.choice(list("xyzz"), 600))
    assert HMM(source=source, effort=0.1).fit(sample, 0).automaton.n_states == 1
