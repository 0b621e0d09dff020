"""A certificate that has been changed is refused, unless what it then says is still true."""

import json
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import dmmkit
from dmmkit import LearnerError, Strings
from dmmkit.checker.claims import MooreTable
from dmmkit.extraction.prove.certificate import read_certificate, restored
from dmmkit.models.tensor_file import CERTIFICATE, tensor_bytes
from oracles import words_up_to

SAVED = Path(__file__).parent / "version-1"
MODELS = Path(__file__).parents[2] / "models" / "version-1"
MACHINES = {"gru": "tomita-5", "idnn": "u2 ^ u0 u1", "nnfir": "u2 ^ u0 u1", "edsm": "u2 ^ u0 u1"}
MACHINES["ellipsoids"] = "tomita-5"
WORDS = [*words_up_to(8), *(word * 40 for word in words_up_to(3))]
every_kind = pytest.mark.parametrize("name", MACHINES)


def saved(name):
    return SAVED / f"{name}.safetensors"


def rewritten(header, arrays):
    text = {"dmmkit-certificate": json.dumps(header)}
    Path("changed.safetensors").write_bytes(safetensors.numpy.save(arrays, text))
    return "changed.safetensors"


def table_outputs(table, words):
    finals = []
    for word in words:
        finals.append(0)
        for symbol in word:
            finals[-1] = table.transitions[finals[-1], int(symbol)]
    return table.outputs[finals]


def diagram_output(diagram, word):
    window, node = [*map(int, reversed(word)), *diagram.padding, *[0] * 99], diagram.roots[0]
    while diagram.delays[node] >= 0:
        node = diagram.children[node, window[diagram.delays[node]]]
    return diagram.children[node, 0]


def is_true(certificate):
    """By running the model and the machine that it holds."""
    model, machine = certificate.model, certificate.machine
    if isinstance(model, MooreTable):
        given = table_outputs(model, WORDS)
    else:
        given = dmmkit.computed_model(model).predict(WORDS)
    if isinstance(machine, MooreTable):
        wanted = table_outputs(machine, WORDS)
    else:
        wanted = np.array([diagram_output(machine, word) for word in WORDS])
    return ((given == wanted) | (wanted == -1)).all()


@every_kind
def test_version_1_is_valid_for_its_machine_alone(name, cli):
    assert cli("verify", saved(name), "--machine", MACHINES[name], "--json").json["valid"]
    for other in ("tomita-6", "u2 ^ u0", "regex:0*"):
        refused = cli("verify", saved(name), "--machine", other)
        assert refused.code == 1 and "another machine" in refused.out


@pytest.mark.parametrize("name", ["rnn", "hmm-rnn", "idnn", "nnfir", "rpni"])
def test_each_proof_is_saved_and_is_about_its_model(name, cli):
    model = MODELS / f"{name}.safetensors"
    assert cli("extract", model, "--certificate", "proof.safetensors").code == 0
    assert cli("verify", "proof.safetensors", "--model", model, "--machine", "u2 ^ u0 u1").code == 0
    other = MODELS / f"{'idnn' if name == 'rnn' else 'rnn'}.safetensors"
    assert "another model" in dmmkit.verify("proof.safetensors", model=other).reason


@every_kind
def test_a_change_to_any_array_is_refused_or_leaves_it_true(name, cli):
    header, arrays = read_certificate(saved(name))
    rng, refused = np.random.default_rng(0), set()
    for key, array in arrays.items():
        for _ in range(12 if array.size else 0):
            changed, place = array.copy(), rng.integers(array.size)
            real = array.dtype.kind == "f"
            changed.flat[place] += rng.choice([-30, -1, 1, 30] if real else [-2, -1, 1, 2])
            path = rewritten(header, arrays | {key: changed})
            if dmmkit.verify(path).valid:
                assert is_true(restored(*read_certificate(path))), key
            else:
                refused.add(key.partition(".")[0] if key.startswith("network") else key)
    assert refused >= {key for key in arrays if key.startswith(("boxes", "cases", "pairs", "auto"))}
    assert "network" in refused or name == "edsm"


def test_a_weight_a_box_a_mark_and_a_transition(cli):
    header, arrays = read_certificate(saved("gru"))

    def reason(key, change):
        changed = arrays[key].copy()
        change(changed)
        outcome = cli("verify", rewritten(header, arrays | {key: changed}), "--json")
        assert outcome.code == 1 and outcome.json["valid"] is False
        return outcome.json["reason"]

    assert "output may differ" in reason("network.output.0.weights", lambda a: np.negative(a, a))
    for box, mark in enumerate(arrays["boxes.marks"]):
        shrunk = partial(
            np.put, ind=8 * box + np.arange(8), v=arrays["boxes.low"][box] - 1e-9 * (box == 0)
        )
        reason("boxes.high", shrunk)
        reason("boxes.marks", partial(np.put, ind=box, v=(mark + 1) % 4))
    for place, state in enumerate(arrays["machine.transitions"].flat):
        reason("machine.transitions", partial(np.put, ind=place, v=(state + 1) % 4))


@every_kind
def test_malformed_contents_are_not_valid(name, cli):
    header, arrays = read_certificate(saved(name))
    lies = [(header, {k: a for k, a in arrays.items() if k != gone}) for gone in arrays]
    lies += [(header | {key: 7}, arrays) for key in header if key != "version"]
    for key, array in arrays.items():
        spoiled = [array[:0], array[None], array * np.nan]
        lies += [
            (header, arrays | {key: each})
            for each in spoiled
            if array.size and "padding" not in key
        ]
    for lie in lies:
        if dmmkit.verify(path := rewritten(*lie)).valid:
            assert is_true(restored(*read_certificate(path)))


def test_other_files_get_no_verdict(cli):
    Path("cut.safetensors").write_bytes(saved("gru").read_bytes()[:-9])
    header, arrays = read_certificate(saved("edsm"))
    for path, message in [
        ("cut.safetensors", "cut short"),
        (MODELS / "rnn.safetensors", "not a certificate"),
        (rewritten(header | {"version": 9}, arrays), "version 9"),
    ]:
        refused = cli("verify", path)
        assert refused.code == 2 and message in refused.err
    assert "is a certificate" in cli("extract", saved("gru")).err


@pytest.mark.parametrize("header", [{}, {"version": "2"}, {"version": 2**40}])
def test_a_certificate_of_any_version_is_no_model(tmp_path, header):
    content = tensor_bytes(CERTIFICATE, header, {"marks": np.zeros(1)})
    (path := tmp_path / "proof.safetensors").write_bytes(content)
    with pytest.raises(dmmkit.FileError, match="is a certificate, not a model"):
        dmmkit.load_model(path)


@pytest.mark.parametrize("vector", ["x", 0.5, -1, 10**9])
def test_a_program_refuses_a_vector_that_it_lacks(vector):
    with pytest.raises(ValueError, match="earlier vectors"):
        dmmkit.Program(10**9).add("tanh", vector)
    with pytest.raises(ValueError, match="lacks"):
        dmmkit.Program(10**9).giving(vector)


def test_a_small_file_cannot_ask_for_endless_work(cli, monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_CHECK_WORK", "10")
    refused = cli("verify", saved("idnn"))
    assert refused.code == 2 and "DMMKIT_MAX_CHECK_WORK" in refused.err


def test_checking_a_pytorch_network_needs_neither_pytorch_nor_numba():
    weights = SAVED / "gru-state-dict.safetensors"
    code = (
        f"import sys, dmmkit; weights = dmmkit.StateDict({str(weights)!r}, 'rnn,head');"
        f"assert dmmkit.verify({str(saved('gru'))!r}, model=weights);"
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["rnn", "idnn"])
def test_weights_edited_in_place_are_the_ones_that_are_proved(name):
    model = dmmkit.load_model(MODELS / f"{name}.safetensors")
    before = dmmkit.extract(model)
    if name == "rnn":
        model.weights["readout"][:] *= -1
        model.weights["threshold"][:] *= -1
    else:
        model.weights[0][:, 2] = 0
    dmmkit.save_model(model, path := "edited.safetensors")
    after, fresh = dmmkit.extract(model), dmmkit.load_model(path)
    assert (
        after.evidence == "proved" and not dmmkit.compare(after.learned, before.learned).equivalent
    )
    assert (after.learned.predict(WORDS) == fresh.predict(WORDS)).all()
    assert dmmkit.verify(after.certificate, model=fresh)
    assert not dmmkit.verify(before.certificate, model=model)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass
class Parity:
    """It shows no weights, but bounds of its own, which `widen` may turn inside out."""

    widen: float = 0
    alphabet = ("0", "1")

    def predict(self, strings):
        return np.array([word.count("1") % 2 == 0 for word in Strings.of(strings, "01")], bool)

    def start(self):
        return np.ones(1)

    def step(self, states, symbols):
        return states * (1 - 2 * symbols[:, None])

    def output(self, states):
        return states[:, 0]

    def step_bounds(self, low, high, symbols):
        ends = self.step(low, symbols), self.step(high, symbols)
        return np.minimum(*ends) - self.widen, np.maximum(*ends) + self.widen

    def output_bounds(self, low, high):
        return low[:, 0], high[:, 0]


def test_a_proof_on_a_plugins_own_bounds_says_so_and_needs_the_model():
    found = dmmkit.extract(Parity())
    assert found.evidence == "proved" and "rests on the bounds" in found.basis
    dmmkit.save(found.certificate, "own.safetensors")
    assert "--model" in dmmkit.verify("own.safetensors").reason
    assert dmmkit.verify("own.safetensors", model=Parity())
    assert not dmmkit.verify("own.safetensors", model=Parity(0.1))


def test_bounds_that_are_inside_out_or_not_numbers_prove_nothing():
    with pytest.raises(LearnerError, match="step_bounds gave a low bound above"):
        dmmkit.extract(Parity(-0.1))
    assert dmmkit.extract(Parity(np.nan)).evidence == "tested"


def test_a_models_file_keeps_the_names_by_which_its_signals_are_matched(cli):
    adder, swapped = "s = a ^ b; c = a b", "c = a ^ b; s = a b"
    assert cli("learn", adder, "--learner", "idnn", "-o", "run").code == 0
    assert dmmkit.load_model("run/model.safetensors").signal_names == (("a", "b"), ("s", "c"))
    assert dmmkit.verify("run", model="run", machine="c = a b; s = a ^ b")
    assert not dmmkit.verify("run", model="run", machine=swapped)
    assert "matched by position" in dmmkit.verify("run", machine=swapped).reason
