"""`prove` matches a model's signals with a circuit's by their names."""

import pytest

import dmmkit

ADDER = "s = a ^ b; c = a b"


def test_a_circuit_as_a_model_is_matched_by_name():
    model = dmmkit.machine(ADDER)
    assert dmmkit.prove(model, "c = a b; s = a ^ b").evidence == "proved"
    assert dmmkit.prove(model, "c = a ^ b; s = a b").evidence == "refuted"
    assert dmmkit.prove(model, "outputs c; c = a b").evidence == "proved"


@pytest.mark.parametrize("learner", ["rpni", "idnn"])
def test_a_runs_model_keeps_the_names_of_its_target(cli, learner):
    cli("learn", "z = a ^ b; y = a ~b", "--learner", learner, "-o", "run")
    reordered = dmmkit.prove("run", "y = a ~b; z = a ^ b")
    assert reordered.evidence == "proved" and "matched by name" in reordered.basis
    assert dmmkit.prove("run", "y = a ^ b; z = a ~b").evidence == "refuted"
    assert dmmkit.prove("run", "inputs b, a; z = a ^ b; y = a ~b; w = a").evidence == "proved"
    with pytest.raises(dmmkit.MachineError, match="must read no other"):
        dmmkit.prove("run", "z = a ^ b; y = a ~c")

    # In a model with no names, those that its own circuit is given must not count.
    bare = dmmkit.load_model("run/model.safetensors")
    object.__delattr__(bare, "signal_names")
    positional = dmmkit.prove(bare, "z = a ^ b; y = a ~b")
    assert positional.evidence == "proved" and "by position" in positional.basis
    assert dmmkit.prove(bare, "z = a ~b; y = a ^ b").evidence == "refuted"


@pytest.mark.parametrize("learner", ["rpni", "idnn"])
def test_outputs_that_the_machine_lacks_are_left_out(cli, learner):
    cli("learn", "z = a ^ b; y = a ~b[k-1]", "--learner", learner, "--train-size", 100, "-o", "run")
    shared = dmmkit.prove("run", "outputs y; y = a ~b[k-1]", out="proof.safetensors")
    assert shared.evidence == "proved" and "Only the first has z" in shared.basis
    assert dmmkit.verify("proof.safetensors", model="run").valid
    assert dmmkit.prove("run", "outputs z; z = a ^ b").evidence == "proved"
    wrong = dmmkit.prove("run", "outputs z; z = a + b")
    assert (wrong.evidence, wrong.model_counterexample) == ("refuted", ("11",))
