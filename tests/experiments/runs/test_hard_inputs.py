"""Runs at the edges of what the defaults were made for."""

import numpy as np
import pytest

import dmmkit
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.experiments.sampling.uniform import default_length


def test_a_window_network_too_large_to_list_still_gives_its_run(monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_WINDOW_STATES", "2000")
    monkeypatch.setenv("DMMKIT_MAX_SEARCH_WORK", str(10**9))
    words = ["".join(row) for row in np.random.default_rng(0).choice([*"acgt"], (600, 20))]
    sample = dmmkit.Sample.from_strings(words, [word[1] == "a" for word in words])
    run = dmmkit.learn(sample, "idnn", depth=20)
    assert run.train_accuracy == 1 and run.evidence == "refuted"
    assert "DMMKIT_MAX_WINDOW_STATES" in run.extraction.basis


def test_a_changed_prior_file_is_another_run(cli):
    command = "learn", "u3 ^ u0", "--prior", "prior.json", "-o", "run"
    cli("convert", "u3 ^ u0", "-o", "prior.json")
    assert cli(*command).code == cli(*command).code == 0
    cli("convert", "u3 u1", "-o", "prior.json")
    assert "holds another run" in cli(*command).err
    assert (
        "would destroy" in cli("extract", "run", "-o", "run/model.safetensors", "--to", "json").err
    )


def test_taps_reach_the_prior():
    assert dmmkit.learn("a & b", taps="a=0,b=3", prior="a").learned_target


def test_default_strings_fit_the_limits_and_show_the_language():
    assert (
        Selection().draw(Oracle.of(dmmkit.parse("u4095 ^ u0"))).count * 4096
        < dmmkit.limits.SYMBOLS.value
    )
    assert default_length(dmmkit.machine("regex:[0-9]{3}-[0-9]{2}")) == 6


@pytest.mark.parametrize("options", [{"window": {"dept": 3}}, {"settings": [1]}])
def test_malformed_options(options):
    with pytest.raises(dmmkit.UsageError):
        dmmkit.learn("u3 ^ u0", **options)


class Parity:
    """Its states recur exactly and never contract, so boxes with room to spare would grow."""

    alphabet = ("0", "1")

    def predict(self, strings):
        return np.array([word.count("1") % 2 == 0 for word in strings], bool)

    def start(self):
        return np.array([1.0, -1.0])

    def step(self, states, symbols):
        return np.where(symbols[:, None] == 1, states[:, ::-1], states)

    def output(self, states):
        return states[:, 0]

    def step_bounds(self, low, high, symbols):
        return self.step(low, symbols), self.step(high, symbols)

    def output_bounds(self, low, high):
        return low[:, 0], high[:, 0]


def test_a_model_that_does_not_contract_is_proved():
    assert dmmkit.extract(Parity()).evidence == "proved"
