"""The neural learners on other labels than accept and reject."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit_neural.delay import IDNN, NNFIR
from dmmkit_neural.recurrent import RNN

FILES = Path(__file__).parent / "class-models"
WORDS = ["".join(word) for length in range(8) for word in product("01", repeat=length)]
LONG = ["".join(row) for row in np.random.default_rng(0).choice(["0", "1"], (50, 40))]


def recent_ones(word):
    return "xyz"[word[-2:].count("1")]


def all_ones(word):
    return "xyz"[word.count("1") % 3]


def named_parity(word):
    return ("even", "odd")[word.count("1") % 2]


def labelled(rule, words=WORDS):
    return dmmkit.Sample.from_strings(words, list(map(rule, words)))


@pytest.mark.parametrize(
    ("learner", "rule"),
    [
        ("idnn", recent_ones),
        ("nnfir", recent_ones),
        ("rnn", all_ones),
        ("rnn", named_parity),
    ],
)
def test_classes_are_learned_saved_and_proved(tmp_path, learner, rule):
    run = dmmkit.learn(labelled(rule), learner, out=tmp_path / "run")
    model, expected = dmmkit.load_model(tmp_path / "run/model.safetensors"), list(map(rule, LONG))
    assert model.predict(LONG).tolist() == expected
    assert [run.learned.answer(word) for word in LONG] == expected
    assert run.evidence == "proved" and model.history.converged
    assert dmmkit.verify(tmp_path / "run", model=model, machine=run.learned).valid


@pytest.mark.parametrize("learner", ["idnn", "hmm-rnn"])
def test_traces_with_named_outputs_give_their_mealy_machine(learner):
    words = WORDS[-128:]
    outputs = [[recent_ones(word[:end]) for end in range(1, 8)] for word in words]
    run = dmmkit.learn(dmmkit.Sample.from_strings(words, outputs, per_step=True), learner)
    assert run.evidence == "proved"
    assert run.learned.run("0111001") == list("xyzzyxy")


@pytest.mark.parametrize(
    ("name", "rule"), [("nnfir", recent_ones), ("rnn", all_ones), ("two-classes", named_parity)]
)
def test_saved_files_with_classes_still_open(name, rule):
    """These files were trained on the rules. Users have such files, so never write them anew."""
    model = dmmkit.load_model(FILES / f"{name}.safetensors")
    assert model.predict(WORDS + LONG).tolist() == list(map(rule, WORDS + LONG))


@pytest.mark.parametrize("learner", [IDNN, RNN])
@pytest.mark.parametrize(("classes", "count"), [("xy", 1), ("xyz", 3)])
def test_a_model_with_a_network_for_each_class_is_refused(learner, classes, count):
    part, own = learner(epochs=0).fit(labelled(lambda word: word.endswith("1"))).to_arrays()
    arrays = {f"{n}/{key}": array for n in range(count) for key, array in own.items()}
    with pytest.raises(dmmkit.LearnerError, match="a separate network for each class"):
        learner.restore({"classes": list(classes), "networks": [part] * count}, arrays)


@pytest.mark.parametrize("learner", [IDNN, NNFIR, RNN])
def test_only_an_acceptor_gives_one_score_for_each_word(learner):
    acceptor = learner(epochs=0).fit(labelled(lambda word: word.endswith("1")))
    assert np.array_equal(acceptor.scores(WORDS) > 0, acceptor.predict(WORDS))
    assert learner(epochs=0).fit(labelled(named_parity)).scores(WORDS).shape == (len(WORDS), 2)


def test_a_delay_network_is_described_as_it_runs():
    model = NNFIR(depth=6, start="zero", epochs=0).fit(labelled(all_ones))
    described = dmmkit.computed_model(model.computation())
    assert np.allclose(described.scores(WORDS), model.scores(WORDS))


@pytest.mark.parametrize("architecture", ["elman", "jordan", "williams-zipser"])
def test_recurrent_networks_are_described_and_stepped_as_they_run(architecture):
    model = RNN(architecture=architecture, hidden=5, epochs=0).fit(labelled(all_ones))
    described = dmmkit.computed_model(model.computation())
    assert np.allclose(described.scores(WORDS), model.scores(WORDS), atol=1e-3)
    state = model.step(model.step(model.start()[None], np.array([1])), np.array([0]))
    assert np.allclose(model.output(state), model.scores(["10"]), atol=1e-5)


@pytest.mark.parametrize("labels", ["xyzz", [True, False, True, False]])
def test_near_copies_do_not_pass_for_evidence_of_a_small_depth(labels):
    rng = np.random.default_rng(0)
    rows = rng.integers(4, size=(600, 40))
    copies = rows[:150].copy()
    copies[:, 15] = (copies[:, 15] + 1) % 4

    def sample(rows):
        words = ["".join(map(str, row)) for row in rows]
        return labelled(lambda word: labels[int(word[5])], words)

    fresh = sample(rng.integers(4, size=(200, 40)))
    model = IDNN().fit(sample(np.vstack([rows, copies])))
    assert (model.predict(fresh.strings) == fresh.labels).all()


def test_resuming_starts_from_the_earlier_networks():
    earlier = RNN(hidden=4, epochs=0).fit(labelled(all_ones), seed=1)
    resumed = RNN(hidden=4, epochs=0, attempts=1).resume(earlier, labelled(all_ones), seed=2)
    assert np.array_equal(resumed.scores(WORDS), earlier.scores(WORDS))


def test_what_cannot_be_learned_or_restored_is_refused():
    with pytest.raises(dmmkit.LearnerError, match="A prior only accepts"):
        IDNN(prior="u0").fit(labelled(all_ones))
    with pytest.raises(dmmkit.SampleError, match="two classes"):
        RNN().fit(labelled(lambda word: "x"))
    with pytest.raises(dmmkit.LimitError, match="305 classes"):
        RNN().fit(labelled(lambda word: f"x{word}", WORDS + LONG))
    data, arrays = IDNN(epochs=0).fit(labelled(all_ones)).to_arrays()
    with pytest.raises(dmmkit.LearnerError, match="wrong shape"):
        IDNN.restore(data | {"classes": ["x", "y"]}, arrays)
