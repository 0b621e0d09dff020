import json
import pickle
import sys
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import dmmkit
from dmmkit import FileError, LearnerError, load_model, save_model
from dmmkit.models.model_file import read_model_file

FIXTURES = Path(__file__).parent / "version-1"
"""Each learner's model of `TARGET`, as the first release wrote it. Never write these again."""
TARGET = dmmkit.parse("u2 ^ u1 u0")
WORDS = ["".join(word) for length in range(7) for word in product("01", repeat=length)]
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
every_learner = pytest.mark.parametrize(
    "name",
    ["idnn", "nnfir", "rnn", "hmm-rnn", "rpni", "edsm"]
    + [pytest.param(name, marks=needs_torch) for name in ("gru", "lstm")],
)


def fixture(name):
    return FIXTURES / f"{name}.safetensors"


def contents(name):
    with safetensors.safe_open(fixture(name), "numpy") as file:
        return json.loads(file.metadata()["dmmkit-model"]), safetensors.numpy.load_file(
            fixture(name)
        )


def written(folder, header, arrays):
    path = folder / "model.safetensors"
    safetensors.numpy.save_file(arrays, path, {"dmmkit-model": json.dumps(header)})
    return path


@every_learner
def test_version_1_opens(name):
    model, learner, training = read_model_file(fixture(name))
    assert (learner, list(training)) == (name, WORDS)
    assert (model.predict(WORDS) == TARGET.predict(WORDS)).all()
    assert model.history.epochs > 0


@every_learner
def test_saving_needs_no_learner_and_loses_nothing(name, tmp_path):
    model, path = load_model(fixture(name)), tmp_path / "model.safetensors"
    save_model(model, path)
    again, learner, training = read_model_file(path)
    assert (learner, training) == (name, None)
    np.testing.assert_equal(again.to_arrays(), model.to_arrays())
    np.testing.assert_equal(vars(again.history), vars(model.history))


def spoiled_arrays(array):
    yield from (array[1:], array[..., :0], np.repeat(array, 2, axis=-1), array[None])
    if array.dtype.kind == "f":
        yield array * np.nan
    elif array.dtype.kind == "i":
        yield from (array + 1000, array - 1000)


@every_learner
def test_a_lying_file_is_refused_or_harmless(name, tmp_path):
    header, arrays = contents(name)
    lies = [(header, {k: a for k, a in arrays.items() if k != gone}) for gone in arrays]
    for key, array in arrays.items():
        spoiled = spoiled_arrays(np.atleast_1d(array))
        lies += [(header, arrays | {key: np.ascontiguousarray(each)}) for each in spoiled]
    for key, value in product(header["data"], [None, -1, 0, 10**9, 2.5, "x", [], [7], {}]):
        lies.append((header | {"data": header["data"] | {key: value}}, arrays))
    refused = 0
    for lie in lies:
        try:
            model = load_model(written(tmp_path, *lie))
        except dmmkit.DmmkitError:
            refused += 1
        else:
            assert model.predict(WORDS).shape == (len(WORDS),)
    assert refused > 0.75 * len(lies)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3"),
        ({"learner": None}, "does not name its learner"),
        ({"learner": "this:s"}, "needs the plugin that made it"),
        ({"learner": "idnn"}, "Cannot load the idnn model"),
        ({"alphabet": ["a", "b"]}, "alphabets differ"),
        ({"data": {}}, "lacks 'start'"),
    ],
)
def test_a_wrong_header_is_named(change, message, tmp_path):
    header, arrays = contents("rpni")
    with pytest.raises(FileError, match=message):
        load_model(written(tmp_path, header | change, arrays))
    assert "this" not in sys.modules


def test_every_truncation_is_refused(tmp_path):
    whole, path = fixture("rpni").read_bytes(), tmp_path / "cut.safetensors"
    for size in [*range(0, len(whole), 41), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(FileError, match="cut short" if size > 8 else "not a model file"):
            load_model(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"weights": [1.0] * 9}), "never opened"),
        (b"digraph { a -> b }", "not a model file"),
        (safetensors.numpy.save({"weight": np.ones(3)}), "not a dmmkit model"),
    ],
)
def test_other_files_are_refused_by_the_command(content, message, cli):
    Path("model.safetensors").write_bytes(content)
    refused = cli("extract", "model.safetensors", "-o", "machine.json")
    assert refused.code == 2 and message in refused.err
    assert not Path("machine.json").exists()


@pytest.mark.parametrize(
    "machine",
    [
        dmmkit.Automaton.moore([[1, 0], [0, 1]], ["x", None]),
        dmmkit.Automaton.mealy([[1, 0], [0, -1]], [["x", "y"], ["y", None]], partial=True),
    ],
)
def test_an_automaton_with_dont_cares_is_restored(machine):
    model = dmmkit.AutomatonModel(machine, "mine")
    restored = dmmkit.AutomatonModel.restored(*model.to_arrays(), "mine")
    assert restored == model
    assert restored.predict(WORDS).tolist() == model.predict(WORDS).tolist()


def test_what_cannot_be_restored_is_not_saved(tmp_path):
    with pytest.raises(LearnerError, match="cannot be saved"):
        save_model(TARGET, tmp_path / "model.safetensors")
    with pytest.raises(LearnerError, match="cannot restore"):
        save_model(load_model(fixture("rpni")), tmp_path / "model.safetensors", learner="idnn")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "method", "evidence"),
    [
        ("idnn", "auto", "proved"),
        ("idnn", "bound", "proved"),
        ("idnn", "lstar", "tested"),
        ("rnn", "auto", "proved"),
        ("rnn", "kmeans", "proved"),
        ("edsm", "auto", "proved"),
    ],
)
def test_the_command_extracts_a_saved_model(name, method, evidence, cli):
    result = cli("extract", fixture(name), "--method", method, "-o", "machine.json", "--json").json
    assert (result["evidence"], result["learned_states"]) == (evidence, 8)
    assert (result["fidelity"], result["model_counterexample"]) == (1, None)
    assert dmmkit.compare("machine.json", TARGET).equivalent
    assert evidence == "proved" or "all training strings" in result["basis"]
