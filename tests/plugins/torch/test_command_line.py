"""A MODEL on the command line may be the user's own code."""

import sys
from pathlib import Path

import pytest

import dmmkit

torch = pytest.importorskip("torch")

CODE = """
import dmmkit_torch
from torch import nn

print("Importing")

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Embedding(2, 1)

    def forward(self, tokens):
        return self.score(tokens[:, -1])

def wrapped():
    return dmmkit_torch.wrap(Net(), "ab")

def function():
    return lambda word: word.endswith("1")
"""
ENDS_IN_ONE = {"score.weight": torch.tensor([[-1.0], [1.0]])}


@pytest.fixture
def code(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("users_net.py").write_text(CODE)
    torch.save(ENDS_IN_ONE, "weights.pt")
    yield "users_net.py"
    sys.modules.pop("users_net", None)


def test_named_code_is_run_and_given_its_weights(cli, code):
    given = ("--weights", "weights.pt", "--json")
    assert cli("prove", f"{code}:Net", "regex:[01]*1", *given).json["evidence"] != "refuted"
    assert cli("prove", f"{code}:Net", "regex:[01]*0", *given).code == 1
    cli("extract", f"{code}:wrapped", *given, "-o", "found.json")
    assert dmmkit.compare("found.json", "regex:[ab]*b").equivalent
    Path("words.txt").write_text("\n".join(f"{number:b}" for number in range(100)))
    found = cli("extract", f"{code}:function", "--training", "words.txt", "--json").json
    assert (found["learned_states"], found["held_out_strings"]) == (2, 20)


def test_a_checkpoint_may_hold_the_weights_at_any_depth_but_only_once(cli, code):
    nested = {"epoch": 3, "model": {f"module.{key}": each for key, each in ENDS_IN_ONE.items()}}
    torch.save(nested, "nested.pt")
    torch.save(nested | {"ema": ENDS_IN_ONE}, "twice.pt")
    torch.save(ENDS_IN_ONE | {"extra.weight": torch.ones(1)}, "extra.pt")
    asked = ("prove", f"{code}:Net", "regex:[01]*1", "--weights")
    assert cli(*asked, "nested.pt").code in (0, 3)
    assert "more than once" in cli(*asked, "twice.pt").err
    assert "extra.weight" in cli(*asked, "extra.pt").err


class Touching:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_no_other_file_is_run_and_no_input_is_replaced(cli, code):
    torch.save(Touching(), "pickle.pt")
    assert "never opened" in cli("extract", f"{code}:Net", "--weights", "pickle.pt").err
    assert not Path("touched").exists()
    bare = cli("extract", code)
    assert "users_net.py:make" in bare.err and "Importing" not in bare.err
    with pytest.raises(dmmkit.FileError):
        dmmkit.extract(f"{code}:function", "01")
    assert "has no attribute 'make'" in cli("extract", f"{code}:make").err
    for path in (code, "weights.pt"):
        replacing = cli("extract", f"{code}:Net", "--weights", "weights.pt", "-o", path)
        assert "destroy the input" in replacing.err


def test_a_certificate_is_checked_against_named_code_and_weights(cli, code):
    torch.save({"score.weight": torch.tensor([[-2.0], [1.0]])}, "other.pt")
    cli("prove", f"{code}:Net", "regex:[01]*1", "--weights", "weights.pt", "-o", "p.safetensors")
    asked = ("verify", "p.safetensors", "--model", f"{code}:Net", "--weights")
    assert (cli(*asked, "weights.pt").code, cli(*asked, "other.pt").code) == (0, 1)
