"""A whole module goes in as it is, and its own forward is the judge."""

import pytest

import dmmkit
import dmmkit_torch
from dmmkit import LearnerError

torch = pytest.importorskip("torch")
nn = torch.nn


class EndsInOne(nn.Module):
    def __init__(self, longest=None):
        super().__init__()
        self.drop, self.longest = nn.Dropout(), longest

    def forward(self, tokens):
        assert self.longest is None or tokens.shape[1] <= self.longest
        return self.drop(tokens[:, -1] - 0.5)


def test_the_empty_string_and_long_ones_are_left_out_and_the_mode_is_restored():
    module = EndsInOne(longest=37)
    found = dmmkit.extract(module, "01")
    assert found.learned.kind == "dfa" and found.learned_states == 2
    assert dmmkit.compare(found.learned, "regex:[01]*1").counterexample is None
    assert "empty string, which is left out" in found.basis and "most 37 symbols" in found.basis
    assert module.training and module.drop.training
    assert dmmkit.prove(module, "regex:([01]*1)?").evidence != "refuted"
    assert dmmkit.prove(module, "regex:[01]*11|1").model_counterexample == "01"


def test_a_call_may_give_a_score_for_each_class():
    def call(module, tokens):
        return nn.functional.one_hot(tokens.sum(1) % 3, 3).float()

    found = dmmkit.extract(dmmkit_torch.wrap(nn.Identity(), "ab", call, classes="xyz"))
    assert found.learned.run("babb") == list("yyzx")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _, tokens: tokens.float(), "at each position"),
        (lambda _, tokens: (tokens.float().sum(1), None), "gave a tuple"),
        (lambda _, tokens: tokens.sum(1), "gave torch.int64"),
        (lambda _, tokens: tokens.float()[-1], "time first"),
    ],
)
def test_what_is_no_score_for_each_string_is_refused(call, message):
    with pytest.raises(LearnerError, match=message):
        dmmkit_torch.wrap(nn.Identity(), "01", call)
