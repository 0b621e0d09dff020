"""Networks as people write and save them."""

from pathlib import Path

import numpy as np
import pytest

import dmmkit
import dmmkit_torch

torch = pytest.importorskip("torch")
nn, TorchModel = torch.nn, dmmkit_torch.TorchModel
TOMITA_5 = Path(__file__).parents[2] / "extraction/prove/version-1/gru-state-dict.safetensors"


@pytest.fixture(autouse=True)
def seeded(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("apart", [False, True])
def test_a_checkpoint_with_padding_and_a_score_is_its_network(apart):
    parts = {"emb": nn.Embedding(4, 5, padding_idx=0), "rnn": nn.LSTM(5, 6), "fc": nn.Linear(6, 2)}
    whole = nn.ModuleDict(parts)
    saved = parts if apart else {"model": whole}
    saved = saved | {"optimizer": torch.optim.Adam(whole.parameters())}
    weights = {name: part.state_dict() for name, part in saved.items()}
    torch.save(weights | {"accuracy": np.mean([0.9, 1]), "epoch": np.int64(3)}, "saved.pt")
    model = TorchModel(whole.rnn, whole.fc, "abc", embedding=whole.emb, tokens=[1, 2, 3])
    assert dmmkit.load_model("saved.pt", "abc").computation() == model.computation()


def test_a_refutation_says_how_a_state_dict_was_read():
    found = dmmkit.prove(TOMITA_5, "regex:a*b*", alphabet="b,a", seconds=0.1)
    assert found.evidence == "refuted" and "tokens in the order b, a" in found.basis


def test_a_leaky_head_is_described():
    layers = nn.Sequential(nn.Linear(6, 7), nn.LeakyReLU(0.3, inplace=True), nn.Linear(7, 1))
    model = TorchModel(nn.GRU(2, 6), lambda hidden: layers(hidden).float(), "01")
    words = ["", "0", "110", "01001"]
    described = dmmkit.computed_model(model.computation())
    np.testing.assert_allclose(described.scores(words), model.scores(words), atol=1e-6)


@torch.no_grad()
def test_a_tagger_owes_an_acceptor_nothing_on_the_empty_string():
    rnn, head = nn.RNN(2, 1, bias=False), nn.Linear(1, 1)
    rnn.weight_ih_l0.copy_(torch.tensor([[-5.0, 5]])), rnn.weight_hh_l0.zero_()
    head.weight.fill_(1), head.bias.fill_(0.5)
    tagger, pattern = TorchModel(rnn, head, "01", per_step=True), "regex:[01]*1"
    assert dmmkit.verify(dmmkit.prove(tagger, pattern).certificate, machine=pattern)
    assert dmmkit.prove(TorchModel(rnn, head, "01"), pattern).model_counterexample == ""


def test_a_weight_that_is_seldom_dropped_has_no_proof():
    weight = torch.ones(1, 4)

    def head(hidden):
        return nn.functional.linear(hidden, nn.functional.dropout(weight, 1e-6))

    with pytest.raises(dmmkit.LearnerError, match="draws random numbers"):
        TorchModel(nn.GRU(2, 4), head, "01").computation()
