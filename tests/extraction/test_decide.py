from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit.extraction.propose.quantize import Grid
from oracles import words_up_to

EVEN_ONES = dmmkit.Automaton([[0, 1], [1, 0]], [True, False])


class Winding:
    """Tells even ones, until a spring that only `rhythm` winds, and all else loosens, gives way."""

    alphabet = ("0", "1")

    def __init__(self, rhythm, turns):
        self.rhythm, self.turns = np.array(rhythm), turns

    def start(self):
        return np.array([1.0, 0.0])

    def step(self, states, symbols):
        sign, wound = states.T
        in_time = self.rhythm[wound.astype(int) % len(self.rhythm)] == symbols
        return np.column_stack([sign * (1 - 2 * symbols), np.where(in_time, wound + 1, 0)])

    def output(self, states):
        return np.where(states[:, 1] >= self.turns, -1, 1) * states[:, 0]

    def predict(self, strings):
        packed = dmmkit.Strings.of(strings, self.alphabet)
        states = np.tile(self.start(), (len(packed), 1))
        for time in range(packed.lengths.max(initial=0)):
            going = packed.lengths > time
            states[going] = self.step(
                states[going], packed.symbols[packed.offsets[:-1][going] + time]
            )
        return self.output(states) > 0


@pytest.mark.parametrize("seed", [0, 1])
def test_steering_finds_what_no_drawn_string_would(seed):
    rhythm = np.random.default_rng(0).integers(2, size=37)
    found = dmmkit.prove(Winding(rhythm, 300), EVEN_ONES, seed=seed, max_length=400)
    assert found.model_counterexample == "".join(map(str, np.resize(rhythm, 300)))
    assert found.learned is EVEN_ONES and 16 < found.agrees_to_length < 300
    assert "shortest known difference has length 300" in str(found)


def test_pumping_outlasts_a_slow_drift():
    found = dmmkit.prove(Winding([0, 1, 1], 12_000), EVEN_ONES)
    assert found.evidence == "refuted" and "011" * 3999 in found.model_counterexample


class Overflowing(Winding):
    """Its spring is past all numbers at once, and has no say."""

    def step(self, states, symbols):
        return np.column_stack([states[:, 0] * (1 - 2 * symbols), np.full(len(states), np.inf)])

    def output(self, states):
        return states[:, 0]


class OneBit(Winding):
    def start(self):
        return np.array([True])

    def step(self, states, symbols):
        return states ^ (symbols[:, None] == 1)

    def output(self, states):
        return states[:, 0] - 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [Overflowing, OneBit])
def test_states_that_cannot_be_subtracted_are_steered_quietly(kind):
    assert dmmkit.prove(kind([0], 0), EVEN_ONES, max_length=200).evidence == "tested"


@pytest.mark.filterwarnings("error")
def test_a_network_that_overflows_is_run_and_quantized_quietly():
    start, step, output = dmmkit.Program(), dmmkit.Program(1), dmmkit.Program(1)
    start.giving(start.add("lookup", arrays=[[[1.0]]]))
    step.giving(step.add("relu", step.add("affine", 0, arrays=[[[1e30]], [[0]]])))
    output.giving(output.add("affine", 0, arrays=[[[1]], [[0]]]))
    model = dmmkit.computed_model(dmmkit.Computation(("0", "1"), output, start, step))
    assert model.predict(["0" * 99]).all()
    assert np.isfinite(Grid.around(model).high)


def test_a_score_that_overflows_to_no_number_rejects():
    start, step, output = dmmkit.Program(), dmmkit.Program(1), dmmkit.Program(1)
    start.giving(start.add("lookup", arrays=[[[1.0, 2.0]]]))
    step.giving(step.add("sum", 0, 0))
    output.giving(output.add("affine", 0, arrays=[[[1], [-1]], [[0]]]))
    model = dmmkit.computed_model(dmmkit.Computation(("0", "1"), output, start, step))
    assert np.isnan(model.raw_scores(dmmkit.Strings.of(["0" * 200], "01"))).all()
    assert not model.predict(["0", "0" * 200]).any()


def test_listing_finds_the_shortest_failure():
    model = Winding([0, 1, 1, 0, 1, 0, 0], 15)
    found = dmmkit.prove(model, EVEN_ONES)
    words = list(words_up_to(14))
    assert (model.predict(words) == EVEN_ONES.predict(words)).all()
    assert (found.evidence, found.to_json()["agrees_to_length"]) == ("refuted", 14)
    assert found.reach == (
        "The model and the machine agree on every string up to length 14, "
        "and first differ at length 15."
    )


def test_a_function_is_undecided_at_best():
    found = dmmkit.prove(lambda word: word.count("1") % 2 == 0, EVEN_ONES)
    assert (found.evidence, found.agrees_to_length, found.certificate) == ("tested", 13, None)
    assert dmmkit.prove(lambda word: False, EVEN_ONES).agrees_to_length == -1


def test_wildcards_range_over_the_models_symbols():
    assert (
        dmmkit.prove(lambda word: word[:1] == "0", "regex:0.*", alphabet="012").evidence == "tested"
    )


def test_a_forgotten_return_is_no_verdict():
    with pytest.raises(dmmkit.LearnerError, match="answered None"):
        dmmkit.prove(lambda word: None, EVEN_ONES)


def test_another_alphabet_is_refused():
    with pytest.raises(dmmkit.MachineError, match="but the machine reads"):
        dmmkit.prove(lambda word: True, EVEN_ONES, alphabet="ab")


@pytest.mark.parametrize("learner", ["rpni", "idnn", "rnn"])
def test_exit_codes_and_the_certificate(cli, learner):
    cli(
        "learn",
        "u2 ^ u0",
        "--learner",
        learner,
        "--max-length",
        9,
        "--train-fraction",
        1,
        "-o",
        "run",
    )
    proved = cli("prove", "run", "u2 ^ u0", "-o", "proof.safetensors", "--json")
    assert (proved.code, proved.json["evidence"], proved.json["agrees_to_length"]) == (
        0,
        "proved",
        None,
    )
    assert cli("verify", "proof.safetensors", "--machine", "u2 ^ u0").code == 0
    rare = " ".join(f"{'~' * (delay % 3 == 0)}u{delay}" for delay in range(3, 13))
    refuted = cli("prove", "run", f"u2 ^ u0 ^ {rare}", "-o", "none.safetensors", "--json")
    assert (refuted.code, len(refuted.json["model_counterexample"])) == (1, 12)
    assert "was not written" in refuted.err
    assert cli("prove", "run", "u0", "-o", "run/model.safetensors").code == 2


def test_a_formula_keeps_its_start_window(cli):
    cli(
        "learn",
        "u2 ^ u0 u1",
        "--start",
        "011",
        "--learner",
        "idnn",
        "--train-fraction",
        1,
        "-o",
        "run",
    )
    found = cli("extract", "run", "--json").json
    printed = dmmkit.parse(found["formula"], depth=found["depth"], start=found["start"])
    assert dmmkit.compare(printed, dmmkit.parse("u2 ^ u0 u1", start="011")).equivalent
    assert f"start window {found['start']}" in cli("extract", "run").out


@pytest.mark.parametrize("name", ["tomita-4", "u0 ^ u2", "y[k] = u[k] ^ y[k-2]"])
def test_a_machine_is_a_model_of_itself(name):
    machine = dmmkit.machine(name)
    assert dmmkit.compare(dmmkit.extract(machine).learned, machine).equivalent
    assert dmmkit.prove(machine, name).evidence == "proved"
    assert dmmkit.prove(machine, "tomita-3").evidence == "refuted"


def test_a_class_of_characters_is_no_symbol_to_ask_about():
    with pytest.raises(dmmkit.UsageError, match="needs the symbols"):
        dmmkit.prove(lambda word: "ab" in word, "regex:.*ab.*")


def test_outputs_under_other_names_are_refused_not_refuted():
    named = dmmkit.Automaton.moore([[0, 1], [1, 0]], ["even", "odd"])
    with pytest.raises(dmmkit.MachineError, match="Name the outputs alike"):
        dmmkit.prove(named, EVEN_ONES)


def test_a_certificates_name_is_refused_before_the_model_is_asked():
    with pytest.raises(dmmkit.UsageError, match="written only as"):
        dmmkit.extract(pytest.fail, "01", certificate="proof.json")


def test_no_output_replaces_a_runs_model_or_another_output(cli):
    cli("learn", "tomita-4", "--learner", "rpni", "-o", "run")
    model = Path("run/model.safetensors")
    before = model.read_bytes()
    for command in (["extract", "run"], ["prove", "run", "tomita-4"]):
        assert "destroy the input" in cli(*command, "--report", model).err
        assert (
            "Two outputs"
            in cli(*command, "-o", "one.safetensors", "--report", "./one.safetensors").err
        )
    assert model.read_bytes() == before


def test_a_model_s_own_limit_is_stated_whatever_length_is_tested():
    class Bounded:
        alphabet, max_length = ("0", "1"), 50

        def predict(self, words):
            return [word.count("1") % 2 == 0 for word in words]

    assert "reads at most 50 symbols" in dmmkit.prove(Bounded(), EVEN_ONES, max_length=6).basis
