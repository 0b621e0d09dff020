import dataclasses
from importlib.util import find_spec

import numpy as np
import pytest

import dmmkit
from dmmkit import LearnerError, check_learner
from dmmkit.models.windowed import UNKNOWN, WindowBounds

QUICK = {"gru": {"hidden": 4, "max_epochs": 1}, "lstm": {"hidden": 4, "max_epochs": 1}}
OFFERS = {
    "idnn": "window bounds",
    "nnfir": "window bounds",
    "rnn": "state bounds",
    "hmm-rnn": "state bounds",
    "rpni": "automaton",
    "edsm": "automaton",
    "gru": "states",
    "lstm": "states",
}


@pytest.mark.parametrize("name", OFFERS)
def test_every_bundled_learner_conforms(name):
    if name in QUICK and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    passed = check_learner(dmmkit.make_learner(name, **QUICK.get(name, {})))
    assert {"predict", "repeatable", "history", "saving", OFFERS[name]} <= set(passed)


class LastIsSecond:
    """Accepts a word that ends in the alphabet's second symbol, and offers every protocol."""

    depth, start_window = 1, (0,)

    def __init__(self, alphabet):
        self.alphabet = tuple(alphabet)
        row = [int(code == 1) for code in range(len(alphabet))]
        self.automaton = dmmkit.Automaton([row, row], [False, True], alphabet=alphabet)

    def predict(self, strings):
        return np.array([tuple(word[-1:]) == self.alphabet[1:2] for word in strings], bool)

    def window_bounds(self, windows):
        last = np.pad(windows, ((0, 0), (1, 0)))[:, -1]
        high = np.where((last == 1) | (last == UNKNOWN), 1.0, -1)
        return WindowBounds(np.where(last == 1, 1.0, -1), high)

    def start(self):
        return np.array([-1.0])

    def step(self, states, symbols):
        return states / 4 + np.where(symbols == 1, 1, -1)[:, None]

    def output(self, states):
        return states[:, 0]

    def step_bounds(self, low, high, symbols):
        return self.step(low, symbols), self.step(high, symbols)

    def output_bounds(self, low, high):
        return low[:, 0], high[:, 0]

    def to_arrays(self):
        return {"alphabet": self.alphabet}, {}


@dataclasses.dataclass
class Honest:
    size: int = 1
    model = LastIsSecond

    def fit(self, sample, seed):
        return self.model(sample.alphabet)

    @classmethod
    def restore(cls, data, arrays):
        return cls.model(data["alphabet"])


def test_an_honest_plugin_passes_every_check():
    assert len(check_learner(Honest)) == 10


def optimistic_windows(self, windows):
    return LastIsSecond.window_bounds(self, np.maximum(windows, 0))


def step_in_place(self, states, symbols):
    states[:] = LastIsSecond.step(self, states, symbols)
    return states


def centred_boxes(self, low, high, symbols):
    return (self.step((low + high) / 2, symbols),) * 2


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"predict": lambda self, strings: np.zeros(len(strings))}, "predict: .* not float64"),
        ({"predict": lambda self, strings: np.zeros(3, bool)}, "predict: .* as many bools"),
        (
            {"predict": lambda self, strings: np.array([w[-1] == "1" for w in strings])},
            "IndexError",
        ),
        ({"predict": lambda self, strings: strings.lengths > 3}, "predict: .*AttributeError"),
        ({"predict": lambda self, strings: np.arange(len(strings)) < 9}, "in reverse"),
        ({"depth": 0, "start_window": ()}, "windows: .* last 0 symbols"),
        ({"start_window": (1,)}, "windows: .*start_window on the empty string"),
        ({"window_bounds": optimistic_windows}, "window bounds: predict disagrees"),
        ({"start": lambda self: np.ones(1)}, "states: predict disagrees"),
        ({"step": step_in_place}, "states: step changed"),
        ({"step_bounds": centred_boxes}, "state bounds: step leaves"),
        ({"output_bounds": lambda self, low, high: (low[:, 0],) * 2}, "output leaves"),
        ({"to_arrays": lambda self: ({"alphabet": set(self.alphabet)}, {})}, "saving: .*JSON"),
        ({"to_arrays": lambda self: ({"alphabet": self.alphabet[::-1]}, {})}, "saving: "),
        ({"history": [0.5, 0.1]}, "history: "),
    ],
)
def test_a_broken_model_is_caught(flaw, message):
    learner = type("Flawed", (Honest,), {"model": type("Model", (LastIsSecond,), flaw)})
    with pytest.raises(LearnerError, match=message):
        check_learner(learner)


def lying_automaton(self, sample, seed):
    model = LastIsSecond(sample.alphabet)
    model.automaton = dmmkit.complement(model.automaton)
    return model


def counting(self, sample, seed):
    self.size += 1
    return LastIsSecond(sample.alphabet)


def resume_in_place(self, model, sample, seed):
    model.alphabet = model.alphabet[::-1]
    return model


def alternating(self, sample, seed):
    self.flipped = not getattr(self, "flipped", True)
    return LastIsSecond(sample.alphabet[:: -1 if self.flipped else 1])


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"fit": lambda self, sample, seed: None}, "fit: its model lacks predict"),
        ({"fit": lambda self, sample, seed: LastIsSecond("01")}, "fit: .* another alphabet"),
        ({"fit": counting}, "changed the learner's settings"),
        ({"fit": alternating}, "repeatable: "),
        ({"fit": lying_automaton}, "automaton: predict disagrees"),
        ({"resume": resume_in_place}, "resuming: "),
    ],
)
def test_a_broken_learner_is_caught(flaw, message):
    with pytest.raises(LearnerError, match=message):
        check_learner(type("Flawed", (Honest,), flaw))


def test_settings_must_be_a_dataclass_with_defaults():
    with pytest.raises(LearnerError, match="dataclass"):
        check_learner(LastIsSecond)
    with pytest.raises(LearnerError, match="rate has no default"):
        check_learner(dataclasses.make_dataclass("Bare", ["rate"], namespace={"fit": Honest.fit}))


def test_a_tag_that_the_learner_does_not_keep_is_named():
    @dataclasses.dataclass
    class Boastful:
        tags = dmmkit.Tags(classes=True)

        def fit(self, sample, seed):
            accepting = dmmkit.Sample(sample.strings, sample.codes == 1)
            return dmmkit.make_learner("rpni").fit(accepting, seed)

        restore = staticmethod(dmmkit.make_learner("rpni").restore)

    with pytest.raises(dmmkit.LearnerError, match="classes: its model has classes that"):
        dmmkit.check_learner(Boastful)
