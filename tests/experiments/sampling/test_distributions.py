import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.stats import chisquare

import dmmkit
from dmmkit import Automaton


def random_machine(kind, seed, n_states=9, symbols="abc"):
    rng = np.random.default_rng(seed)
    table = rng.integers(n_states, size=(n_states, len(symbols)))
    if kind == "dfa":
        return Automaton(table, rng.random(n_states) < 0.3, alphabet=symbols)
    outputs = rng.choice([*"xyz"], table.shape if kind == "mealy" else n_states, p=[0.8, 0.1, 0.1])
    return getattr(Automaton, kind)(table, outputs, alphabet=symbols)


def one_edit_apart(first, second):
    short, long = sorted((first, second), key=len)
    if len(short) == len(long):
        return sum(a != b for a, b in zip(short, long, strict=True)) == 1
    return any(long[:i] + long[i + 1 :] == short for i in range(len(long)))


def test_a_balanced_draw_has_as_many_of_each_label_and_length_however_rare():
    pattern = "[a-z]*needle[a-z]*"
    drawn = dmmkit.sample(
        f"regex:{pattern}", distribution="balanced", min_length=20, max_length=29, size=1000
    )
    assert len(set(drawn.strings)) == 1000
    assert all(label == bool(re.fullmatch(pattern, word)) for word, label in drawn)
    assert Counter((len(word), label) for word, label in drawn) == dict.fromkeys(
        product(range(20, 30), (False, True)), 50
    )


def test_a_balanced_draw_is_uniform_within_a_label_and_length():
    machine, options = dmmkit.machine("tomita-3"), {"min_length": 5, "max_length": 5, "size": 8}
    draws = (dmmkit.sample(machine, distribution="balanced", seed=s, **options) for s in range(150))
    counts = Counter(pair for drawn in draws for pair in drawn)
    assert len(counts) == 32
    for label in (False, True):
        assert chisquare([n for (_, own), n in counts.items() if own == label]).pvalue > 0.01


def test_counting_paths_does_not_overflow():
    rare = dmmkit.sample("regex:(ab)*", distribution="balanced", min_length=1200, size=40)
    assert {word for word, label in rare if label} == {"ab" * n for n in range(600, 605)}


@pytest.mark.parametrize("kind", ["dfa", "moore", "mealy"])
@pytest.mark.parametrize("seed", range(4))
def test_a_cover_takes_every_transition_and_fixes_the_machine(kind, seed):
    machine = dmmkit.minimize(random_machine(kind, seed))
    drawn = dmmkit.sample(machine, distribution="covering", seed=seed)
    taken = {step for w in drawn.strings for step in zip(machine.path(w), w, strict=False)}
    assert len(taken) == machine.transitions.size
    # The cover alone, without the 4,000 strings that follow it by default.
    run = dmmkit.learn(machine, "rpni", distribution="covering", train_size=len(drawn) - 4000)
    assert run.learned_target and run.learned.kind == kind


@pytest.mark.parametrize("kind", ["dfa", "moore", "mealy"])
def test_adversarial_strings_come_in_pairs_one_edit_apart(kind):
    machine = random_machine(kind, 3)
    drawn = dmmkit.sample(machine, distribution="adversarial", min_length=5, max_length=9, size=300)
    words = list(drawn.strings)
    assert len(set(words)) == 300 and {len(word) for word in words} == {5, 6, 7, 8, 9}
    for first, second in zip(words[::2], words[1::2], strict=True):
        assert one_edit_apart(first, second) and machine.answer(first) != machine.answer(second)


def test_a_language_with_no_border_has_no_adversarial_strings():
    with pytest.raises(dmmkit.SampleError, match="one edit apart"):
        dmmkit.sample("regex:(0|1)*", distribution="adversarial")


def test_the_default_draw_shows_a_rare_label_and_says_how(cli):
    outcome = cli("sample", "regex:[0-9]{3}-[0-9]{4}", "-o", "s.csv")
    assert "take every transition" in outcome.out
    assert 0.3 < dmmkit.load("s.csv").labels.mean() < 0.7


def test_a_fraction_and_a_function_stay_uniform():
    assert dmmkit.sample("regex:[0-9]{3}-[0-9]", fraction=0.01).labels.mean() < 0.1
    assert dmmkit.sample("u0 u1 u2 u3 u12", size=2000).labels.mean() < 0.1


def test_a_mealy_machine_gives_its_output_at_each_step():
    machine = random_machine("mealy", 2)
    assert all(outputs == machine.run(word) for word, outputs in dmmkit.sample(machine, size=50))


def test_a_don_t_care_is_never_a_label():
    machine = dmmkit.machine("tomita-4")
    outputs = machine.outputs.copy()
    outputs[1] = -1
    drawn = dmmkit.sample(machine.changed(outputs=outputs), max_length=5)
    assert 0 < len(drawn) < 63 and all(machine.path(word)[-1] != 1 for word in drawn.strings)
