"""Several classes, an output for each step, and models that read only so much at once."""

import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton, extract
from dmmkit.models import answers


def random_machine(kind, seed, n_states=12):
    rng = np.random.default_rng(seed)
    table = rng.integers(n_states, size=(n_states, 3))
    outputs = rng.choice([*"xyz"], table.shape if kind == "mealy" else n_states)
    return dmmkit.minimize(getattr(Automaton, kind)(table, outputs, 0, "abc"))


class Scoring:
    """A black box with a machine inside, and its classes in another order."""

    def __init__(self, machine):
        self.machine, self.alphabet, self.kind = machine, machine.alphabet, machine.kind
        self.classes = machine.output_alphabet[::-1]

    def scores(self, strings):
        return np.eye(len(self.classes))[::-1][self.machine.final_outputs(strings)]

    def predict(self, strings):
        return np.array(self.classes)[self.scores(strings).argmax(axis=1)]


class OneHot(Scoring):
    """A Moore machine as a stateful model."""

    def start(self):
        return np.eye(self.machine.n_states)[self.machine.start]

    def step(self, states, symbols):
        return np.eye(states.shape[1])[self.machine.transitions[states.argmax(axis=1), symbols]]

    def output(self, states):
        return np.eye(len(self.classes))[::-1][self.machine.outputs[states.argmax(axis=1), 0]]


@pytest.mark.parametrize("kind", ["moore", "mealy"])
@pytest.mark.parametrize("seed", range(3))
def test_a_black_box_gives_its_machine(kind, seed):
    machine = random_machine(kind, seed)
    found = extract(Scoring(machine))
    assert (found.learned, found.evidence) == (machine, "tested")


@pytest.mark.parametrize("method", ["quantize", "kmeans", "lstar"])
@pytest.mark.parametrize("tagger", [False, True])
def test_hidden_states_give_a_moore_or_a_mealy_machine(method, tagger):
    model = OneHot(machine := random_machine("moore", 4, 5))
    model.kind = "mealy" if tagger else "moore"
    expected = dmmkit.minimize(dmmkit.as_mealy(machine)) if tagger else machine
    assert extract(model, method=method).learned == expected


@pytest.mark.parametrize(
    ("function", "outputs"),
    [
        (lambda word: word.count("1") % 3, ["1", "2", "0"]),
        (lambda word: np.int64(word.count("1") % 3), ["1", "2", "0"]),
        (lambda word: ["even", "odd"][len(word) % 2], ["odd", "even", "odd"]),
        (lambda word: {"0"} if word[-2:] == "11" else {"1", "0"}, ["{0,1}", "{0}", "{0}"]),
    ],
)
def test_a_functions_numbers_texts_and_sets_are_classes(function, outputs):
    found = extract(function, "01").learned
    assert (found.kind, found.run("111")) == ("moore", outputs)


@pytest.mark.parametrize("kind", ["moore", "mealy"])
def test_a_score_that_is_no_number_is_named_with_its_string(kind):
    class Faulty(Scoring):
        def scores(self, strings):
            is_bad = np.array([word == "ca" for word in strings])
            return np.where(is_bad[:, None], np.nan, super().scores(strings))

        def step_scores(self, strings):
            return self.scores([word[: end + 1] for word in strings for end in range(len(word))])

    model, message = Faulty(random_machine(kind, 0)), 'For "ca", .* not a number'
    with pytest.raises(dmmkit.LearnerError, match=message):
        extract(model)
    with pytest.raises(dmmkit.LearnerError, match=message):
        answers.step_outputs(model, dmmkit.Strings.of(["ab", "", "cabb"], "abc"))


def test_a_logit_that_is_no_number_is_named_with_its_prefix():
    class Faulty:
        alphabet, next_token, max_length, skips_empty_string = ("a", "b"), True, 4, False

        def raw_scores(self, strings):
            return np.array([[np.nan if word == "ba" else 0, 0] for word in strings])

    with pytest.raises(dmmkit.LearnerError, match=r'After "ba", .* not a finite number'):
        extract(Faulty())
    for option in ({"certificate": "proof.safetensors"}, {"max_steps": 5}):
        with pytest.raises(dmmkit.UsageError, match="language model"):
            extract(Faulty(), **option)


def test_a_function_with_endless_answers_is_refused(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_CLASSES", "100")
    with pytest.raises(dmmkit.LimitError, match="different answers"):
        extract(lambda word: f"<{word}>", "01")


@pytest.mark.parametrize(("target", "longest"), [("tomita-6", 64), ("tomita-3", 7), ("u3 ^ u0", 8)])
def test_a_model_is_asked_no_more_than_it_can_take(target, longest):
    machine = dmmkit.minimize(target)

    def bounded(words):
        assert len(words) <= 50 and max(map(len, words)) <= longest
        return machine.predict(words)

    found = extract(bounded, "01", batched=True, max_length=longest, batch_size=50)
    assert found.learned == machine
    assert (found.evidence, found.agrees_to_length) == ("tested", min(longest, 13))


def test_a_bounded_model_that_errs_near_its_end_gives_the_small_machine():
    def blurred(word):
        return (word.count("1") % 3 == 0) != (len(word) > 60 and word.count("101") % 7 == 0)

    found = extract(blurred, "01", max_length=64)
    assert (found.learned_states, found.evidence) == (3, "refuted")
    assert 60 < len(found.model_counterexample) <= 64


def test_a_padded_batch_is_small_by_default():
    def padded(words):
        assert len(words) * max(map(len, words)) ** 2 <= 2**24
        return [len(word) % 2 for word in words]

    assert extract(padded, "01", batched=True).learned_states == 2


def test_a_rare_rule_over_many_symbols_is_found():
    symbols = [chr(0x4E00 + number) for number in range(64)]
    a, b = symbols[37:39]
    found = extract(lambda word: a * 6 in word and (a + b) * 3 in word, symbols)
    parts = (dmmkit.machine(f"regex:.*{part}.*", alphabet=symbols) for part in (a * 6, (a + b) * 3))
    assert dmmkit.compare(found.learned, dmmkit.intersection(*parts)).equivalent
