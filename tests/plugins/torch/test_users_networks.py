"""Networks as people write and save them."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest

import dmmkit
import dmmkit_torch

torch = pytest.importorskip("torch")
nn, TorchModel = torch.nn, dmmkit_torch.TorchModel
safetensors = pytest.importorskip("safetensors.torch")
load_file, save_file = safetensors.load_file, safetensors.save_file
TOMITA_5 = Path(__file__).parents[2] / "extraction/prove/version-1/gru-state-dict.safetensors"
TOMITA_5_LAYERS = dmmkit.StateDict(TOMITA_5, "rnn,head")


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
    saved = dmmkit.StateDict("saved.pt", "emb,rnn,fc")
    assert dmmkit.load_model(saved, "abc").computation() == model.computation()


def test_a_refutation_says_how_a_state_dict_was_read():
    found = dmmkit.prove(TOMITA_5_LAYERS, "regex:a*b*", alphabet="b,a", seconds=0.1)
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


class Stacked(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb, self.lstm = nn.Embedding(2, 4), nn.LSTM(4, 6, 2, batch_first=True, dropout=0.3)
        layers = (
            nn.Linear(6, 6),
            nn.BatchNorm1d(6),
            nn.LeakyReLU(0.2),
            nn.Dropout(),
            nn.Linear(6, 3),
        )
        self.fc = nn.Sequential(*layers)

    def forward(self, tokens):
        return self.fc(self.lstm(self.emb(tokens))[0][:, -1])


class Cells(nn.Module):
    def __init__(self):
        super().__init__()
        self.low, self.high = nn.RNNCell(2, 5, nonlinearity="relu"), nn.RNNCell(5, 4, True, "relu")
        self.out = nn.Linear(4, 3)

    def forward(self, tokens):
        low = high = None
        for symbol in nn.functional.one_hot(tokens, 2).float().unbind(1):
            high = self.high(low := self.low(symbol, low), high)
        return self.out(high.tanh())


class Causal(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb, self.out = nn.Embedding(2, 4), nn.Linear(5, 3)
        self.conv1, self.conv2 = nn.Conv1d(4, 5, 2), nn.Conv1d(5, 5, 2, dilation=2)
        self.drop = nn.Dropout()

    def features(self, inputs):
        below = self.drop(self.conv1(nn.functional.pad(inputs, (1, 0))).relu())
        return self.conv2(nn.functional.pad(below, (2, 0))).tanh()

    def forward(self, tokens):
        return self.out(self.features(self.emb(tokens).transpose(1, 2))[:, :, -1])


@torch.no_grad()
def assert_scores_as(model, network):
    for length in (1, 2, 7):
        tokens = torch.randint(2, (20, length))
        words = ["".join(map(str, row)) for row in tokens.tolist()]
        np.testing.assert_allclose(model.scores(words), network.eval()(tokens), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "layers", "hint"),
    [
        (Stacked, "emb,lstm,fc.0,fc.1,leaky_relu:0.2,fc.4", "emb,lstm,fc.0,fc.1,relu,fc.4"),
        (Cells, "low:relu, high:relu, Tanh, out", "low:tanh,high:tanh,out"),
        (Causal, "emb,conv1,relu,conv2:2,tanh,out", "emb,conv1,relu,conv2,relu,out"),
    ],
)
def test_named_layers_give_the_networks_own_scores(make, layers, hint):
    network = make()
    network(torch.randint(2, (9, 3)))  # It moves the batch norm's statistics.
    weights = {f"module._orig_mod.{key}": each for key, each in network.state_dict().items()}
    torch.save(weights, "net.pt")
    with pytest.raises(dmmkit.FileError, match=f"--layers {hint}"):
        dmmkit.load_model("net.pt", "01")
    assert_scores_as(dmmkit.load_model(dmmkit.StateDict("net.pt", layers), "01"), network)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("emb,conv1,relu,conv2", "No place is known for out"),
        ("emb,conv1,gelu,conv2,out", "names gelu, which is none of"),
        ("emb,conv2,conv1,out", "do not fit together"),
        ("emb,conv1:0,conv2,out", "cannot stand there"),
        ("emb,conv1,conv2,out:2", "takes no setting"),
        ("emb,conv1,leaky_relu:inf,conv2,out", "not finite"),
        ("emb,conv1,conv2,out,-ema", "leaves out ema, which is none of"),
    ],
)
def test_layers_that_do_not_fit_are_refused(layers, message):
    torch.save(Causal().state_dict(), "net.pt")
    with pytest.raises(dmmkit.FileError, match=message):
        dmmkit.load_model(dmmkit.StateDict("net.pt", layers), "01")


@pytest.mark.parametrize(
    "others",
    [
        lambda: {
            "mlp": nn.Sequential(nn.Linear(4, 4)).state_dict(),
            "out": nn.Linear(4, 1).state_dict(),
        },
        lambda: {"h0": torch.ones(4), "out": nn.Linear(4, 1).state_dict()},
    ],
)
def test_no_part_of_a_checkpoint_is_passed_over(others):
    torch.save({"rnn": nn.GRU(2, 4).state_dict()} | others(), "net.pt")
    with pytest.raises(dmmkit.FileError, match="No place is known"):
        dmmkit.load_model(dmmkit.StateDict("net.pt", "rnn,out"), "01")


def test_layers_in_a_list_are_refused():
    with pytest.raises(dmmkit.UsageError, match="one string"):
        dmmkit.StateDict("net.pt", ["rnn", "out"])


def test_a_padded_embedding_is_not_taken_for_the_head():
    parts = {"emb": nn.Embedding(3, 4, 0), "rnn": nn.GRU(4, 4), "out": nn.Linear(4, 2, bias=False)}
    torch.save(nn.ModuleDict(parts).state_dict(), "net.pt")
    with pytest.raises(dmmkit.FileError, match="--layers emb,rnn,out"):
        dmmkit.load_model("net.pt", "01")


def test_the_title_says_what_keys_cannot_show():
    """A square `nn.Linear` without a bias has an embedding's keys, but is its transpose."""
    parts = {"first": nn.Linear(2, 2, bias=False), "rnn": nn.GRU(2, 4), "out": nn.Linear(4, 1)}
    torch.save(nn.ModuleDict(parts).state_dict(), "net.pt")
    assert "first as an nn.Embedding" in repr(
        dmmkit.load_model(dmmkit.StateDict("net.pt", "first,rnn,out"), "01")
    )
    assert "one-hot inputs" in repr(dmmkit.load_model(TOMITA_5_LAYERS, "01"))
    torch.save(Causal().state_dict(), "net.pt")
    windowed = dmmkit.load_model(dmmkit.StateDict("net.pt", "emb,conv1,conv2,out"), "01")
    assert "no stride, no dilation but as named" in repr(windowed)


def test_a_trainers_checkpoint_is_proved_once_its_loss_is_left_out(cli):
    weights = {f"model.{key}": each for key, each in load_file(TOMITA_5).items()}
    saved = {
        "state_dict": weights | {"loss.pos_weight": torch.ones(1)},
        "callbacks": {"best": {"weights/a.ckpt": torch.tensor(0.1)}},
        "settings": Namespace(folder=Path("runs")),
        "generator": torch.get_rng_state(),
    }
    torch.save(saved, "net.ckpt")
    assert "loss.pos_weight" in cli("prove", "net.ckpt", "tomita-5").err
    layers = "model.rnn,model.head,-loss"
    assert f"--layers {layers}" in cli("prove", "net.ckpt", "tomita-5", "--layers", "-loss").err
    proof = cli("prove", "net.ckpt", "tomita-5", "--layers", layers, "-o", "p.safetensors")
    assert proof.code == 0 and "no use of loss" in proof.out
    checking = "verify", "p.safetensors", "--model", "net.ckpt", "--layers"
    assert cli(*checking, layers).code == 0
    assert cli(*checking, "model.rnn,relu,model.head,-loss").code == 1
    extracting = "extract", "net.ckpt", "--alphabet", "0,1", "--layers", layers
    assert "would destroy" in cli(*extracting, "-o", "net.ckpt", "--to", "json").err
    assert "4 states" in cli(*extracting).out


@pytest.mark.parametrize("save", [torch.save, save_file])
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_weights_run_in_float32_and_say_so(save, precision):
    network = nn.ModuleDict({"rnn": nn.GRU(2, 4), "out": nn.Linear(4, 1)})
    save(network.to(getattr(torch, precision)).state_dict(), "net.safetensors")
    loaded = dmmkit.load_model(dmmkit.StateDict("net.safetensors", "rnn,out"), "01").computation()
    assert loaded == TorchModel(network.float().rnn, network.out, "01").computation()
    assert f"float32 arithmetic on its {precision} weights" in loaded.title


def test_a_threshold_for_several_scores_is_refused():
    with pytest.raises(dmmkit.LearnerError, match="largest wins"):
        TorchModel(nn.GRU(2, 4), nn.Linear(4, 2), "01", threshold=0.9)


def test_a_method_is_wrapped_as_its_module_is():
    network = Causal()
    model = dmmkit_torch.TorchConvModel(network.features, network.out, "01", embedding=network.emb)
    assert network.training
    assert_scores_as(dmmkit.computed_model(model.computation()), network)


def test_watching_a_compiled_head_compiles_nothing():
    rnn, head, graphs = nn.GRU(2, 4), nn.Sequential(nn.Linear(4, 1), nn.Tanh()), []
    compiled = torch.compile(head, backend=lambda graph, _: graphs.append(graph) or graph.forward)
    model = TorchModel(rnn, compiled, "01")
    model.computation()  # The first is tested against the compiled head itself.
    torch.compiler.reset()
    model.predict([""])  # Each derivation makes this ordinary call, which may compile.
    graphs.clear()
    assert model.computation() == TorchModel(rnn, head, "01").computation() and not graphs


def test_a_transformers_state_dict_is_sent_to_python():
    torch.save(nn.TransformerEncoderLayer(4, 1, 4).state_dict(), "net.pt")
    with pytest.raises(dmmkit.FileError, match="a function that calls"):
        dmmkit.load_model("net.pt", "01")


def test_a_refuted_stack_of_convolutions_says_how_it_was_read():
    network = nn.ModuleDict({"conv": nn.Conv1d(2, 3, 2), "head": nn.Linear(3, 1)})
    save_file(dict(network.state_dict()), "stack.safetensors")
    found = dmmkit.prove(dmmkit.StateDict("stack.safetensors", "conv,relu,head"), "tomita-5")
    assert found.evidence == "refuted" and "conv → relu → head" in found.basis
