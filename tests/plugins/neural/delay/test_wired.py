from dataclasses import replace

import numpy as np
import pytest

import dmmkit
from dmmkit_neural.delay import IDNN, NNFIR

ADDER = "s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)"


def traces(circuit, count=100, length=30, seed=0):
    rows = np.random.default_rng(seed).integers(len(circuit.alphabet), size=(count, length))
    strings = dmmkit.Strings.from_rows(rows, circuit.alphabet)
    codes = circuit.step_outputs(strings)
    return dmmkit.Sample.from_codes(strings, codes, circuit.output_alphabet, per_step=True)


@pytest.mark.parametrize(
    ("learner", "text", "length"),
    [
        (IDNN, ADDER, 30),
        (NNFIR, "y[k] = u[k] u[k-2] ^ y[k-5]", 30),
        (IDNN, "y[k] = u[k] ^ u[k-1] ^ u[k-2]; z[k] = u[k] ~u[k-2]", 30),
        (IDNN, "y[k] = u[k] ^ y[k-2]; y[-1] = 1", 30),
        (IDNN, "y[k] = u[k] ^ y[k-39] ^ y[k-58]", 100),
    ],
)
def test_a_machine_of_finite_memory_is_learned_from_traces_alone(learner, text, length):
    target = dmmkit.parse(text)
    model = learner().fit(traces(target, length=length), 0)
    fresh = traces(target, 20, 200, seed=1)
    assert (model.step_scores(fresh.strings).argmax(axis=1) == fresh.codes).all()
    found = dmmkit.extract(model)
    assert found.evidence == "proved" and dmmkit.verify(found.certificate, machine=target).valid
    assert dmmkit.compare(found.learned, target).equivalent


def test_a_saved_model_is_the_same_and_a_damaged_one_is_refused(tmp_path):
    sample = traces(dmmkit.parse(ADDER))
    model = IDNN().fit(sample, 0)
    dmmkit.save_model(model, path := tmp_path / "model.safetensors")
    assert (dmmkit.load_model(path).predict(sample.strings) == model.predict(sample.strings)).all()
    data, arrays = model.to_arrays()
    with pytest.raises(dmmkit.LearnerError, match="wires"):
        IDNN.restore(data, arrays | {"wires": arrays["wires"] * [1, 0]})


def test_feedback_needs_traces_of_bits():
    with pytest.raises(dmmkit.SampleError, match="fed back"):
        IDNN(output_depth=2).fit(dmmkit.Sample.from_strings(["0", "1"], [False, True]), 0)


def test_the_certificate_is_about_these_wires_and_this_circuit(tmp_path):
    target = dmmkit.parse("y[k] = u[k] u[k-2] ^ y[k-5]")
    model = IDNN().fit(traces(target), 0)
    assert dmmkit.prove(model, target, out=(path := tmp_path / "proof.safetensors")).certificate
    assert dmmkit.verify(path, model=model, machine=target).valid
    other = "y[k] = u[k] u[k-2] ^ y[k-4]"
    assert not dmmkit.verify(path, machine=other).valid
    assert dmmkit.prove(model, other).evidence == "refuted"
    assert not dmmkit.verify(path, model=replace(model, wires=model.wires[::-1])).valid
    model.networks[0].biases[-1][:] += 100
    assert not dmmkit.verify(path, model=model).valid


def test_a_depth_of_zero_reads_the_present_input():
    sample = dmmkit.Sample.from_strings(["0110", "10"], ["1001", "01"], per_step=True)
    model = IDNN(depth=0).fit(sample, 0)
    assert (model.step_scores(sample.strings).argmax(axis=1) == sample.codes).all()
